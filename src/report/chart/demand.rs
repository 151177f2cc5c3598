//! What each task would hold with no cap, against the cap that it met. Tasks are counted into bins, so a
//! million of them draw as quickly as a hundred.

use std::{cmp::Reverse, collections::BTreeMap, ops::RangeInclusive};

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    canvas::{Area, Chart, Drawn, Form, GRID, INK, MUTED, NAVY, Tips, VERMILION, body_width},
    parts::{Mark, fitted, label, legend, legend_overflow},
};
use crate::{
    Bytes, Result,
    outcome::{StageOutcome, TaskEnd, TaskRecord},
    report::words::{self, counted, thousands},
    study::Forecast,
};

const MOST_ROWS: usize = 10;
const TOP: i32 = 34;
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
struct Scale {
    powers: RangeInclusive<u32>,
    left: i32,
    right: i32,
}

impl Scale {
    fn over(sizes: impl Iterator<Item = Bytes>, form: Form) -> Self {
        let (least, most) = sizes.fold((u32::MAX, 0), |(least, most), size| {
            let power = size.0.max(1).ilog2();
            (least.min(power), most.max(power + 1))
        });
        let most = most.clamp(3, 63);
        let (left, right) = form.pick((250, 880), (28, 328));
        Self { powers: least.clamp(most.saturating_sub(MOST_DOUBLINGS), most - 3)..=most, left, right }
    }

    fn x(&self, size: Bytes) -> i32 {
        let (least, most) = (f64::from(*self.powers.start()), f64::from(*self.powers.end()));
        let share = (libm::log2(size.0.max(1) as f64) - least) / (most - least);
        self.left + (share.clamp(0.0, 1.0) * f64::from(self.right - self.left)) as i32
    }
}

/// Draws the tasks of the stages that are shortest of memory.
pub fn demand(forecast: &Forecast, form: Form) -> Result<Chart> {
    let rows = rows(forecast);
    let title = format!("What tasks need against their limit: {}", words::name(&forecast.scenario.name));
    let subtitle = "With N tasks running, each may use 1/N of the execution memory. Larger marks stand for more tasks";
    let mut entries = vec![(FITS, "tasks that fit"), (SPILLS, "tasks that spill")];
    entries.extend(rows.iter().any(|row| row.stage.failed_tasks > 0).then_some((FAILS, "tasks that fail")));
    entries.extend([(Mark::Bar(INK), "median limit"), (Mark::Block(CAPS), "range of the limit")]);
    let overflow = legend_overflow(&entries, body_width(form.width()));
    let height = if rows.is_empty() { 130 } else { 134 + overflow + TOP + row_height(form) * rows.len() as i32 };
    Chart::draw("demand", &title, subtitle, (form.width(), height as u32), |area, tips| {
        if rows.is_empty() {
            return label(area, "No modelled task asks for execution memory.", (4, 20), HPos::Left, INK);
        }
        legend(area, &entries)?;
        draw(&area.margin(overflow, 0, 0, 0), &rows, form, tips)
    })
}

/// In the narrow form a stage's name stands above its tasks.
fn row_height(form: Form) -> i32 {
    form.pick(52, 72)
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

fn draw(area: &Area<'_>, rows: &[Row<'_>], form: Form, tips: &mut Tips) -> Drawn {
    let sizes = rows.iter().flat_map(|row| row.tasks.iter().map(|task| task.need).chain(row.caps.iter().copied()));
    let scale = Scale::over(sizes, form);
    let below = |index: usize| TOP + row_height(form) * index as i32;
    axis(area, &scale, below(rows.len()))?;
    rows.iter().enumerate().try_for_each(|(index, row)| draw_row(area, row, &scale, below(index + 1) - 26, form, tips))
}

fn axis(area: &Area<'_>, scale: &Scale, bottom: i32) -> Drawn {
    const LABEL_WIDTH: usize = 70;
    let every = (scale.powers.clone().count() * LABEL_WIDTH).div_ceil((scale.right - scale.left) as usize);
    for power in scale.powers.clone().step_by(every) {
        let x = scale.x(Bytes(1 << power));
        area.draw(&PathElement::new([(x, TOP), (x, bottom)], GRID))?;
        label(area, &Bytes(1 << power).to_string(), (x, bottom + 16), HPos::Center, MUTED)?;
    }
    area.draw(&PathElement::new([(scale.left, bottom), (scale.right, bottom)], MUTED))?;
    let title = "Execution memory that a task needs (log scale)";
    label(area, title, (scale.left.midpoint(scale.right), bottom + 42), HPos::Center, INK)
}

fn draw_row(area: &Area<'_>, row: &Row<'_>, scale: &Scale, middle: i32, form: Form, tips: &mut Tips) -> Drawn {
    let stage = row.stage;
    let tally = match stage.spilling_tasks {
        0 if stage.unmodelled => "spill unknown".to_owned(),
        0 if stage.failed_tasks > 0 => format!("{} of {} fail", thousands(stage.failed_tasks), thousands(stage.tasks)),
        spilling => format!("{} of {} spill", thousands(spilling), thousands(stage.tasks)),
    };
    if form == Form::Wide {
        label(area, &fitted(&stage.name, scale.left - 24), (scale.left - 18, middle), HPos::Right, INK)?;
        label(area, &tally, (scale.right + 18, middle), HPos::Left, MUTED)?;
    } else {
        label(area, &fitted(&stage.name, 180), (4, middle - 33), HPos::Left, INK)?;
        label(area, &tally, (body_width(form.width()), middle - 33), HPos::Right, MUTED)?;
    }
    let caps = row.caps.first().zip(row.caps.last()).map(|(least, most)| (*least, row.caps[row.caps.len() / 2], *most));
    if let Some((least, median, most)) = caps {
        let corners = [(scale.x(least) - 2, middle - 18), (scale.x(most) + 2, middle + 18)];
        area.draw(&Rectangle::new(corners, CAPS.mix(0.6).filled()))?;
        tips.add(area, corners, &format!("limit: {median}\nfrom {least} to {most}"));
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
