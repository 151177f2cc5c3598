//! Charts. Each is drawn once, as SVG; the PNG is that SVG rendered.

mod canvas;
mod layout;

pub use canvas::Chart;
pub use layout::layout;
