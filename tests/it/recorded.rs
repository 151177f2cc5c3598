//! Scenarios written by hand for jobs that ran on real Spark under many settings.

use std::collections::BTreeMap;

use spillcast::{
    engine::estimate,
    outcome::{Totals, Verdict},
};

use crate::takes::{self, Take};

/// The takes of each of a job's runs, with what the model predicts for it.
fn runs(job: &str) -> Vec<(Vec<Take>, Totals)> {
    let scenario = takes::scenario(job);
    let mut runs: BTreeMap<_, Vec<Take>> = BTreeMap::new();
    for take in Take::all().into_iter().filter(|take| take.job == job) {
        runs.entry(take.run.clone()).or_default().push(take);
    }
    assert!(runs.len() > 10);
    let predict = |takes: Vec<Take>| {
        let totals = estimate(&scenario, &takes[0].what_if()).unwrap().totals;
        (takes, totals)
    };
    runs.into_values().map(predict).collect()
}

/// Distances from the range of each run's takes, summed, over the sum of the real figures.
fn error(runs: &[(Vec<Take>, Totals)], real: fn(&Take) -> u64, model: fn(&Totals) -> u64) -> f64 {
    let (mut missed, mut total) = (0, 0);
    for (takes, totals) in runs.iter().filter(|(takes, _)| takes[0].outcome == "succeeded") {
        let (least, most) = (takes.iter().map(real).min().unwrap(), takes.iter().map(real).max().unwrap());
        let miss = model(totals).abs_diff(model(totals).clamp(least, most));
        if miss > 0 {
            println!("{}: Spark {least} to {most}, model {}", takes[0].run, model(totals));
        }
        (missed, total) = (missed + miss, total + least.midpoint(most));
    }
    missed as f64 / total.max(1) as f64
}

fn agrees_with_spark(job: &str) {
    let runs = runs(job);
    let spill = error(&runs, |take| take.memory_bytes_spilled, |totals| totals.memory_bytes_spilled.0);
    let cached = error(&runs, |take| take.cached_memory_bytes, |totals| totals.cached_memory_bytes.0);
    println!("{job}: memory spill is {:.1}% off, and cached bytes {:.1}%", spill * 100.0, cached * 100.0);
    assert!(spill < 0.1 && cached < 0.1);
    for (takes, totals) in &runs {
        let real = (takes[0].outcome == "failed", takes[0].failed_tasks > 0);
        assert_eq!((totals.outcome == Verdict::Failed, totals.failed_tasks > 0), real, "{}", takes[0].run);
    }
}

#[test]
fn a_sort_spills_as_recorded() {
    agrees_with_spark("sort");
}

#[test]
fn a_skewed_join_spills_as_recorded() {
    agrees_with_spark("skewed-join");
}

#[test]
fn an_aggregate_spills_as_recorded() {
    agrees_with_spark("aggregate");
}

#[test]
fn a_hash_join_fails_as_recorded() {
    agrees_with_spark("hash-join");
}

#[test]
fn an_rdd_group_spills_as_recorded() {
    agrees_with_spark("rdd-group");
}

#[test]
fn a_sort_evicts_a_cache_as_recorded() {
    agrees_with_spark("cache-then-sort");
}

#[test]
fn an_iterated_rdd_is_cached_as_recorded() {
    agrees_with_spark("rdd-iterate");
}

#[test]
fn user_objects_cost_an_executor_where_they_really_did() {
    for (takes, totals) in runs("user-heap") {
        assert_eq!(
            (totals.lost_executors, totals.outcome),
            (takes[0].lost_executors, Verdict::Succeeded),
            "{}",
            takes[0].run
        );
    }
}
