//! Runs side by side: the real one, its replay and the what-if; or the baseline and its variants.

use super::{failures, stages};
use crate::{
    outcome::{Estimate, RiskKind, Verdict},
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
    let replayed = simulated("replayed", &forecast.replay.as_ref()?.estimate);
    let predicted = forecast.is_what_if().then(|| simulated("predicted", &forecast.estimate));
    Some(table("", [real, replayed].into_iter().chain(predicted).collect()))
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
    table.without_empty_columns(&["0", "0 B", "unknown", "-"], &ALWAYS)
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

fn simulated(name: &str, estimate: &Estimate) -> Row {
    let replicas = &estimate.range;
    let (spill, disk) = (replicas.memory_bytes_spilled, replicas.disk_bytes_spilled);
    let spill = stages::at_least(range(spill), spill.max, estimate.is_partly_unmodelled());
    [
        name.to_owned(),
        outcome(estimate),
        range(replicas.failed_tasks),
        spill,
        stages::at_least(range(disk), disk.max, estimate.is_partly_unmodelled()),
        range(replicas.cached_memory_bytes),
        range(replicas.evicted_blocks),
        words::time_range(replicas.duration),
        // A run that is cut short would look like a bargain.
        if estimate.totals.outcome != Verdict::Succeeded {
            "-".to_owned()
        } else {
            Costs::of(&estimate.totals.cost).amount(estimate.totals.cost_figure())
        },
    ]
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
