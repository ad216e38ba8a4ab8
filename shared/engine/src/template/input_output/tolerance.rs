//! Decides whether a number is near enough to the expected one.
//!
//! In binary floating point, 2.68 - 2.67 is more than 0.01. So numbers that are close to the edge
//! of a tolerance are compared as the decimals that they were written as.

use bigdecimal::{BigDecimal, RoundingMode};

/// Exact arithmetic gets slow on numbers with more digits, or a larger exponent, than this.
const MAX_EXACT_DIGITS: usize = 2000;

#[derive(Debug, Clone, Copy)]
pub enum Tolerance {
    Absolute(f64),
    /// A share of the expected number.
    Relative(f64),
}

/// A token that is a finite number.
#[derive(Clone, Copy)]
pub struct Number<'a> {
    text: &'a str,
    float: f64,
}

impl Tolerance {
    pub fn allows(self, expected: Number, actual: Number) -> bool {
        let allowed = match self {
            Self::Absolute(amount) => amount,
            Self::Relative(share) => share * expected.float.abs(),
        };
        let gap = (actual.float - expected.float).abs();
        let rounding = 4.0 * f64::EPSILON * (expected.float.abs() + actual.float.abs() + allowed);
        let is_clear = (gap - allowed).abs() > rounding + f64::MIN_POSITIVE;
        let exactly = if is_clear { None } else { self.allows_exactly(expected, actual) };
        exactly.unwrap_or(gap <= allowed)
    }

    /// Returns `None` if a number is too long to compare exactly.
    fn allows_exactly(self, expected: Number, actual: Number) -> Option<bool> {
        let (wanted, found) = (decimal(expected.text)?, decimal(actual.text)?);
        // The shortest spelling of a float is the one that the author typed.
        let allowed = match self {
            Self::Absolute(amount) => decimal(&format!("{amount:e}"))?,
            Self::Relative(share) => decimal(&format!("{share:e}"))? * wanted.abs(),
        };
        // Two programs that found the same float may print more or fewer of its digits.
        let is_one_float = || {
            expected.float == actual.float
                && [&wanted, &found].iter().all(|number| is_rounded_from(expected.float, number))
        };
        Some((&found - &wanted).abs() <= allowed || is_one_float())
    }
}

impl<'a> Number<'a> {
    pub fn read(text: &'a str) -> Option<Self> {
        text.parse().ok().filter(|float: &f64| float.is_finite()).map(|float| Self { text, float })
    }
}

fn decimal(text: &str) -> Option<BigDecimal> {
    let number: BigDecimal = (text.len() <= MAX_EXACT_DIGITS).then_some(text)?.parse().ok()?;
    (number.fractional_digit_count().unsigned_abs() <= MAX_EXACT_DIGITS as u64).then_some(number)
}

fn is_rounded_from(float: f64, number: &BigDecimal) -> bool {
    let places = number.normalized().fractional_digit_count();
    BigDecimal::try_from(float)
        .is_ok_and(|exact| exact.with_scale_round(places, RoundingMode::HalfEven) == *number)
}

#[cfg(test)]
mod tests {
    use super::Tolerance::{Absolute, Relative};
    use super::*;

    fn allows(tolerance: Tolerance, expected: &str, actual: &str) -> bool {
        tolerance.allows(Number::read(expected).unwrap(), Number::read(actual).unwrap())
    }

    #[test]
    fn a_tolerance_holds_at_its_edge_and_not_past_it() {
        for (tolerance, expected, at_edge, past_edge) in [
            (Absolute(0.01), "2.68", "2.67", "2.66999999999999999999"),
            (Absolute(0.1), "-.3", "-.4", "-0.4000000000000001"),
            (Absolute(0.1), "1.1", "+1.", "0.99999999999999999"),
            (Absolute(1e-9), "3e-9", "4E-9", "4.000000000000000001e-9"),
            (Absolute(0.01), "1e16", "10000000000000000.01", "10000000000000000.02"),
            (Absolute(1.0), "9007199254740992", "9007199254740993", "9007199254740994"),
            (Absolute(0.0), "9007199254740992", "9007199254740992.0", "9007199254740993"),
            (Absolute(1e300), "1.7e301", "1.8E+301", "1.8000000000000000001e301"),
            (Relative(0.1), "0.3", "0.33", "0.33000000000000001"),
            (Relative(0.01), "-1.1e-200", "-1.089e-200", "-1.0889999999999999999e-200"),
            (Relative(0.5), "0", "-0.0", "1e-400"),
            (Relative(2.0), "1e308", "-1e308", "-1.1e308"),
        ] {
            assert!(allows(tolerance, expected, at_edge), "{at_edge}");
            assert!(!allows(tolerance, expected, past_edge), "{past_edge}");
        }
    }

    #[test]
    fn the_edge_is_the_same_for_decimals_of_every_size() {
        let mut random = fastrand::Rng::with_seed(12);
        for _ in 0..2000 {
            let (digits, exponent) = (random.i64(..) >> random.u32(8..60), random.i32(-40..40));
            let (room, sign) = (random.i64(1..1000), if random.bool() { 1 } else { -1 });
            let tolerance = Absolute(format!("{room}e{exponent}").parse().unwrap());
            let off_by = |steps: i64| format!("{}e{exponent}", digits + sign * steps);
            assert!(allows(tolerance, &off_by(0), &off_by(room)), "{}", off_by(0));
            assert!(!allows(tolerance, &off_by(0), &off_by(room + 1)), "{}", off_by(0));
        }
    }

    #[test]
    fn one_float_matches_itself_however_many_digits_are_printed() {
        assert!(allows(Absolute(0.0), "0.1", "0.10000000000000001"));
        assert!(allows(Absolute(1e-6), "1234567890123.456787109", "1234567890123.4568"));
    }

    #[test]
    fn a_number_too_long_for_exact_arithmetic_is_compared_as_a_float() {
        assert!(allows(Absolute(0.5), "0.5", "1e-999999999999"));
        assert!(allows(Absolute(0.5), "0.5", &format!("1.{}", "0".repeat(100_000))));
    }
}
