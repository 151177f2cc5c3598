//! Watches a run and cannot change it.

use rustc_hash::FxHashMap;

use super::{Replica, Setup, executor::Executor, jvm::Jvm, needs::Needs, task::TaskAttempt, waves::Follower};
use crate::{
    Bytes, Error, Result, Time,
    consumers::SpillEvent,
    limits,
    memory::MemoryMode,
    outcome::{Demand, EvictionRecord, Holdings, Recording, Sample, Shortage, SpillRecord, TaskEnd, TaskRecord},
};

/// Steps in a timeline, unless the step is stated.
const STEPS: u64 = 500;
/// Executors in a timeline, besides the focus.
const EXECUTORS: usize = 16;

pub struct Recorder {
    recording: Recording,
    next_sample: Time,
    pub needs: Needs,
}

impl Recorder {
    /// Prepares to record `run` again.
    pub fn new(setup: &Setup<'_>, run: &Replica, step: Option<Time>) -> Result<Self> {
        let step = step.unwrap_or((run.end / STEPS).max(Time::millis(1)));
        let steps =
            run.end.0.checked_div(step.0).ok_or_else(|| Error::input("the timeline's step must be above zero"))?;
        limits::SAMPLES.check(steps).map_err(|error| error.help("choose a longer step".to_owned()))?;
        let recording = Recording {
            focus: run.focus,
            step,
            tasks: Vec::with_capacity(run.totals.tasks as usize),
            demand: vec![Demand::default(); run.stages.len()],
            datasets: setup.plan.app.data.iter().map(|data| data.name.clone()).collect(),
            ..Recording::default()
        };
        Ok(Self { recording, next_sample: Time::ZERO, needs: Needs::new(setup, run) })
    }

    /// Nothing changes between events, so the state now holds for every step before the next.
    pub fn sample_until(&mut self, until: Time, executors: &[Executor], jvm: &Jvm) {
        while self.next_sample < until {
            let focus = self.recording.focus as usize;
            let watched = (0..executors.len().min(EXECUTORS))
                .chain((EXECUTORS..executors.len()).contains(&focus).then_some(focus));
            for (id, executor) in watched.map(|id| (id, &executors[id])).filter(|(_, executor)| executor.is_up()) {
                let [on_heap, off_heap] = MemoryMode::ALL.map(|mode| executor.manager.pools(mode));
                self.recording.timeline.push(Sample {
                    at: self.next_sample,
                    executor: id as u32,
                    tasks: executor.running.len() as u32,
                    execution: on_heap.execution_used,
                    storage: on_heap.storage_used,
                    storage_pool: on_heap.storage_pool,
                    off_heap_execution: off_heap.execution_used,
                    off_heap_storage: off_heap.storage_used,
                    off_heap_storage_pool: off_heap.storage_pool,
                    heap: executor.live_heap(),
                    local_disk: executor.disk.used(),
                });
            }
            self.recording.holdings.extend(executors.get(focus).filter(|it| it.is_up()).map(|executor| Holdings {
                at: self.next_sample,
                heap: jvm.heap_holders(executor),
                container: jvm.container_holders(executor),
            }));
            self.next_sample += self.recording.step;
        }
    }

    pub fn task(&mut self, task: &TaskAttempt, peak: Bytes, failures: u32, end: TaskEnd, now: Time) {
        self.recording.tasks.push(TaskRecord {
            stage: task.stage as u32,
            index: task.index,
            executor: task.executor,
            attempt: failures.min(u8::MAX.into()) as u8,
            end,
            launch: task.launch.min(now),
            finish: now,
            waited: task.waited,
            rows: task.rows,
            need: task.need.unwrap_or(peak),
            peak,
            cap: task.cap,
            memory_spill: task.memory_spill,
            disk_spill: task.disk_spill,
        });
    }

    pub fn spill(&mut self, task: &TaskAttempt, spill: SpillEvent, cause: Shortage, now: Time) {
        self.recording.spills.push(SpillRecord {
            at: now,
            stage: task.stage as u32,
            index: task.index,
            executor: task.executor,
            operator: spill.operator,
            memory: spill.memory,
            disk: spill.disk,
            cause,
        });
    }

