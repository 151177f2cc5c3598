//! What a simulation produced, as plain data.

mod failure;
mod fidelity;
mod join;
mod recording;
mod risk;

use std::sync::Arc;

use serde::Serialize;

pub use failure::{Failure, FailureKind, Holder};
pub use fidelity::{Fidelity, MissedStage};
pub use join::{PlannedJoin, Strategy};
pub use recording::{Demand, EvictionRecord, Holdings, Recording, Sample, SpillRecord, TaskEnd, TaskRecord};
pub(crate) use risk::overhead_room;
pub use risk::{Risk, RiskKind};

pub use crate::consumers::Shortage;
use crate::{Bytes, Time, layout::Layout, scenario::model::Application, settings::Settings};

/// The answer to a what-if: the median replica, and how far the others differ from it.
#[derive(Clone, Debug, Serialize)]
pub struct Estimate {
    /// The median replica's figures.
    #[serde(flatten)]
    pub totals: Totals,
    /// What the model cannot rule out.
    pub risks: Vec<Risk>,
    /// How far a real run may be from them.
    pub range: Range,
    /// The median replica's failures: the first of each kind in each stage, in order of time.
    pub failures: Vec<Failure>,
    /// The median replica's stages, in the scenario's order, each summed over its repeats.
    pub stages: Vec<StageOutcome>,
    /// The joins whose kind Spark chooses, in the order of their stages.
    pub joins: Vec<PlannedJoin>,
    /// The memory of each executor.
    pub layout: Layout,
    /// Who holds the fullest container, largest first.
    pub container_holders: Vec<(Holder, Bytes)>,
    /// Who holds the driver's heap when it is fullest, likewise.
    pub driver_holders: Vec<(Holder, Bytes)>,
    /// The driver's size.
    pub driver: Driver,
    /// The settings in force.
    #[serde(skip)]
    pub settings: Settings,
    /// The job as it ran, with those joins.
    #[serde(skip)]
    pub(crate) application: Arc<Application>,
}

impl Estimate {
    /// Whether the model cannot see into some stage, so that the job may spill more than it says.
    pub fn is_partly_unmodelled(&self) -> bool {
        self.stages.iter().any(|stage| stage.unmodelled)
    }

    /// Whether any replica spills, even in a way that Spark's metrics do not count.
    pub fn spills(&self) -> bool {
        !self.range.memory_bytes_spilled.max.is_zero() || self.stages.iter().any(|stage| stage.spills > 0)
    }
}

/// The size of a driver.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Driver {
    /// `-Xmx`.
    pub heap: Bytes,
    /// Its cores.
    pub cores: u32,
    /// The memory that is set aside for it.
    pub allocated: Bytes,
}

/// How an application ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every job ends, perhaps after retries.
    #[default]
    Succeeded,
    /// The model sees no failure, but the real run failed of something that the model cannot size.
    Unknown,
    /// A job is aborted.
    Failed,
}

/// The figures of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Totals {
    /// How it ends.
    pub outcome: Verdict,
    /// Task attempts.
    pub tasks: u64,
    /// Attempts that failed.
    pub failed_tasks: u64,
    /// Executors that died or were taken away, but not those given back.
    pub lost_executors: u64,
    /// Spark's Memory Bytes Spilled.
    pub memory_bytes_spilled: Bytes,
    /// Spark's Disk Bytes Spilled.
    pub disk_bytes_spilled: Bytes,
    /// Cached bytes in memory at the end, as the Storage tab shows them.
    pub cached_memory_bytes: Bytes,
    /// Cached bytes on disk at the end.
    pub cached_disk_bytes: Bytes,
    /// Cached blocks evicted; broadcasts do not count.
    pub evicted_blocks: u64,
    /// Cached blocks that had to be computed again.
    pub recomputed_blocks: u64,
    /// From the first job's start to the last job's end.
    #[serde(rename = "duration_seconds")]
    pub duration: Time,
    /// Collector time across all tasks.
    #[serde(rename = "gc_seconds")]
    pub gc_time: Time,
    /// Time across all tasks spent waiting for memory.
    #[serde(rename = "wait_seconds")]
    pub wait_time: Time,
    /// The most executors alive at once.
    pub peak_executors: u64,
    /// The most live data on any executor's heap.
    pub peak_heap_bytes: Bytes,
    /// The most resident memory in any container.
    pub peak_container_bytes: Bytes,
    /// The most live data on the driver's heap.
    pub peak_driver_bytes: Bytes,
    /// The most local disk that any executor's spills, shuffles and blocks take.
    pub peak_local_disk_bytes: Bytes,
    /// What it costs.
    #[serde(flatten)]
    pub cost: Cost,
}

/// What one run costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    /// Container memory, before YARN's rounding, times the time that it is held.
    pub gib_hours: f64,
    /// Cores times the time that they are held.
    pub core_hours: f64,
    /// The part of that in which no task ran.
    pub idle_core_hours: f64,
    /// The nodes that the most executors fill, if a node is stated.
    pub nodes: Option<u64>,
    /// The price of its cores and memory, the driver's included, or of its nodes. `None` for nodes without a price.
    pub money: Option<f64>,
    /// What [`Totals::cost_figure`] counts.
    #[serde(rename = "cost_unit")]
    pub unit: CostUnit,
    /// Whether `money` comes from the default prices. The currency of any others is not known.
    #[serde(skip)]
    pub in_dollars: bool,
}

