//! Tests the test types that read a page.

use serde_json::json;

use super::assert_scores;

#[test]
fn tags_count_as_written_and_in_any_case() {
    assert_scores(
        "has_tag",
        json!({"tag": "EM", "required_count": 3}),
        &[
            (100, "<em><Em/><EM><em>"),
            (66, "<textarea><em></textarea><title><em></title>"),
            (33, "<script src=a.js /><em>"),
            (33, "<style>/*<em>*/</STYLE ><em><script>'<em></p>'</script><!-- <em> -->"),
            (0, "&lt;em&gt; <embed> <b title='<em>'> <script><em>"),
        ],
    );
    assert_scores(
        "has_tag",
        json!({"tag": ["dt", "DD", "dd"], "required_count": 4}),
        &[(50, "<dt><dd>")],
    );
    assert_scores(
        "has_tag",
        json!({"tag": "i", "required_count": 100}),
        &[(57, &"<i>".repeat(57))],
    );
    assert_scores("has_tag", json!({"tag": "i"}), &[(100, "")]);
    assert_scores("has_tag", json!({"tag": "i", "required_count": -2}), &[(100, "")]);
    assert_scores(
        "has_forbidden_tag",
        json!({"tag": ["font", "Blink"]}),
        &[(100, "<!-- <font> --></font>"), (0, "<blink>")],
    );
    assert_scores(
        "uses_semantic_tags",
        json!({}),
        &[(100, "<aside>"), (40, "<header><main><footer>")],
    );
}

#[test]
fn attributes_count_even_when_empty() {
    assert_scores(
        "has_attribute",
        json!({"attribute": "tabIndex", "required_count": 4}),
        &[(75, "<a tabindex><b TABINDEX=''><i tabindex=1 tabindex=2></i tabindex=3>")],
    );
    assert_scores(
        "check_no_inline_styles",
        json!({}),
        &[(100, "<style></style><p data-style=a>"), (0, "<p style>")],
    );
    assert_scores(
        "check_all_images_have_alt",
        json!({}),
        &[(100, "<p>"), (25, "<img alt=Cat><img alt='&#32;'><img alt><img>")],
    );
}

#[test]
fn values_keep_their_case_unless_html_ignores_it() {
    for (attribute, value, score, page) in [
        ("title", "R&D", 100, "<a title=no><a title=R&amp;D>"),
        ("title", "R&D", 0, "<a title=r&amp;d><b title=R&amp;D><a title='R&D lab'>"),
        ("TYPE", "Text/Plain", 100, "<a type=text/PLAIN>"),
        ("class", "big", 100, "<a class='red big'>"),
        ("class", "big", 0, "<a class='Big bigger'>"),
        ("class", "red big", 100, "<a class=' red\n big '>"),
        ("class", "red big", 0, "<a class='red big wide'>"),
        ("rel", "next", 100, "<a rel='help NEXT'>"),
        ("download", "", 100, "<a download>"),
        ("download", "", 0, "<a><a download=cv>"),
    ] {
        let parameters = json!({"tag": "A", "attribute": attribute, "value": value});
        assert_scores("check_attribute_and_value", parameters, &[(score, page)]);
    }
}

#[test]
fn a_class_pattern_covers_the_word_and_only_its_stars_are_special() {
    let patterns = ["m*-*-x", "tab*", "tab-on", "a.b+", "on*no"];
    assert_scores(
        "has_class",
        json!({"class_names": patterns, "required_count": 4}),
        &[
            (100, "<p class='m--x mt-2-x-x tab'><p class=tab>"),
            (50, "<p class='tab-on a.b+'>"),
            (0, "<p class='m-x stab Tab axbb ono m--xl' id=tab>"),
        ],
    );
}

