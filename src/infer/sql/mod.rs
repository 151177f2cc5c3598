//! Demand from a stage's SQL plan.

mod aggregate;
mod columns;
mod join;
mod role;
pub mod text;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    flow::Flow,
    rdd::{ShuffleKind, is_sql, shuffle_kind},
    run::Run,
    shuffle::{Read, Shuffles},
    stage::Reading,
    stats::{self, count, ratio},
};
use crate::{
    eventlog::{Metric, Observed, PlanIndex, PlanNode, Rdd, StagePlan},
    scenario::format::{FileFormat, Operator, Output, Sort, Window},
};
use columns::{Columns, Type};
use role::{Role, below, inputs, role};

/// Rows of a window's group where the log shows nothing of them.
const ASSUMED_GROUP: f64 = 100.0;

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
            let data = run.metric(plan.root, Metric::DataSize).filter(|_| plan.writes_root).unwrap_or_default();
            let each = ratio(stats::sum(&data), stats::sum(&run.each(|task| task.shuffle_write_records)));
            exchanges.extend((each > 0.0 && role(plan.root) == Role::Exchange).then_some((&**plan.root, each)));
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

    /// The part of a plan that a run ran.
    pub fn of(&mut self, run: &Run<'a>, shuffles: &Shuffles) -> Option<StagePlan<'a>> {
        let by_input = || {
            let parents = run.stage().rdd_ids.iter().filter_map(|id| run.rdds.get(id)).flat_map(|rdd| &rdd.parents);
            let exchange =
                parents.filter(|id| !run.rdds.contains_key(id)).find_map(|id| shuffles.exchange(shuffles.of_rdd(*id)?));
            self.index.reader_plan(run.stage(), exchange?)
        };
        let plan = self.logged(run).or_else(|| (run.len() == 0).then(by_input).flatten())?;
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
    /// Names what the model cannot see into. A plan that has any is not read further.
    pub fn check_plan(&mut self) {
        let nodes = self.plan.as_ref().map(|plan| plan.nodes.clone()).unwrap_or_default();
        for node in &nodes {
            self.facts.runs_python |= role::runs_python(node);
            self.facts.runs_user_code |= role::runs_user_code(node);
            if role(node) == Role::Unknown {
                self.cannot_model(node.operator());
            }
        }
        let scopes =
            self.draft.observed.rdds_of(self.run.stage()).filter_map(|rdd| rdd.scope.as_deref()?.split(' ').next());
        for scope in scopes.filter(|scope| {
            nodes.is_empty() && ["Gpu", "Photon", "Comet"].iter().any(|engine| scope.starts_with(engine))
        }) {
            self.cannot_model(scope);
        }
        // Another engine's exchanges and joins say nothing of Spark's memory; one strange node among Spark's is passed over.
        let is_foreign = |node: &&std::sync::Arc<PlanNode>| role(node) == Role::Unknown && inputs(node).count() != 1;
        self.plan_is_read = nodes
            .iter()
            .any(|node| is_foreign(&node) || role(node) == Role::Unknown && node.operator().contains("Exchange"));
        if self.plan_is_read {
            self.plan = None;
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

    fn note_output(&mut self, root: &PlanNode) {
        let command = below(root, &[Role::Wrapper]).description.to_lowercase();
        let format = [(", parquet,", FileFormat::Parquet), (", orc,", FileFormat::Orc)]
            .into_iter()
            .find(|(name, _)| command.contains(name));
        if self.run.tasks().any(|task| !task.output_bytes.is_zero()) {
            self.stage.output = format.map(|(_, format)| Output { format, open_files: None });
        }
    }

    fn node(&mut self, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let first = inputs(node).next().map(|child| &**child);
        let mut flow = match (role(node), first) {
            (Role::Exchange, _) => return self.exchange(node, None),
            (Role::AdaptiveRead, Some(child)) => return self.exchange(below(child, &[Role::Wrapper]), Some(node)),
            (Role::CacheScan, _) => self.cache_scan(node, edge),
            (Role::RddScan, _) if !edge.others.is_empty() => self.rdd(edge.others.remove(0)),
            (Role::Broadcast, _) | (_, None) => return self.scan(node, node),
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

    /// Gives a flow the row size of the node that it has reached, before an operator holds its rows.
    fn measure(&mut self, node: &PlanNode, flow: &mut Flow) {
        // Rows that come straight from a shuffle were measured there.
        let source = below(node, &[Role::Wrapper, Role::AdaptiveRead, Role::Sort]);
        if role(source) != Role::Exchange {
            let (size, is_known) = self.draft.plans.columns.row_size(node);
            (flow.row_size, flow.is_guessed) = (size.max(8.0), flow.is_guessed && !is_known || !is_known);
        }
    }

    /// Whether this run's tasks updated the nearest nodes that count anything.
    fn ran(&self, node: &PlanNode) -> bool {
        self.run.touched(node)
            || !matches!(role(node), Role::Exchange | Role::Broadcast) && inputs(node).any(|child| self.ran(child))
    }

    /// The input of `node`, whose rows `counter` counts.
    fn scan(&mut self, node: &PlanNode, counter: &PlanNode) -> Flow {
        let (run, driver) = (self.run, &self.draft.observed.driver_metrics);
        let last = |metric| driver.get(&node.metric_id(metric)?)?.last().copied().filter(|value| *value > 0);
        let files = last(Metric::FilesSize).zip(last(Metric::FilesRead));
        let counted = run.metric(counter, Metric::OutputRows).filter(|rows| stats::sum(rows) > 0.0);
        let rows = counted.unwrap_or_else(|| run.each(|task| task.input_records));
        self.reads_files |= !matches!(node.operator(), "Range" | "LocalTableScan");
        let (each, _) = self.draft.plans.columns.row_size(node);
        // A range exchange runs its input twice, first to sample it.
        let id = node.metric_id(Metric::OutputRows).filter(|_| run.is_whole());
        let total = run.whole(&rows).max(run.partitions as f64);
        let same = |name: &&String| self.draft.data.get(*name).is_some_and(|known| known.rows == Some(count(total)));
        if let Some(name) = id.and_then(|id| self.draft.by_accumulator.get(&id)).filter(same) {
            return Flow::new(name.clone(), false, total, each);
        }
        let flow = self.source(&rows, each, files);
        self.draft.by_accumulator.extend(id.map(|id| (id, flow.inputs[0].name.clone())));
        flow
    }

    fn exchange(&mut self, exchange: &PlanNode, reader: Option<&PlanNode>) -> Flow {
        let (run, driver) = (self.run, &self.draft.observed.driver_metrics);
        let on_driver = |node: &PlanNode, metric| {
            driver.get(&node.metric_id(metric)?).map(|values| values.iter().sum::<u64>() as f64)
        };
        let was_split = |node: &PlanNode| {
            on_driver(node, Metric::SkewedPartitions) > Some(0.0) || node.description.contains("skewed")
        };
        let any_split = self
            .plan
            .iter()
            .flat_map(|plan| &plan.nodes)
            .any(|node| role(node) == Role::AdaptiveRead && was_split(node));
        let total = |metric| run.metric(exchange, metric).map_or(0.0, |each| stats::sum(&each));
        let bytes = total(Metric::LocalBytesRead) + total(Metric::RemoteBytesRead);
        let own = run.metric(exchange, Metric::RecordsRead).filter(|rows| stats::sum(rows) > 0.0);
        let shuffled = run.rdds.values().filter(|rdd| shuffle_kind(rdd) == Some(ShuffleKind::Sql));
        let read = Read {
            rows: own.unwrap_or_else(|| run.each(|task| task.shuffle_read_records)),
            partitions: shuffled.map(|rdd| rdd.partitions as usize).max().unwrap_or(run.partitions),
            is_local: reader.is_some_and(|reader| reader.description.contains("local")),
            was_split: any_split.then(|| reader.is_some_and(was_split)),
            estimate: reader
                .and_then(|reader| on_driver(reader, Metric::PartitionDataSize))
                .filter(|_| run.is_whole())
                .map(|all| ratio(all, bytes)),
        };
        match self.read_shuffle(self.draft.shuffles.of_exchange(exchange), &read) {
            Some(flow) => flow,
            None => {
                let (each, _) = self.draft.plans.columns.row_size(exchange);
                self.source(&read.rows, each, None)
            }
        }
    }

    /// The second half of a limit, which gathers each task's first rows in one partition.
    fn hidden_shuffle(&mut self, node: &PlanNode) -> Flow {
        let rdds = self.draft.observed.rdds_of(self.run.stage());
        let parent = rdds.filter(|rdd| shuffle_kind(rdd).is_some()).find_map(|rdd| rdd.parents.first());
        let writer = parent.and_then(|parent| self.draft.shuffles.of_rdd(*parent));
        self.shuffled(writer, self.run.partitions).unwrap_or_else(|| self.scan(node, node))
    }

    fn cache_scan(&mut self, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let cached = inputs(node).next().map(|child| &**child);
        let words = cached.map_or("", |plan| &below(plan, &[Role::Wrapper]).description);
        let start = &words[..words.floor_char_boundary(24)];
        let place = edge.caches.iter().position(|rdd| rdd.name.contains(start)).unwrap_or(0);
        let found = (place < edge.caches.len()).then(|| edge.caches.remove(place));
        let Some((rdd, level)) = found.and_then(|rdd| Some((rdd, self.level_of(rdd)?))) else {
            return self.scan(node, node);
        };
        self.cache(rdd, level, |reading| match cached.filter(|plan| reading.ran(plan)) {
            Some(plan) => {
                let mut flow = reading.node(plan, &mut reading.edge(rdd));
                let was_guessed = flow.is_guessed;
                reading.measure(plan, &mut flow);
                flow.is_guessed = was_guessed;
                flow
            }
            None => reading.rdd_below(rdd, node),
        })
    }

    /// What a cache is computed from, where its plan's metrics do not say.
    fn rdd_below(&mut self, cache: &'a Rdd, scan: &PlanNode) -> Flow {
        let mut flow = match self.run.parents(cache)[..] {
            [parent] => self.rdd(parent),
            _ => self.plain_source(),
        };
        flow.rows = self.run.output_rows(scan).unwrap_or(flow.rows);
        flow.row_size = self.draft.plans.columns.row_size(scan).0;
        flow
    }

    fn union(&mut self, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let ran: Vec<_> = inputs(node).filter(|child| role(node) == Role::CoGroup || self.ran(child)).collect();
        let side_by_side = self.run.rdds.values().all(|rdd| &*rdd.name != "UnionRDD");
        if ran.is_empty() || ran.len() > 1 && !side_by_side {
            return self.merged(node);
        }
        let flows = ran.into_iter().map(|child| self.node(child, edge));
        flows.reduce(Flow::chain).unwrap_or_else(|| self.merged(node))
    }

    fn coalesce(&mut self, node: &'a PlanNode, child: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let is_plain = |rdd: &&Rdd| shuffle_kind(rdd).is_none() && self.level_of(rdd).is_none();
        if self.run.rdds.values().all(|rdd| is_plain(rdd)) && self.run.tasks().all(|task| task.peak_execution.is_zero())
        {
            return self.merged(node);
        }
        self.assume("a task for each partition below its coalesce");
        self.node(child, edge)
    }

    /// All that lies below a node, as one input with a split for each task.
    fn merged(&mut self, node: &PlanNode) -> Flow {
        let mut flow = self.plain_source();
        flow.rows = self.rows_of(node).unwrap_or(flow.rows);
        flow
    }

    /// The rows of a node, from the nearest nodes that count them.
    fn rows_of(&self, node: &PlanNode) -> Option<f64> {
        let read = || self.run.metric(node, Metric::RecordsRead).map(|rows| self.run.whole(&rows));
        let from_below = || inputs(node).filter_map(|child| self.rows_of(child)).reduce(|all, rows| all + rows);
        self.run.output_rows(node).or_else(|| if role(node) == Role::Exchange { read() } else { from_below() })
    }

    fn sort(&mut self, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
        self.measure(child, flow);
        let keys = text::lists(&node.description).into_iter().next().unwrap_or_default();
        let radix = match keys[..] {
            [key] => {
                let expression =
                    key.rsplit_once(" ASC").or(key.rsplit_once(" DESC")).map_or(key, |(expression, _)| expression);
                self.draft.plans.columns.expression_type(expression)
            }
            _ => Type::Variable,
        };
        if radix == Type::Unknown {
            self.assume("that its sort key is of a fixed width");
        }
        flow.push(Operator::Sort(Sort { radix: matches!(radix, Type::Variable | Type::WideDecimal).then_some(false) }));
    }

    fn window(&mut self, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
        let is_sorted_here =
            flow.operators.pop_if(|last| *last == Operator::Sort(Sort { radix: Some(false) })).is_some();
        let follows_sort = matches!(flow.operators.last(), Some(Operator::Sort(_)));
        if is_sorted_here && matches!(flow.operators.last(), Some(Operator::Window(_))) {
            flow.operators.push(Operator::Sort(Sort { radix: Some(false) }));
        }
        self.measure(child, flow);
        let lists = text::lists(&node.description);
        let is_global = self.run.partitions == 1
            && lists.len() < 3
            && self.plan.iter().flat_map(|plan| &plan.nodes).any(|node| node.description.contains("SinglePartition"));
        let keys = if is_global { 1.0 } else { (flow.rows / self.group_rows()).max(1.0) };
        flow.push(Operator::Window(Window {
            keys: Some(count(keys)),
            presorted: (!is_sorted_here && !follows_sort).then_some(true),
        }));
    }

    /// Groups fall into partitions at random, so the variance of tasks' rows over their mean is a typical row's group.
    fn group_rows(&mut self) -> f64 {
        self.assume("the size of its window's groups");
        let rows = self.run.each(|task| task.shuffle_read_records);
        let median = stats::median(&rows);
        let rest: Vec<_> = rows
            .iter()
            .map(|rows| if *rows > crate::fitted::HEAVY_PARTITION * median { median } else { *rows })
            .collect();
        let is_packed = self.plan.iter().flat_map(|plan| &plan.nodes).any(|node| role(node) == Role::AdaptiveRead);
        if is_packed || rows.len() < 2 {
            ASSUMED_GROUP
        } else {
            ratio(stats::variance(&rest), stats::mean(&rest)).max(1.0)
        }
    }
}
