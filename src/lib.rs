//! Predicts what a Spark job will spill, evict or die of under any memory settings.
//!
//! [`infer::load`] reads a scenario file or an event log, and [`engine::estimate`] answers a what-if about it:
//!
//! ```
//! use spillcast::{Bytes, engine::{WhatIf, estimate}, infer, settings::Conf};
//!
//! let job = infer::load("tests/data/eventlog/cache-then-sort.zstd")?;
//! assert!(estimate(&job, &WhatIf::default())?.totals.evicted_blocks > 0);
//!
//! let conf = Conf::from_iter([("spark.executor.memory", "1g")]);
//! let larger = estimate(&job, &WhatIf { conf, ..WhatIf::default() })?;
//! assert_eq!((larger.totals.evicted_blocks, larger.totals.memory_bytes_spilled), (0, Bytes::ZERO));
//! # Ok::<(), spillcast::Error>(())
//! ```
//!
//! | Module | For |
//! |---|---|
//! | [`scenario`], [`eventlog`], [`infer`] | What a job demands, what a run did, and the way from the second to the first |
//! | [`history`] | One job from several of its runs |
//! | [`settings`], [`sources`], [`layout`] | Spark's settings, the files that hold them, and the sizes that they give |
//! | [`engine`], [`outcome`], [`diagnosis`] | One simulation, its result, and the causes of its troubles |
//! | [`study`] | Sweeps, tuning, comparisons and fleets |
//! | [`location`], [`files`] | Input from anywhere that can list and open, and from paths and addresses |
//! | [`memory`] | Spark's memory manager by itself |
//! | [`flink`] | How Flink divides a process's memory, which the simulator does not use |
//!
//! With `default-features = false` the crate is the core alone, which touches no file, network or terminal and reads
//! through [`location`]. The feature `io` adds all that takes a path or an address, and `cli` adds the command.

#![warn(missing_docs)]
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports, reason = "the edge uses the rest"))]

// These serve the binary, the Python module, the tests and the examples, and may change in any release.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod report;

mod consumers;
pub mod diagnosis;
mod document;
pub mod engine;
mod error;
pub mod eventlog;
#[cfg(feature = "io")]
pub mod files;
mod fitted;
pub mod flink;
pub mod history;
mod holders;
pub mod infer;
pub mod layout;
mod limits;
pub mod location;
pub mod memory;
mod notation;
mod operators;
pub mod outcome;
mod plan;
mod random;
#[cfg(feature = "io")]
mod remote;
pub mod scenario;
pub mod settings;
#[cfg(feature = "io")]
pub mod sources;
mod stop;
pub mod study;
mod units;

pub use error::{BadInput, Error, Place, Result};
pub use stop::Stop;
pub use units::{Bytes, Time};
