//! Finds the tools that a command line or a build file expects the image to have.

use std::collections::BTreeSet;

use tree_sitter::{Node, Parser};

use crate::input::files::{File, file_name};

/// Longer scripts are not searched, which bounds the time that parsing takes.
const MAX_SCRIPT_BYTES: usize = 128 * 1024;
const MAX_NESTING: usize = 4;
/// These commands run the program that their arguments name.
const WRAPPERS: [&str; 9] =
    ["env", "exec", "nice", "nohup", "setsid", "stdbuf", "time", "timeout", "xargs"];
/// A script that looks a tool up with one of these commands is prepared to do without it.
const LOOKUP_COMMANDS: [&str; 4] = ["command", "hash", "type", "which"];
/// Any other name after `python -m` may be the student's own module.
const PYTHON_TOOLS: [&str; 14] = [
    "bandit",
    "black",
    "coverage",
    "flake8",
    "flask",
    "isort",
    "mypy",
    "pip",
    "pycodestyle",
    "pydocstyle",
    "pylint",
    "pytest",
    "ruff",
    "uvicorn",
];
const WRITABLE_FOLDERS: [&str; 3] = ["/app/", "/tmp/", "/dev/"];
const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tool {
    /// A name to look up in the `PATH`, or a path within the image.
    Program(String),
    PythonModule(String),
}

impl Tool {
    pub fn name(&self) -> &str {
        let (Self::Program(name) | Self::PythonModule(name)) = self;
        name
    }
}

/// Returns the tools that `script` cannot do without.
pub(crate) fn needed_by(script: &str) -> BTreeSet<Tool> {
    needed_within(script, MAX_NESTING)
}

/// Returns the tools that are needed by the scripts and the Makefile in `files` that `line` runs.
pub(crate) fn needed_by_files(line: &str, files: &[File]) -> BTreeSet<Tool> {
    let words =
        BTreeSet::from_iter(line.split(|c: char| c.is_whitespace() || ";&|'\"".contains(c)));
    let words = BTreeSet::from_iter(words.into_iter().map(file_name));
    let needs = |file: &File| {
        let (name, text) = (file_name(&file.name), str::from_utf8(&file.content).ok()?);
        match MAKEFILES.contains(&name) {
            true => words.contains("make").then(|| needed_by(&commands_of_makefile(text))),
            false => words.contains(name).then(|| needed_by_file(name, text)),
        }
    };
    files.iter().filter_map(needs).flatten().collect()
}

/// Returns the interpreter that a script's first line names, and the tools of a shell script.
pub(crate) fn needed_by_file(name: &str, text: &str) -> BTreeSet<Tool> {
    let interpreter = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
    let is_shell = interpreter.map_or(name.ends_with(".sh"), |line| line.contains("sh"));
    interpreter.into_iter().chain(is_shell.then_some(text)).flat_map(needed_by).collect()
}

/// Returns a Makefile's recipes, and the values of its variables, such as `CC`, as a script.
fn commands_of_makefile(text: &str) -> String {
    let commands = text.lines().filter_map(|line| match line.strip_prefix('\t') {
        Some(recipe) => Some(recipe.trim_start_matches(['@', '+', ' '])),
        None => Some(line.split_once('=')?.1),
    });
    Vec::from_iter(commands).join("\n")
}

fn needed_within(script: &str, nesting: usize) -> BTreeSet<Tool> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("it fits this tree-sitter");
    let is_searched = nesting > 0 && script.len() <= MAX_SCRIPT_BYTES;
    let Some(tree) = is_searched.then(|| parser.parse(script, None)).flatten() else {
        return BTreeSet::new();
    };
    let text = |node: Node| script[node.byte_range()].trim_matches(['\'', '"']);
    let (mut needed, mut optional) = (BTreeSet::new(), BTreeSet::new());
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let name = node.child_by_field_name("name").map(text);
        match node.kind() {
            "function_definition" => optional.extend(name),
            "command" => {
                let cursor = &mut node.walk();
                let arguments = node.children_by_field_name("argument", cursor).map(text);
                let words = Vec::from_iter(name.into_iter().chain(arguments));
                match name.is_some_and(|name| LOOKUP_COMMANDS.contains(&name)) {
                    true => optional.extend(words),
                    false => needed.extend(run_by(&words, nesting)),
                }
            }
            _ => {}
        }
        match fallback_of(node).filter(|&fallback| !gives_up(text(fallback))) {
            Some(fallback) => pending.push(fallback),
            None => pending.extend(node.named_children(&mut node.walk())),
        }
    }
    needed.retain(|tool| !optional.contains(tool.name()));
    needed
}

