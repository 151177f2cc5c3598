//! The tuner's answer in a sentence or two. It promises no more than is modelled, and names the price.

use super::{Advice, Finding, JobChange, Tuning, search::Found};
use crate::{
    Result,
    outcome::{FailureKind, Fidelity, Risk, RiskKind},
    study::{Flaw, Goal, Run, subject::unless_refused},
};

/// Spill or time that grows by less than this share is not worth a word.
const NOTABLE: f64 = 0.05;

/// A reason to give no advice at all.
pub(super) fn objection(tuning: &Tuning<'_>, fidelity: Option<&Fidelity>) -> Option<(Finding, String)> {
    let (observed, risks) = (tuning.subject.scenario.file.observed.as_ref()?, &tuning.today.risks);
    let causes = observed.other_failures.join("; ");
    if risks.iter().any(|risk| risk.kind == RiskKind::Failed) && (!causes.is_empty() || observed.lost_executors.0 == 0)
    {
        let cause = if causes.is_empty() { "its log gives no cause".to_owned() } else { causes };
        return Some((
            Finding::NotAboutMemory,
            format!("The real run failed ({cause}), and no memory setting is known to fix that."),
        ));
    }
    // The cure for a death of unknown size rests on the room that there was, and not on the replay.
    let fidelity = fidelity.filter(|fidelity| !fidelity.is_good() && !risks.iter().any(|risk| risk.died))?;
    let gap = match (fidelity.outcome_agrees, observed.memory_failures.0) {
        // Nor does the cure for a failure that the replay shows rest on the spill of tasks that were cut short.
        (true, _) if observed.failed_for_memory() => return None,
        (true, _) => {
            format!("its spill is {:.0}% off the real {}", fidelity.spill_error * 100.0, observed.memory_spill.bytes())
        }
        (false, 0) => "it runs out of memory, and the real run did not".to_owned(),
        (false, _) => "the real run ran out of memory, and the replay does not".to_owned(),
    };
    Some((Finding::Unreliable, format!("The replay does not match the real run well enough to advise: {gap}.")))
}

/// `with_margin` are the risks of the advised settings on more data.
pub(super) fn of(tuning: &Tuning<'_>, found: &Found, advice: &Advice, with_margin: &[Risk]) -> Result<String> {
    let (today, promise) = (today(tuning), promise(tuning, with_margin));
    let settings = match advice.finding {
        Finding::NoSettingHelps => format!("{today}No setting within the limits helps. {}", obstacle(tuning, found)?),
        _ if advice.after.risks.iter().any(|risk| risk.died) => cure(advice),
        Finding::Change => format!("{today}{}. {promise}", gain(advice)),
        _ if tuning.options.goal == Goal::Cost => {
            "No safe change of settings saves enough to be worth making.".to_owned()
        }
        _ => format!("The settings need no change. {promise}"),
    };
    let best = advice.remedies.first().filter(|remedy| remedy.change != JobChange::None);
    Ok(best.map_or(settings.clone(), |best| {
        let outcome = outcome(&advice.before, &best.after);
        format!(
            "The biggest gain is in the job's code: if you {}, {outcome}. Without a change of code: {settings}",
            best.change
        )
    }))
}

fn today(tuning: &Tuning<'_>) -> String {
    let margin = tuning.options.margin * 100.0;
    let now = if tuning.subject.what_if.changes(&tuning.subject.scenario) { "In this what-if" } else { "Today" };
    match tuning.todays_flaw {
        Some((flaw, false)) => format!("{now} the job {}. ", flaw.phrase()),
        Some((flaw, true)) => format!(
            "{now} the job has little headroom: with up to {margin:.0}% more data, 5% less heap or less help from AQE it {}. ",
            flaw.phrase()
        ),
        None if tuning.today.layout.allocated() > tuning.max_container() => {
            format!("{now} the container is over the limit. ")
        }
        None if tuning.options.deadline.is_some() && tuning.is_late(&tuning.today) => {
            format!("{now} the job misses the deadline. ")
        }
        None => String::new(),
    }
}

/// What holds under safe settings, as far as it is known.
fn promise(tuning: &Tuning<'_>, with_margin: &[Risk]) -> String {
    let margin = format!("{:.0}% more data", tuning.options.margin * 100.0);
    let (met, unmet) = if tuning.options.goal == Goal::NoSpill {
        ("Nothing spills", "spill")
    } else {
        ("No task runs out of memory", "failure")
    };
    if with_margin.iter().any(Risk::hides_work) {
        format!("No {unmet} is predicted in the part of the job that the log shows.")
    } else if tuning.today.is_partly_unmodelled() {
        format!("No {unmet} is predicted in the modelled stages, and the others keep the memory that they had.")
    } else if with_margin.is_empty() {
        format!("{met}, even with {margin}.")
    } else {
        format!("No {unmet} is predicted with {margin}, but some of the job's memory is not modelled.")
    }
}

/// The answer where the real run died of an amount that nobody knows.
fn cure(advice: &Advice) -> String {
    let step = if advice.finding == Finding::Change { "These settings give" } else { "The settings asked about give" };
    let can_grow = advice.after.risks.iter().any(|risk| risk.died && risk.room.is_some());
    if !can_grow {
        return "The real run ran out of memory that no Spark setting controls. It needs larger machines.".to_owned();
    }
    format!(
        "The real run ran out of memory, and its log does not show how much it needed. {step} it at least twice the \
         memory. If it fails again, tune from that run's log."
    )
}

