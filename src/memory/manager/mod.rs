//! One executor's memory: Spark's `UnifiedMemoryManager` and `StaticMemoryManager`.

mod execution;
mod storage;

use std::mem::take;

pub use execution::{Grant, Share};

use super::{MemoryMode, PerMode, Pools, Regions, TaskId, holdings::Holdings, store::BlockStore};
use crate::units::Bytes;

/// One executor's pools, cached blocks and read locks. Creating one allocates nothing.
#[derive(Clone, Debug)]
pub struct MemoryManager {
    regions: Regions,
    /// The regions' storage sizes, which every execution request reads.
    protected: PerMode<Bytes>,
    pools: PerMode<Pools>,
    active_tasks: PerMode<u32>,
    unroll_used: PerMode<Bytes>,
    most_storage_wanted: Bytes,
    holdings: Holdings,
    store: BlockStore,
    notified: bool,
}

impl MemoryManager {
    /// An executor with nothing in memory.
    pub fn new(regions: Regions) -> Self {
        let pools = |mode| Pools {
            execution_pool: regions.execution(mode),
            storage_pool: regions.storage(mode),
            ..Pools::default()
        };
        Self {
            regions,
            protected: PerMode(MemoryMode::ALL.map(|mode| regions.storage(mode))),
            pools: PerMode(MemoryMode::ALL.map(pools)),
            active_tasks: PerMode::default(),
            unroll_used: PerMode::default(),
            most_storage_wanted: Bytes::ZERO,
            holdings: Holdings::default(),
            store: BlockStore::default(),
            notified: false,
        }
    }

    /// The sizes that the manager started with.
    pub fn regions(&self) -> Regions {
        self.regions
    }

    /// The most storage memory of one mode that would have been in use if no request were refused.
    pub(crate) fn most_storage_wanted(&self) -> Bytes {
        self.most_storage_wanted
    }

    /// The pools of `mode` as they are now.
    #[inline]
    pub fn pools(&self, mode: MemoryMode) -> Pools {
        self.pools[mode]
    }

    /// Whether Spark has woken its waiting threads since the last call. It does on every release of execution
    /// memory, even of none, and when a task enters a pool. The caller keeps the list of waiters and retries
    /// them all. A task is not woken by the call in which it began to wait.
    #[inline]
    pub fn take_notified(&mut self) -> bool {
        take(&mut self.notified)
    }

    /// Frees the task's unroll memory, locks and execution memory, and gives the amount of the last.
    pub fn finish_task(&mut self, task: TaskId) -> Bytes {
        self.notified = true;
        let Some(holding) = self.holdings.remove(task) else { return Bytes::ZERO };
        holding.locks.drain(..).for_each(|slot| self.store.unlock(slot));
        let mut freed = Bytes::ZERO;
        for mode in MemoryMode::ALL {
            let execution = take(&mut holding.execution[mode]);
            let unroll = take(&mut holding.unroll[mode]);
            if take(&mut holding.active[mode]) {
                self.active_tasks[mode] -= 1;
            }
            self.pools[mode].execution_used -= execution;
            self.pools[mode].storage_used -= unroll;
            self.unroll_used[mode] -= unroll;
            freed += execution;
        }
        freed
    }

    #[inline]
    fn borrows(&self) -> bool {
        matches!(self.regions, Regions::Unified { .. })
    }
}
