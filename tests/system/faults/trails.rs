//! Checks that each trail tells its run's attempts whole, and that live readers saw just that.

use std::collections::HashMap;

use serde_json::Value;

use super::cluster::Cluster;
use super::work::Work;
use crate::probes::events::Events;
use crate::support::eventually;

impl Cluster {
    /// Returns the number of submissions that took more than one attempt.
    pub async fn audit_trails(&mut self, results: &HashMap<String, Value>) -> usize {
        let (mut retried, mut ids_by_request) = (0, HashMap::new());
        for (id, &work) in &self.accepted {
            let url = format!("{}/submissions/{}/events", self.fleet.api, results[id]["id"]);
            let (ids, trail): (Vec<_>, Vec<_>) =
                Events::at(&url, "").await.unwrap().rest().await.into_iter().unzip();
            let (first, last) = (&trail[0], &trail[trail.len() - 1]);
            assert_eq!([&first["event"], &last["event"]], ["queued", "finished"], "{id}");
            self.shown.note("a finished trail", &last["data"]);
            retried += usize::from(last["attempt"] != 1);
            if !self.disturbed.contains(id) {
                audit_attempts(&trail, work);
                ids_by_request.insert(id.clone(), ids);
            }
        }
        for (id, reader) in std::mem::take(&mut self.readers) {
            let seen = eventually("a reader", reader).await.unwrap();
            assert!(ids_by_request.get(&id).is_none_or(|ids| *ids == seen), "{id}: {seen:?}");
        }
        retried
    }
}

/// Each attempt must go through the plan from its start with no entry missing or repeated. All
/// but the last end in `retrying`, where a step that failed may cut them short.
fn audit_attempts(trail: &[Value], work: Work) {
    let name = |entry: &Value| {
        ["event", "step"].map(|field| entry[field].as_str().unwrap_or_default()).join(" ")
    };
    let names = Vec::from_iter(trail.iter().map(name));
    let (whole, context) = (work.entries(), format!("{}: {names:?}", trail[0]["request_id"]));
    assert!(trail.is_sorted_by_key(|entry| entry["attempt"].as_u64().unwrap()), "{context}");

    let attempts = Vec::from_iter(names[1..names.len() - 1].split(|name| name == "retrying "));
    let (last, earlier) = attempts.split_last().unwrap();
    assert!(*last == whole || work == Work::Poison && whole.starts_with(last), "{context}");
    for attempt in earlier {
        assert!(whole.starts_with(&attempt[..attempt.len().saturating_sub(1)]), "{context}");
    }
}
