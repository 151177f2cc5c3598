//! The search. Spills are stepped, and more memory can spill more, so nothing here bisects. The spine is scanned
//! whole from several starts; then each level of each other knob is tried together with a walk along the spine,
//! since a smaller task pays only once the heap follows it down.

use std::{cmp::Ordering, collections::HashMap, sync::Mutex};

use rayon::prelude::*;

use super::{
    Task, allocated,
    space::{Position, Space},
};
use crate::{
    Result,
    outcome::Estimate,
    study::{
        Flaw, Goal, Run, Values,
        axis::coordinates,
        subject::{Subject, unless_refused},
    },
};

/// A walk ends after this many steps in a row that gain nothing.
const PATIENCE: usize = 3;
/// Each round moves one knob.
const MOST_ROUNDS: usize = 8;

/// How good some settings are; less is better.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Rank {
    standing: Standing,
    /// If they are safe, their cost with a toll on each change. If not, how far they miss.
    figure: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Standing {
    Safe,
    /// The flaw shows only under stress.
    Fragile(Flaw),
    Flawed(Flaw),
}

impl Rank {
    const WORST: Self = Self { standing: Standing::Flawed(Flaw::Refused), figure: f64::INFINITY };

    fn flaw(self) -> Option<Flaw> {
        match self.standing {
            Standing::Safe => None,
            Standing::Fragile(flaw) | Standing::Flawed(flaw) => Some(flaw),
        }
    }

    pub fn order(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

#[derive(Clone)]
pub(super) struct Candidate {
    /// `None` for today's settings, where a grid does not hold them.
    at: Option<Position>,
    pub rank: Rank,
}

/// The end of a search: the best settings, or the nearest miss.
pub(super) struct Found {
    /// What `conf` is laid over.
    pub base: Subject,
    pub conf: Values,
    pub flaw: Option<Flaw>,
    /// What rules out the next lower level of the spine.
    pub flaw_below: Option<Flaw>,
    pub tried: usize,
}

pub(super) struct Search<'a> {
    task: &'a Task<'a>,
    base: Subject,
    space: Space,
    /// By position, and whether it was put under stress.
    known: Mutex<HashMap<(Position, bool), Rank>>,
}

impl<'a> Search<'a> {
    pub fn new(task: &'a Task<'a>, base: Subject, space: Space) -> Self {
        Self { task, base, space, known: Mutex::default() }
    }

    /// The best on the whole spine, with the other knobs as they are today and at their roomiest.
    pub fn start(&self) -> Result<Candidate> {
        let today: Position = self.space.knobs.iter().map(|knob| knob.today).collect();
        let along = |at: &Position| -> Vec<Position> {
            (0..self.space.knobs[0].levels.len()).map(|level| moved(at, 0, level)).collect()
        };
        let best = self.best_of([vec![today.clone()], along(&today)].concat())?;
        if best.rank.flaw().is_none() {
            return Ok(best);
        }
        // One knob alone may show no gain: AQE packs more partitions together again, unless its size falls too.
        let roomiest: Position = self.space.knobs.iter().map(|knob| knob.roomiest).collect();
        let mut finer = roomiest.clone();
        finer[self.space.sizing..].copy_from_slice(&today[self.space.sizing..]);
        Ok(better(best, self.best_of([along(&finer), along(&roomiest)].concat())?))
    }

    /// Moves one knob at a time, with the spine, for as long as that gains.
    pub fn descend(&self, mut best: Candidate) -> Result<Candidate> {
        for _ in 0..MOST_ROUNDS {
            let Some(at) = &best.at else { break };
            let knobs = self.space.knobs.iter().enumerate().skip(1);
            let moves = knobs.flat_map(|(knob, it)| (0..it.levels.len()).map(move |level| (knob, level)));
            let moves: Vec<_> = moves.filter(|(knob, level)| at[*knob] != *level).collect();
            let walks: Vec<_> = moves.par_iter().map(|(knob, level)| self.walk(at, *knob, *level, best.rank)).collect();
            let next = walks.into_iter().try_fold(best.clone(), |best, walk| walk.map(|found| better(best, found)))?;
            if next.at == best.at {
                break;
            }
            best = next;
        }
        Ok(best)
    }

    /// The best of all positions, unless today's settings are better still.
    pub fn exhaust(&self) -> Result<Candidate> {
        let lengths = || self.space.knobs.iter().map(|knob| knob.levels.len());
        let all = (0..lengths().product()).map(|index| coordinates(lengths(), index)).collect();
        let today = Candidate { at: None, rank: self.judge(&Values::new(), true)? };
        Ok(better(today, self.best_of(all)?))
    }

    pub fn finish(&self, best: Candidate) -> Result<Found> {
        let below = best.at.as_ref().filter(|at| at[0] > 0).map(|at| self.rank(&moved(at, 0, at[0] - 1), false));
        Ok(Found {
            base: self.base.clone(),
            conf: best.at.map(|at| self.space.conf(&at)).unwrap_or_default(),
            flaw: best.rank.flaw(),
            flaw_below: below.transpose()?.and_then(Rank::flaw),
            tried: self.tried(),
        })
    }

    pub fn tried(&self) -> usize {
        self.known.lock().map_or(0, |known| known.keys().filter(|(_, stressed)| !stressed).count())
    }

