//! Results as text, tables, charts and pages.

pub mod chart;
pub mod escape;
pub mod layout;
pub mod table;
