//! `WindowExec`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Exec, Properties, Rows, TaskBuilder, Transform};
use crate::{
    fitted::work,
    notation::{Count, Figure},
};

/// A window function, which buffers one window partition at a time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Window {
    /// How many window partitions; by default the input dataset's `keys`.
    pub keys: Option<Count>,
    /// The rows of a window partition, in place of `keys`.
    pub group_rows: Option<Figure>,
    /// Whether its input is in order already.
    pub presorted: Option<bool>,
}

impl Exec for Window {
    fn properties(&self) -> Properties {
        Properties { needs_sort: self.presorted != Some(true), buffers_groups: true, ..Properties::default() }
    }

    fn row_sizes(&self) -> Vec<(&'static str, Option<Figure>)> {
        vec![("group_rows", self.group_rows)]
    }

    fn plan(&self, rows: &mut Rows) -> Effect {
        let stated = self.group_rows.map(|rows| Transform::Keys(1.0 / f64::from(rows).max(1.0)));
        Effect {
            groups: stated.unwrap_or_else(|| rows.keys(self.keys, Some(false))),
            ..Effect::new(Transform::SAME, work::WINDOW)
        }
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        task.buffer_groups("window buffer", task.settings.window_buffer_rows as f64, task.settings.window_spill_rows);
    }
}
