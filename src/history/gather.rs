//! Sorts runs that come in any order into jobs, and holds only the latest few of each in memory.

use rayon::prelude::*;
use serde::Serialize;

use super::{learner::Learner, likeness::Likeness, run::Run};
use crate::{Error, Result};

/// So many different jobs are followed at once.
const MOST_JOBS: usize = 8;
/// The job that is meant has the most among so many of the latest runs. One stray log does not decide that, and a
/// job that was rewritten soon stands for itself.
const DECIDING_RUNS: usize = 5;

/// A log that was not used.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    /// Its path or address.
    pub log: String,
    /// Why.
    pub cause: Cause,
    /// Both, in a sentence.
    pub note: String,
    /// Its place among the inputs.
    #[serde(skip)]
    pub index: usize,
}

/// Why a log was not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// It cannot be read, or shows no work.
    Unreadable,
    /// It stops early, and not for lack of memory.
    Unfinished,
    /// Its run is in the history already.
    Duplicate,
    /// Its plans and call sites are those of another job.
    AnotherJob,
}

impl LeftOut {
    fn new(index: usize, log: String, cause: Cause, why: &str) -> Self {
        Self { note: format!("{log} is left out: {why}"), log, cause, index }
    }

    fn of(run: &Run, cause: Cause) -> Self {
        let why = match cause {
            Cause::Duplicate => "its run is in the history already",
            _ if run.observed.failed => "it failed early, and not for lack of memory",
            _ => "it ends before its application does",
        };
        Self::new(run.index, run.source.clone(), cause, why)
    }
}

/// The runs of one job.
struct Group {
    /// That of its latest whole run, and when that started.
    likeness: (Likeness, Option<u64>),
    learner: Learner,
    /// The latest runs, oldest first. They wait in case an earlier one is still to come.
    waiting: Vec<Run>,
    /// The place and name of each of its inputs, should it turn out to be another job.
    inputs: Vec<(usize, String)>,
}

pub struct Gathering {
    groups: Vec<Group>,
    /// Whether the first group is a stored history, and so the job that is meant.
    is_stored: bool,
    /// How many of the latest runs are fitted.
    studied: usize,
    /// The latest unfinished run, which is better than none.
    fallback: Option<Run>,
    left_out: Vec<LeftOut>,
    first_error: Option<Error>,
}

/// The job that is meant.
pub struct Gathered {
    pub learner: Learner,
    /// How many runs were added to it.
    pub added: usize,
    pub left_out: Vec<LeftOut>,
    /// What the latest log lacks.
    pub warnings: Vec<String>,
}

impl Group {
    fn has(&self, run: &Run) -> bool {
        let (started, id) = (run.observed.started, run.observed.application_id.as_ref());
        let past = self.learner.runs().iter().map(|past| (past.started, past.id.as_ref()));
        let waiting = self.waiting.iter().map(|run| (run.observed.started, run.observed.application_id.as_ref()));
        let is_same = |other: (_, Option<&String>)| other.0 == started && other.1.zip(id).is_none_or(|(a, b)| a == b);
        started.is_some() && past.chain(waiting).any(is_same)
    }

    fn latest(&self) -> Option<(Option<u64>, usize)> {
        self.waiting.last().map(|run| (run.observed.started, run.index))
    }

    fn into_left_out(self) -> impl Iterator<Item = LeftOut> {
        let why = "it is a run of another job, with other plans and call sites";
        self.inputs.into_iter().map(move |(index, log)| LeftOut::new(index, log, Cause::AnotherJob, why))
    }
}

impl Gathering {
    /// So many of the latest runs are predicted, for which the one before them is fitted too.
    pub fn new(tracked: usize) -> Self {
        let (groups, left_out) = (Vec::new(), Vec::new());
        Self {
            groups,
            is_stored: false,
            studied: tracked.saturating_add(1),
            fallback: None,
            left_out,
            first_error: None,
        }
    }

    /// Goes on from a stored history, before any run is added.
    pub fn resume(&mut self, learner: Learner, likeness: Likeness) {
        let likeness = (likeness, learner.runs().last().and_then(|run| run.started));
        self.groups.push(Group { likeness, learner, waiting: Vec::new(), inputs: Vec::new() });
        self.is_stored = true;
    }

    /// Notes an input that cannot be used. A stop or a bug ends the work.
    pub fn refuse(&mut self, index: usize, log: String, error: Error) -> Result<()> {
        if !matches!(error, Error::Input(_)) {
            return Err(error);
        }
        self.left_out.push(LeftOut::new(index, log, Cause::Unreadable, &error.to_string()));
        self.first_error.get_or_insert(error);
        Ok(())
    }

