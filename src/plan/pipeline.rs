//! Steps with their numbers filled in: how many rows pass each, and how long a row takes there.

use std::rc::Rc;

use super::{
    Conditions, Planner,
    adaptive::{self, Side},
    dataset, shuffle,
};
use crate::{
    Result, Time,
    fitted::{self, work},
    limits,
    operators::{Effect, Flow, Part, Planned, Resize, Rows, Surroundings, Transform},
    scenario::{
        format::{Partitioning, Records},
        model::{DataId, Step},
    },
    units::Guess,
};

/// The planned steps of a stage, or of a dataset's recipe.
pub struct Pipeline<'a> {
    pub surroundings: Surroundings,
    pub steps: Vec<PlannedStep<'a>>,
    /// From the last step's rows to those of the dataset that they become.
    pub finish: Transform,
    /// The rows before that, and after.
    pub last: Flow,
    pub output: Flow,
    /// The time to write one of the last step's rows.
    pub seconds_per_written_row: f64,
    /// Each task's time, where there are no rows to share the stated time by.
    pub seconds_per_task: f64,
    pub effort: Effort,
    /// The heaviest key's share of the largest shuffle read.
    pub hot_key_share: f64,
}

/// Work, in the bytes of [`work`], and the time that it takes.
#[derive(Clone, Copy, Default)]
pub struct Effort {
    pub bytes: f64,
    pub seconds: f64,
}

impl Effort {
    pub fn with(self, other: &Self) -> Self {
        Self { bytes: self.bytes + other.bytes, seconds: self.seconds + other.seconds }
    }

    pub fn pace(self) -> f64 {
        self.seconds / self.bytes.max(1.0)
    }
}

pub struct PlannedStep<'a> {
    pub step: &'a Step,
    pub planned: Planned,
    /// For a join: whether the side that its output follows is the second on the stack.
    pub follows_second: bool,
    /// For a shuffle read: each task's rows.
    pub parts: Option<Rc<Vec<Part>>>,
    /// The time for a row to enter, and for one to leave.
    pub seconds: (f64, f64),
}

/// What a pipeline is for.
#[derive(Clone, Copy)]
pub(super) struct Goal {
    pub into: Option<DataId>,
    /// Whether `into` is written to a shuffle, not computed in place.
    pub shuffled: bool,
    pub time: Option<Time>,
    /// The pace, if there is no time.
    pub seconds_per_byte: f64,
    pub first: Option<u64>,
    /// How many times it will be planned.
    pub runs: u64,
}

impl<'a> Planner<'a> {
    /// The planned steps, and the rows that they give.
    pub(super) fn pipeline(
        &mut self,
        steps: &'a [Step],
        goal: Goal,
        conditions: Conditions<'_>,
    ) -> Result<(Pipeline<'a>, Rows)> {
        let (tasks, reads) = self.inputs(steps, goal.runs, conditions)?;
        let (mut reads, mut stack) = (reads.into_iter(), Vec::new());
        let planned = steps.iter().map(|step| self.step(step, tasks as usize, &mut reads, &mut stack)).collect();
        let mut rows = stack.pop().expect("steps leave one stream");
        let last = rows.flow;
        let finish = goal.into.map_or(Transform::SAME, |data| self.become_dataset(&mut rows, data, goal.shuffled));
        // A dataset has a whole number of rows.
        let output = if goal.into.is_some() { Flow { rows: rows.flow.rows.round(), ..rows.flow } } else { rows.flow };
        let mut pipeline = Pipeline {
            surroundings: Surroundings {
                // Counts and times are those of all the tasks, though only the first may run.
                tasks: tasks.min(goal.first.unwrap_or(u64::MAX)) as u32,
                compression: rows.flow.compression,
            },
            steps: planned,
            finish,
            last,
            output,
            seconds_per_written_row: 0.0,
            seconds_per_task: 0.0,
            effort: Effort::default(),
            hot_key_share: 0.0,
        };
        if let Some(data) = pipeline.largest_input().and_then(|input| input.step.shuffle()) {
            pipeline.hot_key_share = self.app.data[data].key_law.heavy.iter().map(|key| key.share).fold(0.0, f64::max);
        }
        pipeline.divide_time(goal, tasks, haste(self.seed.replica));
        Ok((pipeline, rows))
    }

