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
const COLD_SHARE: f64 = 0.55;
/// But no more seconds than this. The recordings' stages take 0.3 to 1.6.
const LONGEST_WARM_UP: f64 = 1.4;
/// What first tasks take beyond this has another cause, such as a slow store.
const LONGEST_MEASURED_WARM_UP: f64 = 2.5;
/// The part of its time that a stage which only fills a cache keeps. The recorded RDD is computed again in 0.55 of it.
const PASSING_SHARE: f64 = 0.4;
/// Fewer tasks than this show no trend, and no more than the usual spread.
const FEWEST: usize = 8;
/// Like tasks that run side by side differ by at least this much in the recordings.
const LEAST_SPREAD: f64 = 0.01;
const START_QUANTILES: usize = 9;

/// When the application and its JVMs began to work.
pub struct Clock {
    pub start: Time,
    /// By executor: when its first task ended. Tasks launched before that met a cold JVM.
    warm_from: FxHashMap<u32, Time>,
    /// Seconds that a new JVM takes to load Spark's classes.
    cold_start: f64,
    /// How much longer warming up took than it would on several cores.
    slowness: f64,
}

impl Clock {
    pub fn new(observed: &Observed, settings: &Settings) -> Self {
        let mut firsts: FxHashMap<u32, Task> = FxHashMap::default();
        for task in observed.tasks().filter(Task::succeeded) {
            let first = firsts.entry(task.executor).or_insert(task);
            if task.finish < first.finish {
                *first = task;
            }
        }
        Self {
            start: observed.first_start().unwrap_or_default(),
            slowness: if settings.executor_cores == 1 { fitted::SINGLE_CORE_WARM_UP } else { 1.0 },
            warm_from: firsts.iter().map(|(executor, task)| (*executor, task.launch + task.run_time)).collect(),
            cold_start: stats::median(&firsts.values().map(|task| task.deserialize_time.as_secs()).collect::<Vec<_>>()),
        }
    }

