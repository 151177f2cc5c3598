//! Executors, and the samples of their memory.

use serde::Serialize;

use super::FailureKind;
use crate::{Bytes, Time};

/// An executor, or the driver.
#[derive(Clone, Debug, Default)]
pub struct Executor {
    /// Spark's id; the driver's is `driver`.
    pub id: String,
    /// The machine.
    pub host: String,
    /// `Total Cores`, if it was announced. The driver is announced only in local mode.
    pub cores: Option<u32>,
    /// The id of its [`ResourceProfile`].
    pub profile: u32,
    /// When it registered.
    pub added: Option<Time>,
    /// When and why it left.
    pub removed: Option<Removal>,
    /// `Maximum Memory`: on and off the heap together. Under the legacy manager, storage alone.
    pub max_memory: Option<Bytes>,
    /// The unified region on the heap, from Spark 2.2 on.
    pub max_on_heap: Option<Bytes>,
    /// The unified region off the heap, from Spark 2.2 on.
    pub max_off_heap: Option<Bytes>,
    /// The highest samples of its memory.
    pub peaks: Peaks,
}

impl Executor {
    /// Whether this is the driver.
    pub fn is_driver(&self) -> bool {
        self.id == "driver"
    }

    /// When it came, and when it left if it did.
    pub(crate) fn lifetime(&self) -> (Time, Option<Time>) {
        (self.added.unwrap_or_default(), self.removed.as_ref().and_then(|removal| removal.time))
    }
}

/// The most of these lifetimes that overlap. One that ends as another starts does not.
pub(crate) fn most_at_once(lifetimes: impl Iterator<Item = (Time, Option<Time>)>) -> u32 {
    let mut changes: Vec<_> = lifetimes.flat_map(|(start, end)| [(start, 1), (end.unwrap_or(Time::MAX), -1)]).collect();
    changes.sort_unstable();
    let alive = changes.iter().scan(0_i64, |count, (_, change)| {
        *count += change;
        Some(*count)
    });
    alive.max().unwrap_or(0) as u32
}

/// An executor's departure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Removal {
    /// When.
    pub time: Option<Time>,
    /// [`FailureKind::GivenBack`] is no failure.
    pub kind: FailureKind,
    /// The start of Spark's words. They can hold hosts and paths.
    pub reason: String,
}

/// The highest samples of a whole executor's memory. Zero means not sampled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Peaks {
    /// Used heap, garbage included.
    pub heap: Bytes,
    /// The JVM's own memory outside the heap, such as classes and compiled code.
    pub jvm_off_heap: Bytes,
    /// Execution memory on the heap.
    pub execution: Bytes,
    /// Storage memory on the heap.
    pub storage: Bytes,
    /// Execution and storage on the heap at one instant.
    pub unified: Bytes,
    /// Execution memory off the heap.
    pub off_heap_execution: Bytes,
    /// Storage memory off the heap.
    pub off_heap_storage: Bytes,
    /// Direct buffers.
    pub direct: Bytes,
    /// The JVM's resident size.
    pub jvm_rss: Bytes,
    /// The resident size of all Python workers.
    pub python_rss: Bytes,
    /// The resident size of other child processes.
    pub other_rss: Bytes,
    /// Reports that held a heap size. Tasks that overlap can report the same sample.
    pub samples: u64,
    /// Reports that held a resident size.
    pub rss_samples: u64,
}

impl Peaks {
    /// Takes in more samples.
    pub fn merge(&mut self, other: &Self) {
        macro_rules! keep_highest {
            ($($field:ident)*) => { $(self.$field = self.$field.max(other.$field);)* };
        }
        keep_highest!(heap jvm_off_heap execution storage unified off_heap_execution off_heap_storage);
        keep_highest!(direct jvm_rss python_rss other_rss);
        self.samples += other.samples;
        self.rss_samples += other.rss_samples;
    }
}

/// What a class of executors and their tasks asked for.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceProfile {
    /// Spark's id; 0 is the default profile.
    pub id: u32,
    /// Cores for each executor.
    pub cores: Option<u32>,
    /// Heap.
    pub memory: Option<Bytes>,
    /// Overhead.
    pub overhead: Option<Bytes>,
    /// Off-heap memory.
    pub off_heap: Option<Bytes>,
    /// Memory for Python workers.
    pub pyspark_memory: Option<Bytes>,
    /// Cores for each task.
    pub task_cpus: Option<f64>,
    /// Whether executors have GPUs.
    pub gpu: bool,
}
