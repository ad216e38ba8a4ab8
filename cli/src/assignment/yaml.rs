//! YAML, without the conversions that would change what a program is to print.

use anyhow::bail;
use serde_json::Value;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

/// What is typed to a program or expected of it, where `null` or `#1` is meant as text.
const TEXT_KEYS: [&str; 7] =
    ["expected_output", "expected_content", "stdin", "inputs", "input", "user_input", "value"];

/// `yes` and `007` are things that programs print, so they stay text.
pub fn parse(yaml: &str) -> anyhow::Result<Value> {
    let mut follows_text_key = false;
    for (event, span) in Parser::new_from_str(yaml).map_while(Result::ok) {
        let is_text = std::mem::take(&mut follows_text_key);
        let Event::Scalar { value, style, .. } = event else { continue };
        follows_text_key = !is_text && TEXT_KEYS.contains(&&*value);
        let (line, is_plain) = (span.start.line(), matches!(style, ScalarStyle::Plain { .. }));
        if is_plain && loses_its_spelling(&value) {
            bail!("line {line}: YAML reads {value} as a number: put it in quotes");
        } else if is_plain && is_text && ["", "~", "null"].contains(&&*value.to_lowercase()) {
            bail!("line {line}: YAML reads this as no value: put the text in quotes");
        }
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        allow_numeric_underscores: false,
        with_snippet: false,
    };
    Ok(serde_saphyr::from_str_with_options(yaml, options)?)
}

fn loses_its_spelling(scalar: &str) -> bool {
    let unsigned = scalar.trim_start_matches(['+', '-']).to_ascii_lowercase();
    let in_base = |(prefix, radix)| {
        unsigned.strip_prefix(prefix).is_some_and(|it| u128::from_str_radix(it, radix).is_ok())
    };
    let signed_for_nothing =
        scalar == "-0" || scalar.starts_with('+') && scalar.parse::<u128>().is_ok();
    signed_for_nothing || [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_base)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn yaml_keeps_what_a_program_would_print_as_it_was_typed() {
        let json =
            parse("a: [yes, no, 007, 1_000, 12:30, 2026-01-02, -5, true]\r\nb: |\r\n  x\r\n");
        let expected = r#"{"a":["yes","no","007","1_000","12:30","2026-01-02",-5,true],"b":"x\n"}"#;
        assert_eq!(json.unwrap().to_string(), expected);
    }

    #[test]
    fn a_number_whose_spelling_would_be_lost_is_refused_with_its_line() {
        for number in ["0x1F", "-0b101", "0o17", "+5", "-0"] {
            let refusal = parse(&format!("a: '{number}'\nb: {number}")).unwrap_err();
            assert!(refusal.to_string().starts_with(&format!("line 2: YAML reads {number} ")));
        }
    }

    #[test]
    fn an_expected_text_that_yaml_reads_as_nothing_is_refused() {
        for text in ["NULL", "null", "~", "#1"] {
            let refusal = parse(&format!("expected_output: {text}\n")).unwrap_err();
            assert!(refusal.to_string().contains("put the text in quotes"), "{text}");
            assert!(parse(&format!("expected_output: '{text}'\nbonus: {text}\n")).is_ok());
        }
    }
}
