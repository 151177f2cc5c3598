//! `StorageMemoryPool`: room for blocks, and for those that are being unrolled.

use super::MemoryManager;
use crate::{
    memory::{BlockId, MemoryMode, Put, Regions, Removal, StoredBlock, TaskId},
    units::Bytes,
};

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
        self.most_storage_wanted = self.most_storage_wanted.max(Bytes(pools.storage_used.0.saturating_add(bytes.0)));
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
    pub(super) fn evict(&mut self, mode: MemoryMode, need: Bytes, room_for: Option<BlockId>) -> Bytes {
        let freed = self.store.evict(mode, need, room_for);
        self.pools[mode].storage_used -= freed;
        freed
    }
}
