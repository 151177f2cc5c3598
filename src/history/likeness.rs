//! Whether two runs are of one job: by their tables, the columns that their plans work on, and their call sites.

use std::collections::BTreeSet;

use super::{hash, name, packed, unpacked};
use crate::{
    eventlog::{Observed, PlanNode},
    scenario::job::Job,
};

/// The least hashes are kept, which are a fair sample of all.
const MOST_MARKS: usize = 256;
/// How alike two runs of one job are, if their names do not or do say that they are.
const ALIKE: f64 = 0.85;
const ALIKE_BY_NAME: f64 = 0.75;
/// A node's description starts with what it works on.
const READ_OF_NODE: usize = 1000;
/// The operators that a job's code asks for, whichever way Spark then carries them out.
const WORK: [&str; 9] = ["Join", "Aggregate", "Window", "Filter", "Generate", "Expand", "Python", "Pandas", "Ordered"];

/// What a mark is of. Each sort counts alike, so that a wide table does not make all its jobs one.
#[derive(Clone, Copy, PartialEq)]
enum Sort {
    /// Tables and call sites. A scenario has these, and only a log the others.
    Outline,
    /// The columns that are scanned.
    Read,
    /// The columns that operators work on, and the call sites of RDDs.
    Work,
}

/// Hashes of what a job does, each with its sort in its last two bits.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Likeness {
    marks: BTreeSet<u32>,
    /// The application's name, if that says anything.
    name: Option<String>,
    /// Whether the run stopped early, and so lacks the marks of the rest.
    is_partial: bool,
}

impl Sort {
    fn mark(self, kind: &str, text: &str) -> u32 {
        hash(hash(0, kind), text) >> 10 << 2 | self as u32
    }

    fn has(self, mark: u32) -> bool {
        mark % 4 == self as u32
    }
}

/// A call site without its line, which any edit moves. PySpark's line 0 comes with no real file either.
fn site(text: &str) -> &str {
    match text.rsplit_once(':') {
        Some((call, "0")) => call.split(' ').next().unwrap_or(call),
        Some((call, _)) => call,
        None => text,
    }
}

fn columns(node: &PlanNode) -> impl Iterator<Item = &str> {
    let text = &node.description[..node.description.floor_char_boundary(READ_OF_NODE)];
    let before_ids = text.rsplit('#').skip(1);
    let names = before_ids.filter_map(|text| text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next());
    // Spark's own names start with an underscore, and depend on the plan.
    names.filter(|name| name.starts_with(char::is_alphabetic))
}

impl Likeness {
    /// Of a job, with the marks that its log or its file adds.
    fn new(job: &Job, name: Option<&str>, is_partial: bool, more: impl Iterator<Item = u32>) -> Self {
        let is_imported = job.stages.iter().any(|stage| stage.observed.is_some());
        let tables = job.data.iter().filter_map(|data| data.table.as_ref().or((!is_imported).then_some(&data.name)));
        let sites = job.stages.iter().filter_map(|stage| stage.description.as_ref()?.rsplit("; ").next());
        let sites = sites.filter(|text| text.contains(" at ")).map(|text| Sort::Outline.mark("site", site(text)));
        let all: BTreeSet<_> =
            tables.map(|table| Sort::Outline.mark("table", &name::of_table(table))).chain(sites).chain(more).collect();
        Self { marks: all.into_iter().take(MOST_MARKS).collect(), name: name.and_then(name::telling), is_partial }
    }

    pub fn of_log(job: &Job, name: Option<&str>, observed: &Observed) -> Self {
        let nodes = observed.sql.values().filter_map(|query| query.plans.first()).flat_map(|plan| plan.root.walk());
        let of_plans = nodes.flat_map(|node| {
            let work = WORK.into_iter().find(|kind| node.operator().contains(kind)).map(|kind| (Sort::Work, kind));
            let kind = work.or(node.operator().contains("Scan").then_some((Sort::Read, "Scan")));
            kind.into_iter().flat_map(|(sort, kind)| columns(node).map(move |column| sort.mark(kind, column)))
        });
        let of_rdds =
            observed.rdds.values().filter_map(|rdd| Some(Sort::Work.mark("rdd", site(&rdd.plain_call_site()?))));
        Self::new(job, name, observed.stops_early(), of_plans.chain(of_rdds))
    }

    /// `plan` is as [`Self::plan`] gave it, or empty.
    pub fn of_file(job: &Job, name: Option<&str>, is_partial: bool, plan: &str) -> Self {
        // The first releases did not name an import's tables.
        let is_nameless = plan.is_empty() && job.data.iter().all(|data| data.table.is_none());
        let is_partial = is_partial || is_nameless && job.stages.iter().any(|stage| stage.observed.is_some());
        Self::new(job, name, is_partial, unpacked(plan).into_iter())
    }

    pub fn plan(&self) -> String {
        packed(self.marks.iter().copied().filter(|mark| !Sort::Outline.has(*mark)))
    }

    pub fn is_partial(&self) -> bool {
        self.is_partial
    }

    pub fn is_like(&self, other: &Self) -> bool {
        let have_plans = [self, other].iter().all(|it| it.marks.iter().any(|mark| !Sort::Outline.has(*mark)));
        let sorts = if have_plans { &[Sort::Outline, Sort::Read, Sort::Work][..] } else { &[Sort::Outline] };
        let shares: Vec<_> = sorts.iter().filter_map(|sort| self.shared(other, *sort)).collect();
        let is_named_alike = self.name.is_some() && self.name == other.name;
        let least = if is_named_alike { ALIKE_BY_NAME } else { ALIKE };
        if shares.is_empty() { is_named_alike } else { shares.iter().sum::<f64>() >= least * shares.len() as f64 }
    }

    /// The share of their marks of one sort that both have, if they have any.
    fn shared(&self, other: &Self, sort: Sort) -> Option<f64> {
        let sampled = [self, other].into_iter().filter(|it| it.marks.len() == MOST_MARKS);
        let highest = sampled.filter_map(|it| it.marks.last().copied()).min().unwrap_or(u32::MAX);
        let counts = |mark: &&u32| **mark <= highest && sort.has(**mark);
        let [ours, theirs] = [self, other].map(|it| it.marks.iter().filter(counts).count() as f64);
        let all = match (self.is_partial, other.is_partial) {
            (false, false) => ours.midpoint(theirs),
            (true, true) => ours.min(theirs),
            (true, false) => ours,
            (false, true) => theirs,
        };
        // One more on both sides, since among few marks a single change would weigh too much.
        (all > 0.0).then(|| (self.marks.intersection(&other.marks).filter(counts).count() as f64 + 1.0) / (all + 1.0))
    }
}
