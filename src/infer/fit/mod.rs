//! Replays the job under the run's own settings, to settle what the log does not state.
//!
//! Only unknowns are moved: time, the packing of spilled rows, and sizes that are marked as assumed.

mod death;
mod replay;
mod sizes;
mod stage;

use replay::Trial;
use sizes::Search;

use super::{evidence::Witness, facts::Facts};
use crate::{
    Error, Result,
    fitted::import::{MOST_REPLAYS, MOST_RESCUES, TASK_BUDGET},
    scenario::{Scenario, format::ScenarioFile, job::Job, store},
};

/// A job as a log gives it.
pub struct Import {
    pub job: Job,
    /// What its file says besides the job.
    pub head: ScenarioFile,
    /// By stage.
    pub facts: Vec<Facts>,
    pub witness: Witness,
}

impl Import {
    pub fn file(self) -> ScenarioFile {
        store::file(&self.job, self.head)
    }

    pub fn scenario(self) -> Result<Scenario> {
        let file = store::file(&self.job, self.head);
        Scenario::imported(self.job.into(), file)
    }

    pub fn fit(mut self) -> Result<Self> {
        death::spare_containers(&mut self.job);
        let replay = match self.settle()? {
            Ok(replay) => replay,
            Err(cause) => {
                self.job.cluster.kill_at = None;
                self.head.notes.push(format!("times are not calibrated, since the run could not be replayed: {cause}"));
                return Ok(self);
            }
        };
        self.job.cluster.kill_at = death::kill_threshold(&self.facts, &replay.estimate);
        death::reproduce(&mut self, &replay)?;
        self.head.evidence = self.witness.of_application(&replay.estimate);
        for (id, facts) in self.job.stage_ids().zip(&self.facts) {
            self.job[id].evidence =
                self.witness.of_stage(facts, &replay.estimate.stages[replay.place(id)], &replay.estimate);
        }
        Ok(self)
    }

    /// Replays and corrects the job until nothing moves. Gives the last replay, or why the engine refused it.
    fn settle(&mut self) -> Result<Result<Trial, Error>> {
        let rounds = ((TASK_BUDGET / replay::tasks(&self.facts)) as usize).clamp(2, MOST_REPLAYS);
        let mut searches = vec![None; self.facts.len()];
        let (mut rounds_left, mut rescues) = (rounds, 0);
        loop {
            let replay = match Trial::of(&mut self.job, &self.facts, Some(1))? {
                Ok(replay) => replay,
                refusal => return Ok(refusal),
            };
            let rescued = rescues < MOST_RESCUES && death::rescue(&mut self.job, &self.facts, &replay);
            if rescued {
                rescues += 1;
            } else {
                rounds_left -= 1;
            }
            let moved = self.correct(&replay, &mut searches, rounds_left);
            if rounds_left == 0 || !(moved || rescued) {
                return Ok(Ok(replay));
            }
        }
    }

    /// Corrects each stage by a replay, and says whether any moved. Time is fitted only to a shape that has settled.
    fn correct(&mut self, replay: &Trial, searches: &mut [Option<Search>], rounds_left: usize) -> bool {
        let mut moved = false;
        for (id, search) in self.job.stage_ids().zip(searches) {
            let mut compared = replay.compare(&mut self.job, &self.facts, id);
            if compared.replayed.tasks == 0 {
                continue;
            }
            let search = search.get_or_insert_with(|| Search::new(&compared));
            let reshaped = stage::pin_tasks(&mut compared)
                || rounds_left > 0 && search.step(&mut compared, &replay.estimate.layout, rounds_left == 1);
            moved |= reshaped;
            if !reshaped && compared.is_clean() {
                stage::fit_disk(&mut compared);
                moved |= stage::fit_time(&mut compared);
            }
        }
        moved
    }
}
