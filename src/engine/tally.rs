//! The running totals of one replica, and its result.

use super::{cost, launch::Task, world::World};
use crate::{
    Bytes, Time,
    consumers::SpillEvent,
    memory::MemoryMode,
    outcome::{Failure, FailureKind, Shortage, StageOutcome, TaskEnd, Totals, Verdict},
    scenario::model::{Application, Stage},
};

/// In another replica, a task's drawn size may double an array and so take this much more.
const PEAK_MARGIN: f64 = 1.6;

pub struct Tally {
    pub totals: Totals,
    pub stages: Vec<StageOutcome>,
    pub failures: Vec<Failure>,
    /// The time across all executors that they were up.
    pub executor_time: Time,
    pub latest_stage: usize,
    /// By stage.
    largest_spill: Vec<Bytes>,
    peak_storage: Bytes,
}

/// One replica's result.
pub struct Run {
    pub replica: u32,
    pub totals: Totals,
    pub stages: Vec<StageOutcome>,
    pub failures: Vec<Failure>,
    pub events: u64,
    /// Whether anything was refused, evicted or lost.
    pub ran_short: bool,
    /// Whether the pools and the heap would hold every stage's largest task in all slots at once.
    pub has_margin: bool,
    /// The executor most worth a chart.
    pub focus: u32,
    pub end: Time,
}

pub fn named((figures, stage): (StageOutcome, &Stage)) -> StageOutcome {
    StageOutcome { name: stage.name.clone(), unmodelled: stage.unmodelled, ..figures }
}

impl Tally {
    pub fn new(app: &Application) -> Self {
        Self {
            totals: Totals::default(),
            stages: app.stages.iter().map(|_| StageOutcome::default()).collect(),
            failures: Vec::new(),
            executor_time: Time::ZERO,
            latest_stage: 0,
            largest_spill: vec![Bytes::ZERO; app.stages.len()],
            peak_storage: Bytes::ZERO,
        }
    }

    pub fn count_launch(&mut self, stage: usize, at_once: usize) {
        let figures = &mut self.stages[stage];
        figures.tasks += 1;
        figures.most_tasks_at_once = figures.most_tasks_at_once.max(at_once as u32);
        (self.totals.tasks, self.latest_stage) = (self.totals.tasks + 1, stage);
    }

    pub fn count_end(&mut self, task: &Task, end: TaskEnd, now: Time) {
        let (figures, time) = (&mut self.stages[task.stage], now - task.launch);
        figures.failed_tasks += u64::from(matches!(end, TaskEnd::Failed(_)));
        figures.spilling_tasks += u64::from(task.spills > 0);
        figures.spills += task.spills;
        figures.memory_bytes_spilled += task.memory_spill;
        figures.disk_bytes_spilled += task.disk_spill;
        figures.wait_time += task.waited;
        figures.task_time += time;
        figures.longest_task = figures.longest_task.max(time);
        figures.peak_task_bytes = figures.peak_task_bytes.max(task.execution.peak());
    }

    #[inline]
    pub fn count_memory(&mut self, stage: usize, heap: Bytes, resident: Bytes, room: Bytes, storage: Bytes) {
        self.totals.peak_heap_bytes = self.totals.peak_heap_bytes.max(heap);
        self.totals.peak_container_bytes = self.totals.peak_container_bytes.max(resident);
        self.peak_storage = self.peak_storage.max(storage);
        let least = self.stages[stage].least_heap_room.get_or_insert(room);
        *least = room.min(*least);
    }

    pub fn count_spill(&mut self, stage: usize, spill: SpillEvent, cause: Shortage) {
        let size = spill.memory.max(spill.disk);
        if size > self.largest_spill[stage] {
            let operator = if cause.operator.is_empty() { spill.operator } else { cause.operator };
            (self.largest_spill[stage], self.stages[stage].worst_spill) = (size, Some(Shortage { operator, ..cause }));
        }
    }

