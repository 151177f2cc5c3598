//! What each task would hold with no cap, against the cap that it met. Tasks are counted into bins, so a
//! million of them draw as quickly as a hundred.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive};

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    canvas::{Area, Chart, Drawn, GRID, INK, MUTED, NAVY, Tips, VERMILION},
    parts::{Mark, WIDTH, fitted, label, legend},
};
use crate::{
    Bytes, Result,
    outcome::{StageOutcome, TaskEnd, TaskRecord},
    report::words::{self, counted, thousands},
    study::Forecast,
};

const MOST_ROWS: usize = 10;
const ROW: i32 = 52;
const TOP: i32 = 34;
const LEFT: i32 = 250;
const RIGHT: i32 = 880;
const BIN: i32 = 7;
/// Needs more than this many halvings below the greatest lie at the axis's end.
const MOST_DOUBLINGS: u32 = 14;

const FITS: Mark = Mark::Dot(NAVY);
const SPILLS: Mark = Mark::Triangle(VERMILION);
const FAILS: Mark = Mark::Cross(INK);
const CAPS: RGBColor = RGBColor(205, 210, 215);

struct Row<'a> {
    stage: &'a StageOutcome,
    tasks: Vec<&'a TaskRecord>,
    /// In order.
    caps: Vec<Bytes>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Fits,
    Spills,
    Fails,
}

impl Fate {
    fn of(task: &TaskRecord) -> Self {
        match task.end {
            TaskEnd::Failed(_) => Self::Fails,
            _ if (task.memory_spill + task.disk_spill).is_zero() => Self::Fits,
            _ => Self::Spills,
        }
    }
}

/// A doubling at each step: needs and caps span orders of magnitude.
struct Scale(RangeInclusive<u32>);

impl Scale {
    fn over(sizes: impl Iterator<Item = Bytes>) -> Self {
        let (least, most) = sizes.fold((u32::MAX, 0), |(least, most), size| {
            let power = size.0.max(1).ilog2();
            (least.min(power), most.max(power + 1))
        });
        let most = most.clamp(3, 63);
        Self(least.clamp(most.saturating_sub(MOST_DOUBLINGS), most - 3)..=most)
    }

    fn x(&self, size: Bytes) -> i32 {
        let (least, most) = (f64::from(*self.0.start()), f64::from(*self.0.end()));
        let share = (libm::log2(size.0.max(1) as f64) - least) / (most - least);
        LEFT + (share.clamp(0.0, 1.0) * f64::from(RIGHT - LEFT)) as i32
    }
}

/// Draws the tasks of the stages that are shortest of memory.
pub fn demand(forecast: &Forecast) -> Result<Chart> {
    let rows = rows(forecast);
    let title = format!("Task demand against its cap: {}", words::name(&forecast.scenario.name));
    let subtitle = "With N tasks active, each may hold 1/N of the execution pool. Larger marks stand for more tasks";
    let height = if rows.is_empty() { 130 } else { 134 + TOP + ROW * rows.len() as i32 };
    Chart::draw("demand", &title, subtitle, (WIDTH, height as u32), |area, tips| draw(area, &rows, tips))
}

fn rows(forecast: &Forecast) -> Vec<Row<'_>> {
    let stages = forecast.estimate.stages.iter();
    let mut rows: Vec<_> = stages.map(|stage| Row { stage, tasks: Vec::new(), caps: Vec::new() }).collect();
    for task in forecast.recording.tasks.iter().filter(|task| !task.need.is_zero()) {
        let row = &mut rows[task.stage as usize];
        row.tasks.push(task);
        row.caps.extend(Some(task.cap).filter(|cap| !cap.is_zero()));
    }
    rows.retain(|row| !row.tasks.is_empty());
    rows.sort_by_key(|Row { stage, .. }| {
        Reverse((stage.failed_tasks > 0, stage.memory_bytes_spilled, stage.peak_task_bytes))
    });
    rows.truncate(MOST_ROWS);
    rows.iter_mut().for_each(|row| row.caps.sort_unstable());
    rows
}

