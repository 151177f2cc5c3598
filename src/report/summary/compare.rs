//! Runs side by side: the real one, its replay and the what-if; or the baseline and its variants.

use std::fmt::Display;

use super::{failures, stages};
use crate::{
    Bytes,
    outcome::{Estimate, Extremes, RiskKind, Verdict},
    report::{
        figures::Costs,
        table::Table,
        words::{self, range, thousands},
    },
    scenario::format::ObservedRun,
    study::Forecast,
};

const COLUMNS: [&str; 9] = ["", "outcome", "failed tasks", "spill", "on disk", "cached", "evictions", "time", "cost"];
/// Shown even if every run has none.
const ALWAYS: [&str; 2] = ["spill", "time"];

type Row = [String; COLUMNS.len()];

/// Observed, replayed and, if anything was changed, predicted.
pub(crate) fn with_real_run(forecast: &Forecast) -> Option<Table> {
    let real = observed(forecast.scenario.file.observed.as_ref()?);
    let replay = &forecast.replay.as_ref()?.estimate;
    let mut rows = vec![real, simulated("replayed", replay)];
    rows.extend(ranges("its range", replay));
    if forecast.is_what_if() {
        rows.push(simulated("predicted", &forecast.estimate));
        rows.extend(ranges("9 times in 10", &forecast.estimate));
    }
    Some(table("", rows))
}

/// The baseline and each variant.
pub(crate) fn variants(forecast: &Forecast) -> Option<Table> {
    let variants = forecast.variants.iter().map(|(name, estimate)| simulated(&words::name(name), estimate));
    let rows = [simulated("(baseline)", &forecast.estimate)].into_iter().chain(variants);
    (!forecast.variants.is_empty()).then(|| table("variant", rows.collect()))
}

fn table(corner: &str, rows: Vec<Row>) -> Table {
    let mut table = Table::new([corner].into_iter().chain(COLUMNS.into_iter().skip(1)));
    rows.into_iter().for_each(|row| table.row(row));
    table.without_empty_columns(&["", "0", "0 B", "unknown", "-"], &ALWAYS)
}

fn observed(run: &ObservedRun) -> Row {
    let outcome = match run {
        ObservedRun { failed: true, memory_failures, .. } if memory_failures.0 > 0 => "out of memory",
        ObservedRun { failed: true, .. } => "failed",
        ObservedRun { lower_bound: true, .. } => "unfinished",
        _ => "succeeded",
    };
    let or_unknown = |known: Option<String>| known.unwrap_or_else(|| "unknown".to_owned());
    [
        "observed".to_owned(),
        outcome.to_owned(),
        thousands(run.failed_tasks.0),
        run.memory_spill.bytes().to_string(),
        run.disk_spill.bytes().to_string(),
        or_unknown(run.cached_memory.map(|size| size.bytes().to_string())),
        or_unknown(run.evicted_blocks.map(|count| count.0.to_string())),
        run.duration.0.to_string(),
        "-".to_owned(),
    ]
}

/// The likeliest figures.
fn simulated(name: &str, estimate: &Estimate) -> Row {
    let totals = &estimate.totals;
    let spill = |size: Bytes| stages::at_least(size.to_string(), size, estimate.is_partly_unmodelled());
    // A run that is cut short would look like a bargain.
    let cost = (totals.outcome == Verdict::Succeeded).then(|| Costs::of(&totals.cost).amount(totals.cost_figure()));
    [
        name.to_owned(),
        outcome(estimate),
        thousands(totals.failed_tasks),
        spill(totals.memory_bytes_spilled),
        spill(totals.disk_bytes_spilled),
        totals.cached_memory_bytes.to_string(),
        thousands(totals.evicted_blocks),
        totals.duration.to_string(),
        cost.unwrap_or_else(|| "-".to_owned()),
    ]
}

/// The range of each of those figures that has one, to stand under them.
fn ranges(name: &str, estimate: &Estimate) -> Option<Row> {
    fn spread<T: Display>(extremes: Extremes<T>) -> String {
        if extremes.min.to_string() == extremes.max.to_string() { String::new() } else { range(extremes) }
    }
    let all = &estimate.range;
    let is_timed = words::time_range(all.duration) != all.duration.max.to_string();
    let row = [
        name.to_owned(),
        String::new(),
        spread(all.failed_tasks),
        spread(all.memory_bytes_spilled),
        spread(all.disk_bytes_spilled),
        spread(all.cached_memory_bytes),
        spread(all.evicted_blocks),
        if is_timed { spread(all.duration) } else { String::new() },
        String::new(),
    ];
    row[1..].iter().any(|cell| !cell.is_empty()).then_some(row)
}

fn outcome(estimate: &Estimate) -> String {
    let (failed, all) = (estimate.range.failed_replicas, estimate.range.replicas);
    let fatal = estimate.failures.iter().find(|failure| failure.fatal);
    match estimate.totals.outcome {
        _ if failed > 0 && failed < all => {
            format!("may fail ({} chance)", words::percent(estimate.range.failure_chance))
        }
        Verdict::Failed => fatal.map_or("fails".to_owned(), |fatal| format!("fails: {}", failures::name(fatal.kind))),
        Verdict::Unknown => "unknown".to_owned(),
        Verdict::Succeeded if estimate.risks.iter().any(|risk| risk.kind == RiskKind::Unfinished) => {
            "succeeds so far".to_owned()
        }
        Verdict::Succeeded if estimate.risks.is_empty() => "succeeds".to_owned(),
        Verdict::Succeeded => "may run out of memory".to_owned(),
    }
}
