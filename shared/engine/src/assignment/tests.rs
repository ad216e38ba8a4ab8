//! Tests what an assignment is read as, and how a faulty one is refused.

use serde_json::{Value, json};

use super::*;
use crate::input::limits::Limits;
use crate::testing::*;

fn base(node: Value) -> Value {
    json!({"criteria_config": {"base": with(json!({"weight": 100}), node)}})
}

fn one_test(changes: Value) -> Value {
    only_tests(json!([with(json!({"name": "fixed", "score": 100}), changes)]))
}

fn setup(config: Value) -> Value {
    json!({"setup_config": config})
}

fn asset(source: &str, target: &str) -> Value {
    setup(json!({"assets": [{"source": source, "target": target}]}))
}

#[test]
fn a_refusal_names_the_field_and_the_reason() {
    let tests = json!([{"name": "fixed"}]);
    let subjects = json!([{"subject_name": "s", "weight": 1, "tests": tests}]);
    let mixed = |share: Value| {
        base(json!({"tests": tests, "subjects": subjects, "subjects_weight": share}))
    };
    let command = |command: Value| setup(json!({"c": {"setup_commands": ["ls", command]}}));
    let links = json!({"general": {"online_content": [{}]}});
    let at_root = vec![
        (json!({"external_assignment_id": ""}), "external_assignment_id must not be empty"),
        (json!({"template_name": " , "}), "template_name must name at least one of"),
        (json!({"template_name": "stub,io"}), "template_name names 'io', but"),
        (json!({"languages": []}), "languages must name at least one"),
        (json!({"languages": ["c", "cobol"]}), "languages[1] must be one of python,"),
        (json!({"criteria_config": {"base": null}}), "criteria_config.base is required"),
        (json!({"include_feedback": 1}), "include_feedback must be true or false, not 1"),
        (json!({"webhooks": [1]}), "webhooks[0] must be a string"),
        (json!({"feedback_config": links}), "feedback_config.general.online_content[0].url is"),
    ];
    let in_base = vec![
        (base(json!({"weight": null})), "weight is required"),
        (base(json!({"weight": -1})), "weight must be a number from 0 to 100, not -1"),
        (base(json!({"weight": 100.5})), "weight must be a number from 0 to 100"),
        (base(json!({"tests": [], "subjects": []})), "tests or subjects must have an entry"),
        (base(json!({"subjects": [{"weight": 1}]})), "subjects[0].subject_name is required"),
        (mixed(Value::Null), "subjects_weight is required"),
        (mixed(json!(12.5)), "subjects_weight must be an integer from 0 to 100"),
    ];
    let in_test = vec![
        (one_test(json!({"name": null})), "name is required"),
        (one_test(json!({"name": "sums", "type": ""})), "name is 'sums', but the test types"),
        (one_test(json!({"type": "guess"})), "type is 'guess', but the test types"),
        (one_test(json!({"weight": -2})), "weight must be a number of at least 0"),
        (one_test(json!({"file": ["a.c"]})), "file must be a string, not a list"),
        (one_test(json!({"hidden": "yes"})), "hidden must be true or false, not the text 'yes'"),
        (one_test(json!({"parameters": [{"name": "n"}]})), "parameters[0].value is required"),
        (
            one_test(json!({"score": null, "parameters": [{"name": "score", "value": "x"}]})),
            "parameters[0].score must be a number",
        ),
        (one_test(json!({"limits": {"cpu_s": 0}})), "limits.cpu_s must be a number from"),
        (one_test(json!({"limits": {"wall_s": 601}})), "limits.wall_s must be a number from"),
    ];
    let in_setup = vec![
        (setup(json!({"c": {"required_files": "a.c"}})), "c.required_files must be a list"),
        (command(json!(" ")), "c.setup_commands[1] must not be an empty command"),
        (command(json!("a\0")), "c.setup_commands[1] is a command, and must not hold a NUL"),
        (command(json!(7)), "c.setup_commands[1] must be a command line"),
        (command(json!({"name": "Build"})), "c.setup_commands[1].command is required"),
        (asset("/key", "/a"), "assets[0].source is '/key', which is absolute"),
        (asset("a/../b", "/a"), "assets[0].source is 'a/../b', which has a '..' part"),
        (asset("", "/a"), "assets[0].source is '', which"),
        (asset("key", "a"), "assets[0].target must be an absolute path"),
        (asset("key", "/tmp/../a"), "assets[0].target is '/tmp/../a', which has a '..' part"),
        (setup(json!({"limits": {"memory_mb": 4097}})), "limits.memory_mb must be an integer"),
    ];
    for (place, cases) in [
        ("", at_root),
        ("criteria_config.base.", in_base),
        ("criteria_config.base.tests[0].", in_test),
        ("setup_config.", in_setup),
    ] {
        for (changes, start) in cases {
            let refusal = read_assignment(changes, &rules()).expect_err(start).to_string();
            assert!(refusal.starts_with(&format!("{place}{start}")), "{start}: {refusal}");
        }
    }
}

