//! `simulate INPUT`: the summary, the CSV files and the charts of one what-if.

use std::{path::PathBuf, process::ExitCode};

use clap::Args;

use super::{console::Console, gate::GateArgs, input::InputArgs, output};
use crate::{
    Result, Time,
    report::{run_files, summary},
    study::{Detail, Forecast},
};

#[derive(Args)]
pub struct RunArgs {
    /// The folder for CSV files and charts; - prints the summary alone [default: output/NAME, or none with --json]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// The time between rows of the timeline, such as 10s [default: 1/500 of the run]
    #[arg(long, value_name = "TIME")]
    pub step: Option<Time>,

    #[command(flatten)]
    pub gate: GateArgs,
}

pub fn run(input: &InputArgs, args: &RunArgs, console: Console) -> Result<ExitCode> {
    let (scenario, what_if) = input.load(console)?;
    let writes = args.out.as_deref().map_or(!console.json, |out| !crate::files::is_standard(out));
    let folder = writes.then(|| output::folder(args.out.as_deref(), &scenario.name)).transpose()?;
    let detail = if folder.is_some() || !console.json { Detail::Recorded(args.step) } else { Detail::Totals };
    let forecast = Forecast::new(scenario, what_if, detail)?;
    let mut wrote = None;
    if let Some(folder) = folder {
        run_files::write(&forecast, &folder)?;
        wrote = Some(format!("Wrote charts and CSV files in {}", folder.display()));
    }
    let printed = console.answer(&summary::json(&forecast), || summary::text(&forecast).say_all(wrote));
    args.gate.conclude(printed, &forecast, console)
}
