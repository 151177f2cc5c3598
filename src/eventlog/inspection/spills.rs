//! The stages that spilled, and why.

use serde::Serialize;

use crate::{
    Bytes,
    eventlog::{Observed, PlanIndex, Stage, Task},
};

/// A task that reads over this many times the median is an outsize one.
const OUTSIZE: u64 = 2;
/// Ordinary tasks are short of memory too if they wrote over this share of a stage's spill.
const MINOR_SHARE: f64 = 0.1;

/// A stage attempt that spilled.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SpilledStage {
    /// Spark's id.
    pub stage: u32,
    /// Counted from 0.
    pub attempt: u32,
    /// Its SQL operators or RDD operations, in the order that rows pass them.
    pub operators: Vec<String>,
    /// The action and line that started it.
    pub call_site: Option<String>,
    /// Task ends with metrics.
    pub tasks: usize,
    /// Those that spilled.
    pub spilling_tasks: usize,
    /// `Memory Bytes Spilled`.
    pub memory_bytes_spilled: Bytes,
    /// `Disk Bytes Spilled`.
    pub disk_bytes_spilled: Bytes,
    /// What `median_read` and `max_read` count: `rows`, or `bytes` where the log has no rows.
    pub read_unit: &'static str,
    /// What the median task read from shuffles, files and the cache.
    pub median_read: u64,
    /// What the largest task read.
    pub max_read: u64,
    /// Why it spilled.
    pub cause: SpillCause,
}

/// Why a stage spilled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SpillCause {
    /// Tasks of ordinary size did not fit.
    Shortage,
    /// Outsize tasks wrote nearly all of the spill.
    Skew,
    /// Outsize tasks spilled, and so did ordinary ones.
    SkewAndShortage,
    /// GPU or Photon operators ran, which report spills from memory of their own.
    Accelerator,
}

pub fn spilled_stages(observed: &Observed) -> Vec<SpilledStage> {
    let spilled: Vec<_> = observed.stages.iter().filter(|stage| stage.tasks.iter().any(|task| spills(&task))).collect();
    if spilled.is_empty() {
        return Vec::new();
    }
    let index = PlanIndex::new(observed);
    let mut stages: Vec<_> =
        spilled.into_iter().map(|stage| judge(stage, &index.operators(stage), observed.call_site(stage))).collect();
    stages.sort_by_key(|stage| std::cmp::Reverse((stage.memory_bytes_spilled, stage.disk_bytes_spilled)));
    stages
}

fn spills(task: &Task) -> bool {
    !(task.memory_spilled + task.disk_spilled).is_zero()
}

fn judge(stage: &Stage, operators: &[&str], call_site: Option<String>) -> SpilledStage {
    let tasks = || stage.tasks.iter().filter(|task| task.has_metrics);
    // Rows show skew better than bytes, because a hot key compresses well.
    let rows = |task: &Task| task.shuffle_read_records.saturating_add(task.input_records);
    let has_rows = tasks().any(|task| rows(&task) > 0);
    let read = |task: &Task| if has_rows { rows(task) } else { (task.shuffle_read_bytes + task.input_bytes).0 };

    // A task that was stopped early has read only a part.
    let mut sizes: Vec<u64> = tasks().filter(|task| task.succeeded() || spills(task)).map(|task| read(&task)).collect();
    sizes.sort_unstable();
    let median_read = sizes.get(sizes.len().saturating_sub(1) / 2).copied().unwrap_or(0);
    let spill = |task: Task| task.memory_spilled.max(task.disk_spilled);
    let all: Bytes = tasks().map(spill).sum();
    let ordinary: Bytes = tasks().filter(|task| read(task) <= median_read.saturating_mul(OUTSIZE)).map(spill).sum();
    let cause = if operators.iter().any(|name| name.starts_with("Gpu") || name.starts_with("Photon")) {
        SpillCause::Accelerator
    } else if ordinary <= all.times(MINOR_SHARE) {
        SpillCause::Skew
    } else if ordinary < all.times(1.0 - MINOR_SHARE) {
        SpillCause::SkewAndShortage
    } else {
        SpillCause::Shortage
    };
    SpilledStage {
        stage: stage.id,
        attempt: stage.attempt,
        operators: operators.iter().map(|&name| name.to_owned()).collect(),
        call_site,
        tasks: tasks().count(),
        spilling_tasks: tasks().filter(spills).count(),
        memory_bytes_spilled: tasks().map(|task| task.memory_spilled).sum(),
        disk_bytes_spilled: tasks().map(|task| task.disk_spilled).sum(),
        read_unit: if has_rows { "rows" } else { "bytes" },
        median_read,
        max_read: sizes.last().copied().unwrap_or(0),
        cause,
    }
}
