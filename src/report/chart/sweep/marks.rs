//! The marks that mean the same on every chart of a sweep, and their legend.

use plotters::{prelude::*, style::text_anchor::HPos};

use crate::{
    report::{
        chart::canvas::{Area, Drawn, INK, MUTED, ORANGE, Pixel, TEAL, VERMILION, text},
        escape,
    },
    study::{Axis, Flaw, Point, Sweep},
};

pub(super) const LEGEND_HEIGHT: u32 = 30;
const FAILING: RGBColor = RGBColor(250, 218, 202);
const REFUSING: RGBColor = RGBColor(218, 220, 223);

/// What is drawn on a point.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mark {
    Today,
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

    /// The marks of the flaws that some point has.
    pub fn flaws(sweep: &Sweep) -> Vec<Self> {
        let all = [Self::Fails, Self::LosesTasks, Self::Thin, Self::Refused].into_iter();
        all.filter(|mark| sweep.points.iter().any(|point| Self::of(point) == Some(*mark))).collect()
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
            Self::Today => "today",
            Self::Best => "cheapest safe",
            Self::Fails => "job fails",
            Self::LosesTasks => "tasks fail and retry",
            Self::Thin => "thin or unproven heap or overhead",
            Self::Refused => "would not start",
        }
    }

    pub fn draw(self, area: &Area<'_>, (x, y): Pixel, size: i32) -> Drawn {
        let outlined = |corners: Vec<Pixel>, colour: RGBColor| {
            area.draw(&Polygon::new(corners.clone(), colour.filled()))?;
            area.draw(&PathElement::new([&corners[..], &corners[..1]].concat(), WHITE))
        };
        match self {
            Self::Today => area.draw(&Circle::new((x, y), size + 3, INK.stroke_width(2))),
            Self::Best => {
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
        let (colour, inset) = if self == Self::Best { (TEAL, 0) } else { (INK, ((right - left) / 8).min(3)) };
        let (left, top, right, bottom) = (left + inset, top + inset, right - inset, bottom - inset);
        // plotters' rectangles ignore the width of their stroke.
        let path = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top), (right, top)];
        area.draw(&PathElement::new(path, WHITE.stroke_width(5)))?;
        area.draw(&PathElement::new(path, colour.stroke_width(3)))
    }
}

/// Names the marks in a row. With `framed`, today and the best point are frames.
pub(super) fn legend(area: &Area<'_>, marks: &[Mark], framed: bool) -> Drawn {
    let (mut x, y) = (16, LEGEND_HEIGHT as i32 / 2 + 4);
    for &mark in marks {
        let swatch = [(x - 11, y - 9), (x + 11, y + 9)];
        if let Some(ground) = mark.ground() {
            area.draw(&Rectangle::new(swatch, ground.filled()))?;
        }
        if framed && matches!(mark, Mark::Today | Mark::Best) {
            mark.frame(area, swatch)
        } else {
            mark.draw(area, (x, y), 5)
        }?;
        let style = text(14, INK, HPos::Left);
        area.draw_text(mark.label(), &style, (x + 17, y))?;
        x += width(mark.label(), 14) + 48;
    }
    Ok(())
}

/// About how many pixels a text takes.
pub(super) fn width(text: &str, size: u32) -> i32 {
    (text.chars().count() as u32 * size * 47 / 100) as i32
}

/// The values to label along an axis of `length` pixels: as many as fit, if each needs `room`.
pub(super) fn labels(axis: &Axis, length: i32, room: impl Fn(&str) -> i32) -> Vec<(usize, String)> {
    let labels: Vec<_> = axis.values.iter().map(|value| escape::label(value, 22)).collect();
    let fitting = length / labels.iter().map(|label| room(label)).max().unwrap_or(1).max(1);
    let step = labels.len().div_ceil(fitting.max(1) as usize);
    labels.into_iter().enumerate().step_by(step).collect()
}
