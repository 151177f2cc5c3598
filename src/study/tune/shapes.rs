//! The shapes that the tuner tries: how many executors and of what size, in the settings that the platform obeys.

use super::{
    Tuning,
    knobs::{DEEPEST_CUT, changed, whole},
    search::Found,
    space::{Knob, Level},
};
use crate::{
    Bytes,
    layout::{self, Layout},
    outcome::Estimate,
    settings::{Conf, Key, Master, Platform, Reader, Settings, Worker, keys},
    study::Goal,
};

/// More cores than this share a heap and a disk badly.
const MOST_CORES: u32 = 5;
/// Fewer executors are tried in steps of one such part of today's, and first in every fourth of those.
const PARTS: u32 = 32;
/// The machines that every cloud has: from 4 to 64 cores, each with 2 to 8 GiB.
const COMMON_CORES: std::ops::RangeInclusive<u32> = 4..=64;
const COMMON_MEMORY_PER_CORE: std::ops::RangeInclusive<Bytes> = Bytes::mib(1792)..=Bytes::gib(8);

/// Keeping any of these keeps the number of executors, whichever of them the platform reads.
const COUNTS: [&Key; 6] = [
    keys::EXECUTOR_INSTANCES,
    keys::TOTAL_CORES,
    keys::DYNAMIC_MAX,
    keys::DATABRICKS_WORKERS,
    keys::DATABRICKS_MAX_WORKERS,
    keys::GLUE_WORKERS,
];

