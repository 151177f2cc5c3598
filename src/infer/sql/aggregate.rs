//! Aggregates, whose memory follows their keys.

use super::{
    measure,
    order::sort_key,
    role::{Role, below, role},
    rows_after, text,
};
use crate::{
    eventlog::{Metric, PlanNode},
    fitted::import::FIRST_LEVEL_FILL,
    infer::{
        draft::Draft,
        flow::Flow,
        keys::{KeySpace, key_space},
        log::StageLog,
        run::LoggedRun,
        stats::{self, count, figure, ratio, row_size},
    },
    operators::{HashAggregate, ObjectAggregate, Unary},
    scenario::format::Known,
    units::Bounded,
};

/// The keys that the generated first-level map takes.
const FIRST_LEVEL_KEYS: f64 = 65_536.0;
/// The least that the second-level map holds once it has a page.
const LEAST_PAGE: f64 = (1 << 20) as f64;
/// The offset and size of one value in a collected list.
const LIST_ENTRY: f64 = 8.0;

struct Grouping<'t> {
    keys: Vec<&'t str>,
    functions: Vec<&'t str>,
    partial: bool,
    space: KeySpace,
    output: Output,
}

#[derive(Clone, Copy)]
struct Output {
    rows: f64,
    row_size: Bounded,
}

pub fn add(draft: &mut Draft<'_>, log: &StageLog<'_>, node: &PlanNode, child: &PlanNode, flow: &mut Flow) {
    let mut lists = text::lists(&node.description).into_iter();
    let (keys, functions) = (lists.next().unwrap_or_default(), lists.next().unwrap_or_default());
    let kept = rows_after(&log.run, node, flow);
    if role(node) == Role::SortAggregate || keys.is_empty() {
        flow.rows = kept;
        flow.is_partial = false;
        return;
    }
    let partial = is_partial(child, &keys, &functions);
    let space = if partial {
        partial_keys(draft, &log.run, node, flow.rows, kept)
    } else {
        KeySpace { keys: kept, draws: flow.rows }
    };
    if !partial && collects(&functions) {
        measure(draft, child, flow);
        let lists = flow.row_size.likely - draft.plans.columns.key_size(&keys) - LIST_ENTRY * functions.len() as f64;
        draft.plans.columns.suggest(node, ratio(lists.max(0.0) * flow.rows, kept));
    }
    let derived = draft.plans.columns.row_size(node);
    let output = Output { rows: kept, row_size: written_row_size(log, node).map_or(derived, Bounded::exactly) };
    let grouping = Grouping { keys, functions, partial, space, output };
    flow.is_partial = partial;
    match role(node) {
        Role::ObjectAggregate => object_aggregate(draft, log, child, flow, &grouping),
        _ => hash_aggregate(draft, log, node, child, flow, &grouping),
    }
}

fn hash_aggregate(
    draft: &mut Draft<'_>,
    log: &StageLog<'_>,
    node: &PlanNode,
    child: &PlanNode,
    flow: &mut Flow,
    grouping: &Grouping<'_>,
) {
    let Grouping { partial, space, output, .. } = *grouping;
    let input = flow.row_size;
    if partial {
        flow.rows = space.draws;
    } else {
        measure(draft, child, flow);
    }
    // An entry with no aggregates lacks even the null bits of their row.
    let null_bits = if grouping.functions.is_empty() { 8.0 } else { 0.0 };
    let entry = (if partial { output.row_size } else { flow.row_size }).map(|size| size - null_bits);
    let finishes = !grouping.functions.iter().all(|function| is_unfinished(function));
    let may_have_first_level =
        log.settings.all.two_level_aggregate && !(finishes && log.settings.all.two_level_partial_only);
    let first_level = (may_have_first_level && !has_first_level(draft, log, node, grouping)).then_some(false);
    flow.apply(
        &mut draft.job,
        Unary::HashAggregate(HashAggregate {
            keys: Some(count(space.keys)),
            partial: Some(partial),
            row_size: (partial || entry != input || !entry.is_exact()).then(|| figure(entry, Known::Assumed)),
            first_level,
            finishes: (finishes == partial).then_some(finishes),
        }),
    );
    flow.gives(output.rows, entry);
}

