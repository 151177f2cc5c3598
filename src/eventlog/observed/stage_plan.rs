//! Finds the plan nodes that a stage ran, by the accumulators that its tasks updated.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Metric, Observed, Plan, PlanNode, Stage};
use crate::eventlog::text::is_name;

/// The node behind every accumulator of a log. Build it once, and ask it about each stage.
pub struct PlanIndex<'a> {
    observed: &'a Observed,
    owners: FxHashMap<u64, Owner<'a>>,
    parents: FxHashMap<*const PlanNode, &'a Arc<PlanNode>>,
}

#[derive(Clone, Copy)]
struct Owner<'a> {
    plan: &'a Plan,
    node: &'a Arc<PlanNode>,
    /// The longest way down to a leaf, so a node is higher than all below it.
    height: usize,
}

/// The part of a plan that one stage ran.
#[derive(Clone, Debug)]
pub struct StagePlan<'a> {
    /// The newest version that holds `root`.
    pub plan: &'a Plan,
    /// The last node that its rows pass, leaving out code generation's wrappers.
    /// For a stage that only reads an exchange, it is that exchange.
    pub root: &'a Arc<PlanNode>,
    /// Whether `root` is an exchange that this stage writes. A range exchange's sampling stage does not.
    pub writes_root: bool,
    /// The nodes from where rows enter up to `root`, children first and left before right, without wrappers.
    /// It starts at exchanges that are read, at scans, and at cache scans unless the stage fills the cache.
    /// A broadcast is one `BroadcastExchange`. Branches of a union that other stages ran are left out.
    pub nodes: Vec<&'a Arc<PlanNode>>,
}

/// Adaptive execution's nodes above an exchange. Only the driver sets their metrics.
const SHUFFLE_READERS: [&str; 2] = ["AQEShuffleRead", "CustomShuffleReader"];

fn is_exchange(node: &PlanNode) -> bool {
    let name = node.operator();
    (name.ends_with("Exchange") && name != "ReusedExchange") || name.ends_with("ExchangeSource")
}

impl<'a> PlanIndex<'a> {
    /// Indexes every plan of a log. Where versions share an accumulator, the newest wins.
    pub fn new(observed: &'a Observed) -> Self {
        let mut index = Self { observed, owners: FxHashMap::default(), parents: FxHashMap::default() };
        for plan in observed.sql.values().flat_map(|execution| &execution.plans) {
            index.add(plan, &plan.root, &mut FxHashMap::default());
        }
        index
    }

    /// Indexes a node and all below it, and gives its height.
    fn add(
        &mut self,
        plan: &'a Plan,
        node: &'a Arc<PlanNode>,
        heights: &mut FxHashMap<*const PlanNode, usize>,
    ) -> usize {
        if let Some(&height) = heights.get(&Arc::as_ptr(node)) {
            return height;
        }
        let height = node.children.iter().map(|child| self.add(plan, child, heights) + 1).max().unwrap_or(0);
        heights.insert(Arc::as_ptr(node), height);
        self.parents.extend(node.children.iter().map(|child| (Arc::as_ptr(child), node)));
        // A reused exchange repeats the metrics of the original below it.
        if node.operator() != "ReusedExchange" {
            self.owners.extend(node.metrics.iter().map(|metric| (metric.id, Owner { plan, node, height })));
        }
        height
    }

    /// The node that an accumulator belongs to, and the newest plan that holds it.
    pub fn node_of(&self, accumulator: u64) -> Option<(&'a Plan, &'a Arc<PlanNode>)> {
        self.owners.get(&accumulator).map(|owner| (owner.plan, owner.node))
    }

