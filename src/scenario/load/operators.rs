//! Lists of inputs and operators become a tree.

use std::collections::VecDeque;

use super::Catalog;
use crate::{
    Result,
    operators::{Collection, Keeps, Strategy, Unary},
    scenario::{
        document::Cursor,
        format::{CollectionEntry, Count, JoinEntry, JoinKey, JoinSide, Names, OperatorEntry, Sides},
        job::{Job, Join, Operator, OperatorId},
    },
};

/// The keys of a stage or a dataset that say how its rows come about.
pub struct Listed<'a> {
    pub scan: &'a Names,
    pub read: &'a Names,
    pub operators: &'a [OperatorEntry],
    pub tasks: Option<Count>,
}

impl Listed<'_> {
    /// Adds its operators to the job, and gives the last.
    pub(super) fn add_to(&self, job: &mut Job, catalog: &Catalog<'_>, at: Cursor<'_>) -> Result<OperatorId> {
        let scans = catalog.find_all(&self.scan.0, at.key("scan"))?.into_iter().map(Operator::Scan);
        let reads = catalog.find_all(&self.read.0, at.key("read"))?.into_iter().map(Operator::Read);
        let mut builder = Builder { job, inputs: scans.chain(reads).collect(), named: VecDeque::new() };
        builder.claim_named(self.operators, catalog, at.key("operators"))?;
        let first = match (builder.inputs.pop_front(), self.tasks) {
            (Some(input), None) => input,
            (None, Some(Count(tasks))) => Operator::Tasks(tasks),
            (None, None) => return Err(at.error("this has no input").help("give it `scan` or `read`".to_owned())),
            (Some(_), Some(_)) => {
                let help = "set `splits` or `partitions` on the dataset".to_owned();
                return Err(at.key("tasks").error("a stage takes its task count from its input").help(help));
            }
        };
        let mut top = builder.chain(first, self.operators, at.key("operators"))?;
        for unused in builder.inputs {
            let alongside = job.add(unused);
            top = job.add(Operator::Zip([top, alongside]));
        }
        Ok(top)
    }
}

struct Builder<'a> {
    job: &'a mut Job,
    /// Inputs that no operator has taken yet.
    inputs: VecDeque<Operator>,
    /// The inputs that operators name, in the order that they come.
    named: VecDeque<Operator>,
}

/// The rows so far, and those that `branch` has set aside.
struct Chain {
    top: OperatorId,
    aside: Vec<OperatorId>,
}

