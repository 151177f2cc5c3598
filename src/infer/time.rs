//! Time: what a task takes for its rows, whatever its size, and while its JVM is cold.

use rustc_hash::FxHashMap;

use super::{
    conf::workers,
    stage::Reading,
    stats::{self, ratio, rounded, span},
};
use crate::{
    Time,
    eventlog::{Observed, Task},
    fitted,
    scenario::format::Cluster,
    settings::Settings,
};

/// If every task of a stage ran in its first wave, this part of its running time is taken as warming up.
const COLD_SHARE: f64 = 0.4;
/// But no more seconds than this. The recordings' stages take 0.3 to 1.1.
const LONGEST_WARM_UP: f64 = 0.7;
/// The part of its time that a stage which fills a cache keeps, if it does nothing else.
const PASSING_SHARE: f64 = 0.1;
const START_QUANTILES: usize = 9;

/// When the application and its JVMs began to work.
pub struct Clock {
    pub start: Time,
    /// By executor: when its first task ended. Tasks launched before that met a cold JVM.
    warm_from: FxHashMap<u32, Time>,
    /// Seconds that a new JVM takes to load Spark's classes.
    cold_start: f64,
}

impl Clock {
    pub fn new(observed: &Observed) -> Self {
        let mut firsts: FxHashMap<u32, Task> = FxHashMap::default();
        for task in observed.stages.iter().flat_map(|stage| stage.tasks.iter()).filter(Task::succeeded) {
            let first = firsts.entry(task.executor).or_insert(task);
            *first = if task.finish < first.finish { task } else { *first };
        }
        let first_stage = || observed.stages.iter().filter_map(|stage| stage.submitted).min();
        Self {
            start: observed.jobs.iter().filter_map(|job| job.start).min().or_else(first_stage).unwrap_or_default(),
            warm_from: firsts.iter().map(|(executor, task)| (*executor, task.launch + task.run_time)).collect(),
            cold_start: stats::median(&firsts.values().map(|task| task.deserialize_time.as_secs()).collect::<Vec<_>>()),
        }
    }

    pub fn cluster(&self, observed: &Observed, settings: &Settings) -> Cluster {
        let added =
            workers(observed).map(|executor| executor.added.unwrap_or_default().saturating_sub(self.start).as_secs());
        let mut starts: Vec<_> = added.collect();
        starts.sort_unstable_by(f64::total_cmp);
        let mut cluster =
            Cluster { cold_start: (self.cold_start > 0.0).then(|| span(self.cold_start)), ..Cluster::default() };
        if settings.dynamic_allocation.is_none() {
            starts.truncate(settings.executor_instances as usize);
            let count = starts.len().min(START_QUANTILES);
            let quantile = |index: usize| span(starts[index * (starts.len() - 1) / (count - 1).max(1)]);
            cluster.executor_starts =
                if stats::max(&starts) > 0.0 { (0..count).map(quantile).collect() } else { Vec::new() };
        } else if let Some(first) =
            workers(observed).filter_map(|executor| executor.added).min().zip(observed.app.start)
        {
            // The first executors are asked for with the application, or else with its first job.
            let has_initial = settings.dynamic_allocation.is_some_and(|dynamic| dynamic.initial > 0);
            cluster.executor_startup =
                Some(span(first.0.saturating_sub(if has_initial { first.1 } else { self.start }).as_secs()));
        }
        cluster
    }
}

/// How often executors sampled their memory: on each heartbeat, unless they were told to poll.
pub fn sampling_period(observed: &Observed) -> Time {
    const HEARTBEAT: Time = Time::secs(10);
    let text = observed.property("spark.executor.metrics.pollingInterval").unwrap_or_default();
    let polling = text.parse().map(Time::millis).ok().or_else(|| text.parse().ok());
    polling.filter(|period: &Time| !period.is_zero()).unwrap_or(HEARTBEAT)
}

/// One task's seconds.
struct Timed {
    seconds: f64,
    /// Those outside its own code: launching it, and reporting its end.
    overhead: f64,
    rows: f64,
    /// Whether it was among the stage's first on its executor.
    is_first: bool,
}

