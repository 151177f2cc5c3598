//! Losing an executor: its tasks fail, what it stored is computed again, and another takes its place.

use super::{executor::Life, world::World};
use crate::{Result, outcome::FailureKind, settings::Master};

impl World<'_> {
    /// Takes executors away at random, as a spot market does.
    pub fn remove_executors(&mut self, count: u32) -> Result<()> {
        let mut alive: Vec<u32> =
            (0..).zip(self.executors.iter()).filter(|(_, it)| it.life == Life::Alive).map(|(id, _)| id).collect();
        self.placement.shuffle(&mut alive);
        alive.truncate(count as usize);
        for id in &alive {
            let executor = &mut self.executors[*id];
            executor.life = Life::Doomed(FailureKind::ExecutorRemoved);
            let stage = executor.running.first().map(|task| self.tasks[*task].stage);
            self.tally.count_failure(FailureKind::ExecutorRemoved, stage, *id, self.now);
            self.review_slots(*id);
        }
        self.lose_all(&alive)
    }

    pub fn lose(&mut self, id: u32) -> Result<()> {
        self.lose_all(&[id])
    }

    fn lose_all(&mut self, ids: &[u32]) -> Result<()> {
        let mut damaged = Vec::new();
        for id in ids {
            // A shuffle service outlives its executor, but not its node.
            let is_served = self.setup.settings.shuffle_service
                && self.executors[*id].life != Life::Doomed(FailureKind::ExecutorRemoved);
            self.bury(*id);
            for (node, index) in std::mem::take(&mut self.executors[*id].outputs).into_iter().filter(|_| !is_served) {
                self.nodes[node].missing.push(index);
                damaged.push(node);
            }
        }
        damaged.sort_unstable();
        damaged.dedup();
        if !self.has_failed() {
            self.repair(damaged.clone())?;
            self.fail_fetches(&damaged);
        }
        self.replenish()?;
        self.offer_all()
    }

    fn bury(&mut self, id: u32) {
        let Life::Doomed(kind) = self.executors[id].life else { return };
        let stage = self.executors[id].running.first().map(|task| self.tasks[*task].stage);
        while let Some(&task) = self.executors[id].running.first() {
            self.abandon(task, kind);
        }
        self.retire(id);
        self.tally.totals.lost_executors += 1;
        let settings = &self.setup.settings;
        // `YarnAllocator` holds a container that it killed for its memory against the tasks alone.
        let is_excused = kind == FailureKind::ExecutorRemoved
            || kind == FailureKind::ContainerKilled && settings.master == Master::Yarn;
        self.allocation.failures += u32::from(!is_excused);
        let gives_up =
            !is_excused && settings.max_executor_failures.is_some_and(|most| self.allocation.failures >= most);
        if gives_up || settings.master == Master::Local {
            self.tally.abort(kind, stage);
        }
    }

    /// Tasks that are still fetching from the `damaged` stages fail, and their stage has spent an attempt.
    fn fail_fetches(&mut self, damaged: &[u32]) {
        let reads_damaged = |node: u32| {
            self.app.nodes[node as usize].shuffles.iter().any(|writer| damaged.binary_search(writer).is_ok())
        };
        let running =
            self.executors.iter().filter(|it| it.life == Life::Alive).flat_map(|it| it.running.iter().copied());
        let mut stricken: Vec<_> = running
            .map(|id| (id, &self.tasks[id]))
            .filter(|(id, task)| !self.executions[*id].footprint.fetched.is_zero() && reads_damaged(task.node))
            .map(|(id, task)| (task.node, task.stage, task.executor, id))
            .collect();
        stricken.sort_unstable();
        for tasks in stricken.chunk_by(|a, b| a.0 == b.0) {
            for &(_, stage, executor, id) in tasks {
                self.tally.count_failure(FailureKind::FetchFailed, Some(stage), executor, self.now);
                self.abandon(id, FailureKind::FetchFailed);
            }
            let (node, stage, ..) = tasks[0];
            self.task_set(node).fetch_failures += 1;
            if self.task_set(node).fetch_failures >= self.setup.settings.max_stage_attempts {
                self.tally.abort(FailureKind::FetchFailed, Some(stage));
            }
        }
    }
}
