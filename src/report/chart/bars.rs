//! Named rows, each with a pair of bars.

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    canvas::{Area, Chart, Drawn, Form, INK, MUTED, Tips, body_width},
    parts::{Axis, Mark, Plot, Unit, fitted, label, legend, legend_overflow},
};
use crate::Result;

const TOP: i32 = 34;
const FIGURE_WIDTH: i32 = 75;

pub(super) struct Row {
    pub name: String,
    /// Each with the figure to write at its end. If both are zero, only the first figure is written.
    pub bars: [(u64, String); 2],
    /// What to compare the first bar with.
    pub mark: Option<u64>,
    pub tip: String,
}

pub(super) struct Bars<'a> {
    pub rows: &'a [Row],
    /// What the first bars and the second stand for.
    pub series: [(RGBColor, &'a str); 2],
    /// What the marks stand for.
    pub mark: &'a str,
    /// The axis's title and unit, given its length.
    pub axis: &'a dyn Fn(u64) -> (String, Unit),
}

/// In the narrow form a name stands above its bars.
fn row_height(form: Form) -> i32 {
    form.pick(40, 60)
}

impl Bars<'_> {
    pub fn chart(&self, name: &str, title: &str, subtitle: &str, form: Form) -> Result<Chart> {
        let mut entries = self.series.map(|(colour, meaning)| (Mark::Block(colour), meaning)).to_vec();
        entries.extend(self.rows.iter().any(|row| row.mark.is_some()).then_some((Mark::Bar(INK), self.mark)));
        let overflow = legend_overflow(&entries, body_width(form.width()));
        let bottom = TOP + row_height(form) * self.rows.len().max(1) as i32;
        Chart::draw(name, title, subtitle, (form.width(), (130 + overflow + bottom) as u32), |area, tips| {
            legend(area, &entries)?;
            self.draw(&area.margin(overflow, 0, 0, 0), tips, bottom, form)
        })
    }

    fn draw(&self, area: &Area<'_>, tips: &mut Tips, bottom: i32, form: Form) -> Drawn {
        let lengths = self.rows.iter().flat_map(|row| [row.bars[0].0, row.bars[1].0, row.mark.unwrap_or(0)]);
        // The axis runs past the longest bar, to leave room for its figure.
        let longest = (lengths.max().unwrap_or(0) as f64 * form.pick(1.13, 1.33)) as u64;
        let (title, unit) = (self.axis)(longest);
        let axis = Axis { most: if longest > 0 { longest } else { unit.size }, unit, title: &title };
        let (left, right) = (form.pick(250, 8), body_width(form.width()) - 10);
        let plot = Plot::draw(area, [(left, TOP), (right, bottom)], &axis, None)?;
        for (index, row) in self.rows.iter().enumerate() {
            let below = TOP + (index as i32 + 1) * row_height(form);
            match form {
                Form::Wide => label(area, &fitted(&row.name, left - 16), (left - 10, below - 20), HPos::Right, INK),
                Form::Narrow => label(area, &fitted(&row.name, right - left), (left, below - 47), HPos::Left, INK),
            }?;
            self.draw_row(area, &plot, row, below - 20)?;
            tips.add(area, [(0, below - row_height(form)), (right, below)], &row.tip);
        }
        Ok(())
    }

    fn draw_row(&self, area: &Area<'_>, plot: &Plot, row: &Row, middle: i32) -> Drawn {
        let left = plot.across.start;
        let mark = row.mark.map(|mark| plot.x(mark));
        // A figure steps over the mark rather than lie under it.
        let past_mark = |end: i32| mark.filter(|x| (end..end + FIGURE_WIDTH).contains(x)).unwrap_or(end);
        if row.bars.iter().all(|(length, _)| *length == 0) {
            label(area, &row.bars[0].1, (past_mark(left) + 7, middle), HPos::Left, MUTED)?;
        } else {
            for (index, ((length, figure), (colour, _))) in row.bars.iter().zip(self.series).enumerate() {
                let (top, end) = (middle - 15 + 16 * index as i32, plot.x(*length).max(left + 1));
                area.draw(&Rectangle::new([(left, top), (end, top + 14)], colour.filled()))?;
                label(area, figure, (if index == 0 { past_mark(end) } else { end } + 7, top + 8), HPos::Left, INK)?;
            }
        }
        mark.map_or(Ok(()), |x| Mark::Bar(INK).draw(area, (x, middle - 8), 8))
    }
}
