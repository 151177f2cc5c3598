//! What `tune` and `report` share when they are given many logs.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{
    input::InputArgs,
    progress::{with_download, with_progress},
};
use crate::{
    Error, Result, eventlog, files,
    location::{self, Input, Refused},
    study::{self, Fleet, FleetRun, TuneOptions},
};

/// What an input turns out to be.
pub enum Logs {
    /// One job, to be read from here.
    One(Input),
    /// The logs in a folder.
    Found(Vec<Input>),
    /// Those that standard input names.
    Listed(Vec<Input>),
}

impl Logs {
    /// Several inputs are the runs of one job.
    pub fn of(input: &InputArgs) -> Result<Self> {
        if input.more.is_empty() { Self::at(input.path()) } else { Ok(Self::One(files::locate(input.path()))) }
    }

    /// Standard input holds a log, or paths of logs. A rolling log is one job, though it is a folder.
    fn at(path: &Path) -> Result<Self> {
        let input = files::locate(path);
        if files::is_standard(path) {
            let (head, input) = location::peek(&input)?;
            let is_log = head.is_some_and(|head| eventlog::starts_as_log(&head));
            return Ok(if is_log { Self::One(input) } else { Self::Listed(listed(&location::text(&input)?)) });
        }
        Ok(with_download(path, || found(&input))?.map_or(Self::One(input), Self::Found))
    }

    pub fn into_vec(self) -> Vec<Input> {
        match self {
            Self::One(log) => vec![log],
            Self::Found(logs) | Self::Listed(logs) => logs,
        }
    }
}

/// The logs in a folder, or `None` if `input` is one job.
pub fn found(input: &Input) -> Result<Option<Vec<Input>>> {
    match eventlog::logs_below(input)? {
        Some(logs) if logs.is_empty() => Err(Error::input(format!("{} holds no event logs", input.name()))),
        logs => Ok(logs),
    }
}

/// The logs at some paths or addresses, with those in any folder among them.
pub fn runs_at(paths: &[PathBuf]) -> Result<Vec<Input>> {
    let mut locator = files::Locator::default();
    match paths {
        [only] => {
            let input = locator.locate(only);
            Ok(found(&input)?.unwrap_or_else(|| vec![input]))
        }
        _ => Ok(all_below(&paths.iter().map(|path| locator.locate(path)).collect::<Vec<_>>())),
    }
}

/// Each of `inputs`, or the logs in it if it is a folder. What cannot be listed says so again when it is read.
pub fn all_below(inputs: &[Input]) -> Vec<Input> {
    let below = |input: &Input| eventlog::logs_below(input).ok().flatten().filter(|logs| !logs.is_empty());
    inputs.par_iter().flat_map(|input| below(input).unwrap_or_else(|| vec![input.clone()])).collect()
}

/// The logs that a text lists, one on each line. Text that was piped by mistake may hold secrets, so a line is
/// repeated in the results only if it is plainly a path.
fn listed(text: &str) -> Vec<Input> {
    let is_path = |line: &str| {
        let path = Path::new(line);
        let is_in_a_folder = path.parent().is_some_and(|folder| folder.is_dir() && folder.parent().is_some());
        files::is_address(path) || path.exists() || is_in_a_folder || eventlog::is_named_as_log(line)
    };
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty());
    let mut locator = files::Locator::default();
    let log = |(number, line): (usize, &str)| -> Input {
        if is_path(line) {
            return locator.locate(line);
        }
        let why = Box::new(move || Error::input(format!("line {number} of standard input names no file")));
        std::sync::Arc::new(Refused { name: format!("line {number}"), why })
    };
    lines.map(log).collect()
}

/// Tunes every log under a progress bar.
pub fn fleet(input: &InputArgs, logs: &[Input], options: &TuneOptions) -> Result<Fleet> {
    let what_if = input.what_if_for_many()?;
    let fleet = with_progress(Some(logs.len()), "logs", |progress| study::fleet(logs, &what_if, options, progress))?;
    if fleet.jobs.is_empty() { Err(none_usable(fleet.runs.first())) } else { Ok(fleet) }
}

/// Results without one good log would only replace better ones.
pub fn none_usable(first: Option<&FleetRun>) -> Error {
    Error::input(match first.and_then(|run| run.error.as_ref()) {
        Some(cause) => format!("no log could be used; the first: {cause}"),
        None => "standard input lists no logs".to_owned(),
    })
}
