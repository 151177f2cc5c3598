//! Demand from a stage's RDDs. They have no plan: their classes and scopes say what a task holds.

use super::{
    cache,
    draft::Draft,
    flow::Flow,
    keys::key_space,
    log::StageLog,
    run::LoggedRun,
    shuffle::{self, Read},
    source, sql,
    stats::{self, count, figure, ratio, row_size},
};
use crate::{
    eventlog::{Rdd, Task},
    fitted::{
        self,
        import::{EVEN_OBJECTS, MOST_LISTED, MOST_RDDS, SAMPLED_OBJECTS, UNSEEN_ROW},
    },
    operators::{Collection, Keeps, Unary},
    scenario::{
        format::{Figure, Known, Records},
        job::Dataset,
    },
    units::Bounded,
};

/// What reading a shuffle does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShuffleKind {
    Sql,
    Group,
    Cogroup,
    Combine,
    Sort,
    SortWithinPartitions,
    Repartition,
    /// Holds nothing that Spark manages.
    Plain,
}

pub fn shuffle_kind(rdd: &Rdd) -> Option<ShuffleKind> {
    let scope = rdd.scope.as_deref().unwrap_or_default();
    // A cached RDD can have a name of the application's choosing, and then only its scope tells.
    let is_shuffled = &*rdd.name == "ShuffledRDD" || !rdd.name.ends_with("RDD");
    Some(match (&*rdd.name, scope) {
        ("CoGroupedRDD", _) => ShuffleKind::Cogroup,
        ("SubtractedRDD", _) => ShuffleKind::Plain,
        (name, _) if name.starts_with("Shuffled") && name != "ShuffledRDD" => ShuffleKind::Sql,
        _ if !is_shuffled => return None,
        (_, "groupByKey" | "groupBy") => ShuffleKind::Group,
        (_, "sortByKey" | "sortBy") => ShuffleKind::Sort,
        (_, "repartitionAndSortWithinPartitions") => ShuffleKind::SortWithinPartitions,
        (_, "repartition" | "coalesce") => ShuffleKind::Repartition,
        (_, "distinct" | "treeAggregate" | "treeReduce" | "countByValue") => ShuffleKind::Combine,
        _ if scope.contains("ByKey") => ShuffleKind::Combine,
        ("ShuffledRDD", _) | (_, "partitionBy") => ShuffleKind::Plain,
        _ => return None,
    })
}

/// Whether a SQL operator made it. Their scopes are named as classes, and RDD operations as methods.
pub fn is_sql(rdd: &Rdd) -> bool {
    match rdd.scope.as_deref() {
        Some(scope) => scope.starts_with(char::is_uppercase) || scope.ends_with("Internal"),
        None => !rdd.level.is_cached() && !is_python(rdd),
    }
}

fn is_python(rdd: &Rdd) -> bool {
    matches!(&*rdd.name, "PythonRDD" | "PairwiseRDD")
}

/// The rows of an RDD in this stage.
pub fn rows<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, rdd: &'a Rdd) -> Flow {
    if log.rdds_met.replace(log.rdds_met.get() + 1) >= MOST_RDDS {
        return source::plain(draft, &log.run);
    }
    match log.level_of(rdd) {
        Some(level) => cache::rows(draft, &log.run, rdd, level, |draft| computed(draft, log, rdd)),
        None => computed(draft, log, rdd),
    }
}

fn computed<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, rdd: &'a Rdd) -> Flow {
    if let Some(flow) = is_sql(rdd).then(|| sql::planned(draft, log, rdd)).flatten() {
        return flow;
    }
    let mut flow = from_parents(draft, log, rdd);
    let in_query = draft.observed.sql_of(log.run.stage()).is_some();
    flow.found.runs_python |= is_python(rdd);
    flow.found.runs_user_code |= !in_query && (!is_sql(rdd) || rdd.scope.is_none());
    flow
}

fn from_parents<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, rdd: &'a Rdd) -> Flow {
    let run = &log.run;
    // The early releases name no parents, but the stage still names the RDDs that it caches.
    if rdd.parents.is_empty() {
        let cached = run.stage().cached.iter().rfind(|(id, _)| *id < rdd.id).and_then(|(id, _)| run.rdds.get(id));
        return match cached.filter(|_| !run.names_parents()) {
            Some(cached) => rows(draft, log, cached),
            None => leaf(draft, log),
        };
    }
    let narrow = run.parents(rdd);
    if let ("UnionRDD", [branch]) = (&*rdd.name, &narrow[..]) {
        return rows(draft, log, branch);
    }
    if narrow.iter().any(|parent| parent.partitions != rdd.partitions) {
        return regrouped(draft, log, &narrow);
    }
    let mut flows = Vec::new();
    for id in &rdd.parents {
        flows.extend(match run.rdds.get(id) {
            Some(parent) => Some(rows(draft, log, parent)),
            None => shuffled(draft, log, draft.shuffles.of_rdd(*id), rdd.partitions as usize),
        });
    }
    let Some(mut flow) = Flow::chained(&mut draft.job, flows) else { return source::plain(draft, run) };
    collect(draft, log, rdd, &mut flow);
    flow
}

