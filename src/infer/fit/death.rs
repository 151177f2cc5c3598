//! A replay dies where the real run did, and nowhere else.

use rustc_hash::FxHashSet;

use super::replay::{compare, replay};
use crate::{
    Bytes, Result,
    eventlog::FailureKind as Logged,
    fitted,
    infer::{
        edit::{add_once, each_operator},
        facts::Facts,
        stats::{ratio, rounded},
    },
    outcome::{Estimate, FailureKind, Verdict},
    scenario::format::{Count, HeapEvidence, Operator, ScenarioFile, Size, Stage},
    settings::Master,
};

/// No container reaches this many times its size.
const NEVER: f64 = 1e3;
/// Replicas differ a little from the one that was replayed.
const MARGIN: f64 = 1.03;

/// No container is killed while the rest is fitted.
pub fn spare_containers(file: &mut ScenarioFile) {
    file.cluster.kill_at = Some(NEVER);
}

/// Takes back the guesses that made a stage fail, or else gives up on its operators. Says whether it did.
pub fn rescue(file: &mut ScenarioFile, facts: &[Facts], estimate: &Estimate) -> bool {
    let failures = estimate.failures.iter().filter(|failure| failure.kind != FailureKind::FetchFailed);
    let failed: FxHashSet<_> = failures.filter_map(|failure| Some(&estimate.stages[failure.stage?].name)).collect();
    if failed.is_empty() {
        return false;
    }
    let mut rescued = false;
    for compared in compare(file, facts, estimate).1 {
        if compared.facts.death.is_none() && failed.contains(&compared.replayed.name) {
            rescued |= drop_guesses(compared.stage) || give_up(compared.stage);
        }
    }
    rescued
}

/// A container that lived was under the size at which it is killed, whatever the model makes of its memory.
/// Gives that size over the container's, if it is above the usual.
pub fn kill_threshold(facts: &[Facts], estimate: &Estimate) -> Option<f64> {
    let resident = facts.iter().filter(|facts| facts.death.is_none()).map(|facts| facts.peaks.jvm_rss);
    let held = resident.fold(estimate.totals.peak_container_bytes, Bytes::max);
    let survived = ratio(held.0 as f64, estimate.layout.container_limit?.0 as f64) * MARGIN;
    (survived > usual_kill(estimate)).then(|| rounded(survived.min(NEVER), 3))
}

fn usual_kill(estimate: &Estimate) -> f64 {
    if estimate.settings.master == Master::Yarn { fitted::YARN_KILL_AT } else { 1.0 }
}

fn drop_guesses(stage: &mut Stage) -> bool {
    let mut dropped = stage.output.take().is_some() | stage.python_memory.take().is_some();
    each_operator(&mut stage.operators, &mut |operator| {
        if let Operator::ObjectAggregate(aggregate) = operator {
            dropped |= aggregate.value_size.take().is_some();
        }
    });
    dropped
}

fn give_up(stage: &mut Stage) -> bool {
    add_once(&mut stage.unmodelled, "its operators, which fail in the model but did not in the real run");
    !std::mem::take(&mut stage.operators).is_empty()
}

/// Gives the first stage that died of memory which Spark does not manage the least that would kill it.
pub fn reproduce(file: &mut ScenarioFile, facts: &[Facts], estimate: &Estimate) -> Result<()> {
    let is_unmanaged = |facts: &Facts| matches!(facts.death, Some(Logged::Heap | Logged::ContainerKill));
    let Some(index) = facts.iter().position(is_unmanaged) else { return Ok(()) };
    let job_failed = file.observed.as_ref().is_some_and(|observed| observed.failed || observed.lower_bound);
    let mut dying = file.clone();
    let kill_at = dying.cluster.kill_at.unwrap_or(usual_kill(estimate));
    let compared = compare(&mut dying, facts, estimate).1.swap_remove(index);
    let (stage, replayed) = (compared.stage, compared.replayed);
    let Some(room) = replayed.least_heap_room.filter(|_| replayed.failed_tasks == 0) else { return Ok(()) };
    let tasks = u64::from(replayed.most_tasks_at_once.max(1));

    let died_of_heap = facts[index].death == Some(Logged::Heap);
    let evidence = (died_of_heap && !job_failed).then(|| retry_evidence(estimate, tasks));
    if died_of_heap {
        stage.user_memory = Some(just_over(room.saturating_sub(fitted::HEAP_BASELINE) / tasks));
        stage.evidence = evidence.clone();
        add_once(&mut stage.assumed, "the least user memory that explains its death; it may be much more");
    } else {
        let limit = estimate.layout.container_limit.unwrap_or(estimate.layout.container).times(kill_at * MARGIN);
        let missing = limit.saturating_sub(estimate.totals.peak_container_bytes);
        add_once(&mut stage.assumed, "the least memory outside the heap that explains its death; it may be much more");
        if facts[index].runs_python {
            stage.python_memory = Some(just_over(stage.python_memory.unwrap_or_default().bytes() + missing / tasks));
        } else {
            dying.cluster.native_memory = Some(just_over(missing));
        }
    }

    // A job that passed in the end must still pass.
    if job_failed || replay(&mut dying, facts, None)?.is_some_and(|run| run.totals.outcome == Verdict::Succeeded) {
        *file = dying;
    } else {
        let compared = compare(file, facts, estimate).1.swap_remove(index);
        compared.stage.evidence = evidence;
        let name = compared.replayed.name.clone();
        file.notes
            .push(format!("{name} ran out of memory and passed when tried again, which the replay does not show"));
    }
    Ok(())
}

/// Retries that passed had a new executor, and so nearly all of its heap.
fn retry_evidence(estimate: &Estimate, tasks: u64) -> HeapEvidence {
    let heap = Bytes::mib(estimate.layout.max_memory.whole_mib()).times(fitted::ROOM_TOLERANCE);
    HeapEvidence { heap: heap.into(), tasks: Count(tasks) }
}

fn just_over(bytes: Bytes) -> Size {
    Bytes::mib(bytes.whole_mib() + 1).into()
}
