//! Tests grading a change in a git working tree, from the command line.

use serde_json::{Value, json};

use crate::probes::local::TestDir;
use crate::support::assignment;

fn rules(tests: Value) -> TestDir {
    let mut config = assignment(tests, Value::Null);
    config["template_name"] = "static_analysis".into();
    TestDir::with(&config)
}

fn no_new_eval() -> Value {
    json!({"name": "No eval: 100%, please", "type": "forbidden_keyword",
           "forbidden_keywords": ["eval_call"], "changed_lines_only": true})
}

/// Returns the request that `submit --since` would send, and each file's `[changed_lines,
/// file_metadata]` by name.
async fn derived(dir: &TestDir, folder: &str, revision: &str) -> (Value, Value) {
    let arguments = ["submit", "task", folder, "--since", revision, "--dry-run", "--user", "x"];
    let printed = dir.run(&arguments, &[]).await;
    assert_eq!(printed.status, 0, "{}", printed.stderr);
    let request = printed.results().remove(0);
    let described = |file: &Value| {
        (
            file["filename"].as_str().unwrap().to_owned(),
            json!([file["changed_lines"], file["file_metadata"]]),
        )
    };
    let files = request["files"].as_array().unwrap().iter().map(described).collect();
    (request, files)
}

fn status(status: &str, lines: &[u64]) -> Value {
    json!([lines, {"change_status": status}])
}

#[tokio::test]
async fn every_kind_of_change_in_a_working_tree_is_described() {
    let dir = rules(json!([]));
    dir.shell(
        r#"mkdir work; cd work; git init -q
        for name in same edited twin crlf shortened gone 'lição 1' moved unstaged mode; do
            seq -f "$name %g" 9 > "$name.py"
        done
        cp edited.py twin.py; printf 'a\nb' > unended.py; printf 'PNG\0a\n' > logo.png
        echo '*.log' > .gitignore; echo '*.py -diff' > .gitattributes
        git add .; git commit -qm old

        sed -i '2s/$/!/; 5a@@ -1 +1,7 @@\nindex 1..2' edited.py twin.py; git commit -qam new
        sed -i '4s/$/!/; s/$/\r/' crlf.py
        sed -i 's/$/\r/' same.py; chmod +x mode.py
        sed -i 3d shortened.py; rm gone.py
        sed -i '9s/$/!/' 'lição 1.py'
        git mv moved.py 'new "home".py'; sed -i '1s/$/!/' 'new "home".py'
        mv unstaged.py elsewhere.py
        printf '\nc\n' >> unended.py; printf 'PNG\0b\n' > logo.png
        printf 'x\ny' > untracked.py; : > empty.py; echo x > $(printf 'caf\351.py'); echo x > ignored.log; ln -s same.py link.py"#,
    );
    let snapshot = "cd work; find .git -type f | sort | xargs cksum";
    let before = dir.shell(snapshot);

    let (request, files) = derived(&dir, "work", "HEAD~1").await;
    let renamed = |from, lines: &[u64]| json!([lines, {"change_status": "renamed", "previous_filename": from}]);
    let expected = json!({
        ".gitattributes": status("unchanged", &[]),
        ".gitignore": status("unchanged", &[]),
        "caf\u{fffd}.py": status("added", &[1]),
        "crlf.py": status("modified", &[4]),
        "edited.py": status("modified", &[2, 6, 7]),
        "elsewhere.py": renamed("unstaged.py", &[]),
        "empty.py": status("added", &[]),
        "lição 1.py": status("modified", &[9]),
        "logo.png": [[], {"change_status": "modified", "binary": true}],
        "mode.py": status("unchanged", &[]),
        "new \"home\".py": renamed("moved.py", &[1]),
        "same.py": status("unchanged", &[]),
        "shortened.py": status("modified", &[]),
        "twin.py": status("modified", &[2, 6, 7]),
        "unended.py": status("modified", &[3]),
        "untracked.py": status("added", &[1, 2]),
    });
    assert_eq!(files, expected);
    let changed = expected
        .as_object()
        .unwrap()
        .iter()
        .filter(|(_, it)| it[1]["change_status"] != "unchanged");
    assert_eq!(
        request["evaluation_scope"]["scoped_files"],
        Value::from_iter(changed.map(|(name, _)| name.as_str()))
    );
    assert_eq!(request["metadata"]["deleted_files"], json!(["gone.py"]));
    assert_eq!(dir.shell(snapshot), before);
}

#[tokio::test]
async fn a_branch_is_compared_with_where_it_left_and_a_folder_with_its_own_past() {
    let dir = rules(json!([]));
    dir.shell(
        "git init -qb main; mkdir old; seq 3 > old/a.py; git add .; git commit -qm first
        git branch work; sed -i 1d old/a.py; git commit -qam 'by others'
        git checkout -q work; echo 4 >> old/a.py; mkdir new; echo 1 > new/b.py",
    );
    assert_eq!(derived(&dir, "old", "main").await.1, json!({"a.py": status("modified", &[4])}));
    assert_eq!(derived(&dir, "new", "main").await.1, json!({"b.py": status("added", &[1])}));
}

