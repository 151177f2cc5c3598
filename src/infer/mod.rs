//! From what one run did to what its job demands, whatever the settings.
//!
//! `run` takes retries out of each stage. `stage` reads a run's demand from its SQL plan (`sql`) or its RDDs (`rdd`),
//! `jobs` puts the stages in order, `fold` joins repeats, and `fit` replays the result to settle what the log does not
//! state.

mod cache;
mod conf;
mod draft;
mod fit;
mod flow;
mod fold;
mod jobs;
mod keys;
mod rdd;
mod run;
mod shuffle;
mod skew;
mod sql;
mod stage;
mod stats;
mod summary;
mod time;

use std::path::Path;

pub use conf::conf;

use crate::{
    Error, Result,
    eventlog::{self, Observed},
    scenario::{Scenario, format::ScenarioFile},
};
use draft::Draft;

const HEADER: &str = "\
# Imported from an event log. Rows and times are totals over a stage's tasks. `assumed` marks what the log
# does not state, and `unmodelled` what the model cannot see into.
";

/// The text of a scenario with the demand of a real run.
pub fn import(observed: &Observed) -> Result<String> {
    Ok(text_of(&infer(observed)?))
}

fn text_of(file: &ScenarioFile) -> String {
    format!("{HEADER}{}", file.to_toml())
}

fn infer(observed: &Observed) -> Result<ScenarioFile> {
    let mut draft = Draft::new(observed)?;
    let stages = draft.read_stages();
    if stages.is_empty() {
        let help = "`simulate inspect` shows what it holds".to_owned();
        return Err(Error::input("the log shows no work to simulate: no stage in it has a finished task").help(help));
    }
    let (mut file, facts) = draft.into_file(stages);
    fit::fit(&mut file, &facts, time::sampling_period(observed))?;
    Ok(file)
}

/// The scenario that [`import`] writes.
pub fn scenario(observed: &Observed) -> Result<Scenario> {
    let file = infer(observed)?;
    let text = text_of(&file);
    Scenario::written_as(file, &text)
}

/// Reads a scenario file, or imports an event log.
pub fn load(path: impl AsRef<Path>) -> Result<Scenario> {
    let path = path.as_ref();
    if eventlog::looks_like_log(path) { scenario(&eventlog::read(path)?) } else { Scenario::load(path) }
}
