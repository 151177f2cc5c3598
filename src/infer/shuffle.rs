//! Shuffles. The writer tells their size, and the reader how they are divided.

use rustc_hash::FxHashMap;

use super::{
    edit::add_once,
    facts::Counted,
    flow::Flow,
    rdd::{ShuffleKind, shuffle_kind},
    run::Run,
    skew,
    sql::text,
    stage::Reading,
    stats::{self, count, ratio, rounded, row_size},
};
use crate::{
    eventlog::{Metric, PlanNode},
    fitted, limits,
    scenario::format::{Dataset, Partitioning, Partitions, Records},
};

/// The shuffles written so far.
#[derive(Default)]
pub struct Shuffles {
    /// By the writing stage's id, a part for each branch of it.
    parts: FxHashMap<u32, Vec<Part>>,
    /// That id, by the RDD that the stage computed.
    by_rdd: FxHashMap<u32, u32>,
    /// That id, by its exchange's `data size` accumulator.
    by_exchange: FxHashMap<u64, u32>,
    /// The accumulator, by that id.
    exchanges: FxHashMap<u32, u64>,
}

#[derive(Clone)]
pub struct Part {
    pub name: String,
    place: usize,
    pub rows: f64,
    row_size: f64,
    is_guessed: bool,
    pub map_tasks: usize,
    /// Before AQE, once known.
    partitions: Option<usize>,
    /// Whether a reader has told its skew.
    is_shaped: bool,
}

impl Shuffles {
    fn add(&mut self, writer: &Run<'_>, accumulator: Option<u64>, part: Part) {
        let stage = writer.stage().id;
        self.parts.entry(stage).or_default().push(part);
        self.by_rdd.extend(writer.top.map(|top| (top.id, stage)));
        self.by_exchange.extend(accumulator.map(|id| (id, stage)));
        self.exchanges.extend(accumulator.map(|id| (stage, id)));
    }

    pub fn of_rdd(&self, rdd: u32) -> Option<u32> {
        self.by_rdd.get(&rdd).copied()
    }

    pub fn of_exchange(&self, exchange: &PlanNode) -> Option<u32> {
        self.by_exchange.get(&exchange.metric_id(Metric::DataSize)?).copied()
    }

    pub fn exchange(&self, writer: u32) -> Option<u64> {
        self.exchanges.get(&writer).copied()
    }

    pub fn parts(&self, writer: u32) -> &[Part] {
        self.parts.get(&writer).map_or(&[], Vec::as_slice)
    }
}

/// How a stage's tasks read a shuffle.
#[derive(Default)]
pub struct Read {
    /// The rows of each task, or anything in proportion.
    pub rows: Vec<f64>,
    /// The partitions of the RDD that reads it.
    pub partitions: usize,
    /// Whether each task reads a map task's output in place.
    pub is_local: bool,
    /// If AQE split partitions of this stage: whether it did on this side.
    pub was_split: Option<bool>,
    /// AQE's estimate of the bytes over the true ones.
    pub estimate: Option<f64>,
}

impl Reading<'_, '_> {
    fn written_exchange(&self) -> Option<&PlanNode> {
        self.plan.as_ref().filter(|plan| plan.writes_root).map(|plan| &**plan.root)
    }

    /// What the RDD that reads this stage's shuffle does, and its partition count.
    fn destination(&self) -> Option<(ShuffleKind, usize)> {
        let reader = self.draft.shuffled_into.get(&self.run.top?.id)?;
        Some((shuffle_kind(reader)?, reader.partitions as usize))
    }

    /// Whether the shuffle writer sorts or combines.
    pub fn writer_holds_memory(&self) -> bool {
        let exchange = self.written_exchange().map(|exchange| &*exchange.description);
        let partitions = exchange.and_then(text::partition_count).or(self.destination().map(|(_, count)| count));
        self.run.stage().writes_shuffle
            && (partitions.is_none_or(|count| count > self.settings.all.bypass_merge_threshold as usize)
                || exchange.is_some_and(|text| text.contains("RoundRobin"))
                || self.destination().is_some_and(|(kind, _)| kind == ShuffleKind::Combine))
    }

