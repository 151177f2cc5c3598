//! `TaskSchedulerImpl`: offers free slots to the stages that have pending tasks.

use super::{queue::Event, task_set::Reply, world::World};
use crate::{Result, fitted};

impl World<'_> {
    pub fn make_runnable(&mut self, node: u32) {
        if let Err(at) = self.runnable.binary_search(&node) {
            self.runnable.insert(at, node);
        }
        self.watch_backlog();
    }

    /// Offers are shuffled, and each executor then gets one task a round.
    pub fn offer_all(&mut self) -> Result<()> {
        let slots = self.setup.layout.slots;
        let free = (0..).zip(&self.executors).filter(|(_, executor)| executor.has_free_slot(slots));
        let mut round: Vec<u32> = free.map(|(id, _)| id).collect();
        let mut is_first = true;
        while !round.is_empty() {
            let mut kept = 0;
            for at in 0..round.len() {
                if self.runnable.is_empty() {
                    return Ok(());
                }
                if is_first {
                    let drawn = at + self.placement.below(round.len() - at);
                    round.swap(at, drawn);
                }
                if self.offer_slot(round[at])? {
                    round[kept] = round[at];
                    kept += 1;
                }
            }
            round.truncate(kept);
            is_first = false;
        }
        Ok(())
    }

    /// Fills an executor's free slots.
    pub fn offer(&mut self, executor: u32) -> Result<()> {
        while self.offer_slot(executor)? {}
        Ok(())
    }

    /// Whether a task was launched. FIFO serves the earliest stage, and FAIR the pool with the fewest tasks.
    fn offer_slot(&mut self, executor: u32) -> Result<bool> {
        if !self.executors[executor as usize].has_free_slot(self.setup.layout.slots) || self.has_failed() {
            return Ok(false);
        }
        let mut fair_order = Vec::new();
        if self.setup.settings.fair_scheduling && self.pool_tasks.len() > 1 {
            fair_order.clone_from(&self.runnable);
            fair_order.sort_by_key(|node| self.pool_tasks[self.pool_of(*node)]);
        }
        let (now, wait) = (self.now, self.setup.settings.locality_wait * fitted::LOCALITY_LEVELS);
        for at in 0..self.runnable.len() {
            let node = *fair_order.get(at).unwrap_or(&self.runnable[at]);
            if self.awaits_repair(node) {
                continue;
            }
            let set = self.task_set(node);
            match set.offer(executor, now, wait) {
                Reply::Launch(index) => {
                    if set.pending == 0 {
                        self.runnable.retain(|other| *other != node);
                    }
                    return self.launch(node, index, executor).map(|()| true);
                }
                Reply::Decline(Some(again)) => {
                    self.queue.push(again, Event::Offer, 0);
                }
                Reply::Decline(None) => {}
            }
        }
        Ok(false)
    }

    pub fn pool_of(&self, node: u32) -> usize {
        self.app.nodes[node as usize].stage.map_or(0, |stage| self.app.jobs[self.app.stages[stage].job].pool)
    }
}
