//! Replays the scenario under the run's own settings, to settle what the log does not state.
//!
//! Only unknowns are moved: time, the packing of spilled rows, and sizes that are marked as assumed.

mod death;
mod sizes;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    stage::{Counted, Facts, add_once},
    stats::{ratio, rounded, span},
};
use crate::{
    Bytes, Result, Time,
    engine::{self, WhatIf},
    outcome::{Estimate, StageOutcome},
    scenario::{
        Scenario,
        format::{Count, Dataset, HeapEvidence, Partitions, ScenarioFile, Span, Stage},
    },
};
use death::Deaths;
use sizes::Search;

/// Replays that refine the fit, and the more that only a death which the real run did not have can ask for.
const MOST_REPLAYS: usize = 8;
const MOST_RESCUES: usize = 24;
/// Replays stop early once they have run this many tasks.
const TASK_BUDGET: f64 = 2e6;
/// A task with this many requests has filled its share of memory a hundred times.
const EVENTS_PER_TASK: f64 = 5_000.0;
/// A stage's time is right when it is within this much, or this many seconds.
const CLOSE: f64 = 0.02;
const CLOSE_SECONDS: f64 = 0.02;
/// Spilling never takes more than the rest of a stage's time.
const LEAST_WORK: f64 = 0.25;
/// A heap peak counts if the stage lasted this many sampling periods.
const WELL_SAMPLED: f64 = 10.0;

/// A stage of the file, beside what it really did and what it does in a replay.
struct Compared<'a> {
    stage: &'a mut Stage,
    facts: &'a Facts,
    replayed: &'a StageOutcome,
    repeats: f64,
}

impl Compared<'_> {
    /// Memory and disk bytes spilled, in the real run.
    fn real_spill(&self) -> (f64, f64) {
        let observed = self.stage.observed.clone().unwrap_or_default();
        // A replay runs the unfinished tasks too.
        let scale = ratio(self.facts.tasks, observed.tasks.0 as f64);
        (observed.memory_spill.unwrap_or_default().0 * scale, observed.disk_spill.unwrap_or_default().0 * scale)
    }

    fn is_clean(&self) -> bool {
        self.replayed.tasks > 0 && self.replayed.failed_tasks == 0 && self.facts.task_seconds > 0.0
    }
}

/// Fits `file`, whose stages have these `facts`. Executors were sampled each `sampling`.
pub fn fit(file: &mut ScenarioFile, facts: &[Facts], sampling: Time) -> Result<()> {
    let tasks: f64 = facts.iter().map(|facts| facts.tasks).sum();
    let replays = ((TASK_BUDGET / tasks) as usize).clamp(2, MOST_REPLAYS);
    let (mut deaths, mut searches) = (Deaths::new(file, facts), vec![Search::default(); facts.len()]);
    let (mut round, mut rescues) = (0, 0);
    let estimate = loop {
        let scenario = Scenario::written_as(file.clone(), "")?;
        let Ok(estimate) = engine::estimate(&scenario, &WhatIf { replicas: Some(1), ..bounded(facts) }) else {
            deaths.finish(file, None);
            file.notes.push("the run is too large to replay, so times are not calibrated".to_owned());
            return Ok(());
        };
        let rescued = rescues < MOST_RESCUES && deaths.rescue(file, facts, &estimate);
        (round, rescues) = (round + usize::from(!rescued), rescues + usize::from(rescued));
        let mut moved = rescued;
        let (data, stages) = compare(file, facts, &estimate);
        for (mut stage, search) in stages.into_iter().zip(&mut searches).filter(|(stage, _)| stage.replayed.tasks > 0) {
            let reshaped = pin_tasks(&stage, data)
                || round < replays && search.step(&mut stage, &estimate.layout, round + 1 == replays);
            moved |= reshaped;
            if !reshaped && stage.is_clean() {
                fit_disk(&mut stage);
                moved |= fit_time(&mut stage, data);
            }
        }
        if !moved || round >= replays {
            break estimate;
        }
    };
    compare(file, facts, &estimate).1.iter_mut().for_each(|stage| add_evidence(stage, sampling));
    deaths.finish(file, Some(&estimate));
    death::reproduce(file, facts, &estimate)
}

/// A replay with far more events than any real run of so many tasks follows a corrupt figure, and is cut short.
fn bounded(facts: &[Facts]) -> WhatIf {
    let tasks: f64 = facts.iter().map(|facts| facts.tasks).sum();
    WhatIf { most_events: Some((tasks.max(100.0) * EVENTS_PER_TASK) as u64), ..WhatIf::default() }
}

fn compare<'a>(
    file: &'a mut ScenarioFile,
    facts: &'a [Facts],
    estimate: &'a Estimate,
) -> (&'a mut BTreeMap<String, Dataset>, Vec<Compared<'a>>) {
    let by_name: FxHashMap<_, _> = estimate.stages.iter().map(|stage| (&*stage.name, stage)).collect();
    let stages = file.job.iter_mut().flat_map(|job| {
        let repeats = job.repeat.map_or(1.0, |Count(count)| count as f64);
        job.stage.iter_mut().map(move |stage| (stage, repeats))
    });
    let compared = stages.zip(facts).map(|((stage, repeats), facts)| {
        let replayed = by_name[stage.name.as_deref().unwrap_or_default()];
        Compared { stage, facts, replayed, repeats }
    });
    (&mut file.data, compared.collect())
}

