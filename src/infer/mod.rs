//! From what one run did to what its job demands, whatever the settings.
//!
//! `run` takes retries out of each stage. `stage` reads a run's demand from its SQL plan (`sql`) or its RDDs (`rdd`),
//! `jobs` puts the stages in order, `repeats` joins like jobs, and `fit` replays the result to settle what the log does
//! not state.

mod assemble;
mod cache;
mod conf;
mod draft;
mod edit;
mod facts;
mod fit;
mod flow;
mod jobs;
mod keys;
mod rdd;
mod repeats;
mod run;
mod shuffle;
mod skew;
mod sql;
mod stage;
mod stats;
mod summary;
mod time;

use std::path::Path;

use assemble::assemble;
pub use conf::conf;

use crate::{
    Result,
    eventlog::{self, Observed},
    scenario::Scenario,
};

/// The text of a scenario with the demand of a real run.
pub fn import(observed: &Observed) -> Result<String> {
    Ok(assemble(observed)?.fit()?.to_imported_toml())
}

/// The scenario that [`import`] writes.
pub fn scenario(observed: &Observed) -> Result<Scenario> {
    Scenario::imported(assemble(observed)?.fit()?)
}

/// Reads a scenario file, or imports an event log.
pub fn load(path: impl AsRef<Path>) -> Result<Scenario> {
    let path = path.as_ref();
    if !eventlog::looks_like_log(path) {
        return Scenario::load(path);
    }
    // The log is let go before the replays take their memory.
    let unfitted = assemble(&eventlog::read(path)?)?;
    Scenario::imported(unfitted.fit()?)
}
