//! Tests that a case that hangs, exits or fills memory fails alone, and that a beginner is told
//! what to do.

use serde_json::json;

use super::expect;
use crate::probes::local::TestDir;
use crate::support::assignment;

#[track_caller]
fn assert_has(feedback: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(feedback.contains(part), "no {part:?} in:\n{feedback}"));
}

#[tokio::test]
async fn under_pytest_each_way_to_stop_costs_one_case() {
    let tests = "# instructors
import pytest, calc
@pytest.mark.parametrize('n', range(7))
def test_same(n): assert calc.same(n) == n
@pytest.fixture
def closing():
    yield
    calc.same(7)
def test_closes(closing): pass
@pytest.mark.xfail
def test_known(): assert False
";
    let mut cases = Vec::from_iter((0..7).map(|number| format!("test_same[{number}]")));
    cases.extend(["test_closes", "test_known", "test_other"].map(String::from));
    let test = json!({"framework": "pytest", "cases": cases, "limits": {"wall_s": 4, "memory_mb": 128},
                      "test_files": {"test_calc.py": tests, "test_other.py": "def test_other(): pass"}});
    let stops = "import os, sys, time, threading
threading.Thread(target=time.sleep, args=[999]).start()
def same(n):
    if n == 0: os._exit(0)
    if n == 1: sys.exit(0)
    if n == 2: time.sleep(999)
    if n == 3: b'x' * 2 ** 30
    while n == 4: print('x' * 999)
    if n == 5: os.abort()
    assert n != 7
    return n";
    let upsets_pytest = "import pytest, sys
def same(n):
    if n == 1: sys.stdout.close()
    if n == 3: pytest.exit('over', returncode=0)
    if n == 5: raise KeyboardInterrupt
    return n";
    let unloaded = format!("{}passed", "missing ".repeat(9));
    let feedback = expect(
        "python",
        test,
        &[
            (
                "stops",
                &[("calc.py", stops)],
                &format!("{}passed failed skipped passed", "failed ".repeat(6)),
            ),
            ("asks", &[("calc.py", "print(input('Number? '))")], &unloaded),
            ("exits", &[("calc.py", "import sys; sys.exit(0)")], &unloaded),
            ("waits", &[("calc.py", "import time; time.sleep(999)")], &unloaded),
            ("misnamed", &[("Calc.py", "")], &unloaded),
            (
                "upsets-pytest",
                &[("calc.py", upsets_pytest)],
                "passed failed passed failed passed failed passed passed skipped passed",
            ),
        ],
    )
    .await;
    assert_has(&feedback[0], &["ended here", "limit of 4 s", "128 MiB", "printed too much"]);
    feedback[1..4].iter().for_each(|it| assert_has(it, &[r#"if __name__ == "__main__":"#]));
    assert!(!feedback[1].contains("-s`"), "{}", feedback[1]);
    assert_has(&feedback[4], &["no file `calc.py`, but you submitted `Calc.py`"]);
}

#[tokio::test]
async fn under_node_each_way_to_stop_costs_one_case() {
    let tests = "// instructors
import {test, describe, it} from 'node:test';
import assert from 'node:assert';
import calc from './calc.cjs';
const check = (n) => async () => assert.equal(await calc.same(n), n);
test('a', check(0));
describe('outer', () => { describe('inner', () => { it('b', check(1)); it('c', check(9)); }); it('d', check(2)); });
test('parent', async (t) => { await t.test('e', {timeout: 500}, check(3)); await t.test('f', check(9)); });
test('g', check(4));
test('h', check(9));";
    let cases = json!(["a", "b", "outer > inner > c", "d", "e", "f", "parent", "g", "h", "other"]);
    let other = "require('node:test')('other', () => {});";
    let test = json!({"framework": "node", "cases": cases, "case_timeout_s": 3, "limits": {"memory_mb": 128},
                      "test_files": {"calc.test.mjs": tests, "other.test.js": other}});
    let stops = "setInterval(() => {}, 1000).unref();
exports.same = (n) => {
  if (n === 0) process.exit(0);
  while (n === 1);
  if (n === 2) return new Promise(() => {});
  if (n === 3) return new Promise((resolve) => setTimeout(resolve, 2000, n));
  for (const all = []; n === 4; ) all.push(new Array(1e6).fill(n));
  return n;
};";
    let lingers = "setInterval(() => {}, 1000); exports.same = (n) => n;
require('readline').createInterface(process.stdin).on('close', () => process.exit(0));";
    let reads = "JSON.parse(require('fs').readFileSync(0, 'utf8'));";
    let unloaded = format!("{}passed", "missing ".repeat(9));
    let feedback = expect(
        "node",
        test,
        &[
            (
                "stops",
                &[("calc.cjs", stops)],
                "failed failed passed failed failed passed failed failed passed passed",
            ),
            ("lingers", &[("calc.cjs", lingers)], "passed ".repeat(10).trim()),
            ("exits", &[("calc.cjs", "process.exit(0)")], &unloaded),
            ("reads", &[("calc.cjs", reads)], &unloaded),
        ],
    )
    .await;
    assert_has(&feedback[0], &["ended here", "more than 3 s", "never happened", "more than 0.5 s"]);
    feedback[2..].iter().for_each(|it| assert_has(it, &["require.main === module"]));
}

#[tokio::test]
async fn under_node_no_failure_around_a_case_is_dropped() {
    let tests =
        "const {test, describe, it, after} = require('node:test'), {fail} = require('./calc');
test('listed', async (t) => { await t.test('a', () => {}); fail(); });
test('unlisted', async (t) => { await t.test('b', () => {}); fail(); });
describe('suite', () => { after(fail); it('c', () => {}); });
test('d', (t) => t.after(fail));
test('e', {todo: true}, () => {});
test('f', () => {});";
    let root = "const {test, after} = require('node:test'); after(require('./calc').fail); test('g', () => {});";
    let test = json!({"framework": "node", "cases": ["listed", "a", "b", "c", "d", "e", "f", "g"],
                      "test_files": {"a.test.js": tests, "b.test.js": root}});
    let class: [(_, super::Files, _); 2] = [
        (
            "wrong",
            &[("calc.js", "exports.fail = () => { throw new Error('no'); }")],
            "failed passed failed failed failed skipped passed failed",
        ),
        (
            "right",
            &[("calc.js", "exports.fail = () => {}")],
            "passed passed passed passed passed skipped passed passed",
        ),
    ];
    expect("node", test, &class).await;
}

#[tokio::test]
async fn under_junit_each_way_to_stop_costs_one_case() {
    let tests = "// instructors
import java.util.stream.*;
import org.junit.jupiter.api.*; import org.junit.jupiter.params.*; import org.junit.jupiter.params.provider.*;
class CalcTest {
    static void check(int n) { Assertions.assertEquals(n, Calc.same(n)); }
    @ParameterizedTest @ValueSource(ints = {9, 0, 8}) void sets(int n) { check(n); }
    @Nested class Inner { @Test @Timeout(1) void sleeps() { check(1); } @Test void fine() { check(9); } }
    @TestFactory Stream<DynamicTest> made() { return Stream.of(2, 9).map(n -> DynamicTest.dynamicTest(\"n\", () -> check(n))); }
}
class ClosingTest { @AfterAll static void close() { Calc.same(3); } @Test void closes() {} }";
    let cases = json!([
        "sets[1]", "sets[2]", "sets[3]", "sets", "sleeps", "fine", "made[1]", "made[2]", "closes"
    ]);
    let test = json!({"framework": "junit5", "cases": cases, "test_files": {"CalcTest.java": tests},
                      "limits": {"memory_mb": 256}});
    let stops = "import org.junit.Before;
import static org.junit.jupiter.api.Assertions.assertTrue;
public class Calc {
    static int same(int n) {
        if (n == 0) System.exit(0);
        while (n == 1) java.util.concurrent.locks.LockSupport.park();
        if (n == 2) return new long[1 << 30].length;
        assertTrue(n != 3);
        return n;
    }
    @org.junit.jupiter.api.Test void fine() { throw new Error(); }
}";
    let packaged = "package lab; public class Calc { public static int same(int n) { return n; } }";
    let feedback = expect(
        "java",
        test,
        &[
            (
                "stops",
                &[("Calc.java", stops)],
                "passed failed passed failed failed passed failed passed failed",
            ),
            ("packaged", &[("Calc.java", packaged)], "missing ".repeat(9).trim()),
        ],
    )
    .await;
    assert_has(&feedback[0], &["ended here", "more than 1 s", "256 MiB"]);
    assert_has(&feedback[1], &["The line `package lab;`"]);
}

#[tokio::test]
async fn a_command_keeps_what_it_had_written_or_runs_each_case_alone() {
    let partial =
        r#"echo '<testsuite><testcase name="a"/><testcase name="b">' > out.xml; sleep 99"#;
    let test = json!({"framework": "command", "command": partial, "report_path": "out.xml",
                      "cases": ["a", "b"], "limits": {"wall_s": 1}});
    expect("python", test, &[("any", &[("a.py", "")], "passed missing")]).await;

    let each =
        r#"case $CASE in a) kill -SEGV $$;; b) sleep 99;; esac; echo "<testcase name=\"$CASE\"/>""#;
    let test = json!({"framework": "command", "command": each, "each_case": true,
                      "cases": ["a", "b", "it's c"], "case_timeout_s": 1});
    expect("python", test, &[("any", &[("a.py", "")], "failed failed passed")]).await;
}

#[tokio::test]
async fn a_runner_that_cannot_start_gives_no_score() {
    let unusable =
        json!({"test_a.py": "def test_a(): pass", "pytest.ini": "[pytest]\naddopts = --none"});
    let broken_engine = json!({"ATest.java": "class ATest {}",
        "src/test/resources/META-INF/services/org.junit.platform.engine.TestEngine": "absent.Engine"});
    for (language, mut test) in [
        ("python", json!({"framework": "pytest", "test_files": unusable})),
        ("java", json!({"framework": "junit5", "test_files": broken_engine})),
        ("python", json!({"framework": "command", "command": "ctest", "report_path": "out.xml"})),
    ] {
        (test["name"], test["cases"]) = ("unit_tests".into(), json!(["a"]));
        let mut config = assignment(json!([test]), json!(null));
        (config["template_name"], config["languages"]) = ("unit_testing".into(), json!([language]));
        let dir = TestDir::with(&config);
        dir.write("one/Calc.java", "class Calc {}");
        let result = &dir.grade(&["--json", ".", "one"], &[]).await.results()[0];
        assert_eq!(
            (&result["fault"], &result["final_score"]),
            (&json!("assignment"), &json!(null))
        );
    }
}

#[tokio::test]
async fn a_case_that_brings_its_whole_sandbox_down_fails_alone() {
    let tests = "# instructors
import calc
def test_a(): pass
def test_b(): calc.fill()
def test_c(): pass";
    let test = json!({"framework": "pytest", "cases": ["test_a", "test_b", "test_c"],
                      "test_files": {"test_calc.py": tests}, "limits": {"memory_mb": 64}});
    let fill = "echo 0 > /proc/self/oom_score_adj; for i in $(seq 100); do cat /dev/zero > $i & done; wait";
    let fills = format!("import os\ndef fill(): os.execlp('sh', 'sh', '-c', '{fill}')");
    expect("python", test, &[("fills", &[("calc.py", &fills)], "passed failed passed")]).await;
}
