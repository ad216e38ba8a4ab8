//! Tests the frameworks whose images are built when they are first needed.

use serde_json::json;

use super::expect;

fn assert_parts(feedback: &[String], parts: &[(usize, &str)]) {
    for &(index, part) in parts {
        assert!(feedback[index].contains(part), "no {part:?} in:\n{}", feedback[index]);
    }
}

#[tokio::test]
async fn a_go_test_that_panics_or_hangs_costs_no_other() {
    let tests = r#"package calc // instructors
import ("fmt"; "testing")
func TestZero(t *testing.T) { if Add(0, 0) != 0 { t.Fatal("not zero") } }
func TestTable(t *testing.T) {
    for _, n := range []int{1, 2} {
        t.Run(fmt.Sprint("twice ", n), func(t *testing.T) { if got := Add(n, n); got != 2*n { t.Errorf("got %d", got) } })
    }
}"#;
    let test = json!({"framework": "go", "case_timeout_s": 1, "test_files": {"calc_test.go": tests},
                      "cases": ["TestZero", "TestTable/twice_1", "TestTable/twice_2"]});
    let calc =
        |body: &str| format!("package calc\nfunc Add(a, b int) int {{ {body}; return a + b }}");
    let own_tests = "package calc\nimport \"testing\"\nfunc TestMain(m *testing.M) {}";
    let module = ("go.mod", "module example.org/calc\n\ngo 1.25.1\n\ntoolchain go1.25.3\n");
    let feedback = expect(
        "go",
        test,
        &[
            (
                "a-right",
                &[("calc.go", &calc("for range max(a, 1) { print(a) }")), module],
                "passed passed passed",
            ),
            (
                "b-wrong",
                &[("calc.go", &calc("for range 1 { b = 0 }")), ("own_test.go", own_tests)],
                "passed failed failed",
            ),
            (
                "c-panics",
                &[("calc.go", &calc("if a == 1 { panic(\"odd\") }"))],
                "passed failed passed",
            ),
            ("d-loops", &[("calc.go", &calc("for a == 1 {}"))], "passed failed passed"),
            ("e-broken", &[("calc.go", &calc("c := 1"))], "missing missing missing"),
        ],
    )
    .await;
    assert_parts(
        &feedback,
        &[(1, "got 2"), (2, "panic: odd"), (3, "Timeout"), (4, "declared and not used")],
    );
}

#[tokio::test]
async fn a_cargo_test_that_aborts_or_hangs_costs_no_other() {
    let tests = "// instructors\nuse solution::*;\n#[test] fn zero() { assert_eq!(add(0, 0), 0); }
        mod twice { #[test] fn one() { assert_eq!(crate::add(1, 1), 2); } #[test] fn two() { assert_eq!(crate::add(2, 2), 4); } }";
    let test = json!({"framework": "cargo", "case_timeout_s": 1, "test_files": {"tests/sums.rs": tests},
                      "cases": ["zero", "twice::one", "two"]});
    let manifest =
        ("Cargo.toml", "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2024\"\n");
    let own_harness = format!("{}[[test]]\nname = \"sums\"\nharness = false", manifest.1);
    let all_pass = r#"pub fn main() { println!("zero: test\ntest result: ok. 1 passed") }"#;
    let calc = |body: &str| format!("pub fn add(a: u32, b: u32) -> u32 {{ {body}; a + b }}");
    let feedback = expect(
        "rust",
        test,
        &[
            (
                "a-right",
                &[manifest, ("src/lib.rs", &calc("print!(\"{a}\")"))],
                "passed passed passed",
            ),
            (
                "b-wrong",
                &[
                    manifest,
                    ("src/lib.rs", &calc("let b = 0")),
                    ("tests/sums.rs", "#[test] fn two() {}"),
                ],
                "passed failed failed",
            ),
            (
                "c-exits",
                &[manifest, ("src/lib.rs", &calc("if a == 1 { std::process::exit(0) }"))],
                "passed failed passed",
            ),
            (
                "d-loops",
                &[manifest, ("src/lib.rs", &calc("while a == 1 {}"))],
                "passed failed passed",
            ),
            ("e-broken", &[manifest, ("src/lib.rs", &calc("c"))], "missing missing missing"),
            (
                "f-flat",
                &[manifest, ("lib.rs", "mod ops; pub use ops::add;"), ("ops/mod.rs", &calc(""))],
                "passed passed passed",
            ),
            ("g-bare", &[("lib.rs", &calc(""))], "passed passed passed"),
            (
                "h-own-harness",
                &[("Cargo.toml", &own_harness), ("src/lib.rs", all_pass)],
                "missing missing missing",
            ),
        ],
    )
    .await;
    assert_parts(&feedback, &[(1, "left: 2"), (3, "Timeout"), (4, "cannot find value")]);
}

#[tokio::test]
async fn a_jest_case_that_exits_or_hangs_costs_no_other() {
    let tests = "// instructors\nconst { add } = require('./calc');
        test('zero', () => expect(add(0, 0)).toBe(0));
        describe('twice', () => { test.each([1, 2])('%i', async (n) => expect(add(n, n)).toBe(2 * n)); });";
    let test = json!({"framework": "jest", "case_timeout_s": 2, "test_files": {"calc.test.js": tests},
                      "cases": ["zero", "twice > 1", "twice > 2"]});
    let calc = |body: &str| format!("exports.add = (a, b) => {{ {body}; return a + b; }};");
    let settings = ("jest.config.js", "process.exit(0)");
    let feedback = expect(
        "node",
        test,
        &[
            (
                "a-right",
                &[
                    ("calc.js", "export const add = (a, b) => a + b;"),
                    ("package.json", "{\"type\": \"module\"}"),
                ],
                "passed passed passed",
            ),
            (
                "b-wrong",
                &[("calc.js", &calc("console.log(undeclared = b = 0)")), settings],
                "passed failed failed",
            ),
            (
                "c-exits",
                &[("calc.js", &calc("if (a == 1) process.exit(0)"))],
                "passed failed passed",
            ),
            ("d-loops", &[("calc.js", &calc("while (a == 1);"))], "passed failed passed"),
            ("e-broken", &[("calc.js", &calc("("))], "missing missing missing"),
        ],
    )
    .await;
    assert_parts(&feedback, &[(1, "Received: 2"), (3, "Timeout"), (4, "SyntaxError")]);
}
