//! `simulate next`: the settings for a job's next run, for a scheduler to ask for before it submits.

use super::{
    console::{self, Console},
    history,
    input::InputArgs,
    progress::with_progress,
    search::SearchArgs,
    work::ThreadArgs,
};
use crate::{
    Result,
    history::History,
    report::{self, dialect::Dialect},
    scenario::Scenario,
    study::{self, Action, NextRun},
};

#[derive(clap::Args)]
#[command(mut_arg("margin", |arg| arg
    .default_value_if("input_size", clap::builder::ArgPredicate::IsPresent, "5%")
    .hide_default_value(true)
    .help("How much more data the settings must be safe on [default: 5% with --input-size, or else 20%]")))]
pub struct Args {
    #[command(flatten)]
    pub input: InputArgs,

    #[command(flatten)]
    search: SearchArgs,

    /// How to write the settings [default: the platform's own form, or spark-submit]
    #[arg(long, value_enum, ignore_case = true)]
    format: Option<Dialect>,

    /// Print the settings alone
    #[arg(long, short)]
    quiet: bool,

    #[command(flatten)]
    pub threads: ThreadArgs,
}

impl Args {
    pub fn dialect(&self, next: &NextRun) -> Dialect {
        self.format.unwrap_or(Dialect::of(next.platform))
    }

    /// The answer for `job`, and the warnings.
    pub fn answer(&self, job: impl FnOnce() -> Result<Scenario>) -> Result<(NextRun, Vec<String>)> {
        let options = self.search.options()?;
        let (scenario, what_if, mut warnings) = self.input.pose(job, &options.axes)?;
        let is_known = self.input.input_size.is_some() || self.input.on.is_none() && !self.input.scale.is_empty();
        let next = with_progress(None, "trials", |progress| {
            study::next_run(&scenario, &what_if, &options, is_known, progress)
        })?;
        warnings.extend((next.action == Action::NoSettingHelps).then(|| "no safe settings were found".to_owned()));
        Ok((next, warnings))
    }
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let job =
        || Ok(history::read(&args.input.paths(), console, |logs| History::read(logs, History::TRACKED))?.scenario);
    let (next, warnings) = args.threads.run(|| args.answer(job))?;
    console.warn_all(&warnings);
    if args.quiet && !console.json {
        return console::print(&report::history::settings(&next, args.dialect(&next)));
    }
    console.answer(&next, || report::history::next_run(&next, args.dialect(&next)))
}
