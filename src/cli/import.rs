//! `simulate import`: event logs become a scenario file, or are added to one.

use std::path::{Path, PathBuf};

use super::{
    console::{self, Console},
    history::{self, TrackArgs},
    output,
};
use crate::{
    Error, Result, eventlog, files,
    history::History,
    location::Input,
    report::{escape, text::Text},
};

#[derive(clap::Args)]
pub struct Args {
    /// Event logs of one job: files, zips, folders, addresses, or - for standard input
    #[arg(required = true)]
    logs: Vec<PathBuf>,

    /// The scenario file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,

    /// Add the logs to the file's history if it exists, and keep what was edited there
    #[arg(long, conflicts_with = "force")]
    update: bool,

    /// Replace the file if it exists
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    track: TrackArgs,
}

pub fn run(args: &Args, console: Console) -> Result<()> {
    let (output, tracked) = (&args.output, args.track.runs);
    if files::is_standard(output) {
        return console::print(&history::read(&args.logs, console, |logs| History::read(logs, tracked))?.to_toml());
    }
    // To name the file among the inputs is to update it.
    let is_output =
        |path: &PathBuf| path.canonicalize().is_ok_and(|path| output.canonicalize().is_ok_and(|it| it == path));
    let logs: Vec<_> = args.logs.iter().filter(|path| !is_output(path)).cloned().collect();
    let update = args.update || logs.len() < args.logs.len();
    let history = save(output, update, args.force, |file| {
        history::read(&logs, console, |logs| match file {
            Some(file) => History::update(file, logs, tracked),
            None => History::read(logs, tracked),
        })
    })?;
    let (path, ledger) = (output.display().to_string(), &history.scenario.file.history);
    let json = serde_json::json!({
        "path": path, "runs": ledger.runs.len(), "added": history.added, "learnt": ledger.learnt,
        "left_out": history.left_out,
    });
    let learnt = ledger.learnt.iter().map(|lesson| escape::label(lesson, usize::MAX));
    let done = if history.added == 0 && update { format!("{path} has no new run") } else { format!("Wrote {path}") };
    console.answer(&json, || Text::default().list("- ", learnt).say(done))
}

/// Writes the history that `learn` gives. That gets the file at `path`, if there is one to `update`.
pub fn save(
    path: &Path,
    update: bool,
    force: bool,
    learn: impl FnOnce(Option<&Input>) -> Result<History>,
) -> Result<History> {
    let shown = path.display();
    if path.is_dir() {
        return Err(Error::input(format!("{shown} is a folder")).help("name a file, such as job.toml".to_owned()));
    }
    if path.is_file() && eventlog::looks_like_log(path) {
        return Err(Error::input(format!("{shown} is an event log")).help("name another file to write".to_owned()));
    }
    if !(update && path.is_file()) {
        let help = "pass --update to add the logs to it, or --force to replace it".to_owned();
        output::refuse_existing(path, force).map_err(|_| Error::input(format!("{shown} exists already")).help(help))?;
        let history = learn(None)?;
        files::replace(path, history.to_toml())?;
        return Ok(history);
    }
    let before = files::read_text(path)?;
    let history = learn(Some(&files::locate(path)))?;
    if history.added > 0 {
        files::amend(path, &before, history.to_toml())?;
    }
    Ok(history)
}
