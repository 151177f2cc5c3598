use std::{fmt, str::FromStr};

use serde::{Serialize, Serializer};

/// A span, or an instant since the start of a run, in microseconds. Serializes as seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

super::quantity!(Time);

impl Time {
    /// So many milliseconds.
    pub const fn millis(count: u64) -> Self {
        Self(count.saturating_mul(1_000))
    }

    /// So many seconds.
    pub const fn secs(count: u64) -> Self {
        Self(count.saturating_mul(1_000_000))
    }

    /// The microsecond nearest to `seconds`; zero if that is negative.
    pub fn from_secs(seconds: f64) -> Self {
        Self((seconds * 1e6 + 0.5) as u64)
    }

    /// The time in seconds.
    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e6
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(self.as_secs())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, unit) = match self.as_secs() {
            seconds if seconds >= 7200.0 => (seconds / 3600.0, "h"),
            seconds if seconds >= 120.0 => (seconds / 60.0, "min"),
            seconds if seconds >= 1.0 || self.is_zero() => (seconds, "s"),
            seconds => (seconds * 1e3, "ms"),
        };
        f.pad(&format!("{} {unit}", super::rounded(value)))
    }
}

/// Reads a time as people write it or the Spark UI shows it: `40s`, `1.5 min`, `200ms`. A bare number is seconds.
impl FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("{text:?} is not a time; write one such as \"200ms\", \"40s\", \"1.5 min\" or \"2h\"");
        let (number, unit) = super::number_and_unit(text).ok_or_else(wrong)?;
        let seconds = match unit.as_str() {
            "ns" => 1e-9,
            "us" => 1e-6,
            "ms" => 1e-3,
            "" | "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86_400.0,
            _ => return Err(wrong()),
        };
        Ok(Self::from_secs(number * seconds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_read_as_the_spark_ui_shows_them() {
        for text in ["90s", "1.5 min", "90", "90000 MS", "0.025h"] {
            assert_eq!(text.parse(), Ok(Time::secs(90)), "{text}");
        }
        assert!("soon".parse::<Time>().is_err());
        assert_eq!(Time::secs(150).to_string(), "2.5 min");
    }
}
