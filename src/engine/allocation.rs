//! How executors come and go: a fixed number, or `ExecutorAllocationManager`'s dynamic one.

use super::{
    executor::{Executor, Life},
    queue::Event,
    world::World,
};
use crate::{Result, Time, limits, settings::DynamicAllocation};

#[derive(Default)]
pub struct Allocation {
    pub alive: u32,
    starting: u32,
    /// Pending or running.
    pub unfinished_tasks: u32,
    /// The executors that the driver wants.
    target: u32,
    /// How many the next request adds. It doubles while tasks stay pending.
    increment: u32,
    has_backlog_timer: bool,
    pub failures: u32,
}

impl World<'_> {
    pub fn start_cluster(&mut self) -> Result<()> {
        let (settings, cluster) = (&self.setup.settings, &self.app.cluster);
        let count = settings.dynamic_allocation.map_or(settings.executor_instances, |rules| rules.initial);
        self.allocation = Allocation { target: count, increment: 1, ..Allocation::default() };
        let starts = if settings.dynamic_allocation.is_none() { &cluster.executor_starts[..] } else { &[] };
        for rank in 0..count as usize {
            let quantile = rank * starts.len().saturating_sub(1) / (count as usize - 1).max(1);
            self.request_executor(starts.get(quantile).map_or(Time::ZERO, |start| start.0))?;
        }
        for loss in &cluster.losses {
            self.queue.push(loss.at.0, Event::Remove, loss.executors.map_or(1, |count| count.0 as u32));
        }
        Ok(())
    }

    fn request_executor(&mut self, ready: Time) -> Result<()> {
        limits::EXECUTORS.check(self.executors.len() as u64 + 1)?;
        self.queue.push(ready, Event::Join, self.executors.next_id());
        self.executors.push(Executor::new(self.setup.layout.regions, &self.setup.jvm));
        self.allocation.starting += 1;
        Ok(())
    }

    /// Asks for as many executors as the target lacks.
    pub fn replenish(&mut self) -> Result<()> {
        while self.allocation.alive + self.allocation.starting < self.allocation.target {
            self.request_executor(self.now + self.setup.executor_startup)?;
        }
        Ok(())
    }

    pub fn join(&mut self, id: u32) -> Result<()> {
        let executor = &mut self.executors[id];
        executor.life = Life::Alive;
        executor.joined = self.now;
        self.allocation.starting -= 1;
        self.allocation.alive += 1;
        self.tally.totals.peak_executors = self.tally.totals.peak_executors.max(self.allocation.alive.into());
        self.watch_idle(id);
        self.offer(id)
    }

    /// Takes an executor out of the cluster, with its blocks.
    pub fn retire(&mut self, id: u32) {
        let executor = &mut self.executors[id];
        executor.life = Life::Gone;
        self.tally.executor_time += self.now - executor.joined;
        self.allocation.alive -= 1;
        self.review_slots(id);
        self.forget_blocks(id);
    }

    pub fn watch_backlog(&mut self) {
        if let Some(rules) = self.setup.settings.dynamic_allocation
            && !std::mem::replace(&mut self.allocation.has_backlog_timer, true)
        {
            self.queue.push(self.now + rules.backlog_timeout, Event::Backlog, 0);
        }
    }

    /// The executors that would run every pending and running task at once.
    fn executors_needed(&self, rules: DynamicAllocation) -> u32 {
        let tasks = f64::from(self.allocation.unfinished_tasks);
        ((tasks * rules.ratio / f64::from(self.setup.layout.slots)).ceil() as u32).max(rules.min).min(rules.max)
    }

    pub fn review_backlog(&mut self) -> Result<()> {
        /// The manager looks no more often than this.
        const INTERVAL: Time = Time::millis(100);
        let Some(rules) = self.setup.settings.dynamic_allocation else { return Ok(()) };
        let needed = self.executors_needed(rules);
        let allocation = &mut self.allocation;
        allocation.has_backlog_timer = self.pools.has_runnable();
        let before = allocation.target;
        let raised = if allocation.has_backlog_timer {
            before.max(allocation.alive).saturating_add(allocation.increment)
        } else {
            before
        };
        allocation.target = raised.min(needed);
        let grew_in_full = allocation.target.saturating_sub(before) == allocation.increment;
        allocation.increment = if grew_in_full { allocation.increment.saturating_mul(2) } else { 1 };
        if allocation.has_backlog_timer {
            // Once it has all that it may have, only a new stage or a loss can change the answer.
            allocation.has_backlog_timer =
                allocation.target < needed || allocation.alive + allocation.starting < needed;
        }
        if allocation.has_backlog_timer {
            self.queue.push(self.now + rules.sustained_backlog_timeout.max(INTERVAL), Event::Backlog, 0);
        }
        self.replenish()
    }

    #[inline]
    pub fn watch_idle(&mut self, id: u32) {
        let executor = &mut self.executors[id];
        if let Some(rules) = &self.setup.settings.dynamic_allocation
            && executor.running.is_empty()
        {
            executor.idle_since = self.now;
            if !std::mem::replace(&mut executor.has_idle_timer, true) {
                self.queue.push(self.now + rules.idle_timeout, Event::Idle, id);
            }
        }
    }

    /// Gives an executor back if it has been idle for long enough, and holds nothing that is still wanted.
    pub fn review_idle(&mut self, id: u32) -> Result<()> {
        let Some(rules) = self.setup.settings.dynamic_allocation else { return Ok(()) };
        let executor = &self.executors[id];
        let is_idle = executor.life == Life::Alive && executor.running.is_empty();
        let timeout = if executor.blocks > 0 { rules.cached_idle_timeout } else { Some(rules.idle_timeout) };
        let is_read =
            |(node, _): &(u32, u32)| !self.setup.settings.shuffle_service && self.nodes[*node].readers_left > 0;
        let needed = self.executors_needed(rules);
        // What holds it now may be gone later, so it is looked at again, ever more rarely.
        let later = self.now + rules.idle_timeout.max((self.now - executor.idle_since) / 8).max(Time::secs(1));
        let again = match timeout.map(|timeout| executor.idle_since + timeout) {
            _ if !is_idle => None,
            Some(due) if due > self.now => Some(due),
            Some(_) if self.allocation.alive > needed && !executor.outputs.iter().any(is_read) => {
                self.retire(id);
                self.allocation.target = self.allocation.target.min(needed);
                None
            }
            _ => Some(later),
        };
        self.executors[id].has_idle_timer = again.is_some();
        if let Some(at) = again {
            self.queue.push(at, Event::Idle, id);
        }
        Ok(())
    }
}
