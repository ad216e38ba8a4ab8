//! Writes Gradescope's `results.json`. Students read it, so hidden tests show no output.

use gradefleet_engine::results::{GroupResult, ResultTree, TestResult};
use serde::Deserialize;
use serde_json::{Value, json};

use super::grades::SubmissionResult;
use gradefleet_engine::grades::Grade;

#[derive(Clone, Copy, PartialEq)]
enum Category {
    Base,
    Bonus,
    Penalty,
}

/// Returns `None` for a submission without a score, since Gradescope would record a zero.
pub fn results(
    grade: &Grade,
    result: Option<&SubmissionResult>,
    full_points: f64,
) -> Option<String> {
    let mut results = json!({"score": grade.points(full_points)?});
    if let Some(milliseconds) =
        result.and_then(|it| it.pipeline_execution["execution_time_ms"].as_f64())
    {
        results["execution_time"] = (milliseconds / 1000.0).into();
    }
    let full_points =
        full_points * (1.0 - grade.manual.iter().map(|item| item.out_of / 100.0).sum::<f64>());
    let mut tests = Vec::new();
    let tree = result.and_then(|it| ResultTree::deserialize(&it.result_tree).ok());
    // A tree's tests say all that its report does.
    let output = match tree {
        Some(_) => grade.explanation(result.map(|it| it.locale).unwrap_or_default()),
        None => Some(super::feedback(grade, result).unwrap_or_default()),
    };
    if let Some(output) = output {
        (results["output"], results["output_format"]) = (output.into(), "md".into());
    }
    if let Some(ResultTree { children: root, .. }) = tree {
        collect(&root.base, Category::Base, full_points, "", &mut tests);
        for (category, group) in [(Category::Bonus, root.bonus), (Category::Penalty, root.penalty)]
        {
            let Some(group) = group else { continue };
            let prefix = format!("{} / ", group.name);
            collect(&group, category, full_points * group.weight / 100.0, &prefix, &mut tests);
        }
    }
    results["tests"] = tests.into();
    Some(format!("{results:#}\n"))
}

fn collect(
    group: &GroupResult,
    category: Category,
    worth: f64,
    prefix: &str,
    tests: &mut Vec<Value>,
) {
    for subject in &group.subjects {
        let prefix = format!("{prefix}{} / ", subject.name);
        collect(subject, category, worth * subject.weight / 100.0, &prefix, tests);
    }
    tests.extend(
        group.tests.iter().map(|test| entry(test, category, worth * test.weight / 100.0, prefix)),
    );
}

/// Only the base counts towards the maximum. A bonus adds points, and a penalty takes them.
fn entry(test: &TestResult, category: Category, worth: f64, prefix: &str) -> Value {
    let share = if category == Category::Penalty { test.score - 100.0 } else { test.score };
    let rounded = |points: f64| (points * 1e4).round() / 1e4 + 0.0;
    json!({
        "name": format!("{prefix}{}", test.name),
        "name_format": "text",
        "score": rounded(worth * share / 100.0),
        "max_score": if category == Category::Base { rounded(worth) } else { 0.0 },
        "status": if test.passed() { "passed" } else { "failed" },
        "output": if test.hidden { "" } else { &test.report },
        "output_format": "md",
        "visibility": "visible",
    })
}
