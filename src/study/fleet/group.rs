//! One set of settings for all the runs of a job, from its history.

use jiff::civil::Date;
use serde::Serialize;

use super::{Tuned, Usage, capacity, contained, gist};
use crate::{
    Result,
    engine::WhatIf,
    history::{self, Cause, History, Sizes, TrackRecord, Trend},
    location::Input,
    outcome::{CostUnit, Risk, Verdict},
    scenario::Scenario,
    study::{Finding, Flaw, Headroom, MARGIN, Run, TuneOptions, Values, safety::Safety, subject::Subject, tune},
};

/// A log and its row.
pub(super) type Member<'a> = (&'a Input, &'a Tuned);

/// So many jobs are told apart under one name. Each log that is left then stands alone.
const MOST_NAMESAKES: usize = 8;
/// A rate of growth is planned with if it rests on so many runs and days.
const FEWEST_RUNS: usize = 3;
const FEWEST_DAYS: f64 = 7.0;
/// A job is at risk if today's settings stop holding within this many days.
const HORIZON_DAYS: i32 = 180;

/// The runs of one job, and the advice for all of them.
#[derive(Clone, Debug, Serialize)]
pub struct FleetJob {
    /// The name that its runs share.
    pub job: String,
    /// How many there are.
    pub runs: usize,
    /// How many of them fail under their own settings.
    pub failed_runs: usize,
    /// The log that the advice is sized for: the one with the most data.
    pub sized_for: String,
    /// That log's application id.
    pub application_id: Option<String>,
    /// The kind of answer for the job's history, at that size.
    pub finding: Finding,
    /// That answer in a sentence or two.
    pub summary: String,
    /// What to change in the latest run's settings.
    pub conf: Values,
    /// The advised type of node, given a price list.
    pub node: Option<String>,
    /// On how many of the runs the advice meets the goal.
    pub holds_on: usize,
    /// What `cost` and `saved_cost` count.
    pub cost_unit: CostUnit,
    /// Whether money is counted at the default prices.
    #[serde(skip)]
    pub in_dollars: bool,
    /// What the runs that succeed cost in all.
    pub cost: f64,
    /// The share of that which the advice saves on the latest run's settings; negative if it costs more.
    pub saved_cost: f64,
    /// The share by which those runs would have taken longer.
    pub slowdown: Option<f64>,
    /// What they would have spilled beyond what they did; negative if less.
    pub added_spill_bytes: i64,
    /// What the model cannot rule out under the advice, for the log that it is sized for.
    pub risks: Vec<Risk>,
    /// What else the reader must know of that log.
    pub notes: Vec<String>,
    /// What was learnt from which of its runs.
    pub learnt: Vec<String>,
    /// How well they were predicted, each from those before it.
    pub track_record: TrackRecord,
    /// The memory that the runs that succeed took in all.
    pub gib_hours: f64,
    /// What the advice would have saved of that; negative if it takes more.
    pub saved_gib_hours: f64,
    /// The same for cores.
    pub saved_core_hours: f64,
    /// The day of the latest run.
    pub last_run: Option<Date>,
    /// How often it runs, if its runs span a day or more.
    pub runs_per_month: Option<f64>,
    /// The share by which its data grows in a month, if its runs show a clear rise.
    pub growth_per_month: Option<f64>,
    /// When that growth breaks the latest run's settings, or takes them past what is known to be enough.
    pub today_holds_until: Option<Date>,
    /// The same for the advice.
    pub advice_holds_until: Option<Date>,
    /// Whether the latest run ran out of memory, or its settings miss the goal with 20% more data, or will within 180 days.
    pub at_risk: bool,
    /// The cost of a run on the day of the latest, under today's settings and under the advice.
    #[serde(skip)]
    pub(super) latest: [Usage; 2],
}

/// The advice for one job.
struct Sizing {
    tuned: Tuned,
    /// The job as all its runs show it, and the scale that it is sized for. A single log has only its row.
    history: Option<(Scenario, f64)>,
    /// The member with the most data.
    sized: usize,
    /// By member: the advice at its size, and whether it meets the goal there.
    trials: Vec<Option<(Usage, bool)>>,
}

