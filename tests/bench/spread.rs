//! Sums up several measurements of one thing by their median and their range.

use std::fmt;

pub struct Spread(Vec<f64>);

impl Spread {
    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    pub fn quantile(&self, share: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * share).round() as usize]
    }
}

impl FromIterator<f64> for Spread {
    fn from_iter<T: IntoIterator<Item = f64>>(values: T) -> Self {
        let mut values = Vec::from_iter(values);
        values.sort_by(f64::total_cmp);
        Self(values)
    }
}

/// Shows the median, and then the range in brackets.
impl fmt::Display for Spread {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = out.precision().unwrap_or(2);
        let [median, least, most] = [0.5, 0.0, 1.0].map(|share| self.quantile(share));
        let text = format!("{median:.decimals$} ({least:.decimals$}–{most:.decimals$})");
        write!(out, "{text:>0$}", out.width().unwrap_or_default())
    }
}
