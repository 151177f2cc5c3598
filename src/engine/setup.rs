//! A what-if, and what it comes to for one scenario. All replicas share that.

use crate::{
    Bytes, Error, Result, Time,
    error::did_you_mean,
    fitted,
    layout::Layout,
    limits,
    scenario::{
        Scenario,
        format::{Node, Span},
        model::{Application, Stage},
    },
    settings::{Conf, Settings},
};

use super::{executors_per_node, jvm::Jvm};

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
    /// The type of machine, in place of the scenario's.
    pub node: Option<Node>,
    /// Refuses a replica that takes more events than this, so that a search can bound its effort.
    pub most_events: Option<u64>,
}

/// Growth of the data: more rows, keys and splits, each split as large as before.
#[derive(Clone, Debug, PartialEq)]
pub struct Scale {
    /// Multiplies every source that does not say `grows = false`.
    pub all: f64,
    /// Multiplies the named datasets besides. What is computed from them grows along.
    pub datasets: Vec<(String, f64)>,
}

impl Default for Scale {
    fn default() -> Self {
        Self { all: 1.0, datasets: Vec::new() }
    }
}

impl Scale {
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

    fn growth(&self, app: &Application) -> Result<Vec<f64>> {
        let all = checked(self.all)?;
        let grows = app.data.iter().map(|data| data.grows && data.is_source());
        let mut growth: Vec<_> = grows.map(|grows| if grows { all } else { 1.0 }).collect();
        for (name, factor) in &self.datasets {
            let names = || app.data.iter().map(|data| &*data.name);
            let id = names().position(|known| known == name).ok_or_else(|| {
                Error::input(format!("there is no dataset `{name}` to scale")).help(did_you_mean(name, names()))
            })?;
            growth[id] *= checked(*factor)?;
        }
        Ok(growth)
    }
}

fn checked(factor: f64) -> Result<f64> {
    if (1e-6..=1e6).contains(&factor) { Ok(factor) } else { Err(not_a_scale(&factor.to_string())) }
}

fn not_a_scale(text: &str) -> Error {
    Error::input(format!("{text:?} is not a scale"))
        .help("write a factor from 0.000001 to 1000000, such as 2 or orders=2".to_owned())
}

pub struct Setup<'a> {
    pub app: &'a Application,
    pub settings: Settings,
    /// With each of [`Application::job_confs`] in force.
    job_settings: Vec<Settings>,
    pub layout: Layout,
    pub jvm: Jvm,
    pub growth: Vec<f64>,
    pub seed: u64,
    pub events: limits::Limit,
    pub node: Option<&'a Node>,
    pub disk_seconds_per_byte: f64,
    pub local_disk: Bytes,
    pub executor_startup: Time,
}

impl<'a> Setup<'a> {
    pub fn new(scenario: &'a Scenario, what_if: &'a WhatIf) -> Result<Self> {
        let app = &*scenario.application;
        let resolve = |own: Option<&Conf>| {
            let mut conf = scenario.conf.clone();
            own.into_iter().chain([&what_if.conf]).for_each(|over| conf.merge(over));
            Settings::resolve(&conf)
        };
        let settings = resolve(None)?;
        let layout = Layout::new(&settings)?;
        let executors = settings.dynamic_allocation.map_or(settings.executor_instances, |rules| rules.initial);
        limits::EXECUTORS.check(executors.into())?;
        if settings.dynamic_allocation.map_or(executors, |rules| rules.max) == 0 {
            return Err(
                Error::input("there are no executors to run on").help("set spark.executor.instances".to_owned())
            );
        }

        let cluster = &app.cluster;
        let node = what_if.node.as_ref().or(cluster.node.as_ref());
        let mut share_of_disk = None;
        if let Some(node) = node {
            let fitting = executors_per_node(node, &settings, &layout);
            if fitting == 0 {
                return Err(Error::input(format!(
                    "an executor of {} cores and {} does not fit on a node of {} cores and {}",
                    settings.executor_cores,
                    layout.container_limit.unwrap_or(layout.container),
                    node.cores.0,
                    node.memory.bytes()
                )));
            }
            share_of_disk = node.disk.map(|disk| disk.bytes() / fitting);
        }
        Ok(Self {
            app,
            job_settings: app.job_confs.iter().map(|own| resolve(Some(own))).collect::<Result<_>>()?,
            jvm: Jvm::new(&settings, &layout, cluster),
            growth: what_if.scale.growth(app)?,
            seed: what_if.seed,
            events: limits::EVENTS.lowered_to(what_if.most_events.unwrap_or(u64::MAX)),
            node,
            disk_seconds_per_byte: 1.0 / cluster.disk_speed.map_or(fitted::DISK_SPEED.0 as f64, |speed| speed.0),
            local_disk: cluster.local_disk.map(|disk| disk.bytes()).or(share_of_disk).unwrap_or(Bytes::MAX),
            executor_startup: cluster.executor_startup.map_or(fitted::EXECUTOR_STARTUP, |Span(time)| time),
            settings,
            layout,
        })
    }

    pub fn settings_of(&self, stage: &Stage) -> &Settings {
        self.app.jobs[stage.job].conf.map_or(&self.settings, |own| &self.job_settings[own])
    }

    pub fn disk_time(&self, bytes: Bytes) -> Time {
        Time::from_secs(bytes.0 as f64 * self.disk_seconds_per_byte)
    }
}
