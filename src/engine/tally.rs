//! The running totals of one replica.

use rustc_hash::FxHashMap;

use super::{task::TaskAttempt, waves::Follower};
use crate::{
    Bytes, Time,
    consumers::{Execution, SpillEvent},
    outcome::{Failure, FailureKind, Holder, Shortage, StageOutcome, TaskEnd, Totals, Verdict},
};

pub struct Tally {
    pub totals: Totals,
    pub stages: Vec<StageOutcome>,
    pub failures: Vec<Failure>,
    /// The time across all executors that they were up.
    pub executor_time: Time,
    pub latest_stage: usize,
    /// The tasks that others stood for.
    pub followers: u64,
    pub has_large_stage: bool,
    pub peak_storage: Bytes,
    /// Who held the fullest container, and the driver's heap at its fullest.
    pub container_holders: Vec<(Holder, Bytes)>,
    pub driver_holders: Vec<(Holder, Bytes)>,
    /// By stage: whether any attempt got less memory than it asked for, or was cut short.
    pub was_held_back: Vec<bool>,
    /// By stage.
    largest_spill: Vec<Bytes>,
    /// Where each kind in each stage is in `failures`.
    failure_index: FxHashMap<(FailureKind, Option<usize>), usize>,
}

impl Tally {
    pub fn new(stages: usize) -> Self {
        Self {
            totals: Totals::default(),
            stages: vec![StageOutcome::default(); stages],
            failures: Vec::new(),
            executor_time: Time::ZERO,
            latest_stage: 0,
            followers: 0,
            has_large_stage: false,
            was_held_back: vec![false; stages],
            largest_spill: vec![Bytes::ZERO; stages],
            peak_storage: Bytes::ZERO,
            container_holders: Vec::new(),
            driver_holders: Vec::new(),
            failure_index: FxHashMap::default(),
        }
    }

    pub fn count_launch(&mut self, stage: usize, at_once: usize) {
        let figures = &mut self.stages[stage];
        figures.tasks += 1;
        figures.most_tasks_at_once = figures.most_tasks_at_once.max(at_once as u32);
        self.totals.tasks += 1;
        self.latest_stage = stage;
    }

    pub fn count_end(&mut self, task: &TaskAttempt, execution: &Execution, end: TaskEnd, now: Time) {
        self.was_held_back[task.stage] |= execution.shortage.is_some() || end != TaskEnd::Success;
        let (figures, time) = (&mut self.stages[task.stage], now.saturating_sub(task.launch));
        figures.failed_tasks += u64::from(matches!(end, TaskEnd::Failed(_)));
        if end == TaskEnd::Success {
            figures.rows = figures.rows.saturating_add(task.rows);
        }
        figures.spilling_tasks += u64::from(task.spills > 0);
        figures.spills += task.spills;
        figures.memory_bytes_spilled += task.memory_spill;
        figures.disk_bytes_spilled += task.disk_spill;
        figures.wait_time += task.waited;
        figures.task_time += time;
        figures.longest_task = figures.longest_task.max(time);
        figures.peak_task_bytes = figures.peak_task_bytes.max(execution.peak());
    }

    /// Counts the whole life of a task that another stands for.
    #[inline]
    pub fn count_follower(&mut self, stage: usize, &Follower { rows, time, example, .. }: &Follower) {
        let figures = &mut self.stages[stage];
        figures.tasks += 1;
        figures.rows = figures.rows.saturating_add(rows);
        figures.spilling_tasks += u64::from(example.spills > 0);
        figures.spills += example.spills;
        figures.memory_bytes_spilled += example.memory_spill;
        figures.disk_bytes_spilled += example.disk_spill;
        figures.waits += example.waits;
        figures.wait_time += example.waited;
        figures.gc_time += example.gc_time;
        figures.task_time += time;
        figures.longest_task = figures.longest_task.max(time);
        self.totals.tasks += 1;
        self.followers += 1;
    }

    #[inline]
    pub fn count_memory(&mut self, stage: usize, heap: Bytes, resident: Bytes, room: Bytes, storage: Bytes) {
        self.totals.peak_heap_bytes = self.totals.peak_heap_bytes.max(heap);
        self.totals.peak_container_bytes = self.totals.peak_container_bytes.max(resident);
        self.peak_storage = self.peak_storage.max(storage);
        let least = self.stages[stage].least_heap_room.get_or_insert(room);
        *least = room.min(*least);
    }

    #[inline]
    pub fn count_unmanaged(&mut self, stage: usize, heap: Bytes) {
        let peak = &mut self.stages[stage].peak_unmanaged_bytes;
        *peak = heap.max(*peak);
    }

    pub fn count_spill(&mut self, stage: usize, spill: SpillEvent, cause: Shortage) {
        let size = spill.memory.max(spill.disk);
        if size > self.largest_spill[stage] {
            let operator = if cause.operator.is_empty() { spill.operator } else { cause.operator };
            self.largest_spill[stage] = size;
            self.stages[stage].worst_spill = Some(Shortage { operator, ..cause });
        }
    }

    /// Counts a failure, and gives the record of its kind in its stage.
    pub fn count_failure(&mut self, kind: FailureKind, stage: Option<usize>, executor: u32, at: Time) -> &mut Failure {
        let index = *self.failure_index.entry((kind, stage)).or_insert_with(|| {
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
