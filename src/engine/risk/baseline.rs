//! The room that a job had: what its evidence states, and for the rest what its own settings give.

use crate::{
    Bytes,
    engine::Setup,
    outcome::overhead_room,
    scenario::{
        Scenario,
        format::{ObservedRun, Room, Size},
    },
};

#[derive(Clone, Debug)]
pub struct Baseline {
    /// Whether a real run is behind the scenario. One that was written by hand states all that its tasks hold.
    pub is_real: bool,
    pub stops_early: bool,
    pub heap: Bytes,
    pub unified: Bytes,
    pub task_share: Bytes,
    pub overhead: Option<Bytes>,
    pub is_proof_of_overhead: bool,
    pub slots: u64,
    pub executors: u64,
    pub python: Option<Bytes>,
    pub driver: Bytes,
    pub max_result_size: Bytes,
    pub ran_out_of: Vec<Room>,
    pub suspected: bool,
}

impl Baseline {
    /// Whether the model has a cause for a real run's failure: an operator of known size, or a room that ran out.
    pub(super) fn explains_failure(&self, run: &ObservedRun) -> bool {
        run.failed_for_memory() && (run.other_failures.is_empty() || !self.ran_out_of.is_empty())
    }

    /// `asked` stands in for a scenario whose own settings would not start.
    pub(super) fn of(scenario: &Scenario, asked: &Setup<'_>) -> Self {
        let (evidence, real) = (&scenario.file.evidence, scenario.file.observed.as_ref());
        let own = evidence.heap.is_none().then(|| scenario.processes()).flatten();
        let (settings, layout, driver) =
            own.as_ref().map_or((&asked.settings, &asked.layout, asked.driver.heap), |own| {
                (&own.settings, &own.layout, own.driver.heap)
            });
        let or = |stated: Option<Size>, own: Bytes| stated.map_or(own, Size::bytes);
        let own_overhead = own.as_ref().and_then(|_| overhead_room(settings, layout));
        let overhead = evidence.overhead.map(Size::bytes).or(own_overhead);
        let is_real = scenario.stages().flatten().any(|stage| stage.observed.is_some());
        Self {
            is_real,
            stops_early: real.is_some_and(|run| run.lower_bound),
            heap: or(evidence.heap, layout.max_memory),
            unified: or(evidence.unified, layout.unified),
            task_share: or(evidence.task_share, layout.task_share()),
            overhead,
            is_proof_of_overhead: evidence.overhead.is_some() || is_real && overhead.is_some(),
            slots: evidence.slots.map_or(layout.slots.into(), |slots| slots.0.max(1)),
            executors: evidence.executors.map_or(settings.most_executors().into(), |count| count.0),
            python: Some(or(evidence.python, settings.python_limit().unwrap_or_default()))
                .filter(|limit| !limit.is_zero()),
            driver: or(evidence.driver, driver),
            max_result_size: or(evidence.max_result_size, settings.max_result_size),
            ran_out_of: evidence.ran_out_of.clone(),
            suspected: evidence.suspected == Some(true),
        }
    }
}