type Changes = Vec<(&'static str, String)>;

/// The key that bounds the count of executors, and the most that there are today.
pub(super) fn executors(tuning: &Tuning<'_>) -> (&'static Key, u32) {
    let Estimate { settings, totals, .. } = &tuning.today;
    let count =
        settings.dynamic_allocation.map_or(settings.executor_instances, |_| totals.peak_executors.max(1) as u32);
    (settings.counting_keys().0, count)
}

fn cores_in_all(run: &Estimate) -> u64 {
    run.totals.peak_executors * u64::from(run.settings.executor_cores)
}

/// Whether the user wants the number of executors left alone.
pub(super) fn keeps_count(tuning: &Tuning<'_>) -> bool {
    COUNTS.iter().any(|key| tuning.options.keeps(key))
}

/// The changes that give `count` executors of `cores` cores.
pub(super) fn resized(tuning: &Tuning<'_>, cores: u32, count: u32) -> Changes {
    let (settings, (_, today)) = (&tuning.today.settings, executors(tuning));
    let widened = changed(keys::EXECUTOR_CORES, settings.executor_cores, cores, whole);
    let mut changes = Vec::from_iter(widened.filter(|_| settings.can_change(keys::EXECUTOR_CORES)));
    let is_dynamic = settings.dynamic_allocation.is_some();
    let is_recounted = count != today || is_dynamic && !tuning.options.nodes.is_empty();
    let conf = tuning.subject.conf();
    let stated = |key: &Key| Reader::new(&conf).ok()?.get::<Option<u32>>(key).ok()?;
    let wanted = |key| settings.value_for_executors(key, cores, count);
    let set = |key: &'static Key, value| (stated(key) != Some(value)).then(|| (key.name, whole(value)));

    let (bound, floors) = settings.counting_keys();
    if is_recounted && bound != keys::TOTAL_CORES {
        changes.extend(set(bound, wanted(bound)));
        // Spark refuses to start with more executors than the maximum.
        changes.extend(floors.iter().filter_map(|floor| set(floor, stated(floor)?.min(wanted(floor)))));
    }
    // A standalone master hands out cores, so their total follows the executors' size as well as their number.
    let is_capped = settings.master == Master::Standalone && stated(keys::TOTAL_CORES).is_some();
    if (bound == keys::TOTAL_CORES || is_capped && is_dynamic) && (is_recounted || cores != settings.executor_cores) {
        changes.extend(set(keys::TOTAL_CORES, wanted(keys::TOTAL_CORES)));
    }
    changes
}

/// Executors' sizes and counts. Only a deadline may take more cores in all than today.
pub(super) fn shapes(tuning: &Tuning<'_>) -> Knob {
    let settings = &tuning.today.settings;
    if settings.master == Master::Local {
        return Knob::of([], false);
    }
    let (cores, (_, count)) = (settings.executor_cores, executors(tuning));
    let (saving, hurried) = (tuning.options.goal == Goal::Cost, tuning.options.deadline.is_some());
    let total = cores.saturating_mul(count);
    let least = tuning.floor(|run| cores_in_all(run) / DEEPEST_CUT, total.into());
    // Advice that is tuned again meets the steps that it was chosen from.
    let own = tuning.own.as_ref().map(cores_in_all).filter(|own| own / DEEPEST_CUT <= total.into());
    let at_most = own.map_or(total, |own| total.max(own as u32));
    let more: &[f64] = if hurried { &[1.25, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 16.0] } else { &[] };
    let sizes = if settings.platform.rents_workers() { machines(tuning) } else { widths(tuning, saving) };
    let ends_roomy = sizes.last().is_some_and(|(width, machine)| *width < cores || !machine.is_empty());
    let mut levels = Vec::new();
    for (line, (width, machine)) in [(cores, Vec::new())].into_iter().chain(sizes).enumerate() {
        let part_of = |cores: u32, share: f64| (f64::from(cores / width) * share).ceil() as u32;
        let fewer = (1..PARTS)
            .filter(|_| saving)
            .map(|part| (part_of(at_most, f64::from(part) / f64::from(PARTS)), part % 4 != 0));
        let fewer = fewer.filter(|(other, _)| u64::from(width) * u64::from(*other) >= least);
        let round = more.iter().map(|share| part_of(total, *share)).chain([total / width, count]);
        let mut counts: Vec<_> = fewer.chain(round.map(|other| (other, false))).collect();
        counts.retain(|(other, _)| *other > 0 && (hurried || width.saturating_mul(*other) <= total));
        counts.retain(|(other, _)| *other == count || !keeps_count(tuning));
        counts.sort_unstable();
        counts.dedup_by_key(|(other, _)| *other);
        levels.extend(counts.into_iter().map(|(other, is_fine)| Level {
            line,
            amount: f64::from(width) * f64::from(other),
            weight: f64::from(width) / f64::from(cores),
            is_fine,
            ..Level::new([machine.clone(), resized(tuning, width, other)].concat())
        }));
    }
    let mut knob = Knob::of(levels, ends_roomy);
    knob.levels[knob.today].amount = total.into();
    knob
}

/// Other numbers of cores for an executor, from the most down.
fn widths(tuning: &Tuning<'_>, saving: bool) -> Vec<(u32, Changes)> {
    let settings = &tuning.today.settings;
    let (cores, mut widths) = (settings.executor_cores, settings.platform.worker_cores());
    if widths.is_empty() {
        widths.extend((1..=MOST_CORES).chain([cores / 2]).chain([6, 8].into_iter().filter(|width| *width < cores)));
    }
    widths.retain(|width| *width != cores && f64::from(*width) >= settings.task_cpus);
    widths.retain(|width| *width < cores || saving && *width <= MOST_CORES.max(cores * 2));
    widths.sort_unstable_by(|a, b| b.cmp(a));
    widths.dedup();
    widths.into_iter().map(|width| (width, Vec::new())).collect()
}

/// Other machines of up to twice or half the cores, with what chooses each. The roomiest for a task is last.
fn machines(tuning: &Tuning<'_>) -> Vec<(u32, Changes)> {
    let (settings, options) = (&tuning.today.settings, tuning.options);
    let is_kept = options.keeps(keys::EXECUTOR_MEMORY) || settings.executors_per_worker() > 1;
    let Some(today) = settings.worker.filter(|_| !is_kept) else { return Vec::new() };
    let mut machines = Vec::new();
    if settings.platform == Platform::Glue {
        let chosen = |name: &str| vec![(keys::GLUE_WORKER_TYPE.name, name.to_owned())];
        machines.extend(Worker::glue_types().map(|(name, worker)| (worker.cores, worker.memory, chosen(name))));
    } else {
        for cores in [today.cores / 2, today.cores, today.cores * 2] {
            let memories = [0.25, 0.5, 1.0, 2.0, 4.0].map(|times| Bytes::mib(today.memory.times(times).whole_mib()));
            let is_common = |memory: &Bytes| {
                COMMON_CORES.contains(&cores) && COMMON_MEMORY_PER_CORE.contains(&(*memory / cores.into()))
            };
            let machine = |memory| (cores, memory, databricks_node(cores, memory));
            machines.extend(memories.into_iter().filter(is_common).map(machine));
        }
    }
    machines.retain(|(cores, memory, _)| {
        let is_near = if options.keeps(keys::EXECUTOR_CORES) {
            *cores == today.cores
        } else {
            (today.cores / 2..=today.cores * 2).contains(cores)
        };
        // A cure takes no memory from a task.
        let is_roomier = *memory >= today.memory && *memory / (*cores).into() >= today.memory / today.cores.into();
        is_near && (*cores, *memory) != (today.cores, today.memory) && (is_roomier || options.goal == Goal::Cost)
    });
    machines.sort_by_key(|(cores, memory, _)| (*memory / (*cores).into(), *memory));
    machines.into_iter().map(|(cores, _, changes)| (cores, changes)).collect()
}

/// Both sizes, since together they say which type of node to look for.
pub(super) fn databricks_node(cores: u32, memory: Bytes) -> Changes {
    vec![(keys::DATABRICKS_NODE_CORES.name, whole(cores)), (keys::DATABRICKS_NODE_MEMORY.name, memory.spark_spelling())]
}

/// The heaps that are worth trying, where the platform does not leave all of them open.
pub(super) fn offered_heaps(tuning: &Tuning<'_>) -> Option<Vec<Bytes>> {
    let settings = &tuning.today.settings;
    if settings.can_change(settings.process.keys().memory) { layout::filling_heaps(settings) } else { Some(Vec::new()) }
}

/// Whether the platform would place these executors as they are set, and not round them up to its smallest.
pub(super) fn is_offered(tuning: &Tuning<'_>, conf: &Conf, settings: &Settings, layout: &Layout) -> bool {
    let today = &tuning.today;
    let is_as_today =
        (layout.container, settings.executor_cores) == (today.layout.container, today.settings.executor_cores);
    let least =
        settings.container.filter(|_| settings.platform.is_serverless()).map_or(Bytes::ZERO, |rules| rules.minimum);
    // Other nodes come with other limits.
    let is_placed = conf.fits_cluster(settings) || !tuning.options.nodes.is_empty();
    (is_as_today || layout.container >= least) && (is_placed || !tuning.subject.conf().fits_cluster(&today.settings))
}

/// EMR takes an executor's size for a minimum, so advice on it holds only with that turned off.
pub(super) fn with_exact_sizes(tuning: &Tuning<'_>, mut found: Found) -> Found {
    let sizes = [keys::EXECUTOR_MEMORY, keys::EXECUTOR_CORES];
    if tuning.today.settings.heterogeneous_executors && sizes.iter().any(|key| found.conf.contains_key(key.name)) {
        found.conf.insert(keys::HETEROGENEOUS_EXECUTORS.name.to_owned(), false.to_string());
    }
    found
}

/// What a change to one of this file's keys does.
pub(super) fn effect(key: &Key, before: &Estimate, after: &Estimate) -> Option<String> {
    let machines =
        [keys::DATABRICKS_NODE_TYPE, keys::DATABRICKS_NODE_CORES, keys::DATABRICKS_NODE_MEMORY, keys::GLUE_WORKER_TYPE];
    if COUNTS.contains(&key) {
        Some(format!("the job has {} cores in all, instead of {}", cores_in_all(after), cores_in_all(before)))
    } else if [keys::DYNAMIC_MIN, keys::DYNAMIC_INITIAL, keys::DATABRICKS_MIN_WORKERS].contains(&key) {
        Some("it may not be above the maximum".to_owned())
    } else if machines.contains(&key) {
        let (old, new) = (&before.layout, &after.layout);
        Some(format!(
            "each worker has a heap of {} for {} tasks, instead of {} for {}",
            new.heap, new.slots, old.heap, old.slots
        ))
    } else {
        (key == keys::HETEROGENEOUS_EXECUTORS)
            .then(|| "otherwise EMR treats the executors' size as a minimum".to_owned())
    }
}
