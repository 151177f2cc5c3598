//! An [`Explanation`] as bars: a row for each figure, placed where it lies within the whole.

use plotters::{prelude::*, style::text_anchor::HPos};

use super::{
    canvas::{Area, Chart, Drawn, GRID, INK, MUTED, NAVY, ORANGE, PURPLE, SKY, TEAL, VERMILION, font, pixel_at, text},
    parts::WIDTH,
};
use crate::{
    Bytes, Result,
    layout::{Explanation, Figure},
    report::escape,
};

const ROW: i32 = 30;
/// The title above the rows, and the axis below them.
const FRAME: u32 = 130;
const NAMES_WIDTH: i32 = 330;
const SIZES_WIDTH: i32 = 90;
const INDENT: i32 = 14;
const BRANCH_COLOURS: [RGBColor; 6] = [NAVY, ORANGE, TEAL, PURPLE, SKY, VERMILION];

struct Row<'a> {
    figure: &'a Figure,
    depth: i32,
    start: Bytes,
    colour: RGBColor,
}

/// Draws where a process's memory goes.
pub fn layout(explanation: &Explanation) -> Result<Chart> {
    let mut rows = Vec::new();
    place(Row { figure: &explanation.root, depth: 0, start: Bytes::ZERO, colour: MUTED }, &mut rows);
    let subtitle = "Each bar lies within the one that it is indented under";
    let size = (WIDTH, FRAME + ROW as u32 * rows.len() as u32);
    Chart::draw("layout", &explanation.title, subtitle, size, |area, _| draw(area, &rows))
}

fn place<'a>(row: Row<'a>, rows: &mut Vec<Row<'a>>) {
    let Row { figure, depth, start, colour } = row;
    rows.push(row);
    let mut used = Bytes::ZERO;
    for (index, part) in figure.parts.iter().enumerate() {
        // A part that would lie mostly outside divides the same memory in another way.
        if used + part.bytes / 2 > figure.bytes {
            used = Bytes::ZERO;
        }
        let colour = if depth == 0 { BRANCH_COLOURS[index % BRANCH_COLOURS.len()] } else { colour };
        place(Row { figure: part, depth: depth + 1, start: start + used, colour }, rows);
        used += part.bytes;
    }
}

fn draw(area: &Area<'_>, rows: &[Row<'_>]) -> Drawn {
    let extent = rows.iter().map(|row| row.start + row.figure.bytes).fold(Bytes(1), Bytes::max);
    let mut chart = ChartBuilder::on(area)
        .margin_left(NAMES_WIDTH + SIZES_WIDTH)
        .x_label_area_size(50)
        .build_cartesian_2d(0.0..extent.as_gib(), 0.0..1.0)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .disable_y_axis()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .axis_style(MUTED)
        .x_label_formatter(&|gib| format!("{}", (gib * 1000.0).round() / 1000.0))
        .x_desc("GiB")
        .label_style(font(15, MUTED))
        .draw()?;
    let x = |bytes: Bytes| pixel_at(area, &chart, (bytes.as_gib(), 0.0)).0;
    for (index, row) in rows.iter().enumerate() {
        let middle = index as i32 * ROW + ROW / 2;
        let text = |across| text(17, INK, across);
        let name = escape::label(&row.figure.name, ((NAMES_WIDTH - row.depth * INDENT) / 8).max(8) as usize);
        area.draw_text(&name, &text(HPos::Left), (4 + row.depth * INDENT, middle))?;
        area.draw_text(&row.figure.bytes.to_string(), &text(HPos::Right), (NAMES_WIDTH + SIZES_WIDTH - 16, middle))?;
        let (left, right) = (x(row.start), x(row.start + row.figure.bytes));
        let shade = row.colour.mix((1.15 - 0.15 * f64::from(row.depth)).clamp(0.4, 1.0));
        let right = right.max(left + i32::from(!row.figure.bytes.is_zero()));
        area.draw(&Rectangle::new([(left, middle - ROW / 3), (right, middle + ROW / 3)], shade.filled()))?;
    }
    Ok(())
}
