//! Spark's physical operators. Each file has all that is particular to one: its keys in a scenario, the rows that
//! leave it, and the memory consumers that it gives a task.
//!
//! To add one, write a file like `sort.rs` and give it a variant of [`Operator`]. Counts in its keys are totals
//! over all tasks, which share them in proportion to their input.

mod collection;
mod exec;
mod hash_aggregate;
mod join;
mod map;
mod object_aggregate;
mod rows;
mod sort;
mod task;
mod window;

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub use collection::Collection;
pub use exec::{Effect, Exec, Properties, Role};
pub use hash_aggregate::HashAggregate;
pub use join::{Build, Join, JoinBuffer, JoinKey, JoinType, Sides, Strategy, Union};
pub use map::Map;
pub use object_aggregate::ObjectAggregate;
pub use rows::{Flow, Part, Resize, Rows, Transform};
pub use sort::Sort;
pub use task::{Planned, Stream, Surroundings, Task};
pub use window::Window;

use crate::notation::{Shorthand, both_forms, kebab_case, or_short_form};
use collection::{Collect, Keeps};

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
        let table = toml::Table::from_iter([(kebab_case(text), toml::Table::new().into())]);
        Self::deserialize(toml::Value::Table(table)).map_err(|cause| cause.message().to_owned())
    }

    fn long<'de, D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        Self::deserialize(table)
    }
}

/// What an operator comes to in a task.
pub enum Physical<'a> {
    /// It works on the rows so far.
    Unary(Arc<dyn Exec>),
    Join(Strategy, &'a Join),
    /// It chains them with another input's, and may then work on them all.
    Union(Option<Arc<dyn Exec>>),
}

impl Operator {
    pub(crate) fn physical(&self) -> Physical<'_> {
        let collect = |keeps, keys| Arc::new(Collect::new(keeps, keys));
        match self {
            Self::Map(map) => Physical::Unary(Arc::new(map.clone())),
            Self::Sort(sort) => Physical::Unary(Arc::new(sort.clone())),
            Self::SortMergeJoin(join) => Physical::Join(Strategy::SortMerge, join),
            Self::ShuffledHashJoin(join) => Physical::Join(Strategy::ShuffledHash, join),
            Self::BroadcastJoin(join) => Physical::Join(Strategy::Broadcast, join),
            Self::HashAggregate(aggregate) => Physical::Unary(Arc::new(aggregate.clone())),
            Self::ObjectAggregate(aggregate) => Physical::Unary(Arc::new(aggregate.clone())),
            Self::Window(window) => Physical::Unary(Arc::new(window.clone())),
            Self::Group(keys) => Physical::Unary(collect(Keeps::Groups, keys)),
            Self::Combine(keys) => Physical::Unary(collect(Keeps::Combiners, keys)),
            Self::SortByKey(keys) => Physical::Unary(collect(Keeps::Sorted, keys)),
            Self::Cogroup(keys) => Physical::Union(Some(collect(Keeps::Groups, keys))),
            Self::Union(_) => Physical::Union(None),
        }
    }

    /// What it says of a second input: the dataset, and the operators that its rows pass through first.
    pub(crate) fn other_side(&self) -> (Option<&str>, &[Self]) {
        match self {
            Self::SortMergeJoin(it) | Self::ShuffledHashJoin(it) | Self::BroadcastJoin(it) => {
                (it.with.as_deref(), &it.via)
            }
            Self::Group(it) | Self::Combine(it) | Self::SortByKey(it) | Self::Cogroup(it) => {
                (it.with.as_deref(), &it.via)
            }
            Self::Union(it) => (it.with.as_deref(), &it.via),
            _ => (None, &[]),
        }
    }
}
