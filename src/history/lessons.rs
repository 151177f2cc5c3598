//! What was learnt from which run, a sentence each.

use std::collections::BTreeSet;

use super::{Trend, record::TrackRecord};
use crate::scenario::format::{Departure, Floor, PastRun, Proof, Room, Share};

/// The tables or logs that one sentence names.
const MOST_NAMED: usize = 6;

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = items.len().saturating_sub(MOST_NAMED);
    let named = items.take(MOST_NAMED).chain((rest > 0).then(|| format!("{rest} more")));
    named.collect::<Vec<_>>().join(", ")
}

pub fn growth(runs: &[PastRun], tables: &[(String, f64)]) -> String {
    let by_input = |a: &&PastRun, b: &&PastRun| a.input.0.total_cmp(&b.input.0);
    let passed = || runs.iter().filter(|run| run.out_of_memory.is_none());
    let ends = passed().min_by(by_input).into_iter().chain(passed().max_by(by_input));
    let ends: Vec<_> = ends.map(|run| format!("{} ({})", run.log, run.input.bytes())).collect();
    let table = |(name, times): &(String, f64)| match times {
        1.0 => format!("{name} stays as it is"),
        _ => format!("{name} grows {times}x"),
    };
    let tables = (!tables.is_empty()).then(|| format!(" At --scale 2, {}.", listed(tables.iter().map(table))));
    format!("The runs from {} show how each dataset grows.{}", ends.join(" to "), tables.unwrap_or_default())
}

pub fn proof(proof: &Proof) -> String {
    let heap = proof.evidence.heap.unwrap_or_default().bytes();
    format!(
        "{} succeeded with a heap of {heap}, and proves less memory to be enough than the latest run does.",
        proof.log
    )
}

pub fn floor(floor: &Floor) -> String {
    let what = match floor.kind {
        Room::Heap => "heap",
        Room::Pool => "execution memory for each task",
        Room::Overhead => "memory outside the heap",
        Room::Python => "memory for each Python worker",
        Room::Driver => "driver heap",
        Room::ResultSize => "results allowed by spark.driver.maxResultSize",
    };
    let though = if floor.sometimes.is_some() { ", though the job has also succeeded with that much" } else { "" };
    let (log, had, wanted) = (&floor.log, floor.had.bytes(), floor.wanted.bytes());
    format!("{log} had an OOM with {had} of {what}{though}. On as much data, advice gives it {wanted} or more.")
}

/// `logs` has one for each stage.
pub fn spills(logs: &[&str]) -> Option<String> {
    let stages = if logs.len() == 1 { "one stage".to_owned() } else { format!("{} stages", logs.len()) };
    let names = listed(BTreeSet::from_iter(logs).into_iter().map(|log| (*log).to_owned()));
    (!logs.is_empty())
        .then(|| format!("{names} spilled where the latest run did not, and sized the spill of {stages}."))
}

pub fn contention(power: f64, ends: [&PastRun; 2]) -> String {
    let [fewest, most] = ends.map(|run| format!("{} on {}", run.log, run.cores.unwrap_or_default().0));
    let effect = match (libm::exp2(power) - 1.0) * 100.0 {
        ..0.5 => "tasks run no slower on more cores".to_owned(),
        percent => format!("twice the cores make each task {percent:.0}% slower"),
    };
    format!("{fewest} and {most} cores show that {effect}.")
}

/// The trend, the track record, and a departure of the latest run.
pub fn over_time(runs: &[PastRun], time: Option<Share>) -> Vec<String> {
    let trend = Trend::of_runs(runs).map(|trend| {
        let course = match trend.per_month() * 100.0 {
            0.0 => "is steady".to_owned(),
            percent => format!("{} by {:.1}% a month", if percent > 0.0 { "grows" } else { "shrinks" }, percent.abs()),
        };
        let peaks = trend.peaks().into_iter().map(|peak| format!(", is {}x on {}", peak.times, peak.days));
        format!("Over {} runs the input {course}{}.", runs.len(), peaks.collect::<String>())
    });
    let departure = runs.last().and_then(|run| Some(departure(&run.log, run.departure.as_ref()?)));
    let allowance = time.map(|Share(share)| format!(" So ranges allow {:.0}% on its time.", share * 100.0));
    let record = TrackRecord::of(runs).sentence().map(|record| record + &allowance.unwrap_or_default());
    [trend, record, departure].into_iter().flatten().collect()
}

pub fn departure(log: &str, Departure { stage, figure, times }: &Departure) -> String {
    format!("{log} differs from earlier runs in {stage}: {figure} at {times}x what they explain.")
}
