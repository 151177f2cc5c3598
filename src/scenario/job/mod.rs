//! A Spark application as one graph: datasets, the operators between them, and the stages and actions that run those.
//!
//! Inference writes it, fitting and join planning change it, and [`format`](super::format) stores it. A figure has
//! the name and the meaning of its key there, and is `None` if it is left to its default.

pub(super) mod figures;
mod growth;
mod guess;
mod ids;
mod operator;
mod prune;

pub use ids::{ActionId, DataId, OperatorId, StageId};
pub use operator::{Join, Operator};

use super::format::{
    Cache, Cluster, Count, HeapEvidence, Holds, KeyId, Names, ObservedStage, Output, Partitioning, Partitions, Powers,
    Python, Records, Shape, Size, Skew, Span,
};
use crate::settings::Conf;

#[derive(Clone, Debug, Default)]
pub struct Job {
    pub conf: Conf,
    pub cluster: Cluster,
    pub data: Vec<Dataset>,
    /// Each comes after its inputs. Those that no stage or dataset leads to mean nothing.
    operators: Vec<Operator>,
    pub stages: Vec<Stage>,
    pub actions: Vec<Action>,
}

/// A table, a shuffle, a broadcast or a cached result.
#[derive(Clone, Debug, Default)]
pub struct Dataset {
    pub name: String,
    pub table: Option<String>,
    /// The operator that computes it in place.
    pub recipe: Option<OperatorId>,
    pub rows: Option<Count>,
    pub size: Option<Size>,
    pub row_size: Option<Size>,
    pub shuffle_size: Option<Size>,
    pub compression: Option<f64>,
    pub keys: Option<Count>,
    pub skew: Option<Skew>,
    pub file_size: Option<Size>,
    pub files: Option<Count>,
    pub row_group: Option<Size>,
    pub splits: Option<Count>,
    pub split_shape: Option<Shape>,
    pub partitions: Option<Partitions>,
    pub partitioning: Option<Partitioning>,
    pub on: Option<KeyId>,
    pub adaptive: Option<bool>,
    pub rebalance: Option<bool>,
    pub advisory_size: Option<Size>,
    pub size_estimate: Option<f64>,
    pub records: Option<Records>,
    pub combine: Option<bool>,
    pub object_size: Option<Size>,
    pub cache: Option<Cache>,
    pub broadcast: Option<bool>,
    pub broadcast_size: Option<Size>,
    pub grows: Option<bool>,
    pub growth: Option<Powers>,
    pub compute_time: Option<Span>,
    pub assumed: Names,
}

/// A set of like tasks.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    pub name: String,
    pub description: Option<String>,
    /// The last operator that its rows pass.
    pub root: OperatorId,
    pub write: Option<DataId>,
    pub collect: Option<DataId>,
    pub output: Option<Output>,
    pub broadcasts: Vec<DataId>,
    pub after: Vec<StageId>,
    pub delay: Option<Span>,
    pub only_first: Option<Count>,
    pub total_time: Option<Span>,
    pub task_overhead: Option<Span>,
    pub warm_up: Option<Span>,
    pub time_spread: Option<f64>,
    pub disk_factor: Option<f64>,
    pub user_memory: Option<Size>,
    pub holds: Option<Holds>,
    pub python: Option<Python>,
    pub python_memory: Option<Size>,
    pub python_row_size: Option<Size>,
    pub growth: Option<Powers>,
    pub unmodelled: Names,
    pub assumed: Names,
    pub observed: Option<ObservedStage>,
    pub evidence: Option<HeapEvidence>,
}

/// A query or an RDD action, which a file calls a `[[job]]`.
#[derive(Clone, Debug, Default)]
pub struct Action {
    pub name: Option<String>,
    pub stages: Vec<StageId>,
    /// Earlier ones.
    pub after: Vec<ActionId>,
    pub delay: Option<Span>,
    pub repeat: Option<Count>,
    pub pool: Option<String>,
    pub unpersist: Vec<DataId>,
    /// The settings that it made for itself.
    pub conf: Conf,
}

impl Action {
    pub fn runs(&self) -> u64 {
        self.repeat.map_or(1, |Count(count)| count)
    }
}

impl Job {
    /// The datasets that a stage reads, and those that it makes.
    pub fn used_by(&self, stage: StageId) -> Vec<DataId> {
        let stage = &self[stage];
        self.sources(stage.root)
            .chain(stage.broadcasts.iter().copied())
            .chain(stage.write)
            .chain(stage.collect)
            .collect()
    }
}
