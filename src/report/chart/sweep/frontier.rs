//! Cost against time, and the points that no other beats in both.

use std::{collections::BTreeSet, ops::Range};

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    marks::{self, Mark},
    metric::Metric,
};
use crate::{
    Result,
    report::{
        chart::{
            Chart,
            canvas::{Area, Drawn, GRID, INK, MUTED, NAVY, Pixel, SKY, font, pixel_at, text, width_of},
        },
        escape,
        figures::number,
    },
    study::{Run, Sweep},
};

pub(super) const NAME: &str = "sweep-frontier";
/// Points this many times further out than the frontier would squeeze it into a corner.
const WIDEST_VIEW: f64 = 3.0;

pub(super) fn draw(sweep: &Sweep) -> Result<Chart> {
    let title = format!("Cost against run time: {}", sweep.name);
    Chart::draw(NAME, &title, &super::subtitle(sweep), (960, 620), |area, _| {
        let (body, below) = area.split_vertically(area.dim_in_pixel().1 - 24);
        let marks = plot(&body, sweep)?;
        marks::legend(&below, &marks, false)
    })
}

/// Gives the marks that it used.
fn plot(area: &Area<'_>, sweep: &Sweep) -> Drawn<Vec<Mark>> {
    let (time, cost) = (Metric::time(&[sweep]), Metric::cost(&[sweep]));
    let place = |run: &Run| (time.of_run(run)[1], cost.of_run(run)[1]);
    let place_of = |index: usize| sweep.points[index].run.as_ref().filter(|run| run.succeeds()).map(place);
    let frontier: Vec<_> = sweep.frontier().into_iter().filter_map(|index| Some((index, place_of(index)?))).collect();
    let (today, best) = (sweep.today.as_ref().filter(|run| run.succeeds()).map(place), sweep.best.and_then(place_of));
    let notable = || frontier.iter().map(|(_, at)| *at).chain(today).chain(best);
    let reach = notable().fold((0.0, 0.0), |far: (f64, f64), at| (far.0.max(at.0), far.1.max(at.1)));
    let ended: Vec<_> = (0..sweep.points.len()).filter_map(|index| Some((index, place_of(index)?))).collect();
    let in_view = |at: &(f64, f64)| at.0 <= reach.0 * WIDEST_VIEW && at.1 <= reach.1 * WIDEST_VIEW;
    let shown: Vec<_> = ended.iter().filter(|(_, at)| in_view(at)).collect();
    let all = || shown.iter().map(|(_, at)| *at).chain(today);

    let mut chart = ChartBuilder::on(area)
        .margin_top(26)
        .x_label_area_size(48)
        .y_label_area_size(74)
        .build_cartesian_2d(padded(all().map(|at| at.0)), padded(all().map(|at| at.1)))?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(GRID).axis_style(GRID).label_style(font(14, INK)).x_labels(8).y_labels(7);
    mesh.x_desc(&time.title).y_desc(&cost.title).axis_desc_style(font(15, MUTED));
    mesh.x_label_formatter(&|value| number(*value)).y_label_formatter(&|value| number(*value)).draw()?;
    let pixel = |at| pixel_at(area, &chart, at);

    let marks = scatter(area, shown.iter().map(|(index, at)| (Mark::of(&sweep.points[*index]), pixel(*at))))?;
    let line: Vec<Pixel> = frontier.iter().map(|(_, at)| pixel(*at)).collect();
    area.draw(&PathElement::new(line.clone(), NAVY.stroke_width(2)))?;
    line.iter().try_for_each(|at| area.draw(&Circle::new(*at, 4, NAVY.filled())))?;
    let named = sweep.best.zip(best).into_iter().chain(frontier.iter().copied());
    name_points(area, named.map(|(index, at)| (super::values(sweep, index), pixel(at))))?;
    let mut used = Vec::new();
    for (mark, at) in [(Mark::baseline(sweep), today), (Mark::Best, best)] {
        if let Some(at) = at {
            mark.draw(area, pixel(at), 6)?;
            used.push(mark);
        }
    }
    used.extend(Mark::flaws([sweep]).into_iter().filter(|mark| marks.contains(mark)));
    let caption = caption(sweep.points.len() - ended.len(), ended.len() - shown.len());
    area.draw_text(&caption, &text(14, MUTED, HPos::Left), (74, 10))?;
    Ok(used)
}

/// Draws the first point on each pixel, as its flaw's mark or as a dot, and gives the marks that it used.
fn scatter(area: &Area<'_>, points: impl Iterator<Item = (Option<Mark>, Pixel)>) -> Drawn<Vec<Mark>> {
    let (mut used, mut taken) = (Vec::new(), BTreeSet::new());
    for (mark, at) in points.filter(|(_, at)| taken.insert(*at)) {
        match mark {
            Some(mark) => mark.draw(area, at, 4)?,
            None => area.draw(&Circle::new(at, 4, SKY.mix(0.7).filled()))?,
        }
        used.extend(mark);
    }
    Ok(used)
}

fn caption(failed: usize, far: usize) -> String {
    let left_out = [(failed, "that fail or would not start"), (far, "far off the scale")];
    let parts: Vec<_> =
        left_out.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}")).collect();
    let rest = if parts.is_empty() { String::new() } else { format!(" Left out: {}.", parts.join(", ")) };
    format!("The line joins the safe points that no other beats in both.{rest}")
}

/// Labels points below and to the left, where the frontier leaves room, unless an earlier label is in the way.
fn name_points(area: &Area<'_>, points: impl Iterator<Item = (String, Pixel)>) -> Drawn {
    let mut taken: Vec<(Range<i32>, i32)> = Vec::new();
    for (name, (x, y)) in points {
        let name = escape::label(&name, 28);
        let left = (x - 10 - width_of(&name, 13)).max(80);
        let below = if left == 80 { 16 } else { 8 };
        let (span, y) = (left..left + width_of(&name, 13) + 8, y + below);
        if !taken.iter().any(|(other, line)| (line - y).abs() < 15 && other.start < span.end && span.start < other.end)
        {
            area.draw_text(&name, &text(13, INK, HPos::Left), (left, y))?;
            taken.push((span, y));
        }
    }
    Ok(())
}

/// A range around the values, never so narrow that noise looks like a trend.
fn padded(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (least, most) =
        values.fold((f64::INFINITY, 0.0), |(least, most): (f64, f64), at| (least.min(at), most.max(at)));
    let span = (most - least).max(most * 0.15).max(1e-9);
    (least.min(most) - span * 0.15).max(0.0)..most + span * 0.06
}
