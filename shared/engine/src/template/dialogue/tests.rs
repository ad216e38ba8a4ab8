//! Holds outputs against a dialogue's steps. The system tests talk to real programs.

use serde_json::{Value, json};

use super::script::{Script, Shortfall};
use crate::input::json::Field;

fn script(steps: Value) -> Result<Script, String> {
    let text = steps.to_string();
    Script::format().read(&Field::parse(text.as_bytes()).unwrap()).map_err(|it| it.to_string())
}

#[test]
fn an_expected_text_matches_whole_words_and_numbers_with_any_spacing() {
    for (expected, output, matches) in [
        ("Your name: ", "Hello!\nYour   name:", true),
        ("Sum: 5", "\x1b[1mSum:\x1b[0m 5.\n", true),
        ("5", "15 55 5.2 -5 0,5", false),
        ("5", "1-5", true),
        ("5", "5kg", true),
        ("even", "uneven", false),
        ("even", "uneven, even", true),
        ("名前", "お名前は", true),
        ("Name", "name", false),
    ] {
        let script = script(json!([{"expect": expected}])).unwrap();
        assert_eq!(script.shortfall(&[output.into()]).is_none(), matches, "{expected} in {output}");
    }
}

#[test]
fn texts_must_come_in_order_and_a_line_editors_echo_is_not_output() {
    let script = script(json!([{"type": 7}, {"expect": 7}, {"expect": "odd"}])).unwrap();
    let after = |output: &str| [b"Number? ".to_vec(), output.into()];
    assert_eq!(script.shortfall(&after("")[..1]), Some(Shortfall::Unread("7")));
    assert_eq!(script.shortfall(&after("odd 7\n")), Some(Shortfall::Unprinted("odd")));
    assert_eq!(script.shortfall(&after("7\r\nodd\n")), Some(Shortfall::Unprinted("7")));
    assert_eq!(script.shortfall(&after("7\nodd\n")), None);
    assert_eq!(script.screen(&after("7\r\n7 is odd\n")), "Number? 7\n7 is odd\n");
}

#[test]
fn a_step_that_no_terminal_could_take_is_refused() {
    for (steps, refusal) in [
        (json!([]), "1 to 500"),
        (json!([{"send": "a"}]), "[0] must have `expect` or `type`"),
        (json!([{"type": "a\nb"}]), "[0].type must be one line"),
        (json!([{"type": "a".repeat(4001)}]), "longer than 4000"),
    ] {
        assert!(script(steps).unwrap_err().contains(refusal), "{refusal}");
    }
}
