//! Results as text, tables, charts and pages.

pub mod chart;
pub mod escape;
pub mod inspect;
pub mod layout;
pub mod run_files;
pub mod summary;
pub mod table;
mod words;
