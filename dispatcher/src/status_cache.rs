//! Reads the fleet's status and assignments' statistics, and caches them briefly, so that many
//! viewers cost the store no more than one does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use gradefleet_fleet::broker::BrokerError;
use gradefleet_fleet::request::Lane;
use gradefleet_fleet::status::{DatabaseStatus, DeadLetters, FleetStatus, WebhookStatus};
use gradefleet_fleet::store::StoreError;
use moka::Expiry;
use moka::future::Cache;

use crate::Dispatcher;
use crate::statistics::{Statistics, Tally};

const STATUS_TTL: Duration = Duration::from_secs(1);
const MIN_STATISTICS_TTL: Duration = Duration::from_secs(2);
const MAX_CACHED_ASSIGNMENTS: u64 = 1000;
/// This is short, because the status is most needed when a server does not answer.
const SERVER_TIMEOUT: Duration = Duration::from_secs(2);

/// An assignment's external id, and the last tombstone's number. With that number in the key, no
/// dispatcher goes on counting what another has erased.
type StatisticsKey = (String, u64);

pub(crate) struct StatusCache {
    status: Cache<(), Arc<FleetStatus>>,
    /// The statistics of each assignment, with the number of submissions that they cover.
    statistics: Cache<StatisticsKey, (Arc<Statistics>, u32)>,
}

impl StatusCache {
    pub fn new() -> Self {
        let statistics = Cache::builder().max_capacity(MAX_CACHED_ASSIGNMENTS);
        Self {
            status: Cache::builder().time_to_live(STATUS_TTL).build(),
            statistics: statistics.expire_after(ExpiryBySize).build(),
        }
    }
}

/// Computing statistics reads every submission, so a large assignment's are cached for longer.
struct ExpiryBySize;

impl Expiry<StatisticsKey, (Arc<Statistics>, u32)> for ExpiryBySize {
    fn expire_after_create(
        &self,
        _: &StatisticsKey,
        (_, submissions): &(Arc<Statistics>, u32),
        _: Instant,
    ) -> Option<Duration> {
        Some(MIN_STATISTICS_TTL.max(Duration::from_millis(1) * *submissions))
    }
}

impl Dispatcher {
    pub async fn status(&self) -> Result<Arc<FleetStatus>, Arc<StoreError>> {
        self.status_cache
            .status
            .try_get_with((), async { self.read_status().await.map(Arc::new) })
            .await
    }

    pub async fn statistics(&self, assignment: &str) -> Result<Arc<Statistics>, Arc<StoreError>> {
        let read = async {
            let (mut tally, mut submissions) = (Tally::default(), 0);
            let mut count = |score| {
                submissions += 1;
                tally.add(score);
            };
            self.records.each_score(assignment, &mut count).await?;
            Ok((Arc::new(tally.finish()), submissions))
        };
        let last_tombstone = match &self.database {
            Some(database) => database.last_tombstone().await?,
            None => 0,
        };
        let key = (assignment.to_owned(), last_tombstone);
        Ok(self.status_cache.statistics.try_get_with(key, read).await?.0)
    }

    async fn read_status(&self) -> Result<FleetStatus, StoreError> {
        let queues = async {
            let lanes = try_join_all(Lane::ALL.map(|lane| self.broker.waiting(lane))).await?;
            Ok::<_, BrokerError>((lanes, self.broker.dead_letters().await?))
        };
        let queues = tokio::time::timeout(SERVER_TIMEOUT, queues).await;
        let mut status = self.coordinator.status().await?;
        if let Ok(Ok((lanes, dead_letters))) = queues {
            // Redis does not know of requests that were published straight to the broker, and a
            // lane does not hold delayed messages, so the larger count is the closer one.
            for (lane, messages) in status.lanes.iter_mut().zip(lanes) {
                lane.waiting = lane.waiting.max(messages.into());
            }
            status.dead_letters.count = Some(dead_letters.into());
            status.rabbitmq_up = true;
        }
        status.rabbitmq_alarm = self.broker.alarm.reason();
        let Some(database) = &self.database else {
            return Ok(FleetStatus { webhooks: self.webhook_statuses().await?, ..status });
        };
        let unrecorded = self.coordinator.unrecorded().await?.len() as u64;
        let recorded = async {
            let webhooks = self.webhook_statuses().await?;
            let given_up = database.newest_given_up(DeadLetters::NEWEST).await?;
            Ok::<_, StoreError>((webhooks, given_up, database.left_to_import().await?))
        };
        let recorded = tokio::time::timeout(SERVER_TIMEOUT, recorded).await;
        let recorded = recorded.ok().and_then(Result::ok);
        let (up, importing);
        (up, (status.webhooks, status.dead_letters.newest, importing)) =
            (recorded.is_some(), recorded.unwrap_or_default());
        status.database = Some(DatabaseStatus { up, unrecorded, importing });
        Ok(status)
    }

    async fn webhook_statuses(&self) -> Result<Vec<WebhookStatus>, StoreError> {
        let webhooks = self.settings.webhooks.iter();
        try_join_all(webhooks.map(|(name, webhook)| self.records.webhook_status(name, webhook)))
            .await
    }
}
