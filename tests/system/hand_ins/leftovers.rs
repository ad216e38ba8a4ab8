//! Tests hand-ins that hold environments, dependencies, editors' files and build products.

use serde_json::json;

use super::{CODE, ELF, assert_cases, assert_read, requiring};
use crate::probes::local::TestDir;
use crate::support::{assignment, prints};

const CLASS: &[u8] = b"\xca\xfe\xba\xbe\0\0\0\x3d";

#[tokio::test]
async fn what_tools_leave_is_known_by_what_it_is_and_counts_against_no_limit() {
    let dir = requiring(&["main.py"]);
    let main = ("main.py", CODE);
    let large = [ELF, &vec![0; 16 << 20]].concat();
    let printed = assert_cases(
        &dir,
        &[
            (
                "venv",
                &[
                    main,
                    ("my env/pyvenv.cfg", b""),
                    ("my env/bin/tool.py", CODE),
                    ("my env/Lib/site-packages/pip/main.py", CODE),
                ],
                "main.py",
            ),
            (
                "own-data",
                &[main, (".cache/a.json", b""), (".history/log", b""), (".settings/a.ini", b"")],
                ".cache/a.json .history/log .settings/a.ini main.py",
            ),
            (
                "same-names",
                &[main, (".cache/clangd/a.idx", b""), (".settings/org.eclipse.core.prefs", b"")],
                "main.py",
            ),
            ("conda", &[main, ("c/conda-meta/history", b""), ("c/ssl/a.py", CODE)], "main.py"),
            (
                "shared",
                &[
                    main,
                    ("pyvenv.cfg", b""),
                    ("bin/activate", b""),
                    ("lib/python3.11/os.py", CODE),
                    ("lib/own.py", CODE),
                ],
                "lib/own.py main.py",
            ),
            (
                "inside",
                &[("venv/main.py", CODE), ("venv/pyvenv.cfg", b""), ("venv/Scripts/activate", b"")],
                "main.py",
            ),
            (
                "scripts",
                &[
                    ("venv/Scripts/main.py", CODE),
                    ("venv/pyvenv.cfg", b""),
                    ("venv/Scripts/activate_this.py", CODE),
                ],
                "main.py",
            ),
            (
                "dotted",
                &[
                    (".venv/main.py", CODE),
                    (".venv/Scripts/activate_this.py", CODE),
                    ("README", b""),
                ],
                "main.py",
            ),
            ("beside-dotted", &[main, (".venv/tool.py", CODE)], "main.py"),
            (
                "jars",
                &[
                    main,
                    ("Makefile", b"app.jar: A.java"),
                    ("app.jar", b"PK\x03\x04"),
                    ("lib/gson.jar", b"PK\x03\x04"),
                ],
                "Makefile lib/gson.jar main.py",
            ),
            (
                "node",
                &[main, ("node_modules/a/index.js", b""), ("node_modules/.package-lock.json", b"")],
                "main.py",
            ),
            (
                "editors",
                &[
                    main,
                    (".history/main.py", CODE),
                    (".ipynb_checkpoints/main-checkpoint.py", CODE),
                    (".main.py.swp", b""),
                    ("main.py~", b""),
                    ("#main.py#", b""),
                    ("main.py.bak", b""),
                    ("tempCodeRunnerFile.py", b"int("),
                    ("data.bak", b""),
                ],
                "data.bak main.py",
            ),
            (
                "compiled",
                &[
                    main,
                    ("a.out", &large),
                    ("main.pyc", b"\xa7\x0d\r\n\0"),
                    ("a.out.dSYM/Info.plist", b""),
                    ("bin/A.class", CLASS),
                ],
                "main.py",
            ),
            (
                "cmake",
                &[main, ("b/CMakeCache.txt", b""), ("b/Makefile", b""), ("CMakeFiles/id.c", b"")],
                "main.py",
            ),
            (
                "java",
                &[
                    main,
                    ("pom.xml", b""),
                    ("target/classes/a.txt", b""),
                    ("build.gradle", b""),
                    ("build/libs/a.jar", b""),
                ],
                "build.gradle main.py pom.xml",
            ),
            ("cargo", &[main, ("t/CACHEDIR.TAG", b""), ("t/debug/a.rlib", b"")], "main.py"),
            (
                "own",
                &[
                    main,
                    ("env/a.py", CODE),
                    ("venv/b.py", CODE),
                    ("build/c.py", CODE),
                    ("target/classes/d.py", CODE),
                    ("bin/e.py", CODE),
                ],
                "bin/e.py build/c.py env/a.py main.py target/classes/d.py venv/b.py",
            ),
            (
                "only",
                &[
                    ("venv/pyvenv.cfg", b""),
                    ("venv/lib/python3.11/site-packages/pip/main.py", CODE),
                ],
                "no score: holds no file to grade",
            ),
        ],
    )
    .await;
    printed.assert(2, &["venv: Left out, as a Python environment: my env/."]);
}

