//! Tests Jupyter notebooks as submissions.

use serde_json::{Value, json};

use super::{assert_graded, assignment_in, grade_each};
use crate::probes::local::TestDir;
use crate::support::prints;

/// Each cell has a saved output that would pass every test, and a picture.
fn notebook(cells: &[&str]) -> String {
    let outputs = json!([{"output_type": "stream", "text": "42"}, {"data": {"image/png": "A".repeat(300_000)}}]);
    let cell = |code: &&str| json!({"cell_type": "code", "source": code, "outputs": outputs});
    let title = json!({"cell_type": "markdown", "source": "import os"});
    json!({"nbformat": 4, "cells": Vec::from_iter([title].into_iter().chain(cells.iter().map(cell)))}).to_string()
}

#[tokio::test]
async fn a_cell_that_fails_is_named_and_costs_only_its_own_tests() {
    let tests = "from lab import one, two\ndef test_one(): assert one() == 1\ndef test_two(): assert two() == 2";
    let test = json!({"name": "unit_tests", "framework": "pytest", "test_files": {"test_lab.py": tests},
                      "cases": ["test_one", "test_two"], "limits": {"wall_s": 5}});
    let setup = json!({"python": {"required_files": ["lab.ipynb"]}});
    let dir = TestDir::with(&assignment_in("python", "unit_testing", json!([test]), setup));
    let (one, two) = ("def one(): return 1", "def two(): return 2");
    let [untidy, raises, unclosed, endless, asleep, asks, insists, floods, pool, damaged] = grade_each(
        &dir,
        "lab.ipynb",
        [
            &notebook(&[
                "%matplotlib inline\n!pip install x",
                "%%bash\nls",
                &format!("%%time\n{one}"),
                "exit()",
                two,
                "display(two)",
            ]),
            &notebook(&[&format!("1 / 0\n{one}"), two]),
            &notebook(&["def one(: return 1", two]),
            &notebook(&[one, "while True: pass", two]),
            &notebook(&[one, "from time import sleep\nwhile True: sleep(0.5)", two]),
            &notebook(&[one, "name = input('Name? ')", two]),
            &notebook(&[one, "while True:\n try: n = int(input()); break\n except: print('again')", two]),
            &notebook(&[one, "while True: print('x' * 99)", two]),
            &notebook(&[
                "from __future__ import annotations\nget_ipython().system('ls')",
                "%%writefile helper.py\nTWO = 2",
                "import helper, multiprocessing\ndef one(_: Later = 0): return 1",
                "n = sum(multiprocessing.Pool(2).map(one, range(helper.TWO)))\ndef two(): return n",
            ]),
            &notebook(&[one, two])[..500],
        ],
    )
    .await;
    for right in [untidy, endless, asleep, asks, insists, floods, pool] {
        assert_graded(&right, 100.0, &[]);
    }
    assert_graded(&raises, 50.0, &["Cell 2 of `lab.ipynb` failed with `ZeroDivisionError"]);
    assert_eq!(raises["feedback"].as_str().unwrap().matches("Hint").count(), 1);
    assert_graded(&unclosed, 50.0, &["Cell 2 of `lab.ipynb` failed with `SyntaxError"]);
    assert_graded(&damaged, 0.0, &["lab.ipynb is not a Jupyter notebook, or is damaged"]);
}

#[tokio::test]
async fn a_notebook_runs_from_a_clean_start_and_has_its_findings_by_cell() {
    let tests = json!([
        prints("CMD", "42"),
        {"name": "dont_fail", "program_command": "CMD"},
        {"name": "forbidden_import", "forbidden_imports": ["os"], "weight": 200},
    ]);
    let dir = TestDir::with(&assignment_in("python", "IO,static_analysis", tests, Value::Null));
    let [right, out_of_order] = grade_each(
        &dir,
        "main.ipynb",
        [
            &format!(
                "\u{feff}{}",
                notebook(&["x = 42", "if __name__ == '__main__':\r\n    print(x)"])
            ),
            &notebook(&["print(x)", "x = 42\nimport os"]),
        ],
    )
    .await;
    assert_graded(&right, 100.0, &[]);
    assert_graded(
        &out_of_order,
        0.0,
        &["Cell 2 of `main.ipynb` failed with `NameError", "`main.ipynb`, cell 3, line 2"],
    );
}
