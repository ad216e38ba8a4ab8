//! The fleet's status and assignments' statistics. However many ask, each is read once a moment.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use gradefleet_fleet::broker::BrokerError;
use gradefleet_fleet::request::Lane;
use gradefleet_fleet::status::FleetStatus;
use gradefleet_fleet::store::StoreError;
use moka::Expiry;
use moka::future::Cache;

use crate::Dispatcher;
use crate::statistics::{Statistics, Tally};

const STATUS_LASTS: Duration = Duration::from_secs(1);
const STATISTICS_LAST: Duration = Duration::from_secs(2);
const ASSIGNMENTS_KEPT: u64 = 1000;
/// A status that says the broker is away must not wait long for it.
const BROKER_PATIENCE: Duration = Duration::from_secs(2);

pub(crate) struct Overview {
    status: Cache<(), Arc<FleetStatus>>,
    statistics: Cache<String, (Arc<Statistics>, u32)>,
}

impl Overview {
    pub fn new() -> Self {
        let statistics = Cache::builder().max_capacity(ASSIGNMENTS_KEPT);
        Self {
            status: Cache::builder().time_to_live(STATUS_LASTS).build(),
            statistics: statistics.expire_after(BySize).build(),
        }
    }
}

/// Statistics read every submission, so those of a large assignment are kept for longer.
struct BySize;

impl Expiry<String, (Arc<Statistics>, u32)> for BySize {
    fn expire_after_create(
        &self,
        _: &String,
        (_, submissions): &(Arc<Statistics>, u32),
        _: Instant,
    ) -> Option<Duration> {
        Some(STATISTICS_LAST.max(Duration::from_millis(1) * *submissions))
    }
}

impl Dispatcher {
    pub async fn status(&self) -> Result<Arc<FleetStatus>, Arc<StoreError>> {
        self.overview
            .status
            .try_get_with((), async { self.read_status().await.map(Arc::new) })
            .await
    }

    pub async fn statistics(&self, assignment: &str) -> Result<Arc<Statistics>, Arc<StoreError>> {
        let read = async {
            let (mut tally, mut submissions) = (Tally::default(), 0);
            let count = |score| {
                submissions += 1;
                tally.add(score);
            };
            self.records.each_score(assignment, count).await?;
            Ok((Arc::new(tally.finish()), submissions))
        };
        Ok(self.overview.statistics.try_get_with_by_ref(assignment, read).await?.0)
    }

    async fn read_status(&self) -> Result<FleetStatus, StoreError> {
        let queues = async {
            let lanes = try_join_all(Lane::ALL.map(|lane| self.broker.waiting(lane))).await?;
            Ok::<_, BrokerError>((lanes, self.broker.dead_letters().await?))
        };
        let queues = tokio::time::timeout(BROKER_PATIENCE, queues).await;
        let mut status = self.coordinator.status().await?;
        if let Ok(Ok((lanes, dead_letters))) = queues {
            // Redis lacks what was published straight to the broker, which lacks what is delayed.
            for (lane, messages) in status.lanes.iter_mut().zip(lanes) {
                lane.waiting = lane.waiting.max(messages.into());
            }
            status.dead_letters.count = Some(dead_letters.into());
            status.rabbitmq_up = true;
        }
        status.rabbitmq_alarm = self.broker.alarm.reason();
        for (name, webhook) in &self.settings.webhooks {
            status.webhooks.push(self.coordinator.webhook_status(name, webhook).await?);
        }
        Ok(status)
    }
}
