//! One log or scenario file, read as a run of some job.

use std::collections::BTreeMap;

use super::{likeness::Likeness, size::Tables};
use crate::{
    Result,
    eventlog::{self, Metric, Observed},
    infer::{self, Import},
    location::{self, Input},
    scenario::{
        Scenario,
        format::{ObservedRun, ScenarioFile},
        job::Job,
    },
};

/// A job, and all that its file says besides.
#[derive(Clone)]
pub struct Model {
    pub job: Job,
    pub head: ScenarioFile,
}

/// A scenario file as it was read.
pub struct Stored {
    pub name: String,
    pub text: String,
    pub scenario: Scenario,
}

pub struct Run {
    /// Its place among the inputs, and its name there.
    pub index: usize,
    pub source: String,
    /// Its name in a file, which keeps no paths.
    pub log: String,
    /// The bytes of its tables.
    pub input: f64,
    pub likeness: Likeness,
    pub observed: ObservedRun,
    pub warnings: Vec<String>,
    demand: Demand,
}

/// Fitting takes several times as long as reading, so only the runs that are studied get it.
enum Demand {
    Read(Box<Import>),
    Fitted(Box<Model>),
}

pub enum Found {
    Log(Box<Run>),
    File(Box<Stored>),
}

impl Model {
    pub fn of(scenario: &Scenario) -> Self {
        let head =
            ScenarioFile { data: BTreeMap::new(), stage: Vec::new(), job: Vec::new(), ..(*scenario.file).clone() };
        Self { job: (*scenario.job).clone(), head }
    }

    /// Whether it has all of the job's stages.
    pub fn is_whole(&self) -> bool {
        self.head.observed.as_ref().is_none_or(|run| !run.lower_bound)
    }

    /// A scenario to simulate, whose file has only the head.
    pub fn scenario(self) -> Result<Scenario> {
        Scenario::imported(self.job.into(), self.head)
    }
}

impl Stored {
    pub fn read(input: &Input) -> Result<Self> {
        let (name, text) = (input.name(), location::text(input)?);
        Ok(Self { scenario: Scenario::parse(&name, &text)?, name, text })
    }

    /// Whether it says which of its keys an import wrote.
    pub fn is_sealed(&self) -> bool {
        !self.scenario.file.history.written.is_empty()
    }

    /// The latest run that it stands for.
    pub fn run(&self, index: usize) -> Run {
        let (mut model, name) = (Model::of(&self.scenario), Some(self.scenario.name.as_str()));
        let ledger = std::mem::take(&mut model.head.history);
        model.head.name = name.map(str::to_owned);
        let past = ledger.runs.last();
        Run {
            index,
            source: self.name.clone(),
            log: past.map_or_else(|| last_part(&self.name), |run| run.log.clone()),
            input: past.map_or_else(|| Tables::of(&model.job).bytes(1.0), |run| run.input.0),
            likeness: Likeness::of_file(&model.job, name, !model.is_whole(), &ledger.plan),
            observed: model.head.observed.clone().unwrap_or_default(),
            warnings: Vec::new(),
            demand: Demand::Fitted(model.into()),
        }
    }
}

pub fn read(index: usize, input: &Input) -> Result<Found> {
    let (head, input) = location::peek(input)?;
    if head.is_some_and(|head| infer::is_scenario(&input.name(), &head)) {
        return Ok(Found::File(Stored::read(&input)?.into()));
    }
    let observed = eventlog::read_from(&input)?;
    let import = infer::assemble(&observed)?;
    Ok(Found::Log(Box::new(Run {
        index,
        source: input.name(),
        log: last_part(&input.name()),
        input: scanned_bytes(&observed).unwrap_or_else(|| Tables::of(&import.job).bytes(1.0)).round(),
        likeness: Likeness::of_log(&import.job, import.head.name.as_deref(), &observed),
        observed: import.head.observed.clone().unwrap_or_default(),
        warnings: observed.warnings(),
        demand: Demand::Read(import.into()),
    })))
}

fn last_part(name: &str) -> String {
    location::folder_name(name.trim_end_matches(['/', '\\']).rsplit(['/', '\\']).next().unwrap_or(name))
}

/// The size of the files that its queries scanned, which is what a scheduler can know beforehand. Files that are
/// scanned twice count once.
fn scanned_bytes(observed: &Observed) -> Option<f64> {
    let mut tables = BTreeMap::<&str, u64>::new();
    for node in observed.sql.values().flat_map(|query| &query.plans).flat_map(|plan| plan.root.walk()) {
        let Some(bytes) = observed.last_on_driver(node, Metric::FilesSize) else { continue };
        let paths = node.description.split_once("Location: ").and_then(|(_, rest)| rest.split(']').next());
        // A description cuts long paths short, and then only its columns tell one table from another.
        let table = paths.filter(|paths| !paths.contains("...")).unwrap_or(&node.description);
        let most = tables.entry(table).or_default();
        *most = bytes.max(*most);
    }
    Some(tables.values().map(|bytes| *bytes as f64).sum()).filter(|bytes| *bytes > 0.0)
}

impl Run {
    pub fn job(&self) -> &Job {
        match &self.demand {
            Demand::Read(import) => &import.job,
            Demand::Fitted(model) => &model.job,
        }
    }

    /// The run with all that replays settle.
    pub fn fitted(self) -> Result<Self> {
        let Demand::Read(import) = self.demand else { return Ok(self) };
        let Import { job, head, .. } = import.fit()?;
        Ok(Self { demand: Demand::Fitted(Model { job, head }.into()), ..self })
    }

    /// Its job, if it has been fitted.
    pub fn model(&self) -> Option<&Model> {
        if let Demand::Fitted(model) = &self.demand { Some(model) } else { None }
    }

    pub fn into_model(self) -> Option<Model> {
        if let Demand::Fitted(model) = self.demand { Some(*model) } else { None }
    }

    pub fn is_whole(&self) -> bool {
        !self.observed.lower_bound
    }

    pub fn ran_out_of_memory(&self) -> bool {
        self.observed.memory_failures.0 > 0
    }
}
