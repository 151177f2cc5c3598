//! `simulate tune`: advice for one job, or for a fleet of logs.

use std::path::PathBuf;

use super::{
    console::{self, Console},
    input::InputArgs,
    many::{self, Logs},
    output,
    progress::with_progress,
    search::SearchArgs,
    work::ThreadArgs,
};
use crate::{
    Error, Result,
    engine::WhatIf,
    files,
    report::{self, dialect::Dialect, fleet::Rows},
    scenario::Scenario,
    study::{self, Advice, TuneOptions},
};

#[derive(clap::Args)]
#[command(mut_arg("input", |arg| arg.help("A scenario file, an event log, a folder of logs, or - for a log or paths of logs on standard input")))]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,

    #[command(flatten)]
    pub search: SearchArgs,

    /// How to write the advised settings [default: the platform's own form, or spark-submit]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Dialect>,

    /// For many logs: print a row for each as it is ready, and nothing else
    #[arg(long, value_enum, value_name = "FORM", conflicts_with = "out")]
    rows: Option<Rows>,

    /// For many logs: where the tables go; - is --rows csv [default: output/fleet]
    #[arg(long, short, value_name = "DIR")]
    out: Option<PathBuf>,

    #[command(flatten)]
    pub threads: ThreadArgs,
}

impl Args {
    pub fn dialect(&self, advice: &Advice) -> Dialect {
        self.format.unwrap_or(Dialect::of(advice.platform))
    }
}

/// Tunes one job under a progress bar.
pub fn advise(scenario: &Scenario, what_if: &WhatIf, options: &TuneOptions) -> Result<Advice> {
    with_progress(None, "trials", |progress| study::tune(scenario, what_if, options, progress))
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let options = args.search.options()?;
    let to_console = args.out.as_deref().is_some_and(files::is_standard);
    let rows = args.rows.or(to_console.then_some(if console.json { Rows::Jsonl } else { Rows::Csv }));
    if !args.input.more.is_empty() && (rows.is_some() || args.out.is_some()) {
        let help = "for a fleet, give a folder of logs, or - and their paths on standard input".to_owned();
        return Err(Error::input("several logs are runs of one job, which takes neither --rows nor --out").help(help));
    }
    args.threads.run(|| match (Logs::of(&args.input)?, rows) {
        (logs, Some(rows)) => stream(args, logs, rows, &options),
        (Logs::One(job), None) if args.out.is_none() => {
            let (scenario, what_if) = args.input.load_from(&job, &options.axes, console)?;
            let advice = advise(&scenario, &what_if, &options)?;
            console.answer(&advice, || report::advice::text(&advice, args.dialect(&advice)))
        }
        (logs, None) => fleet(args, logs, &options, console),
    })
}

/// Prints each log's row as it is ready.
fn stream(args: &Args, logs: Logs, rows: Rows, options: &TuneOptions) -> Result<()> {
    let what_if = args.input.what_if_for_many()?;
    let header = rows.header()?;
    if !header.is_empty() {
        console::print(&header)?;
    }
    // Listed logs may be one partition of a Spark job, which must go on even if that is empty or all bad.
    let (mut is_answered, mut first) = (matches!(logs, Logs::Listed(_)), None);
    study::tune_each(&logs.into_vec(), &what_if, options, |run| {
        console::print(&rows.row(&run)?)?;
        is_answered |= run.error.is_none();
        first.get_or_insert(run);
        Ok(())
    })?;
    if is_answered { Ok(()) } else { Err(many::none_usable(first.as_ref())) }
}

fn fleet(args: &Args, logs: Logs, options: &TuneOptions, console: Console) -> Result<()> {
    let folder = output::folder(args.out.as_deref(), "fleet")?;
    let fleet = many::fleet(&args.input, &logs.into_vec(), options)?;
    files::write_all(&report::fleet::files(&fleet, &folder)?)?;
    console.answer(&fleet, || {
        report::fleet::text(&fleet).gap().say(format!("Wrote every run, job and month in {}", folder.display()))
    })
}
