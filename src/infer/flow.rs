//! A stream of rows on its way through a task: the operators that it has passed, and what was found along the way.

use super::{
    facts::Counted,
    stats::{count, figure, row_size},
};
use crate::{
    fitted::import::{NEGLIGIBLE, UNSEEN_ROW},
    operators::{Map, Unary},
    scenario::{
        format::{Known, Names},
        job::{DataId, Job, Join, Operator, OperatorId, StageId},
    },
    units::Bounded,
};

#[derive(Debug)]
pub struct Flow {
    /// The last operator so far.
    pub top: OperatorId,
    /// Over all tasks, at the point that it has reached.
    pub rows: f64,
    pub row_size: Bounded,
    /// How it came by that, if it is not exact.
    pub known: Known,
    /// The same as `top` gives them. Steps that hold no memory become operators only once it matters.
    stated_rows: f64,
    /// None if the next operator must state the size with its bounds.
    stated_size: Option<f64>,
    /// Whether the row count follows the partition count, as after a partial aggregate.
    pub is_partial: bool,
    /// Whether any of its operators takes execution memory.
    pub holds_memory: bool,
    pub found: Found,
}

/// What the way to some rows shows of their stage.
#[derive(Debug, Default)]
pub struct Found {
    pub assumed: Names,
    /// The stages whose output they are made from, directly or through a cache.
    pub needs: Vec<StageId>,
    /// The broadcasts that are no hashed relation.
    pub variables: Vec<DataId>,
    /// The cached RDDs that tasks find already computed.
    pub cache_reads: Vec<u32>,
    /// The caches that they are the first to compute.
    pub computes: Vec<DataId>,
    /// The longest line of caches that are computed one from another.
    pub lineage: usize,
    pub counted: Vec<(DataId, Counted)>,
    pub reads_files: bool,
    pub runs_python: bool,
    pub runs_user_code: bool,
}

impl Found {
    fn merge(&mut self, other: Self) {
        other.assumed.0.iter().for_each(|what| self.assumed.add(what));
        self.needs.extend(other.needs);
        self.variables.extend(other.variables);
        self.cache_reads.extend(other.cache_reads);
        self.computes.extend(other.computes);
        self.lineage = self.lineage.max(other.lineage);
        self.counted.extend(other.counted);
        self.reads_files |= other.reads_files;
        self.runs_python |= other.runs_python;
        self.runs_user_code |= other.runs_user_code;
    }
}

impl Flow {
    pub fn new(job: &mut Job, input: Operator, rows: f64, row_size: f64) -> Self {
        Self {
            top: job.add(input),
            rows,
            row_size: Bounded::exactly(row_size),
            known: Known::Assumed,
            stated_rows: rows,
            stated_size: Some(row_size),
            is_partial: false,
            holds_memory: false,
            found: Found::default(),
        }
    }

    pub fn assume(&mut self, what: &str) {
        self.found.assumed.add(what);
    }

    /// Adds an operator that takes the rows as they now are.
    pub fn apply(&mut self, job: &mut Job, unary: Unary) {
        if matches!(unary, Unary::Sort(_) | Unary::ObjectAggregate(_)) {
            self.expose_bounds();
        }
        self.settle(job);
        self.add(job, Operator::Apply(unary, self.top));
    }

    /// Notes that the row size comes only from the bytes that rows take in files.
    pub fn doubt_size(&mut self) {
        self.row_size = UNSEEN_ROW.map(|factor| factor * self.row_size.likely);
    }

    /// Has the next operator state the bounds of the row size, since it holds the rows.
    pub fn expose_bounds(&mut self) {
        self.stated_size = self.stated_size.filter(|_| self.row_size.is_exact());
    }

    /// Notes what the last operator gives by its own keys.
    pub fn gives(&mut self, rows: f64, row_size: Bounded) {
        self.rows = rows;
        self.stated_rows = rows;
        self.row_size = row_size;
        self.stated_size = Some(row_size.likely);
    }

    /// Brings the operators up to date with the rows.
    pub fn settle(&mut self, job: &mut Job) {
        let differs = |now: f64, stated: f64| (now - stated).abs() > NEGLIGIBLE * now.max(stated);
        let rows = differs(self.rows, self.stated_rows).then(|| count(self.rows));
        let size = match self.stated_size {
            Some(stated) => differs(self.row_size.likely, stated).then(|| row_size(self.row_size.likely).into()),
            None => Some(figure(self.row_size, self.known)),
        };
        self.gives(self.rows, self.row_size);
        match &mut job[self.top] {
            _ if rows.is_none() && size.is_none() => {}
            Operator::Join(join, _) => {
                join.rows = rows.or(join.rows);
                join.row_size = size.or(join.row_size);
            }
            _ => self.add(job, Operator::Apply(Unary::Map(Map { rows, row_size: size }), self.top)),
        }
    }

    /// Follows its rows with those of another stream.
    pub fn chain(mut self, job: &mut Job, other: Self) -> Self {
        let rows = self.rows + other.rows;
        let mean = self.row_size.with(other.row_size, |ours, theirs| (ours * self.rows + theirs * other.rows) / rows);
        self.meet(job, other, Operator::Union);
        self.gives(rows, if rows > 0.0 { mean } else { self.row_size });
        self
    }

    /// Chains all of these.
    pub fn chained(job: &mut Job, flows: Vec<Self>) -> Option<Self> {
        flows.into_iter().reduce(|all, next| all.chain(job, next))
    }

    pub fn join(&mut self, job: &mut Job, other: Self, join: Join) {
        self.meet(job, other, |inputs| Operator::Join(join.into(), inputs));
    }

    /// Takes in the findings of a stream whose rows it does not pass on.
    pub fn note(&mut self, other: Self) {
        self.found.merge(other.found);
    }

    fn meet(&mut self, job: &mut Job, mut other: Self, operator: impl FnOnce([OperatorId; 2]) -> Operator) {
        self.settle(job);
        other.settle(job);
        self.add(job, operator([self.top, other.top]));
        self.holds_memory |= other.holds_memory;
        self.note(other);
    }

    fn add(&mut self, job: &mut Job, operator: Operator) {
        self.holds_memory |= operator.holds_memory();
        self.top = job.add(operator);
    }
}
