//! Questions that take many simulations: sweeps, tuning, comparisons and fleets of logs.
//!
//! Work runs on rayon's current pool, and every result is the same on any number of threads.

mod axis;
mod cliffs;
mod compare;
mod fleet;
mod forecast;
mod grid;
mod next;
mod no_effect;
mod review;
mod run;
mod safety;
mod subject;
mod sweep;
mod tune;

use rayon::iter::ParallelIterator;

pub use axis::Axis;
pub use cliffs::{Cliff, Cliffs, StateOutlook};
pub use compare::{Comparison, Figures, SettingPair, Side, StagePair, compare};
pub use fleet::{Fleet, FleetJob, FleetRun, Month, Tuned, Usage, fleet, tune_each};
pub use forecast::{Detail, Forecast, LastReplay, Replay};
pub use grid::MOST_POINTS;
pub use next::{Action, NextRun, next_run};
pub use no_effect::without_effect;
pub use review::{Case, Review, review};
pub use run::Run;
pub use safety::{Flaw, Goal, MARGIN};
pub use subject::Values;
pub use sweep::{Point, Sweep, sweep};
#[cfg(feature = "io")]
pub use tune::read_nodes;
pub use tune::{Advice, Change, Finding, Headroom, JobChange, NodeChoice, Remedy, Salt, TuneOptions, tune};

use crate::Result;
pub use crate::outcome::CostUnit;

/// Called from any thread each time a piece of work ends.
pub type Progress<'a> = &'a (dyn Fn() + Sync);

/// Collects work that runs side by side. The error is that of the first item to fail, not of the fastest thread.
fn in_order<T: Send>(results: impl ParallelIterator<Item = Result<T>>) -> Result<Vec<T>> {
    results.collect::<Vec<_>>().into_iter().collect()
}