    pub fn add(&mut self, run: Run) -> Result<()> {
        if !run.is_whole() && !run.ran_out_of_memory() {
            self.left_out.push(LeftOut::of(&run, Cause::Unfinished));
            if self.fallback.as_ref().is_none_or(|known| known.observed.started <= run.observed.started) {
                self.fallback = Some(run);
            }
            return Ok(());
        }
        self.place(run)
    }

    fn place(&mut self, run: Run) -> Result<()> {
        let started = run.observed.started;
        let place = self.groups.iter().position(|group| group.likeness.0.is_like(&run.likeness)).unwrap_or_else(|| {
            self.make_way();
            let likeness = (run.likeness.clone(), started);
            self.groups.push(Group { likeness, learner: Learner::default(), waiting: Vec::new(), inputs: Vec::new() });
            self.groups.len() - 1
        });
        let group = &mut self.groups[place];
        if group.has(&run) {
            self.left_out.push(LeftOut::of(&run, Cause::Duplicate));
            return Ok(());
        }
        if run.is_whole() && (started >= group.likeness.1 || group.likeness.0.is_partial()) {
            group.likeness = (run.likeness.clone(), started);
        }
        group.inputs.push((run.index, run.source.clone()));
        let place_in_time = group.waiting.partition_point(|other| other.observed.started <= started);
        group.waiting.insert(place_in_time, run);
        if group.waiting.len() <= self.studied {
            return Ok(());
        }
        // The last whole run stays, however many deaths follow it.
        let is_last_whole = group.waiting[0].is_whole() && !group.waiting[1..].iter().any(Run::is_whole);
        let run = group.waiting.remove(0);
        let (index, log) = (run.index, run.source.clone());
        match if run.ran_out_of_memory() || is_last_whole { run.fitted() } else { Ok(run) } {
            Ok(run) => group.learner.add(run),
            Err(error) => self.refuse(index, log, error),
        }
    }

    /// Gives up on the job with the fewest runs, if too many are being followed.
    fn make_way(&mut self) {
        let others = usize::from(self.is_stored)..self.groups.len();
        let least = others.min_by_key(|place| (self.groups[*place].inputs.len(), self.groups[*place].latest()));
        if let Some(place) = least.filter(|_| self.groups.len() >= MOST_JOBS) {
            self.left_out.extend(self.groups.remove(place).into_left_out());
        }
    }

    fn meant(&self) -> Option<usize> {
        let runs = self.groups.iter().enumerate().flat_map(|(place, group)| {
            group.waiting.iter().map(move |run| (std::cmp::Reverse((run.observed.started, run.index)), place))
        });
        let mut latest: Vec<_> = runs.collect();
        latest.sort_unstable();
        latest.truncate(DECIDING_RUNS);
        let votes = |place: &usize| latest.iter().filter(|(_, own)| own == place).count();
        let chosen = (0..self.groups.len()).max_by_key(|place| (votes(place), self.groups[*place].latest()));
        if self.is_stored { Some(0) } else { chosen }
    }

    pub fn finish(mut self) -> Result<Gathered> {
        if let Some(run) = self.fallback.take().filter(|_| self.groups.is_empty()) {
            self.left_out.retain(|left| left.index != run.index);
            self.place(run)?;
        }
        let (mut learner, mut added, mut warnings) = (Learner::default(), 0, Vec::new());
        if let Some(place) = self.meant() {
            let group = self.groups.remove(place);
            (learner, added) = (group.learner, group.inputs.len());
            let fit = |run: Run| (run.index, run.source.clone(), run.fitted());
            for (index, log, run) in group.waiting.into_par_iter().map(fit).collect::<Vec<_>>() {
                match run {
                    Ok(mut run) => {
                        warnings = std::mem::take(&mut run.warnings);
                        learner.add(run)?;
                    }
                    Err(error) => {
                        added -= 1;
                        self.refuse(index, log, error)?;
                    }
                }
            }
        }
        if learner.base().is_none() {
            return Err(self.first_error.unwrap_or_else(|| Error::input("there are no logs to learn from")));
        }
        let mut left_out = self.left_out;
        left_out.extend(self.groups.into_iter().flat_map(Group::into_left_out));
        left_out.sort_by_key(|left| left.index);
        Ok(Gathered { learner, added, left_out, warnings })
    }
}
