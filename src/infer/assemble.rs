//! Reads every stage of a log, and puts a scenario file together from them.

use super::{
    conf::table,
    draft::Draft,
    edit::drop_unused,
    fit::Unfitted,
    jobs,
    run::{Run, runs},
    stage::{Inferred, Reading},
    summary, time,
};
use crate::{
    Error, Result,
    eventlog::{Observed, on_deep_stacks},
    scenario::format::{self, ScenarioFile},
    settings::keys::{DRIVER_MEMORY, VERSION},
};

pub fn assemble(observed: &Observed) -> Result<Unfitted> {
    Ok(on_deep_stacks(1, || put_together(observed))?.remove(0))
}

fn put_together(observed: &Observed) -> Result<Unfitted> {
    let mut draft = Draft::new(observed)?;
    let stages = read_stages(&mut draft);
    if stages.is_empty() {
        let help = "`simulate inspect` shows what it holds".to_owned();
        return Err(Error::input("the log shows no work to simulate: no stage in it has a finished task").help(help));
    }
    draft.size_caches();
    let (notes, evidence) = (summary::notes(&draft, &stages), summary::evidence(&draft, &stages));
    let (mut job, facts) = jobs::arrange(&draft, stages);
    drop_unused(&mut draft.data, &mut job);
    let file = ScenarioFile {
        format: Some(format::VERSION),
        name: summary::name(observed),
        spark_version: draft.conf.get(VERSION.name).map(str::to_owned),
        notes,
        spark: spark_table(&draft),
        cluster: draft.clock.cluster(observed, &draft.settings),
        data: draft.data,
        job,
        observed: Some(summary::totals(observed)),
        evidence,
        ..ScenarioFile::default()
    };
    Ok(Unfitted { file, facts, sampling_period: time::sampling_period(observed) })
}

/// Every stage that did work, in order of submission.
fn read_stages(draft: &mut Draft<'_>) -> Vec<Inferred> {
    let runs = runs(draft.observed);
    draft.plans.survey(&runs);
    let runs = runs.into_iter().filter(|run| run.planned() > 0).flat_map(Run::branches);
    runs.enumerate().map(|(place, run)| Reading::new(draft, &run, place).finish()).collect()
}

/// The driver's JVM is not modelled, unless it runs the tasks.
fn spark_table(draft: &Draft<'_>) -> toml::Table {
    let is_local = draft.settings.process.keys().memory == DRIVER_MEMORY;
    let mut table = table(&draft.conf);
    table.retain(|name, _| is_local || !name.contains(".driver."));
    table
}
