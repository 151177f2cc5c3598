//! Results as text, tables, charts and pages.

pub mod advice;
pub mod chart;
pub mod compare;
pub mod dialect;
pub mod document;
pub mod escape;
mod figures;
pub mod fleet;
pub mod inspect;
pub mod layout;
pub mod run_files;
pub mod summary;
pub mod sweep;
pub mod table;
mod words;
