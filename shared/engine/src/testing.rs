//! Helps the engine's unit tests: a platform with scripted replies, and short ways to write
//! assignments and submissions.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use serde_json::{Map, Value, json};

use crate::assignment::{Assignment, Rules};
use crate::check::{Check, Context, Mark, Template, TestType};
use crate::execute::{RunRequest, RunResult};
use crate::input::json::{Field, Invalid, Object};
use crate::input::language::Language;
use crate::input::limits::{Ceilings, Limits};
use crate::pipeline;
use crate::platform::Service;
use crate::platform::prompt::{Answers, Prompt};
use crate::platform::*;
use crate::progress::Progress;
use crate::results::Outcome;
use crate::submission::Submission;
use crate::verdict::Failure;

/// A template whose one test type returns the `score` that it is given, and shows in its metadata
/// what it received.
pub static STUB: Template = Template {
    name: "stub",
    aliases: &[],
    title: "",
    about: "",
    needs_sandbox: false,
    tests: &[TestType { name: "fixed", about: "", parameters: &[], read: FixedScore::read }],
};

#[derive(Debug)]
struct FixedScore {
    score: Option<f64>,
    parameters: Map<String, Value>,
}

impl FixedScore {
    fn read(given: &Object, _: &[Language]) -> Result<Box<dyn Check>, Invalid> {
        let values = given.members.iter().map(|(key, field)| Ok((key.clone(), field.typed("")?)));
        Ok(Box::new(Self {
            score: given.optional("score", |field| field.number(0.0, 100.0))?,
            parameters: values.collect::<Result<_, Invalid>>()?,
        }))
    }
}

#[async_trait]
impl Check for FixedScore {
    fn reads_syntax(&self) -> bool {
        true
    }

    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let score = self.score.expect("a stub without a score stands for a bug in a check");
        let files =
            context.files.iter().map(|file| json!([file.name, file.changed_lines, file.metadata]));
        let metadata = Map::from_iter([
            ("parameters".to_owned(), json!(self.parameters)),
            ("files".to_owned(), files.collect()),
            ("scope".to_owned(), json!(context.scope)),
            ("parsed".to_owned(), context.analysis.sources.keys().cloned().collect()),
        ]);
        Ok(Mark { score, report: format!("Gave {score}."), metadata, ..Mark::default() })
    }
}

pub fn fixed(name: &str, score: f64, weight: f64) -> Value {
    json!({"name": name, "type": "fixed", "score": score, "weight": weight})
}

/// Returns `base` with the top-level keys of `changes` in place of its own.
pub fn with(mut base: Value, changes: Value) -> Value {
    let Value::Object(changes) = changes else { panic!("{changes} is no object") };
    base.as_object_mut().unwrap().extend(changes);
    base
}

/// Returns the changes that give an assignment just these tests.
pub fn only_tests(tests: Value) -> Value {
    json!({"criteria_config": {"base": {"weight": 100, "tests": tests}}})
}

pub fn rules() -> Rules {
    let mut rules = Rules::new(Ceilings::default());
    rules.templates.push(&STUB);
    rules
}

/// Reads a small valid assignment, after `changes`.
pub fn read_assignment(changes: Value, rules: &Rules) -> Result<Assignment, Invalid> {
    let head = json!({
        "external_assignment_id": "lab", "template_name": "stub,IO", "languages": ["python", "c"],
    });
    let body = with(with(head, only_tests(json!([fixed("ok", 100.0, 1.0)]))), changes);
    Assignment::read(&Field::parse(body.to_string().as_bytes())?, rules)
}

pub fn assignment(changes: Value) -> Assignment {
    read_assignment(changes, &rules()).unwrap_or_else(|refusal| panic!("{refusal}"))
}

/// Reads a submission of one Python file, after `changes`.
pub fn submission(changes: Value) -> Submission {
    let body = json!({
        "external_assignment_id": "lab", "external_user_id": "7", "username": "ana",
        "files": [{"filename": "main.py", "content": "print(1)\n"}],
    });
    let body = with(body, changes).to_string();
    Submission::read(&Field::parse(body.as_bytes()).unwrap()).unwrap()
}

