//! Runs a program on some inputs and says what it printed. Nothing is graded.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::input::files::File;
use crate::input::format::*;
use crate::input::json::{Field, Invalid, quote};
use crate::input::language::Language;
use crate::input::limits::{Ceilings, Limits, StatedLimits};
use crate::input::shell;
use crate::platform::{Assets, End, Execution, Requirements, Sandboxes};
use crate::setup::Asset;
use crate::submission::file_list;
use crate::text::locale::Locale;
use crate::workspace::Workspace;
use crate::workspace::ending::{has_compiler_error, limit_reached, out_of_real_time};

const MAX_RUNS: usize = 1000;
/// The bytes of JSON that the results of all runs share, because the reply must fit one message.
const REPLY_BYTES: usize = 14 << 20;
/// The bytes that are kept for each later run, however much the earlier ones print.
const RESERVED_BYTES: usize = 6 << 10;

json_object! {
    /// A program to run, and the inputs to run it on.
    pub struct ExecutionInput {
        language: Language = required(Language::format()),
        /// A shell command, which is taken as written: `CMD` is not resolved.
        program_command: String = required(shell::command()),
        /// The input lines of each run. By default there is one run, with no input.
        test_cases: Vec<String> = or_default(inputs_of_runs()),
        submission_files: Vec<File> = required(file_list()),
        assets: Vec<Asset> = or_default(list(Asset::format())),
    }
    .example(|| json!({
        "language": "python", "program_command": "python3 main.py", "test_cases": [["2", "3"]],
        "submission_files": [
            {"filename": "main.py", "content": "print(int(input()) + int(input()))"},
        ],
    }))
}

fn inputs_of_runs<'a>() -> Format<'a, Vec<String>> {
    let stdin = list(string_or_digits())
        .map(|lines| String::from_iter(lines.iter().flat_map(|line| [line, "\n"])));
    list(stdin).then(|inputs, field| match inputs.len() > MAX_RUNS {
        true => Err(field.invalid(format!("has more than {MAX_RUNS} entries"))),
        false => Ok(inputs),
    })
}

/// The body of `POST /execute`, with the limits that apply to it.
pub struct RunRequest {
    language: Language,
    files: Vec<File>,
    line: String,
    /// The standard input of each run. There is at least one.
    inputs: Vec<String>,
    assets: Vec<Asset>,
    limits: Limits,
    time: Duration,
    real_time: Duration,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunResult {
    /// The program's standard output, followed by its standard error.
    pub output: String,
    pub category: RunCategory,
    /// The kind of failure, followed by the standard error. It is `null` on success.
    pub error_message: Option<String>,
    /// The real time that the run took, in seconds.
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
        let input = ExecutionInput::format().read(field)?;
        let mut inputs = input.test_cases;
        inputs.resize(inputs.len().max(1), String::new());
        Ok(Self {
            language: input.language,
            files: input.submission_files,
            line: input.program_command,
            inputs,
            assets: input.assets,
            limits: StatedLimits::default().resolve(ceilings),
            time: Duration::from_secs(ceilings.submission_s),
            real_time: ceilings.job_time(),
        })
    }

    pub fn requirements(&self) -> Requirements {
        self.language.into()
    }

    pub fn asset_keys(&self) -> impl Iterator<Item = &str> {
        self.assets.iter().map(|asset| &*asset.source)
    }

    /// Returns the longest time that all the runs can take together.
    pub fn longest(&self) -> Duration {
        self.time.min(self.limits.wall * self.inputs.len() as u32)
    }

    /// Returns one result for each run, even if no sandbox can be had.
    pub async fn run(&self, sandboxes: &dyn Sandboxes, assets: &dyn Assets) -> Vec<RunResult> {
        let mut results = Vec::new();
        let ran = async {
            let mut workspace = Workspace::new(self.time, None);
            workspace.open(sandboxes, &self.requirements()).await.map_err(|it| it.to_string())?;
            workspace.put_files(&self.files).await.map_err(|error| error.to_string())?;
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
        // Standard error appears twice in a result: in `output` and in `error_message`.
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

/// Returns as much of the output as fits in `room` bytes of JSON, and a note on what was cut.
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
            assert_eq!(
                message.is_some_and(|message| message.ends_with(stderr)),
                category != Success
            );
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
