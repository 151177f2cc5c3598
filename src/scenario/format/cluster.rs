//! `[cluster]`: what Spark's settings do not say about the machines.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Contention, Count, Size, Span};

/// The machines under the executors.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Cluster {
    /// Bytes a second of the local disk that an executor's tasks share.
    pub disk_speed: Option<Size>,
    /// Local disk of each executor; without limit if left out and no node states one.
    pub local_disk: Option<Size>,
    /// Time from asking for an executor to its first task.
    pub executor_startup: Option<Span>,
    /// Under static allocation, when the executors join, as evenly spaced quantiles; at once if left out.
    pub executor_starts: Vec<Span>,
    /// Time added to the first tasks of a new JVM.
    pub cold_start: Option<Span>,
    /// Heap that the application's own objects take in each executor, whatever its tasks do.
    pub user_memory: Option<Size>,
    /// Memory outside the heap that native libraries take in each executor.
    pub native_memory: Option<Size>,
    /// Multiplies what the driver is taken to hold. An import lowers it if the real driver got by with less.
    pub driver_usage: Option<f64>,
    /// Resident memory over the container's size at which it is killed.
    pub kill_at: Option<f64>,
    /// How tasks slow each other down on more cores.
    pub contention: Option<Contention>,
    /// Executors that are taken away, as on a spot market.
    pub losses: Vec<Loss>,
    /// The type of machine, for a cost in nodes and money.
    pub node: Option<Node>,
}

/// Executors lost at a set time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Loss {
    /// Time since the first job's start.
    pub at: Span,
    /// How many; 1 if left out.
    pub executors: Option<Count>,
}

/// A type of machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Node {
    /// Its name in the price list.
    pub name: Option<String>,
    /// Cores for executors.
    pub cores: Count,
    /// Memory for containers.
    pub memory: Size,
    /// Local disk, which its executors divide.
    pub disk: Option<Size>,
    /// The price of an hour, in any currency.
    pub price: Option<f64>,
}