/// The jobs among some runs of one name. Most often that is one.
pub(super) fn size(mut members: Vec<Member<'_>>, what_if: &WhatIf, options: &TuneOptions) -> Vec<FleetJob> {
    members.sort_by_key(|(_, run)| run.started);
    let mut jobs = Vec::new();
    while let Some(&(log, latest)) = members.last() {
        let logs: Vec<_> = members.iter().map(|(log, _)| (*log).clone()).collect();
        let has_history = logs.len() > 1 && jobs.len() < MOST_NAMESAKES || log.name().to_lowercase().ends_with(".toml");
        let history = has_history.then(|| contained(|| History::read(&logs, History::TRACKED)).ok()).flatten();
        let mut own = members.split_off(if history.is_some() { 0 } else { members.len() - 1 });
        // From the last, so that the places of the others hold.
        for left in history.iter().flat_map(|history| history.left_out.iter().rev()) {
            match left.cause {
                Cause::AnotherJob => members.insert(0, own.remove(left.index)),
                Cause::Duplicate => _ = own.remove(left.index),
                Cause::Unfinished | Cause::Unreadable => {}
            }
        }
        let sizing = history.and_then(|history| contained(|| advise(history, &own, what_if, options)).ok());
        let mut job = sum_up(&own, &sizing.unwrap_or_else(|| alone(own.last().map_or(latest, |it| it.1), own.len())));
        job.job += &if jobs.is_empty() { String::new() } else { format!(" ({})", jobs.len() + 1) };
        jobs.push(job);
    }
    jobs
}

/// The advice of the last of so many runs, with nothing known of the others.
fn alone(run: &Tuned, runs: usize) -> Sizing {
    let mut trials = vec![None; runs - 1];
    trials.push(is_advised(run).then_some((run.after, true)));
    Sizing { tuned: run.clone(), history: None, sized: runs - 1, trials }
}

fn is_advised(run: &Tuned) -> bool {
    matches!(run.finding, Finding::Change | Finding::AlreadyRight)
}

fn advise(history: History, members: &[Member<'_>], what_if: &WhatIf, options: &TuneOptions) -> Result<Sizing> {
    let left_out = history.left_out.iter().filter(|left| left.cause != Cause::AnotherJob);
    let departure = history.record().runs.last().and_then(|run| run.departure_in_words());
    let scenario = history.scenario;
    let (sizes, runs) = (Sizes::of(&scenario), &scenario.file.history.runs);
    let scale = sizes.scale(sizes.largest(usize::MAX));
    let subject = Subject::new(&scenario, what_if);
    let options = TuneOptions { margin: sizes.margin(options.margin), ..options.clone() };
    let mut tuned = gist(&scenario, tune(&scenario, &subject.grown(scale).what_if, &options, &|| ())?);
    tuned.notes.retain(|note| !scenario.file.history.learnt.contains(note));
    tuned.notes.extend(left_out.map(|left| format!("{}.", left.note)).chain(departure));

    let input =
        |(_, run): &Member<'_>| runs.iter().rfind(|past| past.time() == run.started).map(|past| past.input.bytes());
    let mut advised = subject.with(&tuned.conf)?;
    advised.what_if.node = options.nodes.iter().find(|node| node.name == tuned.node).cloned().or(advised.what_if.node);
    let safety = Safety::new(&advised, None, options.goal, MARGIN)?;
    let trial = |member: &Member<'_>| {
        let scale = input(member).map_or(1.0, |input| sizes.scale(input));
        let run = advised.grown(scale).likely().ok()?;
        let is_proven = options.allow_risks || run.risks.iter().all(|risk| risk.shortfall.is_zero());
        let usage = |run| Usage::from(&Run::from(run));
        let today = subject.grown(scale).likely().ok();
        let after = today.as_ref().map_or(usage(&run), |today| changed(member.1.before, usage(today), usage(&run)));
        Some((after, is_proven && safety.breach(&run).is_none()))
    };
    let trials = members.iter().map(|member| is_advised(&tuned).then(|| trial(member)).flatten()).collect();
    let sized = (0..members.len()).max_by_key(|at| input(&members[*at])).unwrap_or(0);
    Ok(Sizing { tuned, sized, trials, history: Some((scenario, scale)) })
}

/// A run's `own` usage, changed as the advice changes the job's. A run that met a busy cluster is then no saving.
fn changed(own: Usage, today: Usage, advised: Usage) -> Usage {
    if !own.whole || !today.whole {
        return advised;
    }
    let times = |figure: fn(&Usage) -> f64| figure(&advised) / figure(&today).max(f64::MIN_POSITIVE);
    Usage {
        memory_bytes_spilled: (own.memory_bytes_spilled + advised.memory_bytes_spilled)
            .saturating_sub(today.memory_bytes_spilled),
        duration: own.duration.times(times(|it| it.duration.as_secs())),
        gib_hours: own.gib_hours * times(|it| it.gib_hours),
        core_hours: own.core_hours * times(|it| it.core_hours),
        cost: own.cost * times(|it| it.cost),
        ..advised
    }
}

