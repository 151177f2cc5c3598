//! Each figure along one axis, with a line for each case in a band from its best simulated run to its worst.

use plotters::{element::DashedPathElement, prelude::*, style::text_anchor::HPos};

use super::{
    marks::{self, Mark},
    metric::{Metric, Spread},
    spacing::Spacing,
};
use crate::{
    Result,
    report::{
        chart::{
            Chart, Form,
            canvas::{Area, Drawn, GRID, INK, MUTED, NAVY, PURPLE, Pixel, Tips, font, pixel_at, text, width_of},
        },
        escape,
        figures::{self, number},
    },
    study::{Case, Sweep},
};

pub(super) const NAME: &str = "sweep-curves";
const PANEL_HEIGHT: u32 = 175;
const TITLE_HEIGHT: u32 = 26;
const MOST_DOTS: usize = 60;
/// The share of the axis that is left free at each end.
const PADDING: f64 = 0.04;

/// Sweeps of the same values of one axis.
pub(super) struct Curves<'a> {
    cases: &'a [(Case, &'a Sweep)],
    /// Those of them that differ.
    lines: Vec<(Case, &'a Sweep)>,
    axis: usize,
    metrics: &'a [Metric],
}

/// Where a share of the axis and a figure lie.
type Place<'a> = &'a dyn Fn(f64, f64) -> Pixel;

