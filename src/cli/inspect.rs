//! `simulate inspect`: what really happened to memory in one run.

use std::path::PathBuf;

use super::{console::Console, progress::with_download};
use crate::{
    Result,
    eventlog::{self, inspection::Inspection},
    report,
};

#[derive(clap::Args)]
pub struct Args {
    /// An event log: a file, a zip, a rolling folder, an address, or - for standard input
    log: PathBuf,
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let inspection = Inspection::new(&with_download(&args.log, || eventlog::read(&args.log))?);
    console.warn_all(&inspection.warnings);
    console.answer(&inspection, || report::inspect::text(&inspection))
}