#[test]
fn templates_keep_their_order_and_an_alias_is_the_same_template() {
    let read = assignment(json!({"template_name": " IO ,,stub, input_output"}));
    let names: Vec<_> = read.templates.iter().map(|template| template.name()).collect();
    assert_eq!(names, ["input_output", "stub"]);
}

#[test]
fn the_first_language_is_the_default_and_others_must_be_offered() {
    let read = assignment(json!({"languages": ["C", "java", "c"]}));
    assert_eq!(read.language_for(None).unwrap(), Language::C);
    assert_eq!(read.language_for(Some(Language::Java)).unwrap(), Language::Java);
    let refusal = read.language_for(Some(Language::Cpp)).unwrap_err().to_string();
    assert_eq!(refusal, "language 'cpp' is not one of this assignment's: c, java");
}

#[test]
fn every_form_of_parameters_reaches_the_test_alike() {
    for written in [
        json!({"n": 2}),
        json!({"parameters": {"n": 2}}),
        json!({"parameters": [{"name": "n", "value": 1}, {"name": "n", "value": 2}]}),
        json!({"n": 2, "parameters": {"n": 1}}),
        json!({"n": 2, "locale": "pt_br", "parameters": {"files": [], "sandbox": 1}}),
    ] {
        let tree = graded(one_test(written.clone()), json!({})).result_tree.unwrap();
        let received = &tree.tests()[0].metadata["parameters"];
        assert_eq!(received, &json!({"n": 2, "score": 100}), "{written}");
    }
}

#[test]
fn an_asset_always_lands_under_tmp() {
    for (written, target) in [
        ("/tmp/in/a.csv", "/tmp/in/a.csv"),
        ("/data/a.csv", "/tmp/data/a.csv"),
        ("/tmpfiles/a.csv", "/tmp/tmpfiles/a.csv"),
        ("/tmp//./a.csv", "/tmp/a.csv"),
    ] {
        assert_eq!(assignment(asset("key", written)).setup.assets[0].target, target);
    }
}

#[test]
fn global_assets_replace_the_others_only_when_present() {
    let list = |source| json!([{"source": source, "target": "/a"}]);
    for (global, sources) in [
        (json!({"assets": list("inner")}), &["inner"][..]),
        (json!({"assets": []}), &[]),
        (json!({"other": 1}), &["outer"]),
    ] {
        let read = assignment(setup(json!({"assets": list("outer"), "global": global})));
        assert_eq!(read.setup.assets.iter().map(|it| &it.source).collect::<Vec<_>>(), sources);
    }
}

fn limits(cpu_s: Option<u64>, wall_s: u64, memory_mb: u64, output_kb: u64) -> Limits {
    let (cpu, wall) = (cpu_s.map(Duration::from_secs), Duration::from_secs(wall_s));
    Limits { cpu, wall, memory_mb, output_kb }
}

#[test]
fn a_test_inherits_each_limit_that_it_does_not_state() {
    let tight = json!({"cpu_s": 1, "wall_s": 4, "memory_mb": 64, "output_kb": 2});
    for (shared, own, expected) in [
        (json!(null), json!(null), limits(None, 30, 512, 8192)),
        (tight.clone(), json!(null), limits(Some(1), 4, 64, 2)),
        (tight, json!({"wall_s": 9, "memory_mb": 900}), limits(Some(1), 9, 900, 2)),
        (json!({"cpu_s": 40}), json!({}), limits(Some(40), 80, 512, 8192)),
        (json!({}), json!({"cpu_s": 500}), limits(Some(500), 600, 512, 8192)),
    ] {
        let config = with(one_test(json!({"limits": own})), setup(json!({"limits": shared})));
        assert_eq!(assignment(config).criteria.base.tests[0].limits, expected);
    }
}

