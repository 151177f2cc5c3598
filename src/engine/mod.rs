//! The simulation: discrete events over many executors.
//!
//! ```
//! use spillcast::{Bytes, engine::{WhatIf, estimate}, scenario::Scenario, settings::Conf};
//!
//! let scenario = Scenario::parse("sort.toml", r#"
//!     [data.events]
//!     size = "200g"
//!
//!     [[stage]]
//!     read = "events"
//!     operators = ["sort"]
//! "#)?;
//! let spill = |memory| {
//!     let conf = Conf::from_iter([("spark.executor.memory", memory)]);
//!     estimate(&scenario, &WhatIf { conf, ..WhatIf::default() }).map(|run| run.totals.memory_bytes_spilled)
//! };
//! assert!(spill("2g")? > Bytes::gib(100));
//! assert_eq!(spill("8g")?, Bytes::ZERO);
//! # Ok::<(), spillcast::Error>(())
//! ```

mod allocation;
mod blocks;
mod broadcast;
mod cost;
mod dag;
mod executor;
mod jvm;
mod launch;
mod loss;
mod program;
mod queue;
mod recorder;
mod risk;
mod running;
mod scheduler;
mod setup;
mod tally;
mod task_set;
mod world;

pub use cost::executors_per_node;
pub use setup::{Scale, WhatIf};

use crate::{
    Result, Time, limits,
    outcome::{Estimate, Extremes, Range, Recording, Totals, Verdict},
    scenario::Scenario,
};
use recorder::Recorder;
use setup::Setup;
use tally::Run;
use world::World;

/// What the scenario's application would do under the what-if.
///
/// Real tasks race for memory, so several replicas are run that differ in timing and placement alone. The
/// estimate is the median one. The same arguments give the same result, to the byte.
pub fn estimate(scenario: &Scenario, what_if: &WhatIf) -> Result<Estimate> {
    let setup = Setup::new(scenario, what_if)?;
    let (run, range) = replicate(&setup, what_if.replicas)?;
    Ok(conclude(scenario, setup, run, range))
}

/// The estimate, and all that happened in its replica. The timeline has a sample each `step`, or a few
/// hundred in all.
pub fn record(scenario: &Scenario, what_if: &WhatIf, step: Option<Time>) -> Result<(Estimate, Recording)> {
    let setup = Setup::new(scenario, what_if)?;
    let (run, range) = replicate(&setup, what_if.replicas)?;
    let recorder = Recorder::new(&setup, &run, step)?;
    let (_, recorder) = World::new(&setup, run.replica, Some(recorder)).run()?;
    let recording = recorder.map(Recorder::finish).unwrap_or_default();
    Ok((conclude(scenario, setup, run, range), recording))
}

fn replicate(setup: &Setup<'_>, stated: Option<u32>) -> Result<(Run, Range)> {
    let run = |replica| World::new(setup, replica, None).run().map(|(run, _)| run);
    limits::REPLICAS.check(stated.unwrap_or(0).into())?;
    let mut runs = vec![run(0)?];
    while !stated.map_or_else(|| suffice(&runs), |count| runs.len() >= count as usize) {
        runs.push(run(runs.len() as u32)?);
    }
    let range = range(&runs);
    runs.sort_by_key(|Run { totals, .. }| {
        let Totals { outcome, memory_bytes_spilled, disk_bytes_spilled, evicted_blocks, duration, .. } = *totals;
        (outcome, totals.failed_tasks > 0, memory_bytes_spilled, disk_bytes_spilled, evicted_blocks, duration)
    });
    Ok((runs.swap_remove(runs.len() / 2), range))
}

/// Whether more replicas would add little. Races cannot matter where memory is plentiful, and a long run has
/// tried each of them many times over.
fn suffice(runs: &[Run]) -> bool {
    let first = &runs[0];
    let (least, most) = match first.events {
        _ if first.has_margin && !first.ran_short => (1, 1),
        ..20_000 => (3, 7),
        20_000..2_000_000 if first.ran_short => (2, 3),
        _ => (1, 1),
    };
    let is_close = |ours: u64, theirs: u64| ours.abs_diff(theirs) <= ours / 50;
    let agrees = |Run { totals, .. }: &Run| {
        (totals.outcome, totals.failed_tasks > 0) == (first.totals.outcome, first.totals.failed_tasks > 0)
            && is_close(totals.memory_bytes_spilled.0, first.totals.memory_bytes_spilled.0)
            && is_close(totals.evicted_blocks, first.totals.evicted_blocks)
    };
    runs.len() >= most || runs.len() >= least && runs.iter().all(agrees)
}

fn range(runs: &[Run]) -> Range {
    fn extremes<T: Ord + Default>(runs: &[Run], figure: impl Fn(&Totals) -> T) -> Extremes<T> {
        let figures = || runs.iter().map(|run| figure(&run.totals));
        Extremes { min: figures().min().unwrap_or_default(), max: figures().max().unwrap_or_default() }
    }
    Range {
        replicas: runs.len() as u32,
        events: runs.iter().map(|run| run.events).max().unwrap_or(0),
        failed_replicas: runs.iter().filter(|run| run.totals.outcome == Verdict::Failed).count() as u32,
        failed_tasks: extremes(runs, |totals| totals.failed_tasks),
        memory_bytes_spilled: extremes(runs, |totals| totals.memory_bytes_spilled),
        disk_bytes_spilled: extremes(runs, |totals| totals.disk_bytes_spilled),
        cached_memory_bytes: extremes(runs, |totals| totals.cached_memory_bytes),
        evicted_blocks: extremes(runs, |totals| totals.evicted_blocks),
        duration: extremes(runs, |totals| totals.duration),
    }
}

fn conclude(scenario: &Scenario, setup: Setup<'_>, run: Run, range: Range) -> Estimate {
    let Run { totals, failures, stages, .. } = run;
    let stages: Vec<_> = (stages.into_iter().zip(&setup.app.stages)).map(tally::named).collect();
    let risks = risk::assess(scenario, &stages, &setup.settings, &setup.layout);
    Estimate { totals, risks, range, failures, stages, layout: setup.layout, settings: setup.settings }
}
