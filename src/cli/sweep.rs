//! `simulate sweep`: a grid of settings, as a table and charts.

use std::path::PathBuf;

use super::{
    console::{self, Console},
    input::InputArgs,
    output,
    progress::with_progress,
    work::ThreadArgs,
};
use crate::{
    Result,
    engine::WhatIf,
    files, report,
    scenario::Scenario,
    study::{self, Axis, Sweep},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,

    /// The values to try: KEY=X,Y,Z or KEY=A..B:STEP or KEY=A..B:x2, where KEY is a setting, `scale` or a path as for --set;
    /// repeat for more, up to 100,000 points [default: the scenario's sweep table, or the two memory fractions]
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,

    /// Where the CSV and charts go; - prints the CSV alone [default: output/NAME]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Write no files
    #[arg(long, conflicts_with = "out")]
    no_files: bool,

    #[command(flatten)]
    pub threads: ThreadArgs,
}

impl Args {
    pub fn axes(&self) -> Result<Vec<Axis>> {
        let axes = self.vary.iter().map(|axis| axis.parse()).collect::<Result<Vec<Axis>>>()?;
        Axis::grid_size(&axes).map(|_| axes)
    }
}

/// Sweeps `axes`, or else the job's own, under a progress bar.
pub fn sweep(scenario: &Scenario, what_if: &WhatIf, axes: Vec<Axis>) -> Result<Sweep> {
    let axes = if axes.is_empty() { Axis::defaults(scenario, what_if)? } else { axes };
    let points = Some(Axis::grid_size(&axes)?);
    with_progress(points, "points", |progress| study::sweep(scenario, what_if, &axes, progress))
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let axes = args.axes()?;
    args.threads.run(|| {
        let (scenario, what_if) = args.input.load_from(&files::locate(args.input.path()), &axes, console)?;
        if axes.is_empty() && !scenario.file.sweep.is_empty() {
            console.warn_all(&study::without_effect(&scenario, &what_if, &Axis::defaults(&scenario, &what_if)?));
        }
        let to_console = args.out.as_deref().is_some_and(files::is_standard);
        let folder =
            (!args.no_files && !to_console).then(|| output::folder(args.out.as_deref(), &scenario.name)).transpose()?;
        let sweep = sweep(&scenario, &what_if, axes)?;
        if to_console && !console.json {
            return console::print(&report::sweep::csv(&sweep)?);
        }
        let mut wrote = None;
        if let Some(folder) = folder {
            report::sweep::write(&sweep, &folder)?;
            wrote = Some(format!("Wrote sweep.csv and charts in {}", folder.display()));
        }
        console.answer(&sweep, || report::sweep::text(&sweep).say_all(wrote))
    })
}
