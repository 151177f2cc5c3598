//! A list of inputs and operators becomes steps in the order that a task meets them.

use std::collections::VecDeque;

use super::{Catalog, Cursor, count, row_size};
use crate::{
    Result,
    scenario::{
        format::{Collection, Count, Dataset, Join, JoinKey, Names, Operator, Sides},
        model::{CollectionKind, DataId, Grouping, Relation, Resize, Step},
    },
};

/// A row of one long.
const LONG_KEY: f64 = 16.0;
/// A row of two longs, or of one short string.
const OTHER_KEY: f64 = 24.0;

/// The steps that compute a dataset; none if it names no input.
pub fn recipe(dataset: &Dataset, catalog: &Catalog<'_>, at: Cursor<'_>) -> Result<Vec<Step>> {
    if dataset.scan.0.is_empty() && dataset.read.0.is_empty() && dataset.operators.is_empty() {
        return Ok(Vec::new());
    }
    compile(&dataset.scan, &dataset.read, &dataset.operators, None, catalog, at)
}

pub fn compile(
    scan: &Names,
    read: &Names,
    operators: &[Operator],
    tasks: Option<Count>,
    catalog: &Catalog<'_>,
    at: Cursor<'_>,
) -> Result<Vec<Step>> {
    let scans = scan.0.iter().map(|name| catalog.find(name, at.key("scan")).map(Step::Scan));
    let reads = read.0.iter().map(|name| catalog.find(name, at.key("read")).map(Step::Read));
    let inputs = scans.chain(reads).collect::<Result<_>>()?;
    let mut builder = Builder { catalog, inputs, named: VecDeque::new(), made_broadcast: false };
    builder.claim_named(operators, at.key("operators"))?;
    let first = match (builder.inputs.pop_front(), tasks) {
        (Some(input), None) => input,
        (None, Some(Count(tasks))) => Step::Tasks(tasks),
        (None, None) => return Err(at.error("this has no input").help("give it `scan` or `read`".to_owned())),
        (Some(_), Some(_)) => {
            let help = "set `splits` or `partitions` on the dataset".to_owned();
            return Err(at.key("tasks").error("a stage takes its task count from its input").help(help));
        }
    };
    let mut steps = builder.chain(first, operators, at.key("operators"))?;
    // Inputs that no join takes stream alongside, as in `zipPartitions`.
    for input in builder.inputs {
        steps.extend([input, Step::Join { kind: None, build_first: false, output: Resize::default() }]);
    }
    if let (true, false, Step::Read(data)) = (builder.made_broadcast, steps.iter().any(needs_shuffle), &steps[0]) {
        steps[0] = Step::Scan(*data);
    }
    Ok(steps)
}

fn needs_shuffle(step: &Step) -> bool {
    match step {
        Step::Tasks(_) | Step::Scan(_) | Step::Read(_) | Step::Map(_) | Step::Broadcast { .. } => false,
        Step::HashAggregate { grouping, .. } | Step::ObjectAggregate { grouping, .. } => grouping.partial != Some(true),
        _ => true,
    }
}

struct Builder<'a> {
    catalog: &'a Catalog<'a>,
    /// Inputs that no operator has taken yet.
    inputs: VecDeque<Step>,
    /// The inputs that operators name, in the order that they come.
    named: VecDeque<Step>,
    /// Whether `broadcast = true` took the shuffle out of a join.
    made_broadcast: bool,
}

