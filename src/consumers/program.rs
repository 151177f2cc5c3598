//! A task's consumers, and the phases that its blocking ones split it into.

use std::ops::Range;

use smallvec::SmallVec;

use super::Consumer;
use crate::{Bytes, Time, memory::ConsumerId};

/// Most tasks have few consumers, and a list in place is one cache miss less.
pub(super) type Ids = SmallVec<[ConsumerId; 4]>;

/// What a task holds that Spark's manager does not see, while a phase lasts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Footprint {
    /// The rows or aggregate of one key.
    pub key_buffers: Bytes,
    pub file_writers: Bytes,
    /// Bytes that it fetches from other executors.
    pub fetched: Bytes,
    /// How many spill files it has open.
    pub spill_readers: u64,
}

/// What a stream of rows costs until it meets a blocking consumer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    pub seconds: f64,
    /// Bytes to read or write on local disk.
    pub io: Bytes,
    pub footprint: Footprint,
}

impl Work {
    /// The work of two streams that run together.
    #[must_use]
    pub fn with(self, other: Self) -> Self {
        let (ours, theirs) = (self.footprint, other.footprint);
        let footprint = Footprint {
            key_buffers: ours.key_buffers + theirs.key_buffers,
            file_writers: ours.file_writers + theirs.file_writers,
            fetched: ours.fetched + theirs.fetched,
            spill_readers: ours.spill_readers + theirs.spill_readers,
        };
        Self { seconds: self.seconds + other.seconds, io: self.io + other.io, footprint }
    }
}

#[derive(Clone)]
pub(super) struct Slot {
    pub consumer: Consumer,
    /// Its spill files, and what it will take to read them back.
    pub files: u64,
    pub on_disk: Bytes,
    pub merge_time: Time,
}

#[derive(Clone)]
pub(super) struct Phase {
    /// In [`Program::members`]: the consumers that drain, and then the one that fills, if any.
    pub members: Range<usize>,
    pub sink: Option<ConsumerId>,
    pub work: Work,
}

/// Built as a stack: consumers stay open until the next blocking one takes their rows.
#[derive(Clone, Default)]
pub struct Program {
    pub(super) slots: Vec<Slot>,
    pub(super) phases: Vec<Phase>,
    pub(super) members: Ids,
    open: Ids,
    /// The largest row that one of its operators builds.
    pub largest_row: Bytes,
    pub disk_seconds_per_byte: f64,
}

impl Program {
    pub(super) fn clear(&mut self) {
        self.slots.clear();
        self.phases.clear();
        self.members.clear();
        self.open.clear();
        self.largest_row = Bytes::ZERO;
    }

    /// Where a new stream's open consumers will start.
    pub fn mark(&self) -> usize {
        self.open.len()
    }

    pub fn consumers(&self) -> usize {
        self.slots.len()
    }

    /// Adds a consumer that rows stream through.
    pub fn stream(&mut self, consumer: Consumer) {
        self.open.push(ConsumerId(self.slots.len() as u32));
        self.slots.push(Slot { consumer, files: 0, on_disk: Bytes::ZERO, merge_time: Time::ZERO });
    }

    /// Ends a phase, in which the consumers open since `mark` drain into `sink`. That is then open itself.
    pub fn block(&mut self, mark: usize, mut work: Work, sink: Consumer) {
        // A sink fills no faster than its rows are read.
        work.seconds = work.seconds.max(work.io.0 as f64 * self.disk_seconds_per_byte);
        let id = ConsumerId(self.slots.len() as u32);
        self.stream(sink);
        self.push_phase(mark, work, Some(id));
        self.open.push(id);
    }

    /// Keeps the last sink as it is until the task ends, without draining it.
    pub fn hold(&mut self) {
        self.open.pop();
    }

    /// Ends the last phase, whose rows leave the task.
    pub fn finish(&mut self, work: Work) {
        self.push_phase(0, work, None);
    }

    fn push_phase(&mut self, mark: usize, work: Work, sink: Option<ConsumerId>) {
        let start = self.members.len();
        self.open[mark..].iter().for_each(|id| self.members.push(*id));
        self.open.truncate(mark);
        self.phases.push(Phase { members: start..self.members.len(), sink, work });
    }
}
