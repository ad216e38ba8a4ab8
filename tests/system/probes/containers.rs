//! Looks at the sandbox containers of one fleet's namespace.

use std::collections::HashMap;

use bollard::Docker;
use bollard::exec::{CreateExecOptions, StartExecOptions};
use bollard::query_parameters::{EventsOptions, ListContainersOptions};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use gradefleet_worker::sandbox::LABEL;

use crate::support::eventually;
use crate::support::fleet::Fleet;

/// A command that does not end until [`Containers::release`].
pub const HOLD: &str = "until [ -e /tmp/released ]; do sleep 0.02; done";

pub struct Containers {
    docker: Docker,
    label: (String, Vec<String>),
    since: String,
}

impl Containers {
    pub async fn of(fleet: &Fleet) -> Self {
        let docker = gradefleet_worker::docker::connect().await.unwrap();
        let since = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs().to_string();
        Self {
            docker,
            label: ("label".into(), vec![format!("{LABEL}={}", fleet.namespace)]),
            since,
        }
    }

    /// Streams the ids of the containers to which `action` has happened or will happen.
    pub fn events(&self, action: &str) -> BoxStream<'static, String> {
        let filters = HashMap::from([self.label.clone(), ("event".into(), vec![action.into()])]);
        let since = Some(self.since.clone());
        let events =
            self.docker.events(Some(EventsOptions { since, until: None, filters: Some(filters) }));
        events.map_ok(|event| event.actor.unwrap().id.unwrap()).map(Result::unwrap).boxed()
    }

    pub async fn running(&self) -> Vec<String> {
        self.in_states(&["running"]).await
    }

    pub async fn all(&self) -> Vec<String> {
        self.in_states(&["running", "created", "exited", "dead", "paused", "removing"]).await
    }

    pub async fn in_states(&self, states: &[&str]) -> Vec<String> {
        let states = ("status".into(), states.iter().map(ToString::to_string).collect());
        let filters = Some(HashMap::from([self.label.clone(), states]));
        let found = self.docker.list_containers(Some(ListContainersOptions {
            all: true,
            filters,
            ..Default::default()
        }));
        found.await.unwrap().into_iter().filter_map(|container| container.id).collect()
    }

    pub async fn await_removal(&self, id: &str) {
        let mut removed = self.events("destroy");
        eventually("a removal", async { while removed.next().await.unwrap() != id {} }).await;
    }

    /// Ends the [`HOLD`] in the one running sandbox, and returns its id.
    pub async fn release(&self) -> String {
        let [id] = self.running().await.try_into().unwrap();
        self.release_in(&id).await;
        id
    }

    pub async fn release_in(&self, id: &str) {
        // The `/tmp` of a nested sandbox is reached through one of the student's processes.
        let nested = "while sleep 0.05; do
            for p in /proc/[0-9]*; do touch $p/root/tmp/released && exit; done; done";
        let script = format!(
            "touch /tmp/released || setpriv --reuid 65534 --regid 65534 --clear-groups sh -c '{nested}'"
        );
        let touch =
            CreateExecOptions { cmd: Some(vec!["sh", "-c", &script]), ..Default::default() };
        let exec = self.docker.create_exec(id, touch).await.unwrap();
        let detached = StartExecOptions { detach: true, ..Default::default() };
        self.docker.start_exec(&exec.id, Some(detached)).await.unwrap();
    }
}
