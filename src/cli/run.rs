//! `simulate INPUT`

use super::{console::Console, input::InputArgs};
use crate::{Result, engine};

pub fn run(input: &InputArgs, console: Console) -> Result<()> {
    let (scenario, what_if) = input.load(console)?;
    let estimate = engine::estimate(&scenario, &what_if)?;
    console.answer(&estimate, || format!("{:#?}", estimate.totals))
}
