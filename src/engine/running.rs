//! A running task: each pause of its program becomes time on the processor, the disk or the list of waiters.

use super::{executor::Life, queue::Event, world::World};
use crate::{
    Bytes, Result, Time,
    consumers::Pause,
    fitted,
    memory::{MemoryMode, TaskId},
    outcome::FailureKind,
};

impl World<'_> {
    /// Takes a task to its next pause, which begins only after `delay`.
    pub fn resume(&mut self, id: u32, delay: Time) -> Result<()> {
        let task = &mut self.tasks[id];
        let executor = task.executor;
        if self.executors[executor].life != Life::Alive {
            return Ok(());
        }
        if task.held_for > Time::ZERO {
            let until = self.now + task.stand_still();
            self.schedule(id, until);
            return Ok(());
        }
        if task.is_unwinding {
            return self.fail(id, FailureKind::UnableToAcquireMemory);
        }
        if let Some(since) = task.waiting_since.take() {
            task.waited += self.now - since;
        }
        if task.phase_start.is_none() {
            if let Some((kind, size)) = task.fails_of {
                return self.pass_limit(id, kind, size);
            }
            self.begin_phase(id, self.now + delay);
        }
        // Storing and evicting blocks takes time, which passes before the task's next step.
        let mut ready = self.now + delay;
        loop {
            let host = &mut self.executors[executor];
            if self.tasks[id].strides {
                self.executions[id].stride = self.setup.jvm.stride(host, self.setup.layout.slots);
            }
            let pause = self.executions[id].advance(&mut host.manager);
            ready += self.handle_evictions(id, executor);
            self.wake_waiters(executor);
            if self.recorder.is_some() {
                self.tasks[id].note_cap(TaskId(id), &self.executions[id], &self.executors[executor].manager);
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

    /// How long the work takes with the collector's pauses; none if the executor dies of it.
    #[inline(always)]
    fn work(&mut self, id: u32, time: Time) -> Option<Time> {
        let (task, jvm) = (&mut self.tasks[id], &self.setup.jvm);
        let host = &mut self.executors[task.executor];
        let (live, resident) = (host.live_heap(), jvm.resident(host));
        let pools = host.manager.pools(MemoryMode::OnHeap);
        host.interest.1 = host.interest.1.max(live);
        let room = jvm.usable.saturating_sub(host.pooled(MemoryMode::OnHeap));
        if resident > self.tally.totals.peak_container_bytes {
            self.tally.container_holders = jvm.container_holders(host);
        }
        self.tally.count_memory(task.stage, live, resident, room, pools.storage_used);
        self.tally.count_unmanaged(task.stage, host.outside_pools.0);
        if live > jvm.capacity || resident > jvm.kill_at {
            self.doom(id, live > jvm.capacity);
            return None;
        }
        let time = time.times(task.pace);
        let pauses = time.times(jvm.pause_share(live, pools.execution_used));
        self.tally.stages[task.stage].gc_time += pauses;
        task.gc_time += pauses;
        Some(time + pauses)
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
        task.waits += 1;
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
    pub fn wake_all(&mut self, executor: u32) {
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
        task.unmanaged = holdings;
        task.phase_start = Some(at);
    }
}
