//! Tests how the engine follows a runner's events, and how often it starts the runner again.

use std::time::Duration;

use serde_json::{Value, json};

use super::{config, statuses_in};
use crate::platform::{End, Execution};
use crate::results::Outcome;
use crate::testing::*;

/// Returns what one start of a runner prints. `script` has events such as `begin:a`, `passed:a` and
/// `done`. Names are also ids, and `s/a` is in the suite `s`.
fn start(script: &str, end: End) -> Execution {
    let mut lines = vec![json!({"event": "ready"})];
    for (event, id) in script.split(' ').map(|it| it.split_once(':').unwrap_or((it, ""))) {
        let parent = id.rsplit_once('/').map_or("", |(parent, _)| parent);
        let kind = if id == "s" { "suite" } else { "case" };
        lines.push(json!({"event": "found", "id": id, "name": id, "parent": parent, "kind": kind}));
        match event {
            "passed" | "failed" => lines.push(json!({"event": "end", "id": id, "status": event})),
            _ => lines.push(json!({"event": event, "id": id})),
        }
    }
    ended(end, String::from_iter(lines.iter().map(|line| format!("{line}\n"))), "")
}

/// Grades with these starts of a runner, and also returns the plan that each one was given.
fn follow(starts: Vec<Execution>, changes: Value) -> (Outcome, Vec<String>) {
    let runs = [Execution::default()].into_iter().chain(starts);
    let (outcome, seen) = Script::running(runs).grade(config(changes), json!({}));
    let starts = seen.runs.iter().filter(|run| run.line.contains("run_pytest"));
    (outcome, starts.map(|run| run.stdin.trim().replace('\n', " ")).collect())
}

#[test]
fn a_runner_starts_again_after_the_case_that_ended_it() {
    let starts = vec![
        start("begin:a passed:a begin:b", End::Exited(0)),
        start("begin:c", End::CaseLimit),
        start("begin:d passed:d done", End::Exited(0)),
    ];
    let changes = json!({"cases": ["a", "b", "c", "d"], "case_timeout_s": 1.5});
    let (outcome, plans) = follow(starts, changes);
    assert_eq!(statuses_in(&outcome), "passed failed failed passed");
    assert_eq!(plans, ["1500 0", "1500 0 a b", "1500 0 a b c"]);
}

#[test]
fn a_limit_between_two_cases_costs_none_but_one_in_a_hook_costs_its_suite() {
    for (last, expected) in [("found:s", "passed passed"), ("hook:s", "failed failed")] {
        let starts = vec![
            start(&format!("begin:s begin:s/a passed:s/a found:s/b {last}"), End::WallLimit),
            start(
                if last == "hook:s" { "done" } else { "begin:s/b passed:s/b done" },
                End::Exited(0),
            ),
        ];
        let (outcome, _) = follow(starts, json!({"cases": ["s/a", "s/b"]}));
        assert_eq!(statuses_in(&outcome), expected);
    }
}

#[test]
fn a_sandbox_that_was_lost_to_a_case_gets_the_test_files_again() {
    let runs = [
        Execution::default(),
        start("begin:a", End::MemoryLimit),
        ended(End::Exited(1), "", ""),
        Execution::default(),
        start("begin:b passed:b done", End::Exited(0)),
    ];
    let (outcome, seen) =
        Script::running(runs).grade(config(json!({"cases": ["a", "b"]})), json!({}));
    assert_eq!(statuses_in(&outcome), "failed passed");
    assert_eq!(outcome.result_tree.unwrap().tests()[0].verdict(), Some("memory_limit"));
    assert_eq!(seen.calls.iter().filter(|call| *call == "put test_a.py").count(), 2);
}

#[test]
fn a_start_that_settles_nothing_is_the_last() {
    let starts = vec![start("begin:a", End::WallLimit); 5];
    let (outcome, plans) = follow(starts, json!({"cases": ["a", "b"]}));
    assert_eq!((&*statuses_in(&outcome), plans.len()), ("failed missing", 2));
}

#[test]
fn cases_that_all_hang_get_less_and_less_time_and_leave_half_of_the_submissions() {
    let names = Vec::from_iter((0..200).map(|number| format!("c{number}")));
    let times = [30_000, 30_000, 15_000, 7500, 3750].into_iter().chain(std::iter::repeat(3000));
    let hang = |(name, time): (&String, u64)| {
        let end = if time == 30_000 { End::WallLimit } else { End::CaseLimit };
        let mut run = start(&format!("begin:{name}"), end);
        run.stdout.extend(format!("\x1e{time}\n").bytes());
        Execution { counted: Duration::from_millis(time), ..run }
    };
    let (_, plans) = follow(names.iter().zip(times).map(hang).collect(), json!({"cases": names}));
    let given = Vec::from_iter(plans.iter().map(|plan| plan.split(' ').next().unwrap()));
    assert_eq!(given[..7], ["0", "0", "15000", "7500", "3750", "3000", "3000"]);
    assert_eq!(given.len(), 5 + 72, "300 s, less the first five, at 3 s each");
}
