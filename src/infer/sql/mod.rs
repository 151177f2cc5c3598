//! Demand from a stage's SQL plan.

mod aggregate;
mod columns;
mod input;
mod join;
mod order;
mod role;
pub mod text;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{flow::Flow, rdd::is_sql, run::Run, shuffle::Shuffles, stage::Reading};
use crate::{
    eventlog::{Metric, Observed, PlanIndex, PlanNode, Rdd, StagePlan},
    scenario::format::{FileFormat, Output},
};
use columns::Columns;
use role::{Role, below, inputs, role};

/// How the operators of plug-ins that replace Spark's own begin.
const OTHER_ENGINES: [&str; 3] = ["Gpu", "Photon", "Comet"];

/// What the plans of all stages together tell.
pub struct Plans<'a> {
    pub index: PlanIndex<'a>,
    columns: Columns,
    /// By a partial aggregate's row count accumulator: the keys that were left after the shuffle.
    final_keys: FxHashMap<u64, f64>,
}

impl<'a> Plans<'a> {
    pub fn new(observed: &'a Observed) -> Self {
        Self { index: PlanIndex::new(observed), columns: Columns::default(), final_keys: FxHashMap::default() }
    }

    /// Gathers what later stages tell about earlier ones.
    pub fn survey(&mut self, runs: &[Run<'a>]) {
        let mut exchanges = Vec::new();
        for run in runs {
            let Some(plan) = self.logged(run) else { continue };
            self.columns.read(plan.plan);
            if plan.writes_root && role(plan.root) == Role::Exchange {
                exchanges.extend(run.written_row_size(plan.root).map(|each| (&**plan.root, each)));
            }
            for node in plan.nodes.iter().filter(|node| role(node).is_aggregate()) {
                let passed = [Role::Wrapper, Role::AdaptiveRead, Role::Exchange, Role::Sort];
                let partial =
                    inputs(node).next().map(|child| below(child, &passed)).filter(|child| role(child).is_aggregate());
                self.final_keys
                    .extend(partial.and_then(|node| node.metric_id(Metric::OutputRows)).zip(run.output_rows(node)));
            }
        }
        self.columns.solve(&exchanges);
    }

    fn logged(&self, run: &Run<'a>) -> Option<StagePlan<'a>> {
        run.attempts.iter().find_map(|attempt| self.index.stage_plan(attempt))
    }

    /// The plan of a run in which no task passed, found by the shuffle that it reads.
    fn by_input(&self, run: &Run<'a>, shuffles: &Shuffles) -> Option<StagePlan<'a>> {
        if run.len() > 0 {
            return None;
        }
        let parents = run.stage().rdd_ids.iter().filter_map(|id| run.rdds.get(id)).flat_map(|rdd| &rdd.parents);
        let mut shuffled = parents.filter(|id| !run.rdds.contains_key(id));
        self.index.reader_plan(run.stage(), shuffled.find_map(|id| shuffles.exchange(shuffles.of_rdd(*id)?))?)
    }

    /// The part of a plan that a run ran.
    pub fn of(&mut self, run: &Run<'a>, shuffles: &Shuffles) -> Option<StagePlan<'a>> {
        let plan = self.logged(run).or_else(|| self.by_input(run, shuffles))?;
        self.columns.read(plan.plan);
        Some(plan)
    }
}

/// The RDDs at which a plan's own RDDs end, from left to right.
#[derive(Default)]
struct Edge<'a> {
    caches: Vec<&'a Rdd>,
    others: Vec<&'a Rdd>,
}

impl<'a> Reading<'_, 'a> {
    /// Names what the model cannot see into.
    pub fn check_plan(&mut self) {
        let nodes = self.plan.as_ref().map(|plan| plan.nodes.clone()).unwrap_or_default();
        self.facts.runs_python = nodes.iter().any(|node| role::runs_python(node));
        self.facts.runs_user_code = nodes.iter().any(|node| role::runs_user_code(node));
        for node in nodes.iter().filter(|node| role(node) == Role::Unknown) {
            self.cannot_model(node.operator());
            // Rows can be followed through a strange step, but not through another engine's scans, joins and shuffles.
            if inputs(node).count() != 1 || node.operator().contains("Exchange") {
                self.plan = None;
            }
        }
        if nodes.is_empty() {
            let rdds = self.draft.observed.rdds_of(self.run.stage());
            for scope in rdds.filter_map(|rdd| rdd.scope.as_deref()?.split(' ').next()) {
                if OTHER_ENGINES.iter().any(|name| scope.starts_with(name)) {
                    self.cannot_model(scope);
                }
            }
        }
    }

    /// The rows of the stage's plan, which ends in `rdd`; nothing if it has none or has been read.
    pub fn planned(&mut self, rdd: &'a Rdd) -> Option<Flow> {
        let plan = self.plan.clone().filter(|_| !std::mem::replace(&mut self.plan_is_read, true))?;
        let root = if plan.writes_root { inputs(plan.root).next()? } else { plan.root };
        self.note_output(plan.plan.root.as_ref());
        Some(self.node(root, &mut self.edge(rdd)))
    }

    fn edge(&self, top: &'a Rdd) -> Edge<'a> {
        let (mut edge, mut seen) = (Edge::default(), FxHashSet::default());
        let mut stack: Vec<_> = self.run.parents(top).into_iter().rev().collect();
        while let Some(rdd) = stack.pop() {
            match (is_sql(rdd), self.level_of(rdd)) {
                (true, Some(_)) => edge.caches.push(rdd),
                (false, _) => edge.others.push(rdd),
                (true, None) if seen.insert(rdd.id) => stack.extend(self.run.parents(rdd).into_iter().rev()),
                (true, None) => {}
            }
        }
        edge
    }

    /// Notes the format of the files that the stage writes, whose buffers are on the heap.
    fn note_output(&mut self, root: &PlanNode) {
        const FORMATS: [(&str, FileFormat); 2] = [(", parquet,", FileFormat::Parquet), (", orc,", FileFormat::Orc)];
        if self.run.tasks().any(|task| !task.output_bytes.is_zero()) {
            let command = below(root, &[Role::Wrapper]).description.to_lowercase();
            let format = FORMATS.into_iter().find(|(name, _)| command.contains(name));
            self.stage.output = format.map(|(_, format)| Output { format, open_files: None });
        }
    }

    /// The rows that a node gives.
    fn node(&mut self, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let first = inputs(node).next().map(|child| &**child);
        let mut flow = match (role(node), first) {
            (Role::Exchange, _) => return self.exchange(node, None),
            (Role::AdaptiveRead, Some(child)) => return self.exchange(below(child, &[Role::Wrapper]), Some(node)),
            (Role::CacheScan, _) => self.cache_scan(node, edge),
            (Role::RddScan, _) if !edge.others.is_empty() => self.rdd(edge.others.remove(0)),
            (Role::Broadcast, _) | (_, None) => return self.scan(node),
            (Role::Limit, Some(child)) if !self.ran(child) => self.hidden_shuffle(node),
            (Role::Union | Role::CoGroup, _) => self.union(node, edge),
            (Role::Coalesce, Some(child)) => self.coalesce(node, child, edge),
            (Role::SortMergeJoin | Role::ShuffledHashJoin | Role::BroadcastJoin | Role::NestedLoopJoin, _) => {
                return self.join(node, edge);
            }
            (role, Some(child)) => {
                let mut flow = self.node(child, edge);
                match role {
                    Role::Sort => self.sort(node, child, &mut flow),
                    Role::Window => self.window(node, child, &mut flow),
                    role if role.is_aggregate() => self.aggregate(node, child, &mut flow),
                    _ => {}
                }
                flow
            }
        };
        if let Some(rows) = self.run.output_rows(node).filter(|_| !role(node).is_aggregate()) {
            flow.is_partial &= rows == flow.rows;
            flow.rows = rows;
        }
        flow
    }

    /// How many rows a join or an aggregate made of `input`. If no task passed, it is taken to keep them all.
    fn rows_after(&self, node: &PlanNode, input: &Flow) -> f64 {
        self.run.output_rows(node).unwrap_or(if self.run.len() == 0 { input.rows } else { 0.0 })
    }

    /// The nodes of the stage's plan.
    fn nodes(&self) -> impl Iterator<Item = &PlanNode> {
        self.plan.iter().flat_map(|plan| &plan.nodes).map(|node| &***node)
    }

    /// Gives a flow the row size of the node that it has reached, before an operator holds its rows.
    fn measure(&mut self, node: &PlanNode, flow: &mut Flow) {
        // Rows that come straight from a shuffle were measured there.
        let source = below(node, &[Role::Wrapper, Role::AdaptiveRead, Role::Sort]);
        if role(source) != Role::Exchange {
            let (size, is_known) = self.draft.plans.columns.row_size(node);
            (flow.row_size, flow.is_guessed) = (size.max(8.0), !is_known);
        }
    }

    /// Whether this run's tasks updated the nearest nodes that count anything.
    fn ran(&self, node: &PlanNode) -> bool {
        self.run.touched(node)
            || !matches!(role(node), Role::Exchange | Role::Broadcast) && inputs(node).any(|child| self.ran(child))
    }
}
