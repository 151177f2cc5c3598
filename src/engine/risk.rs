//! Compares the room that a finished run left with what a real run has shown to be enough. It changes no outcome.

use crate::{
    Bytes, fitted,
    layout::Layout,
    outcome::{Risk, RiskKind, StageOutcome},
    scenario::{Scenario, format::Count},
    settings::Settings,
};

pub fn assess(scenario: &Scenario, stages: &[StageOutcome], settings: &Settings, layout: &Layout) -> Vec<Risk> {
    heap(scenario, stages).into_iter().chain(overhead(scenario, stages, settings, layout)).collect()
}

/// The evidence cannot tell what tasks share from what each holds. So more tasks may need more room, and fewer
/// may need as much.
fn for_tasks(proven: Bytes, Count(then): Count, now: u32) -> Bytes {
    proven.times((f64::from(now) / then.max(1) as f64).max(1.0))
}

fn is_short(room: Bytes, proven: Bytes) -> bool {
    room < proven.times(fitted::ROOM_TOLERANCE)
}

fn heap(scenario: &Scenario, stages: &[StageOutcome]) -> Option<Risk> {
    let rooms = scenario.stages().zip(stages).enumerate().filter_map(|(index, (declared, figures))| {
        let evidence = declared?.evidence.as_ref()?;
        Some((
            index,
            figures.least_heap_room?,
            for_tasks(evidence.heap.bytes(), evidence.tasks, figures.most_tasks_at_once),
        ))
    });
    let short = rooms.filter(|(_, room, proven)| is_short(*room, *proven));
    let (stage, room, proven) = short.max_by_key(|(_, room, proven)| *proven - *room)?;
    let message = format!(
        "{} runs user code with {room} of heap outside Spark's pools, and the log shows only that {proven} is enough. \
         A run with spark.eventLog.logStageExecutorMetrics=true and spark.executor.metrics.pollingInterval=100ms \
         bounds it better, and a GC log settles it.",
        stages[stage].name
    );
    Some(Risk { kind: RiskKind::Heap, stage: Some(stage), room, proven, message })
}

fn overhead(scenario: &Scenario, stages: &[StageOutcome], settings: &Settings, layout: &Layout) -> Option<Risk> {
    let evidence = &scenario.file.evidence;
    let tasks = stages.iter().map(|stage| stage.most_tasks_at_once).max()?;
    let proven = for_tasks(evidence.overhead?.bytes(), evidence.slots.unwrap_or(Count(tasks.into())), tasks);
    let room = layout.container_limit.map(|_| layout.container.saturating_sub(layout.heap + settings.off_heap))?;
    let message = format!(
        "The container has {room} outside the heap, and the log shows only that {proven} is enough. \
         A run with spark.executor.processTreeMetrics.enabled=true settles it."
    );
    is_short(room, proven).then_some(Risk { kind: RiskKind::Overhead, stage: None, room, proven, message })
}
