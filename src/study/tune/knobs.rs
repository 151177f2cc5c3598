//! The settings that the tuner may change, and the values that it tries for each.

use super::{
    Tuning,
    shapes::{offered_heaps, shapes},
    space::{Knob, Level},
};
use crate::{
    Bytes, fitted,
    outcome::{FailureKind, Risk, RiskKind, Strategy},
    scenario::{
        format::Partitions,
        model::{CompiledStage, Data, Splits, Step},
    },
    settings::{Key, Process, Settings, keys},
    study::{Goal, Values, safety::HIGHEST_FRACTION, subject::switch_off_heap},
};

/// Sizes are tried at these 32nds of each power of two, which are about 12% apart and round enough to type, and near
/// the best of those at the others too.
const ROUND: [u64; 6] = [32, 36, 40, 44, 48, 56];
const LEAST_HEAP: Bytes = Bytes::mib(512);
/// More partitions than this burden the driver with map statuses.
const MOST_PARTITIONS: u32 = 20_000;
/// No higher broadcast threshold is advised. It also applies to queries that the log does not show.
const HIGHEST_THRESHOLD: Bytes = Bytes::mib(160);
/// A saving divides the heap or the cores by no more than this. Further off, memory that today's run hides would decide.
pub(super) const DEEPEST_CUT: u64 = 8;

/// Every setting that a knob changes.
pub(in crate::study) const TUNED: [&Key; 37] = [
    keys::COLUMNAR_BATCH_ROWS,
    keys::ARROW_BATCH_ROWS,
    keys::EXECUTOR_MEMORY,
    keys::DRIVER_MEMORY,
    keys::MAX_RESULT_SIZE,
    keys::EXECUTOR_CORES,
    keys::EXECUTOR_INSTANCES,
    keys::TOTAL_CORES,
    keys::DYNAMIC_MAX,
    keys::DYNAMIC_MIN,
    keys::DYNAMIC_INITIAL,
    keys::DATABRICKS_WORKERS,
    keys::DATABRICKS_MIN_WORKERS,
    keys::DATABRICKS_MAX_WORKERS,
    keys::DATABRICKS_NODE_TYPE,
    keys::DATABRICKS_NODE_CORES,
    keys::DATABRICKS_NODE_MEMORY,
    keys::DATABRICKS_DRIVER_MEMORY,
    keys::GLUE_WORKERS,
    keys::GLUE_WORKER_TYPE,
    keys::HETEROGENEOUS_EXECUTORS,
    keys::EXECUTOR_OVERHEAD,
    keys::PYSPARK_MEMORY,
    keys::OFF_HEAP_ENABLED,
    keys::OFF_HEAP_SIZE,
    keys::MEMORY_FRACTION,
    keys::STORAGE_FRACTION,
    keys::SHUFFLE_PARTITIONS,
    keys::DEFAULT_PARALLELISM,
    keys::ADAPTIVE_INITIAL_PARTITIONS,
    keys::ADAPTIVE_ADVISORY_SIZE,
    keys::ADAPTIVE_SKEW_THRESHOLD,
    keys::ADAPTIVE_SKEW_FACTOR,
    keys::MAX_PARTITION_BYTES,
    keys::BROADCAST_THRESHOLD,
    keys::LEGACY_SHUFFLE_FRACTION,
    keys::LEGACY_STORAGE_FRACTION,
];

/// `to`, unless it is what there is today.
pub(super) fn changed<T: PartialEq>(
    key: &'static Key,
    today: T,
    to: T,
    spell: fn(T) -> String,
) -> Option<(&'static str, String)> {
    (to != today).then(|| (key.name, spell(to)))
}

pub(super) fn whole(count: u32) -> String {
    count.to_string()
}

