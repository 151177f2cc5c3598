//! Predicts each recorded run from the logs of its job's other runs, and scores the predictions.

use std::{
    collections::BTreeMap,
    error::Error,
    fmt::Write,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use serde::Deserialize;
use spillcast::{
    engine::{WhatIf, estimate},
    infer,
    outcome::{Estimate, Verdict},
    settings::Origin,
};

pub type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const SCALE: &str = "spark.recorder.scale";
/// A prediction of spill is close within this part of the real one.
const CLOSE: f64 = 0.25;

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Set {
    /// Recorded last, and never used for fitting.
    Unseen,
    Fitted,
    /// Used for fitting too. Only these ran on an idle host.
    Timed,
}

/// A row of `runs.csv`. A run that was recorded twice has two.
#[derive(Clone, Deserialize)]
pub struct Recording {
    pub set: Set,
    pub job: String,
    pub run: String,
    outcome: String,
    failed_tasks: u64,
    pub memory_spill: f64,
    pub disk_spill: f64,
    pub cached: f64,
    seconds: Option<f64>,
    settings: String,
}

impl Recording {
    fn settings(&self) -> impl Iterator<Item = (&str, &str)> {
        self.settings.split(' ').filter_map(|setting| setting.split_once('='))
    }

    fn scale(&self) -> f64 {
        self.settings().find(|(key, _)| *key == SCALE).and_then(|(_, scale)| scale.parse().ok()).unwrap_or(1.0)
    }

    fn log(&self) -> PathBuf {
        project_file(&format!(
            "accuracy/logs/{}/{}/{}.zstd",
            format!("{:?}", self.set).to_lowercase(),
            self.job,
            self.run
        ))
    }

    /// What was changed from this run to the other.
    fn change_to(&self, other: &Self) -> Result<WhatIf> {
        let mut what_if = WhatIf::default();
        what_if.scale.apply(&(other.scale() / self.scale()).to_string())?;
        for (key, value) in other.settings().filter(|new| new.0 != SCALE && !self.settings().any(|old| old == *new)) {
            what_if.conf.set(key, value, Origin::Flag);
        }
        Ok(what_if)
    }
}

pub struct Prediction {
    /// The run whose log it was made from.
    pub source: String,
    /// The recordings of the run that it is about.
    pub real: Vec<Recording>,
    pub estimate: Estimate,
}

/// The real values of a figure and the predicted one, each over the run's scale so that large runs weigh no more.
pub struct Pair {
    least: f64,
    most: f64,
    pub predicted: f64,
}

impl Pair {
    pub fn real(&self) -> f64 {
        self.least.midpoint(self.most)
    }

    pub fn miss(&self) -> f64 {
        (self.predicted - self.predicted.clamp(self.least, self.most)).abs()
    }
}

impl Prediction {
    fn pair(&self, real: impl Fn(&Recording) -> Option<f64>, predicted: f64) -> Option<Pair> {
        let scale = self.real[0].scale();
        let values = || self.real.iter().filter(|run| run.outcome == "succeeded").filter_map(&real);
        let (least, most) = (values().reduce(f64::min)?, values().reduce(f64::max)?);
        Some(Pair { least: least / scale, most: most / scale, predicted: predicted / scale })
    }

    pub fn memory_spill(&self) -> Option<Pair> {
        self.pair(|run| Some(run.memory_spill), self.estimate.totals.memory_bytes_spilled.0 as f64)
    }

    pub fn disk_spill(&self) -> Option<Pair> {
        self.pair(|run| Some(run.disk_spill), self.estimate.totals.disk_bytes_spilled.0 as f64)
    }

    pub fn cached(&self) -> Option<Pair> {
        self.pair(|run| Some(run.cached), self.estimate.totals.cached_memory_bytes.0 as f64)
    }

    pub fn seconds(&self) -> Option<Pair> {
        self.pair(|run| run.seconds.filter(|_| run.set == Set::Timed), self.estimate.totals.duration.as_secs())
    }

    /// Its memory spill and the bounds of the stated range, if either side spills.
    fn ranged(&self) -> Option<(Pair, [f64; 2])> {
        let range = self.estimate.range.memory_bytes_spilled;
        let pair = self.memory_spill().filter(|pair| pair.most + pair.predicted > 0.0)?;
        Some((pair, [range.min, range.max].map(|bound| bound.0 as f64 / self.real[0].scale())))
    }

    /// Whether it is right about failed tasks and a failed job, if either side has any.
    fn has_failures_right(&self) -> Option<bool> {
        let (run, totals) = (&self.real[0], &self.estimate.totals);
        let real = (run.outcome == "failed", run.failed_tasks > 0);
        let predicted = (totals.outcome == Verdict::Failed, totals.failed_tasks > 0);
        (real.1 || predicted.1).then_some(real == predicted)
    }
}

/// The predictions about those jobs that `wanted` picks.
pub fn predictions(wanted: impl Fn(&Recording) -> bool) -> Result<Vec<Prediction>> {
    let mut jobs: BTreeMap<_, BTreeMap<_, Vec<Recording>>> = BTreeMap::new();
    for row in csv::Reader::from_path(project_file("accuracy/runs.csv"))?.deserialize() {
        let row: Recording = row?;
        if wanted(&row) {
            jobs.entry((row.set, row.job.clone())).or_default().entry(row.run.clone()).or_default().push(row);
        }
    }
    let sources = jobs.values().flat_map(|runs| runs.values().map(move |source| (&source[0], runs)));
    let sources: Vec<_> =
        sources.filter(|(source, _)| source.outcome == "succeeded" && source.log().exists()).collect();
    let from_each = sources.into_par_iter().map(|(source, runs)| -> Result<Vec<_>> {
        let job = infer::load(source.log())?;
        let predict = |real: &Vec<Recording>| {
            let estimate = estimate(&job, &source.change_to(&real[0])?)?;
            Ok(Prediction { source: source.run.clone(), real: real.clone(), estimate })
        };
        runs.values().filter(|real| real[0].run != source.run).map(predict).collect()
    });
    Ok(from_each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

pub struct Tally {
    right: usize,
    all: usize,
}

impl Tally {
    fn of(answers: impl Iterator<Item = bool>) -> Self {
        answers.fold(Self { right: 0, all: 0 }, |sum, is_right| Self {
            right: sum.right + usize::from(is_right),
            all: sum.all + 1,
        })
    }

    pub fn wrong(&self) -> usize {
        self.all - self.right
    }
}

/// An error is `None` where the set has nothing of its figure.
pub struct Score {
    jobs: usize,
    predictions: usize,
    pub memory_spill: Option<f64>,
    pub disk_spill: Option<f64>,
    pub cached: Option<f64>,
    pub seconds: Option<f64>,
    pub spills_or_not: Tally,
    pub close: Tally,
    pub covered: Tally,
    pub failures: Tally,
    /// The median of the ranges' widths over the predicted spill.
    pub width: Option<f64>,
}

impl Score {
    pub fn of(set: Set, predictions: &[Prediction]) -> Self {
        let all: Vec<_> = predictions.iter().filter(|one| one.real[0].set == set).collect();
        let pairs = |figure: fn(&Prediction) -> Option<Pair>| all.iter().filter_map(move |one| figure(one));
        let error = |figure| {
            let real: f64 = pairs(figure).map(|pair| pair.real()).sum();
            (real > 0.0).then(|| pairs(figure).map(|pair| pair.miss()).sum::<f64>() / real)
        };
        let ranged = || all.iter().filter_map(|one| one.ranged());
        let spilling = ranged().filter(|(pair, _)| pair.predicted > 0.0);
        let mut widths: Vec<_> = spilling.map(|(pair, [min, max])| (max - min) / pair.predicted).collect();
        widths.sort_by(f64::total_cmp);
        let agrees = |pair: Pair| if pair.predicted > 0.0 { pair.most > 0.0 } else { pair.least == 0.0 };
        Self {
            jobs: all.chunk_by(|a, b| a.real[0].job == b.real[0].job).count(),
            predictions: all.len(),
            memory_spill: error(Prediction::memory_spill),
            disk_spill: error(Prediction::disk_spill),
            cached: error(Prediction::cached),
            seconds: error(Prediction::seconds),
            spills_or_not: Tally::of(pairs(Prediction::disk_spill).map(agrees)),
            close: Tally::of(ranged().map(|(pair, _)| pair.miss() <= CLOSE * pair.real())),
            covered: Tally::of(ranged().map(|(pair, [min, max])| min <= pair.most && pair.least <= max)),
            failures: Tally::of(all.iter().filter_map(|one| one.has_failures_right())),
            width: widths.get(widths.len() / 2).copied(),
        }
    }
}

/// The table of `docs/accuracy.md`.
pub fn table(predictions: &[Prediction]) -> Result<String> {
    let percent = |part: Option<f64>| part.map_or("-".to_owned(), |part| format!("{:.1}%", part * 100.0));
    let count =
        |tally: &Tally| if tally.all == 0 { "-".to_owned() } else { format!("{} of {}", tally.right, tally.all) };
    let column = |score: Score| {
        [
            ("Jobs", score.jobs.to_string()),
            ("Predictions", score.predictions.to_string()),
            ("Memory spill, error", percent(score.memory_spill)),
            ("Disk spill, error", percent(score.disk_spill)),
            ("Spills or not", count(&score.spills_or_not)),
            ("Memory spill within a quarter", count(&score.close)),
            ("Memory spill inside the stated range", count(&score.covered)),
            ("Median width of that range", percent(score.width)),
            ("Cached bytes, error", percent(score.cached)),
            ("Failures and false alarms, right", count(&score.failures)),
            ("Duration, error", percent(score.seconds)),
        ]
    };
    let [unseen, fitted, timed] = [Set::Unseen, Set::Fitted, Set::Timed].map(|set| column(Score::of(set, predictions)));
    let mut table = "| | Unseen | Fitted | Timed |\n|---|---|---|---|\n".to_owned();
    for (((name, unseen), (_, fitted)), (_, timed)) in unseen.into_iter().zip(fitted).zip(timed) {
        writeln!(table, "| {name} | {unseen} | {fitted} | {timed} |")?;
    }
    Ok(table)
}
