//! `simulate schema`

use super::console::Console;
use crate::{Result, scenario::format::ScenarioFile};

pub fn run(console: Console) -> Result<()> {
    let schema = schemars::schema_for!(ScenarioFile);
    console.answer(&schema, || format!("{:#}", schema.as_value()))
}
