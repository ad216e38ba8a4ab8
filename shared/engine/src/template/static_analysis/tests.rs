//! Tests the static analysis template on small programs in every language.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::checks::ForbiddenImport;
use super::{InspectedFiles, Inspection};
use crate::input::json::Field;
use crate::input::language::Language;
use crate::results::TestResult;
use crate::syntax::rules::Rule;
use crate::syntax::{Analysis, MAX_DEPTH, functions};
use crate::testing::{Script, only_tests, read_assignment, rules, submission, with};
use crate::verdict::Fault;

fn config(test: Value) -> Value {
    config_for(json!(Language::CORE), test)
}

fn config_for(languages: Value, test: Value) -> Value {
    let languages = json!({"template_name": "static_analysis", "languages": languages});
    with(languages, only_tests(json!([with(json!({"name": "test"}), test)])))
}

fn result(test: Value, handed_in: Value) -> TestResult {
    let config = match handed_in["language"].as_str() {
        Some(other @ ("go" | "rust" | "shell")) => config_for(json!([other]), test),
        _ => config(test),
    };
    let (outcome, seen) = Script::default().grade(config, handed_in);
    assert_eq!(seen.calls, [""; 0], "no sandbox is taken");
    outcome.result_tree.unwrap().tests()[0].clone()
}

fn source(language: &str, content: &str, changed_lines: Value) -> Value {
    let file = json!({"filename": "main", "content": content, "changed_lines": changed_lines});
    json!({"language": language, "files": [file]})
}

/// Asserts that the findings are on exactly the lines that hold `HIT`, however the file is saved.
#[track_caller]
fn assert_hits(test: Value, language: &str, content: &str) {
    let marked = (1..).zip(content.lines()).filter(|(_, line)| line.contains("HIT"));
    let marked: Vec<u64> = marked.map(|(number, _)| number).collect();
    for content in [content.to_owned(), format!("\u{feff}{}", content.replace('\n', "\r\n"))] {
        let result = result(test.clone(), source(language, &content, Value::Null));
        let lines = Vec::from_iter(result.findings().iter().map(|finding| finding.line));
        assert_eq!(lines, marked, "{language}: {}", result.report);
    }
}

fn imports(entries: &[&str]) -> Value {
    json!({"type": "forbidden_import", "forbidden_imports": entries})
}

fn keywords(names: &[&str]) -> Value {
    json!({"type": "forbidden_keyword", "forbidden_keywords": names})
}

fn custom(rule: Value) -> Value {
    json!({"type": "forbidden_keyword", "custom_ast_grep_rules": [rule]})
}

#[test]
fn python_imports_are_found_in_every_form_and_only_in_code() {
    let program = r#"from __future__ import annotations  # HIT
import sys, math as m  # HIT
import os, mathlib, numpy.math
from os import (  # HIT
    getcwd, path as p)
from os import *
from . import math
from .math import sqrt
import os . path  # HIT
'''import math'''  # import math
def f():
    if False: x = 1; from math import pi  # HIT
__import__("math")  # HIT
importlib.import_module(  # HIT
    r'os.path.more')
import_module(f"math"), other.import_module("math"), __import__(math), load().import_module("math")
"#;
    assert_hits(imports(&["math", "os.path", "__future__.annotations"]), "python", program);
}

#[test]
fn java_classes_are_found_by_import_wildcard_and_full_name() {
    let program = r#"package java.util.stream;
import java.util.*; // HIT
import java.io.*;
import static java.lang.Math.max; // HIT
import java.util.streaming.Feed;
class Main {
    @java.beans.Transient // HIT
    java.util.stream.Stream<String> s; // HIT
    void f() {
        Arrays.sort(a); String s = "java.io.File java.beans"; // File
        new java . beans /* x */ . Beans(); // HIT
        run(java.lang.Math::abs); // HIT
        other().java.beans.x(); this.java.beans.x();
    }
}
"#;
    let entries =
        ["java.util.Arrays", "java.util.stream.*", "java.lang.Math", "java.beans", "java.io.File"];
    assert_hits(imports(&entries), "java", program);
}

#[test]
fn node_modules_are_found_in_imports_exports_and_calls() {
    let program = r#"import fs from "node:fs"; // HIT
import { // HIT
  readFile } from 'fs/promises';
import "http"; // HIT
export * from "fs"; // HIT
import a from "fs-extra"; import b from "./fs";
require(/* why */ `fs`); // HIT
async function f() { await import("fs"); } // HIT
require(`${fs}`); require(fs); x.require("fs"); "require('fs')"; // require("fs")
"#;
    assert_hits(imports(&["fs", "node:http", ""]), "node", program);
}

