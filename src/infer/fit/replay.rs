//! One run of the engine on the job, set beside the real run.

use std::{mem, sync::Arc};

use crate::{
    Error, Result,
    engine::{self, WhatIf},
    fitted::import::{EVENTS_PER_TASK, FEWEST_EVENTS},
    infer::{facts::Facts, stats::ratio},
    outcome::{Estimate, StageOutcome},
    scenario::{
        Scenario,
        format::ScenarioFile,
        job::{Job, Stage, StageId},
    },
};

/// What a job does under its own settings.
pub struct Trial {
    pub estimate: Estimate,
    /// By stage: its place in the estimate, and how often it runs.
    places: Vec<(usize, u64)>,
}

impl Trial {
    /// The outer error is a fault of the job, and the inner one the engine's reason for not running it to its end.
    pub fn of(job: &mut Job, facts: &[Facts], replicas: Option<u32>) -> Result<Result<Self, Error>> {
        // A replay with far more events than any real run of so many tasks follows a corrupt figure, and is cut short.
        let most_events = Some((tasks(facts) * EVENTS_PER_TASK).max(FEWEST_EVENTS) as u64);
        // The job is lent, since a copy of thousands of stages costs as much as their replay.
        let lent = Arc::new(mem::take(job));
        let scenario = Scenario::imported(lent.clone(), ScenarioFile::default())?;
        let estimate =
            engine::estimate(&scenario, &WhatIf { replicas, most_events, likely_only: true, ..WhatIf::default() });
        let mut places = vec![(0, 0); facts.len()];
        for (place, stage) in scenario.application.stages.iter().enumerate() {
            stage.declared.into_iter().for_each(|id| places[id] = (place, stage.runs));
        }
        drop(scenario);
        *job = Arc::unwrap_or_clone(lent);
        Ok(estimate.map(|estimate| Self { estimate, places }))
    }

    pub fn place(&self, id: StageId) -> usize {
        self.places[id].0
    }

    pub fn compare<'a>(&'a self, job: &'a mut Job, facts: &'a [Facts], id: StageId) -> Compared<'a> {
        let (place, runs) = self.places[id];
        Compared { job, id, facts: &facts[id], replayed: &self.estimate.stages[place], repeats: runs as f64 }
    }
}

/// How many tasks a replay runs.
pub fn tasks(facts: &[Facts]) -> f64 {
    facts.iter().map(|facts| facts.tasks).sum()
}

/// A stage of the job, beside what it really did and what it does in a replay.
pub struct Compared<'a> {
    pub job: &'a mut Job,
    pub id: StageId,
    pub facts: &'a Facts,
    pub replayed: &'a StageOutcome,
    pub repeats: f64,
}

impl Compared<'_> {
    pub fn stage(&mut self) -> &mut Stage {
        &mut self.job[self.id]
    }

    /// Memory and disk bytes spilled, in the real run.
    pub fn real_spill(&self) -> (f64, f64) {
        let observed = self.job[self.id].observed.clone().unwrap_or_default();
        // A replay runs the unfinished tasks too.
        let scale = ratio(self.facts.tasks, observed.tasks.0 as f64);
        (observed.memory_spill.unwrap_or_default().0 * scale, observed.disk_spill.unwrap_or_default().0 * scale)
    }

    /// Whether it ran in both, with no failure to blur its figures.
    pub fn is_clean(&self) -> bool {
        self.replayed.tasks > 0 && self.replayed.failed_tasks == 0 && self.facts.task_seconds > 0.0
    }
}