#[test]
fn nothing_is_implied_and_an_end_tag_closes_all_inside_it() {
    assert_scores(
        "check_tag_not_inside",
        json!({"child_tag": "P", "parent_tag": "p"}),
        &[
            (100, "<p></p><p/><p>"),
            (100, "<div><p><b></div><p>"),
            (0, "<p>one<p>two"),
            (0, "<p></p><p></div><b><p>"),
            (0, "<div><p><div></div><p>"),
        ],
    );
    assert_scores(
        "check_tag_not_inside",
        json!({"child_tag": "b", "parent_tag": "img"}),
        &[(100, "<img><b></img>")],
    );
    assert_scores(
        "check_head_details",
        json!({"detail_tag": "META"}),
        &[(100, "<head><noscript><meta>"), (0, "<meta>"), (0, "<head></head><head><meta></head>")],
    );
    assert_scores(
        "check_html_direct_children",
        json!({}),
        &[
            (100, "<html>text<body><p></body><head></head></html><p>"),
            (0, "<head></head><body></body>"),
            (0, "<html><head><body>"),
            (0, "<html><body></body>"),
            (0, "<html><head></head><br><body></body>"),
        ],
    );
}

#[test]
fn end_tags_are_counted_apart_from_the_tree() {
    assert_scores(
        "check_no_unclosed_tags",
        json!({}),
        &[
            (100, "<html><head><body><wbr><path/></q><u><s></u></s>"),
            (100, "<script>if (a<b) say('<p>')</script>"),
            (0, "<dl><dt>Term</dl>"),
            (0, "</p><p>"),
            (0, "<script>"),
        ],
    );
}

#[test]
fn headings_go_down_one_level_at_a_time() {
    assert_scores(
        "check_headings_sequential",
        json!({}),
        &[(100, "<hr>"), (100, "<h4><h5><h1><h2><h9>"), (0, "<h2><h3><h1><h3>")],
    );
}

#[test]
fn linked_resources_are_told_by_their_attributes() {
    assert_scores(
        "check_css_linked",
        json!({}),
        &[
            (100, "<link rel='alternate STYLESHEET'>"),
            (0, "<link rel=stylesheets href=a.css><a rel=stylesheet>"),
        ],
    );
    for (score, page) in [
        (100, "<link href=BOOTSTRAP.css>"),
        (100, "<script src=lib/bootstrap.js></script>"),
        (0, "<a href=bootstrap><link src=bootstrap><script>bootstrap</script>"),
    ] {
        assert_scores("check_bootstrap_linked", json!({}), &[(score, page)]);
        assert_scores("check_bootstrap_usage", json!({}), &[(100 - score, page)]);
    }
}

#[test]
fn internal_links_need_their_exact_target() {
    assert_scores(
        "check_internal_links",
        json!({"required_count": 2}),
        &[
            (100, "<a href=#end><a href=#end><p id=end>"),
            (0, "<a href=#><p id=''><a href=#End><a href=end><area href=#end><p id=end>"),
        ],
    );
    assert_scores(
        "check_internal_links_to_article",
        json!({"required_count": 1}),
        &[(100, "<a href=#a><article id=a><p id=a>"), (0, "<a href=#a><p id=a><article id=a>")],
    );
    for kind in ["check_internal_links", "check_internal_links_to_article"] {
        assert_scores(kind, json!({}), &[(0, ""), (100, " ")]);
    }
}

#[test]
fn a_query_link_needs_the_path_and_a_value() {
    for (target, score, address) in [
        ("item.html", 100, "./item.html?a&amp;s%6Bu=1#top"),
        ("./item.html", 100, "item.html?sku=&sku==#"),
        ("/item.html", 100, "https://example.org:8/item.html?sku=1"),
        ("/item.html", 100, "//example.org/item.html?sku=1"),
        ("item.html", 0, "https://example.org/item.html?sku=1"),
        ("item.html", 0, "././item.html?sku=1"),
        ("item.html", 0, "item.html#?sku=1"),
        ("item.html", 0, "item.html?sku&SKU=1&sku=#1"),
    ] {
        let parameters = json!({"target_page": target, "query_param": "sku", "required_count": 1});
        let page = format!("<a href='{address}'>");
        assert_scores("link_points_to_page_with_query_param", parameters, &[(score, &page)]);
    }
}

#[test]
fn depth_and_stray_end_tags_are_no_trouble() {
    let page = format!("<i></i>{}{}<i>", "<b>".repeat(10_000), "</i>".repeat(10_000));
    assert_scores(
        "check_tag_not_inside",
        json!({"child_tag": "i", "parent_tag": "b"}),
        &[(0, &page)],
    );
}
