//! A row for each stage.

use std::cmp::Reverse;

use crate::{
    Bytes, Time,
    forecast::Forecast,
    outcome::{Demand, Estimate, StageOutcome},
    report::{escape, table::Table, words::thousands},
};

/// How much room a row has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Terminal,
    Page,
}

const NOTHING: &str = "-";

/// The `most` stages that a reader should see first, in the order that they run: those that fail, spill, hide
/// from the model or evict, and then the longest.
pub(crate) fn most_important(estimate: &Estimate, most: usize) -> Vec<usize> {
    let mut indices: Vec<_> = (0..estimate.stages.len()).collect();
    indices.sort_by_key(|&index| {
        let stage = &estimate.stages[index];
        let spill = (stage.memory_bytes_spilled, stage.spills);
        Reverse((stage.failed_tasks > 0, spill, stage.unmodelled, stage.evicted_bytes, stage.duration))
    });
    indices.truncate(most);
    indices.sort_by_key(|&index| (estimate.stages[index].tasks == 0, estimate.stages[index].start, index));
    indices
}

/// The stages `shown`, without the columns that are empty for all of them.
pub(crate) fn table(forecast: &Forecast, shown: &[usize], width: Width) -> Table {
    let real: Vec<_> = forecast.scenario.stages().map(|stage| stage?.observed.as_ref()?.memory_spill).collect();
    let on_page = |cell: String| if width == Width::Page { cell } else { NOTHING.to_owned() };
    let rows = shown.iter().map(|&index| {
        let stage = &forecast.estimate.stages[index];
        let Demand { median, max } = forecast.recording.demand.get(index).copied().unwrap_or_default();
        [
            ("stage", escape::label(&stage.name, if width == Width::Page { 60 } else { 26 })),
            ("tasks", thousands(stage.tasks)),
            ("failed", count(stage.failed_tasks)),
            ("spilling", count(stage.spilling_tasks)),
            ("median need", size(median)),
            ("max need", size(max)),
            ("peak", size(stage.peak_task_bytes)),
            ("spill", spill(stage)),
            ("on disk", on_page(size(stage.disk_bytes_spilled))),
            ("real spill", size(real[index].map_or(Bytes::ZERO, |spill| spill.bytes()))),
            ("evicted", size(stage.evicted_bytes)),
            ("waited", time(stage.wait_time)),
            ("time", time(stage.duration)),
        ]
    });
    let rows: Vec<_> = rows.collect();
    let Some(first) = rows.first() else { return Table::new(["stage"]) };
    let kept = |column: &usize| first[*column].0 == "spill" || rows.iter().any(|row| row[*column].1 != NOTHING);
    let columns: Vec<_> = (0..first.len()).filter(kept).collect();
    let mut table = Table::new(columns.iter().map(|&column| first[column].0));
    rows.iter().for_each(|row| table.row(columns.iter().map(|&column| &row[column].1)));
    table
}

/// A stage that the model cannot see into, or that never ran, is not known to be free of spills.
pub(crate) fn spill(stage: &StageOutcome) -> String {
    match stage.memory_bytes_spilled {
        Bytes::ZERO if stage.unmodelled => "unknown".to_owned(),
        Bytes::ZERO if stage.tasks == 0 => "not run".to_owned(),
        Bytes::ZERO if stage.spills > 0 => "uncounted".to_owned(),
        spill if stage.unmodelled => format!("{spill}+"),
        spill => size(spill),
    }
}

fn count(count: u64) -> String {
    if count == 0 { NOTHING.to_owned() } else { thousands(count) }
}

fn size(size: Bytes) -> String {
    if size.is_zero() { NOTHING.to_owned() } else { size.to_string() }
}

fn time(time: Time) -> String {
    if time.is_zero() { NOTHING.to_owned() } else { time.to_string() }
}
