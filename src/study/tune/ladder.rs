//! Fitting the ladder, the long list of heap sizes or of node counts, to the other settings.
//!
//! Spills are stepped, and more memory can spill more, so this does not bisect. It walks from where the best level
//! should be, in longer strides while they gain, and goes on for a while past steps that do not.

use super::{
    rank::{Depth, Rank},
    search::{Candidate, Pass, Search},
    space::{Direction, Position, moved},
};
use crate::{Result, study::Flaw};

/// The sizes between the round ones are tried for settings that cost no more than this many times the best.
const WITHIN_REACH: f64 = 1.12;
const FINE_PATIENCE: usize = 3;

impl Search<'_> {
    /// The best level for the other settings of `from`, or the nearest miss. What cannot beat `bar` is only screened.
    pub(super) fn fit(&self, from: Position, bar: Rank, pass: Pass) -> Result<Candidate> {
        let first = self.probe(from, bar, pass.depth)?;
        if !pass.refits && (first.rank.flaw().is_none() || first.trial.priced >= bar) {
            return Ok(first);
        }
        let round = self.fit_by(first, bar, Pass { is_fine: false, ..pass })?;
        let is_worth_more = pass.is_fine && round.rank.flaw().is_none() && round.rank < bar.times(WITHIN_REACH);
        if is_worth_more { self.fit_by(round, bar, Pass { patience: FINE_PATIENCE, ..pass }) } else { Ok(round) }
    }

    fn fit_by(&self, start: Candidate, bar: Rank, pass: Pass) -> Result<Candidate> {
        let top = self.walk(start, Direction::Up, bar, pass)?;
        let bottom = self.walk(top.clone(), Direction::Down, bar, pass)?;
        // A long stride may have passed something better.
        if bottom.at == top.at { Ok(top) } else { self.walk(bottom, Direction::Up, bar, pass) }
    }

    fn walk(&self, mut best: Candidate, direction: Direction, bar: Rank, pass: Pass) -> Result<Candidate> {
        let ladder = &self.space.knobs[0];
        let (mut last, mut stride, mut idle) = (best.clone(), 1, 0);
        while idle < pass.patience {
            let bar = bar.min(best.rank);
            let is_futile = match direction {
                // More memory than a run can use only costs more.
                Direction::Up => last.trial.is_at_ease && bar.flaw().is_none() && last.trial.priced >= bar,
                // Less does not mend a shortage, though another size of page may mend a spill.
                Direction::Down => match last.rank.flaw() {
                    None | Some(Flaw::Refused) => false,
                    Some(flaw) => !matches!(flaw, Flaw::TooSlow | Flaw::Spills) || pass.patience == 1,
                },
            };
            let levels = ladder.beyond(last.at[0], direction, pass.is_fine);
            let Some(level) = levels.into_iter().take(stride).next_back().filter(|_| !is_futile) else { break };
            let next = self.probe(moved(&last.at, 0, level), bar, pass.depth)?;
            if next.rank.gains_on(best.rank) {
                (last, best, stride, idle) = (next.clone(), next, stride + 1, 0);
            } else if stride > 1 {
                stride = 1;
            } else {
                // A container that is too large is no step on the way down.
                idle += usize::from(direction == Direction::Up || best.rank != Rank::WORST || next.trial.events > 0);
                last = next;
            }
        }
        Ok(best)
    }

    /// Judges a position, with more overhead if that is what it lacks: the amount is known, and needs no search.
    pub(super) fn probe(&self, at: Position, bar: Rank, depth: Depth) -> Result<Candidate> {
        let plain = self.examine(at, bar, depth)?;
        let Some(mended) = plain.trial.overhead.and_then(|wanted| self.space.with_overhead(&plain.at, wanted)) else {
            return Ok(plain);
        };
        let mended = self.examine(mended, bar, depth)?;
        Ok(if mended.rank < plain.rank { mended } else { plain })
    }
}
