//! Injects the faults that only a fleet with a database survives: Redis loses data, or PostgreSQL
//! is away.

use redis::AsyncCommands;
use serde_json::Value;

use super::cluster::Cluster;
use super::work::Work;
use crate::probes::broker::{Upstream, request};
use crate::probes::gate::GateState;
use crate::probes::{docker, retrying};
use crate::support::fleet::{answer, redis};
use crate::support::{eventually, server_variable};

/// Each key with its time to live in milliseconds, or zero, and its serialised value.
type Snapshot = Vec<(String, u64, Vec<u8>)>;

const DUMP_KEYS: &str = "local keys = redis.call('KEYS', ARGV[1])
    for index, key in ipairs(keys) do
      keys[index] = { key, math.max(redis.call('PTTL', key), 0), redis.call('DUMP', key) }
    end
    return keys";
const DELETE_KEYS: &str =
    "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end";

impl Cluster {
    pub async fn wipe_redis(&mut self) {
        self.await_grading().await;
        self.replace_redis(Snapshot::new()).await;
        self.await_later_result().await;
    }

    /// The reader of the results stream is behind the snapshot all the while, so it never sees the
    /// entries that are lost.
    pub async fn roll_redis_back(&mut self) {
        self.await_grading().await;
        let snapshot = self.dump_redis().await;
        let meanwhile = self.book(Work::HalfRight);
        let accepted = self.post(&meanwhile).await;
        self.result_over_http(&accepted["id"]).await;
        let mut upstream = self.publish_directly(2).await;
        self.shown.note("a reply", &upstream.reply().await);

        self.replace_redis(snapshot).await;
        self.shown.note("a reply", &upstream.reply().await);
        // Redis no longer knows this request, which must not be graded again.
        let again = request(&meanwhile, Work::HalfRight.submission(), Value::Null);
        upstream.publish("interactive", again).await;
        self.shown.note("a reply", &upstream.reply().await);
        self.await_later_result().await;
    }

    /// The dispatcher is frozen, so nothing in Redis tells the new workers that there is a database.
    pub async fn start_workers_on_empty_redis(&mut self) {
        self.fleet.dispatcher.signal("STOP");
        for worker in &mut self.workers {
            worker.process.kill().await.unwrap();
        }
        self.replace_redis(Snapshot::new()).await;
        self.start_workers().await;
        let mut upstream = self.publish_directly(3).await;
        retrying("a referral", async || self.keys("referral:*").await.pop()).await;
        self.fleet.dispatcher.signal("CONT");
        for _ in 0..3 {
            self.shown.note("a reply", &upstream.reply().await);
        }
    }

    pub async fn kill_postgres(&mut self) {
        let container = server_variable("TEST_POSTGRES_CONTAINER");
        docker(&["kill", &container]).await;
        let refused = self.submit_in_vain().await;
        docker(&["start", &container]).await;
        self.post(&refused).await;
    }

    /// A run finishes while nothing can be recorded. If Redis then loses it, nobody may have been
    /// shown its result.
    pub async fn cut_postgres_off(&mut self, wipes_redis: bool) {
        let running = self.book(Work::Right);
        let accepted = self.post(&running).await;
        self.follow(&accepted);
        self.to_postgres.set(GateState::Closed);
        let refused = self.submit_in_vain().await;
        self.fleet.stream(&format!("trail:{running}")).await.until("finished").await;
        if wipes_redis {
            self.replace_redis(Snapshot::new()).await;
        }
        self.to_postgres.set(GateState::Open);
        self.post(&refused).await;
    }

    /// Lists the fleet's keys in Redis that match a pattern.
    pub async fn keys(&self, pattern: &str) -> Vec<String> {
        redis().await.unwrap().keys(format!("{}:{pattern}", self.fleet.namespace)).await.unwrap()
    }

    async fn submit_in_vain(&mut self) -> String {
        let id = self.book(Work::Right);
        let (status, reply) = answer(self.submission_request(&id)).await;
        assert_eq!(status, 503, "{reply}");
        id
    }

    async fn await_grading(&mut self) {
        let id = self.submit(Work::Right).await;
        eventually("a holder", Self::holder_of(&mut self.workers, &id)).await;
    }

    /// Only a later entry can show the reader that it has missed some.
    async fn await_later_result(&mut self) {
        let afterwards = self.submit(Work::Right).await;
        self.await_result(&afterwards).await;
    }

    /// Until it has replied, only the broker may have a request, and the next fault may be a purge.
    async fn publish_directly(&mut self, count: usize) -> Upstream {
        let upstream = Upstream::of(&self.fleet).await;
        for _ in 0..count {
            let id = self.book(Work::Right);
            let message = request(&id, Work::Right.submission(), Value::Null);
            upstream.publish("interactive", message).await;
        }
        upstream
    }

    async fn dump_redis(&self) -> Snapshot {
        self.on_own_keys(DUMP_KEYS).query_async(&mut redis().await.unwrap()).await.unwrap()
    }

    /// Does in one step what a failover to a replica with this content would do.
    async fn replace_redis(&mut self, snapshot: Snapshot) {
        self.disturbed.extend(self.unfinished.iter().cloned());
        let mut replace = redis::pipe();
        replace.atomic().add_command(self.on_own_keys(DELETE_KEYS));
        for (key, time_to_live, value) in snapshot {
            replace.cmd("RESTORE").arg(key).arg(time_to_live).arg(value);
        }
        replace.cmd("SCRIPT").arg("FLUSH");
        // The server is a replica of itself for a moment, so that it can be promoted.
        replace.cmd("REPLICAOF").arg(&["127.0.0.1", "6379"]).cmd("REPLICAOF").arg(&["NO", "ONE"]);
        replace.exec_async(&mut redis().await.unwrap()).await.unwrap();
    }

    fn on_own_keys(&self, script: &str) -> redis::Cmd {
        let mut call = redis::cmd("EVAL");
        call.arg(script).arg(0).arg(format!("{}:*", self.fleet.namespace));
        call
    }
}
