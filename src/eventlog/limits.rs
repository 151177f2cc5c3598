//! The most that one log may hold. Each limit is well above real logs, and a log past it is refused.

use crate::{Bytes, Error};

/// One line, and so one SQL plan.
pub const LINE: Bytes = Bytes::gib(1);
/// One lz4 or snappy block, packed or unpacked. Spark's default is 32 KiB.
pub const BLOCK: Bytes = Bytes::mib(64);
/// All the text of a log.
pub const UNPACKED: Bytes = Bytes::gib(256);
/// How many times its own size a log may unpack to. Spark's codecs reach about 40.
pub const EXPANSION: u64 = 500;
/// What any log may unpack to, however small it is.
pub const FREE_EXPANSION: Bytes = Bytes::gib(1);
/// Files in a zip.
pub const ZIP_ENTRIES: u64 = 100_000;
/// Levels of JSON in a SQL plan, two for each operator.
pub const NESTING: u64 = 4_000;
/// JSON values in one line. A plan has about five for each operator, and four for each of its metrics.
pub const VALUES: u64 = 10_000_000;
/// Lines that are not events.
pub const UNREADABLE_LINES: u64 = 100_000;
/// Task attempts.
pub const TASKS: u64 = 50_000_000;
/// Stage attempts, and likewise jobs, SQL executions, executors, resource profiles, settings and calls of `unpersist`.
pub const STAGES: u64 = 1_000_000;
/// RDDs.
pub const RDDS: u64 = 5_000_000;
/// Copies of cached blocks.
pub const BLOCKS: u64 = 50_000_000;
/// Accumulators of each stage, and values of those that the driver sets.
pub const METRICS: u64 = 10_000_000;
/// Stages that jobs list, skipped ones included.
pub const LISTED_STAGES: u64 = 10_000_000;

/// The limits that take gigabytes of log to reach, as a value, so that tests can lower them.
#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub line: Bytes,
    pub unpacked: Bytes,
    pub free_expansion: Bytes,
    pub zip_entries: u64,
    pub tasks: u64,
    pub stages: u64,
    pub rdds: u64,
    pub blocks: u64,
    pub metrics: u64,
    pub listed_stages: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            line: LINE,
            unpacked: UNPACKED,
            free_expansion: FREE_EXPANSION,
            zip_entries: ZIP_ENTRIES,
            tasks: TASKS,
            stages: STAGES,
            rdds: RDDS,
            blocks: BLOCKS,
            metrics: METRICS,
            listed_stages: LISTED_STAGES,
        }
    }
}

/// Refuses a `count` of `things` above its limit.
pub(super) fn check(count: u64, limit: u64, things: &str) -> Result<(), Error> {
    if count > limit { Err(Error::input(format!("the log is past the limit of {limit} {things}"))) } else { Ok(()) }
}
