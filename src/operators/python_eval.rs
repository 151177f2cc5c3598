//! `BatchEvalPythonExec` and `ArrowEvalPythonExec`.

use super::{Effect, Exec, Properties, Role, Rows, TaskBuilder, Transform};
use crate::{consumers::RowQueue, fitted::work};

/// Calls a Python UDF on each row. The worker's own memory is the stage's `python`.
#[derive(Debug)]
pub struct PythonEval;

impl Exec for PythonEval {
    fn properties(&self) -> Properties {
        Properties { role: Role::Narrow, ..Properties::default() }
    }

    fn plan(&self, _: &mut Rows) -> Effect {
        Effect::new(Transform::SAME, work::PYTHON)
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        if task.rows_in() > 0.0 {
            task.program.stream(RowQueue::new(task.planned.input.row_size).into());
        }
    }
}
