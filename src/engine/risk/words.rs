//! Each risk in a sentence or two, with what would settle it.

use super::Claim;
use crate::{
    outcome::{Risk, RiskKind},
    scenario::format::{ObservedRun, Room, Unseen},
};

pub const UNFINISHED: &str = "The log ends before the application does, so later stages are unknown and may need more.";
const HEAP_SAMPLES: &str = "A run with spark.eventLog.logStageExecutorMetrics=true and \
                            spark.executor.metrics.pollingInterval=100ms shows how much of that is in use.";
const RESIDENT_SAMPLES: &str = "A run with spark.executor.processTreeMetrics.enabled=true and \
                                spark.executor.metrics.pollingInterval=100ms shows how much is in use.";

pub fn failed(run: &ObservedRun) -> Risk {
    let causes =
        if run.other_failures.is_empty() { "the log gives no cause".to_owned() } else { run.other_failures.join("; ") };
    Risk::of_run(RiskKind::Failed, format!("The real run failed ({causes}), which the model does not replay."))
}

/// A real run's death, and whether the settings take the step that it calls for.
pub fn death(claim: &Claim, stage: Option<&str>, suspected: bool) -> String {
    let what = match claim.kind {
        Room::Heap => "had an executor OOM (Java heap space)",
        Room::Pool => "had a SparkOutOfMemoryError",
        Room::Overhead => "ran out of memory outside the heap (container killed or Python worker lost)",
        Room::Python => "had a MemoryError in a Python worker",
        Room::Driver => "had a driver OOM",
        Room::ResultSize => "exceeded spark.driver.maxResultSize",
    };
    let hedge = if suspected { "probably " } else { "" };
    let place = stage.map_or(String::new(), |stage| format!(" in {stage}"));
    let step = match (claim.had, claim.room, claim.wanted()) {
        (Some(had), Some(room), Some(wanted)) if room < wanted => {
            format!("It failed with {had} of that memory; try {wanted} or more.")
        }
        (Some(had), Some(room), _) => {
            format!("It failed with {had} of that memory and now has {room}, which may still be too little.")
        }
        _ => "No Spark setting controls that memory here: use larger machines or fewer cores on each.".to_owned(),
    };
    format!("The real run {hedge}{what}{place}, and its log does not show how much it needed. {step}")
}

/// Room that is less than is known to be enough.
pub fn doubt(claim: &Claim, stage: Option<&str>) -> String {
    let stage = stage.unwrap_or("The job");
    let holder = claim.holds.map_or("native libraries and buffers", holder);
    let (Some(room), Some(wanted)) = (claim.room, claim.wanted()) else {
        return match (claim.kind, claim.room) {
            (Room::Python, Some(room)) => format!(
                "Each Python worker is limited to {room} of address space. The real run had no limit, so only a run \
                 with one shows whether that is enough."
            ),
            (_, Some(room)) => format!(
                "The container has {room} outside the heap for {holder}, and the real run had no container. \
                 {RESIDENT_SAMPLES}"
            ),
            (_, None) => format!(
                "Outside the heap, {holder} may need {:.1} times as much as in the real run, and the log does not \
                 show whether the machines have that.",
                claim.growth
            ),
        };
    };
    let settle = |how: &str| match claim.had {
        Some(had) if claim.growth > 1.0 => {
            format!("That is the {had} known to be enough, scaled by the data and the tasks per executor.")
        }
        _ => how.to_owned(),
    };
    match claim.kind {
        Room::Heap => format!(
            "{stage} has {room} of heap besides execution and storage memory, and {holder} may need up to {wanted}. {}",
            settle(HEAP_SAMPLES)
        ),
        Room::Pool => format!(
            "Each task has {room} of execution memory, and operators that are not modelled may need up to {wanted}."
        ),
        Room::Overhead => format!(
            "The container has {room} outside the heap, and {holder} may need up to {wanted}. {}",
            settle(RESIDENT_SAMPLES)
        ),
        Room::Python => format!("Each Python worker is limited to {room}, and may need up to {wanted}."),
        Room::Driver => {
            format!("The driver has {room} of heap, and its own code, results and broadcasts may need up to {wanted}.")
        }
        Room::ResultSize => {
            format!("{stage} may send the driver {wanted}, and spark.driver.maxResultSize allows {room}.")
        }
    }
}

fn holder(holds: Unseen) -> &'static str {
    match holds {
        Unseen::Buffers => "read buffers and large rows",
        Unseen::Groups => "the rows of one group",
        Unseen::UserCode => "user code",
        Unseen::Python => "Python and its batches",
        Unseen::State => "streaming state",
        Unseen::Operators => "operators that are not modelled",
    }
}
