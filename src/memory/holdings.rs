//! What each running task holds: execution memory, unroll memory and read locks.

use rustc_hash::FxHashMap;

use super::{PerMode, TaskId, lru::Slot};
use crate::units::Bytes;

#[derive(Clone, Debug)]
pub(super) struct Holding {
    pub task: TaskId,
    pub execution: PerMode<Bytes>,
    /// Whether the task counts towards the pool's N, which it can do while holding nothing.
    pub active: PerMode<bool>,
    pub unroll: PerMode<Bytes>,
    /// One entry for each read lock.
    pub locks: Vec<Slot>,
}

/// A finished task's row goes to the next task, so a steady flow of tasks allocates nothing.
#[derive(Clone, Debug, Default)]
pub(super) struct Holdings {
    rows: Vec<Holding>,
    row_of: FxHashMap<TaskId, u32>,
    vacant: Vec<u32>,
}

impl Holdings {
    #[inline]
    pub fn get(&self, task: TaskId) -> Option<&Holding> {
        self.row_of.get(&task).map(|&row| &self.rows[row as usize])
    }

    #[inline]
    pub fn get_mut(&mut self, task: TaskId) -> Option<&mut Holding> {
        self.row_of.get(&task).map(|&row| &mut self.rows[row as usize])
    }

    #[inline]
    pub fn get_or_add(&mut self, task: TaskId) -> &mut Holding {
        let row = self.row_of.get(&task).copied().unwrap_or_else(|| self.add(task));
        &mut self.rows[row as usize]
    }

    #[cold]
    fn add(&mut self, task: TaskId) -> u32 {
        let row = self.vacant.pop().unwrap_or_else(|| {
            let (execution, active, unroll, locks) = Default::default();
            self.rows.push(Holding { task, execution, active, unroll, locks });
            self.rows.len() as u32 - 1
        });
        self.rows[row as usize].task = task;
        self.row_of.insert(task, row);
        row
    }

    /// Forgets the task. The caller must leave the row empty for the next one.
    pub fn remove(&mut self, task: TaskId) -> Option<&mut Holding> {
        let row = self.row_of.remove(&task)?;
        self.vacant.push(row);
        Some(&mut self.rows[row as usize])
    }

    /// Every row, the empty ones of finished tasks included.
    pub fn rows(&self) -> &[Holding] {
        &self.rows
    }
}