#[test]
fn setup_commands_take_more_memory_but_no_tighter_limit() {
    for (stated, memory_mb) in [(64, 512), (2048, 2048)] {
        let stated = json!({"limits": {"cpu_s": 1, "wall_s": 2, "memory_mb": stated}});
        assert_eq!(
            limits_of_command(stated, json!(null), &rules()),
            Ok(limits(None, 30, memory_mb, 8192))
        );
    }
}

fn limits_of_command(shared: Value, own: Value, rules: &Rules) -> Result<Limits, String> {
    let block = json!({"c": {"setup_commands": [{"command": "make", "limits": own}]}});
    let read = read_assignment(setup(with(shared, block)), rules).map_err(|it| it.to_string())?;
    Ok(read.setup.limits_of(&read.setup.block(Language::C).commands[0]))
}

#[test]
fn a_setup_command_has_its_own_limits_within_the_ceilings() {
    let shared = || json!({"limits": {"wall_s": 1, "memory_mb": 1024}});
    let of = |own| limits_of_command(shared(), own, &rules());
    assert_eq!(of(json!({"cpu_s": 100})), Ok(limits(Some(100), 200, 1024, 8192)));
    assert_eq!(of(json!({"wall_s": 90, "memory_mb": 64})), Ok(limits(None, 90, 64, 8192)));
    let refusal = of(json!({"wall_s": 601})).unwrap_err();
    assert!(
        refusal.starts_with("setup_config.c.setup_commands[0].limits.wall_s must"),
        "{refusal}"
    );
}

