//! A sweep as sliders.

use crate::{
    report::{figures, summary::stages, table::Table, words},
    study::{Point, Sweep},
};

/// Sliders that pick a row of results.
#[derive(Clone, Debug)]
pub(crate) struct WhatIf {
    pub sliders: Vec<Slider>,
    /// A row for each combination, the last slider moving fastest. The sliders' values come first.
    pub results: Table,
}

#[derive(Clone, Debug)]
pub(crate) struct Slider {
    pub name: String,
    pub stops: usize,
    /// The stop that is nearest today's value.
    pub start: usize,
}

impl WhatIf {
    /// Paper has no sliders, so it shows the rows, unless they are a whole grid.
    pub fn prints(&self) -> bool {
        self.sliders.len() == 1
    }
}

/// With `blind`, some stages are unmodelled, so no spill is not known to be none.
pub(super) fn of(sweep: &Sweep, blind: bool) -> WhatIf {
    let sliders = sweep.axes.iter().map(|axis| Slider {
        name: axis.key.clone(),
        stops: axis.values.len(),
        start: axis.todays_position().unwrap_or(0.0).round() as usize,
    });
    let titles = ["result", "spill", "evicted blocks", "time", figures::Costs::of_sweep(sweep).title()];
    let mut results = Table::new(sweep.axes.iter().map(|axis| axis.key.as_str()).chain(titles));
    for point in &sweep.points {
        let values = sweep.axes.iter().map(|axis| point.conf[&axis.key].clone());
        results.row(values.chain([figures::result(point.run.as_ref(), point.flaw)]).chain(outcome(point, blind)));
    }
    WhatIf { sliders: sliders.collect(), results }
}

fn outcome(point: &Point, blind: bool) -> [String; 4] {
    let Some(run) = figures::ended(point.run.as_ref()) else { return Default::default() };
    let totals = &run.totals;
    let spill = stages::at_least(totals.memory_bytes_spilled.to_string(), totals.memory_bytes_spilled, blind);
    [spill, words::thousands(totals.evicted_blocks), totals.duration.to_string(), figures::cost(totals)]
}
