//! What Spark chose a join's strategy by. The choice that the log shows narrows what is known of that.

use super::{
    estimate,
    role::{Role, below, inputs, role},
};
use crate::{
    Bytes,
    eventlog::PlanNode,
    fitted::import::{BOUNDS_MISSED, HINTED, NEAR_THRESHOLD},
    infer::{
        draft::Draft,
        flow::Flow,
        log::StageLog,
        stats::{count, figure, rounded, size},
    },
    operators::Strategy,
    plan::joins::{Choice, Statistics},
    scenario::{
        format::{Figure, JoinSide, JoinType, KeyId, Known},
        job::Join,
    },
    settings::Settings,
    units::Bounded,
};

/// An estimate above this is a thousand times what Spark can broadcast, and is not written.
const BEYOND: f64 = Bytes::gib(1 << 13).0 as f64;
/// Between a side's own exchange and its join.
const ABOVE_EXCHANGE: [Role; 4] = [Role::Wrapper, Role::Sort, Role::AdaptiveRead, Role::Broadcast];

/// Leaves the join to Spark's choice, unless only a hint or a rule that is not modelled explains the one in the log.
pub fn add(
    draft: &mut Draft<'_>,
    log: &StageLog<'_>,
    node: &PlanNode,
    sides: [(&PlanNode, &Flow); 2],
    join: &mut Join,
) {
    let (query, plans) = (draft.plans.query(&log.run), &mut draft.plans);
    join.on = plans.keys.of_join(query, node, &plans.columns);
    // `NOT IN` can only be a broadcast join, and an as-of join only a merge.
    let is_null_aware = join.kind == JoinType::Anti && node.description.contains("BuildRight, true");
    if join.on.is_none() || is_null_aware || node.operator() == "SortMergeAsOfJoin" {
        return;
    }
    let adaptive = plans.keys.is_adaptive(query, node);
    let mut stated = sides.map(|(side, flow)| describe(draft, log, side, flow, join));
    let estimates = [0, 1].map(|index| {
        let assumed =
            Bounded { min: 0.0, likely: sides[index].1.rows * stated[index].row_size.likely.0, max: f64::INFINITY };
        let estimate = estimate::of(&mut draft.plans, draft.observed, sides[index].0).unwrap_or(assumed);
        estimate.map(|bytes| rounded(bytes, 3).round())
    });
    let is_static_broadcast = join.strategy == Strategy::Broadcast && !adaptive;
    let assumed = estimates.map(|estimate| estimate.likely);
    let Some(estimates) = narrow(estimates, join.kind, is_static_broadcast, &log.settings.all) else { return };
    for ((side, Bounded { min, likely, max }), assumed) in stated.iter_mut().zip(estimates).zip(assumed) {
        let known = (likely != assumed).then_some(Known::Fitted);
        let (min, max) = ((min > 0.0).then(|| size(min)), (max < BEYOND).then(|| size(max)));
        side.estimate = (likely < BEYOND).then(|| Figure { likely: size(likely), min, max, known });
    }
    let chosen = Join { adaptive, ..join.clone() };
    if Choice::of(&chosen, stated.each_ref().map(|side| statistics(side, &log.settings.all)), &log.settings.all)
        == Choice::stated(&chosen)
    {
        *join = Join { sides: Some(stated), ..chosen };
    }
}

fn statistics(side: &JoinSide, settings: &Settings) -> Statistics {
    Statistics::new(side, 1.0, side.estimate.map(|estimate| estimate.likely.0), None, settings)
}

fn describe(draft: &mut Draft<'_>, log: &StageLog<'_>, side: &PlanNode, flow: &Flow, join: &Join) -> JoinSide {
    let exchange = Some(below(side, &ABOVE_EXCHANGE)).filter(|node| role(node) == Role::Exchange);
    let each = exchange.and_then(|exchange| written(draft, exchange)).map(|(_, each)| Bounded::exactly(each));
    let is_held = join.strategy != Strategy::Broadcast;
    let each = each.unwrap_or_else(|| if is_held { flow.row_size } else { draft.plans.columns.row_size(side) });
    let (key, shuffle) = partitioning(draft, log, side);
    // A side that is partitioned by the key already gets no exchange, and AQE sees only the one below it.
    let measured = if exchange.is_none() && (key == join.on || join.strategy != Strategy::Broadcast) {
        shuffle.and_then(|shuffle| written(draft, shuffle)).map(|(rows, each)| rows * each)
    } else {
        Some(flow.rows * each.likely)
    };
    JoinSide {
        rows: count(flow.rows),
        row_size: figure(each, if is_held { flow.known } else { Known::Assumed }),
        estimate: None,
        measured: measured.map(size),
        aggregated: is_aggregated(side).then_some(true),
    }
}

