//! Memory outside Spark's pools, with a file for each holder. Each turns the sizes that a scenario states into the
//! memory that they take, at the least, most likely, or at the most.

pub mod driver;
pub mod group;
pub mod python;
pub mod reading;
pub mod rows;
pub mod state;
pub mod writing;

use crate::{
    Bytes,
    scenario::format::{Figure, Holds},
    settings::Settings,
    units::{Bounded, Guess},
};

/// One task of a stage.
#[derive(Clone, Copy)]
pub struct Holding<'a> {
    pub holds: &'a Holds,
    pub settings: &'a Settings,
    pub guess: Guess,
    /// The rows that it reads.
    pub rows: f64,
    /// How far the stage's data has grown.
    pub growth: f64,
    /// Whether the stage's largest group is in it.
    pub has_largest_group: bool,
}

impl Holding<'_> {
    /// What a stated size takes, at so many bytes for each of its own. A task with no rows holds nothing.
    fn takes(&self, size: Option<Figure>, copies: Bounded) -> Bytes {
        let size = size.filter(|_| self.rows > 0.0).map_or(0.0, |size| size.at(self.guess));
        Bytes((size * copies.at(self.guess)) as u64)
    }

    /// All that it holds on the heap by itself.
    pub fn heap(&self) -> Bytes {
        reading::heap(self) + rows::heap(self) + writing::heap(self) + group::heap(self)
    }

    /// The most of that which is one array. Parquet's vectored read puts a whole row group in one.
    pub fn largest_array(&self) -> Bytes {
        let [row_group, record] =
            [self.holds.row_group, self.holds.record].map(|size| self.takes(size, Bounded::exactly(1.0)));
        row_group.max(record).max(group::largest_row(self))
    }
}
