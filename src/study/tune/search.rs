//! The search. Each round turns every knob from the best settings so far, and fits the ladder again at each of its
//! levels, since a smaller task pays only once the heap follows it down. Then it puts the gains together.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use rayon::prelude::*;

use super::{
    Tuning,
    rank::{Depth, EFFORT, Rank, Trial},
    space::{Direction, Knob, Position, Space, moved},
};
use crate::{
    Result,
    study::{Flaw, Values, grid::coordinates, in_order, subject::Subject},
};

/// A start that costs this many times the best so far is not followed up.
const NEAR: f64 = 1.6;
/// Nor is a knob turned on from a level that does.
const FAR_BEHIND: f64 = 1.25;
/// A thorough turn goes on past so many levels in a row that gain nothing, and any other past one.
const LONG_TURN: usize = 4;
const MOST_ROUNDS: usize = 6;
/// Settings that are safe as they are stay so, unless a change saves this much besides its penalty.
const LEAST_GAIN: f64 = 1.008;

/// How hard a part of the search looks.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    pub depth: Depth,
    /// A walk ends after this many steps in a row that gain nothing.
    pub patience: usize,
    /// Whether it tries the values between the round ones.
    pub is_fine: bool,
    /// Whether it fits the ladder to settings that are sound as they are.
    pub refits: bool,
}

const QUICK: Pass = Pass { depth: Depth::Glance, patience: 1, is_fine: false, refits: true };
const THOROUGH: Pass = Pass { patience: 2, is_fine: true, ..QUICK };
/// Where cost and not safety has settled the ladder, a knob that is worth turning gains without it.
const HASTY: Pass = Pass { depth: Depth::Screen, refits: false, ..QUICK };

#[derive(Clone)]
pub(super) struct Candidate {
    /// Empty for today's settings, where a grid does not hold them.
    pub at: Position,
    pub rank: Rank,
    pub trial: Trial,
}

/// The end of a search: the best settings, or the nearest miss.
pub(super) struct Found {
    /// What `conf` is laid over.
    pub base: Subject,
    pub conf: Values,
    pub flaw: Option<Flaw>,
    /// The cheapest that were tried and that only a lack of evidence rules out.
    pub unproven: Option<Values>,
    pub tried: usize,
    /// Whether the search ran out of effort, and so may have stopped short.
    pub is_spent: bool,
}

pub(super) struct Search<'a> {
    tuning: &'a Tuning<'a>,
    base: Subject,
    pub space: Space,
    known: Mutex<HashMap<(Position, Depth), Trial>>,
}

impl<'a> Search<'a> {
    pub fn new(tuning: &'a Tuning<'a>, base: Subject, space: Space) -> Self {
        Self { tuning, base, space, known: Mutex::default() }
    }

    /// The best along the ladder with the other knobs as they are today, and the best with smaller tasks.
    pub fn starts(&self) -> Result<[Candidate; 2]> {
        let levels = |pick: fn(&Knob) -> usize| self.space.knobs.iter().map(pick).collect::<Position>();
        let today = levels(|knob| knob.today);
        let finer = self.space.with_smaller_tasks(&today);
        let plain = self.start(today, Rank::WORST)?;
        let fine = match plain.rank.flaw() {
            None if self.is_large() => self.start(moved(&finer, 0, plain.at[0]), plain.rank)?,
            _ => self.start(finer, Rank::WORST)?,
        };
        let stuck = plain.rank.flaw().is_some() && fine.rank.flaw().is_some();
        Ok([plain, if stuck { best([fine, self.start(levels(|knob| knob.roomiest), Rank::WORST)?]) } else { fine }])
    }

    fn start(&self, at: Position, bar: Rank) -> Result<Candidate> {
        let (top, pass) = (moved(&at, 0, self.space.knobs[0].roomiest), Pass { patience: 3, ..QUICK });
        let mut found = self.fit(at, bar, if self.is_large() { QUICK } else { pass })?;
        if found.rank.flaw().is_some() && bar.flaw().is_some() {
            found = best([found, self.fit(top, bar, pass)?]);
        }
        self.confirm(found, bar, false)
    }

    fn is_large(&self) -> bool {
        self.tuning.today.range.is_large
    }

