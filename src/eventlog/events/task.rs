//! The end of a task, which is most of any large log.

use serde::Deserialize;

use super::{
    stage::BlockStatus,
    trim,
    values::{Count, Text},
};
use crate::{
    Bytes,
    eventlog::{Failure, FailureKind, Locality, Metric, Peaks, Task, TaskEnd},
};

/// A task's end, ready to be added to its stage.
pub struct Ended {
    pub stage: u32,
    pub stage_attempt: u32,
    pub writes_shuffle: bool,
    pub executor: String,
    /// All but its executor's index.
    pub task: Task,
    pub failure: Option<Failure>,
    pub updates: Vec<Update>,
    pub peaks: Peaks,
    pub blocks: Vec<UpdatedBlock>,
}

pub struct Update {
    pub id: u64,
    pub metric: Metric,
    pub value: u64,
}

#[derive(Deserialize)]
pub struct UpdatedBlock {
    #[serde(rename = "Block ID")]
    pub id: String,
    #[serde(rename = "Status")]
    pub status: BlockStatus,
}

#[derive(Deserialize)]
pub struct StagePeaks {
    #[serde(rename = "Executor ID")]
    pub executor: String,
    #[serde(rename = "Stage ID")]
    pub stage: u32,
    #[serde(rename = "Stage Attempt ID", default)]
    pub stage_attempt: Count,
    #[serde(rename = "Executor Metrics")]
    pub metrics: ExecutorMetrics,
}

pub fn parse_end(line: &str) -> Option<Box<Ended>> {
    let mut accumulators = Accumulators::default();
    let line = trim::task_end(line, |id, name, update| accumulators.add(id, name, update));
    let Line { stage, stage_attempt, kind, reason, info, executor_metrics, metrics } = super::json(&line)?;
    for Accumulable { id, name, update } in info.accumulables {
        accumulators.add(id.0, &name.unwrap_or_default().0, update.0);
    }
    let (end, failure) = reason.classify();
    let mut task = Task {
        index: info.index.small(),
        partition: info.partition.and_then(|id| id.try_into().ok()).unwrap_or(info.index.small()),
        attempt: info.attempt.small(),
        launch: info.launch.millis(),
        finish: info.finish.millis(),
        locality: locality(&info.locality.0),
        speculative: info.speculative,
        end,
        ..metrics.as_ref().map(Metrics::figures).unwrap_or_default()
    };
    if metrics.as_ref().is_none_or(|metrics| metrics.peak_execution.is_none()) {
        task.peak_execution = accumulators.peak_execution;
    }
    Some(Box::new(Ended {
        stage,
        stage_attempt: stage_attempt.small(),
        writes_shuffle: kind.0 == "ShuffleMapTask",
        executor: info.executor,
        task,
        failure,
        updates: accumulators.updates,
        peaks: executor_metrics.map(Peaks::from).unwrap_or_default(),
        blocks: metrics.and_then(|metrics| metrics.blocks).unwrap_or_default(),
    }))
}

fn locality(name: &str) -> Locality {
    match name {
        "PROCESS_LOCAL" => Locality::Process,
        "NODE_LOCAL" => Locality::Node,
        "NO_PREF" => Locality::NoPreference,
        "RACK_LOCAL" => Locality::Rack,
        _ => Locality::Any,
    }
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "Stage ID")]
    stage: u32,
    #[serde(rename = "Stage Attempt ID", default)]
    stage_attempt: Count,
    #[serde(rename = "Task Type", default, borrow)]
    kind: Text<'a>,
    #[serde(rename = "Task End Reason", borrow)]
    reason: Reason<'a>,
    #[serde(rename = "Task Info", borrow)]
    info: Info<'a>,
    #[serde(rename = "Task Executor Metrics")]
    executor_metrics: Option<ExecutorMetrics>,
    #[serde(rename = "Task Metrics")]
    metrics: Option<Metrics>,
}

#[derive(Deserialize)]
struct Reason<'a> {
    #[serde(rename = "Reason", borrow)]
    name: Text<'a>,
    #[serde(rename = "Class Name")]
    class: Option<String>,
    #[serde(rename = "Description")]
    description: Option<String>,
    #[serde(rename = "Full Stack Trace")]
    trace: Option<String>,
    #[serde(rename = "Loss Reason")]
    loss: Option<String>,
}