    /// Runs every position once, and then puts them under stress from the best down until one holds.
    fn best_of(&self, positions: Vec<Position>) -> Result<Candidate> {
        let ranks: Vec<_> = positions.par_iter().map(|at| self.rank(at, false)).collect();
        let mut ranked =
            ranks.into_iter().zip(positions).map(|(rank, at)| Ok((rank?, at))).collect::<Result<Vec<_>>>()?;
        ranked.sort_by(|a, b| a.0.order(&b.0));
        let mut best = Candidate { at: None, rank: Rank::WORST };
        for (unstressed, at) in ranked {
            if unstressed >= best.rank {
                break;
            }
            best = better(best, self.candidate(at, Rank::WORST)?);
        }
        Ok(best)
    }

    /// Turns a knob, and walks the spine both ways from where that should leave it.
    fn walk(&self, from: &Position, knob: usize, level: usize, bar: Rank) -> Result<Candidate> {
        let (spine, levels) = (&self.space.knobs[0], &self.space.knobs[knob].levels);
        let start = spine.nearest(spine.levels[from[0]].weight * levels[level].weight / levels[from[knob]].weight);
        let turned = moved(from, knob, level);
        let step = |level| self.candidate(moved(&turned, 0, level), bar);
        let first = step(start)?;
        // Today's level pays no toll, so it can win from further away.
        let mut best = better(first.clone(), step(spine.today)?);
        for way in [(0..start).rev().collect::<Vec<_>>(), (start + 1..spine.levels.len()).collect()] {
            let (mut record, mut idle) = (first.rank, 0);
            for level in way {
                let next = step(level)?;
                // More room than a sound run needs only costs more.
                let past_need = level > start && next.rank.flaw().is_none() && next.rank >= record;
                (record, idle) = if next.rank < record { (next.rank, 0) } else { (record, idle + 1) };
                best = better(best, next);
                if idle == PATIENCE || past_need {
                    break;
                }
            }
        }
        Ok(best)
    }

    /// Stress takes three more runs, so only settings that would beat `bar` get it.
    fn candidate(&self, at: Position, bar: Rank) -> Result<Candidate> {
        let rank = self.rank(&at, false)?;
        let rank = if rank.flaw().is_none() && rank < bar { self.rank(&at, true)? } else { rank };
        Ok(Candidate { at: Some(at), rank })
    }

    fn rank(&self, at: &Position, stressed: bool) -> Result<Rank> {
        let key = (at.clone(), stressed);
        if let Some(rank) = self.known.lock().ok().and_then(|known| known.get(&key).copied()) {
            return Ok(rank);
        }
        let rank = self.judge(&self.space.conf(at), stressed)?;
        self.known.lock().into_iter().for_each(|mut known| _ = known.insert(key.clone(), rank));
        (self.task.progress)();
        Ok(rank)
    }

    fn judge(&self, conf: &Values, stressed: bool) -> Result<Rank> {
        let subject = self.base.with(conf)?;
        // The limit is checked on the layout alone, which costs nothing.
        if unless_refused(subject.layout())?.is_ok_and(|layout| allocated(&layout) > self.task.max_container()) {
            return Ok(Rank::WORST);
        }
        let Ok(run) = unless_refused(subject.estimate())? else { return Ok(Rank::WORST) };
        let late = self.task.deadline().is_some_and(|deadline| run.range.duration.max > deadline);
        if let Some(flaw) = self.task.safety.flaw(&run).or(late.then_some(Flaw::TooSlow)) {
            return Ok(Rank { standing: Standing::Flawed(flaw), figure: miss(flaw, &run) });
        }
        let cost = Run::from(&run).cost();
        Ok(match if stressed { self.task.safety.flaw_under_stress(&subject, &run)? } else { None } {
            // The one with the most room is the likeliest to be mended.
            Some(flaw) => Rank { standing: Standing::Fragile(flaw), figure: -(run.layout.container.0 as f64) },
            None => Rank { standing: Standing::Safe, figure: (0..conf.len()).fold(cost, |cost, _| cost * self.toll()) },
        })
    }

    /// What each changed setting must save to be worth making.
    fn toll(&self) -> f64 {
        let options = self.task.options;
        match options.goal {
            _ if !options.axes.is_empty() || !options.nodes.is_empty() => 1.004,
            Goal::Cost => 1.03,
            Goal::NoSpill | Goal::NoFailure => 1.15,
        }
    }
}

/// How far a run is from being rid of a flaw.
fn miss(flaw: Flaw, run: &Estimate) -> f64 {
    match flaw {
        Flaw::TooSlow => run.range.duration.max.as_secs(),
        Flaw::Unproven => run.risks.iter().map(|risk| risk.proven.saturating_sub(risk.room).0 as f64).sum(),
        Flaw::HeapNearlyFull => run.totals.peak_heap_bytes.0 as f64 / run.layout.max_memory.0 as f64,
        Flaw::Spills => run.range.memory_bytes_spilled.max.0 as f64,
        Flaw::LosesTasks => run.range.failed_tasks.max as f64,
        Flaw::Fails | Flaw::Refused => -(run.layout.container.0 as f64),
    }
}

/// A tie goes to the first, so that the result does not depend on which thread ends first.
fn better(first: Candidate, second: Candidate) -> Candidate {
    if second.rank < first.rank { second } else { first }
}

fn moved(at: &Position, knob: usize, level: usize) -> Position {
    let mut at = at.clone();
    at[knob] = level;
    at
}