#[test]
fn includes_are_found_wherever_they_stand() {
    let program = r#"#include <math.h> // HIT
#include <mathlib.h>
#include <cmath>
#if 0
  #  include /* HIT */ "math/x.h"
#endif
/*
#include <math.h>
*/
struct s {
#include <math.h> // HIT
};
int table[] = {
#include "math.inc" // HIT
};
"#;
    assert_hits(imports(&["math"]), "c", program);
    assert_hits(imports(&["math"]), "cpp", program);
}

#[test]
fn keywords_match_statements_and_bare_calls() {
    let all = keywords(&["for_loop", "while_loop", "eval_call", "exec_call", "for_loop"]);
    for (language, program) in [
        (
            "python",
            "async def f():\n async for x in y: pass # HIT\n[x for x in y]\nx.eval(1)\nexec('x') # HIT\n",
        ),
        (
            "node",
            "for (x of y); // HIT\ndo {} while (x);\neval(x); // HIT\nexec(x); y.forEach(f);\n",
        ),
        ("java", "class A { void f() {\nfor (int x : y); // HIT\nwhile (x) eval(); // HIT\n} }\n"),
        ("cpp", "void f() {\nfor (auto x : y); // HIT\ndo {} while (x);\n}\n"),
        ("python", "def broken(:\n    pass\nwhile x: pass # HIT\n"),
    ] {
        assert_hits(all.clone(), language, program);
    }
    assert_hits(keywords(&["do_while_loop"]), "c", "void f() {\ndo {} while (x); // HIT\n}\n");
}

#[test]
fn what_does_not_apply_is_said_and_costs_nothing() {
    let test = with(custom(json!({"kind": "do_statement"})), keywords(&["goto", "do_while_loop"]));
    let result = result(test, json!({}));
    assert_eq!(result.score, 100.0);
    assert_eq!(result.report.matches("was not applied").count(), 3, "{}", result.report);
}

#[test]
fn custom_rules_match_by_pattern_and_relation() {
    let sorted = custom(json!({"pattern": "sorted($$$)"}));
    assert_hits(sorted, "python", "x = sorted(a, key=f) # HIT\n'sorted(a)'\n");
    let nested =
        json!({"kind": "for_statement", "inside": {"kind": "for_statement", "stopBy": "end"}});
    assert_hits(custom(nested), "c", "void f() {\nfor (;;) {\nfor (;;); // HIT\n}\n}\n");
}

#[test]
fn a_bad_parameter_is_refused_by_name() {
    for (test, refusal) in [
        (custom(json!({"kind": "no_such_kind"})), "custom_ast_grep_rules[0] compiles for none"),
        (custom(json!({"patern": "x"})), "unknown field `patern`"),
        (custom(json!({"regex": "("})), "compiles for none"),
        (custom(json!({})), "compiles for none"),
        (custom(json!("x")), "must be an object"),
        (
            with(imports(&[]), json!({"forbidden_imports": "os"})),
            "forbidden_imports must be a list",
        ),
        (
            with(imports(&[]), json!({"changed_lines_only": "yes"})),
            "changed_lines_only must be true",
        ),
        (json!({"type": "max_function_length", "max_lines": 0}), "max_lines must be an integer"),
        (json!({"type": "max_changed_lines"}), "limit is required"),
    ] {
        let found = read_assignment(config(test), &rules()).unwrap_err().to_string();
        assert!(found.contains(refusal), "{found}");
    }
}

#[test]
fn only_a_construct_that_starts_on_a_changed_line_is_new() {
    let program = "for x in y:\n    pass\nfor z in y:\n    pass\n";
    for (changed_only, changed_lines, expected) in [
        (true, json!([2, 4, 99]), vec![]),
        (true, json!([3]), vec![3]),
        (true, json!([]), vec![]),
        (true, Value::Null, vec![1, 3]),
        (false, json!([]), vec![1, 3]),
    ] {
        let test = with(keywords(&["for_loop"]), json!({"changed_lines_only": changed_only}));
        let findings = result(test, source("python", program, changed_lines)).findings();
        assert_eq!(Vec::from_iter(findings.iter().map(|finding| finding.line)), expected);
    }
}

