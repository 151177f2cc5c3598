//! Summaries of per-task figures, and the rounding that keeps a file readable.

use crate::{
    Time,
    scenario::format::{Count, Figure, Known, Size, Span},
    units::Bounded,
};

pub fn sum(values: &[f64]) -> f64 {
    values.iter().sum()
}

pub fn mean(values: &[f64]) -> f64 {
    ratio(sum(values), values.len() as f64)
}

/// Zero where there is nothing to divide by.
pub fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

pub fn max(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// The lower median; zero of nothing.
pub fn median(values: &[f64]) -> f64 {
    if values.is_empty() {
        0.0
    } else {
        *values.to_vec().select_nth_unstable_by((values.len() - 1) / 2, f64::total_cmp).1
    }
}

pub fn variance(values: &[f64]) -> f64 {
    let centre = mean(values);
    ratio(values.iter().map(|value| (value - centre) * (value - centre)).sum(), values.len() as f64 - 1.0)
}

/// The deviation over the mean.
pub fn spread(values: &[f64]) -> f64 {
    ratio(variance(values).sqrt(), mean(values))
}

/// The means of `count` equal bands of the sorted values, which unlike true quantiles keep the total.
pub fn bands(values: &[f64], count: usize) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let edge = |band: usize| band * sorted.len() / count;
    (0..count).map(|band| mean(&sorted[edge(band)..edge(band + 1)])).collect()
}

/// To this many significant digits.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

pub fn count(value: f64) -> Count {
    Count(value.round().min(1e18) as u64)
}

/// A total, in whole bytes or records.
pub fn size(value: f64) -> Size {
    Size(value.round().clamp(0.0, 1e18))
}

/// The size of a mean row.
pub fn row_size(value: f64) -> Size {
    Size(rounded(value.clamp(0.0, 2e9), 5))
}

/// The same with its bounds, unless it is exact.
pub fn figure(size: Bounded, known: Known) -> Figure {
    let likely = row_size(size.likely);
    let [min, max] = [size.min, size.max].map(|bound| row_size(rounded(bound, 3)).0);
    let (min, max) = (Some(Size(min.min(likely.0))), Some(Size(max.max(likely.0))));
    if size.is_exact() { likely.into() } else { Figure { likely, min, max, known: Some(known) } }
}

pub fn span(seconds: f64) -> Span {
    Span(Time::millis((seconds.clamp(0.0, 1e10) * 1e3).round() as u64))
}

/// A time that is not stated is none.
pub fn seconds(time: Option<Span>) -> f64 {
    time.unwrap_or_default().0.as_secs()
}
