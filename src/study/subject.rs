//! The job under study, and the changes that a study makes to it.

use std::collections::BTreeMap;

use crate::{
    Bytes, Error, Result,
    engine::{self, WhatIf},
    layout::Layout,
    outcome::Estimate,
    scenario::{Edit, Scenario},
    settings::{Conf, Key, Origin, Reader, Settings, keys},
};

/// The name under which the amount of data is varied.
pub(super) const SCALE: &str = "scale";

/// Values by name: of settings, of `scale`, or of paths into the scenario.
pub type Values = BTreeMap<String, String>;

/// A scenario under a what-if.
#[derive(Clone, Debug)]
pub(super) struct Subject {
    pub scenario: Scenario,
    pub what_if: WhatIf,
}

impl Subject {
    pub fn new(scenario: &Scenario, what_if: &WhatIf) -> Self {
        Self { scenario: scenario.clone(), what_if: what_if.clone() }
    }

    pub fn with(&self, values: &Values) -> Result<Self> {
        let (mut what_if, mut edits) = (self.what_if.clone(), Vec::new());
        for (name, value) in values {
            if name == SCALE {
                what_if.scale.all *= value.parse::<f64>().map_err(|cause| Error::input(format!("scale: {cause}")))?;
            } else if Key::named(name).is_some() {
                what_if.conf.set(name, value, Origin::Search);
            } else {
                edits.push(Edit::Set(format!("{name}={value}")));
            }
        }
        Ok(Self { scenario: self.scenario.edited(edits)?, what_if })
    }

    /// The same job on `factor` times the data.
    pub fn grown(&self, factor: f64) -> Self {
        let mut grown = self.clone();
        grown.what_if.scale.all *= factor;
        grown
    }

    pub fn estimate(&self) -> Result<Estimate> {
        engine::estimate(&self.scenario, &self.what_if)
    }

    /// The same totals, without the replicas that only give them a range.
    pub fn likely(&self) -> Result<Estimate> {
        engine::estimate(&self.scenario, &WhatIf { likely_only: true, ..self.what_if.clone() })
    }

    pub fn layout(&self) -> Result<Layout> {
        Layout::new(&Settings::resolve(&self.conf())?)
    }

    /// The application's settings, without what single jobs set for themselves.
    pub fn conf(&self) -> Conf {
        self.what_if.conf_over(&self.scenario, None)
    }

    /// The value that a job's own code gives a setting, unless the what-if overrides it.
    pub fn set_by_job(&self, key: &Key) -> Option<&str> {
        let own = self.scenario.job_confs().iter().find_map(|conf| conf.get(key.name));
        own.filter(|_| self.what_if.conf.get(key.name).is_none())
    }

    /// The text of a setting as it stands, with its default filled in. `settings` are this subject's.
    pub fn value_of(&self, key: &Key, settings: &Settings) -> Option<String> {
        let derived = [
            (keys::EXECUTOR_CORES, Some(settings.executor_cores.to_string())),
            (keys::EXECUTOR_INSTANCES, Some(settings.executor_instances.to_string())),
            (keys::EXECUTOR_OVERHEAD, settings.container.map(|_| settings.overhead().spark_spelling())),
            (settings.process.keys().memory, Some(settings.executor_memory.spark_spelling())),
        ];
        if let Some((_, value)) = derived.into_iter().find(|(known, _)| known.name == key.name) {
            return value;
        }
        let conf = self.conf();
        self.set_by_job(key).or(Reader::new(&conf).ok()?.text(key)).map(|text| key.shown(text))
    }
}

/// Sets apart what Spark or a limit would refuse, which is a result to a study, from a fault, which ends it.
pub(super) fn unless_refused<T>(result: Result<T>) -> Result<Result<T, String>> {
    match result {
        Err(Error::Input(bad)) => Ok(Err(bad.message)),
        other => other.map(Ok),
    }
}

/// Spark ignores an off-heap size unless its switch is on, which nobody who varies the size intends.
pub(super) fn switch_off_heap(values: &mut Values) {
    if let Some(size) = values.get(keys::OFF_HEAP_SIZE.name) {
        let on = size.parse::<Bytes>().is_ok_and(|size| !size.is_zero());
        values.entry(keys::OFF_HEAP_ENABLED.name.to_owned()).or_insert_with(|| on.to_string());
    }
}
