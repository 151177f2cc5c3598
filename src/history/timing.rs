//! How time follows the size of the cluster, beyond the waves of tasks that the engine plays out.

use crate::{
    Time,
    scenario::{
        format::{PastRun, Span},
        job::Job,
    },
    settings::Settings,
};

/// The noise of a run's time (10%) over the most that a power is expected to be (0.5), squared. It holds a power near
/// zero until the runs speak against that.
const RIDGE: f64 = 0.04;
/// Runs on clusters that differ by less than this factor show nothing.
const LEAST_STEP: f64 = 1.2;

/// The cores of all executors, unless their number follows the work.
pub fn cores(job: &Job) -> Option<u64> {
    Settings::resolve(&job.conf).ok()?.static_cores()
}

/// The time of the job's own work across all its tasks.
pub fn work(job: &Job) -> Span {
    let seconds = |time: Option<Span>| time.unwrap_or_default().0.as_secs();
    let of_actions = job.actions.iter().flat_map(|action| {
        action.stages.iter().map(move |stage| seconds(job[*stage].total_time) * action.runs() as f64)
    });
    let seconds: f64 = of_actions.chain(job.data.iter().map(|data| seconds(data.compute_time))).sum();
    Span(Time::millis((seconds * 1e3) as u64))
}

/// The power of the cores by which that work grows, and the runs on the fewest and on the most. Clusters tend to grow
/// with the data, so the work's power of the input is fitted along with it.
pub fn contention(runs: &[PastRun]) -> Option<(f64, [&PastRun; 2])> {
    let timed = || runs.iter().filter(|run| run.cores.is_some() && run.work.is_some_and(|work| !work.0.is_zero()));
    let cores = |run: &&PastRun| run.cores.unwrap_or_default().0;
    let ends = [timed().min_by_key(cores)?, timed().max_by_key(cores)?];
    if (cores(&ends[1]) as f64) < cores(&ends[0]) as f64 * LEAST_STEP {
        return None;
    }
    let point = |run: &PastRun| {
        let (input, work) = (run.input.0.max(1.0), run.work.unwrap_or_default().0.as_secs());
        [cores(&run).max(1) as f64, input, work / input].map(libm::log)
    };
    let points: Vec<_> = timed().map(point).collect();
    let mean = [0, 1, 2].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / points.len() as f64);
    let sum = |a: usize, b: usize| points.iter().map(|it| (it[a] - mean[a]) * (it[b] - mean[b])).sum::<f64>();
    let (cc, ii, ci) = (sum(0, 0) + RIDGE, sum(1, 1) + RIDGE, sum(0, 1));
    let power = (sum(0, 2) * ii - sum(1, 2) * ci) / (cc * ii - ci * ci);
    Some((super::rounded(power.clamp(0.0, 1.0), 2), ends))
}
