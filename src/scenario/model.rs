//! A job compiled: defaults are filled in, joins have their sorts, implied stages are explicit, and repeats are
//! unrolled. All the what-ifs that keep its joins share one.

use std::sync::Arc;

pub use super::job::DataId;
use super::{
    format::{Cluster, Holds, JoinType, Output, Partitioning, Partitions, Records, StorageLevel},
    job::{ActionId, StageId},
};
use crate::{
    Bytes, Time,
    operators::{Build, Exec, Properties, Resize, Role},
    settings::Conf,
    units::Guess,
};

#[derive(Debug, Default)]
pub struct Application {
    pub data: Vec<Data>,
    pub stages: Vec<CompiledStage>,
    /// By action.
    pub jobs: Vec<Scheduling>,
    /// What runs, and in what order.
    pub nodes: Vec<DagNode>,
    /// The distinct sets of settings that jobs made for themselves.
    pub job_confs: Vec<Conf>,
    pub cluster: Cluster,
    /// Whether a what-if must follow growth through the job: to a broadcast, or to a join that Spark chooses.
    pub has_lineage: bool,
    /// The places of all stages, in the order of those that they count in.
    pub parts: Vec<usize>,
    /// What to take for granted where no figure says: how a new shuffle packs, and how files grow.
    pub guess: Guess,
}

impl Application {
    /// The stages that count in this one of an estimate, in the order that they run.
    pub fn parts_of(&self, stage: usize) -> impl DoubleEndedIterator<Item = &CompiledStage> {
        let start = |stage| self.parts.partition_point(|part| self.stages[*part].counted_in < stage);
        self.parts[start(stage)..start(stage + 1)].iter().map(|part| &self.stages[*part])
    }
}

/// What an action's tasks run under.
#[derive(Debug)]
pub struct Scheduling {
    /// An index into [`Application::job_confs`].
    pub conf: Option<usize>,
    /// Numbers the FAIR scheduler's pools.
    pub pool: usize,
}

/// One run of a stage, or a point that only orders others.
#[derive(Debug, Default)]
pub struct DagNode {
    /// An index into [`Application::stages`].
    pub stage: Option<usize>,
    pub delay: Time,
    pub parents: u32,
    pub children: Vec<u32>,
    /// The nodes whose map output it reads.
    pub shuffles: Vec<u32>,
    /// Cached datasets and broadcasts to drop when it ends.
    pub drops: Vec<DataId>,
}

#[derive(Debug, Default)]
pub struct CompiledStage {
    pub name: Arc<str>,
    pub action: ActionId,
    /// None for an implied map stage.
    pub declared: Option<StageId>,
    /// The stage of an estimate that its tasks count in. Planning another join can divide one into several.
    pub counted_in: usize,
    /// How many times it runs, if nothing is lost.
    pub runs: u64,
    pub steps: Vec<Step>,
    pub write: Option<DataId>,
    pub output: Option<Output>,
    pub only_first: Option<u64>,
    pub total_time: Option<Time>,
    /// The pace of its work, unless its time is stated.
    pub seconds_per_byte: f64,
    pub task_overhead: Time,
    pub warm_up: Time,
    pub time_spread: f64,
    pub disk_factor: f64,
    pub user_memory: Bytes,
    pub holds: Holds,
    pub python_memory: Bytes,
    /// Whether its Python workers take Arrow batches, and the size of a row in them if that is stated.
    pub uses_arrow: bool,
    pub python_row_size: Option<f64>,
    pub aggregates_in_python: bool,
    pub unmodelled: bool,
}

/// A task's operators in postfix order: an input pushes a stream of rows, and a join pops two.
#[derive(Clone, Debug)]
pub enum Step {
    /// This many tasks with no rows.
    Tasks(u64),
    Scan(DataId),
    Read(DataId),
    /// An operator on the latest stream.
    Apply(Arc<dyn Exec>),
    /// Streams two inputs together. A hash join's build side is the lower on the stack.
    Join {
        /// None for inputs that only stream side by side.
        kind: Option<JoinType>,
        build_first: bool,
        output: Resize,
    },
    /// Chains two inputs.
    Union,
    /// Uses a broadcast value, which is a hashed relation unless it is a plain variable.
    Broadcast {
        data: DataId,
        relation: Option<Build>,
        output: Resize,
    },
}

impl Step {
    /// The dataset that it scans or reads.
    pub fn input(&self) -> Option<DataId> {
        if let Self::Scan(data) | Self::Read(data) = self { Some(*data) } else { None }
    }

    /// The dataset that it reads through a shuffle.
    pub fn shuffle(&self) -> Option<DataId> {
        if let Self::Read(data) = self { Some(*data) } else { None }
    }

    /// Those of its operator; the default for any other step.
    pub fn properties(&self) -> Properties {
        if let Self::Apply(operator) = self { operator.properties() } else { Properties::default() }
    }

    /// Whether it is an operator with one of these roles.
    pub fn is(&self, roles: &[Role]) -> bool {
        matches!(self, Self::Apply(operator) if roles.contains(&operator.properties().role))
    }
}

#[derive(Debug)]
pub struct Data {
    pub name: Arc<str>,
    pub table: Option<Arc<str>>,
    /// Both are known for a source; what is computed takes the missing ones from its steps.
    pub stated: Resize,
    pub size: Option<f64>,
    pub shuffle_size: Option<f64>,
    pub compression: Option<f64>,
    pub keys: Option<f64>,
    pub key_law: KeyLaw,
    pub splits: Splits,
    /// Relative sizes of the splits, repeated if there are more; even if empty.
    pub split_weights: Vec<f64>,
    pub partitions: Partitions,
    pub partitioning: Partitioning,
    pub adaptive: bool,
    pub rebalance: bool,
    pub advisory_size: Option<f64>,
    pub size_estimate: f64,
    pub records: Records,
    pub combine: bool,
    pub object_size: Option<f64>,
    pub cache: Option<Persistence>,
    pub broadcast_size: Option<f64>,
    pub grows: bool,
    /// The power of `--scale X` that it grows by, if one is stated.
    pub power: Option<f64>,
    /// Whether a stage collects it, so that it grows as the rows of that stage do.
    pub is_collected: bool,
    /// How it is computed; empty for a source or for what a stage writes.
    pub recipe: Vec<Step>,
    /// The declared stage that writes it.
    pub writer: Option<usize>,
    pub compute_time: Option<Time>,
    /// Whether computing it is timed apart from the stages that use it.
    pub timed: bool,
}

impl Data {
    /// Whether it comes from outside the application.
    pub fn is_source(&self) -> bool {
        self.recipe.is_empty() && self.writer.is_none()
    }
}

/// Heavy keys, and a remainder that is spread over the partitions.
#[derive(Debug, Default)]
pub struct KeyLaw {
    pub heavy: Vec<HeavyKey>,
    /// The partition count that `weights` and the heavy keys' partitions were seen under.
    pub reference: u64,
    /// The remainder's relative size in each of those partitions; even if empty.
    pub weights: Vec<f64>,
    /// The deviation of those weights over their mean.
    pub spread: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct HeavyKey {
    pub share: f64,
    /// Its hash, modulo the reference count, if that is known.
    pub partition: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub enum Splits {
    Fixed(u64),
    /// Files of this total size; if unknown, the dataset's compressed size.
    Files {
        size: Option<f64>,
        files: Option<u64>,
        row_group: Option<f64>,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Persistence {
    pub level: StorageLevel,
    pub size: Option<f64>,
    pub serialized_size: Option<f64>,
    pub compressed: Option<bool>,
    pub elements: Option<f64>,
}
