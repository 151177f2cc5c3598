//! How far the data can grow before some settings stop meeting the goal.

use rayon::prelude::*;

use super::Headroom;
use crate::{
    Result,
    study::{
        Flaw,
        safety::Safety,
        subject::{Subject, unless_refused},
    },
};

/// The first that breaks counts, since a job that breaks on twice the data may pass again on three times.
const STEPS: [f64; 14] = [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0];
/// Halvings of the step in which it first breaks.
const REFINEMENTS: usize = 2;

pub(in crate::study) fn of(subject: &Subject, safety: &Safety) -> Result<Headroom> {
    let breach = |factor| -> Result<_> {
        Ok(unless_refused(subject.grown(factor).estimate())?.map_or(Some(Flaw::Refused), |run| safety.breach(&run)))
    };
    let first_breach = STEPS
        .par_iter()
        .enumerate()
        .with_max_len(1)
        .find_map_first(|(step, factor)| breach(*factor).map(|flaw| Some((step, flaw?))).transpose());
    let Some((step, mut flaw)) = first_breach.transpose()? else {
        return Ok(Headroom { holds_to: STEPS[STEPS.len() - 1], then: None });
    };
    let (mut holds_to, mut breaks_at) = (STEPS[..step].last().copied().unwrap_or(0.0), STEPS[step]);
    // The job has outgrown what can be simulated, not its settings.
    if flaw == Flaw::Refused {
        return Ok(Headroom { holds_to, then: None });
    }
    for _ in 0..if step > 0 { REFINEMENTS } else { 0 } {
        let middle = (f64::midpoint(holds_to, breaks_at) * 100.0).round() / 100.0;
        match breach(middle)? {
            None => holds_to = middle,
            Some(nearer) => (breaks_at, flaw) = (middle, nearer),
        }
    }
    Ok(Headroom { holds_to, then: Some(flaw) })
}
