//! All that someone needs who got the report by mail: the cause, the change, the saving, its price, and how sure it is.

use super::{Block, Tile, Tone};
use crate::{
    outcome::{Risk, Totals, Verdict},
    report::{
        dialect::Dialect,
        figures::{self, Costs, number},
        summary::{causes, failures, stages, trust},
        words::{self, capital, counted, percent},
    },
    settings::keys,
    study::{Advice, Case, Change, Finding, Forecast, Goal, JobChange, Review, Run},
};

/// Idle cores, and memory or cache that the advice gives up, are told from this share.
const NOTABLE: f64 = 0.25;
const DAYS_IN_MONTH: f64 = 30.0;

/// The run that the report ends at, and the one to measure it against.
#[derive(Clone, Copy)]
struct Step<'a> {
    from: Option<(Case, &'a Run)>,
    to: &'a Run,
}

impl<'a> Step<'a> {
    fn of(review: &'a Review) -> Self {
        let (mut runs, forecast) = (review.runs(), &review.forecast);
        let (_, to) = runs.pop().expect("the case that was asked about has a run");
        // Advice for other data is no saving on today's run.
        let has_todays_data = forecast.what_if.scale == Default::default() && forecast.scenario.edits().is_empty();
        Self { from: if has_todays_data { runs.first() } else { runs.last() }.copied(), to }
    }

    /// A run that fails or is cut short is no measure of another.
    fn comparable(self) -> Option<(Case, &'a Run)> {
        self.from.filter(|(_, from)| [from, self.to].iter().all(|run| run.succeeds() && run.is_whole()))
    }

    /// The cost before, unless a price list has brought in a currency of its own.
    fn priced_alike(self) -> Option<(Case, &'a Run)> {
        self.comparable().filter(|(_, from)| from.totals.cost.nodes.is_some() == self.to.totals.cost.nodes.is_some())
    }
}

pub(super) fn blocks(review: &Review) -> Vec<Block> {
    let (step, advice) = (Step::of(review), &review.advice);
    let (settings, left_out) = settings(review);
    let mut blocks = vec![
        Block::Verdict(tone(advice, step), headline(review, step, settings.len())),
        Block::Fact("Cause", cause(review)),
        Block::Fact("Change", change(advice, &settings, &left_out)),
    ];
    blocks.extend(
        (!settings.is_empty()).then(|| Block::Copy(Dialect::of(advice.platform).write(&settings, advice.platform))),
    );
    blocks.push(Block::Figures(tiles(step)));
    blocks.extend(in_the_code(advice, step).map(|fact| Block::Fact("In the code", fact)));
    blocks.push(Block::Fact("How sure", confidence(review, step.to)));
    blocks
}

fn tone(advice: &Advice, step: Step<'_>) -> Tone {
    match advice.finding {
        Finding::Change | Finding::AlreadyRight if step.to.risks.is_empty() => Tone::Good,
        Finding::NoSettingHelps | Finding::NotAboutMemory if !step.to.succeeds() => Tone::Bad,
        _ => Tone::Caution,
    }
}

