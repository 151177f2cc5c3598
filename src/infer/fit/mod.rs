//! Replays the scenario under the run's own settings, to settle what the log does not state.
//!
//! Only unknowns are moved: time, the packing of spilled rows, and sizes that are marked as assumed.

mod death;
mod replay;
mod sizes;
mod stage;

use replay::{compare, replay};
use sizes::Search;

use super::facts::Facts;
use crate::{Result, Time, outcome::Estimate, scenario::format::ScenarioFile};

/// Replays that refine the fit, and the more that only a death which the real run did not have can ask for.
const MOST_REPLAYS: usize = 8;
const MOST_RESCUES: usize = 24;
/// Replays stop early once they have run this many tasks.
const TASK_BUDGET: f64 = 2e6;

/// A scenario as the log alone gives it.
pub struct Unfitted {
    pub file: ScenarioFile,
    /// Of each of the file's stages, in their order.
    pub facts: Vec<Facts>,
    /// How often executors sampled their memory.
    pub sampling_period: Time,
}

impl Unfitted {
    pub fn fit(mut self) -> Result<ScenarioFile> {
        death::spare_containers(&mut self.file);
        let estimate = self.settle()?;
        let Self { mut file, facts, sampling_period } = self;
        file.cluster.kill_at = estimate.as_ref().and_then(|estimate| death::kill_threshold(&facts, estimate));
        let Some(estimate) = estimate else {
            file.notes.push("the run is too large to replay, so times are not calibrated".to_owned());
            return Ok(file);
        };
        for compared in &mut compare(&mut file, &facts, &estimate).1 {
            stage::add_evidence(compared, sampling_period);
        }
        death::reproduce(&mut file, &facts, &estimate)?;
        Ok(file)
    }

    /// Replays and corrects the file until nothing moves. Gives the last replay, if the run can be replayed.
    fn settle(&mut self) -> Result<Option<Estimate>> {
        let rounds = ((TASK_BUDGET / replay::tasks(&self.facts)) as usize).clamp(2, MOST_REPLAYS);
        let mut searches = vec![Search::default(); self.facts.len()];
        let (mut rounds_left, mut rescues) = (rounds, 0);
        while let Some(estimate) = replay(&mut self.file, &self.facts, Some(1))? {
            let rescued = rescues < MOST_RESCUES && death::rescue(&mut self.file, &self.facts, &estimate);
            if rescued {
                rescues += 1;
            } else {
                rounds_left -= 1;
            }
            let moved = self.correct(&estimate, &mut searches, rounds_left);
            if rounds_left == 0 || !(moved || rescued) {
                return Ok(Some(estimate));
            }
        }
        Ok(None)
    }

    /// Corrects each stage by a replay, and says whether any moved. Time is fitted only to a shape that has settled.
    fn correct(&mut self, estimate: &Estimate, searches: &mut [Search], rounds_left: usize) -> bool {
        let (data, stages) = compare(&mut self.file, &self.facts, estimate);
        let mut moved = false;
        for (mut compared, search) in stages.into_iter().zip(searches) {
            if compared.replayed.tasks == 0 {
                continue;
            }
            let reshaped = stage::pin_tasks(&compared, data)
                || rounds_left > 0 && search.step(&mut compared, &estimate.layout, rounds_left == 1);
            moved |= reshaped;
            if !reshaped && compared.is_clean() {
                stage::fit_disk(&mut compared);
                moved |= stage::fit_time(&mut compared, data);
            }
        }
        moved
    }
}
