//! What is kept of a replica when it ends.

use std::cmp::Reverse;

use super::{cost, world::World};
use crate::{
    Bytes, Time, fitted,
    memory::{MemoryMode, Regions},
    outcome::{Failure, Holder, StageOutcome, Totals},
};

/// So many tasks are passed over in the time of one event.
const FOLLOWERS_PER_EVENT: u64 = 2;

/// One replica's result.
#[derive(Clone)]
pub struct Replica {
    pub replica: u32,
    pub totals: Totals,
    pub stages: Vec<StageOutcome>,
    pub failures: Vec<Failure>,
    pub container_holders: Vec<(Holder, Bytes)>,
    pub driver_holders: Vec<(Holder, Bytes)>,
    pub events: u64,
    /// Whether it had many events, or would have had without strides and followers.
    pub is_large: bool,
    /// See [`Tally::was_held_back`](super::tally::Tally::was_held_back).
    pub was_held_back: Vec<bool>,
    /// Whether anything was refused, evicted or lost.
    pub ran_short: bool,
    /// Whether the pools and the heap would hold every stage's largest task in all slots at once.
    pub has_margin: bool,
    /// A pool in which no request would have fallen short and no stride been cut, wherever its tasks had met.
    pub ample_pool: Bytes,
    /// The executor most worth a chart.
    pub focus: u32,
    pub end: Time,
}

impl World<'_> {
    pub fn conclude(mut self) -> Replica {
        for set in self.nodes.iter().filter_map(|node| node.tasks.as_ref()) {
            self.tally.stages[set.stage].duration += self.now - set.submitted;
        }
        let up = self.executors.iter().filter(|executor| executor.is_up());
        let executor_time = self.tally.executor_time + up.map(|executor| self.now - executor.joined).sum();
        let (cached_memory_bytes, cached_disk_bytes) = self.cached_bytes();
        let stages = || self.tally.stages.iter();
        let duration = self.now - self.first_start();
        let totals = Totals {
            failed_tasks: stages().map(|stage| stage.failed_tasks).sum(),
            memory_bytes_spilled: stages().map(|stage| stage.memory_bytes_spilled).sum(),
            disk_bytes_spilled: stages().map(|stage| stage.disk_bytes_spilled).sum(),
            cached_memory_bytes,
            cached_disk_bytes,
            evicted_blocks: stages().map(|stage| stage.evicted_blocks).sum(),
            recomputed_blocks: stages().map(|stage| stage.recomputed_blocks).sum(),
            duration,
            gc_time: stages().map(|stage| stage.gc_time).sum(),
            wait_time: stages().map(|stage| stage.wait_time).sum(),
            cost: cost::of(
                self.setup,
                executor_time,
                stages().map(|stage| stage.task_time).sum(),
                duration,
                self.tally.totals.peak_executors,
            ),
            ..self.tally.totals.clone()
        };
        let fullest = (0..).zip(self.executors.iter()).max_by_key(|(id, executor)| (executor.interest, Reverse(*id)));
        let own_failure = self.tally.failures.iter().find(|failure| !failure.holders.is_empty());
        Replica {
            replica: self.seed.replica,
            ran_short: self.ran_short(),
            ample_pool: self.ample_pool(),
            has_margin: self.has_margin(&totals),
            focus: own_failure.map(|failure| failure.executor).or(fullest.map(|(id, _)| id)).unwrap_or(0),
            totals,
            stages: self.tally.stages,
            failures: self.tally.failures,
            container_holders: self.tally.container_holders,
            driver_holders: self.tally.driver_holders,
            events: self.events + self.tally.followers / FOLLOWERS_PER_EVENT,
            is_large: self.events + self.tally.followers >= fitted::SHORT_RUN || self.tally.has_large_stage,
            was_held_back: self.tally.was_held_back,
            end: self.now,
        }
    }

    fn ran_short(&self) -> bool {
        let shortages = |stage: &StageOutcome| stage.spills + stage.waits + stage.evicted_blocks + stage.refused_blocks;
        !self.tally.failures.is_empty() || self.tally.stages.iter().any(|stage| shortages(stage) > 0)
    }

    fn ample_pool(&self) -> Bytes {
        if self.ran_short() || self.tally.was_held_back.contains(&true) {
            return Bytes::MAX;
        }
        let task = self.tally.stages.iter().map(|stage| stage.peak_task_bytes).max().unwrap_or_default();
        let storage = self.executors.iter().map(|executor| executor.manager.most_storage_wanted()).max();
        task * self.setup.layout.slots.into() + storage.unwrap_or_default()
    }

    fn has_margin(&self, totals: &Totals) -> bool {
        let (layout, stages) = (&self.setup.layout, &self.tally.stages);
        let demand = stages.iter().map(|stage| stage.peak_task_bytes * stage.most_tasks_at_once.into()).max();
        let demand = demand.unwrap_or_default().times(fitted::PEAK_MARGIN);
        let room = match (layout.regions, layout.tungsten_mode) {
            (Regions::Static { .. }, mode) | (_, mode @ MemoryMode::OffHeap) => layout.regions.execution(mode),
            (regions, mode) => regions.total(mode).saturating_sub(self.tally.peak_storage),
        };
        demand <= room && totals.peak_heap_bytes + demand / 2 <= self.setup.jvm.capacity
    }
}
