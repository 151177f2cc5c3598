//! Shuffles. The writer tells their size, and the reader how they are divided.

use rustc_hash::FxHashMap;

use super::{
    draft::Draft,
    facts::Counted,
    flow::Flow,
    log::StageLog,
    rdd::{self, ShuffleKind, shuffle_kind},
    run::LoggedRun,
    skew,
    sql::text,
    stats::{self, count, ratio, rounded, row_size},
};
use crate::{
    eventlog::{Metric, PlanNode},
    fitted::{self, import::BELIEVED_ESTIMATES},
    limits,
    plan::{Conditions, Packer, sql_partitions},
    scenario::{
        format::{Partitioning, Partitions, Records, Size},
        job::{DataId, Dataset, Job, Operator, StageId},
    },
    settings::{Platform, Settings},
};

/// The shuffles written so far.
#[derive(Default)]
pub struct Shuffles {
    /// By the writing stage's id, an output for each branch of it.
    outputs: FxHashMap<u32, Vec<MapOutput>>,
    /// That id, by the RDD that the stage computed.
    by_rdd: FxHashMap<u32, u32>,
    /// That id, by its exchange's `data size` accumulator.
    by_exchange: FxHashMap<u64, u32>,
    /// The accumulator, by that id.
    exchanges: FxHashMap<u32, u64>,
}

#[derive(Clone)]
pub struct MapOutput {
    pub data: DataId,
    writer: StageId,
    pub rows: f64,
    pub row_size: f64,
    is_guessed: bool,
    pub map_tasks: usize,
    /// Before AQE, once known.
    partitions: Option<usize>,
    /// Whether a reader has told its skew.
    is_shaped: bool,
}

