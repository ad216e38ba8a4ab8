//! A program that embeds gradefleet, written against the first release.
//!
//! Do not edit it to follow a change. If it stops compiling, so do other people's programs: re-export
//! what has moved, and leave an alias for what was renamed. `docs/integrator/embedding.md` lists these items.

use std::sync::Mutex;

use async_trait::async_trait;
use gradefleet_engine::assignment::{Assignment, Rules};
use gradefleet_engine::json::Field;
use gradefleet_engine::language::Language;
use gradefleet_engine::limits::Ceilings;
use gradefleet_engine::pipeline::{self, Failure, Progress, Step};
use gradefleet_engine::platform::{Platform, PlatformError, Sandbox, Sandboxes, Trail};
use gradefleet_engine::submission::Submission;
use gradefleet_engine::template::{Check, Context, Mark, Parameter, Shape, Template, TestType};
use gradefleet_fleet::settings::Settings;
use gradefleet_worker::assets::AssetStore;
use gradefleet_worker::model::ModelClient;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use tokio_util::sync::CancellationToken;

use crate::support::fleet::Fleet;
use crate::support::{assignment, submission};

static OWN: Template = Template {
    name: "own",
    aliases: &[],
    title: "Own",
    about: "A template that the embedding program brings.",
    needs_sandbox: false,
    tests: &[
        TestType {
            name: "full",
            about: "",
            parameters: &[],
            read: |_, _| Ok(Box::new(Award(100.0))),
        },
        TestType {
            name: "award",
            about: "Gives the points that it is told to.",
            parameters: &[Parameter::required("points", Shape::Number, "From 0 to 100.")],
            read: |given, _| Ok(Box::new(Award(given.required("points")?.number(0.0, 100.0)?))),
        },
    ],
};

#[derive(Debug)]
struct Award(f64);

#[async_trait]
impl Check for Award {
    fn reads_syntax(&self) -> bool {
        true
    }

    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let files = context.files.iter().map(|file| {
            json!([file.name, file.changed_lines, file.metadata.as_deref().map(RawValue::get)])
        });
        let parsed =
            context.analysis.sources.iter().map(|(name, it)| json!([name, it.changed_lines]));
        let metadata = Map::from_iter([
            ("files".into(), files.collect()),
            ("parsed".into(), parsed.collect()),
            ("scope".into(), json!(context.scope)),
        ]);
        Ok(Mark { score: self.0, metadata, ..Mark::default() })
    }
}

fn config() -> Value {
    let tests = json!([{"name": "full"}, {"name": "award", "points": 50}]);
    let mut config = assignment(tests, Value::Null);
    config["template_name"] = OWN.name.into();
    config
}

#[derive(Default)]
struct Host(Mutex<Vec<Step>>);

impl Trail for Host {
    fn record(&self, progress: Progress) {
        if let Progress::StepStarted(step @ (Step::StructuralAnalysis | Step::Grade)) = progress {
            self.0.lock().unwrap().push(step);
        }
    }
}

#[async_trait]
impl Sandboxes for Host {
    async fn take(&self, _: Language) -> Result<Box<dyn Sandbox>, PlatformError> {
        Err(PlatformError::Refused("this program has no sandboxes".into()))
    }
}

#[tokio::test]
async fn a_program_grades_with_the_engine_alone() {
    let mut rules = Rules::new(Ceilings::default());
    rules.templates.push(&OWN);
    let (config, handed_in) = (config().to_string(), submission("").to_string());
    let assignment = Assignment::read(&Field::parse(config.as_bytes()).unwrap(), &rules).unwrap();
    let submission = Submission::read(&Field::parse(handed_in.as_bytes()).unwrap()).unwrap();
    let (host, assets) = (&Host::default(), &AssetStore::new(&Default::default()).unwrap());
    let model = &ModelClient::new(&Default::default());

    let platform = Platform { sandboxes: host, assets, model, trail: host };
    let outcome = pipeline::grade(&assignment, &submission, Language::Python, platform).await;
    assert_eq!(outcome.final_score, Some(75.0));
    assert_eq!(*host.0.lock().unwrap(), [Step::StructuralAnalysis, Step::Grade]);
}

#[tokio::test]
async fn a_program_runs_both_services_with_a_template_of_its_own() {
    let _: fn(Option<&std::path::Path>) -> Result<Settings, _> = Settings::load;
    let mut fleet = Fleet::start(&[]).await;
    fleet.dispatcher.process.kill().await.unwrap();
    let settings = Settings::from_sources(None, fleet.environment(&[])).unwrap();
    let rules = Rules { templates: vec![&OWN], ceilings: settings.limits };
    let listener = gradefleet_dispatcher::listen(&settings).await.unwrap();
    fleet.api = format!("http://{}/api/v1", listener.local_addr().unwrap());
    let stop = CancellationToken::new();

    let client = async {
        fleet.post("/configs", &config()).await;
        let result = fleet.submit(&submission("")).await.result().await;
        assert_eq!(result["final_score"], 75.0);
        stop.cancel();
        anyhow::Ok(())
    };
    tokio::try_join!(
        gradefleet_dispatcher::serve(listener, settings.clone(), rules.clone(), stop.clone()),
        gradefleet_worker::serve(settings.clone(), rules.clone(), stop.clone()),
        client,
    )
    .unwrap();
}
