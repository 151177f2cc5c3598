//! What one replay corrects in one stage.

use super::replay::Compared;
use crate::{
    fitted::import::{CLOSE_DISK, CLOSE_SECONDS, CLOSE_TIME, DISK_FACTORS, LEAST_WORK, OTHER_PACKING, OTHER_SPLITS},
    infer::{
        facts::Counted,
        stats::{ratio, rounded, seconds, span},
    },
    scenario::format::{Count, Partitions, Span},
};

/// Where Spark's rules give another task count than the real one, the real one is kept: the files cannot be split
/// or differ in size, the plan forbade AQE to coalesce, or a vendor's AQE has rules of its own.
pub fn pin_tasks(compared: &mut Compared<'_>) -> bool {
    let share = ratio(compared.replayed.tasks as f64, compared.facts.tasks);
    let mut pinned = false;
    for (data, counted) in compared.facts.counted.iter().filter(|_| compared.replayed.failed_tasks == 0) {
        let dataset = &mut compared.job[*data];
        match *counted {
            _ if dataset.adaptive == Some(false) => continue,
            Counted::Splits(splits) if (share - 1.0).abs() > OTHER_SPLITS && dataset.file_size.take().is_some() => {
                dataset.files = None;
                dataset.row_group = None;
                dataset.splits = Some(Count(splits as u64));
            }
            Counted::Partitions if share < 1.0 / OTHER_PACKING => dataset.adaptive = Some(false),
            Counted::Packs(packs) if share > OTHER_PACKING => {
                dataset.partitions = Some(Partitions::Fixed(packs.max(1) as u64));
                dataset.skew = None;
                dataset.adaptive = Some(false);
            }
            _ => continue,
        }
        dataset.assumed.add("that no setting moves its task count");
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
    if (change - 1.0).abs() > CLOSE_DISK {
        let factor = compared.stage().disk_factor.unwrap_or(1.0) * change;
        compared.stage().disk_factor = Some(rounded(factor.clamp(DISK_FACTORS.0, DISK_FACTORS.1), 3));
    }
}

/// Takes what the model adds for spills, the collector and lost blocks out of the stage's own work.
/// Says whether its time moved by enough to be worth another replay.
pub fn fit_time(compared: &mut Compared<'_>) -> bool {
    let Compared { job, id, facts, replayed, repeats } = compared;
    let computing: f64 = facts.computes.iter().map(|cache| seconds(job[*cache].compute_time)).sum();
    let stage = &mut job[*id];
    // Stated times are those of all tasks, and of one repeat.
    let runs = *repeats * stage.only_first.map_or(1.0, |Count(first)| ratio(first as f64, facts.partitions as f64));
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
        for cache in &facts.computes {
            job[*cache].compute_time = scaled(job[*cache].compute_time);
        }
    }
    (wanted - stated).abs() > (CLOSE_TIME * real).max(CLOSE_SECONDS)
}
