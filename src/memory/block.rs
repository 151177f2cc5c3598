//! Names of blocks, and the answers to calls about them.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use super::MemoryMode;
use crate::units::Bytes;

/// A block of storage memory. Displays as Spark names it: `rdd_3_17`, `broadcast_2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BlockId {
    /// A cached partition. It never evicts a block of its own RDD.
    Rdd {
        /// The cached dataset.
        rdd: u32,
        /// The partition's index in it.
        partition: u32,
    },
    /// A broadcast value or one of its pieces. It may evict any block.
    Broadcast(u32),
}

/// Hashes one word, where the derived code would hash three.
impl Hash for BlockId {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (high, low) = match *self {
            Self::Rdd { rdd, partition } => (rdd, partition),
            Self::Broadcast(id) => (id, u32::MAX),
        };
        state.write_u64(u64::from(high) << 32 | u64::from(low));
    }
}

impl fmt::Display for BlockId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rdd { rdd, partition } => write!(f, "rdd_{rdd}_{partition}"),
            Self::Broadcast(id) => write!(f, "broadcast_{id}"),
        }
    }
}

/// A block that is in memory, or was until it was evicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StoredBlock {
    /// Its name.
    pub block: BlockId,
    /// The storage memory that it takes.
    pub size: Bytes,
    /// The pool that it takes it from.
    pub mode: MemoryMode,
}

/// The answer to a request to store a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Put {
    /// The block is in memory, unlocked and the most recently used.
    Stored,
    /// There is no room, and none can be made.
    Refused,
    /// A block of that name is in memory already, and stays as it is.
    Exists,
}

/// The answer to a request to remove a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// The block is gone, and freed this much.
    Removed(Bytes),
    /// The block was not in memory.
    Missing,
    /// A task is reading the block, so it stays.
    Locked,
}
