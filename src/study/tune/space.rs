//! The settings that the tuner may try: knobs, each with a few levels.

use super::Task;
use crate::{
    Bytes,
    scenario::{
        format::Partitions,
        model::{Data, Splits, Step},
    },
    settings::{Key, Master, Settings, keys},
    study::{Goal, Values, axis::switch_off_heap, safety::HIGHEST_FRACTION},
};

/// Heaps are tried at these eighths of each power of two: about 12% apart, and round enough to type.
const EIGHTHS: [u64; 6] = [8, 9, 10, 11, 12, 14];
/// More partitions than this burden the driver, which is not modelled.
const MOST_PARTITIONS: u32 = 20_000;
/// A saving divides the heap by no more than this. Further off, memory that today's run hides would decide.
const DEEPEST_CUT: u64 = 8;
/// More cores than this share a heap and a disk badly.
const MOST_CORES: u32 = 5;

/// A level on each knob.
pub(super) type Position = Vec<usize>;

pub(super) struct Space {
    /// The first is the spine: the long one, along which cost is traded for room.
    pub knobs: Vec<Knob>,
    /// Where the knobs begin that change an executor's size.
    pub sizing: usize,
    /// Changes that hold at every position.
    pub fixed: Values,
}

pub(super) struct Knob {
    pub levels: Vec<Level>,
    /// The level that changes nothing, or the nearest to that.
    pub today: usize,
    /// The level that leaves each task the most room.
    pub roomiest: usize,
    /// Whether the levels are rising values of one setting.
    is_ordered: bool,
}

#[derive(Clone)]
pub(super) struct Level {
    pub changes: Values,
    /// On the spine, its amount. Elsewhere, what the spine's amount should be multiplied by to match.
    pub weight: f64,
}

impl Level {
    pub fn new(changes: impl IntoIterator<Item = (&'static str, String)>, weight: f64) -> Self {
        Self { changes: changes.into_iter().map(|(key, value)| (key.to_owned(), value)).collect(), weight }
    }
}

impl Knob {
    /// Today's level and then the others, of which the last is the roomiest if `last_is_roomiest`.
    fn of(others: impl IntoIterator<Item = Level>, last_is_roomiest: bool) -> Self {
        let others = others.into_iter().filter(|level| !level.changes.is_empty());
        let levels: Vec<_> = [Level::new([], 1.0)].into_iter().chain(others).collect();
        Self { today: 0, roomiest: if last_is_roomiest { levels.len() - 1 } else { 0 }, levels, is_ordered: false }
    }

