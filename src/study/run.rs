//! What a study keeps of an estimate.

use serde::Serialize;

use crate::{
    Bytes,
    outcome::{CostUnit, Estimate, Range, Risk, Totals, Verdict},
};

/// An estimate without its stages, so that its size does not depend on the job.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Run {
    /// The median replica's figures.
    #[serde(flatten)]
    pub totals: Totals,
    /// What the model cannot rule out.
    pub risks: Vec<Risk>,
    /// How many stages the model cannot see into, whose spill the figures leave out.
    pub unmodelled_stages: usize,
    /// The extremes over all replicas.
    pub range: Range,
    /// Each executor's heap.
    pub heap_bytes: Bytes,
    /// What Spark asks the cluster for, for each executor.
    pub container_bytes: Bytes,
    /// What the cluster grants and bills for that.
    #[serde(skip)]
    pub allocated_bytes: Bytes,
    /// Each executor's cores.
    pub executor_cores: u32,
}

impl Run {
    /// The one figure that studies make least.
    pub fn cost(&self) -> f64 {
        self.totals.cost_figure()
    }

    /// The unit of [`Run::cost`].
    pub fn cost_unit(&self) -> CostUnit {
        self.totals.cost.unit
    }

    /// Whether the job ends in every replica, and no failure of the real run stands against that.
    pub fn succeeds(&self) -> bool {
        self.range.failed_replicas == 0 && self.totals.outcome == Verdict::Succeeded
    }

    /// Whether its time and cost are those of the whole job.
    pub fn is_whole(&self) -> bool {
        !self.risks.iter().any(Risk::hides_work)
    }
}

impl From<&Estimate> for Run {
    fn from(estimate: &Estimate) -> Self {
        Self {
            totals: estimate.totals.clone(),
            risks: estimate.risks.clone(),
            unmodelled_stages: estimate.stages.iter().filter(|stage| stage.unmodelled).count(),
            range: estimate.range.clone(),
            heap_bytes: estimate.layout.heap,
            container_bytes: estimate.layout.container,
            allocated_bytes: estimate.layout.allocated(),
            executor_cores: estimate.settings.executor_cores,
        }
    }
}
