//! `growth` and `contention`: what does not simply follow the data or the cores.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Count;

/// Powers of `--scale X` for the figures of a dataset or a stage. Each figure is multiplied by X to its power, beyond
/// what it takes over from the data that it is made of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Powers {
    /// Of a dataset's rows: 1 for a source and 0 for any other if left out.
    pub rows: Option<f64>,
    /// Of the share that a dataset's hot keys hold. At -1 they keep their rows.
    pub skew: Option<f64>,
    /// Of a shuffle's `compression`. More distinct values pack less well.
    pub compression: Option<f64>,
    /// Of the `rows` or `keys` of each operator that states them, in order. Used while there are as many.
    pub operators: Vec<f64>,
    /// Of a stage's `holds.group` and `holds.python_group`.
    pub group: Option<f64>,
    /// Of a stage's `holds.partial_group`.
    pub partial_group: Option<f64>,
}

/// How tasks slow each other down, through the network, storage and the machines that they share.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Contention {
    /// The cores of all executors that the file's times are stated for.
    pub cores: Count,
    /// On N times those cores, each task's own work takes N to this power times as long.
    pub power: f64,
    /// The cores below which tasks get no faster; `cores` if left out.
    pub fewest: Option<Count>,
}
