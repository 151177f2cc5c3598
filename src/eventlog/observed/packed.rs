//! Numbers in few bytes. Most of a task's figures are small or zero, so a million tasks stay small.

/// Appends a number at seven bits a byte.
pub fn put(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// Takes the next number off bytes that [`put`] wrote.
pub fn take(bytes: &mut &[u8]) -> u64 {
    let mut number = 0;
    let mut shift = 0;
    while let Some(byte) = bytes.split_off_first() {
        number |= u64::from(byte & 0x7f) << shift;
        if *byte < 0x80 {
            break;
        }
        shift += 7;
    }
    number
}

/// Numbers are read and written a whole word at a time, so the last row is followed by this many spare bytes.
const WORD: usize = size_of::<u64>();

/// Rows of `N` numbers, each column as wide as its largest number. Any number can be read without the others.
#[derive(Clone, Debug)]
pub struct Table<const N: usize> {
    columns: [Column; N],
    row_bytes: usize,
    rows: usize,
    bytes: Vec<u8>,
}

/// Where a number lies in its row, in bytes.
#[derive(Clone, Copy, Debug, Default)]
struct Column {
    start: u8,
    width: u8,
}

impl Column {
    #[inline]
    fn largest(self) -> u64 {
        !u64::MAX.unbounded_shl(8 * u32::from(self.width))
    }
}

impl<const N: usize> Default for Table<N> {
    fn default() -> Self {
        const { assert!(N * WORD <= u8::MAX as usize) };
        Self { columns: [Column::default(); N], row_bytes: 0, rows: 0, bytes: Vec::new() }
    }
}

impl<const N: usize> Table<N> {
    /// It cannot panic, so the compiler drops a call whose result is not used.
    #[inline]
    pub fn get(&self, row: usize, column: usize) -> u64 {
        let column = self.columns[column];
        let rest = self.bytes.get(row * self.row_bytes + usize::from(column.start)..);
        rest.and_then(<[u8]>::first_chunk).map_or(0, |word| u64::from_le_bytes(*word) & column.largest())
    }

    pub fn push(&mut self, numbers: &[u64; N]) {
        if numbers.iter().zip(&self.columns).any(|(number, column)| *number > column.largest()) {
            self.widen(numbers);
        }
        let row = self.rows * self.row_bytes;
        self.bytes.resize(row + self.row_bytes + WORD, 0);
        for (number, column) in numbers.iter().zip(&self.columns) {
            self.bytes[row + usize::from(column.start)..][..WORD].copy_from_slice(&number.to_le_bytes());
        }
        self.rows += 1;
    }

    /// Packs the rows again, with room for these numbers. No column can ask for that more than eight times.
    fn widen(&mut self, numbers: &[u64; N]) {
        let mut wider = Self::default();
        for ((column, old), number) in wider.columns.iter_mut().zip(self.columns).zip(numbers) {
            let width = (u64::BITS - number.leading_zeros()).div_ceil(8) as u8;
            *column = Column { start: wider.row_bytes as u8, width: width.max(old.width) };
            wider.row_bytes += usize::from(column.width);
        }
        for row in 0..self.rows {
            wider.push(&std::array::from_fn(|column| self.get(row, column)));
        }
        *self = wider;
    }

    pub fn shrink(&mut self) {
        self.bytes.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_keeps_its_numbers_as_its_columns_widen() {
        let rows = [[0, 0, 0], [255, 0, 1], [256, 0, u64::MAX], [1, 1 << 40, 0], [0, 0, 0]];
        let mut table = Table::default();
        rows.iter().for_each(|row| table.push(row));
        assert_eq!([0, 1, 2, 3, 4].map(|row| [0, 1, 2].map(|column| table.get(row, column))), rows);
        assert_eq!(table.row_bytes, 2 + 6 + 8);
    }
}