/// Lists each function as `name first-last`, with `*` if it is documented and `!` if it changed.
fn outline(language: &str, content: &str, changed_lines: Value) -> Vec<String> {
    let files = submission(source(language, content, changed_lines)).files;
    let analysis = Analysis::of(files, language.parse().unwrap(), Duration::from_secs(600));
    let describe = |it: functions::Function| {
        let marks = [(it.is_documented, "*"), (it.is_touched, "!")]
            .map(|(is, mark)| mark.repeat(is.into()));
        format!("{} {}-{}{}", it.name, it.first_line, it.last_line, marks.concat())
    };
    functions::find(&analysis.sources[0]).into_iter().map(describe).collect()
}

#[test]
fn python_functions_span_their_decorators_but_no_trailing_comment() {
    let program = r#"@cache
async def a():
    # note
    r"Says " 'so.'
    def b(): f"not one"
    return lambda: (
        1)
    # after
class C:
    def c(self): "..."
    def d(self): b"bytes"
"#;
    assert_eq!(
        outline("python", program, json!([5, 8, 9])),
        ["a 1-7*", "b 5-5!", "c 10-10", "d 11-11"]
    );
    assert_eq!(outline("python", program, json!([7]))[..2], ["a 1-7*!", "b 5-5"]);
    assert_eq!(outline("python", program, json!([1]))[..2], ["a 1-7*!", "b 5-5"]);
}

#[test]
fn javascript_functions_start_with_their_holders() {
    let program = "/** Both. */
export const
  a = () => 1,
  b = function* () {};
x = 1; /** Not first. */
exports.c = function () { [].map(() => {
}); };
/** Far. */

export default () => ({ /** No. */ d: () => 1, get e() {} });
class F {
  /** Yes. */ g = () => 1;
  /** Yes. */
  // But then this.
  static h() {}
}
run(function named() {}, (i = () => 1) => 2, (() => 3));
";
    let expected = [
        "a 2-3*",
        "b 4-4",
        "exports.c 6-7!",
        "default 10-10",
        "d 10-10!",
        "e 10-10!",
        "g 12-12*",
        "h 15-15",
    ];
    assert_eq!(outline("node", program, json!([7, 10])), expected);
}

#[test]
fn java_and_cpp_functions_need_a_body() {
    let java = "record R(int x) {
  /** Checks. */
  @Deprecated R {}
  /***/ void a() { new Object() { void b() {} }; }
  abstract void c();
  { }
}
";
    assert_eq!(outline("java", java, json!([4])), ["R 3-3*", "a 4-4", "b 4-4!"]);
    assert_eq!(outline("java", java, Value::Null), ["R 3-3*!", "a 4-4!", "b 4-4!"]);
    let cpp = r#"/// Outer.
template <class T>
template <class U>
T &A<T>::a(U) { return [] {}; }
struct B {
  B() = default;
  B(int) try : x(1) {} catch (...) {}
  //! Adds.
  friend B operator+(B, B) {}
  virtual void c() = 0;
};
/// Real.
///
extern "C" char *(*d(void))(int) {}
"#;
    assert_eq!(
        outline("cpp", cpp, json!([])),
        ["A<T>::a 2-4*", "B 7-7", "operator+ 9-9*", "d 14-14"]
    );
}

#[test]
fn shares_are_pooled_over_the_files_in_scope() {
    let files = json!([
        {"filename": "a.py", "content": "def a(): 'A.'\ndef b(): 'B.'\n"},
        {"filename": "<b>.py", "content": "\ndef __c__():\n    pass\n"},
        {"filename": "out.py", "content": "def d(): pass\n"},
        {"filename": "notes.MD", "content": "def e(): pass"},
    ]);
    let scope = json!({"scoped_files": ["a.py", "<b>.py", "notes.MD", "absent.py"]});
    let handed_in = json!({"files": files, "evaluation_scope": scope});
    let score = |test| result(test, handed_in.clone()).score;

    let documented = result(json!({"type": "changed_functions_documented"}), handed_in.clone());
    assert_eq!(documented.score, 66.67);
    assert_eq!(
        documented.metadata["findings"],
        json!([{"file": "<b>.py", "line": 2, "message": "The function '__c__' has no docstring."}])
    );
    assert!(
        documented.report.ends_with(r"- `<b>.py:2`: The function '\_\_c\_\_' has no docstring.")
    );
    assert_eq!(score(json!({"type": "max_function_length", "max_lines": 1})), 66.67);
    assert_eq!(
        score(json!({"type": "max_function_length", "max_lines": 1, "file": "out.py"})),
        100.0
    );
    assert_eq!(
        [5, 6].map(|limit| score(json!({"type": "max_changed_lines", "limit": limit}))),
        [0.0, 100.0]
    );
}

