//! An [`Explanation`] as bars: a row for each figure, placed where it lies within the whole.

use plotters::{prelude::*, style::text_anchor::HPos};

use super::canvas::{
    Area, Chart, Drawn, Form, GRID, INK, MUTED, NAVY, ORANGE, PURPLE, SKY, TEAL, Tips, VERMILION, font, pixel_at, text,
};
use crate::{
    Bytes, Result,
    layout::{Explanation, Figure},
    report::escape,
};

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
pub fn layout(explanation: &Explanation, form: Form) -> Result<Chart> {
    let mut rows = Vec::new();
    place(Row { figure: &explanation.root, depth: 0, start: Bytes::ZERO, colour: MUTED }, &mut rows);
    let subtitle = "Each bar lies within the one that it is indented under";
    let size = (form.width(), FRAME + row_height(form) as u32 * rows.len() as u32);
    Chart::draw("layout", &explanation.title, subtitle, size, |area, tips| draw(area, &rows, form, tips))
}

/// In the narrow form a name stands above its bar.
fn row_height(form: Form) -> i32 {
    form.pick(30, 36)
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

fn draw(area: &Area<'_>, rows: &[Row<'_>], form: Form, tips: &mut Tips) -> Drawn {
    let extent = rows.iter().map(|row| row.start + row.figure.bytes).fold(Bytes(1), Bytes::max);
    let mut chart = ChartBuilder::on(area)
        .margin_left(form.pick(NAMES_WIDTH + SIZES_WIDTH, 6))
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
        .x_labels(form.pick(11, 6))
        .x_desc("GiB")
        .label_style(font(15, MUTED))
        .draw()?;
    let x = |bytes: Bytes| pixel_at(area, &chart, (bytes.as_gib(), 0.0)).0;
    for (index, row) in rows.iter().enumerate() {
        let (top, width) = (index as i32 * row_height(form), area.dim_in_pixel().0 as i32);
        let (middle, bar, sizes_end) = form.pick((15, 5..25, NAMES_WIDTH + SIZES_WIDTH - 16), (11, 21..31, width));
        let (text, indent) = (|across| text(form.pick(17, 16), INK, across), row.depth * form.pick(INDENT, 8));
        let name = escape::label(&row.figure.name, ((sizes_end - SIZES_WIDTH + 16 - indent) / 8).max(8) as usize);
        area.draw_text(&name, &text(HPos::Left), (4 + indent, top + middle))?;
        area.draw_text(&row.figure.bytes.to_string(), &text(HPos::Right), (sizes_end, top + middle))?;
        let tip = format!("{}: {}\n{}", row.figure.name, row.figure.bytes, row.figure.formula);
        tips.add(area, [(0, top), (width, top + row_height(form))], &tip);
        let (left, right) = (x(row.start), x(row.start + row.figure.bytes));
        let shade = row.colour.mix((1.15 - 0.15 * f64::from(row.depth)).clamp(0.4, 1.0));
        let right = right.max(left + i32::from(!row.figure.bytes.is_zero()));
        area.draw(&Rectangle::new([(left, top + bar.start), (right, top + bar.end)], shade.filled()))?;
    }
    Ok(())
}
