//! Named rows, each with a pair of bars.

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    canvas::{Area, Chart, Drawn, INK, MUTED, Tips},
    parts::{Axis, Mark, Plot, Unit, WIDTH, fitted, label, legend},
};
use crate::Result;

const ROW: i32 = 40;
const TOP: i32 = 34;
const NAMES_WIDTH: i32 = 250;
const FIGURE_WIDTH: i32 = 75;
/// The axis runs past the longest bar, to leave room for its figure.
const HEADROOM: f64 = 1.13;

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
    pub axis: fn(u64) -> (String, Unit),
}

impl Bars<'_> {
    pub fn chart(&self, name: &str, title: &str, subtitle: &str) -> Result<Chart> {
        let size = (WIDTH, 130 + self.bottom() as u32);
        Chart::draw(name, title, subtitle, size, |area, tips| self.draw(area, tips))
    }

    fn bottom(&self) -> i32 {
        TOP + ROW * self.rows.len().max(1) as i32
    }

    fn draw(&self, area: &Area<'_>, tips: &mut Tips) -> Drawn {
        let lengths = self.rows.iter().flat_map(|row| [row.bars[0].0, row.bars[1].0, row.mark.unwrap_or(0)]);
        let longest = (lengths.max().unwrap_or(0) as f64 * HEADROOM) as u64;
        let (title, unit) = (self.axis)(longest);
        let axis = Axis { most: if longest > 0 { longest } else { unit.size }, unit, title: &title };
        let plot = Plot::draw(area, [(NAMES_WIDTH, TOP), (WIDTH as i32 - 54, self.bottom())], &axis, None)?;
        let mut entries = self.series.map(|(colour, meaning)| (Mark::Block(colour), meaning)).to_vec();
        entries.extend(self.rows.iter().any(|row| row.mark.is_some()).then_some((Mark::Bar(INK), self.mark)));
        legend(area, &entries)?;
        for (index, row) in self.rows.iter().enumerate() {
            let middle = TOP + index as i32 * ROW + ROW / 2;
            self.draw_row(area, &plot, row, middle)?;
            tips.add(area, [(0, middle - ROW / 2), (plot.across.end, middle + ROW / 2)], &row.tip);
        }
        Ok(())
    }

    fn draw_row(&self, area: &Area<'_>, plot: &Plot, row: &Row, middle: i32) -> Drawn {
        label(area, &fitted(area, &row.name, NAMES_WIDTH - 16), (NAMES_WIDTH - 10, middle), HPos::Right, INK)?;
        let mark = row.mark.map(|mark| plot.x(mark));
        // A figure steps over the mark rather than lie under it.
        let past_mark = |end: i32| mark.filter(|x| (end..end + FIGURE_WIDTH).contains(x)).unwrap_or(end);
        if row.bars.iter().all(|(length, _)| *length == 0) {
            label(area, &row.bars[0].1, (past_mark(NAMES_WIDTH) + 7, middle), HPos::Left, MUTED)?;
        } else {
            for (index, ((length, figure), (colour, _))) in row.bars.iter().zip(self.series).enumerate() {
                let (top, end) = (middle - 15 + 16 * index as i32, plot.x(*length).max(NAMES_WIDTH + 1));
                area.draw(&Rectangle::new([(NAMES_WIDTH, top), (end, top + 14)], colour.filled()))?;
                label(area, figure, (if index == 0 { past_mark(end) } else { end } + 7, top + 8), HPos::Left, INK)?;
            }
        }
        mark.map_or(Ok(()), |x| Mark::Bar(INK).draw(area, (x, middle - 8), 8))
    }
}
