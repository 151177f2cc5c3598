//! The command line: arguments, progress and exit codes, with a file for each command.

pub mod calls;
mod compare;
mod completions;
mod conf;
mod console;
mod flink;
mod gate;
mod history;
mod import;
mod init;
mod input;
mod inspect;
#[cfg(unix)]
mod interrupt;
mod invocation;
mod layout;
mod many;
mod next;
mod output;
mod progress;
mod report;
mod run;
mod schema;
mod search;
mod sweep;
mod tune;
mod work;

use std::{ffi::OsString, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};

use crate::{Error, Result, error::did_you_mean, files};
use console::Console;

/// Predicts the spills, OOMs, run time and cost of a Spark job under other memory settings, from one event log.
#[derive(Parser)]
#[command(name = "simulate", version, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
#[command(after_help = "\
Examples:
  simulate app.zstd --conf spark.executor.memory=4g
  simulate s3://bucket/logs/app.zstd --scale 2 --fail-on spill
  simulate init job.toml && simulate job.toml --set data.users.broadcast=true")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    input: input::InputArgs,

    #[command(flatten)]
    run: run::RunArgs,

    /// Print the result alone, as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Turn a job's event logs into a scenario file that you can read and edit
    #[command(after_help = "\
Examples:
  simulate import app.zstd -o job.toml
  simulate import monday.zstd tuesday.zstd -o job.toml
  simulate import tonight.zstd -o job.toml --update")]
    Import(import::Args),
    /// Try a grid of settings, and chart spill, time and cost
    #[command(after_help = "\
Examples:
  simulate sweep app.zstd --vary spark.executor.memory=4g..16g:2g
  simulate sweep job.toml --vary spark.executor.cores=2,4,8 --vary scale=1..3:0.5")]
    Sweep(sweep::Args),
    /// Find safe settings that stop a spill, an OOM or a killed container, or that cost least
    #[command(after_help = "\
Examples:
  simulate tune app.zstd --goal no-spill
  simulate tune failed-app.zstd --goal no-failure
  simulate tune logs/ --goal cost")]
    Tune(tune::Args),
    /// Give the cheapest safe settings for a job's next run, from its history
    #[command(after_help = "\
Examples:
  simulate next job.toml --input-size 1.2t
  spark-submit $(simulate next job.toml --on 2027-06-30 --quiet) etl.py")]
    Next(next::Args),
    /// Show a job's runs, how well each was predicted from those before it, and how its data grows
    #[command(after_help = "\
Examples:
  simulate history logs/nightly-etl/
  simulate history job.toml --json")]
    History(history::Args),
    /// Compare two logs, or one job under two sets of settings, stage by stage
    #[command(after_help = "\
Examples:
  simulate compare before.zstd after.zstd
  simulate compare job.toml --with spark.executor.memory=8g")]
    Compare(compare::Args),
    /// Write one HTML page to send on: the cause, the fix and the saving, for a job or a folder of logs
    Report(report::Args),
    /// Show what happened in a real run: spills, skew, OOMs, killed containers, GC time and the cache
    #[command(after_help = "\
Examples:
  simulate inspect app.zstd
  simulate inspect eventlog_v2_app-1/ --json")]
    Inspect(inspect::Args),
    /// Show where an executor's memory goes under some settings, or find settings that fit a node
    #[command(after_help = "\
Examples:
  simulate layout --conf spark.executor.memory=4g
  simulate layout spark-defaults.conf
  simulate layout --node-memory 64g --node-cores 16
  simulate layout conf/ --flink 1.20 --process taskmanager")]
    Layout(layout::Args),
    /// Write a commented scenario to start from, or one of the bundled examples
    Init(init::Args),
    /// Print the JSON Schema of scenario files, for completion in editors
    Schema,
    /// Print a shell's completions
    Completions(completions::Args),
}

/// Runs the command that `arguments` name. The first is the program.
pub fn run(arguments: &[OsString]) -> ExitCode {
    // A complaint about an argument quotes it, so it is made about the arguments as they may be shown.
    let cli = Cli::try_parse_from(arguments).unwrap_or_else(|complaint| {
        let shown = arguments.iter().map(|word| OsString::from(files::shown(word)));
        Cli::try_parse_from(shown).err().unwrap_or(complaint).exit()
    });
    #[cfg(unix)]
    interrupt::wait_for_writes();
    let console = Console { json: cli.json };
    let done = progress::with_clock(|| match cli.command {
        None => refuse_misspelt(&cli.input).and_then(|()| run::run(&cli.input, &cli.run, console)),
        Some(command) => dispatch(command, arguments, console),
    });
    done.unwrap_or_else(|error| console::fail(&error))
}

/// Among several logs one that is missing costs only a note, and a misspelt command must not pass for one.
fn refuse_misspelt(input: &input::InputArgs) -> Result<()> {
    let (cli, word) = (Cli::command(), files::shown(input.path()));
    let is_suspect = !input.more.is_empty() && !input.path().exists();
    match did_you_mean(&word, cli.get_subcommands().map(clap::Command::get_name)).filter(|_| is_suspect) {
        Some(help) => Err(Error::input(format!("there is no command or file `{word}`")).help(help)),
        None => Ok(()),
    }
}

fn dispatch(command: Command, arguments: &[OsString], console: Console) -> Result<ExitCode> {
    let done = match command {
        Command::Report(args) => return report::run(&args, &invocation::shown(arguments), console),
        Command::Import(args) => import::run(&args, console),
        Command::Sweep(args) => sweep::run(&args, console),
        Command::Tune(args) => tune::run(&args, console),
        Command::Next(args) => next::run(&args, console),
        Command::History(args) => history::run(&args, console),
        Command::Compare(args) => compare::run(&args, console),
        Command::Inspect(args) => inspect::run(&args, console),
        Command::Layout(args) => layout::run(&args, console),
        Command::Init(args) => init::run(&args, console),
        Command::Schema => schema::run(console),
        Command::Completions(args) => completions::run(&args, console),
    };
    done.map(|()| ExitCode::SUCCESS)
}
