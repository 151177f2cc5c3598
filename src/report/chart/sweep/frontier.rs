//! Cost against time, and the points that no other beats in both.

use std::{collections::BTreeSet, ops::Range};

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    marks::{self, LEGEND_HEIGHT, Mark, Pixel, text, width},
    metric::Metric,
};
use crate::{
    Result,
    report::{
        chart::{
            Chart,
            canvas::{Area, Drawn, GRID, INK, MUTED, NAVY, SKY, font},
        },
        escape,
        figures::number,
    },
    study::{Run, Sweep},
};

/// Points this many times further out than the frontier would squeeze it into a corner.
const WIDEST_VIEW: f64 = 3.0;

pub(super) fn draw(sweep: &Sweep) -> Result<Chart> {
    let title = format!("Cost against run time: {}", sweep.name);
    Chart::draw("sweep-frontier", &title, &super::subtitle(sweep), (960, 620), |area| {
        let (body, below) = area.split_vertically(area.dim_in_pixel().1 - LEGEND_HEIGHT);
        let marks = plot(&body, sweep)?;
        marks::legend(&below, &marks, false)
    })
}

/// Gives the marks that it used.
fn plot(area: &Area<'_>, sweep: &Sweep) -> Result<Vec<Mark>, DrawingAreaErrorKind<std::io::Error>> {
    let (time, cost) = (Metric::time(sweep), Metric::cost(sweep));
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
    let base = area.get_base_pixel();
    let pixel = |at: (f64, f64)| {
        let (x, y) = chart.backend_coord(&at);
        (x - base.0, y - base.1)
    };

    let (mut marks, mut taken) = (Vec::new(), BTreeSet::new());
    for (index, at) in shown.iter().filter(|(_, at)| taken.insert(pixel(*at))) {
        match Mark::of(&sweep.points[*index]) {
            Some(mark) => mark.draw(area, pixel(*at), 4).map(|()| marks.push(mark))?,
            None => area.draw(&Circle::new(pixel(*at), 4, SKY.mix(0.7).filled()))?,
        }
    }
    let line: Vec<Pixel> = frontier.iter().map(|(_, at)| pixel(*at)).collect();
    area.draw(&PathElement::new(line.clone(), NAVY.stroke_width(2)))?;
    line.iter().try_for_each(|at| area.draw(&Circle::new(*at, 4, NAVY.filled())))?;
    let named = sweep.best.zip(best).into_iter().chain(frontier.iter().copied());
    name_points(area, named.map(|(index, at)| (super::values(sweep, index), pixel(at))))?;
    let mut used = Vec::new();
    for (mark, at) in [(Mark::Today, today), (Mark::Best, best)] {
        at.map_or(Ok(()), |at| mark.draw(area, pixel(at), 6).map(|()| used.push(mark)))?;
    }
    used.extend(Mark::flaws(sweep).into_iter().filter(|mark| marks.contains(mark)));
    area.draw_text(
        &caption(sweep.points.len() - ended.len(), ended.len() - shown.len()),
        &text(14, MUTED, HPos::Left),
        (74, 10),
    )?;
    Ok(used)
}

fn caption(failed: usize, far: usize) -> String {
    let left_out = [(failed, "that fail or would not start"), (far, "far off the scale")];
    let parts: Vec<_> =
        left_out.iter().filter(|(count, _)| *count > 0).map(|(count, why)| format!("{count} {why}")).collect();
    let rest = if parts.is_empty() { String::new() } else { format!(" Left out: {}.", parts.join(", ")) };
    format!("The line joins the sound points that none beats in both.{rest}")
}

/// Labels points below and to the left, where the frontier leaves room, unless an earlier label is in the way.
fn name_points(area: &Area<'_>, points: impl Iterator<Item = (String, Pixel)>) -> Drawn {
    let mut taken: Vec<(Range<i32>, i32)> = Vec::new();
    for (name, (x, y)) in points {
        let name = escape::label(&name, 28);
        let left = (x - 10 - width(&name, 13)).max(80);
        let below = if left == 80 { 16 } else { 8 };
        let (span, y) = (left..left + width(&name, 13) + 8, y + below);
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
