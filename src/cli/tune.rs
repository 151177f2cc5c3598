//! `simulate tune`: advice for one job, or for a fleet of logs.

use std::path::{Path, PathBuf};

use super::{
    console::{self, Console},
    input::InputArgs,
    output,
    search::SearchArgs,
    work::{ThreadArgs, with_progress},
};
use crate::{
    Error, Result, files,
    report::{self, dialect::Dialect, fleet::Rows},
    study::{self, TuneOptions},
};

#[derive(clap::Args)]
#[command(mut_arg("input", |arg| arg.help("A scenario file, an event log, a folder of logs, or - for paths of logs on standard input")))]
pub struct Args {
    #[command(flatten)]
    input: InputArgs,

    #[command(flatten)]
    search: SearchArgs,

    /// How to write the advised settings
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Dialect,

    /// For many logs: print a row for each as it is ready, and nothing else
    #[arg(long, value_enum, value_name = "FORM", conflicts_with = "out")]
    rows: Option<Rows>,

    /// For many logs: where the tables go [default: output/fleet]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    threads: ThreadArgs,
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let options = args.search.options()?;
    args.threads.run(|| match logs(args)? {
        Some(logs) => fleet(args, &logs, &options, console),
        None => {
            let (scenario, what_if) = args.input.load(console)?;
            let advice =
                with_progress(None, "trials", |progress| study::tune(&scenario, &what_if, &options, progress))?;
            console.answer(&advice, || report::advice::text(&advice, args.format))
        }
    })
}

/// The logs of a fleet, or `None` for one job. A rolling log is a folder too.
fn logs(args: &Args) -> Result<Option<Vec<PathBuf>>> {
    let input = args.input.path().to_owned();
    if input == Path::new("-") {
        let listed = study::listed_logs(&files::read_text(&input)?);
        // An empty partition of a Spark job that pipes paths is no mistake.
        let none = listed.is_empty() && args.rows.is_none();
        return if none { Err(Error::input("standard input lists no logs")) } else { Ok(Some(listed)) };
    }
    let as_fleet = args.rows.is_some() || args.out.is_some();
    Ok(args.input.logs()?.or(as_fleet.then(|| vec![input])))
}

fn fleet(args: &Args, logs: &[PathBuf], options: &TuneOptions, console: Console) -> Result<()> {
    let what_if = args.input.what_if_for_many()?;
    if let Some(rows) = args.rows {
        let header = rows.header()?;
        if !header.is_empty() {
            console::print(&header)?;
        }
        return study::tune_each(logs, &what_if, options, |run| console::print(&rows.row(&run)?));
    }
    let folder = output::folder(args.out.as_deref(), "fleet")?;
    let fleet = with_progress(Some(logs.len()), "logs", |progress| study::fleet(logs, &what_if, options, progress))?;
    files::write_all(&report::fleet::files(&fleet, &folder)?)?;
    console.answer(&fleet, || {
        format!("{}\n\nWrote every run, job and month to {}", report::fleet::text(&fleet), folder.display())
    })
}
