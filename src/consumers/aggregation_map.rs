//! `UnsafeFixedWidthAggregationMap`: it follows distinct keys, and is written out as a sorted run when it is full.

use super::{
    Action, KeyCurve, Memory, MemoryConsumer, OutOfMemory, Spill,
    hash_map::{Index, Pages},
    page_for, position, records_in,
};
use crate::{Bytes, fitted, settings::Settings};

const FIRST_SLOTS: u64 = 16_384;
/// `spark.sql.codegen.aggregate.fastHashMap.capacityBit`
const FIRST_LEVEL_KEYS: u64 = 1 << 16;
/// It has twice as many buckets, and tries two of them for each key.
const FIRST_LEVEL_BUCKETS: f64 = (2 * FIRST_LEVEL_KEYS) as f64;
/// An entry's two lengths and link, and the null bits of its second row.
const ENTRY_OVERHEAD: f64 = 24.0;

#[derive(Clone, Copy, Debug)]
pub struct AggregationSpec {
    pub rows: f64,
    pub keys: f64,
    /// Bytes of a key and its aggregates as one row, and of that row in a spill file.
    pub row_size: f64,
    pub disk_row: f64,
    /// Whether generated code keeps the first keys in a map of its own.
    pub first_level: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asked {
    FirstLevel,
    Index,
    Page,
}

#[derive(Clone)]
pub struct AggregationMap {
    rows: f64,
    curve: KeyCurve,
    row_size: f64,
    disk_row: f64,
    /// Before 3.0 the runs add nothing to Memory Bytes Spilled.
    counts_runs: bool,
    wants_first_level: bool,
    /// The first-level map's page, and the part of all output that comes from it.
    first_level: Bytes,
    first_level_share: f64,

    asked: Asked,
    index: Index,
    pages: Pages,
    /// The row at which this map was empty, and the keys that it will have at the end if nothing stops it.
    run_start: f64,
    run_keys: f64,
    /// The keys that it had at its last need, and the row of its next.
    keys: f64,
    next_row: f64,
    is_full: bool,
    has_spilled: bool,
    /// While it drains: the pages that it had, and whether its index is freed.
    draining: Option<u32>,
}

impl AggregationMap {
    pub fn new(spec: AggregationSpec, settings: &Settings) -> Self {
        let AggregationSpec { rows, keys, row_size, disk_row, first_level } = spec;
        Self {
            rows,
            curve: KeyCurve::through(rows, keys),
            row_size,
            disk_row,
            counts_runs: settings.version.at_least(3, 0),
            wants_first_level: first_level,
            first_level: Bytes::ZERO,
            first_level_share: 0.0,
            asked: Asked::Index,
            index: Index::default(),
            pages: Pages::default(),
            run_start: 0.0,
            run_keys: keys.round(),
            keys: 0.0,
            next_row: 0.0,
            is_full: false,
            has_spilled: false,
            draining: None,
        }
    }

    fn entry(&self) -> f64 {
        self.row_size + ENTRY_OVERHEAD
    }

    fn ask(&mut self, asked: Asked) -> Action {
        self.asked = asked;
        match asked {
            Asked::FirstLevel => Action::Page(Bytes(1)),
            Asked::Index => Action::Acquire(self.index.next_size(FIRST_SLOTS)),
            Asked::Page => page_for(Pages::least(self.entry())),
        }
    }

    /// The keys at which it next needs a page or a larger index.
    fn limit(&self) -> f64 {
        self.pages.capacity.min(self.index.full_at())
    }

    fn look_ahead(&mut self) {
        let limit = self.limit();
        self.next_row = match limit {
            _ if self.is_full || self.index.bytes.is_zero() => self.next_row,
            _ if limit >= self.run_keys => self.rows,
            _ => (self.run_start + self.curve.rows(limit)).min(self.rows),
        };
    }

    /// `destructAndCreateExternalSorter`: everything is freed, and hashing goes on in an empty map.
    fn write_run(&mut self, keys: f64) -> Action {
        let freed = std::mem::take(&mut self.pages).bytes + std::mem::take(&mut self.index).bytes;
        self.run_start = self.next_row;
        self.is_full = false;
        self.has_spilled = true;
        self.keys = 0.0;
        self.run_keys = self.curve.keys(self.rows - self.run_start).round();
        let counted = if self.counts_runs { freed } else { Bytes::ZERO };
        let Self { row_size, disk_row, .. } = *self;
        Action::Spill(Spill {
            freed,
            counted,
            rows: keys,
            row_size,
            disk_row,
            seconds_per_key: fitted::SPILL_SECONDS_PER_KEY,
            reported: true,
        })
    }

