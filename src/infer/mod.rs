//! From what one run did to what its job demands, whatever the settings.
//!
//! `run` takes retries out of each stage. `stage` adds a run's demand to the job, by following its rows through its
//! SQL plan (`sql`) or its RDDs (`rdd`). `actions` puts the stages in order, `repeats` joins like actions, and `fit`
//! replays the result to settle what the log does not state.

mod actions;
mod assemble;
mod cache;
mod conf;
mod draft;
mod evidence;
mod facts;
mod fit;
mod flow;
mod holders;
mod keys;
mod log;
mod rdd;
mod repeats;
mod run;
mod shuffle;
mod skew;
mod source;
mod sql;
mod stage;
mod stats;
mod summary;
mod time;

use std::path::Path;

pub(crate) use assemble::assemble;
pub use conf::conf;
pub(crate) use fit::Import;

use crate::{
    Result,
    eventlog::{self, Observed},
    location::{self, Input},
    scenario::Scenario,
};

/// The text of a scenario with the demand of a real run.
pub fn import(observed: &Observed) -> Result<String> {
    Ok(assemble(observed)?.fit()?.file().to_imported_toml())
}

/// The scenario that [`import`] writes.
pub fn scenario(observed: &Observed) -> Result<Scenario> {
    assemble(observed)?.fit()?.scenario()
}

/// Reads a scenario file, or imports an event log, by its path or address.
#[cfg(feature = "io")]
pub fn load(path: impl AsRef<Path>) -> Result<Scenario> {
    read(&crate::files::locate(path))
}

/// The same from any location.
pub fn read(input: &Input) -> Result<Scenario> {
    let (head, input) = location::peek(input)?;
    if head.is_some_and(|head| is_scenario(&input.name(), &head)) {
        return Scenario::parse(&input.name(), &location::text(&input)?);
    }
    // The log is let go before the replays take their memory.
    let import = assemble(&eventlog::read_from(&input)?)?;
    import.fit()?.scenario()
}

/// Whether a file is named as TOML, or starts with a comment, a table or a key. The log reader explains all others.
pub(crate) fn is_scenario(name: &str, head: &[u8]) -> bool {
    let text = encoding_rs::UTF_8.decode(head).0;
    let first = text.trim_start().lines().next().unwrap_or_default();
    let is_key = |key: &str| key.trim().chars().all(|c| c.is_alphanumeric() || "_-.\"".contains(c));
    let is_toml = first.starts_with(['#', '[']) || first.split_once('=').is_some_and(|(key, _)| is_key(key));
    (is_toml || name.to_lowercase().ends_with(".toml")) && !eventlog::starts_as_log(head)
}
