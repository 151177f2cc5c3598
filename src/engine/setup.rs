//! What a what-if comes to for one scenario. All replicas share that.

use super::{Pricing, WhatIf, executors_per_node, jvm::Jvm};
use crate::{
    Bytes, Error, Result, Time, fitted,
    layout::{Layout, Processes},
    limits,
    outcome::Driver,
    plan::joins::{self, JobPlan},
    scenario::{
        Scenario,
        format::{Node, Span},
        model::{CompiledStage, Scheduling},
    },
    settings::Settings,
    units::Guess,
};

pub struct Setup<'a> {
    pub plan: JobPlan,
    /// The stages that an estimate has, whatever the plan divides them into.
    pub stated: &'a [CompiledStage],
    pub settings: Settings,
    /// With each of [`Scenario::job_confs`] in force.
    job_settings: Vec<Settings>,
    pub layout: Layout,
    pub driver: Driver,
    pub pricing: Pricing,
    /// What the holders outside Spark's pools are taken for.
    pub holders: Guess,
    /// The largest factor by which any dataset grows.
    pub most_growth: f64,
    pub jvm: Jvm,
    pub seed: u64,
    pub every_event: bool,
    pub events: limits::Limit,
    pub node: Option<&'a Node>,
    pub disk_seconds_per_byte: f64,
    pub local_disk: Bytes,
    pub executor_startup: Time,
}

impl<'a> Setup<'a> {
    pub fn new(scenario: &'a Scenario, what_if: &'a WhatIf) -> Result<Self> {
        let app = &*scenario.application;
        let resolve = |of_job| Settings::resolve(&what_if.conf_over(scenario, of_job));
        let Processes { settings, layout, driver, driver_cores } = Processes::of(&what_if.conf_over(scenario, None))?;
        let executors = settings.dynamic_allocation.map_or(settings.executor_instances, |rules| rules.initial);
        limits::EXECUTORS.check(executors.into())?;
        if settings.dynamic_allocation.map_or(executors, |rules| rules.max) == 0 {
            return Err(
                Error::input("there are no executors to run on").help("set spark.executor.instances".to_owned())
            );
        }

        let cluster = &app.cluster;
        let node = what_if.node.as_ref().or(cluster.node.as_ref());
        let per_node = node.map(|node| fit_on(node, &settings, &layout)).transpose()?;
        let share_of_disk = node.and_then(|node| node.disk).zip(per_node).map(|(disk, count)| disk.bytes() / count);
        let job_settings: Vec<_> = app.job_confs.iter().map(|own| resolve(Some(own))).collect::<Result<_>>()?;
        let settings_of =
            |stage: &CompiledStage| app.jobs[stage.action].conf.map_or(&settings, |own| &job_settings[own]);
        let own_scale = scenario.file.scale.unwrap_or(1.0);
        let growth = what_if.scale.growth(app, own_scale)?;
        let grown = scenario.grown(what_if.scale.all * own_scale, settings.static_cores())?;
        Ok(Self {
            plan: joins::plan(grown.as_ref().unwrap_or(scenario), growth, settings_of)?,
            stated: &app.stages,
            job_settings,
            driver: Driver { heap: driver.heap, cores: driver_cores, allocated: driver.allocated() },
            pricing: what_if.pricing,
            holders: Guess::LIKELY,
            most_growth: what_if.scale.all
                * own_scale
                * what_if.scale.datasets.iter().map(|(_, factor)| *factor).fold(1.0, f64::max),
            jvm: Jvm::new(&settings, &layout, cluster),
            seed: what_if.seed,
            every_event: what_if.every_event,
            events: limits::EVENTS.lowered_to(what_if.most_events.unwrap_or(u64::MAX)),
            node,
            disk_seconds_per_byte: 1.0 / cluster.disk_speed.map_or(fitted::DISK_SPEED.0 as f64, |speed| speed.0),
            local_disk: cluster.local_disk.map(|disk| disk.bytes()).or(share_of_disk).unwrap_or(Bytes::MAX),
            executor_startup: cluster.executor_startup.map_or(fitted::EXECUTOR_STARTUP, |Span(time)| time),
            settings,
            layout,
        })
    }

    pub fn settings_of(&self, stage: &CompiledStage) -> &Settings {
        self.plan.app.jobs[stage.action].conf.map_or(&self.settings, |own| &self.job_settings[own])
    }

    /// A shuffle service keeps it when an executor dies, but not when a node is taken away.
    pub fn may_lose_map_output(&self) -> bool {
        !self.settings.shuffle_service || !self.plan.app.cluster.losses.is_empty()
    }

    /// Pools count only under the FAIR scheduler.
    pub fn pool_of(&self, job: &Scheduling) -> u32 {
        if self.settings.fair_scheduling { job.pool as u32 } else { 0 }
    }

    pub fn disk_time(&self, bytes: Bytes) -> Time {
        Time::from_secs(bytes.0 as f64 * self.disk_seconds_per_byte)
    }
}

/// How many executors fit on the node, which is one at least.
fn fit_on(node: &Node, settings: &Settings, layout: &Layout) -> Result<u64> {
    match executors_per_node(node, settings, layout) {
        0 => Err(Error::input(format!(
            "an executor of {} cores and {} does not fit on a node of {} cores and {}",
            settings.executor_cores,
            layout.allocated(),
            node.cores.0,
            node.memory.bytes()
        ))),
        count => Ok(count),
    }
}
