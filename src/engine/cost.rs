//! What a run costs.

use super::Setup;
use crate::{
    Bytes, Error, Result, Time,
    layout::Layout,
    outcome::{Cost, CostUnit},
    scenario::format::Node,
    settings::Settings,
};

/// Common machines come no leaner than this, so less memory for a core saves nothing.
pub const LEAST_MEMORY_PER_CORE: Bytes = Bytes::gib(2);

/// What counts as cheap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub enum Measure {
    /// The price of cores and memory, the driver's included
    #[default]
    Money,
    /// GiB-hours of executors, for a cluster that is short of memory
    Memory,
}

/// How a run is priced. A stated type of node has its own price, which wins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pricing {
    /// What studies make least.
    pub measure: Measure,
    /// The price of a core for an hour, in any currency.
    pub core_hour: f64,
    /// The price of a GiB for an hour.
    pub gib_hour: f64,
}

impl Default for Pricing {
    /// About the list prices of serverless containers, in dollars.
    fn default() -> Self {
        Self { measure: Measure::Money, core_hour: 0.04, gib_hour: 0.0045 }
    }
}

impl Pricing {
    /// With the default for any price that is not given. Refuses prices that no bill has.
    pub fn new(measure: Measure, core_hour: Option<f64>, gib_hour: Option<f64>) -> Result<Self> {
        let usual = Self::default();
        let (core_hour, gib_hour) = (core_hour.unwrap_or(usual.core_hour), gib_hour.unwrap_or(usual.gib_hour));
        let is_price = |price: f64| (0.0..=1e9).contains(&price);
        if is_price(core_hour) && is_price(gib_hour) && core_hour + gib_hour > 0.0 {
            return Ok(Self { measure, core_hour, gib_hour });
        }
        Err(Error::input("the prices of a core and of a GiB must be from 0 to 1e9, and not both 0"))
    }

    /// The price of an hour of one container.
    fn of(&self, cores: u32, memory: Bytes) -> f64 {
        f64::from(cores) * self.core_hour + memory.max(LEAST_MEMORY_PER_CORE * cores.into()).as_gib() * self.gib_hour
    }
}

/// How many executors fit on a node, by cores and by container size.
pub fn executors_per_node(node: &Node, settings: &Settings, layout: &Layout) -> u64 {
    (node.cores.0 / u64::from(settings.executor_cores.max(1))).min(node.memory.bytes().0 / layout.allocated().0.max(1))
}

/// The cost of executors that were up for `executor_time` in all, and of a driver for the run's `duration`.
pub(super) fn of(setup: &Setup<'_>, executor_time: Time, task_time: Time, duration: Time, peak_executors: u64) -> Cost {
    let Setup { settings, layout, driver, pricing, .. } = setup;
    let in_hours = |time: Time| time.as_secs() / 3600.0;
    let (hours, cores) = (in_hours(executor_time), f64::from(settings.executor_cores));
    let busy = in_hours(task_time) * settings.task_cpus.min(cores);
    let nodes = setup.node.map(|node| peak_executors.div_ceil(executors_per_node(node, settings, layout)));
    let (money, unit) = match setup.node.zip(nodes) {
        // A node is paid for whole, so each executor bears its part of the gaps.
        Some((node, nodes)) => match node.price {
            Some(price) => (Some(hours * nodes as f64 / peak_executors.max(1) as f64 * price), CostUnit::Money),
            None => (None, CostUnit::NodeHours),
        },
        None => {
            let of_driver = if settings.is_local() { 0.0 } else { pricing.of(driver.cores, driver.allocated) };
            let money =
                hours * pricing.of(layout.allocated_cores(), layout.allocated()) + in_hours(duration) * of_driver;
            (Some(money), if pricing.measure == Measure::Money { CostUnit::Money } else { CostUnit::GibHours })
        }
    };
    Cost {
        gib_hours: hours * layout.container.as_gib(),
        core_hours: hours * cores,
        idle_core_hours: (hours * cores - busy).max(0.0),
        nodes,
        money,
        unit,
        in_dollars: nodes.is_none() && *pricing == Pricing { measure: pricing.measure, ..Pricing::default() },
    }
}