impl Reason<'_> {
    fn classify(&self) -> (TaskEnd, Option<Failure>) {
        let failure = match &*self.name.0 {
            "Success" => return (TaskEnd::Success, None),
            "TaskKilled" | "TaskCommitDenied" => return (TaskEnd::Killed, None),
            "Resubmitted" => return (TaskEnd::Resubmitted, None),
            "FetchFailed" => Failure::new(FailureKind::Fetch, "FetchFailed"),
            "ExecutorLostFailure" => {
                let reason = self.loss.as_deref().unwrap_or_default();
                Failure::new(FailureKind::of_executor_loss(reason), reason)
            }
            name => {
                let class = self.class.as_deref().unwrap_or(name);
                let mut message = format!("{class}: {}", self.description.as_deref().unwrap_or_default());
                // A writer wraps the real cause in "Task failed while writing rows".
                let causes = self.trace.iter().flat_map(|trace| trace.lines());
                causes.filter(|line| line.starts_with("Caused by: ")).for_each(|cause| message.extend(["\n", cause]));
                let failure = Failure::from_message(&message);
                if failure.kind.is_failure() { failure } else { Failure { kind: FailureKind::Exception, ..failure } }
            }
        };
        (TaskEnd::Failed(failure.kind), Some(failure))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info<'a> {
    #[serde(rename = "Index")]
    index: Count,
    #[serde(rename = "Attempt")]
    attempt: Count,
    #[serde(rename = "Partition ID")]
    partition: Option<i64>,
    #[serde(rename = "Launch Time")]
    launch: Count,
    #[serde(rename = "Executor ID")]
    executor: String,
    #[serde(rename = "Locality", borrow)]
    locality: Text<'a>,
    #[serde(rename = "Speculative")]
    speculative: bool,
    #[serde(rename = "Finish Time")]
    finish: Count,
    #[serde(rename = "Accumulables", borrow)]
    accumulables: Vec<Accumulable<'a>>,
}

/// A task's accumulator updates, less those that repeat its `Task Metrics`.
#[derive(Default)]
struct Accumulators {
    updates: Vec<Update>,
    peak_execution: Bytes,
}

#[derive(Deserialize)]
struct Accumulable<'a> {
    #[serde(rename = "ID", default)]
    id: Count,
    #[serde(rename = "Name", borrow)]
    name: Option<Text<'a>>,
    #[serde(rename = "Update", default)]
    update: Count,
}

impl Accumulators {
    fn add(&mut self, id: u64, name: &str, value: u64) {
        match name {
            "internal.metrics.peakExecutionMemory" | "peakExecutionMemory" => self.peak_execution = Bytes(value),
            _ if name.starts_with("internal.metrics.") => {}
            _ => self.updates.push(Update { id, metric: Metric::named(name), value }),
        }
    }
}

