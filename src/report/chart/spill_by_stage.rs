//! Bars of what each stage spills.

use std::cmp::Reverse;

use super::{
    bars::{Bars, Row},
    canvas::{Chart, Form, NAVY, VERMILION},
    parts::Unit,
};
use crate::{
    Bytes, Result,
    outcome::{Estimate, StageOutcome},
    report::{
        summary::stages,
        words::{self, counted, thousands},
    },
    study::Forecast,
};

const MOST_ROWS: usize = 12;
/// A few stages without spill give context; a dozen empty rows do not.
const MOST_EMPTY_ROWS: usize = 3;

/// A stage, or the sum of several, with what it spilled in the real run.
type Spilled = (StageOutcome, Option<Bytes>);

/// Draws the spill of the stages that spill most, and of the rest together.
pub fn spill_by_stage(forecast: &Forecast, form: Form) -> Result<Chart> {
    let mut all: Vec<Spilled> = forecast.estimate.stages.iter().cloned().zip(stages::real_spills(forecast)).collect();
    let largest = |(stage, real): &Spilled| stage.memory_bytes_spilled.max(real.unwrap_or_default());
    all.sort_by_key(|stage| Reverse((largest(stage), stage.0.unmodelled, stage.0.duration)));
    let shown = (all.iter().filter(|stage| !largest(stage).is_zero()).count() + MOST_EMPTY_ROWS).min(MOST_ROWS);
    if all.len() > shown + 1 {
        let rest = sum(all.split_off(shown));
        all.push(rest);
    }
    let bars = Bars {
        rows: &all.iter().map(row).collect::<Vec<_>>(),
        series: [(VERMILION, "Spill (memory)"), (NAVY, "Spill (disk)")],
        mark: "Spill (memory) in the real run",
        axis: &|longest| {
            let unit = Unit::of_bytes(if longest > 0 { Bytes(longest) } else { Bytes::gib(1) });
            (format!("Spill ({})", unit.name), unit)
        },
    };
    let title = format!("Spill by stage: {}", words::name(&forecast.scenario.name));
    bars.chart("spill", &title, &subtitle(&forecast.estimate), form)
}

fn subtitle(estimate: &Estimate) -> String {
    let (memory, disk) = (estimate.totals.memory_bytes_spilled, estimate.totals.disk_bytes_spilled);
    match estimate.stages.iter().filter(|stage| stage.spills > 0).count() {
        0 if estimate.is_partly_unmodelled() => "No spill in any stage that is modelled".to_owned(),
        0 => "No stage spills".to_owned(),
        some => {
            format!("{memory} from memory and {disk} on disk, in {some} of {}", counted(estimate.stages.len(), "stage"))
        }
    }
}

fn sum(stages: Vec<Spilled>) -> Spilled {
    let mut sum = StageOutcome { name: counted(stages.len(), "other stage").into(), ..StageOutcome::default() };
    for (stage, _) in &stages {
        sum.memory_bytes_spilled += stage.memory_bytes_spilled;
        sum.disk_bytes_spilled += stage.disk_bytes_spilled;
        sum.tasks += stage.tasks;
        sum.spilling_tasks += stage.spilling_tasks;
        sum.spills += stage.spills;
        sum.unmodelled |= stage.unmodelled;
    }
    (sum, stages.iter().filter_map(|(_, real)| *real).reduce(|a, b| a + b))
}

fn row((stage, real): &Spilled) -> Row {
    let is_clear = stage.spills == 0 && !stage.unmodelled && stage.tasks > 0;
    let (figure, disk) = (if is_clear { "none".to_owned() } else { stages::spill(stage) }, stage.disk_bytes_spilled);
    let mut tip = format!("{}\nspill: {figure}", words::name(&stage.name));
    if stage.spills > 0 {
        tip += &format!(
            "\non disk: {disk}\n{} of {} spill",
            thousands(stage.spilling_tasks),
            counted(stage.tasks, "task")
        );
    }
    tip.extend(real.map(|real| format!("\nreal run: {real}")));
    let bars = [(stage.memory_bytes_spilled.0, figure), (disk.0, disk.to_string())];
    Row { name: stage.name.to_string(), bars, mark: real.map(|real| real.0), tip }
}
