//! Writes the Markdown report that a student reads, both for a grade and for a run that failed.

use crate::assignment::policy::Policy;
use crate::assignment::report_options::ReportOptions;
use crate::hints::{self, GradingFiles};
use crate::progress::PipelineExecution;
use crate::results::{Focus, Outcome, Status, TestResult};
use crate::text::locale::{Locale, text};
use crate::text::markdown::{code, inline, labelled_block, link};
use crate::verdict::{FailedCommand, Failure, Fault, StepError};

impl Outcome {
    /// Returns the outcome of a run that `failure` ended, with the feedback that explains it.
    pub fn failed(failure: &Failure, execution: PipelineExecution, locale: Locale) -> Self {
        Self {
            fault: Some(failure.fault),
            final_score: (failure.fault == Fault::Student).then_some(0.0),
            feedback: Some(failure_report(failure, Default::default(), locale)),
            pipeline_execution: Some(execution),
            staff_message: failure.staff_message(),
            ..Self::empty(Status::Failed)
        }
    }

    /// Returns the outcome as a student sees it while the results of hidden tests are not yet shown.
    pub fn withholding_hidden_tests(self, policy: &Policy, locale: Locale) -> Self {
        if !self.has_hidden_tests() {
            return self;
        }
        let (had_feedback, visible) = (self.feedback.is_some(), self.without_hidden_tests());
        let focus = visible.focus.as_ref().filter(|_| had_feedback);
        Self {
            feedback: focus.map(|focus| grade_report(&policy.report, focus, None, locale)),
            ..visible
        }
    }
}

/// Writes the report of a graded submission, with the costliest tests of each category first.
/// There is no `score` while it is withheld.
pub fn grade_report(
    options: &ReportOptions,
    focus: &Focus,
    score: Option<f64>,
    locale: Locale,
) -> String {
    let custom_or_default = |custom: Option<&String>, key: &str| {
        custom.map_or_else(|| text!(locale, key), |custom| inline(custom))
    };
    let tests = focus.categories().flat_map(|(_, entries)| entries).map(|entry| &entry.test_result);
    let (passed, failed): (Vec<_>, Vec<_>) = tests.partition(|test| test.passed());

    let mut parts =
        vec![format!("# {}", custom_or_default(options.title.as_ref(), "report-title"))];
    if options.show_summary {
        let total = passed.len() + failed.len();
        parts.push(text!(
            locale,
            "summary",
            total = total,
            passed = passed.len(),
            failed = failed.len()
        ));
        let hidden = failed.iter().filter(|test| test.hidden).count();
        parts.extend((hidden > 0).then(|| text!(locale, "summary-hidden", count = hidden)));
    }
    for (category, entries) in focus.categories() {
        let listed: Vec<String> = (entries.iter().map(|entry| &entry.test_result))
            .filter(|test| options.show_passed_tests || !test.passed())
            .map(|test| test_section(test.clone(), locale))
            .collect();
        if !listed.is_empty() {
            let heading =
                custom_or_default(options.headings.get(category), &format!("heading-{category}"));
            parts.push(format!("## {heading}"));
            parts.extend(listed);
        }
    }
    match score {
        None => parts.push(text!(locale, "score-withheld")),
        Some(score) if options.show_score => {
            parts.push(text!(locale, "final-score", score = format!("{score:.2}")));
        }
        Some(_) => {}
    }
    let has_failed = |name: &String| failed.iter().any(|test| test.name == *name);
    let links: Vec<String> = (options.links.iter())
        .filter(|entry| entry.tests.is_empty() || entry.tests.iter().any(has_failed))
        .map(|entry| format!("- {}", link(&entry.description, &entry.url)))
        .collect();
    if !links.is_empty() {
        parts.extend([format!("## {}", text!(locale, "heading-links")), links.join("\n")]);
    }
    parts.join("\n\n") + "\n"
}

fn test_section(mut test: TestResult, locale: Locale) -> String {
    test.conceal_if_hidden(locale);
    let heading = if test.passed() { "test-passed" } else { "test-failed" };
    let mut parts = vec![format!("### {}", text!(locale, heading, name = inline(&test.name)))];
    parts.extend(test.file_target.map(|[file]| text!(locale, "test-file", file = code(&file))));
    parts.push(text!(locale, "test-score", score = test.score));
    let parameters: Vec<_> =
        test.parameters.iter().map(|(name, value)| code(&format!("{name} = {value}"))).collect();
    if !parameters.is_empty() {
        parts.push(text!(locale, "test-parameters", parameters = parameters.join(", ")));
    }
    parts.push(test.report);
    parts.join("\n\n")
}

/// Writes the report of a run that ended before there was a grade.
pub fn failure_report(failure: &Failure, files: GradingFiles, locale: Locale) -> String {
    let not_graded = |cause: &str, message: &str| {
        let remedy = match failure.fault {
            Fault::Assignment => "assignment-at-fault",
            Fault::Student | Fault::Platform => "platform-at-fault",
        };
        vec![
            format!("# {}", text!(locale, "not-graded-title")),
            format!("{} {}", text!(locale, cause), text!(locale, remedy)),
            labelled_block(locale, &text!(locale, "label-details"), message),
        ]
    };
    let parts = match &failure.error {
        StepError::RequiredFileMissing { missing_files, .. } => {
            let items = missing_files.iter().map(|name| format!("- {}", code(name)));
            let mut parts = vec![
                format!("# {}", text!(locale, "missing-files-title")),
                text!(locale, "missing-files-advice", count = missing_files.len()),
                items.collect::<Vec<_>>().join("\n"),
            ];
            parts.extend(hints::for_missing_files(missing_files, files, locale));
            parts
        }
        StepError::SetupCommandFailed { command_name, failed_command, limit } => {
            failed_command_paragraphs(command_name, failed_command, limit.as_deref(), files, locale)
        }
        StepError::AssetInjectionFailed { message } => not_graded("asset-failed", message),
        StepError::SandboxCreationFailed { message } => not_graded("sandbox-failed", message),
        StepError::AiBatchFailed { message, .. } => not_graded("ai-failed", message),
        StepError::InternalError { message, .. } => not_graded("internal-error", message),
    };
    parts.join("\n\n") + "\n"
}

fn failed_command_paragraphs(
    name: &str,
    run: &FailedCommand,
    limit: Option<&str>,
    files: GradingFiles,
    locale: Locale,
) -> Vec<String> {
    let mut parts = vec![
        format!("# {}", text!(locale, "command-failed-title")),
        text!(locale, "command-failed-advice", name = inline(name), code = run.exit_code),
    ];
    parts.extend(limit.map(str::to_owned));
    parts.extend(files.hints(&run.command, run.stdout.as_bytes(), run.stderr.as_bytes(), locale));
    let blocks = [
        ("label-command", &run.command),
        ("label-stderr", &run.stderr),
        ("label-stdout", &run.stdout),
    ];
    for (label, content) in blocks.into_iter().filter(|(_, content)| !content.is_empty()) {
        parts.push(labelled_block(locale, &text!(locale, label), content));
    }
    parts
}