impl Reading<'_, '_> {
    /// A first estimate. Replays then take out what spills and the collector add.
    pub fn time(&mut self) {
        let run = self.run;
        let tasks = self.timed();
        let figure = |first: bool, figure: fn(&Timed) -> f64| -> Vec<f64> {
            tasks.iter().filter(|task| task.is_first == first).map(figure).collect()
        };
        let later = figure(false, |task| task.overhead);
        let least = figure(true, |task| task.overhead).into_iter().fold(fitted::TASK_OVERHEAD.as_secs(), f64::min);
        let overhead = if later.is_empty() { least } else { stats::median(&later) };
        let work =
            |first| stats::sum(&figure(first, |task| task.seconds)) - overhead * figure(first, |_| 1.0).len() as f64;
        let (rows, firsts) = (|first| stats::sum(&figure(first, |task| task.rows)), figure(true, |_| 1.0).len() as f64);
        let loading = (stats::mean(&figure(true, |task| task.overhead)) - overhead).max(0.0);
        let assumed = loading + (COLD_SHARE * (ratio(work(true), firsts) - loading)).clamp(0.0, LONGEST_WARM_UP);
        let measured = ratio(work(true) - ratio(work(false), rows(false)) * rows(true), firsts);
        let warm_up =
            if rows(false) < 0.1 * rows(true) { assumed } else { measured.clamp(0.0, LONGEST_WARM_UP * 3.0 + loading) };

        let scale = ratio(run.partitions as f64, tasks.len() as f64);
        let total = (work(true) + work(false) - warm_up * firsts).max(0.0) * scale;
        self.facts.tasks = run.planned() as f64;
        self.facts.task_seconds = stats::sum(&run.each(|task| task.duration().0)) / Time::secs(1).0 as f64
            * ratio(self.facts.tasks, tasks.len() as f64);
        if tasks.is_empty() {
            return self.assume("its time");
        }
        let single_core = if self.settings.executor_cores == 1 { fitted::SINGLE_CORE_WARM_UP } else { 1.0 };
        self.stage.task_overhead = Some(span(overhead));
        self.stage.warm_up = Some(span(warm_up / single_core)).filter(|time| !time.0.is_zero());
        self.stage.time_spread = spread(&tasks);
        self.share_out(total);
    }

    fn timed(&self) -> Vec<Timed> {
        let (run, clock) = (self.run, &self.draft.clock);
        let mut first_end: FxHashMap<u32, Time> = FxHashMap::default();
        for task in run.tasks() {
            let end = first_end.entry(task.executor).or_insert(Time::MAX);
            *end = (*end).min(task.launch + task.run_time.max(Time(1)));
        }
        let shuffled = run.tasks().any(|task| task.shuffle_read_records > 0);
        let counted = shuffled || self.cache_reads.is_empty() && run.tasks().all(|task| task.input_records > 0);
        let timed = |task: Task| {
            let is_cold = clock.warm_from.get(&task.executor).is_some_and(|warm| task.launch < *warm);
            let seconds = (task.duration().as_secs() - if is_cold { clock.cold_start } else { 0.0 }).max(0.0);
            Timed {
                seconds,
                overhead: (seconds - task.run_time.as_secs()).max(0.0),
                rows: if counted { (task.shuffle_read_records + task.input_records) as f64 } else { 1.0 },
                is_first: task.launch < first_end[&task.executor],
            }
        };
        run.tasks().map(timed).collect()
    }

    /// Caches that the stage fills take most of its time, and take it again whenever a block is lost.
    fn share_out(&mut self, total: f64) {
        let caches = self.facts.computes.len() as f64;
        let passes_on = self.stage.operators.is_empty() && self.stage.write.is_none();
        let own = if caches == 0.0 {
            1.0
        } else if passes_on {
            PASSING_SHARE
        } else {
            1.0 / (caches + 1.0)
        };
        self.stage.total_time = Some(span(total * own));
        for name in &self.facts.computes {
            self.draft.dataset(name).compute_time = Some(span(total * (1.0 - own) / caches));
        }
    }
}

/// How far warm tasks differ beyond what their rows explain, if there are enough to tell.
fn spread(tasks: &[Timed]) -> Option<f64> {
    const FEWEST: usize = 8;
    let warm = || tasks.iter().filter(|task| (!task.is_first || tasks.len() > 8 * FEWEST) && task.rows > 0.0);
    let rate = ratio(warm().map(|task| task.seconds).sum(), warm().map(|task| task.rows).sum());
    let weight: f64 = warm().map(|task| task.rows).sum();
    let variance =
        ratio(warm().map(|task| task.rows * (ratio(task.seconds, rate * task.rows) - 1.0).powi(2)).sum(), weight);
    (warm().count() >= FEWEST).then(|| rounded(libm::log1p(variance).sqrt().clamp(0.01, 1.0), 2))
}
