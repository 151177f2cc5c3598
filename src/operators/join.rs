//! The kinds of join, and the steps that ready a join's right side. The compiler puts them together.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Effect, Exec, Flow, Properties, Role, Rows, TaskBuilder, Transform,
    rows::{LONG_KEY, OTHER_KEY},
};
use crate::{
    consumers::{HashedRelation, RelationSpec},
    fitted::work,
    notation::{Count, Size, any_case},
};

/// Which rows a join keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum JoinType {
    /// Inner or cross.
    #[default]
    Inner,
    /// Left outer.
    Left,
    /// Left semi.
    Semi,
    /// Left anti.
    Anti,
    /// Right outer.
    Right,
    /// Full outer.
    Full,
}

impl JoinType {
    /// Whether the rows of each side may be divided among tasks that all see the same rows of the other.
    /// `OptimizeSkewedJoin` cuts only such a side, and only its opposite can be broadcast.
    pub(crate) fn divisible_sides(self) -> [bool; 2] {
        match self {
            Self::Inner => [true, true],
            Self::Left | Self::Semi | Self::Anti => [true, false],
            Self::Right => [false, true],
            Self::Full => [false, false],
        }
    }

    /// The type with the sides exchanged. Semi and anti joins only ever build on their right.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Self::Left | Self::Semi | Self::Anti => Self::Right,
            Self::Right => Self::Left,
            Self::Inner | Self::Full => self,
        }
    }
}

/// The type of a join key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum JoinKey {
    /// One whole number.
    #[default]
    Long,
    /// A string, or several columns.
    Bytes,
}

/// One side of a join, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum Sides {
    /// The rows so far.
    Left,
    /// The side named by `with`.
    Right,
    /// Both.
    Both,
}

any_case!(JoinType, JoinKey, Sides);

/// How a join is carried out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Both sides are shuffled and sorted.
    #[default]
    SortMerge,
    /// Both sides are shuffled, and each task builds a hashed relation of one.
    ShuffledHash,
    /// Every executor holds all of one side.
    Broadcast,
}

/// Takes all of a side into a hashed relation.
#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub key: JoinKey,
    key_size: f64,
    key_range: Option<f64>,
}

impl Build {
    pub fn new(key: JoinKey, key_size: Option<Size>, key_range: Option<Count>) -> Self {
        let usual_size = if key == JoinKey::Long { LONG_KEY } else { OTHER_KEY };
        Self { key, key_size: key_size.map_or(usual_size, f64::from), key_range: key_range.map(f64::from) }
    }

    /// The relation of so many of the rows of `flow`.
    pub fn relation(self, rows: f64, flow: Flow) -> RelationSpec {
        RelationSpec {
            rows,
            keys: flow.keys.map_or(rows, |keys| rows * (keys / flow.rows.max(1.0)).min(1.0)),
            row_size: flow.row_size,
            key_size: (self.key == JoinKey::Bytes).then_some(self.key_size),
            key_range: self.key_range.map(|range| range * flow.scale),
        }
    }
}

impl Exec for Build {
    fn properties(&self) -> Properties {
        Properties { role: Role::JoinSide, holder: Some("hash join"), ..Properties::default() }
    }

    fn plan(&self, _: &mut Rows) -> Effect {
        Effect::new(Transform::SAME, work::BUILD)
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        let spec = self.relation(task.rows_in(), task.planned.input);
        task.block(HashedRelation::new(spec, task.page_size, task.settings));
        task.program.hold();
    }
}

/// Holds the rows that match the present key of a sort-merge join.
#[derive(Debug)]
pub struct JoinBuffer;

impl Exec for JoinBuffer {
    fn properties(&self) -> Properties {
        Properties { role: Role::JoinSide, buffers_groups: true, ..Properties::default() }
    }

    fn plan(&self, rows: &mut Rows) -> Effect {
        Effect { groups: rows.keys(None, Some(false)), ..Effect::new(Transform::SAME, work::STREAM) }
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        task.buffer_groups("join buffer", task.settings.join_buffer_rows as f64, task.settings.join_spill_rows);
    }
}
