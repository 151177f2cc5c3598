//! Where a stage's rows come from: scans, exchanges and caches, and the unions and coalesces that deal them to tasks.

use super::{
    Edge,
    role::{Role, below, inputs, role},
};
use crate::{
    eventlog::{Metric, PlanNode, Rdd},
    infer::{
        flow::Flow,
        rdd::{ShuffleKind, shuffle_kind},
        shuffle::Read,
        stage::Reading,
        stats::{self, count, ratio},
    },
};

impl<'a> Reading<'_, 'a> {
    /// The rows of a leaf.
    pub(super) fn scan(&mut self, node: &PlanNode) -> Flow {
        let (run, driver) = (self.run, &self.draft.observed.driver_metrics);
        let last = |metric| driver.get(&node.metric_id(metric)?)?.last().copied().filter(|value| *value > 0);
        let files = last(Metric::FilesSize).zip(last(Metric::FilesRead));
        let counted = run.metric(node, Metric::OutputRows).filter(|rows| stats::sum(rows) > 0.0);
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

    /// The rows that are read from an exchange, through AQE's `reader` if there is one.
    pub(super) fn exchange(&mut self, exchange: &PlanNode, reader: Option<&PlanNode>) -> Flow {
        let (run, driver) = (self.run, &self.draft.observed.driver_metrics);
        let on_driver = |node: &PlanNode, metric| {
            driver.get(&node.metric_id(metric)?).map(|values| values.iter().map(|value| *value as f64).sum::<f64>())
        };
        let was_split = |node: &PlanNode| {
            on_driver(node, Metric::SkewedPartitions) > Some(0.0) || node.description.contains("skewed")
        };
        let any_split = self.nodes().any(|node| role(node) == Role::AdaptiveRead && was_split(node));
        let total = |metric| run.metric_sum(exchange, metric).unwrap_or(0.0);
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
    pub(super) fn hidden_shuffle(&mut self, node: &PlanNode) -> Flow {
        let rdds = self.draft.observed.rdds_of(self.run.stage());
        let parent = rdds.filter(|rdd| shuffle_kind(rdd).is_some()).find_map(|rdd| rdd.parents.first());
        let writer = parent.and_then(|parent| self.draft.shuffles.of_rdd(*parent));
        self.shuffled(writer, self.run.partitions).unwrap_or_else(|| self.scan(node))
    }

    pub(super) fn cache_scan(&mut self, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let cached = inputs(node).next().map(|child| &**child);
        let words = cached.map_or("", |plan| &below(plan, &[Role::Wrapper]).description);
        // A cached DataFrame's RDD is named after the start of its plan.
        let start = &words[..words.floor_char_boundary(24)];
        let place = edge.caches.iter().position(|rdd| rdd.name.contains(start)).unwrap_or(0);
        let found = (place < edge.caches.len()).then(|| edge.caches.remove(place));
        let Some((rdd, level)) = found.and_then(|rdd| Some((rdd, self.level_of(rdd)?))) else {
            return self.scan(node);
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

    pub(super) fn union(&mut self, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let ran: Vec<_> = inputs(node).filter(|child| role(node) == Role::CoGroup || self.ran(child)).collect();
        let side_by_side = self.run.rdds.values().all(|rdd| &*rdd.name != "UnionRDD");
        if ran.is_empty() || ran.len() > 1 && !side_by_side {
            return self.merged(node);
        }
        let flows = ran.into_iter().map(|child| self.node(child, edge));
        flows.reduce(Flow::chain).unwrap_or_else(|| self.merged(node))
    }

    pub(super) fn coalesce(&mut self, node: &'a PlanNode, child: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let is_plain = |rdd: &&Rdd| shuffle_kind(rdd).is_none() && self.level_of(rdd).is_none();
        if self.run.rdds.values().all(is_plain) && self.run.tasks().all(|task| task.peak_execution.is_zero()) {
            return self.merged(node);
        }
        self.assume("a task for each partition below its coalesce");
        self.node(child, edge)
    }

    /// All that lies below a node, as one input with a split for each task.
    pub(super) fn merged(&mut self, node: &PlanNode) -> Flow {
        let mut flow = self.plain_source();
        flow.rows = self.rows_of(node).unwrap_or(flow.rows);
        flow
    }

    /// The rows of a node, from the nearest nodes that count them.
    fn rows_of(&self, node: &PlanNode) -> Option<f64> {
        let read = || self.run.metric_sum(node, Metric::RecordsRead).map(|rows| self.run.scaled(rows));
        let from_below = || inputs(node).filter_map(|child| self.rows_of(child)).reduce(|all, rows| all + rows);
        self.run.output_rows(node).or_else(|| if role(node) == Role::Exchange { read() } else { from_below() })
    }
}