impl Shuffles {
    fn add(&mut self, writer: &LoggedRun<'_>, accumulator: Option<u64>, output: MapOutput) {
        let stage = writer.stage().id;
        self.outputs.entry(stage).or_default().push(output);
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

    pub fn outputs(&self, writer: u32) -> &[MapOutput] {
        self.outputs.get(&writer).map_or(&[], Vec::as_slice)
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

/// What the RDD that reads a stage's shuffle does, and its partition count.
fn destination(draft: &Draft<'_>, run: &LoggedRun<'_>) -> Option<(ShuffleKind, usize)> {
    let reader = draft.shuffled_into.get(&run.top?.id)?;
    Some((shuffle_kind(reader)?, reader.partitions as usize))
}

/// Whether the shuffle writer sorts or combines.
pub fn writer_holds_memory(draft: &Draft<'_>, log: &StageLog<'_>) -> bool {
    let exchange = log.written_exchange().map(|exchange| &*exchange.description);
    let of_exchange = exchange.and_then(|exchange| partition_count(exchange, &log.settings.all));
    let partitions = of_exchange.or(destination(draft, &log.run).map(|(_, count)| count));
    log.run.stage().writes_shuffle
        && (partitions.is_none_or(|count| count > log.settings.all.bypass_merge_threshold as usize)
            || exchange.is_some_and(|text| text.contains("RoundRobin"))
            || destination(draft, &log.run).is_some_and(|(kind, _)| kind == ShuffleKind::Combine))
}

/// The shuffle that the stage `writer` makes of a flow, if it writes one.
pub fn write(draft: &mut Draft<'_>, log: &StageLog<'_>, writer: StageId, flow: &mut Flow) -> Option<DataId> {
    let (run, exchange) = (&log.run, log.written_exchange());
    let bytes = run.total(|task| task.shuffle_write_bytes.0);
    if !run.stage().writes_shuffle && bytes == 0.0 && exchange.is_none() {
        return None;
    }
    let rows = if run.len() == 0 { flow.rows } else { run.total(|task| task.shuffle_write_records) };
    let size = exchange.and_then(|node| run.metric_sum(node, Metric::DataSize)).map_or(0.0, |sum| run.scaled(sum));
    let each = match (ratio(size, rows), ratio(bytes, rows)) {
        (each, _) if each > 0.0 => each,
        (_, packed) if packed > 0.0 => packed / fitted::COMPRESSION,
        _ => flow.row_size.likely,
    };
    let mut dataset = Dataset {
        rows: (!flow.is_partial).then(|| count(rows)),
        row_size: Some(row_size(each)),
        compression: (size > 0.0).then(|| rounded(ratio(bytes, size).min(1e3), 4)),
        ..Dataset::default()
    };
    let mut partitions = None;
    if let Some(exchange) = exchange {
        partitions = partition_count(&exchange.description, &log.settings.all);
        divide_exchange(&mut dataset, &exchange.description, partitions, &log.settings.all);
        dataset.on = draft.plans.shuffle_key(run, exchange);
    } else if let Some((kind, count)) = destination(draft, run).filter(|(kind, _)| *kind != ShuffleKind::Sql) {
        partitions = Some(count);
        divide_rdd(&draft.job, log, flow, &mut dataset, kind, count);
        rdd::size_writer(draft, log, flow, &mut dataset, kind);
    }
    let data = draft.add(format!("shuffle-{}", run.label), dataset);
    let (map_tasks, is_guessed) = (run.partitions, size == 0.0 && rows > 0.0);
    let output = MapOutput { data, writer, rows, row_size: each, is_guessed, map_tasks, partitions, is_shaped: false };
    draft.shuffles.add(run, exchange.and_then(|node| node.metric_id(Metric::DataSize)), output);
    Some(data)
}

/// Spark cuts a long partitioning short before its count. It is the setting's, unless the query named one.
fn partition_count(exchange: &str, settings: &Settings) -> Option<usize> {
    let follows =
        ["ENSURE_REQUIREMENTS", "REPARTITION_BY_COL", "REBALANCE_"].iter().any(|origin| exchange.contains(origin));
    text::partition_count(exchange).or(follows.then(|| sql_partitions(settings) as usize))
}

fn divide_exchange(dataset: &mut Dataset, description: &str, partitions: Option<usize>, settings: &Settings) {
    let by_setting = sql_partitions(settings) as usize;
    let is_round_robin = description.contains("RoundRobin");
    let is_asked = description.contains("REPARTITION_BY_NUM") || description.contains("SinglePartition");
    if let Some(count) = partitions.filter(|count| is_asked || *count != by_setting) {
        dataset.partitions = Some(Partitions::Fixed(count.max(1) as u64));
        if !is_asked && description.contains("ENSURE_REQUIREMENTS") {
            dataset.assumed.add("that no setting moves its partition count");
        }
    }
    if let Some((_, rest)) = description.split_once("REBALANCE_") {
        dataset.rebalance = Some(true);
        dataset.advisory_size = text::items(rest).get(1).and_then(|size| size.parse().ok()).map(Size);
        dataset.adaptive = dataset.partitions.map(|_| true);
    }
    dataset.partitioning = match description.contains("rangepartitioning") {
        true => Some(Partitioning::Range),
        false => is_round_robin.then_some(Partitioning::RoundRobin),
    };
}

fn divide_rdd(job: &Job, log: &StageLog<'_>, flow: &Flow, dataset: &mut Dataset, kind: ShuffleKind, partitions: usize) {
    let setting = log.settings.all.default_parallelism;
    let is_default = partitions == setting.map_or(log.run.partitions, |count| count as usize) && !log.run.is_branch();
    let input_follows =
        || matches!(job.first_input(flow.top), Operator::Read(input) if job[*input].partitions.is_none());
    let follows = match kind {
        ShuffleKind::Repartition => false,
        // `sortByKey` keeps the count of its input.
        ShuffleKind::Sort => is_default && (setting.is_none() || input_follows()),
        _ => is_default,
    };
    if follows && setting.is_none() && partitions > 1 {
        dataset.assumed.add("that its partition count follows its input's, and is no number in the code");
    }
    dataset.partitions = (!follows).then_some(Partitions::Fixed(partitions.max(1) as u64));
    dataset.partitioning = (kind == ShuffleKind::Sort).then_some(Partitioning::Range);
    dataset.records = Some(Records::Objects);
}

/// The rows of the shuffle that the logged stage `writer` wrote, if the log has it.
pub fn read(draft: &mut Draft<'_>, log: &StageLog<'_>, writer: Option<u32>, read: &Read) -> Option<Flow> {
    let job = &mut draft.job;
    let flows = draft.shuffles.outputs.get_mut(&writer?)?.iter_mut().map(|output| {
        let input = if read.is_local { Operator::Scan(output.data) } else { Operator::Read(output.data) };
        let mut flow = Flow::new(job, input, output.rows, output.row_size);
        if output.is_guessed {
            flow.doubt_size();
        }
        flow.found.needs.push(output.writer);
        if !output.is_shaped && !read.is_local {
            flow.found.counted.push((output.data, shape(&mut job[output.data], log, output, read)));
        }
        flow
    });
    let flows = flows.collect();
    Flow::chained(job, flows)
}

/// Gives a shuffle the partition count and the skew that its reader shows.
fn shape(dataset: &mut Dataset, log: &StageLog<'_>, output: &mut MapOutput, read: &Read) -> Counted {
    if output.partitions.is_none() {
        dataset.partitions = Some(Partitions::Fixed(read.partitions.max(1) as u64));
    }
    let partitions = *output.partitions.get_or_insert(read.partitions);
    let sizes = partition_rows(log, read, partitions, dataset.advisory_size.map(f64::from));
    output.is_shaped = sizes.is_some();
    dataset.skew = sizes.and_then(|sizes| skew::of_partitions(&sizes));
    let estimate = read.estimate.filter(|estimate| BELIEVED_ESTIMATES.contains(estimate));
    dataset.size_estimate = estimate.map(|estimate| rounded(estimate, 4));
    if dataset.partitions.is_some() && read.partitions != partitions {
        dataset.adaptive = Some(true);
    }
    if read.partitions < partitions { Counted::Packs(read.partitions) } else { Counted::Partitions }
}

/// The rows of each partition as it was written, if this stage's tasks show them.
fn partition_rows(log: &StageLog<'_>, read: &Read, partitions: usize, advisory_size: Option<f64>) -> Option<Vec<f64>> {
    if !log.run.is_whole() || read.partitions != log.run.partitions || partitions > limits::PARTITIONS.most as usize {
        return None;
    }
    let (mut rows, mut bytes) = (read.rows.clone(), log.run.each(|task| task.shuffle_read_bytes.0));
    if let Some(was_split) = read.was_split {
        let all = log.run.each(|task| task.shuffle_read_records);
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
    let packer = Packer::new(stats::sum(&bytes), advisory_size, Conditions::nominal(&log.settings.all));
    Some(skew::uncoalesce(&rows, &bytes, &single_partitions(&bytes, &packer, &log.settings.all), partitions))
}

/// Which of these tasks each read one partition: one that is too large for a pack, or that left the pack before it
/// far from full.
fn single_partitions(bytes: &[f64], packer: &Packer, settings: &Settings) -> Vec<bool> {
    let estimate = fitted::MAP_STATUS_ESTIMATE;
    // Elsewhere the target follows executors that come and go, or a vendor's rules.
    let knows_target = settings.dynamic_allocation.is_none() && settings.platform == Platform::Apache;
    let left_room = |pair: &[f64]| knows_target && packer.room_beside(pair[0] * estimate) > pair[1] * estimate / 2.0;
    let after_room: Vec<_> = bytes.windows(2).map(left_room).collect();
    // The last pack may be small for lack of partitions, and the first is taken to be like the rest.
    let are_all_single = after_room.len() > 2 && after_room.iter().all(|is_single| *is_single);
    let is_single = |(index, own): (usize, &f64)| {
        let follows_room = (1..bytes.len() - 1).contains(&index) && after_room[index - 1];
        are_all_single || follows_room || *own > packer.largest_pack(estimate) && bytes.len() > 1
    };
    bytes.iter().enumerate().map(is_single).collect()
}
