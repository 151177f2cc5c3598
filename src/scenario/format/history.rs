//! `[history]`: what a job's runs have shown, in a size that does not grow with their number.

use serde::{Deserialize, Serialize};

use super::{Count, Evidence, Figure, HeapEvidence, Room, Size, Span};

/// The runs behind a scenario. `simulate import` writes it, and goes on from it when a run is added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ledger {
    /// What was learnt from which run. Shown with every result.
    pub learnt: Vec<String>,
    /// The latest runs, oldest first.
    pub runs: Vec<PastRun>,
    /// The memory that runs died in.
    pub floors: Vec<Floor>,
    /// The runs that passed in the least memory.
    pub proofs: Vec<Proof>,
    /// The input of the run that the file's datasets and stages are those of.
    pub stated_input: Option<Size>,
    /// The first run's settings, as `KEY=VALUE`. Savings are held against the time that these take.
    pub first_settings: Vec<String>,
    /// How each count has moved with the input.
    pub fits: Vec<Fit>,
    /// The stages that have spilled, or whose rows one log does not size.
    pub stages: Vec<StageSizes>,
    /// Spark's estimate of each side of a join that has one table, for a GiB of its files, under a hash of its tables.
    pub estimates: Vec<(String, Figure)>,
    /// Hashes of the job's tables, columns and call sites, by which its runs are known.
    pub plan: String,
    /// Hashes of the keys that an import wrote, by which a person's edits are known.
    pub written: String,
}

/// One real run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PastRun {
    /// Its log's name, without the path.
    pub log: String,
    /// The cluster manager's id for it.
    pub id: Option<String>,
    /// When it started, in milliseconds since 1970.
    pub started: Option<u64>,
    /// The bytes of the tables that it read.
    pub input: Size,
    /// A hash of its settings.
    pub settings: String,
    /// Each executor's heap.
    pub heap: Option<Size>,
    /// The cores of all executors, unless allocation was dynamic.
    pub cores: Option<Count>,
    /// Whether it, or any of its tasks, ran out of memory.
    pub out_of_memory: Option<bool>,
    /// Memory Bytes Spilled.
    pub spill: Size,
    /// From the first job's start to the last job's end.
    pub duration: Span,
    /// The time of its tasks' own work, without spills and GC.
    pub work: Option<Span>,
    /// What the runs before it gave for its input and settings.
    pub predicted: Option<Prediction>,
    /// The most by which a count was above what its input explains, as a factor.
    pub excess: Option<f64>,
    /// Where its demand left its history.
    pub departure: Option<Departure>,
}

/// What was expected of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Prediction {
    /// Whether it, or any of its tasks, would run out of memory.
    pub out_of_memory: Option<bool>,
    /// Whether that could not be ruled out.
    pub at_risk: Option<bool>,
    /// Memory Bytes Spilled.
    pub spill: Size,
    /// From the first job's start to the last job's end.
    pub duration: Span,
}

/// A figure far from what the runs before gave reason to expect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Departure {
    /// The stage, by its number in that run.
    pub stage: String,
    /// The figure, in a few words.
    pub figure: String,
    /// The real value over the expected one.
    pub times: f64,
}

/// Memory that a run died in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Floor {
    /// The run's log.
    pub log: String,
    /// What it ran out of.
    pub kind: Room,
    /// How much of that it had. For `heap` this is the whole heap.
    pub had: Size,
    /// The least to give it in future, on as much data.
    pub wanted: Size,
    /// The tasks that an executor ran at once.
    pub slots: Count,
    /// The bytes of the tables that it read.
    pub input: Size,
    /// That input, as a factor on the file's figures.
    pub scale: f64,
    /// Whether the job has also got through in as little.
    pub sometimes: Option<bool>,
    /// A hash of its settings.
    pub settings: String,
    /// How many runs have come since.
    pub age: Count,
}

/// A run that passed, and the memory that it shows to be enough.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Proof {
    /// Its log.
    pub log: String,
    /// The bytes of the tables that it read.
    pub input: Size,
    /// How many runs have come since.
    pub age: Count,
    /// For the whole application.
    pub evidence: Evidence,
    /// For each stage, under a hash of its tables and operators.
    pub stages: Vec<(String, HeapEvidence)>,
}

/// A least-squares line through the logarithms of a count (y) and of the input (x).
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fit {
    /// A hash of the count's place in the plan.
    pub of: String,
    /// How many runs it rests on.
    pub runs: f64,
    /// The means of x and y.
    pub means: [f64; 2],
    /// The sums of xx, xy and yy around those.
    pub sums: [f64; 3],
    /// How far the last run lay off the line, if that was too far to count.
    pub off: Option<f64>,
}

/// What the runs together show of one stage's rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StageSizes {
    /// A hash of the stage's tables and operators.
    pub of: String,
    /// The `row_size` of each operator that states one.
    pub row_sizes: Vec<Figure>,
    /// The log of the last run in which it spilled.
    pub spilled_in: Option<String>,
    /// Its `disk_factor` in that run.
    pub disk_factor: Option<f64>,
}
