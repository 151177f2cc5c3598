//! Each failure as the user will see it, with who held what and the setting that moves it.

use super::{Finding, causes, levers};
use crate::{
    diagnosis::Lever,
    outcome::{Estimate, Failure, FailureKind, Holder},
    report::words::{self, counted},
    settings::Master,
    study::Forecast,
};

const MOST_HOLDERS: usize = 5;

/// Every failure, the one that ends the job first.
pub(crate) fn all(forecast: &Forecast) -> Vec<Finding> {
    let mut failures: Vec<_> = forecast.estimate.failures.iter().zip(&forecast.diagnosis.failures).collect();
    failures.sort_by_key(|(failure, _)| rank(failure));
    failures.into_iter().map(|(failure, levers)| finding(&forecast.estimate, failure, levers)).collect()
}

/// The failure that matters most, with who held what.
pub(crate) fn worst(estimate: &Estimate) -> Option<String> {
    let failure = estimate.failures.iter().min_by_key(|failure| rank(failure))?;
    let end = if failure.fatal { "The job fails" } else { "Tasks fail and run again" };
    let state = state(failure).map_or(String::new(), |state| format!(" {state}"));
    Some(format!("{end}: {}.{state}", in_brief(estimate, failure)))
}

fn rank(failure: &Failure) -> (bool, bool) {
    (!failure.fatal, failure.kind == FailureKind::FetchFailed)
}

/// `executor OOM (exit code 52) in join`.
pub(crate) fn in_brief(estimate: &Estimate, failure: &Failure) -> String {
    format!("{}{}", name(failure.kind), place(estimate, failure))
}

/// The few words that people know it by.
pub(crate) fn name(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::UnableToAcquireMemory => "unable to acquire memory",
        FailureKind::JavaHeapSpace => "executor OOM (exit code 52)",
        FailureKind::ContainerKilled => "container killed (exit code 137)",
        FailureKind::PythonMemoryError => "Python MemoryError",
        FailureKind::NoSpaceLeft => "no space left on device",
        FailureKind::BroadcastTooLarge => "broadcast too large",
        FailureKind::RowTooLarge => "row over 2 GiB",
        FailureKind::DriverOutOfMemory => "driver OOM",
        FailureKind::ResultTooLarge => "results over maxResultSize",
        FailureKind::ExecutorRemoved => "executor lost",
        FailureKind::FetchFailed => "fetch failed",
    }
}

/// What to look for in the logs.
fn symptom(estimate: &Estimate, kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::UnableToAcquireMemory => "SparkOutOfMemoryError: Unable to acquire memory",
        FailureKind::JavaHeapSpace => "java.lang.OutOfMemoryError: Java heap space (exit code 52)",
        FailureKind::ContainerKilled if estimate.settings.master == Master::Kubernetes => {
            "Container killed: OOMKilled (exit code 137)"
        }
        FailureKind::ContainerKilled => "Container killed for exceeding memory limits (exit code 137)",
        FailureKind::PythonMemoryError => "PythonException: MemoryError",
        FailureKind::NoSpaceLeft => "java.io.IOException: No space left on device",
        FailureKind::BroadcastTooLarge => "SparkException: Cannot broadcast the table",
        FailureKind::RowTooLarge => "IllegalArgumentException: Cannot grow BufferHolder",
        FailureKind::DriverOutOfMemory => "java.lang.OutOfMemoryError on the driver",
        FailureKind::ResultTooLarge => "Total size of serialized results is bigger than spark.driver.maxResultSize",
        FailureKind::ExecutorRemoved => "ExecutorLostFailure (preempted or decommissioned)",
        FailureKind::FetchFailed => "FetchFailedException",
    }
}

fn place(estimate: &Estimate, failure: &Failure) -> String {
    failure.stage.map_or(String::new(), |stage| format!(" in {}", words::name(&estimate.stages[stage].name)))
}

fn finding(estimate: &Estimate, failure: &Failure, levers: &[Lever]) -> Finding {
    let when = match failure.count {
        0 | 1 => format!("at {}", failure.at),
        count => format!("{} from {}", counted(count, "time"), failure.at),
    };
    let end = if failure.fatal { "; this fails the job" } else { "" };
    let headline = format!("{}{}, {when}{end}.", symptom(estimate, failure.kind), place(estimate, failure));
    Finding { headline, details: state(failure).into_iter().chain([fix(failure.kind, levers)]).collect() }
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
        FailureKind::JavaHeapSpace | FailureKind::UnableToAcquireMemory | FailureKind::DriverOutOfMemory => "A heap",
        FailureKind::ContainerKilled => "A container",
        FailureKind::NoSpaceLeft => "A local disk",
        _ => "A limit",
    };
    let holders = failure.holders.iter().filter(|(_, size)| !size.is_zero());
    let holders = words::list(holders.map(|(holder, size)| format!("{} {size}", holder_name(*holder))), MOST_HOLDERS);
    (!holders.is_empty()).then(|| format!("{what} of {} had to hold: {holders}.", failure.limit))
}

pub(crate) fn holder_name(holder: Holder) -> &'static str {
    match holder {
        Holder::Baseline => "Spark's own objects",
        Holder::Storage => "cached blocks and broadcasts",
        Holder::Execution => "execution memory",
        Holder::UserObjects => "user objects",
        Holder::SpillReaders => "spill readers",
        Holder::FileWriters => "file writers",
        Holder::KeyBuffers => "one key's rows",
        Holder::ReadBuffers => "read buffers",
        Holder::LargeRows => "exploded arrays",
        Holder::State => "streaming state",
        Holder::Broadcasts => "broadcasts",
        Holder::Results => "collected results",
        Holder::MapStatuses => "map statuses",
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

fn fix(kind: FailureKind, levers: &[Lever]) -> String {
    let levers = levers::any_of(levers);
    match kind {
        FailureKind::JavaHeapSpace => format!("To fix it, {levers}. More memoryOverhead does not help."),
        FailureKind::ContainerKilled => format!("To fix it, {levers}. A larger heap adds little overhead."),
        FailureKind::BroadcastTooLarge | FailureKind::RowTooLarge => {
            format!("No memory setting lifts this limit: {levers}.")
        }
        FailureKind::FetchFailed if levers.is_empty() => "Lost map output is computed again.".to_owned(),
        FailureKind::FetchFailed => {
            format!("Lost map output is computed again. To keep it while the node lives, {levers}.")
        }
        FailureKind::ExecutorRemoved => {
            format!("Its tasks and cached blocks are computed again. To keep the blocks, {levers}.")
        }
        FailureKind::UnableToAcquireMemory
        | FailureKind::PythonMemoryError
        | FailureKind::NoSpaceLeft
        | FailureKind::DriverOutOfMemory
        | FailureKind::ResultTooLarge => {
            format!("To fix it, {levers}.")
        }
    }
}