    /// The end of a descent from the better start, and on from there if smaller tasks gain. If runs are cheap, the other is followed up too, and the descent
    /// goes on with more patience.
    pub fn descend(&self, mut starts: [Candidate; 2]) -> Result<Candidate> {
        starts.sort_by(|a, b| a.rank.order(&b.rank));
        let [first, second] = starts;
        let mut end = self.descend_from(first, QUICK)?;
        let leap = self.start(self.space.with_smaller_tasks(&end.at), end.rank)?;
        if leap.rank < end.rank {
            end = self.descend_from(leap, QUICK)?;
        }
        if !self.is_large() {
            if end.rank.flaw().is_none() && second.rank < end.rank.times(NEAR) {
                end = best([end, self.descend_from(second, QUICK)?]);
            }
            end = self.descend_from(end, THOROUGH)?;
        }
        let polished = self.fit(end.at.clone(), end.rank, Pass { is_fine: true, ..QUICK })?;
        let polished = self.confirm(polished, end.rank, true)?;
        Ok(best([end, polished]))
    }

    /// Today's settings as they stand.
    pub fn today(&self) -> Candidate {
        let trial = self.tuning.judge_today();
        Candidate { at: Position::new(), rank: trial.rank, trial }
    }

    /// `found`, unless today's settings are safe and nearly as good.
    pub fn unless_needless(&self, found: Candidate) -> Candidate {
        let today = self.today();
        if today.rank.flaw().is_none() && today.rank <= found.rank.times(LEAST_GAIN) { today } else { found }
    }

    fn descend_from(&self, mut best: Candidate, pass: Pass) -> Result<Candidate> {
        for _ in (0..MOST_ROUNDS).take_while(|_| !self.is_spent()) {
            let is_hasty = self.is_large() && self.tuning.options.deadline.is_none();
            let turning = if is_hasty && self.is_clear_of_flaws(&best)? { HASTY } else { pass };
            let knobs = self.space.knobs.iter().enumerate().skip(1);
            let turns = knobs.flat_map(|(knob, it)| {
                it.turns(best.at[knob], pass.is_fine).into_iter().map(move |levels| (knob, levels))
            });
            let turns: Vec<_> = turns.collect();
            let gains = turns.par_iter().with_max_len(1).map(|(knob, levels)| self.turn(&best, *knob, levels, turning));
            let mut gains = in_order(gains)?.concat();
            gains.sort_by(|a, b| a.1.rank.order(&b.1.rank));
            let mut contenders = self.combine(&best, &gains, turning)?;
            contenders.extend(gains.into_iter().map(|(_, gain)| gain));
            let before = best.rank;
            for contender in contenders {
                if contender.rank < best.rank {
                    let confirmed = self.confirm(contender, best.rank, pass.is_fine)?;
                    best = self::best([best, confirmed]);
                }
            }
            if !best.rank.gains_on(before) {
                break;
            }
        }
        Ok(best)
    }

    /// Whether it is safe, and one step down the ladder would be too, were it not for the deadline.
    fn is_clear_of_flaws(&self, candidate: &Candidate) -> Result<bool> {
        let below = self.space.knobs[0].beyond(candidate.at[0], Direction::Down, false).into_iter().next();
        let below = below.map(|level| self.probe(moved(&candidate.at, 0, level), candidate.rank, Depth::Glance));
        let flaw = below.transpose()?.and_then(|below| below.rank.flaw());
        Ok(candidate.rank.flaw().is_none() && flaw <= Some(Flaw::TooSlow))
    }

    /// Fits the ladder at each of a knob's `levels` in turn, for as long as that gains. Gives those that beat `from`.
    fn turn(&self, from: &Candidate, knob: usize, levels: &[usize], pass: Pass) -> Result<Vec<(usize, Candidate)>> {
        let it = &self.space.knobs[knob];
        let (mut gains, mut last, mut record, mut idle) = (Vec::new(), from.clone(), from.rank, 0);
        for level in levels {
            let next = self.fit(self.space.turned(&last.at, knob, *level), record, pass)?;
            let is_far_behind = record.flaw().is_none()
                && (next.trial.priced > record.times(FAR_BEHIND) || next.rank.flaw() == Some(Flaw::TooSlow));
            // Another size of executor has to show some promise at once.
            let is_stranger = !pass.is_fine && !it.is_in_line(from.at[knob], *level);
            idle = if next.rank < record { 0 } else { idle + 1 + usize::from(is_stranger) };
            record = record.min(next.rank);
            gains.extend((next.rank < from.rank).then(|| (knob, next.clone())));
            if idle > if pass.is_fine { LONG_TURN } else { 1 } || is_far_behind && !pass.is_fine {
                break;
            }
            last = if next.rank.flaw().is_none() { next } else { last };
        }
        Ok(gains)
    }