/// Whether a side, before any exchange of its own, is an aggregate of shuffled rows.
fn is_aggregated(side: &PlanNode) -> bool {
    let top =
        below(side, &[Role::Wrapper, Role::Sort, Role::AdaptiveRead, Role::Broadcast, Role::Exchange, Role::Streaming]);
    let input = inputs(top).next().filter(|_| role(top).is_aggregate());
    input.is_some_and(|input| role(below(input, &ABOVE_EXCHANGE)) == Role::Exchange)
}

/// The rows that were written to an exchange, and the size of each.
fn written(draft: &Draft<'_>, exchange: &PlanNode) -> Option<(f64, f64)> {
    let outputs = draft.shuffles.outputs(draft.shuffles.of_exchange(exchange)?);
    Some((outputs.iter().map(|output| output.rows).sum(), outputs.first()?.row_size))
}

/// The key that a node's rows are partitioned by, and the exchange that they come from unless they were joined since.
fn partitioning<'p>(
    draft: &mut Draft<'_>,
    log: &StageLog<'_>,
    mut node: &'p PlanNode,
) -> (Option<KeyId>, Option<&'p PlanNode>) {
    let (query, plans) = (draft.plans.query(&log.run), &mut draft.plans);
    let mut is_joined = false;
    loop {
        let streamed = match role(node) {
            Role::Exchange => {
                return (plans.keys.of_exchange(query, node, &plans.columns), Some(node).filter(|_| !is_joined));
            }
            Role::SortMergeJoin | Role::ShuffledHashJoin => {
                return (plans.keys.of_join(query, node, &plans.columns), None);
            }
            Role::AdaptiveRead if node.description.contains("local") => None,
            Role::Union | Role::Coalesce | Role::CacheScan | Role::Limit => None,
            Role::BroadcastJoin | Role::NestedLoopJoin => {
                is_joined = true;
                inputs(node).nth(usize::from(node.description.contains("BuildLeft")))
            }
            _ => inputs(node).next(),
        };
        let Some(streamed) = streamed else { return (None, None) };
        node = streamed;
    }
}

/// The estimates as the planner's first choice bounds them; nothing if it must have followed a hint.
fn narrow(estimates: [Bounded; 2], kind: JoinType, is_broadcast: bool, settings: &Settings) -> Option<[Bounded; 2]> {
    let Some(Bytes(threshold)) = settings.broadcast_threshold else { return (!is_broadcast).then_some(estimates) };
    let ([mut left, mut right], threshold) = (estimates, threshold as f64);
    let [left_divides, right_divides] = kind.divisible_sides();
    if is_broadcast {
        if right.min > leeway(right) * threshold || right.likely > HINTED * threshold {
            return None;
        }
        right = within(right, 0.0, threshold);
        if right_divides {
            // The smaller side is built.
            left = left.with(Bounded { max: right.likely, ..right }, f64::max);
        }
        return Some([left, right]);
    }
    for (side, may_broadcast) in [(&mut left, right_divides), (&mut right, left_divides)] {
        if may_broadcast {
            *side = Some(*side)
                .filter(|side| leeway(*side) * side.max > threshold)
                .map(|side| within(side, threshold + 1.0, f64::INFINITY))?;
        }
    }
    Some([left, right])
}

/// The factor by which an estimate may lie outside its bounds. Narrow ones miss by less, and an exact one not at all.
fn leeway(estimate: Bounded) -> f64 {
    (estimate.max / estimate.min).min(BOUNDS_MISSED)
}

/// If the likeliest value is ruled out, the next is taken to be a little inside the new bound.
fn within(estimate: Bounded, least: f64, most: f64) -> Bounded {
    let (min, max) = match estimate {
        Bounded { max, .. } if max < least => (least, least * BOUNDS_MISSED),
        Bounded { min, .. } if min > most => (most / BOUNDS_MISSED, most),
        Bounded { min, max, .. } => (min.max(least), max.min(most)),
    };
    let likely = match estimate.likely {
        likely if likely < min => (min * max.min(min * NEAR_THRESHOLD)).sqrt().ceil(),
        likely if likely > max => (max * min.max(max / NEAR_THRESHOLD)).sqrt().floor(),
        likely => likely,
    };
    Bounded { min, likely, max }
}
