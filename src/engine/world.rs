//! The one owner of a run's state, and its event loop. The files beside this one each add a part of its behaviour.

use super::{
    Setup,
    allocation::Allocation,
    blocks::Blocks,
    dag::NodeState,
    executor::Executor,
    launch::Task,
    program::Stream,
    queue::{Event, Queue},
    recorder::Recorder,
    tally::{Run, Tally},
};
use crate::{
    Bytes, Error, Result, Time, limits,
    outcome::Verdict,
    plan::Planner,
    random::{Draws, Purpose, Seed},
    scenario::model::{Application, DataId},
};

pub struct World<'a> {
    pub setup: &'a Setup<'a>,
    pub app: &'a Application,
    pub seed: Seed,
    pub placement: Draws,
    pub now: Time,
    pub queue: Queue,
    pub events: u64,

    pub planner: Planner<'a>,
    pub nodes: Vec<NodeState<'a>>,
    pub nodes_left: usize,
    /// The nodes with pending tasks, in FIFO order.
    pub runnable: Vec<u32>,
    /// Running tasks, by FAIR pool.
    pub pool_tasks: Vec<u32>,

    pub executors: Vec<Executor>,
    pub allocation: Allocation,
    pub blocks: Blocks,
    /// The bytes of each broadcast's value and pieces, once they are known.
    pub broadcasts: Vec<Option<[Bytes; 2]>>,

    /// Task slots, which are used again with all their allocations.
    pub tasks: Vec<Task>,
    pub free_tasks: Vec<u32>,
    /// Scratch space for building programs.
    pub streams: Vec<Stream>,
    pub broadcasts_used: Vec<DataId>,

    pub tally: Tally,
    pub recorder: Option<Recorder>,
}

impl<'a> World<'a> {
    pub fn new(setup: &'a Setup<'a>, replica: u32, recorder: Option<Recorder>) -> Self {
        let (app, seed) = (setup.app, Seed { seed: setup.seed, replica });
        Self {
            setup,
            app,
            seed,
            placement: seed.draws(Purpose::Placement, 0),
            now: Time::ZERO,
            queue: Queue::default(),
            events: 0,
            planner: Planner::new(app, &setup.growth, seed),
            nodes: NodeState::all(app),
            nodes_left: app.nodes.len(),
            runnable: Vec::new(),
            pool_tasks: vec![0; app.jobs.iter().map(|job| job.pool + 1).max().unwrap_or(0)],
            executors: Vec::new(),
            allocation: Allocation::default(),
            blocks: Blocks::new(app),
            broadcasts: vec![None; app.data.len()],
            tasks: Vec::new(),
            free_tasks: Vec::new(),
            streams: Vec::new(),
            broadcasts_used: Vec::new(),
            tally: Tally::new(app),
            recorder,
        }
    }

    pub fn run(mut self) -> Result<(Run, Option<Recorder>)> {
        self.start_cluster()?;
        for (id, node) in (0..).zip(&self.app.nodes).filter(|(_, node)| node.parents == 0) {
            self.queue.push(node.delay, Event::Submit(id));
        }
        while self.nodes_left > 0 && !self.has_failed() {
            let Some((at, event)) = self.queue.pop() else { return Err(self.stall()) };
            if let Some(recorder) = &mut self.recorder {
                recorder.sample_until(at, &self.executors, &self.setup.jvm);
            }
            self.now = at;
            self.events += 1;
            limits::EVENTS.check(self.events)?;
            self.handle(event)?;
        }
        self.kill_running_tasks();
        let recorder = self.recorder.take();
        Ok((self.conclude(), recorder))
    }

    pub fn has_failed(&self) -> bool {
        self.tally.totals.outcome == Verdict::Failed
    }

    fn handle(&mut self, event: Event) -> Result<()> {
        match event {
            Event::Resume { task, generation } if self.tasks[task as usize].generation == generation => {
                self.resume(task)
            }
            Event::Resume { .. } => Ok(()),
            Event::Submit(node) => self.submit(node),
            Event::Offer => self.offer_all(),
            Event::Join(executor) => self.join(executor),
            Event::Die(executor) => self.lose(executor),
            Event::Remove(count) => self.remove_executors(count),
            Event::Backlog => self.review_backlog(),
            Event::Idle(executor) => self.review_idle(executor),
        }
    }

    fn stall(&self) -> Error {
        let waiters =
            self.executors.iter().flat_map(|executor| &executor.waiters).map(|task| &self.tasks[*task as usize]);
        let names: Vec<_> =
            waiters.map(|task| format!("task {} of {}", task.index, self.app.stages[task.stage].name)).collect();
        Error::Internal(format!(
            "the simulation stalled at {}, with these waiting for memory: [{}]",
            self.now,
            names.join(", ")
        ))
    }
}
