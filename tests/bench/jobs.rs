//! Defines the jobs that are timed, both as the fleet gets them and as bare processes do them.

use serde_json::{Value, json};

use crate::support::{assignment, course_job, prints, submission};

const TESTS: usize = 10;
const CASES: usize = 20;
const TEST_FILE: &str = "test_median.py";

pub struct Job {
    pub name: &'static str,
    pub language: &'static str,
    pub compile: Option<&'static str>,
    /// The command that bare processes run for each input.
    pub run: &'static str,
    kind: Kind,
}

enum Kind {
    /// A program that adds the numbers that it reads, with ten tests.
    Sum { file: &'static str, program: &'static str },
    /// A function with twenty pytest cases.
    Pytest,
    /// The job of [`course_job`].
    Course,
}

/// One run of a bare job.
pub struct Run {
    pub input: String,
    /// Without this, the exit status alone says whether the run has passed.
    pub expected: Option<String>,
}

/// The first is the standard job, which the other parts of the benchmark use too.
pub const ALL: [Job; 5] = [
    Job {
        name: "python",
        language: "python",
        compile: None,
        run: "python3 main.py",
        kind: Kind::Sum { file: "main.py", program: "print(int(input()) + int(input()))\n" },
    },
    Job {
        name: "pytest",
        language: "python",
        compile: None,
        // The fleet's runner writes no caches either.
        run: "python3 -B -m pytest -p no:cacheprovider -q",
        kind: Kind::Pytest,
    },
    Job {
        name: "java",
        language: "java",
        compile: Some("javac Main.java"),
        run: "java Main",
        kind: Kind::Sum { file: "Main.java", program: JAVA_SUM },
    },
    Job {
        name: "cpp",
        language: "cpp",
        compile: Some("g++ -O2 main.cpp"),
        run: "./a.out",
        kind: Kind::Sum { file: "main.cpp", program: CPP_SUM },
    },
    Job {
        name: "course",
        language: "python",
        compile: None,
        run: "sh invoice.sh",
        kind: Kind::Course,
    },
];

const JAVA_SUM: &str = "class Main {
    public static void main(String[] arguments) {
        var in = new java.util.Scanner(System.in);
        System.out.println(in.nextLong() + in.nextLong());
    }
}
";
const CPP_SUM: &str = "#include <bits/stdc++.h>
using namespace std;
int main() {
    vector<long> numbers;
    for (long number; cin >> number;) numbers.push_back(number);
    sort(numbers.begin(), numbers.end());
    cout << accumulate(numbers.begin(), numbers.end(), 0L) << endl;
}
";
const MEDIAN: &str = "def median(numbers):
    ordered = sorted(numbers)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
";

impl Job {
    pub fn assignment(&self) -> Value {
        match self.kind {
            Kind::Sum { file, .. } => self.sum_assignment(file),
            Kind::Pytest => {
                let files = json!({TEST_FILE: median_tests()});
                let cases = Vec::from_iter((1..=CASES).map(|number| format!("test_{number}")));
                let test = json!({
                    "name": "unit_tests", "framework": "pytest", "test_files": files, "cases": cases,
                });
                let mut assignment = assignment(json!([test]), Value::Null);
                assignment["template_name"] = "unit_testing".into();
                assignment
            }
            Kind::Course => course_job::assignment(),
        }
    }

    fn sum_assignment(&self, file: &str) -> Value {
        let test = |number: usize| {
            let mut test = prints(self.run, &(8 * number).to_string());
            test["stdin"] = format!("{number}\n{}\n", 7 * number).into();
            test
        };
        let setup = json!({"required_files": [file], "setup_commands": self.compile.as_slice()});
        let tests = (0..TESTS).map(test).collect();
        let mut assignment = assignment(tests, json!({self.language: setup}));
        assignment["languages"] = json!([self.language]);
        assignment
    }

    pub fn submission(&self) -> Value {
        self.submission_of(0)
    }

    pub fn submission_of(&self, student: u64) -> Value {
        let (file, program) = match self.kind {
            Kind::Sum { file, program } => (file, program),
            Kind::Pytest => ("median.py", MEDIAN),
            Kind::Course => return course_job::submission(student),
        };
        let mut submission = submission(program);
        submission["files"][0]["filename"] = file.into();
        submission
    }

    /// Returns the score that every submission gets.
    pub fn score(&self) -> f64 {
        if matches!(self.kind, Kind::Course) { course_job::SCORE } else { 100.0 }
    }

    /// Returns the name and the text of each file that a bare job writes.
    pub fn files(&self) -> Vec<(String, String)> {
        let file = &self.submission()["files"][0];
        let mut files = vec![(text(&file["filename"]), text(&file["content"]))];
        if matches!(self.kind, Kind::Pytest) {
            files.push((TEST_FILE.into(), median_tests()));
        }
        files
    }

    pub fn runs(&self) -> Vec<Run> {
        if matches!(self.kind, Kind::Pytest) {
            return vec![Run { input: String::new(), expected: None }];
        }
        let run = |test: &Value| Run {
            input: text(&test["stdin"]),
            expected: Some(text(&test["expected_output"])),
        };
        let tests = &self.assignment()["criteria_config"]["base"]["tests"];
        tests.as_array().unwrap().iter().map(run).collect()
    }
}

fn median_tests() -> String {
    let case = |n| format!("def test_{n}():\n    assert median([{}, 0, {n}]) == {n}\n", 2 * n);
    format!("from median import median\n{}", String::from_iter((1..=CASES).map(case)))
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}
