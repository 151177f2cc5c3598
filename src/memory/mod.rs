//! An exact model of Spark's memory manager, usable without the rest of the simulator.
//!
//! A [`MemoryManager`] is one executor's pools and cached blocks. A [`TaskMemoryManager`] is one task's
//! consumers, which spill for each other. Neither has a clock, blocks a thread or calls back: where Spark
//! would wait or spill, the answer says so, and the caller comes back when that has happened.
//!
//! ```
//! use spillcast::Bytes;
//! use spillcast::memory::{BlockId, MemoryManager, MemoryMode::OnHeap, Put, Regions};
//! use spillcast::memory::{Request, SpillOrder, Step, TaskId, TaskMemoryManager};
//!
//! // 1,000 bytes, half of them protected for the cache, which takes 800 while nobody else wants them.
//! let mut manager = MemoryManager::new(Regions::unified(Bytes(1000), Bytes::ZERO, 1.0, 0.5, Bytes::ZERO));
//! for partition in 0..8 {
//!     assert_eq!(manager.put_block(BlockId::Rdd { rdd: 0, partition }, OnHeap, Bytes(100)), Put::Stored);
//! }
//!
//! // A sorter evicts blocks until the cache is down to its protected region.
//! let mut task = TaskMemoryManager::new(TaskId(0), Bytes(100), SpillOrder::RequesterAsEmpty);
//! let sorter = task.add_consumer(OnHeap);
//! assert_eq!(task.advance(&mut manager, &mut Request::new(sorter, Bytes(450))), Step::Done(Bytes(450)));
//! assert_eq!(manager.drain_evicted().count(), 3);
//!
//! // Its next page is 50 bytes short, so it must spill before it gets the rest.
//! let mut page = Request::page(sorter, Bytes(8));
//! assert_eq!(task.advance(&mut manager, &mut page), Step::Spill { victim: sorter, shortfall: Bytes(50) });
//! task.free(&mut manager, sorter, Bytes(450));
//! page.spilled(Bytes(450));
//! assert_eq!(task.advance(&mut manager, &mut page), Step::Done(Bytes(100)));
//! ```
//!
//! A call takes constant time however many blocks are cached, plus one step for each block that it evicts
//! and each locked block that an eviction passes over.

mod block;
mod holdings;
mod level;
mod lru;
mod manager;
mod pools;
mod regions;
mod request;
mod store;
mod task;

pub use block::{BlockId, Put, Removal, StoredBlock};
pub use level::StorageLevel;
pub use manager::{Grant, MemoryManager, Share};
pub use pools::Pools;
pub use regions::{LegacyFractions, Regions};
pub use request::{ConsumerId, Request, SpillOrder, Step};
pub use task::TaskMemoryManager;

/// Where memory lives. The two modes have separate pools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum MemoryMode {
    /// On the JVM's heap.
    OnHeap,
    /// In `spark.memory.offHeap.size`.
    OffHeap,
}

impl MemoryMode {
    /// Both modes, the heap first.
    pub const ALL: [Self; 2] = [Self::OnHeap, Self::OffHeap];
}

/// A task attempt. Any value will do, and it may be used again once the task has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TaskId(pub u32);

/// One value for each memory mode.
#[derive(Clone, Copy, Debug, Default)]
struct PerMode<T>([T; 2]);

impl<T> std::ops::Index<MemoryMode> for PerMode<T> {
    type Output = T;
    #[inline]
    fn index(&self, mode: MemoryMode) -> &T {
        &self.0[mode as usize]
    }
}

impl<T> std::ops::IndexMut<MemoryMode> for PerMode<T> {
    #[inline]
    fn index_mut(&mut self, mode: MemoryMode) -> &mut T {
        &mut self.0[mode as usize]
    }
}
