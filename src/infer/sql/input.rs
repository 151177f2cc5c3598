//! Where a stage's rows come from: scans, exchanges and caches, and the unions and coalesces that deal them to tasks.

use super::{
    Edge, measure, ran,
    role::{Role, below, inputs, role},
    rows, tables,
};
use crate::{
    eventlog::{Metric, PlanNode, Rdd},
    infer::{
        cache,
        draft::Draft,
        flow::Flow,
        log::StageLog,
        rdd::{self, ShuffleKind, shuffle_kind},
        run::LoggedRun,
        shuffle::{self, Read},
        source::{self, Files},
        stats::{self, count, ratio},
    },
    operators::{Unary, Window},
    scenario::job::{DataId, Operator},
};

/// The start of a cached plan that is sure to be in the name of its RDD.
const NAMED_PREFIX: usize = 24;

/// The rows of a leaf.
pub fn scan(draft: &mut Draft<'_>, run: &LoggedRun<'_>, node: &PlanNode) -> Flow {
    let counted = run.metric(node, Metric::OutputRows).filter(|rows| stats::sum(rows) > 0.0);
    let rows = counted.unwrap_or_else(|| run.each(|task| task.input_records));
    let each = draft.plans.columns.row_size(node).likely;
    // A range exchange runs its input twice, first to sample it.
    let id = node.metric_id(Metric::OutputRows).filter(|_| run.is_whole());
    let total = run.whole(&rows).max(run.partitions as f64);
    let same = |data: &DataId| draft.job[*data].rows == Some(count(total));
    let mut flow = match id.and_then(|id| draft.by_accumulator.get(&id).copied()).filter(same) {
        Some(data) => Flow::new(&mut draft.job, Operator::Scan(data), total, each),
        None => {
            let on_driver = |metric| draft.observed.last_on_driver(node, metric).filter(|value| *value > 0);
            let files = on_driver(Metric::FilesSize).zip(on_driver(Metric::FilesRead));
            source::add(draft, run, &rows, each, files.map(|(bytes, count)| Files { bytes, count }))
        }
    };
    if let Some(data) = draft.job[flow.top].source() {
        draft.job[data].table = tables::name(node).map(str::to_owned);
        draft.by_accumulator.extend(id.map(|id| (id, data)));
    }
    flow.found.reads_files = !matches!(node.operator(), "Range" | "LocalTableScan");
    flow
}

/// The rows that are read from an exchange, through AQE's `reader` if there is one.
pub fn exchange(draft: &mut Draft<'_>, log: &StageLog<'_>, exchange: &PlanNode, reader: Option<&PlanNode>) -> Flow {
    let (run, driver) = (&log.run, &draft.observed.driver_metrics);
    let on_driver = |node: &PlanNode, metric| {
        driver.get(&node.metric_id(metric)?).map(|values| values.iter().map(|value| *value as f64).sum::<f64>())
    };
    let was_split =
        |node: &PlanNode| on_driver(node, Metric::SkewedPartitions) > Some(0.0) || node.description.contains("skewed");
    let any_split = log.nodes.iter().any(|node| role(node) == Role::AdaptiveRead && was_split(node));
    let total = |metric| run.metric_sum(exchange, metric).unwrap_or(0.0);
    // A stage may read one exchange several times, which all add to its metrics.
    let written = draft.shuffles.of_exchange(exchange).map_or(&[][..], |writer| draft.shuffles.outputs(writer));
    let readings = ratio(total(Metric::RecordsRead), written.iter().map(|output| output.rows).sum()).round();
    let readings = if any_split { 1.0 } else { readings.max(1.0) };
    let bytes = (total(Metric::LocalBytesRead) + total(Metric::RemoteBytesRead)) / readings;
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
    shuffle::read(draft, log, draft.shuffles.of_exchange(exchange), &read).unwrap_or_else(|| {
        let each = draft.plans.columns.row_size(exchange).likely;
        source::add(draft, run, &read.rows, each, None)
    })
}

/// The second half of a limit, which gathers each task's first rows in one partition.
pub fn hidden_shuffle(draft: &mut Draft<'_>, log: &StageLog<'_>, node: &PlanNode) -> Flow {
    let rdds = draft.observed.rdds_of(log.run.stage());
    let parent = rdds.filter(|rdd| shuffle_kind(rdd).is_some()).find_map(|rdd| rdd.parents.first());
    let writer = parent.and_then(|parent| draft.shuffles.of_rdd(*parent));
    rdd::shuffled(draft, log, writer, log.run.partitions).unwrap_or_else(|| scan(draft, &log.run, node))
}

