//! The row groups, batches and records of a stage's scans.

use super::figure;
use crate::{
    eventlog::{Metric, PlanNode},
    fitted::{
        self,
        holders::{NOTABLE, ORDINARY_ROW_GROUP, RECORD_COPIES},
    },
    infer::{
        draft::Draft,
        log::StageLog,
        sql::role::{Role, role},
        stats,
    },
    scenario::format::{Figure, Holds},
};

const TEXT_FORMATS: [&str; 5] = ["json", "csv", "text", "xml", "binaryfile"];

pub fn add(draft: &mut Draft<'_>, log: &StageLog<'_>, holds: &mut Holds) {
    let larger = |old: Option<Figure>, new: Figure| old.filter(|old| old.bounds().1 > new.bounds().1).unwrap_or(new);
    for scan in log.nodes.iter().filter(|node| role(node) == Role::Scan) {
        // Iceberg's scan names no format. Delta's is Spark's own.
        let format = scan.name.split(' ').nth(1).unwrap_or_default().to_lowercase();
        if TEXT_FORMATS.contains(&format.as_str()) {
            holds.record = holds.record.or_else(|| record(log));
        } else if let Some((row_group, row)) = columns(draft, log, scan, matches!(&*format, "parquet" | "orc")) {
            // A task reads its scans one after another.
            holds.row_group = Some(larger(holds.row_group, row_group));
            holds.decoded_row = row.or(holds.decoded_row);
        }
    }
}

/// The log shows the mean record of each task. The largest may be all of a file, which may be compressed.
fn record(log: &StageLog<'_>) -> Option<Figure> {
    let means = log.run.tasks().map(|task| stats::ratio(task.input_bytes.0 as f64, task.input_records as f64));
    let mean = means.fold(0.0, f64::max);
    (mean * RECORD_COPIES.likely > NOTABLE.0 as f64).then(|| figure(mean, mean, None))
}

/// A row group is no larger than its task's part of the files. Spark's `Bytes Read` misses what Parquet reads in
/// vectors, so that part is taken from the rows.
fn columns(
    draft: &mut Draft<'_>,
    log: &StageLog<'_>,
    scan: &PlanNode,
    is_own: bool,
) -> Option<(Figure, Option<Figure>)> {
    let run = &log.run;
    let rows = run.metric(scan, Metric::OutputRows)?;
    let files = match draft.observed.last_on_driver(scan, Metric::FilesSize) {
        Some(files) if is_own => files as f64,
        _ if scan.operator() == "BatchScan" => run.total(|task| task.input_bytes.0),
        _ => return None,
    };
    let (each, most_rows) = (stats::ratio(files, run.whole(&rows)), stats::max(&rows));
    let is_small = files <= (fitted::TASK_BUFFERS / fitted::BEST_COMPRESSION).0 as f64;
    if is_small || each == 0.0 {
        return is_small.then(|| (figure(0.0, 0.0, Some(files * fitted::BEST_COMPRESSION as f64)), None));
    }
    // Rows that a filter skipped make those that were read look larger, and so do columns that were not read.
    let is_whole = scan.description.contains("PushedFilters: []") || !is_own;
    let has_large_rows = each > fitted::LARGEST_SMALL_ROW;
    let row_size = draft.plans.columns.row_size(scan);
    let read = if has_large_rows && is_whole && !row_size.is_exact() { each } else { each.min(row_size.likely) };
    // Only one large row group makes a task read more than a split.
    let is_one_group =
        each * most_rows > log.settings.all.max_partition_bytes.0 as f64 * fitted::holders::OVERSIZE_SPLIT;
    let likely = read * most_rows * if is_one_group { 1.0 } else { ORDINARY_ROW_GROUP };
    let row_group =
        figure(if is_one_group { likely / 2.0 } else { 0.0 }, likely, (!has_large_rows).then_some(each * most_rows));
    Some((row_group, (read > fitted::LARGEST_SMALL_ROW).then(|| figure(0.0, read, None))))
}
