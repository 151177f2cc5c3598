//! Aggregates, whose memory follows their keys.

use super::{
    role::{Role, below, role},
    text,
};
use crate::{
    eventlog::{Metric, PlanNode},
    infer::{
        flow::Flow,
        keys::key_space,
        stage::Reading,
        stats::{self, count, ratio, row_size},
    },
    scenario::format::{HashAggregate, ObjectAggregate, Operator},
};

/// The keys that the generated first-level map takes.
const FIRST_LEVEL_KEYS: f64 = 65_536.0;
/// The least that the second-level map holds once it has a page.
const LEAST_PAGE: f64 = (1 << 20) as f64;

impl Reading<'_, '_> {
    pub(super) fn aggregate(&mut self, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
        let mut lists = text::lists(&node.description).into_iter();
        let (keys, functions) = (lists.next().unwrap_or_default(), lists.next().unwrap_or_default());
        let kept = self.run.output_rows(node).unwrap_or(if self.run.len() == 0 { flow.rows } else { 0.0 });
        flow.is_partial = false;
        if role(node) == Role::SortAggregate || keys.is_empty() {
            flow.rows = kept;
            return;
        }
        let is_object = role(node) == Role::ObjectAggregate;
        let partial = is_partial(child, &keys, &functions);
        let mut space = kept;
        if partial {
            let found = self.key_space(node, flow.rows, kept);
            space = found.keys;
            // An object aggregate that falls back to sorting holds every row, in whatever order they come.
            flow.rows = if is_object { flow.rows } else { found.draws };
        }
        let (output, is_known) = self.draft.plans.columns.row_size(node);
        let output = self.written_row_size(node).unwrap_or(output);
        let (space, input) = (Some(count(space)), flow.row_size);
        if is_object || !partial {
            self.measure(child, flow);
        }
        if is_object {
            let collects = functions
                .iter()
                .any(|function| ["collect_", "percentile(", "listagg"].iter().any(|name| function.contains(name)));
            let key_size = self.draft.plans.columns.key_size(&keys);
            flow.push(Operator::ObjectAggregate(ObjectAggregate {
                keys: space,
                partial: Some(partial),
                key_size: Some(row_size(key_size)),
                value_size: collects.then(|| row_size((flow.row_size - key_size).max(8.0))),
                row_size: Some(row_size(output)),
            }));
            flow.gives(kept, output);
        } else {
            // An entry with no aggregates lacks even the null bits of their row.
            let entry = if partial { output } else { flow.row_size } - if functions.is_empty() { 8.0 } else { 0.0 };
            flow.push(Operator::HashAggregate(HashAggregate {
                keys: space,
                partial: Some(partial),
                row_size: (partial || entry != input).then(|| row_size(entry)),
                first_level: (!self.has_first_level(node, partial)).then_some(false),
            }));
            flow.gives(kept, entry);
            flow.is_guessed |= partial && !is_known && self.written_row_size(node).is_none();
        }
        flow.is_partial = partial;
    }

    fn key_space(&self, node: &PlanNode, rows: f64, kept: f64) -> crate::infer::keys::KeySpace {
        let run = self.run;
        let overall = node.metric_id(Metric::OutputRows).and_then(|id| self.draft.plans.final_keys.get(&id));
        let mut weights = run.each(|task| task.input_records + task.shuffle_read_records);
        if !run.is_whole() || stats::sum(&weights) == 0.0 {
            weights = vec![1.0; run.partitions];
        }
        let scale = ratio(rows, stats::sum(&weights));
        let each: Vec<_> = weights.iter().map(|weight| weight * scale).collect();
        key_space(&each, kept, overall.copied().filter(|_| !run.is_branch()))
    }

    /// The size of an aggregate's rows, if they go straight into this stage's shuffle.
    fn written_row_size(&self, node: &PlanNode) -> Option<f64> {
        let exchange = self.plan.as_ref().filter(|plan| plan.writes_root)?.root;
        let bytes = self.run.metric(exchange, Metric::DataSize)?;
        let each = ratio(stats::sum(&bytes), stats::sum(&self.run.each(|task| task.shuffle_write_records)));
        (each > 0.0 && std::ptr::eq(below(exchange.children.first()?, &[Role::Wrapper]), node)).then_some(each)
    }

    /// With few keys, a map that took a page had no first level before it. With many, only its types tell.
    fn has_first_level(&self, node: &PlanNode, partial: bool) -> bool {
        if !partial && self.settings.two_level_partial_only || !self.settings.two_level_aggregate {
            return true;
        }
        let each = |metric| self.run.metric(node, metric).unwrap_or_default();
        let tasks = each(Metric::OutputRows).into_iter().zip(each(Metric::PeakMemory));
        let fewest = tasks.filter(|(keys, peak)| *keys > 0.0 && *peak > 0.0).min_by(|a, b| a.0.total_cmp(&b.0));
        match fewest {
            Some((keys, peak)) if keys < FIRST_LEVEL_KEYS / 8.0 => peak < LEAST_PAGE,
            _ => !self.draft.plans.columns.sums_decimals(node),
        }
    }
}

/// Whether any task may meet any key: so unless the rows were shuffled or aggregated by these keys.
fn is_partial(child: &PlanNode, keys: &[&str], functions: &[&str]) -> bool {
    let source = below(child, &[Role::Wrapper, Role::AdaptiveRead]);
    let same_keys = || text::lists(&source.description).first().is_some_and(|own| own.len() == keys.len());
    let is_merge = |function: &&str| function.starts_with("partial_") || function.starts_with("merge_");
    match role(source) {
        Role::Exchange => {
            functions.iter().any(|function| function.starts_with("partial_"))
                && !functions.iter().any(|function| function.starts_with("merge_"))
        }
        role if role.is_aggregate() && same_keys() => false,
        _ => functions.is_empty() || functions.iter().any(is_merge),
    }
}
