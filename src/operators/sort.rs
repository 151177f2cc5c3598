//! `SortExec`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Exec, Properties, Role, Rows, TaskBuilder, Transform};
use crate::{
    consumers::SorterKind,
    fitted::{self, work},
};

/// A sort of SQL rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sort {
    /// Whether there is one sort key, of a fixed-width type; true if left out.
    pub radix: Option<bool>,
}

impl Exec for Sort {
    fn properties(&self) -> Properties {
        Properties { role: Role::Sort, holder: Some("sort"), ..Properties::default() }
    }

    fn plan(&self, _: &mut Rows) -> Effect {
        Effect::new(Transform::SAME, work::SORT)
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        let kind = SorterKind::Sql { radix: self.radix.unwrap_or(true) };
        let mut sorter = task.sorter(kind, task.planned.input.row_size);
        // A spilled row has its key's prefix before it, which packs well only if keys repeat.
        if task.planned.input.is_ranged {
            sorter.disk_row *= fitted::DISTINCT_SPILL;
        }
        task.sort(sorter);
    }
}
