//! What a real run showed. The engine reads none of it: it serves comparisons and the list of risks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Count, Size, Span};

/// The totals of a real run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObservedRun {
    /// When it started, in milliseconds since 1970.
    pub started: Option<u64>,
    /// Whether a job failed.
    pub failed: bool,
    /// Whether the log stops early, by death or otherwise, so that the demand is a lower bound.
    pub lower_bound: bool,
    /// The kinds of its failures that were not for lack of memory, in a few words each.
    pub other_failures: Vec<String>,
    /// Task attempts.
    pub tasks: Count,
    /// Attempts that failed.
    pub failed_tasks: Count,
    /// Attempts that failed for lack of memory.
    pub memory_failures: Count,
    /// Executors that died.
    pub lost_executors: Count,
    /// Memory Bytes Spilled.
    pub memory_spill: Size,
    /// Disk Bytes Spilled.
    pub disk_spill: Size,
    /// Cached bytes in memory at the end, if the log says.
    pub cached_memory: Option<Size>,
    /// Cached blocks evicted, if the log says.
    pub evicted_blocks: Option<Count>,
    /// From the first job's start to the last job's end.
    pub duration: Span,
    /// Collector time across all tasks.
    pub gc_time: Span,
}

/// The totals of a real stage, over all repeats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObservedStage {
    /// Tasks that succeeded.
    pub tasks: Count,
    /// Memory Bytes Spilled.
    pub memory_spill: Option<Size>,
    /// Disk Bytes Spilled.
    pub disk_spill: Option<Size>,
    /// From its submission to its end.
    pub duration: Option<Span>,
}

/// What a real run proves about the whole application.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    /// Memory outside the heap and Spark's off-heap pool that is known to be enough, with `slots` tasks at once.
    pub overhead: Option<Size>,
    /// The tasks that an executor ran at once.
    pub slots: Option<Count>,
}

/// An upper bound on the heap that a stage's tasks use outside Spark's pools, Spark's own baseline included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HeapEvidence {
    /// The smaller of the room that they had and a well-sampled heap peak.
    pub heap: Size,
    /// How many tasks shared it.
    pub tasks: Count,
}