    /// Rising amounts, each with its changes.
    pub fn spine(mut amounts: Vec<u64>, today: u64, changes: impl Fn(u64) -> Vec<(&'static str, String)>) -> Self {
        amounts.sort_unstable();
        amounts.dedup();
        let levels: Vec<_> = amounts.iter().map(|amount| Level::new(changes(*amount), *amount as f64)).collect();
        let mut spine = Self { today: 0, roomiest: levels.len() - 1, levels, is_ordered: true };
        spine.today = spine.nearest(today as f64);
        spine
    }

    /// Puts the levels in rising order, if all are values of one setting.
    fn ordered(mut self, task: &Task<'_>) -> Option<Self> {
        let name = self.levels.last()?.changes.keys().next()?.clone();
        let today = task.subject.value_of(Key::named(&name)?, &task.today.settings);
        let value = |level: &Level| match level.changes.get(&name) {
            Some(value) if level.changes.len() == 1 => amount(value),
            None if level.changes.is_empty() => amount(today.as_deref()?),
            _ => None,
        };
        if self.levels.iter().all(|level| value(level).is_some()) {
            let roomiest = self.levels[self.roomiest].changes.clone();
            self.levels.sort_by(|a, b| value(a).partial_cmp(&value(b)).unwrap_or(std::cmp::Ordering::Equal));
            self.today = self.levels.iter().position(|level| level.changes.is_empty())?;
            self.roomiest = self.levels.iter().position(|level| level.changes == roomiest)?;
            self.is_ordered = true;
        }
        Some(self)
    }

    /// The ways to turn it from a level, each a list of levels in the order in which to try them.
    pub fn ways(&self, from: usize) -> Vec<Vec<usize>> {
        let (below, above) = ((0..from).rev(), from + 1..self.levels.len());
        if self.is_ordered {
            vec![below.collect(), above.collect(), vec![self.today]]
        } else {
            below.chain(above).map(|level| vec![level]).collect()
        }
    }

    /// A level well on the way to the roomiest. The far end of a partition count is slow to simulate.
    pub fn roomier(&self) -> usize {
        if self.is_ordered { self.roomiest.clamp(self.today.saturating_sub(3), self.today + 5) } else { self.roomiest }
    }

    pub fn nearest(&self, amount: f64) -> usize {
        let distance = |level: &usize| (self.levels[*level].weight - amount).abs();
        (0..self.levels.len()).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    }
}

impl Space {
    /// The user's own grid.
    pub fn of_axes(task: &Task<'_>) -> Self {
        let knobs = task.options.axes.iter().map(|axis| {
            let mut axis = axis.clone();
            axis.find_today(&task.subject, &task.today.settings);
            // An overhead that follows the heap is changed by being fixed, even at today's size.
            let follows_heap = Key::named(&axis.key) == Some(keys::EXECUTOR_OVERHEAD)
                && task.today.settings.container.is_some_and(|rules| rules.fixed_overhead.is_none());
            let today = axis.todays_index().filter(|_| !follows_heap);
            let level = |(index, value): (usize, &String)| {
                let mut changes = Values::from_iter((today != Some(index)).then(|| (axis.key.clone(), value.clone())));
                switch_off_heap(&mut changes);
                Level { changes, weight: 1.0 }
            };
            Knob {
                levels: axis.values.iter().enumerate().map(level).collect(),
                today: 0,
                roomiest: 0,
                is_ordered: false,
            }
        });
        Self { knobs: knobs.collect(), sizing: 0, fixed: Values::new() }
    }

    /// Every setting that matters to this job, around the heap.
    pub fn of_settings(task: &Task<'_>) -> Self {
        let mut space = Self::around(task, heaps(task), Values::new());
        space.add(task, [shapes(task), overheads(task), off_heaps(task), python_limits(task)]);
        space
    }

    /// A spine, and the knobs that leave an executor's size alone.
    pub fn around(task: &Task<'_>, spine: Knob, fixed: Values) -> Self {
        let mut space = Self { knobs: vec![spine], sizing: 0, fixed };
        space.add(task, partitions(task).into_iter().chain(fractions(task)));
        space.sizing = space.knobs.len();
        space
    }

    fn add(&mut self, task: &Task<'_>, knobs: impl IntoIterator<Item = Knob>) {
        let allowed = |name: &String| {
            Key::named(name)
                .is_some_and(|key| !task.options.keeps(key) && key.name_in(task.today.settings.version).is_some())
        };
        for knob in knobs {
            let roomy = knob.roomiest > 0;
            let knob = Knob::of(knob.levels.into_iter().filter(|level| level.changes.keys().all(allowed)), roomy);
            self.knobs.extend((knob.levels.len() > 1).then_some(knob).and_then(|knob| knob.ordered(task)));
        }
    }

