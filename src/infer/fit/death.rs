//! A replay dies where the real run did, and nowhere else.

use super::compare;
use crate::{
    Bytes, Result, engine,
    eventlog::FailureKind as Logged,
    fitted,
    infer::{
        flow::each_operator,
        stage::{Facts, add_once},
        stats::{ratio, rounded},
    },
    outcome::{Estimate, FailureKind, Verdict},
    scenario::{
        Scenario,
        format::{Count, HeapEvidence, Operator, ScenarioFile, Stage},
    },
    settings::Master,
};

/// No container is killed while the rest is fitted.
const NEVER: f64 = 1e3;
/// Replicas differ a little from the one that was replayed.
const MARGIN: f64 = 1.03;

pub struct Deaths {
    /// The most resident memory that the log shows in one container.
    resident: Bytes,
}

impl Deaths {
    pub fn new(file: &mut ScenarioFile, facts: &[Facts]) -> Self {
        file.cluster.kill_at = Some(NEVER);
        let resident = facts.iter().filter(|facts| facts.death.is_none()).map(|facts| facts.peaks.jvm_rss);
        Self { resident: resident.max().unwrap_or_default() }
    }

    /// Takes back the guesses that made a stage fail, or else gives up on its operators. Says whether it did.
    pub fn rescue(&mut self, file: &mut ScenarioFile, facts: &[Facts], estimate: &Estimate) -> bool {
        let failures = estimate.failures.iter().filter(|failure| failure.kind != FailureKind::FetchFailed);
        let failed: Vec<_> = failures.filter_map(|failure| Some(&estimate.stages[failure.stage?].name)).collect();
        let mut rescued = false;
        for compared in compare(file, facts, estimate).1 {
            if compared.facts.death.is_none() && failed.contains(&&compared.replayed.name) {
                rescued |= drop_guesses(compared.stage) || give_up(compared.stage);
            }
        }
        rescued
    }

    /// A container that lived was under the size at which it is killed, whatever the model makes of its memory.
    pub fn finish(&self, file: &mut ScenarioFile, estimate: Option<&Estimate>) {
        file.cluster.kill_at = estimate.and_then(|estimate| {
            let held = estimate.totals.peak_container_bytes.max(self.resident);
            let survived = ratio(held.0 as f64, estimate.layout.container_limit?.0 as f64) * MARGIN;
            (survived > usual_kill(estimate)).then(|| rounded(survived.min(NEVER), 3))
        });
    }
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
    let Some(index) = facts.iter().position(|facts| matches!(facts.death, Some(Logged::Heap | Logged::ContainerKill)))
    else {
        return Ok(());
    };
    let job_failed = file.observed.as_ref().is_some_and(|observed| observed.failed || observed.lower_bound);
    let (mut dying, layout) = (file.clone(), &estimate.layout);
    let kill_at = dying.cluster.kill_at.unwrap_or(usual_kill(estimate));
    let compared = compare(&mut dying, facts, estimate).1.swap_remove(index);
    let (stage, tasks) = (compared.stage, u64::from(compared.replayed.most_tasks_at_once.max(1)));
    let Some(room) = compared.replayed.least_heap_room.filter(|_| compared.replayed.failed_tasks == 0) else {
        return Ok(());
    };
    let just_over = |bytes: Bytes| Some(Bytes::mib(bytes.whole_mib() + 1).into());
    // Retries that passed had a new executor, and so nearly all of its heap.
    let evidence = (!job_failed).then(|| HeapEvidence {
        heap: Bytes::mib(layout.max_memory.whole_mib()).times(fitted::ROOM_TOLERANCE).into(),
        tasks: Count(tasks),
    });
    if facts[index].death == Some(Logged::Heap) {
        (stage.user_memory, stage.evidence) =
            (just_over(room.saturating_sub(fitted::HEAP_BASELINE) / tasks), evidence.clone());
        add_once(&mut stage.assumed, "the least user memory that explains its death; it may be much more");
    } else {
        let limit = layout.container_limit.unwrap_or(layout.container).times(kill_at * MARGIN);
        let missing = limit.saturating_sub(estimate.totals.peak_container_bytes);
        add_once(&mut stage.assumed, "the least memory outside the heap that explains its death; it may be much more");
        match facts[index].runs_python {
            true => stage.python_memory = just_over(stage.python_memory.unwrap_or_default().bytes() + missing / tasks),
            false => dying.cluster.native_memory = just_over(missing),
        }
    }
    let replay = engine::estimate(&Scenario::written_as(dying.clone(), "")?, &super::bounded(facts));
    if job_failed || replay.is_ok_and(|replay| replay.totals.outcome == Verdict::Succeeded) {
        *file = dying;
    } else {
        let compared = compare(file, facts, estimate).1.swap_remove(index);
        compared.stage.evidence = evidence.filter(|_| facts[index].death == Some(Logged::Heap));
        let name = compared.replayed.name.clone();
        file.notes
            .push(format!("{name} ran out of memory and passed when tried again, which the replay does not show"));
    }
    Ok(())
}
