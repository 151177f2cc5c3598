//! `HashedRelation`: the build side of a hash join. It cannot spill, and is held until its task ends.

use super::{
    Action, Execution, Memory, MemoryConsumer, OutOfMemory, Work,
    hash_map::{Index, Pages},
    page_for, position,
};
use crate::{Bytes, layout::Layout, memory::TaskId, settings::Settings};

#[derive(Clone, Copy, Debug)]
pub struct RelationSpec {
    pub rows: f64,
    pub keys: f64,
    pub row_size: f64,
    /// The key's size as a row, for an `UnsafeHashedRelation`; none for a `LongToUnsafeRowMap`.
    pub key_size: Option<f64>,
    pub key_range: Option<f64>,
}

impl RelationSpec {
    /// A row with its link, and with its key unless that is a long.
    pub fn entry(self) -> f64 {
        self.key_size.map_or(self.row_size + 8.0, |key| key + self.row_size + 16.0)
    }

    pub fn content(self) -> f64 {
        self.rows * self.entry()
    }

    fn first_slots(self) -> u64 {
        if self.key_size.is_none() { 64 } else { 128 }
    }

    pub fn hash_index(self) -> Bytes {
        Index::holding(self.keys, self.first_slots()).bytes
    }

    /// `optimize`: a range narrower than a long map's index gets an array with a place for each key.
    fn dense_index(self, hash_index: Bytes) -> Option<Bytes> {
        let is_narrow = |range: &f64| self.key_size.is_none() && *range < (hash_index.0 / 8).max(1024) as f64;
        self.key_range.filter(is_narrow).map(|range| Bytes(8 * (range as u64 + 1)))
    }

    /// What an executor stores of it as a broadcast. A long map is read into a buffer of just its size, which from 4.0
    /// is a page of a manager of its own. Any other is built again in the executor's ordinary pages.
    pub fn broadcast_size(self, layout: &Layout, settings: &Settings) -> Bytes {
        let (content, index) = (Bytes(self.content() as u64), self.hash_index());
        let rows = match self.key_size {
            Some(_) => layout.page_size * content.0.div_ceil(layout.page_size.0.max(1)),
            None if settings.version.at_least(4, 0) => content.max(layout.broadcast_page_size),
            None => content,
        };
        rows + self.dense_index(index).unwrap_or(index)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asked {
    Index,
    Page,
    Buffer(Bytes),
    DenseIndex(Bytes),
}

#[derive(Clone)]
pub struct HashedRelation {
    spec: RelationSpec,
    entry: f64,
    first_slots: u64,
    first_buffer: Bytes,
    /// From 4.0 a refused dense index fails the task.
    needs_dense_index: bool,

    asked: Asked,
    index: Index,
    /// A long map's one buffer counts as its pages.
    pages: Pages,
}

impl HashedRelation {
    /// `LongToUnsafeRowMap` stops at 2^30 longs.
    const LARGEST_BUFFER: Bytes = Bytes::gib(8);

    pub fn new(spec: RelationSpec, page_size: Bytes, settings: &Settings) -> Self {
        let is_paged = settings.version.at_least(4, 0);
        Self {
            spec,
            entry: spec.entry(),
            first_slots: spec.first_slots(),
            first_buffer: if is_paged { page_size } else { Bytes::mib(1) },
            needs_dense_index: is_paged,
            asked: Asked::Index,
            index: Index::default(),
            pages: Pages::default(),
        }
    }

    /// What it takes once it is built, if nothing stops it.
    pub fn size(spec: RelationSpec, page_size: Bytes, layout: &Layout, settings: &Settings) -> Bytes {
        /// Far more than a task's pages.
        const MOST_STEPS: u64 = 1 << 18;
        let mut build = Execution::new(TaskId(0), page_size, layout, settings);
        build.program.block(0, Work::default(), Self::new(spec, page_size, settings).into());
        build.start();
        build.need(MOST_STEPS).at_end
    }

    fn ask(&mut self, asked: Asked) -> Action {
        self.asked = asked;
        match asked {
            Asked::Index => Action::Acquire(self.index.next_size(self.first_slots)),
            Asked::Page => page_for(Pages::least(self.entry)),
            Asked::Buffer(size) | Asked::DenseIndex(size) => Action::Acquire(size),
        }
    }

    fn index_full_at_row(&self) -> f64 {
        self.index.full_at() * self.spec.rows.max(1.0) / self.spec.keys.max(1.0)
    }
}

impl MemoryConsumer for HashedRelation {
    fn name(&self) -> &'static str {
        "hash join"
    }

    fn next_need(&self) -> f64 {
        position(self.pages.capacity.min(self.index_full_at_row()), self.spec.rows)
    }

    fn act(&mut self, _: &mut Memory<'_>) -> Action {
        let (rows, index_row) = (self.spec.rows.round(), self.index_full_at_row());
        let is_long = self.spec.key_size.is_none();
        if self.index.bytes.is_zero() || index_row < rows && index_row <= self.pages.capacity {
            self.ask(Asked::Index)
        } else if is_long && (self.pages.capacity < rows || self.pages.bytes.is_zero()) {
            self.ask(Asked::Buffer(self.first_buffer.max(self.pages.bytes * 2)))
        } else if self.pages.capacity < rows {
            self.ask(Asked::Page)
        } else {
            let dense = self.spec.dense_index(self.index.bytes);
            self.spec.key_range = None;
            dense.map_or(Action::Done, |size| self.ask(Asked::DenseIndex(size)))
        }
    }

    fn granted(&mut self, got: Bytes, memory: &mut Memory<'_>) -> Result<(), OutOfMemory> {
        match self.asked {
            Asked::Index => self.index.grow(got, self.first_slots, memory)?,
            Asked::Page => self.pages.add(got, self.entry, memory)?,
            Asked::Buffer(size) if size > Self::LARGEST_BUFFER => return Err(OutOfMemory),
            Asked::Buffer(size) => {
                let buffer = memory.whole(got, size)?;
                memory.free(self.pages.bytes);
                self.pages = Pages { bytes: buffer, count: 1, capacity: (buffer.0 as f64 / self.entry).floor() };
            }
            Asked::DenseIndex(size) => match memory.whole(got, size) {
                Ok(_) => memory.free(self.index.bytes),
                Err(refused) if self.needs_dense_index => return Err(refused),
                Err(_) => {}
            },
        }
        Ok(())
    }
}
