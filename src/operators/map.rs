//! Filters, projections and explodes, which hold no memory.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Exec, Properties, Resize, Role, Rows};
use crate::{
    fitted::work,
    notation::{Count, Figure},
};

/// The rows that leave an operator.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Map {
    /// "number of output rows"; unchanged if left out.
    pub rows: Option<Count>,
    /// Bytes of each; unchanged if left out.
    pub row_size: Option<Figure>,
}

impl Exec for Map {
    fn properties(&self) -> Properties {
        Properties { role: Role::Narrow, ..Properties::default() }
    }

    fn row_sizes(&self) -> Vec<(&'static str, Option<Figure>)> {
        vec![("row_size", self.row_size)]
    }

    fn plan(&self, rows: &mut Rows) -> Effect {
        Effect::new(rows.resize(Resize::new(self.rows, self.row_size), 0.0), work::STREAM)
    }
}
