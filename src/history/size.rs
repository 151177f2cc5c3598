//! From bytes of input, or a date, to the `--scale` that stands for them.

use std::collections::BTreeMap;

use jiff::civil::Date;

use super::{Trend, name};
use crate::{
    Bytes, Error, Result,
    scenario::{
        Scenario,
        format::PastRun,
        job::{Dataset, Job},
    },
};

/// The runs whose surprises the next one may repeat: a month of daily ones.
const RECENT_RUNS: usize = 31;
/// The most that the tuner takes.
const MOST_MARGIN: f64 = 10.0;

/// A job's tables, each with its bytes and its power of the scale.
pub(super) struct Tables(Vec<(f64, f64)>);

/// The size of a source's files, or else of its rows.
pub(super) fn bytes_of(data: &Dataset) -> f64 {
    let of_rows = || Some(f64::from(data.rows?) * data.row_size.map_or(crate::fitted::ROW_SIZE, f64::from));
    data.file_size.or(data.size).or(data.shuffle_size).map(f64::from).or_else(of_rows).unwrap_or(0.0)
}

pub(super) fn power_of(source: &Dataset) -> f64 {
    let stated = source.growth.as_ref().and_then(|powers| powers.rows);
    if source.grows == Some(false) { 0.0 } else { stated.unwrap_or(1.0) }
}

/// The job's sources by table, or else by name. Of several scans of a table the largest counts.
fn sources(job: &Job) -> BTreeMap<&str, &Dataset> {
    let mut is_made = vec![false; job.data.len()];
    job.stages.iter().flat_map(|stage| stage.write.into_iter().chain(stage.collect)).for_each(|id| is_made[id] = true);
    let mut tables = BTreeMap::<&str, &Dataset>::new();
    for data in job.data_ids().filter(|id| !is_made[*id] && job[*id].recipe.is_none()).map(|id| &job[id]) {
        let known = tables.entry(data.table.as_deref().unwrap_or(&data.name)).or_insert(data);
        if bytes_of(data) > bytes_of(known) {
            *known = data;
        }
    }
    tables
}

/// How many times the data of `whole` a run had that stopped early, by the tables that it got to.
pub(super) fn beside(partial: &Job, whole: &Job) -> f64 {
    let [ours, theirs]: [BTreeMap<_, _>; 2] = [partial, whole]
        .map(|job| sources(job).into_iter().map(|(table, data)| (name::of_table(table), data)).collect());
    let largest = |tables: &BTreeMap<String, &Dataset>| tables.values().map(|data| bytes_of(data)).fold(0.0, f64::max);
    let named = ours.iter().filter(|(_, data)| data.table.is_some());
    let files = named.filter_map(|(name, data)| Some((data.file_size?.0, theirs.get(name)?.file_size?.0)));
    // Without the files' sizes, the run may have stopped before its largest input.
    let at_least = || (largest(&ours).max(largest(&theirs)), largest(&theirs));
    let (ours, theirs) = files.reduce(|sum, pair| (sum.0 + pair.0, sum.1 + pair.1)).unwrap_or_else(at_least);
    Some(ours / theirs).filter(|times| times.is_normal()).unwrap_or(1.0)
}

impl Tables {
    pub fn of(job: &Job) -> Self {
        Self(sources(job).values().map(|data| (bytes_of(data), power_of(data))).collect())
    }

    pub fn bytes(&self, scale: f64) -> f64 {
        self.0.iter().map(|(bytes, power)| bytes * libm::pow(scale, *power)).sum()
    }

    /// The scale at which they have so many `times` their bytes.
    pub fn scale(&self, times: f64) -> f64 {
        let (times, wanted) = (times.clamp(1e-6, 1e6), times * self.bytes(1.0));
        if times == 1.0 || self.bytes(2.0) <= self.bytes(1.0) {
            return times;
        }
        // Where the fixed tables alone are too large, they are not as fixed as they seemed.
        let (mut low, mut high) = ((times * times).clamp(1e-6, 1.0), 1e6);
        for _ in 0..40 {
            let middle = f64::sqrt(low * high);
            if self.bytes(middle) < wanted { low = middle } else { high = middle }
        }
        high
    }
}

/// The sizes that a job's input has had, and will have.
pub struct Sizes<'a> {
    runs: &'a [PastRun],
    tables: Tables,
    /// The input that the job's figures are stated for, and the latest run's scale on those.
    stated: f64,
    own_scale: f64,
}

impl<'a> Sizes<'a> {
    /// Those of any scenario. One without a history has only the size of its sources.
    pub fn of(scenario: &'a Scenario) -> Self {
        let (ledger, tables) = (&scenario.file.history, Tables::of(&scenario.job));
        let stated = ledger.stated_input.or(ledger.runs.last().map(|run| run.input));
        let stated = stated.map_or_else(|| tables.bytes(1.0), f64::from).max(1.0);
        Self { runs: &ledger.runs, tables, stated, own_scale: scenario.file.scale.unwrap_or(1.0) }
    }

    /// The `--scale` at which the job reads so many bytes.
    pub fn scale(&self, input: Bytes) -> f64 {
        if self.runs.last().is_some_and(|run| run.input.bytes() == input) {
            return 1.0;
        }
        super::rounded(self.tables.scale(input.0 as f64 / self.stated) / self.own_scale, 6).max(1e-6)
    }

    /// The bytes that it reads under this `--scale`.
    pub fn input(&self, scale: f64) -> Bytes {
        let share = self.tables.bytes(scale * self.own_scale) / self.tables.bytes(1.0);
        Bytes((self.stated * if share.is_finite() { share } else { scale }).round() as u64)
    }

    /// The largest input among so many of the latest runs.
    pub fn largest(&self, runs: usize) -> Bytes {
        self.runs.iter().rev().take(runs).map(|run| run.input.bytes()).max().unwrap_or_else(|| self.input(1.0))
    }

    /// The share of further data that settings must hold on: `least`, or more if a count in a recent run was further
    /// above what that run's input explains.
    pub fn margin(&self, least: f64) -> f64 {
        let excess = self.runs.iter().rev().take(RECENT_RUNS).filter_map(|run| run.excess).fold(1.0, f64::max);
        super::rounded(excess - 1.0, 2).max(least).min(MOST_MARGIN)
    }

    /// The course of the input over time, if the runs span enough of it.
    pub fn trend(&self) -> Option<Trend> {
        Trend::of_runs(self.runs)
    }

    /// The input to expect on a day.
    pub fn on(&self, day: Date) -> Result<Bytes> {
        let help = "give the logs of runs that span two days or more, or use --scale".to_owned();
        let none = || Error::input(format!("the job's history does not show what it will read on {day}")).help(help);
        self.trend().ok_or_else(none)?.on(day)
    }
}

impl PastRun {
    /// When it started.
    pub fn time(&self) -> Option<jiff::Timestamp> {
        jiff::Timestamp::from_millisecond(self.started?.try_into().ok()?).ok()
    }
}