pub fn ended(end: End, stdout: impl AsRef<[u8]>, stderr: &str) -> Execution {
    Execution { end, stdout: stdout.as_ref().into(), stderr: stderr.into(), ..Execution::default() }
}

pub fn in_memory(content: &Content) -> &[u8] {
    let Content::InMemory(bytes) = content else { panic!("no asset is on disk") };
    bytes
}

#[track_caller]
pub fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else { panic!("no {part:?} in:\n{text}") };
        rest = after;
    }
}

/// Says how the fake platform answers. By default everything works, and an asset holds its own
/// name.
#[derive(Default)]
pub struct Script {
    /// The result of each command in turn. Later commands exit with 0 and print nothing.
    pub runs: VecDeque<Execution>,
    /// How the server's start ends.
    pub service: ServiceState,
    /// The reply to each request in turn. Later requests get an empty 200.
    pub exchanges: VecDeque<Exchange>,
    /// What the model writes. Without it, every test gets 100.
    pub model_reply: Option<Value>,
    /// The entry of [`Seen::calls`] that fails, and how.
    pub failing: Option<(&'static str, PlatformError)>,
}

/// Records what the engine asked of the fake platform.
#[derive(Default)]
pub struct Seen {
    /// Every call in order, such as `take c`, `put a.c`, `fetch key`, `run make`, `serve app`, `GET
    /// /`, `ask` and `release`.
    pub calls: Vec<String>,
    pub files: Vec<SandboxFile>,
    pub runs: Vec<Run>,
    /// Each request, with the time that it was given.
    pub requests: Vec<(http::Request<Bytes>, Duration)>,
    pub prompts: Vec<Prompt>,
    pub trail: Vec<Progress>,
}

pub struct Run {
    pub line: String,
    pub stdin: String,
    pub limits: Limits,
    pub cutoff: Duration,
    pub artifact: Option<String>,
}

impl Script {
    pub fn running(runs: impl IntoIterator<Item = Execution>) -> Self {
        Self { runs: runs.into_iter().collect(), ..Self::default() }
    }

    pub fn failing(call: &'static str, error: PlatformError) -> Self {
        Self { failing: Some((call, error)), ..Self::default() }
    }

    /// Grades a submission. Both documents are given as changes; see [`assignment`] and
    /// [`submission`].
    pub fn grade(self, config: Value, handed_in: Value) -> (Outcome, Seen) {
        let (assignment, submission) = (assignment(config), submission(handed_in));
        let language = assignment.language_for(submission.language).unwrap();
        self.perform(async |fake| {
            let platform = Platform { sandboxes: fake, assets: fake, model: fake, trail: fake };
            pipeline::grade(&assignment, &submission, language, platform).await
        })
    }

    pub fn execute(self, request: &RunRequest) -> (Vec<RunResult>, Seen) {
        self.perform(async |fake| request.run(fake, fake).await)
    }

