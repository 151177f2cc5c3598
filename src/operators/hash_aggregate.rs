//! `HashAggregateExec`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Exec, Properties, Role, Rows, TaskBuilder, Transform};
use crate::{
    consumers::{AggregationMap, AggregationSpec},
    fitted::{self, work},
    notation::{Count, Figure},
};

/// An aggregate with fixed-width buffers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HashAggregate {
    /// Distinct grouping keys in all of its input; by default the input dataset's `keys`.
    pub keys: Option<Count>,
    /// Whether any task may meet any key, as before a shuffle; by default, if the rows come from a scan.
    pub partial: Option<bool>,
    /// Bytes of a key and its aggregates as one row; the input's row size if left out.
    pub row_size: Option<Figure>,
    /// Whether its types allow the generated first-level map; true if left out.
    pub first_level: Option<bool>,
    /// Whether any of its functions gives a final result. Spark leaves the first-level map out for those alone, so a
    /// `DISTINCT` keeps it after the shuffle too. By default, if it is not partial.
    pub finishes: Option<bool>,
}

impl Exec for HashAggregate {
    fn properties(&self) -> Properties {
        Properties { role: Role::of_aggregate(self.partial), holder: Some("hash aggregate"), ..Properties::default() }
    }

    fn row_sizes(&self) -> Vec<(&'static str, Option<Figure>)> {
        vec![("row_size", self.row_size)]
    }

    fn plan(&self, rows: &mut Rows) -> Effect {
        Effect::new(rows.aggregate(self.keys, self.partial, self.row_size), work::HASH)
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        let (settings, planned) = (task.settings, task.planned);
        let is_partial = matches!(planned.effect.transform, Transform::Draws(_)) || !planned.input.keyed;
        let finishes = self.finishes.unwrap_or(!is_partial);
        let allows_first_level = settings.two_level_aggregate && !(finishes && settings.two_level_partial_only);
        // A partial aggregate's rows are those of the shuffle above it.
        let compression = task.surroundings.compression.filter(|_| is_partial).unwrap_or(task.compression());
        let row_size = planned.output.row_size;
        let spec = AggregationSpec {
            rows: task.rows_in(),
            keys: task.rows_out,
            row_size,
            disk_row: row_size * compression * task.disk_factor * fitted::AGGREGATE_SPILL,
            first_level: allows_first_level && self.first_level.unwrap_or(true),
        };
        task.block(AggregationMap::new(spec, settings));
    }
}
