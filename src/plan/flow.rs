//! Rows between two steps: those of the whole stage, and one task's part of them.

use crate::{fitted, scenario::model::Data};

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
}

impl Flow {
    pub fn of_source(data: &Data, growth: f64) -> Self {
        Self { scale: 1.0, ..Self::default() }.as_dataset(data, growth)
    }

    /// These rows, corrected by whatever `data` states.
    pub fn as_dataset(self, data: &Data, growth: f64) -> Self {
        let scale = self.scale * growth;
        let row_size = data.stated.row_size.unwrap_or(self.row_size);
        let stated = data.stated.rows.or(data.size.map(|size| size / row_size.max(1.0)));
        let rows = stated.map_or(self.rows * growth, |rows| rows * scale).round();
        let packed = data.shuffle_size.map(|size| size * scale / (rows * row_size).max(1.0));
        Self {
            rows,
            row_size,
            compression: data.compression.or(packed).or(self.compression),
            scale,
            keys: data.keys.map(|keys| keys * scale),
            object_size: data.object_size.or(self.object_size),
            keyed: self.keyed,
        }
    }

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
    pub fn to_keys(keys: f64, parts: &[Part]) -> Self {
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

pub fn total(parts: &[Part]) -> f64 {
    parts.iter().map(|part| part.rows).sum()
}

/// Whole numbers in proportion to `weights` that add up to `rows` exactly. Zero weights all get the same.
pub fn apportion(rows: f64, weights: &[f64]) -> impl Iterator<Item = Part> {
    let sum: f64 = weights.iter().sum();
    let (even, whole) = if sum > 0.0 { (0.0, sum) } else { (1.0, weights.len() as f64) };
    let (mut reached, mut dealt) = (0.0, 0.0);
    weights.iter().map(move |weight| {
        reached += weight + even;
        let before = std::mem::replace(&mut dealt, (rows * (reached / whole)).round());
        Part::of(dealt - before)
    })
}
