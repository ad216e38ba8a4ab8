//! Defines the standard job in each language: a program that adds two numbers, with ten tests.

use serde_json::{Value, json};

use crate::support::{assignment, prints, submission};

const TESTS: usize = 10;

pub struct Job {
    pub language: &'static str,
    pub file: &'static str,
    pub program: &'static str,
    pub compile: Option<&'static str>,
    pub run: &'static str,
    /// How many of these jobs make a round that lasts a few seconds.
    pub round: usize,
}

pub const ALL: [Job; 3] = [
    Job {
        language: "python",
        file: "main.py",
        program: "print(int(input()) + int(input()))\n",
        compile: None,
        run: "python3 main.py",
        round: 50,
    },
    Job {
        language: "cpp",
        file: "main.cpp",
        program: "#include <iostream>\nint main() { long a, b; std::cin >> a >> b; std::cout << a + b; }\n",
        compile: Some("g++ -O2 main.cpp"),
        run: "./a.out",
        round: 12,
    },
    Job {
        language: "java",
        file: "Main.java",
        program: "class Main { public static void main(String[] arguments) {\n\
                  var in = new java.util.Scanner(System.in); System.out.println(in.nextLong() + in.nextLong()); } }\n",
        compile: Some("javac Main.java"),
        run: "java Main",
        round: 6,
    },
];

impl Job {
    pub fn assignment(&self) -> Value {
        let test = |number: usize| {
            let mut test = prints(self.run, &(8 * number).to_string());
            test["stdin"] = format!("{number}\n{}\n", 7 * number).into();
            test
        };
        let setup = json!({self.language: {"required_files": [self.file], "setup_commands": self.compile.as_slice()}});
        let mut assignment = assignment((0..TESTS).map(test).collect(), setup);
        assignment["languages"] = json!([self.language]);
        assignment
    }

    pub fn submission(&self) -> Value {
        let mut submission = submission(self.program);
        submission["files"][0]["filename"] = self.file.into();
        submission
    }
}
