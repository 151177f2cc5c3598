//! The one drawing path: plotters draws an SVG, and resvg renders it, both with the bundled font.

use std::{
    path::{Path, PathBuf},
    sync::Once,
};

use plotters::{coord::Shift, prelude::*};
use resvg::{tiny_skia, usvg};

use crate::{Error, Result, report::escape};

/// The surface that a chart is drawn on.
pub(crate) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
/// What plotters' drawing calls give.
pub(crate) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

/// Viewers without the first font fall back on one that is about as wide.
const FAMILY: &str = "DejaVu Sans, Verdana, sans-serif";
/// Pixels of the PNG for each unit of the SVG, so that it prints sharply.
const PNG_SCALE: f32 = 1.5;

// Okabe and Ito's colours, which stay apart under every common colour blindness.
pub(crate) const ORANGE: RGBColor = RGBColor(230, 159, 0);
pub(crate) const SKY: RGBColor = RGBColor(86, 180, 233);
pub(crate) const TEAL: RGBColor = RGBColor(0, 158, 115);
pub(crate) const NAVY: RGBColor = RGBColor(0, 114, 178);
pub(crate) const VERMILION: RGBColor = RGBColor(213, 94, 0);
pub(crate) const PURPLE: RGBColor = RGBColor(204, 121, 167);
pub(crate) const INK: RGBColor = RGBColor(33, 37, 41);
pub(crate) const MUTED: RGBColor = RGBColor(100, 106, 112);
pub(crate) const GRID: RGBColor = RGBColor(228, 231, 234);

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

/// Figures that show while the pointer is over a part of a chart.
pub(crate) struct Tip {
    corners: [(i32, i32); 2],
    text: String,
}

impl Tip {
    /// A tip for the box between the top left and bottom right corners, in pixels of `area`.
    pub(crate) fn new(area: &Area<'_>, corners: [(i32, i32); 2], text: String) -> Self {
        let base = area.get_base_pixel();
        Self { corners: corners.map(|(x, y)| (base.0 + x, base.1 + y)), text }
    }
}

/// The chart font in a size and colour.
pub(crate) fn font(size: u32, colour: RGBColor) -> TextStyle<'static> {
    (FAMILY, size).into_font().color(&colour)
}

impl Chart {
    /// Draws the title and subtitle, and lets `body` fill the area below them.
    pub(crate) fn draw(
        name: &str,
        title: &str,
        subtitle: &str,
        size: (u32, u32),
        body: impl FnOnce(&Area<'_>) -> Drawn,
    ) -> Result<Self> {
        static FONT: Once = Once::new();
        FONT.call_once(|| {
            let registered = plotters::style::register_font(FAMILY, FontStyle::Normal, dejavu::sans::regular());
            assert!(registered.is_ok(), "the bundled font is valid");
        });
        let title = escape::label(title, size.0 as usize / 11);
        let mut svg = String::new();
        let page = |root: Area<'_>| {
            root.fill(&WHITE)?;
            root.draw_text(&title, &font(22, INK), (20, 16))?;
            root.draw_text(&escape::label(subtitle, size.0 as usize / 7), &font(15, MUTED), (20, 44))?;
            body(&root.margin(68, 12, 16, 28))?;
            root.present()
        };
        page(SVGBackend::with_string(&mut svg, size).into_drawing_area()).map_err(|cause| failed(name, cause))?;
        Ok(Self { name: name.to_owned(), title, svg })
    }

    /// Lays unseen boxes with titles over the drawing, which any SVG viewer shows on hover. Later tips lie on top.
    pub(crate) fn with_tips(mut self, tips: &[Tip]) -> Self {
        let boxes = tips.iter().map(|Tip { corners: [(x, y), (right, bottom)], text }| {
            let (width, height, text) = (right - x, bottom - y, escape::markup(text));
            format!("<rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{height}\"><title>{text}</title></rect>\n")
        });
        let group =
            format!("<g class=\"tips\" fill=\"none\" pointer-events=\"all\">\n{}</g>\n", boxes.collect::<String>());
        self.svg.insert_str(self.svg.rfind("</svg>").unwrap_or(self.svg.len()), &group);
        self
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
        let path = |ending| folder.join(format!("{}.{ending}", self.name));
        Ok([(path("svg"), self.svg.clone().into_bytes()), (path("png"), self.png()?)])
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