impl<'a> Curves<'a> {
    pub fn new(cases: &'a [(Case, &'a Sweep)], axis: usize, metrics: &'a [Metric]) -> Self {
        Self { cases, lines: figures::distinct(cases), axis, metrics }
    }

    pub fn chart(&self, name: &str, title: &str, subtitle: &str, form: Form) -> Result<Chart> {
        let (width, marks) = (form.pick(960, Form::NARROW_WIDTH), self.marks());
        let legend = marks::legend_height(&marks, width);
        let height = 104 + legend + PANEL_HEIGHT * self.metrics.len() as u32;
        Chart::draw(name, title, subtitle, (width, height), |area, tips| {
            let (above, area) = area.split_vertically(legend);
            marks::legend(&above, &marks, false)?;
            let (body, below) = area.split_vertically(area.dim_in_pixel().1 - 24);
            for (metric, area) in self.metrics.iter().zip(body.split_evenly((self.metrics.len(), 1))) {
                self.panel(&area, metric, tips)?;
            }
            let axis = &self.cases[0].1.axes[self.axis];
            let scale = if Spacing::of(axis).is_logarithmic { " (log scale)" } else { "" };
            let name = escape::label(figures::axis_name(axis), 90) + scale;
            below.draw_text(&name, &text(15, MUTED, HPos::Center), (below.dim_in_pixel().0 as i32 / 2 + 30, 12))
        })
    }

    fn marks(&self) -> Vec<Mark> {
        let lines =
            self.lines.iter().filter(|_| self.lines.len() > 1).map(|(case, _)| Mark::Line(*case, self.colour(*case)));
        let own =
            self.cases.iter().filter(|(_, sweep)| self.own_share(sweep).is_some()).map(|(case, _)| Mark::Own(*case));
        let best = self.cases[0].1.best.map(|_| Mark::Best);
        lines.chain(own).chain(best).chain(Mark::flaws(self.cases.iter().map(|(_, sweep)| *sweep))).collect()
    }

    fn colour(&self, case: Case) -> RGBColor {
        match case {
            Case::Today if self.lines.len() > 1 => MUTED,
            Case::WhatIf if self.lines.len() > 1 => PURPLE,
            _ => NAVY,
        }
    }

    /// Where a sweep's own settings lie, unless an axis of one value has moved away from them.
    fn own_share(&self, sweep: &Sweep) -> Option<f64> {
        let is_on_axis = sweep.axes.iter().all(|axis| axis.values.len() > 1 || axis.todays_index().is_some());
        Spacing::of(&sweep.axes[self.axis]).today.filter(|_| is_on_axis)
    }

    fn own_figures(&self, sweep: &Sweep, metric: &Metric) -> Option<Spread> {
        self.own_share(sweep)?;
        let run = sweep.todays_point().map_or(sweep.today.as_ref(), |index| sweep.points[index].run.as_ref());
        figures::ended(run).map(|run| metric.of_run(run))
    }

    fn panel(&self, area: &Area<'_>, metric: &Metric, tips: &mut Tips) -> Drawn {
        let all = self.cases.iter().flat_map(|(_, sweep)| {
            sweep.points.iter().filter_map(|point| metric.of(point)).chain(self.own_figures(sweep, metric))
        });
        let most = all.map(|[.., most]| most).fold(0.0, f64::max);
        let top = if most > 0.0 { most * 1.25 } else { 1.0 };
        area.draw_text(&metric.title, &text(16, INK, HPos::Left), (4, TITLE_HEIGHT as i32 / 2))?;
        let mut chart = ChartBuilder::on(area)
            .margin_top(TITLE_HEIGHT)
            .margin_bottom(28)
            .y_label_area_size(62)
            .build_cartesian_2d(-PADDING..1.0 + PADDING, 0.0..top)?;
        let shares = Spacing::of(&self.cases[0].1.axes[self.axis]).shares;
        let mut order: Vec<_> = (0..shares.len()).collect();
        order.sort_by(|a, b| shares[*a].total_cmp(&shares[*b]));
        // A point's column reaches halfway to its neighbours.
        let edge = |rank: usize| match (rank.checked_sub(1), order.get(rank)) {
            (Some(before), Some(index)) => shares[order[before]].midpoint(shares[*index]),
            (None, _) => -PADDING,
            (_, None) => 1.0 + PADDING,
        };
        for (rank, index) in order.iter().enumerate() {
            let mut grounds =
                self.cases.iter().map(|(_, sweep)| Mark::of(&sweep.points[*index]).and_then(Mark::ground));
            if let Some(ground) = grounds.next().flatten().filter(|_| grounds.all(|other| other.is_some())) {
                chart.draw_series([Rectangle::new([(edge(rank), 0.0), (edge(rank + 1), top)], ground.filled())])?;
            }
        }
        let mut mesh = chart.configure_mesh();
        mesh.disable_x_mesh().max_light_lines(0).bold_line_style(GRID).axis_style(GRID).label_style(font(14, INK));
        mesh.y_labels(5).y_label_formatter(&|value| number(*value)).draw()?;

        let place = |share, value| pixel_at(area, &chart, (share, value));
        for (row, (case, sweep)) in self.cases.iter().enumerate() {
            let points: Vec<_> = order.iter().map(|index| (shares[*index], &sweep.points[*index])).collect();
            let spreads: Vec<_> = points.iter().map(|(share, point)| Some((*share, metric.of(point)?))).collect();
            if self.lines.iter().any(|(line, _)| line == case) {
                self.line(area, *case, &spreads, &place)?;
            }
            // A mark without a value stands above all values, in a row for its case.
            let height =
                |spread: Option<Spread>| spread.map_or(top * (0.95 - 0.1 * row as f64), |[_, median, _]| median);
            for (share, point) in points.iter().step_by(points.len().div_ceil(MOST_DOTS)) {
                Mark::of(point).map_or(Ok(()), |mark| mark.draw(area, place(*share, height(metric.of(point))), 5))?;
            }
            if let Some(best) = sweep.best {
                Mark::Best.draw(area, place(shares[best], height(metric.of(&sweep.points[best]))), 5)?;
            }
            if let Some(share) = self.own_share(sweep) {
                Mark::Own(*case).draw(area, place(share, height(self.own_figures(sweep, metric))), 6)?;
            }
        }
        for (rank, index) in order.iter().enumerate().step_by(order.len().div_ceil(MOST_DOTS)) {
            tips.add(
                area,
                [place(edge(rank), top), place(edge(rank + 1), 0.0)],
                &super::tip(&self.lines, *index, metric),
            );
        }
        self.labels(area, &shares, &place)
    }

    /// The median as a line in its band. It never crosses a point without a result. Only the last case's is solid.
    fn line(&self, area: &Area<'_>, case: Case, spreads: &[Option<(f64, Spread)>], place: Place<'_>) -> Drawn {
        let (colour, is_last) = (self.colour(case), self.lines.last().is_some_and(|(last, _)| *last == case));
        for stretch in spreads.split(Option::is_none).filter(|stretch| !stretch.is_empty()) {
            let edge = |which: usize| stretch.iter().flatten().map(move |(share, spread)| place(*share, spread[which]));
            area.draw(&Polygon::new(edge(0).chain(edge(2).rev()).collect::<Vec<_>>(), colour.mix(0.18)))?;
            match (edge(1).collect::<Vec<_>>(), colour.stroke_width(2)) {
                (path, style) if is_last => area.draw(&PathElement::new(path, style)),
                (path, style) => area.draw(&DashedPathElement::new(path, 6, 4, style)),
            }?;
            if spreads.len() <= MOST_DOTS || stretch.len() == 1 {
                edge(1).try_for_each(|at| area.draw(&Circle::new(at, 3, colour.filled())))?;
            }
        }
        Ok(())
    }

    /// As many of the axis's values as fit, and first each case's own.
    fn labels(&self, area: &Area<'_>, shares: &[f64], place: Place<'_>) -> Drawn {
        let own = self.cases.iter().rev().filter_map(|(_, sweep)| sweep.axes[self.axis].todays_index());
        let mut taken: Vec<(i32, i32)> = Vec::new();
        for index in own.chain(0..shares.len()) {
            let label = escape::label(&self.cases[0].1.axes[self.axis].values[index], 22);
            let ((x, y), half) = (place(shares[index], 0.0), width_of(&label, 14) / 2 + 4);
            if taken.iter().all(|(other, reach)| (x - other).abs() >= half + reach) {
                area.draw(&PathElement::new([(x, y), (x, y + 5)], MUTED))?;
                area.draw_text(&label, &text(14, INK, HPos::Center), (x, y + 16))?;
                taken.push((x, half));
            }
        }
        Ok(())
    }
}