#[tokio::test]
async fn a_submodule_is_compared_with_the_commit_that_it_had() {
    let dir = rules(json!([]));
    dir.shell(
        "for name in inner library work; do
            git init -q $name; seq -f \"$name %g\" 3 > $name/$name.py
            git -C $name add .; git -C $name commit -qm first
        done
        add() { git -c protocol.file.allow=always submodule -q \"$@\"; }
        cd library; add add ../inner inner; git commit -qm inner
        cd ../work; add add ../library lib; add add ../inner unused; git commit -qm old
        add update --init --recursive; git submodule -q deinit -f unused
        echo 4 >> lib/library.py; git -C lib commit -qam more; sed -i '1s/$/!/' lib/inner/inner.py
        echo 1 > lib/new.py; git init -q clone; echo 1 > clone/a.py",
    );
    let (request, files) = derived(&dir, "work", "HEAD").await;
    let expected = json!({
        ".gitmodules": status("unchanged", &[]),
        "clone/a.py": status("added", &[1]),
        "lib/.gitmodules": status("unchanged", &[]),
        "lib/inner/inner.py": status("modified", &[1]),
        "lib/library.py": status("modified", &[4]),
        "lib/new.py": status("added", &[1]),
        "work.py": status("unchanged", &[]),
    });
    assert_eq!(files, expected);
    let note = "Left out, as submodules that are not checked out: unused/.";
    assert_eq!(request["metadata"]["reading"]["notes"], json!([note]));

    let mut config: Value = dir.read("assignment.json").parse().unwrap();
    config["criteria_config"]["base"]["tests"] = json!([no_new_eval()]);
    config["setup_config"] = json!({"python": {"required_files": ["unused/inner.py"]}});
    dir.write("assignment.json", config.to_string());
    let printed = dir.grade(&[".", "work", "--since", "HEAD"], &[]).await;
    printed.assert(2, &["the submodule unused/ is not checked out"]);
}

#[tokio::test]
async fn changed_lines_are_those_of_the_decoded_source() {
    let dir = rules(json!([]));
    // In UTF-16, one byte of this letter is that of a line feed.
    let (old, new) = ("'\u{10a}'\r\nb\r\nc\r\n", "'\u{10a}'\r\nb\r\nC\r\n");
    let wide = |text: &str| {
        Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes))
    };
    let versions = [
        ("wide.py", wide(old), wide(new)),
        ("widened.py", old.into(), wide(new)),
        ("narrowed.py", wide(old), old.into()),
        ("latin.py", b"'\xe9'\nb\n".to_vec(), "'é'\nB\n".into()),
    ];
    versions.iter().for_each(|(name, old, _)| dir.write(&format!("work/{name}"), old));
    dir.shell("cd work; git init -q; git add .; git commit -qm first");
    versions.iter().for_each(|(name, _, new)| dir.write(&format!("work/{name}"), new));
    dir.write("work/added.py", wide(old));

    let expected = json!({
        "added.py": status("added", &[1, 2, 3]),
        "latin.py": status("modified", &[2]),
        "narrowed.py": status("unchanged", &[]),
        "wide.py": status("modified", &[3]),
        "widened.py": status("modified", &[3]),
    });
    assert_eq!(derived(&dir, "work", "HEAD").await.1, expected);
}

#[tokio::test]
async fn work_in_a_folder_is_found_and_annotated_by_its_place_in_the_repository() {
    let dir = rules(json!([no_new_eval()]));
    let mut config: Value = dir.read("assignment.json").parse().unwrap();
    config["setup_config"] = json!({"python": {"required_files": ["main.py"]}});
    dir.write("assignment.json", config.to_string());
    dir.shell(
        "git init -q; mkdir -p lab/env; echo 'eval(old)' > lab/main.py; git add .; git commit -qm first
        echo 'eval(new)' >> lab/main.py; : > lab/env/pyvenv.cfg; mkdir lab/env/bin; cp lab/main.py lab/env/bin",
    );
    let printed = dir.grade(&[".", ".", "--since", "HEAD", "--format", "github"], &[]).await;
    let errors = Vec::from_iter(printed.stdout.lines().filter(|line| line.starts_with("::error")));
    assert!(errors.len() == 1 && errors[0].contains("file=lab/main.py,line=2,"), "{errors:?}");
}

