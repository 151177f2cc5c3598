//! Predicts what a Spark job will spill, evict or die of under any memory settings.

#[doc(hidden)]
pub mod cli;

mod error;
pub mod eventlog;
pub mod files;
mod fitted;

pub mod layout;
mod limits;

pub mod memory;
pub mod outcome;
mod random;

pub mod report;

pub mod scenario;
pub mod settings;
pub mod sources;

pub mod units;

pub use error::{BadInput, Error, Place, Result};
pub use units::{Bytes, Time};