/// What cost is counted in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CostUnit {
    /// The currency of the prices.
    #[default]
    Money,
    /// Nodes times the run's duration, where they have no price.
    NodeHours,
    /// Container memory times the time that it is held.
    GibHours,
}

impl Totals {
    /// The one figure that studies make least.
    pub fn cost_figure(&self) -> f64 {
        match self.cost.unit {
            CostUnit::Money => self.cost.money.unwrap_or_default(),
            CostUnit::NodeHours => self.cost.nodes.unwrap_or_default() as f64 * self.duration.as_secs() / 3600.0,
            CostUnit::GibHours => self.cost.gib_hours,
        }
    }
}

/// The least and the greatest of a figure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Extremes<T> {
    /// At best.
    pub min: T,
    /// At worst.
    pub max: T,
}

/// Where a real run's figures will lie, nine times in ten: tasks race for memory, a log leaves some sizes open, and the
/// model errs.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Range {
    /// How many were run; one if no race could matter.
    pub replicas: u32,
    /// The events of the longest, a measure of the work to simulate it.
    #[serde(skip)]
    pub events: u64,
    /// Whether the job is so large that a study should be sparing with runs of it.
    #[serde(skip)]
    pub is_large: bool,
    /// How many of them failed.
    pub failed_replicas: u32,
    /// The chance that the job fails of something that the model sees, from 0 to 1. Risks come on top of it.
    pub failure_chance: f64,
    /// The chance that it spills at all.
    pub spill_chance: f64,
    /// Of [`Totals::failed_tasks`].
    pub failed_tasks: Extremes<u64>,
    /// Of [`Totals::memory_bytes_spilled`].
    pub memory_bytes_spilled: Extremes<Bytes>,
    /// Of [`Totals::disk_bytes_spilled`].
    pub disk_bytes_spilled: Extremes<Bytes>,
    /// Of [`Totals::cached_memory_bytes`].
    pub cached_memory_bytes: Extremes<Bytes>,
    /// Of [`Totals::evicted_blocks`].
    pub evicted_blocks: Extremes<u64>,
    /// Of [`Totals::duration`].
    #[serde(rename = "duration_seconds")]
    pub duration: Extremes<Time>,
}

/// The figures of one stage.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct StageOutcome {
    /// Its name in the scenario.
    #[serde(serialize_with = "as_text")]
    pub name: Arc<str>,
    /// Whether it has operators that the model cannot see into, so that no spill here proves nothing.
    pub unmodelled: bool,
    /// Task attempts.
    pub tasks: u64,
    /// Attempts that failed.
    pub failed_tasks: u64,
    /// The rows that those read which succeeded.
    pub rows: u64,
    /// Attempts that spilled.
    pub spilling_tasks: u64,
    /// How many times they did.
    pub spills: u64,
    /// Spark's Memory Bytes Spilled.
    pub memory_bytes_spilled: Bytes,
    /// Spark's Disk Bytes Spilled.
    pub disk_bytes_spilled: Bytes,
    /// Cached blocks that its tasks evicted.
    pub evicted_blocks: u64,
    /// Their size.
    pub evicted_bytes: Bytes,
    /// Blocks that it computed but found no memory for.
    pub refused_blocks: u64,
    /// Cached blocks that it had to compute again.
    pub recomputed_blocks: u64,
    /// How many times a task waited for memory.
    pub waits: u64,
    /// The time across all tasks that they did.
    #[serde(rename = "wait_seconds")]
    pub wait_time: Time,
    /// Collector time across all tasks.
    #[serde(rename = "gc_seconds")]
    pub gc_time: Time,
    /// Time across all tasks.
    #[serde(rename = "task_seconds")]
    pub task_time: Time,
    /// The longest task's time.
    #[serde(rename = "longest_task_seconds")]
    pub longest_task: Time,
    /// When it was first submitted.
    #[serde(rename = "start_seconds")]
    pub start: Time,
    /// From its submission to its end.
    #[serde(rename = "duration_seconds")]
    pub duration: Time,
    /// The most execution memory that one task held.
    pub peak_task_bytes: Bytes,
    /// The most heap that the model sees in use outside Spark's pools while one of its tasks ran.
    pub peak_unmanaged_bytes: Bytes,
    /// The values of the broadcasts that it reads.
    pub broadcast_bytes: Bytes,
    /// The least heap that Spark's pools left free while one of its tasks ran.
    pub least_heap_room: Option<Bytes>,
    /// The most tasks that shared an executor when one of its own started.
    pub most_tasks_at_once: u32,
    /// The share of its largest input that the heaviest key holds, after salting; 0 without one.
    pub hot_key_share: f64,
    /// Why its largest spill happened.
    pub worst_spill: Option<Shortage>,
}

fn as_text<S: serde::Serializer>(name: &str, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(name)
}