    pub fn conf(&self, at: &[usize]) -> Values {
        let levels = self.knobs.iter().zip(at).flat_map(|(knob, level)| &knob.levels[*level].changes);
        self.fixed.iter().chain(levels).map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}

/// `to`, unless it is what there is today.
pub(super) fn changed<T: PartialEq>(
    key: &'static Key,
    today: T,
    to: T,
    spell: fn(T) -> String,
) -> Option<(&'static str, String)> {
    (to != today).then(|| (key.name, spell(to)))
}

/// A count, fraction or size above zero, as a number.
pub(super) fn amount(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| Some(text.parse::<Bytes>().ok()?.0 as f64)).filter(|amount| *amount > 0.0)
}

pub(super) fn whole(count: u32) -> String {
    count.to_string()
}

/// The lower end of the search.
pub(super) fn least_heap(task: &Task<'_>) -> Bytes {
    let settings = &task.today.settings;
    // A cure has no business taking memory away, and a run that stopped early does not show all that the job needs.
    let stopped_early = task.subject.scenario.file.observed.as_ref().is_some_and(|run| run.lower_bound);
    if super::allocated(&task.today.layout) > task.max_container() {
        settings.smallest_heap()
    } else if task.options.goal == Goal::Cost && !stopped_early {
        (settings.executor_memory / DEEPEST_CUT).max(settings.smallest_heap())
    } else {
        settings.executor_memory
    }
}

fn heaps(task: &Task<'_>) -> Knob {
    let settings = &task.today.settings;
    let (key, today) = (settings.process.keys().memory, settings.executor_memory);
    let allowed = least_heap(task)..=task.max_container();
    let ladder = (6..20).flat_map(|power| EIGHTHS.map(|eighths| Bytes::mib(eighths << power)));
    let ladder = ladder.filter(|heap| allowed.contains(heap) && !task.options.keeps(key)).chain([today]);
    let changes = |heap| Vec::from_iter(changed(key, today, Bytes(heap), Bytes::spark_spelling));
    Knob::spine(ladder.map(|heap| heap.0).collect(), today.0, changes)
}

/// The key that bounds the count of executors, and the most that there are today.
pub(super) fn executors(task: &Task<'_>) -> (&'static Key, u32) {
    let settings = &task.today.settings;
    match settings.dynamic_allocation {
        None => (keys::EXECUTOR_INSTANCES, settings.executor_instances),
        Some(_) => (keys::DYNAMIC_MAX, task.today.totals.peak_executors.max(1) as u32),
    }
}

/// The changes that give `count` executors of `cores` cores.
pub(super) fn resized(task: &Task<'_>, cores: u32, count: u32) -> Vec<(&'static str, String)> {
    let (settings, (key, today)) = (&task.today.settings, executors(task));
    let mut changes = vec![changed(keys::EXECUTOR_CORES, settings.executor_cores, cores, whole)];
    match settings.dynamic_allocation {
        None => changes.push(changed(key, today, count, whole)),
        // Spark refuses to start with more executors than the maximum.
        Some(dynamic) if count != today || !task.options.nodes.is_empty() => {
            changes.push(changed(key, dynamic.max, count, whole));
            let conf = task.subject.conf();
            let floors = [keys::DYNAMIC_MIN, keys::DYNAMIC_INITIAL, keys::EXECUTOR_INSTANCES];
            let set = floors.into_iter().filter_map(|key| Some((key, conf.get(key.name)?.trim().parse::<u32>().ok()?)));
            changes.extend(set.map(|(key, floor)| changed(key, floor, floor.min(count), whole)));
        }
        Some(_) => {}
    }
    if settings.master == Master::Standalone && task.subject.conf().get(keys::TOTAL_CORES.name).is_some() {
        let total = settings.executor_cores.saturating_mul(today);
        changes.push(changed(keys::TOTAL_CORES, total, cores.saturating_mul(count), whole));
    }
    changes.into_iter().flatten().collect()
}

/// Cores and executors. Only a deadline may take more cores in all than today.
fn shapes(task: &Task<'_>) -> Knob {
    let settings = &task.today.settings;
    if settings.master == Master::Local {
        return Knob::of([], false);
    }
    let (cores, (_, count)) = (settings.executor_cores, executors(task));
    let (saving, hurried) = (task.options.goal == Goal::Cost, task.options.deadline.is_some());
    let less: &[f64] = if saving { &[0.125, 0.25, 0.5, 0.75] } else { &[] };
    let more: &[f64] = if hurried { &[1.25, 1.5, 2.0, 3.0, 4.0, 6.0, 8.0, 16.0] } else { &[] };
    let counts = less.iter().chain(more).map(|times| (cores, (f64::from(count) * times).ceil() as u32));
    let total = cores.saturating_mul(count);
    let mut widths: Vec<_> =
        (1..=MOST_CORES).chain([cores / 2]).filter(|width| *width != cores && (1..=total).contains(width)).collect();
    widths.retain(|width| f64::from(*width) >= settings.task_cpus && (saving && *width <= cores * 2 || *width < cores));
    widths.sort_unstable_by(|a, b| b.cmp(a));
    let regrouped = widths.iter().flat_map(|width| [(*width, total / width), (*width, count)]);
    let mut shapes: Vec<_> =
        counts.chain(regrouped.filter(|(width, count)| hurried || width.saturating_mul(*count) <= total)).collect();
    shapes.dedup();
    let level = |(width, count)| Level::new(resized(task, width, count), f64::from(width) / f64::from(cores));
    Knob::of(shapes.into_iter().map(level), widths.last().is_some_and(|fewest| *fewest < cores))
}

/// Levels at multiples of today's size.
fn multiples(name: &'static str, today: Bytes, factors: &[f64]) -> impl Iterator<Item = Level> {
    let size = move |factor: &f64| Bytes::mib(today.times(*factor).whole_mib().next_multiple_of(64));
    factors.iter().map(move |factor| Level::new([(name, size(factor).spark_spelling())], 1.0))
}

fn overheads(task: &Task<'_>) -> Knob {
    let settings = &task.today.settings;
    let (Some(rules), Some(name)) = (settings.container, keys::EXECUTOR_OVERHEAD.name_in(settings.version)) else {
        return Knob::of([], false);
    };
    // A smaller heap takes its share of overhead with it, unless that is fixed.
    let factors: &[f64] = match (rules.fixed_overhead, task.subject.scenario.file.evidence.overhead) {
        (None, _) => &[1.0, 1.5, 2.0, 3.0, 4.0, 8.0, 16.0],
        (Some(_), None) => &[1.5, 2.0, 3.0, 4.0, 8.0, 16.0],
        (Some(_), Some(_)) => &[0.25, 0.5, 0.75, 1.5, 2.0, 3.0, 4.0, 8.0, 16.0],
    };
    let least = rules.min_overhead.min(settings.overhead());
    let factors: Vec<_> =
        factors.iter().copied().filter(|factor| settings.overhead().times(*factor) >= least).collect();
    Knob::of(multiples(name, settings.overhead(), &factors), true)
}

fn off_heaps(task: &Task<'_>) -> Knob {
    let settings = &task.today.settings;
    // Older releases take off-heap memory out of the overhead.
    if settings.container.is_some_and(|rules| !rules.counts_off_heap) {
        return Knob::of([], false);
    }
    if settings.off_heap.is_zero() {
        let switched_on =
            multiples(keys::OFF_HEAP_SIZE.name, settings.executor_memory, &[0.5, 1.0]).map(|mut level| {
                switch_off_heap(&mut level.changes);
                level
            });
        return Knob::of(switched_on, false);
    }
    let factors = [0.125, 0.25, 0.5, 0.75, 1.25, 1.5, 2.0, 3.0, 4.0, 8.0];
    let from = if task.options.goal == Goal::Cost { 0 } else { 4 };
    Knob::of(multiples(keys::OFF_HEAP_SIZE.name, settings.off_heap, &factors[from..]), true)
}

fn python_limits(task: &Task<'_>) -> Knob {
    let today = task.today.settings.pyspark_memory;
    Knob::of(
        multiples(keys::PYSPARK_MEMORY.name, today, if today.is_zero() { &[] } else { &[1.5, 2.0, 4.0, 8.0] }),
        true,
    )
}

fn fractions(task: &Task<'_>) -> Vec<Knob> {
    let settings = &task.today.settings;
    let knob = |key, today: f64, values: &[f64]| {
        Knob::of(values.iter().map(|value| Level::new(changed(key, today, *value, |to| to.to_string()), 1.0)), false)
    };
    if let Some(legacy) = settings.legacy {
        // Whatever shuffles gain, storage gives up, so the unmanaged heap stays as it is.
        let moved = [0.1, 0.2, 0.3, 0.4].into_iter().filter(|share| *share < legacy.storage).map(|share| {
            let shuffle = (keys::LEGACY_SHUFFLE_FRACTION.name, format!("{:.2}", legacy.shuffle + share));
            Level::new([shuffle, (keys::LEGACY_STORAGE_FRACTION.name, format!("{:.2}", legacy.storage - share))], 1.0)
        });
        return vec![Knob::of(moved, false)];
    }
    let caches = task.subject.scenario.application.data.iter().any(|data| data.cache.is_some());
    vec![
        knob(keys::MEMORY_FRACTION, settings.memory_fraction, &[0.3, 0.4, 0.5, 0.6, 0.7, 0.75, HIGHEST_FRACTION]),
        knob(keys::STORAGE_FRACTION, settings.storage_fraction, if caches { &[0.1, 0.3, 0.5, 0.7, 0.9] } else { &[] }),
    ]
}

/// The settings that decide how large a task is.
fn partitions(task: &Task<'_>) -> Vec<Knob> {
    let (settings, application) = (&task.today.settings, &task.subject.scenario.application);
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
            Some(initial) => counts(task, keys::ADAPTIVE_INITIAL_PARTITIONS, initial),
            None => counts(task, keys::SHUFFLE_PARTITIONS, settings.shuffle_partitions),
        });
    }
    if shuffled.iter().any(|data| matches!(data.partitions, Partitions::Parallelism)) {
        knobs.push(counts(task, keys::DEFAULT_PARALLELISM, parallelism(settings)));
    }
    if adaptive {
        knobs.push(smaller(keys::ADAPTIVE_ADVISORY_SIZE, settings.adaptive.advisory_size, settings));
    }
    if adaptive && settings.adaptive.skew_join && shuffled.iter().any(|data| !data.key_law.heavy.is_empty()) {
        knobs.push(smaller(keys::ADAPTIVE_SKEW_THRESHOLD, settings.adaptive.skew_threshold, settings));
        let factor = (settings.adaptive.skew_factor > 2.0).then(|| (keys::ADAPTIVE_SKEW_FACTOR.name, "2".to_owned()));
        knobs.push(Knob::of([Level::new(factor, 1.0)], true));
    }
    if application.data.iter().any(|data| data.is_source() && matches!(data.splits, Splits::Files { .. })) {
        knobs.push(smaller(keys::MAX_PARTITION_BYTES, settings.max_partition_bytes, settings));
    }
    knobs
}

fn parallelism(settings: &Settings) -> u32 {
    settings.default_parallelism.unwrap_or(settings.executor_cores.saturating_mul(settings.executor_instances))
}

fn counts(task: &Task<'_>, key: &'static Key, today: u32) -> Knob {
    let today = task.subject.set_by_job(key).and_then(|text| text.trim().parse().ok()).unwrap_or(today);
    let factors = [0.25, 0.5, 1.5, 2.0, 3.0, 4.0, 8.0, 16.0, 32.0, 64.0];
    let mut counts =
        factors.map(|factor| ((f64::from(today) * factor).ceil() as u32).min(MOST_PARTITIONS.max(today))).to_vec();
    counts.dedup();
    Knob::of(counts.into_iter().map(|count| Level::new(changed(key, today, count, whole), 1.0)), true)
}

fn smaller(key: &'static Key, today: Bytes, settings: &Settings) -> Knob {
    let sizes = [2, 4, 8, 16]
        .into_iter()
        .map(|part| Bytes::mib(today.whole_mib() / part))
        .filter(|size| *size >= Bytes::mib(8));
    Knob::of(
        sizes.map(|size| Level::new(key.name_in(settings.version).map(|name| (name, size.spark_spelling())), 1.0)),
        true,
    )
}
