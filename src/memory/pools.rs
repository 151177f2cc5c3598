//! The execution and storage pools of one memory mode, and the boundary between them.

use crate::units::Bytes;

/// The size and use of one mode's two pools. Their sizes always add up to the same total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pools {
    /// The execution side of the boundary.
    pub execution_pool: Bytes,
    /// What tasks hold of it.
    pub execution_used: Bytes,
    /// The storage side of the boundary.
    pub storage_pool: Bytes,
    /// What blocks and unroll reservations hold of it.
    pub storage_used: Bytes,
}

impl Pools {
    /// The unused part of the execution pool.
    #[inline]
    pub fn execution_free(&self) -> Bytes {
        self.execution_pool - self.execution_used
    }

    /// The unused part of the storage pool.
    #[inline]
    pub fn storage_free(&self) -> Bytes {
        self.storage_pool - self.storage_used
    }

    /// Both pools together.
    #[inline]
    pub fn total(&self) -> Bytes {
        self.execution_pool + self.storage_pool
    }

    #[inline]
    pub(super) fn move_to_execution(&mut self, bytes: Bytes) {
        self.storage_pool -= bytes;
        self.execution_pool += bytes;
    }

    #[inline]
    pub(super) fn move_to_storage(&mut self, bytes: Bytes) {
        self.execution_pool -= bytes;
        self.storage_pool += bytes;
    }
}
