//! Unknown is never zero: memory that the model cannot see keeps the room that it had, unless a log proves that less
//! will do or a mechanism bounds it from above. A finished run is held against that, room by room.
//!
//! This is the only rule of its kind. What-ifs, sweeps, advice, headroom, fleets and `--fail-on` all read its risks.

mod baseline;
mod floor;
mod heap;
mod words;

use baseline::Baseline;

use super::Setup;
use crate::{
    Bytes, fitted,
    outcome::{PlannedJoin, Risk, RiskKind, StageOutcome, Strategy, overhead_room},
    scenario::{
        Scenario,
        format::{HeapEvidence, Holds, Room, Unseen},
        job::Operator,
    },
};

/// A cure for a death of unknown size gives this many times the room.
const CURE: f64 = 2.0;

/// What a run with these stages cannot rule out, the real run's own troubles first.
pub fn assess(scenario: &Scenario, setup: &Setup<'_>, outcomes: &[StageOutcome]) -> Vec<Risk> {
    let ran_in = |index| [index, setup.plan.host(index)].into_iter().find(|host| outcomes[*host].tasks > 0);
    let stages = scenario.stages().enumerate().filter_map(|(index, declared)| Some((index, ran_in(index)?, declared)));
    let stages = stages.map(|(own, index, declared)| StageRun {
        is_merged: own != index,
        holders: declared.and_then(|stage| stage.holds.as_ref()),
        index,
        outcome: &outcomes[index],
        evidence: declared.and_then(|stage| stage.evidence.as_ref()),
        is_real: declared.is_some_and(|stage| stage.observed.is_some()),
        scans: declared
            .is_none_or(|stage| scenario.job.operators(stage.root).any(|it| matches!(it, Operator::Scan(_)))),
        runs_python: declared.is_some_and(|stage| stage.python.is_some() || stage.python_memory.is_some()),
    });
    let judge = Judge { setup, then: Baseline::of(scenario, setup), stages: stages.collect() };
    let claims = [judge.heap(), judge.pool(), judge.overhead(), judge.python(), judge.driver(), judge.result_size()];
    let mut risks: Vec<_> = claims.into_iter().flatten().filter_map(|claim| judge.risk(&claim, outcomes)).collect();
    floor::add(&scenario.file.history.floors, setup, &mut risks);
    risks.sort_by_key(|risk| !risk.died);
    let real = scenario.file.observed.as_ref();
    let other_failure = real.filter(|run| run.failed && !judge.then.explains_failure(run)).map(words::failed);
    let unfinished = real.filter(|run| run.lower_bound).map(|_| judge.unfinished());
    other_failure.into_iter().chain(risks).chain(unfinished).collect()
}

struct Judge<'a> {
    setup: &'a Setup<'a>,
    then: Baseline,
    stages: Vec<StageRun<'a>>,
}

/// A stage of the finished run, beside what is known of it.
struct StageRun<'a> {
    index: usize,
    outcome: &'a StageOutcome,
    evidence: Option<&'a HeapEvidence>,
    holders: Option<&'a Holds>,
    /// Whether its work ran in a later stage, whose index and outcome these are.
    is_merged: bool,
    /// Whether it was imported from a log, and not written by hand.
    is_real: bool,
    scans: bool,
    runs_python: bool,
}

/// The room of one kind that the settings leave, and the room that the evidence calls for.
struct Claim {
    kind: Room,
    stage: Option<usize>,
    holds: Option<Unseen>,
    /// `None` where no setting limits it.
    room: Option<Bytes>,
    /// What was enough in the real run, or what it died in. `None` if nothing limited it there.
    had: Option<Bytes>,
    /// How many times as much the what-if may need, for its data and its tasks at once.
    growth: f64,
    died: bool,
}

impl Claim {
    fn wanted(&self) -> Option<Bytes> {
        self.had.map(|had| had.times(self.growth * if self.died { CURE } else { 1.0 }))
    }

    fn shortfall(&self) -> Option<Bytes> {
        let (room, wanted) = self.room.zip(self.wanted())?;
        let tolerance = if self.died { 1.0 } else { fitted::ROOM_TOLERANCE };
        Some(if room < wanted.times(tolerance) { wanted - room } else { Bytes::ZERO })
    }
}

impl StageRun<'_> {
    fn holds(&self) -> Unseen {
        match self.evidence {
            Some(evidence) => evidence.holds.unwrap_or_default(),
            None if self.outcome.unmodelled => Unseen::Operators,
            None if self.runs_python => Unseen::Python,
            None => Unseen::Buffers,
        }
    }
}