    /// The task count, and each task's rows in each shuffle that is read. A scan fixes the count.
    fn inputs(&mut self, steps: &'a [Step], runs: u64, conditions: Conditions<'_>) -> Result<(u64, Vec<Vec<Part>>)> {
        let (mut fixed, mut reads) = (None, Vec::new());
        for step in steps {
            match *step {
                Step::Tasks(count) => fixed = Some(count),
                Step::Scan(data) => fixed = fixed.or(Some(self.scan(data, conditions)?.rows.parts.len() as u64)),
                Step::Broadcast { data, .. } => drop(self.scan(data, conditions)?),
                Step::Read(data) => reads.push(data),
                _ => {}
            }
        }
        let count = fixed.unwrap_or_else(|| self.shuffle(reads[0]).partitions);
        limits::PARTITIONS.check(count)?;
        let heavy_keys: usize = reads.iter().map(|id| self.app.data[*id].key_law.heavy.len()).sum();
        let planning = count * steps.len() as u64 + heavy_keys as u64;
        self.planning += planning;
        // Its repeats will take as much, so there is no need to wait for them.
        limits::PLANNING.check(self.planning.max(planning.saturating_mul(runs)))?;
        let deal =
            |id: DataId| shuffle::partitions(id, &self.app.data[id], self.shuffle(id).flow, count.max(1), self.seed);
        if fixed.is_some()
            || !conditions.settings.adaptive.enabled
            || !reads.iter().all(|id| self.app.data[*id].adaptive)
        {
            return Ok((count, reads.into_iter().map(deal).collect()));
        }
        let side = |(id, splittable): (&DataId, bool)| {
            let (shuffle, data) = (self.shuffle(*id), &self.app.data[*id]);
            Side {
                parts: deal(*id),
                packed_row: shuffle.flow.packed_row(),
                estimate: data.size_estimate,
                maps: shuffle.maps.max(1),
                splittable,
                rebalance: data.rebalance,
                advisory_size: data.advisory_size,
            }
        };
        let sides: Vec<_> = reads
            .iter()
            .zip(adaptive::splittable(steps).into_iter().chain(std::iter::repeat(false)))
            .map(side)
            .collect();
        let tasks = adaptive::tasks(&sides, conditions);
        limits::PARTITIONS.check(tasks[0].len() as u64)?;
        Ok((tasks[0].len() as u64, tasks))
    }

