//! `HybridRowQueue`: the rows that wait for a Python function's answers.

use super::{Action, Memory, MemoryConsumer, OutOfMemory, Spill, page_for};
use crate::Bytes;

/// It fills at once, as far as the input runs ahead of the worker. Rows that find no page wait on disk, and no metric
/// shows that.
#[derive(Clone)]
pub struct RowQueue {
    row_size: f64,
    /// The bytes that it has yet to ask for.
    wanted: Bytes,
    held: Bytes,
    last_page: Bytes,
}

impl RowQueue {
    pub fn new(rows: f64, row_size: f64) -> Self {
        Self { row_size, wanted: Bytes((rows * (row_size + 4.0)) as u64), held: Bytes::ZERO, last_page: Bytes::ZERO }
    }
}

impl MemoryConsumer for RowQueue {
    fn name(&self) -> &'static str {
        "Python UDF queue"
    }

    fn next_need(&self) -> f64 {
        if self.wanted.is_zero() { 1.0 } else { 0.0 }
    }

    fn act(&mut self, memory: &mut Memory<'_>) -> Action {
        if !self.wanted.is_zero() {
            return page_for(self.row_size);
        }
        memory.free(std::mem::take(&mut self.held));
        Action::Done
    }

    fn granted(&mut self, got: Bytes, _: &mut Memory<'_>) -> Result<(), OutOfMemory> {
        self.wanted = if got.is_zero() { Bytes::ZERO } else { self.wanted.saturating_sub(got) };
        self.held += got;
        self.last_page = got;
        Ok(())
    }

    /// For another consumer, all but the page that is being written go to disk.
    fn spill(&mut self, own: bool, _position: f64) -> Option<Spill> {
        let freed = Some(self.held.saturating_sub(self.last_page)).filter(|freed| !own && !freed.is_zero())?;
        self.held -= freed;
        let row_size = self.row_size;
        Some(Spill {
            freed,
            rows: freed.0 as f64 / row_size.max(1.0),
            row_size,
            disk_row: row_size,
            ..Spill::default()
        })
    }
}
