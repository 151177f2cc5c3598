//! `simulate inspect`: what really happened to memory in one run.

use std::path::PathBuf;

use super::console::Console;
use crate::{Result, eventlog};

#[derive(clap::Args)]
pub struct Args {
    /// An event log: a file, a zip, a rolling folder, or - for standard input
    log: PathBuf,
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let observed = eventlog::read(&args.log)?;
    observed.warnings().iter().for_each(|warning| console.warn(warning));
    let totals = observed.totals();
    console.answer(&totals, || format!("{totals:#?}"))
}
