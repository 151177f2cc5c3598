//! One set of settings that holds on all the runs of a job.

use jiff::civil::Date;
use serde::Serialize;

use super::{Tuned, Usage, contained, date, trend::Trend};
use crate::{
    Bytes, Result,
    engine::WhatIf,
    infer,
    location::Input,
    outcome::{CostUnit, Risk, Verdict},
    settings::{Key, Settings},
    study::{Finding, Flaw, Headroom, MARGIN, Run, TuneOptions, Values, safety::Safety, subject::Subject, tune::TUNED},
};

/// A log and its row.
pub(super) type Member<'a> = (&'a Input, &'a Tuned);

/// If one run's advice fails another run, that run's own is tried, but no more than this many in all.
const MOST_SIZINGS: usize = 3;
/// A run with this share of the largest one's data is as large.
const SAME_SIZE: f64 = 0.99;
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
    /// The log that the advice is sized for: the one with the most data, unless another needs more.
    pub sized_for: String,
    /// That log's application id.
    pub application_id: Option<String>,
    /// The kind of answer for that log.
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
    /// What the advice would have saved of that; negative if it costs more.
    pub saved_cost: f64,
    /// The share by which those runs would have taken longer.
    pub slowdown: Option<f64>,
    /// What they would have spilled beyond what they did; negative if less.
    pub added_spill_bytes: i64,
    /// What the model cannot rule out under the advice, for the log that it is sized for.
    pub risks: Vec<Risk>,
    /// What else the reader must know of that log.
    pub notes: Vec<String>,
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

/// One run's advice on one of the job's runs.
struct Trial {
    conf: Values,
    usage: Usage,
    holds: bool,
}

pub(super) fn size(mut members: Vec<Member<'_>>, what_if: &WhatIf, options: &TuneOptions) -> FleetJob {
    members.sort_by_key(|(_, run)| run.started);
    let last = members.len() - 1;
    let is_judged = |at: &usize| !matches!(members[*at].1.finding, Finding::Unreliable | Finding::NotAboutMemory);
    let is_advised = |at: &usize| matches!(members[*at].1.finding, Finding::Change | Finding::AlreadyRight);
    // Among runs of much the same size the cheapest advice goes first, since the others are checked against it.
    let most = (0..=last).filter(is_judged).map(|at| members[at].1.data_bytes).max().unwrap_or_default();
    let largest = (0..=last).rev().filter(is_judged).filter(|at| members[*at].1.data_bytes >= most.times(SAME_SIZE));
    let cost = |at: &usize| if is_advised(at) { members[*at].1.after.cost } else { f64::INFINITY };
    let mut worst = largest.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(last);
    let (mut tried, mut trials) = (Vec::new(), Vec::new());
    while is_advised(&worst) {
        tried.push(worst);
        trials = try_on_all(&members, worst, what_if, options);
        let missed = |at: &usize| {
            is_advised(at) && !tried.contains(at) && trials[*at].as_ref().is_some_and(|trial| !trial.holds)
        };
        match (0..=last).filter(missed).max_by_key(|at| members[*at].1.data_bytes) {
            Some(harder) if tried.len() < MOST_SIZINGS => worst = harder,
            _ => break,
        }
    }
    trials.resize_with(members.len(), || None);
    sum_up(&members, worst, &trials)
}

