//! Figures and lists as they stand in a sentence.

use std::fmt::Display;

use super::escape;
use crate::{Time, outcome::Extremes};

/// The most characters of a user's name that a sentence quotes.
const NAME_WIDTH: usize = 48;

/// A name from a scenario or log, short enough for a sentence.
pub(crate) fn name(name: &str) -> String {
    escape::label(name, NAME_WIDTH)
}

/// The text with a capital first letter.
pub(crate) fn capital(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// `1 task`, `12,000 tasks`.
pub(crate) fn counted(count: impl TryInto<u64>, thing: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {thing}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// `12,000`.
pub(crate) fn thousands(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", thousands(count / 1000), count % 1000),
    }
}

/// Three significant digits, or the whole number if it has more.
pub(crate) fn figure(value: f64) -> String {
    if value >= 999.5 {
        return thousands(value.round() as u64);
    }
    let decimals = if value > 0.0 { (2.0 - value.log10().floor()).clamp(0.0, 6.0) as usize } else { 0 };
    let text = format!("{value:.decimals$}");
    if decimals > 0 { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}

/// A share in whole percent, but never `0%` for something.
pub(crate) fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "under 1%".to_owned() } else { format!("{:.0}%", share * 100.0) }
}

/// `520-610 GiB`, `900 MiB to 1.2 GiB`, or one figure if both ends read alike.
pub(crate) fn range<T: Display>(extremes: Extremes<T>) -> String {
    let (min, max) = (extremes.min.to_string(), extremes.max.to_string());
    match (min.split_once(' '), max.split_once(' ')) {
        _ if min == max => max,
        (Some((low, unit)), Some((_, same))) if unit == same || low == "0" => format!("{low}-{max}"),
        (None, None) => format!("{min}-{max}"),
        _ => format!("{min} to {max}"),
    }
}

/// A range of times, or one time if they are closer than the model can tell apart.
pub(crate) fn time_range(times: Extremes<Time>) -> String {
    const ALIKE: f64 = 1.02;
    if times.max <= times.min.times(ALIKE) { times.max.to_string() } else { range(times) }
}

/// `a, b and c`, or `a, b and 7 more` if there are over `most`.
pub(crate) fn list(items: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(most).collect();
    shown.extend(Some(items.count()).filter(|rest| *rest > 0).map(|rest| format!("{rest} more")));
    match shown.split_last() {
        Some((last, first)) if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => shown.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Bytes;

    #[test]
    fn a_range_names_its_unit_once() {
        let range = |min, max| range(Extremes { min: Bytes::mib(min), max: Bytes::mib(max) });
        assert_eq!(range(84, 168), "84-168 MiB");
        assert_eq!(range(0, 168), "0-168 MiB");
        assert_eq!(range(900, 1536), "900 MiB to 1.5 GiB");
        assert_eq!(range(1536, 1537), "1.5 GiB");
        let times = |min, max| time_range(Extremes { min: Time::secs(min), max: Time::secs(max) });
        assert_eq!([times(119, 120), times(100, 110)], ["2 min", "100-110 s"]);
    }

    #[test]
    fn figures_and_lists_read_as_prose() {
        assert_eq!([0.0, 0.01234, 1.5, 120.4, 1_234_567.0].map(figure), ["0", "0.0123", "1.5", "120", "1,234,567"]);
        let letters = |count| list("abcd".chars().take(count).map(String::from), 2);
        assert_eq!([0, 1, 2, 4].map(letters), ["", "a", "a and b", "a, b and 2 more"]);
    }
}