    fn perform<T>(self, action: impl AsyncFnOnce(&FakePlatform) -> T) -> (T, Seen) {
        let fake =
            FakePlatform(Arc::new(Mutex::new(State { script: self, seen: Seen::default() })));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        let result = runtime.block_on(action(&fake));
        (result, std::mem::take(&mut fake.state().seen))
    }
}

pub fn replied(status: u16, headers: &[(&str, &str)], body: &str) -> Exchange {
    let head = http::Response::builder().status(status);
    let head = headers.iter().fold(head, |head, &(name, value)| head.header(name, value));
    let reply = head.body(Bytes::from(body.to_owned())).unwrap();
    Exchange { reply: Ok(reply), service: ServiceState::default() }
}

/// Grades on a platform where everything works.
pub fn graded(config: Value, handed_in: Value) -> Outcome {
    Script::default().grade(config, handed_in).0
}

struct State {
    script: Script,
    seen: Seen,
}

#[derive(Clone)]
struct FakePlatform(Arc<Mutex<State>>);

impl FakePlatform {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    fn call(&self, call: String) -> Result<(), PlatformError> {
        let State { script, seen } = &mut *self.state();
        let failure = script.failing.take_if(|(failing, _)| *failing == call);
        seen.calls.push(call);
        failure.map_or(Ok(()), |(_, error)| Err(error))
    }
}

#[async_trait]
impl Sandboxes for FakePlatform {
    async fn take(&self, language: Language) -> Result<Box<dyn Sandbox>, PlatformError> {
        self.call(format!("take {language}"))?;
        Ok(Box::new(FakeSandbox(self.clone())))
    }
}

#[async_trait]
impl Assets for FakePlatform {
    async fn fetch(&self, source: &str) -> Result<Content, PlatformError> {
        self.call(format!("fetch {source}"))?;
        Ok(source.to_owned().into())
    }
}

#[async_trait]
impl Model for FakePlatform {
    async fn ask(&self, prompt: &Prompt) -> Result<Answers, PlatformError> {
        self.call("ask".into())?;
        let State { script, seen } = &mut *self.state();
        seen.prompts.push(prompt.clone());
        let ids = prompt.schema.pointer("/properties/results/items/properties/title/enum");
        let praise = |id| json!({"title": id, "feedback": "Right.", "score": 100});
        let praise = Vec::from_iter(ids.unwrap().as_array().unwrap().iter().map(praise));
        let reply = script.model_reply.take().unwrap_or(json!({"results": praise}));
        prompt.read_reply(&reply.to_string()).map_err(PlatformError::Unavailable)
    }
}

impl Trail for FakePlatform {
    fn record(&self, progress: Progress) {
        self.state().seen.trail.push(progress);
    }
}

struct FakeSandbox(FakePlatform);

#[async_trait]
impl Sandbox for FakeSandbox {
    fn environment(&self) -> Environment {
        Environment { image: "fake".into(), digest: "sha256:0".into() }
    }

    async fn put(&mut self, files: Vec<SandboxFile>) -> Result<(), PlatformError> {
        files.iter().try_for_each(|file| self.0.call(format!("put {}", file.path)))?;
        self.0.state().seen.files.extend(files);
        Ok(())
    }

    async fn run(&mut self, command: Command<'_>) -> Result<Execution, PlatformError> {
        self.0.call(format!("run {}", command.line))?;
        let State { script, seen } = &mut *self.0.state();
        let ContentRef::InMemory(stdin) = command.stdin else { panic!("no asset is on disk") };
        seen.runs.push(Run {
            line: command.line.to_owned(),
            stdin: String::from_utf8(stdin.to_vec()).unwrap(),
            limits: command.limits,
            cutoff: command.cutoff,
            artifact: command.artifact.map(str::to_owned),
        });
        Ok(script.runs.pop_front().unwrap_or_default())
    }

    async fn converse(
        &mut self,
        command: Command<'_>,
        _: Conversation,
    ) -> Result<Execution, PlatformError> {
        self.run(command).await
    }

    async fn serve(&mut self, service: &Service) -> Result<ServiceState, PlatformError> {
        self.0.call(format!("serve {}", service.line))?;
        Ok(self.0.state().script.service.clone())
    }

    async fn request(
        &mut self,
        request: http::Request<Bytes>,
        timeout: Duration,
    ) -> Result<Exchange, PlatformError> {
        self.0.call(format!("{} {}", request.method(), request.uri()))?;
        let State { script, seen } = &mut *self.0.state();
        seen.requests.push((request, timeout));
        Ok(script.exchanges.pop_front().unwrap_or_else(|| replied(200, &[], "")))
    }
}

impl Drop for FakeSandbox {
    fn drop(&mut self) {
        self.0.state().seen.calls.push("release".to_owned());
    }
}
