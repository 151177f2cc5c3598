//! A replay dies where the real run did, and nowhere else.

use rustc_hash::FxHashSet;

use super::{Import, replay::Trial};
use crate::{
    Bytes, Result,
    eventlog::FailureKind as Logged,
    fitted::{
        self,
        holders::{NOTABLE, RETREAT},
        import::REPLICA_MARGIN,
    },
    infer::{
        facts::Facts,
        stats::{ratio, rounded},
    },
    outcome::{Estimate, FailureKind, Verdict},
    scenario::{
        format::Size,
        job::{Job, Operator, StageId},
    },
    settings::Master,
};

/// No container reaches this many times its size.
const NEVER: f64 = 1e3;

/// No container is killed while the rest is fitted.
pub fn spare_containers(job: &mut Job) {
    job.cluster.kill_at = Some(NEVER);
}

/// Takes back the guesses that made a stage fail, or else gives up on its operators. Says whether it did.
pub fn rescue(job: &mut Job, facts: &[Facts], replay: &Trial) -> bool {
    let failures = replay.estimate.failures.iter().filter(|failure| failure.kind != FailureKind::FetchFailed);
    let is_on_driver = |kind| matches!(kind, FailureKind::DriverOutOfMemory | FailureKind::ResultTooLarge);
    let (on_driver, in_tasks): (Vec<_>, Vec<_>) = failures.partition(|failure| is_on_driver(failure.kind));
    let failed: FxHashSet<_> = in_tasks.iter().filter_map(|failure| failure.stage).collect();
    let mut rescued = false;
    // The real driver got as far as the log goes.
    if let Some(failure) = on_driver.first() {
        let held: Bytes = failure.holders.iter().map(|(_, bytes)| *bytes).sum();
        let usage = job.cluster.driver_usage.unwrap_or(1.0) * ratio(failure.limit.0 as f64, held.0 as f64) * RETREAT;
        job.cluster.driver_usage = Some(rounded(usage, 2));
        rescued = true;
    }
    for (id, facts) in job.stage_ids().zip(facts) {
        if facts.death.is_none() && failed.contains(&replay.place(id)) {
            rescued |= shrink_holders(job, id) || drop_guesses(job, id) || give_up(job, id);
        }
    }
    rescued
}

/// A container that lived was under the size at which it is killed, whatever the model makes of its memory.
/// Gives that size over the container's, if it is above the usual.
pub fn kill_threshold(facts: &[Facts], estimate: &Estimate) -> Option<f64> {
    let resident = facts.iter().filter(|facts| facts.death.is_none()).map(|facts| facts.peaks.jvm_rss);
    let held = resident.fold(estimate.totals.peak_container_bytes, Bytes::max);
    let survived = ratio(held.0 as f64, estimate.layout.container_limit?.0 as f64) * REPLICA_MARGIN;
    (survived > usual_kill(estimate)).then(|| rounded(survived.min(NEVER), 3))
}

fn usual_kill(estimate: &Estimate) -> f64 {
    if estimate.settings.master == Master::Yarn { fitted::YARN_KILL_AT } else { 1.0 }
}

/// Says whether any holder of the stage was large enough to be the cause.
fn shrink_holders(job: &mut Job, id: StageId) -> bool {
    let Some(holds) = &mut job[id].holds else { return false };
    let mut shrunk = false;
    for (key, figure) in holds.figures() {
        let is_per_item = matches!(key, "decoded_row" | "array_length");
        let least = if is_per_item { fitted::LARGEST_SMALL_ROW } else { NOTABLE.0 as f64 };
        if let Some(figure) = figure.as_mut().filter(|figure| figure.likely.0 > least) {
            figure.likely = Size(rounded(figure.likely.0 * RETREAT, 3));
            figure.min = figure.min.filter(|min| min.0 <= figure.likely.0);
            shrunk = true;
        }
    }
    shrunk
}

fn drop_guesses(job: &mut Job, id: StageId) -> bool {
    let stage = &mut job[id];
    let writers =
        stage.output.take().is_some() | stage.holds.as_mut().and_then(|holds| holds.open_columns.take()).is_some();
    writers | stage.python_memory.take().is_some() | stage.python.take().is_some()
}

/// Leaves a stage only its inputs, side by side.
fn give_up(job: &mut Job, id: StageId) -> bool {
    job[id].unmodelled.add("its operators, which fail in the model but did not in the real run");
    let mut inputs = job.tree(job[id].root);
    let had_operators = inputs.iter().any(|id| !job[*id].inputs().is_empty() && !matches!(job[*id], Operator::Zip(_)));
    let broadcasts: FxHashSet<_> =
        inputs.iter().filter(|id| job[**id].is_broadcast_join()).map(|id| job[*id].inputs()[1]).collect();
    inputs.retain(|id| job[*id].inputs().is_empty() && !broadcasts.contains(id));
    // A file lists scans first.
    inputs.sort_by_key(|id| matches!(job[*id], Operator::Read(_)));
    if let Some(root) = inputs.into_iter().reduce(|first, next| job.add(Operator::Zip([first, next]))) {
        job[id].root = root;
    }
    had_operators
}

/// Gives the first stage that died of memory which Spark does not manage the least that would kill it.
pub fn reproduce(Import { job, head, facts, .. }: &mut Import, replay: &Trial) -> Result<()> {
    let is_unmanaged = |id: &StageId| matches!(facts[*id].death, Some(Logged::Heap | Logged::ContainerKill));
    let Some(id) = job.stage_ids().find(is_unmanaged) else { return Ok(()) };
    let job_failed = head.observed.as_ref().is_some_and(|observed| observed.failed || observed.lower_bound);
    let (estimate, mut dying) = (&replay.estimate, job.clone());
    let kill_at = job.cluster.kill_at.unwrap_or(usual_kill(estimate));
    let (stage, replayed) = (&mut dying[id], &estimate.stages[replay.place(id)]);
    let Some(room) = replayed.least_heap_room.filter(|_| replayed.failed_tasks == 0) else { return Ok(()) };
    let tasks = u64::from(replayed.most_tasks_at_once.max(1));

    let died_of_heap = facts[id].death == Some(Logged::Heap);
    if died_of_heap {
        stage.user_memory = Some(just_over(room.saturating_sub(fitted::HEAP_BASELINE) / tasks));
        stage.assumed.add("the least user memory that explains the OOM (it may be much more)");
    } else {
        let limit =
            estimate.layout.container_limit.unwrap_or(estimate.layout.container).times(kill_at * REPLICA_MARGIN);
        let missing = limit.saturating_sub(estimate.totals.peak_container_bytes);
        stage.assumed.add("the least memory outside the heap that explains the kill (it may be much more)");
        if facts[id].runs_python {
            stage.python_memory = Some(just_over(stage.python_memory.unwrap_or_default().bytes() + missing / tasks));
        } else {
            dying.cluster.native_memory = Some(just_over(missing));
        }
    }

    // A job that passed in the end must still pass.
    let passes = |replay: Trial| replay.estimate.totals.outcome == Verdict::Succeeded;
    if job_failed || Trial::of(&mut dying, facts, None)?.is_ok_and(passes) {
        *job = dying;
    } else {
        let name = &job[id].name;
        head.notes
            .push(format!("{name} ran out of memory and passed when tried again, which the replay does not show"));
    }
    Ok(())
}

fn just_over(bytes: Bytes) -> Size {
    Bytes::mib(bytes.whole_mib() + 1).into()
}
