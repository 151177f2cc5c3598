//! The entries of `operators`. Counts are totals over all tasks, which share them in proportion to their input.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    Count, Size,
    scalar::{Shorthand, both_forms, or_short_form},
};

/// One step of a task: a bare name, or `{ name = { key = value } }`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
#[schemars(transform = or_short_form)]
pub enum Operator {
    /// Changes the rows' count or size, and holds no memory: a filter, projection or explode.
    Map(Map),
    /// `SortExec`.
    Sort(Sort),
    /// `SortMergeJoinExec`, with a sort on each side that does not end in one.
    SortMergeJoin(Join),
    /// `ShuffledHashJoinExec`, which builds on the side named by `with` and cannot spill.
    ShuffledHashJoin(Join),
    /// `BroadcastHashJoinExec`; the side named by `with` takes storage memory on each executor.
    BroadcastJoin(Join),
    /// `HashAggregateExec`.
    HashAggregate(HashAggregate),
    /// `ObjectHashAggregateExec`: `collect_list`, percentiles and the like.
    ObjectAggregate(ObjectAggregate),
    /// `WindowExec`, with a sort unless it follows one.
    Window(Window),
    /// An RDD's `groupByKey`, which keeps every record.
    Group(Collection),
    /// An RDD's `reduceByKey`, `combineByKey` or `distinct`, which keeps a record for each key.
    Combine(Collection),
    /// An RDD's `sortByKey`.
    SortByKey(Collection),
    /// An RDD's `cogroup` or `join`, which keeps every record of both sides.
    Cogroup(Collection),
    /// Follows the rows so far with those of the same partition of another input.
    Union(Union),
}

both_forms!(Operator);

impl Shorthand for Operator {
    const EXPECTED: &str = "an operator such as \"sort\" or { hash-aggregate = { keys = 1000 } }";

    fn short(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase().replace(['_', ' '], "-");
        let table = toml::Table::from_iter([(name, toml::Table::new().into())]);
        Self::deserialize(toml::Value::Table(table)).map_err(|cause| cause.message().to_owned())
    }

    fn long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

/// The rows that leave an operator.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Map {
    /// "number of output rows"; unchanged if left out.
    pub rows: Option<Count>,
    /// Bytes of each; unchanged if left out.
    pub row_size: Option<Size>,
}

/// A sort of SQL rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sort {
    /// Whether there is one sort key, of a fixed-width type; true if left out.
    pub radix: Option<bool>,
}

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
#[serde(rename_all = "kebab-case")]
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
#[serde(rename_all = "kebab-case")]
pub enum JoinKey {
    /// One whole number.
    #[default]
    Long,
    /// A string, or several columns.
    Bytes,
}

/// One side of a join, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sides {
    /// The rows so far.
    Left,
    /// The side named by `with`.
    Right,
    /// Both.
    Both,
}

/// An aggregate with fixed-width buffers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HashAggregate {
    /// Distinct grouping keys in all of its input; by default the input dataset's `keys`.
    pub keys: Option<Count>,
    /// Whether any task may meet any key, as before a shuffle; by default, if the rows come from a scan.
    pub partial: Option<bool>,
    /// Bytes of a key and its aggregates as one row; the input's row size if left out.
    pub row_size: Option<Size>,
    /// Whether its types allow the generated first-level map; true if left out.
    pub first_level: Option<bool>,
}

/// An aggregate whose buffers are heap objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObjectAggregate {
    /// Distinct grouping keys in all of its input; by default the input dataset's `keys`.
    pub keys: Option<Count>,
    /// Whether any task may meet any key, as before a shuffle; by default, if the rows come from a scan.
    pub partial: Option<bool>,
    /// Bytes of the grouping key as a row of its own.
    pub key_size: Option<Size>,
    /// Heap that each input row adds to its key's buffer, as in `collect_list`; none if left out.
    pub value_size: Option<Size>,
    /// Bytes of an output row; the input's row size if left out.
    pub row_size: Option<Size>,
}

/// A window function, which buffers one window partition at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Window {
    /// How many window partitions; by default the input dataset's `keys`.
    pub keys: Option<Count>,
    /// Whether its input is in order already.
    pub presorted: Option<bool>,
}

/// One of the RDD collections, `ExternalAppendOnlyMap` and `ExternalSorter`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Collection {
    /// Distinct keys in all of its input; by default the input dataset's `keys`.
    pub keys: Option<Count>,
    /// Heap bytes of each record that it keeps; by default the input dataset's `object_size`.
    pub object_size: Option<Size>,
    /// Spark's estimate of that in each task, used while the stage has as many tasks.
    pub object_sizes: Vec<Size>,
    /// The other side of a cogroup; by default the next input.
    pub with: Option<String>,
    /// Operators that the other side passes through first.
    pub via: Vec<Operator>,
}

/// Another input, partitioned as the first is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Union {
    /// The dataset; by default the next input.
    pub with: Option<String>,
    /// Operators that it passes through first.
    pub via: Vec<Operator>,
}
