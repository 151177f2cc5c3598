//! Like jobs in a row become one job with `repeat`.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use toml::Value;

use super::{draft::inputs, stage::Facts, stats::span};
use crate::scenario::format::{Count, Dataset, Job, Size, Span, Stage};

/// Rows and bytes may differ by this much.
const ALIKE: f64 = 0.03;
/// Times may differ by this factor, or by less than a second.
const ALIKE_IN_TIME: f64 = 1.5;

/// A job, and the facts of its stages.
pub type Known = (Job, Vec<Facts>);

pub fn fold(mut jobs: Vec<Known>, data: &BTreeMap<String, Dataset>) -> Vec<Known> {
    let users = users(&mut jobs, data);
    let mut folded: Vec<Known> = Vec::new();
    let mut last_shape = None;
    for (index, (mut job, facts)) in jobs.into_iter().enumerate() {
        let is_plain = facts.iter().all(|facts| facts.computes.is_empty() && facts.death.is_none());
        let own = |name: &str| {
            data.get(name).filter(|dataset| users.get(name) == Some(&Some(index)) && dataset.cache.is_none())
        };
        let shape = (is_plain && job.name.is_none() && job.unpersist.0.is_empty()).then(|| shape(&mut job, own));
        match (folded.last_mut(), &last_shape, &shape) {
            (Some(last), Some(first), Some(shape))
                if job.after.is_none() && alike(first, shape) && as_long(last, &job, &facts) =>
            {
                add(last, &job, &facts);
            }
            _ => {
                folded.push((job, facts));
                last_shape = shape;
            }
        }
    }
    folded
}

fn uses(stage: &mut Stage) -> Vec<String> {
    let mut names = inputs(&[&stage.scan, &stage.read, &stage.broadcasts], &mut stage.operators);
    names.extend(stage.write.clone());
    names
}

/// By dataset: the one job that uses it, or none if several jobs or a cache do.
fn users(jobs: &mut [Known], data: &BTreeMap<String, Dataset>) -> FxHashMap<String, Option<usize>> {
    let mut users = FxHashMap::default();
    for (index, (job, _)) in jobs.iter_mut().enumerate() {
        for name in job.stage.iter_mut().flat_map(uses) {
            let user = users.entry(name).or_insert(Some(index));
            *user = user.filter(|user| *user == index);
        }
    }
    for dataset in data.values() {
        users.extend(
            inputs(&[&dataset.scan, &dataset.read], &mut dataset.operators.clone())
                .into_iter()
                .map(|name| (name, None)),
        );
    }
    users
}

/// A job's demand but for its time, with numbers in place of the names that are its own.
fn shape<'d>(job: &mut Job, own: impl Fn(&str) -> Option<&'d Dataset>) -> Value {
    let (mut numbers, mut parts) =
        (FxHashMap::default(), vec![Value::try_from((&job.spark, job.pool.as_slice())).ok()]);
    for stage in &mut job.stage {
        for (name, dataset) in uses(stage).into_iter().filter_map(|name| own(&name).map(|dataset| (name, dataset))) {
            let number = numbers.len();
            numbers.entry(name).or_insert(number);
            parts.push(Value::try_from(dataset).ok());
        }
        let number = numbers.len();
        numbers.extend(stage.name.clone().map(|name| (name, number)));
        let Stage { delay, total_time, task_overhead, warm_up, time_spread, observed, .. } = Stage::default();
        parts.push(
            Value::try_from(Stage {
                delay,
                total_time,
                task_overhead,
                warm_up,
                time_spread,
                observed,
                ..stage.clone()
            })
            .ok(),
        );
    }
    let mut shape = Value::Array(parts.into_iter().flatten().collect());
    renumber(&mut shape, &numbers);
    shape
}

