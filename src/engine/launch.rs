//! The start and the end of a task attempt.

use super::{
    jvm::Unmanaged,
    program::{Built, ProgramBuilder},
    queue::Ticket,
    task::TaskAttempt,
    task_set::Warmth,
    world::World,
};
use crate::{
    Result, Time,
    consumers::Execution,
    fitted,
    holders::{Holding, group, python, state},
    limits,
    memory::TaskId,
    outcome::{FailureKind, TaskEnd},
};

impl World<'_> {
    pub fn launch(&mut self, node: u32, index: u32, executor: u32) -> Result<()> {
        let id = self.free_task()?;
        let built = self.build_program(id, node, index, executor);
        let set = self.nodes[node].task_set();
        let (stage, pace, warmth) = (set.plan.stage, set.paces[index as usize], set.warm_up(executor));
        let (settings, execution) = (self.setup.settings_of(stage), &self.executions[id]);
        // With fractional task CPUs, slots outnumber cores and share them.
        let crowding = (f64::from(self.setup.layout.slots) / f64::from(settings.executor_cores)).max(1.0);
        let last = set.plan.pipeline.last;
        let holding = Holding {
            holds: &stage.holds,
            settings,
            guess: self.setup.holders,
            rows: built.rows_read,
            growth: last.scale,
            has_largest_group: index == 0,
        };
        let (worker, jvm) = (python::worker(&holding, stage, last.row_size), &self.setup.jvm);
        let row = group::largest_row(&holding).max(built.largest_row);
        let past_limit = [
            (FailureKind::RowTooLarge, row, group::LARGEST_ROW),
            (FailureKind::PythonMemoryError, worker.address_space, jvm.python_limit),
        ];
        if let Some(state) = state::of_executor(&holding, self.allocation.alive) {
            jvm.load_state(&mut self.executors[executor], state);
        }
        self.tasks[id] = TaskAttempt {
            fails_of: past_limit.into_iter().find(|(_, size, limit)| size > limit).map(|(kind, size, _)| (kind, size)),
            began_warm: warmth == Warmth::Warm,
            strides: set.is_large && !self.setup.every_event,
            node,
            stage: set.stage,
            pool: set.pool,
            index,
            executor,
            launch: self.now,
            pace: f64::from(pace) * crowding,
            throughout: Unmanaged::of_task(stage, &holding, worker),
            map_output: built.map_output,
            rows: built.rows_read as u64,
            need: self.recorder.as_mut().and_then(|recorder| recorder.needs.of(set.stage, built.rows_read, execution)),
            ..TaskAttempt::default()
        };
        let needs_memory = execution.program.consumers() > 0;
        let host = &mut self.executors[executor];
        host.running.push(id);
        self.tally.count_launch(set.stage, host.running.len());
        self.pools.count_running(set.pool, 1);

        let mut warming = if warmth == Warmth::Warm { Time::ZERO } else { stage.warm_up };
        if !host.is_warm {
            warming += self.app.cluster.cold_start.unwrap_or_default().0;
        }
        if settings.executor_cores == 1 {
            warming = warming.times(fitted::SINGLE_CORE_WARM_UP);
        }
        if let Some(size) = self.unreadable_broadcast(executor) {
            self.tasks[id].fails_of = Some((FailureKind::UnableToAcquireMemory, size));
        } else if warmth == Warmth::Unseen {
            self.fetch_broadcasts(id);
        }
        let queued =
            (self.nodes[node].task_set().submitted + fitted::DRIVER_PER_TASK * index.into()).saturating_sub(self.now);
        let delay = queued + warming + stage.task_overhead.times(pace.into());
        // A task that needs no memory disturbs nobody by starting early, and so saves an event.
        if needs_memory || self.tasks[id].fails_of.is_some() {
            self.schedule(id, self.now + delay);
            return Ok(());
        }
        self.resume(id, delay + Time(1))
    }

    fn build_program(&mut self, id: u32, node: u32, index: u32, executor: u32) -> Built {
        let (set, execution) = (self.nodes[node].task_set(), &mut self.executions[id]);
        let stage = set.plan.stage;
        execution.reset();
        execution.program.disk_seconds_per_byte = self.setup.disk_seconds_per_byte;
        self.broadcasts_used.clear();
        let builder = ProgramBuilder {
            app: self.app,
            stage,
            settings: self.setup.settings_of(stage),
            page_size: self.setup.layout.page_size,
            planner: &self.planner,
            blocks: &self.blocks,
            executors: &mut self.executors,
            executor,
            task: TaskId(id),
            program: &mut execution.program,
            streams: &mut self.streams,
            broadcasts: &mut self.broadcasts_used,
            rows_read: 0.0,
            depth: 0,
        };
        let built = builder.build(&set.plan, index);
        execution.start();
        built
    }

    fn free_task(&mut self) -> Result<u32> {
        if let Some(id) = self.free_tasks.pop() {
            return Ok(id);
        }
        let (setup, id) = (self.setup, self.tasks.next_id());
        limits::SLOTS.check(u64::from(id) + 1)?;
        self.tasks.push(TaskAttempt::default());
        self.executions.push(Execution::new(TaskId(id), setup.layout.page_size, &setup.layout, &setup.settings));
        Ok(id)
    }

    pub fn succeed(&mut self, id: u32) -> Result<()> {
        let TaskAttempt { node, index, executor, map_output, .. } = self.tasks[id];
        self.executors[executor].disk.shuffles += map_output;
        if !self.disk_has_room(id) {
            self.executors[executor].disk.shuffles -= map_output;
            return self.fail(id, FailureKind::NoSpaceLeft);
        }
        self.learn_from(id);
        self.release(id, TaskEnd::Success);
        let set = self.task_set(node);
        set.set_warm(executor);
        set.unfinished -= 1;
        let (is_last, writes) = (set.unfinished == 0, set.plan.write.is_some());
        self.allocation.unfinished_tasks -= 1;
        let host = &mut self.executors[executor];
        host.is_warm = true;
        host.has_spilled |= self.tasks[id].spills > 0;
        if writes && self.setup.may_lose_map_output() {
            host.outputs.push((node, index));
        }
        if is_last {
            self.review_slots(executor);
            self.complete(node)?;
        }
        self.offer(executor)?;
        self.pass_steady_waves(node);
        Ok(())
    }

    /// Fails an attempt, and offers its slot again.
    pub fn fail(&mut self, id: u32, kind: FailureKind) -> Result<()> {
        // It has run the stage's code, so its retry is back among the active tasks at once.
        let TaskAttempt { node, executor, .. } = self.tasks[id];
        self.task_set(node).set_warm(executor);
        self.executors[executor].is_warm = true;
        if let Some(index) = self.end_in_failure(id, kind) {
            // The slot is offered as soon as the driver hears of the end, and the failure is read only later.
            self.offer(executor)?;
            self.retry(node, index);
        }
        self.offer_all()
    }

    /// Ends an attempt as failed. The task is tried again, unless it has now failed too often.
    pub fn abandon(&mut self, id: u32, kind: FailureKind) {
        let node = self.tasks[id].node;
        self.end_in_failure(id, kind).into_iter().for_each(|index| self.retry(node, index));
    }

    /// Gives the task's index, if it may be tried again.
    fn end_in_failure(&mut self, id: u32, kind: FailureKind) -> Option<u32> {
        let TaskAttempt { node, stage, index, executor, .. } = self.tasks[id];
        self.release(id, TaskEnd::Failed(kind));
        self.review_slots(executor);
        let most = self.setup.settings.max_task_failures;
        let set = self.task_set(node);
        // Spark does not hold against a task what happened elsewhere.
        let blameless = matches!(kind, FailureKind::ExecutorRemoved | FailureKind::FetchFailed);
        if !blameless && set.count_failure(index) >= most {
            self.tally.abort(kind, Some(stage));
            return None;
        }
        Some(index)
    }

    /// Each attempt goes at a pace of its own, so tasks that failed side by side drift apart.
    fn retry(&mut self, node: u32, index: u32) {
        let pace = self.placement.factor(fitted::TIME_SPREAD) as f32;
        let set = self.task_set(node);
        set.paces[index as usize] = pace;
        set.retry(index);
        self.make_runnable(node);
    }

    pub fn kill_running_tasks(&mut self) {
        for executor in 0..self.executors.next_id() {
            while let Some(&id) = self.executors[executor].running.first() {
                self.release(id, TaskEnd::Killed);
            }
        }
    }

    /// Gives back all that an attempt holds, even in the middle of a request or a spill.
    fn release(&mut self, id: u32, end: TaskEnd) {
        self.tasks[id].ticket = Ticket::default();
        let (task, execution) = (&self.tasks[id], &self.executions[id]);
        let (node, executor) = (task.node, task.executor);
        let host = &mut self.executors[executor];
        host.manager.finish_task(TaskId(id));
        if let Some(at) = host.running.iter().position(|other| *other == id) {
            host.running.swap_remove(at);
        }
        host.waiters.retain(|other| *other != id);
        self.setup.jvm.replace(host, task.unmanaged, Unmanaged::default());
        host.disk.spills = host.disk.spills.saturating_sub(task.spill_files);
        host.interest.0 += task.disk_spill;
        self.tally.count_end(task, execution, end, self.now);
        if let Some(recorder) = &mut self.recorder {
            let failures = self.nodes[node].tasks.as_ref().map_or(0, |set| set.failures(task.index));
            recorder.task(task, execution.peak(), failures, end, self.now);
        }
        self.free_tasks.push(id);
        self.pools.count_running(task.pool, -1);
        self.wake_waiters(executor);
        self.watch_idle(executor);
    }
}
