//! Joins, and the broadcasts that they keep in storage.

use super::{
    Edge,
    role::{Role, below, inputs, role},
    text,
    types::Type,
};
use crate::{
    eventlog::{Metric, PlanNode},
    infer::{
        edit::add_once,
        flow::Flow,
        stage::Reading,
        stats::{count, row_size, size},
    },
    scenario::format::{Dataset, Join, JoinKey, JoinType, Operator, Sides, Sort},
};

/// What a hashed relation's entry takes beside its key and row.
const ENTRY_OVERHEAD: f64 = 16.0;

impl<'a> Reading<'_, 'a> {
    pub(super) fn join(&mut self, node: &'a PlanNode, edge: &mut Edge<'a>) -> Flow {
        let [left, right] = inputs(node).map(|child| &**child).collect::<Vec<_>>()[..] else {
            return self.merged(node);
        };
        let builds_left = node.description.contains("BuildLeft");
        let (streamed, other) = if builds_left { (right, left) } else { (left, right) };
        let mut flow = self.node(streamed, edge);
        let mut join = Join { kind: join_type(&node.description, builds_left), ..Join::default() };
        let operator: Option<fn(Join) -> Operator> = match role(node) {
            Role::SortMergeJoin => {
                self.merge_sides(&mut join, &mut flow, other, edge);
                Some(Operator::SortMergeJoin)
            }
            Role::ShuffledHashJoin => {
                let mut build = self.node(other, edge);
                self.measure(other, &mut build);
                self.hash_key(&mut join, node, other, builds_left);
                self.assume("that the keys of its hash join's build side are unique");
                (join.with, join.via) = flow.absorb(build);
                Some(Operator::ShuffledHashJoin)
            }
            Role::BroadcastJoin => {
                self.hash_key(&mut join, node, other, builds_left);
                (join.with, join.kind) = (Some(self.broadcast(other, Some(&join))), None);
                Some(Operator::BroadcastJoin)
            }
            _ => {
                let name = self.broadcast(other, None);
                add_once(&mut self.stage.broadcasts, &name);
                None
            }
        };
        let rows = self.rows_after(node, &flow);
        flow.is_partial = false;
        if let Some(operator) = operator {
            let each = self.draft.plans.columns.row_size(node).0;
            flow.push(operator(Join { rows: Some(count(rows)), row_size: Some(row_size(each)), ..join }));
            flow.gives(rows, each);
        }
        flow.rows = rows;
        flow
    }

    /// A sort-merge join implies the sort at the end of each side.
    fn merge_sides(&mut self, join: &mut Join, left: &mut Flow, right_node: &'a PlanNode, edge: &mut Edge<'a>) {
        let mut right = self.node(right_node, edge);
        self.measure(right_node, &mut right);
        let sort_of = |flow: &Flow| match flow.operators.last() {
            Some(Operator::Sort(Sort { radix })) => Some(*radix),
            _ => None,
        };
        let sorts = [sort_of(left), sort_of(&right)];
        // Both sides have keys of one type, so what is known of either holds for both.
        join.key = sorts.contains(&Some(Some(false))).then_some(JoinKey::Bytes);
        join.presorted = match sorts.map(|sort| sort.is_none()) {
            [true, true] => Some(Sides::Both),
            [true, false] => Some(Sides::Left),
            [false, true] => Some(Sides::Right),
            [false, false] => None,
        };
        for flow in [&mut *left, &mut right] {
            flow.operators.pop_if(|last| matches!(last, Operator::Sort(_)));
        }
        (join.with, join.via) = left.absorb(right);
    }

    /// Whole numbers that pack into eight bytes get `LongToUnsafeRowMap` (`HashJoin.rewriteKeyExpr`).
    fn hash_key(&mut self, join: &mut Join, node: &PlanNode, build: &PlanNode, builds_left: bool) {
        let keys = text::lists(&node.description).into_iter().nth(usize::from(!builds_left)).unwrap_or_default();
        let columns = &mut self.draft.plans.columns;
        let types: Vec<_> = keys.iter().map(|key| columns.expression_type(key)).collect();
        let mode = below(build, &[Role::Wrapper]).description.split_once("BroadcastMode(").map(|(_, mode)| mode);
        let is_long = match (mode, &types[..]) {
            (Some(mode), _) => is_long_mode(mode),
            (_, [only]) => matches!(only, Type::Long | Type::Int | Type::Fixed | Type::Unknown),
            (_, several) => several == [Type::Int; 2],
        };
        // An outer join that keeps the build side's null keys cannot use it.
        let keeps_nulls =
            mode.is_none() && join.kind.is_some_and(|kind| matches!(kind, JoinType::Full | JoinType::Right));
        if !is_long || keeps_nulls {
            (join.key, join.key_size) = (Some(JoinKey::Bytes), Some(row_size(columns.key_size(&keys))));
        }
    }

    /// The dataset of a broadcast. Its logged size holds the driver's page, where an executor has its own.
    fn broadcast(&mut self, side: &PlanNode, relation: Option<&Join>) -> String {
        let exchange = below(side, &[Role::Wrapper]);
        let id = exchange.metric_id(Metric::DataSize);
        if let Some(name) = id.and_then(|id| self.draft.by_accumulator.get(&id)) {
            return name.clone();
        }
        let on_driver =
            |metric| Some(*self.draft.observed.driver_metrics.get(&exchange.metric_id(metric)?)?.last()? as f64);
        let (logged, counted) = (on_driver(Metric::DataSize), on_driver(Metric::OutputRows));
        let each = self.draft.plans.columns.row_size(exchange).0;
        let has_page = relation.is_some_and(|join| join.key.is_some() || self.settings.all.version.at_least(4, 0));
        let page = if has_page { self.draft.driver_page_size.0 as f64 } else { 0.0 };
        let logged = logged.unwrap_or(0.0);
        let mut bytes = if logged >= 0.99 * page { (logged - page).max(0.0) } else { logged };
        let key = relation.and_then(|join| join.key_size).map_or(0.0, |key| key.0);
        let rows = counted.unwrap_or(bytes / (each + key + 2.0 * ENTRY_OVERHEAD));
        let content = rows * (each + key + ENTRY_OVERHEAD);
        if content < page {
            // What fitted in the driver's first page may not fit in an executor's.
            bytes += (content - self.draft.layout.broadcast_page_size.0 as f64).max(0.0);
        }
        let dataset = Dataset {
            rows: Some(count(rows)),
            row_size: Some(row_size(each)),
            broadcast_size: Some(size(bytes)),
            ..Dataset::default()
        };
        let name = self.draft.add(format!("broadcast-{}", self.run.label), dataset);
        self.draft.by_accumulator.extend(id.map(|id| (id, name.clone())));
        name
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

/// The type as seen from the streamed side.
fn join_type(description: &str, is_swapped: bool) -> Option<JoinType> {
    let has = |words: &[&str]| words.iter().any(|word| description.contains(word));
    match (has(&["LeftOuter", "LeftSemi", "LeftAnti", "ExistenceJoin"]), has(&["RightOuter"])) {
        _ if has(&["FullOuter"]) => Some(JoinType::Full),
        (false, false) => None,
        (is_left, _) => Some(if is_left != is_swapped { JoinType::Left } else { JoinType::Right }),
    }
}
