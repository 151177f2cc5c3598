//! One executor's memory: Spark's `UnifiedMemoryManager` and `StaticMemoryManager`.

use std::{hint::select_unpredictable as select, mem::take};

use super::{
    BlockId, MemoryMode, PerMode, Pools, Put, Regions, Removal, StoredBlock, TaskId, holdings::Holdings,
    store::BlockStore,
};
use crate::units::Bytes;

/// The answer to a request for execution memory.
#[must_use]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grant {
    /// The task now holds this much more: all that it asked for, a part, or nothing.
    Granted(Bytes),
    /// Spark would block the thread. Ask again after [`MemoryManager::take_notified`] says so.
    Wait,
}

/// A task's standing in an execution pool, as its next request would find it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// What the task holds.
    pub held: Bytes,
    /// The most that it is granted: 1/N of what the pool could grow to.
    pub cap: Bytes,
    /// Below this it waits rather than spills: 1/2N of the pool as it is.
    pub floor: Bytes,
    /// N, this task included.
    pub active_tasks: u32,
}

/// One executor's pools, cached blocks and read locks. Creating one allocates nothing.
#[derive(Clone, Debug)]
pub struct MemoryManager {
    regions: Regions,
    /// The regions' storage sizes, which every execution request reads.
    protected: PerMode<Bytes>,
    pools: PerMode<Pools>,
    active_tasks: PerMode<u32>,
    unroll_used: PerMode<Bytes>,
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
            holdings: Holdings::default(),
            store: BlockStore::default(),
            notified: false,
        }
    }

    /// The sizes that the manager started with.
    pub fn regions(&self) -> Regions {
        self.regions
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
            let (execution, unroll) = (take(&mut holding.execution[mode]), take(&mut holding.unroll[mode]));
            self.active_tasks[mode] -= u32::from(take(&mut holding.active[mode]));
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

/// Execution memory.
impl MemoryManager {
    /// `ExecutionMemoryPool.acquireMemory`. Blocks are evicted before the cap is applied, so even a request
    /// that gets nothing can evict. A request for no bytes, which Spark forbids, changes nothing.
    #[inline]
    pub fn acquire_execution(&mut self, task: TaskId, mode: MemoryMode, bytes: Bytes) -> Grant {
        if bytes.is_zero() {
            return Grant::Granted(Bytes::ZERO);
        }
        if self.borrows() {
            self.reclaim_from_storage(mode, bytes);
        }
        let largest_pool = self.largest_execution_pool(mode);
        let holding = self.holdings.get_or_add(task);
        let entering = !std::mem::replace(&mut holding.active[mode], true);
        self.active_tasks[mode] += u32::from(entering);
        self.notified |= entering;

        let (pools, held) = (&mut self.pools[mode], holding.execution[mode]);
        let tasks = u64::from(self.active_tasks[mode]);
        let offer = bytes.min((largest_pool / tasks).saturating_sub(held)).min(pools.execution_free());
        // A short offer that leaves `held + offer < pool / 2N`, in one test and without a second division.
        if (held + offer + Bytes(1)) * (2 * tasks) <= select(offer < bytes, pools.execution_pool, Bytes::ZERO) {
            return Grant::Wait;
        }
        holding.execution[mode] += offer;
        pools.execution_used += offer;
        Grant::Granted(offer)
    }

    /// Gives back up to `bytes`. A task left with nothing no longer counts towards N.
    #[inline]
    pub fn release_execution(&mut self, task: TaskId, mode: MemoryMode, bytes: Bytes) {
        self.notified = true;
        let Some(holding) = self.holdings.get_mut(task) else { return };
        let freed = bytes.min(holding.execution[mode]);
        holding.execution[mode] -= freed;
        self.pools[mode].execution_used -= freed;
        let leaving = holding.active[mode] & holding.execution[mode].is_zero();
        holding.active[mode] &= !leaving;
        self.active_tasks[mode] -= u32::from(leaving);
    }

    /// The execution memory that the task holds.
    #[inline]
    pub fn held(&self, task: TaskId, mode: MemoryMode) -> Bytes {
        self.holdings.get(task).map_or(Bytes::ZERO, |holding| holding.execution[mode])
    }

    /// The tasks that count towards N, and what each holds. The same calls give the same order.
    pub fn holders(&self, mode: MemoryMode) -> impl Iterator<Item = (TaskId, Bytes)> {
        let active = self.holdings.rows().iter().filter(move |row| row.active[mode]);
        active.filter_map(move |row| Some((row.task?, row.execution[mode])))
    }

    /// The limits that apply to the task, to explain a spill or a wait.
    pub fn share(&self, task: TaskId, mode: MemoryMode) -> Share {
        let counted = self.holdings.get(task).is_some_and(|holding| holding.active[mode]);
        let active_tasks = self.active_tasks[mode] + u32::from(!counted);
        let cap = self.largest_execution_pool(mode) / u64::from(active_tasks);
        let floor = self.pools[mode].execution_pool / (2 * u64::from(active_tasks));
        Share { held: self.held(task, mode), cap, floor, active_tasks }
    }

    /// `maybeGrowExecutionPool`: takes free storage memory, then evicts what storage has borrowed.
    #[inline]
    fn reclaim_from_storage(&mut self, mode: MemoryMode, bytes: Bytes) {
        let pools = self.pools[mode];
        let borrowed = pools.storage_pool.saturating_sub(self.protected[mode]);
        let wanted = bytes.saturating_sub(pools.execution_free()).min(borrowed.max(pools.storage_free()));
        let unused = wanted.min(pools.storage_free());
        let evicted = self.evict(mode, wanted - unused, None);
        self.pools[mode].move_to_execution(unused + evicted);
    }

    /// `computeMaxExecutionPoolSize`: everything but the blocks inside the protected region.
    #[inline]
    fn largest_execution_pool(&self, mode: MemoryMode) -> Bytes {
        let pools = &self.pools[mode];
        if self.borrows() { pools.total() - pools.storage_used.min(self.protected[mode]) } else { pools.execution_pool }
    }
}

/// Storage memory.
impl MemoryManager {
    /// `MemoryStore.putBytes`: stores a block of known size, evicting others if that makes enough room.
    #[inline]
    pub fn put_block(&mut self, block: BlockId, mode: MemoryMode, size: Bytes) -> Put {
        if self.contains(block) {
            return Put::Exists;
        }
        if !self.acquire_storage(block, mode, size, Bytes::MAX) {
            return Put::Refused;
        }
        self.store.insert(StoredBlock { block, size, mode });
        Put::Stored
    }

    /// Reads a block, which makes it the most recently used, and gives its size.
    #[inline]
    pub fn get_block(&mut self, block: BlockId) -> Option<Bytes> {
        self.store.find(block).map(|slot| self.store.refresh(slot))
    }

    /// Whether the block is in memory. Asking does not count as a use.
    #[inline]
    pub fn contains(&self, block: BlockId) -> bool {
        self.store.find(block).is_some()
    }

    /// Takes one more read lock, which keeps the block from eviction. False if it is not in memory.
    #[inline]
    pub fn lock(&mut self, task: TaskId, block: BlockId) -> bool {
        let Some(slot) = self.store.find(block) else { return false };
        self.store.lock(slot);
        self.holdings.get_or_add(task).locks.push(slot);
        true
    }

    /// Gives up one of the task's read locks on the block, if it has any.
    pub fn unlock(&mut self, task: TaskId, block: BlockId) {
        if let Some(slot) = self.store.find(block)
            && let Some(holding) = self.holdings.get_mut(task)
            && let Some(at) = holding.locks.iter().rposition(|&locked| locked == slot)
        {
            holding.locks.swap_remove(at);
            self.store.unlock(slot);
        }
    }

    /// Drops a block, as `unpersist` does. This is not an eviction.
    pub fn remove_block(&mut self, block: BlockId) -> Removal {
        let Some(slot) = self.store.find(block) else { return Removal::Missing };
        let Some(stored) = self.store.remove(slot) else { return Removal::Locked };
        self.pools[stored.mode].storage_used -= stored.size;
        Removal::Removed(stored.size)
    }

    /// The blocks in memory: those on the heap and then those off it, least recently used first.
    pub fn blocks(&self) -> impl Iterator<Item = StoredBlock> {
        self.store.blocks()
    }

    /// Whether [`Self::drain_evicted`] has any to give.
    #[inline]
    pub fn has_evicted(&self) -> bool {
        !self.store.evicted.is_empty()
    }

    /// The blocks evicted since the last call, in order. They pile up until they are taken.
    #[inline]
    pub fn drain_evicted(&mut self) -> std::vec::Drain<'_, StoredBlock> {
        self.store.evicted.drain(..)
    }

    /// `reserveUnrollMemoryForThisTask`: room for a block whose size is not yet known. It counts as storage,
    /// and nothing can evict it.
    #[inline]
    pub fn reserve_unroll(&mut self, task: TaskId, block: BlockId, mode: MemoryMode, bytes: Bytes) -> bool {
        let eviction_limit = match self.regions {
            Regions::Unified { .. } => Bytes::MAX,
            Regions::Static { unroll, .. } => {
                unroll.saturating_sub(self.unroll_used[mode] + self.pools[mode].storage_free())
            }
        };
        let reserved = self.acquire_storage(block, mode, bytes, eviction_limit);
        if reserved {
            self.holdings.get_or_add(task).unroll[mode] += bytes;
            self.unroll_used[mode] += bytes;
        }
        reserved
    }

    /// Gives back up to `bytes` of the task's unroll memory.
    #[inline]
    pub fn release_unroll(&mut self, task: TaskId, mode: MemoryMode, bytes: Bytes) {
        let Some(holding) = self.holdings.get_mut(task) else { return };
        let freed = bytes.min(holding.unroll[mode]);
        holding.unroll[mode] -= freed;
        self.unroll_used[mode] -= freed;
        self.pools[mode].storage_used -= freed;
    }

    /// The part of the storage used that is unroll memory.
    pub fn unroll_used(&self, mode: MemoryMode) -> Bytes {
        self.unroll_used[mode]
    }

    /// The end of `MemoryStore.putIterator`: reserves whatever `reserved` lacks of `size`, then swaps the
    /// reservation for the block. On [`Put::Refused`] the task keeps `reserved`, as it still holds the rows;
    /// otherwise the reservation is gone.
    pub fn store_unrolled(
        &mut self,
        task: TaskId,
        block: BlockId,
        mode: MemoryMode,
        reserved: Bytes,
        size: Bytes,
    ) -> Put {
        let mut reserved = reserved.min(self.holdings.get(task).map_or(Bytes::ZERO, |holding| holding.unroll[mode]));
        if size > reserved && !self.contains(block) {
            if !self.reserve_unroll(task, block, mode, size - reserved) {
                return Put::Refused;
            }
            reserved = size;
        }
        self.release_unroll(task, mode, reserved);
        self.put_block(block, mode, size)
    }

    /// `acquireStorageMemory`: borrows free execution memory, then evicts for at most `eviction_limit`.
    /// A refusal undoes neither.
    #[inline]
    fn acquire_storage(&mut self, block: BlockId, mode: MemoryMode, bytes: Bytes, eviction_limit: Bytes) -> bool {
        let lendable = if self.borrows() { self.pools[mode].execution_free() } else { Bytes::ZERO };
        let pools = &mut self.pools[mode];
        // Only legacy unrolling has a limit, and it skips this test: there a hopeless request still evicts.
        if bytes > pools.storage_pool + lendable && eviction_limit == Bytes::MAX {
            return false;
        }
        pools.move_to_storage(lendable.min(bytes.saturating_sub(pools.storage_free())));
        let missing = bytes.saturating_sub(pools.storage_free());
        if self.evict(mode, missing.min(eviction_limit), Some(block)) < missing {
            return false;
        }
        self.pools[mode].storage_used += bytes;
        true
    }

    #[inline]
    fn evict(&mut self, mode: MemoryMode, need: Bytes, room_for: Option<BlockId>) -> Bytes {
        let freed = self.store.evict(mode, need, room_for);
        self.pools[mode].storage_used -= freed;
        freed
    }
}
