//! Real tasks race for memory, so a what-if is run several times, with other draws.

use super::{Replica, Setup, WhatIf, World};
use crate::{
    Result,
    fitted::{AGREEING_REPLICAS, LONG_RUN},
    limits,
    outcome::{Extremes, Range, Totals, Verdict},
};

/// The median replica, and the range of them all and of the replicas of `other_plans`.
pub fn replicate(setup: &Setup<'_>, what_if: &WhatIf, other_plans: Vec<Replica>) -> Result<(Replica, Range)> {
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
    let own = runs.len();
    runs.extend(other_plans);
    let range = range(&runs);
    runs.truncate(if is_settled { 1 } else { own });
    runs.sort_by_key(|Replica { totals, .. }| {
        let Totals { outcome, memory_bytes_spilled, disk_bytes_spilled, evicted_blocks, duration, .. } = *totals;
        (outcome, totals.failed_tasks > 0, memory_bytes_spilled, disk_bytes_spilled, evicted_blocks, duration)
    });
    Ok((runs.swap_remove(runs.len() / 2), range))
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

fn range(runs: &[Replica]) -> Range {
    fn extremes<T: Ord + Default>(runs: &[Replica], figure: impl Fn(&Totals) -> T) -> Extremes<T> {
        let figures = || runs.iter().map(|run| figure(&run.totals));
        Extremes { min: figures().min().unwrap_or_default(), max: figures().max().unwrap_or_default() }
    }
    Range {
        replicas: runs.len() as u32,
        events: runs.iter().map(|run| run.events).max().unwrap_or(0),
        failed_replicas: runs.iter().filter(|run| run.totals.outcome == Verdict::Failed).count() as u32,
        failed_tasks: extremes(runs, |totals| totals.failed_tasks),
        memory_bytes_spilled: extremes(runs, |totals| totals.memory_bytes_spilled),
        disk_bytes_spilled: extremes(runs, |totals| totals.disk_bytes_spilled),
        cached_memory_bytes: extremes(runs, |totals| totals.cached_memory_bytes),
        evicted_blocks: extremes(runs, |totals| totals.evicted_blocks),
        duration: extremes(runs, |totals| totals.duration),
    }
}