#[test]
fn a_change_is_counted_without_repeats_or_lines_past_the_end() {
    let test = json!({"type": "max_changed_lines", "limit": 1});
    let result = result(test, source("c", "a\r\n\r\nc\rd\r\n", json!([3, 2, 2, 4])));
    assert!(result.report.starts_with("Changed lines: 2."), "{}", result.report);
    assert_eq!(result.findings()[0].line, 3);
}

#[test]
fn a_change_is_counted_without_parsing() {
    let config = config(json!({"type": "max_changed_lines", "limit": 1}));
    let (outcome, _) = Script::default().grade(config, source("python", "a = 1", json!([1])));
    let steps = json!(outcome.pipeline_execution.unwrap().steps).to_string();
    assert!(steps.contains("nothing was parsed"), "{steps}");
}

#[test]
fn a_file_cannot_hide_behind_another_spelling_of_its_path() {
    let files = json!({"files": [
        {"filename": "main.py", "content": ""},
        {"filename": "./main.py", "content": "import os"},
    ]});
    let test = with(imports(&["os"]), json!({"file": "main.py"}));
    assert_eq!(result(test, files).findings().len(), 1);
}

#[test]
fn a_flood_of_findings_is_counted_but_not_listed() {
    let result =
        result(imports(&["os"]), source("python", &"import os\n".repeat(300), Value::Null));
    assert_eq!((result.findings().len(), &result.metadata["finding_count"]), (200, &json!(300)));
    assert!(result.report.ends_with("And 275 more."));
}

#[test]
fn source_beyond_the_limits_cannot_pass_but_data_costs_nothing() {
    let nested = |depth| format!("{}x{}", "(".repeat(depth), ")".repeat(depth));
    let graded = |test, name: &str, content: String| {
        result(test, json!({"files": [{"filename": name, "content": content}]}))
    };
    for (name, content, score, said) in [
        ("big.py", "#".repeat(2 << 20), 0.0, "larger than 1 MiB"),
        ("deep.py", nested(2 * MAX_DEPTH), 0.0, "20000 levels"),
        ("big.csv", "1".repeat(2 << 20), 100.0, "`big.csv` was not read"),
        ("main.pyc", "\0\nimport os\n".into(), 100.0, "`main.pyc` was not read"),
        ("chain.py", format!("x = 1{}", " + 1".repeat(3000)), 100.0, "Nothing forbidden"),
        (
            "notes.py",
            format!("x = 1\n{}import os", "# note\n".repeat(20_000)),
            0.0,
            "notes.py:20002",
        ),
        ("broken.py", "def f(:\n".into(), 100.0, "Part of `broken.py` could not be parsed"),
        ("nul.py", "import os\n# \0\n".into(), 0.0, "'os'"),
    ] {
        let result = graded(imports(&["os"]), name, content);
        assert!(result.score == score && result.report.contains(said), "{name}: {}", result.report);
    }

    // The rules that recurse must fit a thread's stack at the deepest tree that is allowed.
    let deepest = nested(MAX_DEPTH - 4);
    let has_x = json!({"kind": "identifier", "stopBy": {"kind": "lambda"}});
    let rule = custom(json!({"pattern": "$A + $A", "has": has_x}));
    let result = graded(rule, "a.py", format!("{deepest} + {deepest}"));
    assert!(result.report.contains("is not allowed"), "{}", result.report);
}