    /// How long executors took to start.
    pub fn cluster(&self, observed: &Observed, settings: &Settings) -> Cluster {
        let since = |start: Time| {
            workers(observed).map(move |executor| executor.added.unwrap_or_default().saturating_sub(start))
        };
        let cold_start = (self.cold_start > 0.0).then(|| span(self.cold_start / self.slowness));
        if let Some(dynamic) = settings.dynamic_allocation {
            // The first executors are asked for with the application, and the next once its first tasks have waited.
            let initial = observed.app.start.filter(|_| dynamic.initial > 0).and_then(|start| since(start).min());
            let next = since(self.start + dynamic.backlog_timeout).filter(|wait| !wait.is_zero()).min();
            let executor_startup = initial.into_iter().chain(next).min().map(|wait| span(wait.as_secs()));
            return Cluster { cold_start, executor_startup, ..Cluster::default() };
        }
        let mut starts: Vec<_> = since(self.start).collect();
        starts.sort_unstable();
        starts.truncate(settings.executor_instances as usize);
        let count = if starts.iter().all(|start| start.is_zero()) { 0 } else { starts.len().min(START_QUANTILES) };
        let quantile = |index: usize| span(starts[index * (starts.len() - 1) / (count - 1).max(1)].as_secs());
        Cluster { cold_start, executor_starts: (0..count).map(quantile).collect(), ..Cluster::default() }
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
#[derive(Clone, Copy)]
struct Timed {
    seconds: f64,
    /// Those outside its own code: launching it, and reporting its end.
    overhead: f64,
    rows: f64,
    /// Whether it was among the stage's first on its executor.
    is_first: bool,
    launch: Time,
}

impl Reading<'_, '_> {
    /// A first estimate. Replays then take out what spills and the collector add.
    pub fn time(&mut self) {
        let (run, tasks) = (self.run, self.timed());
        let seconds: f64 = run.tasks().map(|task| task.duration().as_secs()).sum();
        self.facts.tasks = run.planned() as f64;
        self.facts.task_seconds = seconds * ratio(self.facts.tasks, tasks.len() as f64);
        if tasks.is_empty() {
            return self.assume("its time");
        }
        let (first, later): (Vec<Timed>, Vec<Timed>) = tasks.iter().partition(|task| task.is_first);
        let overhead = overhead(&first, &later);
        let warm_up = warm_up(&first, &later, overhead);
        let fixed = |task: &Timed| overhead + if task.is_first { warm_up } else { 0.0 };
        let work = tasks.iter().map(|task| task.seconds - fixed(task)).sum::<f64>().max(0.0);
        let rate = ratio(work, total(&tasks, |task| task.rows));
        self.stage.task_overhead = Some(span(overhead));
        self.stage.warm_up = Some(span(warm_up / self.draft.clock.slowness)).filter(|time| !time.0.is_zero());
        self.stage.time_spread = spread(&tasks, |task| fixed(task) + rate * task.rows);
        self.share_out(work * ratio(run.partitions as f64, tasks.len() as f64));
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
                launch: task.launch,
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

fn total(tasks: &[Timed], figure: impl Fn(&Timed) -> f64) -> f64 {
    tasks.iter().map(figure).sum()
}

/// The seconds that a task with no rows would take, if the tasks differ enough in size to tell.
fn intercept(tasks: &[Timed]) -> Option<f64> {
    let (rows, seconds): (Vec<_>, Vec<_>) = tasks.iter().map(|task| (task.rows, task.seconds)).unzip();
    let (mean_rows, mean_seconds) = (stats::mean(&rows), stats::mean(&seconds));
    let covariance = total(tasks, |task| (task.rows - mean_rows) * (task.seconds - mean_seconds));
    let slope = ratio(covariance, total(tasks, |task| (task.rows - mean_rows).powi(2)));
    // Rows always cost something, however the noise falls.
    let slope = slope.max(ratio(mean_seconds, mean_rows) / 2.0);
    (tasks.len() >= FEWEST && stats::spread(&rows) > 0.2).then_some(mean_seconds - slope * mean_rows)
}

/// The seconds that each task takes whatever its rows.
fn overhead(first: &[Timed], later: &[Timed]) -> f64 {
    if later.is_empty() {
        return first.iter().map(|task| task.overhead).fold(fitted::TASK_OVERHEAD.as_secs(), f64::min);
    }
    let outside = stats::median(&later.iter().map(|task| task.overhead).collect::<Vec<_>>());
    outside.max(intercept(later).unwrap_or(0.0))
}

/// How much longer the first tasks take than later ones would with their rows.
fn warm_up(first: &[Timed], later: &[Timed], overhead: f64) -> f64 {
    let (count, work) = (first.len() as f64, |task: &Timed| task.seconds - overhead);
    let loading = (ratio(total(first, |task| task.overhead), count) - overhead).max(0.0);
    let (first_rows, later_rows) = (total(first, |task| task.rows), total(later, |task| task.rows));
    if later_rows < 0.1 * first_rows || later.is_empty() {
        let assumed = loading + (COLD_SHARE * (ratio(total(first, work), count) - loading)).clamp(0.0, LONGEST_WARM_UP);
        return assumed.max(intercept(first).unwrap_or(0.0) - overhead);
    }
    // The compiler is still at work in the second wave, so the pace is taken from the tasks that ran last.
    let mut by_launch = later.to_vec();
    by_launch.sort_unstable_by_key(|task| task.launch);
    let last = &by_launch[if later.len() >= 4 { later.len() / 2 } else { 0 }..];
    let pace = ratio(total(last, work), total(last, |task| task.rows)).min(ratio(total(later, work), later_rows));
    let excess = total(first, work) + total(later, work) - pace * (first_rows + later_rows);
    ratio(excess, count).clamp(0.0, loading + LONGEST_MEASURED_WARM_UP)
}

/// How far tasks differ from their `expected` times, if there are enough to tell.
fn spread(tasks: &[Timed], expected: impl Fn(&Timed) -> f64) -> Option<f64> {
    let deviation = |task: &Timed| expected(task) * (ratio(task.seconds, expected(task)) - 1.0).powi(2);
    let sigma = libm::log1p(ratio(total(tasks, deviation), total(tasks, &expected))).sqrt();
    // A stage ends with its longest task, so the draws must not reach far beyond the real one.
    let longest = |seconds: &dyn Fn(&Timed) -> f64| tasks.iter().map(seconds).fold(0.0, f64::max);
    let reach = libm::log(ratio(longest(&|task| task.seconds), longest(&expected)).max(1.0));
    let most = (reach / libm::log(tasks.len() as f64).sqrt()).max(fitted::TIME_SPREAD);
    let most = if tasks.len() < FEWEST { fitted::TIME_SPREAD } else { most };
    (tasks.len() > 1).then(|| rounded(sigma.min(most).clamp(LEAST_SPREAD, 1.0), 2))
}
