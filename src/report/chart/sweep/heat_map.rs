//! One figure over two axes, with a panel for each combination of any others.

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    marks::{self, Mark, ON_DARK, ON_LIGHT},
    metric::Metric,
};
use crate::{
    Result,
    report::{
        chart::{
            Chart,
            canvas::{Area, Drawn, Form, INK, MUTED, Pixel, Tips, text, width_of},
        },
        escape,
        figures::number,
    },
    study::{Axis, Case, Sweep},
};

const MOST_PANELS: usize = 12;
/// A finer grid has cells too small to point at.
const MOST_TIPS: usize = 2_500;
const COLOUR_BAR_WIDTH: u32 = 90;
const MARGIN_LEFT: i32 = 78;
const MARGIN_BELOW: i32 = 52;

pub(super) fn name(metric: &Metric) -> String {
    format!("sweep-{}", metric.name)
}

pub(super) fn draw(sweep: &Sweep, x: usize, y: usize, metric: &Metric, form: Form) -> Result<Chart> {
    let map = HeatMap { sweep, x, y, metric, extent: metric.extent(sweep) };
    let all = map.panels();
    let panels = map.chosen(&all);
    let columns = match panels.len() {
        1 => 1,
        2 | 4 => 2,
        _ => 3,
    };
    let rows = panels.len().div_ceil(columns);
    let height = 260 + 40 * sweep.axes[y].values.len().min(9) as u32;
    let size = if columns == 1 {
        (form.pick(960, Form::NARROW_WIDTH), height)
    } else {
        (140 + 470 * columns as u32, 120 + 360 * rows as u32)
    };
    let mut subtitle = super::subtitle(sweep);
    if panels.len() < all.len() {
        subtitle += &format!(" {} of {} panels shown.", panels.len(), all.len());
    }
    let title = format!("{}: {}", metric.title, sweep.name);
    let today = panels.iter().any(|first| map.today_in(*first).is_some()).then(|| Mark::baseline(sweep));
    let marks: Vec<_> = today.into_iter().chain(sweep.best.map(|_| Mark::Best)).chain(Mark::flaws([sweep])).collect();
    Chart::draw(&name(metric), &title, &subtitle, size, |area, tips| {
        let (body, below) = area.split_vertically(area.dim_in_pixel().1 - marks::legend_height(&marks, size.0));
        // The narrow form is for few cells, which have their figures written in them.
        let (body, bar) = body.split_horizontally(body.dim_in_pixel().0 - form.pick(COLOUR_BAR_WIDTH, 0));
        for (first, area) in panels.iter().zip(body.split_evenly((rows, columns))) {
            map.panel(&area, *first, all.len() > 1, tips)?;
        }
        if form == Form::Wide {
            map.colour_bar(&bar)?;
        }
        marks::legend(&below, &marks, true)
    })
}

struct HeatMap<'a> {
    sweep: &'a Sweep,
    x: usize,
    y: usize,
    metric: &'a Metric,
    extent: (f64, f64),
}

/// The pixels of a panel's cells.
struct Cells {
    origin: Pixel,
    size: (f64, f64),
}

impl Cells {
    fn corners(&self, column: f64, row: f64) -> [Pixel; 2] {
        let at = |column: f64, row: f64| {
            (self.origin.0 + (column * self.size.0).round() as i32, self.origin.1 - (row * self.size.1).round() as i32)
        };
        [at(column, row + 1.0), at(column + 1.0, row)]
    }

    fn centre(&self, column: usize, row: usize) -> Pixel {
        let [(left, top), (right, bottom)] = self.corners(column as f64, row as f64);
        (left.midpoint(right), top.midpoint(bottom))
    }
}

