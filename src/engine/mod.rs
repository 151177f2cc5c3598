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
mod ample;
mod blocks;
mod broadcast;
mod cost;
mod dag;
mod driver;
mod executor;
mod failure;
mod jvm;
mod launch;
mod loss;
mod needs;
mod pools;
mod program;
mod queue;
mod range;
mod recorder;
mod replica;
mod replicas;
mod risk;
mod running;
mod scheduler;
mod setup;
mod storage;
mod table;
mod tally;
mod task;
mod task_set;
mod waves;
mod what_if;
mod world;

pub(crate) use ample::AmpleRuns;
pub use cost::{LEAST_MEMORY_PER_CORE, Measure, Pricing, executors_per_node};
pub use what_if::{Scale, WhatIf};

use crate::{
    Result, Time,
    outcome::{Estimate, Range, Recording, Risk, StageOutcome, Verdict},
    plan::joins::JobPlan,
    scenario::{Scenario, model::CompiledStage},
    units::Guess,
};
use recorder::Recorder;
use replica::Replica;
use replicas::replicate;
use setup::Setup;
use world::World;

/// What the scenario's application would do under the what-if.
///
/// Real tasks race for memory, so several replicas are run that differ in timing and placement alone. The
/// estimate is the median one. The same arguments give the same result, to the byte.
pub fn estimate(scenario: &Scenario, what_if: &WhatIf) -> Result<Estimate> {
    estimate_holding(scenario, what_if, Guess::LIKELY)
}

/// The same, with the holders outside Spark's pools at one of their bounds.
pub(crate) fn estimate_holding(scenario: &Scenario, what_if: &WhatIf, holders: Guess) -> Result<Estimate> {
    let mut setup = Setup::new(scenario, what_if)?;
    setup.holders = holders;
    let (run, range) = median_and_range(scenario, what_if, &setup)?;
    Ok(conclude(scenario, setup, run, range))
}

/// The estimate, and all that happened in its replica. The timeline has a sample each `step`, or a few
/// hundred in all.
pub fn record(scenario: &Scenario, what_if: &WhatIf, step: Option<Time>) -> Result<(Estimate, Recording)> {
    record_if(scenario, what_if, step, |_| true)
}

/// The same, but the recording is left empty unless a diagnosis needs it.
pub(crate) fn record_troubles(scenario: &Scenario, what_if: &WhatIf) -> Result<(Estimate, Recording)> {
    record_if(scenario, what_if, None, |run| run.stages.iter().any(|stage| stage.spills + stage.failed_tasks > 0))
}

fn record_if(
    scenario: &Scenario,
    what_if: &WhatIf,
    step: Option<Time>,
    is_wanted: fn(&Replica) -> bool,
) -> Result<(Estimate, Recording)> {
    let setup = Setup::new(scenario, what_if)?;
    let (run, range) = median_and_range(scenario, what_if, &setup)?;
    let mut recording = Recording::default();
    if is_wanted(&run) {
        let recorder = Recorder::new(&setup, &run, step)?;
        let (_, recorder) = World::new(&setup, run.replica, Some(recorder)).run()?;
        recording = recorder.map(Recorder::finish).unwrap_or_default();
    }
    Ok((conclude(scenario, setup, run, range), recording))
}

fn median_and_range(scenario: &Scenario, what_if: &WhatIf, setup: &Setup<'_>) -> Result<(Replica, Range)> {
    let (mut replicas, median) = replicate(setup, what_if)?;
    let range = range::of(scenario, what_if, setup, &replicas)?;
    Ok((replicas.swap_remove(median), range))
}

fn conclude(scenario: &Scenario, setup: Setup<'_>, run: Replica, range: Range) -> Estimate {
    let Replica { mut totals, failures, stages, mut container_holders, driver_holders, .. } = run;
    container_holders.retain(|(_, bytes)| !bytes.is_zero());
    container_holders.sort_by_key(|(_, bytes)| std::cmp::Reverse(*bytes));
    let named = |(figures, stage): (_, &CompiledStage)| StageOutcome {
        name: stage.name.clone(),
        unmodelled: stage.unmodelled,
        ..figures
    };
    let stages: Vec<_> = stages.into_iter().zip(setup.stated).map(named).collect();
    let risks = risk::assess(scenario, &setup, &stages);
    // The model may pass where the real run failed only because it cannot see the cause.
    let has_failed = scenario.file.observed.as_ref().is_some_and(|run| run.failed)
        || scenario.file.history.floors.iter().any(|floor| floor.sometimes.is_none());
    if has_failed && totals.outcome == Verdict::Succeeded && risks.iter().any(Risk::is_real_failure) {
        totals.outcome = Verdict::Unknown;
    }
    let Setup { layout, driver, settings, plan: JobPlan { joins, app: application, .. }, .. } = setup;
    Estimate {
        totals,
        risks,
        range,
        failures,
        stages,
        joins,
        application,
        layout,
        container_holders,
        driver_holders,
        driver,
        settings,
    }
}
