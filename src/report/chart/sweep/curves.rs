//! Each figure along one axis, in a band from the best replica to the worst.

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    marks::{self, LEGEND_HEIGHT, Mark, text, width},
    metric::Metric,
};
use crate::{
    Result,
    report::{
        chart::{
            Chart,
            canvas::{Area, Drawn, GRID, INK, MUTED, NAVY, SKY, Tip, font},
        },
        escape,
        figures::number,
    },
    study::{Axis, Sweep},
};

const PANEL_HEIGHT: u32 = 175;
const TITLE_HEIGHT: u32 = 26;
const MOST_DOTS: usize = 60;

pub(super) fn draw(sweep: &Sweep, axis: usize, metrics: &[Metric]) -> Result<Chart> {
    let fixed_as_today = sweep.axes.iter().all(|axis| axis.values.len() > 1 || axis.todays_index().is_some());
    let axis = &sweep.axes[axis];
    let today = axis.todays_position().filter(|_| fixed_as_today);
    let title = format!("Spill, time and cost against {}: {}", super::short(&axis.key), sweep.name);
    let subtitle = format!("{} Bands span the replicas.", super::subtitle(sweep));
    let mut tips = Vec::new();
    let chart =
        Chart::draw("sweep-curves", &title, &subtitle, (960, 135 + PANEL_HEIGHT * metrics.len() as u32), |area| {
            let (body, below) = area.split_vertically(area.dim_in_pixel().1 - LEGEND_HEIGHT - 24);
            for (metric, area) in metrics.iter().zip(body.split_evenly((metrics.len(), 1))) {
                panel(&area, sweep, axis, metric, today, &mut tips)?;
            }
            let (name, below) = below.split_vertically(24);
            let middle = name.dim_in_pixel().0 as i32 / 2 + 30;
            name.draw_text(&escape::label(&axis.key, 90), &text(15, MUTED, HPos::Center), (middle, 12))?;
            let marks = today.map(|_| Mark::Today).into_iter().chain(sweep.best.map(|_| Mark::Best));
            marks::legend(&below, &marks.chain(Mark::flaws(sweep)).collect::<Vec<_>>(), false)
        })?;
    Ok(chart.with_tips(&tips))
}

fn panel(
    area: &Area<'_>,
    sweep: &Sweep,
    axis: &Axis,
    metric: &Metric,
    today: Option<f64>,
    tips: &mut Vec<Tip>,
) -> Drawn {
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

    // A line never crosses a point without a result.
    let placed: Vec<_> = spreads.iter().enumerate().map(|(at, spread)| Some((at as f64, (*spread)?))).collect();
    for stretch in placed.split(Option::is_none).filter(|stretch| !stretch.is_empty()) {
        let edge = |which: usize| stretch.iter().flatten().map(move |(at, spread)| (*at, spread[which]));
        chart.draw_series([Polygon::new(edge(0).chain(edge(2).rev()).collect::<Vec<_>>(), SKY.mix(0.35))])?;
        chart.draw_series(LineSeries::new(edge(1), NAVY.stroke_width(2)))?;
        if count <= MOST_DOTS || stretch.len() == 1 {
            chart.draw_series(edge(1).map(|at| Circle::new(at, 3, NAVY.filled())))?;
        }
    }

    let base = area.get_base_pixel();
    let pixel = |x: f64, y: f64| {
        let (x, y) = chart.backend_coord(&(x, y));
        (x - base.0, y - base.1)
    };
    // A mark without a value stands above all values.
    let height = |spread: Option<[f64; 3]>| spread.map_or(top * 0.93, |[_, median, _]| median);
    for (index, point) in sweep.points.iter().enumerate().step_by(count.div_ceil(MOST_DOTS)) {
        Mark::of(point).map_or(Ok(()), |mark| mark.draw(area, pixel(index as f64, height(spreads[index])), 5))?;
    }
    for index in (0..count).step_by(count.div_ceil(MOST_DOTS)) {
        let corners = [pixel(index as f64 - 0.5, top), pixel(index as f64 + 0.5, 0.0)];
        tips.push(Tip::new(area, corners, super::tip(sweep, index, metric)));
    }
    sweep.best.map_or(Ok(()), |best| Mark::Best.draw(area, pixel(best as f64, height(spreads[best])), 5))?;
    today.map_or(Ok(()), |today| Mark::Today.draw(area, pixel(today, height(todays)), 6))?;
    let (start, end) = (pixel(-0.5, 0.0), pixel(count as f64 - 0.5, 0.0));
    for (index, label) in marks::labels(axis, end.0 - start.0, |label| width(label, 14) + 16) {
        area.draw_text(&label, &text(14, INK, HPos::Center), (pixel(index as f64, 0.0).0, start.1 + 16))?;
    }
    Ok(())
}