impl Judge<'_> {
    fn risk(&self, claim: &Claim, outcomes: &[StageOutcome]) -> Option<Risk> {
        let is_doubtful = match claim.shortfall() {
            Some(shortfall) => !shortfall.is_zero(),
            // Either there is a limit where there was none, or the need may grow where nothing says how far it can.
            None => claim.room.is_some() || claim.growth * fitted::ROOM_TOLERANCE > 1.0,
        };
        let place = claim.stage.map(|stage| &*outcomes[stage].name);
        (claim.died || is_doubtful).then(|| Risk {
            kind: claim.kind.into(),
            stage: claim.stage,
            room: claim.room,
            proven: claim.wanted().filter(|_| !claim.died),
            shortfall: claim.shortfall().unwrap_or_default(),
            died: claim.died,
            message: if claim.died {
                words::death(claim, place, self.then.suspected)
            } else {
                words::doubt(claim, place)
            },
        })
    }

    fn claim(&self, kind: Room, room: Option<Bytes>, had: Option<Bytes>) -> Claim {
        let died = self.then.ran_out_of.contains(&kind);
        Claim { kind, stage: None, holds: None, room, had, growth: 1.0, died }
    }

    /// How many times the real run's rows a stage reads.
    fn more_data(&self, stage: &StageRun<'_>) -> f64 {
        let by_rows = stage.evidence.and_then(|evidence| evidence.rows).filter(|_| stage.outcome.failed_tasks == 0);
        // Another join has a stage read other rows, and no more data is behind those.
        let by_rows =
            by_rows.filter(|_| stage.holds() != Unseen::Buffers || !self.setup.plan.changed.contains(&stage.index));
        let by_scale = || self.setup.most_growth;
        by_rows.map_or_else(by_scale, |rows| stage.outcome.rows as f64 / rows.0.max(1) as f64)
    }

    /// How many times the real run's tasks it has.
    fn more_tasks(&self, stage: &StageRun<'_>) -> f64 {
        let tasks = stage.outcome.tasks - stage.outcome.failed_tasks;
        let then = stage.evidence.and_then(|evidence| evidence.all_tasks).filter(|then| then.0 > 0);
        then.map_or(1.0, |then| tasks.max(1) as f64 / then.0 as f64)
    }

    /// How many times as much each task of a stage may hold unseen. A task may keep all its rows, and one key may
    /// have all that the data gains, however many partitions there are.
    fn growth(&self, stage: &StageRun<'_>) -> f64 {
        let data = self.more_data(stage);
        let is_grouped = stage.evidence.is_none_or(|evidence| evidence.grouped.unwrap_or(evidence.rows.is_none()));
        let of_task =
            if stage.evidence.is_some_and(|it| it.rows.is_some()) { data / self.more_tasks(stage) } else { 1.0 };
        match stage.holds() {
            Unseen::Buffers => 1.0,
            Unseen::State => data.max(1.0) * self.fewer_executors(),
            _ => of_task.max(if is_grouped { data } else { 1.0 }).max(1.0),
        }
    }

    /// The evidence cannot tell what tasks share from what each holds. So more tasks may need more room, and fewer
    /// may need as much.
    fn more_slots(&self) -> f64 {
        (f64::from(self.setup.layout.slots) / self.then.slots as f64).max(1.0)
    }

    fn fewer_executors(&self) -> f64 {
        (self.then.executors as f64 / f64::from(self.setup.settings.most_executors())).max(1.0)
    }

    /// `claim`, for the stage whose unseen memory grows most among those that hold one of these kinds.
    fn for_most_growing(&self, kinds: &[Unseen], claim: Claim) -> Result<Claim, Claim> {
        let holding = self.stages.iter().filter(|stage| kinds.contains(&stage.holds()));
        match holding.map(|stage| (self.growth(stage), stage)).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((growth, stage)) => {
                Ok(Claim { stage: Some(stage.index), holds: Some(stage.holds()), growth, ..claim })
            }
            None => Err(claim),
        }
    }

    /// Operators that the model does not know may draw on Spark's pools, on the heap or off it.
    fn pool(&self) -> Option<Claim> {
        let claim = self.claim(Room::Pool, Some(self.setup.layout.task_share()), Some(self.then.task_share));
        match self.for_most_growing(&[Unseen::Operators], claim) {
            Ok(claim) => Some(claim),
            Err(claim) => (claim.died || self.then.stops_early).then_some(claim),
        }
    }

    fn overhead(&self) -> Option<Claim> {
        let claim =
            self.claim(Room::Overhead, overhead_room(&self.setup.settings, &self.setup.layout), self.then.overhead);
        // A scenario that was written by hand states its Python workers, and the model sizes those.
        let native: &[_] =
            if self.then.is_real { &[Unseen::Python, Unseen::State, Unseen::Operators] } else { &[Unseen::Operators] };
        let claim = match self.for_most_growing(native, claim) {
            Ok(claim) => claim,
            Err(claim) if claim.died || self.then.is_proof_of_overhead && claim.room.is_some() => claim,
            Err(_) => return None,
        };
        Some(Claim { growth: claim.growth * self.more_slots(), ..claim })
    }

    /// The limit is on a worker's address space, which is far larger than what is resident.
    fn python(&self) -> Option<Claim> {
        let limit = self.setup.settings.python_limit().filter(|_| self.then.is_real)?;
        let claim = self.claim(Room::Python, Some(limit), self.then.python);
        self.for_most_growing(&[Unseen::Python], claim).map_or_else(|claim| claim.died.then_some(claim), Some)
    }

    /// The stage that sends the driver most, with what it sent and how many times as much it sends now.
    fn largest_result(&self) -> Option<(usize, Bytes, f64)> {
        let results = self
            .stages
            .iter()
            .filter_map(|stage| Some((stage.index, stage.evidence?.results?.bytes(), self.more_data(stage).max(1.0))));
        results.max_by_key(|(_, sent, growth)| sent.times(*growth))
    }

    /// The driver runs the application's own code, so it keeps all its heap. Only more results make it need more, or a
    /// broadcast that the real run did not have.
    fn driver(&self) -> Option<Claim> {
        let (had, settings) = (self.then.driver, &self.setup.settings);
        let claim = self.claim(Room::Driver, Some(self.setup.driver.heap), Some(had));
        let to_hold =
            |sent: Bytes| (settings.reserved_memory + sent.times(fitted::DRIVER_COPIES)).0 as f64 / had.0 as f64;
        let grown = self.largest_result().map(|(stage, sent, growth)| (to_hold(sent.times(growth)).min(growth), stage));
        let is_new = |join: &&PlannedJoin| join.is_changed && join.strategy == Strategy::Broadcast;
        let new = self
            .setup
            .plan
            .joins
            .iter()
            .filter(is_new)
            .map(|join| (to_hold(join.row_bytes.times(fitted::COMPRESSION)), join.stage));
        match grown.into_iter().chain(new).max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(growth, _)| *growth > 1.0) {
            Some((growth, stage)) => Some(Claim { stage: Some(stage), growth, ..claim }),
            // In local mode the executor's heap is the same one.
            None => (claim.died || self.then.is_real && !settings.is_local()).then_some(claim),
        }
    }

    fn result_size(&self) -> Option<Claim> {
        let limit = Some(self.setup.settings.max_result_size).filter(|limit| !limit.is_zero())?;
        let claim = self.claim(Room::ResultSize, Some(limit), Some(self.then.max_result_size));
        if claim.died {
            return Some(claim);
        }
        let (stage, sent, growth) = self.largest_result()?;
        // Spark does not count what map stages send, so a run that passed may have sent more than its limit.
        let passed =
            Some(self.then.max_result_size).filter(|limit| !limit.is_zero()).map_or(sent, |limit| sent.min(limit));
        Some(Claim { stage: Some(stage), had: Some(passed), growth, ..claim })
    }

    /// The stages that the log lacks may need all the heap that there was.
    fn unfinished(&self) -> Risk {
        let claim = Claim {
            growth: self.more_slots(),
            died: false,
            ..self.claim(Room::Heap, Some(self.setup.layout.max_memory), Some(self.then.heap))
        };
        Risk {
            shortfall: claim.shortfall().unwrap_or_default(),
            ..Risk::of_run(RiskKind::Unfinished, words::UNFINISHED.into())
        }
    }
}

impl From<Room> for RiskKind {
    fn from(room: Room) -> Self {
        match room {
            Room::Heap => Self::Heap,
            Room::Pool => Self::Pool,
            Room::Overhead => Self::Overhead,
            Room::Python => Self::Python,
            Room::Driver => Self::Driver,
            Room::ResultSize => Self::ResultSize,
        }
    }
}
