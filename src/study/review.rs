//! All that a capacity-planning report says of one job.

use super::{
    Advice, Axis, Detail, Finding, Forecast, Progress, Sweep, TuneOptions,
    subject::{SCALE, Subject},
    sweep, tune,
};
use crate::{
    Bytes, Result,
    engine::WhatIf,
    layout::{self, Explanation},
    scenario::Scenario,
    settings::Settings,
};

/// Heaps to try, as multiples of today's.
const HEAPS: [f64; 10] = [0.25, 0.375, 0.5, 0.75, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0];
const SCALES: &str = "0.5,0.75,1,1.25,1.5,2,3,4";
/// A job with more tasks gets every other fraction, so that its report takes a third of the time.
const LARGE_JOB: u64 = 100_000;

/// One job from every side.
#[derive(Clone, Debug)]
pub struct Review {
    /// The job as it stands.
    pub forecast: Forecast,
    /// Where its executors' memory goes.
    pub layout: Explanation,
    /// What to change.
    pub advice: Advice,
    /// The memory manager's two fractions against each other.
    pub fractions: Sweep,
    /// Smaller and larger heaps.
    pub heaps: Sweep,
    /// More data, under the advised settings if there are any.
    pub growth: Sweep,
}

/// Simulates, tunes and sweeps one job, and calls `progress` after each trial.
pub fn review(scenario: &Scenario, what_if: &WhatIf, options: &TuneOptions, progress: Progress<'_>) -> Result<Review> {
    let forecast = Forecast::new(scenario.clone(), what_if.clone(), Detail::Recorded(None))?;
    let (subject, settings) = (Subject::new(scenario, what_if), &forecast.estimate.settings);
    let step = if forecast.estimate.totals.tasks > LARGE_JOB { 0.2 } else { 0.1 };
    let around_today = || {
        let fractions = sweep(scenario, what_if, &Axis::fractions(scenario, what_if, step)?, progress)?;
        Ok::<_, crate::Error>((fractions, sweep(scenario, what_if, &[heaps(settings)?], progress)?))
    };
    let advised = || {
        let advice = tune(scenario, what_if, options, progress)?;
        let mut advised = subject.with(&advice.conf)?;
        if let Some(choice) = advice.nodes.first().filter(|_| advice.finding == Finding::Change) {
            advised.what_if.node = options.nodes.iter().find(|node| node.name.as_ref() == Some(&choice.name)).cloned();
        }
        let growth = sweep(&advised.scenario, &advised.what_if, &[Axis::new(SCALE, SCALES)?], progress)?;
        Ok::<_, crate::Error>((advice, growth))
    };
    let (advised, around_today) = rayon::join(advised, around_today);
    let ((advice, growth), (fractions, heaps)) = (advised?, around_today?);
    Ok(Review { layout: layout::explain(&subject.conf())?, forecast, advice, fractions, heaps, growth })
}

fn heaps(settings: &Settings) -> Result<Axis> {
    let heaps = HEAPS.iter().map(|times| Bytes::mib(settings.executor_memory.times(*times).whole_mib()));
    let heaps: Vec<_> = heaps.filter(|heap| *heap >= settings.smallest_heap()).map(Bytes::spark_spelling).collect();
    Axis::new(settings.process.keys().memory.name, &heaps.join(","))
}
