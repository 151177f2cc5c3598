//! Sorts, and the windows above them.

use super::{
    measure, peak,
    role::{Role, role},
    text,
    types::Type,
};
use crate::{
    eventlog::PlanNode,
    fitted::{
        self,
        import::{GROUP_SPREAD, WINDOW_GROUP},
    },
    infer::{
        draft::Draft,
        flow::Flow,
        log::StageLog,
        stats::{self, count, figure, ratio},
    },
    operators::{Sort, Unary, Window},
    scenario::format::Known,
    units::Bounded,
};

const UNKNOWN_SORT_KEY: &str = "that its sort key is of a fixed width";

pub fn sort(draft: &mut Draft<'_>, log: &StageLog<'_>, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
    let radix = measure_sorted(draft, log, node, child, flow);
    flow.apply(&mut draft.job, Unary::Sort(Sort { radix: (!radix).then_some(false) }));
}

/// Gives a flow the size of the rows that enter a sort, and says whether that is a radix sort.
pub fn measure_sorted(
    draft: &mut Draft<'_>,
    log: &StageLog<'_>,
    sort: &PlanNode,
    child: &PlanNode,
    flow: &mut Flow,
) -> bool {
    measure(draft, child, flow);
    let key = sort_key(draft, &text::lists(&sort.description).into_iter().next().unwrap_or_default());
    if key == Type::Unknown {
        flow.assume(UNKNOWN_SORT_KEY);
    } else if !flow.row_size.is_exact()
        && let Some((least, most)) = peak::of_sort(draft, log, sort, flow.rows, key.allows_radix())
    {
        let before = flow.row_size;
        flow.row_size = before.within(least, most);
        if least > before.min && most < before.max {
            flow.known = Known::Measured;
        }
    }
    key.allows_radix()
}

/// The type of what a sort compares. Several keys count as one of variable width.
pub fn sort_key(draft: &Draft<'_>, keys: &[&str]) -> Type {
    let [key] = keys else { return Type::Variable };
    let expression = key.rsplit_once(" ASC").or(key.rsplit_once(" DESC")).map_or(*key, |(expression, _)| expression);
    draft.plans.columns.expression_type(expression)
}

pub fn window(draft: &mut Draft<'_>, log: &StageLog<'_>, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
    let follows_sort = matches!(draft.job[flow.top].unary(), Some(Unary::Sort(_)));
    measure(draft, child, flow);
    let is_global = log.run.partitions == 1
        && text::lists(&node.description).len() < 3
        && log.nodes.iter().any(|node| node.description.contains("SinglePartition"));
    let (keys, group_rows) = match group_rows(log) {
        _ if is_global => (Some(count(1.0)), None),
        Some(rows) => (None, Some(figure(Bounded::around(rows, GROUP_SPREAD), Known::Measured))),
        None => (None, Some(figure(WINDOW_GROUP, Known::Assumed))),
    };
    let window = Window { keys, group_rows, presorted: (!follows_sort).then_some(true) };
    flow.apply(&mut draft.job, Unary::Window(window));
}

/// Groups fall into partitions at random, so the variance of tasks' rows over their mean is a typical row's group.
fn group_rows(log: &StageLog<'_>) -> Option<f64> {
    let rows = log.run.each(|task| task.shuffle_read_records);
    let median = stats::median(&rows);
    let rest: Vec<_> =
        rows.iter().map(|rows| if *rows > fitted::HEAVY_PARTITION * median { median } else { *rows }).collect();
    let is_packed = log.nodes.iter().any(|node| role(node) == Role::AdaptiveRead);
    (!is_packed && rows.len() > 1).then(|| ratio(stats::variance(&rest), stats::mean(&rest)).max(1.0))
}
