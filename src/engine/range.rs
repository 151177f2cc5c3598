//! Where a real run's figures will lie, nine times in ten.
//!
//! Three things move them. Tasks race, which the replicas show. The scenario knows some figures only within bounds, so
//! it is run at several guesses of those, which also finds a step that is near. And the model itself errs, the more so
//! the further a what-if is from the real run behind it.

use super::{Replica, Setup, WhatIf, World};
use crate::{
    Bytes, Result, Time,
    fitted::{SHORT_RUN, range as usual},
    outcome::{Extremes, Range, Totals, Verdict},
    scenario::{Scenario, format::Share},
    units::Guess,
};

/// With the likeliest, these are nine guesses that are about equally probable. The outermost come first.
const GUESSES: [f64; 8] = [1.0, -1.0, 0.5, -0.5, 0.75, -0.75, 0.25, -0.25];

/// The range of a what-if that has these replicas.
pub fn of(scenario: &Scenario, what_if: &WhatIf, setup: &Setup<'_>, replicas: &[Replica]) -> Result<Range> {
    // A replay is held against the real run, so it gets no allowance.
    let is_replay = scenario.file.observed.is_some() && !what_if.changes(scenario);
    if what_if.likely_only || is_replay {
        return Ok(extremes(replicas, &[]));
    }
    let errors = Errors::of(scenario, what_if, setup, &replicas[0].totals);
    let guessed = guessed(scenario, what_if, &errors, replicas)?;
    Ok(errors.widen(extremes(replicas, &guessed)))
}

/// A run at each guess. The outermost will do if memory is short in none of them, or if runs are long.
fn guessed(scenario: &Scenario, what_if: &WhatIf, errors: &Errors, replicas: &[Replica]) -> Result<Vec<Replica>> {
    let mut runs = Vec::new();
    if errors.rows == 0.0 && scenario.job.figures().all(|figure| figure.is_exact()) {
        return Ok(runs);
    }
    for (index, guess) in (0..).zip(GUESSES.map(Guess)) {
        let needs_more = || replicas[0].events < SHORT_RUN && replicas.iter().chain(&runs).any(|run| run.ran_short);
        if index == 2 && !needs_more() {
            break;
        }
        let (scenario, mut what_if) = (scenario.at(guess, guess.factor(errors.rows))?, what_if.clone());
        what_if.scale.times(guess.factor(errors.rows));
        runs.push(World::new(&Setup::new(&scenario, &what_if)?, replicas.len() as u32 + index, None).run()?.0);
    }
    Ok(runs)
}

/// How far the model may be off, each as a part of the figure.
#[derive(Default)]
struct Errors {
    /// The rows of a stage, and those that AQE packs into one task.
    rows: f64,
    spill: f64,
    shorter: f64,
    longer: f64,
}

impl Errors {
    fn of(scenario: &Scenario, what_if: &WhatIf, setup: &Setup<'_>, totals: &Totals) -> Self {
        let (stated, evidence) = (&scenario.file.uncertainty, &scenario.file.evidence);
        let if_logged = |error: f64| if scenario.file.observed.is_some() { error } else { 0.0 };
        let error = |stated: Option<Share>, usual: f64| stated.map_or(if_logged(usual), |Share(error)| error);

        let has_spilled = scenario.file.observed.as_ref().is_some_and(|run| run.memory_spill.0 > 0.0);
        let spill = error(stated.spill, if has_spilled { usual::SPILL } else { usual::FIRST_SPILL });
        let growth = error(stated.growth, usual::GROWTH) * what_if.scale.doublings();
        let is_another_plan = !setup.plan.changed.is_empty() || !scenario.edits().is_empty();
        let plan = if is_another_plan { if_logged(usual::OTHER_PLAN) } else { 0.0 };
        let cores = totals.peak_executors as f64 * f64::from(setup.layout.slots);
        let logged_cores = evidence.executors.zip(evidence.slots).map(|(count, each)| (count.0 * each.0) as f64);
        let doublings = logged_cores.map_or(0.0, |logged| libm::log2(cores.max(1.0) / logged.max(1.0)));
        let time = libm::hypot(error(stated.time, usual::TIME), libm::hypot(growth, plan));
        let scaling = libm::pow(1.0 + error(stated.scaling, usual::SCALING), doublings.abs()) - 1.0;
        // What the model lacks is waiting for the network and the driver: more cores gain less, and fewer lose less.
        let [shorter, longer] = if doublings > 0.0 { [0.0, scaling] } else { [scaling, 0.0] };
        Self {
            rows: if_logged(usual::ROWS) + growth,
            spill: libm::hypot(spill, libm::hypot(growth, plan)),
            shorter: libm::hypot(time, shorter),
            longer: libm::hypot(time, longer),
        }
    }

    fn widen(&self, range: Range) -> Range {
        let bytes = |Extremes { min, max }: Extremes<Bytes>, error: f64| Extremes {
            min: min.times(1.0 / (1.0 + error)),
            max: max.times(1.0 + error),
        };
        let Extremes::<Time> { min, max } = range.duration;
        if self.spill == 0.0 && self.longer == 0.0 && self.shorter == 0.0 {
            return range;
        }
        Range {
            memory_bytes_spilled: bytes(range.memory_bytes_spilled, self.spill),
            disk_bytes_spilled: bytes(range.disk_bytes_spilled, self.spill * usual::DISK_OVER_MEMORY),
            duration: Extremes { min: min.times(1.0 / (1.0 + self.shorter)), max: max.times(1.0 + self.longer) },
            ..range
        }
    }
}

fn extremes(replicas: &[Replica], guessed: &[Replica]) -> Range {
    fn over<'a, T: Ord + Default>(
        runs: impl Iterator<Item = &'a Replica> + Clone,
        figure: impl Fn(&Totals) -> T + Copy,
    ) -> Extremes<T> {
        let figures = runs.map(move |run| figure(&run.totals));
        Extremes { min: figures.clone().min().unwrap_or_default(), max: figures.max().unwrap_or_default() }
    }
    let runs = || replicas.iter().chain(guessed);
    let fails = |run: &&Replica| run.totals.outcome == Verdict::Failed;
    // Each guess stands for a ninth, and the replicas share the rest.
    let chance = |happens: fn(&&Replica) -> bool| {
        let (each, count) = (1.0 / (GUESSES.len() + 1) as f64, |runs: &[Replica]| runs.iter().filter(happens).count());
        let likely = (1.0 - each * guessed.len() as f64) * count(replicas) as f64 / replicas.len() as f64;
        ((likely + each * count(guessed) as f64) * 100.0).round() / 100.0
    };
    Range {
        replicas: runs().count() as u32,
        events: runs().map(|run| run.events).max().unwrap_or(0),
        is_large: replicas[0].is_large,
        failed_replicas: runs().filter(fails).count() as u32,
        failure_chance: chance(fails),
        spill_chance: chance(|run| !(run.totals.memory_bytes_spilled + run.totals.disk_bytes_spilled).is_zero()),
        failed_tasks: over(runs(), |totals| totals.failed_tasks),
        memory_bytes_spilled: over(runs(), |totals| totals.memory_bytes_spilled),
        disk_bytes_spilled: over(runs(), |totals| totals.disk_bytes_spilled),
        cached_memory_bytes: over(runs(), |totals| totals.cached_memory_bytes),
        evicted_blocks: over(runs(), |totals| totals.evicted_blocks),
        duration: over(runs(), |totals| totals.duration),
    }
}
