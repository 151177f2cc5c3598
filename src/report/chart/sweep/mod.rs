//! The charts of a sweep: curves for one axis, heat maps for two, panels of them for more, and the frontier.

mod curves;
mod frontier;
mod heat_map;
mod marks;
mod metric;

use super::Chart;
use crate::{Result, report::figures, study::Sweep};
use metric::Metric;

/// Every chart that suits the sweep's shape, the most telling first.
pub fn sweep_charts(sweep: &Sweep) -> Result<Vec<Chart>> {
    // An axis with one value is a fixed setting.
    let varied: Vec<usize> = (0..sweep.axes.len()).filter(|axis| sweep.axes[*axis].values.len() > 1).collect();
    let mut metrics = Metric::all(sweep);
    metrics.retain(|metric| metric.is_telling(sweep));
    let mut charts = match varied[..] {
        [] => Vec::new(),
        [axis] => vec![curves::draw(sweep, axis, &metrics)?],
        [x, y, ..] => metrics.iter().map(|metric| heat_map::draw(sweep, x, y, metric)).collect::<Result<_>>()?,
    };
    let ended = sweep.points.iter().filter_map(|point| figures::ended(point.run.as_ref())).count();
    if ended > 1 && !sweep.varies_data() && !sweep.frontier().is_empty() {
        charts.push(frontier::draw(sweep)?);
    }
    Ok(charts)
}

/// The names of all the charts that a sweep of any shape may have.
pub(crate) fn names(sweep: &Sweep) -> Vec<String> {
    let mut names = vec![curves::NAME.to_owned(), frontier::NAME.to_owned()];
    names.extend(Metric::all(sweep).iter().map(heat_map::name));
    names
}

/// Today's values of the axes, and the best point's, for a subtitle.
fn subtitle(sweep: &Sweep) -> String {
    let today = sweep.axes.iter().map(|axis| axis.today.as_deref().unwrap_or("unset")).collect::<Vec<_>>();
    let best = sweep.best.map(|best| format!(" Cheapest safe: {}.", values(sweep, best))).unwrap_or_default();
    let keys = sweep.axes.iter().map(|axis| short(&axis.key)).collect::<Vec<_>>();
    format!("Simulated over {}. Today: {}.{best}", keys.join(" / "), today.join(" / "))
}

fn values(sweep: &Sweep, point: usize) -> String {
    sweep.axes.iter().map(|axis| sweep.points[point].conf[&axis.key].as_str()).collect::<Vec<_>>().join(" / ")
}

/// The last two words of a key, which are enough to tell it from the others.
fn short(key: &str) -> &str {
    key.rmatch_indices('.').nth(1).map_or(key, |(at, _)| &key[at + 1..])
}

/// What hovering over a point shows.
fn tip(sweep: &Sweep, point: usize, metric: &Metric) -> String {
    let point = &sweep.points[point];
    let values = sweep.axes.iter().map(|axis| format!("{} = {}", short(&axis.key), point.conf[&axis.key]));
    let figure = metric.of(point).map(|[_, median, _]| format!("{}: {}", metric.title, figures::number(median)));
    let flaw = point.flaw.map(|flaw| format!("The job {}", flaw.phrase()));
    values.chain(figure).chain(flaw).collect::<Vec<_>>().join("\n")
}
