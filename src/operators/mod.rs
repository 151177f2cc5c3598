//! Spark's physical operators. Each file has all that is particular to one: its keys in a scenario, the rows that
//! leave it, and the memory consumers that it gives a task.
//!
//! To add one, write a file like `sort.rs` and give it a variant of [`Unary`]. Counts in its keys are totals
//! over all tasks, which share them in proportion to their input.

mod collection;
mod exec;
mod hash_aggregate;
mod join;
mod map;
mod object_aggregate;
mod python_eval;
mod rows;
mod sort;
mod task;
mod window;

use std::sync::Arc;

pub use collection::{Collection, Keeps};
pub use exec::{Effect, Exec, Properties, Role};
pub use hash_aggregate::HashAggregate;
pub use join::{Build, JoinBuffer, JoinKey, JoinType, Sides, Strategy};
pub use map::Map;
pub use object_aggregate::ObjectAggregate;
pub use python_eval::PythonEval;
pub use rows::{Flow, Part, Resize, Rows, Transform};
pub use sort::Sort;
pub use task::{Planned, Stream, Surroundings, TaskBuilder};
pub use window::Window;

/// An operator with one input.
#[derive(Clone, Debug, PartialEq)]
pub enum Unary {
    Map(Map),
    Sort(Sort),
    HashAggregate(HashAggregate),
    ObjectAggregate(ObjectAggregate),
    Window(Window),
    Collection(Collection),
    PythonEval(PythonEval),
}

impl Unary {
    /// A copy of it for a stage's steps.
    pub fn exec(&self) -> Arc<dyn Exec> {
        match self {
            Self::Map(map) => Arc::new(map.clone()),
            Self::Sort(sort) => Arc::new(sort.clone()),
            Self::HashAggregate(aggregate) => Arc::new(aggregate.clone()),
            Self::ObjectAggregate(aggregate) => Arc::new(aggregate.clone()),
            Self::Window(window) => Arc::new(window.clone()),
            Self::PythonEval(eval) => Arc::new(eval.clone()),
            Self::Collection(collection) => Arc::new(collection.with_mean_size()),
        }
    }
}
