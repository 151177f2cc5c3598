//! A sweep as text, as CSV, and as a folder of files.

use std::{collections::BTreeMap, path::Path};

use rayon::prelude::*;

use super::{
    chart::{Chart, sweep_chart_names, sweep_charts},
    escape,
    figures::{self, Costs, number, or_blank},
    sheet::{self, Column},
    summary::stages,
    table::Table,
    text::Text,
};
use crate::{
    Result, files,
    study::{Case, Flaw, MARGIN, Point, Run, Sweep},
};

/// A larger sweep shows only its notable points in a terminal.
const MOST_ROWS: usize = 30;
const MOST_FRONTIER_ROWS: usize = 12;

const COLUMNS: &[Column<Run>] = &[
    ("replicas", |run| run.range.replicas.to_string()),
    ("failed_replicas", |run| run.range.failed_replicas.to_string()),
    ("tasks", |run| run.totals.tasks.to_string()),
    ("failed_tasks", |run| run.totals.failed_tasks.to_string()),
    ("lost_executors", |run| run.totals.lost_executors.to_string()),
    ("memory_bytes_spilled", |run| run.totals.memory_bytes_spilled.0.to_string()),
    ("memory_bytes_spilled_min", |run| run.range.memory_bytes_spilled.min.0.to_string()),
    ("memory_bytes_spilled_max", |run| run.range.memory_bytes_spilled.max.0.to_string()),
    ("disk_bytes_spilled", |run| run.totals.disk_bytes_spilled.0.to_string()),
    ("cached_memory_bytes", |run| run.totals.cached_memory_bytes.0.to_string()),
    ("evicted_blocks", |run| run.totals.evicted_blocks.to_string()),
    ("recomputed_blocks", |run| run.totals.recomputed_blocks.to_string()),
    ("duration_seconds", |run| run.totals.duration.as_secs().to_string()),
    ("duration_seconds_min", |run| run.range.duration.min.as_secs().to_string()),
    ("duration_seconds_max", |run| run.range.duration.max.as_secs().to_string()),
    ("gc_seconds", |run| run.totals.gc_time.as_secs().to_string()),
    ("container_bytes", |run| run.container_bytes.0.to_string()),
    ("peak_executors", |run| run.totals.peak_executors.to_string()),
    ("gib_hours", |run| run.totals.cost.gib_hours.to_string()),
    ("core_hours", |run| run.totals.cost.core_hours.to_string()),
    ("nodes", |run| or_blank(run.totals.cost.nodes)),
    ("money", |run| or_blank(run.totals.cost.money)),
    ("unmodelled_stages", |run| run.unmodelled_stages.to_string()),
    ("risks", |run| figures::risks(&run.risks)),
];

/// A row for each point: the figures behind every chart.
pub fn csv(sweep: &Sweep) -> Result<String> {
    let (today, mut on_frontier) = (sweep.todays_point(), vec![false; sweep.points.len()]);
    sweep.frontier().into_iter().for_each(|index| on_frontier[index] = !sweep.varies_data());
    let titles = ["outcome", "flaw"].into_iter().chain(COLUMNS.iter().map(|(title, _)| *title));
    let titles = sweep.axes.iter().map(|axis| &*axis.key).chain(titles).chain(["today", "best", "frontier", "refused"]);
    let rows = sweep.points.iter().enumerate().map(|(index, point)| {
        let mut row = values(sweep, point);
        row.push(point.run.as_ref().map_or_else(|| "refused".to_owned(), |run| figures::word(&run.totals.outcome)));
        row.push(figures::word(&point.flaw));
        row.extend(COLUMNS.iter().map(|(_, cell)| or_blank(point.run.as_ref().map(cell))));
        row.extend([today == Some(index), sweep.best == Some(index), on_frontier[index]].map(|is| is.to_string()));
        row.push(or_blank(point.refused.as_ref()));
        row
    });
    sheet::of_rows(std::iter::once(titles.map(str::to_owned).collect()).chain(rows))
}

