//! Calling the scripts.

use gradefleet_engine::results::{Fault, Outcome};
use redis::{FromRedisValue, ToRedisArgs};

use super::{Store, StoreError, seconds, to_json};
use crate::reply::{SubmissionInfo, SubmissionState};
use crate::settings::Retention;

/// A script from `scripts/`. With `allow-oom` it runs when Redis is full, so that work which was
/// accepted can still end; without a flag it is then refused before it writes anything.
macro_rules! script {
    ($name:literal $(, $flag:literal)?) => {{
        static SCRIPT: std::sync::LazyLock<redis::Script> = std::sync::LazyLock::new(|| {
            redis::Script::new(concat!(
                "#!lua", $(" flags=", $flag,)? "\n",
                include_str!("scripts/prelude.lua"),
                include_str!("scripts/prelude_results.lua"),
                include_str!("scripts/prelude_history.lua"),
                include_str!(concat!("scripts/", $name, ".lua")),
            ))
        });
        &*SCRIPT
    }};
}
pub(super) use script;

/// A script and its named arguments.
pub(super) struct Call<'a> {
    store: &'a Store,
    invocation: redis::ScriptInvocation<'static>,
}

impl Store {
    pub(super) fn call(&self, script: &'static redis::Script) -> Call<'_> {
        Call { store: self, invocation: script.prepare_invoke() }
            .with("namespace", &self.0.namespace)
            .with("max_events", self.0.retention.events.get())
            .with("at", crate::clock::now())
    }
}

impl Call<'_> {
    pub fn with(mut self, name: &str, value: impl ToRedisArgs) -> Self {
        self.invocation.arg(name).arg(value);
        self
    }

    pub fn with_any(self, name: &str, value: Option<impl ToRedisArgs>) -> Self {
        match value {
            Some(value) => self.with(name, value),
            None => self,
        }
    }

    /// What `save_submission` needs to index it.
    pub fn about(self, info: &SubmissionInfo) -> Self {
        self.with("facts", to_json(info))
            .with("user", &info.external_user_id)
            .with("external_assignment_id", &info.external_assignment_id)
    }

    /// What `publish_result` needs.
    pub fn publishing(self, graded: &SubmissionState) -> Self {
        self.with("status", graded.outcome.status.name())
            .with("message", graded.clone().into_message())
            .with("brief", graded.brief())
    }

    /// What `conclude` needs, to publish a result and to let it expire.
    pub fn concluding(self, graded: &SubmissionState) -> Self {
        let Retention { files_days, trails_days, results_days, .. } = self.store.0.retention;
        // Nothing can reach a submission's files once its result has expired.
        let files_days = [files_days, results_days].into_iter().filter(|&days| days > 0).min();
        let Outcome { fault, final_score, score_vector, .. } = &graded.outcome;
        let missed = score_vector.as_ref().map(|scores| {
            Vec::from_iter(scores.iter().filter(|&(_, &score)| score < 100.0).map(|(path, _)| path))
        });
        self.publishing(graded)
            .with_any("at", graded.graded_at.as_ref())
            .with_any("fault", fault.map(Fault::name))
            .with_any("score", final_score.as_ref().map(to_json))
            .with_any("missed", missed.as_ref().map(to_json))
            .with("outcome", to_json(&graded.outcome))
            .with("files_s", seconds(files_days.unwrap_or(0)))
            .with("trails_s", seconds(trails_days))
            .with("results_s", seconds(results_days))
    }

    pub async fn run<T: FromRedisValue>(self) -> Result<T, StoreError> {
        Ok(self.invocation.invoke_async(&mut self.store.connection().await?).await?)
    }
}