fn draw(area: &Area<'_>, rows: &[Row<'_>], tips: &mut Tips) -> Drawn {
    if rows.is_empty() {
        return label(area, "No modelled task asks for execution memory.", (4, 20), HPos::Left, INK);
    }
    let sizes = rows.iter().flat_map(|row| row.tasks.iter().map(|task| task.need).chain(row.caps.iter().copied()));
    let scale = Scale::over(sizes);
    axis(area, &scale, TOP + ROW * rows.len() as i32)?;
    let mut entries = vec![(FITS, "tasks that fit"), (SPILLS, "tasks that spill")];
    entries.extend(rows.iter().any(|row| row.stage.failed_tasks > 0).then_some((FAILS, "tasks that fail")));
    entries.extend([(Mark::Bar(INK), "median cap"), (Mark::Block(CAPS), "least to greatest cap")]);
    legend(area, &entries)?;
    rows.iter().enumerate().try_for_each(|(index, row)| draw_row(area, row, &scale, TOP + index as i32 * ROW, tips))
}

fn axis(area: &Area<'_>, scale: &Scale, bottom: i32) -> Drawn {
    let every = if scale.0.clone().count() > 9 { 2 } else { 1 };
    for power in scale.0.clone().filter(|power| power % every == 0) {
        let x = scale.x(Bytes(1 << power));
        area.draw(&PathElement::new([(x, TOP), (x, bottom)], GRID))?;
        label(area, &Bytes(1 << power).to_string(), (x, bottom + 16), HPos::Center, MUTED)?;
    }
    area.draw(&PathElement::new([(LEFT, bottom), (RIGHT, bottom)], MUTED))?;
    let title = "Execution memory that a task needs (log scale)";
    label(area, title, (LEFT.midpoint(RIGHT), bottom + 42), HPos::Center, INK)
}

fn draw_row(area: &Area<'_>, row: &Row<'_>, scale: &Scale, top: i32, tips: &mut Tips) -> Drawn {
    let (middle, stage) = (top + ROW / 2, row.stage);
    label(area, &fitted(area, &stage.name, LEFT - 24), (LEFT - 18, middle), HPos::Right, INK)?;
    let tally = match stage.spilling_tasks {
        0 if stage.unmodelled => "spill unknown".to_owned(),
        0 if stage.failed_tasks > 0 => format!("{} of {} fail", thousands(stage.failed_tasks), thousands(stage.tasks)),
        spilling => format!("{} of {} spill", thousands(spilling), thousands(stage.tasks)),
    };
    label(area, &tally, (RIGHT + 18, middle), HPos::Left, MUTED)?;
    let caps = row.caps.first().zip(row.caps.last()).map(|(least, most)| (*least, row.caps[row.caps.len() / 2], *most));
    if let Some((least, median, most)) = caps {
        let corners = [(scale.x(least) - 2, middle - 18), (scale.x(most) + 2, middle + 18)];
        area.draw(&Rectangle::new(corners, CAPS.mix(0.6).filled()))?;
        tips.add(area, corners, &format!("cap: {median}\nfrom {least} to {most}"));
    }
    draw_tasks(area, &row.tasks, scale, middle, tips)?;
    caps.iter().try_for_each(|(_, median, _)| Mark::Bar(INK).draw(area, (scale.x(*median), middle), 19))
}

fn draw_tasks(area: &Area<'_>, tasks: &[&TaskRecord], scale: &Scale, middle: i32, tips: &mut Tips) -> Drawn {
    // By fate and bin: how many tasks, and the greatest need among them.
    let mut bins = BTreeMap::<(Fate, i32), (u64, Bytes)>::new();
    for task in tasks {
        let (count, need) = bins.entry((Fate::of(task), scale.x(task.need) / BIN)).or_default();
        (*count, *need) = (*count + 1, task.need.max(*need));
    }
    let fullest = bins.values().map(|(count, _)| *count).max().unwrap_or(1).max(16);
    // Where only some tasks fit, they lie below the others.
    let fitting = bins.keys().filter(|(fate, _)| *fate == Fate::Fits).count();
    let apart = if fitting > 0 && fitting < bins.len() { 9 } else { 0 };
    for ((fate, _), (count, need)) in bins {
        let (mark, kind, y) = match fate {
            Fate::Fits => (FITS, "fitting task", middle + apart),
            Fate::Spills => (SPILLS, "spilling task", middle - apart),
            Fate::Fails => (FAILS, "failing task", middle - apart),
        };
        let (x, radius) = (scale.x(need), 4 + (5.0 * (count as f64 / fullest as f64).sqrt()) as i32);
        mark.draw(area, (x, y), radius)?;
        tips.add(area, [(x - 4, y - 9), (x + 4, y + 9)], &format!("{}\nneed: up to {need}", counted(count, kind)));
    }
    Ok(())
}