/// The lower end of the search.
pub(super) fn least_heap(tuning: &Tuning<'_>) -> Bytes {
    let settings = &tuning.today.settings;
    // A cure has no business taking memory away, and a run that stopped early does not show all that the job needs.
    let stopped_early = tuning.today.risks.iter().any(Risk::hides_work);
    if tuning.today.layout.allocated() > tuning.max_container() {
        settings.smallest_heap()
    } else if tuning.options.goal == Goal::Cost && !stopped_early {
        let cut = |heap| heap / DEEPEST_CUT;
        tuning.floor(|run| cut(run.settings.executor_memory), settings.executor_memory).max(settings.smallest_heap())
    } else {
        settings.executor_memory
    }
}

/// Each with whether it is fine.
fn sizes() -> impl Iterator<Item = (Bytes, bool)> {
    (3..18).flat_map(|power| (32..64).map(move |parts| (Bytes::mib(parts << power), !ROUND.contains(&parts))))
}

pub(super) fn heaps(tuning: &Tuning<'_>) -> Knob {
    let settings = &tuning.today.settings;
    let (key, today) = (settings.process.keys().memory, settings.executor_memory);
    let allowed = least_heap(tuning)..=tuning.max_container();
    let heaps: Vec<_> = match offered_heaps(tuning) {
        Some(offered) => offered.into_iter().map(|heap| (heap, false)).collect(),
        None => sizes().filter(|(heap, _)| *heap >= LEAST_HEAP).collect(),
    };
    let heaps = heaps.into_iter().filter(|(heap, _)| allowed.contains(heap) && !tuning.options.keeps(key));
    let changes = |heap| Vec::from_iter(changed(key, today, Bytes(heap), Bytes::spark_spelling));
    Knob::ladder(heaps.chain([(today, false)]).map(|(heap, is_fine)| (heap.0, is_fine)).collect(), today.0, changes)
}

/// The knobs that change an executor's size, besides its heap, and the driver's.
pub(super) fn executor_size(tuning: &Tuning<'_>) -> Vec<Knob> {
    vec![shapes(tuning), overheads(tuning), off_heaps(tuning), python_limits(tuning), driver(tuning)]
}

/// Levels at multiples of today's size.
fn multiples(name: &'static str, today: Bytes, factors: &[f64]) -> impl Iterator<Item = Level> {
    factors.iter().map(move |factor| Level::new([(name, multiple(today, *factor))]))
}

fn multiple(size: Bytes, factor: f64) -> String {
    Bytes::mib(size.times(factor).whole_mib().next_multiple_of(64)).spark_spelling()
}

fn overheads(tuning: &Tuning<'_>) -> Knob {
    let settings = &tuning.today.settings;
    let (Some(rules), Some(name)) = (settings.container, keys::EXECUTOR_OVERHEAD.name_in(settings.version)) else {
        return Knob::of([], false);
    };
    // A smaller heap takes its share of overhead with it, unless that is fixed.
    let less: &[f64] = if tuning.options.goal == Goal::Cost && tuning.subject.scenario.file.evidence.overhead.is_some()
    {
        &[0.125, 0.25, 0.5, 0.75]
    } else {
        &[]
    };
    let fixed = rules.fixed_overhead.is_none().then_some(1.0);
    let factors = less.iter().copied().chain(fixed).chain([1.5, 2.0, 3.0, 4.0, 8.0, 16.0]);
    let least = rules.min_overhead.min(settings.overhead());
    let factors: Vec<_> = factors.filter(|factor| settings.overhead().times(*factor) >= least).collect();
    // What a run says that it lacks is met from these.
    let between = settings.overhead().times(less.first().copied().unwrap_or(1.0)).max(least)..settings.overhead() * 16;
    let mut round: Vec<_> = multiples(name, settings.overhead(), &factors).collect();
    round.dedup_by(|a, b| a.changes == b.changes);
    let fine = sizes().filter(|(size, _)| between.contains(size) && *size != settings.overhead());
    let fine = fine.map(|(size, _)| Level { is_fine: true, ..Level::new([(name, size.spark_spelling())]) });
    let fine: Vec<_> = fine.filter(|level| round.iter().all(|other| other.changes != level.changes)).collect();
    Knob::of(fine.into_iter().chain(round), true)
}