/// `None` where a log can no longer be read, or Spark would not start.
fn try_on_all(members: &[Member<'_>], sized: usize, what_if: &WhatIf, options: &TuneOptions) -> Vec<Option<Trial>> {
    let (log, run) = members[sized];
    let own = || Some(Trial { conf: run.conf.clone(), usage: run.after, holds: true });
    if members.len() == 1 {
        return vec![own()];
    }
    let mut what_if = what_if.clone();
    what_if.node = options.nodes.iter().find(|node| node.name == run.node).cloned().or(what_if.node);
    let load = |log: &Input| Ok::<_, crate::Error>(Subject::new(&infer::read(log)?, &what_if));
    let advised = contained(|| load(log)?.with(&run.conf)).ok();
    let trial = |log: &Input, advised: &Subject| {
        let other = load(log)?;
        let conf = differences(advised, &other)?;
        let estimate = other.with(&conf)?.estimate()?;
        let is_proven = options.allow_risks || estimate.risks.iter().all(|risk| risk.shortfall.is_zero());
        let holds = is_proven && Safety::new(&other, None, options.goal, MARGIN)?.breach(&estimate).is_none();
        Ok(Trial { conf, usage: Usage::from(&Run::from(&estimate)), holds })
    };
    let on = |(at, (log, _)): (usize, &Member<'_>)| {
        if at == sized {
            own()
        } else {
            contained(|| trial(log, advised.as_ref().ok_or_else(|| crate::Error::input("unread"))?)).ok()
        }
    };
    members.iter().enumerate().map(on).collect()
}

/// What `other` must change to have the settings of `advised`.
fn differences(advised: &Subject, other: &Subject) -> Result<Values> {
    let confs = [advised.conf(), other.conf()];
    let settings = [Settings::resolve(&confs[0])?, Settings::resolve(&confs[1])?];
    let is_set = |key: &&Key| {
        confs.iter().any(|conf| conf.get(key.name).is_some())
            || [advised, other].iter().any(|it| it.set_by_job(key).is_some())
    };
    let differing = TUNED.into_iter().filter(is_set).filter_map(|key| {
        let wanted = advised.value_of(key, &settings[0])?;
        let same = other.value_of(key, &settings[1]).is_some_and(|value| value.eq_ignore_ascii_case(&wanted));
        Some((key.name_in(settings[1].version).filter(|_| !same)?.to_owned(), wanted))
    });
    Ok(differing.collect())
}

fn sum_up(members: &[Member<'_>], sized: usize, trials: &[Option<Trial>]) -> FleetJob {
    let ((log, worst), (_, latest)) = (members[sized], members[members.len() - 1]);
    let runs = || members.iter().map(|(_, run)| *run);
    let complete = |run: &&Tuned| run.before.whole;
    let total = |figure: fn(&Usage) -> f64| runs().filter(complete).fold(0.0, |sum, run| sum + figure(&run.before));
    let saved = |figure: fn(&Usage) -> f64| {
        let pairs = runs().zip(trials).filter(|(run, _)| complete(run));
        let ended = pairs.filter_map(|(run, trial)| {
            Some((run, trial.as_ref().filter(|it| it.usage.outcome == Verdict::Succeeded)?))
        });
        ended.fold(0.0, |sum, (run, trial)| sum + figure(&run.before) - figure(&trial.usage))
    };
    let trend =
        Trend::of(&runs().filter(complete).filter_map(|run| Some((run.started?, run.data_bytes))).collect::<Vec<_>>());
    let seconds = |usage: &Usage| usage.duration.as_secs();
    let day_of = |data: Bytes, scale: f64, then: Option<Flaw>| {
        trend.as_ref().filter(|_| then.is_some() && scale > 0.0)?.reaches(data.times(scale))
    };
    let until = |data, headroom: Option<Headroom>| headroom.and_then(|it| day_of(data, it.holds_to, it.then));
    let last_run = latest.started.map(date);
    // A risk alone would mark every job that runs its own code.
    let breaks = latest.headroom_before.and_then(|it| day_of(latest.data_bytes, it.modelled_to, it.modelled_then));
    let soon = last_run.zip(breaks).is_some_and(|(now, then)| (then - now).get_days() <= HORIZON_DAYS);
    let thin = latest.headroom_before.is_some_and(|it| it.modelled_then.is_some() && it.modelled_to < 1.0 + MARGIN);
    let has_died = latest.before.outcome == Verdict::Failed || latest.risks.iter().any(|risk| risk.died);
    let on_latest = trials.last().and_then(Option::as_ref);
    FleetJob {
        job: latest.job.clone(),
        runs: members.len(),
        failed_runs: runs().filter(|run| run.before.outcome != Verdict::Succeeded).count(),
        sized_for: log.name(),
        application_id: worst.application_id.clone(),
        finding: match (worst.finding, on_latest) {
            (Finding::AlreadyRight | Finding::Change, Some(trial)) if worst.node.is_none() => {
                if trial.conf.is_empty() {
                    Finding::AlreadyRight
                } else {
                    Finding::Change
                }
            }
            (finding, _) => finding,
        },
        summary: worst.summary.clone(),
        conf: on_latest.map_or(&worst.conf, |trial| &trial.conf).clone(),
        node: worst.node.clone(),
        holds_on: trials.iter().flatten().filter(|trial| trial.holds).count(),
        cost_unit: worst.cost_unit,
        in_dollars: worst.in_dollars,
        cost: total(|usage| usage.cost),
        // A price list has a currency of its own.
        saved_cost: if worst.node.is_none() { saved(|usage| usage.cost) } else { 0.0 },
        slowdown: Some(-saved(seconds) / total(seconds)).filter(|share| share.is_finite()),
        added_spill_bytes: -saved(|usage| usage.memory_bytes_spilled.0 as f64) as i64,
        risks: worst.risks.clone(),
        notes: worst.notes.clone(),
        gib_hours: total(|usage| usage.gib_hours),
        saved_gib_hours: saved(|usage| usage.gib_hours),
        saved_core_hours: saved(|usage| usage.core_hours),
        last_run,
        runs_per_month: super::trend::runs_per_month(&runs().filter_map(|run| run.started).collect::<Vec<_>>()),
        growth_per_month: trend.as_ref().map(Trend::per_month),
        today_holds_until: until(latest.data_bytes, latest.headroom_before),
        advice_holds_until: until(worst.data_bytes, worst.headroom),
        at_risk: has_died || thin || soon,
        latest: [runs().rfind(complete).unwrap_or(latest).before, on_latest.map_or(latest.before, |trial| trial.usage)],
    }
}
