//! What one replay corrects in one stage.

use std::collections::BTreeMap;

use super::replay::Compared;
use crate::{
    Bytes, Time,
    infer::{
        edit::add_once,
        facts::Counted,
        stats::{ratio, rounded, seconds, span},
    },
    scenario::format::{Count, Dataset, HeapEvidence, Partitions, Span, Stage},
};

/// A stage's time is right when it is within this much, or this many seconds.
const CLOSE: f64 = 0.02;
const CLOSE_SECONDS: f64 = 0.02;
/// Spilling never takes more than the rest of a stage's time.
const LEAST_WORK: f64 = 0.25;
/// A heap peak counts if the stage lasted this many sampling periods.
const WELL_SAMPLED: f64 = 10.0;

/// Where Spark's rules give another task count than the real one, the real one is kept: the files cannot be split
/// or differ in size, the plan forbade AQE to coalesce, or a vendor's AQE has rules of its own.
pub fn pin_tasks(compared: &Compared<'_>, data: &mut BTreeMap<String, Dataset>) -> bool {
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
pub fn fit_disk(compared: &mut Compared<'_>) {
    let (memory, disk) = compared.real_spill();
    let (replayed_memory, replayed_disk) =
        (compared.replayed.memory_bytes_spilled.0 as f64, compared.replayed.disk_bytes_spilled.0 as f64);
    if disk == 0.0 || replayed_disk == 0.0 {
        return;
    }
    let more_rows = if memory > 0.0 && replayed_memory > 0.0 { memory / replayed_memory } else { 1.0 };
    let change = disk / (replayed_disk * more_rows);
    if (change - 1.0).abs() > 0.005 {
        set_disk_factor(compared.stage, |factor| factor * change);
    }
}

pub fn set_disk_factor(stage: &mut Stage, change: impl Fn(f64) -> f64) {
    stage.disk_factor = Some(rounded(change(stage.disk_factor.unwrap_or(1.0)).clamp(0.01, 100.0), 3));
}

/// Takes what the model adds for spills, the collector and lost blocks out of the stage's own work.
/// Says whether its time moved by enough to be worth another replay.
pub fn fit_time(compared: &mut Compared<'_>, data: &mut BTreeMap<String, Dataset>) -> bool {
    let Compared { stage, facts, replayed, repeats } = compared;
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
pub fn add_evidence(compared: &mut Compared<'_>, sampling: Time) {
    let Compared { stage, facts, replayed, repeats } = compared;
    let Some(room) = replayed.least_heap_room.filter(|_| facts.runs_user_code && facts.death.is_none()) else { return };
    let lasted = seconds(stage.observed.as_ref().and_then(|observed| observed.duration)) / *repeats;
    let is_sampled = facts.peaks.samples > 0 && lasted >= WELL_SAMPLED * sampling.as_secs();
    let heap = if is_sampled { room.min(facts.peaks.heap.saturating_sub(facts.peaks.storage)) } else { room };
    let tasks = Count(replayed.most_tasks_at_once.into());
    stage.evidence = Some(HeapEvidence { heap: Bytes::mib(heap.whole_mib()).into(), tasks });
}
