//! What is known about one setting. The table of them is in `table`.

use super::{SparkVersion, jvm, keys, master};
use crate::{Bytes, Time};

/// How a setting's text is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// A whole number with a unit, such as `4g`.
    Size {
        /// What a number without a unit counts. Spark rounds the size down to a multiple of it.
        bare: Bytes,
    },
    /// A whole number with a unit, such as `3s`.
    Time {
        /// What a number without a unit counts.
        bare: Time,
    },
    /// A decimal from 0 to 1.
    Fraction,
    /// Any decimal.
    Number,
    /// A whole number.
    Count,
    /// `true` or `false`.
    Bool,
    /// One of these words, in any case.
    Choice(&'static [&'static str]),
    /// Options for a JVM.
    JavaOptions,
    /// A name, address or version.
    Text,
}

/// The least that a number may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Floor {
    Zero,
    AboveZero,
    /// A negative number turns the feature off.
    None,
}

/// A setting that the model reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    /// Spark's name for it. Names that start `spillcast.` stand for facts that Spark has no key for.
    pub name: &'static str,
    /// How its text is read.
    pub kind: Kind,
    pub(super) floor: Floor,
    default: Option<&'static str>,
    /// The default before a release changed it.
    earlier_default: Option<(SparkVersion, &'static str)>,
    /// Releases outside `since..until` ignore the key.
    pub(super) since: SparkVersion,
    pub(super) until: SparkVersion,
    /// Read when `name` is not set.
    pub(super) other_name: Option<&'static str>,
}

impl Key {
    /// The key with this name, or with this older name.
    pub fn named(name: &str) -> Option<&'static Self> {
        keys::ALL.iter().copied().find(|key| key.name == name || key.other_name == Some(name))
    }

    /// The default in a release, unless it has none or it depends on other settings.
    pub fn default_in(&self, version: SparkVersion) -> Option<&'static str> {
        self.earlier_default.filter(|(changed, _)| version < *changed).map(|(_, text)| text).or(self.default)
    }

    /// The name that a release reads this setting under, if it has the setting.
    pub fn name_in(&self, version: SparkVersion) -> Option<&'static str> {
        if self.exists_in(version) { Some(self.name) } else { self.other_name }
    }

    pub(super) fn exists_in(&self, version: SparkVersion) -> bool {
        (self.since..self.until).contains(&version)
    }

    /// As much of a value as the model reads. JVM options and addresses often hold passwords.
    pub fn shown(&self, value: &str) -> String {
        match self.kind {
            Kind::JavaOptions => jvm::memory_options(value).collect::<Vec<_>>().join(" "),
            _ if self.name == keys::MASTER.name => master::without_address(value),
            Kind::Text => value.to_owned(),
            // A stray backslash or quote can draw the next setting into this one's value.
            _ => match value.find("spark.").or(value.find('=')) {
                Some(next) => format!("{}...", &value[..next]),
                None => value.to_owned(),
            },
        }
    }

    pub(super) const fn new(name: &'static str, kind: Kind) -> Self {
        Self {
            name,
            kind,
            floor: Floor::Zero,
            default: None,
            earlier_default: None,
            since: SparkVersion::new(0, 0),
            until: SparkVersion::new(u32::MAX, 0),
            other_name: None,
        }
    }

    /// The default.
    pub(super) const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// The default in the releases before this one.
    pub(super) const fn before(self, major: u32, minor: u32, default: &'static str) -> Self {
        Self { earlier_default: Some((SparkVersion::new(major, minor), default)), ..self }
    }

    /// The first release that reads the key.
    pub(super) const fn since(self, major: u32, minor: u32) -> Self {
        Self { since: SparkVersion::new(major, minor), ..self }
    }

    /// The first release that no longer does.
    pub(super) const fn until(self, major: u32, minor: u32) -> Self {
        Self { until: SparkVersion::new(major, minor), ..self }
    }

    /// An older name, or a vendor's.
    pub(super) const fn also(self, name: &'static str) -> Self {
        Self { other_name: Some(name), ..self }
    }

    pub(super) const fn positive(self) -> Self {
        Self { floor: Floor::AboveZero, ..self }
    }

    pub(super) const fn negative_is_off(self) -> Self {
        Self { floor: Floor::None, ..self }
    }
}

/// Whether the model reads this key.
pub fn is_modelled(key: &str) -> bool {
    Key::named(key).is_some()
}

/// How a key's text is read, if the model reads it.
pub fn kind(key: &str) -> Option<Kind> {
    Key::named(key).map(|key| key.kind)
}
