//! What the memory that an operator took in each task shows of its rows. It comes in whole pages and doubled arrays, so
//! it gives bounds.

use super::role::{Role, inputs, role};
use crate::{
    Bytes,
    consumers::{HashedRelation, RelationSpec, Sorter, SorterKind},
    eventlog::{Metric, PlanNode},
    infer::{draft::Draft, log::StageLog, run::LoggedRun, stats::ratio},
};

/// The rows that leave a node in each task, from the nearest node that counts them.
pub fn rows_by_task(run: &LoggedRun<'_>, node: &PlanNode) -> Option<Vec<f64>> {
    if role(node) == Role::Exchange {
        return run.metric(node, Metric::RecordsRead);
    }
    let only_input = || inputs(node).next().filter(|_| inputs(node).count() == 1);
    run.metric(node, Metric::OutputRows).or_else(|| rows_by_task(run, only_input()?))
}

/// The least and the most bytes that a sort's rows can have, from the tasks in which it did not spill.
pub fn of_sort(
    draft: &Draft<'_>,
    log: &StageLog<'_>,
    sort: &PlanNode,
    all_rows: f64,
    radix: bool,
) -> Option<(f64, f64)> {
    let (run, page) = (&log.run, draft.layout.page_size.0 as f64);
    let counted = rows_by_task(run, inputs(sort).next()?)?;
    // An exchange that a stage reads twice counts both readings.
    let readings = ratio(run.whole(&counted), all_rows).round().max(1.0);
    let tasks = counted
        .into_iter()
        .map(|rows| rows / readings)
        .zip(run.metric(sort, Metric::PeakMemory)?)
        .zip(run.metric(sort, Metric::SpillSize)?);
    let bounds = |((rows, peak), spill): ((f64, f64), f64)| {
        let array = Sorter::array_for(SorterKind::Sql { radix }, rows as u64, &log.settings.all);
        let pages = (peak - array.0 as f64) / page;
        let each = |pages: f64| pages * page / rows - Sorter::SQL_HEADER;
        (spill == 0.0 && rows > 0.0 && pages >= 1.0 && pages.fract() == 0.0).then(|| (each(pages - 1.0), each(pages)))
    };
    // Tasks' means differ a little, so their bounds may cross.
    let (least, most) = tasks.filter_map(bounds).reduce(|all, next| (all.0.max(next.0), all.1.min(next.1)))?;
    Some((least.min(most), least.max(most)))
}

/// What a hash join's build side has for keys.
pub struct BuildKeys {
    pub per_row: f64,
    /// The greatest less the least, if they were dense enough for an array.
    pub range: Option<f64>,
}

/// The index of the largest relation is what is left of it without its rows. `one_key` is any such relation.
pub fn of_hash_join(
    draft: &Draft<'_>,
    log: &StageLog<'_>,
    [join, built]: [&PlanNode; 2],
    one_key: RelationSpec,
) -> Option<BuildKeys> {
    let all_rows = rows_by_task(&log.run, built)?;
    let tasks = all_rows.iter().copied().zip(log.run.metric(join, Metric::BuildSize)?);
    let (rows, size) = tasks.filter(|(_, size)| *size > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let spec = RelationSpec { rows, ..one_key };
    let page = draft.layout.page_size;
    let of_rows = HashedRelation::size(spec, page, &draft.layout, &log.settings.all) - spec.hash_index();
    let index = Bytes(size as u64).0.checked_sub(of_rows.0).filter(|index| *index > 0)?;
    if index.is_power_of_two() {
        // It has 16 bytes a slot, and was from a quarter to half full.
        let most = index as f64 / 32.0;
        return Some(BuildKeys { per_row: if rows <= most { 1.0 } else { most * 0.75 / rows }, range: None });
    }
    let range = (index / 8) as f64;
    let is_dense = one_key.key_size.is_none() && index.is_multiple_of(8) && range < 8.0 * rows;
    is_dense.then(|| BuildKeys { per_row: (range / all_rows.iter().sum::<f64>()).min(1.0), range: Some(range) })
}
