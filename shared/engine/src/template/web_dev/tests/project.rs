//! Tests the test types that read several files.

use serde_json::json;

use super::{assert_projects, test};

#[test]
fn names_are_compared_exactly() {
    assert_projects(
        test("check_project_structure", json!({"expected_structure": "a/b.txt"})),
        &[
            (100, &[("c", ""), ("a/b.txt", "")]),
            (0, &[("b.txt", ""), ("A/b.txt", ""), ("c/a/b.txt", "")]),
        ],
    );
    assert_projects(
        test("check_dir_exists", json!({"dir_path": "img//"})),
        &[(100, &[("img/a/b", "")]), (0, &[("img", ""), ("imgs/a", ""), ("a/img/b", "")])],
    );
}

#[test]
fn a_named_file_hides_the_others() {
    let in_one_file = test("check_dir_exists", json!({"dir_path": "img", "file": "a"}));
    assert_projects(in_one_file, &[(0, &[("a", ""), ("img/b", "")])]);
    let in_one_file = test("has_no_js_framework", json!({"js_file": "b", "file": "a"}));
    assert_projects(in_one_file, &[(100, &[("a", ""), ("b", "new Vue()")]), (0, &[("b", "")])]);
}

#[test]
fn frameworks_are_found_in_scripts_and_their_addresses() {
    assert_projects(
        test("has_no_js_framework", json!({"html_file": "page", "js_file": "code"})),
        &[
            (100, &[("other.js", "new Vue()")]),
            (
                100,
                &[(
                    "page",
                    "new Vue <a href=vue.js><!-- <script src=vue.js> --><script>// new Vue</script>",
                )],
            ),
            (100, &[("page", "<script src=preact.js></script><script src=Vue.js></script>")]),
            (100, &[("code", "import a from 'reactive'; renew Vue /* react-dom */; f('vue')")]),
            (0, &[("page", "<script src=//example.org/vue.global.js></script>")]),
            (0, &[("page", "<script>/*</script><script>Vue.createApp(a<b)</script>")]),
            (0, &[("page", "<script type=module>import {h} from 'vue'")]),
            (0, &[("code", "const a = require('react/jsx-runtime')")]),
            (0, &[("code", "import {A} from '@angular/core'")]),
        ],
    );
}

#[test]
fn every_selected_class_must_be_on_the_page() {
    let page = ("page", "<p class='a b-2 -c sm:d ação'>");
    assert_projects(
        test("count_unused_css_classes", json!({"html_file": "page", "css_file": "sheet"})),
        &[
            (
                100,
                &[
                    page,
                    ("sheet", r"p.a.b-2>.-c, .sm\:d, .ação, [x=.y] {top:.5em; src:a.b} /* .z{} */"),
                ],
            ),
            (100, &[page, ("sheet", "@layer x.y {@keyframes k {1.5% {}}}")]),
            (0, &[page, ("sheet", ".A {}")]),
            (0, &[page, ("sheet", ".-1 {}")]),
            (0, &[page, ("sheet", "@media print {.a {:not(._z) {}}}")]),
            (0, &[page]),
            (0, &[page, ("sheet", "")]),
            (100, &[page, ("sheet", "\n")]),
            (100, &[("page", "<p class=''>")]),
            (100, &[("sheet", "p {}")]),
            (0, &[("sheet", ".a {}")]),
            (0, &[("page", "")]),
        ],
    );
}