    /// Takes a step's inputs off the stack, and puts its output there.
    fn step(
        &self,
        step: &'a Step,
        tasks: usize,
        reads: &mut impl Iterator<Item = Vec<Part>>,
        stack: &mut Vec<Rows>,
    ) -> PlannedStep<'a> {
        let mut pop = || stack.pop().expect("steps are in postfix order");
        let (mut follows_second, mut added) = (false, 0.0);
        let mut rows = match *step {
            Step::Tasks(_) => {
                let flow = Flow { scale: 1.0, row_size: fitted::ROW_SIZE, ..Flow::default() };
                Rows::new(flow, vec![Part::default(); tasks])
            }
            Step::Scan(data) => {
                let rows = &self.scanned(data).rows;
                let repeated = || Rows::new(rows.flow, rows.parts.iter().copied().cycle().take(tasks).collect());
                if rows.parts.len() == tasks { rows.clone() } else { repeated() }
            }
            Step::Read(data) => Rows::new(
                Flow {
                    keyed: true,
                    is_ranged: self.app.data[data].partitioning == Partitioning::Range,
                    ..self.shuffle(data).flow
                },
                reads.next().expect("each read has its rows"),
            ),
            Step::Apply(_) => pop(),
            Step::Broadcast { data, relation, .. } => {
                added = relation.map_or(0.0, |_| self.scanned(data).flow.joined_columns());
                pop()
            }
            Step::Join { kind: None, .. } => (pop(), pop()).1,
            Step::Join { .. } | Step::Union => {
                let (second, first) = (pop(), pop());
                follows_second = second.flow.rows > first.flow.rows;
                let (mut larger, smaller) = if follows_second { (second, first) } else { (first, second) };
                match step {
                    Step::Union => larger.unite(&smaller),
                    _ => added = smaller.flow.joined_columns(),
                }
                larger
            }
        };
        let (input, parts) = (rows.flow, step.shuffle().map(|_| rows.parts.clone()));
        let effect = self.effect(step, &mut rows, added);
        let planned = Planned { input, output: rows.flow, effect };
        stack.push(rows);
        PlannedStep { step, planned, follows_second, parts, seconds: (0.0, 0.0) }
    }

    /// A join adds so many bytes to each of its `rows`.
    fn effect(&self, step: &Step, rows: &mut Rows, added: f64) -> Effect {
        let passes = |work| Effect::new(Transform::SAME, work);
        let mut joins = |output: Resize| Effect::new(rows.resize(output, added), work::STREAM);
        match step {
            Step::Tasks(_) | Step::Union => passes((0.0, 0.0)),
            Step::Scan(data) => passes(if self.app.data[*data].timed { work::CACHED_SCAN } else { work::SCAN }),
            Step::Read(data) if self.app.data[*data].records == Records::Objects => passes(work::OBJECT_READ),
            Step::Read(_) => passes(work::SHUFFLE_READ),
            Step::Join { output, .. } | Step::Broadcast { output, .. } => joins(*output),
            Step::Apply(operator) => operator.plan(rows),
        }
    }

    fn become_dataset(&self, rows: &mut Rows, id: DataId, shuffled: bool) -> Transform {
        let data = &self.app.data[id];
        // An implied map stage scans the dataset that it writes, so its rows are right already.
        let implied = shuffled && data.writer.is_none();
        let flow = if implied { rows.flow } else { dataset::stated(data, self.growth[id], rows.flow) };
        let transform = match flow.keys {
            Some(keys) if shuffled && data.combine && (implied || data.stated.rows.is_none()) => Transform::Draws(keys),
            _ => Transform::to_total(flow.rows, &rows.parts),
        };
        rows.apply(transform);
        rows.flow = Flow { rows: rows.flow.rows, ..flow };
        transform
    }
}

/// No log shows when in a task its operators fill, so replicas differ in how much faster than usual they do.
fn haste(replica: u32) -> f64 {
    const GUESSES: [f64; 7] = [0.0, -0.6, 0.6, -1.0, 1.0, -0.3, 0.3];
    Guess(GUESSES[replica as usize % GUESSES.len()]).factor(fitted::FILLING_SPREAD)
}

impl<'a> Pipeline<'a> {
    fn largest_input(&self) -> Option<&PlannedStep<'a>> {
        let inputs = self.steps.iter().filter(|planned| planned.step.input().is_some());
        inputs.max_by(|a, b| a.planned.output.bytes().total_cmp(&b.planned.output.bytes()))
    }

    /// Shares the stated time among the steps by their work. Without one, work goes at the usual rate. Operators
    /// take their rows in `haste` times as fast as usual.
    fn divide_time(&mut self, goal: Goal, tasks: u64, haste: f64) {
        let per_row = |Planned { input, output, effect }: Planned| {
            (effect.work.0 * input.work_per_row() / haste, effect.work.1 * output.work_per_row())
        };
        let of_step = |step: &PlannedStep<'_>| {
            let (entering, leaving) = per_row(step.planned);
            step.planned.input.rows * entering + step.planned.output.rows * leaving
        };
        let writes = goal.shuffled && goal.into.is_some();
        let writing = if writes { work::SHUFFLE_WRITE.0 * self.last.work_per_row() } else { 0.0 };
        let all_work = self.steps.iter().map(of_step).sum::<f64>() + self.last.rows * writing;
        let growth = self.largest_input().map_or(1.0, |input| input.planned.output.scale);
        let rate = match goal.time.map(|time| time.as_secs() * growth) {
            None => goal.seconds_per_byte,
            Some(time) if all_work > 0.0 => time / all_work,
            Some(time) => {
                self.seconds_per_task = time / tasks.max(1) as f64;
                0.0
            }
        };
        self.effort = Effort { bytes: all_work, seconds: all_work * rate };
        self.seconds_per_written_row = writing * rate;
        for step in &mut self.steps {
            let (entering, leaving) = per_row(step.planned);
            step.seconds = (entering * rate, leaving * rate);
        }
    }
}
