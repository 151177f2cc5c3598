//! Demand from a stage's SQL plan.

mod aggregate;
mod broadcast;
mod columns;
mod estimate;
mod expression;
mod input;
mod join;
mod join_keys;
mod join_sides;
mod order;
mod peak;
mod plans;
pub mod role;
mod tables;
pub mod text;
mod types;

use rustc_hash::FxHashSet;

pub use peak::rows_by_task;
pub use plans::Plans;
pub use role::{runs_python, runs_user_code};

use super::{
    draft::Draft,
    flow::Flow,
    log::StageLog,
    rdd::{self, is_sql},
    run::LoggedRun,
    stats::{ratio, row_size},
};
use crate::{
    eventlog::{Metric, Observed, PlanNode, Rdd},
    operators::{PythonEval, Unary},
    scenario::format::{FileFormat, Known, Names, Output},
};
use role::{Role, below, inputs, role};

/// How the operators of plug-ins that replace Spark's own begin.
const OTHER_ENGINES: [&str; 3] = ["Gpu", "Photon", "Comet"];

/// Names what the model cannot see into.
pub fn unmodelled(observed: &Observed, run: &LoggedRun<'_>, nodes: &[&PlanNode]) -> Names {
    let mut names = Names::default();
    nodes.iter().filter(|node| role(node) == Role::Unknown).for_each(|node| names.add(node.operator()));
    if nodes.is_empty() {
        let scopes = observed.rdds_of(run.stage()).filter_map(|rdd| rdd.scope.as_deref()?.split(' ').next());
        scopes
            .filter(|scope| OTHER_ENGINES.iter().any(|name| scope.starts_with(name)))
            .for_each(|scope| names.add(scope));
    }
    names
}

/// Rows can be followed through a strange step, but not through another engine's scans, joins and shuffles.
pub fn can_follow(nodes: &[&PlanNode]) -> bool {
    let mut strange = nodes.iter().filter(|node| role(node) == Role::Unknown);
    strange.all(|node| inputs(node).count() == 1 && !node.operator().contains("Exchange"))
}

/// An accumulator that tells the rows of a node from any others, in every version of its plan.
pub fn signature(mut node: &PlanNode) -> Option<u64> {
    loop {
        node = below(node, &[Role::Wrapper, Role::AdaptiveRead]);
        if let Some(metric) = node.metrics.first() {
            return Some(metric.id);
        }
        node = inputs(node).next()?;
    }
}

/// The format of the files that a stage writes, whose buffers are on the heap.
pub fn output(log: &StageLog<'_>) -> Option<Output> {
    const FORMATS: [(&str, FileFormat); 2] = [("parquet", FileFormat::Parquet), ("orc", FileFormat::Orc)];
    let plan = log.plan.as_ref().filter(|_| log.run.tasks().any(|task| !task.output_bytes.is_zero()))?;
    let command = below(&plan.plan.root, &[Role::Wrapper]).description.to_lowercase();
    // As Spark's own command names a format, or as `IcebergWrite` does.
    let names = |name: &str| command.contains(&format!(", {name},")) || command.contains(&format!("format={name})"));
    let (_, format) = FORMATS.into_iter().find(|(name, _)| names(name))?;
    Some(Output { format, open_files: None })
}

/// The RDDs at which a plan's own RDDs end, from left to right.
#[derive(Default)]
struct Edge<'a> {
    caches: Vec<&'a Rdd>,
    others: Vec<&'a Rdd>,
}

impl<'a> Edge<'a> {
    fn below(log: &StageLog<'a>, top: &'a Rdd) -> Self {
        let (mut edge, mut seen) = (Self::default(), FxHashSet::default());
        let mut stack: Vec<_> = log.run.parents(top).into_iter().rev().collect();
        while let Some(rdd) = stack.pop() {
            match (is_sql(rdd), log.level_of(rdd)) {
                (true, Some(_)) => edge.caches.push(rdd),
                (false, _) => edge.others.push(rdd),
                (true, None) if seen.insert(rdd.id) => stack.extend(log.run.parents(rdd).into_iter().rev()),
                (true, None) => {}
            }
        }
        edge
    }
}

