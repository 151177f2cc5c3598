//! `DAGScheduler`: submits a stage when its parents are done, and again when its map output is lost.

use super::{queue::Event, table::Table, task_set::TaskSet, waves::Waves, world::World};
use crate::{
    Result, Time, fitted, limits,
    operators::Role,
    plan::{Conditions, StagePlan},
    random::Purpose,
    scenario::model::Application,
    settings::Master,
};

#[derive(Default)]
pub struct DagNodeState<'a> {
    parents_left: u32,
    /// The unfinished stages that read its map output.
    pub readers_left: u32,
    /// Its tasks, while it runs.
    pub tasks: Option<Box<TaskSet<'a>>>,
    pub has_finished: bool,
    /// The map outputs that it has lost since.
    pub missing: Vec<u32>,
    /// The parallelism that it was first planned under, which a second attempt keeps.
    parallelism: Option<u64>,
}

impl<'a> DagNodeState<'a> {
    pub fn all(app: &Application) -> Table<Self> {
        let mut states: Table<_> =
            app.nodes.iter().map(|node| Self { parents_left: node.parents, ..Self::default() }).collect();
        app.nodes.iter().flat_map(|node| &node.shuffles).for_each(|writer| states[*writer].readers_left += 1);
        states
    }

    pub fn task_set(&mut self) -> &mut TaskSet<'a> {
        self.tasks.as_mut().expect("a stage with tasks is open")
    }
}

impl<'a> World<'a> {
    pub fn submit(&mut self, node: u32) -> Result<()> {
        match self.app.nodes[node as usize].stage {
            Some(stage) => self.open(node, stage, None),
            None => self.complete(node),
        }
    }

    /// Plans a stage and makes its tasks pending: all of them, or those that are `missing`.
    fn open(&mut self, node: u32, id: usize, missing: Option<Vec<u32>>) -> Result<()> {
        let (setup, stage) = (self.setup, &self.app.stages[id]);
        let settings = setup.settings_of(stage);
        let cores = u64::from(self.allocation.alive) * u64::from(settings.executor_cores);
        let least = if settings.master == Master::Local { 1 } else { 2 };
        let parallelism = settings.default_parallelism.map_or(cores.max(least), u64::from).max(1);
        let parallelism = *self.nodes[node].parallelism.get_or_insert(parallelism);
        let plan = self.planner.stage(stage, Conditions { settings, parallelism })?;
        let count = plan.pipeline.surroundings.tasks;
        self.check_size(&plan)?;
        if !self.size_broadcasts(&plan) {
            return Ok(());
        }

        let figures = &mut self.tally.stages[stage.counted_in];
        figures.hot_key_share = figures.hot_key_share.max(plan.pipeline.hot_key_share);
        if figures.tasks == 0 {
            figures.start = self.now;
        }
        let mut draws = self.seed.draws(Purpose::Pace, node.into());
        let drawn = cores.saturating_mul(2).max(fitted::FEWEST_PACES).min(count.into());
        let mut paces: Vec<_> = (0..drawn).map(|_| draws.factor(stage.time_spread) as f32).collect();
        while paces.len() < count as usize {
            paces.extend_from_within(..paces.len().min(count as usize - paces.len()));
        }
        let cached = self.blocks.first_cached_input(self.app, &plan.pipeline);
        let mut set = Box::new(TaskSet::new(
            stage.counted_in,
            setup.pool_of(&self.app.jobs[stage.action]),
            plan,
            paces,
            self.now,
        ));
        set.is_large =
            set.plan.pipeline.steps.iter().any(|step| step.planned.output.bytes() >= fitted::LARGE_STAGE.0 as f64);
        self.tally.has_large_stage |= set.is_large;
        if missing.is_none() && !setup.every_event {
            let slots = u64::from(self.allocation.alive) * u64::from(setup.layout.slots);
            set.waves = Waves::of(self.app, &self.planner, &set.plan.pipeline, slots);
        }
        for index in missing.unwrap_or_else(|| (0..count).collect()).into_iter().filter(|index| *index < count) {
            let copies = cached.map_or(&[][..], |data| self.blocks.copies(data, index));
            copies.iter().for_each(|copy| self.executors[copy.executor].may_be_preferred = true);
            set.add(index, copies.iter().map(|copy| copy.executor));
        }
        let is_empty = set.unfinished == 0;
        self.allocation.unfinished_tasks += set.unfinished;
        self.nodes[node].tasks = Some(set);
        if is_empty {
            return self.complete(node);
        }
        self.make_runnable(node);
        self.offer_all()
    }

