//! The input splits of a source.

use super::{Conditions, dataset::apportion};
use crate::{
    Result, limits,
    operators::{Flow, Part},
    scenario::model::{Data, Splits},
};

/// Growth brings more splits or files, each as large as before.
pub fn count(data: &Data, flow: Flow, conditions: Conditions<'_>) -> Result<u64> {
    let grown = |count: u64| (count as f64 * flow.scale).round().max(1.0);
    let splits = match data.splits {
        Splits::Fixed(splits) => grown(splits),
        Splits::Files { size, files } => {
            let size = size.map_or(flow.rows * flow.packed_row(), |size| size * flow.scale);
            file_partitions(size, files.map_or(1.0, grown), conditions)
        }
    };
    limits::PARTITIONS.check(splits as u64).map(|()| splits as u64)
}

/// `FilePartition`, for files of one size: each is cut at the split size, and the ends are packed together.
fn file_partitions(size: f64, files: f64, Conditions { settings, parallelism }: Conditions<'_>) -> f64 {
    let open_cost = settings.open_cost.0 as f64;
    let per_core = ((size + files * open_cost) / parallelism as f64).floor();
    let split = per_core.max(open_cost).min(settings.max_partition_bytes.0 as f64).max(1.0);
    let (whole, end) = ((size / files / split).floor(), size / files % split);
    let ends_per_split = ((split + open_cost) / (end + open_cost)).floor().max(1.0);
    (files * whole + if end > 0.0 { (files / ends_per_split).ceil() } else { 0.0 }).max(1.0)
}

pub fn deal(data: &Data, rows: f64, splits: u64) -> Vec<Part> {
    let shape = if data.split_weights.is_empty() { &[1.0][..] } else { &data.split_weights };
    let weights: Vec<_> = shape.iter().copied().cycle().take(splits as usize).collect();
    apportion(rows, &weights).collect()
}