impl Builder<'_> {
    /// Sets aside the inputs that `with` names. One that is not listed is read through a shuffle.
    fn claim_named(&mut self, operators: &[Operator], at: Cursor<'_>) -> Result<()> {
        for (index, operator) in operators.iter().enumerate() {
            let (with, via) = match operator {
                Operator::SortMergeJoin(join) | Operator::ShuffledHashJoin(join) | Operator::BroadcastJoin(join) => {
                    (&join.with, &join.via)
                }
                Operator::Cogroup(collection) => (&collection.with, &collection.via),
                Operator::Union(union) => (&union.with, &union.via),
                _ => continue,
            };
            if let Some(name) = with {
                let data = self.catalog.find(name, at.index(index))?;
                // The first input is the left side's, even in a join of a dataset with itself.
                let listed = self.inputs.iter().rposition(|input| source(input) == Some(data));
                let listed = listed.filter(|_| self.inputs.len() > 1).and_then(|at| self.inputs.remove(at));
                self.named.push_back(listed.unwrap_or(Step::Read(data)));
            }
            self.claim_named(via, at.index(index))?;
        }
        Ok(())
    }

    fn chain(&mut self, input: Step, operators: &[Operator], at: Cursor<'_>) -> Result<Vec<Step>> {
        let mut steps = vec![input];
        for (index, operator) in operators.iter().enumerate() {
            self.add(&mut steps, operator, at.index(index))?;
        }
        Ok(steps)
    }

    fn other_side(&mut self, with: Option<&String>, via: &[Operator], at: Cursor<'_>) -> Result<Vec<Step>> {
        let input = if with.is_some() { self.named.pop_front() } else { self.inputs.pop_front() };
        let help = || "list it in `read`, or name it by `with`".to_owned();
        let input = input.ok_or_else(|| at.error("this needs a second input").help(help()))?;
        self.chain(input, via, at)
    }

    fn add(&mut self, steps: &mut Vec<Step>, operator: &Operator, at: Cursor<'_>) -> Result<()> {
        let size = |size, key| row_size(size, at, key);
        let grouping = |keys, partial, bytes| {
            size(bytes, "row_size").map(|row_size| Grouping { keys: count(keys), partial, row_size })
        };
        let step = match operator {
            Operator::Map(map) => {
                Step::Map(Resize { rows: count(map.rows), row_size: size(map.row_size, "row_size")? })
            }
            Operator::Sort(sort) => Step::Sort { radix: sort.radix.unwrap_or(true) },
            Operator::SortMergeJoin(join) | Operator::ShuffledHashJoin(join) | Operator::BroadcastJoin(join) => {
                self.join(steps, operator, join, at)?
            }
            Operator::HashAggregate(aggregate) => Step::HashAggregate {
                grouping: grouping(aggregate.keys, aggregate.partial, aggregate.row_size)?,
                first_level: aggregate.first_level.unwrap_or(true),
            },
            Operator::ObjectAggregate(aggregate) => Step::ObjectAggregate {
                grouping: grouping(aggregate.keys, aggregate.partial, aggregate.row_size)?,
                key_size: size(aggregate.key_size, "key_size")?.unwrap_or(LONG_KEY),
                value_size: size(aggregate.value_size, "value_size")?.unwrap_or(0.0),
            },
            Operator::Window(window) => {
                // A window sorts by its partition key and its order, which rules radix sort out.
                if window.presorted != Some(true) && !matches!(steps.last(), Some(Step::Buffer { .. })) {
                    ensure_sorted(steps, false);
                }
                Step::Buffer { window: true, keys: count(window.keys) }
            }
            Operator::Cogroup(collection) => {
                steps.extend(self.other_side(collection.with.as_ref(), &collection.via, at)?);
                steps.push(Step::Union);
                collect(CollectionKind::Group, collection, at)?
            }
            Operator::Union(union) => {
                steps.extend(self.other_side(union.with.as_ref(), &union.via, at)?);
                Step::Union
            }
            Operator::Group(only) | Operator::Combine(only) | Operator::SortByKey(only)
                if only.with.is_some() || !only.via.is_empty() =>
            {
                return Err(at.error("only a cogroup or a join has another side"));
            }
            Operator::Group(collection) => collect(CollectionKind::Group, collection, at)?,
            Operator::Combine(collection) => collect(CollectionKind::Combine, collection, at)?,
            Operator::SortByKey(collection) => collect(CollectionKind::Sort, collection, at)?,
        };
        steps.push(step);
        Ok(())
    }

    /// Adds what comes before the join's own step, and gives that.
    fn join(&mut self, left: &mut Vec<Step>, operator: &Operator, join: &Join, at: Cursor<'_>) -> Result<Step> {
        let mut right = self.other_side(join.with.as_ref(), &join.via, at)?;
        let key = join.key.unwrap_or_default();
        let key_size = row_size(join.key_size, at, "key_size")?;
        let key_size = key_size.unwrap_or(if key == JoinKey::Long { LONG_KEY } else { OTHER_KEY });
        let relation = Relation { key, key_size, key_range: count(join.key_range) };
        let output = Resize { rows: count(join.rows), row_size: row_size(join.row_size, at, "row_size")? };
        let kind = Some(join.kind.unwrap_or_default());

        let stated = matches!(operator, Operator::BroadcastJoin(_));
        if !stated && !self.is_marked(&right) && self.is_marked(left) {
            std::mem::swap(left, &mut right);
        }
        if let Some(data) = source(&right[0]).filter(|_| stated || self.is_marked(&right)) {
            if !stated {
                self.made_broadcast = true;
                left.pop_if(|step| matches!(step, Step::Sort { .. }));
            }
            return Ok(Step::Broadcast { data, relation: Some(relation), output });
        }
        let build_first = matches!(operator, Operator::ShuffledHashJoin(_));
        if build_first {
            right.push(Step::Build(relation));
            std::mem::swap(left, &mut right);
        } else {
            for (steps, side) in [(&mut *left, Sides::Left), (&mut right, Sides::Right)] {
                if join.presorted.is_none_or(|sorted| sorted != side && sorted != Sides::Both) {
                    ensure_sorted(steps, key == JoinKey::Long);
                }
            }
            right.push(Step::Buffer { window: false, keys: None });
        }
        left.extend(right);
        Ok(Step::Join { kind, build_first, output })
    }

    /// Whether this side is just a dataset with `broadcast = true`, and what a shuffled join would do to it.
    fn is_marked(&self, side: &[Step]) -> bool {
        source(&side[0]).is_some_and(|data| self.catalog.datasets[data].broadcast == Some(true))
            && side[1..].iter().all(|step| matches!(step, Step::Map(_) | Step::Sort { .. }))
    }
}

fn source(step: &Step) -> Option<DataId> {
    match step {
        Step::Scan(data) | Step::Read(data) => Some(*data),
        _ => None,
    }
}

fn ensure_sorted(steps: &mut Vec<Step>, radix: bool) {
    if !matches!(steps.iter().rfind(|step| !matches!(step, Step::Map(_))), Some(Step::Sort { .. })) {
        steps.push(Step::Sort { radix });
    }
}

fn collect(kind: CollectionKind, collection: &Collection, at: Cursor<'_>) -> Result<Step> {
    let each = collection.object_sizes.iter().map(|size| row_size(Some(*size), at, "object_sizes").map(|_| size.0));
    let object_sizes = each.collect::<Result<Vec<_>>>()?;
    let mean = (!object_sizes.is_empty()).then(|| object_sizes.iter().sum::<f64>() / object_sizes.len() as f64);
    let object_size = row_size(collection.object_size, at, "object_size")?.or(mean);
    Ok(Step::Collect { kind, keys: count(collection.keys), object_size, object_sizes })
}