fn off_heaps(tuning: &Tuning<'_>) -> Knob {
    let settings = &tuning.today.settings;
    // Older releases take off-heap memory out of the overhead.
    if settings.container.is_some_and(|rules| !rules.counts_off_heap) {
        return Knob::of([], false);
    }
    if settings.off_heap.is_zero() {
        // A pool that stands empty would pass for overhead, until the day that tasks fill it.
        if lacks_overhead(tuning) {
            return Knob::of([], false);
        }
        let switched_on =
            multiples(keys::OFF_HEAP_SIZE.name, settings.executor_memory, &[0.5, 1.0]).map(|mut level| {
                switch_off_heap(&mut level.changes);
                level
            });
        return Knob::of(switched_on, false);
    }
    let least = match tuning.options.goal {
        Goal::Cost => tuning.floor(|run| run.settings.off_heap / DEEPEST_CUT, settings.off_heap),
        Goal::NoSpill | Goal::NoFailure => settings.off_heap,
    };
    let mut factors = vec![0.125, 0.25, 0.5, 0.75, 1.25, 1.5, 2.0, 3.0, 4.0, 8.0];
    factors.retain(|factor| settings.off_heap.times(*factor) >= least);
    Knob::of(multiples(keys::OFF_HEAP_SIZE.name, settings.off_heap, &factors), true)
}

fn python_limits(tuning: &Tuning<'_>) -> Knob {
    let today = tuning.today.settings.pyspark_memory;
    Knob::of(
        multiples(keys::PYSPARK_MEMORY.name, today, if today.is_zero() { &[] } else { &[1.5, 2.0, 4.0, 8.0] }),
        true,
    )
}

fn lacks_overhead(tuning: &Tuning<'_>) -> bool {
    fails(tuning, FailureKind::ContainerKilled) || lacks(tuning, RiskKind::Overhead)
}

fn fails(tuning: &Tuning<'_>, kind: FailureKind) -> bool {
    tuning.today.failures.iter().any(|failure| failure.kind == kind)
}

/// Where overhead is what is lacking, it is fixed at every position, so that no larger heap is bought for its tenth.
pub(super) fn fixed_overhead(tuning: &Tuning<'_>) -> Values {
    let (settings, key) = (&tuning.today.settings, keys::EXECUTOR_OVERHEAD);
    let follows_heap = settings.container.is_some_and(|rules| rules.fixed_overhead.is_none());
    let name =
        key.name_in(settings.version).filter(|_| follows_heap && lacks_overhead(tuning) && !tuning.options.keeps(key));
    name.map(|name| (name.to_owned(), settings.overhead().spark_spelling())).into_iter().collect()
}

fn lacks(tuning: &Tuning<'_>, room: RiskKind) -> bool {
    tuning.today.risks.iter().any(|risk| risk.kind == room && !risk.shortfall.is_zero())
}

/// The driver runs the application's own code, so it is only ever given more. Results that pass their limit often
/// outgrow the heap too, and then neither setting helps alone.
fn driver(tuning: &Tuning<'_>) -> Knob {
    const FACTORS: [f64; 6] = [1.5, 2.0, 3.0, 4.0, 8.0, 16.0];
    let today = &tuning.today;
    let lacks_heap = lacks(tuning, RiskKind::Driver) || fails(tuning, FailureKind::DriverOutOfMemory);
    let lacks_limit = lacks(tuning, RiskKind::ResultSize) || fails(tuning, FailureKind::ResultTooLarge);
    // A driver on Databricks gets its heap from its machine. On Glue that is a worker, which `shapes` chooses.
    let (key, size) = match today.settings.heap_lever(Process::Driver) {
        key if key == keys::DATABRICKS_DRIVER_MEMORY => (key, today.driver.allocated),
        _ => (keys::DRIVER_MEMORY, today.driver.heap),
    };
    let raised = |key: &'static Key, size: Bytes, is_short: bool| {
        let factors = FACTORS.into_iter().filter(move |_| is_short);
        [None].into_iter().chain(factors.map(move |factor| Some((key.name, multiple(size, factor)))))
    };
    let heaps = raised(key, size, (lacks_heap || lacks_limit) && !today.settings.is_local());
    let limits = raised(keys::MAX_RESULT_SIZE, today.settings.max_result_size, lacks_limit);
    let pairs = heaps.flat_map(|heap| limits.clone().map(move |limit| [heap.clone(), limit]));
    Knob::of(pairs.map(|pair| Level::new(pair.into_iter().flatten())), true)
}

