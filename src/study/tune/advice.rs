//! What the tuner answers, as plain data.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::{
    diagnosis::Diagnosis,
    settings::Platform,
    study::{Flaw, Goal, Run, Values},
};

/// The tuner's answer.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    /// The job.
    pub name: String,
    /// Where it runs, which decides the settings that can be advised.
    pub platform: Platform,
    /// What was sought.
    pub goal: Goal,
    /// The kind of answer.
    pub finding: Finding,
    /// The answer in a sentence or two.
    pub summary: String,
    /// The settings to change. Empty unless the finding is [`Finding::Change`].
    pub conf: Values,
    /// The same, each with its reason.
    pub changes: Vec<Change>,
    /// The run under today's settings.
    pub before: Run,
    /// Whether flags have changed that run, so that it is not the real one.
    #[serde(skip)]
    pub is_what_if: bool,
    /// The run under the advice; the same as `before` if there is none. Its risks are those of the advice.
    #[serde(serialize_with = "without_unknown_time")]
    pub after: Run,
    /// How far the data can grow under today's settings; `None` if the log shows only a part of the job.
    pub headroom_before: Option<Headroom>,
    /// How far it can grow under the advice.
    pub headroom: Option<Headroom>,
    /// Why the job spills or fails today.
    pub diagnosis: Diagnosis,
    /// The advised settings, and each change to the job that does what they cannot or does it for less. The cheapest
    /// comes first.
    pub remedies: Vec<Remedy>,
    /// The one of those that salts a hot key.
    pub salt: Option<Salt>,
    /// The best use of each type of node, the advised one first. Empty without a price list.
    pub nodes: Vec<NodeChoice>,
    /// What else the reader must know, a sentence each.
    pub notes: Vec<String>,
    /// How many settings were tried.
    pub tried: usize,
}

/// A run that got past where the real one failed has no known time or cost.
fn without_unknown_time<S: Serializer>(run: &Run, serializer: S) -> Result<S::Ok, S::Error> {
    let mut json = serde_json::to_value(run).map_err(serde::ser::Error::custom)?;
    if run.risks.iter().any(|risk| risk.died) {
        for key in ["duration_seconds", "gib_hours", "core_hours", "idle_core_hours", "money"] {
            json[key].take();
        }
        json["range"]["duration_seconds"].take();
    }
    json.serialize(serializer)
}

/// The kinds of answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Finding {
    /// Other settings meet the goal safely.
    Change,
    /// Today's settings do, and no change is worth making.
    AlreadyRight,
    /// None within the limits was found that does.
    NoSettingHelps,
    /// The real run failed for another cause than memory.
    NotAboutMemory,
    /// The model does not reproduce the real run well enough to advise.
    Unreliable,
}

/// One setting to change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    /// Spark's name for it.
    pub key: String,
    /// Today's value, if it has one.
    pub from: Option<String>,
    /// The advised value.
    pub to: String,
    /// What it does, and what happens without it.
    pub reason: String,
}

/// How much data some settings can take, as multiples of today's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Headroom {
    /// The goal held, with no risk, at every step tried up to here. Zero if it does not today.
    pub holds_to: f64,
    /// What goes wrong just beyond; `None` if nothing did as far as was tried.
    pub then: Option<Flaw>,
    /// How far it holds in the memory that the model sees, risks aside.
    pub modelled_to: f64,
    /// What goes wrong there.
    pub modelled_then: Option<Flaw>,
}

/// One way to meet the goal.
#[derive(Clone, Debug, Serialize)]
pub struct Remedy {
    /// What it changes in the job.
    #[serde(flatten)]
    pub change: JobChange,
    /// That change, for `--set`.
    pub set: Values,
    /// The settings to change with it.
    pub conf: Values,
    /// The run with both.
    #[serde(serialize_with = "without_unknown_time")]
    pub after: Run,
}

/// A change to a job's code. The tuner simulates it; whether the job's logic allows it is its owner's to judge.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case", tag = "change")]
pub enum JobChange {
    /// Settings alone.
    None,
    /// Split the heavy keys of some datasets.
    Salt {
        /// The datasets, by their names in the scenario.
        datasets: Vec<String>,
        /// The share of its stage's input that the heaviest key holds.
        hot_key_share: f64,
        /// The least power of two to split each heavy key by.
        ways: u32,
    },
    /// Compute a dataset again each time, instead of caching it.
    DropCache {
        /// Its name in the scenario.
        dataset: String,
    },
}

impl fmt::Display for JobChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::None => write!(f, "change settings only"),
            Self::Salt { datasets, ways, .. } => {
                write!(f, "salt the hot keys of {} {ways} ways", datasets.join(" and "))
            }
            Self::DropCache { dataset } => write!(f, "stop caching {dataset}"),
        }
    }
}

/// Splitting the heavy keys of some datasets.
#[derive(Clone, Debug, Serialize)]
pub struct Salt {
    /// The datasets, by their names in the scenario.
    pub datasets: Vec<String>,
    /// The share of its stage's input that the heaviest key holds.
    pub hot_key_share: f64,
    /// The least power of two to split each heavy key by.
    pub ways: u32,
    /// The settings to change with it.
    pub conf: Values,
    /// The run with both.
    pub after: Run,
}

/// The best that was found on one type of node.
#[derive(Clone, Debug, Serialize)]
pub struct NodeChoice {
    /// Its name in the price list.
    pub name: String,
    /// Executors on each node.
    pub executors_per_node: u64,
    /// The settings to change for it.
    pub conf: Values,
    /// The run, whose cost holds the count of nodes; `None` if no executor fits.
    pub run: Option<Run>,
    /// Why it cannot be advised.
    pub flaw: Option<Flaw>,
}
