//! One run of the engine on the file, set beside the real run.

use std::{collections::BTreeMap, mem, sync::Arc};

use rustc_hash::FxHashMap;

use crate::{
    Result,
    engine::{self, WhatIf},
    infer::{edit::repeats, facts::Facts, stats::ratio},
    outcome::{Estimate, StageOutcome},
    scenario::{
        Scenario,
        format::{Dataset, ScenarioFile, Stage},
    },
};

/// A task with this many requests has filled its share of memory a hundred times.
const EVENTS_PER_TASK: f64 = 5_000.0;

/// What the file does under its own settings, unless that is past the engine's limits.
pub fn replay(file: &mut ScenarioFile, facts: &[Facts], replicas: Option<u32>) -> Result<Option<Estimate>> {
    // A replay with far more events than any real run of so many tasks follows a corrupt figure, and is cut short.
    let most_events = Some((tasks(facts).max(100.0) * EVENTS_PER_TASK) as u64);
    // The file is lent, since a copy of thousands of stages costs as much as their replay.
    let scenario = Scenario::imported(mem::take(file))?;
    let estimate = engine::estimate(&scenario, &WhatIf { replicas, most_events, ..WhatIf::default() });
    *file = Arc::unwrap_or_clone(scenario.file);
    Ok(estimate.ok())
}

/// How many tasks a replay runs.
pub fn tasks(facts: &[Facts]) -> f64 {
    facts.iter().map(|facts| facts.tasks).sum()
}

/// A stage of the file, beside what it really did and what it does in a replay.
pub struct Compared<'a> {
    pub stage: &'a mut Stage,
    pub facts: &'a Facts,
    pub replayed: &'a StageOutcome,
    pub repeats: f64,
}

impl Compared<'_> {
    /// Memory and disk bytes spilled, in the real run.
    pub fn real_spill(&self) -> (f64, f64) {
        let observed = self.stage.observed.clone().unwrap_or_default();
        // A replay runs the unfinished tasks too.
        let scale = ratio(self.facts.tasks, observed.tasks.0 as f64);
        (observed.memory_spill.unwrap_or_default().0 * scale, observed.disk_spill.unwrap_or_default().0 * scale)
    }

    /// Whether it ran in both, with no failure to blur its figures.
    pub fn is_clean(&self) -> bool {
        self.replayed.tasks > 0 && self.replayed.failed_tasks == 0 && self.facts.task_seconds > 0.0
    }
}

/// The file's datasets, and each of its stages.
pub fn compare<'a>(
    file: &'a mut ScenarioFile,
    facts: &'a [Facts],
    estimate: &'a Estimate,
) -> (&'a mut BTreeMap<String, Dataset>, Vec<Compared<'a>>) {
    let by_name: FxHashMap<_, _> = estimate.stages.iter().map(|stage| (&*stage.name, stage)).collect();
    let stages = file.job.iter_mut().flat_map(|job| {
        let repeats = repeats(job);
        job.stage.iter_mut().map(move |stage| (stage, repeats))
    });
    let compared = stages.zip(facts).map(|((stage, repeats), facts)| {
        let replayed = by_name[stage.name.as_deref().unwrap_or_default()];
        Compared { stage, facts, replayed, repeats }
    });
    (&mut file.data, compared.collect())
}
