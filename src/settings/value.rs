//! Spark's grammar for values (`ConfigHelpers`, `JavaUtils`), and what to say when a text breaks it.

use std::borrow::Cow;

use super::{Key, Kind, SparkVersion, key::Floor};
use crate::{
    Bytes, Time,
    units::java::{split_digits, trim},
};

/// A setting's meaning. Sizes are bytes, and times microseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    /// Not set and without a default, or turned off by a negative number.
    Unset,
    Whole(u64),
    Real(f64),
    Text(&'a str),
}

/// Why a text is refused, as the end of a sentence about it, and what to write instead.
pub(super) struct Fault {
    pub cause: String,
    pub help: Option<String>,
}

fn fault(cause: impl Into<String>) -> Fault {
    Fault { cause: cause.into(), help: None }
}

pub(super) fn parse<'a>(key: &Key, text: &'a str, version: SparkVersion) -> Result<Value<'a>, Fault> {
    meaning(key, text, version).map_err(|plain| slip(key, text, version).unwrap_or(plain))
}

fn meaning<'a>(key: &Key, text: &'a str, version: SparkVersion) -> Result<Value<'a>, Fault> {
    let word = trim(text);
    match key.kind {
        Kind::Size { bare } => {
            let bytes = size(text, bare, version).ok_or_else(|| size_fault(word, version))?;
            whole(key, bytes / i128::from(bare.0) * i128::from(bare.0))
        }
        Kind::Time { bare } => {
            let micros = time(word, bare).ok_or_else(|| fault("is not a time, such as 500ms, 3s or 2min"))?;
            whole(key, micros.min(i64::MAX.into()))
        }
        Kind::Count => whole(key, word.parse().map_err(|_| fault("is not a whole number"))?),
        Kind::Fraction | Kind::Number => real(key, word),
        Kind::Bool => match choose(word, &["false", "true"]) {
            Some(index) => Ok(Value::Whole(index as u64)),
            None => Err(fault("is neither true nor false")),
        },
        Kind::Choice(words) => match choose(word, words) {
            Some(index) => Ok(Value::Text(words[index])),
            None => Err(fault(format!("is not one of {}", words.join(", ")))),
        },
        Kind::JavaOptions | Kind::Text => Ok(Value::Text(word)),
    }
}

fn choose(word: &str, words: &[&str]) -> Option<usize> {
    words.iter().position(|known| known.eq_ignore_ascii_case(word))
}

fn whole(key: &Key, number: i128) -> Result<Value<'static>, Fault> {
    match key.floor {
        Floor::None if number < 0 => Ok(Value::Unset),
        Floor::AboveZero if number <= 0 => Err(fault("must be above zero")),
        _ if number < 0 => Err(fault("must not be negative")),
        _ if number > i64::MAX.into() => Err(fault("is too large")),
        _ => Ok(Value::Whole(number as u64)),
    }
}

fn real(key: &Key, word: &str) -> Result<Value<'static>, Fault> {
    // Java reads its own literals, such as 0.6d.
    let number = word.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(word).parse::<f64>();
    let number = number.ok().filter(|number| number.is_finite()).ok_or_else(|| {
        let percent = word.strip_suffix('%').and_then(|percent| percent.trim().parse::<f64>().ok());
        let meant = percent.map(|percent| percent / 100.0).or_else(|| word.replace(',', ".").parse().ok());
        let help = meant.filter(|meant| meant.is_finite()).map(|meant| format!("write {meant}"));
        Fault { help, ..fault("is not a number") }
    })?;
    if key.kind == Kind::Fraction && !(0.0..=1.0).contains(&number) {
        let help = (2.0..=100.0).contains(&number).then(|| format!("for {number}%, write {}", number / 100.0));
        return Err(Fault { help, ..fault("is not a fraction between 0 and 1") });
    }
    // The floor is the same as for whole numbers, and only the sign decides it.
    let sign = i128::from(number > 0.0) - i128::from(number < 0.0);
    whole(key, sign)?;
    Ok(Value::Real(number))
}

/// Digits and the unit after them in lower case, with nothing between. Every what-if reads the defaults, so the
/// usual spelling makes no copy.
fn digits_and_unit(word: &str) -> Option<(i128, Cow<'_, str>)> {
    let (digits, unit) = split_digits(word);
    let is_lower = unit.bytes().all(|byte| byte.is_ascii_lowercase());
    Some((digits.parse::<i64>().ok()?.into(), if is_lower { unit.into() } else { unit.to_lowercase().into() }))
}