pub(super) fn fractions(tuning: &Tuning<'_>) -> Vec<Knob> {
    let settings = &tuning.today.settings;
    let knob = |key, today: f64, values: &[f64]| {
        Knob::of(values.iter().map(|value| Level::new(changed(key, today, *value, |to| to.to_string()))), false)
    };
    if let Some(legacy) = settings.legacy {
        // Whatever shuffles gain, storage gives up, so the unmanaged heap stays as it is.
        let moved = [0.1, 0.2, 0.3, 0.4].into_iter().filter(|share| *share < legacy.storage).map(|share| {
            let shuffle = (keys::LEGACY_SHUFFLE_FRACTION.name, format!("{:.2}", legacy.shuffle + share));
            Level::new([shuffle, (keys::LEGACY_STORAGE_FRACTION.name, format!("{:.2}", legacy.storage - share))])
        });
        return vec![Knob::of(moved, false)];
    }
    let caches = tuning.subject.scenario.application.data.iter().any(|data| data.cache.is_some());
    vec![
        knob(keys::MEMORY_FRACTION, settings.memory_fraction, &[0.3, 0.4, 0.5, 0.6, 0.7, 0.75, HIGHEST_FRACTION]),
        knob(keys::STORAGE_FRACTION, settings.storage_fraction, if caches { &[0.1, 0.3, 0.5, 0.7, 0.9] } else { &[] }),
    ]
}

/// The settings that decide how large a task is.
pub(super) fn partitions(tuning: &Tuning<'_>) -> Vec<Knob> {
    let (settings, application) = (&tuning.today.settings, &tuning.today.application);
    let steps = application
        .stages
        .iter()
        .flat_map(|stage| &stage.steps)
        .chain(application.data.iter().flat_map(|data| &data.recipe));
    let shuffled: Vec<&Data> = steps.filter_map(Step::shuffle).map(|data| &application.data[data]).collect();
    let adaptive = settings.adaptive.enabled && shuffled.iter().any(|data| data.adaptive);
    let mut knobs = Vec::new();
    if shuffled.iter().any(|data| matches!(data.partitions, Partitions::Sql)) {
        knobs.push(match settings.adaptive.initial_partitions.filter(|_| adaptive && settings.adaptive.coalesce) {
            Some(initial) => counts(tuning, keys::ADAPTIVE_INITIAL_PARTITIONS, initial),
            None => counts(tuning, keys::SHUFFLE_PARTITIONS, settings.shuffle_partitions),
        });
    }
    if shuffled.iter().any(|data| matches!(data.partitions, Partitions::Parallelism)) {
        knobs.push(counts(tuning, keys::DEFAULT_PARALLELISM, parallelism(settings)));
    }
    if adaptive {
        knobs.push(smaller(keys::ADAPTIVE_ADVISORY_SIZE, settings.adaptive.advisory_size, settings));
    }
    if adaptive && settings.adaptive.skew_join && shuffled.iter().any(|data| !data.key_law.heavy.is_empty()) {
        knobs.push(smaller(keys::ADAPTIVE_SKEW_THRESHOLD, settings.adaptive.skew_threshold, settings));
        let factor = (settings.adaptive.skew_factor > 2.0).then(|| (keys::ADAPTIVE_SKEW_FACTOR.name, "2".to_owned()));
        knobs.push(Knob::of([Level::new(factor)], true));
    }
    if application.data.iter().any(|data| data.is_source() && matches!(data.splits, Splits::Files { .. })) {
        knobs.push(smaller(keys::MAX_PARTITION_BYTES, settings.max_partition_bytes, settings));
    }
    knobs.extend(batches(tuning));
    knobs
}

