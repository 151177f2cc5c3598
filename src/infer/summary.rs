//! What the file says of the run as a whole.

use std::collections::BTreeSet;

use super::{cache::UNKNOWN_SIZE, draft::Draft, stage::Inferred};
use crate::{
    Bytes, Time,
    eventlog::{FailureKind, JobResult, Observed, TaskEnd, inspection::BLOCK_SETTING},
    files,
    scenario::format::{Count, Evidence, ObservedRun, Span},
};

/// The application's name, less any path.
pub fn name(observed: &Observed) -> Option<String> {
    Some(files::folder_name(observed.app.name.as_deref()?.rsplit(['/', '\\']).next()?))
}

pub fn totals(observed: &Observed) -> ObservedRun {
    let totals = observed.totals();
    let (mut memory_failures, mut others) = (0, BTreeSet::new());
    for task in observed.stages.iter().flat_map(|stage| stage.tasks.iter()) {
        match task.end {
            TaskEnd::Failed(kind) if kind.is_memory() => memory_failures += 1,
            TaskEnd::Failed(kind) if kind.is_failure() => drop(others.insert(kind)),
            _ => {}
        }
    }
    let failed = |job: &crate::eventlog::Job| matches!(&job.result, JobResult::Failed(why) if why.kind.is_failure());
    let unfinished = observed.jobs.iter().any(|job| job.result == JobResult::Unfinished);
    ObservedRun {
        started: observed.app.start.map(|start| start.0 / Time::millis(1).0),
        failed: !totals.succeeded(),
        lower_bound: observed.jobs.last().is_some_and(failed) || unfinished || !observed.is_complete(),
        other_failures: others.into_iter().filter_map(in_words).collect(),
        tasks: Count(totals.task_ends),
        failed_tasks: Count(totals.failed_tasks),
        memory_failures: Count(memory_failures),
        lost_executors: Count(totals.lost_executors),
        memory_spill: totals.memory_bytes_spilled.into(),
        disk_spill: totals.disk_bytes_spilled.into(),
        cached_memory: totals.cached_memory_bytes.map(Into::into),
        evicted_blocks: totals.evicted_blocks.map(Count),
        duration: Span(totals.duration),
        gc_time: Span(totals.gc_time),
    }
}

fn in_words(kind: FailureKind) -> Option<String> {
    Some(toml::Value::try_from(kind).ok()?.as_str()?.replace('_', " "))
}

/// Python workers and a raised overhead both say that the job needs memory outside the heap, but not how much.
pub fn evidence(draft: &Draft<'_>, stages: &[Inferred]) -> Evidence {
    let (layout, settings) = (&draft.layout, &draft.settings);
    let is_raised = layout.overhead > Bytes::mib(384).max(layout.heap.times(0.1));
    let in_doubt = is_raised || stages.iter().any(|stage| stage.facts.runs_python);
    let was_killed = stages.iter().any(|stage| stage.facts.death == Some(FailureKind::ContainerKill));
    match layout.container_limit.map(|_| layout.container).filter(|_| in_doubt && !was_killed) {
        Some(limit) => Evidence {
            overhead: Some(limit.saturating_sub(layout.heap + settings.off_heap).into()),
            slots: Some(Count(layout.slots.into())),
        },
        None => Evidence::default(),
    }
}

pub fn notes(draft: &Draft<'_>, stages: &[Inferred]) -> Vec<String> {
    let observed = draft.observed;
    let mut notes = observed.warnings();
    let mut note = |holds: bool, text: &str| notes.extend(holds.then(|| text.to_owned()));
    note(observed.app.streaming, "streaming state is not modelled, and may take much of the heap");
    let results: Bytes = observed
        .stages
        .iter()
        .map(|stage| stage.tasks.iter().map(|task| task.result_size).sum())
        .max()
        .unwrap_or_default();
    let on_driver =
        |job: &crate::eventlog::Job| matches!(&job.result, JobResult::Failed(why) if why.kind == FailureKind::Driver);
    let collects = results > Bytes::mib(256) || observed.jobs.iter().any(on_driver);
    note(collects, &format!("the driver's heap is not modelled, and one stage sent it {results}"));
    let profiles: BTreeSet<_> = observed.stages.iter().map(|stage| stage.profile).collect();
    let sizes: BTreeSet<_> = super::conf::workers(observed).filter_map(|executor| executor.cores).collect();
    note(
        profiles.len() > 1 || sizes.len() > 1,
        "the run had executors of several sizes; all are modelled as the commonest",
    );
    let is_capped = draft.settings.dynamic_allocation.is_some_and(|dynamic| {
        let key = crate::settings::keys::DYNAMIC_MAX.name;
        draft.conf.get(key).is_some() && observed.property(key) != Some(&dynamic.max.to_string())
    });
    note(
        is_capped,
        "the cluster granted fewer executors than the job could use, so maxExecutors is set to what it had",
    );
    let is_blind = stages.iter().any(|stage| stage.facts.runs_python && stage.stage.python_memory.is_none());
    note(
        is_blind,
        "the memory of Python workers is unknown; spark.executor.processTreeMetrics.enabled=true would log it",
    );
    let unknown: Vec<_> =
        draft.data.iter().filter(|(_, data)| data.assumed.0.iter().any(|what| what == UNKNOWN_SIZE)).collect();
    if let [(first, _), rest @ ..] = &unknown[..] {
        let more = if rest.is_empty() { String::new() } else { format!(" and of {} more", rest.len()) };
        notes.push(format!(
            "the size of {first}{more} is unknown: pass the Storage tab's figure as --set data.{first}.cache.size=SIZE, \
             or run the job with {BLOCK_SETTING}"
        ));
    }
    notes
}