fn size(text: &str, bare: Bytes, version: SparkVersion) -> Option<i128> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (number, unit) = digits_and_unit(trim(text))?;
    let unit = match &*unit {
        "" => bare.0,
        "b" => 1,
        unit => {
            let prefix = unit.strip_suffix('b').unwrap_or(unit);
            let prefix = prefix.strip_suffix('i').filter(|_| reads_iec_units(version)).unwrap_or(prefix);
            1024 << (10 * choose(prefix, &["k", "m", "g", "t", "p"])?)
        }
    };
    Some(sign * number * i128::from(unit))
}

/// Whether `Gi` and `GiB` are units.
fn reads_iec_units(version: SparkVersion) -> bool {
    version.at_least(4, 0)
}

fn size_fault(word: &str, version: SparkVersion) -> Fault {
    let has_unit = word.ends_with(char::is_alphabetic);
    let meant = word.replace(',', if word.len() > 5 { "" } else { "." }).parse::<Bytes>().ok().filter(|_| has_unit);
    let help = match meant {
        Some(size) if size >= Bytes::mib(1) => format!("write {}", Bytes::mib(size.whole_mib()).spark_spelling()),
        _ if word.starts_with("0.") => "for a share of the heap, use a key that ends in Factor or Fraction".to_owned(),
        _ => "write a whole number and a unit with nothing between, such as 512m or 4g".to_owned(),
    };
    Fault { cause: format!("is not a size that Spark {version} reads"), help: Some(help) }
}

fn time(word: &str, bare: Time) -> Option<i128> {
    let (number, unit) = digits_and_unit(word)?;
    let unit = match &*unit {
        "" => bare,
        "us" => Time(1),
        "ms" => Time::millis(1),
        "s" => Time::secs(1),
        "m" | "min" => Time::secs(60),
        "h" => Time::secs(3600),
        "d" => Time::secs(86_400),
        _ => return None,
    };
    Some(number * i128::from(unit.0))
}

/// The usual ways in which a sound value gets spoilt on its way into a file.
fn slip(key: &Key, text: &str, version: SparkVersion) -> Option<Fault> {
    let word = trim(text);
    let sound = |text: &str| meaning(key, text, version).is_ok();
    let unquoted = word.trim_matches(['"', '\'', '“', '”', '‘', '’']);
    let uncommented = word.split(['#', '!']).next().unwrap_or(word).trim();
    let unpunctuated = word.trim_end_matches([';', ',']);
    let (cause, help) = if word.is_empty() {
        ("is empty", "give it a value, or remove it to get the default".to_owned())
    } else if word.contains('$') {
        ("holds a variable or command that has no value here", format!("pass --conf {}=VALUE", key.name))
    } else if is_placeholder(word) {
        ("looks like a template that was never filled in", format!("fill it in, or pass --conf {}=VALUE", key.name))
    } else if sound(unquoted) {
        ("has quotes, which Spark takes as part of the value", format!("write {unquoted}"))
    } else if sound(uncommented) {
        ("ends in a comment, which Spark takes as part of the value", "move the comment to its own line".to_owned())
    } else if sound(unpunctuated) {
        ("ends in punctuation, which Spark takes as part of the value", format!("write {unpunctuated}"))
    } else {
        return None;
    };
    Some(Fault { cause: cause.to_owned(), help: Some(help) })
}

/// `{{memory}}`, `<memory>`, `*` or `EXECUTORMEMORYm`.
fn is_placeholder(word: &str) -> bool {
    let shouts = word.chars().take_while(|c| c.is_ascii_uppercase() || *c == '_').count() > 5;
    shouts || word.contains(['{', '<', '*'])
}

/// A Rust type that a [`Value`] of the matching kind is read as.
pub(crate) trait FromValue<'a> {
    fn from_value(value: Value<'a>) -> Self;
}

impl<'a, T: FromValue<'a>> FromValue<'a> for Option<T> {
    fn from_value(value: Value<'a>) -> Self {
        (value != Value::Unset).then(|| T::from_value(value))
    }
}

macro_rules! from_value {
    ($($type:ty: $case:ident($inner:ident) => $result:expr;)*) => {$(
        impl<'a> FromValue<'a> for $type {
            fn from_value(value: Value<'a>) -> Self {
                match value {
                    Value::$case($inner) => $result,
                    Value::Unset => Self::default(),
                    other => unreachable!("the table of keys gives {other:?} for a {}", stringify!($type)),
                }
            }
        }
    )*};
}

from_value! {
    u64: Whole(number) => number;
    u32: Whole(number) => number.min(i32::MAX as u64) as u32;
    bool: Whole(number) => number != 0;
    Bytes: Whole(number) => Bytes(number);
    Time: Whole(number) => Time(number);
    f64: Real(number) => number;
    &'a str: Text(text) => text;
}
