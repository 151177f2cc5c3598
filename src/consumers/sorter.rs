//! `UnsafeExternalSorter` and `ShuffleExternalSorter`: records in pages, and a pointer array that doubles.

use super::{Action, Memory, MemoryConsumer, OutOfMemory, Spill, page_for, position, records_in};
use crate::{Bytes, settings::Settings};

/// `TaskMemoryManager.MAXIMUM_PAGE_SIZE_BYTES`, which bounds the array too.
const LARGEST_PAGE: Bytes = Bytes(17_179_869_176);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SorterKind {
    /// `SortExec`. Once its output has begun, another consumer can spill it.
    Sql { radix: bool },
    /// The fallback of an object aggregate, which is made only when it is needed.
    KeyValue { radix: bool },
    /// `ExternalAppendOnlyUnsafeRowArray`, which spills unasked at so many rows.
    RowBuffer { most_rows: u64 },
    /// `UnsafeShuffleWriter`.
    Shuffle,
}

#[derive(Clone, Copy, Debug)]
pub struct SorterSpec {
    pub kind: SorterKind,
    pub rows: f64,
    pub row_size: f64,
    /// Bytes of a row in a spill file.
    pub disk_row: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Asked {
    FirstArray,
    LargerArray(Bytes),
    Page,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Filling,
    Draining,
    /// Spilled during output. The page of the current row stays until the next row is read.
    Stripped,
    Empty,
}

#[derive(Clone)]
pub struct Sorter {
    spec: SorterSpec,
    rows: u64,
    /// A row with its length.
    record: f64,
    first_array: Bytes,
    /// Array bytes for each row that it can take: an entry, and room to sort in.
    array_per_row: u64,
    most_rows: u64,
    most_bytes: Bytes,
    /// From 4.0 a shuffle sorter counts its array as spilled, and keeps a doubled one.
    counts_array: bool,
    /// From 3.0 its last run counts as disk spill, if there were others.
    counts_last_run: bool,

    state: State,
    asked: Asked,
    inserted: u64,
    in_memory: u64,
    pages: Bytes,
    page_count: u32,
    last_page: Bytes,
    /// Rows that the last page and the array still have room for.
    page_room: u64,
    array_room: u64,
    array: Bytes,
    has_spilled: bool,
}

impl Sorter {
    /// The length before each row of a `SortExec`.
    pub const SQL_HEADER: f64 = 4.0;

    /// The first array, its bytes for each row, and the bytes before each record.
    fn shape(kind: SorterKind, settings: &Settings) -> (Bytes, u64, f64) {
        const ROW_BUFFER_ENTRIES: u64 = 1024;
        let entries = settings.sort_initial_buffer_size.max(1);
        let (first_array, array_per_row, header) = match kind {
            SorterKind::Sql { radix: true } if settings.sql_radix_sort => (16 * entries, 32, Self::SQL_HEADER),
            SorterKind::Sql { .. } => (16 * entries, 24, Self::SQL_HEADER),
            // `UnsafeKVExternalSorter` does not ask whether radix sort is enabled.
            SorterKind::KeyValue { radix } => (16 * entries, if radix { 32 } else { 24 }, 8.0),
            SorterKind::RowBuffer { .. } => (16 * ROW_BUFFER_ENTRIES, 24, Self::SQL_HEADER),
            SorterKind::Shuffle => (8 * entries, if settings.shuffle_radix_sort { 16 } else { 12 }, 8.0),
        };
        (Bytes(first_array.max(array_per_row)), array_per_row, header)
    }

    /// The array that it has once it holds so many rows.
    pub fn array_for(kind: SorterKind, rows: u64, settings: &Settings) -> Bytes {
        let (first, per_row, _) = Self::shape(kind, settings);
        first * rows.saturating_mul(per_row).div_ceil(first.0).next_power_of_two()
    }

