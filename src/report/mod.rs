//! Results as text, tables, charts and pages.

pub mod chart;
pub mod escape;
pub mod inspect;
pub mod layout;
pub mod table;
