//! What a study keeps of an estimate.

use serde::Serialize;

use crate::{
    Bytes,
    outcome::{Estimate, Range, Risk, Totals},
};

/// An estimate without its stages, so that its size does not depend on the job.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Run {
    /// The median replica's figures.
    #[serde(flatten)]
    pub totals: Totals,
    /// Where the settings leave less room than a real run has shown to be enough.
    pub risks: Vec<Risk>,
    /// The extremes over all replicas.
    pub range: Range,
    /// Each executor's heap.
    pub heap_bytes: Bytes,
    /// What Spark asks the cluster for, for each executor.
    pub container_bytes: Bytes,
    /// Each executor's cores.
    pub executor_cores: u32,
}

/// What cost is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CostUnit {
    /// The price of the nodes, in the price list's currency.
    Money,
    /// Nodes times the run's duration, where they have no price.
    NodeHours,
    /// Container memory times the time that it is held, where no node is stated.
    GibHours,
}

impl Run {
    /// The one figure that studies make least.
    pub fn cost(&self) -> f64 {
        let cost = self.totals.cost;
        let node_hours = cost.nodes.map(|nodes| nodes as f64 * self.totals.duration.as_secs() / 3600.0);
        cost.money.or(node_hours).unwrap_or(cost.gib_hours)
    }

    /// The unit of [`Run::cost`].
    pub fn cost_unit(&self) -> CostUnit {
        match (self.totals.cost.money, self.totals.cost.nodes) {
            (Some(_), _) => CostUnit::Money,
            (None, Some(_)) => CostUnit::NodeHours,
            (None, None) => CostUnit::GibHours,
        }
    }

    /// Whether the job ends in every replica.
    pub fn succeeds(&self) -> bool {
        self.range.failed_replicas == 0
    }
}

impl From<&Estimate> for Run {
    fn from(estimate: &Estimate) -> Self {
        Self {
            totals: estimate.totals.clone(),
            risks: estimate.risks.clone(),
            range: estimate.range.clone(),
            heap_bytes: estimate.layout.heap,
            container_bytes: estimate.layout.container,
            executor_cores: estimate.settings.executor_cores,
        }
    }
}
