//! The changes that a user asks about.

use std::{collections::BTreeSet, ops::RangeInclusive};

use super::Pricing;
use crate::{
    Error, Result,
    error::did_you_mean,
    scenario::{
        Scenario,
        format::Node,
        model::{Application, Data},
    },
    settings::Conf,
};

const SCALES: RangeInclusive<f64> = 1e-6..=1e6;
/// Tables that a message names.
const MOST_LISTED: usize = 30;

/// The changes to try. The default is the scenario as it stands.
#[derive(Clone, Debug, Default)]
pub struct WhatIf {
    /// Settings that win over the scenario's, and over those that its jobs made for themselves.
    pub conf: Conf,
    /// How far the data grows.
    pub scale: Scale,
    /// Decides every random draw.
    pub seed: u64,
    /// How many replicas to run; by default as many as the races call for.
    pub replicas: Option<u32>,
    /// Runs only the replicas that decide the totals. Those are the same either way, but the range may be narrower.
    pub likely_only: bool,
    /// Simulates every task and every page of a large stage too, which takes many times as long.
    pub every_event: bool,
    /// The type of machine, in place of the scenario's.
    pub node: Option<Node>,
    /// What cores and memory cost, and which cost counts.
    pub pricing: Pricing,
    /// Refuses a replica that takes more events than this, so that a search can bound its effort.
    pub most_events: Option<u64>,
}

impl WhatIf {
    /// The scenario's settings, under those that a job made for itself, under this what-if's.
    pub(crate) fn conf_over(&self, scenario: &Scenario, of_job: Option<&Conf>) -> Conf {
        let mut conf = scenario.conf.clone();
        of_job.into_iter().chain([&self.conf]).for_each(|over| conf.merge(over));
        conf
    }

    /// Whether it asks about other settings or other data than the scenario's own.
    pub(crate) fn changes(&self, scenario: &Scenario) -> bool {
        !self.scale.is_one() || !self.conf.is_empty() || !scenario.edits().is_empty()
    }
}

/// Growth of the data: more rows, keys and splits, each split as large as before.
#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    /// Multiplies every source that does not say `grows = false`.
    pub all: f64,
    /// Multiplies the named datasets or tables besides. What is computed from them grows along.
    pub datasets: Vec<(String, f64)>,
}

impl Default for Scale {
    fn default() -> Self {
        Self { all: 1.0, datasets: Vec::new() }
    }
}

impl Scale {
    /// Whether it leaves all data as it is.
    fn is_one(&self) -> bool {
        self.all == 1.0 && self.datasets.is_empty()
    }

    /// How many times the data that changes most is doubled or halved.
    pub(super) fn doublings(&self) -> f64 {
        let factors = self.datasets.iter().map(|(_, factor)| factor * self.all).chain([self.all]);
        factors.map(|factor| libm::log2(factor).abs()).fold(0.0, f64::max)
    }

    /// Grows all data further, as far as a scale can go.
    pub(super) fn times(&mut self, factor: f64) {
        self.all = (self.all * factor).clamp(*SCALES.start(), *SCALES.end());
    }

    /// Multiplies in a factor as `--scale` takes it: `2` or `orders=2`.
    pub fn apply(&mut self, text: &str) -> Result<()> {
        let (name, factor) = text.rsplit_once('=').map_or((None, text), |(name, factor)| (Some(name), factor));
        let factor = factor.trim().trim_end_matches(['x', 'X']).parse().map_err(|_| not_a_scale(text))?;
        match name {
            Some(name) => self.datasets.push((name.trim().to_owned(), checked(factor)?)),
            None => self.all *= checked(factor)?,
        }
        Ok(())
    }

    /// The factor for each dataset, where the scenario has a scale of its `own`.
    pub(super) fn growth(&self, app: &Application, own: f64) -> Result<Vec<f64>> {
        let all = checked(self.all)? * own;
        let power = |data: &Data| data.power.unwrap_or(f64::from(data.is_source() && !data.is_collected));
        let factor = |data: &Data| if data.grows { libm::pow(all, power(data)) } else { 1.0 };
        let mut growth: Vec<_> = app.data.iter().map(factor).collect();
        for (name, factor) in &self.datasets {
            for index in named(app, name)? {
                growth[index] *= checked(*factor)?;
            }
        }
        Ok(growth)
    }
}

/// The dataset of this name, or else all that are read from such a table. Spark's names are the same in any case.
fn named(app: &Application, name: &str) -> Result<Vec<usize>> {
    if let Some(index) = app.data.iter().position(|data| &*data.name == name) {
        return Ok(vec![index]);
    }
    let is_read_from =
        |index: &usize| app.data[*index].table.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(name));
    let found: Vec<_> = (0..app.data.len()).filter(is_read_from).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let tables: BTreeSet<_> = app.data.iter().filter_map(|data| data.table.as_deref()).collect();
    let close = did_you_mean(name, tables.iter().copied().chain(app.data.iter().map(|data| &*data.name)));
    let listed = || format!("its tables are: {}", Vec::from_iter(tables.iter().copied().take(MOST_LISTED)).join(", "));
    let help = close.or_else(|| (!tables.is_empty()).then(listed));
    Err(Error::input(format!("there is no dataset `{name}` to scale")).help(help))
}

fn checked(factor: f64) -> Result<f64> {
    if SCALES.contains(&factor) { Ok(factor) } else { Err(not_a_scale(&factor.to_string())) }
}

fn not_a_scale(text: &str) -> Error {
    Error::input(format!("{text:?} is not a scale"))
        .help("write a factor from 0.000001 to 1000000, such as 2 or orders=2".to_owned())
}
