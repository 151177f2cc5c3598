//! The settings for a job's next run. A scheduler asks every time, so they move only for a reason.

use serde::Serialize;

use super::{
    Advice, Change, Finding, Goal, Progress, Run, TuneOptions, Values,
    safety::Safety,
    subject::{Subject, unless_refused},
    tune::{TUNED, tune},
};
use crate::{
    Bytes, Result,
    engine::WhatIf,
    history::Sizes,
    outcome::{Estimate, Fidelity},
    scenario::Scenario,
    settings::{Conf, Platform, keys},
};

/// Safe settings stay unless others save this share of the cost.
const WORTH_MAKING: f64 = 0.1;
/// After a run that ran out of memory, so many must pass before anything is saved again.
const CALM_RUNS: usize = 3;
/// With no size or date, a run is sized for the largest of so many before it.
const USUAL_RUNS: usize = 7;
/// All savings together may make the job this much slower than its first run's settings; more on the same cores.
const SLOWDOWN: f64 = 1.25;
const SLOWDOWN_ON_KEPT_CORES: f64 = 2.0;

/// What to submit a job with.
#[derive(Clone, Debug, Serialize)]
pub struct NextRun {
    /// The job.
    pub name: String,
    /// Where it runs.
    pub platform: Platform,
    /// How the settings stand to the latest run's.
    pub action: Action,
    /// That, and why, in a sentence or two.
    pub summary: String,
    /// Every setting that the tuner may change and that is set, changed or not. A scheduler needs no other state.
    pub conf: Values,
    /// Those that differ from the latest run's, each with its reason.
    pub changes: Vec<Change>,
    /// The input that they are sized for.
    pub input_bytes: Bytes,
    /// That input as a `--scale`.
    pub scale: f64,
    /// The share of further data that they hold on.
    pub margin: f64,
    /// That run under the latest run's settings.
    pub before: Run,
    /// Under these.
    pub after: Run,
    /// What else the reader must know, a sentence each.
    pub notes: Vec<String>,
}

/// How the next run's settings stand to the latest run's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// They are the same, and safe.
    Keep,
    /// They cost less.
    StepDown,
    /// The latest run's would not be safe on this input.
    StepUp,
    /// The latest run ran out of memory.
    BackOff,
    /// They are the same, since none within the limits is safe.
    NoSettingHelps,
}

/// The cheapest safe settings for the next run. Its input `is_known` if the what-if's scale is that of a measured one.
/// If not, and there is no scale, it is the one that the job's history gives reason to expect.
pub fn next_run(
    scenario: &Scenario,
    what_if: &WhatIf,
    options: &TuneOptions,
    is_known: bool,
    progress: Progress<'_>,
) -> Result<NextRun> {
    let (sizes, mut subject) = (Sizes::of(scenario), Subject::new(scenario, what_if));
    let trend = sizes.trend().filter(|_| !is_known);
    if !is_known && what_if.scale.all == 1.0 {
        let expected = trend.as_ref().and_then(|trend| trend.on(trend.next_day()).ok());
        subject.what_if.scale.all = sizes.scale(sizes.largest(USUAL_RUNS).max(expected.unwrap_or_default()));
    }
    options.check()?;
    let margin = sizes.margin(trend.map_or(0.0, |trend| trend.leeway() - 1.0).max(options.margin));
    let options = TuneOptions { margin, force: true, ..options.clone() };
    let today = subject.estimate()?;
    let (action, why, advice) = decide(&subject, &today, &options, progress)?;

    let (scale, before) = (subject.what_if.scale.all, Run::from(&today));
    let input_bytes = sizes.input(scale);
    let size = format!("They are sized for {input_bytes} of input, and {:.0}% more.", margin * 100.0);
    let mut next = NextRun {
        name: scenario.name.clone(),
        platform: today.settings.platform,
        action,
        summary: if action == Action::NoSettingHelps { why } else { format!("{why} {size}") },
        conf: settings(&subject, &today),
        changes: Vec::new(),
        input_bytes,
        scale,
        margin,
        after: before.clone(),
        before,
        notes: scenario.file.history.learnt.clone(),
    };
    if let Some(Advice { conf, changes, after, notes, .. }) = advice {
        next.conf.extend(conf);
        (next.changes, next.after, next.notes) = (changes, after, notes);
    }
    Ok(next)
}