    /// Refuses at once a stage that is bound to pass a limit: by its tasks, or by the events of its pages alone.
    fn check_size(&self, plan: &StagePlan<'_>) -> Result<()> {
        let unfinished = u64::from(self.allocation.unfinished_tasks + plan.pipeline.surroundings.tasks);
        limits::TASKS.check(self.tally.totals.tasks + unfinished)?;
        limits::SLOTS.check(unfinished.min(u64::from(self.allocation.alive) * u64::from(self.setup.layout.slots)))?;
        let paged = plan.pipeline.steps.iter().filter(|step| step.step.is(&[Role::Sort]));
        let pages =
            paged.map(|step| step.planned.input.bytes()).sum::<f64>() / self.setup.layout.page_size.0.max(1) as f64;
        limits::EVENTS.check(pages as u64)
    }

    pub fn complete(&mut self, id: u32) -> Result<()> {
        let node = &self.app.nodes[id as usize];
        let state = &mut self.nodes[id];
        if let Some(set) = state.tasks.take() {
            self.tally.stages[set.stage].duration += self.now - set.submitted;
        }
        let is_repair = std::mem::replace(&mut state.has_finished, true);
        node.shuffles.iter().for_each(|writer| self.nodes[*writer].readers_left -= 1);
        if is_repair {
            return self.offer_all();
        }
        self.nodes_left -= 1;
        node.drops.iter().for_each(|data| self.unpersist(*data));
        for child in &node.children {
            let state = &mut self.nodes[*child];
            state.parents_left -= 1;
            if state.parents_left == 0 {
                self.queue.push(self.now + self.app.nodes[*child as usize].delay, Event::Submit, *child);
            }
        }
        Ok(())
    }

    /// Runs again those of the `damaged` stages that someone still reads, and their damaged parents.
    pub fn repair(&mut self, mut damaged: Vec<u32>) -> Result<()> {
        let mut repairs = Vec::new();
        while let Some(id) = damaged.pop() {
            let (state, node) = (&mut self.nodes[id], &self.app.nodes[id as usize]);
            if let Some(stage) = node.stage.filter(|_| state.readers_left > 0 && !state.missing.is_empty()) {
                let missing = std::mem::take(&mut state.missing);
                if let Some(set) = &mut state.tasks {
                    self.allocation.unfinished_tasks += missing.len() as u32;
                    missing.into_iter().for_each(|index| set.add(index, []));
                    self.make_runnable(id);
                    continue;
                }
                repairs.push((id, stage, missing));
                node.shuffles.iter().for_each(|writer| self.nodes[*writer].readers_left += 1);
                damaged.extend(&node.shuffles);
            }
        }
        // Stages are numbered in an order that they can run in, so parents open first.
        repairs.sort_by_key(|(id, stage, _)| (*stage, *id));
        repairs.into_iter().try_for_each(|(id, stage, missing)| self.open(id, stage, Some(missing)))
    }

    pub fn task_set(&mut self, node: u32) -> &mut TaskSet<'a> {
        self.nodes[node].task_set()
    }

    /// When the first job started, which is when the clock of a run's duration does.
    pub fn first_start(&self) -> Time {
        self.app.nodes.first().map_or(Time::ZERO, |node| node.delay).min(self.now)
    }
}
