//! Changes to the job itself, each with the settings that suit it, ranked beside a change of settings alone.

use std::{cmp::Reverse, collections::BTreeSet};

use rayon::prelude::*;

use super::{
    Advice, Finding, JobChange, Remedy, Salt, Tuning,
    search::{self, Search},
    space::Space,
};
use crate::{
    Result,
    outcome::StageOutcome,
    scenario::model::Step,
    study::{
        Run, Values, in_order,
        subject::{Subject, unless_refused},
    },
};

const MOST_WAYS: u32 = 1024;
/// A change to the job's code is worth making if it leaves no more than this share of what settings alone cost.
const WORTHWHILE: f64 = 0.95;
/// A change is followed up if, before any settings are fitted to it, it costs no more than this many times that.
const PROMISING: f64 = 1.1;
/// Less salt will do if it costs no more than this many times as much.
const AS_GOOD: f64 = 1.03;
/// A stage waits for a hot key if its longest task takes this many times the mean.
const STRAGGLER: f64 = 2.0;
/// The largest caches are each tried without.
const MOST_CACHES: usize = 2;

/// The settings of `advice` and each worthwhile change to the job, the cheapest first.
pub(super) fn rank(tuning: &Tuning<'_>, advice: &Advice) -> Result<Vec<Remedy>> {
    let is_stuck = advice.finding == Finding::NoSettingHelps;
    // A price list fixes the executors, and a part of a run has no cost to rank by.
    let is_comparable = advice.nodes.is_empty() && advice.before.is_whole();
    let bench = Bench { tuning, advised: &advice.conf, to_beat: (!is_stuck).then(|| advice.after.cost()) };
    let changes = if is_comparable || is_stuck { candidates(tuning) } else { Vec::new() };
    let tried = in_order(changes.into_par_iter().map(|change| bench.remedy(change)))?;
    let settings = (advice.finding == Finding::Change).then(|| Remedy {
        change: JobChange::None,
        set: Values::new(),
        conf: advice.conf.clone(),
        after: advice.after.clone(),
    });
    let mut remedies: Vec<_> = settings.into_iter().chain(tried.into_iter().flatten()).collect();
    remedies.sort_by(|a, b| a.after.cost().total_cmp(&b.after.cost()));
    Ok(remedies)
}

/// The remedy that salts, in the form that [`Advice::salt`] has.
pub(super) fn salt(remedies: &[Remedy]) -> Option<Salt> {
    remedies.iter().find_map(|Remedy { change, conf, after, .. }| match change.clone() {
        JobChange::Salt { datasets, hot_key_share, ways } => {
            Some(Salt { datasets, hot_key_share, ways, conf: conf.clone(), after: after.clone() })
        }
        _ => None,
    })
}

fn candidates(tuning: &Tuning<'_>) -> Vec<JobChange> {
    let mut cached: Vec<_> =
        tuning.subject.scenario.application.data.iter().filter_map(|data| Some((data, data.cache?))).collect();
    cached.sort_by_key(|(data, cache)| Reverse(cache.size.or(data.size).unwrap_or_default() as u64));
    let caches =
        cached.iter().take(MOST_CACHES).map(|(data, _)| JobChange::DropCache { dataset: data.name.to_string() });
    hot_keys(tuning).into_iter().chain(caches).collect()
}

/// Salt for the heavy keys of the stages that spill, fail or wait for one.
fn hot_keys(tuning: &Tuning<'_>) -> Option<JobChange> {
    let application = &tuning.subject.scenario.application;
    let is_troubled = |stage: &StageOutcome| {
        let straggles = stage.longest_task.times(stage.tasks as f64) > stage.task_time.times(STRAGGLER);
        stage.hot_key_share > 0.0 && (stage.spills + stage.failed_tasks > 0 || straggles)
    };
    let (mut names, mut share, mut widest) = (BTreeSet::new(), 0.0_f64, 1);
    for (stage, outcome) in application.stages.iter().zip(&tuning.today.stages).filter(|(_, it)| is_troubled(it)) {
        share = share.max(outcome.hot_key_share);
        widest = widest.max(outcome.tasks);
        let read = stage.steps.iter().filter_map(Step::shuffle).map(|data| &application.data[data]);
        names.extend(read.filter(|data| !data.key_law.heavy.is_empty()).map(|data| data.name.to_string()));
    }
    // Enough to leave each piece a quarter of an ordinary task.
    let ways = ((share * widest as f64 * 4.0) as u32).clamp(8, MOST_WAYS).next_power_of_two();
    (!names.is_empty()).then(|| JobChange::Salt { datasets: names.into_iter().collect(), hot_key_share: share, ways })
}

