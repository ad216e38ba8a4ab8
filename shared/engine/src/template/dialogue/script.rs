//! Reads a dialogue's steps, and holds what a program printed against them.

use crate::input::format::*;
use crate::input::json::{Field, Invalid};
use crate::text::words::without_terminal_codes;

const MAX_STEPS: usize = 500;
/// A terminal drops what is typed beyond 4095 bytes of one line.
const MAX_TYPED_BYTES: usize = 4000;

/// A dialogue, as turns. Every turn but the last ends with a line that is typed.
#[derive(Debug)]
pub struct Script {
    pub turns: Vec<Turn>,
    pub ignores_case: bool,
}

#[derive(Debug, Default)]
pub struct Turn {
    expected: Vec<String>,
    typed: Option<String>,
}

/// The first thing that has yet to happen in a dialogue.
#[derive(Debug, PartialEq, Eq)]
pub enum Shortfall<'a> {
    Unprinted(&'a str),
    Unread(&'a str),
}

json_object! {
    struct DialogueStep {
        /// A text that the program must print next. Anything may stand around it.
        expect: Option<String> = optional(string_or_digits()),
        /// A line to type, without its newline.
        typed as "type": Option<String> = optional(string_or_digits().then(one_line)),
    }
}

fn one_line(line: String, field: &Field) -> Result<String, Invalid> {
    let line = line.strip_suffix('\n').unwrap_or(&line);
    if line.contains(|letter: char| letter.is_control() && letter != '\t') {
        return Err(field.invalid("must be one line, without control characters"));
    } else if line.len() > MAX_TYPED_BYTES {
        return Err(field.invalid(format!("is longer than {MAX_TYPED_BYTES} bytes")));
    }
    Ok(line.to_owned())
}

impl Script {
    pub fn format<'a>() -> Format<'a, Self> {
        let step = DialogueStep::format().then(|step, field| match (&step.expect, &step.typed) {
            (None, None) => Err(field.invalid("must have `expect` or `type`")),
            _ => Ok(step),
        });
        list(step).then(|steps, field| {
            if !(1..=MAX_STEPS).contains(&steps.len()) {
                return Err(field.invalid(format!("must have 1 to {MAX_STEPS} entries")));
            }
            let (mut turns, mut turn) = (Vec::new(), Turn::default());
            for DialogueStep { expect, typed } in steps {
                turn.expected.extend(expect.map(|text| text.trim().to_owned()));
                if typed.is_some() {
                    turns.push(Turn { typed, ..std::mem::take(&mut turn) });
                }
            }
            turns.push(turn);
            Ok(Self { turns, ignores_case: false })
        })
    }

    /// Looks at the last turn that was reached, since each earlier one was complete when it ended.
    pub fn shortfall(&self, printed: &[Vec<u8>]) -> Option<Shortfall<'_>> {
        let Turn { expected, typed } = &self.turns[printed.len() - 1];
        let output = self.comparable(&self.shown(printed, printed.len() - 1));
        let mut from = 0;
        for text in expected {
            match end_of_match(&output, from, &self.comparable(text)) {
                Some(end) => from = end,
                None => return Some(Shortfall::Unprinted(text)),
            }
        }
        typed.as_deref().map(Shortfall::Unread)
    }

    /// Returns what a person would have seen: the output, with each typed line in its place.
    pub fn screen(&self, printed: &[Vec<u8>]) -> String {
        let mut screen = self.shown(printed, 0);
        for turn in 1..printed.len() {
            screen += self.turns[turn - 1].typed.as_deref().unwrap_or_default();
            screen += "\n";
            screen += &self.shown(printed, turn);
        }
        screen
    }

    /// Returns one turn's output without the terminal's codes for colours and for the cursor.
    fn shown(&self, printed: &[Vec<u8>], turn: usize) -> String {
        let mut text = without_terminal_codes(&String::from_utf8_lossy(&printed[turn]));
        // A line editor, such as Node's, echoes what is typed. Unlike the program, it ends with CRLF.
        if let Some(typed) = turn.checked_sub(1).and_then(|last| self.turns[last].typed.as_ref()) {
            text = text.replacen(&format!("{typed}\r\n"), "", usize::from(text.starts_with(typed)));
        }
        text.replace("\r\n", "\n")
    }

    /// Makes each run of white space one space.
    fn comparable(&self, text: &str) -> String {
        let text = Vec::from_iter(text.split_whitespace()).join(" ");
        if self.ignores_case { text.to_lowercase() } else { text }
    }
}

/// Finds `wanted` where it is not a part of a longer word or number, so that `5` is not in `-5.2`.
fn end_of_match(output: &str, from: usize, wanted: &str) -> Option<usize> {
    let continues = |edge: Option<char>, next: Option<char>, beyond: Option<char>| {
        let (Some(edge), Some(next)) = (edge, next) else { return false };
        // Scripts that have no spaces between their words have no letter case either.
        let is_in_words = |it: char| it.is_ascii_digit() || it.is_lowercase() || it.is_uppercase();
        let is_fraction = ".,".contains(next) && beyond.is_some_and(|it| it.is_ascii_digit());
        match edge.is_ascii_digit() {
            true => next.is_ascii_digit() || is_fraction,
            false => is_in_words(edge) && is_in_words(next),
        }
    };
    let starts = output[from..].match_indices(wanted).map(|(at, _)| from + at);
    starts.map(|start| (start, start + wanted.len())).find_map(|(start, end)| {
        let (mut before, mut after) = (output[..start].chars().rev(), output[end..].chars());
        let (first, previous, earlier) = (wanted.chars().next(), before.next(), before.next());
        let is_negated = first.is_some_and(|it| it.is_ascii_digit())
            && previous == Some('-')
            && !earlier.is_some_and(char::is_alphanumeric);
        let is_part = is_negated
            || continues(first, previous, earlier)
            || continues(wanted.chars().next_back(), after.next(), after.next());
        (!is_part).then_some(end)
    })
}
