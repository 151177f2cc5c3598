//! What Spark's planner sees of a join, from which it chooses how to carry it out.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Count, Figure, Size};

/// Stands for the columns that a join or a shuffle goes by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct KeyId(pub u32);

/// One side of a join.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct JoinSide {
    /// The rows that reach the join.
    pub rows: Count,
    /// Bytes of each.
    pub row_size: Figure,
    /// `sizeInBytes` before the query runs, as `EXPLAIN COST` shows it; too large for any broadcast if left out.
    pub estimate: Option<Figure>,
    /// The size that AQE finds once the shuffles below it have run; likewise.
    pub measured: Option<Size>,
    /// Whether it ends in an aggregate over a shuffle, so that AQE sees its size but not its partitions.
    pub aggregated: Option<bool>,
}
