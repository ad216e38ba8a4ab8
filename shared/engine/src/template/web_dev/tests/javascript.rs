//! Tests the test types that read a script.

use serde_json::json;

use super::assert_scores;

#[test]
fn a_feature_counts_in_strings_but_not_in_comments() {
    assert_scores(
        "js_uses_feature",
        json!({"feature": "submit"}),
        &[
            (100, "on('submit')"),
            (100, "go('https://a/submit')"),
            (100, "go(`/* submit */`)"),
            (100, "if (( submit"),
            (0, "Submit() // submit é\n/* submit */ sub/**/mit"),
        ],
    );
    assert_scores(
        "js_uses_feature",
        json!({"feature": "/**"}),
        &[(100, "/** Doc */"), (0, "/* a */")],
    );
    assert_scores("js_uses_feature", json!({"feature": "// by"}), &[(100, "// by Ana")]);
}

#[test]
fn a_forbidden_name_counts_whole_and_in_code() {
    assert_scores(
        "uses_forbidden_method",
        json!({"method": "eval"}),
        &[
            (100, "evaluate(medieval, $eval, eval_, eval2, evalé, Eval) // eval"),
            (100, r#"f('eval', "\"eval", `eval ${1} eval`, /eval/)"#),
            (0, "self.eval"),
            (0, "`a ${eval(b)}`"),
            (0, "function ( { eval(a)"),
        ],
    );
    assert_scores(
        "uses_forbidden_method",
        json!({"method": ".write("}),
        &[(0, "document.write(a)")],
    );
    assert_scores("uses_forbidden_method", json!({"method": "on('x')"}), &[(0, "on('x')")]);
    assert_scores("uses_forbidden_method", json!({"method": "a.a"}), &[(0, "data.a.a")]);
}

#[test]
fn globals_are_statements_at_the_top_level() {
    assert_scores(
        "count_global_vars",
        json!({"max_allowed": 1}),
        &[
            (
                100,
                "let a, b;\nfor (var i;;) {}\n{ let c }\nexport function f() {\nvar d }\n// var e",
            ),
            (0, "var a; export const b = 1"),
        ],
    );
}

#[test]
fn a_query_string_is_read_in_code() {
    assert_scores(
        "js_uses_query_string_parsing",
        json!({}),
        &[
            (100, "new URLSearchParams(a)"),
            (100, "f(location.search)"),
            (100, "url.searchParams"),
            (0, "searchParams('location.search') // URLSearchParams"),
        ],
    );
}

#[test]
fn each_dot_before_a_listed_name_counts_once() {
    let parameters = json!({"methods": ["append", "appendChild", "inner"], "required_count": 4});
    assert_scores(
        "js_uses_dom_manipulation",
        parameters,
        &[
            (75, "a.appendChild(b)?.append(c); a.innerText = 1"),
            (0, "append(a. append, '.append') /* .append */"),
        ],
    );
}

#[test]
fn the_best_declared_array_counts_its_own_objects() {
    assert_scores(
        "js_has_json_array_with_id",
        json!({"required_key": "sku", "min_items": 4}),
        &[
            (100, r#"function f() { let a = [{sku: []}, {'sku': 2}, /**/ {"sku": 3}, {sku}] }"#),
            (50, "var a = [{sku}], b = [{sku}, {sku, sku}], c = [{sku}]"),
            (0, "const a = [[{sku}], {b: {sku}}, {[sku]: 1}, {b: sku}, {skus}, 'sku']"),
        ],
    );
    assert_scores(
        "js_has_json_array_with_id",
        json!({"required_key": "sku"}),
        &[(100, "let a = []"), (0, "a = [{sku}]; let b = f([{sku}]), [c] = [{sku}]")],
    );
}
