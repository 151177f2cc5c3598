//! `HybridRowQueue`: the rows that wait for a Python function's answers.

use super::{Action, Memory, MemoryConsumer, OutOfMemory, page_for};
use crate::Bytes;

/// Answers come back a batch later, so one page is in use at a time. It is never spilled, and if it is refused the
/// rows wait on disk.
#[derive(Clone)]
pub struct RowQueue {
    row_size: f64,
    wants_page: bool,
}

impl RowQueue {
    pub fn new(row_size: f64) -> Self {
        Self { row_size, wants_page: true }
    }
}

impl MemoryConsumer for RowQueue {
    fn name(&self) -> &'static str {
        "Python UDF queue"
    }

    fn next_need(&self) -> f64 {
        0.0
    }

    /// The last page stays until the task ends.
    fn act(&mut self, _: &mut Memory<'_>) -> Action {
        if std::mem::take(&mut self.wants_page) { page_for(self.row_size) } else { Action::Done }
    }

    fn granted(&mut self, _: Bytes, _: &mut Memory<'_>) -> Result<(), OutOfMemory> {
        Ok(())
    }
}
