//! Each failure as the user will see it, with who held what and the setting that moves it.

use super::{Finding, causes, levers};
use crate::{
    Bytes,
    outcome::{Estimate, Failure, FailureKind, Holder},
    report::words::{self, counted},
    settings::{Master, keys},
    study::Forecast,
};

const MOST_HOLDERS: usize = 5;
/// Spark's pools are worth shrinking once they hold this share of a full heap.
const POOL_SHARE: f64 = 0.2;

/// Every failure, the one that ends the job first.
pub(crate) fn all(forecast: &Forecast) -> Vec<Finding> {
    let mut failures: Vec<_> = forecast.estimate.failures.iter().collect();
    failures.sort_by_key(|failure| (!failure.fatal, failure.kind == FailureKind::FetchFailed));
    failures.into_iter().map(|failure| finding(forecast, failure)).collect()
}

/// `Java heap space (exit 52) in join`.
pub(crate) fn in_brief(estimate: &Estimate, failure: &Failure) -> String {
    format!("{}{}", name(failure.kind), place(estimate, failure))
}

/// The few words that people know it by.
pub(crate) fn name(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::UnableToAcquireMemory => "unable to acquire memory",
        FailureKind::JavaHeapSpace => "Java heap space (exit 52)",
        FailureKind::ContainerKilled => "container killed (exit 137)",
        FailureKind::PythonMemoryError => "Python MemoryError",
        FailureKind::NoSpaceLeft => "no space left on device",
        FailureKind::BroadcastTooLarge => "broadcast too large",
        FailureKind::ExecutorRemoved => "executor taken away",
        FailureKind::FetchFailed => "fetch failed",
    }
}

/// What to look for in the logs.
fn symptom(estimate: &Estimate, kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::UnableToAcquireMemory => "SparkOutOfMemoryError: Unable to acquire memory",
        FailureKind::JavaHeapSpace => "java.lang.OutOfMemoryError: Java heap space (exit 52)",
        FailureKind::ContainerKilled if estimate.settings.master == Master::Kubernetes => "OOMKilled (exit 137)",
        FailureKind::ContainerKilled => "Container killed for exceeding memory limits (exit 137)",
        FailureKind::PythonMemoryError => "PythonException: MemoryError",
        FailureKind::NoSpaceLeft => "java.io.IOException: No space left on device",
        FailureKind::BroadcastTooLarge => "SparkException: Cannot broadcast the table",
        FailureKind::ExecutorRemoved => "ExecutorLostFailure (taken away)",
        FailureKind::FetchFailed => "FetchFailedException",
    }
}

fn place(estimate: &Estimate, failure: &Failure) -> String {
    failure.stage.map_or(String::new(), |stage| format!(" in {}", words::name(&estimate.stages[stage].name)))
}

fn finding(forecast: &Forecast, failure: &Failure) -> Finding {
    let estimate = &forecast.estimate;
    let when = match failure.count {
        0 | 1 => format!("at {}", failure.at),
        count => format!("{} from {}", counted(count, "time"), failure.at),
    };
    let end = if failure.fatal { "; it ends the job" } else { "" };
    let headline = format!("{}{}, {when}{end}.", symptom(estimate, failure.kind), place(estimate, failure));
    Finding { headline, details: state(failure).into_iter().chain([cure(forecast, failure)]).collect() }
}

/// Who held what.
fn state(failure: &Failure) -> Option<String> {
    if let Some(shortage) = &failure.shortage {
        return Some(format!(
            "It cannot spill: {}. Other tasks held {} and cached blocks {}.",
            causes::request(shortage),
            shortage.held_by_others,
            shortage.storage
        ));
    }
    let what = match failure.kind {
        FailureKind::JavaHeapSpace => "A heap",
        FailureKind::ContainerKilled => "A container",
        FailureKind::NoSpaceLeft => "A local disk",
        _ => "A limit",
    };
    let holders = failure.holders.iter().filter(|(_, size)| !size.is_zero());
    let holders = words::list(holders.map(|(holder, size)| format!("{} {size}", holder_name(*holder))), MOST_HOLDERS);
    (!holders.is_empty()).then(|| format!("{what} of {} had to hold: {holders}.", failure.limit))
}

