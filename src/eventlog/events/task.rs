//! The end of a task, which is most of any large log.

use serde::Deserialize;

use super::{
    metrics::{ExecutorMetrics, TaskMetrics, UpdatedBlock},
    trim,
    values::{Count, Text},
};
use crate::{
    Bytes,
    eventlog::{Failure, FailureKind, Locality, Metric, Peaks, Task, TaskEnd},
};

/// A task's end, ready to be added to its stage.
pub struct Ended {
    pub stage: u32,
    pub stage_attempt: u32,
    pub writes_shuffle: bool,
    pub executor: String,
    /// All but its executor's index.
    pub task: Task,
    pub failure: Option<Failure>,
    pub updates: Vec<Update>,
    pub peaks: Peaks,
    pub blocks: Vec<UpdatedBlock>,
}

pub struct Update {
    pub id: u64,
    pub metric: Metric,
    pub value: u64,
}

/// Parses a `SparkListenerTaskEnd`. `scratch` is a buffer to use again from line to line.
pub fn parse_end(line: &str, scratch: &mut String) -> Option<Box<Ended>> {
    let mut accumulators = Accumulators::default();
    let line = trim::task_end(line, scratch, |id, name, update| accumulators.add(id, name, update));
    let Line { stage, stage_attempt, kind, reason, info, executor_metrics, metrics } = super::frequent_json(line)?;
    for Accumulable { id, name, update } in info.accumulables {
        accumulators.add(id.0, &name.unwrap_or_default(), update.0);
    }
    let (end, failure) = reason.classify();
    let mut task = Task {
        index: info.index.small(),
        partition: info.partition.and_then(|id| id.try_into().ok()).unwrap_or(info.index.small()),
        attempt: info.attempt.small(),
        launch: info.launch.millis(),
        finish: info.finish.millis(),
        locality: locality(&info.locality),
        speculative: info.speculative,
        end,
        ..metrics.as_ref().map(TaskMetrics::figures).unwrap_or_default()
    };
    if metrics.as_ref().is_none_or(|metrics| metrics.peak_execution.is_none()) {
        task.peak_execution = accumulators.peak_execution;
    }
    Some(Box::new(Ended {
        stage,
        stage_attempt: stage_attempt.small(),
        writes_shuffle: &*kind == "ShuffleMapTask",
        executor: info.executor,
        task,
        failure,
        updates: accumulators.updates,
        peaks: executor_metrics.map(Peaks::from).unwrap_or_default(),
        blocks: metrics.and_then(|metrics| metrics.blocks).unwrap_or_default(),
    }))
}

fn locality(name: &str) -> Locality {
    match name {
        "PROCESS_LOCAL" => Locality::Process,
        "NODE_LOCAL" => Locality::Node,
        "NO_PREF" => Locality::NoPreference,
        "RACK_LOCAL" => Locality::Rack,
        _ => Locality::Any,
    }
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "Stage ID")]
    stage: u32,
    #[serde(rename = "Stage Attempt ID", default)]
    stage_attempt: Count,
    #[serde(rename = "Task Type", default, borrow)]
    kind: Text<'a>,
    #[serde(rename = "Task End Reason", borrow)]
    reason: Reason<'a>,
    #[serde(rename = "Task Info", borrow)]
    info: Info<'a>,
    #[serde(rename = "Task Executor Metrics")]
    executor_metrics: Option<ExecutorMetrics>,
    #[serde(rename = "Task Metrics")]
    metrics: Option<TaskMetrics>,
}

#[derive(Deserialize)]
struct Reason<'a> {
    #[serde(rename = "Reason", borrow)]
    name: Text<'a>,
    #[serde(rename = "Class Name")]
    class: Option<String>,
    #[serde(rename = "Description")]
    description: Option<String>,
    #[serde(rename = "Full Stack Trace")]
    trace: Option<String>,
    #[serde(rename = "Loss Reason")]
    loss: Option<String>,
}

impl Reason<'_> {
    fn classify(&self) -> (TaskEnd, Option<Failure>) {
        let failure = match &*self.name {
            "Success" => return (TaskEnd::Success, None),
            "TaskKilled" | "TaskCommitDenied" => return (TaskEnd::Killed, None),
            "Resubmitted" => return (TaskEnd::Resubmitted, None),
            "FetchFailed" => Failure::new(FailureKind::Fetch, "FetchFailed"),
            "ExecutorLostFailure" => {
                let reason = self.loss.as_deref().unwrap_or_default();
                Failure::new(FailureKind::of_executor_loss(reason), reason)
            }
            name => {
                let class = self.class.as_deref().unwrap_or(name);
                let mut message = format!("{class}: {}", self.description.as_deref().unwrap_or_default());
                // A writer wraps the real cause in "Task failed while writing rows".
                let causes = self.trace.iter().flat_map(|trace| trace.lines());
                causes.filter(|line| line.starts_with("Caused by: ")).for_each(|cause| message.extend(["\n", cause]));
                let failure = Failure::from_message(&message);
                if failure.kind.is_failure() { failure } else { Failure { kind: FailureKind::Exception, ..failure } }
            }
        };
        (TaskEnd::Failed(failure.kind), Some(failure))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Info<'a> {
    #[serde(rename = "Index")]
    index: Count,
    #[serde(rename = "Attempt")]
    attempt: Count,
    #[serde(rename = "Partition ID")]
    partition: Option<i64>,
    #[serde(rename = "Launch Time")]
    launch: Count,
    #[serde(rename = "Executor ID")]
    executor: String,
    #[serde(rename = "Locality", borrow)]
    locality: Text<'a>,
    #[serde(rename = "Speculative")]
    speculative: bool,
    #[serde(rename = "Finish Time")]
    finish: Count,
    #[serde(rename = "Accumulables", borrow)]
    accumulables: Vec<Accumulable<'a>>,
}

/// A task's accumulator updates, less those that repeat its `Task Metrics`.
#[derive(Default)]
struct Accumulators {
    updates: Vec<Update>,
    peak_execution: Bytes,
}

#[derive(Deserialize)]
struct Accumulable<'a> {
    #[serde(rename = "ID", default)]
    id: Count,
    #[serde(rename = "Name", borrow)]
    name: Option<Text<'a>>,
    #[serde(rename = "Update", default)]
    update: Count,
}

impl Accumulators {
    fn add(&mut self, id: u64, name: &str, value: u64) {
        match name {
            "internal.metrics.peakExecutionMemory" | "peakExecutionMemory" => self.peak_execution = Bytes(value),
            _ if name.starts_with("internal.metrics.") => {}
            _ => self.updates.push(Update { id, metric: Metric::named(name), value }),
        }
    }
}