/// A higher threshold spares a join its shuffles and sorts. Broadcasts are only turned off to cure a failure, since
/// partition pruning goes with them and the model does not see that.
pub(super) fn broadcasts(tuning: &Tuning<'_>) -> Knob {
    let (today, key) = (&tuning.today, keys::BROADCAST_THRESHOLD);
    let Some(threshold) = today.settings.broadcast_threshold.filter(|_| tuning.subject.set_by_job(key).is_none())
    else {
        return Knob::of([], false);
    };
    let has = |is_broadcast| today.joins.iter().any(|join| (join.strategy == Strategy::Broadcast) == is_broadcast);
    let higher = [2, 4, 8, 16].map(|times| threshold * times).into_iter();
    let higher = higher.filter(|size| has(false) && threshold < *size && *size <= HIGHEST_THRESHOLD);
    let off = (has(true) && !today.failures.is_empty()).then(|| "-1".to_owned());
    Knob::of(higher.map(Bytes::spark_spelling).chain(off).map(|value| Level::new([(key.name, value)])), false)
}

/// Smaller batches for the columnar readers and for Python, where their rows are large enough to matter.
fn batches(tuning: &Tuning<'_>) -> [Knob; 2] {
    let (settings, stages) = (&tuning.today.settings, &tuning.subject.scenario.application.stages);
    let smaller = |key: &'static Key, today: u64, matters: bool| {
        let rows = [4, 16, 64].into_iter().map(|part| today.min(1 << 16) / part).filter(|rows| matters && *rows > 0);
        Knob::of(rows.map(|rows| Level::new([(key.name, rows.to_string())])), true)
    };
    let has_large_rows =
        |stage: &CompiledStage| stage.uses_arrow && stage.python_row_size > Some(fitted::LARGEST_SMALL_ROW);
    [
        smaller(
            keys::COLUMNAR_BATCH_ROWS,
            settings.columnar_batch_rows,
            stages.iter().any(|it| it.holds.decoded_row.is_some()),
        ),
        smaller(keys::ARROW_BATCH_ROWS, settings.arrow_batch_rows, stages.iter().any(has_large_rows)),
    ]
}

fn parallelism(settings: &Settings) -> u32 {
    settings.default_parallelism.unwrap_or(settings.executor_cores.saturating_mul(settings.executor_instances))
}

fn counts(tuning: &Tuning<'_>, key: &'static Key, today: u32) -> Knob {
    let today = tuning.subject.set_by_job(key).and_then(|text| text.trim().parse().ok()).unwrap_or(today);
    // They are those of today's series of doublings, and of three times that. Advice is then in its own series too.
    let divided = |count: &u32| [2, 3].into_iter().find(|by| count.is_multiple_of(*by)).map(|by| count / by);
    let odd = std::iter::successors(Some(today.max(1)), divided).last().unwrap_or(1);
    let series = (-16..16).flat_map(|power| [1.0, 3.0].map(|times| f64::from(odd) * times * libm::exp2(power.into())));
    let mut counts: Vec<_> = series.map(|count| count.ceil() as u32).chain([MOST_PARTITIONS]).collect();
    counts.retain(|count| (today / 32..=MOST_PARTITIONS.max(today)).contains(count));
    counts.sort_unstable();
    counts.dedup();
    Knob::of(counts.into_iter().map(|count| Level::new(changed(key, today, count, whole))), true)
}

fn smaller(key: &'static Key, today: Bytes, settings: &Settings) -> Knob {
    let sizes = [2, 4, 8, 16, 32, 64]
        .into_iter()
        .map(|part| Bytes::mib(today.whole_mib() / part))
        .filter(|size| *size >= Bytes::mib(8));
    Knob::of(
        sizes.map(|size| Level::new(key.name_in(settings.version).map(|name| (name, size.spark_spelling())))),
        true,
    )
}
