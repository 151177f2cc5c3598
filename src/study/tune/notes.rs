//! What a reader must know besides the advice: what limits trust in it, and what it leaves undone.

use super::{Advice, Finding, Tuning, knobs, search::Found};
use crate::{
    Bytes, Result,
    diagnosis::Cause,
    engine::LEAST_MEMORY_PER_CORE,
    outcome::{CostUnit, Estimate, Fidelity, Risk},
    settings::{Key, keys},
    study::{Goal, subject::unless_refused},
};

/// A saving that the evidence does not allow is told from this share of the cost.
const NOTABLE_SAVING: f64 = 0.05;

/// What limits the trust that any advice for this job deserves.
pub(super) fn caveats(tuning: &Tuning<'_>, fidelity: Option<&Fidelity>) -> Vec<String> {
    let (stages, file) = (&tuning.today.stages, &tuning.subject.scenario.file);
    let unmodelled = stages.iter().filter(|stage| stage.unmodelled).count();
    let blind = (unmodelled > 0).then(|| {
        format!("Spill is unknown in {unmodelled} of {} stages, whose operators are not modelled.", stages.len())
    });
    let slow = fidelity.filter(|fidelity| !fidelity.time_is_good() && !fidelity.lower_bound).map(|fidelity| {
        format!("The replay's time is {:.0}% off the real run's, so costs are rough.", fidelity.duration_error * 100.0)
    });
    let of_scenario = file.notes.iter().map(|note| format!("About this job: {}.", note.trim_end_matches('.')));
    [blind, slow].into_iter().flatten().chain(of_scenario).chain(file.history.learnt.iter().cloned()).collect()
}

/// What the reader must know to act on safe settings, under which the job runs as `after`.
pub(super) fn remarks(
    tuning: &Tuning<'_>,
    found: &Found,
    advice: &Advice,
    after: &Estimate,
    with_margin: &[Risk],
) -> Result<Vec<String>> {
    let is_set_by_job = |name: &&String| Key::named(name).is_some_and(|key| tuning.subject.set_by_job(key).is_some());
    let in_code = found.conf.keys().filter(is_set_by_job);
    let mut remarks: Vec<_> = in_code
        .map(|name| format!("The job sets {name} in its own code, which wins over a flag. Change it there."))
        .collect();
    let is_new = |risk: &&Risk| advice.after.is_whole() && after.risks.iter().all(|known| known.kind != risk.kind);
    let margin = tuning.options.margin * 100.0;
    let only_with_margin = with_margin.iter().find(is_new);
    remarks.extend(
        only_with_margin
            .map(|risk| format!("With {margin:.0}% more data an OOM cannot be ruled out: {}", risk.message)),
    );
    remarks.extend(against_diagnosis(tuning, advice, after));
    if tuning.options.goal == Goal::Cost && tuning.options.axes.is_empty() && tuning.options.nodes.is_empty() {
        remarks.extend(unproven_saving(found, after)?);
        remarks.extend(least_memory(tuning, after));
        remarks.extend((found.is_spent && advice.finding == Finding::Change).then(|| {
            "This job is slow to simulate, so the search was cut short. Tuning again with these settings as --conf may \
             save a little more."
                .to_owned()
        }));
    }
    Ok(remarks)
}

/// A word wherever the advice goes another way than the causes of today's spill suggest.
fn against_diagnosis(tuning: &Tuning<'_>, advice: &Advice, after: &Estimate) -> Option<String> {
    let worst = after.stages.iter().max_by_key(|stage| stage.memory_bytes_spilled)?;
    if !worst.memory_bytes_spilled.is_zero() {
        let (name, left) = (&worst.name, worst.memory_bytes_spilled);
        let why = match tuning.options.goal {
            Goal::Cost => "more memory would cost more than the spill does",
            Goal::NoFailure | Goal::NoSpill => "spilling does not fail the job",
        };
        return Some(format!(
            "With these settings `{name}` spills {left}, since {why}. To stop that, use --goal no-spill."
        ));
    }
    let spill = advice.diagnosis.spills.first()?;
    let name = &after.stages[spill.stage].name;
    let has_hot_key =
        spill.causes.iter().any(|it| matches!(it.cause, Cause::Skew { hot_key_share } if hot_key_share > 0.0));
    let counts = [keys::SHUFFLE_PARTITIONS, keys::ADAPTIVE_INITIAL_PARTITIONS, keys::DEFAULT_PARALLELISM];
    let has_more_partitions = counts.iter().any(|key| advice.conf.contains_key(key.name));
    (has_hot_key && has_more_partitions && advice.finding == Finding::Change).then(|| {
        format!(
            "More partitions do not split the hot key of `{name}`. They move other keys out of its task, so that AQE's \
             skew join can split it if the query allows."
        )
    })
}

/// The cheapest settings that only the lack of evidence rules out.
fn unproven_saving(found: &Found, after: &Estimate) -> Result<Option<String>> {
    let Some(conf) = &found.unproven else { return Ok(None) };
    let Ok(run) = unless_refused(found.base.with(conf)?.likely())? else { return Ok(None) };
    let saving = 1.0 - run.totals.cost_figure() / after.totals.cost_figure();
    let risk = run.risks.iter().filter(|risk| !risk.hides_work()).max_by_key(|risk| risk.shortfall);
    Ok(risk.filter(|_| saving >= NOTABLE_SAVING).map(|risk| {
        format!(
            "Up to {:.0}% more might be saved in containers of {}, but the log cannot rule out an OOM there: {} To try \
             it anyway, use --allow-risks.",
            saving * 100.0,
            run.layout.allocated(),
            risk.message
        )
    }))
}

/// Why the heap is not cut further, where neither the job nor the evidence is the reason.
fn least_memory(tuning: &Tuning<'_>, after: &Estimate) -> Option<String> {
    let (settings, heap, least) = (&tuning.today.settings, after.layout.heap, knobs::least_heap(tuning));
    let floor: Bytes = LEAST_MEMORY_PER_CORE * after.settings.executor_cores.into();
    if after.totals.cost.unit == CostUnit::Money
        && after.totals.cost.nodes.is_none()
        && after.layout.allocated() <= floor
    {
        return Some(format!(
            "Less than {LEAST_MEMORY_PER_CORE} per core saves no money, since common instance types have at least that. \
             If your cluster is short of memory, use --cost memory."
        ));
    }
    (least > settings.smallest_heap() && heap < least.times(1.125).min(settings.executor_memory))
        .then(|| "One log does not justify a smaller heap than this. Tune again from the next run's log.".to_owned())
}