fn headline(review: &Review, step: Step<'_>, settings: usize) -> String {
    let advice = &review.advice;
    let saving = step.priced_alike().filter(|(_, from)| step.to.cost() < from.cost() * 0.99).map(|(_, from)| {
        format!("{} on each run", difference(Costs::of(&from.totals.cost), from.cost(), step.to.cost()))
    });
    let action = match advice.nodes.first().zip(step.to.totals.cost.nodes) {
        Some((node, count)) => format!("Run on {count} x {}", words::name(&node.name)),
        None => format!("Change {}", counted(settings, "setting")),
    };
    let before = &advice.before;
    let has_died = before.risks.iter().any(|risk| risk.died);
    let stops_spill = advice.goal == Goal::NoSpill && !before.range.memory_bytes_spilled.max.is_zero();
    match (advice.finding, saving) {
        (Finding::Change, _) if has_died => format!("{action} to get past the OOM"),
        (Finding::Change, Some(saving)) if stops_spill => format!("{action} to stop the spill and save {saving}"),
        (Finding::Change, Some(saving)) => format!("{action} to save {saving}"),
        (Finding::Change, _) if before.range.failed_tasks.max > 0 || !before.succeeds() => {
            format!("{action} to stop the failures")
        }
        (Finding::Change, _) if stops_spill => format!("{action} to stop the spill"),
        (Finding::Change, _) if !advice.nodes.is_empty() => format!("{action} for the least cost"),
        (Finding::Change, _) if step.to.cost() < before.cost() => format!("{action} to cut the cost"),
        (Finding::Change, _) => format!("{action} for a safe margin"),
        (Finding::AlreadyRight, Some(saving)) => format!("The what-if saves {saving}"),
        (Finding::AlreadyRight, _) if advice.is_what_if && has_died => "The what-if may get past the OOM".to_owned(),
        (Finding::AlreadyRight, _) if advice.is_what_if => "The what-if needs no further change".to_owned(),
        (Finding::AlreadyRight, _) if before.succeeds() => "No change of settings is worth making".to_owned(),
        (Finding::AlreadyRight | Finding::NotAboutMemory, _) => "No memory setting is known to fix this job".to_owned(),
        (Finding::NoSettingHelps, _) => "No setting within the limits is enough".to_owned(),
        (Finding::Unreliable, _) => "No advice: the model does not reproduce this run".to_owned(),
    }
}

