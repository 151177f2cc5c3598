//! Names for the parts of a job that hold from run to run.
//!
//! Stage numbers, the kinds of joins and the order of their sides all change between runs. What does not is which
//! tables, joins and aggregates lie below a part, so that is its key. Parts with one key are told apart by size.

use rustc_hash::FxHashMap;

use super::{hash, name};
use crate::{
    fitted,
    operators::{Keeps, Unary},
    scenario::job::{DataId, Job, Operator, OperatorId, StageId},
};

/// A key with less than this share of the rows is not hot.
pub const LEAST_HOT: f64 = 0.01;

pub type Key = u32;

/// The keys of one job's parts.
#[derive(Default)]
pub struct Outline {
    /// By stage.
    pub stages: Vec<Key>,
    /// By dataset.
    pub data: Vec<Key>,
    /// Each after those that it follows from.
    pub counts: Vec<Count>,
    pub sides: Vec<Side>,
}

/// A side of a join that comes from one table, so that Spark's estimate of it follows that table's files.
pub struct Side {
    pub key: Key,
    pub join: OperatorId,
    pub index: usize,
    pub file_size: f64,
    rows: f64,
}

/// A figure that may grow with the data.
#[derive(Clone, Copy)]
pub struct Count {
    pub key: Key,
    pub place: Place,
    /// The stage in which it first shows.
    pub stage: StageId,
    /// `None` for a figure that a log does not measure, or whose rows may grow in size instead.
    pub value: Option<f64>,
    /// About how many rows and bytes are behind it.
    pub rows: f64,
    pub bytes: f64,
    /// The count that the engine grows it with, and the nearest one that it follows from.
    pub base: Option<usize>,
    pub below: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Source(DataId),
    /// The bytes of a shuffle, a broadcast or a cache.
    Made(DataId),
    Skew(DataId),
    Compression(DataId),
    /// The rows or keys of an operator in a dataset's recipe, or else in the stage.
    Operator(Option<DataId>),
    Group,
    PartialGroup,
}

/// The rows at one point of the job.
#[derive(Clone, Copy, Default)]
struct Stream {
    /// The sum of a hash for each table and each aggregate below, so that their order does not count.
    lineage: u32,
    rows: f64,
    row_size: f64,
    base: Option<usize>,
    below: Option<usize>,
    /// Whether a row may hold a whole group, and so grow where their number does not.
    is_gathered: bool,
    /// The bytes of its table's files, if it has only one.
    file_size: Option<f64>,
}

struct Walk<'a> {
    job: &'a Job,
    stage: StageId,
    streams: Vec<Option<Stream>>,
    /// By dataset: its key before twins are ranked, and its bytes.
    data: Vec<(Key, f64)>,
    counts: Vec<Count>,
    sides: Vec<Side>,
}

impl Outline {
    pub fn of(job: &Job) -> Self {
        let (streams, data) = (vec![None; job.data.len()], vec![(0, 0.0); job.data.len()]);
        let mut walk = Walk { job, stage: StageId(0), streams, data, counts: Vec::new(), sides: Vec::new() };
        let stages: Vec<_> = job.stage_ids().map(|id| walk.stage(id)).collect();
        let Walk { data, mut counts, mut sides, .. } = walk;
        let keys = ranked(&sides.iter().map(|side| (side.key, side.rows)).collect::<Vec<_>>());
        sides.iter_mut().zip(keys).for_each(|(side, key)| side.key = key);
        // A partial aggregate has the key of its final one, and must not take that one's rank.
        for is_measured in [true, false] {
            let mut some: Vec<_> = counts.iter_mut().filter(|count| count.value.is_some() == is_measured).collect();
            let keys = ranked(&some.iter().map(|count| (count.key, count.bytes)).collect::<Vec<_>>());
            some.iter_mut().zip(keys).for_each(|(count, key)| count.key = key);
        }
        Self { stages: ranked(&stages), data: ranked(&data), counts, sides }
    }

    /// A key that two stages share only if they also keep their rows in the same operators.
    pub fn exact_key(&self, job: &Job, stage: StageId) -> String {
        let holding = job.operators(job[stage].root).filter(|it| it.holds_memory() || it.is_broadcast_join());
        let shape = holding.fold(0_u32, |sum, operator| {
            let kind = match operator {
                Operator::Join(join, _) => format!("{:?}", join.strategy),
                _ => kind(operator).to_owned(),
            };
            sum.wrapping_add(hash(0, &kind))
        });
        format!("{:08x}", hash(self.stages[stage] ^ shape, "stage"))
    }
}

