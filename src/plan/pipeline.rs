//! Steps with their numbers filled in: how many rows pass each, and how long a row takes there.

use super::{
    Conditions, Flow, Part, Planner, Transform,
    adaptive::{self, Side},
    flow::total,
    shuffle,
};
use crate::{
    Result, Time,
    fitted::{self, work},
    limits,
    scenario::{
        format::JoinType,
        model::{CollectionKind, DataId, Grouping, Resize, Step},
    },
};

/// The planned steps of a stage, or of a dataset's recipe.
pub struct Pipeline<'a> {
    pub tasks: u32,
    pub steps: Vec<PlannedStep<'a>>,
    /// From the last step's rows to those of the dataset that they become.
    pub finish: Transform,
    /// The rows before that, and after.
    pub last: Flow,
    pub output: Flow,
    /// Each task's part of `output`; kept only for a recipe.
    pub(super) parts: Vec<Part>,
    /// The time to write one of the last step's rows.
    pub seconds_per_written_row: f64,
    /// Each task's time, where there are no rows to share the stated time by.
    pub seconds_per_task: f64,
    /// The heaviest key's share of the largest shuffle read.
    pub hot_key_share: f64,
}

pub struct PlannedStep<'a> {
    pub step: &'a Step,
    /// For a join, the side with more rows, which its output follows.
    pub input: Flow,
    pub output: Flow,
    pub transform: Transform,
    /// Whether that side is the second on the stack.
    pub follows_second: bool,
    /// For a buffer: how many keys a task's rows have.
    pub keys: Transform,
    /// For a shuffle read: each task's rows.
    pub parts: Vec<Part>,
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
    pub first: Option<u64>,
}

/// A stream of rows while a pipeline is being planned.
struct Column {
    flow: Flow,
    parts: Vec<Part>,
}

impl Column {
    fn apply(&mut self, transform: Transform) -> Transform {
        self.parts.iter_mut().for_each(|part| *part = transform.apply(*part));
        self.flow.rows = total(&self.parts);
        transform
    }

    fn resize(&mut self, resize: Resize, row_size: f64) -> Transform {
        self.flow.row_size = resize.row_size.unwrap_or(row_size);
        resize.rows.map_or(Transform::SAME, |rows| self.apply(Transform::to_total(rows * self.flow.scale, &self.parts)))
    }

    /// Keys are all distinct unless the step or the dataset says how many there are.
    fn keys(&self, stated: Option<f64>, partial: Option<bool>) -> Transform {
        match stated.map(|keys| keys * self.flow.scale).or(self.flow.keys) {
            Some(keys) if partial.unwrap_or(!self.flow.keyed) => Transform::Draws(keys),
            Some(keys) => Transform::to_keys(keys, &self.parts),
            None => Transform::Keys(1.0),
        }
    }

    fn aggregate(&mut self, Grouping { keys, partial, row_size }: Grouping) -> Transform {
        let transform = self.apply(self.keys(keys, partial));
        self.flow.row_size = row_size.unwrap_or(self.flow.row_size);
        self.flow.keys = keys.map(|keys| keys * self.flow.scale).or(self.flow.keys);
        transform
    }
}

impl<'a> Planner<'a> {
    pub(super) fn pipeline(
        &mut self,
        steps: &'a [Step],
        goal: Goal,
        conditions: Conditions<'_>,
    ) -> Result<Pipeline<'a>> {
        let (tasks, mut reads) = self.inputs(steps, conditions)?;
        let tasks = tasks as usize;
        reads.reverse();
        let mut stack = Vec::new();
        let mut planned: Vec<_> = steps.iter().map(|step| self.step(step, tasks, &mut reads, &mut stack)).collect();
        let mut column = stack.pop().expect("steps leave one stream");
        let last = column.flow;
        let finish = goal.into.map_or(Transform::SAME, |data| self.become_dataset(&mut column, data, goal.shuffled));