/// It falls back to sorting all of its input, in whatever order the keys come.
fn object_aggregate(
    draft: &mut Draft<'_>,
    log: &StageLog<'_>,
    child: &PlanNode,
    flow: &mut Flow,
    grouping: &Grouping<'_>,
) {
    let Grouping { partial, space, output, .. } = *grouping;
    let key_size = draft.plans.columns.key_size(&grouping.keys);
    measure(draft, child, flow);
    if !flow.row_size.is_exact() && partial && output.row_size.is_exact() && collects(&grouping.functions) {
        // A list keeps every value and a set some, so the bytes that leave show about the least that came in.
        let collected = ratio((output.row_size.likely - key_size) * output.rows, flow.rows);
        let shown = draft.plans.columns.fixed_size(child) + collected - LIST_ENTRY;
        let Bounded { min, likely, max } = flow.row_size;
        flow.row_size = Bounded { min, likely: likely.max(shown), max: max.max(shown + LIST_ENTRY) };
    }
    // Adjacent rows of a key are one draw. They merge at once in the map, and only after the sort if it falls back.
    let falls_back =
        ratio(output.rows, log.run.partitions as f64) >= log.settings.all.object_aggregate_fallback_keys as f64;
    let rows_per_draw = if falls_back { ratio(flow.rows, space.draws).max(1.0) } else { 1.0 };
    if partial && !falls_back {
        flow.rows = space.draws;
    }
    let radix = sort_key(draft, &grouping.keys).allows_radix();
    flow.apply(
        &mut draft.job,
        Unary::ObjectAggregate(ObjectAggregate {
            keys: Some(count(space.keys)),
            partial: Some(partial),
            key_size: Some(row_size(key_size)),
            radix: radix.then_some(true),
            value_size: None,
            row_size: Some(row_size(output.row_size.likely)),
        }),
    );
    flow.gives(output.rows * rows_per_draw, output.row_size);
    flow.rows = output.rows;
    flow.is_partial &= rows_per_draw == 1.0;
}

fn partial_keys(draft: &Draft<'_>, run: &LoggedRun<'_>, node: &PlanNode, rows: f64, kept: f64) -> KeySpace {
    let overall = node.metric_id(Metric::OutputRows).and_then(|id| draft.plans.final_keys.get(&id));
    let overall = overall.copied().filter(|_| !run.is_branch());
    let read = run.each(|task| task.input_records + task.shuffle_read_records);
    if !run.is_whole() || stats::sum(&read) == 0.0 {
        let tasks = run.partitions as f64;
        return key_space(&[ratio(rows, tasks)], tasks, kept, overall);
    }
    let scale = ratio(rows, stats::sum(&read));
    let each: Vec<_> = read.iter().map(|records| records * scale).collect();
    key_space(&each, 1.0, kept, overall)
}

/// The size of an aggregate's rows, if they go straight into this stage's shuffle.
fn written_row_size(log: &StageLog<'_>, node: &PlanNode) -> Option<f64> {
    let exchange = log.written_exchange()?;
    let goes_straight = std::ptr::eq(below(exchange.children.first()?, &[Role::Wrapper]), node);
    log.run.written_row_size(exchange).filter(|_| goes_straight)
}

/// With few keys, a map that took a page had no first level before it. With many, only its types tell.
fn has_first_level(draft: &Draft<'_>, log: &StageLog<'_>, node: &PlanNode, grouping: &Grouping<'_>) -> bool {
    let each = |metric| log.run.metric(node, metric).unwrap_or_default();
    let tasks = each(Metric::OutputRows).into_iter().zip(each(Metric::PeakMemory));
    let fewest = tasks.filter(|(keys, peak)| *keys > 0.0 && *peak > 0.0).min_by(|a, b| a.0.total_cmp(&b.0));
    match fewest {
        Some((keys, peak)) if keys < FIRST_LEVEL_KEYS * FIRST_LEVEL_FILL => peak < LEAST_PAGE,
        _ => !draft.plans.columns.has_wide_buffer(node, &grouping.functions),
    }
}

/// Whether an aggregate gives the values that it took, and so about as many bytes.
fn collects(functions: &[&str]) -> bool {
    functions.iter().any(|call| call.contains("collect_") || call.contains("listagg"))
}

fn is_unfinished(function: &str) -> bool {
    function.starts_with("partial_") || function.starts_with("merge_")
}

/// Whether any task may meet any key: so unless the rows were shuffled or aggregated by these keys.
fn is_partial(child: &PlanNode, keys: &[&str], functions: &[&str]) -> bool {
    let source = below(child, &[Role::Wrapper, Role::AdaptiveRead]);
    let same_keys = || text::lists(&source.description).first().is_some_and(|own| own.len() == keys.len());
    match role(source) {
        Role::Exchange => {
            functions.iter().any(|function| function.starts_with("partial_"))
                && !functions.iter().any(|function| function.starts_with("merge_"))
        }
        role if role.is_aggregate() && same_keys() => false,
        _ => functions.is_empty() || functions.iter().any(|function| is_unfinished(function)),
    }
}
