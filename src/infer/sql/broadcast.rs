//! Broadcasts. A relation's logged size is the driver's, in the driver's pages. An executor builds it again in its own, so
//! the size is taken apart into rows and an index.

use super::{
    role::{Role, below, inputs},
    signature,
};
use crate::{
    Bytes,
    consumers::RelationSpec,
    eventlog::{Metric, PlanNode},
    fitted::import::PAGED_BROADCAST,
    infer::{
        draft::Draft,
        flow::Flow,
        log::StageLog,
        stats::{count, row_size, size},
    },
    scenario::job::{DataId, Dataset, Join, Operator},
    units::Bounded,
};

/// No page is larger, unless a setting says.
const LARGEST_PAGE: f64 = Bytes::mib(64).0 as f64;
/// An index has 16 bytes a slot, and from two to four slots for each key.
const INDEX_PER_KEY: f64 = 48.0;

/// The rows of a broadcast, which is a hashed relation if it is for a `join`.
pub fn rows(draft: &mut Draft<'_>, log: &StageLog<'_>, side: &PlanNode, join: Option<&mut Join>) -> Flow {
    let exchange = below(side, &[Role::Wrapper]);
    let id = exchange.metric_id(Metric::DataSize);
    let (dataset, key_range) = describe(draft, log, exchange, join.as_deref());
    join.into_iter().for_each(|join| join.key_range = key_range.map(count));
    let known = id.and_then(|id| draft.by_accumulator.get(&id).copied());
    let data = known.unwrap_or_else(|| add(draft, log, exchange, dataset));
    draft.by_accumulator.extend(id.map(|id| (id, data)));
    let (rows, each) = (draft.job[data].rows.unwrap_or_default(), draft.job[data].row_size.unwrap_or_default());
    let mut flow = Flow::new(&mut draft.job, Operator::Scan(data), rows.into(), each.into());
    flow.found.needs.extend(draft.collectors.get(&data));
    flow
}

fn add(draft: &mut Draft<'_>, log: &StageLog<'_>, exchange: &PlanNode, dataset: Dataset) -> DataId {
    let data = draft.add(format!("broadcast-{}", log.run.label), dataset);
    let last = inputs(exchange).next().and_then(|child| signature(child));
    if let Some(collector) = last.and_then(|last| draft.results.remove(&last)) {
        draft.job[collector].collect = Some(data);
        draft.collectors.insert(data, collector);
    }
    data
}

/// The broadcast, and the range of its keys if its index is an array.
fn describe(
    draft: &mut Draft<'_>,
    log: &StageLog<'_>,
    exchange: &PlanNode,
    join: Option<&Join>,
) -> (Dataset, Option<f64>) {
    let on_driver = |metric| draft.observed.last_on_driver(exchange, metric).map(|value| value as f64);
    let (logged, counted) = (on_driver(Metric::DataSize).unwrap_or(0.0), on_driver(Metric::OutputRows));
    let each = draft.plans.columns.row_size(exchange);
    let key_size = join.and_then(|join| join.key_size).map(f64::from);
    let spec = |rows| RelationSpec { rows, keys: rows, row_size: each.likely, key_size, key_range: None };
    let is_paged = key_size.is_none() && log.settings.all.version.at_least(4, 0);
    let first_buffer = if is_paged { draft.driver_page_size } else { Bytes::mib(1) }.0 as f64;
    let taken_apart = counted.filter(|rows| join.is_some() && *rows > 0.0).and_then(|rows| match key_size {
        Some(_) => Some(of_pages(logged, spec(rows), each)),
        None => of_buffer(logged, spec(rows), each, first_buffer),
    });
    let Some(RelationSpec { rows, keys, row_size: each, key_range, .. }) = taken_apart else {
        let page = if join.is_some() && is_paged { first_buffer } else { 0.0 };
        let bytes = if logged >= PAGED_BROADCAST * page { (logged - page).max(0.0) } else { logged };
        let rows = counted.unwrap_or(bytes / (spec(0.0).entry() + INDEX_PER_KEY));
        let (rows, row_size) = (Some(count(rows)), Some(row_size(each.likely)));
        return (Dataset { rows, row_size, broadcast_size: Some(size(bytes)), ..Dataset::default() }, None);
    };
    let keys = (keys < rows).then(|| count(keys));
    (Dataset { rows: Some(count(rows)), row_size: Some(row_size(each)), keys, ..Dataset::default() }, key_range)
}

/// `UnsafeHashedRelation`: whole pages, and an index that is no larger than unique keys need.
fn of_pages(logged: f64, unique: RelationSpec, each: Bounded) -> RelationSpec {
    let least_content = RelationSpec { row_size: each.min, ..unique }.content();
    let fits = libm::exp2(libm::log2((logged - least_content).max(1.0)).floor());
    let index = fits.min(unique.hash_index().0 as f64);
    with_content(with_index(unique, index), each, logged - index - LARGEST_PAGE, logged - index)
}

/// `LongToUnsafeRowMap`: one buffer that has doubled, and an index that is a table or an array.
fn of_buffer(logged: f64, unique: RelationSpec, each: Bounded, first: f64) -> Option<RelationSpec> {
    let least_content = RelationSpec { row_size: each.min, ..unique }.content();
    let mut buffers = std::iter::successors(Some(first), |size| Some(size * 2.0)).take_while(|size| *size <= logged);
    // A page is 16 bytes short of its size, or it is not.
    let buffer = buffers.find(|size| *size >= least_content && logged - size < 1.01 * unique.hash_index().0 as f64)?;
    // Rows that have outgrown a buffer can decide whether the heap holds them, so they keep the room that they may need.
    let each = if buffer > first { Bounded::exactly(each.max) } else { each };
    let spec = with_content(unique, each, if buffer > first { buffer / 2.0 } else { 0.0 }, buffer);
    let index = logged - buffer;
    let table = libm::exp2(libm::log2(index.max(1.0)).round());
    let is_table = index >= 1024.0 && (index - table).abs() <= 64.0;
    Some(if is_table { with_index(spec, table) } else { RelationSpec { key_range: Some(index / 8.0), ..spec } })
}

fn with_index(unique: RelationSpec, index: f64) -> RelationSpec {
    let has_repeats = index < unique.hash_index().0 as f64;
    RelationSpec { keys: if has_repeats { (index / INDEX_PER_KEY).max(1.0) } else { unique.rows }, ..unique }
}

/// With rows of such a size that all of them take from `least` to `most` bytes.
fn with_content(spec: RelationSpec, each: Bounded, least: f64, most: f64) -> RelationSpec {
    let row = |content: f64| (content / spec.rows - (spec.entry() - spec.row_size)).max(0.0);
    let row_size = if each.is_exact() { each.likely.min(row(most)) } else { each.within(row(least), row(most)).likely };
    RelationSpec { row_size, ..spec }
}
