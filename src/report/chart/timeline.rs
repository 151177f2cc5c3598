//! One executor's memory over time. Storage rises from the floor and execution hangs from the ceiling, so
//! the gap is what is free, and the boundary between the pools always lies within it.

use std::ops::Range;

use plotters::{element::DashedPathElement, prelude::*, style::text_anchor::HPos};

use super::{
    canvas::{
        Area, Chart, Drawn, Form, GRID, INK, MUTED, NAVY, ORANGE, PURPLE, Pixel, SKY, Tips, VERMILION, body_width,
    },
    holders,
    parts::{Axis, Mark, Plot, Unit, fitted, label, legend, legend_overflow},
};
use crate::{
    Bytes, Result, Time,
    memory::MemoryMode,
    outcome::{FailureKind, Sample, TaskEnd},
    report::words::{self, counted},
    study::Forecast,
};

/// The rows above the pools: the stages, then the marks.
const STAGES: (i32, i32) = (34, 58);
const MARKS: [i32; 2] = [70, 84];
const TOP: i32 = 96;
/// Pixels between marks, and between the figures that hovering gives.
const MARK_PITCH: i32 = 7;
pub(super) const TIP_PITCH: i32 = 9;

/// What is free is a wash of ink, so that the grid shows through it.
const FREE_SHADE: f64 = 0.06;
const FREE: RGBColor = RGBColor(238, 239, 240);
const SPILL: Mark = Mark::Triangle(VERMILION);
const EVICTION: Mark = Mark::Diamond(PURPLE);
const FAILURE: Mark = Mark::Cross(INK);

const POOL_LEGEND: [(Mark, &str); 5] = [
    (Mark::Block(ORANGE), "execution (from the top)"),
    (Mark::Block(SKY), "storage"),
    (Mark::Block(FREE), "free"),
    (Mark::Line(NAVY), "boundary"),
    (Mark::Dashes(INK), "protected region"),
];

/// A kind of event: its mark, its name, its row and its times.
type Events = (Mark, &'static str, i32, Vec<Time>);

/// One pool at one instant.
#[derive(Clone, Copy)]
struct Use {
    execution: Bytes,
    storage: Bytes,
    boundary: Bytes,
}

impl Use {
    fn of(sample: &Sample, mode: MemoryMode) -> Self {
        match mode {
            MemoryMode::OnHeap => {
                Self { execution: sample.execution, storage: sample.storage, boundary: sample.storage_pool }
            }
            MemoryMode::OffHeap => Self {
                execution: sample.off_heap_execution,
                storage: sample.off_heap_storage,
                boundary: sample.off_heap_storage_pool,
            },
        }
    }
}

/// Draws the memory over time of the executor that is most worth a look.
pub fn timeline(forecast: &Forecast, form: Form) -> Result<Chart> {
    let (layout, recording) = (&forecast.estimate.layout, &forecast.recording);
    let samples: Vec<_> = recording.timeline.iter().filter(|sample| sample.executor == recording.focus).collect();
    let own_tasks = recording.tasks.iter().filter(|task| task.executor == recording.focus);
    let last_seen =
        own_tasks.map(|task| task.finish).chain(samples.last().map(|last| last.at)).max().unwrap_or_default();
    let start = samples.first().map_or(Time::ZERO, |first| first.at);

    let mut panels = vec![Panel::Pool(MemoryMode::OnHeap)];
    panels.extend((!layout.off_heap.is_zero()).then_some(Panel::Pool(MemoryMode::OffHeap)));
    panels.push(Panel::Heap);
    panels.extend(layout.container_limit.map(|_| Panel::Container));
    // The gap holds an axis and the next panel's legend.
    let (panel_height, gap) = (if panels.len() == 2 && form == Form::Wide { 240 } else { 180 }, form.pick(62, 104));
    let (left, right) = (form.pick(84, 58), body_width(form.width()) - 8);

    let title = format!("Memory over time: {}", words::name(&forecast.scenario.name));
    let subtitle = subtitle(forecast, last_seen);
    let drawing = Drawing { forecast, samples, life: start..last_seen.max(Time::millis(1)) };
    let events = drawing.events();
    let entries: Vec<_> = POOL_LEGEND.into_iter().chain(events.iter().map(|(mark, name, ..)| (*mark, *name))).collect();
    let overflow = legend_overflow(&entries, body_width(form.width()));
    let height = 142 + overflow + TOP + (panel_height + gap) * panels.len() as i32 - gap;
    Chart::draw("memory", &title, &subtitle, (form.width(), height as u32), |area, tips| {
        legend(area, &entries)?;
        let area = &area.margin(overflow, 0, 0, 0);
        for (index, &panel) in panels.iter().enumerate() {
            let top = TOP + index as i32 * (panel_height + gap);
            let plot =
                drawing.frame(area, panel, [(left, top), (right, top + panel_height)], index + 1 == panels.len())?;
            match panel {
                Panel::Pool(mode) => drawing.pool(area, tips, &plot, mode)?,
                Panel::Heap => holders::draw(area, tips, &plot, &recording.holdings, |at| &at.heap)?,
                Panel::Container => holders::draw(area, tips, &plot, &recording.holdings, |at| &at.container)?,
            }
            if index == 0 {
                drawing.stages(area, tips, &plot)?;
                mark(area, tips, &plot, &events)?;
            }
        }
        Ok(())
    })
}

fn subtitle(forecast: &Forecast, last_seen: Time) -> String {
    let (layout, recording) = (&forecast.estimate.layout, &forecast.recording);
    let (focus, heap, slots) = (recording.focus, layout.heap, counted(layout.slots, "task"));
    let mut subtitle = format!("Executor {focus}, the one under most pressure: {heap} heap, {slots} at once");
    if last_seen + recording.step * 2 < forecast.estimate.totals.duration {
        subtitle += &format!(". It ends at {last_seen}, before the job does");
    }
    subtitle
}

#[derive(Clone, Copy)]
enum Panel {
    Pool(MemoryMode),
    /// All live data, since the pools alone do not show why a heap ran out.
    Heap,
    Container,
}

struct Drawing<'a> {
    forecast: &'a Forecast,
    samples: Vec<&'a Sample>,
    life: Range<Time>,
}

