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
        let entry = spec.key_size.map_or(spec.row_size + 8.0, |key| key + spec.row_size + 16.0);
        let is_paged = settings.version.at_least(4, 0);
        Self {
            spec,
            entry,
            first_slots: Self::first_slots(spec),
            first_buffer: if is_paged { page_size } else { Bytes::mib(1) },
            needs_dense_index: is_paged,
            asked: Asked::Index,
            index: Index::default(),
            pages: Pages::default(),
        }
    }

    fn first_slots(spec: RelationSpec) -> u64 {
        if spec.key_size.is_none() { 64 } else { 128 }
    }

    pub fn first_index(spec: RelationSpec) -> Bytes {
        Index::default().next_size(Self::first_slots(spec))
    }

    /// What it takes once it is built, if nothing stops it.
    pub fn size(spec: RelationSpec, page_size: Bytes, layout: &Layout, settings: &Settings) -> Bytes {
        /// Far more than the pages of the largest broadcast.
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
            // `optimize`: a range narrower than the index gets an array with a place for each key.
            let narrow = |range: &f64| is_long && *range < (self.index.bytes.0 / 8).max(1024) as f64;
            match self.spec.key_range.take().filter(narrow) {
                Some(range) => self.ask(Asked::DenseIndex(Bytes(8 * (range as u64 + 1)))),
                None => Action::Done,
            }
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
