//! From settings to the sizes that a JVM starts with: its container, heap, memory regions and page size.
//!
//! ```
//! use spillcast::{Bytes, layout::Layout, settings::{Conf, Settings}};
//!
//! let conf = Conf::from_iter([("spark.executor.memory", "4g")]);
//! let layout = Layout::new(&Settings::resolve(&conf)?)?;
//! assert_eq!(layout.unified, Bytes(2_388_236_697));
//! assert_eq!(layout.container, Bytes::mib(4096 + 409));
//! # Ok::<(), spillcast::Error>(())
//! ```

mod explain;
mod explanation;
pub mod fit;
mod heap;
mod notes;
mod processes;
pub(crate) mod search;
mod sizes;
mod tree;

pub use explain::{explain, explain_process};
pub use explanation::{Explanation, Figure};
pub use heap::max_memory;
pub use notes::displayed_storage_memory;
pub(crate) use processes::Processes;
pub use sizes::Layout;
pub(crate) use sizes::filling_heaps;
