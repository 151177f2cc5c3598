//! What reading a stage finds that has no place in the job.

use super::evidence::StageBound;
use crate::{
    eventlog::{FailureKind, Peaks},
    scenario::job::DataId,
};

/// What the real stage did, for replays to be held against.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Seconds across the tasks that a replay runs.
    pub task_seconds: f64,
    pub tasks: f64,
    /// The largest peak of a task's operators.
    pub peak: f64,
    /// The most that a task held at once, from Spark 4 on.
    pub held: Option<f64>,
    pub peaks: Peaks,
    pub bound: StageBound,
    pub runs_python: bool,
    pub death: Option<FailureKind>,
    /// The caches that it is the first to compute.
    pub computes: Vec<DataId>,
    /// How many tasks it has if all run.
    pub partitions: usize,
    /// The inputs whose parts some rule of Spark's counts.
    pub counted: Vec<(DataId, Counted)>,
    pub writer_holds_memory: bool,
}

impl Facts {
    /// With the datasets' new ids.
    pub fn renumbered(self, ids: &[Option<DataId>]) -> Self {
        let new = |old: DataId| ids[old];
        Self {
            computes: self.computes.into_iter().filter_map(new).collect(),
            counted: self.counted.into_iter().filter_map(|(data, counted)| Some((new(data)?, counted))).collect(),
            ..self
        }
    }
}

/// How many parts the real stage read an input in.
#[derive(Clone, Copy, Debug)]
pub enum Counted {
    Splits(usize),
    /// A shuffle that AQE left as it was.
    Partitions,
    /// One that AQE coalesced.
    Packs(usize),
}
