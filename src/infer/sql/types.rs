//! The types of columns, as far as they decide the size of a row and the kind of a key.

use crate::fitted::import::{AMOUNTS, COLUMN_SIZE, WHOLE_NUMBERS};

const FIXED_TYPES: [&str; 4] = ["double", "timestamp", "timestamp_ntz", "time"];
const SHORT_TYPES: [&str; 4] = ["float", "boolean", "date", "void"];
const SMALL_INTEGERS: [&str; 3] = ["int", "smallint", "tinyint"];
/// `Decimal.MAX_LONG_DIGITS`
const LONG_DIGITS: u8 = 18;
/// `DecimalType.MAX_PRECISION`
const MOST_DIGITS: u32 = 38;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Type {
    Long,
    /// A whole number of up to four bytes.
    Int,
    /// Any other of up to four bytes.
    Short,
    /// Any other that fits its slot.
    Fixed,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Variable,
    #[default]
    Unknown,
}

impl Type {
    pub fn decimal(precision: u32, scale: u32) -> Self {
        Self::Decimal {
            precision: precision.min(MOST_DIGITS) as u8,
            scale: scale.min(precision).min(MOST_DIGITS) as u8,
        }
    }

    /// The type that Spark SQL calls `name`.
    pub fn named(name: &str) -> Self {
        let digits = name.strip_prefix("decimal(").and_then(|rest| rest.strip_suffix(')')?.split_once(','));
        match (name, digits.and_then(|(precision, scale)| precision.parse().ok().zip(scale.parse().ok()))) {
            ("bigint", _) => Self::Long,
            (_, Some((precision, scale))) => Self::decimal(precision, scale),
            _ if SMALL_INTEGERS.contains(&name) => Self::Int,
            _ if SHORT_TYPES.contains(&name) => Self::Short,
            _ if FIXED_TYPES.contains(&name) => Self::Fixed,
            _ => Self::Variable,
        }
    }

    /// The type that the last word of a column's name suggests, for one that is no `bigint`.
    pub fn suggested_by(column: &str) -> Option<Self> {
        let word = column.rsplit('_').next()?.to_lowercase();
        let kinds = [(WHOLE_NUMBERS, Self::Int), (AMOUNTS, Self::Fixed)];
        kinds.into_iter().find(|(words, _)| words.contains(&word.as_str())).map(|(_, kind)| kind)
    }

    /// Whether it is a decimal that does not fit a long.
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Decimal { precision, .. } if precision > LONG_DIGITS)
    }

    pub fn allows_radix(self) -> bool {
        self != Self::Variable && !self.is_wide()
    }

    /// `DataType.defaultSize`, which Spark's planner takes for a value's bytes.
    pub fn default_size(self) -> f64 {
        match self {
            _ if self.is_wide() => 16.0,
            Self::Int | Self::Short => 4.0,
            Self::Long | Self::Fixed | Self::Decimal { .. } => 8.0,
            Self::Variable => 20.0,
            Self::Unknown => COLUMN_SIZE,
        }
    }

    /// With more digits before and after the point, if it is a decimal. Sums and means of other numbers fit their slot.
    pub fn with_digits(self, more_precision: u32, more_scale: u32) -> Self {
        match self {
            Self::Decimal { precision, scale } => {
                Self::decimal(u32::from(precision) + more_precision, u32::from(scale) + more_scale)
            }
            Self::Unknown => Self::Unknown,
            _ => Self::Fixed,
        }
    }

    /// The result of `+`, `-`, `*`, `/` or `%` (`DecimalPrecision`).
    pub fn of_arithmetic(left: Self, operator: &str, right: Self) -> Self {
        let digits = |kind| match kind {
            Self::Decimal { precision, scale } => Some((u32::from(precision), u32::from(scale))),
            _ => None,
        };
        let Some(((p1, s1), (p2, s2))) = digits(left).zip(digits(right)) else {
            // Spark casts both sides to one type, so a side that is no decimal says that the result is none.
            let is_plain = |kind: Self| kind != Self::Unknown && digits(kind).is_none();
            return if is_plain(left) || is_plain(right) { Self::Fixed } else { Self::Unknown };
        };
        let (whole, scale) = match operator {
            "*" => (p1 - s1 + p2 - s2 + 1, s1 + s2),
            "/" => (p1 - s1 + s2, (s1 + p2 + 1).max(6)),
            _ => ((p1 - s1).max(p2 - s2) + 1, s1.max(s2)),
        };
        Self::decimal(whole + scale, scale)
    }
}
