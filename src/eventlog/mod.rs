//! Spark event logs, from bytes to [`Observed`]: what a run did, with nothing inferred.
//!
//! `input` finds a log's parts and unpacks them, `events` parses lines, and `fold` adds events up.
//! `pipeline` runs the three on several threads.

mod events;
mod fold;
mod input;
pub mod inspection;
pub mod limits;
mod observed;
mod pipeline;
mod stack;
#[cfg(test)]
mod tests;
mod text;

use std::path::Path;

pub use input::{find_logs, looks_like_log};
pub use observed::*;
pub(crate) use stack::on_deep_stacks;

use crate::Result;

/// Reads a log: a file in any of Spark's codecs, a zip, or a rolling or Databricks folder. `-` is standard input.
pub fn read(path: impl AsRef<Path>) -> Result<Observed> {
    pipeline::read(path.as_ref(), limits::Limits::default())
}
