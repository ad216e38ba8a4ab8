//! Checks what must hold once the faults are over and every result is in.

use std::collections::{BTreeSet, HashMap};

use redis::AsyncCommands;

use super::cluster::Cluster;
use super::work::Work;
use crate::probes::retrying;
use crate::support::eventually;

type Entries = Vec<(String, HashMap<String, String>)>;

impl Cluster {
    /// Returns the number of submissions that took more than one attempt.
    pub async fn audit(mut self) -> usize {
        let (mut retried, mut ids_by_request) = (0, HashMap::new());
        for (id, &work) in &self.accepted {
            let key = format!("{}:trail:{id}", self.fleet.namespace);
            let trail: Entries = self.results.redis.xrange_all(key).await.unwrap();
            retried += usize::from(attempts_in(&trail, work) > 1);
            ids_by_request.insert(id.clone(), Vec::from_iter(trail.into_iter().map(|(id, _)| id)));
        }
        for (id, reader) in std::mem::take(&mut self.readers) {
            assert_eq!(eventually("a reader", reader).await.unwrap(), ids_by_request[&id], "{id}");
        }

        self.audit_webhook().await;
        retrying("the dead letters", async || {
            let letters = self.fleet.command(&["dead-letters", "list", "--json"]).await.results();
            let found = BTreeSet::from_iter(
                letters.iter().map(|it| it["request_id"].as_str().map(String::from)),
            );
            assert!(found.is_subset(&self.dead), "{letters:?}");
            (found == self.dead).then_some(())
        })
        .await;

        // A container that a dying worker created and never started stays until a living worker
        // sweeps it away.
        for id in self.containers.in_states(&["created"]).await {
            let is_swept = async || {
                (!self.containers.in_states(&["created"]).await.contains(&id)).then_some(())
            };
            retrying("a sweep", is_swept).await;
        }
        for worker in &mut self.workers {
            worker.signal("TERM");
            assert!(eventually("an exit", worker.process.wait()).await.unwrap().success());
        }
        assert_eq!(self.containers.all().await, [""; 0]);

        let results: usize =
            self.results.redis.xlen(format!("{}:results", self.fleet.namespace)).await.unwrap();
        let refused = self.dead.iter().flatten().filter(|id| !self.accepted.contains_key(*id));
        assert_eq!(results, self.accepted.len() + refused.count());
        retried
    }

    /// Every accepted submission's one result must arrive, and any repeat under the same id.
    async fn audit_webhook(&mut self) {
        let mut ids = HashMap::new();
        while ids.len() < self.accepted.len() || !self.pushed.is_empty() {
            let (id, result) = eventually("a webhook call", self.pushed.recv()).await.unwrap();
            let request_id = result["request_id"].as_str().unwrap().to_owned();
            let outcome = serde_json::json!([result["final_score"], result["fault"]]);
            assert_eq!(outcome, self.accepted[&request_id].expected(), "{request_id}");
            assert_eq!(*ids.entry(request_id).or_insert(id.clone()), id);
        }
    }
}

/// Each attempt must go through the plan from its start with no entry missing or repeated. All
/// but the last end in `retrying`, where a step that failed may cut them short.
fn attempts_in(trail: &Entries, work: Work) -> usize {
    let name = |fields: &HashMap<String, String>| {
        format!("{} {}", fields["event"], fields.get("step").map_or("", |it| it))
    };
    let names = Vec::from_iter(trail.iter().map(|(_, fields)| name(fields)));
    let (whole, context) = (work.entries(), format!("{}: {names:?}", trail[0].1["request_id"]));
    assert_eq!([&names[0], &names[names.len() - 1]], ["queued ", "finished "], "{context}");
    assert!(
        trail.is_sorted_by_key(|(_, fields)| fields["attempt"].parse::<u32>().unwrap()),
        "{context}"
    );

    let attempts = Vec::from_iter(names[1..names.len() - 1].split(|name| name == "retrying "));
    let (last, earlier) = attempts.split_last().unwrap();
    assert!(*last == whole || work == Work::Poison && whole.starts_with(last), "{context}");
    for attempt in earlier {
        assert!(whole.starts_with(&attempt[..attempt.len().saturating_sub(1)]), "{context}");
    }
    attempts.len()
}
