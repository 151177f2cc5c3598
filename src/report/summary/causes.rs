//! Why a stage spills, in Spark's terms.

use super::{
    Finding,
    levers::{all_of, any_of},
    stages,
};
use crate::{
    Bytes,
    diagnosis::{Cause, Reason, SpillDiagnosis},
    outcome::Shortage,
    report::words::{self, counted, figure, percent, thousands},
    study::Forecast,
};

/// The causes for the `most` stages that spill most.
pub(crate) fn of_worst_spills(forecast: &Forecast, most: usize) -> Vec<Finding> {
    forecast.diagnosis.spills.iter().take(most).map(|spill| finding(forecast, spill)).collect()
}

/// The job's spill, and the main causes in the stage that spills most. Skew comes first, since no setting fixes it.
pub(crate) fn in_brief(forecast: &Forecast) -> Option<String> {
    const MOST_CAUSES: usize = 2;
    let spill = forecast.diagnosis.spills.first()?;
    let (stage, largest) = (&forecast.estimate.stages[spill.stage], spill.tasks.max.bytes);
    let mut causes: Vec<_> = spill.causes.iter().map(|reason| &reason.cause).collect();
    causes.sort_by_key(|cause| !matches!(cause, Cause::Skew { .. }));
    let causes = causes.into_iter().filter_map(|cause| match cause {
        Cause::Skew { hot_key_share: 0.0 } => Some(format!("Data skew: its largest task needs {largest}.")),
        Cause::Skew { hot_key_share } => Some(format!(
            "Data skew: one hot key holds {} of its input, and its task needs {largest}.",
            percent(*hot_key_share)
        )),
        Cause::Shortage => Some(format!("Too little memory: {}.", need(spill))),
        Cause::Cache { protected, .. } => Some(format!("Cached blocks hold {protected} that its tasks cannot use.")),
        Cause::FixedRegions { .. } => Some("The legacy memory manager cannot lend it the cache's memory.".to_owned()),
        Cause::Threshold => Some("A spill threshold forces it.".to_owned()),
        Cause::SharedCap { .. } | Cause::Race => None,
    });
    let (name, total) = (words::name(&stage.name), forecast.estimate.totals.memory_bytes_spilled);
    let lead = match stage.memory_bytes_spilled {
        Bytes::ZERO => format!("The job spills in “{name}”."),
        own if own == total => format!("The job spills {total}, all in “{name}”."),
        own => format!("The job spills {total}, {own} of it in “{name}”."),
    };
    Some([lead].into_iter().chain(causes.take(MOST_CAUSES)).collect::<Vec<_>>().join(" "))
}

/// The refused request in a sentence.
pub(super) fn request(shortage: &Shortage) -> String {
    let Shortage { operator, asked, held, cap, active_tasks, .. } = shortage;
    let active = counted(*active_tasks, "task");
    format!("the {operator} asked for {asked} when its task had {held}; with {active} running, a task's limit is {cap}")
}

fn finding(forecast: &Forecast, spill: &SpillDiagnosis) -> Finding {
    let (stage, name) = (&forecast.estimate.stages[spill.stage], stages::described(forecast, spill.stage));
    let share = format!("{} of {}", thousands(stage.spilling_tasks), counted(stage.tasks, "task"));
    let typically =
        if spill.request.asked.is_zero() { String::new() } else { format!(" typically, {}.", request(&spill.request)) };
    Finding {
        headline: format!("Why {name} spills ({share}):{typically}"),
        details: spill.causes.iter().map(|reason| sentence(forecast, spill, reason)).collect(),
    }
}

fn sentence(forecast: &Forecast, spill: &SpillDiagnosis, reason: &Reason) -> String {
    let (less, more) = (all_of(&reason.less_demand), any_of(&reason.more_room));
    match &reason.cause {
        Cause::Threshold => format!("A threshold forces it, whatever memory is free: {more}."),
        Cause::Shortage => {
            format!("Too little memory: {}. For smaller tasks, {less}; for more memory per task, {more}.", need(spill))
        }
        Cause::Skew { hot_key_share: 0.0 } => {
            format!("Skew: {}. To fix it, {less}, or {more}.", largest(forecast, spill))
        }
        Cause::Skew { hot_key_share } => format!(
            "Skew: one hot key holds {} of its input, so {}. More partitions do not split a key: salt it.",
            percent(*hot_key_share),
            largest(forecast, spill)
        ),
        Cause::Cache { protected, cap_without } => format!(
            "Cache: {protected} of cached blocks are safe from eviction; without them a task would get \
             {cap_without}. To free it, {more} or {less}."
        ),
        Cause::FixedRegions { execution, storage } => format!(
            "Legacy manager: execution has {execution} and cannot borrow from the {storage} set aside for the cache. \
             To give it more, {more}."
        ),
        Cause::SharedCap { operators } => {
            let kinds = operators.chunk_by(|a, b| a == b).map(|same| counted(same.len(), same[0]));
            let kinds = words::list(kinds, usize::MAX);
            format!("Several operators: {kinds} share each task's memory, and make each other spill.")
        }
        Cause::Race => format!(
            "Contention: the task was below its limit, but other tasks held {}, and no task can make another spill.",
            spill.request.held_by_others
        ),
    }
}

fn need(spill: &SpillDiagnosis) -> String {
    let (median, max, cap) = (spill.tasks.median.bytes, spill.tasks.max.bytes, spill.request.cap);
    if median > cap {
        format!("the median task needs {median} and gets {cap}")
    } else if max > cap && !spill.tasks.is_skewed() {
        format!("the larger tasks need up to {max} and get {cap}")
    } else {
        format!("the median task needs {median}, too near its limit of {cap} to get it all")
    }
}

fn largest(forecast: &Forecast, spill: &SpillDiagnosis) -> String {
    let (median, max) = (spill.tasks.median.bytes, spill.tasks.max.bytes);
    let times = match median {
        Bytes::ZERO => "while most need nothing".to_owned(),
        _ => format!("{} times the median", figure(max.0 as f64 / median.0 as f64)),
    };
    format!(
        "the largest task needs {max}, {times}, and the longest runs {}",
        forecast.estimate.stages[spill.stage].longest_task
    )
}
