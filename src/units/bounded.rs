//! Arithmetic on a figure that is known only within bounds.

use std::{iter::Sum, ops::Add};

/// A figure's likeliest value, and the least and the most that it can well be. The most may be infinite.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounded {
    pub min: f64,
    pub likely: f64,
    pub max: f64,
}

/// What to take a bounded figure for: its least at -1, its likeliest at 0, and its most at 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Guess(pub f64);

impl Guess {
    pub const LEAST: Self = Self(-1.0);
    pub const LIKELY: Self = Self(0.0);
    pub const MOST: Self = Self(1.0);

    /// A factor that is `1 + spread` at the most, and its inverse at the least.
    pub fn factor(self, spread: f64) -> f64 {
        libm::pow(1.0 + spread, self.0)
    }
}

impl Bounded {
    pub fn exactly(value: f64) -> Self {
        Self { min: value, likely: value, max: value }
    }

    /// Within a factor of `1 + spread` either way.
    pub fn around(likely: f64, spread: f64) -> Self {
        Self { min: likely / (1.0 + spread), likely, max: likely * (1.0 + spread) }
    }

    pub fn is_exact(self) -> bool {
        self.min == self.max
    }

    /// Equal steps of a guess are equal factors. An open bound is reached only at the end.
    pub fn at(self, Guess(lean): Guess) -> f64 {
        let bound = if lean < 0.0 { self.min } else { self.max };
        let factor = bound / self.likely;
        match lean.abs() {
            1.0 => bound,
            steps if factor.is_normal() => self.likely * libm::pow(factor, steps),
            _ => self.likely,
        }
    }

    /// The guess that gives this value, or the nearest bound's.
    fn guess_for(self, value: f64) -> f64 {
        let (bound, sign) = if value < self.likely { (self.min, -1.0) } else { (self.max, 1.0) };
        let steps = libm::log(value / self.likely) / libm::log(bound / self.likely);
        if steps.is_finite() { sign * steps.clamp(0.0, 1.0) } else { sign }
    }

    /// What is left of it once it is seen to lie from `least` to `most`. What is seen wins if the two disagree.
    pub fn within(self, least: f64, most: f64) -> Self {
        let (min, max) = (self.min.max(least), self.max.min(most));
        if min > max {
            return Self { min: least, likely: least.midpoint(most), max: most };
        }
        let likely = self.at(Guess(self.guess_for(least).midpoint(self.guess_for(most))));
        Self { min, likely: likely.clamp(min, max), max }
    }

    /// By a function that never falls.
    pub fn map(self, change: impl Fn(f64) -> f64) -> Self {
        self.with(self, |value, _| change(value))
    }

    /// Likewise.
    pub fn with(self, other: Self, both: impl Fn(f64, f64) -> f64) -> Self {
        Self { min: both(self.min, other.min), likely: both(self.likely, other.likely), max: both(self.max, other.max) }
    }
}

impl Add for Bounded {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.with(other, |ours, theirs| ours + theirs)
    }
}

impl Sum for Bounded {
    fn sum<I: Iterator<Item = Self>>(figures: I) -> Self {
        figures.fold(Self::default(), Self::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STRINGS: Bounded = Bounded { min: 100.0, likely: 150.0, max: 300.0 };

    #[test]
    fn a_sighting_narrows_the_bounds_and_moves_the_likeliest_between_them() {
        let seen = STRINGS.within(160.0, 180.0);
        assert_eq!((seen.min, seen.likely.round(), seen.max), (160.0, 170.0, 180.0));
        assert_eq!(STRINGS.within(0.0, 1000.0), STRINGS);
        assert_eq!(STRINGS.within(400.0, 420.0), Bounded { min: 400.0, likely: 410.0, max: 420.0 });
    }

    #[test]
    fn an_open_bound_counts_only_at_the_end() {
        let open = Bounded { min: 0.0, likely: 5.0, max: f64::INFINITY };
        assert_eq!([-1.0, -0.5, 0.5, 1.0].map(|lean| open.at(Guess(lean))), [0.0, 5.0, 5.0, f64::INFINITY]);
    }
}