    pub fn new(spec: SorterSpec, settings: &Settings) -> Self {
        let (first_array, array_per_row, header) = Self::shape(spec.kind, settings);
        let is_shuffle = spec.kind == SorterKind::Shuffle;
        let (most_rows, most_bytes) = match spec.kind {
            SorterKind::KeyValue { .. } => (u64::MAX, Bytes::MAX),
            SorterKind::RowBuffer { most_rows } => (most_rows, Bytes::MAX),
            SorterKind::Sql { .. } | SorterKind::Shuffle => (settings.force_spill_elements, settings.force_spill_bytes),
        };
        Self {
            spec,
            rows: (spec.rows + 0.5) as u64,
            record: spec.row_size + header,
            first_array,
            array_per_row,
            most_rows: most_rows.max(1),
            most_bytes,
            counts_array: is_shuffle && settings.version.at_least(4, 0),
            counts_last_run: is_shuffle && settings.version.at_least(3, 0),
            state: State::Filling,
            asked: Asked::FirstArray,
            inserted: 0,
            in_memory: 0,
            pages: Bytes::ZERO,
            page_count: 0,
            last_page: Bytes::ZERO,
            page_room: 0,
            array_room: 0,
            array: Bytes::ZERO,
            has_spilled: false,
        }
    }

    /// Starts again on `rows` rows, after its memory was freed.
    pub(super) fn restart(&mut self, rows: f64) {
        self.take_all();
        self.rows = (rows + 0.5) as u64;
        self.inserted = 0;
        self.state = State::Filling;
    }

    /// The rows that it can take before it next needs something.
    fn room(&self) -> u64 {
        let room =
            self.page_room.min(self.array_room).min(self.most_rows - self.in_memory).min(self.rows - self.inserted);
        if self.pages + self.array >= self.most_bytes { room.min(u64::from(self.in_memory == 0)) } else { room }
    }

    fn ask(&mut self, asked: Asked) -> Action {
        self.asked = asked;
        match asked {
            Asked::FirstArray => Action::Acquire(self.first_array),
            Asked::LargerArray(size) => Action::Acquire(size),
            Asked::Page => page_for(self.record),
        }
    }

    #[inline(always)]
    fn fill(&mut self, memory: &mut Memory<'_>) -> Action {
        let taken = self.room();
        self.inserted += taken;
        self.in_memory += taken;
        self.page_room -= taken;
        self.array_room -= taken;
        if self.inserted == self.rows {
            return self.end_input(memory);
        }
        let forced = self.in_memory >= self.most_rows || self.pages + self.array >= self.most_bytes;
        if self.array.is_zero() {
            self.ask(Asked::FirstArray)
        } else if self.in_memory > 0 && (forced || self.array_room == 0 && self.array * 2 > LARGEST_PAGE) {
            Action::Spill(self.take_all())
        } else if self.stride(memory) {
            Action::Next
        } else if self.array_room == 0 {
            self.ask(Asked::LargerArray(self.array * 2))
        } else {
            self.ask(Asked::Page)
        }
    }

    /// Takes at once its next pages and arrays, as far as memory is spare. Whether there were any.
    #[inline(always)]
    fn stride(&mut self, memory: &mut Memory<'_>) -> bool {
        let (spare, held) = (memory.spare(), self.pages + self.array);
        if spare.is_zero() {
            return false;
        }
        let most = (held + spare).min(self.most_bytes.saturating_sub(Bytes(1)));
        let page = memory.ledger.page_size().max(Bytes(self.record as u64 + 1));
        let (per_page, mut peak) = (records_in(page, self.record), held);
        let wanted = (self.rows - self.inserted).min(self.most_rows - self.in_memory);
        while self.page_room.min(self.array_room) < wanted {
            let doubles = self.array_room <= self.page_room;
            // The old array is held until it has been copied.
            let needed = self.pages + self.array + if doubles { self.array * 2 } else { page };
            if needed > most || self.page_count == memory.most_pages || self.array * 2 > LARGEST_PAGE {
                break;
            }
            peak = peak.max(needed);
            if doubles {
                self.set_array(self.array * 2);
            } else {
                self.pages += page;
                self.last_page = page;
                self.page_room += per_page;
                self.page_count += 1;
            }
        }
        if peak > held {
            memory.take(peak - held);
            memory.free(peak - self.pages - self.array);
        }
        peak > held
    }

