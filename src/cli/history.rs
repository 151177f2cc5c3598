//! `simulate history`: a job's runs, how well each was predicted, and what they show.

use std::path::PathBuf;

use super::{console::Console, many, progress::with_download};
use crate::{Result, history::History, location::Input, report};

#[derive(clap::Args)]
pub struct Args {
    /// Event logs of one job, folders of them, or a scenario file that was imported from some
    #[arg(required = true)]
    inputs: Vec<PathBuf>,

    #[command(flatten)]
    pub track: TrackArgs,
}

#[derive(clap::Args)]
pub struct TrackArgs {
    /// How many of the latest runs to replay and predict; earlier ones add only their sizes and failures
    #[arg(long = "track", value_name = "RUNS", default_value_t = History::TRACKED)]
    pub runs: usize,
}

/// Learns from the logs at some paths or addresses, by `learn`, and warns of those that are left out.
pub fn read(paths: &[PathBuf], console: Console, learn: impl FnOnce(&[Input]) -> Result<History>) -> Result<History> {
    let first = paths.first().cloned().unwrap_or_default();
    let history = with_download(&first, || learn(&many::runs_at(paths)?))?;
    console.warn_all(&history.warnings());
    Ok(history)
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let record = read(&args.inputs, console, |logs| History::read(logs, args.track.runs))?.record();
    console.answer(&record, || report::history::text(&record))
}
