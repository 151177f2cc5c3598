use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A size in memory or on disk. Displays rounded (`1.5 GiB`), and serializes as a whole number of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Bytes(pub u64);

super::quantity!(Bytes);

const UNITS: [&str; 6] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

impl Bytes {
    /// So many times 1,024 bytes.
    pub const fn kib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 10))
    }

    /// So many times 1,024 KiB.
    pub const fn mib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    /// So many times 1,024 MiB.
    pub const fn gib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 30))
    }

    /// Whole MiB, rounded down.
    pub const fn whole_mib(self) -> u64 {
        self.0 >> 20
    }

    /// The size in GiB, for axes and costs.
    pub fn as_gib(self) -> f64 {
        self.0 as f64 / f64::from(1 << 30)
    }

    /// The exact size as Spark and the JVM read it, in the largest unit that divides it: `4g`, `1500m`.
    pub fn spark_spelling(self) -> String {
        let power = if self.is_zero() { 0 } else { (self.0.trailing_zeros() / 10).min(4) };
        format!("{}{}", self.0 >> (10 * power), ["b", "k", "m", "g", "t"][power as usize])
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.checked_ilog2().unwrap_or(0) as usize / 10).min(UNITS.len() - 1);
        let value = self.0 as f64 / (1u64 << (10 * power)) as f64;
        f.pad(&format!("{} {}", super::rounded(value), UNITS[power]))
    }
}

/// Reads a size as people write it or the Spark UI shows it: `4g`, `1.5 GiB`, `300 MB`, `1024`.
/// Every unit is binary, as in Spark. Spark's own settings have a stricter grammar.
impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("{text:?} is not a size; write one such as \"512m\", \"4g\" or \"1.5 GiB\"");
        let (number, unit) = super::number_and_unit(text).ok_or_else(wrong)?;
        let power = match unit.as_str() {
            "" | "b" | "byte" | "bytes" => 0,
            unit => {
                let prefix = unit.strip_suffix('b').unwrap_or(unit);
                let prefix = prefix.strip_suffix('i').unwrap_or(prefix);
                1 + ["k", "m", "g", "t", "p"].iter().position(|known| *known == prefix).ok_or_else(wrong)?
            }
        };
        let bytes = (number * (1u64 << (10 * power)) as f64).round();
        if bytes < i64::MAX as f64 { Ok(Self(bytes as u64)) } else { Err(format!("{text:?} is 8 EiB or more")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_write_them() {
        for text in ["1536m", "1.5 GiB", " 1.5G ", "1.5gb", "1.5Gi", "1610612736", "1_572_864 KB"] {
            assert_eq!(text.parse(), Ok(Bytes::mib(1536)), "{text}");
        }
        for text in ["", "g", "-1g", "1,5g", "4 gigs", "4ib", "1e30p", "NaN"] {
            assert!(text.parse::<Bytes>().is_err(), "{text}");
        }
    }

    #[test]
    fn sizes_show_three_digits_and_spell_exactly() {
        assert_eq!(Bytes(455_501_414).to_string(), "434 MiB");
        assert_eq!(Bytes::mib(1536).to_string(), "1.5 GiB");
        assert_eq!(Bytes::ZERO.to_string(), "0 B");
        assert_eq!(Bytes::mib(1536).spark_spelling(), "1536m");
        assert_eq!(Bytes::gib(4).spark_spelling(), "4g");
    }
}