/// What to do, why, and the advice if that is a change.
fn decide(
    subject: &Subject,
    today: &Estimate,
    options: &TuneOptions,
    progress: Progress<'_>,
) -> Result<(Action, String, Option<Advice>)> {
    let keep = |why: &str| Ok((Action::Keep, format!("Keep the latest run's settings: {why}."), None));
    let mut safety = Safety::new(subject, Some(today), options.goal, options.margin)?;
    safety.allow_risks = options.allow_risks;
    let is_over_limit = options.max_container.is_some_and(|most| today.layout.allocated() > most)
        || options.deadline.is_some_and(|deadline| today.totals.duration > deadline);
    let flaw = match safety.flaw(today) {
        None => safety.flaw_under_stress(subject, today)?,
        flaw => flaw,
    };
    let restraint = restraint(&subject.scenario)?;
    if flaw.is_none() && !is_over_limit {
        if let Some(why) = restraint.or((options.goal != Goal::Cost).then_some("they meet the goal")) {
            return keep(why);
        }
        let saving = |advice: &Advice| 1.0 - advice.after.cost() / advice.before.cost();
        return match cheapest(subject, options, progress)? {
            Some(advice) if advice.finding == Finding::Change && saving(&advice) >= WORTH_MAKING => {
                let why = format!("Step down: these settings are safe and cost {:.0}% less.", saving(&advice) * 100.0);
                Ok((Action::StepDown, why, Some(advice)))
            }
            _ => keep("they are safe, and no safe change saves enough to be worth making"),
        };
    }
    let saves = restraint.is_none() && options.goal == Goal::Cost;
    let advice = match saves.then(|| cheapest(subject, options, progress)).transpose()?.flatten() {
        Some(advice) => advice,
        None => {
            let goal = if options.goal == Goal::Cost { Goal::NoFailure } else { options.goal };
            tune(&subject.scenario, &subject.what_if, &TuneOptions { goal, ..options.clone() }, progress)?
        }
    };
    let has_died = subject.scenario.file.observed.as_ref().is_some_and(|run| run.memory_failures.0 > 0);
    let trouble = flaw.map_or("passes a limit", |flaw| flaw.phrase());
    Ok(match advice.finding {
        Finding::Change if has_died => {
            (Action::BackOff, "Back off: the latest run ran out of memory.".to_owned(), Some(advice))
        }
        Finding::Change => {
            let action = if advice.after.cost() < advice.before.cost() { Action::StepDown } else { Action::StepUp };
            (action, format!("Change the settings: with the latest run's, the job {trouble}."), Some(advice))
        }
        Finding::AlreadyRight => return keep("no others are safer"),
        _ => (Action::NoSettingHelps, format!("These are the latest run's settings. {}", advice.summary), None),
    })
}

/// Why nothing may be saved for now.
fn restraint(scenario: &Scenario) -> Result<Option<&'static str>> {
    let runs = &scenario.file.history.runs;
    if runs.iter().rev().take(CALM_RUNS).any(|run| run.out_of_memory.is_some()) {
        return Ok(Some("they are safe, and a recent run ran out of memory"));
    }
    if runs.last().is_some_and(|run| run.departure.is_some()) {
        return Ok(Some("they are safe, and that run differs from earlier ones"));
    }
    let replay = unless_refused(Subject::new(&scenario.unedited()?, &WhatIf::default()).estimate())?;
    let is_off = replay.ok().and_then(|replay| Fidelity::of(scenario, &replay)).is_some_and(|it| !it.is_good());
    Ok(is_off.then_some("the model does not replay that run well enough to save on it"))
}

/// The tuner's advice, unless it is too slow. Each step may add to the time, so it is held against the first run's
/// settings and not the last.
fn cheapest(subject: &Subject, options: &TuneOptions, progress: Progress<'_>) -> Result<Option<Advice>> {
    let advise = |options: &TuneOptions| tune(&subject.scenario, &subject.what_if, options, progress);
    let (advice, stated) = (advise(options)?, &subject.scenario.file.history.first_settings);
    if options.deadline.is_some() || !options.axes.is_empty() || advice.finding != Finding::Change {
        return Ok(Some(advice));
    }
    let mut first = subject.clone();
    if !stated.is_empty() {
        first.scenario.conf = Conf::from_iter(stated.iter().filter_map(|pair| pair.split_once('=')));
    }
    let first = unless_refused(first.likely())?.ok().filter(|run| run.range.failed_replicas == 0);
    let is_in_time = |advice: &Advice, slowdown: f64| {
        let (before, after) = (advice.before.totals.duration, advice.after.totals.duration);
        after <= first.as_ref().map_or(after, |first| first.totals.duration.times(slowdown).max(before))
    };
    if is_in_time(&advice, SLOWDOWN) {
        return Ok(Some(advice));
    }
    let cores = [
        keys::EXECUTOR_CORES,
        keys::EXECUTOR_INSTANCES,
        keys::TOTAL_CORES,
        keys::DYNAMIC_MAX,
        keys::DATABRICKS_WORKERS,
        keys::DATABRICKS_MAX_WORKERS,
        keys::GLUE_WORKERS,
    ];
    let keep = options.keep.iter().cloned().chain(cores.map(|key| key.name.to_owned())).collect();
    let advice = advise(&TuneOptions { keep, ..options.clone() })?;
    Ok(Some(advice).filter(|advice| advice.finding == Finding::Change && is_in_time(advice, SLOWDOWN_ON_KEPT_CORES)))
}

/// The settings that advice may change, as far as they are set.
fn settings(subject: &Subject, today: &Estimate) -> Values {
    let conf = subject.conf();
    let tuned = TUNED.into_iter().filter(|key| today.settings.can_change(key)).filter_map(|key| {
        let name = key.name_in(today.settings.version)?;
        Some((name.to_owned(), key.shown(conf.get(name).or(conf.get(key.name))?)))
    });
    tuned.collect()
}
