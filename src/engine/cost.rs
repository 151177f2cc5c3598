//! What a run's executors cost.

use super::Setup;
use crate::{Time, layout::Layout, outcome::Cost, scenario::format::Node, settings::Settings};

/// How many executors fit on a node, by cores and by container size.
pub fn executors_per_node(node: &Node, settings: &Settings, layout: &Layout) -> u64 {
    (node.cores.0 / u64::from(settings.executor_cores.max(1))).min(node.memory.bytes().0 / layout.allocated().0.max(1))
}

pub(super) fn of(setup: &Setup<'_>, executor_time: Time, task_time: Time, peak_executors: u64) -> Cost {
    let (hours, cores) = (executor_time.as_secs() / 3600.0, f64::from(setup.settings.executor_cores));
    let busy = task_time.as_secs() / 3600.0 * setup.settings.task_cpus.min(cores);
    let nodes =
        setup.node.map(|node| peak_executors.div_ceil(executors_per_node(node, &setup.settings, &setup.layout)));
    // A node is paid for whole, so each executor bears its part of the gaps.
    let node_hours = nodes.map(|nodes| hours * nodes as f64 / peak_executors.max(1) as f64);
    Cost {
        gib_hours: hours * setup.layout.container.as_gib(),
        core_hours: hours * cores,
        idle_core_hours: (hours * cores - busy).max(0.0),
        nodes,
        money: node_hours.zip(setup.node.and_then(|node| node.price)).map(|(hours, price)| hours * price),
    }
}
