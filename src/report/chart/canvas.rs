//! The one drawing path: plotters draws an SVG, and resvg renders it, both with the bundled font.

use std::{
    path::{Path, PathBuf},
    sync::Once,
};

use plotters::{
    coord::{Shift, types::RangedCoordf64},
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use resvg::{tiny_skia, usvg};

use crate::{Error, Result, report::escape};

/// The surface that a chart is drawn on.
pub(crate) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
/// What plotters' drawing calls give.
pub(crate) type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;
/// Across and down from the top left of an [`Area`].
pub(crate) type Pixel = (i32, i32);
/// A pair of plotters' axes.
pub(crate) type Axes<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

/// Viewers without the first font fall back on one that is about as wide.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// A title and a subtitle of one line each, which a chart's stated height includes.
const HEAD_HEIGHT: u32 = 68;
/// Pixels of the PNG for each unit of the SVG, so that it prints sharply.
const PNG_SCALE: f32 = 1.5;

// Okabe and Ito's colours, which stay apart under every common colour blindness. `page.css` swaps the neutral ones,
// by their values, in dark mode.
pub(crate) const ORANGE: RGBColor = RGBColor(230, 159, 0);
pub(crate) const SKY: RGBColor = RGBColor(86, 180, 233);
pub(crate) const TEAL: RGBColor = RGBColor(0, 158, 115);
pub(crate) const NAVY: RGBColor = RGBColor(0, 114, 178);
pub(crate) const VERMILION: RGBColor = RGBColor(213, 94, 0);
pub(crate) const PURPLE: RGBColor = RGBColor(204, 121, 167);
pub(crate) const INK: RGBColor = RGBColor(33, 37, 41);
pub(crate) const MUTED: RGBColor = RGBColor(100, 106, 112);
pub(crate) const GRID: RGBColor = RGBColor(228, 231, 234);

/// The screen that a chart is drawn for. Its text is as large in both, where a wide one scaled down would be unreadable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Files, paper and a desktop.
    Wide,
    /// A phone.
    Narrow,
}

impl Form {
    pub(super) const NARROW_WIDTH: u32 = 360;

    pub(super) fn pick<T>(self, wide: T, narrow: T) -> T {
        if self == Self::Wide { wide } else { narrow }
    }

    /// Pixels across most charts.
    pub(super) fn width(self) -> u32 {
        self.pick(1100, Self::NARROW_WIDTH)
    }
}

/// The margins to the left and the right of the body of a chart that is this wide.
fn margins(width: u32) -> (u32, u32) {
    if width > Form::NARROW_WIDTH { (16, 28) } else { (0, 4) }
}

/// What they leave.
pub(super) fn body_width(width: u32) -> i32 {
    (width - margins(width).0 - margins(width).1) as i32
}

/// A finished chart.
#[derive(Clone, Debug)]
pub struct Chart {
    /// The file's name, without its ending.
    pub name: String,
    /// What it shows, in a line.
    pub title: String,
    /// The drawing.
    pub svg: String,
}

/// Figures that show while the pointer is over a part of a chart: unseen boxes with titles, which any SVG viewer
/// shows on hover.
#[derive(Default)]
pub(crate) struct Tips(String);

impl Tips {
    /// Adds a tip for the box between the top left and bottom right corners. Later tips lie on top.
    pub(crate) fn add(&mut self, area: &Area<'_>, [(left, top), (right, bottom)]: [Pixel; 2], text: &str) {
        let base = area.get_base_pixel();
        let (x, y, width, height) = (base.0 + left, base.1 + top, right - left, bottom - top);
        let text = escape::markup(text);
        self.0 +=
            &format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\"><title>{text}</title></rect>\n");
    }

    fn lay_over(self, svg: &mut String) {
        if let Some(end) = svg.rfind("</svg>").filter(|_| !self.0.is_empty()) {
            svg.insert_str(end, &format!("<g class=\"tips\" fill=\"none\" pointer-events=\"all\">\n{}</g>\n", self.0));
        }
    }
}

/// The chart font in a size and colour.
pub(crate) fn font(size: u32, colour: RGBColor) -> TextStyle<'static> {
    static FONT: Once = Once::new();
    FONT.call_once(|| {
        let registered = plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the bundled font is valid");
    });
    (FAMILY, size).into_font().color(&colour)
}

/// The pixels across a text in that font.
pub(crate) fn width_of(text: &str, size: u32) -> i32 {
    font(size, INK).font.box_size(text).map_or(0, |(width, _)| width as i32)
}

