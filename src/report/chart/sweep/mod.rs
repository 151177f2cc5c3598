//! The charts of a sweep: curves for one axis, heat maps for two, panels of them for more, and the frontier.

mod curves;
mod frontier;
mod heat_map;
mod marks;
mod metric;
mod spacing;

use super::{Chart, Form};
use crate::{
    Result,
    report::{figures, words},
    study::{Case, Sweep},
};
use curves::Curves;
use metric::Metric;
pub(crate) use spacing::Spacing;

const BANDS: &str = "A band shows where simulated runs differ.";

/// Every chart that suits the sweep's shape, the most telling first.
pub fn sweep_charts(sweep: &Sweep) -> Result<Vec<Chart>> {
    // An axis with one value is a fixed setting.
    let varied: Vec<usize> = (0..sweep.axes.len()).filter(|axis| sweep.axes[*axis].values.len() > 1).collect();
    let mut metrics = Metric::all(&[sweep]);
    metrics.retain(|metric| metric.is_telling(sweep));
    let mut charts = match varied[..] {
        [] => Vec::new(),
        [axis] => {
            let title = format!("Spill, time and cost against {}: {}", short(&sweep.axes[axis].key), sweep.name);
            let cases = [(Case::baseline(sweep.is_what_if), sweep)];
            let curves = Curves::new(&cases, axis, &metrics);
            vec![curves.chart(curves::NAME, &title, &format!("{} {BANDS}", subtitle(sweep)), Form::Wide)?]
        }
        [x, y, ..] => {
            metrics.iter().map(|metric| heat_map::draw(sweep, x, y, metric, Form::Wide)).collect::<Result<_>>()?
        }
    };
    let ended = sweep.points.iter().filter_map(|point| figures::ended(point.run.as_ref())).count();
    if ended > 1 && !sweep.varies_data() && !sweep.frontier().is_empty() {
        charts.push(frontier::draw(sweep)?);
    }
    Ok(charts)
}

/// Spill, time and cost along the one axis that these sweeps share.
pub(crate) fn case_curves(cases: &[(Case, &Sweep)], name: &str, title: &str, form: Form) -> Result<Chart> {
    let mut metrics = Metric::all(&cases.iter().map(|(_, sweep)| *sweep).collect::<Vec<_>>());
    metrics.retain(|metric| metric.always);
    Curves::new(cases, 0, &metrics).chart(name, title, BANDS, form)
}

/// The figure called `metric` over a sweep's two axes, under a name that starts with `prefix`.
pub(crate) fn heat_map(sweep: &Sweep, metric: &str, prefix: &str, form: Form) -> Result<Chart> {
    let metric =
        Metric::all(&[sweep]).into_iter().find(|known| known.name == metric).expect("the figure is one of ours");
    Ok(Chart { name: format!("{prefix}-{}", metric.name), ..heat_map::draw(sweep, 0, 1, &metric, form)? })
}

/// The names of all the charts that a sweep of any shape may have.
pub(crate) fn names(sweep: &Sweep) -> Vec<String> {
    let mut names = vec![curves::NAME.to_owned(), frontier::NAME.to_owned()];
    names.extend(Metric::all(&[sweep]).iter().map(heat_map::name));
    names
}

/// Today's values of the axes, and the best point's, for a subtitle.
fn subtitle(sweep: &Sweep) -> String {
    let today = sweep.axes.iter().map(|axis| axis.today.as_deref().unwrap_or("unset")).collect::<Vec<_>>();
    let best = sweep.best.map(|best| format!(" Cheapest safe: {}.", values(sweep, best))).unwrap_or_default();
    let keys = sweep.axes.iter().map(|axis| short(&axis.key)).collect::<Vec<_>>();
    let baseline = words::capital(Case::baseline(sweep.is_what_if).name());
    format!("Simulated over {}. {baseline}: {}.{best}", keys.join(" / "), today.join(" / "))
}

fn values(sweep: &Sweep, point: usize) -> String {
    sweep.axes.iter().map(|axis| sweep.points[point].conf[&axis.key].as_str()).collect::<Vec<_>>().join(" / ")
}

/// The last two words of a key, which are enough to tell it from the others.
fn short(key: &str) -> &str {
    key.rmatch_indices('.').nth(1).map_or(key, |(at, _)| &key[at + 1..])
}

/// The figures of a point under each case.
fn tip(cases: &[(Case, &Sweep)], index: usize, metric: &Metric) -> String {
    let first = cases[0].1;
    let values =
        first.axes.iter().map(|axis| format!("{} = {}", short(&axis.key), first.points[index].conf[&axis.key]));
    let results = cases.iter().map(|(case, sweep)| {
        let point = &sweep.points[index];
        let figure = figures::ended(point.run.as_ref()).map(|run| format!("{} {}", metric.name, (metric.shown)(run)));
        let parts: Vec<_> =
            figure.into_iter().chain(point.flaw.map(|flaw| format!("the job {}", flaw.phrase()))).collect();
        let whose = if cases.len() > 1 { format!("{}: ", case.settings()) } else { String::new() };
        whose + &parts.join(", ")
    });
    values.chain(results).collect::<Vec<_>>().join("\n")
}
