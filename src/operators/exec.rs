//! What the compiler, the planner and a task each ask of an operator.

use std::fmt::Debug;

use super::{Rows, TaskBuilder, Transform};
use crate::notation::Figure;

/// An operator with one input.
pub trait Exec: Debug + Send + Sync {
    fn properties(&self) -> Properties;

    /// Its keys that size one row or record, by name. The scenario refuses any that Spark could not hold.
    fn row_sizes(&self) -> Vec<(&'static str, Option<Figure>)> {
        Vec::new()
    }

    /// Turns the rows of all of a stage's tasks into those that leave it.
    fn plan(&self, rows: &mut Rows) -> Effect;

    /// Adds its consumers to one task's program.
    fn build(&self, _task: &mut TaskBuilder<'_>) {}
}

/// What the operators around one must know of it.
#[derive(Clone, Copy, Default)]
pub struct Properties {
    pub role: Role,
    /// What advice calls it, if it keeps its input in execution memory.
    pub holder: Option<&'static str>,
    /// Whether a sort goes before it, unless there is one.
    pub needs_sort: bool,
    /// Whether it holds one key's rows at a time.
    pub buffers_groups: bool,
    /// Whether it works on an RDD's objects.
    pub takes_objects: bool,
}

/// How an operator depends on the way in which rows are divided and ordered.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// It takes each row by itself, and keeps their order.
    Narrow,
    /// It combines whatever rows its task happens to have.
    Partial,
    /// It orders them.
    Sort,
    /// It readies one side of a join.
    JoinSide,
    /// It needs all of a key's rows in one task.
    #[default]
    Clustered,
}

impl Role {
    /// An aggregate's.
    pub(super) fn of_aggregate(partial: Option<bool>) -> Self {
        if partial == Some(true) { Self::Partial } else { Self::Clustered }
    }
}

/// What an operator does to each task's rows.
#[derive(Clone, Copy)]
pub struct Effect {
    pub transform: Transform,
    /// From its input rows to their keys, if it buffers groups.
    pub groups: Transform,
    /// One of [`crate::fitted::work`].
    pub work: (f64, f64),
}

impl Effect {
    pub fn new(transform: Transform, work: (f64, f64)) -> Self {
        Self { transform, groups: Transform::Keys(1.0), work }
    }
}
