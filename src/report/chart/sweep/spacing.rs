//! Where an axis's values lie, on a chart and on a slider.

use crate::study::Axis;

/// Values further apart than this many times would crowd at one end of a linear scale.
const WIDEST_LINEAR: f64 = 30.0;

/// Numbers are spaced by their values, and words evenly.
pub(crate) struct Spacing {
    /// For each value, from 0 to 1.
    pub shares: Vec<f64>,
    /// The same for today's value, which may lie between two.
    pub today: Option<f64>,
    pub is_logarithmic: bool,
}

impl Spacing {
    pub fn of(axis: &Axis) -> Self {
        let numbers = axis.numbers();
        let is_numeric = numbers.is_some();
        let numbers = numbers.unwrap_or_else(|| (0..axis.values.len()).map(|index| index as f64).collect());
        let (least, most) =
            numbers.iter().fold((f64::MAX, f64::MIN), |(least, most), at| (at.min(least), at.max(most)));
        let is_logarithmic = is_numeric && least > 0.0 && most > least * WIDEST_LINEAR;
        let scaled = |number: f64| if is_logarithmic { libm::log(number) } else { number };
        let share = |number| (scaled(number) - scaled(least)) / (scaled(most) - scaled(least)).max(f64::MIN_POSITIVE);
        let today = axis.todays_position().map(|at| {
            let (from, to) = (numbers[at.floor() as usize], numbers[at.ceil() as usize]);
            share(from + (to - from) * at.fract())
        });
        Self { shares: numbers.iter().copied().map(share).collect(), today, is_logarithmic }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unequal_steps_lie_where_their_values_do() {
        let shares = |axis: &str| Spacing::of(&axis.parse().unwrap()).shares;
        assert_eq!(shares("spark.executor.memory=5g,1g,2g"), [1.0, 0.0, 0.25]);
        assert_eq!(shares("spark.sql.adaptive.enabled=true,false"), [0.0, 1.0]);
        assert!((shares("data.orders.skew.salt=1,8,64")[1] - 0.5).abs() < 1e-9);
    }
}
