//! `TaskSchedulerImpl`: offers free slots to the stages that have pending tasks.

use super::{queue::Event, task_set::Reply, world::World};
use crate::{Result, fitted};

impl World<'_> {
    pub fn make_runnable(&mut self, node: u32) {
        let pool = self.task_set(node).pool;
        self.pools.add(pool, node);
        self.watch_backlog();
    }

    /// Offers are shuffled, and each executor then gets one task a round. Those that have run a task go first, since
    /// tasks prefer the hosts that have their input (`MapOutputTracker.getPreferredLocationsForShuffle`).
    pub fn offer_all(&mut self) -> Result<()> {
        if !self.pools.has_runnable() {
            return Ok(());
        }
        let mut round = self.free_executors.clone();
        round.sort_by_key(|executor| !self.executors[*executor].is_warm);
        let warm = round.partition_point(|executor| self.executors[*executor].is_warm);
        let (mut is_first_round, mut was_declined) = (true, false);
        while !round.is_empty() {
            let mut kept = 0;
            for at in 0..round.len() {
                if !self.pools.has_runnable() {
                    return Ok(());
                }
                if is_first_round {
                    let drawn = at + self.placement.below(if at < warm { warm } else { round.len() } - at);
                    round.swap(at, drawn);
                }
                // Once one executor is declined, every stage is waiting for those that it prefers.
                let executor = round[at];
                if !self.can_launch(executor) || was_declined && !self.executors[executor].may_be_preferred {
                    continue;
                }
                if self.offer_slot(executor)? {
                    self.review_slots(executor);
                    round[kept] = executor;
                    kept += 1;
                } else {
                    was_declined = true;
                }
            }
            round.truncate(kept);
            is_first_round = false;
        }
        Ok(())
    }

    /// Fills an executor's free slots.
    pub fn offer(&mut self, executor: u32) -> Result<()> {
        while self.can_launch(executor) && self.offer_slot(executor)? {}
        self.review_slots(executor);
        Ok(())
    }

    /// Keeps `free_executors` true to an executor whose tasks or life have changed.
    #[inline]
    pub fn review_slots(&mut self, id: u32) {
        let executor = &mut self.executors[id];
        let is_free = executor.has_free_slot(self.setup.layout.slots);
        if std::mem::replace(&mut executor.is_listed_free, is_free) != is_free {
            match self.free_executors.binary_search(&id) {
                Ok(at) => _ = self.free_executors.remove(at),
                Err(at) => self.free_executors.insert(at, id),
            }
        }
    }

    fn can_launch(&self, executor: u32) -> bool {
        self.executors[executor].has_free_slot(self.setup.layout.slots) && !self.has_failed()
    }

    /// Whether a task was launched.
    fn offer_slot(&mut self, executor: u32) -> Result<bool> {
        let Some((node, index)) = self.choose_task(executor) else { return Ok(false) };
        let set = self.task_set(node);
        if set.pending == 0 {
            let pool = set.pool;
            self.pools.remove(pool, node);
        }
        self.launch(node, index, executor).map(|()| true)
    }

    /// The first task, as a node and an index, that would run on the executor now.
    fn choose_task(&mut self, executor: u32) -> Option<(u32, u32)> {
        let wait = self.setup.settings.locality_wait * fitted::LOCALITY_LEVELS;
        let (may_await_repair, mut skipped_any) = (self.tally.totals.lost_executors > 0, false);
        let chosen = self.pools.find_map(|node| {
            // Some of the map output that it reads may be being computed again.
            let is_running = |writer: &u32| self.nodes[*writer].tasks.is_some();
            if may_await_repair && self.app.nodes[node as usize].shuffles.iter().any(is_running) {
                skipped_any = true;
                return None;
            }
            match self.nodes[node].task_set().offer(executor, self.now, wait) {
                Reply::Launch(index) => return Some((node, index)),
                Reply::Decline(Some(again)) => _ = self.queue.push(again, Event::Offer, 0),
                Reply::Decline(None) => {}
            }
            None
        });
        self.executors[executor].may_be_preferred &= chosen.is_some() || skipped_any;
        chosen
    }
}