/// Makes equal keys distinct by their rank in size.
fn ranked(parts: &[(Key, f64)]) -> Vec<Key> {
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by(|a, b| parts[*b].1.total_cmp(&parts[*a].1));
    let (mut keys, mut latest) = (vec![0; parts.len()], FxHashMap::default());
    for index in order {
        let key = latest.entry(parts[index].0).or_insert(parts[index].0);
        *key = hash(*key, "next");
        keys[index] = *key;
    }
    keys
}

fn kind(operator: &Operator) -> &'static str {
    match operator {
        Operator::Join(..) => "join",
        Operator::Apply(Unary::HashAggregate(_) | Unary::ObjectAggregate(_), _) => "aggregate",
        Operator::Apply(Unary::Window(_), _) => "window",
        Operator::Apply(Unary::Collection(_), _) => "collection",
        Operator::Apply(Unary::Sort(_), _) => "sort",
        _ => "map",
    }
}

impl Walk<'_> {
    /// The stage's key before twins are ranked, and the bytes that it reads first and writes.
    fn stage(&mut self, id: StageId) -> (Key, f64) {
        let (job, stage) = (self.job, &self.job[id]);
        self.stage = id;
        let output = self.tree(stage.root, None);
        let first = job.first_input(stage.root).source().map_or((0, 0.0), |data| self.data[data]);
        stage.broadcasts.iter().for_each(|data| _ = self.dataset(*data));
        stage.write.into_iter().for_each(|data| _ = self.make(data, output, "shuffle"));
        stage.collect.into_iter().for_each(|data| _ = self.make(data, output, "broadcast"));
        let written = stage.write.or(stage.collect).map_or(0.0, |data| self.data[data].1);
        let holds = stage.holds.as_ref();
        let groups = [
            (Place::Group, "group", holds.and_then(|holds| holds.group.or(holds.python_group)), output.base),
            (Place::PartialGroup, "partial group", holds.and_then(|holds| holds.partial_group), None),
        ];
        for (place, name, size, base) in groups {
            let Some(bytes) = size.map(|size| size.likely.0) else { continue };
            let group = Stream { rows: bytes, row_size: 1.0, base, below: base, ..output };
            self.count(name, place, Some(bytes), group);
        }
        // Which side a join streams can change, so only the kind of the first input counts.
        let scans_table = job.first_input(stage.root).source().is_some_and(|data| {
            self.streams[data].and_then(|it| it.base).is_some_and(|base| self.counts[base].place == Place::Source(data))
        });
        (hash(output.lineage, if scans_table { "scan" } else { "read" }), first.1 + written)
    }

    fn count(&mut self, name: &str, place: Place, value: Option<f64>, of: Stream) -> Option<usize> {
        let Stream { rows, base, below, .. } = of;
        let (key, bytes) = (hash(of.lineage, name), rows * of.row_size);
        self.counts.push(Count { key, place, stage: self.stage, value, rows, bytes, base, below });
        Some(self.counts.len() - 1)
    }

    fn dataset(&mut self, id: DataId) -> Stream {
        let data = &self.job[id];
        if let Some(known) = self.streams[id] {
            return known;
        }
        if let Some(recipe) = data.recipe {
            let made = self.tree(recipe, Some(id));
            return self.make(id, made, "cache");
        }
        // An import numbers its datasets by their stages, and a person names them.
        let is_imported = self.job[self.stage].observed.is_some();
        let name = data.table.as_deref().unwrap_or(if is_imported { "" } else { &data.name });
        let row_size = data.row_size.map_or(fitted::ROW_SIZE, f64::from);
        let rows = data.rows.map(f64::from).or(data.size.map(|size| size.0 / row_size.max(1.0))).unwrap_or(0.0);
        let mut stream = Stream { lineage: hash(0, &name::of_table(name)), rows, row_size, ..Stream::default() };
        stream.file_size = data.file_size.map(f64::from).filter(|bytes| *bytes > 0.0);
        stream.base = self.count("source", Place::Source(id), Some(rows), stream);
        stream.below = stream.base;
        self.data[id] = (hash(stream.lineage, "source"), rows * row_size);
        *self.streams[id].insert(stream)
    }

    fn make(&mut self, id: DataId, made: Stream, role: &str) -> Stream {
        let data = &self.job[id];
        let row_size = data.row_size.map_or(made.row_size, f64::from);
        let mut stream = Stream { rows: data.rows.map_or(made.rows, f64::from), row_size, ..made };
        // Spark goes by the size of a cache's blocks.
        stream.file_size.take_if(|_| data.cache.is_some());
        if data.rows.is_some() {
            let cached = data.cache.as_ref().and_then(|cache| cache.size);
            let (name, value) = match cached {
                Some(bytes) => ("cached", f64::from(bytes)),
                // A relation's bytes stand still until its page doubles, so only its rows show how it grows.
                None if role == "broadcast" => ("built", stream.rows),
                None => ("made", stream.rows * row_size),
            };
            stream.base = self.count(name, Place::Made(id), Some(value), stream);
            stream.below = stream.base;
        }
        if role == "shuffle" {
            let share = data.skew.as_ref().map_or(0.0, |skew| skew.heaviest()).max(LEAST_HOT);
            let hot = Stream { row_size: row_size * share, base: None, below: None, ..stream };
            self.count("skew", Place::Skew(id), Some(share), hot);
            if data.compression.is_some() {
                let packed = Stream { base: None, below: None, ..stream };
                self.count("compression", Place::Compression(id), data.compression, packed);
            }
        }
        self.data[id] = (hash(stream.lineage, role), stream.rows * row_size);
        *self.streams[id].insert(stream)
    }

    fn tree(&mut self, root: OperatorId, recipe_of: Option<DataId>) -> Stream {
        let (job, mut stack) = (self.job, Vec::<Stream>::new());
        for (id, operator) in job.tree(root).into_iter().map(|id| (id, &job[id])) {
            let mut pop = || stack.pop().expect("inputs come before their operator");
            let input = match operator {
                Operator::Tasks(_) => Stream::default(),
                Operator::Scan(data) | Operator::Read(data) => self.dataset(*data),
                Operator::Apply(..) => pop(),
                _ => {
                    let (right, left) = (pop(), pop());
                    for (index, side, other) in [(0, left, right), (1, right, left)] {
                        let (key, rows) = (hash(side.lineage, "side") ^ other.lineage, side.rows);
                        self.sides.extend(side.file_size.map(|file_size| Side {
                            key,
                            join: id,
                            index,
                            file_size,
                            rows,
                        }));
                    }
                    // As the engine has it.
                    let follows_left =
                        operator.is_broadcast_join() || matches!(operator, Operator::Zip(_)) || left.rows >= right.rows;
                    let lineage = left.lineage.wrapping_add(right.lineage);
                    let is_gathered = left.is_gathered || right.is_gathered;
                    Stream { lineage, is_gathered, file_size: None, ..if follows_left { left } else { right } }
                }
            };
            stack.push(self.pass(operator, input, recipe_of));
        }
        stack.pop().unwrap_or_default()
    }

    /// The rows that leave an operator.
    fn pass(&mut self, operator: &Operator, input: Stream, recipe_of: Option<DataId>) -> Stream {
        let (name, unary) = (kind(operator), operator.unary());
        let is_partial = match unary {
            Some(Unary::HashAggregate(aggregate)) => aggregate.partial == Some(true),
            Some(Unary::ObjectAggregate(aggregate)) => aggregate.partial == Some(true),
            _ => false,
        };
        let mut output = input;
        output.is_gathered |= matches!(unary, Some(Unary::ObjectAggregate(_) | Unary::Collection(_)));
        if matches!(name, "aggregate" | "window" | "collection") {
            output.lineage = input.lineage.wrapping_add(hash(0, name));
        }
        if let Some(count) = operator.count().map(f64::from) {
            let value = match unary {
                // The space of a partial aggregate's keys is fitted, and a window's groups are assumed.
                _ if is_partial || name == "window" => None,
                Some(Unary::Collection(held)) if held.keeps == Keeps::Combiners => {
                    held.object_size.map(|size| count * f64::from(size))
                }
                _ => (!output.is_gathered).then_some(count),
            };
            let rows = if is_partial { count.min(input.rows) } else { count };
            let counted = Stream { rows, ..output };
            let place = self.count(name, Place::Operator(recipe_of), value, counted);
            if name != "window" {
                output = Stream { below: place, ..counted };
            }
        }
        if is_partial { Stream { lineage: input.lineage, ..output } } else { output }
    }
}
