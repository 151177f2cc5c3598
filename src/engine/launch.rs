//! The start and the end of a task attempt.

use super::{jvm::Unmanaged, program::Builder, queue::Ticket, task_set::Warmth, world::World};
use crate::{
    Bytes, Result, Time,
    consumers::Execution,
    fitted, limits,
    memory::TaskId,
    outcome::{FailureKind, TaskEnd},
};

/// A slot for one attempt at a time.
pub struct Task {
    /// Its one pending event. Ending the attempt voids that, so nothing is taken out of the queue.
    pub ticket: Ticket,
    pub execution: Execution,
    pub attempt: Attempt,
}

impl std::ops::Deref for Task {
    type Target = Attempt;

    fn deref(&self) -> &Attempt {
        &self.attempt
    }
}

impl std::ops::DerefMut for Task {
    fn deref_mut(&mut self) -> &mut Attempt {
        &mut self.attempt
    }
}

#[derive(Default)]
pub struct Attempt {
    pub node: u32,
    pub stage: usize,
    pub index: u32,
    pub executor: u32,
    pub launch: Time,
    /// Multiplies its working time.
    pub pace: f64,
    /// None until its code is loaded and its first phase begins.
    pub phase_start: Option<Time>,
    pub waiting_since: Option<Time>,
    /// What it holds outside Spark's pools now, and what it does in every phase.
    pub unmanaged: Unmanaged,
    pub throughout: Unmanaged,
    pub map_output: Bytes,
    pub spill_files: Bytes,

    pub waited: Time,
    /// What its spills have lost to code that is not yet compiled.
    pub cold_spilling: Time,
    pub spills: u64,
    pub memory_spill: Bytes,
    pub disk_spill: Bytes,
    /// These are kept only for a recording.
    pub rows: u64,
    pub need: Bytes,
    pub cap: Bytes,
    pub cap_is_final: bool,
}