    /// Counts a failure, and gives the record of its kind in its stage.
    pub fn count_failure(&mut self, kind: FailureKind, stage: Option<usize>, executor: u32, at: Time) -> &mut Failure {
        let index = self.failures.iter().rposition(|failure| (failure.kind, failure.stage) == (kind, stage));
        let index = index.unwrap_or_else(|| {
            let (limit, holders) = (Bytes::ZERO, Vec::new());
            self.failures.push(Failure {
                kind,
                stage,
                executor,
                at,
                count: 0,
                fatal: false,
                limit,
                holders,
                shortage: None,
            });
            self.failures.len() - 1
        });
        self.failures[index].count += 1;
        &mut self.failures[index]
    }

    /// Ends the application, for a failure that has been counted.
    pub fn abort(&mut self, kind: FailureKind, stage: Option<usize>) {
        if std::mem::replace(&mut self.totals.outcome, Verdict::Failed) == Verdict::Succeeded {
            let of_kind = self.failures.iter_mut().filter(|failure| failure.kind == kind);
            of_kind.max_by_key(|failure| failure.stage == stage).into_iter().for_each(|failure| failure.fatal = true);
        }
    }
}

impl World<'_> {
    pub fn conclude(mut self) -> Run {
        for set in self.nodes.iter().filter_map(|node| node.tasks.as_ref()) {
            self.tally.stages[set.stage].duration += self.now - set.submitted;
        }
        let up = self.executors.iter().filter(|executor| executor.is_up());
        let executor_time = self.tally.executor_time + up.map(|executor| self.now - executor.joined).sum();
        let (cached_memory_bytes, cached_disk_bytes) = self.cached_bytes();
        let stages = || self.tally.stages.iter();
        let totals = Totals {
            failed_tasks: stages().map(|stage| stage.failed_tasks).sum(),
            memory_bytes_spilled: stages().map(|stage| stage.memory_bytes_spilled).sum(),
            disk_bytes_spilled: stages().map(|stage| stage.disk_bytes_spilled).sum(),
            cached_memory_bytes,
            cached_disk_bytes,
            evicted_blocks: stages().map(|stage| stage.evicted_blocks).sum(),
            recomputed_blocks: stages().map(|stage| stage.recomputed_blocks).sum(),
            duration: self.now - self.first_start(),
            gc_time: stages().map(|stage| stage.gc_time).sum(),
            wait_time: stages().map(|stage| stage.wait_time).sum(),
            cost: cost::of(
                self.setup,
                executor_time,
                stages().map(|stage| stage.task_time).sum(),
                self.tally.totals.peak_executors,
            ),
            ..self.tally.totals.clone()
        };
        let fullest =
            (0..).zip(&self.executors).max_by_key(|(id, executor)| (executor.interest, std::cmp::Reverse(*id)));
        let own_failure = self.tally.failures.iter().find(|failure| !failure.holders.is_empty());
        Run {
            replica: self.seed.replica,
            ran_short: self.ran_short(),
            has_margin: self.has_margin(&totals),
            focus: own_failure.map(|failure| failure.executor).or(fullest.map(|(id, _)| id)).unwrap_or(0),
            totals,
            stages: self.tally.stages,
            failures: self.tally.failures,
            events: self.events,
            end: self.now,
        }
    }

    fn ran_short(&self) -> bool {
        let shortages = |stage: &StageOutcome| stage.spills + stage.waits + stage.evicted_blocks + stage.refused_blocks;
        !self.tally.failures.is_empty() || self.tally.stages.iter().any(|stage| shortages(stage) > 0)
    }

    fn has_margin(&self, totals: &Totals) -> bool {
        let (layout, stages) = (&self.setup.layout, &self.tally.stages);
        let demand = stages.iter().map(|stage| stage.peak_task_bytes * stage.most_tasks_at_once.into()).max();
        let demand = demand.unwrap_or_default().times(PEAK_MARGIN);
        let room = match (layout.regions, layout.tungsten_mode) {
            (crate::memory::Regions::Static { .. }, mode) | (_, mode @ MemoryMode::OffHeap) => {
                layout.regions.execution(mode)
            }
            (regions, mode) => regions.total(mode).saturating_sub(self.tally.peak_storage),
        };
        demand <= room && totals.peak_heap_bytes + demand / 2 <= self.setup.jvm.capacity
    }
}
