//! A scenario file, key for key. It states demand and never outcome; `docs/scenarios.md` is its manual.

mod cluster;
mod data;
mod evidence;
mod growth;
mod history;
mod holds;
mod join_side;
mod operator;
mod uncertainty;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use cluster::{Cluster, Loss, Node};
pub use data::{Cache, DatasetEntry, HotKey, Partitioning, Partitions, Records, Shape, Skew};
pub use evidence::{Evidence, HeapEvidence, ObservedRun, ObservedStage, Room, StateGrowth, Unseen};
pub use growth::{Contention, Powers};
pub use history::{Departure, Fit, Floor, Ledger, PastRun, Prediction, Proof, StageSizes};
pub use holds::Holds;
pub use join_side::{JoinSide, KeyId};
pub use operator::{CollectionEntry, JoinEntry, OperatorEntry, OtherInput};
pub use uncertainty::Uncertainty;

use crate::notation::any_case;
pub use crate::{
    memory::StorageLevel,
    notation::{Count, Figure, Known, Names, Share, Size, Span},
    operators::{HashAggregate, JoinKey, JoinType, Map, ObjectAggregate, PythonEval, Sides, Sort, Window},
};

/// The format that this release writes.
pub const VERSION: u32 = 1;

/// A Spark application: its settings, its data and the work done on them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScenarioFile {
    /// The version of this format; 1 if left out.
    pub format: Option<u32>,
    /// Names the output folder; the file's name if left out.
    pub name: Option<String>,
    /// A line about the job.
    pub description: Option<String>,
    /// Such as "3.5"; the newest release if left out.
    pub spark_version: Option<String>,
    /// What the model does not cover in this job. Shown with every result.
    pub notes: Vec<String>,
    /// Multiplies the data as `--scale` does, before any what-if.
    pub scale: Option<f64>,
    /// Spark's settings, under their real names.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub spark: toml::Table,
    /// The machines under the executors.
    pub cluster: Cluster,
    /// Tables, shuffles and cached data, by name.
    pub data: BTreeMap<String, DatasetEntry>,
    /// The stages of an application that has one job.
    pub stage: Vec<StageEntry>,
    /// Jobs, which run in order.
    pub job: Vec<JobEntry>,
    /// Named changes to this file, each a table of paths and values.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub variant: toml::Table,
    /// The axes that `simulate sweep` takes when it is given none.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub sweep: toml::Table,
    /// What a real run did, for comparison only.
    pub observed: Option<ObservedRun>,
    /// What a real run proves about the memory that Spark does not manage.
    pub evidence: Evidence,
    /// How far real runs may be from what the model gives.
    pub uncertainty: Uncertainty,
    /// The runs that it was imported from. `simulate import` keeps this.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub history: Ledger,
}

/// An action or a query.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct JobEntry {
    /// Needed only if `after` or `--set` refers to it.
    pub name: Option<String>,
    /// The earlier jobs that it waits for; the one before it if left out, and none if empty.
    pub after: Option<Names>,
    /// Time on the driver before each run of it.
    pub delay: Option<Span>,
    /// How many times it runs, one after another.
    pub repeat: Option<Count>,
    /// Its pool under the FAIR scheduler.
    pub pool: Option<String>,
    /// Cached datasets to drop when it ends.
    pub unpersist: Names,
    /// Settings that the job made for itself, such as its partition count.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub spark: toml::Table,
    /// Its stages, which overlap unless one needs another.
    pub stage: Vec<StageEntry>,
}

/// A set of like tasks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StageEntry {
    /// Unique in the file.
    pub name: Option<String>,
    /// Its SQL operators or call site, to show beside the name.
    pub description: Option<String>,
    /// Datasets read in place, from files or the cache.
    pub scan: Names,
    /// Datasets read through a shuffle. The map stage of one that no stage writes is implied.
    pub read: Names,
    /// What each task does with its rows, in order.
    pub operators: Vec<OperatorEntry>,
    /// The dataset that it shuffles its output into.
    pub write: Option<String>,
    /// The dataset that the driver gathers its output into, to broadcast it.
    pub collect: Option<String>,
    /// The files that it writes.
    pub output: Option<Output>,
    /// Datasets that its tasks use as broadcast variables.
    pub broadcasts: Names,
    /// Stages of its job to wait for, besides those whose shuffles it reads.
    pub after: Names,
    /// Time on the driver before it starts.
    pub delay: Option<Span>,
    /// The task count of a stage that has no input.
    pub tasks: Option<Count>,
    /// Runs only this many of its tasks, as `take` and `limit` do.
    pub only_first: Option<Count>,
    /// Time across all tasks, without spills, collector pauses and what the next two keys state.
    pub total_time: Option<Span>,
    /// Time that each task takes whatever its size.
    pub task_overhead: Option<Span>,
    /// Time added to its first tasks on each executor, while code is generated and compiled.
    pub warm_up: Option<Span>,
    /// How far like tasks differ in time: the deviation of its logarithm.
    pub time_spread: Option<f64>,
    /// Multiplies the bytes that a spilled row is expected to take on disk.
    pub disk_factor: Option<f64>,
    /// Heap that each task's own objects take, unknown to Spark.
    pub user_memory: Option<Size>,
    /// What its scans, large rows and groups, state and results hold outside Spark's pools.
    pub holds: Option<Holds>,
    /// The kind of Python function that its tasks call.
    pub python: Option<Python>,
    /// Resident memory of each task's Python worker, before any batch of rows; by default that of its kind.
    pub python_memory: Option<Size>,
    /// Bytes of each row that a pandas function gets; the whole row if left out.
    pub python_row_size: Option<Size>,
    /// Its figures that grow at a pace of their own.
    pub growth: Option<Powers>,
    /// Operators that the model cannot see into. The stage is never reported as free of spills.
    pub unmodelled: Names,
    /// What an import had to assume.
    pub assumed: Names,
    /// What it did in a real run, for comparison only.
    pub observed: Option<ObservedStage>,
    /// The most heap that its tasks' own objects can have taken in a real run.
    pub evidence: Option<HeapEvidence>,
}

/// How rows reach a Python worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum Python {
    /// A few at a time, as for a plain UDF or an RDD.
    Plain,
    /// In Arrow batches, as for a pandas UDF.
    Pandas,
    /// As for an RDD, in an aggregation or a sort that takes all of `spark.python.worker.memory`.
    Aggregating,
}

/// Columnar files, whose writers buffer rows on the heap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Output {
    /// The files' format.
    pub format: FileFormat,
    /// How many files each task has open at once; 1 if left out.
    pub open_files: Option<Count>,
}

/// A columnar file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum FileFormat {
    /// Buffers a row group.
    Parquet,
    /// Buffers a stripe.
    Orc,
}

any_case!(Python, FileFormat);
