//! Reads every stage of a log, and puts a job together from them.

use super::{
    actions,
    draft::Draft,
    evidence::Witness,
    fit::Import,
    holders, repeats,
    run::{LoggedRun, runs},
    stage::{self, Inferred},
    summary,
};
use crate::{
    Error, Result,
    eventlog::{Observed, on_deep_stacks},
    scenario::format::{self, ObservedRun, ScenarioFile},
};

pub fn assemble(observed: &Observed) -> Result<Import> {
    Ok(on_deep_stacks(1, || put_together(observed))?.remove(0))
}

fn put_together(observed: &Observed) -> Result<Import> {
    let mut draft = Draft::new(observed)?;
    let stages = read_stages(&mut draft);
    if stages.is_empty() {
        let help = "`simulate inspect` shows what it holds".to_owned();
        return Err(Error::input("the log shows no work to simulate: no stage in it has a finished task").help(help));
    }
    draft.caches.add_sizes(&mut draft.job, observed, draft.settings.rdd_compress);
    let head = ScenarioFile {
        format: Some(format::VERSION),
        name: summary::name(observed),
        notes: summary::notes(&draft, &stages),
        observed: Some(ObservedRun { state_growth: draft.holders.stores.growth(), ..summary::totals(observed) }),
        ..ScenarioFile::default()
    };
    holders::leave_out_broadcasts(&mut draft.job);
    actions::arrange(&mut draft, &stages);
    draft.job.conf = draft.conf.clone();
    draft.job.cluster = draft.clock.cluster(observed, &draft.settings);

    let (mut job, mut facts) = (draft.job, stages.into_iter().map(|stage| stage.facts).collect::<Vec<_>>());
    repeats::join(&mut job, &mut facts);
    let (stages, data) = job.prune();
    let facts = stages.into_iter().map(|old| std::mem::take(&mut facts[old]).renumbered(&data)).collect();
    Ok(Import { job, head, facts, witness: Witness::of(observed) })
}

/// Every stage that did work, in order of submission, which is that of their ids.
fn read_stages(draft: &mut Draft<'_>) -> Vec<Inferred> {
    let runs = runs(draft.observed);
    draft.plans.survey(&runs);
    let runs = runs.into_iter().filter(|run| run.planned() > 0).flat_map(LoggedRun::branches);
    runs.map(|run| stage::add(draft, run)).collect()
}
