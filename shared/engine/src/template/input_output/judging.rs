//! Judges the output of a program that has ended well, or its exchange with an interactor.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use tokio::sync::{Mutex, MutexGuard};

use super::compare::{Matcher, Mode};
use super::data::{self, TestData};
use super::mismatch::Mismatch;
use super::report::{self, Report};
use super::{Expectation, ProgramTest};
use crate::check::Context;
use crate::hints::has_failed_cell;
use crate::input::limits::Limits;
use crate::platform::{Artifact, Content, Execution};
use crate::setup::checker::{Case, CheckerResult, Interaction};
use crate::text::locale::{Locale, text};
use crate::text::markdown::{self, labelled_excerpt};
use crate::text::words::utf8_or_latin1;
use crate::verdict::{Failure, STAFF_MESSAGE, Verdict};
use crate::workspace::ending::abnormal_end;

/// An answer is compared in memory, so it may be no larger than this.
const MAX_ANSWER_MB: usize = 256;
const LARGE_ANSWER_BYTES: u64 = 4 << 20;

/// Large answers take turns, so that their memory does not grow with the number of jobs.
static LARGE_ANSWER: Mutex<()> = Mutex::const_new(());

pub struct Judgement {
    pub verdict: Verdict,
    pub score: f64,
    pub report: Report,
    pub metadata: Map<String, Value>,
}

pub fn judged(verdict: Verdict, report: impl Into<Report>) -> Judgement {
    Judgement { verdict, score: verdict.score(), report: report.into(), metadata: Map::new() }
}

pub fn of_abnormal_end(run: &Execution, limits: Limits, locale: Locale) -> Judgement {
    let (verdict, report) = abnormal_end(run, limits, locale);
    judged(verdict, report)
}

pub fn of_interaction(interaction: &Interaction, limits: Limits, locale: Locale) -> Judgement {
    let mut judgement = match &interaction.ruling {
        Some(ruling) => of_ruling(ruling, None, locale),
        None if interaction.is_deadlocked => judged(Verdict::TimeLimit, text!(locale, "deadlock")),
        None => of_abnormal_end(&interaction.run, limits, locale),
    };
    if judgement.score < 100.0 {
        let label = text!(locale, "label-exchange");
        judgement.report.outputs.push(labelled_excerpt(locale, &label, &interaction.transcript));
    }
    judgement
}

fn of_ruling(ruling: &CheckerResult, output: Option<&str>, locale: Locale) -> Judgement {
    let verdict = if ruling.is_accepted { Verdict::Accepted } else { Verdict::WrongAnswer };
    let mut metadata = Map::new();
    if !ruling.staff_message.is_empty() {
        metadata.insert(STAFF_MESSAGE.into(), ruling.staff_message.clone().into());
    }
    Judgement {
        verdict,
        score: ruling.score,
        report: report::ruling(ruling, output, locale),
        metadata,
    }
}

impl ProgramTest {
    pub(super) async fn judge(
        &self,
        run: &mut Execution,
        input: &Content,
        context: &mut Context<'_>,
    ) -> Result<Judgement, Failure> {
        let locale = context.locale;
        let sentence = |how: &str| match &self.artifact {
            Some(path) => text!(locale, &format!("artifact-{how}"), path = markdown::code(path)),
            None => text!(locale, &format!("output-{how}")),
        };
        let output = match std::mem::take(&mut run.artifact) {
            _ if self.artifact.is_none() => run.stdout.clone(),
            Artifact::Content(content) => content,
            Artifact::Missing => return Ok(judged(Verdict::WrongAnswer, sentence("missing"))),
            Artifact::TooLarge => return Ok(judged(Verdict::WrongAnswer, sentence("too-large"))),
        };
        match &self.expectation {
            // A notebook goes on after a cell fails, so that its other cells can earn their points.
            Expectation::Nothing if has_failed_cell(&run.stderr) => {
                let stderr = String::from_utf8_lossy(&run.stderr);
                let outputs =
                    vec![labelled_excerpt(locale, &text!(locale, "label-stderr"), &stderr)];
                Ok(judged(
                    Verdict::RuntimeError,
                    Report { summary: text!(locale, "cell-failed"), outputs },
                ))
            }
            Expectation::Nothing => Ok(judged(Verdict::Accepted, text!(locale, "ended-normally"))),
            Expectation::Text { matcher, stored } => {
                let (mut matcher, is_file) = (Arc::clone(matcher), self.artifact.is_some());
                let sentences = ["right", "wrong"].map(sentence);
                let answer = match stored {
                    Some(stored) => Some(read_answer(stored, context).await?),
                    None => None,
                };
                // Megabytes of output or a slow pattern must not hold up the threads that renew leases.
                tokio::task::spawn_blocking(move || {
                    let (answer, _turn) = answer.unzip();
                    if let Some(answer) = answer.map(|it| String::from_utf8_lossy(&it).into()) {
                        matcher = matcher.expecting(answer).into();
                    }
                    let output = if is_file {
                        utf8_or_latin1(&output)
                    } else {
                        String::from_utf8_lossy(&output)
                    };
                    compare(&matcher, &output, sentences, locale)
                })
                .await?
            }
            Expectation::Checked { checker, arguments, answer, .. } => {
                let (input, answer) = (input.clone(), answer.fetch(context.assets).await?);
                let ruling = context
                    .checkers
                    .judge(checker, Case { arguments, input, answer }, &output)
                    .await?;
                Ok(of_ruling(&ruling, Some(&String::from_utf8_lossy(&output)), locale))
            }
        }
    }
}

async fn read_answer(
    stored: &TestData,
    context: &mut Context<'_>,
) -> Result<(bytes::Bytes, Option<MutexGuard<'static, ()>>), Failure> {
    let answer = stored.fetch(context.assets).await?;
    if answer.size() > (MAX_ANSWER_MB << 20) as u64 {
        let limit = format!("an expected output is larger than {MAX_ANSWER_MB} MiB");
        return Err(Failure::of_assignment(limit));
    }
    let turn = match answer.size() > LARGE_ANSWER_BYTES {
        true => Some(LARGE_ANSWER.lock().await),
        false => None,
    };
    Ok((data::start_of(&answer, MAX_ANSWER_MB << 20).await?, turn))
}

fn compare(
    matcher: &Matcher,
    output: &str,
    [right, wrong]: [String; 2],
    locale: Locale,
) -> Result<Judgement, Failure> {
    let Some(actual) = matcher.mismatch(output)? else {
        return Ok(judged(Verdict::Accepted, right));
    };
    let report = report::mismatch(wrong, matcher, &actual, locale);
    let mut judgement = judged(Verdict::WrongAnswer, report);
    if matches!(matcher.mode, Mode::Exact) {
        let mismatch = Mismatch::of(&matcher.expected, &actual);
        judgement.metadata.insert(Mismatch::KEY.into(), json!(mismatch));
    }
    Ok(judgement)
}
