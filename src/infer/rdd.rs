//! Demand from a stage's RDDs. They have no plan: their classes and scopes say what a task holds.

use super::{
    edit::add_once,
    flow::Flow,
    keys::key_space,
    shuffle::Read,
    stage::Reading,
    stats::{self, count, ratio, row_size},
};
use crate::{
    eventlog::{Rdd, Task},
    scenario::format::{Collection, Dataset, Operator, Records},
};

/// A longer or more tangled lineage is cut, and what lies beyond is taken as an input.
const MOST_STEPS: usize = 400;
/// Each task's own estimate of its objects is kept for up to this many tasks.
const MOST_LISTED: usize = 32;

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

impl<'a> Reading<'_, 'a> {
    /// The rows of an RDD in this stage.
    pub fn rdd(&mut self, rdd: &'a Rdd) -> Flow {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return self.plain_source();
        }
        match self.level_of(rdd) {
            Some(level) => self.cache(rdd, level, |reading| reading.computed(rdd)),
            None => self.computed(rdd),
        }
    }

    fn computed(&mut self, rdd: &'a Rdd) -> Flow {
        if let Some(flow) = is_sql(rdd).then(|| self.planned(rdd)).flatten() {
            return flow;
        }
        let in_query = self.draft.observed.sql_of(self.run.stage()).is_some();
        self.facts.runs_python |= is_python(rdd);
        self.facts.runs_user_code |= !in_query && (!is_sql(rdd) || rdd.scope.is_none());
        let (run, kind) = (self.run, shuffle_kind(rdd));
        let (narrow, is_union) = (run.parents(rdd), &*rdd.name == "UnionRDD");
        // The early releases name no parents, but the stage still names the RDDs that it caches.
        if rdd.parents.is_empty() {
            let cached = run.stage().cached.iter().rfind(|(id, _)| *id < rdd.id).and_then(|(id, _)| run.rdds.get(id));
            return match cached.filter(|_| !run.names_parents()) {
                Some(cached) => self.rdd(cached),
                None => self.leaf(),
            };
        }
        if let (true, [branch]) = (is_union, &narrow[..]) {
            return self.rdd(branch);
        }
        if narrow.iter().any(|parent| parent.partitions != rdd.partitions) {
            return self.regrouped(&narrow);
        }
        let mut flows = Vec::new();
        for id in &rdd.parents {
            flows.extend(match run.rdds.get(id) {
                Some(parent) => Some(self.rdd(parent)),
                None => self.shuffled(self.draft.shuffles.of_rdd(*id), rdd.partitions as usize),
            });
        }
        let other = (kind == Some(ShuffleKind::Cogroup) && flows.len() > 1).then(|| flows.remove(1));
        let Some(mut flow) = flows.into_iter().reduce(Flow::chain) else { return self.plain_source() };
        self.collect(&mut flow, kind, other, rdd);
        flow
    }

    /// Where a coalesce, union or cartesian product gives each task other partitions than its own.
    fn regrouped(&mut self, parents: &[&'a Rdd]) -> Flow {
        let run = self.run;
        let holds = |rdd: &&Rdd| {
            self.level_of(rdd).is_some() || shuffle_kind(rdd).is_some_and(|kind| kind != ShuffleKind::Repartition)
        };
        match parents {
            [only] if run.rdds.values().filter(|rdd| rdd.id <= only.id).any(holds) => {
                self.assume("a task for each partition below its coalesce");
                self.rdd(only)
            }
            _ => self.plain_source(),
        }
    }

    /// An RDD with no parents: files, a collection, or in the early releases a shuffle.
    pub fn leaf(&mut self) -> Flow {
        let run = self.run;
        let reads_shuffle = run.tasks().any(|task| !task.shuffle_read_bytes.is_zero());
        let writers = if reads_shuffle && !run.names_parents() { &run.stage().parents[..] } else { &[] };
        let flows = writers.iter().filter_map(|writer| self.shuffled(Some(*writer), run.partitions));
        flows.reduce(Flow::chain).unwrap_or_else(|| self.plain_source())
    }

    /// The rows of the shuffle that the stage `writer` wrote, read into so many partitions.
    pub fn shuffled(&mut self, writer: Option<u32>, partitions: usize) -> Option<Flow> {
        let mut rows = self.run.each(|task| task.shuffle_read_records);
        if stats::sum(&rows) == 0.0 {
            rows = self.run.each(|task| task.shuffle_read_bytes.0);
        }
        self.read_shuffle(writer, &Read { rows, partitions, ..Read::default() })
    }

    /// The map or sorter that the reader of a shuffle fills.
    fn collect(&mut self, flow: &mut Flow, kind: Option<ShuffleKind>, other: Option<Flow>, rdd: &Rdd) {
        let operator = match kind {
            Some(ShuffleKind::Cogroup) if other.is_some() => Operator::Cogroup,
            Some(ShuffleKind::Group | ShuffleKind::Cogroup) => Operator::Group,
            Some(ShuffleKind::Combine) => Operator::Combine,
            Some(ShuffleKind::Sort | ShuffleKind::SortWithinPartitions) => Operator::SortByKey,
            _ => return,
        };
        let mut collection = Collection::default();
        let rows = flow.rows + other.as_ref().map_or(0.0, |other| other.rows);
        if let Some(other) = other {
            (collection.with, collection.via) = flow.absorb(other);
        }
        let mut kept = rows;
        let share = self.reader_share();
        if kind == Some(ShuffleKind::Combine) {
            kept = self.combined_keys(rdd, rows, share);
            collection.keys = Some(count(kept));
        }
        // Tasks hold their part of the records, whichever inputs those come from.
        let read = self.run.each(|task| task.shuffle_read_records + task.input_records);
        let scale = ratio(kept, self.run.whole(&read));
        let held: Vec<_> = read.iter().map(|records| records * scale).collect();
        let packed =
            ratio(self.run.total(|task| task.shuffle_read_bytes.0), self.run.total(|task| task.shuffle_read_records));
        let sizes = self.object_sizes(&held, share, packed);
        collection.object_size = sizes.mean.map(row_size);
        if self.run.is_whole() && sizes.each.len() <= MOST_LISTED && stats::spread(&sizes.each) > 0.01 {
            collection.object_sizes = sizes.each.into_iter().map(row_size).collect();
        }
        flow.push(operator(collection));
        flow.gives(kept, flow.row_size);
        flow.is_guessed = false;
    }

    /// The part of a task's peak that its reader holds, where its writer holds some too.
    fn reader_share(&self) -> f64 {
        let (read, written) =
            (self.run.total(|task| task.shuffle_read_bytes.0), self.run.total(|task| task.shuffle_write_bytes.0));
        if self.writer_holds_memory() && read + written > 0.0 { read / (read + written) } else { 1.0 }
    }

    /// No metric counts the keys that a reducer keeps, but each takes what it took in the map tasks.
    fn combined_keys(&mut self, rdd: &Rdd, rows: f64, share: f64) -> f64 {
        let writer = rdd.parents.first().and_then(|parent| self.draft.shuffles.of_rdd(*parent));
        let Some(part) = writer.and_then(|writer| self.draft.shuffles.parts(writer).first()) else { return rows };
        let fewest = (rows / part.map_tasks.max(1) as f64).min(rows);
        let each = self.draft.data.get(&part.name).and_then(|dataset| dataset.object_size);
        let held = self.run.total(|task| task.peak_execution.0.max(task.memory_spilled.0)) * share;
        self.assume("its keys, from the memory that they took");
        each.filter(|each| each.0 > 0.0 && held > 0.0).map_or(rows, |each| (held / each.0).clamp(fewest, rows))
    }

    /// `SizeEstimator`'s bytes for a record, in tasks that kept `held` records of `packed` bytes each on disk.
    fn object_sizes(&mut self, held: &[f64], share: f64, packed: f64) -> ObjectSizes {
        // A task that spilled shows the size of the records that it wrote, and not of all.
        let measure = |(task, held): (Task, &f64)| match (task.memory_spilled.0 as f64, task.disk_spilled.0 as f64) {
            (0.0, _) => (task.peak_execution.0 as f64 * share, *held),
            (memory, disk) if disk > 0.0 && packed > 0.0 => (memory, disk / packed),
            (memory, _) => (memory, *held),
        };
        let measured: Vec<_> = self.run.tasks().zip(held).map(measure).collect();
        let seen = || measured.iter().filter(|(bytes, records)| *bytes > 0.0 && *records > 0.0);
        let mean = ratio(seen().map(|(bytes, _)| bytes).sum(), seen().map(|(_, records)| records).sum());
        if mean == 0.0 {
            self.assume("the size of its objects");
            return ObjectSizes { mean: None, each: Vec::new() };
        }
        let own =
            |(bytes, records): &(f64, f64)| Some(ratio(*bytes, *records)).filter(|each| *each > 0.0).unwrap_or(mean);
        ObjectSizes { mean: Some(mean), each: measured.iter().map(own).collect() }
    }

    /// What an RDD's shuffle writer holds.
    pub fn size_writer(&mut self, flow: &mut Flow, dataset: &mut Dataset, kind: ShuffleKind) {
        let run = self.run;
        if !self.writer_holds_memory() || self.facts.peak == 0.0 && kind != ShuffleKind::Combine {
            return;
        }
        let written = run.each(|task| task.shuffle_write_records);
        if kind != ShuffleKind::Combine
            && !flow.holds_memory()
            && run.tasks().all(|task| is_paged(task.peak_execution.0))
        {
            dataset.records = Some(Records::Primitives);
            flow.is_guessed = false;
            return;
        }
        let share = if flow.holds_memory() { 1.0 - self.reader_share() } else { 1.0 };
        let packed = ratio(run.total(|task| task.shuffle_write_bytes.0), run.whole(&written));
        dataset.object_size = self.object_sizes(&written, share, packed).mean.map(row_size);
        if kind == ShuffleKind::Combine {
            let kept = run.whole(&written);
            let scale = ratio(flow.rows.max(kept), stats::sum(&written));
            let rows: Vec<_> =
                written.iter().map(|records| records * scale * ratio(stats::sum(&written), kept)).collect();
            let space = key_space(&rows, 1.0, stats::sum(&written), None);
            flow.rows = flow.rows.max(kept);
            flow.settle();
            (dataset.combine, dataset.keys, dataset.rows) = (Some(true), Some(count(space.keys)), None);
            add_once(&mut dataset.assumed, "that each input record gives one record to combine");
        }
    }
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
