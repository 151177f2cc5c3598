//! The sizes that a memory manager starts with, by Spark's own arithmetic.

use super::MemoryMode;
use crate::units::Bytes;

/// How an executor's memory is divided at start-up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Regions {
    /// `UnifiedMemoryManager`: execution and storage borrow from each other.
    Unified {
        /// Heap that execution and storage share.
        on_heap: Bytes,
        /// The part of `on_heap` in which execution cannot evict blocks.
        on_heap_storage: Bytes,
        /// Off-heap memory that execution and storage share.
        off_heap: Bytes,
        /// The part of `off_heap` in which execution cannot evict blocks.
        off_heap_storage: Bytes,
    },
    /// `StaticMemoryManager`, the legacy mode of Spark 2: fixed pools and no borrowing.
    Static {
        /// Heap for execution.
        execution: Bytes,
        /// Heap for blocks, those being unrolled included.
        storage: Bytes,
        /// The part of `storage` that unrolling may claim by evicting blocks.
        unroll: Bytes,
        /// Off-heap memory, all of it for execution.
        off_heap: Bytes,
    },
}

/// The settings that size the legacy manager. The default is Spark's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LegacyFractions {
    /// `spark.shuffle.memoryFraction`
    pub shuffle: f64,
    /// `spark.shuffle.safetyFraction`
    pub shuffle_safety: f64,
    /// `spark.storage.memoryFraction`
    pub storage: f64,
    /// `spark.storage.safetyFraction`
    pub storage_safety: f64,
    /// `spark.storage.unrollFraction`
    pub unroll: f64,
}

impl Default for LegacyFractions {
    fn default() -> Self {
        Self { shuffle: 0.2, shuffle_safety: 0.8, storage: 0.6, storage_safety: 0.9, unroll: 0.2 }
    }
}

impl Regions {
    /// The unified regions of a JVM whose `Runtime.maxMemory` is `max_memory`. Spark's start-up checks are
    /// the caller's to make: a heap smaller than `reserved` gives empty regions.
    pub fn unified(max_memory: Bytes, reserved: Bytes, fraction: f64, storage_fraction: f64, off_heap: Bytes) -> Self {
        let on_heap = max_memory.saturating_sub(reserved).times(fraction);
        let protected = |total: Bytes| total.times(storage_fraction).min(total);
        Self::Unified { on_heap, on_heap_storage: protected(on_heap), off_heap, off_heap_storage: protected(off_heap) }
    }

    /// The legacy regions of a JVM whose `Runtime.maxMemory` is `max_memory`.
    pub fn legacy(max_memory: Bytes, fractions: LegacyFractions, off_heap: Bytes) -> Self {
        // Spark rounds once, after both factors.
        let part = |fraction: f64, safety: f64| Bytes((max_memory.0 as f64 * fraction * safety) as u64);
        let storage = part(fractions.storage, fractions.storage_safety);
        Self::Static {
            execution: part(fractions.shuffle, fractions.shuffle_safety),
            storage,
            unroll: storage.times(fractions.unroll),
            off_heap,
        }
    }

    /// Execution and storage together.
    pub fn total(self, mode: MemoryMode) -> Bytes {
        match (self, mode) {
            (Self::Unified { on_heap, .. }, MemoryMode::OnHeap) => on_heap,
            (Self::Static { execution, storage, .. }, MemoryMode::OnHeap) => execution + storage,
            (Self::Unified { off_heap, .. } | Self::Static { off_heap, .. }, MemoryMode::OffHeap) => off_heap,
        }
    }

    /// The storage pool at the start, which is also the region that execution cannot evict from.
    pub fn storage(self, mode: MemoryMode) -> Bytes {
        let storage = match (self, mode) {
            (Self::Unified { on_heap_storage, .. }, MemoryMode::OnHeap) => on_heap_storage,
            (Self::Unified { off_heap_storage, .. }, MemoryMode::OffHeap) => off_heap_storage,
            (Self::Static { storage, .. }, MemoryMode::OnHeap) => storage,
            (Self::Static { .. }, MemoryMode::OffHeap) => Bytes::ZERO,
        };
        storage.min(self.total(mode))
    }

    /// The execution pool at the start.
    pub fn execution(self, mode: MemoryMode) -> Bytes {
        self.total(mode) - self.storage(mode)
    }

    /// `MemoryManager.defaultPageSizeBytes`, before the 16 bytes that newer versions take off under G1.
    /// `tungsten_mode` is where pages live: off the heap if `spark.memory.offHeap.enabled`.
    pub fn default_page_size(self, tungsten_mode: MemoryMode, cores: u32) -> Bytes {
        const PAGES_PER_CORE: u64 = 16;
        let pool = match (self, tungsten_mode) {
            // The size is fixed before the legacy manager hands the off-heap storage half to execution.
            (Self::Static { off_heap, .. }, MemoryMode::OffHeap) => off_heap - off_heap / 2,
            _ => self.execution(tungsten_mode),
        };
        let page = pool / u64::from(cores.max(1)) / PAGES_PER_CORE;
        Bytes(page.0.next_power_of_two()).clamp(Bytes::mib(1), Bytes::mib(64))
    }
}
