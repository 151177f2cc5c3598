//! Sizes and times. Both are integers, so that totals balance exactly on every platform.

mod bounded;
mod bytes;
pub(crate) mod java;
mod time;

pub(crate) use bounded::{Bounded, Guess};
pub use bytes::Bytes;
pub use time::Time;

/// Gives an integer quantity its arithmetic. Sums and products saturate, so that absurd input meets a
/// stated limit instead of wrapping; going below zero is an accounting bug and panics in release too.
macro_rules! quantity {
    ($name:ident) => {
        impl $name {
            /// None at all.
            pub const ZERO: Self = Self(0);
            /// More than any real amount.
            pub const MAX: Self = Self(u64::MAX);

            /// Whether there is none.
            pub const fn is_zero(self) -> bool {
                self.0 == 0
            }

            /// The difference, or zero if `other` is larger.
            #[must_use]
            pub const fn saturating_sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }

            /// The product with `factor`, rounded down as the JVM's `toLong` does.
            #[must_use]
            pub fn times(self, factor: f64) -> Self {
                // The JVM has signed longs only, and they convert faster.
                Self(((self.0.min(i64::MAX as u64) as i64 as f64 * factor) as i64).max(0) as u64)
            }
        }

        impl std::ops::Add for $name {
            type Output = Self;
            #[inline]
            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl std::ops::Sub for $name {
            type Output = Self;
            #[inline]
            #[track_caller]
            fn sub(self, other: Self) -> Self {
                Self(self.0.checked_sub(other.0).expect("a quantity went below zero"))
            }
        }

        impl std::ops::Mul<u64> for $name {
            type Output = Self;
            #[inline]
            fn mul(self, factor: u64) -> Self {
                Self(self.0.saturating_mul(factor))
            }
        }

        impl std::ops::Div<u64> for $name {
            type Output = Self;
            #[inline]
            fn div(self, divisor: u64) -> Self {
                Self(self.0 / divisor)
            }
        }

        impl std::ops::AddAssign for $name {
            #[inline]
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl std::ops::SubAssign for $name {
            #[inline]
            #[track_caller]
            fn sub_assign(&mut self, other: Self) {
                *self = *self - other;
            }
        }

        impl std::iter::Sum for $name {
            fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
                items.fold(Self::ZERO, |total, item| total + item)
            }
        }
    };
}
use quantity;

/// Splits `1.5 GiB` into its number and its unit in lower case.
fn number_and_unit(text: &str) -> Option<(f64, String)> {
    let text = text.trim();
    let unit_at = text.rfind(|c: char| c.is_ascii_digit() || c == '.')? + 1;
    let number: f64 = text[..unit_at].replace('_', "").parse().ok()?;
    (number.is_finite() && number >= 0.0).then(|| (number, text[unit_at..].trim().to_lowercase()))
}

/// Three significant digits, as a reader of a report wants them.
fn rounded(value: f64) -> String {
    let decimals = match value {
        99.95.. => 0,
        9.995.. => 1,
        _ => 2,
    };
    let text = format!("{value:.decimals$}");
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}