/// The rows of the stage's plan, which ends in `rdd`; nothing if it has none or has been read.
pub fn planned<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, rdd: &'a Rdd) -> Option<Flow> {
    let plan = log.plan.as_ref().filter(|_| !log.plan_is_met.replace(true))?;
    let root = if plan.writes_root { inputs(plan.root).next()? } else { plan.root };
    Some(rows(draft, log, root, &mut Edge::below(log, rdd)))
}

/// The rows that a node gives.
fn rows<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
    let first = inputs(node).next().map(|child| &**child);
    let mut flow = match (role(node), first) {
        (Role::Exchange, _) => return input::exchange(draft, log, node, None),
        (Role::AdaptiveRead, Some(child)) => {
            return input::exchange(draft, log, below(child, &[Role::Wrapper]), Some(node));
        }
        (Role::CacheScan, _) => input::cache_scan(draft, log, node, edge),
        (Role::RddScan, _) if !edge.others.is_empty() => rdd::rows(draft, log, edge.others.remove(0)),
        (Role::Broadcast, _) | (_, None) => return input::scan(draft, &log.run, node),
        (Role::Limit, Some(child)) if !ran(&log.run, child) => input::hidden_shuffle(draft, log, node),
        (Role::Union | Role::CoGroup, _) => input::union(draft, log, node, edge),
        (Role::Cartesian, _) => input::cartesian(draft, log, node),
        (Role::Coalesce, Some(child)) => input::coalesce(draft, log, node, child, edge),
        (Role::SortMergeJoin | Role::ShuffledHashJoin | Role::BroadcastJoin | Role::NestedLoopJoin, _) => {
            return join::rows(draft, log, node, edge);
        }
        (role, Some(child)) => {
            let mut flow = rows(draft, log, child, edge);
            match role {
                Role::Sort => order::sort(draft, log, node, child, &mut flow),
                Role::Python if node.operator().contains("EvalPython") => {
                    python_eval(draft, log, node, child, &mut flow)
                }
                Role::Window => order::window(draft, log, node, child, &mut flow),
                role if role.is_aggregate() => aggregate::add(draft, log, node, child, &mut flow),
                _ => {}
            }
            flow
        }
    };
    if let Some(rows) = log.run.output_rows(node).filter(|_| !role(node).is_aggregate()) {
        flow.is_partial &= rows == flow.rows;
        flow.rows = rows;
    }
    flow
}

fn python_eval(draft: &mut Draft<'_>, log: &StageLog<'_>, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
    measure(draft, child, flow);
    let sent = log.run.metric_sum(node, Metric::PythonSent).map(|sent| ratio(log.run.scaled(sent), flow.rows));
    let argument_size = sent.filter(|each| *each > 0.0).map(row_size);
    flow.apply(&mut draft.job, Unary::PythonEval(PythonEval { argument_size }));
}

/// How many rows a join or an aggregate made of `input`. If no task passed, it is taken to keep them all.
fn rows_after(run: &LoggedRun<'_>, node: &PlanNode, input: &Flow) -> f64 {
    run.output_rows(node).unwrap_or(if run.len() == 0 { input.rows } else { 0.0 })
}

/// Gives a flow the row size of the node that it has reached, before an operator holds its rows.
fn measure(draft: &mut Draft<'_>, node: &PlanNode, flow: &mut Flow) {
    // Rows that come straight from a shuffle were measured there.
    let source = below(node, &[Role::Wrapper, Role::AdaptiveRead, Role::Sort]);
    if role(source) != Role::Exchange {
        flow.row_size = draft.plans.columns.row_size(node);
        flow.known = Known::Assumed;
    }
}

/// Whether a run's tasks updated the nearest nodes that count anything.
fn ran(run: &LoggedRun<'_>, node: &PlanNode) -> bool {
    run.touched(node)
        || !matches!(role(node), Role::Exchange | Role::Broadcast) && inputs(node).any(|child| ran(run, child))
}