    /// Gives each follower the record and the spills of its example, and moves the spills of the `held` tasks along
    /// with them. A `wave` is a task's usual time.
    pub fn follow<'t>(
        &mut self,
        stage: usize,
        followers: &[Follower],
        held: impl Iterator<Item = &'t TaskAttempt>,
        wave: Time,
        now: Time,
    ) {
        if followers.is_empty() {
            return;
        }
        let Recording { tasks, spills, .. } = &mut self.recording;
        let held: FxHashMap<_, _> = held.map(|task| (task.index, task.held_for)).collect();
        let mut examples: FxHashMap<_, _> = followers.iter().map(|it| (it.example.index, None)).collect();
        // The latest are the examples, where a stage is run more than once.
        let mut left = examples.len();
        for task in tasks.iter().rev().filter(|task| task.stage as usize == stage) {
            if let Some(example @ None) = examples.get_mut(&task.index) {
                *example = Some((*task, Vec::new()));
                left -= 1;
            }
            if left == 0 {
                break;
            }
        }
        let since = examples.values().flatten().map(|(task, _)| task.launch).min().unwrap_or(now);
        let first = spills.iter().rposition(|it| it.at < since && it.stage as usize != stage).map_or(0, |at| at + 1);
        for spill in spills[first..].iter_mut().filter(|spill| spill.stage as usize == stage && spill.at >= since) {
            match examples.get_mut(&spill.index) {
                Some(Some((task, its_spills))) if spill.at >= task.launch => its_spills.push(*spill),
                _ => spill.at += held.get(&spill.index).copied().unwrap_or_default(),
            }
        }
        for &Follower { index, executor, rows, launch, time, example } in followers {
            let Some((task, its_spills)) = &examples[&example.index] else { continue };
            tasks.push(TaskRecord { index, executor, rows, launch, finish: launch + time, ..*task });
            let stretch = time.as_secs() / (task.finish - task.launch).as_secs();
            let at = |spill: &SpillRecord| launch + (spill.at - task.launch).times(stretch);
            spills.extend(its_spills.iter().map(|spill| SpillRecord { at: at(spill), index, executor, ..*spill }));
        }
        self.repeat_samples(wave, now + held.values().copied().min().unwrap_or_default());
    }

    /// Fills the timeline up to `until` with the samples of the last `wave`, over and over.
    fn repeat_samples(&mut self, wave: Time, until: Time) {
        let Recording { timeline, holdings, step, .. } = &mut self.recording;
        let period = *step * (wave.0 / step.0);
        while self.next_sample < until && period > Time::ZERO && period <= self.next_sample {
            let (at, then) = (self.next_sample, self.next_sample - period);
            let rows = timeline.partition_point(|it| it.at < then)..timeline.partition_point(|it| it.at <= then);
            for row in rows {
                timeline.push(Sample { at, ..timeline[row] });
            }
            if let Ok(row) = holdings.binary_search_by_key(&then, |it| it.at) {
                holdings.push(Holdings { at, ..holdings[row].clone() });
            }
            self.next_sample += *step;
        }
    }

    pub fn eviction(&mut self, record: EvictionRecord) {
        self.recording.evictions.push(record);
    }

    pub fn finish(mut self) -> Recording {
        // Followers were recorded ahead of their time.
        self.recording.tasks.sort_by_key(|task| task.finish);
        self.recording.spills.sort_by_key(|spill| spill.at);
        let mut needs = vec![Vec::new(); self.recording.demand.len()];
        for task in self.recording.tasks.iter().filter(|task| task.attempt == 0) {
            needs[task.stage as usize].push(task.need);
        }
        for (demand, needs) in self.recording.demand.iter_mut().zip(&mut needs).filter(|(_, needs)| !needs.is_empty()) {
            needs.sort_unstable();
            *demand = Demand { median: needs[(needs.len() - 1) / 2], max: needs[needs.len() - 1] };
        }
        self.recording
    }
}
