//! Operators with two inputs, and the steps that ready a join's right side. The compiler puts them together.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Effect, Exec, Flow, Operator, Properties, Role, Rows, Task, Transform,
    rows::{LONG_KEY, OTHER_KEY},
};
use crate::{
    consumers::{HashedRelation, RelationSpec},
    fitted::work,
    notation::{Count, Size, any_case},
};

/// A join of the rows so far, on the left, with another input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Join {
    /// The dataset on the right; by default the next input.
    pub with: Option<String>,
    /// Operators that the right side passes through first.
    pub via: Vec<Operator>,
    /// Decides which sides AQE may split; inner if left out.
    #[serde(rename = "type")]
    pub kind: Option<JoinType>,
    /// The join key's type, which decides radix sort and the kind of hashed relation; long if left out.
    pub key: Option<JoinKey>,
    /// Bytes of the key as a row of its own.
    pub key_size: Option<Size>,
    /// The greatest long key less the least. A narrow range gets a dense index.
    pub key_range: Option<Count>,
    /// Sides of a sort-merge join that are in order already.
    pub presorted: Option<Sides>,
    /// "number of output rows"; as many as the larger side if left out.
    pub rows: Option<Count>,
    /// Bytes of an output row; both sides' columns if left out.
    pub row_size: Option<Size>,
}

/// Which rows a join keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum JoinType {
    /// Inner or cross.
    #[default]
    Inner,
    /// Left outer, semi or anti.
    Left,
    /// Right outer.
    Right,
    /// Full outer.
    Full,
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

/// Another input, partitioned as the first is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Union {
    /// The dataset; by default the next input.
    pub with: Option<String>,
    /// Operators that it passes through first.
    pub via: Vec<Operator>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    SortMerge,
    ShuffledHash,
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
    pub fn new(join: &Join) -> Self {
        let key = join.key.unwrap_or_default();
        let usual_size = if key == JoinKey::Long { LONG_KEY } else { OTHER_KEY };
        Self { key, key_size: join.key_size.map_or(usual_size, f64::from), key_range: join.key_range.map(f64::from) }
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

    fn build(&self, task: &mut Task<'_>) {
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

    fn build(&self, task: &mut Task<'_>) {
        task.buffer_groups("join buffer", task.settings.join_buffer_rows as f64);
    }
}