/// Writes `sweep.csv` and every chart in `folder`, and removes the charts of an earlier sweep of another shape.
pub fn write(sweep: &Sweep, folder: &Path) -> Result<()> {
    let charts: Result<Vec<_>> = sweep_charts(sweep)?.par_iter().map(|chart| chart.files(folder)).collect();
    let mut written = vec![(folder.join("sweep.csv"), csv(sweep)?.into_bytes())];
    written.extend(charts?.into_iter().flatten());
    files::write_all(&written)?;
    let possible = sweep_chart_names(sweep).into_iter().flat_map(|name| Chart::paths(&name, folder));
    files::remove_ours(possible.filter(|path| written.iter().all(|(new, _)| new != path)));
    Ok(())
}

/// The summary for a terminal.
pub fn text(sweep: &Sweep) -> Text {
    let shape: Vec<_> = sweep.axes.iter().map(|axis| format!("{} values of {}", axis.values.len(), axis.key)).collect();
    let heading = format!("{}   {} points: {}", sweep.name, number(sweep.points.len() as f64), shape.join(" x "));
    Text::default().say(heading).gap().table(table(sweep)).gap().say_all(findings(sweep))
}

/// Today's run and every point; of a large sweep, only the best point and the frontier.
pub fn table(sweep: &Sweep) -> Table {
    let keys = sweep.axes.iter().map(|axis| axis.key.strip_prefix("spark.").unwrap_or(&axis.key));
    let mut table = Table::new(keys.chain(["result", "spill", "evicted", "time", Costs::of_sweep(sweep).title(), ""]));
    let (today, baseline) = (sweep.todays_point(), Case::baseline(sweep.is_what_if).name());
    if today.is_none() {
        let values = sweep.axes.iter().map(|axis| or_blank(axis.today.as_ref())).collect();
        table.row(row(values, sweep.today.as_ref(), None, baseline));
    }
    for index in shown_points(sweep) {
        let point = &sweep.points[index];
        let marks = [(today, baseline), (sweep.best, "best")].into_iter().filter(|(at, _)| *at == Some(index));
        let mark = marks.map(|(_, mark)| mark).collect::<Vec<_>>().join(", ");
        table.row(row(values(sweep, point), point.run.as_ref(), point.flaw, &mark));
    }
    table
}

fn row(values: Vec<String>, run: Option<&Run>, flaw: Option<Flaw>, mark: &str) -> impl Iterator<Item = String> {
    let cells = figures::ended(run).map_or_else(Default::default, |run| {
        let totals = &run.totals;
        let evicted = number(totals.evicted_blocks as f64);
        [stages::spill_of(run), evicted, totals.duration.to_string(), figures::cost(totals)]
    });
    values.into_iter().chain([figures::result(run, flaw)]).chain(cells).chain([mark.to_owned()])
}

fn shown_points(sweep: &Sweep) -> Vec<usize> {
    if sweep.points.len() <= MOST_ROWS {
        return (0..sweep.points.len()).collect();
    }
    let among = if sweep.varies_data() { sweep.cheapest_by_scale() } else { sweep.frontier() };
    let step = among.len().div_ceil(MOST_FRONTIER_ROWS).max(1);
    let mut shown: Vec<_> = among.into_iter().step_by(step).chain(sweep.best).chain(sweep.todays_point()).collect();
    shown.sort_unstable();
    shown.dedup();
    shown
}