/// Returns the `b` of `a || b`.
fn fallback_of(node: Node) -> Option<Node> {
    node.child(1)
        .filter(|operator| node.kind() == "list" && operator.kind() == "||")?
        .next_sibling()
}

fn gives_up(fallback: &str) -> bool {
    fallback.split(|c: char| !c.is_alphanumeric()).any(|word| word == "exit" || word == "false")
}

/// Returns the tools that one simple command runs.
fn run_by(mut words: &[&str], nesting: usize) -> Vec<Tool> {
    let mut tools = Vec::new();
    while let [program, arguments @ ..] = words {
        tools.extend(comes_from_the_image(program).then(|| Tool::Program((*program).into())));
        match (file_name(program), arguments) {
            ("sh" | "bash", ["-c" | "-ec", script, ..]) => {
                tools.extend(needed_within(script, nesting - 1))
            }
            ("python" | "python3", _) => {
                let module = arguments.windows(2).find(|pair| pair[0] == "-m").map(|pair| pair[1]);
                let module = module.filter(|name| PYTHON_TOOLS.contains(name));
                tools.extend(module.map(|name| Tool::PythonModule(name.into())));
            }
            (wrapper, _) if WRAPPERS.contains(&wrapper) => {
                let options = arguments.iter().take_while(|word| is_option(word)).count();
                words = &arguments[options..];
                continue;
            }
            _ => {}
        }
        break;
    }
    tools
}

/// A wrapper's program comes after options, variables, durations and names of signals.
fn is_option(word: &str) -> bool {
    word.contains('=') || !word.starts_with(|c: char| c.is_ascii_lowercase() || "/.$".contains(c))
}

/// Returns true if the image has to provide the program. A relative path belongs to the submission,
/// and so might a name that the shell has yet to expand.
fn comes_from_the_image(program: &str) -> bool {
    let is_plain = program.chars().all(|c| c.is_alphanumeric() || "/._+-".contains(c));
    let is_in_image = program.starts_with('/')
        && !WRITABLE_FOLDERS.iter().any(|folder| program.starts_with(folder));
    is_plain
        && (is_in_image || program.starts_with(char::is_alphanumeric) && !program.contains('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(tools: BTreeSet<Tool>) -> String {
        Vec::from_iter(tools.iter().map(Tool::name)).join(" ")
    }

    #[test]
    fn a_tool_is_a_command_that_the_line_cannot_do_without() {
        for (line, expected) in [
            ("python3 main.py valgrind", "python3"),
            ("CC=clang cmake . && make; ./a.out | jq . > 'out put'", "cmake jq make"),
            ("timeout -s KILL 5s env A=1 valgrind ./a.out", "env timeout valgrind"),
            ("sh -c 'cd src && mvn -q package'", "cd mvn sh"),
            ("echo $(rustc --version) # cargo", "echo rustc"),
            ("/opt/tool/bin/run; /app/run; /tmp/run; bin/run; $RUN", "/opt/tool/bin/run"),
            ("python3 -m flake8 main.py && python3 -m calc", "python3 flake8"),
            ("python main.py || python3 main.py", "python3"),
            ("mvn package || { echo failed; exit 1; }", "echo exit mvn"),
            ("if command -v valgrind; then valgrind ./a; else ./a; fi", ""),
            ("build() { gcc main.c; }; build", "gcc"),
        ] {
            assert_eq!(names(needed_by(line)), expected, "{line}");
        }
    }

    #[test]
    fn only_the_files_that_a_line_runs_are_searched() {
        let files = [
            File::new("Makefile", "CC = clang\nall:\n\t@strip a.out\n"),
            File::new("build.sh", "#!/usr/bin/env bash\ncmake .\n"),
            File::new("check.py", "#!/usr/bin/python3\nprint(1)\n"),
        ];
        for (line, expected) in [
            ("make all", "clang strip"),
            ("./build.sh && ./check.py", "/usr/bin/env /usr/bin/python3 bash cmake"),
            ("gcc main.c", ""),
        ] {
            assert_eq!(names(needed_by_files(line, &files)), expected, "{line}");
        }
    }
}
