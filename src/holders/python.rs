//! A task's Python worker: the interpreter, an Arrow batch or a whole group, and the JVM's copy of that batch.

use super::Holding;
use crate::{Bytes, fitted, scenario::model::CompiledStage, units::Bounded};

#[derive(Clone, Copy, Debug, Default)]
pub struct Worker {
    pub resident: Bytes,
    /// What `spark.executor.pyspark.memory` limits.
    pub address_space: Bytes,
    /// What the JVM holds outside its heap.
    pub arrow_buffers: Bytes,
}

pub fn worker(task: &Holding<'_>, stage: &CompiledStage, row_size: f64) -> Worker {
    let batch = if stage.uses_arrow { batch(task, stage.python_row_size.unwrap_or(row_size)) } else { Bytes::ZERO };
    // `FlatMapGroupsInPandas` loads a group whole, whatever the limit on batches.
    let group = task.takes(task.holds.python_group.filter(|_| task.has_largest_group), Bounded::exactly(task.growth));
    // `ExternalMerger` spills once the whole process has reached its limit.
    let merged = if stage.aggregates_in_python { task.settings.python_worker_memory } else { Bytes::ZERO };
    let resident = (stage.python_memory + batch.times(fitted::PANDAS_BATCH_COPIES).max(group)).max(merged);
    let mapped = if stage.uses_arrow { fitted::holders::PANDAS_MAPPED } else { Bytes::ZERO };
    Worker { resident, address_space: resident + mapped, arrow_buffers: batch.times(fitted::ARROW_BATCH_COPIES) }
}

fn batch(task: &Holding<'_>, row_size: f64) -> Bytes {
    let rows = task.rows.min(task.settings.arrow_batch_rows as f64);
    Bytes((rows * row_size) as u64).min(task.settings.arrow_batch_bytes)
}
