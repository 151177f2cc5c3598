//! Scenarios: what a Spark application demands, whatever its settings.

mod compile;
mod document;
pub mod examples;
pub mod format;
pub(crate) mod job;
mod load;
pub(crate) mod model;
mod spelling;
pub(crate) mod store;
mod tree;
mod write;

use std::{
    borrow::Cow,
    path::Path,
    sync::{Arc, OnceLock},
};

use crate::{Error, Result, error::did_you_mean, layout::Processes, settings::Conf, units::Guess};
use document::{Cursor, Document, Parsed};
use format::ScenarioFile;
use job::Job;
use model::Application;

/// A valid scenario, ready to simulate under any settings. Cloning one is cheap.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// Its name, or its file's.
    pub name: String,
    /// Its own settings, which a what-if's are laid over.
    pub conf: Conf,
    /// What its file says, after any edits.
    pub file: Arc<ScenarioFile>,
    pub(crate) job: Arc<Job>,
    /// The job compiled, with each join as it is stated.
    pub(crate) application: Arc<Application>,
    source: Source,
    edits: Vec<Edit>,
    /// Every what-if is held against these, so they are worked out once, for the settings beside them.
    processes: Arc<OnceLock<(Conf, Option<Processes>)>>,
}

/// A scenario before any edit.
#[derive(Clone, Debug)]
enum Source {
    /// The text is kept so that a message can point at its line.
    Text(Arc<Parsed>),
    Imported(Arc<ScenarioFile>),
}

impl Source {
    fn name(&self) -> &str {
        if let Self::Text(text) = self { text.file() } else { "the imported scenario" }
    }
}

/// A change to the job itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Edit {
    /// `PATH=VALUE`, such as `data.orders.skew.salt=64`. Stages and jobs go by their names.
    Set(String),
    /// All the changes in the `[variant.NAME]` of this name.
    Variant(String),
}

/// A path as for [`Edit::Set`], with the format's own keys in their standard spelling.
pub(crate) fn standard_path(path: &str) -> String {
    spelling::Path::new(path.split('.').map(str::trim)).steps.join(".")
}

impl Scenario {
    /// Reads a scenario file.
    #[cfg(feature = "io")]
    pub fn load(path: &Path) -> Result<Self> {
        Self::parse(&crate::files::shown(path), &crate::files::read_text(path)?)
    }

    /// Reads a scenario's text. Messages call it `file`.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        Self::build(Source::Text(Parsed::of(file, text)?.into()), Vec::new())
    }

    /// This scenario with further changes.
    pub fn edited(&self, edits: impl IntoIterator<Item = Edit>) -> Result<Self> {
        let mut all = self.edits.clone();
        for edit in edits {
            if let Edit::Variant(name) = &edit
                && !self.file.variant.contains_key(name)
            {
                let known = || format!("it has: {}", self.variants().collect::<Vec<_>>().join(", "));
                let help = did_you_mean(name, self.variants()).or_else(|| self.variants().next().map(|_| known()));
                return Err(Error::input(format!("{} has no variant `{name}`", self.source.name())).help(help));
            }
            all.push(edit);
        }
        if all == self.edits { Ok(self.clone()) } else { Self::build(self.source.clone(), all) }
    }

    /// This scenario as it was read.
    pub fn unedited(&self) -> Result<Self> {
        if self.edits.is_empty() { Ok(self.clone()) } else { Self::build(self.source.clone(), Vec::new()) }
    }

    /// The changes made to it since it was read.
    pub fn edits(&self) -> &[Edit] {
        &self.edits
    }

    /// The names of its variants.
    pub fn variants(&self) -> impl Iterator<Item = &str> {
        self.file.variant.keys().map(String::as_str)
    }

    /// What the job says of each of an estimate's stages, in their order; nothing for implied map stages.
    pub(crate) fn stages(&self) -> impl Iterator<Item = Option<&job::Stage>> {
        self.application.stages.iter().map(|stage| Some(&self.job[stage.declared?]))
    }

    /// What its own settings give, unless Spark would not start with them.
    pub(crate) fn processes(&self) -> Option<Cow<'_, Processes>> {
        let resolve = || Processes::of(&self.conf).ok();
        let (conf, known) = self.processes.get_or_init(|| (self.conf.clone(), resolve()));
        if *conf == self.conf { known.as_ref().map(Cow::Borrowed) } else { resolve().map(Cow::Owned) }
    }

    /// The settings that jobs made for themselves.
    pub fn job_confs(&self) -> &[Conf] {
        &self.application.job_confs
    }

    /// The scenario of a job that was inferred, and is stored as `file`.
    pub(crate) fn imported(job: Arc<Job>, file: ScenarioFile) -> Result<Self> {
        let file = Arc::new(file);
        Self::new(job, file.clone(), Cursor::default(), Source::Imported(file))
    }

    /// The same, with its bounded figures taken at this guess. See [`Job::at`].
    pub(crate) fn at(&self, guess: Guess, packing: f64) -> Result<Self> {
        let job = self.job.at(guess, packing);
        let application = Arc::new(Application { guess, ..job.compile()? });
        Ok(Self { job: job.into(), application, ..self.clone() })
    }

    /// The same, as it must be stated for `scale` times the data on so many `cores`; `None` if it is right as it is.
    pub(crate) fn grown(&self, scale: f64, cores: Option<u64>) -> Result<Option<Self>> {
        let Some(job) = self.job.grown(scale, cores) else { return Ok(None) };
        let application = Arc::new(Application { guess: self.application.guess, ..job.compile()? });
        Ok(Some(Self { application, job: job.into(), ..self.clone() }))
    }

    fn build(source: Source, edits: Vec<Edit>) -> Result<Self> {
        let numbers;
        let document = match &source {
            Source::Text(text) => text.edited(&edits)?,
            Source::Imported(file) => {
                let keys = toml::Value::try_from(&**file).map_err(|cause| Error::Internal(cause.to_string()))?;
                numbers = tree::numbers(&keys);
                Document::of(keys, &numbers, &edits)?
            }
        };
        let file = document.contents()?;
        let job = load::load(&file, document.root())?;
        let scenario = Self::new(job.into(), file.into(), document.root(), source.clone())?;
        Ok(Self { edits: edits.clone(), ..scenario })
    }

    fn new(job: Arc<Job>, file: Arc<ScenarioFile>, root: Cursor<'_>, source: Source) -> Result<Self> {
        root.within("scale", file.scale, 1e-6..=1e6)?;
        let application = Arc::new(compile::compile(&job, root)?);
        let stem = || Path::new(source.name()).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = file.name.clone().unwrap_or_else(stem);
        Ok(Self {
            name,
            conf: job.conf.clone(),
            file,
            job,
            application,
            source,
            edits: Vec::new(),
            processes: Arc::default(),
        })
    }
}

impl Job {
    /// Compiles a job that no file has as it now is.
    pub fn compile(&self) -> Result<Application> {
        compile::compile(self, Cursor::default())
    }
}