/// Where a coalesce, union or cartesian product gives each task other partitions than its own.
fn regrouped<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, parents: &[&'a Rdd]) -> Flow {
    let holds = |rdd: &&Rdd| {
        log.level_of(rdd).is_some() || shuffle_kind(rdd).is_some_and(|kind| kind != ShuffleKind::Repartition)
    };
    match parents {
        [only] if log.run.rdds.values().filter(|rdd| rdd.id <= only.id).any(holds) => {
            let mut flow = rows(draft, log, only);
            flow.assume("a task for each partition below its coalesce");
            flow
        }
        _ => source::plain(draft, &log.run),
    }
}

/// An RDD with no parents: files, a collection, or in the early releases a shuffle.
pub fn leaf(draft: &mut Draft<'_>, log: &StageLog<'_>) -> Flow {
    let run = &log.run;
    let reads_shuffle = run.tasks().any(|task| !task.shuffle_read_bytes.is_zero());
    let writers = if reads_shuffle && !run.names_parents() { &run.stage().parents[..] } else { &[] };
    let flows = writers.iter().filter_map(|writer| shuffled(draft, log, Some(*writer), run.partitions)).collect();
    Flow::chained(&mut draft.job, flows).unwrap_or_else(|| source::plain(draft, run))
}

/// The rows of the shuffle that the logged stage `writer` wrote, read into so many partitions.
pub fn shuffled(draft: &mut Draft<'_>, log: &StageLog<'_>, writer: Option<u32>, partitions: usize) -> Option<Flow> {
    let mut rows = log.run.each(|task| task.shuffle_read_records);
    if stats::sum(&rows) == 0.0 {
        rows = log.run.each(|task| task.shuffle_read_bytes.0);
    }
    shuffle::read(draft, log, writer, &Read { rows, partitions, ..Read::default() })
}

/// The map or sorter that the reader of a shuffle fills.
fn collect(draft: &mut Draft<'_>, log: &StageLog<'_>, rdd: &Rdd, flow: &mut Flow) {
    let run = &log.run;
    let mut collection = Collection::new(match shuffle_kind(rdd) {
        Some(ShuffleKind::Group | ShuffleKind::Cogroup) => Keeps::Groups,
        Some(ShuffleKind::Combine) => Keeps::Combiners,
        Some(ShuffleKind::Sort | ShuffleKind::SortWithinPartitions) => Keeps::Sorted,
        _ => return,
    });
    let (mut kept, share) = (flow.rows, reader_share(draft, log));
    if collection.keeps == Keeps::Combiners {
        kept = combined_keys(draft, run, rdd, flow, share);
        collection.keys = Some(count(kept));
    }
    // Tasks hold their part of the records, whichever inputs those come from.
    let read = run.each(|task| task.shuffle_read_records + task.input_records);
    let scale = ratio(kept, run.whole(&read));
    let held: Vec<_> = read.iter().map(|records| records * scale).collect();
    let packed = ratio(run.total(|task| task.shuffle_read_bytes.0), run.total(|task| task.shuffle_read_records));
    let sizes = object_sizes(run, &held, share, packed);
    let measured = |mean| figure(Bounded::around(mean, SAMPLED_OBJECTS), Known::Measured);
    collection.object_size = Some(sizes.mean.map_or_else(|| assumed_object_size(flow), measured));
    if run.is_whole() && sizes.each.len() <= MOST_LISTED && stats::spread(&sizes.each) > EVEN_OBJECTS {
        collection.object_sizes = sizes.each.into_iter().map(row_size).collect();
    }
    flow.apply(&mut draft.job, Unary::Collection(collection));
    flow.gives(kept, flow.row_size);
}

pub fn assumed_object_size(flow: &Flow) -> Figure {
    figure(UNSEEN_ROW.map(|factor| factor * flow.row_size.likely * fitted::OBJECT_EXPANSION), Known::Assumed)
}

/// The part of a task's peak that its reader holds, where its writer holds some too.
fn reader_share(draft: &Draft<'_>, log: &StageLog<'_>) -> f64 {
    let read = log.run.total(|task| task.shuffle_read_bytes.0);
    let written = log.run.total(|task| task.shuffle_write_bytes.0);
    if shuffle::writer_holds_memory(draft, log) && read + written > 0.0 { read / (read + written) } else { 1.0 }
}

