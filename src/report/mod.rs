//! Results as text, tables, charts and pages.
//!
//! Each kind of result has a module: `summary` and `run_files` for a forecast, and `advice`, `compare`, `fleet`,
//! `inspect`, `layout` and `sweep`. `chart` draws them, and `document` joins their parts into a report. The rest is
//! what they share.

pub mod advice;
pub mod chart;
pub mod compare;
pub mod dialect;
pub mod document;
pub mod escape;
mod figures;
pub mod fleet;
pub mod history;
pub mod inspect;
pub mod layout;
pub mod run_files;
mod sheet;
pub mod summary;
pub mod sweep;
pub mod table;
pub mod text;
mod words;
