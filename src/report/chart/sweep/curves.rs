//! Each figure along one axis, in a band from the best replica to the worst.

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    marks::{self, LEGEND_HEIGHT, Mark, width},
    metric::{Metric, Spread},
};
use crate::{
    Result,
    report::{
        chart::{
            Chart,
            canvas::{Area, Axes, Drawn, GRID, INK, MUTED, NAVY, SKY, Tips, font, pixel_at, text},
        },
        escape,
        figures::number,
    },
    study::{Axis, Sweep},
};

pub(super) const NAME: &str = "sweep-curves";
const PANEL_HEIGHT: u32 = 175;
const TITLE_HEIGHT: u32 = 26;
const MOST_DOTS: usize = 60;

pub(super) fn draw(sweep: &Sweep, axis: usize, metrics: &[Metric]) -> Result<Chart> {
    let fixed_as_today = sweep.axes.iter().all(|axis| axis.values.len() > 1 || axis.todays_index().is_some());
    let axis = &sweep.axes[axis];
    let today = axis.todays_position().filter(|_| fixed_as_today);
    let title = format!("Spill, time and cost against {}: {}", super::short(&axis.key), sweep.name);
    let subtitle = format!("{} Bands show the likely range.", super::subtitle(sweep));
    Chart::draw(NAME, &title, &subtitle, (960, 135 + PANEL_HEIGHT * metrics.len() as u32), |area, tips| {
        let (body, below) = area.split_vertically(area.dim_in_pixel().1 - LEGEND_HEIGHT - 24);
        for (metric, area) in metrics.iter().zip(body.split_evenly((metrics.len(), 1))) {
            panel(&area, sweep, axis, metric, today, tips)?;
        }
        let (name, below) = below.split_vertically(24);
        let middle = name.dim_in_pixel().0 as i32 / 2 + 30;
        name.draw_text(&escape::label(&axis.key, 90), &text(15, MUTED, HPos::Center), (middle, 12))?;
        let marks = today.map(|_| Mark::Today).into_iter().chain(sweep.best.map(|_| Mark::Best));
        marks::legend(&below, &marks.chain(Mark::flaws(sweep)).collect::<Vec<_>>(), false)
    })
}

fn panel(area: &Area<'_>, sweep: &Sweep, axis: &Axis, metric: &Metric, today: Option<f64>, tips: &mut Tips) -> Drawn {
    let spreads: Vec<_> = sweep.points.iter().map(|point| metric.of(point)).collect();
    let todays = sweep.today.as_ref().filter(|run| run.succeeds() && today.is_some()).map(|run| metric.of_run(run));
    let most = spreads.iter().flatten().chain(&todays).map(|[.., most]| *most).fold(0.0, f64::max);
    let (count, top) = (spreads.len(), if most > 0.0 { most * 1.2 } else { 1.0 });
    area.draw_text(&metric.title, &text(16, INK, HPos::Left), (4, TITLE_HEIGHT as i32 / 2))?;
    let mut chart = ChartBuilder::on(area)
        .margin_top(TITLE_HEIGHT)
        .margin_bottom(28)
        .y_label_area_size(60)
        .build_cartesian_2d(-0.5..count as f64 - 0.5, 0.0..top)?;
    for (index, point) in sweep.points.iter().enumerate() {
        if let Some(ground) = Mark::of(point).and_then(Mark::ground) {
            let at = index as f64;
            chart.draw_series([Rectangle::new([(at - 0.5, 0.0), (at + 0.5, top)], ground.filled())])?;
        }
    }
    let mut mesh = chart.configure_mesh();
    mesh.disable_x_mesh().max_light_lines(0).bold_line_style(GRID).axis_style(GRID).label_style(font(14, INK));
    mesh.y_labels(5).y_label_formatter(&|value| number(*value)).draw()?;

    curve(&mut chart, &spreads)?;

    let pixel = |x, y| pixel_at(area, &chart, (x, y));
    // A mark without a value stands above all values.
    let height = |spread: Option<Spread>| spread.map_or(top * 0.93, |[_, median, _]| median);
    for (index, point) in sweep.points.iter().enumerate().step_by(count.div_ceil(MOST_DOTS)) {
        let at = index as f64;
        if let Some(mark) = Mark::of(point) {
            mark.draw(area, pixel(at, height(spreads[index])), 5)?;
        }
        tips.add(area, [pixel(at - 0.5, top), pixel(at + 0.5, 0.0)], &super::tip(sweep, index, metric));
    }
    if let Some(best) = sweep.best {
        Mark::Best.draw(area, pixel(best as f64, height(spreads[best])), 5)?;
    }
    if let Some(today) = today {
        Mark::Today.draw(area, pixel(today, height(todays)), 6)?;
    }
    let (start, end) = (pixel(-0.5, 0.0), pixel(count as f64 - 0.5, 0.0));
    for (index, label) in marks::labels(axis, end.0 - start.0, |label| width(label, 14) + 16) {
        area.draw_text(&label, &text(14, INK, HPos::Center), (pixel(index as f64, 0.0).0, start.1 + 16))?;
    }
    Ok(())
}

/// The median as a line in its band. It never crosses a point without a result.
fn curve(chart: &mut Axes<'_, '_>, spreads: &[Option<Spread>]) -> Drawn {
    let placed: Vec<_> = spreads.iter().enumerate().map(|(at, spread)| Some((at as f64, (*spread)?))).collect();
    for stretch in placed.split(Option::is_none).filter(|stretch| !stretch.is_empty()) {
        let edge = |which: usize| stretch.iter().flatten().map(move |(at, spread)| (*at, spread[which]));
        chart.draw_series([Polygon::new(edge(0).chain(edge(2).rev()).collect::<Vec<_>>(), SKY.mix(0.35))])?;
        chart.draw_series(LineSeries::new(edge(1), NAVY.stroke_width(2)))?;
        if spreads.len() <= MOST_DOTS || stretch.len() == 1 {
            chart.draw_series(edge(1).map(|at| Circle::new(at, 3, NAVY.filled())))?;
        }
    }
    Ok(())
}
