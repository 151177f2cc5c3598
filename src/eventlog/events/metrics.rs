//! The figures of a task (`TaskMetrics`), and the samples of an executor's memory (`ExecutorMetrics`).

use serde::Deserialize;

use super::{stage::BlockStatus, values::Count};
use crate::eventlog::{Peaks, Task};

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
pub struct TaskMetrics {
    #[serde(rename = "Executor Deserialize Time")]
    deserialize_time: Count,
    #[serde(rename = "Executor Run Time")]
    run_time: Count,
    #[serde(rename = "Executor CPU Time")]
    cpu_time: Count,
    #[serde(rename = "Peak Execution Memory")]
    pub peak_execution: Option<Count>,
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
    pub blocks: Option<Vec<UpdatedBlock>>,
}

impl TaskMetrics {
    /// A task with these figures, and nothing else filled in.
    pub fn figures(&self) -> Task {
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