impl<'a> Drawing<'a> {
    fn frame(&self, area: &Area<'_>, panel: Panel, corners: [Pixel; 2], lowest: bool) -> Drawn<Plot> {
        let layout = &self.forecast.estimate.layout;
        let (name, total) = match panel {
            Panel::Pool(MemoryMode::OnHeap) => ("On-heap pool", layout.unified),
            Panel::Pool(MemoryMode::OffHeap) => ("Off-heap pool", layout.off_heap),
            Panel::Heap => ("Whole heap", layout.max_memory),
            Panel::Container => ("Container", layout.allocated()),
        };
        let (size, time) = (Unit::of_bytes(total), Unit::of_time(self.life.end));
        let title = if lowest { format!("Time ({})", time.name) } else { String::new() };
        let x = Axis { most: self.life.end.0, unit: time, title: &title };
        let y = Axis { most: total.0, unit: size, title: &format!("{name} ({})", size.name) };
        let plot = Plot::draw(area, corners, &x, Some(&y))?;
        // Before the executor joins, nothing is free either.
        let living = [(plot.x(self.life.start.0), plot.down.start), (plot.across.end, plot.down.end)];
        area.draw(&Rectangle::new(living, INK.mix(FREE_SHADE).filled()))?;
        Ok(plot)
    }

    fn pool(&self, area: &Area<'_>, tips: &mut Tips, plot: &Plot, mode: MemoryMode) -> Drawn {
        let regions = self.forecast.estimate.layout.regions;
        let (total, of) = (regions.total(mode), |sample: &Sample| Use::of(sample, mode));
        let used = |sample: &Sample| of(sample).execution + of(sample).storage;
        let columns = self.fullest(plot, 1, used);
        fill(area, outline(plot, &columns, |sample| of(sample).storage), plot.y(Bytes::ZERO), SKY)?;
        let execution = outline(plot, &columns, |sample| total.saturating_sub(of(sample).execution));
        fill(area, execution, plot.y(total), ORANGE)?;
        area.draw(&PathElement::new(outline(plot, &columns, |sample| of(sample).boundary), NAVY.stroke_width(2)))?;
        let level = plot.y(regions.storage(mode));
        area.draw(&DashedPathElement::new(
            [(plot.across.start, level), (plot.across.end, level)],
            8,
            7,
            INK.stroke_width(2),
        ))?;
        self.add_tips(area, tips, plot, used, |sample| {
            let (Use { execution, storage, boundary }, free) = (of(sample), total.saturating_sub(used(sample)));
            format!("execution {execution}\nstorage {storage}\nfree {free}\nboundary at {boundary}")
        });
        Ok(())
    }

    fn add_tips(
        &self,
        area: &Area<'_>,
        tips: &mut Tips,
        plot: &Plot,
        used: impl Fn(&Sample) -> Bytes,
        text: impl Fn(&Sample) -> String,
    ) {
        for (x, sample) in self.fullest(plot, TIP_PITCH, used) {
            let text = format!("At {}, {}\n{}", sample.at, counted(sample.tasks, "task"), text(sample));
            tips.add(area, [(x, plot.down.start), (x + TIP_PITCH, plot.down.end)], &text);
        }
    }

