//! Bars of what each stage spills.

use std::cmp::Reverse;

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    canvas::{Area, Chart, Drawn, INK, MUTED, NAVY, Tip, VERMILION},
    parts::{Axis, Mark, Plot, Unit, WIDTH, fitted, label, legend},
};
use crate::{
    Bytes, Result,
    forecast::Forecast,
    outcome::StageOutcome,
    report::{
        summary::stages,
        words::{self, counted, thousands},
    },
};

const MOST_ROWS: usize = 12;
const ROW: i32 = 40;
const TOP: i32 = 34;
const NAMES_WIDTH: i32 = 250;
/// The axis runs past the longest bar, to leave room for its figure.
const HEADROOM: f64 = 1.13;

struct Row {
    name: String,
    /// One stage, or the sum of those that have no row.
    stage: StageOutcome,
    real: Option<Bytes>,
}

/// Draws the spill of the stages that spill most, and of the rest together.
pub fn spill_by_stage(forecast: &Forecast) -> Result<Chart> {
    let rows = rows(forecast);
    let (totals, all) = (&forecast.estimate.totals, &forecast.estimate.stages);
    let spilling = all.iter().filter(|stage| stage.spills > 0).count();
    let mut subtitle = match spilling {
        0 => "No spill in any stage that the model can see into".to_owned(),
        _ => format!(
            "{} from memory and {} on disk, in {spilling} of {}",
            totals.memory_bytes_spilled,
            totals.disk_bytes_spilled,
            counted(all.len(), "stage")
        ),
    };
    if spilling == 0 && all.iter().all(|stage| !stage.unmodelled) {
        subtitle = "No stage spills".to_owned();
    }
    let title = format!("Spill by stage: {}", words::name(&forecast.scenario.name));
    let height = 130 + TOP + ROW * rows.len().max(1) as i32;
    let mut tips = Vec::new();
    let chart = Chart::draw("spill", &title, &subtitle, (WIDTH, height as u32), |area| draw(area, &rows, &mut tips))?;
    Ok(chart.with_tips(&tips))
}

fn rows(forecast: &Forecast) -> Vec<Row> {
    let real = forecast.scenario.stages().map(|stage| Some(stage?.observed.as_ref()?.memory_spill?.bytes()));
    let rows = forecast.estimate.stages.iter().zip(real);
    let mut rows: Vec<_> =
        rows.map(|(stage, real)| Row { name: stage.name.to_string(), stage: stage.clone(), real }).collect();
    let largest = |row: &Row| row.stage.memory_bytes_spilled.max(row.real.unwrap_or_default());
    rows.sort_by_key(|row| Reverse((largest(row), row.stage.unmodelled, row.stage.duration)));
    // A few stages without spill give context; a dozen empty rows do not.
    let shown = (rows.iter().filter(|row| !largest(row).is_zero()).count() + 3).min(MOST_ROWS);
    if rows.len() > shown + 1 {
        let rest = rows.split_off(shown);
        let mut sum = Row { name: counted(rest.len(), "other stage"), stage: StageOutcome::default(), real: None };
        for Row { stage, real, .. } in rest {
            sum.stage.memory_bytes_spilled += stage.memory_bytes_spilled;
            sum.stage.disk_bytes_spilled += stage.disk_bytes_spilled;
            sum.stage.tasks += stage.tasks;
            sum.stage.spilling_tasks += stage.spilling_tasks;
            sum.stage.spills += stage.spills;
            sum.stage.unmodelled |= stage.unmodelled;
            sum.real = real.into_iter().chain(sum.real).reduce(|a, b| a + b);
        }
        rows.push(sum);
    }
    rows
}

fn draw(area: &Area<'_>, rows: &[Row], tips: &mut Vec<Tip>) -> Drawn {
    let sizes = rows
        .iter()
        .flat_map(|row| [row.stage.memory_bytes_spilled, row.stage.disk_bytes_spilled, row.real.unwrap_or_default()]);
    let most = sizes.max().filter(|most| !most.is_zero()).map_or(Bytes::gib(1), |most| most.times(HEADROOM));
    let unit = Unit::of_bytes(most);
    let corners = [(NAMES_WIDTH, TOP), (WIDTH as i32 - 54, TOP + ROW * rows.len().max(1) as i32)];
    let plot = Plot::draw(area, corners, &Axis { most: most.0, unit, title: &format!("Spill ({})", unit.name) }, None)?;
    let mut entries = vec![(Mark::Block(VERMILION), "Spill (memory)"), (Mark::Block(NAVY), "Spill (disk)")];
    entries.extend(
        rows.iter().any(|row| row.real.is_some()).then_some((Mark::Bar(INK), "Spill (memory) in the real run")),
    );
    legend(area, &entries)?;

    for (index, Row { name, stage, real }) in rows.iter().enumerate() {
        let middle = TOP + index as i32 * ROW + ROW / 2;
        label(area, &fitted(area, name, NAMES_WIDTH - 16), (NAMES_WIDTH - 10, middle), HPos::Right, INK)?;
        let (memory, disk) = (stage.memory_bytes_spilled, stage.disk_bytes_spilled);
        let figure = if stage.spills == 0 && !stage.unmodelled && stage.tasks > 0 {
            "none".to_owned()
        } else {
            stages::spill(stage)
        };
        let real_x = real.map(|real| plot.x(real.0));
        // A figure steps over the real run's mark rather than lie under it.
        let beside = |end: i32| real_x.filter(|x| (end..end + 75).contains(x)).unwrap_or(end) + 7;
        if memory.is_zero() {
            label(area, &figure, (beside(NAMES_WIDTH), middle), HPos::Left, MUTED)?;
        } else {
            for (size, text, colour, top) in
                [(memory, figure.clone(), VERMILION, middle - 15), (disk, disk.to_string(), NAVY, middle + 1)]
            {
                let end = plot.x(size.0).max(NAMES_WIDTH + 1);
                area.draw(&Rectangle::new([(NAMES_WIDTH, top), (end, top + 14)], colour.filled()))?;
                label(area, &text, (if top < middle { beside(end) } else { end + 7 }, top + 8), HPos::Left, INK)?;
            }
        }
        real_x.iter().try_for_each(|&x| Mark::Bar(INK).draw(area, (x, middle - 8), 8))?;
        let tasks = format!("{} of {} spill", thousands(stage.spilling_tasks), counted(stage.tasks, "task"));
        let real = real.map_or(String::new(), |real| format!("\nreal run: {real}"));
        let text = format!("{}\nspill: {figure}\non disk: {disk}\n{tasks}{real}", words::name(name));
        tips.push(Tip::new(area, [(0, middle - ROW / 2), (plot.across.end, middle + ROW / 2)], text));
    }
    Ok(())
}
