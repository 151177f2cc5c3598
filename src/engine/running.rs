//! A running task: each pause of its program becomes time on the processor, the disk or the list of waiters.

use std::cmp::Reverse;

use super::{executor::Life, queue::Event, world::World};
use crate::{
    Bytes, Result, Time,
    consumers::Pause,
    fitted,
    memory::{MemoryMode, TaskId},
    outcome::{FailureKind, Holder},
};

impl World<'_> {
    /// Takes a task to its next pause, which begins only after `delay`.
    pub fn resume(&mut self, id: u32, delay: Time) -> Result<()> {
        let task = &mut self.tasks[id];
        let executor = task.executor;
        if self.executors[executor].life != Life::Alive {
            return Ok(());
        }
        if let Some(since) = task.waiting_since.take() {
            task.waited += self.now - since;
        }
        if task.phase_start.is_none() {
            if !self.python_fits(id) {
                let (python, limit) = (self.tasks[id].throughout.python, self.setup.jvm.python_limit);
                self.note_failure(id, FailureKind::PythonMemoryError, limit, vec![(Holder::PythonWorkers, python)]);
                return self.fail(id, FailureKind::PythonMemoryError);
            }
            self.begin_phase(id, self.now + delay);
        }
        // Storing and evicting blocks takes time, which passes before the task's next step.
        let mut ready = self.now + delay;
        loop {
            let host = &mut self.executors[executor];
            let pause = self.executions[id].advance(&mut host.manager);
            ready += self.handle_evictions(id, executor);
            self.wake_waiters(executor);
            if self.recorder.is_some() {
                self.note_cap(id);
            }
            let until = match pause {
                Pause::Work(time) => self.work(id, time).map(|time| ready + time),
                Pause::Spill if self.spill_fits(id) => self.spill(id, ready),
                Pause::Spill => return self.fail(id, FailureKind::NoSpaceLeft),
                Pause::Wait => return self.wait(id),
                Pause::Cached(placement) => Some(ready + self.store(id, placement)),
                Pause::PhaseEnd(io) => Some(self.end_phase(id, io, ready)),
                Pause::OutOfMemory => return self.run_out_of_memory(id),
                Pause::Done => return self.succeed(id),
            };
            match until {
                Some(until) if until == self.now => {}
                Some(until) => {
                    self.schedule(id, until);
                    return Ok(());
                }
                None => return Ok(()),
            }
            self.events += 1;
            self.setup.events.check(self.events)?;
        }
    }

    #[inline(always)]
    pub fn schedule(&mut self, id: u32, at: Time) {
        self.tasks[id].ticket = self.queue.push(at, Event::Resume, id);
    }

    pub fn python_fits(&self, id: u32) -> bool {
        self.tasks[id].throughout.python <= self.setup.jvm.python_limit
    }

    /// How long the work takes with the collector's pauses; none if the executor dies of it.
    #[inline(always)]
    fn work(&mut self, id: u32, time: Time) -> Option<Time> {
        let (task, jvm) = (&self.tasks[id], &self.setup.jvm);
        let host = &mut self.executors[task.executor];
        let (live, resident) = (host.live_heap(), host.resident());
        let pools = host.manager.pools(MemoryMode::OnHeap);
        host.interest.1 = host.interest.1.max(live);
        let room = jvm.usable.saturating_sub(host.pooled(MemoryMode::OnHeap));
        self.tally.count_memory(task.stage, live, resident, room, pools.storage_used);
        if live > jvm.capacity || resident > jvm.kill_at {
            self.doom(id, live > jvm.capacity);
            return None;
        }
        let time = time.times(task.pace);
        let pauses = time.times(jvm.pause_share(live, pools.execution_used));
        self.tally.stages[task.stage].gc_time += pauses;
        Some(time + pauses)
    }

    #[cold]
    fn doom(&mut self, id: u32, is_heap: bool) {
        let (executor, jvm) = (self.tasks[id].executor, &self.setup.jvm);
        let host = &mut self.executors[executor];
        let (kind, limit, holders) = if is_heap {
            (FailureKind::JavaHeapSpace, jvm.usable, jvm.heap_holders(host))
        } else {
            (FailureKind::ContainerKilled, jvm.container, jvm.container_holders(host))
        };
        host.life = Life::Doomed(kind);
        if is_heap {
            self.tally.stages[self.tasks[id].stage].gc_time += fitted::DEATH_THROES * host.running.len() as u64;
        }
        self.review_slots(executor);
        self.note_failure(id, kind, limit, holders);
        self.queue.push(self.now + fitted::DEATH_THROES, Event::Die, executor);
    }

    fn spill_fits(&mut self, id: u32) -> bool {
        let task = &mut self.tasks[id];
        let written = self.executions[id].last_spill.written;
        task.spill_files += written;
        self.executors[task.executor].disk.spills += written;
        self.disk_has_room(id)
    }

    /// Encoding and writing overlap, so the slower of the two decides when the spill ends.
    fn spill(&mut self, id: u32, from: Time) -> Option<Time> {
        let task = &mut self.tasks[id];
        let (spill, cause) = (self.executions[id].last_spill, self.executions[id].shortage.unwrap_or_default());
        task.memory_spill += spill.memory;
        task.disk_spill += spill.disk;
        task.spills += u64::from(!(spill.memory + spill.disk).is_zero());
        self.tally.count_spill(task.stage, spill, cause);
        if let Some(recorder) = &mut self.recorder {
            recorder.spill(task, spill, cause, self.now);
        }
        let host = &mut self.executors[task.executor];
        let left = if host.has_spilled { Time::ZERO } else { fitted::SPILL_WARM_UP.saturating_sub(task.cold_spilling) };
        let cold = spill.time.times(fitted::COLD_SPILL).min(left);
        task.cold_spilling += cold;
        let written = host.disk.serve(from, self.setup.disk_time(spill.written));
        self.work(id, spill.time + cold).map(|time| written.max(from + time))
    }

    fn wait(&mut self, id: u32) -> Result<()> {
        let task = &mut self.tasks[id];
        task.waiting_since = Some(self.now);
        self.tally.stages[task.stage].waits += 1;
        self.executors[task.executor].waiters.push(id);
        Ok(())
    }

    /// `notifyAll` wakes every waiter, in no defined order.
    #[inline(always)]
    pub fn wake_waiters(&mut self, executor: u32) {
        let host = &mut self.executors[executor];
        if host.manager.take_notified() && !host.waiters.is_empty() {
            self.wake_all(executor);
        }
    }

    #[cold]
    fn wake_all(&mut self, executor: u32) {
        let waiters = &mut self.executors[executor].waiters;
        self.placement.shuffle(waiters);
        for task in waiters.drain(..) {
            self.tasks[task].ticket = self.queue.push(self.now, Event::Resume, task);
        }
    }

    /// A phase's reads and writes go on beside its work, so they hold it up only if the disk is slower.
    fn end_phase(&mut self, id: u32, io: Bytes, from: Time) -> Time {
        let task = &self.tasks[id];
        let disk = &mut self.executors[task.executor].disk;
        let start = task.phase_start.unwrap_or(from);
        let end = if io.is_zero() { from } else { disk.serve(start, self.setup.disk_time(io)).max(from) };
        self.begin_phase(id, end);
        end
    }

    fn begin_phase(&mut self, id: u32, at: Time) {
        let task = &mut self.tasks[id];
        let holdings = self.setup.jvm.unmanaged(self.executions[id].footprint, task.throughout);
        self.setup.jvm.replace(&mut self.executors[task.executor], task.unmanaged, holdings);
        (task.unmanaged, task.phase_start) = (holdings, Some(at));
    }

    fn run_out_of_memory(&mut self, id: u32) -> Result<()> {
        let shortage = self.executions[id].shortage.unwrap_or_default();
        let holders =
            vec![(Holder::Execution, shortage.held + shortage.held_by_others), (Holder::Storage, shortage.storage)];
        self.note_failure(id, FailureKind::UnableToAcquireMemory, shortage.cap, holders);
        self.fail(id, FailureKind::UnableToAcquireMemory)
    }

    /// Whether the task's executor has disk for all that is on it. If not, the failure is noted.
    pub fn disk_has_room(&mut self, id: u32) -> bool {
        let disk = &self.executors[self.tasks[id].executor].disk;
        let (used, limit) = (disk.used(), self.setup.local_disk);
        self.tally.totals.peak_local_disk_bytes = self.tally.totals.peak_local_disk_bytes.max(used);
        if used > limit {
            self.note_failure(id, FailureKind::NoSpaceLeft, limit, disk.holders());
        }
        used <= limit
    }

    #[cold]
    pub fn note_failure(&mut self, id: u32, kind: FailureKind, limit: Bytes, holders: Vec<(Holder, Bytes)>) {
        let task = &self.tasks[id];
        let failure = self.tally.count_failure(kind, Some(task.stage), task.executor, self.now);
        if failure.count == 1 {
            failure.limit = limit;
            failure.shortage = self.executions[id].shortage.filter(|_| kind == FailureKind::UnableToAcquireMemory);
            failure.holders = holders.into_iter().filter(|(_, bytes)| !bytes.is_zero()).collect();
            failure.holders.sort_by_key(|(_, bytes)| Reverse(*bytes));
        }
    }

    /// Follows the task's cap while its memory grows, until it is first refused.
    fn note_cap(&mut self, id: u32) {
        let task = &mut self.tasks[id];
        let share = self.executors[task.executor].manager.share(TaskId(id), self.executions[id].mode());
        match self.executions[id].shortage {
            _ if task.cap_is_final => {}
            Some(shortage) => (task.cap, task.cap_is_final) = (shortage.cap, true),
            None if !share.held.is_zero() && (task.cap.is_zero() || share.held >= self.executions[id].peak()) => {
                task.cap = share.cap
            }
            None => {}
        }
    }
}
