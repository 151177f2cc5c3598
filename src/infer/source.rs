//! Data that comes from outside the application.

use super::{
    draft::Draft,
    facts::Counted,
    flow::Flow,
    run::LoggedRun,
    skew,
    stats::{self, count, row_size, size},
};
use crate::{
    Bytes,
    fitted::{
        self,
        import::{EXPLAINED_SPLITS, MOST_ROW_GROUPS},
    },
    plan::{Conditions, FileSplits},
    scenario::{
        format::{Count, Shape, Size},
        job::{Dataset, Operator},
    },
    settings::Settings,
};

/// `parquet.block.size`
const USUAL_ROW_GROUP: f64 = Bytes::mib(128).0 as f64;

/// The files that a scan read.
#[derive(Clone, Copy)]
pub struct Files {
    pub bytes: u64,
    pub count: u64,
}

/// An input that the log tells nothing about but what the tasks read and wrote.
pub fn plain(draft: &mut Draft<'_>, run: &LoggedRun<'_>) -> Flow {
    let read = run.each(|task| task.input_records + task.shuffle_read_records);
    let bytes = run.total(|task| task.input_bytes.0 + task.shuffle_read_bytes.0);
    let rows = if stats::sum(&read) > 0.0 { read } else { run.each(|task| task.shuffle_write_records) };
    let each = stats::ratio(bytes, run.whole(&rows));
    let mut flow = add(draft, run, &rows, if each > 0.0 { each } else { fitted::ROW_SIZE }, None);
    flow.doubt_size();
    flow.found.reads_files = bytes > 0.0;
    flow
}

/// An input of which each task read `rows` of `each` bytes.
pub fn add(draft: &mut Draft<'_>, run: &LoggedRun<'_>, rows: &[f64], each: f64, files: Option<Files>) -> Flow {
    let total = run.whole(rows).max(run.partitions as f64);
    let settings = draft.settings_of(run.stage());
    let row_group = files.filter(|_| run.is_whole()).and_then(|files| explain_splits(files, rows, &settings.all));
    let mut split_shape = skew::of_splits(rows).filter(|_| run.is_whole() && row_group.is_none());
    let files = files.filter(|_| split_shape.as_ref().is_none_or(|shape| shape.largest.is_empty()));
    if files.is_some() && row_group.is_none() {
        split_shape.get_or_insert_with(|| Shape { quantiles: vec![Size(1.0)], ..Shape::default() });
    }
    let dataset = Dataset {
        rows: Some(count(total)),
        row_size: Some(row_size(each)),
        file_size: files.map(|files| Bytes(files.bytes).into()),
        files: files.map(|files| Count(files.count)),
        row_group: row_group.flatten().map(size),
        splits: files.is_none().then_some(Count(run.partitions as u64)),
        split_shape,
        ..Dataset::default()
    };
    let id = draft.add(format!("input-{}", run.label), dataset);
    let mut flow = Flow::new(&mut draft.job, Operator::Scan(id), total, each);
    flow.found.counted.push((id, Counted::Splits(run.partitions)));
    flow
}

/// Whether Spark's rule for equal files gives splits with these rows, and the size of row groups that it takes for
/// that. None is taken if any would do, as small ones leave no trace.
fn explain_splits(files: Files, rows: &[f64], settings: &Settings) -> Option<Option<f64>> {
    let (bytes, count) = (files.bytes as f64, files.count as f64);
    let cut = FileSplits::new(bytes, count, Conditions::nominal(settings)).ok();
    let cut = cut.filter(|cut| cut.count() == rows.len() as u64)?;
    let shares = |mut sizes: Vec<f64>| {
        let total = stats::sum(&sizes);
        sizes.sort_unstable_by(f64::total_cmp);
        sizes.into_iter().map(|size| stats::ratio(size, total)).collect::<Vec<_>>()
    };
    let real = shares(rows.to_vec());
    let tolerance = EXPLAINED_SPLITS * stats::max(&real);
    let fits =
        |group: &Option<f64>| shares(cut.weights(*group)).iter().zip(&real).all(|(a, b)| (a - b).abs() <= tolerance);
    let parts_of_file = (1..=MOST_ROW_GROUPS).map(|groups| Some((bytes / count / f64::from(groups)).ceil()));
    [None, Some(USUAL_ROW_GROUP)].into_iter().chain(parts_of_file).find(fits)
}
