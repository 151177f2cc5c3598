//! `operators`: a task's steps in order, with each second input named by `with`.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{
    Count, Figure, HashAggregate, JoinKey, JoinSide, JoinType, KeyId, Map, ObjectAggregate, PythonEval, Sides, Size,
    Sort, Window,
};
use crate::notation::{Shorthand, both_forms, kebab_case, or_short_form};

/// One step of a task: a bare name, or `{ name = { key = value } }`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
#[schemars(transform = or_short_form)]
pub enum OperatorEntry {
    /// Changes the rows' count or size, and holds no memory: a filter, projection or explode.
    Map(Map),
    /// `SortExec`.
    Sort(Sort),
    /// `SortMergeJoinExec`, with a sort on each side that does not end in one.
    SortMergeJoin(JoinEntry),
    /// `ShuffledHashJoinExec`, which builds on the side named by `with` and cannot spill.
    ShuffledHashJoin(JoinEntry),
    /// `BroadcastHashJoinExec`; the side named by `with` takes storage memory on each executor.
    BroadcastJoin(JoinEntry),
    /// `HashAggregateExec`.
    HashAggregate(HashAggregate),
    /// `ObjectHashAggregateExec`: `collect_list`, percentiles and the like.
    ObjectAggregate(ObjectAggregate),
    /// `WindowExec`, with a sort unless it follows one.
    Window(Window),
    /// `BatchEvalPythonExec` or `ArrowEvalPythonExec`, whose rows wait in pages for the UDF's answers.
    PythonEval(PythonEval),
    /// An RDD's `groupByKey`, which keeps every record.
    Group(CollectionEntry),
    /// An RDD's `reduceByKey`, `combineByKey` or `distinct`, which keeps a record for each key.
    Combine(CollectionEntry),
    /// An RDD's `sortByKey`.
    SortByKey(CollectionEntry),
    /// An RDD's `cogroup` or `join`, which keeps every record of both sides.
    Cogroup(CollectionEntry),
    /// Follows the rows so far with those of the same partition of another input.
    Union(OtherInput),
    /// Sets the rows so far aside and goes on with another input's, until an operator without `with` takes both.
    Branch(OtherInput),
}

both_forms!(OperatorEntry);

impl Shorthand for OperatorEntry {
    const EXPECTED: &str = "an operator such as \"sort\" or { hash-aggregate = { keys = 1000 } }";

    fn short(text: &str) -> Result<Self, String> {
        let table = toml::Table::from_iter([(kebab_case(text), toml::Table::new().into())]);
        Self::deserialize(toml::Value::Table(table)).map_err(|cause| cause.message().to_owned())
    }

    fn long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

impl OperatorEntry {
    /// What it says of a second input: the dataset, and the operators that its rows pass through first.
    pub(crate) fn other_side(&self) -> (Option<&str>, &[Self]) {
        match self {
            Self::SortMergeJoin(it) | Self::ShuffledHashJoin(it) | Self::BroadcastJoin(it) => {
                (it.with.as_deref(), &it.via)
            }
            Self::Group(it) | Self::Combine(it) | Self::SortByKey(it) | Self::Cogroup(it) => {
                (it.with.as_deref(), &it.via)
            }
            Self::Union(it) | Self::Branch(it) => (it.with.as_deref(), &it.via),
            _ => (None, &[]),
        }
    }
}

/// A join of the rows so far, on the left, with another input.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JoinEntry {
    /// The dataset on the right; by default the next input.
    pub with: Option<String>,
    /// Operators that the right side passes through first.
    pub via: Vec<OperatorEntry>,
    /// Decides which sides Spark may build on or split; inner if left out.
    #[serde(rename = "type")]
    pub kind: Option<JoinType>,
    /// The join key's type, which decides radix sort and the kind of hashed relation; long if left out.
    pub key: Option<JoinKey>,
    /// Bytes of the key as a row of its own.
    pub key_size: Option<Size>,
    /// The greatest long key less the least. A narrow range gets a dense index.
    pub key_range: Option<Count>,
    /// Whether its sorts may be radix sorts; by default, if the key is a long.
    pub radix: Option<bool>,
    /// Sides of a sort-merge join that are in order already.
    pub presorted: Option<Sides>,
    /// "number of output rows"; as many as the larger side if left out.
    pub rows: Option<Count>,
    /// Bytes of an output row; both sides' columns if left out.
    pub row_size: Option<Figure>,
    /// Joins and shuffles with the same number go by the same columns.
    pub on: Option<KeyId>,
    /// Whether AQE chose this kind of join, once it had measured a shuffle.
    pub adaptive: Option<bool>,
    /// What Spark's planner sees of the rows so far. With `right`, it lets each what-if choose the kind of join.
    pub left: Option<Box<JoinSide>>,
    /// The same of the side named by `with`.
    pub right: Option<Box<JoinSide>>,
}

/// Another input, partitioned as the first is.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OtherInput {
    /// The dataset; by default the next input.
    pub with: Option<String>,
    /// Operators that it passes through first.
    pub via: Vec<OperatorEntry>,
}

/// One of the RDD collections, `ExternalAppendOnlyMap` and `ExternalSorter`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CollectionEntry {
    /// Distinct keys in all of its input; by default the input dataset's `keys`.
    pub keys: Option<Count>,
    /// Heap bytes of each record that it keeps; by default the input dataset's `object_size`.
    pub object_size: Option<Figure>,
    /// Spark's estimate of that in each task, used while the stage has as many tasks.
    pub object_sizes: Vec<Size>,
    /// The other side of a cogroup; by default the next input.
    pub with: Option<String>,
    /// Operators that the other side passes through first.
    pub via: Vec<OperatorEntry>,
}
