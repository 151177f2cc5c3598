//! The most that one log may hold. Each limit is well above real logs, and a log past it is refused.

use crate::{Bytes, Error};

/// One line, and so one SQL plan.
pub const LINE: Bytes = Bytes::gib(1);
/// One lz4 or snappy block, packed or unpacked. Spark's default is 32 KiB.
pub const BLOCK: Bytes = Bytes::mib(64);
/// All the text of a log.
pub const UNPACKED: Bytes = Bytes::gib(256);
/// Levels of JSON in a SQL plan, two for each operator.
pub const NESTING: u64 = 4_000;
/// Lines that are not events.
pub const UNREADABLE_LINES: u64 = 100_000;
/// Task attempts.
pub const TASKS: u64 = 50_000_000;
/// Stage attempts, and likewise jobs, SQL executions and executors.
pub const STAGES: u64 = 1_000_000;
/// Copies of cached blocks.
pub const BLOCKS: u64 = 50_000_000;

/// Refuses a `count` of `things` above its limit.
pub(super) fn check(count: u64, limit: u64, things: &str) -> Result<(), Error> {
    if count > limit { Err(Error::input(format!("the log is past the limit of {limit} {things}"))) } else { Ok(()) }
}