/// Where Spark's rules give another task count than the real one, the real one is kept: the files cannot be split
/// or differ in size, the plan forbade AQE to coalesce, or a vendor's AQE has rules of its own.
fn pin_tasks(compared: &Compared<'_>, data: &mut BTreeMap<String, Dataset>) -> bool {
    let share = ratio(compared.replayed.tasks as f64, compared.facts.tasks);
    let mut pinned = false;
    for counted in compared.facts.counted.iter().filter(|_| compared.replayed.failed_tasks == 0) {
        let (Counted::Splits(name, _) | Counted::Partitions(name) | Counted::Packs(name, _)) = counted;
        let Some(dataset) = data.get_mut(name).filter(|dataset| dataset.adaptive != Some(false)) else { continue };
        match *counted {
            Counted::Splits(_, splits) if (share - 1.0).abs() > 0.1 && dataset.file_size.take().is_some() => {
                (dataset.files, dataset.splits) = (None, Some(Count(splits as u64)));
            }
            // A size just over or under AQE's target can halve or double the count, so only more is another rule.
            Counted::Partitions(_) if share < 0.45 => dataset.adaptive = Some(false),
            Counted::Packs(_, packs) if share > 2.2 => {
                (dataset.partitions, dataset.skew) = (Some(Partitions::Fixed(packs.max(1) as u64)), None);
                dataset.adaptive = Some(false);
            }
            _ => continue,
        }
        add_once(&mut dataset.assumed, "that no setting moves its task count");
        pinned = true;
    }
    pinned
}

/// How well rows pack in a spill file depends on their values, which only a real spill shows.
fn fit_disk(compared: &mut Compared<'_>) {
    let (memory, disk) = compared.real_spill();
    let (replayed_memory, replayed_disk) =
        (compared.replayed.memory_bytes_spilled.0 as f64, compared.replayed.disk_bytes_spilled.0 as f64);
    if disk == 0.0 || replayed_disk == 0.0 {
        return;
    }
    let more_rows = if memory > 0.0 && replayed_memory > 0.0 { memory / replayed_memory } else { 1.0 };
    let change = disk / (replayed_disk * more_rows);
    if (change - 1.0).abs() > 0.005 {
        compared.stage.disk_factor =
            Some(rounded((compared.stage.disk_factor.unwrap_or(1.0) * change).clamp(0.01, 100.0), 3));
    }
}

/// Takes what the model adds for spills, the collector and lost blocks out of the stage's own work.
fn fit_time(compared: &mut Compared<'_>, data: &mut BTreeMap<String, Dataset>) -> bool {
    let Compared { stage, facts, replayed, repeats } = compared;
    let seconds = |time: Option<Span>| time.unwrap_or_default().0.as_secs();
    // Stated times are those of all tasks, and of one repeat.
    let runs = *repeats * stage.only_first.map_or(1.0, |Count(first)| ratio(first as f64, facts.partitions as f64));
    let computing: f64 =
        facts.computes.iter().filter_map(|name| data.get(name)).map(|cache| seconds(cache.compute_time)).sum();
    let stated = (seconds(stage.total_time) + computing) * runs;
    let (real, now) = (facts.task_seconds, replayed.task_time.as_secs());
    // The collector's time grows with the work, and the rest does not.
    let growth = ratio(now, now - replayed.gc_time.as_secs()).max(1.0);
    let least = if replayed.spills > 0 { LEAST_WORK * real } else { 0.0 };
    let wanted = (stated + (real - now) / growth).max(least.min(stated));
    if stated == 0.0 {
        stage.total_time = Some(span(wanted / runs));
    } else {
        let scaled = |time: Option<Span>| Some(span(seconds(time) * wanted / stated));
        stage.total_time = scaled(stage.total_time);
        for name in &facts.computes {
            data.entry(name.clone()).and_modify(|cache| cache.compute_time = scaled(cache.compute_time));
        }
    }
    (wanted - stated).abs() > (CLOSE * real).max(CLOSE_SECONDS)
}

/// User objects fitted in the room that they had, and below a heap peak, which holds garbage too.
fn add_evidence(compared: &mut Compared<'_>, sampling: Time) {
    let Compared { stage, facts, replayed, repeats } = compared;
    let Some(room) = replayed.least_heap_room.filter(|_| facts.runs_user_code && facts.death.is_none()) else { return };
    let lasted =
        stage.observed.as_ref().and_then(|observed| observed.duration).unwrap_or_default().0.as_secs() / *repeats;
    let is_sampled = facts.peaks.samples > 0 && lasted >= WELL_SAMPLED * sampling.as_secs();
    let heap = if is_sampled { room.min(facts.peaks.heap.saturating_sub(facts.peaks.storage)) } else { room };
    let tasks = Count(replayed.most_tasks_at_once.into());
    stage.evidence = Some(HeapEvidence { heap: Bytes::mib(heap.whole_mib()).into(), tasks });
}
