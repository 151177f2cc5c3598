//! The track record: each run as it was predicted from those before it, beside what it did.

use jiff::Timestamp;
use serde::Serialize;

use super::{History, LeftOut, Peak, Sizes, growth, lessons, run::Model};
use crate::{
    Bytes, Error, Result, Time,
    engine::{self, WhatIf},
    outcome::Verdict,
    scenario::format::{Departure, PastRun, Prediction, Span},
    settings::Conf,
};

/// A figure is right if it is within this share of the real one.
const CLOSE: f64 = 0.25;
/// A spill that is off by less than this is right too.
const NEGLIGIBLE: Bytes = Bytes::mib(1);

/// What `model` gives under another run's settings and input; `None` if the engine refuses those.
pub(super) fn predict(mut model: Model, conf: &Conf, input: Bytes) -> Result<Option<Prediction>> {
    model.job.conf = conf.clone();
    let estimate = model.scenario().and_then(|scenario| {
        let mut what_if = WhatIf { likely_only: true, ..WhatIf::default() };
        what_if.scale.all = Sizes::of(&scenario).scale(input);
        engine::estimate(&scenario, &what_if)
    });
    let estimate = match estimate {
        Err(Error::Input(_)) => return Ok(None),
        other => other?,
    };
    let totals = estimate.totals;
    Ok(Some(Prediction {
        out_of_memory: (totals.outcome == Verdict::Failed
            || totals.failed_tasks > 0
            || estimate.risks.iter().any(|risk| risk.died && !risk.shortfall.is_zero()))
        .then_some(true),
        at_risk: (!estimate.risks.is_empty()).then_some(true),
        spill: totals.memory_bytes_spilled.into(),
        duration: Span(Time::millis((totals.duration.as_secs() * 1e3) as u64)),
    }))
}

/// What a job's history shows, as plain data.
#[derive(Clone, Debug, Serialize)]
pub struct Record {
    /// The job.
    pub name: String,
    /// Its runs, oldest first.
    pub runs: Vec<RecordedRun>,
    /// How often the predictions among them were right.
    pub track_record: TrackRecord,
    /// Each table, the largest first.
    pub tables: Vec<TableGrowth>,
    /// The share by which the input changes in a month, if the runs span two days.
    pub growth_per_month: Option<f64>,
    /// The days on which it stands out.
    pub peaks: Vec<Peak>,
    /// What was learnt from which run.
    pub learnt: Vec<String>,
    /// The logs that were not used.
    pub left_out: Vec<LeftOut>,
}

/// How a table grows.
#[derive(Clone, Debug, Serialize)]
pub struct TableGrowth {
    /// Its name.
    pub table: String,
    /// The factor on its rows at `--scale 2`.
    pub at_scale_2: f64,
}

/// One run, real and predicted.
#[derive(Clone, Debug, Serialize)]
pub struct RecordedRun {
    /// Its log's name.
    pub log: String,
    /// The cluster manager's id for it.
    pub application_id: Option<String>,
    /// When it started.
    pub started: Option<Timestamp>,
    /// The bytes of the tables that it read.
    pub input_bytes: Bytes,
    /// Each executor's heap.
    pub heap_bytes: Option<Bytes>,
    /// What it did.
    #[serde(flatten)]
    pub real: Figures,
    /// What the runs before it gave for its input and settings.
    pub predicted: Option<Figures>,
    /// Whether that had its outcome, and its spill within 25%.
    pub right: Option<bool>,
    /// Where its demand left its history.
    pub departure: Option<Departure>,
}

/// What is predicted of a run.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figures {
    /// Whether it, or any of its tasks, runs out of memory.
    pub out_of_memory: bool,
    /// Spark's Memory Bytes Spilled.
    pub memory_bytes_spilled: Bytes,
    /// From the first job's start to the last job's end.
    #[serde(rename = "duration_seconds")]
    pub duration: Time,
}

