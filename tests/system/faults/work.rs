//! Defines an assignment that needs every step, and submissions whose results are known.

use serde_json::{Value, json};

use crate::support::{assignment, prints, submission};

pub const ASSET: (&str, &str) = ("answer.txt", "42");
pub const STEPS: [&str; 12] = [
    "LoadTemplateStep",
    "BuildTreeStep",
    "FileCheckStep",
    "SandboxStep",
    "AssetInjectionStep",
    "SetupCommandsStep",
    "AiBatchStep",
    "StructuralAnalysisStep",
    "GradeStep",
    "FocusStep",
    "FeedbackStep",
    "ExporterStep",
];

pub fn config() -> Value {
    let setup = json!({
        "python": {"required_files": ["main.py"], "setup_commands": ["! grep -q broken main.py"]},
        "assets": [{"source": ASSET.0, "target": "/tmp/answer"}],
    });
    let review = json!({"name": "ai_search_algorithm", "algorithm_name": "Lookup", "weight": 0});
    let tests = json!([prints("CMD", ASSET.1), prints("! grep -q half main.py", ""), review]);
    let mut config = assignment(tests, setup);
    (config["template_name"], config["webhooks"]) = ("IO,static_analysis".into(), json!(["lms"]));
    config
}

/// Returns a result's score and fault, to compare with [`Work::expected`].
pub fn outcome(result: &Value) -> Value {
    json!([result["final_score"], result["fault"]])
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Work {
    Right,
    HalfRight,
    FileMissing,
    SetupFails,
    /// The program is right, but takes long enough for a test to act meanwhile.
    Slow,
    /// The test kills every worker that takes it.
    Poison,
}

impl Work {
    pub const ORDINARY: [Self; 5] =
        [Self::Right, Self::Right, Self::HalfRight, Self::FileMissing, Self::SetupFails];

    pub fn submission(self) -> Value {
        let start = match self {
            Self::Right | Self::FileMissing => "",
            Self::HalfRight => "# half",
            Self::SetupFails => "# broken",
            Self::Slow => "import time; time.sleep(5)",
            Self::Poison => "import time; time.sleep(600)",
        };
        let mut body = submission(&format!("{start}\nprint(open('/tmp/answer').read())"));
        if self == Self::FileMissing {
            body["files"][0]["filename"] = "other.py".into();
        }
        body
    }

    /// Returns the score and the fault that the result should have.
    pub fn expected(self) -> Value {
        match self {
            Self::Right | Self::Slow => json!([100.0, null]),
            Self::HalfRight => json!([50.0, null]),
            Self::FileMissing | Self::SetupFails => json!([0.0, "student"]),
            Self::Poison => json!([null, "platform"]),
        }
    }

    /// Returns what a whole attempt writes, as `event step`.
    pub fn entries(self) -> Vec<String> {
        let steps = match self {
            Self::FileMissing => 3,
            Self::SetupFails => 6,
            _ => STEPS.len(),
        };
        let mut entries = vec!["attempt_started ".to_owned()];
        for step in &STEPS[..steps] {
            entries.push(format!("step_started {step}"));
            entries.extend(vec![
                "test_finished ".to_owned();
                if *step == "GradeStep" { 3 } else { 0 }
            ]);
            entries.push(format!("step_finished {step}"));
        }
        entries
    }
}
