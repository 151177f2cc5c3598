//! Predicts what a Spark job will spill, evict or die of under any memory settings.

#[doc(hidden)]
pub mod cli;

pub mod engine;
mod error;
pub mod eventlog;
pub mod files;
mod fitted;
pub mod infer;

pub mod layout;
mod limits;

pub mod memory;
mod operators;
pub mod outcome;
mod plan;
mod random;

pub mod report;

pub mod scenario;
pub mod settings;
pub mod sources;
pub mod study;

pub mod units;

pub use error::{BadInput, Error, Place, Result};
pub use units::{Bytes, Time};
