//! The answer in a line, and the lines that stand around it.

use super::failures;
use crate::{
    Bytes,
    memory::{MemoryMode, Regions},
    outcome::{Estimate, Extremes, Risk, Verdict},
    report::{
        figures::Costs,
        words::{self, counted, figure, percent, range},
    },
    settings::Master,
    study::Forecast,
};

/// `Spark 3.5, 40 executors x (4 cores, 16g)`.
pub(crate) fn cluster(estimate: &Estimate) -> String {
    let settings = &estimate.settings;
    let each = format!("{}, {}", counted(settings.executor_cores, "core"), estimate.layout.heap.spark_spelling());
    let executors = match (settings.master, settings.dynamic_allocation) {
        (Master::Local, _) => "local mode".to_owned(),
        (_, Some(_)) => format!("up to {} x", counted(estimate.totals.peak_executors, "executor")),
        (_, None) => format!("{} x", counted(settings.executor_instances, "executor")),
    };
    format!("Spark {}, {executors} ({each})", settings.version)
}

/// `SUCCEEDS, BUT SPILLS 560 GiB (200 GiB on disk) in 34 min`. The figures are the likeliest.
pub(crate) fn sentence(forecast: &Forecast) -> String {
    let (estimate, real) = (&forecast.estimate, forecast.scenario.file.observed.as_ref());
    let modelled = modelled(estimate);
    let lead = match real {
        _ if estimate.range.failed_replicas > 0 => return modelled,
        Some(real) if real.failed => "THE REAL RUN FAILED. The part that its log shows",
        Some(real) if real.lower_bound => "UNKNOWN: the log ends early. The part that it shows",
        _ if estimate.risks.iter().any(|risk| risk.died) => "MAY RUN OUT OF MEMORY, as the real run did. Otherwise it",
        _ if !estimate.risks.is_empty() => "MAY RUN OUT OF MEMORY. Otherwise it",
        _ => return modelled,
    };
    let is_shouted = |word: &str| word.len() > 1 && !word.chars().any(char::is_lowercase);
    let words = modelled.split(' ').map(|word| if is_shouted(word) { word.to_lowercase() } else { word.to_owned() });
    let rest = words.collect::<Vec<_>>().join(" ");
    format!(
        "{lead} {}",
        if real.is_some_and(|it| it.failed || it.lower_bound) {
            rest.replacen("succeeds", "succeeds in the model", 1)
        } else {
            rest
        }
    )
}

/// The same, of what the model sees alone.
fn modelled(estimate: &Estimate) -> String {
    let (totals, replicas) = (&estimate.totals, &estimate.range);
    let chance = format!("{} chance", percent(replicas.failure_chance));
    if totals.outcome == Verdict::Failed {
        let sure = replicas.failed_replicas >= replicas.replicas;
        let chance = if sure { String::new() } else { format!(" ({chance})") };
        let fatal = estimate.failures.iter().find(|failure| failure.fatal).or(estimate.failures.last());
        let cause = fatal.map(|failure| format!(": {}", failures::in_brief(estimate, failure)));
        return format!("FAILS{chance} after {}{}", totals.duration, cause.unwrap_or_default());
    }
    let time = totals.duration;
    if replicas.failed_replicas > 0 {
        let spills = spills(estimate).map_or(String::new(), |spills| format!(" AND {spills}"));
        return format!("MAY FAIL ({chance}); OTHERWISE SUCCEEDS{spills} in about {}", totals.duration);
    }
    let troubles: Vec<_> = losses(estimate).into_iter().chain(spills(estimate)).collect();
    let unseen = estimate.stages.iter().filter(|stage| stage.unmodelled).count();
    let unknown = if unseen > 0 { format!("; SPILL UNKNOWN in {}", counted(unseen, "stage")) } else { String::new() };
    match troubles[..] {
        [] if unseen == 0 => format!("SUCCEEDS WITH NO SPILL in {time}"),
        [] => format!("SUCCEEDS in {time}{unknown}"),
        _ => format!("SUCCEEDS, BUT {} in {time}{unknown}", troubles.join(" AND ")),
    }
}

fn losses(estimate: &Estimate) -> Option<String> {
    let tasks = estimate.range.failed_tasks;
    let failed = format!("{} task{}", range(tasks), if tasks.max == 1 { "" } else { "s" });
    match estimate.totals.lost_executors {
        0 => (tasks.max > 0).then(|| format!("RETRIES {failed}")),
        lost => Some(format!("LOSES {}", counted(lost, "executor"))),
    }
}

