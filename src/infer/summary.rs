//! What the file says of the run as a whole.

use std::collections::BTreeSet;

use super::{cache::UNKNOWN_SIZE, conf::workers, draft::Draft, evidence, stage::Inferred};
use crate::{
    Time,
    eventlog::{
        Ending, FailureKind, Observed,
        inspection::{self, BLOCK_SETTING},
    },
    location,
    scenario::format::{Count, ObservedRun, Span},
    settings::keys::DYNAMIC_MAX,
};

/// The application's name, less any path.
pub fn name(observed: &Observed) -> Option<String> {
    Some(location::folder_name(observed.app.name.as_deref()?.rsplit(['/', '\\']).next()?))
}

pub fn totals(observed: &Observed) -> ObservedRun {
    let totals = observed.totals();
    let of_memory = evidence::memory_failures(observed);
    let (starved, others): (Vec<_>, Vec<_>) =
        inspection::failures(observed).into_iter().partition(|count| of_memory.contains(&count.kind));
    // No setting lifts Spark's own limits, so they stand with the failures that memory does not cure.
    let is_limit = |kind: &FailureKind| matches!(kind, FailureKind::RowTooLarge | FailureKind::BroadcastTooLarge);
    let others = others.iter().map(|count| count.kind).chain(of_memory.iter().copied().filter(is_limit));
    ObservedRun {
        application_id: observed.app.id.clone(),
        started: observed.app.start.map(|start| start.0 / Time::millis(1).0),
        failed: observed.ending() == Ending::Failed,
        lower_bound: observed.stops_early(),
        other_failures: others.filter_map(in_words).collect(),
        tasks: Count(totals.task_ends),
        failed_tasks: Count(totals.failed_tasks),
        memory_failures: Count(starved.iter().map(|count| count.tasks.max(count.jobs + count.queries).max(1)).sum()),
        lost_executors: Count(totals.lost_executors),
        memory_spill: totals.memory_bytes_spilled.into(),
        disk_spill: totals.disk_bytes_spilled.into(),
        cached_memory: totals.cached_memory_bytes.map(Into::into),
        evicted_blocks: totals.evicted_blocks.map(Count),
        duration: Span(totals.duration),
        gc_time: Span(totals.gc_time),
        state_growth: None,
    }
}

fn in_words(kind: FailureKind) -> Option<String> {
    Some(toml::Value::try_from(kind).ok()?.as_str()?.replace('_', " "))
}

/// What a reader of the file should know before trusting it.
pub fn notes(draft: &Draft<'_>, stages: &[Inferred]) -> Vec<String> {
    let observed = draft.observed;
    let streaming = "the log does not size its streaming state, which may take much of the heap";
    let mixed = "the run had executors of several sizes; all are modelled as the commonest";
    let capped = "the cluster granted fewer executors than the job could use, so maxExecutors is set to what it had";
    let python = "the memory of Python workers is a guess; spark.executor.processTreeMetrics.enabled=true would log it";
    let lacks_python = stages.iter().any(|stage| stage.facts.runs_python && stage.facts.peaks.python_rss.is_zero());
    let holds = || draft.job.stages.iter().filter_map(|stage| stage.holds.as_ref());
    let has_state = holds().any(|holds| holds.state.or(holds.native_state).is_some());
    let mut notes = observed.warnings();
    notes.extend((observed.app.streaming && !has_state).then(|| streaming.to_owned()));
    notes.extend(has_mixed_executors(observed).then(|| mixed.to_owned()));
    notes.extend(was_capped(draft).then(|| capped.to_owned()));
    notes.extend(lacks_python.then(|| python.to_owned()));
    notes.extend(cache_note(draft));
    notes
}

fn has_mixed_executors(observed: &Observed) -> bool {
    let profiles: BTreeSet<_> = observed.stages.iter().map(|stage| stage.profile).collect();
    let sizes: BTreeSet<_> = workers(observed).filter_map(|executor| executor.cores).collect();
    profiles.len() > 1 || sizes.len() > 1
}

/// Whether the file's bound on executors is not the run's own.
fn was_capped(draft: &Draft<'_>) -> bool {
    let Some(dynamic) = draft.settings.dynamic_allocation else { return false };
    let key = DYNAMIC_MAX.name;
    draft.conf.get(key).is_some() && draft.observed.property(key) != Some(&dynamic.max.to_string())
}

fn cache_note(draft: &Draft<'_>) -> Option<String> {
    let mut unknown = draft.job.data.iter().filter(|data| data.assumed.0.iter().any(|what| what == UNKNOWN_SIZE));
    let first = &unknown.next()?.name;
    let more = match unknown.count() {
        0 => String::new(),
        count => format!(" and of {count} more"),
    };
    Some(format!(
        "the size of {first}{more} is unknown: pass the Storage tab's figure as --set data.{first}.cache.size=SIZE, \
         or run the job with {BLOCK_SETTING}"
    ))
}
