//! The arguments of every command that simulates a scenario or a log.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::Args;
use jiff::civil::Date;

use super::{conf::ConfArgs, console::Console, many, progress::with_download};
use crate::{
    Bytes, Error, Result,
    engine::{Measure, Pricing, WhatIf},
    eventlog::{self, Observed},
    files,
    history::{History, Sizes},
    infer,
    location::Input,
    scenario::{Edit, Scenario},
    study::{self, Axis},
};

#[derive(Args, Clone, Debug, Default)]
pub struct InputArgs {
    /// A scenario file or an event log, by its path or address
    #[arg(required = true, index = 1)]
    pub input: Option<PathBuf>,

    /// More logs of the same job, to learn from them all
    #[arg(index = 2)]
    pub more: Vec<PathBuf>,

    #[command(flatten)]
    pub conf: ConfArgs,

    /// Grow all the data (2) or one dataset (orders=2); repeat for more
    #[arg(long, value_name = "[DATASET=]FACTOR")]
    pub scale: Vec<String>,

    /// Answer for the input that the job's history leads to on this day, such as 2027-06-30
    #[arg(long, value_name = "DATE")]
    pub on: Option<Date>,

    /// Answer for this much input: the size of the files that the job scans
    #[arg(long, value_name = "SIZE", conflicts_with = "on")]
    pub input_size: Option<Bytes>,

    /// Change the job itself, as in data.orders.skew.salt=64; repeat for more
    #[arg(long, value_name = "PATH=VALUE")]
    pub set: Vec<String>,

    /// Take one of the scenario's variants as the baseline
    #[arg(long, value_name = "NAME")]
    pub variant: Option<String>,

    /// What to measure cost in
    #[arg(long, value_enum, value_name = "MEASURE", default_value_t, ignore_case = true)]
    pub cost: Measure,

    /// The price of a core for an hour, in any currency [default: 0.04, in US dollars]
    #[arg(long, value_name = "PRICE")]
    pub core_price: Option<f64>,

    /// The price of a GiB of memory for an hour [default: 0.0045]
    #[arg(long, value_name = "PRICE")]
    pub gib_price: Option<f64>,

    /// The random seed; the same seed gives the same result
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// How many runs to simulate, each with other task timing and placement [default: 1 to 7, more where tasks compete for memory]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub replicas: Option<u32>,
}

impl InputArgs {
    pub fn path(&self) -> &Path {
        self.input.as_deref().unwrap_or(Path::new(""))
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.input.iter().chain(&self.more).cloned().collect()
    }

    /// Whether no flag changes the job or its settings.
    pub fn is_plain(&self) -> bool {
        self.conf.is_empty()
            && self.scale.is_empty()
            && !self.is_sized()
            && self.set.is_empty()
            && self.variant.is_none()
    }

    fn is_sized(&self) -> bool {
        self.on.is_some() || self.input_size.is_some()
    }

    /// The what-if for a fleet of logs.
    pub fn what_if_for_many(&self) -> Result<WhatIf> {
        if !self.set.is_empty() || self.variant.is_some() {
            return Err(Error::input("--set and --variant change one scenario, and cannot be used on many logs"));
        }
        if self.is_sized() {
            return Err(Error::input("--on and --input-size size one job, and cannot be used on a fleet"));
        }
        let what_if = self.what_if()?;
        what_if.conf.check()?;
        Ok(what_if)
    }

    fn what_if(&self) -> Result<WhatIf> {
        let pricing = Pricing::new(self.cost, self.core_price, self.gib_price)?;
        let mut what_if =
            WhatIf { conf: self.conf.load()?, pricing, seed: self.seed, replicas: self.replicas, ..WhatIf::default() };
        self.scale.iter().try_for_each(|factor| what_if.scale.apply(factor))?;
        Ok(what_if)
    }

    /// The job and what is asked of it, once the user has been warned of any settings without effect.
    pub fn load(&self, console: Console) -> Result<(Scenario, WhatIf)> {
        self.load_from(&files::locate(self.path()), &[], console)
    }

    /// The same for an input that has been looked into already, and on which `axes` will be varied.
    pub fn load_from(&self, input: &Input, axes: &[Axis], console: Console) -> Result<(Scenario, WhatIf)> {
        let job = || {
            let logs = if self.more.is_empty() { many::found(input)? } else { Some(many::runs_at(&self.paths())?) };
            let Some(logs) = logs else { return infer::read(input) };
            let history = History::read(&logs, History::TRACKED)?;
            console.warn_all(&history.warnings());
            Ok(history.scenario)
        };
        let (scenario, what_if, warnings) = self.pose(|| with_download(self.path(), job), axes)?;
        console.warn_all(&warnings);
        Ok((scenario, what_if))
    }

    /// The `job` as the flags change it, what they ask of it, and the warnings. Bad flags are refused before it is read.
    pub fn pose(
        &self,
        job: impl FnOnce() -> Result<Scenario>,
        axes: &[Axis],
    ) -> Result<(Scenario, WhatIf, Vec<String>)> {
        let mut what_if = self.what_if()?;
        let edits = self.variant.iter().cloned().map(Edit::Variant).chain(self.set.iter().cloned().map(Edit::Set));
        let mut scenario = job()?.edited(edits)?;
        what_if.scale.all *= self.size(&mut scenario)?;
        let mut conf = scenario.conf.clone();
        conf.merge(&what_if.conf);
        let warnings = [conf.check()?, study::without_effect(&scenario, &what_if, axes)].concat();
        Ok((scenario, what_if, warnings))
    }

    /// The scale that `--on` or `--input-size` stands for, which a note then tells.
    fn size(&self, scenario: &mut Scenario) -> Result<f64> {
        let sizes = Sizes::of(scenario);
        let Some(input) = self.on.map(|day| sizes.on(day)).transpose()?.or(self.input_size) else { return Ok(1.0) };
        if input.is_zero() {
            return Err(Error::input("--input-size must be more than 0"));
        }
        let (scale, latest) = (sizes.scale(input), sizes.input(1.0));
        let when = self.on.map(|day| format!(" on {day}")).unwrap_or_default();
        let note = format!("an input of {input}{when}, beside the latest run's {latest}, is --scale {scale:.2}");
        Arc::make_mut(&mut scenario.file).notes.push(note);
        Ok(scale)
    }
}

/// Reads a log, and warns of what it lacks.
pub fn read_log(path: &Path, console: Console) -> Result<Observed> {
    let observed = with_download(path, || eventlog::read(path))?;
    console.warn_all(&observed.warnings());
    Ok(observed)
}