#[tokio::test]
async fn a_repositorys_own_settings_start_no_program() {
    let dir = rules(json!([]));
    dir.shell(
        r#"mkdir work; cd work; git init -q; echo 1 > a.py; git add .; git commit -qm first
        echo '* filter=x diff=x' > .git/info/attributes; cp .git/info/attributes .gitattributes
        for key in core.fsmonitor filter.x.clean diff.x.textconv diff.external; do
            git config $key "touch '$PWD/../ran'; cat"
        done
        echo 2 >> a.py"#,
    );
    assert_eq!(derived(&dir, "work", "HEAD").await.1["a.py"], status("modified", &[2]));
    assert!(!dir.0.path().join("ran").exists());
}

#[tokio::test]
async fn what_git_cannot_compare_gets_no_score_and_a_reason() {
    let dir = rules(json!([no_new_eval()]));
    dir.shell(
        "mkdir plain work; cd work; git init -q; echo 1 > a.py; git add .; git commit -qm first",
    );
    for (path, revision, cause) in [
        ("plain", "HEAD", "not a git repository"),
        ("work/a.py", "HEAD", "needs a folder"),
        ("work", "absent", "no revision 'absent'"),
        ("work", "--all", "no revision '--all'"),
    ] {
        let ceiling =
            [("GIT_CEILING_DIRECTORIES", dir.0.path().to_str().unwrap()), ("LC_ALL", "C")];
        let printed = dir.grade(&[".", path, &format!("--since={revision}")], &ceiling).await;
        assert!(printed.status == 2 && printed.stdout.contains(cause), "{}", printed.stdout);
    }
}

#[tokio::test]
async fn one_step_annotates_a_pull_request_and_sets_its_status_without_docker() {
    let mut hidden = no_new_eval();
    hidden["hidden"] = true.into();
    hidden["name"] = "Hidden".into();
    let dir = rules(json!([no_new_eval(), hidden, {"name": "max_changed_lines", "limit": 9}]));
    dir.shell(
        "git init -q; mkdir src; echo 'eval(old)' > 'src/a, b.py'; git add .; git commit -qm first
        echo 'eval(new)' >> 'src/a, b.py'",
    );
    let no_docker = format!("unix://{}/absent.sock", dir.0.path().display());
    let grade = async |threshold| {
        let arguments =
            [".", "src", "--since", "HEAD", "--format", "github", "--fail-under", threshold];
        dir.grade(&arguments, &[("DOCKER_HOST", &no_docker)]).await
    };

    let printed = grade("33.34").await;
    let (first, rest) = printed.stdout.split_once('\n').unwrap();
    let resume = format!("::{}::\n", first.strip_prefix("::stop-commands::").unwrap());
    let (plain, annotations) = rest.split_once(&resume).unwrap();
    assert!(plain.contains("src: 33.33 is below 33.34."), "{plain}");
    assert_eq!(
        annotations,
        "::error file=src/a%2C b.py,line=2,title=No eval%3A 100%25%2C please::Calling eval is not allowed.\n\
         ::error title=Hidden::A hidden test failed.\n"
    );
    assert_eq!((printed.status, grade("33.33").await.status), (1, 0));
}

#[tokio::test]
async fn a_baseline_shows_each_students_improved_and_regressed_tests() {
    let test =
        |name| json!({"name": name, "type": "forbidden_import", "forbidden_imports": [name]});
    let dir = rules(json!([test("os"), test("re"), test("sys")]));
    dir.write("a.py", "import os, sys");
    dir.write("b.py", "import re");
    let earlier = dir.grade(&[".", "a.py", "b.py", "--json"], &[]).await.stdout;
    // PowerShell redirects output as UTF-16.
    let utf16 =
        format!("\u{feff}{earlier}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    dir.write("earlier.jsonl", utf16);
    dir.write("a.py", "import re");

    let printed = dir.grade(&[".", "b.py", "a.py", "--baseline", "earlier.jsonl"], &[]).await;
    let expected = [
        "b.py: +0.00 against the baseline.",
        "",
        "a.py: +33.33 against the baseline.",
        "improved base/os: 0.00 → 100.00",
        "regressed base/re: 100.00 → 0.00",
        "improved base/sys: 0.00 → 100.00",
    ];
    assert_eq!(printed.rows()[3..], expected);

    let refused = dir.grade(&[".", "a.py", "--baseline", "assignment.json"], &[]).await;
    assert!(
        refused.status == 2 && refused.stderr.contains("it holds no result"),
        "{}",
        refused.stderr
    );
}

#[test]
fn the_example_forgives_an_old_violation_and_catches_a_new_one_as_the_manual_shows() {
    let binary = std::path::Path::new(env!("CARGO_BIN_EXE_gradefleet"));
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples/change/run.sh");
    let script =
        format!("PATH='{}':$PATH '{example}' --feedback", binary.parent().unwrap().display());
    let printed = rules(json!([])).shell(&script);

    let findings = Vec::from_iter(printed.lines().filter(|line| line.starts_with("- ")));
    assert_eq!(findings, ["- `prices.py:14`: Calling eval is not allowed."]);
    assert!(
        include_str!("../../docs/instructor/changes.md").contains(printed.lines().last().unwrap())
    );
}