    /// The fullest sample in each column of `pitch` pixels, so that thinning never hides a peak.
    fn fullest(&self, plot: &Plot, pitch: i32, used: impl Fn(&Sample) -> Bytes) -> Vec<(i32, &'a Sample)> {
        let column = |sample: &Sample| plot.across.start + (plot.x(sample.at.0) - plot.across.start) / pitch * pitch;
        let columns = self.samples.chunk_by(|a, b| column(a) == column(b));
        let fullest = columns.filter_map(|samples| samples.iter().copied().max_by_key(|sample| used(sample)));
        fullest.map(|sample| (column(sample), sample)).collect()
    }

    /// A band that names the stage whose tasks the executor runs.
    fn stages(&self, area: &Area<'_>, tips: &mut Tips, plot: &Plot) -> Drawn {
        const LEAST_LABELLED: i32 = 44;
        let recording = &self.forecast.recording;
        let mut columns = vec![None; plot.across.end as usize];
        for task in recording.tasks.iter().filter(|task| task.executor == recording.focus) {
            columns[plot.x(task.launch.0) as usize..=plot.x(task.finish.0) as usize].fill(Some(task.stage));
        }
        label(area, "stage", (plot.across.start - 8, STAGES.0.midpoint(STAGES.1)), HPos::Right, MUTED)?;
        let mut left = 0;
        for run in columns.chunk_by(|a, b| a == b) {
            let width = run.len() as i32;
            if let Some(stage) = run[0] {
                let name = &self.forecast.estimate.stages[stage as usize].name;
                let corners = [(left, STAGES.0), (left + (width - 2).max(1), STAGES.1)];
                area.draw(&Rectangle::new(corners, GRID.filled()))?;
                if width >= LEAST_LABELLED {
                    let middle = (left + width / 2, STAGES.0.midpoint(STAGES.1));
                    label(area, &fitted(name, width - 8), middle, HPos::Center, INK)?;
                }
                tips.add(area, corners, &words::name(name));
            }
            left += width;
        }
        Ok(())
    }

    /// The kinds of event that occur.
    fn events(&self) -> Vec<Events> {
        let recording = &self.forecast.recording;
        let here = |executor: u32| executor == recording.focus;
        let spills = recording.spills.iter().filter(|spill| here(spill.executor)).map(|spill| spill.at);
        let evictions = recording.evictions.iter().filter(|block| here(block.executor)).map(|block| block.at);
        let failed = |end| matches!(end, TaskEnd::Failed(kind) if kind != FailureKind::FetchFailed);
        let failures =
            recording.tasks.iter().filter(|task| here(task.executor) && failed(task.end)).map(|task| task.finish);
        let kinds: [Events; 3] = [
            (SPILL, "spill", MARKS[0], spills.collect()),
            (EVICTION, "eviction", MARKS[1], evictions.collect()),
            (FAILURE, "failed task", MARKS[1], failures.collect()),
        ];
        kinds.into_iter().filter(|(.., times)| !times.is_empty()).collect()
    }
}

fn mark(area: &Area<'_>, tips: &mut Tips, plot: &Plot, events: &[Events]) -> Drawn {
    for (mark, name, y, times) in events {
        let places: Vec<_> = times.iter().map(|at| plot.x(at.0)).collect();
        for group in places.chunk_by(|a, b| a / MARK_PITCH == b / MARK_PITCH) {
            let x = group[group.len() / 2];
            mark.draw(area, (x, *y), 5)?;
            tips.add(area, [(x - 4, y - 7), (x + 4, y + 7)], &counted(group.len(), name));
        }
    }
    Ok(())
}

/// A line that holds each level until the next, and the last until the end.
fn outline(plot: &Plot, columns: &[(i32, &Sample)], level: impl Fn(&Sample) -> Bytes) -> Vec<Pixel> {
    let mut points: Vec<Pixel> = Vec::new();
    for (x, y) in columns.iter().map(|(x, sample)| (*x, plot.y(level(sample)))) {
        match points.last() {
            Some(&(_, before)) if before == y => {}
            Some(&(_, before)) => points.extend([(x, before), (x, y)]),
            None => points.push((x, y)),
        }
    }
    points.extend(points.last().map(|&(_, y)| (plot.across.end, y)));
    points
}

fn fill(area: &Area<'_>, mut outline: Vec<Pixel>, base: i32, colour: RGBColor) -> Drawn {
    let ends = [outline.last(), outline.first()].map(|end| end.map(|(x, _)| (*x, base)));
    outline.extend(ends.into_iter().flatten());
    area.draw(&Polygon::new(outline, colour))
}
