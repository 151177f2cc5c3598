//! How far to trust a forecast: how its replay went, what is not modelled, and what was assumed.

use std::{cmp::Reverse, collections::BTreeMap};

use crate::{
    Time,
    outcome::Fidelity,
    report::{
        escape,
        figures::Costs,
        words::{self, counted, list, percent},
    },
    scenario::format::Known,
    settings::is_modelled,
    study::{Forecast, Run},
};

/// Stages or operators that one sentence names.
const MOST_NAMED: usize = 4;
const NOTE_WIDTH: usize = 600;

/// How well the model reproduces the real run, if there is one.
pub(crate) fn replay(forecast: &Forecast) -> Vec<String> {
    let (Some(replay), Some(observed)) = (&forecast.replay, &forecast.scenario.file.observed) else {
        return Vec::new();
    };
    let fidelity = &replay.fidelity;
    let mut lines = vec![format!("Replay: {}.", closeness(fidelity))];
    if !fidelity.missed_stages.is_empty() {
        let stages = fidelity.missed_stages.iter().map(|missed| {
            let stage = &replay.estimate.stages[missed.stage];
            let replayed =
                if stage.unmodelled { "not modelled".to_owned() } else { format!("replays {}", missed.replayed) };
            format!("{} (spilled {}, {replayed})", words::name(&stage.name), missed.observed)
        });
        lines.push(format!("Not reproduced: {}.", list(stages, MOST_NAMED)));
    }
    if !observed.other_failures.is_empty() {
        let kinds = list(observed.other_failures.iter().map(|kind| words::name(kind)), MOST_NAMED);
        lines.push(format!("Not replayed: the real run's failures that were not for lack of memory ({kinds})."));
    }
    lines
}

/// `spill matches, and time is 4% off`.
pub(crate) fn closeness(fidelity: &Fidelity) -> String {
    let near = |error: f64| if error < 0.005 { "matches".to_owned() } else { format!("is {} off", percent(error)) };
    let outcome = if fidelity.outcome_agrees { "" } else { "memory failures differ from the real run's, " };
    let spill = match fidelity.unmodelled_stages {
        0 => format!("spill {}", near(fidelity.spill_error)),
        count => format!("spill is not modelled in {}", counted(count, "stage")),
    };
    format!("{outcome}{spill}, and time {}", near(fidelity.duration_error))
}

/// Where the time, cost and spill of a real run will lie, and its chances where it is near a threshold. The range
/// allows for the model's own error only `from_log`.
pub(crate) fn likely_range(run: &Run, from_log: bool) -> Option<String> {
    let (range, costs) = (&run.range, Costs::of(&run.totals.cost));
    // Executors are held for as long as the run takes, so cost ranges as time does.
    let at = |time: Time| run.cost() * time.as_secs() / run.totals.duration.as_secs().max(f64::MIN_POSITIVE);
    let cost = format!("{} to {}", costs.cell(at(range.duration.min)), costs.amount(at(range.duration.max)));
    let time = words::time_range(range.duration);
    let spill = Some(range.memory_bytes_spilled).filter(|spill| !spill.max.is_zero());
    let figures = [
        Some(time.clone()),
        (time != range.duration.max.to_string()).then_some(cost),
        spill.map(|spill| format!("{} of spill", words::range(spill))),
    ];
    let lead = if from_log { "Nine times in ten, expect" } else { "Simulated runs give" };
    let varies = range.memory_bytes_spilled.min != range.memory_bytes_spilled.max || figures[1].is_some();
    let expected =
        (run.succeeds() && varies).then(|| format!("{lead} {}.", list(figures.into_iter().flatten(), usize::MAX)));
    let chances = [("fails", range.failure_chance), ("spills", range.spill_chance)];
    let open = chances.into_iter().filter(|(_, chance)| *chance > 0.0 && *chance < 1.0);
    let chances = open.map(|(what, chance)| format!("The chance that it {what} is {}.", percent(chance)));
    expected.into_iter().chain(chances).reduce(|text, sentence| format!("{text} {sentence}"))
}

