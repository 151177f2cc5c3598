//! The two memory fractions change nothing in a run whose pool is ample, so one such run stands for many.

use std::sync::{Mutex, PoisonError};

use super::{Replica, Setup, WhatIf, conclude, median_and_range};
use crate::{
    Bytes, Result,
    outcome::{Estimate, Range},
    scenario::Scenario,
};

/// The runs so far of what-ifs that differ in `spark.memory.fraction` and `spark.memory.storageFraction` alone.
#[derive(Default)]
pub struct AmpleRuns(Mutex<Vec<([Bytes; 2], Replica, Range)>>);

impl AmpleRuns {
    /// The same as [`estimate`](super::estimate), to the byte.
    pub fn estimate(&self, scenario: &Scenario, what_if: &WhatIf) -> Result<Estimate> {
        let setup = Setup::new(scenario, what_if)?;
        let (layout, kept) = (&setup.layout, || self.0.lock().unwrap_or_else(PoisonError::into_inner));
        // The size of a page follows the pool, up to a limit.
        let pages = [layout.page_size, layout.broadcast_page_size];
        let has_one_pool = setup.settings.legacy.is_none() && layout.off_heap.is_zero();
        let is_ample = |run: &Replica| has_one_pool && run.ample_pool <= layout.unified;
        let known = kept().iter().find(|(its_pages, run, _)| *its_pages == pages && is_ample(run)).cloned();
        if let Some((_, run, range)) = known {
            return Ok(conclude(scenario, setup, run, range));
        }
        let (run, range) = median_and_range(scenario, what_if, &setup)?;
        // How many replicas a small run takes depends on its pool.
        if is_ample(&run) && run.is_large && range.replicas == 1 && what_if.likely_only {
            kept().push((pages, run.clone(), range.clone()));
        }
        Ok(conclude(scenario, setup, run, range))
    }
}