    pub fn write_shuffle(&mut self, flow: &mut Flow) {
        let (run, stage) = (self.run, self.run.stage());
        let bytes = run.total(|task| task.shuffle_write_bytes.0);
        if !stage.writes_shuffle && bytes == 0.0 && self.written_exchange().is_none() {
            return;
        }
        let rows = if run.len() == 0 { flow.rows } else { run.total(|task| task.shuffle_write_records) };
        let exchange = self.written_exchange();
        let data = exchange.and_then(|node| run.metric_sum(node, Metric::DataSize)).map_or(0.0, |sum| run.scaled(sum));
        let each = match (ratio(data, rows), ratio(bytes, rows)) {
            (each, _) if each > 0.0 => each,
            (_, packed) if packed > 0.0 => packed / fitted::COMPRESSION,
            _ => flow.row_size,
        };
        let mut dataset = Dataset {
            rows: (!flow.is_partial).then(|| count(rows)),
            row_size: Some(row_size(each)),
            compression: (data > 0.0).then(|| rounded(ratio(bytes, data).min(1e3), 4)),
            ..Dataset::default()
        };
        let (accumulator, mut partitions) = (exchange.and_then(|node| node.metric_id(Metric::DataSize)), None);
        if let Some(exchange) = exchange {
            partitions = text::partition_count(&exchange.description);
            self.divide_exchange(&mut dataset, &exchange.description, partitions);
        } else if let Some((kind, count)) = self.destination().filter(|(kind, _)| *kind != ShuffleKind::Sql) {
            partitions = Some(count);
            self.divide_rdd(flow, &mut dataset, kind, count);
            self.size_writer(flow, &mut dataset, kind);
        }
        let name = self.draft.add(format!("shuffle-{}", run.label), dataset);
        let (place, map_tasks, is_guessed) = (self.place, run.partitions, data == 0.0 && rows > 0.0);
        let part = Part {
            name: name.clone(),
            place,
            rows,
            row_size: each,
            is_guessed,
            map_tasks,
            partitions,
            is_shaped: false,
        };
        self.draft.shuffles.add(run, accumulator, part);
        self.stage.write = Some(name);
    }

    fn divide_exchange(&self, dataset: &mut Dataset, description: &str, partitions: Option<usize>) {
        let adaptive = self.settings.all.adaptive;
        let initial = adaptive.initial_partitions.filter(|_| adaptive.enabled && adaptive.coalesce);
        let by_setting = initial.unwrap_or(self.settings.all.shuffle_partitions) as usize;
        let is_round_robin = description.contains("RoundRobin");
        let is_asked = description.contains("REPARTITION_BY_NUM") || description.contains("SinglePartition");
        if let Some(count) = partitions.filter(|count| is_asked || *count != by_setting) {
            dataset.partitions = Some(Partitions::Fixed(count.max(1) as u64));
            if !is_asked && description.contains("ENSURE_REQUIREMENTS") {
                add_once(&mut dataset.assumed, "that no setting moves its partition count");
            }
        }
        dataset.partitioning = match description.contains("rangepartitioning") {
            true => Some(Partitioning::Range),
            false => is_round_robin.then_some(Partitioning::RoundRobin),
        };
    }

    fn divide_rdd(&self, flow: &Flow, dataset: &mut Dataset, kind: ShuffleKind, partitions: usize) {
        let setting = self.settings.all.default_parallelism;
        let is_default =
            partitions == setting.map_or(self.run.partitions, |count| count as usize) && !self.run.is_branch();
        let input =
            Some(&flow.inputs[0]).filter(|input| input.is_shuffled).and_then(|input| self.draft.data.get(&input.name));
        let follows = match kind {
            ShuffleKind::Repartition => false,
            // `sortByKey` keeps the count of its input.
            ShuffleKind::Sort => {
                is_default && (setting.is_none() || input.is_some_and(|input| input.partitions.is_none()))
            }
            _ => is_default,
        };
        dataset.partitions = (!follows).then_some(Partitions::Fixed(partitions.max(1) as u64));
        dataset.partitioning = (kind == ShuffleKind::Sort).then_some(Partitioning::Range);
        dataset.records = Some(Records::Objects);
    }

