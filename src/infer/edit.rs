//! Walks over the parts of a scenario file, and small changes to them.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::scenario::format::{Count, Dataset, Job, Names, Operator, Stage};

pub fn add_once(names: &mut Names, name: &str) {
    if !names.0.iter().any(|own| own == name) {
        names.0.push(name.to_owned());
    }
}

/// How often a job runs.
pub fn repeats(job: &Job) -> f64 {
    job.repeat.map_or(1.0, |Count(count)| count as f64)
}

/// Calls `visit` on each operator, those of joined inputs too.
pub fn each_operator(operators: &mut [Operator], visit: &mut impl FnMut(&mut Operator)) {
    for operator in operators {
        visit(operator);
        if let Some((_, via)) = other_side(operator) {
            each_operator(via, visit);
        }
    }
}

/// The `with` and `via` of an operator that has them.
fn other_side(operator: &mut Operator) -> Option<(&mut Option<String>, &mut Vec<Operator>)> {
    match operator {
        Operator::SortMergeJoin(join) | Operator::ShuffledHashJoin(join) | Operator::BroadcastJoin(join) => {
            Some((&mut join.with, &mut join.via))
        }
        Operator::Cogroup(collection) => Some((&mut collection.with, &mut collection.via)),
        Operator::Union(union) => Some((&mut union.with, &mut union.via)),
        _ => None,
    }
}

/// The datasets that a stage reads, and the one that it writes.
pub fn used_by(stage: &mut Stage) -> Vec<String> {
    let mut names = inputs(&[&stage.scan, &stage.read, &stage.broadcasts], &mut stage.operators);
    names.extend(stage.write.clone());
    names
}

/// The datasets that this one is computed from.
pub fn sources_of(dataset: &mut Dataset) -> Vec<String> {
    inputs(&[&dataset.scan, &dataset.read], &mut dataset.operators)
}

fn inputs(lists: &[&Names], operators: &mut [Operator]) -> Vec<String> {
    let mut names: Vec<_> = lists.iter().flat_map(|names| names.0.clone()).collect();
    each_operator(operators, &mut |operator| names.extend(other_side(operator).and_then(|(with, _)| with.clone())));
    names
}

/// Joined repeats and better recipes leave datasets behind.
pub fn drop_unused(data: &mut BTreeMap<String, Dataset>, jobs: &mut [Job]) {
    let mut pending: Vec<_> = jobs.iter_mut().flat_map(|job| &mut job.stage).flat_map(used_by).collect();
    let mut used = FxHashSet::default();
    while let Some(name) = pending.pop() {
        if let Some(dataset) = data.get_mut(&name)
            && used.insert(name)
        {
            pending.extend(sources_of(dataset));
        }
    }
    data.retain(|name, _| used.contains(name));
    jobs.iter_mut().for_each(|job| job.unpersist.0.retain(|name| used.contains(name)));
}