        // Until here `seconds` holds amounts of work, which the stated time is now divided by.
        let writes = goal.shuffled && goal.into.is_some();
        let writing = if writes { work::SHUFFLE_WRITE.0 * last.work_per_row() } else { 0.0 };
        let work = |step: &PlannedStep<'_>| step.input.rows * step.seconds.0 + step.output.rows * step.seconds.1;
        let all_work = planned.iter().map(work).sum::<f64>() + last.rows * writing;
        let largest = planned
            .iter()
            .filter(|step| is_input(step.step))
            .max_by(|a, b| a.output.bytes().total_cmp(&b.output.bytes()));
        let stated = goal.time.map(|time| time.as_secs() * largest.map_or(1.0, |input| input.output.scale));
        let hot_key_share = largest.map_or(0.0, |input| match input.step {
            Step::Read(data) => self.app.data[*data].key_law.heavy.iter().map(|key| key.share).fold(0.0, f64::max),
            _ => 0.0,
        });
        let rate = stated.map_or(fitted::SECONDS_PER_BYTE, |time| if all_work > 0.0 { time / all_work } else { 0.0 });
        planned.iter_mut().for_each(|step| step.seconds = (step.seconds.0 * rate, step.seconds.1 * rate));
        Ok(Pipeline {
            // Counts and times are those of all the tasks, though only the first may run.
            tasks: (tasks as u64).min(goal.first.unwrap_or(u64::MAX)) as u32,
            steps: planned,
            finish,
            last,
            output: column.flow,
            parts: if goal.shuffled { Vec::new() } else { column.parts },
            seconds_per_written_row: writing * rate,
            seconds_per_task: stated.filter(|_| all_work == 0.0).map_or(0.0, |time| time / tasks.max(1) as f64),
            hot_key_share,
        })
    }

    /// The task count, and each task's rows in each shuffle that is read. A scan fixes the count.
    fn inputs(&mut self, steps: &'a [Step], conditions: Conditions<'_>) -> Result<(u64, Vec<Vec<Part>>)> {
        let (mut fixed, mut reads) = (None, Vec::new());
        for step in steps {
            match *step {
                Step::Tasks(count) => fixed = Some(count),
                Step::Scan(data) => fixed = fixed.or(Some(self.scan(data, conditions)?.parts.len() as u64)),
                Step::Broadcast { data, .. } => drop(self.scan(data, conditions)?),
                Step::Read(data) => reads.push(data),
                _ => {}
            }
        }
        let count = fixed.unwrap_or_else(|| self.shuffle(reads[0]).partitions);
        limits::PARTITIONS.check(count)?;
        let deal =
            |id: DataId| shuffle::partitions(id, &self.app.data[id], self.shuffle(id).flow, count.max(1), self.seed);
        if fixed.is_some()
            || !conditions.settings.adaptive.enabled
            || !reads.iter().all(|id| self.app.data[*id].adaptive)
        {
            return Ok((count, reads.into_iter().map(deal).collect()));
        }
        let side = |(id, splittable): (&DataId, bool)| {
            let (shuffle, estimate) = (self.shuffle(*id), self.app.data[*id].size_estimate);
            Side {
                parts: deal(*id),
                packed_row: shuffle.flow.packed_row(),
                estimate,
                maps: shuffle.maps.max(1),
                splittable,
            }
        };
        let sides: Vec<_> =
            reads.iter().zip(splittable(steps).into_iter().chain(std::iter::repeat(false))).map(side).collect();
        let tasks = adaptive::tasks(&sides, conditions);
        limits::PARTITIONS.check(tasks[0].len() as u64)?;
        Ok((tasks[0].len() as u64, tasks))
    }

    fn step(
        &self,
        step: &'a Step,
        tasks: usize,
        reads: &mut Vec<Vec<Part>>,
        stack: &mut Vec<Column>,
    ) -> PlannedStep<'a> {
        let (mut follows_second, mut other_row, mut parts) = (false, 0.0, Vec::new());
        let mut column = match *step {
            Step::Tasks(_) => {
                let flow = Flow { scale: 1.0, row_size: fitted::ROW_SIZE, ..Flow::default() };
                Column { flow, parts: vec![Part::default(); tasks] }
            }
            Step::Scan(data) => {
                let scanned = self.scanned(data);
                Column { flow: scanned.flow, parts: scanned.parts.iter().copied().cycle().take(tasks).collect() }
            }
            Step::Read(data) => {
                parts = reads.pop().expect("each read has its rows");

                Column { flow: Flow { keyed: true, ..self.shuffle(data).flow }, parts: parts.clone() }
            }
            _ => stack.pop().expect("an operator has an input"),
        };
        if let Step::Join { .. } | Step::Union = step {
            let mut other = stack.pop().expect("a join has two inputs");
            let is_zip = matches!(step, Step::Join { kind: None, .. });
            follows_second = !is_zip && column.flow.rows > other.flow.rows;
            if !follows_second {
                std::mem::swap(&mut column, &mut other);
            }
            other_row = if is_zip { 0.0 } else { joined_columns(other.flow) };
            if *step == Step::Union {
                unite(&mut column, &other);
            }
        }
        column.flow.rows = total(&column.parts);
        let input = column.flow;
        let mut keys = Transform::Keys(1.0);
        let (transform, cost) = match *step {
            Step::Tasks(_) | Step::Union => (Transform::SAME, (0.0, 0.0)),
            Step::Scan(data) => {
                (Transform::SAME, if self.app.data[data].timed { work::CACHED_SCAN } else { work::SCAN })
            }
            Step::Read(_) => (Transform::SAME, work::SHUFFLE_READ),
            Step::Map(resize) => (column.resize(resize, input.row_size), work::STREAM),
            Step::Sort { .. } => (Transform::SAME, work::SORT),
            Step::Build(_) => (Transform::SAME, work::BUILD),
            Step::Buffer { window, keys: stated } => {
                keys = column.keys(stated, Some(false));
                (Transform::SAME, if window { work::WINDOW } else { work::STREAM })
            }
            Step::Join { output, .. } => (column.resize(output, input.row_size + other_row), work::STREAM),
            Step::Broadcast { data, relation, output } => {
                let added = relation.map_or(0.0, |_| joined_columns(self.scanned(data).flow));
                (column.resize(output, input.row_size + added), work::STREAM)
            }
            Step::HashAggregate { grouping, .. } | Step::ObjectAggregate { grouping, .. } => {
                (column.aggregate(grouping), work::HASH)
            }
            Step::Collect { kind: CollectionKind::Sort, .. } => (Transform::SAME, work::SORT),
            Step::Collect { keys, .. } => {
                (column.aggregate(Grouping { keys, partial: None, row_size: None }), work::HASH)
            }
        };
        let output = column.flow;
        stack.push(column);
        let seconds = (cost.0 * input.work_per_row(), cost.1 * output.work_per_row());
        PlannedStep { step, input, output, transform, follows_second, keys, parts, seconds }
    }

    fn become_dataset(&self, column: &mut Column, id: DataId, shuffled: bool) -> Transform {
        let data = &self.app.data[id];
        // An implied map stage scans the dataset that it writes, so its rows are right already.
        let implied = shuffled && data.writer.is_none();
        let mut flow = if implied { column.flow } else { column.flow.as_dataset(data, self.growth[id]) };
        let transform = match flow.keys {
            Some(keys) if shuffled && data.combine && (implied || data.stated.rows.is_none()) => Transform::Draws(keys),
            _ => Transform::to_total(flow.rows, &column.parts),
        };
        column.apply(transform);
        flow.rows = column.flow.rows.round();
        column.flow = flow;
        transform
    }
}

