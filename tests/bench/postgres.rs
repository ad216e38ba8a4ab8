//! Looks into a fleet's schema in PostgreSQL.

use std::collections::BTreeMap;

use sqlx::{Connection, PgConnection};

use crate::support::fleet::{Fleet, postgres_url};

/// The bytes on disk of each table, with its TOAST data, its indexes and their free space.
pub type TableSizes = BTreeMap<String, f64>;

/// Opens a connection on which plain names are those of the fleet's tables.
pub async fn connect(fleet: &Fleet) -> PgConnection {
    let mut connection = PgConnection::connect(&postgres_url()).await.unwrap();
    let choose = sqlx::query("SELECT set_config('search_path', quote_ident($1), false)");
    choose.bind(&fleet.namespace).execute(&mut connection).await.unwrap();
    connection
}

pub async fn table_sizes(fleet: &Fleet) -> TableSizes {
    // Before it answers a list, a dispatcher records every result that is still in Redis.
    fleet.get("/submissions?limit=1").await;
    let sizes = sqlx::query_as(
        "SELECT relname::text, pg_total_relation_size(oid)::float8 FROM pg_class
         WHERE relkind = 'r' AND relnamespace = quote_ident(current_schema())::regnamespace",
    );
    sizes.fetch_all(&mut connect(fleet).await).await.unwrap().into_iter().collect()
}

pub fn total_kib(sizes: &TableSizes) -> f64 {
    sizes.values().sum::<f64>() / 1024.0
}