    fn end_input(&mut self, memory: &mut Memory<'_>) -> Action {
        if self.spec.kind == SorterKind::Shuffle {
            if self.has_spilled && self.counts_last_run && self.in_memory > 0 {
                return Action::Spill(Spill { counted: Bytes::ZERO, ..self.take_all() });
            }
            self.take_all();
            memory.free_all();
        }
        self.state = State::Draining;
        Action::Done
    }

    /// A spill writes every row, and frees the pages and the array.
    fn take_all(&mut self) -> Spill {
        let (pages, array) = (std::mem::take(&mut self.pages), std::mem::take(&mut self.array));
        let rows = std::mem::take(&mut self.in_memory) as f64;
        self.page_room = 0;
        self.array_room = 0;
        self.page_count = 0;
        self.has_spilled = true;
        Spill {
            freed: pages + array,
            counted: if self.counts_array { pages + array } else { pages },
            rows,
            row_size: self.spec.row_size,
            disk_row: self.spec.disk_row,
            seconds_per_key: 0.0,
            reported: true,
        }
    }

    fn set_array(&mut self, array: Bytes) {
        self.array = array;
        self.array_room = array.0 / self.array_per_row - self.in_memory;
    }
}

impl MemoryConsumer for Sorter {
    fn name(&self) -> &'static str {
        match self.spec.kind {
            SorterKind::Sql { .. } => "sort",
            SorterKind::KeyValue { .. } => "object aggregate",
            SorterKind::RowBuffer { .. } => "row buffer",
            SorterKind::Shuffle => "shuffle writer",
        }
    }

    fn open(&mut self) -> Action {
        if matches!(self.spec.kind, SorterKind::KeyValue { .. }) { Action::Next } else { self.ask(Asked::FirstArray) }
    }

    #[inline]
    fn next_need(&self) -> f64 {
        match self.state {
            State::Filling => position((self.inserted + self.room()) as f64, self.rows as f64),
            State::Stripped => 0.0,
            State::Draining | State::Empty => 1.0,
        }
    }

    #[inline(always)]
    fn act(&mut self, memory: &mut Memory<'_>) -> Action {
        if self.state == State::Filling {
            return self.fill(memory);
        }
        memory.free_all();
        if std::mem::replace(&mut self.state, State::Empty) == State::Stripped { Action::Next } else { Action::Done }
    }

    #[inline(always)]
    fn granted(&mut self, got: Bytes, memory: &mut Memory<'_>) -> Result<(), OutOfMemory> {
        match self.asked {
            Asked::Page if got.is_zero() || self.page_count == memory.most_pages => return Err(OutOfMemory),
            Asked::Page => {
                self.pages += got;
                self.last_page = got;
                self.page_room = records_in(got, self.record);
                self.page_count += 1;
            }
            Asked::FirstArray => self.set_array(memory.whole(got, self.first_array)?),
            // It spilled to get this array, and no longer needs so large a one.
            Asked::LargerArray(size) if self.in_memory == 0 && !(self.counts_array && got == size) => memory.free(got),
            Asked::LargerArray(size) => {
                let array = memory.whole(got, size)?;
                memory.free(self.array);
                self.set_array(array);
            }
        }
        Ok(())
    }

    fn spill(&mut self, own: bool, position: f64) -> Option<Spill> {
        match (self.state, self.spec.kind) {
            _ if self.in_memory == 0 => None,
            (State::Filling, _) if own => Some(self.take_all()),
            // `SpillableIterator`: the unread rows go to disk, and everything but the current page counts.
            (State::Draining, SorterKind::Sql { .. } | SorterKind::KeyValue { .. }) => {
                let all = self.take_all();
                // An object aggregate's first sorter, with the few entries of its map, has no current page yet.
                let is_unread = matches!(self.spec.kind, SorterKind::KeyValue { .. }) && all.counted == self.last_page;
                let freed = if is_unread { all.freed } else { all.freed - self.last_page };
                self.state = State::Stripped;
                Some(Spill { freed, counted: freed, rows: all.rows * (1.0 - position), ..all })
            }
            _ => None,
        }
    }

    fn opens_spill_readers(&self) -> bool {
        self.spec.kind != SorterKind::Shuffle
    }
}