fn renumber(value: &mut Value, numbers: &FxHashMap<String, usize>) {
    match value {
        Value::String(name) => *name = numbers.get(name).map_or_else(|| name.clone(), |number| format!("#{number}")),
        Value::Array(items) => items.iter_mut().for_each(|item| renumber(item, numbers)),
        Value::Table(table) => table.iter_mut().for_each(|(_, item)| renumber(item, numbers)),
        _ => {}
    }
}

fn alike(first: &Value, second: &Value) -> bool {
    let number = |value: &Value| match value {
        Value::Integer(number) => Some(*number as f64),
        Value::String(text) => text.parse().ok().map(|Size(bytes)| bytes),
        other => other.as_float(),
    };
    match (first, second) {
        (Value::Array(first), Value::Array(second)) => {
            first.len() == second.len() && first.iter().zip(second).all(|(a, b)| alike(a, b))
        }
        (Value::Table(first), Value::Table(second)) => {
            first.len() == second.len() && first.iter().all(|(key, a)| second.get(key).is_some_and(|b| alike(a, b)))
        }
        _ => {
            first == second || number(first).zip(number(second)).is_some_and(|(a, b)| (a - b).abs() <= ALIKE * a.max(b))
        }
    }
}

fn repeats(job: &Job) -> f64 {
    job.repeat.map_or(1.0, |Count(count)| count as f64)
}

fn seconds(time: Option<Span>) -> f64 {
    time.unwrap_or_default().0.as_secs()
}

/// Whether a job's tasks, and the wait before it, take about as long as those of the repeats so far.
fn as_long((first, so_far): &Known, job: &Job, facts: &[Facts]) -> bool {
    let total = |facts: &[Facts]| facts.iter().map(|facts| facts.task_seconds).sum::<f64>();
    let near = |a: f64, b: f64| a.max(b) <= ALIKE_IN_TIME * a.min(b) || (a - b).abs() < 1.0;
    near(total(so_far) / repeats(first), total(facts)) && near(seconds(first.delay), seconds(job.delay))
}

/// Takes in one more repeat. Times become the mean, and what was observed the sum.
fn add((first, so_far): &mut Known, job: &Job, facts: &[Facts]) {
    let before = repeats(first);
    let blend = |mean: &mut Option<Span>, next: Option<Span>| {
        *mean = mean
            .or(next)
            .map(|_| Span(crate::Time::from_secs((seconds(*mean) * before + seconds(next)) / (before + 1.0))));
    };
    blend(&mut first.delay, job.delay);
    for (stage, next) in first.stage.iter_mut().zip(&job.stage) {
        blend(&mut stage.delay, next.delay);
        blend(&mut stage.total_time, next.total_time);
        blend(&mut stage.task_overhead, next.task_overhead);
        blend(&mut stage.warm_up, next.warm_up);
        if let (Some(all), Some(next)) = (&mut stage.observed, &next.observed) {
            let sum = |a: Option<Size>, b: Option<Size>| {
                a.or(b).map(|_| Size(a.unwrap_or_default().0 + b.unwrap_or_default().0))
            };
            all.tasks.0 += next.tasks.0;
            (all.memory_spill, all.disk_spill) =
                (sum(all.memory_spill, next.memory_spill), sum(all.disk_spill, next.disk_spill));
            all.duration = Some(span(seconds(all.duration) + seconds(next.duration)));
        }
    }
    for (all, next) in so_far.iter_mut().zip(facts) {
        (all.task_seconds, all.tasks, all.peak) =
            (all.task_seconds + next.task_seconds, all.tasks + next.tasks, all.peak.max(next.peak));
        all.peaks.merge(&next.peaks);
    }
    first.repeat = Some(Count(before as u64 + 1));
}

/// Means are kept exact while they grow, and rounded once.
pub fn round_times(job: &mut Job) {
    let stages = job
        .stage
        .iter_mut()
        .flat_map(|stage| [&mut stage.delay, &mut stage.total_time, &mut stage.task_overhead, &mut stage.warm_up]);
    stages.chain([&mut job.delay]).flatten().for_each(|time| *time = span(time.0.as_secs()));
}
