//! Releases of Spark.

use std::{fmt, str::FromStr};

use serde::{Serialize, Serializer};

/// A release of Spark. Defaults and some behaviour follow it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SparkVersion {
    /// The 3 of 3.5.1.
    pub major: u32,
    /// The 5 of 3.5.1.
    pub minor: u32,
}

/// The last known minor release of each major one, from 1.
const LAST_MINOR: [u32; 5] = [6, 4, 5, 3, 0];

impl SparkVersion {
    /// The newest release that the model was checked against, and the default.
    pub const LATEST: Self = Self::new(4, 3);

    /// The release `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    /// Whether this is `major.minor` or later.
    pub fn at_least(self, major: u32, minor: u32) -> bool {
        self >= Self::new(major, minor)
    }
}

impl Default for SparkVersion {
    fn default() -> Self {
        Self::LATEST
    }
}

impl fmt::Display for SparkVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

impl Serialize for SparkVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads `3.5`, `3.5.1-amzn-0` or `2.4.0.7.1.7.0-551`. A major release alone means its last minor one.
impl FromStr for SparkVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = || {
            let mut parts = text.trim().trim_start_matches(['v', 'V']).split(['.', '-', '+', '_', ' ']);
            let major: u32 = parts.next()?.parse().ok()?;
            let last = *LAST_MINOR.get((major as usize).checked_sub(1)?)?;
            let minor = match parts.next() {
                None | Some("x") => last,
                Some(minor) => minor.parse().ok()?,
            };
            Some(Self { major, minor })
        };
        read().ok_or_else(|| format!("{text:?} is not a release of Spark, such as 2.4, 3.5.1 or 4.3"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn vendors_versions_read_as_the_release_they_are_built_on() {
        for text in ["3.5", "3.5.1-amzn-0", "3.5.0.7.1.9.0-387", "v3.5.10", "3", "3.x", "3.5-SNAPSHOT"] {
            assert_eq!(text.parse(), Ok(SparkVersion::new(3, 5)), "{text}");
        }
        for text in ["", "latest", "0.9", "13.3.x-scala2.12", "3.five"] {
            assert!(text.parse::<SparkVersion>().is_err(), "{text}");
        }
    }
}