#[test]
fn running_out_of_time_gives_no_score() {
    let files = submission(json!({})).files;
    let analysis = Arc::new(Analysis::of(files.clone(), Language::Python, Duration::ZERO));
    let subject = InspectedFiles {
        files: files.clone(),
        analysis,
        language: Language::Python,
        locale: Default::default(),
    };
    let test = ForbiddenImport::format().read(&Field::parse(b"{}").unwrap()).unwrap();
    assert_eq!(test.inspect(&subject).err().unwrap().fault, Fault::Platform);

    let analysis = Analysis::of(files, Language::Python, Duration::from_secs(600));
    let rule = Rule::read(&Field::parse(br#"{"kind": "call"}"#).unwrap(), &Language::CORE).unwrap();
    assert!(rule.find(&analysis.sources[0], Instant::now()).is_err());
}

#[test]
fn valid_python_that_the_grammar_misreads_is_read_right() {
    let starred = "x = [*eval(a)] # HIT\nprint('x', *eval(a).b) # HIT\n*eval, y = z\n";
    assert_hits(keywords(&["eval_call"]), "python", starred);
    assert_hits(custom(json!({"pattern": "eval($$$)"})), "python", starred);
    assert_hits(imports(&["os"]), "python", "[*__import__('os').listdir()] # HIT\n");

    let continued =
        "def f():\n    '''( \\''' #\n'''\n    x = (1 + # )\n  2)\n    return x\nimport os # HIT\n";
    assert_hits(imports(&["os"]), "python", continued);
    assert_eq!(outline("python", continued, json!([])), ["f 1-6"]);
    assert_eq!(outline("python", "def f():\n    'A tuple.',\n", json!([])), ["f 1-2"]);
}

#[test]
fn a_call_pattern_matches_calls_in_c_as_in_cpp() {
    let rule = json!({"any": [{"pattern": "malloc($A)"}, {"pattern": "qsort($$$)"}, {"pattern": "sizeof(long)"}]});
    let program =
        "void f() {\nint *p = malloc(4); // HIT\nqsort(a, b, c, d); // HIT\nfree(p);\n}\n";
    assert_hits(custom(rule.clone()), "c", program);
    assert_hits(custom(rule), "cpp", program);
}

#[test]
fn what_macros_make_look_like_a_definition_is_no_function() {
    let program =
        "int f() {\n  rep(i, n) {\n  }\n  if (x) {}\n#ifdef DEBUG\n  else if (y) {}\n#endif\n}\n";
    assert_eq!(outline("c", program, json!([])), ["f 1-8"]);
    assert_eq!(outline("cpp", &format!("{program}class API A {{ }};\n"), json!([])), ["f 1-8"]);
    assert_eq!(outline("cpp", "A::operator int() {}\nTEST(a, b) {}\n", json!([])).len(), 2);
    assert_eq!(outline("c", "main(void) {\n  each(x) {}\n}\n", json!([])), ["main 1-3"]);
}

#[test]
fn go_rust_and_shell_have_their_imports_loops_and_functions_found() {
    let go = "package a\nimport (\n\"fmt\"\nr \"math/rand\" // HIT\n\"mathlib\"\n)\nimport `os` // HIT\n// import \"os\"";
    assert_hits(imports(&["math", "os"]), "go", go);
    let rust = "use std::{fmt, collections::{\nHashMap as Map}}; // HIT\nuse std::io;\n\
                fn f() { std::thread::yield_now(); } // HIT\n// use std::thread;";
    assert_hits(imports(&["std::collections", "std::thread"]), "rust", rust);
    for (language, program) in [
        ("go", "package a\nfunc f() {\nfor range a {} // HIT\n_ = \"for {}\"\n}"),
        ("rust", "fn f() {\nfor a in b {} // HIT\nwhile a {}\n}\nimpl A for B {}"),
        ("shell", "echo for a in b\nfor a in b; do :; done # HIT\n"),
    ] {
        assert_hits(keywords(&["for_loop"]), language, program);
    }
    for (language, program) in [
        ("go", "package a\n// A does.\nfunc A() {}\n\nfunc (b B) C() {} // HIT"),
        ("rust", "/// It does.\n#[inline]\nfn a() {}\n// Not this.\nfn b() {} // HIT"),
        ("shell", "# It does.\na() { :; }\n\nb() { :; } # HIT\n"),
    ] {
        assert_hits(json!({"type": "changed_functions_documented"}), language, program);
    }
}

#[test]
fn a_test_that_a_language_cannot_do_is_refused() {
    for (language, test) in
        [("r", keywords(&["for_loop"])), ("sql", imports(&["a"])), ("shell", imports(&["a"]))]
    {
        let refusal = read_assignment(config_for(json!(["python", language]), test), &rules());
        assert!(refusal.unwrap_err().to_string().contains(&format!("cannot judge {language}")));
    }
    let counts_lines = json!({"type": "max_changed_lines", "limit": 9});
    read_assignment(config_for(json!(["r"]), counts_lines), &rules()).unwrap();
}