/// Declares a group of counts, each under its name in the log and zero if missing.
macro_rules! counts {
    ($visibility:vis $name:ident { $($field:ident: $key:literal),* $(,)? }) => {
        #[derive(Clone, Copy, Default, Deserialize)]
        #[serde(default)]
        $visibility struct $name {
            $(#[serde(rename = $key)] $field: Count,)*
        }
    };
}

counts!(pub ExecutorMetrics {
    heap: "JVMHeapMemory",
    jvm_off_heap: "JVMOffHeapMemory",
    execution: "OnHeapExecutionMemory",
    off_heap_execution: "OffHeapExecutionMemory",
    storage: "OnHeapStorageMemory",
    off_heap_storage: "OffHeapStorageMemory",
    unified: "OnHeapUnifiedMemory",
    direct: "DirectPoolMemory",
    jvm_rss: "ProcessTreeJVMRSSMemory",
    python_rss: "ProcessTreePythonRSSMemory",
    other_rss: "ProcessTreeOtherRSSMemory",
});
counts!(ShuffleRead {
    wait: "Fetch Wait Time",
    remote: "Remote Bytes Read",
    local: "Local Bytes Read",
    records: "Total Records Read",
});
counts!(ShuffleWrite {
    bytes: "Shuffle Bytes Written",
    time: "Shuffle Write Time",
    records: "Shuffle Records Written",
});
counts!(Input { bytes: "Bytes Read", records: "Records Read" });
counts!(Output { bytes: "Bytes Written", records: "Records Written" });

impl From<ExecutorMetrics> for Peaks {
    fn from(metrics: ExecutorMetrics) -> Self {
        // A JVM in use has a heap, so this is no sample.
        if metrics.heap.0 == 0 {
            return Self::default();
        }
        Self {
            heap: metrics.heap.bytes(),
            jvm_off_heap: metrics.jvm_off_heap.bytes(),
            execution: metrics.execution.bytes(),
            storage: metrics.storage.bytes(),
            unified: metrics.unified.bytes(),
            off_heap_execution: metrics.off_heap_execution.bytes(),
            off_heap_storage: metrics.off_heap_storage.bytes(),
            direct: metrics.direct.bytes(),
            jvm_rss: metrics.jvm_rss.bytes(),
            python_rss: metrics.python_rss.bytes(),
            other_rss: metrics.other_rss.bytes(),
            samples: 1,
            rss_samples: u64::from(metrics.jvm_rss.0 > 0),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metrics {
    #[serde(rename = "Executor Deserialize Time")]
    deserialize_time: Count,
    #[serde(rename = "Executor Run Time")]
    run_time: Count,
    #[serde(rename = "Executor CPU Time")]
    cpu_time: Count,
    #[serde(rename = "Peak Execution Memory")]
    peak_execution: Option<Count>,
    #[serde(rename = "Peak On Heap Execution Memory")]
    peak_on_heap: Count,
    #[serde(rename = "Peak Off Heap Execution Memory")]
    peak_off_heap: Count,
    #[serde(rename = "Result Size")]
    result_size: Count,
    #[serde(rename = "JVM GC Time")]
    gc_time: Count,
    #[serde(rename = "Memory Bytes Spilled")]
    memory_spilled: Count,
    #[serde(rename = "Disk Bytes Spilled")]
    disk_spilled: Count,
    #[serde(rename = "Shuffle Read Metrics")]
    shuffle_read: Option<ShuffleRead>,
    #[serde(rename = "Shuffle Write Metrics")]
    shuffle_write: Option<ShuffleWrite>,
    #[serde(rename = "Input Metrics")]
    input: Option<Input>,
    #[serde(rename = "Output Metrics")]
    output: Option<Output>,
    #[serde(rename = "Updated Blocks")]
    blocks: Option<Vec<UpdatedBlock>>,
}

impl Metrics {
    fn figures(&self) -> Task {
        let (read, write) = (self.shuffle_read.unwrap_or_default(), self.shuffle_write.unwrap_or_default());
        let (input, output) = (self.input.unwrap_or_default(), self.output.unwrap_or_default());
        Task {
            has_metrics: true,
            run_time: self.run_time.millis(),
            cpu_time: self.cpu_time.nanos(),
            gc_time: self.gc_time.millis(),
            deserialize_time: self.deserialize_time.millis(),
            fetch_wait_time: read.wait.millis(),
            shuffle_write_time: write.time.nanos(),
            memory_spilled: self.memory_spilled.bytes(),
            disk_spilled: self.disk_spilled.bytes(),
            peak_execution: self.peak_execution.unwrap_or_default().bytes(),
            peak_on_heap: self.peak_on_heap.bytes(),
            peak_off_heap: self.peak_off_heap.bytes(),
            input_bytes: input.bytes.bytes(),
            input_records: input.records.0,
            output_bytes: output.bytes.bytes(),
            output_records: output.records.0,
            shuffle_read_bytes: read.local.bytes() + read.remote.bytes(),
            shuffle_remote_bytes: read.remote.bytes(),
            shuffle_read_records: read.records.0,
            shuffle_write_bytes: write.bytes.bytes(),
            shuffle_write_records: write.records.0,
            result_size: self.result_size.bytes(),
            ..Task::default()
        }
    }
}