/// The same for text that is centred on its line.
pub(crate) fn text(size: u32, colour: RGBColor, across: HPos) -> TextStyle<'static> {
    font(size, colour).pos(Pos::new(across, VPos::Center))
}

/// Where values lie in the `area` that `axes` were built on.
pub(crate) fn pixel_at(area: &Area<'_>, axes: &Axes<'_, '_>, values: (f64, f64)) -> Pixel {
    let ((x, y), base) = (axes.backend_coord(&values), area.get_base_pixel());
    (x - base.0, y - base.1)
}

impl Chart {
    /// Draws the title and subtitle, and lets `body` fill the area below them. Where they wrap, the chart grows.
    pub(crate) fn draw(
        name: &str,
        title: &str,
        subtitle: &str,
        size: (u32, u32),
        body: impl FnOnce(&Area<'_>, &mut Tips) -> Drawn,
    ) -> Result<Self> {
        let (title, subtitle) = (escape::label(title, 100), escape::label(subtitle, 300));
        let (left, right) = margins(size.0);
        let lines = |text: &str, font: u32, colour| {
            let lines = textwrap::wrap(text, body_width(size.0) as usize * 2 / font as usize);
            lines.into_iter().map(|line| (line.into_owned(), font, colour)).collect::<Vec<_>>()
        };
        let head = [lines(&title, if size.0 > Form::NARROW_WIDTH { 22 } else { 19 }, INK), lines(&subtitle, 15, MUTED)]
            .concat();
        let head_height = 23 + head.iter().map(|(_, size, _)| size + 4).sum::<u32>();
        let (mut svg, mut tips) = (String::new(), Tips::default());
        let page = |root: Area<'_>| {
            root.fill(&WHITE)?;
            let mut y = 16;
            for (line, size, colour) in &head {
                root.draw_text(line, &font(*size, *colour), (left as i32 + 4, y))?;
                y += *size as i32 + 4;
            }
            body(&root.margin(head_height, 12, left, right), &mut tips)?;
            root.present()
        };
        let size = (size.0, size.1 + head_height - HEAD_HEIGHT);
        page(SVGBackend::with_string(&mut svg, size).into_drawing_area()).map_err(|cause| failed(name, cause))?;
        tips.lay_over(&mut svg);
        Ok(Self { name: name.to_owned(), title, svg })
    }

    /// The chart as a PNG file's bytes.
    pub fn png(&self) -> Result<Vec<u8>> {
        let resolvers = usvg::Resolvers { font: &BundledFont, ..Default::default() };
        let tree = usvg::Tree::from_str(&self.svg, &usvg::Options::default(), &resolvers)
            .map_err(|cause| failed(&self.name, cause))?;
        let size = tree.size().to_int_size().scale_by(PNG_SCALE);
        let mut pixels = size
            .and_then(|size| tiny_skia::Pixmap::new(size.width(), size.height()))
            .ok_or_else(|| failed(&self.name, "it has no size"))?;
        resvg::render(&tree, tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE), &mut pixels.as_mut());
        pixels.encode_png().map_err(|cause| failed(&self.name, cause))
    }

    /// The SVG and PNG files in `folder`, ready for [`crate::files::write_all`].
    pub fn files(&self, folder: &Path) -> Result<[(PathBuf, Vec<u8>); 2]> {
        let [svg, png] = Self::paths(&self.name, folder);
        Ok([(svg, self.svg.clone().into_bytes()), (png, self.png()?)])
    }

    /// Where the SVG and the PNG of the chart `name` go.
    pub(crate) fn paths(name: &str, folder: &Path) -> [PathBuf; 2] {
        ["svg", "png"].map(|ending| folder.join(format!("{name}.{ending}")))
    }
}

fn failed(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::Internal(format!("cannot draw the chart {name}: {cause}"))
}

struct BundledFont;

impl usvg::FontResolver for BundledFont {
    fn select_font(&self, _: &usvg::Font) -> Option<usvg::FontKey> {
        Some(usvg::FontKey(0))
    }

    fn select_fallback(&self, _: char, _: &usvg::Font, _: &[usvg::FontKey]) -> Option<usvg::FontKey> {
        None
    }

    fn load(&self, _: usvg::FontKey) -> Option<usvg::FontData> {
        Some(usvg::FontData::new(dejavu::sans::regular(), 0))
    }
}
