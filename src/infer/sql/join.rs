//! Joins, and the broadcasts that they keep in storage.

use super::{
    Edge, input, join_sides, measure,
    order::{measure_sorted, sort_key},
    peak,
    role::{Role, below, inputs, role},
    rows_after, signature, text,
    types::Type,
};
use crate::{
    consumers::RelationSpec,
    eventlog::{Metric, PlanNode},
    fitted::import::PAGED_BROADCAST,
    infer::{
        draft::Draft,
        flow::Flow,
        log::StageLog,
        stats::{count, row_size, size},
    },
    operators::Strategy,
    scenario::{
        format::{JoinKey, JoinType, Known},
        job::{DataId, Dataset, Join, Operator},
    },
};

/// What a hashed relation's entry takes beside its key and row.
const ENTRY_OVERHEAD: f64 = 16.0;

pub fn rows<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
    let [left, right] = inputs(node).map(|child| &**child).collect::<Vec<_>>()[..] else {
        return input::merged(draft, &log.run, node);
    };
    // A job has the side that is built on the right.
    let builds_left = node.description.contains("BuildLeft");
    let nodes = if builds_left { [right, left] } else { [left, right] };
    let keys = text::lists(&node.description).into_iter().nth(usize::from(!builds_left)).unwrap_or_default();
    let kind = join_type(&node.description);
    let mut join = Join { kind: if builds_left { kind.mirrored() } else { kind }, ..Join::default() };

    let (mut flow, other) = match role(node) {
        Role::SortMergeJoin => {
            let [left, right] = nodes.map(|side| unsorted(draft, log, side, edge));
            join.presorted = nodes.map(|side| role(below(side, &[Role::Wrapper])) != Role::Sort);
            (left, right)
        }
        Role::ShuffledHashJoin => {
            let [streamed, mut built] = nodes.map(|side| super::rows(draft, log, side, edge));
            measure(draft, nodes[1], &mut built);
            built.expose_bounds();
            join.strategy = Strategy::ShuffledHash;
            (streamed, built)
        }
        Role::BroadcastJoin => {
            let streamed = super::rows(draft, log, nodes[0], edge);
            join.strategy = Strategy::Broadcast;
            hash_key(draft, &mut join, &keys, nodes[1]);
            (streamed, broadcast(draft, log, nodes[1], Some(&join)))
        }
        _ => {
            let mut flow = super::rows(draft, log, nodes[0], edge);
            let variable = broadcast(draft, log, nodes[1], None);
            flow.found.variables.extend(draft.job[variable.top].source());
            flow.note(variable);
            flow.rows = rows_after(&log.run, node, &flow);
            flow.is_partial = false;
            return flow;
        }
    };
    if join.strategy != Strategy::Broadcast {
        hash_key(draft, &mut join, &keys, nodes[1]);
    }
    if join.strategy == Strategy::ShuffledHash && !count_keys(draft, log, [node, nodes[1]], &other, &mut join) {
        flow.assume("that the keys of its hash join's build side are unique");
    }
    // Both sides have keys of one type, so what is known of either holds for both.
    join.radix = text::lists(&node.description).iter().take(2).all(|keys| sort_key(draft, keys).allows_radix());
    join_sides::add(draft, log, node, [(nodes[0], &flow), (nodes[1], &other)], &mut join);

    let (rows, each) = (rows_after(&log.run, node, &flow), draft.plans.columns.row_size(node));
    flow.join(
        &mut draft.job,
        other,
        Join { rows: Some(count(rows)), row_size: Some(row_size(each.likely).into()), ..join },
    );
    flow.gives(rows, each);
    flow.known = Known::Assumed;
    flow.is_partial = false;
    flow
}

/// The rows of one side of a sort-merge join, before the sort that the join brings with it.
fn unsorted<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, side: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
    let sort = Some(below(side, &[Role::Wrapper])).filter(|node| role(node) == Role::Sort);
    let node = sort.and_then(|sort| inputs(sort).next()).map_or(side, |child| &**child);
    let mut flow = super::rows(draft, log, node, edge);
    if let Some(sort) = sort {
        measure_sorted(draft, log, sort, node, &mut flow);
        flow.expose_bounds();
    } else {
        measure(draft, node, &mut flow);
    }
    flow
}

/// Gives the shuffle that a hash join builds on the keys that the size of its relations shows, if it does.
fn count_keys(draft: &mut Draft<'_>, log: &StageLog<'_>, nodes: [&PlanNode; 2], built: &Flow, join: &mut Join) -> bool {
    let (row_size, key_size) = (built.row_size.likely, join.key_size.map(f64::from));
    let one_key = RelationSpec { rows: 1.0, keys: 1.0, row_size, key_size, key_range: None };
    let data = draft.job[built.top].source().filter(|_| built.row_size.is_exact());
    let Some((data, keys)) = data.zip(peak::of_hash_join(draft, log, nodes, one_key)) else { return false };
    draft.job[data].keys = (keys.per_row < 1.0).then(|| count(built.rows * keys.per_row));
    join.key_range = keys.range.map(count);
    true
}