impl HeatMap<'_> {
    /// How far apart in the list of points two neighbours along an axis are.
    fn stride(&self, axis: usize) -> usize {
        self.sweep.axes[axis + 1..].iter().map(|axis| axis.values.len()).product()
    }

    /// The first point of each panel.
    fn panels(&self) -> Vec<usize> {
        // The map's own axes are the first two that vary, so the others make up one block.
        (0..self.stride(self.y)).collect()
    }

    /// Evenly spaced panels, and always those of today's point and the best.
    fn chosen(&self, all: &[usize]) -> Vec<usize> {
        let step = if all.len() > MOST_PANELS { all.len().div_ceil(MOST_PANELS - 2) } else { 1 };
        let notable = [self.sweep.best, self.sweep.todays_point()].into_iter().flatten();
        let mut chosen: Vec<_> = all.iter().copied().step_by(step).chain(notable.map(|at| at % all.len())).collect();
        chosen.sort_unstable();
        chosen.dedup();
        chosen
    }

    /// The other axes that vary, with their indices in a panel.
    fn others(&self, first: usize) -> impl Iterator<Item = (&Axis, usize)> {
        let along = self.sweep.axes.iter().zip(self.sweep.coordinates(first));
        along.skip(self.y + 1).filter(|(axis, _)| axis.values.len() > 1)
    }

    fn today_in(&self, first: usize) -> Option<(f64, f64)> {
        let fixed = self.sweep.axes.iter().filter(|axis| axis.values.len() == 1).map(|axis| (axis, 0));
        let here = self.others(first).chain(fixed).all(|(axis, at)| axis.todays_index() == Some(at));
        self.sweep.axes[self.x].todays_position().zip(self.sweep.axes[self.y].todays_position()).filter(|_| here)
    }

    fn panel(&self, area: &Area<'_>, first: usize, titled: bool, tips: &mut Tips) -> Drawn {
        let (across, up) = (&self.sweep.axes[self.x], &self.sweep.axes[self.y]);
        let (right, bottom) = (area.dim_in_pixel().0 as i32 - 8, area.dim_in_pixel().1 as i32 - MARGIN_BELOW);
        let top = if titled { 30 } else { 6 };
        let size = (
            f64::from(right - MARGIN_LEFT) / across.values.len() as f64,
            f64::from(bottom - top) / up.values.len() as f64,
        );
        let cells = Cells { origin: (MARGIN_LEFT, bottom), size };
        let mut best = None;
        for column in 0..across.values.len() {
            for row in 0..up.values.len() {
                let index = first + column * self.stride(self.x) + row * self.stride(self.y);
                let at = (column as f64, row as f64);
                self.cell(area, &cells, column, row, index)?;
                if self.sweep.points.len() <= MOST_TIPS {
                    tips.add(
                        area,
                        cells.corners(at.0, at.1),
                        &super::tip(&[(Case::baseline(self.sweep.is_what_if), self.sweep)], index, self.metric),
                    );
                }
                best = best.or((self.sweep.best == Some(index)).then_some(at));
            }
        }
        for (mark, at) in [(Mark::Best, best), (Mark::baseline(self.sweep), self.today_in(first))] {
            if let Some((column, row)) = at {
                mark.frame(area, cells.corners(column, row))?;
            }
        }
        self.labels(area, &cells, first, (right, top))
    }

    /// The values and names of both axes and the panel's title, for cells that reach to the given corner.
    fn labels(&self, area: &Area<'_>, cells: &Cells, first: usize, (right, top): Pixel) -> Drawn {
        let (across, up, bottom) = (&self.sweep.axes[self.x], &self.sweep.axes[self.y], cells.origin.1);
        for (column, label) in marks::labels(across, right - MARGIN_LEFT, |label| width_of(label, 14) + 12) {
            area.draw_text(&label, &text(14, INK, HPos::Center), (cells.centre(column, 0).0, bottom + 14))?;
        }
        for (row, label) in marks::labels(up, bottom - top, |_| 16) {
            let label = escape::label(&label, 8);
            area.draw_text(&label, &text(14, INK, HPos::Right), (MARGIN_LEFT - 6, cells.centre(0, row).1))?;
        }
        let (middle, style) = (MARGIN_LEFT.midpoint(right), text(15, MUTED, HPos::Center));
        area.draw_text(&escape::label(&across.key, 60), &style, (middle, bottom + 36))?;
        let name = if width_of(&up.key, 15) < bottom - top { &up.key } else { super::short(&up.key) };
        let upright = style.transform(FontTransform::Rotate270);
        area.draw_text(&escape::label(name, 60), &upright, (12, top.midpoint(bottom)))?;
        let others = self.others(first).map(|(axis, at)| format!("{} = {}", super::short(&axis.key), axis.values[at]));
        let title = escape::label(&others.collect::<Vec<_>>().join(", "), 54);
        area.draw_text(&title, &text(16, INK, HPos::Center), (middle, 16))
    }

    fn cell(&self, area: &Area<'_>, cells: &Cells, column: usize, row: usize, index: usize) -> Drawn {
        let point = &self.sweep.points[index];
        let (mark, centre) = (Mark::of(point), cells.centre(column, row));
        let [(left, top), (right, bottom)] = cells.corners(column as f64, row as f64);
        let (wide, high) = (right - left, bottom - top);
        let gap = i32::from(wide.min(high) >= 8);
        let fill =
            |colour: RGBColor| area.draw(&Rectangle::new([(left, top + gap), (right - gap, bottom)], colour.filled()));
        let ground = mark.and_then(Mark::ground);
        let mut at = centre;
        match self.metric.of(point).filter(|_| ground.is_none()) {
            None => fill(ground.unwrap_or(WHITE))?,
            Some([_, value, _]) => {
                let (colour, is_dark) = self.colour(value);
                fill(colour)?;
                let (label, size) = (number(value), if wide >= 80 { 15 } else { 14 });
                if wide >= width_of("0.000", size).max(width_of(&label, size)) + 6 && high >= 20 {
                    area.draw_text(
                        &label,
                        &text(size, if is_dark { ON_DARK } else { ON_LIGHT }, HPos::Center),
                        centre,
                    )?;
                    at = (right - 8, top + 8);
                }
            }
        }
        let size = (wide.min(high) / 4).min(if at == centre { 5 } else { 4 });
        mark.filter(|_| size >= 2).map_or(Ok(()), |mark| mark.draw(area, at, size))
    }

    /// A value's colour, and whether text on it must be light.
    fn colour(&self, value: f64) -> (RGBColor, bool) {
        // Differences of a few percent are noise, and must not take up the whole scale.
        let (least, most) = self.extent;
        let share = (value - least) / (most - least).max(least * 0.2).max(1e-12);
        let scale = if self.metric.is_burden { colorous::BLUES } else { colorous::PURPLES };
        let colour = scale.eval_continuous(0.04 + 0.9 * share);
        (RGBColor(colour.r, colour.g, colour.b), share > 0.62)
    }

    fn colour_bar(&self, area: &Area<'_>) -> Drawn {
        const STEPS: i32 = 40;
        const STEP_HEIGHT: i32 = 4;
        let (least, most) = self.extent;
        let steps = if least < most { STEPS } else { 0 };
        for step in 0..=steps {
            let (value, top) = (most - (most - least) * f64::from(step) / f64::from(STEPS), 30 + step * STEP_HEIGHT);
            area.draw(&Rectangle::new([(14, top), (30, top + STEP_HEIGHT + 1)], self.colour(value).0.filled()))?;
            if step % (STEPS / 4) == 0 {
                area.draw_text(&number(value), &text(14, INK, HPos::Left), (36, top + STEP_HEIGHT / 2))?;
            }
        }
        Ok(())
    }
}
