//! An exact model of Spark's memory manager.

mod regions;

pub use regions::{LegacyFractions, Regions};

/// Where memory lives. The two modes have separate pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MemoryMode {
    /// On the JVM's heap.
    OnHeap,
    /// In `spark.memory.offHeap.size`.
    OffHeap,
}
