//! Sizes what stages hold outside Spark's pools from what a default log shows. A figure that the log lacks gives an
//! open bound.

mod groups;
mod python;
mod reading;
mod state;

pub use state::Stores;

use super::{draft::Draft, facts::Facts, log::StageLog, run::LoggedRun, sql::role::inputs, stats};
use crate::{
    Bytes,
    eventlog::{Metric, PlanNode},
    fitted::{self, holders::NOTABLE},
    scenario::{
        format::{Count, Figure, Holds, Size},
        job::{Job, Stage, StageId},
    },
};

/// Spark 3.2 and later keep so many files open instead of sorting by partition.
pub const CONCURRENT_WRITERS: &str = "spark.sql.maxConcurrentOutputFileWriters";
const COLLECTING_ACTIONS: [&str; 6] = ["collect", "toPandas", "toArrow", "take", "head", "tail"];

/// What earlier stages tell about later ones.
#[derive(Default)]
pub struct Holders {
    partial_groups: groups::Partials,
    pub stores: Stores,
}

/// Gives `stage`, which will be the job's stage `id`, its holders.
pub fn add(draft: &mut Draft<'_>, log: &StageLog<'_>, id: StageId, facts: &Facts, stage: &mut Stage) {
    let mut holds =
        Holds { array_length: array_length(log), open_columns: open_columns(draft, log), ..Holds::default() };
    reading::add(draft, log, &mut holds);
    groups::add(draft, log, id, &mut holds);
    draft.holders.stores.add(log, &mut holds);
    python::add(draft, log, facts, stage, &mut holds);
    results(&log.run, &mut holds);
    stage.holds = (holds != Holds::default()).then_some(holds);
}

/// What is collected for a broadcast is counted with that broadcast.
pub fn leave_out_broadcasts(job: &mut Job) {
    for holds in job.stages.iter_mut().filter(|stage| stage.collect.is_some()).filter_map(|stage| stage.holds.as_mut())
    {
        holds.results = None;
        holds.results_as_objects = None;
    }
}

/// A figure with three digits.
fn figure(min: f64, likely: f64, max: Option<f64>) -> Figure {
    let size = |bytes: f64| Size(stats::rounded(bytes, 3));
    Figure {
        likely: size(likely),
        min: (min > 0.0).then(|| size(min.min(likely))),
        max: max.map(|max| size(max.max(likely))),
        known: None,
    }
}

/// The log shows only the mean length in each task. One array may have nearly all of that task's elements.
fn array_length(log: &StageLog<'_>) -> Option<Figure> {
    let of_node = |node: &&PlanNode| {
        let (made, read) = (log.run.metric(node, Metric::OutputRows)?, rows_into(&log.run, node)?);
        let mean = made.iter().zip(read).map(|(made, read)| stats::ratio(*made, read)).fold(0.0, f64::max);
        let most = stats::max(&made);
        (most * fitted::holders::ARRAY_ELEMENT.likely > NOTABLE.0 as f64).then(|| figure(mean, mean, Some(most)))
    };
    let generators = log.nodes.iter().filter(|node| node.operator() == "Generate");
    generators.filter_map(of_node).max_by(|a, b| a.likely.0.total_cmp(&b.likely.0))
}

/// The rows that enter a node in each task.
fn rows_into(run: &LoggedRun<'_>, node: &PlanNode) -> Option<Vec<f64>> {
    super::sql::rows_by_task(run, inputs(node).next()?)
}

/// A task that writes several partitions at once has a file open for each.
fn open_columns(draft: &Draft<'_>, log: &StageLog<'_>) -> Option<Count> {
    let (observed, plan) = (draft.observed, log.plan.as_ref().filter(|plan| !plan.writes_root)?);
    let set = observed.sql_of(log.run.stage()).and_then(|query| query.properties.get(CONCURRENT_WRITERS));
    let most: u64 = set.map(String::as_str).or(observed.property(CONCURRENT_WRITERS))?.trim().parse().ok()?;
    let command = plan.plan.root.walk().find(|node| node.metric_id(Metric::DynamicPartitions).is_some())?;
    let columns = command.description.rsplit_once('[')?.1.split(',').count() as u64;
    Some(Count(most.min(observed.last_on_driver(command, Metric::DynamicPartitions)?) * columns))
        .filter(|count| count.0 > 0)
}

/// Results that are reduced as they arrive never lie on the driver together.
fn results(run: &LoggedRun<'_>, holds: &mut Holds) {
    let (stage, sent) =
        (run.stage(), Bytes(run.total(|task| task.result_size.saturating_sub(fitted::EMPTY_RESULT).0) as u64));
    let collects = COLLECTING_ACTIONS.iter().any(|action| stage.name.starts_with(action));
    if collects && !stage.writes_shuffle && sent.times(fitted::holders::RESULT_OBJECTS.likely) > NOTABLE {
        let in_python =
            stage.name.contains(".py:") || ["Python", "Pandas", "Arrow"].iter().any(|it| stage.name.contains(it));
        holds.results = Some(sent.into());
        holds.results_as_objects = (!in_python).then_some(true);
    }
}