#[test]
fn a_language_is_a_key_in_any_case() {
    let block = |name| json!({"required_files": [name]});
    let blocks = json!({"Python": block("a.py"), "C": block("ignored.c"), "c": block("a.c")});
    let test = json!({"type": "dont_fail", "program_command": {"PYTHON": "python3 a.py"}});
    let config = with(one_test(test), setup(blocks));
    let read = assignment(config.clone());
    assert_eq!(read.setup.block(Language::Python).required_files, ["a.py"]);
    assert_eq!(read.setup.block(Language::C).required_files, ["a.c"]);
    let files = json!({"files": [{"filename": "a.py", "content": ""}]});
    assert_eq!(Script::default().grade(config, files).1.runs[0].line, "python3 a.py");
    assert_eq!(serde_json::from_str::<Language>(r#""Java""#).unwrap(), Language::Java);
}

#[test]
fn a_job_gets_time_to_wait_beside_the_time_of_its_commands() {
    let job_s = |submission_s, job_s| {
        Ceilings { submission_s, job_s, ..Ceilings::default() }.job_time().as_secs()
    };
    assert_eq!([job_s(600, None), job_s(10, None), job_s(1, None)], [1140, 210, 121]);
    assert_eq!(job_s(600, Some(700)), 700);
}

#[test]
fn low_ceilings_lower_the_defaults_and_refuse_what_is_above() {
    let ceilings = Ceilings {
        max_folder_mb: 128,
        max_run_s: 5,
        max_memory_mb: 64,
        max_output_kb: 9,
        submission_s: 7,
        job_s: None,
    };
    let rules = Rules { ceilings, ..rules() };
    let read = read_assignment(json!({}), &rules).unwrap();
    assert_eq!(read.criteria.base.tests[0].limits, limits(None, 5, 64, 9));
    assert_eq!(limits_of_command(json!({}), json!(null), &rules), Ok(limits(None, 5, 64, 9)));
    assert_eq!(read.time_per_submission, Duration::from_secs(7));
    let refusal = read_assignment(one_test(json!({"limits": {"output_kb": 10}})), &rules);
    assert_eq!(refusal.unwrap_err().message, "must be an integer from 1 to 9, not 10");
}

#[test]
fn templates_append_to_the_setup_in_order_what_is_not_there_yet() {
    let templates = json!([
        {"name": "lint", "setup_config": {
            "c": {
                "required_files": ["a.c", "lint.cfg", ""],
                "setup_commands": ["make", {"name": "Build", "command": "cc"}, "ls"],
            },
            "java": {"required_files": ["A.java"]},
        }},
        {"name": "docs", "setup_config": {"c": {
            "required_files": ["README", "lint.cfg"],
            "setup_commands": [{"name": "Docs", "command": "make"}],
        }}},
    ]);
    let own = json!({"assets": [{"source": "key", "target": "/a"}], "c": {
        "required_files": ["a.c", "a.c"],
        "setup_commands": ["make", "make", {"command": "cc", "name": "Build"}, {"command": "ls"}],
    }});
    let config =
        json!({"template_name": "docs,lint,stub", "setup_config": own, "templates": templates});
    let merged = assignment(config).setup;

    let block = merged.block(Language::C);
    assert_eq!(block.required_files, ["a.c", "a.c", "README", "lint.cfg"]);
    let commands = block.commands.iter().map(|it| it.name.as_ref().unwrap_or(&it.line));
    // The two `ls` are different JSON values; the order of keys makes no difference to `Build`.
    assert_eq!(commands.collect::<Vec<_>>(), ["make", "make", "Build", "ls", "Docs", "ls"]);
    assert_eq!(merged.block(Language::Java).required_files, ["A.java"]);
    assert!(!merged.blocks.contains_key(&Language::Cpp));
    assert_eq!(merged.assets.len(), 1);

    let alone = assignment(json!({"template_name": "stub,docs", "templates": templates})).setup;
    assert!(alone.has_required_files() && alone.has_commands());
}

#[test]
fn merging_any_setups_keeps_the_assignments_own_first_and_adds_each_new_value_once() {
    for seed in 0..200 {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let mut some = |from: usize| {
            Vec::from_iter(
                (0..rng.usize(..5)).map(|_| ["", "a", "b", "c", "d"][rng.usize(from..5)]),
            )
        };
        let (own, added) = (some(1), [some(0), some(0), some(0)]);
        let block = |values: &Vec<&str>| {
            let commands = Vec::from_iter(values.iter().filter(|line| !line.is_empty()));
            json!({"c": {"required_files": values, "setup_commands": commands}})
        };
        // The second three add nothing.
        let template =
            |n: usize| json!({"name": n.to_string(), "setup_config": block(&added[n % 3])});
        let setup = assignment(json!({
            "template_name": "stub,0,1,2,3,4,5",
            "templates": Vec::from_iter((0..6).map(template)),
            "setup_config": block(&own),
        }))
        .setup;

        let new =
            added.concat().into_iter().filter(|value| !value.is_empty() && !own.contains(value));
        let expected =
            [own.clone(), Vec::from_iter(indexmap::IndexSet::<_>::from_iter(new))].concat();
        let merged = setup.block(Language::C);
        assert_eq!(merged.required_files, expected, "seed {seed}");
        assert_eq!(
            Vec::from_iter(merged.commands.iter().map(|it| &it.line)),
            expected,
            "seed {seed}"
        );
        assert_eq!(setup.blocks.len(), 1);
    }
}

#[test]
fn a_rubric_is_accepted_up_to_each_limit_and_refused_beyond_it() {
    let many = |count| only_tests(json!(vec![fixed("t", 0.0, 1.0); count]));
    let deep = |depth| {
        let leaf = json!({"subject_name": "s", "weight": 1, "tests": [fixed("t", 0.0, 1.0)]});
        let base = (0..depth)
            .fold(leaf, |inner, _| json!({"subject_name": "s", "weight": 1, "subjects": [inner]}));
        json!({"criteria_config": {"base": base}})
    };
    let searching = |pattern: String| {
        only_tests(
            json!([{"name": "expect_file_artifact", "program_command": "CMD", "artifact_path": "a",
                           "match_mode": "regex", "expected_content": pattern}]),
        )
    };
    for (within, beyond, refusal) in [
        (many(5000), many(5001), "the limit of 5000 tests"),
        (deep(32), deep(33), "more than 32 subjects deep"),
        (searching("a".repeat(64 << 10)), searching("a".repeat(65 << 10)), "longer than 64 KiB"),
        (searching(r"\d{100}".into()), searching("((a{999}){999}){999}".into()), "size limit"),
    ] {
        assignment(within);
        let found = read_assignment(beyond, &rules()).unwrap_err().to_string();
        assert!(found.contains(refusal), "{found}");
    }
}
