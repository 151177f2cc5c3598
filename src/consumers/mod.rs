//! How each of Spark's memory consumers grows and spills, and how a task drives them.
//!
//! Nothing is done per row. A consumer says how far through its phase it next needs something, and the task
//! jumps there. It fills in one phase and drains in a later one.

mod aggregation_map;
mod block;
mod execution;
mod group_buffer;
mod hash_map;
mod hashed_relation;
mod keys;
mod program;
mod row_queue;
mod shortage;
mod sorter;
mod spillable;
mod stride;

use enum_dispatch::enum_dispatch;

pub use aggregation_map::{AggregationMap, AggregationSpec};
pub use block::{Block, BlockSpec, Placement};
pub use execution::{Execution, Pause, SpillEvent};
pub use group_buffer::GroupBuffer;
pub use hashed_relation::{HashedRelation, RelationSpec};
pub use keys::KeyCurve;
pub use program::{Footprint, Program, Work};
pub use row_queue::RowQueue;
pub use shortage::Shortage;
pub use sorter::{Sorter, SorterKind, SorterSpec};
pub use spillable::{Spillable, SpillableSpec};
pub use stride::Stride;

use crate::{
    Bytes,
    memory::{ConsumerId, MemoryManager, TaskMemoryManager},
};

/// One of a task's consumers. Adding a kind takes a variant here and a file beside this one.
#[enum_dispatch(MemoryConsumer)]
#[derive(Clone)]
pub enum Consumer {
    Sorter,
    AggregationMap,
    HashedRelation,
    Spillable,
    GroupBuffer,
    RowQueue,
    Block,
}

/// What a consumer does at a need.
enum Action {
    /// Nothing more for now.
    Next,
    /// `acquireMemory`; the answer comes to [`MemoryConsumer::granted`].
    Acquire(Bytes),
    /// `allocatePage` for at least so many bytes; likewise.
    Page(Bytes),
    /// It spills unasked.
    Spill(Spill),
    /// A computed block has found its place.
    Cached(Placement),
    /// It has done its part in this phase.
    Done,
}

/// Rows on their way to disk. The memory comes back when the write ends.
#[derive(Clone, Copy, Debug, Default)]
struct Spill {
    freed: Bytes,
    /// What Spark adds to Memory Bytes Spilled, which differs by consumer.
    counted: Bytes,
    rows: f64,
    /// Each row's bytes before and after compression.
    row_size: f64,
    disk_row: f64,
    /// The seconds that each row takes beyond a sorter's, if it is sorted by its whole key or serialized.
    seconds_per_key: f64,
    /// Whether Spark reports it at all.
    reported: bool,
}

/// A consumer that cannot go on without the memory that it was refused.
struct OutOfMemory;

/// One consumer's way to the manager.
struct Memory<'a> {
    manager: &'a mut MemoryManager,
    ledger: &'a mut TaskMemoryManager,
    consumer: ConsumerId,
    most_pages: u32,
    stride: Stride,
}

impl Memory<'_> {
    #[inline(always)]
    fn free(&mut self, bytes: Bytes) {
        if !bytes.is_zero() {
            self.ledger.free(self.manager, self.consumer, bytes);
        }
    }

    fn free_all(&mut self) {
        self.free(self.ledger.used(self.consumer));
    }

    /// Keeps an array only if all of it was granted, as `allocateArray` does.
    fn whole(&mut self, got: Bytes, wanted: Bytes) -> Result<Bytes, OutOfMemory> {
        if got < wanted {
            self.free(got);
            return Err(OutOfMemory);
        }
        Ok(got)
    }
}

/// The life of a consumer. Positions run from 0 to 1 through a phase.
#[enum_dispatch]
trait MemoryConsumer {
    /// In Spark users' words.
    fn name(&self) -> &'static str;

    /// What it takes when its task starts, before any row.
    fn open(&mut self) -> Action {
        Action::Next
    }

    /// Where it next has something to do. It ends its part at 1.
    fn next_need(&self) -> f64;

    fn act(&mut self, memory: &mut Memory<'_>) -> Action;

    fn granted(&mut self, got: Bytes, memory: &mut Memory<'_>) -> Result<(), OutOfMemory>;

    /// `MemoryConsumer.spill`, for its `own` request or another's, at `position` in its present phase.
    fn spill(&mut self, _own: bool, _position: f64) -> Option<Spill> {
        None
    }

    /// Whether it merges its spills through `UnsafeSorterSpillReader`s, whose buffers are large.
    fn opens_spill_readers(&self) -> bool {
        false
    }
}

/// The position of row `row` of `rows`.
fn position(row: f64, rows: f64) -> f64 {
    if row < rows { row / rows } else { 1.0 }
}

/// How many records of `size` a page holds. It was asked for one at least.
fn records_in(page: Bytes, size: f64) -> u64 {
    ((page.0 as f64 / size) as u64).max(1)
}

/// The least page that holds a record of `size`.
fn page_for(size: f64) -> Action {
    Action::Page(Bytes(size as u64 + 1))
}
