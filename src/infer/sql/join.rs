//! Joins.

use super::{
    Edge, broadcast, input, join_sides, measure,
    order::{measure_sorted, sort_key},
    peak,
    role::{Role, below, inputs, role},
    rows_after, text,
    types::Type,
};
use crate::{
    consumers::RelationSpec,
    eventlog::PlanNode,
    infer::{
        draft::Draft,
        flow::Flow,
        log::StageLog,
        stats::{count, row_size},
    },
    operators::Strategy,
    scenario::{
        format::{JoinKey, JoinType, Known},
        job::Join,
    },
};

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
            (streamed, broadcast::rows(draft, log, nodes[1], Some(&mut join)))
        }
        _ => {
            let mut flow = super::rows(draft, log, nodes[0], edge);
            let variable = broadcast::rows(draft, log, nodes[1], None);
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
