//! What a real run showed. The engine reads none of it: it serves comparisons and the list of risks.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Count, Size, Span};
use crate::notation::any_case;

/// The totals of a real run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObservedRun {
    /// The cluster manager's id for the application.
    pub application_id: Option<String>,
    /// When it started, in milliseconds since 1970.
    pub started: Option<u64>,
    /// Whether a job, a query or the driver failed.
    pub failed: bool,
    /// Whether the log stops early, by death or otherwise, so that the demand is a lower bound.
    pub lower_bound: bool,
    /// The kinds of its failures that were not for lack of memory, in a few words each.
    pub other_failures: Vec<String>,
    /// Task attempts.
    pub tasks: Count,
    /// Attempts that failed.
    pub failed_tasks: Count,
    /// Attempts that failed for lack of memory, or else the jobs and queries that did.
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
    /// How its streaming state grew, if it did.
    pub state_growth: Option<StateGrowth>,
}

/// The growth of streaming state on the heap.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StateGrowth {
    /// What a batch adds.
    pub per_batch: Size,
    /// The time from one batch to the next.
    pub batch_interval: Span,
}

impl ObservedRun {
    /// Whether it failed, and memory is the cause or the suspect.
    pub fn failed_for_memory(&self) -> bool {
        self.failed && self.memory_failures.0 > 0
    }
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

/// What a real run proves about the whole application. A key that is left out follows from the file's own settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evidence {
    /// The heap that each executor had, as its JVM reports it.
    pub heap: Option<Size>,
    /// The part of it that Spark's pools could take.
    pub unified: Option<Size>,
    /// The execution memory that each task could count on, on or off the heap.
    pub task_share: Option<Size>,
    /// Memory outside the heap and Spark's off-heap pool that is known to be enough, with `slots` tasks at once.
    pub overhead: Option<Size>,
    /// The tasks that an executor ran at once.
    pub slots: Option<Count>,
    /// The most executors that there were.
    pub executors: Option<Count>,
    /// The limit of each Python worker; 0 if there was none.
    pub python: Option<Size>,
    /// The driver's heap.
    pub driver: Option<Size>,
    /// `spark.driver.maxResultSize`; 0 if there was no limit.
    pub max_result_size: Option<Size>,
    /// What the run ran out of, by an amount that its log does not show. These figures were then not enough.
    pub ran_out_of: Vec<Room>,
    /// Whether the log only hints at that.
    pub suspected: Option<bool>,
}

/// A kind of memory that a run can lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum Room {
    /// An executor's heap outside Spark's pools.
    Heap,
    /// A task's share of execution memory.
    Pool,
    /// An executor's container outside the heap.
    Overhead,
    /// A Python worker's limit.
    Python,
    /// The driver's heap.
    Driver,
    /// The limit on a stage's results.
    ResultSize,
}

/// Upper bounds on the heap that a stage's tasks use outside Spark's pools.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HeapEvidence {
    /// The room that they had, or what heap samples show to be enough. Spark's own objects are part of it.
    pub heap: Size,
    /// How many tasks shared it.
    pub tasks: Count,
    /// The part of that which the model saw in use.
    pub seen: Option<Size>,
    /// What may be in it, which decides how it grows; user code if left out.
    pub holds: Option<Unseen>,
    /// The most that each task can hold besides its `holds`, where its operators and formats bound that.
    pub per_task: Option<Size>,
    /// The most that they can hold together besides, which grows with the data: a broadcast while it is read, or a
    /// join's hot key.
    pub shared: Option<Size>,
    /// How many tasks it had in all. Fewer each have more rows, and more can fill slots that were idle.
    pub all_tasks: Option<Count>,
    /// The rows that its tasks read. More may need more room.
    pub rows: Option<Count>,
    /// Whether they came through a shuffle, so that one group can grow with all the data.
    pub grouped: Option<bool>,
    /// The bytes that its tasks sent the driver.
    pub results: Option<Size>,
    /// Whether the run ran out of memory here, so that `heap` was not enough.
    pub died: Option<bool>,
}

/// Memory that a stage holds and the model cannot see.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", rename_all = "kebab-case")]
pub enum Unseen {
    /// The buffers of readers and writers, and single large rows. They do not grow with the data.
    Buffers,
    /// Whole groups of rows, as in `collect_list`.
    Groups,
    /// The application's own objects.
    #[default]
    UserCode,
    /// Python workers, and the batches on their way there.
    Python,
    /// A streaming query's state, which the executors divide.
    State,
    /// Operators that the model does not know, such as Photon's.
    Operators,
}

any_case!(Room, Unseen);
