//! Charts. Each is drawn once, as SVG; the PNG is that SVG rendered.

mod canvas;

pub use canvas::Chart;