impl Builder<'_> {
    /// Sets aside the inputs that `with` names. One that is not listed is read through a shuffle.
    fn claim_named(&mut self, entries: &[OperatorEntry], catalog: &Catalog<'_>, at: Cursor<'_>) -> Result<()> {
        for (index, entry) in entries.iter().enumerate() {
            let (with, via) = entry.other_side();
            if let Some(name) = with {
                let data = catalog.find(name, at.index(index))?;
                // The first input is the left side's, even in a join of a dataset with itself.
                let listed = self.inputs.iter().rposition(|input| input.source() == Some(data));
                let listed = listed.filter(|_| self.inputs.len() > 1).and_then(|at| self.inputs.remove(at));
                self.named.push_back(listed.unwrap_or(Operator::Read(data)));
            }
            self.claim_named(via, catalog, at.index(index))?;
        }
        Ok(())
    }

    fn chain(&mut self, input: Operator, entries: &[OperatorEntry], at: Cursor<'_>) -> Result<OperatorId> {
        let mut chain = Chain { top: self.job.add(input), aside: Vec::new() };
        for (index, entry) in entries.iter().enumerate() {
            chain.top = self.add(&mut chain, entry, at.index(index))?;
        }
        if !chain.aside.is_empty() {
            return Err(at.error("a branch is never joined").help("end it with a join or a union".to_owned()));
        }
        Ok(chain.top)
    }

    fn add(&mut self, chain: &mut Chain, entry: &OperatorEntry, at: Cursor<'_>) -> Result<OperatorId> {
        let unary = match entry {
            OperatorEntry::Map(map) => Unary::Map(map.clone()),
            OperatorEntry::Sort(sort) => Unary::Sort(sort.clone()),
            OperatorEntry::HashAggregate(aggregate) => Unary::HashAggregate(aggregate.clone()),
            OperatorEntry::ObjectAggregate(aggregate) => Unary::ObjectAggregate(aggregate.clone()),
            OperatorEntry::Window(window) => Unary::Window(window.clone()),
            OperatorEntry::PythonEval(eval) => Unary::PythonEval(eval.clone()),
            OperatorEntry::Group(_) | OperatorEntry::Combine(_) | OperatorEntry::SortByKey(_)
                if !matches!(entry.other_side(), (None, [])) =>
            {
                return Err(at.error("only a cogroup or a join has another side"));
            }
            OperatorEntry::Group(keys) => collection(Keeps::Groups, keys),
            OperatorEntry::Combine(keys) => collection(Keeps::Combiners, keys),
            OperatorEntry::SortByKey(keys) => collection(Keeps::Sorted, keys),
            OperatorEntry::Cogroup(keys) => {
                chain.top = self.binary(chain, entry, Operator::Union, at)?;
                collection(Keeps::Groups, keys)
            }
            OperatorEntry::Union(_) => return self.binary(chain, entry, Operator::Union, at),
            OperatorEntry::SortMergeJoin(keys) => return self.join(chain, entry, Strategy::SortMerge, keys, at),
            OperatorEntry::ShuffledHashJoin(keys) => return self.join(chain, entry, Strategy::ShuffledHash, keys, at),
            OperatorEntry::BroadcastJoin(keys) => return self.join(chain, entry, Strategy::Broadcast, keys, at),
            OperatorEntry::Branch(_) => {
                chain.aside.push(chain.top);
                return self.other_side(entry, at);
            }
        };
        for (key, size) in unary.exec().row_sizes() {
            at.bounded_row_size(key, size)?;
        }
        Ok(self.job.add(Operator::Apply(unary, chain.top)))
    }

    fn other_side(&mut self, entry: &OperatorEntry, at: Cursor<'_>) -> Result<OperatorId> {
        let (with, via) = entry.other_side();
        let input = if with.is_some() { self.named.pop_front() } else { self.inputs.pop_front() };
        let help = || "list it in `read`, or name it by `with`".to_owned();
        let input = input.ok_or_else(|| at.error("this needs a second input").help(help()))?;
        self.chain(input, via, at)
    }

    fn binary(
        &mut self,
        chain: &mut Chain,
        entry: &OperatorEntry,
        operator: impl FnOnce([OperatorId; 2]) -> Operator,
        at: Cursor<'_>,
    ) -> Result<OperatorId> {
        let inputs = match chain.aside.pop_if(|_| matches!(entry.other_side(), (None, []))) {
            Some(left) => [left, chain.top],
            None => [chain.top, self.other_side(entry, at)?],
        };
        Ok(self.job.add(operator(inputs)))
    }

    fn join(
        &mut self,
        chain: &mut Chain,
        entry: &OperatorEntry,
        strategy: Strategy,
        keys: &JoinEntry,
        at: Cursor<'_>,
    ) -> Result<OperatorId> {
        at.row_size("key_size", keys.key_size)?;
        at.bounded_row_size("row_size", keys.row_size)?;
        let key = keys.key.unwrap_or_default();
        let join = Join {
            strategy,
            adaptive: keys.adaptive.unwrap_or(false),
            sides: sides(keys, at)?,
            kind: keys.kind.unwrap_or_default(),
            on: keys.on,
            key,
            key_size: keys.key_size,
            key_range: keys.key_range,
            radix: keys.radix.unwrap_or(key == JoinKey::Long),
            presorted: Sides::flags(keys.presorted),
            rows: keys.rows,
            row_size: keys.row_size,
        };
        let id = self.binary(chain, entry, |inputs| Operator::Join(join.into(), inputs), at)?;
        if strategy == Strategy::Broadcast {
            // The dataset is broadcast as it is, however it is listed.
            let right = self.job[id].inputs()[1];
            let Some(data) = self.job.first_input(right).source() else { unreachable!("a side starts at a dataset") };
            self.job[right] = Operator::Scan(data);
        }
        Ok(id)
    }
}

fn sides(keys: &JoinEntry, at: Cursor<'_>) -> Result<Option<[JoinSide; 2]>> {
    let sides = match (keys.left.as_deref(), keys.right.as_deref()) {
        (Some(left), Some(right)) => [left.clone(), right.clone()],
        (None, None) => return Ok(None),
        _ => return Err(at.error("a join states both `left` and `right`, or neither")),
    };
    for side in &sides {
        at.bounded_row_size("row_size", Some(side.row_size))?;
        if side.estimate.is_some_and(|size| !(size.bounds().0..=size.bounds().1).contains(&size.likely.0)) {
            return Err(at.error("an estimate's `likely` lies between its `min` and its `max`"));
        }
    }
    Ok(Some(sides))
}

fn collection(keeps: Keeps, entry: &CollectionEntry) -> Unary {
    let CollectionEntry { keys, object_size, .. } = *entry;
    Unary::Collection(Collection { keeps, keys, object_size, object_sizes: entry.object_sizes.clone() })
}
