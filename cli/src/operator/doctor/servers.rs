//! Checks that RabbitMQ and Redis answer, and that they are set up to lose nothing.

use gradefleet_fleet::broker::{Broker, BrokerError};
use gradefleet_fleet::settings::Settings;
use gradefleet_fleet::store::{Store, StoreError};

use super::Finding;

/// Declares the queues and publishes as a service does, which is the only proof that a service can.
pub(super) async fn rabbitmq(settings: &Settings) -> Vec<Finding> {
    let broker = match Broker::new(settings, "gradefleet doctor") {
        Ok(broker) => broker,
        Err(error) => return vec![Finding::failure(with_remedy(&error))],
    };
    let mut findings = vec![match broker.probe().await {
        Ok(()) => {
            Finding::fine("RabbitMQ answers, takes messages and has the durable quorum queues")
        }
        Err(error) => Finding::failure(with_remedy(&error)),
    }];
    for (node, error) in broker.absent_nodes().await {
        findings.push(Finding::warning(format!("at {node}, {}", with_remedy(&error))));
    }
    findings
}

fn with_remedy(error: &BrokerError) -> String {
    let cause = error.to_string();
    let remedy = if matches!(error, BrokerError::Address) {
        "write it as amqp://USER:PASSWORD@HOST:5672/%2f, with commas between several hosts"
    } else if matches!(error, BrokerError::Blocked(_)) {
        "free some on its machine, and see `rabbitmq-diagnostics alarms`"
    } else if cause.contains("PRECONDITION") {
        "upgrade RabbitMQ to 3.10 or later, or delete the queue that it names, or use another namespace"
    } else if cause.contains("ACCESS") || cause.contains("NOT_ALLOWED") {
        "correct the user, password and virtual host in amqp.url, and let that user configure, write and read"
    } else {
        "start it, or set amqp.url to where it runs"
    };
    format!("{}: {remedy}", cause.trim_end_matches('.'))
}

pub(super) async fn redis(settings: &Settings) -> Vec<Finding> {
    examine_redis(settings).await.unwrap_or_else(|error| {
        let remedy = match error {
            StoreError::Address { .. } => {
                "write it as redis://:PASSWORD@HOST:6379, \
                 or as redis+sentinel://:PASSWORD@HOST:26379,HOST:26379/NAME"
            }
            StoreError::Unwritable { .. } => {
                "unless a failover is under way, point redis.url at the primary or its sentinels, \
                 and see to its replicas and its disk"
            }
            _ => "start it, or correct the address and password in redis.url",
        };
        vec![Finding::failure(format!("{}: {remedy}", error.to_string().trim_end_matches('.')))]
    })
}

async fn examine_redis(settings: &Settings) -> Result<Vec<Finding>, StoreError> {
    let Store { records, coordinator, .. } = Store::in_redis(settings)?;
    let unfit = coordinator.server_problems().await?;
    if !unfit.is_empty() {
        return Ok(unfit.iter().map(Finding::failure).collect());
    }
    coordinator.check().await?;
    // Redis knows better than the settings on a worker's machine, and before an import.
    let has_database = coordinator.has_database().await?.unwrap_or(settings.database.url.is_some());
    let mut findings = match coordinator.durability_problems(has_database).await {
        Ok(weak) if weak.is_empty() && has_database => {
            vec![Finding::fine("Redis answers and evicts nothing")]
        }
        Ok(weak) if weak.is_empty() => {
            vec![Finding::fine("Redis answers, writes each change to disk and evicts nothing")]
        }
        Ok(weak) => weak.iter().map(Finding::failure).collect(),
        Err(_) if has_database => vec![Finding::warning(
            "Redis hides its settings: see that it has `maxmemory-policy noeviction`",
        )],
        Err(_) => vec![Finding::warning(
            "Redis hides its settings: see that it has `appendonly yes`, `appendfsync always` \
             and `maxmemory-policy noeviction`",
        )],
    };
    if has_database && settings.database.url.is_none() {
        findings.push(Finding::warning(
            "this fleet's records are in a database: set database.url, unless only workers run here",
        ));
    }
    let used = coordinator.status().await?.redis_memory_used;
    let reserved = match coordinator.room().await?.reserved * 100.0 {
        0.0 => String::new(),
        percent => format!(" and {percent:.0}% reserved for the results of accepted work"),
    };
    let describe = |share: f64| format!("Redis's memory is {:.0}% used{reserved}", share * 100.0);
    findings.push(match used.map(describe) {
        None => Finding::warning(
            "Redis has no memory limit, so it can be killed in place of refusing work: \
             set `maxmemory` to about half of its machine's memory",
        ),
        Some(used) if records.has_room().await? => Finding::fine(used),
        Some(used) => Finding::failure(format!(
            "{used}, so new work is refused: raise `maxmemory`, or shorten the `retention` settings"
        )),
    });
    Ok(findings)
}
