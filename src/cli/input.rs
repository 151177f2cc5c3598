//! The arguments of every command that simulates a scenario or a log.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{conf::ConfArgs, console::Console, work::with_download};
use crate::{
    Error, Result,
    engine::{Measure, Pricing, WhatIf},
    eventlog::{self, Observed},
    files, infer,
    location::Input,
    scenario::{Edit, Scenario},
    study::{self, Axis},
};

#[derive(Args, Clone, Debug, Default)]
pub struct InputArgs {
    /// A scenario file or an event log, by its path or address
    #[arg(required = true)]
    pub input: Option<PathBuf>,

    #[command(flatten)]
    pub conf: ConfArgs,

    /// Grow all the data (2) or one dataset (orders=2); repeat for more
    #[arg(long, value_name = "[DATASET=]FACTOR")]
    pub scale: Vec<String>,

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

    /// Whether no flag changes the job or its settings.
    pub fn is_plain(&self) -> bool {
        self.conf.is_empty() && self.scale.is_empty() && self.set.is_empty() && self.variant.is_none()
    }

    /// The what-if for a fleet of logs.
    pub fn what_if_for_many(&self) -> Result<WhatIf> {
        if !self.set.is_empty() || self.variant.is_some() {
            return Err(Error::input("--set and --variant change one scenario, and cannot be used on many logs"));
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
        let (scenario, what_if, warnings) = self.pose(|| with_download(self.path(), || infer::read(input)), axes)?;
        console.warn_all(&warnings);
        Ok((scenario, what_if))
    }

    /// The `job` as the flags change it, what they ask of it, and the warnings. Bad flags are refused before it is read.
    pub fn pose(
        &self,
        job: impl FnOnce() -> Result<Scenario>,
        axes: &[Axis],
    ) -> Result<(Scenario, WhatIf, Vec<String>)> {
        let what_if = self.what_if()?;
        let edits = self.variant.iter().cloned().map(Edit::Variant).chain(self.set.iter().cloned().map(Edit::Set));
        let scenario = job()?.edited(edits)?;
        let mut conf = scenario.conf.clone();
        conf.merge(&what_if.conf);
        let warnings = [conf.check()?, study::without_effect(&scenario, &what_if, axes)].concat();
        Ok((scenario, what_if, warnings))
    }
}

/// Reads a log, and warns of what it lacks.
pub fn read_log(path: &Path, console: Console) -> Result<Observed> {
    let observed = with_download(path, || eventlog::read(path))?;
    console.warn_all(&observed.warnings());
    Ok(observed)
}
