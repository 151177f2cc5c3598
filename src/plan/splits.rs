//! The input splits of a source.

use super::{Conditions, dataset::apportion};
use crate::{
    Result, limits,
    operators::{Flow, Part},
    scenario::model::{Data, Splits},
    units::Guess,
};

/// Growth brings more splits or files, each as large as before. A table in a single file stays in one. The
/// less likely the `guess`, the more its files grow in size instead.
pub fn of_source(data: &Data, flow: Flow, guess: Guess, conditions: Conditions<'_>) -> Result<Vec<Part>> {
    let grown = |count: u64| (count as f64 * flow.scale).round().max(1.0);
    let (size, files, row_group) = match data.splits {
        Splits::Fixed(splits) => return Ok(deal(data, flow.rows, checked(grown(splits))?)),
        Splits::Files { size, files, row_group } => (size, files, row_group),
    };
    let size = size.map_or(flow.rows * flow.packed_row(), |size| size * flow.scale);
    let count = files
        .filter(|files| *files > 1)
        .map_or(1.0, |files| (files as f64 * libm::pow(flow.scale, 1.0 - guess.0.abs())).round().max(1.0));
    let cut = FileSplits::new(size, count, conditions)?;
    // Where a scenario says nothing of the files, it means even splits.
    if !data.split_weights.is_empty() || files.is_none() && row_group.is_none() {
        return Ok(deal(data, flow.rows, cut.count()));
    }
    Ok(apportion(flow.rows, &cut.weights(row_group)).collect())
}

fn checked(splits: f64) -> Result<u64> {
    limits::PARTITIONS.check(splits as u64).map(|()| splits as u64)
}

pub fn deal(data: &Data, rows: f64, splits: u64) -> Vec<Part> {
    let shape = if data.split_weights.is_empty() { &[1.0][..] } else { &data.split_weights };
    let weights: Vec<_> = shape.iter().copied().cycle().take(splits as usize).collect();
    apportion(rows, &weights).collect()
}

/// `FilePartition`, for files of one size: each is cut at the split size, and the ends are packed together.
pub struct FileSplits {
    files: f64,
    file_size: f64,
    split_size: f64,
    /// The whole splits in each file.
    whole: f64,
    /// The splits that the files' ends make, and the most ends in one.
    packs: f64,
    ends_per_pack: f64,
    /// How many of those splits and packs one task reads.
    per_task: f64,
}

impl FileSplits {
    pub fn new(size: f64, files: f64, Conditions { settings, parallelism }: Conditions<'_>) -> Result<Self> {
        let (open_cost, file_size) = (settings.open_cost.0 as f64, size / files);
        let fewest = settings.min_file_partitions.map_or(parallelism, u64::from);
        let per_core = ((size + files * open_cost) / fewest as f64).floor();
        let split_size = per_core.max(open_cost).min(settings.max_partition_bytes.0 as f64).max(1.0);
        let (whole, end) = ((file_size / split_size).floor(), file_size % split_size);
        let fitting = |piece: f64, limit: f64| ((limit + open_cost) / (piece + open_cost)).floor().max(1.0);
        let packs_of = |each: f64| if end > 0.0 || whole == 0.0 { (files / each).ceil() } else { 0.0 };
        let (mut ends_per_pack, mut per_task) = (fitting(end, split_size), 1.0);
        let splits = checked(files * whole + packs_of(ends_per_pack))? as f64;
        // `FilePartition.getFilePartitions` then packs the same pieces again, to a larger size.
        if let Some(most) = settings.max_file_partitions.map(f64::from).filter(|most| splits > *most) {
            let desired = (size + files * (whole + end.min(1.0).ceil()) * open_cost) / most;
            if whole == 0.0 { ends_per_pack = fitting(end, desired) } else { per_task = fitting(split_size, desired) }
        }
        let packs = packs_of(ends_per_pack);
        Ok(Self { files, file_size, split_size, whole, packs, ends_per_pack, per_task })
    }

    pub fn count(&self) -> u64 {
        ((self.files * self.whole + self.packs) / self.per_task).ceil() as u64
    }

    /// The bytes that each split reads. A row group goes whole to the split that holds its middle.
    pub fn weights(&self, row_group: Option<f64>) -> Vec<f64> {
        let before = |offset: f64| match row_group.filter(|size| *size >= 1.0) {
            Some(group) if offset > self.file_size - self.file_size % group / 2.0 => self.file_size,
            Some(group) => (offset / group - 0.5).ceil().clamp(0.0, (self.file_size / group).floor()) * group,
            None => offset,
        };
        let of_whole = |index: u64| {
            let start = (index % self.whole as u64) as f64 * self.split_size;
            before(start + self.split_size) - before(start)
        };
        let end = self.file_size - before(self.whole * self.split_size);
        let of_pack = |index: u64| end * self.ends_per_pack.min(self.files - index as f64 * self.ends_per_pack);
        let splits = (0..(self.files * self.whole) as u64).map(of_whole).chain((0..self.packs as u64).map(of_pack));
        splits.collect::<Vec<_>>().chunks(self.per_task as usize).map(|task| task.iter().sum()).collect()
    }
}
