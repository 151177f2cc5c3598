//! How far the data can grow before some settings stop meeting the goal, or stop being known to.

use rayon::prelude::*;

use super::Headroom;
use crate::{
    Result,
    study::{
        Flaw, Goal,
        safety::Safety,
        subject::{Subject, unless_refused},
    },
};

/// The first that breaks counts, since a job that breaks on twice the data may pass again on three times.
const STEPS: [f64; 14] = [1.0, 1.1, 1.2, 1.3, 1.4, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0, 5.0, 7.0, 10.0];
/// A large job takes longer ones, where a run costs most.
const LONG_STEPS: [f64; 8] = [1.0, 1.2, 1.5, 2.0, 3.0, 4.0, 6.0, 10.0];
/// Halvings of the step in which it first breaks.
const REFINEMENTS: usize = 2;

pub(super) fn of(subject: &Subject, safety: &Safety, is_large: bool) -> Result<Headroom> {
    let steps = if is_large { &LONG_STEPS[..] } else { &STEPS };
    let flaw = |factor, counts_risks: bool| -> Result<_> {
        let Ok(run) = unless_refused(subject.grown(factor).likely())? else { return Ok(Some(Flaw::Refused)) };
        let is_unknown = !run.risks.is_empty() || safety.goal == Goal::NoSpill && run.is_partly_unmodelled();
        Ok(safety.breach(&run).or((counts_risks && is_unknown).then_some(Flaw::Unproven)))
    };
    let (holds_to, then) = first_flaw(steps, 0.0, |factor| flaw(factor, true))?;
    let (modelled_to, modelled_then) = if then == Some(Flaw::Unproven) {
        first_flaw(steps, holds_to, |factor| flaw(factor, false))?
    } else {
        (holds_to, then)
    };
    Ok(Headroom { holds_to, then, modelled_to, modelled_then })
}

/// The most data beyond `known` up to which there is no flaw, and the flaw that follows.
fn first_flaw(
    steps: &[f64],
    known: f64,
    flaw_at: impl Fn(f64) -> Result<Option<Flaw>> + Sync,
) -> Result<(f64, Option<Flaw>)> {
    let steps = &steps[steps.partition_point(|step| *step <= known)..];
    // A few at a time, since the later steps take longest and are seldom reached.
    let numbered: Vec<_> = steps.iter().enumerate().collect();
    let found = numbered.chunks(rayon::current_num_threads()).find_map(|batch| {
        batch.par_iter().find_map_first(|(step, factor)| flaw_at(**factor).map(|flaw| Some((*step, flaw?))).transpose())
    });
    let Some((step, mut flaw)) = found.transpose()? else { return Ok((STEPS[STEPS.len() - 1], None)) };
    let mut holds_to = steps[..step].last().copied().unwrap_or(known);
    // The job has outgrown what can be simulated, not its settings.
    if flaw == Flaw::Refused {
        return Ok((holds_to, None));
    }
    let mut breaks_at = steps[step];
    for _ in 0..if holds_to > 0.0 { REFINEMENTS } else { 0 } {
        let middle = (f64::midpoint(holds_to, breaks_at) * 100.0).round() / 100.0;
        match flaw_at(middle)? {
            None => holds_to = middle,
            Some(nearer) => {
                breaks_at = middle;
                flaw = nearer;
            }
        }
    }
    Ok((holds_to, Some(flaw)))
}
