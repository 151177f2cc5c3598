//! Stages, and the RDDs that they compute.

use std::sync::Arc;

use super::{Failure, MetricColumn, Peaks, Tasks};
use crate::{Bytes, Time, eventlog::text::plain_call_site, memory::StorageLevel};

/// One attempt at a stage.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// Spark's id.
    pub id: u32,
    /// Counted from 0.
    pub attempt: u32,
    /// The call site, such as `count at etl.py:12`.
    pub name: String,
    /// The job that submitted it, as an index into [`Observed::jobs`](super::Observed::jobs).
    pub job: Option<usize>,
    /// Ids of the stages that it reads. Under adaptive execution these were skipped and never ran.
    pub parents: Vec<u32>,
    /// The tasks that this attempt had to run.
    pub task_count: u32,
    /// The id of its resource profile.
    pub profile: u32,
    /// Whether its tasks write a shuffle (`ShuffleMapTask`).
    pub writes_shuffle: bool,
    /// When it was submitted.
    pub submitted: Option<Time>,
    /// When it ended.
    pub completed: Option<Time>,
    /// Whether the log has its end.
    pub ended: bool,
    /// Why it failed.
    pub failure: Option<Failure>,
    /// Its RDDs, ascending; keys of [`Observed::rdds`](super::Observed::rdds).
    pub rdd_ids: Vec<u32>,
    /// Those of its RDDs that were marked for caching when it was submitted, and how.
    pub cached: Vec<(u32, StorageLevel)>,
    /// Its task ends.
    pub tasks: Tasks,
    /// The first failure of each kind among its tasks.
    pub task_failures: Vec<Failure>,
    /// Every accumulator that its tasks updated, but for Spark's task metrics, in order of id.
    pub accumulators: Vec<(u64, MetricColumn)>,
    /// The highest samples of any executor while it ran. The driver counts only if it ran tasks.
    pub peaks: Peaks,
}

impl Stage {
    /// An accumulator's updates, if any task of this stage made one.
    pub fn accumulator(&self, id: u64) -> Option<&MetricColumn> {
        let at = self.accumulators.binary_search_by_key(&id, |(id, _)| *id).ok()?;
        Some(&self.accumulators[at].1)
    }

    /// An accumulator's update from each of [`Self::tasks`], with 0 where there was none.
    pub fn task_values(&self, id: u64) -> Vec<u64> {
        let mut values = vec![0; self.tasks.len()];
        for (position, value) in self.accumulator(id).into_iter().flat_map(MetricColumn::updates) {
            values[position] = value;
        }
        values
    }
}

/// An RDD.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rdd {
    /// Spark's id.
    pub id: u32,
    /// The start of its name: a class such as `ShuffledRDD`, a path, or a cached DataFrame's plan.
    pub name: Arc<str>,
    /// The operation that made it, such as `groupByKey` or `WholeStageCodegen (2)`.
    pub scope: Option<Arc<str>>,
    /// Shared by the RDDs of one operation.
    pub scope_id: Option<u32>,
    /// Where it was made.
    pub call_site: Option<Arc<str>>,
    /// The RDDs that it is computed from, across shuffles too.
    pub parents: Vec<u32>,
    /// How many partitions it has.
    pub partitions: u32,
    /// The last level that it was cached at, if any.
    pub level: StorageLevel,
    /// The most partitions reported as cached. This and the sizes are filled in only by early 1.x.
    pub cached_partitions: u32,
    /// The largest size reported in memory.
    pub memory_size: Bytes,
    /// The largest size reported on disk.
    pub disk_size: Bytes,
}

impl Rdd {
    /// Its call site, in the form of [`Observed::call_site`](super::Observed::call_site).
    pub fn plain_call_site(&self) -> Option<String> {
        plain_call_site(self.call_site.as_deref()?)
    }
}
