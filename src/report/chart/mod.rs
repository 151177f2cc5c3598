//! Charts. Each is drawn as SVG, in the [`Form`] that suits its screen; the PNG is that SVG rendered.
//!
//! A chart is a file here that calls `Chart::draw`; `parts` and `bars` have axes, marks and legends for it. One that
//! is listed in [`OF_A_RUN`] is written by `simulate INPUT`. A sweep charts each figure in `sweep/metric.rs`.

mod accuracy;
mod bars;
mod canvas;
mod demand;
mod fleet;
mod holders;
mod layout;
mod parts;
mod spill_by_stage;
mod sweep;
mod timeline;

pub use accuracy::{Prediction, accuracy};
pub use canvas::{Chart, Form};
pub use demand::demand;
pub use fleet::{fleet_capacity, fleet_savings};
pub use layout::layout;
pub use spill_by_stage::spill_by_stage;
pub use sweep::sweep_charts;
pub(crate) use sweep::{Spacing, case_curves, heat_map, names as sweep_chart_names};
pub use timeline::timeline;

use crate::{Result, study::Forecast};

/// The charts of one forecast.
pub const OF_A_RUN: &[fn(&Forecast, Form) -> Result<Chart>] = &[timeline, spill_by_stage, demand];
