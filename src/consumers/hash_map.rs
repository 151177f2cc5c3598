//! The two parts of a `BytesToBytesMap`: entries in pages, and an index that doubles.

use super::{Memory, OutOfMemory, records_in};
use crate::Bytes;

/// A table of two longs a slot that doubles when it is half full, holding old and new together meanwhile.
/// `LongToUnsafeRowMap` has the same.
#[derive(Clone, Copy, Debug, Default)]
pub struct Index {
    pub bytes: Bytes,
}

impl Index {
    const SLOT: u64 = 16;
    /// `BytesToBytesMap.MAX_CAPACITY`
    const MOST_SLOTS: u64 = 1 << 29;

    /// What it has grown to with so many keys, from so many slots.
    pub fn holding(keys: f64, slots: u64) -> Self {
        let needed = ((2.0 * keys) as u64).clamp(slots, 1 << 40);
        Self { bytes: Bytes(needed.next_power_of_two() * Self::SLOT) }
    }

    /// The keys at which it doubles.
    pub fn full_at(self) -> f64 {
        (self.bytes.0 / Self::SLOT / 2) as f64
    }

    /// The array to ask for next, starting from `slots`.
    pub fn next_size(self, slots: u64) -> Bytes {
        if self.bytes.is_zero() { Bytes(slots * Self::SLOT) } else { self.bytes * 2 }
    }

    pub fn grow(&mut self, got: Bytes, slots: u64, memory: &mut Memory<'_>) -> Result<(), OutOfMemory> {
        let array = memory.whole(got, self.next_size(slots))?;
        if array.0 > Self::MOST_SLOTS * Self::SLOT {
            memory.free(array);
            return Err(OutOfMemory);
        }
        memory.free(std::mem::replace(&mut self.bytes, array));
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Pages {
    pub bytes: Bytes,
    pub count: u32,
    /// The entries that they have room for.
    pub capacity: f64,
}

impl Pages {
    /// Each page starts with its count of entries.
    const HEADER: Bytes = Bytes(4);

    /// The least page that holds an entry.
    pub fn least(entry: f64) -> f64 {
        entry + Self::HEADER.0 as f64
    }

    pub fn add(&mut self, page: Bytes, entry: f64, memory: &mut Memory<'_>) -> Result<(), OutOfMemory> {
        if page.is_zero() || self.count == memory.most_pages {
            memory.free(page);
            return Err(OutOfMemory);
        }
        self.bytes += page;
        self.count += 1;
        self.capacity += records_in(page - Self::HEADER, entry) as f64;
        Ok(())
    }
}
