//! Where cached blocks go.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// Spark's `StorageLevel`, written by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct StorageLevel {
    /// Whether blocks are kept in memory.
    pub memory: bool,
    /// Whether blocks that do not fit go to disk.
    pub disk: bool,
    /// Whether the memory is off the heap.
    pub off_heap: bool,
    /// Whether blocks in memory are objects, not bytes.
    pub deserialized: bool,
    /// How many executors store each block.
    pub replication: u8,
}

impl StorageLevel {
    /// Not cached.
    pub const NONE: Self = Self { memory: false, disk: false, off_heap: false, deserialized: false, replication: 1 };
    /// What `RDD.cache` uses.
    pub const MEMORY_ONLY: Self = Self { memory: true, deserialized: true, ..Self::NONE };
    /// What `Dataset.cache` uses.
    pub const MEMORY_AND_DISK: Self = Self { disk: true, ..Self::MEMORY_ONLY };

    /// Whether blocks are kept at all.
    pub fn is_cached(self) -> bool {
        self.memory || self.disk || self.off_heap
    }

    const NAMED: [(&str, Self); 8] = [
        ("NONE", Self::NONE),
        ("DISK_ONLY", Self { disk: true, ..Self::NONE }),
        ("MEMORY_ONLY", Self::MEMORY_ONLY),
        ("MEMORY_ONLY_SER", Self { deserialized: false, ..Self::MEMORY_ONLY }),
        ("MEMORY_AND_DISK", Self::MEMORY_AND_DISK),
        ("MEMORY_AND_DISK_DESER", Self::MEMORY_AND_DISK),
        ("MEMORY_AND_DISK_SER", Self { deserialized: false, ..Self::MEMORY_AND_DISK }),
        ("OFF_HEAP", Self { off_heap: true, deserialized: false, ..Self::MEMORY_AND_DISK }),
    ];
}

impl Default for StorageLevel {
    fn default() -> Self {
        Self::NONE
    }
}

impl FromStr for StorageLevel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_uppercase().replace([' ', '-'], "_");
        let copies = name.rsplit_once('_').and_then(|(base, copies)| Some((base, copies.parse().ok()?)));
        let (base, replication) = copies.unwrap_or((&name, 1));
        match Self::NAMED.iter().find(|(known, _)| *known == base) {
            // Spark's own bound on replication.
            Some((_, level)) if (1..40).contains(&replication) => Ok(Self { replication, ..*level }),
            _ => {
                let known = Self::NAMED.map(|(name, _)| format!("`{name}`")).join(", ");
                Err(format!("unknown storage level `{text}`, expected one of {known}"))
            }
        }
    }
}

impl fmt::Display for StorageLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let single = Self { replication: 1, deserialized: self.deserialized && self.memory, ..*self };
        let named = Self::NAMED.iter().find(|(_, level)| *level == single);
        f.write_str(named.map_or("OFF_HEAP", |(name, _)| name))?;
        if self.replication > 1 { write!(f, "_{}", self.replication) } else { Ok(()) }
    }
}

impl TryFrom<String> for StorageLevel {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<StorageLevel> for String {
    fn from(level: StorageLevel) -> Self {
        level.to_string()
    }
}
