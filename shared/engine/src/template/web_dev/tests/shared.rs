//! Tests what holds for every web test type: files, parameters, limits and reports.

use std::sync::Arc;

use base64::Engine;
use serde_json::{Map, Value, json};

use super::{assert_projects, config, handed_in, result, test};
use crate::check::Shape;
use crate::syntax::{MAX_DEPTH, MAX_SOURCE_BYTES, TIME_BUDGET};
use crate::template::web_dev::parsed::{Cache, Document, MAX_MARKUP_BYTES};
use crate::template::web_dev::{Arguments, Query, TEMPLATE, WebTest, javascript};
use crate::testing::{assert_in_order, read_assignment, rules, with};
use crate::text::locale::Locale;
use crate::verdict::Fault;

#[test]
fn without_a_file_the_first_of_its_kind_is_read() {
    assert_projects(
        test("check_no_inline_styles", json!({"file": "all"})),
        &[
            (100, &[("a.md", "<p style>"), ("z.HTM", ""), ("b.html", "<p style>")]),
            (0, &[("a.md", "")]),
        ],
    );
    assert_projects(
        test("check_media_queries", json!({})),
        &[
            (100, &[("a.html", ""), ("b.Css", "@media a{}")]),
            (0, &[("a.html", "<style>@media a{}</style>")]),
        ],
    );
    assert_projects(
        test("count_global_vars", json!({})),
        &[(100, &[("a.json", "var a"), ("b.mjs", "")]), (100, &[("b.cjs", "")])],
    );
    assert_projects(test("count_global_vars", json!({"file": "a.js"})), &[(0, &[("A.js", "")])]);
}

#[test]
fn scope_and_changed_lines_play_no_part() {
    let file = json!({"filename": "a.html", "content": "<nav>", "changed_lines": []});
    let body = json!({"language": "c", "files": [file], "evaluation_scope": {"scoped_files": []}});
    assert_eq!(result(&test("uses_semantic_tags", json!({})), body).score, 100.0);
}

#[test]
fn other_encodings_are_read() {
    let utf_16 = "\u{feff}f('é'); go()".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [b"f('\xe9'); go() // \xe3".to_vec(), utf_16] {
        let content = base64::prelude::BASE64_STANDARD.encode(bytes);
        let file = json!({"filename": "a.js", "content": content, "encoding": "base64"});
        let body = json!({"language": "c", "files": [file]});
        assert_eq!(result(&test("js_uses_feature", json!({"feature": "go("})), body).score, 100.0);
    }
}

#[test]
fn a_missing_or_mistyped_parameter_is_refused_by_name() {
    for (kind, parameters, refusal) in [
        ("has_tag", json!({}), "tag is required"),
        ("has_tag", json!({"tag": 1}), "tag must be a string or a list"),
        ("has_tag", json!({"tag": ["a", 1]}), "tag[1] must be a string"),
        (
            "has_tag",
            json!({"tag": "a", "required_count": "2"}),
            "required_count must be an integer",
        ),
        ("count_global_vars", json!({"max_allowed": 1.5}), "max_allowed must be an integer"),
        ("has_class", json!({"class_names": "a"}), "class_names must be a list"),
        ("check_head_details", json!({"detail_tag": ["a"]}), "detail_tag must be a string"),
        ("has_no_js_framework", json!({"js_file": true}), "js_file must be a string"),
    ] {
        let refused = read_assignment(config(test(kind, parameters)), &rules()).unwrap_err();
        assert_in_order(&refused.to_string(), &[refusal]);
    }
}

#[test]
fn results_show_the_declared_parameters() {
    for (kind, given, shown) in [
        ("has_tag", json!({"tag": ["A"], "other": 1}), json!({"tag": ["A"], "required_count": 0})),
        ("css_uses_property", json!({"prop": "a"}), json!({"prop": "a", "value": ""})),
        (
            "has_style",
            json!({"style": "a", "count": 2}),
            json!({"style": "a", "required_count": 2}),
        ),
        ("check_id_selector_over_usage", json!({"max_allowed": 1}), json!({})),
        ("has_no_js_framework", json!({"js_file": "a"}), json!({})),
        ("count_unused_css_classes", json!({"css_file": "a"}), json!({})),
    ] {
        assert_eq!(json!(result(&test(kind, given), handed_in(&[("a", "")])).parameters), shown);
    }
}

