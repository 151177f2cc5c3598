//! Like jobs in a row become one job with `repeat`.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use toml::Value;

use super::{
    edit::{repeats, sources_of, used_by},
    facts::Facts,
    stats::{seconds, span},
};
use crate::{
    Time,
    scenario::format::{Count, Dataset, Job, ObservedStage, Size, Span, Stage},
};

/// Rows and bytes may differ by this much.
const ALIKE: f64 = 0.03;
/// Times may differ by this factor, or by less than a second.
const ALIKE_IN_TIME: f64 = 1.5;

/// A job, and the facts of its stages.
pub struct Known {
    pub job: Job,
    pub facts: Vec<Facts>,
}

pub fn join(mut jobs: Vec<Known>, data: &BTreeMap<String, Dataset>) -> Vec<Known> {
    let owners = owners(&mut jobs, data);
    let (mut joined, mut last_shape) = (Vec::<Known>::new(), None);
    for (index, mut next) in jobs.into_iter().enumerate() {
        let own = |name: &str| {
            data.get(name).filter(|dataset| owners.get(name) == Some(&Some(index)) && dataset.cache.is_none())
        };
        let shape = next.can_repeat().then(|| shape(&mut next.job, own));
        let is_alike = last_shape.as_ref().zip(shape.as_ref()).is_some_and(|(last, next)| alike(last, next));
        match joined.last_mut() {
            Some(last) if is_alike && next.job.after.is_none() && last.is_as_long_as(&next) => last.add(next),
            _ => {
                joined.push(next);
                last_shape = shape;
            }
        }
    }
    joined.iter_mut().for_each(|known| round_times(&mut known.job));
    joined
}

/// By dataset: the one job that uses it, or none if several jobs or a cache do.
fn owners(jobs: &mut [Known], data: &BTreeMap<String, Dataset>) -> FxHashMap<String, Option<usize>> {
    let mut owners = FxHashMap::default();
    for (index, known) in jobs.iter_mut().enumerate() {
        for name in known.job.stage.iter_mut().flat_map(used_by) {
            let owner = owners.entry(name).or_insert(Some(index));
            *owner = owner.filter(|owner| *owner == index);
        }
    }
    let sources = data.values().flat_map(|dataset| sources_of(&mut dataset.clone()));
    owners.extend(sources.map(|name| (name, None)));
    owners
}

/// A job's demand but for its time, with numbers in place of the names that are its own.
fn shape<'d>(job: &mut Job, own: impl Fn(&str) -> Option<&'d Dataset>) -> Value {
    let mut numbers = FxHashMap::default();
    let mut parts = vec![Value::try_from((&job.spark, job.pool.as_slice()))];
    for stage in &mut job.stage {
        for name in used_by(stage) {
            let Some(dataset) = own(&name) else { continue };
            let number = numbers.len();
            numbers.entry(name).or_insert(number);
            parts.push(Value::try_from(dataset));
        }
        let number = numbers.len();
        numbers.extend(stage.name.clone().map(|name| (name, number)));
        parts.push(Value::try_from(without_times(stage)));
    }
    let mut shape = Value::Array(parts.into_iter().flatten().collect());
    renumber(&mut shape, &numbers);
    shape
}

fn without_times(stage: &Stage) -> Stage {
    let mut stage = Stage { time_spread: None, observed: None, ..stage.clone() };
    times(&mut stage).into_iter().for_each(|time| *time = None);
    stage
}

/// The times of a stage that are means over its repeats.
fn times(stage: &mut Stage) -> [&mut Option<Span>; 4] {
    [&mut stage.delay, &mut stage.total_time, &mut stage.task_overhead, &mut stage.warm_up]
}

fn renumber(value: &mut Value, numbers: &FxHashMap<String, usize>) {
    match value {
        Value::String(name) => {
            if let Some(number) = numbers.get(name) {
                *name = format!("#{number}");
            }
        }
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

impl Known {
    /// Whether nothing in it can happen only once, and no other job refers to it.
    fn can_repeat(&self) -> bool {
        let is_plain = |facts: &Facts| facts.computes.is_empty() && facts.death.is_none();
        self.facts.iter().all(is_plain) && self.job.name.is_none() && self.job.unpersist.0.is_empty()
    }

    /// Whether the next job's tasks, and the wait before it, take about as long as those of the repeats so far.
    fn is_as_long_as(&self, next: &Self) -> bool {
        let total = |known: &Self| known.facts.iter().map(|facts| facts.task_seconds).sum::<f64>();
        let near = |a: f64, b: f64| a.max(b) <= ALIKE_IN_TIME * a.min(b) || (a - b).abs() < 1.0;
        near(total(self) / repeats(&self.job), total(next)) && near(seconds(self.job.delay), seconds(next.job.delay))
    }

    /// Takes in one more repeat. Times become the mean, and what was observed the sum.
    fn add(&mut self, mut next: Self) {
        let before = repeats(&self.job);
        let blend = |mean: &mut Option<Span>, next: Option<Span>| {
            if mean.is_some() || next.is_some() {
                *mean = Some(Span(Time::from_secs((seconds(*mean) * before + seconds(next)) / (before + 1.0))));
            }
        };
        blend(&mut self.job.delay, next.job.delay);
        for (stage, next) in self.job.stage.iter_mut().zip(&mut next.job.stage) {
            times(stage).into_iter().zip(times(next)).for_each(|(mean, next)| blend(mean, *next));
            if let (Some(all), Some(next)) = (&mut stage.observed, &next.observed) {
                add_observed(all, next);
            }
        }
        for (all, next) in self.facts.iter_mut().zip(&next.facts) {
            all.task_seconds += next.task_seconds;
            all.tasks += next.tasks;
            all.peak = all.peak.max(next.peak);
            all.peaks.merge(&next.peaks);
        }
        self.job.repeat = Some(Count(before as u64 + 1));
    }
}

fn add_observed(all: &mut ObservedStage, next: &ObservedStage) {
    let sum =
        |a: Option<Size>, b: Option<Size>| a.or(b).map(|_| Size(a.unwrap_or_default().0 + b.unwrap_or_default().0));
    all.tasks.0 += next.tasks.0;
    all.memory_spill = sum(all.memory_spill, next.memory_spill);
    all.disk_spill = sum(all.disk_spill, next.disk_spill);
    all.duration = Some(span(seconds(all.duration) + seconds(next.duration)));
}

/// Means are kept exact while they grow, and rounded once.
fn round_times(job: &mut Job) {
    let times = job.stage.iter_mut().flat_map(times).chain([&mut job.delay]);
    times.flatten().for_each(|time| *time = span(time.0.as_secs()));
}
