//! One executor's state.

use super::jvm::{Jvm, Unmanaged};
use crate::{
    Bytes, Time, fitted,
    memory::{BlockId, MemoryManager, MemoryMode, Regions},
    outcome::{FailureKind, Holder},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Starting,
    Alive,
    /// Thrashing or being killed. Its tasks get no further.
    Doomed(FailureKind),
    Gone,
}

pub struct Executor {
    pub life: Life,
    pub joined: Time,
    pub manager: MemoryManager,
    pub running: Vec<u32>,
    /// Whether it is among the world's `free_executors`.
    pub is_listed_free: bool,
    /// False only if no pending task prefers it.
    pub may_be_preferred: bool,
    /// The tasks that are blocked in the manager.
    pub waiters: Vec<u32>,
    /// Whether it has finished a task, and so has loaded and compiled Spark's own code.
    pub is_warm: bool,
    /// Whether a task that spilled has ended, so that the code which spills is compiled.
    pub has_spilled: bool,
    /// The sum over its tasks.
    pub unmanaged: Unmanaged,
    /// Streaming state, on the heap and outside it.
    pub state: (Bytes, Bytes),
    /// What those and the JVM itself come to, on the heap and in the container.
    pub outside_pools: (Bytes, Bytes),
    pub disk: Disk,
    /// The map tasks whose output would be lost with it or with its node, as nodes and indices.
    pub outputs: Vec<(u32, u32)>,
    /// How many cached blocks it has, in memory or on disk.
    pub blocks: u64,
    pub idle_since: Time,
    pub has_idle_timer: bool,
    /// How much a chart of it would show: its spills, and then its fullest heap.
    pub interest: (Bytes, Bytes),
}

impl Executor {
    pub fn new(regions: Regions, jvm: &Jvm) -> Self {
        Self {
            life: Life::Starting,
            joined: Time::ZERO,
            manager: MemoryManager::new(regions),
            running: Vec::new(),
            is_listed_free: false,
            may_be_preferred: false,
            waiters: Vec::new(),
            is_warm: false,
            has_spilled: false,
            unmanaged: Unmanaged::default(),
            state: Default::default(),
            outside_pools: jvm.outside_pools(&Unmanaged::default(), Default::default()),
            disk: Disk::default(),
            outputs: Vec::new(),
            blocks: 0,
            idle_since: Time::ZERO,
            has_idle_timer: false,
            interest: Default::default(),
        }
    }

    /// What Spark's pools of one mode hold.
    #[inline]
    pub fn pooled(&self, mode: MemoryMode) -> Bytes {
        let pools = self.manager.pools(mode);
        pools.execution_used + pools.storage_used
    }

    #[inline]
    pub fn live_heap(&self) -> Bytes {
        self.outside_pools.0 + self.pooled(MemoryMode::OnHeap)
    }

    pub fn is_up(&self) -> bool {
        matches!(self.life, Life::Alive | Life::Doomed(_))
    }

    pub fn has_free_slot(&self, slots: u32) -> bool {
        self.life == Life::Alive && self.running.len() < slots as usize
    }
}

/// The local disk that an executor's tasks share.
#[derive(Default)]
pub struct Disk {
    /// A virtual clock: when it will have served all that has been asked of it.
    busy_until: Time,
    pub spills: Bytes,
    pub shuffles: Bytes,
    pub blocks: Bytes,
    /// Every block that was written to it.
    pub written_blocks: Vec<BlockId>,
}

impl Disk {
    /// When a transfer that takes `time` ends, if it could begin at `from`.
    pub fn serve(&mut self, from: Time, time: Time) -> Time {
        self.busy_until = self.busy_until.max(from) + time;
        self.busy_until.saturating_sub(fitted::DISK_BACKLOG).max(from + time)
    }

    pub fn used(&self) -> Bytes {
        self.spills + self.shuffles + self.blocks
    }

    pub fn holders(&self) -> Vec<(Holder, Bytes)> {
        vec![
            (Holder::SpillFiles, self.spills),
            (Holder::ShuffleFiles, self.shuffles),
            (Holder::DiskBlocks, self.blocks),
        ]
    }
}