/// No metric counts the keys that a reducer keeps, but each takes what it took in the map tasks.
fn combined_keys(draft: &Draft<'_>, run: &LoggedRun<'_>, rdd: &Rdd, flow: &mut Flow, share: f64) -> f64 {
    let (rows, writer) = (flow.rows, rdd.parents.first().and_then(|parent| draft.shuffles.of_rdd(*parent)));
    let Some(output) = writer.and_then(|writer| draft.shuffles.outputs(writer).first()) else { return rows };
    let fewest = (rows / output.map_tasks.max(1) as f64).min(rows);
    let held = run.total(|task| task.peak_execution.0.max(task.memory_spilled.0)) * share;
    flow.assume("its keys, from the memory that they took");
    let each = draft.job[output.data].object_size.filter(|each| each.0 > 0.0 && held > 0.0);
    each.map_or(rows, |each| (held / each.0).clamp(fewest, rows))
}

/// `SizeEstimator`'s bytes for a record, in tasks that kept `held` records of `packed` bytes each on disk.
fn object_sizes(run: &LoggedRun<'_>, held: &[f64], share: f64, packed: f64) -> ObjectSizes {
    // A task that spilled shows the size of the records that it wrote, and not of all.
    let measure = |(task, held): (Task, &f64)| match (task.memory_spilled.0 as f64, task.disk_spilled.0 as f64) {
        (0.0, _) => (task.peak_execution.0 as f64 * share, *held),
        (memory, disk) if disk > 0.0 && packed > 0.0 => (memory, disk / packed),
        (memory, _) => (memory, *held),
    };
    let measured: Vec<_> = run.tasks().zip(held).map(measure).collect();
    let seen = || measured.iter().filter(|(bytes, records)| *bytes > 0.0 && *records > 0.0);
    let mean = ratio(seen().map(|(bytes, _)| bytes).sum(), seen().map(|(_, records)| records).sum());
    if mean == 0.0 {
        return ObjectSizes { mean: None, each: Vec::new() };
    }
    let own = |(bytes, records): &(f64, f64)| Some(ratio(*bytes, *records)).filter(|each| *each > 0.0).unwrap_or(mean);
    ObjectSizes { mean: Some(mean), each: measured.iter().map(own).collect() }
}

/// What an RDD's shuffle writer holds.
pub fn size_writer(
    draft: &mut Draft<'_>,
    log: &StageLog<'_>,
    flow: &mut Flow,
    dataset: &mut Dataset,
    kind: ShuffleKind,
) {
    let run = &log.run;
    if !shuffle::writer_holds_memory(draft, log) || run.peak() == 0.0 && kind != ShuffleKind::Combine {
        return;
    }
    let written = run.each(|task| task.shuffle_write_records);
    if kind != ShuffleKind::Combine && !flow.holds_memory && run.tasks().all(|task| is_paged(task.peak_execution.0)) {
        dataset.records = Some(Records::Primitives);
        return;
    }
    let share = if flow.holds_memory { 1.0 - reader_share(draft, log) } else { 1.0 };
    let packed = ratio(run.total(|task| task.shuffle_write_bytes.0), run.whole(&written));
    dataset.object_size = object_sizes(run, &written, share, packed).mean.map(row_size);
    if kind == ShuffleKind::Combine {
        let kept = run.whole(&written);
        if is_tree_step(draft, run) {
            flow.rows = kept;
        }
        let scale = ratio(flow.rows.max(kept), stats::sum(&written));
        let rows: Vec<_> = written.iter().map(|records| records * scale * ratio(stats::sum(&written), kept)).collect();
        let space = key_space(&rows, 1.0, stats::sum(&written), None);
        flow.rows = flow.rows.max(kept);
        flow.settle(&mut draft.job);
        dataset.combine = Some(true);
        dataset.keys = Some(count(space.keys));
        dataset.rows = None;
        dataset.assumed.add("that each input record gives one record to combine");
    }
}

/// `treeAggregate` folds each partition into one record before its shuffle combines any.
fn is_tree_step(draft: &Draft<'_>, run: &LoggedRun<'_>) -> bool {
    let reader = run.top.and_then(|top| draft.shuffled_into.get(&top.id));
    reader.is_some_and(|reader| matches!(reader.scope.as_deref(), Some("treeAggregate" | "treeReduce")))
}

struct ObjectSizes {
    mean: Option<f64>,
    each: Vec<f64>,
}

/// Whether a peak is whole pages and an array, as `ShuffleExternalSorter`'s is, and no estimate of objects.
fn is_paged(peak: u64) -> bool {
    const ARRAY: u64 = 32 << 10;
    const PAGE_HEADER: u64 = 16;
    let short = peak.next_multiple_of(ARRAY) - peak;
    short.is_multiple_of(PAGE_HEADER) && short / PAGE_HEADER <= (peak >> 20) + 1
}
