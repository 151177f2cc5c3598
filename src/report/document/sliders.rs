//! Sweeps as sliders.

use crate::{
    report::{
        chart::Spacing,
        figures::{self, Costs},
        summary::stages,
        table::Table,
        words,
    },
    study::{Case, Point, Sweep},
};

/// The length of a slider, in the steps that a browser counts.
pub(super) const TRAVEL: u32 = 1000;

/// Sliders that pick rows of results. On paper, and without scripts, they are the whole table.
#[derive(Clone, Debug)]
pub(crate) struct Sliders {
    pub sliders: Vec<Slider>,
    /// For each combination a row for each case, the last slider moving fastest. The sliders' values come first.
    pub results: Table,
}

#[derive(Clone, Debug)]
pub(crate) struct Slider {
    pub name: String,
    /// Where each value lies, from 0 to [`TRAVEL`].
    pub stops: Vec<u32>,
    /// Each case's own value: its stop, and its label. The slider starts at the first.
    pub marks: Vec<(usize, String)>,
}

/// The sweeps have the same axes.
pub(super) fn of(cases: &[(Case, &Sweep)]) -> Sliders {
    let first = cases[0].1;
    let slider = |index: usize| {
        let axis = &first.axes[index];
        let mut marks: Vec<_> =
            cases.iter().filter_map(|(case, sweep)| Some((sweep.axes[index].todays_index()?, case.name()))).collect();
        marks.dedup_by_key(|(stop, _)| *stop);
        Slider {
            name: figures::axis_name(axis).to_owned(),
            stops: Spacing::of(axis).shares.iter().map(|share| (share * f64::from(TRAVEL)).round() as u32).collect(),
            marks: marks.into_iter().map(|(stop, case)| (stop, format!("{case}: {}", axis.values[stop]))).collect(),
        }
    };
    let titles = ["settings", "result", "spill", "evicted blocks", "time", Costs::of_sweep(first).title()];
    let mut results = Table::new(first.axes.iter().map(figures::axis_name).chain(titles));
    let cases = figures::distinct(cases);
    for index in 0..first.points.len() {
        for (case, sweep) in &cases {
            let point = &sweep.points[index];
            let values = sweep.axes.iter().map(|axis| point.conf[&axis.key].clone());
            let case = if cases.len() > 1 { case.name() } else { "" };
            let result = figures::result(point.run.as_ref(), point.flaw);
            results.row(values.chain([case.to_owned(), result]).chain(outcome(point)));
        }
    }
    let results = results.without_empty_columns(&["", "0"], &[]);
    Sliders { sliders: (0..first.axes.len()).map(slider).collect(), results }
}

fn outcome(point: &Point) -> [String; 4] {
    let Some(run) = figures::ended(point.run.as_ref()) else { return Default::default() };
    let totals = &run.totals;
    [stages::spill_of(run), words::thousands(totals.evicted_blocks), totals.duration.to_string(), figures::cost(totals)]
}
