//! The marks that mean the same on every chart of a sweep, and their legend.

use plotters::{prelude::*, style::text_anchor::HPos};

use crate::{
    report::{
        chart::{
            canvas::{Area, Drawn, INK, MUTED, ORANGE, Pixel, TEAL, VERMILION, body_width},
            parts::{label, legend_places},
        },
        escape,
    },
    study::{Axis, Case, Flaw, Point, Sweep},
};

/// A heat map's cells keep their colours in dark mode, so what lies on them is in none of those that it swaps.
pub(super) const ON_DARK: RGBColor = RGBColor(252, 252, 252);
pub(super) const ON_LIGHT: RGBColor = RGBColor(20, 20, 20);
const FAILING: RGBColor = RGBColor(250, 218, 202);
const REFUSING: RGBColor = RGBColor(218, 220, 223);

/// What is drawn on a point.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    /// A case's own settings.
    Own(Case),
    /// Its line, in a legend.
    Line(Case, RGBColor),
    Best,
    Fails,
    LosesTasks,
    Thin,
    Refused,
}

impl Mark {
    pub fn of(point: &Point) -> Option<Self> {
        Some(match point.flaw? {
            Flaw::Refused => Self::Refused,
            Flaw::Fails => Self::Fails,
            Flaw::LosesTasks => Self::LosesTasks,
            Flaw::HeapNearlyFull | Flaw::Unproven | Flaw::Spills | Flaw::TooSlow => Self::Thin,
        })
    }

    /// That of the run which a sweep starts from.
    pub fn baseline(sweep: &Sweep) -> Self {
        Self::Own(Case::baseline(sweep.is_what_if))
    }

    /// The marks of the flaws that some point has.
    pub fn flaws<'a>(sweeps: impl IntoIterator<Item = &'a Sweep>) -> Vec<Self> {
        let points: Vec<_> = sweeps.into_iter().flat_map(|sweep| &sweep.points).collect();
        let all = [Self::Fails, Self::LosesTasks, Self::Thin, Self::Refused].into_iter();
        all.filter(|mark| points.iter().any(|point| Self::of(point) == Some(*mark))).collect()
    }

    /// The colour of a region where there is no result.
    pub fn ground(self) -> Option<RGBColor> {
        match self {
            Self::Fails => Some(FAILING),
            Self::Refused => Some(REFUSING),
            _ => None,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Own(case) => case.name(),
            Self::Line(case, _) => case.settings(),
            Self::Best => "cheapest safe",
            Self::Fails => "job fails",
            Self::LosesTasks => "tasks fail and retry",
            Self::Thin => "OOM not ruled out",
            Self::Refused => "would not start",
        }
    }

    pub fn draw(self, area: &Area<'_>, (x, y): Pixel, size: i32) -> Drawn {
        let outlined = |corners: Vec<Pixel>, colour: RGBColor| {
            area.draw(&Polygon::new(corners.clone(), colour.filled()))?;
            area.draw(&PathElement::new([&corners[..], &corners[..1]].concat(), WHITE))
        };
        match self {
            Self::Own(Case::Today) => area.draw(&Circle::new((x, y), size + 3, INK.stroke_width(2))),
            Self::Own(Case::WhatIf) => {
                area.draw(&PathElement::new(ring([(x - size, y - size), (x + size, y + size)]), INK.stroke_width(2)))
            }
            Self::Line(_, colour) => area.draw(&PathElement::new([(x - 10, y), (x + 10, y)], colour.stroke_width(3))),
            Self::Best | Self::Own(Case::Advised) => {
                outlined(vec![(x, y - size - 2), (x + size + 2, y), (x, y + size + 2), (x - size - 2, y)], TEAL)
            }
            Self::Fails => area.draw(&Cross::new((x, y), size - 1, VERMILION.stroke_width(2))),
            Self::LosesTasks => outlined(vec![(x, y - size), (x + size, y + size), (x - size, y + size)], VERMILION),
            Self::Thin => outlined(vec![(x - size, y - size), (x + size, y - size), (x, y + size)], ORANGE),
            Self::Refused => area.draw(&PathElement::new([(x - size, y), (x + size, y)], MUTED.stroke_width(2))),
        }
    }

    /// The frame that stands for this mark around a heat map's cell.
    pub fn frame(self, area: &Area<'_>, [(left, top), (right, bottom)]: [Pixel; 2]) -> Drawn {
        let (colour, inset) = if self == Self::Best { (TEAL, 0) } else { (ON_LIGHT, ((right - left) / 8).min(3)) };
        let (left, top, right, bottom) = (left + inset, top + inset, right - inset, bottom - inset);
        let path = ring([(left, top), (right, bottom)]);
        area.draw(&PathElement::new(path, ON_DARK.stroke_width(5)))?;
        area.draw(&PathElement::new(path, colour.stroke_width(3)))
    }
}

/// A box as a path, since plotters' rectangles ignore the width of their stroke.
fn ring([(left, top), (right, bottom)]: [Pixel; 2]) -> [Pixel; 6] {
    [(left, top), (right, top), (right, bottom), (left, bottom), (left, top), (right, top)]
}

/// The height that [`legend`] needs in a chart of this width.
pub(super) fn legend_height(marks: &[Mark], width: u32) -> u32 {
    legend_places(marks.iter().map(|mark| mark.label()), body_width(width)).last().map_or(0, |(_, y)| *y as u32) + 18
}

/// Names the marks in rows. With `framed`, today and the best point are frames.
pub(super) fn legend(area: &Area<'_>, marks: &[Mark], framed: bool) -> Drawn {
    let places = legend_places(marks.iter().map(|mark| mark.label()), area.dim_in_pixel().0 as i32);
    for (&mark, (x, y)) in marks.iter().zip(places) {
        let swatch = [(x - 10, y - 8), (x + 10, y + 8)];
        if let Some(ground) = mark.ground() {
            area.draw(&Rectangle::new(swatch, ground.filled()))?;
        }
        if framed && matches!(mark, Mark::Own(_) | Mark::Best) {
            mark.frame(area, swatch)
        } else {
            mark.draw(area, (x, y), 5)
        }?;
        label(area, mark.label(), (x + 15, y), HPos::Left, INK)?;
    }
    Ok(())
}

/// The values to label along an axis of `length` pixels: as many as fit, if each needs `room`.
pub(super) fn labels(axis: &Axis, length: i32, room: impl Fn(&str) -> i32) -> Vec<(usize, String)> {
    let labels: Vec<_> = axis.values.iter().map(|value| escape::label(value, 22)).collect();
    let fitting = length / labels.iter().map(|label| room(label)).max().unwrap_or(1).max(1);
    let step = labels.len().div_ceil(fitting.max(1) as usize);
    labels.into_iter().enumerate().step_by(step).collect()
}
