//! Tasks.

use super::{FailureKind, packed::Table};
use crate::{Bytes, Time};

/// One end of one attempt at a task. A figure that the log lacks is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Task {
    /// Its place in the stage attempt.
    pub index: u32,
    /// The partition that it computed; before Spark 3.3, the same as `index`.
    pub partition: u32,
    /// Counted from 0.
    pub attempt: u32,
    /// An index into [`Observed::executors`](super::Observed::executors).
    pub executor: u32,
    /// When the driver launched it.
    pub launch: Time,
    /// When the driver heard of its end; never before `launch`.
    pub finish: Time,
    /// How near its data it ran.
    pub locality: Locality,
    /// Whether it was a second copy of a slow task.
    pub speculative: bool,
    /// How it ended.
    pub end: TaskEnd,
    /// Whether the log has its metrics.
    pub has_metrics: bool,
    /// `Executor Run Time`.
    pub run_time: Time,
    /// `Executor CPU Time`, from Spark 2.1 on.
    pub cpu_time: Time,
    /// The whole JVM's collector time while it ran.
    pub gc_time: Time,
    /// `Executor Deserialize Time`.
    pub deserialize_time: Time,
    /// Time blocked on shuffle fetches.
    pub fetch_wait_time: Time,
    /// Time blocked on shuffle writes.
    pub shuffle_write_time: Time,
    /// `Memory Bytes Spilled`.
    pub memory_spilled: Bytes,
    /// `Disk Bytes Spilled`.
    pub disk_spilled: Bytes,
    /// The sum of its operators' own peaks: the task metric or, before Spark 3.0, the accumulator.
    pub peak_execution: Bytes,
    /// The most that it held on the heap at once, from Spark 4 on.
    pub peak_on_heap: Bytes,
    /// The most that it held off the heap at once, from Spark 4 on.
    pub peak_off_heap: Bytes,
    /// Bytes read from files or cached blocks.
    pub input_bytes: Bytes,
    /// Records read from files, or elements from cached blocks.
    pub input_records: u64,
    /// Bytes written to files.
    pub output_bytes: Bytes,
    /// Records written to files.
    pub output_records: u64,
    /// Compressed shuffle bytes read, local and remote.
    pub shuffle_read_bytes: Bytes,
    /// The remote part of `shuffle_read_bytes`.
    pub shuffle_remote_bytes: Bytes,
    /// Shuffle records read, from all sides.
    pub shuffle_read_records: u64,
    /// Compressed shuffle bytes written.
    pub shuffle_write_bytes: Bytes,
    /// Shuffle records written.
    pub shuffle_write_records: u64,
    /// The size of its result for the driver.
    pub result_size: Bytes,
}

impl Task {
    /// Whether it gave its result.
    pub fn succeeded(&self) -> bool {
        self.end == TaskEnd::Success
    }

    /// From launch to finish.
    pub fn duration(&self) -> Time {
        self.finish.saturating_sub(self.launch)
    }
}

/// How near its data a task ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Locality {
    /// In the executor that holds it. Tasks with no preference are mostly logged so too.
    Process,
    /// On its machine.
    Node,
    /// It had no preference.
    NoPreference,
    /// In its rack.
    Rack,
    /// Anywhere.
    #[default]
    Any,
}

/// How a task ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TaskEnd {
    /// It gave its result.
    #[default]
    Success,
    /// It was stopped or denied its commit, because another copy won or its stage was cancelled.
    Killed,
    /// A second end for a task that had succeeded, whose output was then lost.
    Resubmitted,
    /// It failed, or went down with its executor.
    Failed(FailureKind),
}

/// The task ends of a stage in the order logged, packed to about 60 bytes each.
#[derive(Clone, Debug, Default)]
pub struct Tasks {
    heads: Vec<Head>,
    figures: Table<FIGURES>,
}

/// What a task has beside its numbers.
#[derive(Clone, Copy, Debug)]
struct Head {
    locality: Locality,
    speculative: bool,
    end: TaskEnd,
    has_metrics: bool,
}

/// Lists the packed fields once, for both directions.
macro_rules! packed_fields {
    (small: $($small:ident)*; counts: $($count:ident)*; quantities: $($quantity:ident)*;) => {
        const FIGURES: usize = 27;

        fn pack(task: &Task) -> [u64; FIGURES] {
            [$(task.$small.into(),)* $(task.$count,)* $(task.$quantity.0,)* task.duration().0]
        }

        #[inline(always)]
        fn unpack(task: &mut Task, figures: &Table<FIGURES>, position: usize) {
            let mut column = 0;
            $(task.$small = figures.get(position, column) as u32; column += 1;)*
            $(task.$count = figures.get(position, column); column += 1;)*
            $(task.$quantity.0 = figures.get(position, column); column += 1;)*
            task.finish = Time(task.launch.0.saturating_add(figures.get(position, column)));
        }
    };
}

packed_fields! {
    small: index partition attempt executor;
    counts: input_records output_records shuffle_read_records shuffle_write_records;
    quantities: launch run_time cpu_time gc_time deserialize_time fetch_wait_time shuffle_write_time
        memory_spilled disk_spilled peak_execution peak_on_heap peak_off_heap input_bytes output_bytes
        shuffle_read_bytes shuffle_remote_bytes shuffle_write_bytes result_size;
}

impl Tasks {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    /// Whether no task ended.
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// The task at a position in the order logged.
    #[inline(always)]
    pub fn get(&self, position: usize) -> Option<Task> {
        self.heads.get(position).map(|head| self.task(position, *head))
    }

    /// Each task, in the order logged.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Task> + DoubleEndedIterator + Clone {
        self.heads.iter().enumerate().map(
            #[inline(always)]
            |(position, head)| self.task(position, *head),
        )
    }

    /// Inlined, so that a caller pays only for the figures that it reads.
    #[inline(always)]
    fn task(&self, position: usize, Head { locality, speculative, end, has_metrics }: Head) -> Task {
        let mut task = Task { locality, speculative, end, has_metrics, ..Task::default() };
        unpack(&mut task, &self.figures, position);
        task
    }

    pub(crate) fn push(&mut self, task: &Task) {
        let Task { locality, speculative, end, has_metrics, .. } = *task;
        self.heads.push(Head { locality, speculative, end, has_metrics });
        self.figures.push(&pack(task));
    }

    pub(crate) fn shrink(&mut self) {
        self.heads.shrink_to_fit();
        self.figures.shrink();
    }
}