fn holder_name(holder: Holder) -> &'static str {
    match holder {
        Holder::Baseline => "Spark's own objects",
        Holder::Storage => "cached blocks and broadcasts",
        Holder::Execution => "execution memory",
        Holder::UserObjects => "the job's own objects",
        Holder::SpillReaders => "spill readers",
        Holder::FileWriters => "file writers",
        Holder::KeyBuffers => "one key's rows",
        Holder::Heap => "heap",
        Holder::OffHeap => "off-heap pools",
        Holder::Native => "native memory",
        Holder::DirectBuffers => "direct buffers",
        Holder::PythonWorkers => "Python workers",
        Holder::SpillFiles => "spill files",
        Holder::ShuffleFiles => "shuffle files",
        Holder::DiskBlocks => "cached blocks",
    }
}

fn held(failure: &Failure, by: &[Holder]) -> Bytes {
    failure.holders.iter().filter(|(holder, _)| by.contains(holder)).map(|(_, size)| *size).sum()
}

/// The largest holder that is not among `except`.
fn largest(failure: &Failure, except: &[Holder]) -> Option<Holder> {
    failure.holders.iter().map(|(holder, _)| *holder).find(|holder| !except.contains(holder))
}

fn cure(forecast: &Forecast, failure: &Failure) -> String {
    let estimate = &forecast.estimate;
    match failure.kind {
        FailureKind::UnableToAcquireMemory => {
            let smaller =
                failure.stage.map(|stage| levers::smaller_tasks(forecast, stage) + "; or ").unwrap_or_default();
            let more = levers::more_for_each_task(estimate);
            format!("To cure it, {smaller}{more}. A sort-merge join spills where a hash join fails.")
        }
        FailureKind::JavaHeapSpace => heap_cure(estimate, failure),
        FailureKind::ContainerKilled => container_cure(estimate, failure),
        FailureKind::PythonMemoryError => {
            format!("Raise {}, or lower {}.", keys::PYSPARK_MEMORY.name, keys::ARROW_BATCH_ROWS.name)
        }
        FailureKind::NoSpaceLeft => {
            let less = if largest(failure, &[]) == Some(Holder::SpillFiles) { "cure the spill, " } else { "" };
            format!("To cure it, {less}give each executor a larger disk, or raise {}.", keys::EXECUTOR_INSTANCES.name)
        }
        FailureKind::BroadcastTooLarge => {
            "No memory setting lifts this limit. Drop the broadcast hint, or lower spark.sql.autoBroadcastJoinThreshold."
                .to_owned()
        }
        FailureKind::FetchFailed if !estimate.settings.shuffle_service => format!(
            "A lost executor's map output is computed again; {}=true keeps it while the node lives.",
            keys::SHUFFLE_SERVICE.name
        ),
        FailureKind::FetchFailed => "Lost map output is computed again.".to_owned(),
        FailureKind::ExecutorRemoved => {
            "Its tasks and cached blocks are computed again; a replicated storage level keeps the blocks.".to_owned()
        }
    }
}

fn heap_cure(estimate: &Estimate, failure: &Failure) -> String {
    let pools = [Holder::Execution, Holder::Storage];
    let heap = estimate.settings.process.keys().memory.name;
    let squeezed = held(failure, &pools) > failure.limit.times(POOL_SHARE) && estimate.settings.legacy.is_none();
    let general = if squeezed {
        format!("Lower {} (now {}), or raise {heap}.", keys::MEMORY_FRACTION.name, estimate.settings.memory_fraction)
    } else {
        format!("Raise {heap}.")
    };
    let special = match largest(failure, &[Holder::Execution, Holder::Storage, Holder::Baseline]) {
        Some(Holder::SpillReaders) => {
            format!(" Each spill file keeps buffers: spill less often, or set {}=false.", keys::SPILL_READ_AHEAD.name)
        }
        Some(Holder::FileWriters) => {
            " Each open file keeps buffers: sort by the output's partition columns.".to_owned()
        }
        Some(Holder::KeyBuffers) => " More partitions do not split one key's rows: salt or filter it.".to_owned(),
        _ => String::new(),
    };
    format!("{general}{special} More overhead does not help.")
}

fn container_cure(estimate: &Estimate, failure: &Failure) -> String {
    let outside = held(failure, &[Holder::Native, Holder::DirectBuffers, Holder::PythonWorkers]);
    let raise = format!(
        "Raise {} (now {}): {outside} lay outside the heap, where a larger heap adds little room.",
        estimate.settings.process.keys().overhead.name,
        estimate.layout.overhead
    );
    match largest(failure, &[Holder::Heap, Holder::OffHeap]) {
        Some(Holder::PythonWorkers) => format!(
            "{raise} Each core has a Python worker, so a lower {} or {} helps too.",
            keys::EXECUTOR_CORES.name,
            keys::ARROW_BATCH_ROWS.name
        ),
        _ => raise,
    }
}
