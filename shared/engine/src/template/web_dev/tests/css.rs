//! Tests the test types that read a stylesheet.

use serde_json::json;

use super::assert_scores;

#[test]
fn declarations_are_whole_and_stand_in_a_block() {
    assert_scores(
        "has_style",
        json!({"style": "Top", "count": 4}),
        &[
            (100, "a{TOP:0}@layer x{b{top /**/ : 0; &:hover{top:0}}}c{top:0"),
            (50, "a{top:calc(1px; top:0}"),
            (25, "}} a{top:0} top:0;"),
            (0, "a{margin-top:0; top: ; top:/*0*/; to/**/p:0; top:hover{} /* top:0; */}"),
            (0, "a{content:';top:0;'; src:url(data:a;top:0;)}"),
        ],
    );
}

#[test]
fn a_value_is_searched_within_its_declaration() {
    assert_scores(
        "css_uses_property",
        json!({"prop": "MARGIN", "value": "0  Auto"}),
        &[
            (100, "a{margin: 10\n\tAUTO}"),
            (100, "a{margin:0/**/auto}"),
            (0, "a{margin:0;padding:0 auto;scroll-margin:0 auto}"),
        ],
    );
    assert_scores(
        "css_uses_property",
        json!({"prop": "font", "value": "lato"}),
        &[(100, "a{font:'Lato'}")],
    );
    assert_scores(
        "css_uses_property",
        json!({"prop": "gap"}),
        &[(100, "a{gap:0}"), (0, "a{gap:}")],
    );
}

#[test]
fn text_is_counted_outside_comments_unless_it_opens_one() {
    assert_scores(
        "count_over_usage",
        json!({"text": "aa", "max_allowed": 1}),
        &[(100, "aaa AA a/**/a /* aa"), (0, "aa{content:'/* aa */'}"), (0, "aa{src:url(/*aa*/)}")],
    );
    assert_scores(
        "count_over_usage",
        json!({"text": "/* old"}),
        &[(100, "/* new */"), (0, "/* old */")],
    );
}

#[test]
fn ids_count_only_in_selectors() {
    assert_scores(
        "check_id_selector_over_usage",
        json!({"max_allowed": 1}),
        &[
            (100, "#a, #1, #-b, [href=#c], [d='#e]#f'] /* #g */ {color:#fff}"),
            (100, "@supports (color:#fff) {#a{}} @scope (#b) {}"),
            (0, "#a, #a {}"),
            (0, "@layer x {p {top:0; :not(#_a) {} #ícone {}}}"),
        ],
    );
}

#[test]
fn a_relative_unit_follows_a_number_in_a_value() {
    for value in ["-.5EM", "2rem", "calc(1px + 5%)", "1e2vh", "0 3vw"] {
        assert_scores("uses_relative_units", json!({}), &[(100, &format!("a{{top:{value}}}"))]);
    }
    assert_scores(
        "uses_relative_units",
        json!({}),
        &[
            (0, "em{top:1vmin 2dvh 3ems 4 em var(--a1em) '5em' url(6em)}"),
            (0, "a{//top:1em;\n// left:2em;\n}"),
            (0, "@media (width:9em){} @keyframes k{50%{top:0}}"),
        ],
    );
}

#[test]
fn a_media_rule_needs_a_query_and_a_block() {
    assert_scores(
        "check_media_queries",
        json!({}),
        &[
            (100, "@MEDIA(hover){}"),
            (100, "a{top:0; /**/ @media print{}}"),
            (0, "@media /**/ {} @media print; @media-x a{} a{content:'@media b{'}"),
        ],
    );
}

#[test]
fn flexbox_is_told_by_declarations() {
    assert_scores(
        "check_flexbox_usage",
        json!({}),
        &[
            (100, "a{display:FLEX!important}"),
            (100, "a{display: inline-flex ! important}"),
            (100, "a{flex:1}"),
            (100, "a{flex-wrap:wrap}"),
            (0, ".flex-row{display:flexbox;align-items:flex-end;--flex-gap:0}"),
        ],
    );
}

#[test]
fn depth_is_no_trouble() {
    let sheet = format!("{}top:{}1em", "a{".repeat(10_000), "calc(".repeat(10_000));
    assert_scores("uses_relative_units", json!({}), &[(100, &sheet)]);
}