    /// The rows of the shuffle that the stage `writer` wrote, if the log has it.
    pub fn read_shuffle(&mut self, writer: Option<u32>, read: &Read) -> Option<Flow> {
        let mut parts = std::mem::take(self.draft.shuffles.parts.get_mut(&writer?)?);
        for part in parts.iter_mut().filter(|part| !part.is_shaped && !read.is_local) {
            self.shape(part, read);
        }
        self.needs.extend(parts.iter().map(|part| part.place));
        let flows = parts.iter().map(|part| {
            let mut flow = Flow::new(part.name.clone(), !read.is_local, part.rows, part.row_size);
            flow.is_guessed = part.is_guessed;
            flow
        });
        let flow = flows.reduce(Flow::chain);
        self.draft.shuffles.parts.insert(writer?, parts);
        flow
    }

    /// Gives a shuffle the partition count and the skew that its reader shows.
    fn shape(&mut self, part: &mut Part, read: &Read) {
        if part.partitions.is_none() {
            self.draft.dataset(&part.name).partitions = Some(Partitions::Fixed(read.partitions.max(1) as u64));
        }
        let partitions = *part.partitions.get_or_insert(read.partitions);
        self.facts.counted.push(match read.partitions < partitions {
            true => Counted::Packs(part.name.clone(), read.partitions),
            false => Counted::Partitions(part.name.clone()),
        });
        let sizes = self.partition_rows(read, partitions);
        part.is_shaped = sizes.is_some();
        let dataset = self.draft.dataset(&part.name);
        dataset.skew = sizes.and_then(|sizes| skew::of_partitions(&sizes));
        let estimate = read.estimate.filter(|estimate| (0.5..10.0).contains(estimate));
        dataset.size_estimate = estimate.map(|estimate| rounded(estimate, 4));
        if dataset.partitions.is_some() && read.partitions != partitions {
            dataset.adaptive = Some(true);
        }
    }

    /// The rows of each partition as it was written, if this stage's tasks show them.
    fn partition_rows(&self, read: &Read, partitions: usize) -> Option<Vec<f64>> {
        if !self.run.is_whole()
            || read.partitions != self.run.partitions
            || partitions > limits::PARTITIONS.most as usize
        {
            return None;
        }
        let (mut rows, mut bytes) = (read.rows.clone(), self.run.each(|task| task.shuffle_read_bytes.0));
        if let Some(was_split) = read.was_split {
            let all = self.run.each(|task| task.shuffle_read_records);
            let other: Vec<_> = all.iter().zip(&rows).map(|(all, own)| all - own).collect();
            let (own, other) = (skew::unsplit(&rows, &other, was_split), skew::unsplit(&other, &rows, !was_split));
            let each = ratio(stats::sum(&bytes), stats::sum(&all));
            bytes = own
                .iter()
                .zip(other.iter().chain(std::iter::repeat(&0.0)))
                .map(|(own, other)| (own + other) * each)
                .collect();
            rows = own;
        }
        if rows.len() >= partitions {
            return (rows.len() == partitions).then_some(rows);
        }
        let limit = self.largest_pack(stats::sum(&bytes));
        let single: Vec<_> = bytes.iter().map(|bytes| *bytes > limit && rows.len() > 1).collect();
        Some(skew::uncoalesce(&rows, &bytes, &single, partitions))
    }

    /// No pack of several partitions is larger than this (`ShufflePartitionsUtil`).
    fn largest_pack(&self, total: f64) -> f64 {
        let (adaptive, settings) = (self.settings.all.adaptive, &self.settings.all);
        // Under dynamic allocation the cores at that moment are not known, and fewer give larger packs.
        let cores = if settings.dynamic_allocation.is_some() {
            1
        } else {
            settings.executor_instances * settings.executor_cores
        };
        let by_cores = if adaptive.parallelism_first { settings.default_parallelism.unwrap_or(cores) } else { 1 };
        let fewest = f64::from(adaptive.min_partition_num.unwrap_or(by_cores).max(1));
        let least = adaptive.min_partition_size.0 as f64;
        (total / fewest).min(adaptive.advisory_size.0 as f64).max(least) * fitted::MAP_STATUS_ESTIMATE + least
    }
}
