//! While memory is plentiful, it makes little difference whether a task takes its pages one by one or several at once.

use super::Memory;
use crate::{
    Bytes,
    memory::{Request, Step},
};

/// How far a task may take memory ahead of its rows. By default it may not.
#[derive(Clone, Copy, Default)]
pub struct Stride {
    pub most: Bytes,
    /// How many tasks may come to share the pool.
    pub slots: u32,
}

impl Memory<'_> {
    /// What the task can take at once and be sure of: it stays within an equal share of the pool, and evicts nothing.
    /// So the request that falls short, and with it the size of each spill, is still one for a single page or array.
    #[inline]
    pub(super) fn spare(&self) -> Bytes {
        if self.stride.most.is_zero() {
            return Bytes::ZERO;
        }
        let mode = self.ledger.mode(self.consumer);
        let (pools, share) = (self.manager.pools(mode), self.manager.share(self.ledger.task(), mode));
        let pool = (share.cap * share.active_tasks.into()).min(pools.total() - pools.storage_used);
        let own = (pool / self.stride.slots.into()).saturating_sub(share.held);
        self.stride.most.min(own).min(pool.saturating_sub(pools.execution_used))
    }

    /// Takes bytes that are [spare](Self::spare).
    pub(super) fn take(&mut self, bytes: Bytes) {
        let step = self.ledger.advance(self.manager, &mut Request::new(self.consumer, bytes));
        assert_eq!(step, Step::Done(bytes), "spare memory was refused");
    }
}
