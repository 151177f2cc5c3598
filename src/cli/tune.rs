//! `simulate tune`: advice for one job, or for a fleet of logs.

use std::path::{Path, PathBuf};

use super::{
    console::{self, Console},
    input::InputArgs,
    work::{ThreadArgs, with_progress},
};
use crate::{
    Bytes, Error, Result, Time, eventlog, files,
    report::{self, dialect::Dialect, fleet::Rows},
    scenario::format::Share,
    study::{self, Goal, TuneOptions},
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

/// What to seek and within which limits, for every command that advises.
#[derive(clap::Args)]
pub struct SearchArgs {
    /// What to seek
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    goal: Goal,

    /// Try only these values, written as for sweep; repeat for more settings
    #[arg(long, value_name = "KEY=VALUES")]
    vary: Vec<String>,

    /// Settings to leave alone; repeat, or separate with commas
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    keep: Vec<String>,

    /// The most memory for one executor's container [default: 64g, or today's if that is more]
    #[arg(long, value_name = "SIZE")]
    max_container: Option<Bytes>,

    /// The longest that the job may take, such as 45min; allows more executors [default: a saving may add 25%]
    #[arg(long, value_name = "TIME")]
    deadline: Option<Time>,

    /// How much more data the advice must hold on
    #[arg(long, value_name = "SHARE", default_value = "20%")]
    margin: Share,

    /// Choose a type and count of node from a CSV file with the columns name, cores, memory and price
    #[arg(long, value_name = "FILE")]
    nodes: Option<PathBuf>,

    /// Allow less unmanaged heap and overhead than Spark's default or the log shows to be enough
    #[arg(long)]
    allow_risks: bool,

    /// Advise even if the replay does not match the log, or the job failed for another cause than memory
    #[arg(long)]
    force: bool,
}

impl SearchArgs {
    pub fn options(&self) -> Result<TuneOptions> {
        let options = TuneOptions {
            goal: self.goal,
            axes: self.vary.iter().map(|axis| axis.parse()).collect::<Result<_>>()?,
            keep: self.keep.iter().map(|key| key.trim().to_owned()).collect(),
            max_container: self.max_container,
            deadline: self.deadline,
            margin: self.margin.0,
            nodes: self.nodes.as_deref().map(study::read_nodes).transpose()?.unwrap_or_default(),
            allow_risks: self.allow_risks,
            force: self.force,
        };
        options.check()?;
        Ok(options)
    }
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
    Ok(logs_in(&input)?.or(as_fleet.then(|| vec![input])))
}

/// The logs in a folder, or `None` if `input` is one job.
pub fn logs_in(input: &Path) -> Result<Option<Vec<PathBuf>>> {
    let logs = if input.is_dir() { eventlog::find_logs(input)? } else { vec![input.to_owned()] };
    if logs.is_empty() {
        return Err(Error::input(format!("{} holds no event logs", input.display())));
    }
    Ok((logs != [input]).then_some(logs))
}

fn fleet(args: &Args, logs: &[PathBuf], options: &TuneOptions, console: Console) -> Result<()> {
    let what_if = args.input.what_if_for_many()?;
    if let Some(rows) = args.rows {
        Some(rows.header()?).filter(|header| !header.is_empty()).map_or(Ok(()), |header| console::print(&header))?;
        return study::tune_each(logs, &what_if, options, |run| console::print(&rows.row(&run)?));
    }
    let fleet = with_progress(Some(logs.len()), "logs", |progress| study::fleet(logs, &what_if, options, progress))?;
    let folder = args.out.clone().unwrap_or_else(|| Path::new("output").join("fleet"));
    files::write_all(&report::fleet::files(&fleet, &folder)?)?;
    console.answer(&fleet, || {
        format!("{}\n\nWrote every run, job and month to {}", report::fleet::text(&fleet), folder.display())
    })
}