#[tokio::test]
async fn the_node_packages_that_the_work_imports_stay_and_are_not_judged() {
    let no_os = json!({"name": "No os", "type": "forbidden_import", "forbidden_imports": ["os"]});
    let setup = json!({"node": {"required_files": ["index.js"]}});
    let mut config = assignment(json!([prints("CMD", "3"), no_os]), setup);
    config["languages"] = json!(["node"]);
    config["template_name"] = json!("input_output,static_analysis");
    let dir = TestDir::with(&config);
    let large = vec![b' '; 16 << 20];
    let entries: [(&str, &[u8]); 7] = [
        ("lab/src/index.js", b"console.log(require('sum/index.js'))"),
        ("lab/src/index.test.js", b"require('runner')"),
        ("lab/node_modules/sum/index.js", b"require('os'); module.exports = require('@n/two') + 1"),
        ("lab/node_modules/sum/package.json", br#"{"dependencies": {"@n/two": "1"}}"#),
        ("lab/node_modules/@n/two/index.js", b"module.exports = 2"),
        ("lab/node_modules/@n/other/index.js", b""),
        ("lab/node_modules/runner/index.js", &large),
    ];
    dir.zip("class/zipped.zip", &entries);
    entries.iter().for_each(|(name, content)| dir.write(&format!("class/plain/{name}"), content));
    dir.shell("tar cf class/tarred.tar -C class/plain lab");
    let own = ("node_modules/own/index.js", "require('os'); console.log(3)");
    dir.write_all("class/own", &[("index.js", "require('own')"), own]);
    dir.zip("class/large.zip", &[("lab/index.js", b"require('runner')"), entries[6]]);

    let files = "index.js index.test.js node_modules/@n/two/index.js node_modules/sum/index.js \
                 node_modules/sum/package.json";
    let too_large = ("large", "no score: the work needs the package runner");
    let printed = assert_read(
        &dir,
        &[
            too_large,
            ("own", "index.js node_modules/own/index.js"),
            ("plain", files),
            ("tarred", files),
            ("zipped", files),
        ],
    )
    .await;
    printed.assert(
        2,
        &["plain: Kept among those, since the work imports them: lab/node_modules/@n/two/,"],
    );
    let scores =
        Vec::from_iter(printed.results().iter().map(|result| result["final_score"].as_f64()));
    assert_eq!(scores, [None, Some(50.0), Some(100.0), Some(100.0), Some(100.0)]);
}

#[tokio::test]
async fn what_the_assignment_requires_stays() {
    let dir = requiring(&["main.py", "given.o", ".vscode/tasks.json"]);
    let files =
        [("main.py", CODE), ("given.o", ELF), (".vscode/tasks.json", b""), (".vscode/b.json", b"")];
    assert_cases(&dir, &[("a", &files, ".vscode/tasks.json given.o main.py")]).await;
}

#[tokio::test]
async fn make_builds_from_source_whatever_an_earlier_build_left() {
    let setup = json!({"c": {"required_files": ["main.c"], "setup_commands": ["make"]}});
    let mut config = assignment(json!([prints("./sum", "3")]), setup);
    config["languages"] = json!(["c"]);
    let dir = TestDir::with(&config);
    let source = |sum| {
        format!(
            "#include <stdio.h>\nint one(void);\nint main() {{ printf(\"%d\", one() + {sum}); }}"
        )
    };
    let makefile = "sum: main.o given.o\n\tcc -o $@ $^\n-include main.d\n";
    dir.write_all("class/right", &[("main.c", &source(2)), ("Makefile", makefile)]);
    // The object that the course handed out has no source in the hand-in.
    dir.shell(
        "cd class/right; echo 'int one(void) { return 1; }' | cc -xc -c -o given.o -
        cc -c main.c; cc -static -o sum main.o given.o; cp -r . ../wrong
        echo 'main.o: main.c /Library/stdio.h' > main.d",
    );
    dir.write("class/right/main.o", b"\xcf\xfa\xed\xfe\x0c\0\0\x01");
    dir.write("class/wrong/main.c", source(5));
    let whole = "#include <stdio.h>\nint main() { puts(\"3\"); }";
    let makefile = "sum: obj/main.o\n\tcc -o $@ $^\nobj/%.o: %.c\n\tcc -c -o $@ $<\n";
    dir.write_all("class/with-folder", &[("main.c", whole), ("Makefile", makefile)]);
    dir.write("class/with-folder/obj/main.o", ELF);
    dir.write_all("class/apart", &[("src/main.c", whole), ("Makefile", makefile)]);

    let files = "Makefile given.o main.c";
    let expected = [
        ("apart", "no score: the work needs Makefile"),
        ("right", files),
        ("with-folder", "Makefile main.c obj/.keep"),
        ("wrong", files),
    ];
    let results = assert_read(&dir, &expected).await.results();
    let scores = Vec::from_iter(results.iter().map(|result| result["final_score"].as_f64()));
    assert_eq!(scores, [None, Some(100.0), Some(100.0), Some(0.0)]);
}

#[tokio::test]
async fn a_compiled_class_stays_only_if_the_work_uses_it_and_has_no_source_for_it() {
    let dir = TestDir::empty();
    dir.write("lab/Main.java", "class Main { Keyboard keys; class Inner {} } class Helper{}");
    for name in ["Main", "Main$Inner", "Helper", "Keyboard", "Forgotten"] {
        dir.write(&format!("lab/{name}.class"), CLASS);
    }
    let printed = dir.run(&["submit", "task", "lab", "--dry-run", "--user", "x"], &[]).await;
    printed.assert(0, &["products: Forgotten.class, Helper.class, Main$Inner.class, Main.class."]);
    assert_eq!(printed.results()[0]["files"][0]["filename"], "Keyboard.class");
}