    /// Makes the best turn of each knob among `gains`, one upon another where they gain. The best comes first.
    fn combine(&self, from: &Candidate, gains: &[(usize, Candidate)], pass: Pass) -> Result<Vec<Candidate>> {
        let (mut chain, mut is_turned) = (Vec::<Candidate>::new(), vec![false; from.at.len()]);
        for (knob, gain) in gains.iter().filter(|(knob, _)| !std::mem::replace(&mut is_turned[*knob], true)) {
            match chain.last() {
                None => chain.push(gain.clone()),
                Some(last) => {
                    let next = self.fit(self.space.turned(&last.at, *knob, gain.at[*knob]), last.rank, pass)?;
                    chain.extend((next.rank < last.rank).then_some(next));
                }
            }
        }
        let last = chain.last().unwrap_or(from);
        chain.push(self.fit(last.at.clone(), from.rank, Pass { depth: Depth::Glance, refits: true, ..pass })?);
        chain.reverse();
        Ok(chain)
    }

    /// Holds a candidate to the whole rule of safety, and gives it more room if it needs that.
    fn confirm(&self, candidate: Candidate, bar: Rank, is_fine: bool) -> Result<Candidate> {
        if candidate.rank.flaw().is_some() {
            return Ok(candidate);
        }
        let whole = self.examine(candidate.at.clone(), bar, Depth::Whole)?;
        let pass = Pass { depth: Depth::Whole, is_fine, ..THOROUGH };
        if whole.rank.flaw().is_none() { Ok(whole) } else { self.fit(candidate.at, bar, pass) }
    }

    /// Counted in events and not in time, so that the advice is the same on any machine.
    fn is_spent(&self) -> bool {
        self.known().values().map(|trial| trial.events).sum::<u64>() > EFFORT
    }

    /// The best of all positions, unless today's settings are better still. A tie goes to the earlier.
    pub fn exhaust(&self) -> Result<Candidate> {
        let lengths = || self.space.knobs.iter().map(|knob| knob.levels.len());
        let all = (0..lengths().product()).into_par_iter().with_max_len(1);
        let mut ranked = in_order(all.map(|at| self.examine(coordinates(lengths(), at), Rank::WORST, Depth::Screen)))?;
        ranked.sort_by(|a, b| a.rank.order(&b.rank));
        // The batches are of a fixed size, since which settings get the stress test must not depend on the threads.
        ranked.chunks(2).try_fold(self.today(), |found, batch| {
            let tested = in_order(batch.par_iter().map(|it| self.examine(it.at.clone(), found.rank, Depth::Whole)))?;
            Ok(tested.into_iter().fold(found, |found, other| best([found, other])))
        })
    }

    pub fn finish(&self, best: Candidate) -> Found {
        let (is_spent, known) = (self.is_spent(), self.known());
        let unproven = known.iter().filter_map(|((at, _), it)| Some((it.unproven_cost?, at)));
        let unproven = unproven.min_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.cmp(b.1)));
        Found {
            is_spent,
            base: self.base.clone(),
            conf: if best.at.is_empty() { Values::new() } else { self.space.conf(&best.at) },
            flaw: best.rank.flaw(),
            unproven: unproven.map(|(_, at)| self.space.conf(at)),
            tried: known.keys().filter(|(_, depth)| *depth == Depth::Screen).count(),
        }
    }

    /// Judges a position ever more strictly, up to `depth`, for as long as it may beat `bar`.
    pub fn examine(&self, at: Position, bar: Rank, depth: Depth) -> Result<Candidate> {
        let rank = |trial: &Trial| trial.rank.penalized(self.space.penalty(&at));
        let mut trial = self.trial(&at, Depth::Screen, None)?;
        for further in [Depth::Glance, Depth::Whole].into_iter().filter(|further| *further <= depth) {
            if trial.rank.flaw().is_none() && rank(&trial) < bar {
                trial = self.trial(&at, further, Some(trial))?;
            }
        }
        Ok(Candidate { rank: rank(&trial), trial, at })
    }

    fn trial(&self, at: &Position, depth: Depth, so_far: Option<Trial>) -> Result<Trial> {
        let key = (at.clone(), depth);
        if let Some(trial) = self.known().get(&key) {
            return Ok(*trial);
        }
        let conf = self.space.conf(at);
        let subject = self.base.with(&conf)?;
        let trial = match so_far {
            None => self.tuning.screen(subject, &conf)?,
            Some(screened) if depth == Depth::Glance => self.tuning.glance(&subject, &conf, screened)?,
            Some(_) => self.tuning.judge(&subject, &conf)?,
        };
        self.known().insert(key, trial);
        (self.tuning.progress)();
        Ok(trial)
    }

    fn known(&self) -> MutexGuard<'_, HashMap<(Position, Depth), Trial>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(super) fn best([first, second]: [Candidate; 2]) -> Candidate {
    if second.rank < first.rank { second } else { first }
}
