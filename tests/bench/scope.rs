//! Measures what the engine spends on one changed file among many, compared with that file alone.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use gradefleet_engine::assignment::{Assignment, Rules};
use gradefleet_engine::json::Field;
use gradefleet_engine::language::Language;
use gradefleet_engine::pipeline::{self, Progress, Step};
use gradefleet_engine::platform::{Platform, PlatformError, Sandbox, Sandboxes, Trail};
use gradefleet_engine::submission::Submission;
use gradefleet_worker::assets::AssetStore;
use gradefleet_worker::model::ModelClient;
use serde_json::{Value, json};

use crate::support::{assignment, submission};

const FILES: usize = 500;
const FUNCTIONS: usize = 50;
const ROUNDS: usize = 11;

pub async fn run() {
    let mut config = assignment(
        json!([
            {"name": "forbidden_import", "forbidden_imports": ["os"], "changed_lines_only": true},
            {"name": "changed_functions_documented"},
        ]),
        Value::Null,
    );
    config["template_name"] = "static_analysis".into();
    let rules = Rules::new(Default::default());
    let assignment =
        Assignment::read(&Field::parse(config.to_string().as_bytes()).unwrap(), &rules).unwrap();
    let cases = [
        ("one file alone".to_owned(), request(1, Value::Null)),
        (format!("one of {FILES} in scope"), request(FILES, json!({"scoped_files": ["0.py"]}))),
        (format!("all {FILES} in scope"), request(FILES, Value::Null)),
    ];

    println!("\nStatic analysis of Python files of {} lines; medians of {ROUNDS}\n", 4 * FUNCTIONS);
    println!("{:<24}{:>12}{:>32}", "", "parsing, ms", "reading request to result, ms");
    let mut parsing_ms = Vec::new();
    for (name, request) in cases {
        let mut times = Vec::new();
        for _ in 0..ROUNDS {
            times.push(time(&assignment, &request).await);
        }
        let (parsing, whole) = times.into_iter().unzip();
        let [parsing, whole] = [parsing, whole].map(|times| median(times).as_secs_f64() * 1000.0);
        println!("{name:<24}{parsing:>12.2}{whole:>32.2}");
        parsing_ms.push(parsing);
    }
    println!("\nparsing one of {FILES}, to one alone: {:.2}", parsing_ms[1] / parsing_ms[0]);
}

fn request(files: usize, scope: Value) -> String {
    let function = |n| {
        format!("def scaled_{n}(xs):\n    'Scales.'\n    return [x * {n} for x in xs if x]\n\n")
    };
    let content = String::from_iter((0..FUNCTIONS).map(function));
    let file = |n| json!({"filename": format!("{n}.py"), "content": content, "changed_lines": [3]});
    let mut request = submission("");
    request["files"] = (0..files).map(file).collect();
    request["evaluation_scope"] = scope;
    request.to_string()
}

/// Returns the time of the structural analysis step, and the time of the whole grading.
async fn time(assignment: &Assignment, request: &str) -> (Duration, Duration) {
    let (watch, assets) = (&Stopwatch::default(), &AssetStore::new(&Default::default()).unwrap());
    let model = &ModelClient::new(&Default::default());
    let started = Instant::now();
    let submission = Submission::read(&Field::parse(request.as_bytes()).unwrap()).unwrap();
    let platform = Platform { sandboxes: watch, assets, model, trail: watch };
    let outcome = pipeline::grade(assignment, &submission, Language::Python, platform).await;
    let whole = started.elapsed();
    assert_eq!(outcome.final_score, Some(100.0));
    let moments = watch.0.lock().unwrap();
    (moments[1] - moments[0], whole)
}

#[derive(Default)]
struct Stopwatch(Mutex<Vec<Instant>>);

impl Trail for Stopwatch {
    fn record(&self, progress: Progress) {
        if let Progress::StepStarted(Step::StructuralAnalysis | Step::Grade) = progress {
            self.0.lock().unwrap().push(Instant::now());
        }
    }
}

#[async_trait]
impl Sandboxes for Stopwatch {
    async fn take(&self, _: Language) -> Result<Box<dyn Sandbox>, PlatformError> {
        panic!("static analysis takes no sandbox")
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