/// Whole numbers that pack into eight bytes get `LongToUnsafeRowMap` (`HashJoin.rewriteKeyExpr`).
fn hash_key(draft: &mut Draft<'_>, join: &mut Join, keys: &[&str], build: &PlanNode) {
    let columns = &mut draft.plans.columns;
    let types: Vec<_> = keys.iter().map(|key| columns.expression_type(key)).collect();
    let mode = below(build, &[Role::Wrapper]).description.split_once("BroadcastMode(").map(|(_, mode)| mode);
    let is_long = match (mode, &types[..]) {
        (Some(mode), _) => is_long_mode(mode),
        (_, [only]) => matches!(only, Type::Long | Type::Int | Type::Short | Type::Fixed | Type::Unknown),
        (_, several) => several == [Type::Int; 2],
    };
    // An outer join that keeps the build side's null keys cannot use it.
    let keeps_nulls = join.strategy == Strategy::ShuffledHash && matches!(join.kind, JoinType::Full | JoinType::Right);
    if !is_long || keeps_nulls {
        join.key = JoinKey::Bytes;
        join.key_size = Some(row_size(columns.key_size(keys)));
    }
}

/// The rows of a broadcast, which is a hashed relation if it is for a `join`.
fn broadcast(draft: &mut Draft<'_>, log: &StageLog<'_>, side: &PlanNode, join: Option<&Join>) -> Flow {
    let exchange = below(side, &[Role::Wrapper]);
    let id = exchange.metric_id(Metric::DataSize);
    let known = id.and_then(|id| draft.by_accumulator.get(&id).copied());
    let data = known.unwrap_or_else(|| add_broadcast(draft, log, exchange, join));
    draft.by_accumulator.extend(id.map(|id| (id, data)));
    let (rows, each) = (draft.job[data].rows.unwrap_or_default(), draft.job[data].row_size.unwrap_or_default());
    let mut flow = Flow::new(&mut draft.job, Operator::Scan(data), rows.into(), each.into());
    flow.found.needs.extend(draft.collectors.get(&data));
    flow
}

/// Its logged size holds the driver's page, where an executor has its own.
fn add_broadcast(draft: &mut Draft<'_>, log: &StageLog<'_>, exchange: &PlanNode, relation: Option<&Join>) -> DataId {
    let on_driver = |metric| draft.observed.last_on_driver(exchange, metric).map(|value| value as f64);
    let (logged, counted) = (on_driver(Metric::DataSize), on_driver(Metric::OutputRows));
    let each = draft.plans.columns.row_size(exchange).likely;
    let has_page = relation.is_some_and(|join| join.key == JoinKey::Bytes || log.settings.all.version.at_least(4, 0));
    let page = if has_page { draft.driver_page_size.0 as f64 } else { 0.0 };
    let logged = logged.unwrap_or(0.0);
    let mut bytes = if logged >= PAGED_BROADCAST * page { (logged - page).max(0.0) } else { logged };
    let key = relation.and_then(|join| join.key_size).map_or(0.0, |key| key.0);
    let rows = counted.unwrap_or(bytes / (each + key + 2.0 * ENTRY_OVERHEAD));
    let content = rows * (each + key + ENTRY_OVERHEAD);
    if content < page {
        // What fitted in the driver's first page may not fit in an executor's.
        bytes += (content - draft.layout.broadcast_page_size.0 as f64).max(0.0);
    }
    let dataset = Dataset {
        rows: Some(count(rows)),
        row_size: Some(row_size(each)),
        broadcast_size: Some(size(bytes)),
        ..Dataset::default()
    };
    let data = draft.add(format!("broadcast-{}", log.run.label), dataset);
    let last = inputs(exchange).next().and_then(|child| signature(child));
    if let Some(collector) = last.and_then(|last| draft.results.remove(&last)) {
        draft.job[collector].collect = Some(data);
        draft.collectors.insert(data, collector);
    }
    data
}

/// Whether `List(input[0, bigint, true]),false)` or the like has one key, a long.
fn is_long_mode(mode: &str) -> bool {
    let keys = mode.split_once('(').map_or("", |(_, keys)| keys);
    let mut depth = 1;
    let end = keys.find(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    });
    let keys = text::items(&keys[..end.unwrap_or(keys.len())]);
    matches!(keys[..], [key] if key.contains("bigint") && !key.ends_with("string)"))
}

fn join_type(description: &str) -> JoinType {
    const TYPES: [(&str, JoinType); 7] = [
        ("FullOuter", JoinType::Full),
        ("LeftOuter", JoinType::Left),
        ("LeftSingle", JoinType::Left),
        ("RightOuter", JoinType::Right),
        ("LeftSemi", JoinType::Semi),
        ("ExistenceJoin", JoinType::Semi),
        ("LeftAnti", JoinType::Anti),
    ];
    TYPES.into_iter().find(|(word, _)| description.contains(word)).map_or(JoinType::Inner, |(_, kind)| kind)
}
