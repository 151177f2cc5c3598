//! Spark's settings: as text with an origin ([`Conf`]), and as typed values with the defaults of a Spark
//! version filled in ([`Settings`]).
//!
//! ```
//! use spillcast::{Bytes, settings::{Conf, Settings}};
//!
//! let conf = Conf::from_iter([("spark.executor.memory", "4g"), ("spark.version", "3.1")]);
//! let settings = Settings::resolve(&conf)?;
//! assert_eq!(settings.executor_memory, Bytes::gib(4));
//! assert!(!settings.adaptive.enabled); // On by default only from 3.2.
//! # Ok::<(), spillcast::Error>(())
//! ```

mod check;
mod conf;
mod declare;
mod jvm;
mod key;
mod master;
mod reader;
mod resolve;
mod secret;
mod spelling;
mod table;
mod typed;
mod value;
mod version;

pub use conf::{Conf, Origin, Setting};
pub use jvm::{Collector, HeapOptions};
pub use key::{Key, Kind, is_modelled, kind};
pub use master::Master;
pub(crate) use reader::Reader;
pub(crate) use resolve::overhead_factor_key;
pub(crate) use secret::is_secret;
pub use table::{Settings, keys};
pub use typed::{Adaptive, Container, DynamicAllocation, Process};
pub use version::SparkVersion;
