//! `simulate INPUT`: the summary, the CSV files and the charts of one what-if.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::Args;

use super::{console::Console, gate::GateArgs, input::InputArgs};
use crate::{
    Result, Time, files,
    report::{run_files, summary},
    study::{Detail, Forecast},
};

#[derive(Args)]
pub struct RunArgs {
    /// The folder for CSV files and charts [default: output/NAME, or none with --json]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// The time between rows of the timeline, such as 10s [default: 1/500 of the run]
    #[arg(long, value_name = "TIME")]
    step: Option<Time>,

    #[command(flatten)]
    gate: GateArgs,
}

pub fn run(input: &InputArgs, args: &RunArgs, console: Console) -> Result<ExitCode> {
    let (scenario, what_if) = input.load(console)?;
    let usual = || (!console.json).then(|| Path::new("output").join(files::folder_name(&scenario.name)));
    let folder = args.out.clone().or_else(usual);
    let detail = if folder.is_some() { Detail::Recorded(args.step) } else { Detail::Totals };
    let forecast = Forecast::new(scenario, what_if, detail)?;
    let mut wrote = String::new();
    if let Some(folder) = folder {
        files::write_all(&run_files::all(&forecast, &folder)?)?;
        wrote = format!("\nWrote charts and CSV files in {}", folder.display());
    }
    let printed = console.answer(&summary::json(&forecast), || summary::text(&forecast) + &wrote);
    args.gate.conclude(printed, &forecast.estimate, console)
}
