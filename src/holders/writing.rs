//! What Parquet and ORC writers hold: a row group for each open file, and a page and a dictionary for each column.

use super::Holding;
use crate::{
    Bytes,
    fitted::holders::OPEN_COLUMN,
    scenario::format::{FileFormat, Output},
    settings::Settings,
};

/// `orc.stripe.size`
const STRIPE: Bytes = Bytes::mib(64);

/// The columns' own buffers, which Parquet's memory manager does not count.
pub fn heap(task: &Holding<'_>) -> Bytes {
    let columns = task.holds.open_columns.filter(|_| task.rows > 0.0).unwrap_or_default();
    Bytes((columns.0 as f64 * OPEN_COLUMN.at(task.guess)) as u64)
}

/// The row groups of a task that writes so many compressed bytes.
pub fn row_groups(output: &Output, settings: &Settings, written: Bytes) -> Bytes {
    let each = if output.format == FileFormat::Parquet { settings.parquet_block_size } else { STRIPE };
    (each * output.open_files.map_or(1, |files| files.0)).min(written)
}

/// `MemoryManager` shrinks the row groups of all writers in a JVM to fit `parquet.memory.pool.ratio` of its heap. That
/// is 95%, so it saves no executor that holds anything else.
pub fn within_pool(row_groups: Bytes, heap: Bytes) -> Bytes {
    row_groups.min(heap.times(0.95))
}
