//! One job from several of its runs.
//!
//! ```
//! use spillcast::{engine::{WhatIf, estimate}, files::locate, history::History};
//!
//! let logs = ["tpch-q3-small", "tpch-q3"].map(|run| locate(format!("tests/data/joins/{run}.zstd")));
//! let history = History::read(&logs, History::TRACKED)?;
//! assert_eq!(history.record().runs.len(), 2);
//! estimate(&history.scenario, &WhatIf::default())?;
//! # Ok::<(), spillcast::Error>(())
//! ```
//!
//! `run` reads a log, `likeness` says whose it is, and `gather` hands one job's runs to `learner` in order. That
//! matches their parts by `lineage`, and corrects the latest run's job by `growth`, `bounds`, `evidence` and `timing`. `size` and
//! `trend` answer for an input or a date, `record` keeps the score, and `update` writes over a file that people edit.

mod bounds;
mod evidence;
mod gather;
mod growth;
mod learner;
mod lessons;
mod likeness;
mod lineage;
mod name;
mod record;
mod run;
mod size;
mod timing;
mod trend;
mod update;

use rayon::prelude::*;

pub use gather::{Cause, LeftOut};
use gather::{Gathered, Gathering};
use learner::Learner;
pub use name::job_name;
pub use record::{Figures, Record, RecordedRun, TableGrowth, TrackRecord};
use run::{Found, Model, Stored};
pub use size::Sizes;
pub(crate) use trend::{MONTH_DAYS, date};
pub use trend::{Peak, Trend};

use crate::{
    Error, Result, Stop,
    location::Input,
    scenario::{Scenario, store},
};

/// A job as all its runs show it.
#[derive(Clone, Debug)]
pub struct History {
    /// The job, at the size and settings of the latest run. Its file's `history` lists the runs.
    pub scenario: Scenario,
    /// How many of the inputs were new runs of it.
    pub added: usize,
    /// Those that were not used.
    pub left_out: Vec<LeftOut>,
    /// What the latest log lacks, and what became of a person's edits.
    pub notes: Vec<String>,
    /// The text of its file, if it goes on from one.
    text: Option<String>,
}

impl History {
    /// How many of the latest runs are predicted, unless the user asks for another number.
    pub const TRACKED: usize = 30;

    /// Learns from logs and scenario files, in any order. It goes on from a file that has a history of its own.
    ///
    /// The latest `tracked` runs are replayed and predicted, and are all that is held in memory. Earlier ones add their
    /// sizes and their failures.
    pub fn read(inputs: &[Input], tracked: usize) -> Result<Self> {
        Self::learn(None, inputs, tracked)
    }

    /// Adds logs to the history in `file`, and keeps what a person has edited there.
    pub fn update(file: &Input, logs: &[Input], tracked: usize) -> Result<Self> {
        let stored = Stored::read(file)?;
        if !stored.is_sealed() {
            let message =
                format!("{} does not say which keys an import wrote, so an update could lose edits", stored.name);
            return Err(Error::input(message).help("import it with the new logs into another file".to_owned()));
        }
        Self::learn(Some(stored), logs, tracked)
    }

    fn learn(mut stored: Option<Stored>, inputs: &[Input], tracked: usize) -> Result<Self> {
        let mut gathering = Gathering::new(tracked);
        let resume = |gathering: &mut Gathering, file: &Stored| {
            let run = file.run(0);
            let likeness = run.likeness.clone();
            Learner::resume(Model::of(&file.scenario), run).map(|learner| gathering.resume(learner, likeness))
        };
        stored.iter().try_for_each(|file| resume(&mut gathering, file))?;
        // A stored history must come before the runs that are added to it.
        let is_file = |input: &Input| input.name().to_lowercase().ends_with(".toml");
        let mut order: Vec<_> = (0..inputs.len()).collect();
        order.sort_by_cached_key(|index| !is_file(&inputs[*index]));
        let (mut has_runs, mut notes) = (false, Vec::new());
        for batch in order.chunks(4 * rayon::current_num_threads()) {
            Stop::check()?;
            let found: Vec<_> = batch.par_iter().map(|index| run::read(*index, &inputs[*index])).collect();
            for (&index, found) in batch.iter().zip(found) {
                match found {
                    Ok(Found::File(file))
                        if (file.is_sealed() || inputs.len() == 1) && stored.is_none() && !has_runs =>
                    {
                        resume(&mut gathering, stored.insert(*file))?;
                    }
                    Ok(Found::File(file)) => {
                        let is_history = file.scenario.file.history.runs.len() > 1;
                        notes.extend(is_history.then(|| format!("only the latest run of {} is used", file.name)));
                        gathering.add(file.run(index))?;
                    }
                    Ok(Found::Log(run)) => gathering.add(*run)?,
                    // A slip in a person's own file is to be mended, and not passed over.
                    Err(error) if is_file(&inputs[index]) => return Err(error),
                    Err(error) => {
                        gathering.refuse(index, inputs[index].name(), error)?;
                        continue;
                    }
                }
                has_runs = true;
            }
        }
        let Gathered { learner, added, left_out, warnings } = gathering.finish()?;
        notes.extend(warnings);
        let (scenario, text) = match stored {
            Some(stored) if added == 0 => (stored.scenario, Some(stored.text)),
            Some(stored) => {
                let updated = update::over(&stored, learner, &mut notes)?;
                (updated.scenario, Some(updated.text))
            }
            None => {
                let Model { job, head } = learner.model(true);
                let file = store::file(&job, head);
                (Scenario::imported(job.into(), file)?, None)
            }
        };
        Ok(Self { scenario, added, left_out, notes, text })
    }

    /// The text of its scenario file, which a later run can [update](Self::update).
    pub fn to_toml(&self) -> String {
        self.text.clone().unwrap_or_else(|| update::fresh(&self.scenario.file))
    }

    /// All that a user should be told beside the answer.
    pub fn warnings(&self) -> Vec<String> {
        self.left_out.iter().map(|left| left.note.clone()).chain(self.notes.iter().cloned()).collect()
    }
}

/// A hash that files keep, and so the same in every release.
fn hash(seed: u32, text: &str) -> u32 {
    twox_hash::XxHash32::oneshot(seed, text.as_bytes())
}

const DIGITS: &[u8; 64] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz-_";

/// Hashes of 24 bits, as four characters each.
fn packed(hashes: impl Iterator<Item = u32>) -> String {
    hashes.flat_map(|hash| [18, 12, 6, 0].map(|shift| char::from(DIGITS[(hash >> shift) as usize % 64]))).collect()
}

fn unpacked(text: &str) -> Vec<u32> {
    let digits: Vec<_> = text.bytes().filter_map(|byte| DIGITS.iter().position(|digit| *digit == byte)).collect();
    digits.chunks_exact(4).map(|four| four.iter().fold(0, |hash, digit| hash << 6 | *digit as u32)).collect()
}

/// To so many decimals, and never a negative zero.
fn rounded(value: f64, decimals: i32) -> f64 {
    let unit = 10_f64.powi(decimals);
    (value * unit).round() / unit + 0.0
}
