//! Runs a test of a custom template. Its script reads JSON, and prints a score and a report as
//! JSON.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::ScriptType;
use crate::check::{Check, Context, Mark};
use crate::input::json::{Field, Invalid, quote};
use crate::input::language::Language;
use crate::platform::scripts::with_linux_lines;
use crate::platform::{End, Owner, PlatformError, SandboxFile};
use crate::text::locale::Locale;
use crate::text::markdown;
use crate::verdict::{Failure, Finding};
use crate::workspace::ending::{abnormal_end, how_it_ended};

const MAX_REPORT_BYTES: usize = 16 * 1024;
const MAX_FINDINGS: usize = 100;

#[derive(Debug)]
pub(super) struct ScriptTest {
    pub of: Arc<ScriptType>,
    pub parameters: IndexMap<String, Box<RawValue>>,
}

/// The JSON that a script reads on standard input.
#[derive(Serialize)]
struct ScriptInput<'a> {
    schema_version: u64,
    parameters: &'a IndexMap<String, Box<RawValue>>,
    files: Vec<InputFile<'a>>,
    evaluation_scope: Option<Scope<'a>>,
    language: Language,
    locale: Locale,
}

#[derive(Serialize)]
struct InputFile<'a> {
    filename: &'a str,
    content: Option<&'a str>,
    changed_lines: &'a Option<BTreeSet<u64>>,
    file_metadata: &'a Option<Box<RawValue>>,
}

#[derive(Serialize)]
struct Scope<'a> {
    scoped_files: &'a BTreeSet<String>,
}

#[async_trait]
impl Check for ScriptTest {
    async fn run(&self, context: Context<'_>) -> Result<Mark, Failure> {
        let input = self.input(&context);
        let Context { language, locale, limits, workspace, .. } = context;
        // The path is random, so that no program that ran earlier can have taken it.
        let path = format!("/tmp/script-{:x}/{}", RandomState::new().hash_one(0), self.of.name);
        let content = with_linux_lines(&self.of.scripts[&language]).into();
        let script = SandboxFile { path: path.clone(), content, owner: Owner::Root, mode: 0o555 };
        match workspace.put(vec![script]).await {
            Err(PlatformError::Refused(reason)) => return Ok(Mark::obstructed(&reason, locale)),
            placed => placed?,
        }

        let run = workspace.run(&path, &input, limits, None).await?;
        workspace.require_tools_of_script(&self.of.scripts[&language], &run).await?;
        let broken = |how: String| {
            let message = format!("the script of {} {how}", quote(&self.of.name));
            Failure::of_assignment(message).with_output(&run.stderr)
        };
        match run.end {
            End::Exited(0) => read_answer(&run.stdout, locale).map_err(|invalid| {
                broken("gave no usable answer".into()).with_output(invalid.to_string().as_bytes())
            }),
            End::Exited(_) | End::Signalled(_) => Err(broken(how_it_ended(run.end))),
            end if end == End::Cutoff || self.of.runs_program => {
                let (verdict, report) = abnormal_end(&run, limits, locale);
                Ok(Mark { report, metadata: run.metadata(verdict), ..Mark::default() })
            }
            end => Err(broken(how_it_ended(end))),
        }
    }
}

impl ScriptTest {
    fn input(&self, context: &Context) -> Vec<u8> {
        let files = context.files.iter().map(|file| InputFile {
            filename: &file.name,
            content: str::from_utf8(&file.content).ok(),
            changed_lines: &file.changed_lines,
            file_metadata: &file.metadata,
        });
        let input = ScriptInput {
            schema_version: 1,
            parameters: &self.parameters,
            files: files.collect(),
            evaluation_scope: context.scope.map(|scoped_files| Scope { scoped_files }),
            language: context.language,
            locale: context.locale,
        };
        serde_json::to_vec(&input).expect("it holds only JSON")
    }
}

fn read_answer(stdout: &[u8], locale: Locale) -> Result<Mark, Invalid> {
    let answer = Field::parse(stdout)?.object()?;
    let score = answer.required("score")?.number(0.0, 100.0)?;
    let report = answer.optional("report", Field::string)?.unwrap_or_default();
    let mut mark = Mark { score, ..Mark::default() };
    mark.report = markdown::trusted(&report, MAX_REPORT_BYTES, locale);

    let mut findings = answer.list("findings", |field| {
        let finding = field.object()?;
        Ok(Finding {
            file: finding.required("file")?.string_up_to(1024)?,
            cell: None,
            line: finding.required("line")?.integer(1, u64::MAX)?,
            message: finding.required("message")?.string_up_to(1000)?,
        })
    })?;
    findings.truncate(MAX_FINDINGS);
    if !findings.is_empty() {
        mark.metadata.insert(Finding::KEY.into(), json!(findings));
    }
    Ok(mark)
}