    fn fill(&mut self) -> Action {
        if self.is_full {
            return self.write_run(self.keys);
        }
        if self.index.bytes.is_zero() && !(self.has_spilled && self.run_keys == 0.0) {
            return self.ask(Asked::Index);
        }
        if std::mem::take(&mut self.wants_first_level) {
            return self.ask(Asked::FirstLevel);
        }
        if self.limit() < self.run_keys {
            self.keys = self.limit();
            return self.ask(if self.keys == self.index.full_at() { Asked::Index } else { Asked::Page });
        }
        // After any run, the last map is written out too.
        if self.has_spilled && self.run_keys > 0.0 {
            self.next_row = self.rows;
            return self.write_run(self.run_keys);
        }
        self.draining = Some(self.pages.count);
        Action::Done
    }

    /// Output frees the index first, then the first-level map once that is read, and then each page as it is.
    fn drain(&mut self, memory: &mut Memory<'_>) -> Action {
        if !self.index.bytes.is_zero() {
            memory.free(std::mem::take(&mut self.index).bytes);
        } else if !self.first_level.is_zero() {
            memory.free(std::mem::take(&mut self.first_level));
        } else if self.pages.count > 1 {
            memory.free(self.take_pages(1));
        } else {
            memory.free_all();
            return Action::Done;
        }
        Action::Next
    }

    fn take_pages(&mut self, count: u32) -> Bytes {
        let bytes = self.pages.bytes / self.pages.count.into() * count.into();
        self.pages.bytes -= bytes;
        self.pages.count -= count;
        bytes
    }
}

impl MemoryConsumer for AggregationMap {
    fn name(&self) -> &'static str {
        "hash aggregate"
    }

    fn open(&mut self) -> Action {
        self.ask(Asked::Index)
    }

    #[inline]
    fn next_need(&self) -> f64 {
        match self.draining {
            None if self.wants_first_level => 0.0,
            None => position(self.next_row, self.rows),
            Some(_) if !self.index.bytes.is_zero() => 0.0,
            Some(_) if !self.first_level.is_zero() => self.first_level_share,
            Some(pages) => {
                let read = position(f64::from(pages - self.pages.count + 1), pages.into());
                1.0 - (1.0 - read) * (1.0 - self.first_level_share)
            }
        }
    }

    fn act(&mut self, memory: &mut Memory<'_>) -> Action {
        if self.draining.is_some() { self.drain(memory) } else { self.fill() }
    }

    fn granted(&mut self, got: Bytes, memory: &mut Memory<'_>) -> Result<(), OutOfMemory> {
        let result = match self.asked {
            Asked::Index => self.index.grow(got, FIRST_SLOTS, memory),
            Asked::Page => self.pages.add(got, self.entry(), memory),
            // `RowBasedKeyValueBatch` keeps the first keys in one page, and does without it if refused.
            Asked::FirstLevel if got.is_zero() => Ok(()),
            Asked::FirstLevel => {
                let room = records_in(got, self.row_size + 16.0).min(FIRST_LEVEL_KEYS) as f64;
                // A key finds both its buckets taken with the square of their load, and goes to the second level.
                let placed = FIRST_LEVEL_BUCKETS * libm::tanh(self.run_keys / FIRST_LEVEL_BUCKETS);
                let kept = placed.round().min(room);
                self.first_level = got;
                self.first_level_share = position(kept, self.run_keys);
                self.curve = self.curve.without(kept);
                self.run_keys -= kept;
                Ok(())
            }
        };
        // A refusal fills the map, unless not even one key fits in an empty one.
        self.is_full = result.is_err();
        self.look_ahead();
        if self.keys == 0.0 { result } else { Ok(()) }
    }

    /// Nobody can spill a map that is filling. Its unread pages can go during output, and no metric shows it.
    fn spill(&mut self, _own: bool, _position: f64) -> Option<Spill> {
        self.draining.filter(|_| self.pages.count > 1)?;
        let freed = self.take_pages(self.pages.count - 1);
        let (rows, row_size, disk_row) = (freed.0 as f64 / self.entry(), self.row_size, self.disk_row);
        Some(Spill { freed, rows, row_size, disk_row, ..Spill::default() })
    }

    fn opens_spill_readers(&self) -> bool {
        true
    }
}