/// What the sweep shows, a sentence each.
pub fn findings(sweep: &Sweep) -> Vec<String> {
    let mut lines = vec![best(sweep)];
    if sweep.points.len() > MOST_ROWS {
        let others = if sweep.varies_data() {
            "are the cheapest at their scale"
        } else {
            "no other beats in both time and cost"
        };
        lines.push(format!(
            "The table is shortened to the marked points and the safe ones that {others}; sweep.csv has all."
        ));
    }
    let mut counts = BTreeMap::<Flaw, usize>::new();
    sweep.points.iter().filter_map(|point| point.flaw).for_each(|flaw| *counts.entry(flaw).or_default() += 1);
    if !counts.is_empty() {
        let parts = counts.iter().rev().map(|(flaw, count)| format!("{} at {count}", flaw.phrase()));
        lines.push(format!("Of {} points, the job {}.", sweep.points.len(), parts.collect::<Vec<_>>().join(", ")));
    }
    let risky = sweep.points.iter().filter_map(|point| Some((point, point.run.as_ref()?.risks.first()?)));
    if let Some((point, risk)) = risky.min_by_key(|(point, risk)| (point.flaw != Some(Flaw::Unproven), risk.shortfall))
    {
        lines.push(format!("At {}: {}", settings(sweep, point), escape::label(&risk.message, usize::MAX)));
    }
    if is_blind(sweep) {
        lines.push("The spill figures leave out the stages that are not modelled.".to_owned());
    }
    if let Some(point) = sweep.points.iter().find(|point| point.refused.is_some()) {
        lines.push(format!("At {}: {}.", settings(sweep, point), or_blank(point.refused.as_ref())));
    }
    lines.extend(sweep.idle_axes().iter().map(|axis| format!("{} changes nothing over these values.", axis.key)));
    lines
}

fn best(sweep: &Sweep) -> String {
    if sweep.varies_data() && sweep.axes.len() == 1 {
        return growth(sweep);
    }
    let beyond = if sweep.varies_data() { " than the largest scale" } else { "" };
    let margin = format!("{:.0}% more data{beyond}", MARGIN * 100.0);
    let Some((point, run)) = sweep.best.map(|index| &sweep.points[index]).and_then(|p| Some((p, p.run.as_ref()?)))
    else {
        return format!("No point is safe to advise: none was found to hold with {margin}.");
    };
    let holds = if run.risks.is_empty() && !is_blind(sweep) {
        "Cheapest safe point"
    } else {
        "Cheapest point with no predicted failure"
    };
    if sweep.best == sweep.todays_point() {
        return format!("{holds}, tried with {margin}: the settings as they are.");
    }
    let comparable = sweep.today.as_ref().filter(|today| today.succeeds() && !sweep.varies_data());
    let change = comparable.map(|today| figures::change(today.cost(), run.cost())).filter(|text| !text.is_empty());
    let against = change.map(|change| format!(" ({} {change})", Costs::of_sweep(sweep).title()));
    format!("{holds}, tried with {margin}: {}{}.", settings(sweep, point), or_blank(against))
}

fn growth(sweep: &Sweep) -> String {
    let first = |shows: fn(&Point) -> bool| {
        let scales = sweep.points.iter().filter(|point| shows(point)).flat_map(|point| point.conf.values());
        scales.filter_map(|scale| scale.parse::<f64>().ok()).reduce(f64::min)
    };
    let spills = first(|point| point.run.as_ref().is_some_and(|run| !run.totals.memory_bytes_spilled.is_zero()));
    let fails = first(|point| matches!(point.flaw, Some(Flaw::Fails | Flaw::LosesTasks)));
    let when =
        |scale: Option<f64>| scale.map_or_else(|| "at none of these".to_owned(), |at| format!("first at scale {at}"));
    let doubt = first(|point| point.run.as_ref().is_some_and(|run| !run.risks.is_empty()));
    let doubt = doubt.map(|scale| format!(" From scale {scale}, an OOM cannot be ruled out."));
    format!("In the model, tasks spill {}, and fail {}.{}", when(spills), when(fails), or_blank(doubt))
}

fn is_blind(sweep: &Sweep) -> bool {
    sweep.points.iter().flat_map(|point| &point.run).any(|run| run.unmodelled_stages > 0)
}

fn values(sweep: &Sweep, point: &Point) -> Vec<String> {
    sweep.axes.iter().map(|axis| point.conf[&axis.key].clone()).collect()
}

fn settings(sweep: &Sweep, point: &Point) -> String {
    sweep.axes.iter().map(|axis| format!("{}={}", axis.key, point.conf[&axis.key])).collect::<Vec<_>>().join(" ")
}