/// What the figures leave out or take on trust, with at most `most_assumed` assumptions.
pub(crate) fn limits(forecast: &Forecast, most_assumed: usize) -> Vec<String> {
    let notes = forecast.scenario.file.notes.iter().map(|note| format!("Note: {}", escape::label(note, NOTE_WIDTH)));
    let mut lines = overridden(forecast);
    lines.extend(unmodelled_stages(forecast));
    lines.extend(assumed(forecast, most_assumed));
    lines.extend(notes);
    let learnt = forecast.scenario.file.history.learnt.iter();
    lines.extend(learnt.map(|lesson| format!("History: {}", escape::label(lesson, NOTE_WIDTH))));
    // Only the names of these settings are shown: a value may be a secret.
    let ignored = forecast.what_if.conf.iter().map(|(key, _)| key).filter(|key| !is_modelled(key));
    let ignored = ignored.map(|key| escape::label(key, NOTE_WIDTH));
    let ignored = list(ignored, usize::MAX);
    lines.extend((!ignored.is_empty()).then(|| format!("Not modelled: {ignored}.")));
    lines
}

/// Spark would let a job's own `spark.conf.set` win; a what-if that changed nothing would be useless.
fn overridden(forecast: &Forecast) -> Vec<String> {
    let lines = forecast.what_if.conf.shown().filter_map(|(key, value)| {
        let own = forecast.scenario.job_confs().iter().filter_map(|conf| conf.shown().find(|(name, _)| *name == key));
        let mut own: Vec<_> = own.map(|(_, own)| own).filter(|own| *own != value).collect();
        own.sort();
        own.dedup();
        (!own.is_empty()).then(|| {
            let own = list(own, MOST_NAMED);
            format!(
                "Override: {key}={value} wins here over the {own} that the job sets for itself; change its code too."
            )
        })
    });
    lines.collect()
}

fn unmodelled_stages(forecast: &Forecast) -> Option<String> {
    let stages = forecast.estimate.stages.iter().filter(|stage| stage.unmodelled);
    let stages: Vec<_> = stages.map(|stage| words::name(&stage.name)).collect();
    let operators = by_frequency(forecast.scenario.stages().flatten().flat_map(|stage| &stage.unmodelled.0));
    let operators = list(operators.into_iter().map(|(operator, _)| words::name(operator)), MOST_NAMED);
    (!stages.is_empty())
        .then(|| format!("Spill unknown in {}: the model does not cover {operators}.", list(stages, MOST_NAMED)))
}

fn assumed(forecast: &Forecast, most: usize) -> Option<String> {
    let of_stages = forecast.scenario.stages().flatten().flat_map(|stage| &stage.assumed.0);
    let of_data = forecast.scenario.file.data.values().flat_map(|data| &data.assumed.0);
    let [assumed, fitted] =
        ["the size of rows or groups that the log does not show", "a size, fitted to the memory that it took"]
            .map(String::from);
    let of_sizes = forecast.scenario.job.sizes().filter_map(|size| match size.known? {
        Known::Measured => None,
        Known::Fitted => Some(&fitted),
        Known::Assumed => Some(&assumed),
    });
    let all = by_frequency(of_stages.chain(of_data).chain(of_sizes));
    let described = all.iter().map(|(what, count)| {
        let what = escape::label(what, NOTE_WIDTH);
        if *count > 1 { format!("{what} ({})", counted(*count, "place")) } else { what }
    });
    (!all.is_empty()).then(|| format!("Assumed of a stage or dataset: {}.", list(described, most)))
}

fn by_frequency<'a>(texts: impl Iterator<Item = &'a String>) -> Vec<(&'a String, usize)> {
    let mut counts = BTreeMap::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}
