//! Rows between two steps: those of the whole stage, and one task's part of them.

use std::rc::Rc;

use crate::{
    fitted,
    notation::{Count, Figure},
};

/// Bytes of a row of one long.
pub const LONG_KEY: f64 = 16.0;
/// Bytes of a row of two longs, or of one short string.
pub const OTHER_KEY: f64 = 24.0;

/// The rows of all tasks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flow {
    pub rows: f64,
    pub row_size: f64,
    /// Compressed over uncompressed bytes, where the scenario says.
    pub compression: Option<f64>,
    /// How far the data behind it has grown. Counts that the scenario states downstream grow alike.
    pub scale: f64,
    pub keys: Option<f64>,
    pub object_size: Option<f64>,
    /// Whether each key's rows are all in one task.
    pub keyed: bool,
    /// Whether that is by range, for a global sort.
    pub is_ranged: bool,
}

impl Flow {
    pub fn bytes(self) -> f64 {
        self.rows * self.row_size
    }

    /// Bytes of a row in a shuffle file.
    pub fn packed_row(self) -> f64 {
        self.row_size * self.compression.unwrap_or(fitted::COMPRESSION)
    }

    pub fn object_size(self) -> f64 {
        self.object_size.unwrap_or(self.row_size * fitted::OBJECT_EXPANSION)
    }

    /// What this side adds to a joined row: all but its null bits.
    pub fn joined_columns(self) -> f64 {
        (self.row_size - 8.0).max(0.0)
    }

    pub fn work_per_row(self) -> f64 {
        self.row_size + fitted::ROW_COST
    }
}

/// The rows of one task.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Part {
    pub rows: f64,
    /// Those that belong to heavy keys.
    pub hot: f64,
    /// Those of the heaviest.
    pub largest: f64,
}

impl Part {
    pub fn of(rows: f64) -> Self {
        Self { rows, ..Self::default() }
    }

    /// The rows that bring new keys.
    pub fn ordinary(self) -> f64 {
        (self.rows - self.hot).max(0.0)
    }

    /// The rows of its largest key, if it has so many keys.
    pub fn largest_group(self, groups: f64) -> f64 {
        self.largest.max(self.ordinary() / groups.max(1.0))
    }

    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self { rows: self.rows * factor, hot: self.hot * factor, largest: self.largest * factor }
    }

    #[must_use]
    pub fn with(self, other: Self) -> Self {
        Self { rows: self.rows + other.rows, hot: self.hot + other.hot, largest: self.largest.max(other.largest) }
    }
}

/// How a step turns a task's input into its output.
#[derive(Clone, Copy, Debug)]
pub enum Transform {
    Times(f64),
    /// So many rows, whatever comes in.
    Even(f64),
    /// One row for each key, with so many keys for each ordinary row.
    Keys(f64),
    /// One row for each key met, when every row draws its key from so many.
    Draws(f64),
}

impl Transform {
    pub const SAME: Self = Self::Times(1.0);

    /// Shares `rows` among `parts` in proportion, or evenly if they are all empty.
    pub fn to_total(rows: f64, parts: &[Part]) -> Self {
        match total(parts) {
            0.0 => Self::Even(rows / parts.len().max(1) as f64),
            before => Self::Times(rows / before),
        }
    }

    /// Shares `keys` among `parts` by their ordinary rows.
    fn to_keys(keys: f64, parts: &[Part]) -> Self {
        Self::Keys((keys / parts.iter().map(|part| part.ordinary()).sum::<f64>().max(1.0)).min(1.0))
    }

    #[inline]
    pub fn apply(self, part: Part) -> Part {
        let keys = |keys: f64| Part::of(keys.max(1.0).min(part.rows));
        match self {
            Self::Times(factor) => part.times(factor),
            Self::Even(rows) => Part::of(rows),
            Self::Keys(rate) => keys(part.ordinary() * rate),
            Self::Draws(space) => keys(-space * libm::expm1(-part.ordinary() / space.max(1.0))),
        }
    }
}

fn total(parts: &[Part]) -> f64 {
    parts.iter().map(|part| part.rows).sum()
}

/// The rows that leave a step, where they differ from what it would give unasked.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resize {
    pub rows: Option<f64>,
    pub row_size: Option<f64>,
}

impl Resize {
    pub fn new(rows: Option<Count>, row_size: Option<Figure>) -> Self {
        Self { rows: rows.map(f64::from), row_size: row_size.map(f64::from) }
    }
}

/// The rows at one point of a stage that is being planned, in all and by task.
#[derive(Clone)]
pub struct Rows {
    pub flow: Flow,
    /// Shared until they change, so that a stage which runs one task of a wide dataset does not pay for all.
    pub parts: Rc<Vec<Part>>,
}

impl Rows {
    pub fn new(flow: Flow, parts: Vec<Part>) -> Self {
        Self { flow: Flow { rows: total(&parts), ..flow }, parts: parts.into() }
    }

    pub fn apply(&mut self, transform: Transform) -> Transform {
        Rc::make_mut(&mut self.parts).iter_mut().for_each(|part| *part = transform.apply(*part));
        self.flow.rows = total(&self.parts);
        transform
    }

    /// Makes them what is stated. Where no size is, each row grows by `added` bytes.
    pub fn resize(&mut self, stated: Resize, added: f64) -> Transform {
        self.flow.row_size = stated.row_size.unwrap_or(self.flow.row_size + added);
        stated.rows.map_or(Transform::SAME, |rows| self.apply(Transform::to_total(rows * self.flow.scale, &self.parts)))
    }

    /// From rows to their keys, which are all distinct unless the step or the dataset says how many there are.
    pub fn keys(&self, stated: Option<Count>, partial: Option<bool>) -> Transform {
        match self.key_count(stated) {
            Some(keys) if partial.unwrap_or(!self.flow.keyed) => Transform::Draws(keys),
            Some(keys) => Transform::to_keys(keys, &self.parts),
            None => Transform::Keys(1.0),
        }
    }

    /// Leaves one row for each key.
    pub fn aggregate(&mut self, keys: Option<Count>, partial: Option<bool>, row_size: Option<Figure>) -> Transform {
        let transform = self.apply(self.keys(keys, partial));
        self.flow.row_size = row_size.map_or(self.flow.row_size, f64::from);
        self.flow.keys = self.key_count(keys);
        transform
    }

    /// Follows each task's rows with its rows of `other`.
    pub fn unite(&mut self, other: &Self) {
        let (ours, theirs) = (self.flow, other.flow);
        let rows = (ours.rows + theirs.rows).max(1.0);
        let mean = |size: fn(Flow) -> f64| (size(ours) * ours.rows + size(theirs) * theirs.rows) / rows;
        Rc::make_mut(&mut self.parts)
            .iter_mut()
            .zip(other.parts.iter())
            .for_each(|(part, other)| *part = part.with(*other));
        self.flow = Flow {
            rows: total(&self.parts),
            row_size: mean(|flow| flow.row_size),
            object_size: Some(mean(Flow::object_size)),
            ..ours
        };
    }

    fn key_count(&self, stated: Option<Count>) -> Option<f64> {
        stated.map(|keys| f64::from(keys) * self.flow.scale).or(self.flow.keys)
    }
}