impl JobChange {
    /// The change as paths into the scenario, for `--set`.
    fn edits(&self) -> Values {
        match self {
            Self::None => Values::new(),
            Self::Salt { datasets, ways, .. } => {
                datasets.iter().map(|name| (format!("data.{name}.skew.salt"), ways.to_string())).collect()
            }
            Self::DropCache { dataset } => Values::from([(format!("data.{dataset}.cache"), "false".to_owned())]),
        }
    }

    /// The same salt, so many ways.
    fn salted(&self, ways: u32) -> Option<Self> {
        let Self::Salt { datasets, hot_key_share, .. } = self.clone() else { return None };
        Some(Self::Salt { datasets, hot_key_share, ways })
    }
}

struct Bench<'a> {
    tuning: &'a Tuning<'a>,
    advised: &'a Values,
    /// What settings alone cost; `None` if none are safe.
    to_beat: Option<f64>,
}

impl Bench<'_> {
    fn remedy(&self, change: JobChange) -> Result<Option<Remedy>> {
        // Settings that are fitted to the finest salt leave no room for a coarser one, so a modest one goes first.
        let finest = change.salted(MOST_WAYS).filter(|_| self.to_beat.is_none());
        for change in [change].into_iter().chain(finest) {
            if let Some(remedy) = self.with_settings(change)? {
                let is_worthwhile = self.to_beat.is_none_or(|cost| remedy.after.cost() <= cost * WORTHWHILE);
                return if is_worthwhile { self.with_least_salt(remedy).map(Some) } else { Ok(None) };
            }
        }
        Ok(None)
    }

    /// The change with safe settings, if it has any and is worth the search.
    fn with_settings(&self, change: JobChange) -> Result<Option<Remedy>> {
        let Ok(changed) = unless_refused(self.tuning.subject.with(&change.edits()))? else { return Ok(None) };
        if !self.is_promising(&changed)? {
            return Ok(None);
        }
        let space = if self.tuning.options.axes.is_empty() { Space::of_settings } else { Space::of_axes };
        let search = Search::new(self.tuning, changed.clone(), space(self.tuning));
        let starts = search.starts()?;
        let best = search::best(starts.clone());
        let best = if best.rank.flaw().is_some() { search.descend(starts)? } else { best };
        let as_advised = self.tuning.judge(&changed.with(self.advised)?, self.advised)?.rank;
        let (rank, conf) = if as_advised < best.rank {
            (as_advised, self.advised.clone())
        } else {
            (best.rank, search.finish(best).conf)
        };
        if rank.flaw().is_some() {
            return Ok(None);
        }
        let after = Run::from(&changed.with(&conf)?.estimate()?);
        Ok(Some(Remedy { set: change.edits(), change, conf, after }))
    }

    fn is_promising(&self, changed: &Subject) -> Result<bool> {
        let Some(to_beat) = self.to_beat else { return Ok(true) };
        for conf in [self.advised, &Values::new()] {
            let mut subject = changed.with(conf)?;
            subject.what_if.replicas = Some(1);
            if unless_refused(subject.likely())?.is_ok_and(|run| run.totals.cost_figure() <= to_beat * PROMISING) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn with_least_salt(&self, remedy: Remedy) -> Result<Remedy> {
        let JobChange::Salt { ways, .. } = remedy.change else { return Ok(remedy) };
        for change in (1..ways.ilog2()).filter_map(|power| remedy.change.salted(1 << power)) {
            let salted = self.tuning.subject.with(&change.edits())?.with(&remedy.conf)?;
            let is_as_good = salted.likely()?.totals.cost_figure() <= remedy.after.cost() * AS_GOOD;
            if is_as_good && self.tuning.judge(&salted, &remedy.conf)?.rank.flaw().is_none() {
                return Ok(Remedy { set: change.edits(), change, after: Run::from(&salted.estimate()?), ..remedy });
            }
        }
        Ok(remedy)
    }
}
