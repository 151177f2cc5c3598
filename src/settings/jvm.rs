//! The JVM options that decide how much heap Spark sees.

use std::fmt;

use serde::Serialize;

use super::{Key, Reader, keys};
use crate::{Bytes, Result, units::java::option_size};

/// A garbage collector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Collector {
    /// The default from Java 9.
    G1,
    /// The default up to Java 8.
    Parallel,
    /// The default on one CPU or in under 1,792 MiB.
    Serial,
    /// Concurrent mark and sweep, up to Java 13.
    Cms,
    /// ZGC.
    Z,
    /// Shenandoah.
    Shenandoah,
}

const SWITCHES: [(&str, Collector); 7] = [
    ("UseG1GC", Collector::G1),
    ("UseParallelGC", Collector::Parallel),
    ("UseParallelOldGC", Collector::Parallel),
    ("UseSerialGC", Collector::Serial),
    ("UseConcMarkSweepGC", Collector::Cms),
    ("UseZGC", Collector::Z),
    ("UseShenandoahGC", Collector::Shenandoah),
];

const SIZES: [&str; 8] = [
    "-Xmx",
    "-Xms",
    "-Xmn",
    "-XX:InitialHeapSize=",
    "-XX:MaxNewSize=",
    "-XX:NewRatio=",
    "-XX:SurvivorRatio=",
    "-XX:G1HeapRegionSize=",
];

impl Collector {
    /// The JVM option that selects it.
    pub fn option(self) -> String {
        let switch = SWITCHES.iter().find(|(_, collector)| *collector == self);
        switch.map(|(name, _)| format!("-XX:+{name}")).unwrap_or_default()
    }
}

impl fmt::Display for Collector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cms => f.write_str("CMS"),
            Self::Z => f.write_str("ZGC"),
            other => write!(f, "{other:?}"),
        }
    }
}

/// What the JVM's options say about the heap.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct HeapOptions {
    /// The collectors that are switched on, in order. A JVM starts with at most one.
    pub collectors: Vec<Collector>,
    /// `-Xms`.
    pub initial: Option<Bytes>,
    /// `-Xmn`.
    pub young: Option<Bytes>,
    /// `-XX:NewRatio`.
    pub new_ratio: Option<u64>,
    /// `-XX:SurvivorRatio`.
    pub survivor_ratio: Option<u64>,
    /// `-XX:G1HeapRegionSize`.
    pub region: Option<Bytes>,
}

impl HeapOptions {
    /// Reads the options of `sources` in order, as the JVM does: the last word on each matter stands.
    pub(super) fn read(reader: Reader<'_>, sources: [&Key; 2]) -> Result<Self> {
        let mut heap = Self::default();
        for key in sources {
            for option in memory_options(reader.get(key)?) {
                let wrong = || reader.refuse(key, &format!("would stop the JVM, which cannot read {option}"));
                heap.take(option).ok_or_else(wrong)?;
            }
        }
        Ok(heap)
    }

    /// `None` if the JVM could not read the option.
    fn take(&mut self, option: &str) -> Option<()> {
        if let Some((collector, on)) = switch(option) {
            self.collectors.retain(|other| *other != collector);
            self.collectors.extend(on.then_some(collector));
            return Some(());
        }
        let (name, number) = SIZES.iter().find_map(|name| Some((*name, option.strip_prefix(name)?)))?;
        match name {
            "-Xms" | "-XX:InitialHeapSize=" => self.initial = Some(option_size(number)?),
            "-Xmn" | "-XX:MaxNewSize=" => self.young = Some(option_size(number)?),
            "-XX:NewRatio=" => self.new_ratio = Some(number.parse::<u32>().ok()?.into()),
            "-XX:SurvivorRatio=" => self.survivor_ratio = Some(number.parse::<u32>().ok()?.into()),
            "-XX:G1HeapRegionSize=" => self.region = Some(option_size(number)?),
            // Spark refuses -Xmx here, which `Conf::check` reports.
            _ => {}
        }
        Some(())
    }
}

fn switch(option: &str) -> Option<(Collector, bool)> {
    let (sign, name) = option.strip_prefix("-XX:")?.split_at_checked(1)?;
    SWITCHES.iter().find(|(known, _)| *known == name).map(|(_, collector)| (*collector, sign == "+"))
}

/// The options in `text` that the model reads.
pub(super) fn memory_options(text: &str) -> impl Iterator<Item = &str> {
    let options = text.split_whitespace().map(|option| option.trim_matches(['"', '\'']));
    options.filter(|option| switch(option).is_some() || SIZES.iter().any(|name| option.starts_with(name)))
}

/// The major version of Java: as set, or else 17 unless this Spark is too old to run on it.
pub(super) fn java_version(reader: Reader<'_>) -> Result<u32> {
    let Some(text) = reader.get::<Option<&str>>(keys::JAVA_VERSION)? else {
        return Ok(match reader.version {
            version if version.at_least(3, 3) => 17,
            version if version.at_least(3, 0) => 11,
            _ => 8,
        });
    };
    let major = text.strip_prefix("1.").unwrap_or(text).split(|c: char| !c.is_ascii_digit()).next();
    let major = major.and_then(|major| major.parse().ok()).filter(|major| *major >= 6);
    major.ok_or_else(|| reader.refuse(keys::JAVA_VERSION, "is not a version of Java, such as 8, 17 or 1.8.0_392"))
}
