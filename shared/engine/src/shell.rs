//! Puts users' text into command lines so that it stays text.

pub fn word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

pub fn words<T: AsRef<str>>(texts: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(texts.into_iter().map(|text| word(text.as_ref()))).join(" ")
}