pub fn cache_scan<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
    let cached = inputs(node).next().map(|child| &**child);
    let words = cached.map_or("", |plan| &below(plan, &[Role::Wrapper]).description);
    // A cached DataFrame's RDD is named after its table, or else after the start of its plan.
    let start = node.name.strip_prefix("Scan ").map_or(&words[..words.floor_char_boundary(NAMED_PREFIX)], str::trim);
    let place = edge.caches.iter().position(|rdd| rdd.name.contains(start)).unwrap_or(0);
    let found = (place < edge.caches.len()).then(|| edge.caches.remove(place));
    let Some((rdd, level)) = found.and_then(|rdd| Some((rdd, log.level_of(rdd)?))) else {
        return scan(draft, &log.run, node);
    };
    cache::rows(draft, &log.run, rdd, level, |draft| match cached.filter(|plan| ran(&log.run, plan)) {
        Some(plan) => {
            let mut flow = rows(draft, log, plan, &mut Edge::below(log, rdd));
            measure(draft, plan, &mut flow);
            flow
        }
        None => rdd_below(draft, log, rdd, node),
    })
}

/// What a cache is computed from, where its plan's metrics do not say.
fn rdd_below<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, cache: &'a Rdd, scan: &PlanNode) -> Flow {
    let mut flow = match log.run.parents(cache)[..] {
        [parent] => rdd::rows(draft, log, parent),
        _ => source::plain(draft, &log.run),
    };
    flow.rows = log.run.output_rows(scan).unwrap_or(flow.rows);
    flow.row_size = draft.plans.columns.row_size(scan);
    flow
}

pub fn union<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
    let run = &log.run;
    let mut ran: Vec<_> = inputs(node).filter(|child| role(node) == Role::CoGroup || ran(run, child)).collect();
    let side_by_side = run.rdds.values().all(|rdd| &*rdd.name != "UnionRDD");
    if ran.len() > 1 && !side_by_side {
        ran.clear();
    }
    let flows = ran.into_iter().map(|child| rows(draft, log, child, edge)).collect();
    Flow::chained(&mut draft.job, flows).unwrap_or_else(|| merged(draft, run, node))
}

pub fn coalesce<'a>(
    draft: &mut Draft<'a>,
    log: &StageLog<'a>,
    node: &'a PlanNode,
    child: &'a PlanNode,
    edge: &mut Edge<'a>,
) -> Flow {
    let is_plain = |rdd: &&Rdd| shuffle_kind(rdd).is_none() && log.level_of(rdd).is_none();
    if log.run.rdds.values().all(is_plain) && log.run.peak() == 0.0 {
        return merged(draft, &log.run, node);
    }
    let mut flow = rows(draft, log, child, edge);
    flow.assume("a task for each partition below its coalesce");
    flow
}

/// Each task of a cartesian product buffers one partition of the right side, as a window does one group.
pub fn cartesian(draft: &mut Draft<'_>, log: &StageLog<'_>, node: &PlanNode) -> Flow {
    let Some(right) = inputs(node).nth(1) else { return merged(draft, &log.run, node) };
    let mut flow = merged(draft, &log.run, right);
    flow.row_size = draft.plans.columns.row_size(right);
    flow.expose_bounds();
    let buffer = Window { keys: Some(count(log.run.partitions as f64)), group_rows: None, presorted: Some(true) };
    flow.apply(&mut draft.job, Unary::Window(buffer));
    flow.assume("that no setting moves the task count of its cartesian product");
    flow
}

/// All that lies below a node, as one input with a split for each task.
pub fn merged(draft: &mut Draft<'_>, run: &LoggedRun<'_>, node: &PlanNode) -> Flow {
    let mut flow = source::plain(draft, run);
    flow.rows = rows_of(run, node).unwrap_or(flow.rows);
    flow
}

/// The rows of a node, from the nearest nodes that count them.
fn rows_of(run: &LoggedRun<'_>, node: &PlanNode) -> Option<f64> {
    let read = || run.metric_sum(node, Metric::RecordsRead).map(|rows| run.scaled(rows));
    let from_below = || inputs(node).filter_map(|child| rows_of(run, child)).reduce(|all, rows| all + rows);
    run.output_rows(node).or_else(|| if role(node) == Role::Exchange { read() } else { from_below() })
}
