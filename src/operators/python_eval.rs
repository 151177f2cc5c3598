//! `BatchEvalPythonExec` and `ArrowEvalPythonExec`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Exec, Properties, Role, Rows, TaskBuilder, Transform};
use crate::{
    consumers::RowQueue,
    fitted::{self, work},
    notation::Size,
};

/// Calls a Python UDF on each row. The worker's own memory is the stage's `python`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PythonEval {
    /// Bytes of the UDF's arguments for each row; the whole row if left out.
    pub argument_size: Option<Size>,
}

impl Exec for PythonEval {
    fn properties(&self) -> Properties {
        Properties { role: Role::Narrow, ..Properties::default() }
    }

    fn plan(&self, _: &mut Rows) -> Effect {
        Effect::new(Transform::SAME, work::PYTHON)
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        // Arguments are sent until the socket is full, and their whole rows wait meanwhile.
        let row_size = task.planned.input.row_size;
        let ahead = fitted::PYTHON_IN_FLIGHT.0 as f64 / self.argument_size.map_or(row_size, f64::from).max(1.0);
        task.program.stream(RowQueue::new(task.rows_in().min(ahead), row_size).into());
    }
}
