//! `[uncertainty]`: what a range allows for beyond the races of tasks and the bounds of figures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Share;

/// How far real runs may be from the model, nine times in ten. If left out, each is what recorded jobs show for a
/// scenario that has `[observed]`, and none for one that was written by hand.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Uncertainty {
    /// In memory spill, on the same data and with the same joins.
    pub spill: Option<Share>,
    /// In time, on the same cluster.
    pub time: Option<Share>,
    /// In the rows of each stage, for each doubling of the data.
    pub growth: Option<Share>,
    /// In time, for each doubling of the cores.
    pub scaling: Option<Share>,
}
