//! One key's rows stay in one task under any settings. Only the job can split them.

use std::collections::BTreeSet;

use super::{Advice, Finding, Salt, Tuning};
use crate::{
    Result,
    outcome::StageOutcome,
    scenario::model::Step,
    study::{Run, Values, subject::unless_refused},
};

const MOST_WAYS: u32 = 1024;
/// Salting is worth a change to the job's code if settings alone take a container this many times as large.
const WORTHWHILE: f64 = 1.5;

/// The least salt that meets the goal, if settings alone cannot or need far more memory.
pub(super) fn find(tuning: &Tuning<'_>, advice: &Advice) -> Result<Option<Salt>> {
    let stuck = advice.finding == Finding::NoSettingHelps;
    let per_core = |run: &Run| run.container_bytes.0 as f64 / f64::from(run.executor_cores);
    let bloated = per_core(&advice.after) >= per_core(&advice.before) * WORTHWHILE && advice.nodes.is_empty();
    let (datasets, hot_key_share) = hot_datasets(tuning);
    if datasets.is_empty() || !(stuck || bloated) {
        return Ok(None);
    }
    let salted = |ways: u32| {
        tuning
            .subject
            .with(&Values::from_iter(datasets.iter().map(|name| (format!("data.{name}.skew.salt"), ways.to_string()))))
    };
    // Settings that are fitted to the finest salt leave no room for a coarser one, so a modest one goes first.
    let widest = tuning.today.stages.iter().filter(|stage| stage.hot_key_share > 0.0).map(|stage| stage.tasks).max();
    let modest = ((hot_key_share * widest.unwrap_or(1) as f64 * 4.0) as u32).clamp(8, MOST_WAYS).next_power_of_two();
    let mut cure = None;
    for most in BTreeSet::from([modest, MOST_WAYS]) {
        let Ok(subject) = unless_refused(salted(most))? else { return Ok(None) };
        let finest = Tuning::new(subject, tuning.options, tuning.progress)?;
        let found = finest.search()?;
        if found.flaw.is_none() {
            cure = Some((finest, found, most));
            break;
        }
    }
    let Some((finest, found, most)) = cure else { return Ok(None) };
    for ways in (1..=most.ilog2()).map(|power| 1 << power) {
        let subject = salted(ways)?.with(&found.conf)?;
        let run = subject.estimate()?;
        if finest.safety.flaw(&run).is_none() && finest.safety.flaw_under_stress(&subject, &run)?.is_none() {
            let after = Run::from(&run);
            let helps = stuck || per_core(&advice.after) >= per_core(&after) * WORTHWHILE;
            return Ok(helps.then_some(Salt { datasets, hot_key_share, ways, conf: found.conf, after }));
        }
    }
    Ok(None)
}

/// The datasets with heavy keys that today's troubled stages read, and the heaviest key's share.
fn hot_datasets(tuning: &Tuning<'_>) -> (Vec<String>, f64) {
    let application = &tuning.subject.scenario.application;
    let troubled = |stage: &StageOutcome| stage.hot_key_share > 0.0 && stage.spills + stage.failed_tasks > 0;
    let (mut names, mut share) = (BTreeSet::new(), 0.0_f64);
    for (stage, outcome) in application.stages.iter().zip(&tuning.today.stages).filter(|(_, outcome)| troubled(outcome))
    {
        share = share.max(outcome.hot_key_share);
        let read = stage.steps.iter().filter_map(Step::shuffle).map(|data| &application.data[data]);
        names.extend(read.filter(|data| !data.key_law.heavy.is_empty()).map(|data| data.name.to_string()));
    }
    (names.into_iter().collect(), share)
}