impl World<'_> {
    pub fn launch(&mut self, node: u32, index: u32, executor: u32) -> Result<()> {
        let (setup, id) = (self.setup, self.free_task()?);
        let set = self.task_set(node);
        let (stage_id, pace, warmth) = (set.stage, set.paces[index as usize], *set.warmth(executor));
        if warmth == Warmth::Unseen {
            *set.warmth(executor) = Warmth::Warming;
        }
        let stage = &self.app.stages[stage_id];
        let settings = setup.settings_of(stage);
        let task = &mut self.tasks[id as usize];
        task.execution.reset();
        self.broadcasts_used.clear();
        let builder = Builder {
            app: self.app,
            stage,
            settings,
            page_size: setup.layout.page_size,
            planner: &self.planner,
            blocks: &self.blocks,
            executors: &mut self.executors,
            executor,
            task: TaskId(id),
            program: &mut task.execution.program,
            streams: &mut self.streams,
            broadcasts: &mut self.broadcasts_used,
            rows_read: 0.0,
            depth: 0,
        };
        let plan = &self.nodes[node as usize].tasks.as_ref().expect("a stage with tasks is open").plan;
        let built = builder.build(plan, index);
        task.execution.start();

        // With fractional task CPUs, slots outnumber cores and share them.
        let crowding = (f64::from(setup.layout.slots) / f64::from(settings.executor_cores)).max(1.0);
        task.attempt = Attempt {
            node,
            stage: stage_id,
            index,
            executor,
            launch: self.now,
            pace: f64::from(pace) * crowding,
            throughout: Unmanaged::of_task(stage, settings, built.rows_read, plan.pipeline.last.row_size),
            map_output: built.map_output,
            rows: built.rows_read as u64,
            need: if self.recorder.is_some() { task.execution.unconstrained().0 } else { Bytes::ZERO },
            ..Attempt::default()
        };
        let needs_memory = task.execution.program.consumers() > 0;
        let host = &mut self.executors[executor as usize];
        host.running.push(id);
        self.tally.count_launch(stage_id, host.running.len());

        let mut warming = if warmth == Warmth::Warm { Time::ZERO } else { stage.warm_up };
        if !host.is_warm {
            warming += self.app.cluster.cold_start.unwrap_or_default().0;
        }
        let warming = warming.times(if settings.executor_cores == 1 { fitted::SINGLE_CORE_WARM_UP } else { 1.0 });
        if warmth == Warmth::Unseen {
            self.fetch_broadcasts(id);
        }
        let pool = self.pool_of(node);
        self.pool_tasks[pool] += 1;
        self.allocation.running += 1;
        let delay = warming + stage.task_overhead.times(pace.into());
        // A task that needs no memory disturbs nobody by starting early, and so costs one event.
        if needs_memory || !self.python_fits(id) {
            self.schedule(id, self.now + delay);
            return Ok(());
        }
        self.resume(id, delay + Time(1))
    }

    fn free_task(&mut self) -> Result<u32> {
        if let Some(id) = self.free_tasks.pop() {
            return Ok(id);
        }
        let (setup, id) = (self.setup, self.tasks.len() as u32);
        limits::SLOTS.check(u64::from(id) + 1)?;
        let execution = Execution::new(TaskId(id), setup.layout.page_size, &setup.layout, &setup.settings);
        self.tasks.push(Task { ticket: Ticket::default(), execution, attempt: Attempt::default() });
        Ok(id)
    }

    pub fn succeed(&mut self, id: u32) -> Result<()> {
        let Attempt { node, index, executor, map_output, .. } = self.tasks[id as usize].attempt;
        self.executors[executor as usize].disk.shuffles += map_output;
        if !self.disk_has_room(id) {
            self.executors[executor as usize].disk.shuffles -= map_output;
            return self.fail(id, FailureKind::NoSpaceLeft);
        }
        self.release(id, TaskEnd::Success);
        let set = self.task_set(node);
        *set.warmth(executor) = Warmth::Warm;
        set.unfinished -= 1;
        let (is_last, writes) = (set.unfinished == 0, set.plan.write.is_some());
        let host = &mut self.executors[executor as usize];
        host.is_warm = true;
        host.has_spilled |= self.tasks[id as usize].spills > 0;
        if writes && !self.setup.settings.shuffle_service {
            host.outputs.push((node, index));
        }
        if is_last {
            self.complete(node)?;
        }
        self.offer(executor)
    }

    /// Fails an attempt, and offers its slot again.
    pub fn fail(&mut self, id: u32, kind: FailureKind) -> Result<()> {
        // It has run the stage's code, so its retry is back among the active tasks at once.
        let Attempt { node, executor, .. } = self.tasks[id as usize].attempt;
        *self.task_set(node).warmth(executor) = Warmth::Warm;
        self.executors[executor as usize].is_warm = true;
        self.abandon(id, kind);
        self.offer_all()
    }

    /// Ends an attempt as failed. The task is tried again, unless it has now failed too often.
    pub fn abandon(&mut self, id: u32, kind: FailureKind) {
        let Attempt { node, stage, index, .. } = self.tasks[id as usize].attempt;
        self.release(id, TaskEnd::Failed(kind));
        let most = self.setup.settings.max_task_failures;
        let set = self.task_set(node);
        // Spark does not hold against a task what happened elsewhere.
        let blameless = matches!(kind, FailureKind::ExecutorRemoved | FailureKind::FetchFailed);
        if !blameless && set.count_failure(index) >= most {
            return self.tally.abort(kind, Some(stage));
        }
        set.retry(index);
        self.make_runnable(node);
    }

    pub fn kill_running_tasks(&mut self) {
        for executor in 0..self.executors.len() {
            while let Some(&id) = self.executors[executor].running.first() {
                self.release(id, TaskEnd::Killed);
            }
        }
    }

    /// Gives back all that an attempt holds, even in the middle of a request or a spill.
    fn release(&mut self, id: u32, end: TaskEnd) {
        let task = &mut self.tasks[id as usize];
        task.ticket = Ticket::default();
        let (node, executor) = (task.node, task.executor);
        let host = &mut self.executors[executor as usize];
        host.manager.finish_task(TaskId(id));
        if let Some(at) = host.running.iter().position(|other| *other == id) {
            host.running.swap_remove(at);
        }
        host.waiters.retain(|other| *other != id);
        self.setup.jvm.replace(host, task.unmanaged, Unmanaged::default());
        host.disk.spills = host.disk.spills.saturating_sub(task.spill_files);
        host.interest.0 += task.disk_spill;
        self.tally.count_end(task, end, self.now);
        if let Some(recorder) = &mut self.recorder {
            let failures = self.nodes[node as usize].tasks.as_ref().map_or(0, |set| set.failures(task.index));
            recorder.task(task, failures, end, self.now);
        }
        self.free_tasks.push(id);
        let pool = self.pool_of(node);
        self.pool_tasks[pool] -= 1;
        self.allocation.running -= 1;
        self.wake_waiters(executor);
        self.watch_idle(executor);
    }
}
