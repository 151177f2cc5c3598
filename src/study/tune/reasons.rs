//! Why each advised setting changes.

use rayon::prelude::*;

use super::{Change, Tuning, search::Found, shapes};
use crate::{
    Result,
    outcome::{Estimate, RiskKind, Strategy},
    settings::{Key, keys},
    study::{Flaw, Run, in_order, subject::unless_refused},
};

/// Each change with what it does, and with what a run without it shows.
pub(super) fn changes(tuning: &Tuning<'_>, found: &Found, after: &Estimate) -> Result<Vec<Change>> {
    let change = |(name, to): (&String, &String)| {
        let key = Key::named(name);
        let alone = found.conf.len() == 1 || !tuning.options.nodes.is_empty() || name == keys::OFF_HEAP_ENABLED.name;
        let without = if alone { None } else { without(tuning, found, name, after)? };
        let effect = key.map_or_else(String::new, |key| effect(key, &tuning.today, after));
        Ok(Change {
            key: name.clone(),
            from: key.and_then(|key| tuning.subject.value_of(key, &tuning.today.settings)),
            to: key.map_or_else(|| to.clone(), |key| key.shown(to)),
            reason: without.map_or_else(|| effect.clone(), |without| format!("{effect}; without it the job {without}")),
        })
    };
    in_order(found.conf.par_iter().map(change))
}

fn without(tuning: &Tuning<'_>, found: &Found, name: &str, after: &Estimate) -> Result<Option<String>> {
    let mut conf = found.conf.clone();
    conf.retain(|key, _| key != name && !(name == keys::OFF_HEAP_SIZE.name && key == keys::OFF_HEAP_ENABLED.name));
    let subject = found.base.with(&conf)?;
    let Ok(run) = unless_refused(subject.likely())? else { return Ok(Some(Flaw::Refused.phrase().to_owned())) };
    if let Some(flaw) = tuning.flaw(&run) {
        return Ok(Some(flaw.phrase().to_owned()));
    }
    let percent = (Run::from(&run).cost() / Run::from(after).cost() - 1.0) * 100.0;
    // The whole stress test is spared a change that has a reason already.
    let is_fragile = match percent {
        1.0.. => tuning.safety.glance(&subject)?.is_none_or(|run| tuning.safety.strain_of_probe(&run).is_some()),
        _ => tuning.safety.flaw_under_stress(&subject, &run)?.is_some(),
    };
    Ok(match percent {
        _ if is_fragile => Some("has no safety margin".to_owned()),
        200.0.. => Some(format!("costs {:.0} times as much", percent / 100.0 + 1.0)),
        1.0.. => Some(format!("costs {percent:.0}% more")),
        _ => None,
    })
}

fn effect(key: &Key, before: &Estimate, after: &Estimate) -> String {
    let (old, new) = (&before.layout, &after.layout);
    let is = |some: &[&Key]| some.contains(&key);
    let share = || format!("each task gets {} of execution memory instead of {}", new.task_share(), old.task_share());
    let largest = |run: &Estimate| run.stages.iter().map(|stage| stage.peak_task_bytes).max().unwrap_or_default();
    let heap = before.settings.process.keys().memory;
    let lacked = |kind| before.risks.iter().any(|risk| risk.kind == kind && !risk.shortfall.is_zero());
    if key == heap && new.heap < old.heap {
        format!("the modelled heap use, without garbage, peaks at {}", after.totals.peak_heap_bytes)
    } else if key == heap && lacked(RiskKind::Heap) {
        "more heap is left for user objects and buffers".to_owned()
    } else if is(&[keys::DRIVER_MEMORY, keys::DATABRICKS_DRIVER_MEMORY]) && key != heap || key == keys::MAX_RESULT_SIZE
    {
        "the driver has more memory for collected results and broadcasts".to_owned()
    } else if is(&[keys::EXECUTOR_OVERHEAD]) && new.overhead <= old.overhead && !lacked(RiskKind::Overhead) {
        "that much is known to be enough outside the heap".to_owned()
    } else if is(&[keys::EXECUTOR_OVERHEAD, keys::PYSPARK_MEMORY]) && before.risks.iter().any(|risk| risk.died) {
        "Python workers and native code get more memory".to_owned()
    } else if is(&[keys::MEMORY_FRACTION]) {
        format!(
            "execution and storage get {} of the heap, and all other objects {}",
            new.unified,
            new.max_memory.saturating_sub(new.unified)
        )
    } else if is(&[keys::EXECUTOR_CORES]) {
        format!("an executor runs tasks {} at a time, with {} of execution memory each", new.slots, new.task_share())
    } else if is(&[keys::EXECUTOR_MEMORY, keys::DRIVER_MEMORY, keys::OFF_HEAP_SIZE, keys::LEGACY_SHUFFLE_FRACTION]) {
        share()
    } else if is(&[keys::STORAGE_FRACTION, keys::LEGACY_STORAGE_FRACTION]) {
        format!("{} of cached blocks are safe from eviction, instead of {}", new.storage_region, old.storage_region)
    } else if let Some(effect) = shapes::effect(key, before, after) {
        effect
    } else if is(&[keys::EXECUTOR_OVERHEAD, keys::PYSPARK_MEMORY]) {
        format!("the process peaks at {} in a container of {}", after.totals.peak_container_bytes, new.container)
    } else if is(&[keys::OFF_HEAP_ENABLED]) {
        "sorts, joins and aggregates use off-heap memory".to_owned()
    } else if is(&[keys::ADAPTIVE_ADVISORY_SIZE]) {
        "AQE makes smaller tasks when it coalesces or splits partitions".to_owned()
    } else if is(&[keys::ADAPTIVE_SKEW_THRESHOLD, keys::ADAPTIVE_SKEW_FACTOR]) {
        "AQE splits a join's skewed partitions sooner".to_owned()
    } else if is(&[keys::BROADCAST_THRESHOLD]) {
        let broadcasts = |run: &Estimate| run.joins.iter().filter(|join| join.strategy == Strategy::Broadcast).count();
        format!(
            "Spark broadcasts {} of {} joins instead of {}, unless a hint says otherwise",
            broadcasts(after),
            after.joins.len(),
            broadcasts(before)
        )
    } else if is(&[keys::COLUMNAR_BATCH_ROWS, keys::ARROW_BATCH_ROWS]) {
        "fewer of its large rows are in memory at once".to_owned()
    } else if is(&[keys::MAX_PARTITION_BYTES]) {
        "each task reads less of the files".to_owned()
    } else if is(&[keys::SHUFFLE_PARTITIONS, keys::DEFAULT_PARALLELISM, keys::ADAPTIVE_INITIAL_PARTITIONS]) {
        format!("the job runs as {} tasks, and the largest uses {}", after.totals.tasks, largest(after))
    } else {
        "it is the cheapest safe value of those given".to_owned()
    }
}