fn sum_up(members: &[Member<'_>], Sizing { tuned: worst, history, sized, trials }: &Sizing) -> FleetJob {
    let ((log, largest), (_, latest)) = (members[*sized], members[members.len() - 1]);
    let runs = || members.iter().map(|(_, run)| *run);
    let complete = |run: &&Tuned| run.before.whole;
    let total = |figure: fn(&Usage) -> f64| runs().filter(complete).fold(0.0, |sum, run| sum + figure(&run.before));
    let saved = |figure: fn(&Usage) -> f64| {
        let pairs = runs().zip(trials).filter(|(run, _)| complete(run));
        let ended =
            pairs.filter_map(|(run, trial)| Some((run, trial.filter(|it| it.0.outcome == Verdict::Succeeded)?.0)));
        ended.fold(0.0, |sum, (run, advised)| sum + figure(&run.before) - figure(&advised))
    };
    let ledger = history.as_ref().map(|(scenario, _)| &scenario.file.history);
    let past = ledger.map_or(&[][..], |ledger| &ledger.runs);
    let starts: Vec<_> = past.iter().filter_map(|run| run.time()).collect();
    let sizes = history.as_ref().map(|(scenario, scale)| (Sizes::of(scenario), *scale));
    let is_long = starts.len() >= FEWEST_RUNS && capacity::span(&starts) >= Some(FEWEST_DAYS);
    let trend =
        sizes.as_ref().filter(|_| is_long).and_then(|(sizes, _)| sizes.trend()).filter(|it| it.per_month() > 0.0);
    let seconds = |usage: &Usage| usage.duration.as_secs();
    let day_of = |times: f64, then: Option<Flaw>| {
        let (sizes, scale) = sizes.as_ref().filter(|_| then.is_some() && times > 0.0)?;
        trend.as_ref()?.reaches(sizes.input(scale * times))
    };
    let until = |headroom: Option<Headroom>| headroom.and_then(|it| day_of(it.holds_to, it.then));
    let last_run = latest.started.map(history::date);
    // A risk alone would mark every job that runs its own code.
    let breaks = worst.headroom_before.and_then(|it| day_of(it.modelled_to, it.modelled_then));
    let soon = last_run.zip(breaks).is_some_and(|(now, then)| (then - now).get_days() <= HORIZON_DAYS);
    let thin = worst.headroom_before.is_some_and(|it| it.modelled_then.is_some() && it.modelled_to < 1.0 + MARGIN);
    let has_died = latest.before.outcome == Verdict::Failed || latest.risks.iter().any(|risk| risk.died);
    let on_latest = trials.last().copied().flatten();
    FleetJob {
        job: latest.job.clone(),
        runs: members.len(),
        failed_runs: runs().filter(|run| run.before.outcome != Verdict::Succeeded).count(),
        sized_for: log.name(),
        application_id: largest.application_id.clone(),
        finding: worst.finding,
        summary: worst.summary.clone(),
        conf: worst.conf.clone(),
        node: worst.node.clone(),
        holds_on: trials.iter().flatten().filter(|(_, holds)| *holds).count(),
        cost_unit: worst.cost_unit,
        in_dollars: worst.in_dollars,
        cost: total(|usage| usage.cost),
        // A price list has a currency of its own.
        saved_cost: if worst.node.is_none() { saved(|usage| usage.cost) } else { 0.0 },
        slowdown: Some(-saved(seconds) / total(seconds)).filter(|share| share.is_finite()),
        added_spill_bytes: -saved(|usage| usage.memory_bytes_spilled.0 as f64) as i64,
        risks: worst.risks.clone(),
        notes: worst.notes.clone(),
        learnt: ledger.map(|ledger| ledger.learnt.clone()).unwrap_or_default(),
        track_record: TrackRecord::of(past),
        gib_hours: total(|usage| usage.gib_hours),
        saved_gib_hours: saved(|usage| usage.gib_hours),
        saved_core_hours: saved(|usage| usage.core_hours),
        last_run,
        runs_per_month: capacity::runs_per_month(&starts),
        growth_per_month: trend.as_ref().map(Trend::per_month),
        today_holds_until: until(worst.headroom_before),
        advice_holds_until: until(worst.headroom),
        at_risk: has_died || thin || soon,
        latest: [runs().rfind(complete).unwrap_or(latest).before, on_latest.map_or(latest.before, |(usage, _)| usage)],
    }
}
