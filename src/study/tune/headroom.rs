//! How far the data can grow before some settings stop meeting the goal.

use super::Headroom;
use crate::{
    Result,
    study::{
        Flaw,
        safety::Safety,
        subject::{Subject, unless_refused},
    },
};

/// Tried in order, since a job that breaks on twice the data may pass again on three times.
const STEPS: [f64; 14] = [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0];
/// Halvings of the step in which it first breaks.
const REFINEMENTS: usize = 2;

pub(in crate::study) fn of(subject: &Subject, safety: &Safety) -> Result<Headroom> {
    let breach = |factor| -> Result<_> {
        Ok(unless_refused(subject.grown(factor).estimate())?.map_or(Some(Flaw::Refused), |run| safety.breach(&run)))
    };
    let mut holds_to = 0.0;
    for mut breaks_at in STEPS {
        match breach(breaks_at)? {
            None => holds_to = breaks_at,
            // The job has outgrown what can be simulated, not its settings.
            Some(Flaw::Refused) => break,
            Some(mut flaw) => {
                for _ in 0..if holds_to > 0.0 { REFINEMENTS } else { 0 } {
                    let middle = (f64::midpoint(holds_to, breaks_at) * 100.0).round() / 100.0;
                    match breach(middle)? {
                        None => holds_to = middle,
                        Some(nearer) => (breaks_at, flaw) = (middle, nearer),
                    }
                }
                return Ok(Headroom { holds_to, then: Some(flaw) });
            }
        }
    }
    Ok(Headroom { holds_to, then: None })
}