fn gain(advice: &Advice) -> String {
    let with = match advice.nodes.first() {
        Some(choice) => {
            format!("It costs least on {} x {}:", advice.after.totals.cost.nodes.unwrap_or_default(), choice.name)
        }
        None if advice.changes.len() == 1 => "With this change".to_owned(),
        None => "With these changes".to_owned(),
    };
    format!("{with} {}", outcome(&advice.before, &advice.after))
}

/// What `after` costs against `before`, with its price in spill, cache and time.
fn outcome(before: &Run, after: &Run) -> String {
    if !before.succeeds() {
        return if after.is_whole() { "it succeeds" } else { "it gets past its failure" }.to_owned();
    }
    // A price list has a currency of its own.
    let is_comparable = before.totals.cost.nodes.is_some() == after.totals.cost.nodes.is_some();
    let cost = match (after.cost() / before.cost() - 1.0) * 100.0 {
        _ if !is_comparable => "it succeeds".to_owned(),
        percent if percent <= -1.0 => format!("it costs {:.0}% less", -percent),
        percent if percent >= 1.0 => format!("it costs {percent:.0}% more"),
        _ => "it costs the same".to_owned(),
    };
    let (old, new) = (&before.totals, &after.totals);
    let (spill, cached) = (new.memory_bytes_spilled, new.cached_memory_bytes);
    let slowdown = new.duration.as_secs() / old.duration.as_secs() - 1.0;
    let prices = [
        (spill > old.memory_bytes_spilled.times(1.0 + NOTABLE))
            .then(|| format!("spills {spill} instead of {}", old.memory_bytes_spilled)),
        (cached < old.cached_memory_bytes.times(1.0 - NOTABLE) && !(cached + new.cached_disk_bytes).is_zero())
            .then(|| format!("caches {cached} in memory instead of {}", old.cached_memory_bytes)),
        (slowdown > NOTABLE).then(|| format!("takes {:.0}% longer", slowdown * 100.0)),
    ];
    let prices: Vec<_> = prices.into_iter().flatten().collect();
    match prices.split_last() {
        None => cost,
        Some((only, [])) => format!("{cost}, but {only}"),
        Some((last, first)) => format!("{cost}, but {} and {last}", first.join(", ")),
    }
}

/// What is still wrong under the nearest miss.
fn obstacle(tuning: &Tuning<'_>, found: &Found) -> Result<String> {
    let nearest = unless_refused(found.base.with(&found.conf)?.estimate())?;
    let Some(run) = nearest.ok().filter(|_| found.flaw != Some(Flaw::Refused)) else {
        return Ok("Spark would not start with any that are within them.".to_owned());
    };
    let name =
        |stage: Option<usize>| stage.map(|stage| format!(" in `{}`", run.stages[stage].name)).unwrap_or_default();
    let most_spilled = (0..run.stages.len()).max_by_key(|stage| run.stages[*stage].memory_bytes_spilled);
    let cause = match (tuning.safety.flaw(&run), run.failures.first()) {
        (Some(Flaw::Spills), _) => {
            format!("{} still spill, most of it{}", run.range.memory_bytes_spilled.max, name(most_spilled))
        }
        (Some(Flaw::Fails | Flaw::LosesTasks), Some(failure)) => {
            format!("{}{}", death(failure.kind), name(failure.stage))
        }
        (Some(Flaw::Unproven), _) if !run.risks.is_empty() => {
            let risk = run.risks.iter().max_by_key(|risk| risk.shortfall).map_or("", |risk| &risk.message);
            return Ok(format!(
                "At best, in containers of {}, an OOM cannot be ruled out. {risk}",
                run.layout.allocated()
            ));
        }
        (Some(flaw), _) => format!("it {}", flaw.phrase()),
        (None, _) if found.flaw == Some(Flaw::TooSlow) => format!("it may take {}", tuning.time_of(&run)),
        (None, _) => "it succeeds, but with no safety margin".to_owned(),
    };
    Ok(format!("At best, in containers of {}, {cause}.", run.layout.allocated()))
}

fn death(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::UnableToAcquireMemory => "an operator that cannot spill is refused memory (SparkOutOfMemoryError)",
        FailureKind::JavaHeapSpace => "an executor has an OOM (Java heap space)",
        FailureKind::ContainerKilled => "the container is killed (exit code 137)",
        FailureKind::PythonMemoryError => "a Python worker has a MemoryError",
        FailureKind::NoSpaceLeft => "the local disk fills, which needs more disk and not more memory,",
        FailureKind::BroadcastTooLarge => "a broadcast is larger than Spark allows, which needs another kind of join,",
        FailureKind::RowTooLarge => "a row exceeds 2 GiB, which needs a change to the job,",
        FailureKind::DriverOutOfMemory => "the driver has an OOM",
        FailureKind::ResultTooLarge => "results exceed spark.driver.maxResultSize",
        FailureKind::ExecutorRemoved | FailureKind::FetchFailed => "lost executors take their work with them",
    }
}
