//! Real tasks race for memory, so a what-if is run several times, with other draws.

use super::{Replica, Setup, WhatIf, World};
use crate::{
    Result,
    fitted::{AGREEING_REPLICAS, LONG_RUN},
    limits,
    outcome::Totals,
};

/// As many replicas as are stated or as the races call for, and the place of the one that stands for them.
pub fn replicate(setup: &Setup<'_>, what_if: &WhatIf) -> Result<(Vec<Replica>, usize)> {
    let stated = what_if.replicas;
    let run = |replica| World::new(setup, replica, None).run().map(|(run, _)| run);
    limits::REPLICAS.check(stated.unwrap_or(0).into())?;
    let mut runs = vec![run(0)?];
    // A large run has tried each race many times over, so the others only give it a range.
    let is_settled = stated.is_none() && runs[0].is_large && runs[0].failures.is_empty();
    while !stated
        .map_or_else(|| is_settled && what_if.likely_only || suffice(&runs), |count| runs.len() >= count as usize)
    {
        runs.push(run(runs.len() as u32)?);
    }
    if is_settled {
        return Ok((runs, 0));
    }
    runs.sort_by_key(|Replica { totals, .. }| {
        let Totals { outcome, memory_bytes_spilled, disk_bytes_spilled, evicted_blocks, duration, .. } = *totals;
        (outcome, totals.failed_tasks > 0, memory_bytes_spilled, disk_bytes_spilled, evicted_blocks, duration)
    });
    let median = runs.len() / 2;
    Ok((runs, median))
}

/// Whether more replicas would add little. Races cannot matter where memory is plentiful, and a long run has
/// tried each of them many times over.
fn suffice(runs: &[Replica]) -> bool {
    let first = &runs[0];
    let (least, most) = match first.events {
        _ if first.has_margin && !first.ran_short => (1, 1),
        _ if !first.is_large => (3, 7),
        ..LONG_RUN if first.ran_short => (2, 3),
        _ => (1, 1),
    };
    let is_close = |ours: u64, theirs: u64| ours.abs_diff(theirs) as f64 <= ours as f64 * AGREEING_REPLICAS;
    let agrees = |Replica { totals, .. }: &Replica| {
        (totals.outcome, totals.failed_tasks > 0) == (first.totals.outcome, first.totals.failed_tasks > 0)
            && is_close(totals.memory_bytes_spilled.0, first.totals.memory_bytes_spilled.0)
            && is_close(totals.evicted_blocks, first.totals.evicted_blocks)
    };
    runs.len() >= most || runs.len() >= least && runs.iter().all(agrees)
}