    /// What a stage ran, or nothing for RDD code and for tasks that updated no SQL metric.
    pub fn stage_plan(&self, stage: &Stage) -> Option<StagePlan<'a>> {
        let owners = stage.accumulators.iter().filter_map(|(id, _)| self.owners.get(id));
        let Owner { plan, node, .. } = *owners.max_by_key(|owner| (!owner.node.is_wrapper(), owner.height))?;
        let updated = |metric| node.metric_id(metric).is_some_and(|id| stage.accumulator(id).is_some());
        let is_written = is_exchange(node) && (updated(Metric::DataSize) || updated(Metric::RecordsWritten));
        let (root, writes_root) = if is_written { (node, true) } else { self.climb(node, stage) };
        Some(StagePlan::down_from(root, writes_root, plan, stage))
    }

    /// What a stage would run on the rows of the exchange with this accumulator. Failed tasks update no SQL metric,
    /// so this is all that can be said of a stage in which none passed.
    pub fn reader_plan(&self, stage: &Stage, accumulator: u64) -> Option<StagePlan<'a>> {
        let (plan, mut root) = self.node_of(accumulator)?;
        let mut writes_root = false;
        while let Some(&parent) = self.parents.get(&Arc::as_ptr(root)).filter(|_| !writes_root) {
            writes_root = is_exchange(parent) && stage.writes_shuffle;
            if is_exchange(parent) && !writes_root || parent.operator() == "InMemoryTableScan" {
                break;
            }
            root = parent;
        }
        Some(StagePlan::down_from(root, writes_root, plan, stage))
    }

    /// Goes up through nodes whose tasks report nothing, such as a union, or a window before Spark 3.4.
    /// Gives the last one, and whether it is an exchange that the stage writes.
    fn climb(&self, mut node: &'a Arc<PlanNode>, stage: &Stage) -> (&'a Arc<PlanNode>, bool) {
        let mut top = node;
        while let Some(&parent) = self.parents.get(&Arc::as_ptr(node)) {
            if is_exchange(parent) {
                // A stage that wrote no rows updates none of its exchange's metrics.
                let is_written = stage.writes_shuffle && !parent.name.contains("Broadcast");
                return if is_written { (parent, true) } else { (top, false) };
            }
            if !parent.is_wrapper() {
                if !parent.metrics.is_empty() && !SHUFFLE_READERS.contains(&parent.operator()) {
                    break;
                }
                top = parent;
            }
            node = parent;
        }
        (top, false)
    }

    /// A name for a stage: its SQL operators, or else its RDD operations, in the order that rows pass them.
    /// Steps that only pass rows on are left out, and so are repeats, table names and paths.
    pub fn operators(&self, stage: &Stage) -> Vec<&'a str> {
        const PLUMBING: [&str; 6] =
            ["Project", "Filter", "ColumnarToRow", "CoalesceBatches", "WholeStageCodegen", "Execute"];
        let mut names: Vec<&str> = match self.stage_plan(stage) {
            Some(StagePlan { nodes, root, .. }) => {
                let steps = nodes.into_iter().filter(|node| !is_exchange(node) || Arc::ptr_eq(node, root));
                steps.map(|node| node.operator()).collect()
            }
            None => {
                let scopes = stage.rdd_ids.iter().filter_map(|id| self.observed.rdds.get(id)?.scope.as_deref());
                scopes.filter_map(|scope| scope.split([' ', '(', '\n']).next()).collect()
            }
        };
        let is_plumbing = |name: &str| PLUMBING.iter().chain(&SHUFFLE_READERS).any(|plain| name.ends_with(plain));
        names.retain(|name| is_name(name) && !is_plumbing(name));
        names.dedup();
        names
    }
}

impl<'a> StagePlan<'a> {
    fn down_from(root: &'a Arc<PlanNode>, writes_root: bool, plan: &'a Plan, stage: &Stage) -> Self {
        let mut descent = Descent { stage, seen: FxHashSet::default(), nodes: Vec::new() };
        descent.visit(root, writes_root);
        Self { plan, root, writes_root, nodes: descent.nodes }
    }
}

struct Descent<'a, 's> {
    stage: &'s Stage,
    /// Shared subtrees are entered once, which keeps the walk as small as the plan.
    seen: FxHashSet<*const PlanNode>,
    nodes: Vec<&'a Arc<PlanNode>>,
}

impl<'a> Descent<'a, '_> {
    fn visit(&mut self, node: &'a Arc<PlanNode>, is_written: bool) {
        let is_input = is_exchange(node) && !is_written;
        if !is_input && self.seen.insert(Arc::as_ptr(node)) {
            let may_not_run = matches!(node.operator(), "Union" | "InMemoryTableScan");
            for child in &node.children {
                let is_subquery = child.operator().contains("Subquery");
                if !is_subquery && (!may_not_run || self.ran(child)) {
                    self.visit(child, false);
                }
            }
        }
        if !node.is_wrapper() {
            self.nodes.push(node);
        }
    }

    /// Whether the stage updated a metric of the nearest nodes that have any.
    fn ran(&self, node: &PlanNode) -> bool {
        node.metrics.iter().any(|metric| self.stage.accumulator(metric.id).is_some())
            || (node.metrics.is_empty() || !is_exchange(node)) && node.children.iter().any(|child| self.ran(child))
    }
}