#[test]
fn every_test_type_has_its_texts_and_names_a_missing_file() {
    assert_eq!(TEMPLATE.tests.len(), 36);
    for kind in TEMPLATE.tests {
        let value = |shape| match shape {
            Shape::Integer => json!(1),
            Shape::Texts => json!(["a"]),
            _ => json!("a"),
        };
        let given =
            Map::from_iter(kind.parameters.iter().map(|it| (it.name.into(), value(it.shape))));
        let test = with(test(kind.name, Value::Object(given)), json!({"file": "gone.txt"}));
        for locale in ["en", "pt_br"] {
            let result = result(&test, with(handed_in(&[("a", "")]), json!({"locale": locale})));
            assert!(
                result.score == 0.0 && result.report.contains("`gone.txt`"),
                "{}",
                result.report
            );
        }
    }
}

#[test]
fn a_report_gives_the_counts_and_the_places() {
    let files = [
        ("a.html", "<ul class=x>\n<li>\n</ul><script\n>\nnew Vue()</script>"),
        ("a.css", "/*\n*/.x {}\n.y, .y {float:left}"),
        ("a.js", "/*\n*/\nlet a = [\n]"),
    ];
    let both = json!({"html_file": "a.html", "css_file": "a.css"});
    for (kind, parameters, parts) in [
        (
            "has_tag",
            json!({"tag": "li", "required_count": 3}),
            &["`a.html`", "`li`", "Found: 1. Needed: 3."][..],
        ),
        ("has_tag", json!({"tag": "`\n[a](b)"}), &["`` ` [a](b) ``"]),
        ("check_no_unclosed_tags", json!({}), &["Found: 1. Allowed: 0.", "- Line 2: `<li>`"]),
        ("count_over_usage", json!({"text": "float"}), &["- Line 3: `float`"]),
        ("css_uses_property", json!({"prop": "float"}), &["declarations of `float`."]),
        ("count_global_vars", json!({}), &["- Line 3: `let a = [`"]),
        ("has_no_js_framework", both.clone(), &["- `a.html`, line 5: `new Vue`"]),
        ("count_unused_css_classes", both, &["Found: 1.", "- `a.css`, line 3: `.y`"]),
    ] {
        assert_in_order(&result(&test(kind, parameters), handed_in(&files)).report, parts);
    }
}

#[test]
fn a_report_stays_small() {
    let page = format!("<{}>", "a".repeat(1000)).repeat(50);
    let report =
        result(&test("check_no_unclosed_tags", json!({})), handed_in(&[("a.html", &page)])).report;
    assert!(report.len() < 2000 && report.contains("And 40 more."), "{report}");
}

#[test]
fn a_file_beyond_the_limits_passes_no_forbidding_test() {
    let (markup, code) = (" ".repeat(MAX_MARKUP_BYTES + 1), ";".repeat(MAX_SOURCE_BYTES + 1));
    let deep = format!("{}{}", "[".repeat(MAX_DEPTH), "]".repeat(MAX_DEPTH));
    for (kind, content, cause) in [
        ("check_no_inline_styles", &markup, "4 MiB"),
        ("check_id_selector_over_usage", &markup, "4 MiB"),
        ("count_global_vars", &code, "1 MiB"),
        ("count_global_vars", &deep, "levels deep"),
        ("has_no_js_framework", &format!("<script>{code}"), "1 MiB"),
    ] {
        let test = test(kind, json!({"file": "a", "html_file": "a"}));
        let result = result(&test, handed_in(&[("a", content)]));
        assert!(result.score == 0.0 && result.report.contains(cause), "{}", result.report);
    }
}

fn script() -> Document {
    Document { name: "a.js".to_owned(), content: "f()".into() }
}

#[test]
fn a_file_is_parsed_once() {
    let mut cache = Cache::default();
    let [first, second] = [(); 2].map(|()| cache.script(&script()).ok().unwrap());
    assert!(Arc::ptr_eq(&first, &second));
}

#[test]
fn running_out_of_time_is_our_fault() {
    let mut cache = Cache::default();
    cache.time_on_scripts = TIME_BUDGET;
    let test = WebTest {
        name: "js_uses_query_string_parsing",
        query: Query::JavaScript(javascript::queries::js_uses_query_string_parsing),
        arguments: Arguments::default(),
        target: None,
    };
    assert_eq!(test.mark(&[script()], &mut cache, Locale::En).unwrap_err().fault, Fault::Platform);
}
