//! What the charts of a run share: units, axes, legends and labels.

use std::ops::Range;

use plotters::{prelude::*, style::text_anchor::HPos};

use super::canvas::{Area, Drawn, GRID, INK, MUTED, Pixel, font, text, width_of};
use crate::{
    Bytes, Time,
    report::{escape, words},
};

pub(super) const LEGEND_ROW: i32 = 22;

/// The unit of an axis.
#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub name: &'static str,
    pub size: u64,
}

impl Unit {
    /// GiB, unless `most` is too small to read in them.
    pub fn of_bytes(most: Bytes) -> Self {
        let units = [("GiB", Bytes::gib(1)), ("MiB", Bytes::mib(1))];
        let (name, size) = units.into_iter().find(|(_, size)| most >= *size).unwrap_or(("KiB", Bytes::kib(1)));
        Self { name, size: size.0 }
    }

    /// Minutes, unless `most` is too short to read in them.
    pub fn of_time(most: Time) -> Self {
        let (name, size) = if most >= Time::secs(120) { ("min", Time::secs(60)) } else { ("s", Time::secs(1)) };
        Self { name, size: size.0 }
    }

    /// Bytes or microseconds in this unit.
    pub fn count(self, amount: u64) -> f64 {
        amount as f64 / self.size as f64
    }
}

/// One direction of a [`Plot`], from zero to `most` bytes or microseconds.
pub(super) struct Axis<'a> {
    pub most: u64,
    pub unit: Unit,
    pub title: &'a str,
}

/// Axes that have been drawn, and where amounts lie on them.
pub(super) struct Plot {
    pub across: Range<i32>,
    pub down: Range<i32>,
    most: (u64, u64),
}

impl Plot {
    /// Draws the axes and grid in the box between two corners of `area`, with their labels outside it.
    pub fn draw(area: &Area<'_>, [from, to]: [Pixel; 2], x: &Axis<'_>, y: Option<&Axis<'_>>) -> Drawn<Self> {
        let labels: Pixel = (from.0.min(68), 50);
        let (width, height) = area.dim_in_pixel();
        let extent = |axis: &Axis<'_>| 0.0..axis.unit.count(axis.most.max(1));
        let mut chart = ChartBuilder::on(area)
            .margin_left(from.0 - labels.0)
            .margin_top(from.1)
            .margin_right(width as i32 - to.0)
            .margin_bottom(height as i32 - to.1 - labels.1)
            .y_label_area_size(labels.0)
            .x_label_area_size(labels.1)
            .build_cartesian_2d(extent(x), y.map_or(0.0..1.0, extent))?;
        let (mut mesh, label) = (chart.configure_mesh(), |value: &f64| words::figure(*value));
        mesh.max_light_lines(0).bold_line_style(GRID).axis_style(MUTED).label_style(font(16, MUTED));
        mesh.x_label_formatter(&label).y_label_formatter(&label).x_desc(x.title).axis_desc_style(font(17, INK));
        mesh.x_labels(((to.0 - from.0) / 56).clamp(2, 11) as usize);
        match y {
            Some(y) => mesh.y_desc(y.title).y_labels(((to.1 - from.1) / 36) as usize),
            None => mesh.disable_y_mesh().disable_y_axis(),
        };
        mesh.draw()?;
        Ok(Self { across: from.0..to.0, down: from.1..to.1, most: (x.most.max(1), y.map_or(1, |y| y.most.max(1))) })
    }

    pub fn x(&self, amount: u64) -> i32 {
        self.across.start + along(amount, self.most.0, &self.across)
    }

    pub fn y(&self, amount: Bytes) -> i32 {
        self.down.end - 1 - along(amount.0, self.most.1, &self.down)
    }
}

fn along(amount: u64, most: u64, pixels: &Range<i32>) -> i32 {
    ((amount as f64 / most as f64).min(1.0) * (pixels.len() - 1) as f64).round() as i32
}

/// A symbol. Each kind of event has a shape of its own, so that colour is never the only sign.
#[derive(Clone, Copy)]
pub(super) enum Mark {
    Block(RGBColor),
    Line(RGBColor),
    Dashes(RGBColor),
    Bar(RGBColor),
    Dot(RGBColor),
    Triangle(RGBColor),
    Diamond(RGBColor),
    Cross(RGBColor),
}

impl Mark {
    /// Draws it around a point, `r` pixels each way.
    pub fn draw(self, area: &Area<'_>, (x, y): Pixel, r: i32) -> Drawn {
        let line = |from, to, colour: RGBColor| area.draw(&PathElement::new([from, to], colour.stroke_width(2)));
        match self {
            Self::Block(colour) => area.draw(&Rectangle::new([(x - r, y - r), (x + r, y + r)], colour.filled())),
            Self::Line(colour) => line((x - r - 3, y), (x + r + 3, y), colour),
            Self::Dashes(colour) => {
                line((x - r - 3, y), (x - 2, y), colour).and(line((x + 2, y), (x + r + 3, y), colour))
            }
            Self::Bar(colour) => line((x, y - r - 2), (x, y + r + 2), colour),
            Self::Dot(colour) => area.draw(&Circle::new((x, y), r, colour.filled())),
            Self::Triangle(colour) => area.draw(&Polygon::new([(x - r, y - r), (x + r, y - r), (x, y + r)], colour)),
            Self::Diamond(colour) => area.draw(&Polygon::new([(x - r, y), (x, y - r), (x + r, y), (x, y + r)], colour)),
            Self::Cross(colour) => {
                line((x - r, y - r), (x + r, y + r), colour).and(line((x - r, y + r), (x + r, y - r), colour))
            }
        }
    }
}

/// Marks with their meanings, in rows along the top of `area`.
pub(super) fn legend(area: &Area<'_>, entries: &[(Mark, &str)]) -> Drawn {
    let places = legend_places(entries.iter().map(|(_, meaning)| *meaning), area.dim_in_pixel().0 as i32);
    entries.iter().zip(places).try_for_each(|((mark, meaning), (x, y))| {
        mark.draw(area, (x, y), 6)?;
        label(area, meaning, (x + 15, y), HPos::Left, INK)
    })
}

/// Where the marks of a legend stand within `width`.
pub(super) fn legend_places<'a>(meanings: impl Iterator<Item = &'a str>, width: i32) -> Vec<Pixel> {
    let mut next = (14, 12);
    let place = |meaning| {
        let room = 15 + width_of(meaning, 16);
        let at = if next.0 + room > width { (14, next.1 + LEGEND_ROW) } else { next };
        next = (at.0 + room + 22, at.1);
        at
    };
    meanings.map(place).collect()
}

/// The height of a legend's rows after its first.
pub(super) fn legend_overflow(entries: &[(Mark, &str)], width: i32) -> i32 {
    legend_places(entries.iter().map(|(_, meaning)| *meaning), width).last().map_or(0, |(_, y)| y - 12)
}

/// Text beside a point, centred on it from top to bottom.
pub(super) fn label(area: &Area<'_>, words: &str, at: Pixel, side: HPos, colour: RGBColor) -> Drawn {
    area.draw_text(words, &text(16, colour, side), at)
}

/// As much of a user's name as a [`label`] can show in so many pixels.
pub(super) fn fitted(name: &str, pixels: i32) -> String {
    const NARROWEST_LETTER: i32 = 4;
    let mut lengths = (1..=pixels / NARROWEST_LETTER).rev().map(|length| escape::label(name, length as usize));
    lengths.find(|text| width_of(text, 16) <= pixels).unwrap_or_default()
}