fn is_input(step: &Step) -> bool {
    matches!(step, Step::Scan(_) | Step::Read(_))
}

/// What a side adds to a joined row: all but its null bits.
fn joined_columns(side: Flow) -> f64 {
    (side.row_size - 8.0).max(0.0)
}

fn unite(column: &mut Column, other: &Column) {
    let (ours, theirs) = (column.flow, other.flow);
    let mean =
        |of: fn(Flow) -> f64| (of(ours) * ours.rows + of(theirs) * theirs.rows) / (ours.rows + theirs.rows).max(1.0);
    column.flow = Flow { row_size: mean(|flow| flow.row_size), object_size: Some(mean(Flow::object_size)), ..ours };
    column.parts.iter_mut().zip(&other.parts).for_each(|(part, other)| *part = part.with(*other));
}

/// Which of two shuffles `OptimizeSkewedJoin` may cut, in the order that they are read. It needs a join
/// directly on both, and nothing above that relies on their partitioning.
fn splittable(steps: &[Step]) -> [bool; 2] {
    let Some(join) = steps.iter().position(|step| matches!(step, Step::Join { .. })) else { return [false; 2] };
    let direct = |step: &Step| {
        matches!(
            step,
            Step::Read(_) | Step::Map(_) | Step::Sort { .. } | Step::Build(_) | Step::Buffer { window: false, .. }
        )
    };
    let indifferent = |step: &Step| match step {
        Step::HashAggregate { grouping, .. } | Step::ObjectAggregate { grouping, .. } => grouping.partial == Some(true),
        step => matches!(step, Step::Map(_) | Step::Sort { .. } | Step::Broadcast { .. }),
    };
    match steps[join] {
        Step::Join { kind: Some(kind), build_first, .. }
            if steps[..join].iter().all(direct) && steps[join + 1..].iter().all(indifferent) =>
        {
            let [left, right] = [JoinType::Left, JoinType::Right].map(|side| kind == side || kind == JoinType::Inner);
            if build_first { [right, left] } else { [left, right] }
        }
        _ => [false; 2],
    }
}
