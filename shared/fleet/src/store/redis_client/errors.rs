//! Translates Redis's errors into the store's.

use std::fmt::Display;

use redis::{RedisError, ServerError};

use crate::store::StoreError;

pub const SERVER: &str = "Redis";
pub const IS_REPLICA: &str = "the server is a read-only replica";
pub const TOO_FEW_REPLICAS: &str = "too few replicas are in step with it";
const IN_DATABASE: &str = "this fleet's records are in a database: \
    set database.url to the address of its PostgreSQL server";

/// Translates the error of a command or script. Redis and the scripts both say `OOM` when full.
pub fn store_error(error: RedisError) -> StoreError {
    match error.code() {
        _ if reveals_replica(&error) => unwritable(IS_REPLICA),
        Some("NOREPLICAS") => unwritable(TOO_FEW_REPLICAS),
        Some("MISCONF") => unwritable("it cannot save to its disk"),
        Some("LOADING") => unwritable("it is loading its data"),
        Some("OOM") => StoreError::Full { server: SERVER },
        Some("MISPLACED") => StoreError::Misplaced(IN_DATABASE.into()),
        _ => StoreError::Command { server: SERVER, cause: error.to_string() },
    }
}

/// Looks at every error in a pipeline or transaction, whose own code does not tell.
pub fn reveals_replica(error: &RedisError) -> bool {
    let errors = error.clone().into_server_errors();
    errors.is_some_and(|errors| errors.iter().any(|(_, error)| comes_from_replica(error)))
}

pub fn comes_from_replica(error: &ServerError) -> bool {
    matches!(error.code(), "READONLY" | "MASTERDOWN")
}

pub fn unwritable(cause: &'static str) -> StoreError {
    StoreError::Unwritable { server: SERVER, cause }
}

pub fn unreachable(cause: impl Display) -> StoreError {
    StoreError::Unreachable { server: SERVER, cause: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redis_that_is_loading_its_data_is_away() {
        let reply = redis::parse_redis_value(b"-LOADING Redis is loading the dataset\r\n").unwrap();

        assert!(store_error(reply.extract_error().unwrap_err()).is_outage());
    }
}
