//! Runs a program on some inputs and says what it printed. Nothing is graded.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::files::File;
use crate::input::json::{Field, Invalid, quote};
use crate::input::language::Language;
use crate::input::limits::{Ceilings, Limits, StatedLimits};
use crate::input::shell::read_line;
use crate::platform::{Assets, End, Execution, Sandboxes};
use crate::setup::{Asset, read_asset};
use crate::submission::read_files;
use crate::text::locale::Locale;
use crate::workspace::Workspace;
use crate::workspace::ending::{has_compiler_error, limit_reached, out_of_real_time};

const MAX_RUNS: usize = 1000;
/// What all runs share, as JSON. The reply must fit one message.
const REPLY_BYTES: usize = 14 << 20;
/// What is kept for each later run, however much the earlier ones print.
const RESERVED_BYTES: usize = 6 << 10;

/// The body of `POST /execute`.
pub struct RunRequest {
    language: Language,
    files: Vec<File>,
    line: String,
    /// The standard input of each run. Never empty.
    inputs: Vec<String>,
    assets: Vec<Asset>,
    limits: Limits,
    time: Duration,
    real_time: Duration,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunResult {
    /// Standard output, then standard error.
    pub output: String,
    pub category: RunCategory,
    /// The kind of failure, then standard error.
    pub error_message: Option<String>,
    /// In seconds.
    pub execution_time: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunCategory {
    Success,
    RuntimeError,
    CompilationError,
    Timeout,
    SystemError,
}

impl RunRequest {
    pub fn read(field: &Field, ceilings: &Ceilings) -> Result<Self, Invalid> {
        let body = field.object()?;
        let (language, command) = (body.required("language")?, body.required("program_command")?);
        let stdin = |lines: &Field| {
            Ok(lines.each(Field::text)?.iter().flat_map(|line| [line, "\n"]).collect::<String>())
        };
        let mut inputs = body.list("test_cases", stdin)?;
        if inputs.len() > MAX_RUNS {
            let cases = body.required("test_cases")?;
            return Err(cases.invalid(format!("has more than {MAX_RUNS} entries")));
        }
        inputs.resize(inputs.len().max(1), String::new());
        Ok(Self {
            language: Language::read(language)?,
            files: read_files(body.required("submission_files")?)?,
            line: read_line(command)?,
            inputs,
            assets: body.list("assets", read_asset)?,
            limits: StatedLimits::default().resolve(ceilings),
            time: Duration::from_secs(ceilings.submission_s),
            real_time: ceilings.job_time(),
        })
    }

    /// The most that its runs can take together.
    pub fn longest(&self) -> Duration {
        self.time.min(self.limits.wall * self.inputs.len() as u32)
    }

    /// One result for each run, whatever happens.
    pub async fn run(&self, sandboxes: &dyn Sandboxes, assets: &dyn Assets) -> Vec<RunResult> {
        let mut results = Vec::new();
        let ran = async {
            let mut workspace = Workspace::new(self.time, None);
            let opened =
                workspace.open(sandboxes, self.language, self.files.iter().collect()).await;
            opened.map_err(|error| error.to_string())?;
            for asset in &self.assets {
                let injected = asset.inject(assets, &mut workspace).await;
                injected.map_err(|error| format!("asset {}: {error}", quote(&asset.source)))?;
            }
            workspace.finish_setup();
            let mut spare = REPLY_BYTES - self.inputs.len() * RESERVED_BYTES;
            for stdin in &self.inputs {
                let run = workspace.run(&self.line, stdin.as_bytes(), self.limits, None).await;
                let room = spare + RESERVED_BYTES;
                let result = self.result_of(&run.map_err(|error| error.to_string())?, room);
                spare = room.saturating_sub(result.json_bytes());
                results.push(result);
            }
            Ok::<_, String>(())
        };
        let ran = tokio::time::timeout(self.real_time, ran).await;
        if let Err(cause) = ran.unwrap_or_else(|_| Err(out_of_real_time(self.real_time))) {
            results.extend(self.not_run(&cause).into_iter().skip(results.len()));
        }
        results
    }

    pub fn not_run(&self, cause: &str) -> Vec<RunResult> {
        let result = RunResult {
            output: String::new(),
            category: RunCategory::SystemError,
            error_message: Some(format!("System error: {cause}")),
            execution_time: 0.0,
        };
        vec![result; self.inputs.len()]
    }

    fn result_of(&self, run: &Execution, room: usize) -> RunResult {
        // Standard error stands twice in a result.
        let stderr = clipped(&run.stderr, room / 3);
        let stdout = clipped(&run.stdout, room.saturating_sub(2 * json_bytes(&stderr)));
        let (category, kind) = match run.end {
            End::Exited(0) => (RunCategory::Success, None),
            End::CpuLimit | End::WallLimit | End::CaseLimit | End::Cutoff => {
                (RunCategory::Timeout, Some("Timeout"))
            }
            End::Exited(_) if has_compiler_error(&stderr) => {
                (RunCategory::CompilationError, Some("Compilation error"))
            }
            _ => (RunCategory::RuntimeError, Some("Runtime error")),
        };
        let cause = limit_reached(run.end, self.limits, Locale::En)
            .unwrap_or_else(|| format!("The exit code was {}.", run.end.exit_code()));
        RunResult {
            output: joined(&stdout, &stderr),
            category,
            error_message: kind.map(|kind| joined(&format!("{kind}. {cause}"), &stderr)),
            execution_time: run.wall.as_secs_f64(),
        }
    }
}

impl RunResult {
    fn json_bytes(&self) -> usize {
        json_bytes(&self.output) + self.error_message.as_deref().map_or(0, json_bytes)
    }
}

fn joined(first: &str, second: &str) -> String {
    let gap = if first.is_empty() || second.is_empty() { "" } else { "\n" };
    [first, gap, second].concat()
}

/// As much of the start as takes `room` bytes in JSON, and a note on the rest.
fn clipped(output: &[u8], mut room: usize) -> String {
    let text = String::from_utf8_lossy(output);
    for (index, character) in text.char_indices() {
        let Some(left) = room.checked_sub(escaped_bytes(character)) else {
            return format!("{}\n[{} bytes not shown]", &text[..index], text.len() - index);
        };
        room = left;
    }
    text.into_owned()
}

fn json_bytes(text: &str) -> usize {
    text.chars().map(escaped_bytes).sum()
}

fn escaped_bytes(character: char) -> usize {
    match character {
        '\n' | '"' | '\\' => 2,
        '\0'..='\x1f' => 6,
        _ => character.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::platform::PlatformError::Refused;
    use crate::testing::*;

    fn request(changes: Value) -> RunRequest {
        let body = json!({"language": "C", "submission_files": [], "program_command": "CMD"});
        let body = with(body, changes).to_string();
        RunRequest::read(&Field::parse(body.as_bytes()).unwrap(), &Ceilings::default()).unwrap()
    }

    #[test]
    fn each_case_is_one_run_of_the_command_as_written() {
        for (cases, inputs) in [
            (json!(null), &[""][..]),
            (json!([]), &[""]),
            (json!([["a", 1], [], [""]]), &["a\n1\n", "", "\n"]),
        ] {
            let (_, seen) = Script::default().execute(&request(json!({"test_cases": cases})));
            assert_eq!(Vec::from_iter(seen.runs.iter().map(|run| &run.stdin)), inputs);
            assert_eq!(seen.calls[..2], ["take c", "run CMD"]);
        }
    }

    #[test]
    fn a_category_follows_from_how_the_run_ended() {
        use RunCategory::*;
        for (end, stderr, category, output) in [
            (End::Exited(0), "error: x", Success, "out\nerror: x"),
            (End::Exited(3), "", RuntimeError, "out"),
            (End::MemoryLimit, "", RuntimeError, "out"),
            (End::WallLimit, "", Timeout, "out"),
            (End::Exited(1), "a.c:1:2: error: x", CompilationError, "out\na.c:1:2: error: x"),
        ] {
            let (results, _) =
                Script::running([ended(end, "out", stderr)]).execute(&request(json!({})));
            assert_eq!((results[0].category, results[0].output.as_str()), (category, output));
            let message = results[0].error_message.as_ref();
            assert_eq!(message.is_some_and(|it| it.ends_with(stderr)), category != Success);
        }
    }

    #[test]
    fn a_missing_asset_is_a_system_error_for_every_run() {
        let body = json!({"test_cases": [[], []], "assets": [{"source": "key", "target": "/a"}]});
        let (results, _) =
            Script::failing("fetch key", Refused("absent".into())).execute(&request(body));
        let expected = json!({
            "output": "", "category": "system_error", "execution_time": 0.0,
            "error_message": "System error: asset 'key': absent",
        });
        assert_eq!(json!(results), json!([expected, expected]));
    }

    #[test]
    fn a_run_may_use_the_room_that_others_leave() {
        let long = "x".repeat(100_000);
        let script = Script::running([ended(End::Exited(0), &long, "")]);
        let (results, _) = script.execute(&request(json!({"test_cases": vec![[""]; MAX_RUNS]})));
        assert!(results.len() == MAX_RUNS && results[0].output == long);
    }

    #[test]
    fn the_noisiest_runs_still_fit_one_message() {
        let noise = "\u{1}".repeat(1 << 20);
        let script = Script::running(vec![ended(End::Exited(1), &noise, &noise); 2]);
        let (results, _) = script.execute(&request(json!({"test_cases": [[], []]})));
        assert!(results[1].output.ends_with("bytes not shown]"));
        assert!((13 << 20..15 << 20).contains(&json!(results).to_string().len()));
    }
}