fn cause(review: &Review) -> String {
    let Review { forecast, advice, .. } = review;
    let estimate = &forecast.estimate;
    let real_failure = estimate.risks.iter().find(|risk| risk.is_real_failure()).map(|risk| risk.message.clone());
    if let Some(failure) = failures::worst(estimate).or(real_failure) {
        return in_case(review, failure);
    }
    let scope = if estimate.is_partly_unmodelled() { " in the stages that are modelled" } else { "" };
    let spill = causes::in_brief(forecast).unwrap_or_else(|| format!("Nothing spills or fails{scope}."));
    let missed = forecast.scenario.file.observed.as_ref().filter(|_| advice.finding == Finding::Unreliable);
    let missed = missed.map(|real| format!("The real run spilled {}. In the replay:", real.memory_spill.bytes()));
    let at_risk = estimate.risks.iter().any(|risk| !risk.shortfall.is_zero());
    let cost = estimate.totals.cost;
    let idle = Some(cost.idle_core_hours / cost.core_hours).filter(|idle| *idle > NOTABLE);
    let (before, after) = (&advice.before, &advice.after);
    let is_oversized = after.allocated_bytes < before.allocated_bytes.times(1.0 - NOTABLE);
    let oversized = match after.totals.memory_bytes_spilled > before.totals.memory_bytes_spilled {
        true => "Here memory costs more than spilling does.",
        false => "The containers are larger than the job needs.",
    };
    let sentences = [
        missed,
        Some(spill),
        at_risk.then(|| "There is too little headroom to rule out an OOM.".to_owned()),
        is_oversized.then(|| oversized.to_owned()),
        idle.map(|idle| format!("The cores are idle {} of the time.", percent(idle))),
    ];
    in_case(review, sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

/// A what-if's troubles must not pass for today's.
fn in_case(review: &Review, cause: String) -> String {
    match review.runs()[..] {
        _ if !review.advice.is_what_if => cause,
        [(Case::Today, today), ..] if today.succeeds() => {
            format!(
                "Today the job {} and spills {}. In the what-if: {cause}",
                figures::ending(today),
                stages::spill_of(today)
            )
        }
        _ => format!("Today the job fails. In the what-if: {cause}"),
    }
}

/// All that is to be set on today's job: the what-if's settings under the advice. Those that are shown only in part,
/// as JVM options are, cannot be copied, and are given by name.
fn settings(review: &Review) -> (Vec<Change>, Vec<String>) {
    let Review { forecast: Forecast { what_if, scenario, .. }, advice, .. } = review;
    if !matches!(advice.finding, Finding::Change | Finding::AlreadyRight) {
        return Default::default();
    }
    let is_passed = |key: &str| key != keys::VERSION.name && !key.starts_with("spillcast.");
    let is_new = |key: &str| !advice.conf.contains_key(key) && scenario.conf.get(key) != what_if.conf.get(key);
    let asked = what_if.conf.shown().filter(|(key, _)| is_passed(key) && is_new(key));
    let (whole, in_part): (Vec<_>, Vec<_>) = asked.partition(|(key, value)| what_if.conf.get(key) == Some(value));
    let as_change = |(key, to): (&str, String)| {
        let from = scenario.conf.shown().find(|(own, _)| *own == key).map(|(_, value)| value);
        Change { key: key.to_owned(), from, to, reason: "from the what-if".to_owned() }
    };
    let settings = whole.into_iter().map(as_change).chain(advice.changes.iter().cloned()).collect();
    (settings, in_part.into_iter().map(|(key, _)| key.to_owned()).collect())
}

fn change(advice: &Advice, settings: &[Change], left_out: &[String]) -> String {
    if advice.finding != Finding::Change && settings.is_empty() {
        return advice.summary.clone();
    }
    let (from, to) = (advice.before.allocated_bytes, advice.after.allocated_bytes);
    let containers = (from != to && !advice.is_what_if).then(|| format!(" Each container goes from {from} to {to}."));
    let own = (settings.len() > advice.changes.len()).then_some(" What the what-if sets is included.");
    let left_out = (!left_out.is_empty()).then(|| format!(" Also set {} as in the what-if.", left_out.join(" and ")));
    let apply = if settings.len() == 1 { "Apply this setting." } else { "Apply these settings." };
    format!("{apply}{}{}{}", figures::or_blank(own), figures::or_blank(left_out), figures::or_blank(containers))
}

fn tiles(step: Step<'_>) -> Vec<Tile> {
    let Step { to, .. } = step;
    if !to.is_whole() || to.totals.outcome != Verdict::Succeeded {
        let why = if to.is_whole() { "the job fails" } else { "the log shows only a part of the job" };
        return hourly(step).into_iter().chain([Tile::new("Run time and spill", "unknown", why)]).collect();
    }
    let costs = Costs::of(&to.totals.cost);
    let mut tiles = Vec::from_iter(to.totals.cost.money.map(|_| saving(step, costs.in_money(), |run| run.cost.money)));
    tiles.extend((costs != costs.in_money()).then(|| saving(step, costs, |run| Some(run.cost_figure()))));
    let tile = |label, read: fn(&Totals) -> u64, shown: fn(&Run) -> String| {
        compared(label, step.comparable(), to, |run| read(&run.totals) as f64, shown)
    };
    tiles.push(tile("Run time", |run| run.duration.0, |run| run.totals.duration.to_string()));
    tiles.push(tile("Spill", |run| run.memory_bytes_spilled.0, stages::spill_of));
    let cached = |run: &Run| run.totals.cached_memory_bytes;
    if step.comparable().is_some_and(|(_, from)| cached(to) < cached(from).times(1.0 - NOTABLE)) {
        tiles.push(tile(
            "Cached in memory",
            |run| run.cached_memory_bytes.0,
            |run| run.totals.cached_memory_bytes.to_string(),
        ));
    }
    tiles
}

/// `29.8 min (+2%)`, above `today 29.1 min`.
fn compared(
    label: &str,
    from: Option<(Case, &Run)>,
    to: &Run,
    read: impl Fn(&Run) -> f64,
    shown: impl Fn(&Run) -> String,
) -> Tile {
    let change = from.map(|(_, from)| figures::change(read(from), read(to))).filter(|change| !change.is_empty());
    let figure = shown(to) + &figures::or_blank(change.map(|change| format!(" ({change})")));
    Tile::new(label, figure, figures::or_blank(from.map(|(case, from)| format!("{} {}", case.name(), shown(from)))))
}

/// What is known of the cost of a job whose length is not.
fn hourly(Step { from, to }: Step<'_>) -> Option<Tile> {
    let rate =
        |run: &Run| Some(run.totals.cost.money? * 3600.0 / run.totals.duration.as_secs()).filter(|it| it.is_finite());
    let from = from
        .filter(|(_, from)| rate(from).is_some() && from.totals.cost.nodes.is_some() == to.totals.cost.nodes.is_some());
    let read = |run: &Run| rate(run).unwrap_or_default();
    let shown = |run: &Run| Costs::of(&run.totals.cost).in_money().amount(read(run));
    rate(to).map(|_| compared("Cost per hour of running", from, to, read, shown))
}

fn saving(step: Step<'_>, costs: Costs, read: fn(&Totals) -> Option<f64>) -> Tile {
    let after = read(&step.to.totals).unwrap_or_default();
    let unit = if costs.unit() == "$" { String::new() } else { format!(" ({})", costs.unit()) };
    let monthly = |cost: f64| format!("{} a month if it runs daily", costs.amount(cost * DAYS_IN_MONTH));
    let Some((case, before)) = step.priced_alike().and_then(|(case, from)| Some((case, read(&from.totals)?))) else {
        return Tile::new(format!("Cost per run{unit}"), costs.amount(after), monthly(after));
    };
    let monthly = monthly(costs.gap(before, after).abs());
    let detail = format!("{} {}, then {}; {monthly}", case.name(), costs.cell(before), costs.cell(after));
    Tile::new(
        format!("{} per run{unit}", if after > before { "Added cost" } else { "Saving" }),
        difference(costs, before, after),
        detail,
    )
}

/// `$1.33 (37%)`, whichever way it goes.
fn difference(costs: Costs, from: f64, to: f64) -> String {
    format!("{} ({})", costs.amount(costs.gap(from, to).abs()), percent((to / from - 1.0).abs()))
}

/// A change to the job that beats any settings.
fn in_the_code(advice: &Advice, step: Step<'_>) -> Option<String> {
    let best = advice.remedies.first().filter(|remedy| remedy.change != JobChange::None)?;
    let saving = Step { to: &best.after, from: step.from.or(Some((Case::Today, step.to))) }.priced_alike();
    let gain = match saving.filter(|(_, from)| best.after.cost() < from.cost()) {
        Some((_, from)) => {
            let saved = difference(Costs::of(&from.totals.cost), from.cost(), best.after.cost());
            format!("saves {saved}, and the job takes {}", best.after.totals.duration)
        }
        None => "does what settings alone cannot".to_owned(),
    };
    Some(format!("{}, with the settings in the next section. That {gain}.", capital(&best.change.to_string())))
}

/// A grade, and its grounds.
fn confidence(review: &Review, run: &Run) -> String {
    let Review { forecast, advice, .. } = review;
    let fidelity = forecast.replay.as_ref().map(|replay| &replay.fidelity);
    let is_cut_short = run.risks.iter().any(Risk::hides_work);
    let is_replay = fidelity.is_some() && !advice.is_what_if && advice.finding != Finding::Change;
    let is_clear = run.risks.is_empty() && run.unmodelled_stages == 0 && run.range.failure_chance == 0.0;
    let grade = match fidelity {
        _ if is_cut_short || fidelity.is_some_and(|it| !it.is_good()) => "Low",
        Some(fidelity) if fidelity.time_is_good() && is_clear => "High",
        _ => "Medium",
    };
    let source = match fidelity {
        _ if run.risks.iter().any(|risk| risk.died) => {
            "The log of a failed run does not show how much memory was missing. If it fails again, tune from that log."
                .to_owned()
        }
        _ if is_cut_short => "The log stops before the job's end, so later stages are unknown.".to_owned(),
        Some(fidelity) => format!("Against the real run, the replay's {}.", trust::closeness(fidelity)),
        None => "The job was described in a scenario file, and no real run checks it.".to_owned(),
    };
    let growth = advice.headroom.filter(|headroom| headroom.holds_to >= 1.0).map(|headroom| match headroom.holds_to {
        ..1.1 => "These settings are not known to be safe on more data.".to_owned(),
        scale => format!("These settings stay safe until the data is {}x as large.", number(scale)),
    });
    let sentences = [
        Some(format!("{grade} confidence. {source}")),
        trust::likely_range(run, fidelity.is_some()).filter(|_| !is_cut_short && !is_replay),
        (!is_cut_short && !run.risks.is_empty())
            .then(|| "An OOM cannot be ruled out: see the next section.".to_owned()),
        growth,
    ];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