fn spills(estimate: &Estimate) -> Option<String> {
    let (memory, disk) = (estimate.range.memory_bytes_spilled, estimate.range.disk_bytes_spilled);
    let (likely, on_disk) = (estimate.totals.memory_bytes_spilled, estimate.totals.disk_bytes_spilled);
    let chance = percent(estimate.range.spill_chance);
    if memory.max.is_zero() {
        estimate.spills().then(|| "SPILLS in ways that Spark's metrics do not count".to_owned())
    } else if likely.is_zero() {
        Some(format!("MAY SPILL ({chance} chance) up to {} ({} on disk)", memory.max, disk.max))
    } else if memory.min.is_zero() {
        Some(format!("PROBABLY SPILLS {likely} ({on_disk} on disk, {chance} chance)"))
    } else {
        Some(format!("SPILLS {likely} ({on_disk} on disk)"))
    }
}

/// What a reader must know before acting on the verdict.
pub(crate) fn doubts(forecast: &Forecast) -> Vec<String> {
    let risks = forecast.estimate.risks.iter().map(|risk| format!("RISK: {}", risk.message));
    let mut doubts: Vec<_> = risks.collect();
    let Some(replay) = &forecast.replay else { return doubts };
    if !replay.fidelity.is_good() && !forecast.estimate.risks.iter().any(Risk::is_real_failure) {
        doubts.push("UNRELIABLE: the replay does not reproduce the real run, so take these figures as rough.".into());
    }
    doubts
}

/// `Each executor: 9.42 GiB unified memory, 4.71 GiB of it for storage, ...`.
pub(crate) fn layout(estimate: &Estimate) -> String {
    let layout = &estimate.layout;
    let mut parts = match layout.regions {
        Regions::Unified { .. } => {
            vec![format!("{} unified memory", layout.unified), format!("{} of it for storage", layout.storage_region)]
        }
        Regions::Static { execution, storage, .. } => {
            vec![format!("{execution} for execution and {storage} for storage (legacy manager)")]
        }
    };
    parts.extend((!layout.off_heap.is_zero()).then(|| format!("{} off-heap", layout.off_heap)));
    let (free, cached) = (layout.task_share(), layout.task_share_with_full_cache());
    let place = if layout.tungsten_mode == MemoryMode::OffHeap { " off-heap" } else { "" };
    let share = range(Extremes { min: if caches(estimate) { cached } else { free }, max: free });
    parts.push(format!("{share}{place} per task"));
    format!("Each executor: {}", parts.join(", "))
}

fn caches(estimate: &Estimate) -> bool {
    let totals = &estimate.totals;
    totals.cached_memory_bytes + totals.cached_disk_bytes > Bytes::ZERO
        || totals.evicted_blocks > 0
        || estimate.stages.iter().any(|stage| stage.refused_blocks > 0)
}

/// What became of cached data, if there is any.
pub(crate) fn cache(estimate: &Estimate) -> Option<String> {
    let totals = &estimate.totals;
    let refused: u64 = estimate.stages.iter().map(|stage| stage.refused_blocks).sum();
    let parts = [
        Some(format!("{} in memory at the end", totals.cached_memory_bytes)),
        (!totals.cached_disk_bytes.is_zero()).then(|| format!("{} on disk", totals.cached_disk_bytes)),
        (totals.evicted_blocks > 0).then(|| format!("{} evicted", counted(totals.evicted_blocks, "block"))),
        (refused > 0).then(|| format!("{} did not fit", counted(refused, "block"))),
        (totals.recomputed_blocks > 0).then(|| format!("{} recomputed", words::thousands(totals.recomputed_blocks))),
    ];
    caches(estimate).then(|| format!("Cache: {}", parts.into_iter().flatten().collect::<Vec<_>>().join(", ")))
}

/// `Cost: 412 GiB-hours, 93 core-hours (41% idle), ...`.
pub(crate) fn cost(forecast: &Forecast) -> String {
    let totals = &forecast.estimate.totals;
    let cost = totals.cost;
    let idle = percent(cost.idle_core_hours / cost.core_hours.max(f64::MIN_POSITIVE));
    let money = cost.money.map(|money| Costs::of(&cost).in_money().amount(money));
    let price = money.as_ref().filter(|_| cost.nodes.is_none()).map(|money| format!("{money} a run"));
    let mut parts = vec![
        format!("{}{} GiB-hours", price.map_or(String::new(), |price| price + " for "), figure(cost.gib_hours)),
        format!("{} core-hours ({idle} idle)", figure(cost.core_hours)),
    ];
    let node = forecast.what_if.node.as_ref().or(forecast.scenario.file.cluster.node.as_ref());
    let kind = node.and_then(|node| node.name.as_deref()).map_or("node".to_owned(), |name| words::name(name) + " node");
    let price = money.map_or(String::new(), |money| format!(" at {money} a run"));
    parts.extend(cost.nodes.map(|nodes| counted(nodes, &kind) + &price));
    let disk = totals.peak_local_disk_bytes;
    parts.extend((!disk.is_zero()).then(|| format!("{disk} peak local disk per executor")));
    format!("Cost: {}", parts.join(", "))
}
