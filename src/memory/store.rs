//! The blocks in memory and their read locks: Spark's `MemoryStore` and `BlockInfoManager`.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{
    BlockId, MemoryMode, PerMode, StoredBlock,
    lru::{Group, Lru, Slot},
};
use crate::units::Bytes;

#[derive(Clone, Debug, Default)]
pub(super) struct BlockStore {
    lru: Lru,
    /// By the block in each. The list has the names, which keeps this small enough to stay in the cache.
    slots: HashTable<Slot>,
    /// By `group_key`.
    groups: FxHashMap<u64, Group>,
    /// Bytes in unlocked blocks, in all and by group. With these, a refusal needs no walk of the list.
    unlocked: PerMode<Bytes>,
    unlocked_by_group: Vec<PerMode<Bytes>>,
    pub evicted: Vec<StoredBlock>,
}

/// The key of all broadcasts, which no RDD has.
const BROADCASTS: u64 = u64::MAX;

#[inline]
fn group_key(block: BlockId) -> u64 {
    match block {
        BlockId::Rdd { rdd, .. } => u64::from(rdd),
        BlockId::Broadcast(_) => BROADCASTS,
    }
}

#[inline]
fn hash(block: BlockId) -> u64 {
    FxBuildHasher.hash_one(block)
}

impl BlockStore {
    #[inline]
    pub fn find(&self, block: BlockId) -> Option<Slot> {
        self.slots.find(hash(block), |slot| self.lru[*slot].stored.block == block).copied()
    }

    /// Adds a block that is not in the store.
    #[inline]
    pub fn insert(&mut self, stored: StoredBlock) {
        let key = group_key(stored.block);
        let group = self.groups.get(&key).copied().unwrap_or_else(|| self.add_group(key));
        let slot = self.lru.push(stored, group);
        self.slots.insert_unique(hash(stored.block), slot, |slot| hash(self.lru[*slot].stored.block));
        self.recount(slot, |total, size| total + size);
    }

    /// Makes the block the most recently used, and gives its size.
    #[inline]
    pub fn refresh(&mut self, slot: Slot) -> Bytes {
        self.lru.refresh(slot);
        self.lru[slot].stored.size
    }

    #[inline]
    pub fn lock(&mut self, slot: Slot) {
        self.lru[slot].readers += 1;
        if self.lru[slot].readers == 1 {
            self.recount(slot, |total, size| total - size);
        }
    }

    #[inline]
    pub fn unlock(&mut self, slot: Slot) {
        self.lru[slot].readers -= 1;
        if self.lru[slot].readers == 0 {
            self.recount(slot, |total, size| total + size);
        }
    }

    /// Takes the block out, unless it is locked.
    #[inline]
    pub fn remove(&mut self, slot: Slot) -> Option<StoredBlock> {
        if self.lru[slot].readers > 0 {
            return None;
        }
        let stored = self.lru[slot].stored;
        self.recount(slot, |total, size| total - size);
        self.slots.find_entry(hash(stored.block), |other| *other == slot).expect("a stored block has a slot").remove();
        self.lru.remove(slot);
        Some(stored)
    }

    /// `evictBlocksToFreeSpace`: drops the least recently used blocks until they cover `need`, or none if
    /// they cannot. Locked blocks stay, as do those of the RDD that the room is for. Gives the bytes freed.
    #[inline]
    pub fn evict(&mut self, mode: MemoryMode, need: Bytes, room_for: Option<BlockId>) -> Bytes {
        // One test for the two commonest answers: nothing is needed, or it cannot be had.
        if need.is_zero() | (self.unlocked[mode] < need) {
            return Bytes::ZERO;
        }
        let spared =
            room_for.map(group_key).filter(|&key| key != BROADCASTS).and_then(|rdd| self.groups.get(&rdd).copied());
        let spared_bytes = spared.map_or(Bytes::ZERO, |group| self.unlocked_by_group[group as usize][mode]);
        if self.unlocked[mode] - spared_bytes < need { Bytes::ZERO } else { self.drop_oldest(mode, need, spared) }
    }

    fn drop_oldest(&mut self, mode: MemoryMode, need: Bytes, spared: Option<Group>) -> Bytes {
        let mut freed = Bytes::ZERO;
        let mut next = self.lru.oldest(mode, spared);
        while freed < need {
            let slot = next.expect("the unlocked blocks cover the need");
            // Step first: removing the block can merge the run that follows it into an earlier one.
            next = self.lru.after(slot, spared);
            if let Some(stored) = self.remove(slot) {
                freed += stored.size;
                self.evicted.push(stored);
            }
        }
        freed
    }

    pub fn blocks(&self) -> impl Iterator<Item = StoredBlock> {
        let in_order = |mode| std::iter::successors(self.lru.oldest(mode, None), |&slot| self.lru.after(slot, None));
        MemoryMode::ALL.into_iter().flat_map(in_order).map(|slot| self.lru[slot].stored)
    }

    #[cold]
    fn add_group(&mut self, key: u64) -> Group {
        let group = self.unlocked_by_group.len() as Group;
        self.unlocked_by_group.push(PerMode::default());
        self.groups.insert(key, group);
        group
    }

    /// Applies `change` to both totals of unlocked bytes that the block belongs to.
    #[inline]
    fn recount(&mut self, slot: Slot, change: impl Fn(Bytes, Bytes) -> Bytes) {
        let node = &self.lru[slot];
        let StoredBlock { size, mode, .. } = node.stored;
        for total in [&mut self.unlocked[mode], &mut self.unlocked_by_group[node.group() as usize][mode]] {
            *total = change(*total, size);
        }
    }
}
