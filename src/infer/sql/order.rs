//! Sorts, and the windows above them.

use super::{
    role::{Role, role},
    text,
    types::Type,
};
use crate::{
    eventlog::PlanNode,
    fitted,
    infer::{
        flow::Flow,
        stage::Reading,
        stats::{self, count, ratio},
    },
    scenario::format::{Operator, Sort, Window},
};

/// Rows of a window's group where the log shows nothing of them.
const ASSUMED_GROUP: f64 = 100.0;

impl Reading<'_, '_> {
    pub(super) fn sort(&mut self, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
        self.measure(child, flow);
        let keys = text::lists(&node.description).into_iter().next().unwrap_or_default();
        let radix = match keys[..] {
            [key] => {
                let expression =
                    key.rsplit_once(" ASC").or(key.rsplit_once(" DESC")).map_or(key, |(expression, _)| expression);
                self.draft.plans.columns.expression_type(expression)
            }
            _ => Type::Variable,
        };
        if radix == Type::Unknown {
            self.assume("that its sort key is of a fixed width");
        }
        flow.push(Operator::Sort(Sort { radix: matches!(radix, Type::Variable | Type::WideDecimal).then_some(false) }));
    }

    pub(super) fn window(&mut self, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
        let is_sorted_here =
            flow.operators.pop_if(|last| *last == Operator::Sort(Sort { radix: Some(false) })).is_some();
        let follows_sort = matches!(flow.operators.last(), Some(Operator::Sort(_)));
        if is_sorted_here && matches!(flow.operators.last(), Some(Operator::Window(_))) {
            flow.operators.push(Operator::Sort(Sort { radix: Some(false) }));
        }
        self.measure(child, flow);
        let lists = text::lists(&node.description);
        let is_global = self.run.partitions == 1
            && lists.len() < 3
            && self.nodes().any(|node| node.description.contains("SinglePartition"));
        let keys = if is_global { 1.0 } else { (flow.rows / self.group_rows()).max(1.0) };
        flow.push(Operator::Window(Window {
            keys: Some(count(keys)),
            presorted: (!is_sorted_here && !follows_sort).then_some(true),
        }));
    }

    /// Groups fall into partitions at random, so the variance of tasks' rows over their mean is a typical row's group.
    fn group_rows(&mut self) -> f64 {
        self.assume("the size of its window's groups");
        let rows = self.run.each(|task| task.shuffle_read_records);
        let median = stats::median(&rows);
        let rest: Vec<_> =
            rows.iter().map(|rows| if *rows > fitted::HEAVY_PARTITION * median { median } else { *rows }).collect();
        let is_packed = self.nodes().any(|node| role(node) == Role::AdaptiveRead);
        if is_packed || rows.len() < 2 {
            ASSUMED_GROUP
        } else {
            ratio(stats::variance(&rest), stats::mean(&rest)).max(1.0)
        }
    }
}
