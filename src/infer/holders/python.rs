//! A stage's Python workers: their kind, the rows that they are sent, and their largest group.

use super::{figure, rows_into};
use crate::{
    Bytes,
    eventlog::{Metric, PlanNode},
    fitted::{self, holders::NOTABLE},
    infer::{draft::Draft, facts::Facts, log::StageLog, sql::role::runs_python, stats},
    scenario::{
        format::{Holds, Python},
        job::Stage,
    },
};

pub fn add(draft: &Draft<'_>, log: &StageLog<'_>, facts: &Facts, stage: &mut Stage, holds: &mut Holds) {
    if !facts.runs_python {
        return;
    }
    let uses_arrow = |node: &&&PlanNode| runs_python(node) && !node.operator().starts_with("BatchEval");
    let arrow = log.nodes.iter().find(uses_arrow);
    let sent = arrow.and_then(|node| log.run.metric(node, Metric::PythonSent)).unwrap_or_default();
    let rows = arrow.and_then(|node| rows_into(&log.run, node)).map_or(0.0, |rows| stats::sum(&rows));
    let each = stats::ratio(stats::sum(&sent), rows);
    stage.python = Some(match arrow {
        Some(_) => Python::Pandas,
        None if log.spills_in_python() => Python::Aggregating,
        None => Python::Plain,
    });
    stage.python_row_size = (each > 0.0).then(|| stats::row_size(each));

    let workers = f64::from(draft.layout.slots).min(log.run.planned() as f64);
    let resident = facts.peaks.python_rss.0 as f64;
    let takes_groups =
        arrow.is_some_and(|node| ["Groups", "Aggregate", "Window"].iter().any(|it| node.operator().contains(it)));
    let group =
        if takes_groups { stats::sum(&sent) * hot_share(draft, stage) * fitted::PANDAS_BATCH_COPIES } else { 0.0 };
    if group > NOTABLE.0 as f64 {
        // What the function makes of its group shows only in samples.
        let sampled = resident - workers * fitted::PANDAS_WORKER.0 as f64;
        holds.python_group =
            Some(figure(group / fitted::PANDAS_BATCH_COPIES, if sampled > 0.0 { sampled } else { group }, None));
    } else if resident > 0.0 {
        let settings = &log.settings.all;
        let batch =
            (each * settings.arrow_batch_rows as f64).min(settings.arrow_batch_bytes.0 as f64).min(stats::max(&sent));
        let own = (resident / workers - batch * fitted::PANDAS_BATCH_COPIES).max(fitted::PYTHON_WORKER.0 as f64);
        stage.python_memory = Some(Bytes::mib(own.min(resident / workers) as u64 >> 20).into());
    }
}

/// The share of a stage's shuffled rows that stands out in one partition.
fn hot_share(draft: &Draft<'_>, stage: &Stage) -> f64 {
    let shares = draft.job.sources(stage.root).filter_map(|data| draft.job[data].skew.as_ref()).map(|skew| {
        let sizes: Vec<_> = skew.sizes.iter().map(|size| size.0).collect();
        let listed = if sizes.is_empty() {
            0.0
        } else {
            stats::ratio(stats::max(&sizes) - stats::median(&sizes), stats::sum(&sizes))
        };
        skew.hot_keys.iter().map(|key| key.share.0).fold(listed, f64::max)
    });
    shares.fold(0.0, f64::max)
}
