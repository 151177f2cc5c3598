//! What each running task holds: execution memory, unroll memory and read locks.

use rustc_hash::FxHashMap;

use super::{PerMode, TaskId, lru::Slot};
use crate::units::Bytes;

const HINTS: usize = 64;

#[derive(Clone, Debug, Default)]
pub(super) struct Holding {
    /// None if the row is vacant.
    pub task: Option<TaskId>,
    pub execution: PerMode<Bytes>,
    /// Whether the task counts towards the pool's N, which it can do while holding nothing.
    pub active: PerMode<bool>,
    pub unroll: PerMode<Bytes>,
    /// One entry for each read lock.
    pub locks: Vec<Slot>,
}

/// A finished task's row goes to the next task, so a steady flow of tasks allocates nothing.
#[derive(Clone, Debug)]
pub(super) struct Holdings {
    rows: Vec<Holding>,
    row_of: FxHashMap<TaskId, u32>,
    /// The likely row, by the low bits of the task. Nearly every call needs a row, and this spares it the hashing.
    hints: [u8; HINTS],
    vacant: Vec<u32>,
}

impl Default for Holdings {
    fn default() -> Self {
        Self { rows: Vec::new(), row_of: FxHashMap::default(), hints: [0; HINTS], vacant: Vec::new() }
    }
}

impl Holdings {
    #[inline]
    pub fn get(&self, task: TaskId) -> Option<&Holding> {
        self.find(task).map(|row| &self.rows[row])
    }

    #[inline]
    pub fn get_mut(&mut self, task: TaskId) -> Option<&mut Holding> {
        self.find(task).map(|row| &mut self.rows[row])
    }

    #[inline]
    pub fn get_or_add(&mut self, task: TaskId) -> &mut Holding {
        let row = self.hinted(task).unwrap_or_else(|| self.find_or_add(task));
        &mut self.rows[row]
    }

    /// Forgets the task. The caller must leave the row empty for the next one.
    pub fn remove(&mut self, task: TaskId) -> Option<&mut Holding> {
        let row = self.row_of.remove(&task)?;
        self.vacant.push(row);
        let holding = &mut self.rows[row as usize];
        holding.task = None;
        Some(holding)
    }

    /// Every row, the vacant ones included.
    pub fn rows(&self) -> &[Holding] {
        &self.rows
    }

    #[inline]
    fn hinted(&self, task: TaskId) -> Option<usize> {
        let row = usize::from(self.hints[task.0 as usize % HINTS]);
        (self.rows.get(row)?.task == Some(task)).then_some(row)
    }

    #[inline]
    fn find(&self, task: TaskId) -> Option<usize> {
        self.hinted(task).or_else(|| self.row_of.get(&task).map(|row| *row as usize))
    }

    #[cold]
    fn find_or_add(&mut self, task: TaskId) -> usize {
        let row = *self.row_of.entry(task).or_insert_with(|| {
            self.vacant.pop().unwrap_or_else(|| {
                self.rows.push(Holding::default());
                self.rows.len() as u32 - 1
            })
        });
        self.rows[row as usize].task = Some(task);
        // Past 255 rows this is wrong, which costs only time.
        self.hints[task.0 as usize % HINTS] = row as u8;
        row as usize
    }
}