/// How many predictions were right.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct TrackRecord {
    /// The runs that were predicted.
    pub predicted: usize,
    /// Those of which it was foreseen whether they run out of memory.
    pub outcome_right: usize,
    /// Those that ran out of memory unforeseen, but under settings that had a risk.
    pub warned: usize,
    /// Those that had enough memory, so that their spill and time are the whole job's.
    pub passed: usize,
    /// Of these, the ones whose spill was within 25%.
    pub spill_right: usize,
    /// The ones whose time was.
    pub time_right: usize,
}

impl TrackRecord {
    pub(crate) fn of(runs: &[PastRun]) -> Self {
        let mut record = Self::default();
        for (run, predicted) in runs.iter().filter_map(|run| Some((run, run.predicted.as_ref()?))) {
            let is_close = |real: f64, ours: f64, slack: f64| (real - ours).abs() <= (CLOSE * real).max(slack);
            record.predicted += 1;
            record.outcome_right += usize::from(run.out_of_memory == predicted.out_of_memory);
            let is_missed = run.out_of_memory.is_some() && predicted.out_of_memory.is_none();
            record.warned += usize::from(is_missed && predicted.at_risk.is_some());
            if run.out_of_memory.is_none() {
                record.passed += 1;
                record.spill_right += usize::from(is_close(run.spill.0, predicted.spill.0, NEGLIGIBLE.0 as f64));
                record.time_right +=
                    usize::from(is_close(run.duration.0.as_secs(), predicted.duration.0.as_secs(), 0.0));
            }
        }
        record
    }

    pub(super) fn sentence(self) -> Option<String> {
        let Self { predicted, outcome_right, warned, passed, spill_right, time_right } = self;
        let warned = if warned > 0 { format!(" (and a warning for {warned} more)") } else { String::new() };
        let figures = (passed > 0).then(|| {
            format!(", spill within 25% in {spill_right} of {passed}, and time within 25% in {time_right} of {passed}")
        });
        (predicted > 0).then(|| {
            let lead = "Predicted from the runs before each, this job had its outcome right in";
            format!("{lead} {outcome_right} of {predicted}{warned}{}.", figures.unwrap_or_default())
        })
    }
}

impl RecordedRun {
    fn of(run: &PastRun) -> Self {
        let figures = |out_of_memory: Option<bool>, spill, Span(duration)| Figures {
            out_of_memory: out_of_memory == Some(true),
            memory_bytes_spilled: spill,
            duration,
        };
        let score = TrackRecord::of(std::slice::from_ref(run));
        Self {
            log: run.log.clone(),
            application_id: run.id.clone(),
            started: run.time(),
            input_bytes: run.input.bytes(),
            heap_bytes: run.heap.map(|heap| heap.bytes()),
            real: figures(run.out_of_memory, run.spill.bytes(), run.duration),
            predicted: run.predicted.as_ref().map(|it| figures(it.out_of_memory, it.spill.bytes(), it.duration)),
            right: (score.predicted > 0).then_some(score.outcome_right > 0 && score.spill_right == score.passed),
            departure: run.departure.clone(),
        }
    }

    /// Its departure in a sentence.
    pub fn departure_in_words(&self) -> Option<String> {
        Some(lessons::departure(&self.log, self.departure.as_ref()?))
    }
}

impl History {
    /// Its runs, its track record and all that was learnt.
    pub fn record(&self) -> Record {
        let (ledger, trend) = (&self.scenario.file.history, Sizes::of(&self.scenario).trend());
        let tables = growth::of_tables(&self.scenario.job).into_iter();
        Record {
            name: self.scenario.name.clone(),
            runs: ledger.runs.iter().map(RecordedRun::of).collect(),
            track_record: TrackRecord::of(&ledger.runs),
            tables: tables.map(|(table, at_scale_2)| TableGrowth { table, at_scale_2 }).collect(),
            growth_per_month: trend.as_ref().map(|trend| trend.per_month()),
            peaks: trend.map(|trend| trend.peaks()).unwrap_or_default(),
            learnt: ledger.learnt.clone(),
            left_out: self.left_out.clone(),
        }
    }
}
