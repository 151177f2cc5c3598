//! The most that a simulation takes on. Each is far above what real applications bring.

use crate::{Error, Result};

/// A bound on how many of something there may be.
pub struct Limit {
    pub most: u64,
    what: &'static str,
}

pub const PARTITIONS: Limit = Limit { most: 4_000_000, what: "partitions in one stage" };
pub const TASKS: Limit = Limit { most: 20_000_000, what: "tasks" };
pub const STAGES: Limit = Limit { most: 1_000_000, what: "stages and jobs, repeats included" };
pub const EXECUTORS: Limit = Limit { most: 100_000, what: "executors" };
pub const SLOTS: Limit = Limit { most: 1_000_000, what: "tasks running at once" };
pub const LINEAGE: Limit = Limit { most: 200, what: "datasets computed one from another within one stage" };
pub const SIZES: Limit = Limit { most: 50_000_000, what: "sizes of splits, partitions and heavy keys in all datasets" };
pub const PLANNING: Limit = Limit { most: 2_000_000_000, what: "partitions times operators, over all stages" };
pub const EVENTS: Limit = Limit { most: 100_000_000, what: "memory requests and other events" };
pub const SAMPLES: Limit = Limit { most: 100_000, what: "steps in the timeline" };
pub const REPLICAS: Limit = Limit { most: 1_000, what: "replicas" };

impl Limit {
    pub fn lowered_to(&self, most: u64) -> Self {
        Self { most: most.min(self.most), what: self.what }
    }

    pub fn check(&self, count: u64) -> Result<()> {
        if count <= self.most { Ok(()) } else { Err(self.passed()) }
    }

    #[cold]
    fn passed(&self) -> Error {
        Error::input(format!("this needs more than {} {}, which is the limit", self.most, self.what))
    }
}
