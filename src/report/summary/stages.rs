//! A row for each stage.

use std::cmp::Reverse;

use crate::{
    Bytes, Time,
    outcome::{Demand, Estimate, StageOutcome},
    report::{
        escape,
        table::Table,
        words::{self, thousands},
    },
    study::{Forecast, Run},
};

/// How much room a row has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Width {
    Terminal,
    Page,
}

const NOTHING: &str = "-";
const COLUMNS: [&str; 14] = [
    "stage",
    "tasks",
    "failed",
    "spilling",
    "median need",
    "max need",
    "peak",
    "spill",
    "on disk",
    "real spill",
    "evicted",
    "waited",
    "start",
    "time",
];

/// All stages, by how much they matter to memory: those that fail, spill, are not modelled or evict, then those whose
/// tasks hold most, and then the longest.
pub(crate) fn by_importance(estimate: &Estimate) -> Vec<usize> {
    let mut indices: Vec<_> = (0..estimate.stages.len()).collect();
    indices.sort_by_key(|&index| {
        let stage = &estimate.stages[index];
        let (spill, held) = ((stage.memory_bytes_spilled, stage.spills), stage.peak_task_bytes);
        Reverse((stage.failed_tasks > 0, spill, stage.unmodelled, stage.evicted_bytes, held, stage.duration))
    });
    indices
}

/// The stages `shown`, without the columns that are empty for all of them.
pub(crate) fn table(forecast: &Forecast, shown: &[usize], width: Width) -> Table {
    let real = real_spills(forecast);
    let work: Vec<_> = forecast.scenario.stages().map(|stage| stage?.description.as_deref()).collect();
    let on_page = |cell: String| if width == Width::Page { cell } else { NOTHING.to_owned() };
    let mut table = Table::new(COLUMNS);
    for &index in shown {
        let stage = &forecast.estimate.stages[index];
        let Demand { median, max } = forecast.recording.demand.get(index).copied().unwrap_or_default();
        let cells: [_; COLUMNS.len()] = [
            escape::label(&stage.name, if width == Width::Page { 60 } else { 26 }),
            thousands(stage.tasks),
            count(stage.failed_tasks),
            count(stage.spilling_tasks),
            size(median),
            size(max),
            size(stage.peak_task_bytes),
            spill(stage),
            on_page(size(stage.disk_bytes_spilled)),
            size(real[index].unwrap_or_default()),
            size(stage.evicted_bytes),
            time(stage.wait_time),
            on_page(stage.start.to_string()),
            time(stage.duration),
        ];
        table.row(cells);
        table.note(work[index].filter(|_| width == Width::Page).map(|work| escape::label(work, 160)));
    }
    table.without_empty_columns(&[NOTHING], &["spill"])
}

/// A stage that the model cannot see into, or that never ran, is not known to be free of spills.
pub(crate) fn spill(stage: &StageOutcome) -> String {
    match stage.memory_bytes_spilled {
        spill if stage.unmodelled => at_least(spill.to_string(), spill, true),
        Bytes::ZERO if stage.tasks == 0 => "not run".to_owned(),
        Bytes::ZERO if stage.spills > 0 => "uncounted".to_owned(),
        spill => size(spill),
    }
}

/// The same for a whole run.
pub(crate) fn spill_of(run: &Run) -> String {
    let spill = run.totals.memory_bytes_spilled;
    at_least(spill.to_string(), spill, run.unmodelled_stages > 0)
}

/// The `text` of a spill, which is only a lower bound if the model is `blind` to some of the work.
pub(crate) fn at_least(text: String, spill: Bytes, blind: bool) -> String {
    match (blind, spill) {
        (false, _) => text,
        (true, Bytes::ZERO) => "unknown".to_owned(),
        (true, _) => text + "+",
    }
}

/// A stage's name, and its operators or call site if the scenario has them: an imported name says little.
pub(crate) fn described(forecast: &Forecast, index: usize) -> String {
    let work = forecast.scenario.stages().nth(index).flatten().and_then(|stage| stage.description.as_deref());
    let work = work.map_or(String::new(), |work| format!(" [{}]", escape::label(work, 90)));
    words::name(&forecast.estimate.stages[index].name) + &work
}

/// What each stage spilled in the real run, if it did.
pub(crate) fn real_spills(forecast: &Forecast) -> Vec<Option<Bytes>> {
    let spills = forecast.scenario.stages().map(|stage| Some(stage?.observed.as_ref()?.memory_spill?.bytes()));
    spills.map(|spill| spill.filter(|spill| !spill.is_zero())).collect()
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
