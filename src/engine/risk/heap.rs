//! The heap outside Spark's pools, stage by stage.

use super::{Claim, Judge, StageRun};
use crate::{
    Bytes, fitted,
    holders::Holding,
    scenario::format::{HeapEvidence, Room, Size, Unseen},
    units::Guess,
};

/// The part of the pool by which cached blocks fill it more or less, as they happen to fit.
const CACHE_LEEWAY: f64 = 0.1;

impl Judge<'_> {
    /// The claim of the stage that falls shortest, or else of one in which the real run died.
    pub(super) fn heap(&self) -> Option<Claim> {
        // An executor can die between its tasks, and then any stage may be the cause.
        let is_placed = self.stages.iter().any(|stage| stage.evidence.is_some_and(has_died));
        let died_anywhere = self.then.ran_out_of.contains(&Room::Heap) && !is_placed;
        let claims = self.stages.iter().filter_map(|stage| self.heap_of(stage, died_anywhere));
        claims.max_by_key(|claim| (claim.shortfall(), claim.died))
    }

    fn heap_of(&self, stage: &StageRun<'_>, died_anywhere: bool) -> Option<Claim> {
        let (outcome, layout) = (stage.outcome, &self.setup.layout);
        let room = outcome.least_heap_room?;
        let died = died_anywhere || stage.evidence.is_some_and(has_died);
        // With no figure of its own, a stage is taken to have filled the pools no further than it does now.
        let pools = layout.max_memory.saturating_sub(room).min(self.then.unified);
        let had = stage.evidence.map_or(self.then.heap.saturating_sub(pools), |evidence| evidence.heap.bytes());
        let shared = stage.evidence.and_then(|evidence| evidence.shared).unwrap_or_default().bytes();
        // A broadcast that no longer fits the pool is still on the heap, so it frees none of the room that it took there.
        let pooled = shared.min(outcome.broadcast_bytes).min(self.then.heap.saturating_sub(had));
        let room = room.min(layout.max_memory.saturating_sub(pooled));
        let seen = stage.evidence.and_then(|evidence| evidence.seen).map_or(Bytes::MAX, Size::bytes);
        // What the model does see outside the pools may have grown too, as a join's hot key does.
        let more = self.shared(stage).saturating_sub(shared).max(outcome.peak_unmanaged_bytes.saturating_sub(seen));
        let growth = self.growth(stage) * self.more_at_once(stage) + more.0 as f64 / had.0.max(1) as f64;
        let claim = Claim {
            stage: Some(stage.index),
            holds: Some(stage.holds()),
            growth,
            died,
            ..self.claim(Room::Heap, Some(room), Some(had))
        };
        if died {
            return Some(claim);
        }
        let claim = match self.bound(stage).filter(|bound| *bound < had.times(growth)) {
            Some(bound) => Claim { had: Some(bound), growth: 1.0, ..claim },
            None => claim,
        };
        let floor = self.unfragmented(stage).min(self.then.heap.saturating_sub(pools).times(growth));
        let claim = if claim.wanted() < Some(floor) { Claim { had: Some(floor), growth: 1.0, ..claim } } else { claim };
        // Races move the pools' peak by up to a task's peak or a few blocks, under the real run's own settings too.
        let is_no_smaller = layout.max_memory >= self.then.heap
            && layout.max_memory.saturating_sub(layout.unified) >= self.then.heap.saturating_sub(self.then.unified);
        let leeway = if is_no_smaller && growth * fitted::ROOM_TOLERANCE <= 1.0 {
            outcome.peak_task_bytes.max(layout.unified.times(CACHE_LEEWAY)).min(pools)
        } else {
            Bytes::ZERO
        };
        claim.wanted().is_some_and(|wanted| room + leeway < wanted).then_some(claim)
    }

    /// The most that the stage can hold outside the pools, where a mechanism says so.
    fn bound(&self, stage: &StageRun<'_>) -> Option<Bytes> {
        let per_task = match stage.evidence {
            Some(evidence) => evidence.per_task?.bytes(),
            None if stage.is_real || stage.holds() == Unseen::Operators => return None,
            None if stage.scans => fitted::STATED_SCAN,
            None => fitted::TASK_BUFFERS,
        };
        let unseen =
            (per_task + self.above_likely(stage)?) * stage.outcome.most_tasks_at_once.into() + self.shared(stage);
        Some(self.seen(stage) + unseen)
    }

    /// What the model sees outside the pools, and the rest of the 300 MiB that Spark reserves for its own objects.
    fn seen(&self, stage: &StageRun<'_>) -> Bytes {
        stage.outcome.peak_unmanaged_bytes + self.setup.settings.reserved_memory.saturating_sub(fitted::HEAP_BASELINE)
    }

    /// G1 does not move a large array, so those of other tasks cut the free heap into pieces. The next one is only sure
    /// to fit if there is room for each of them twice, which no sample of used heap shows.
    fn unfragmented(&self, stage: &StageRun<'_>) -> Bytes {
        let others = stage.outcome.most_tasks_at_once.saturating_sub(1).max(1);
        let array = self.holding(stage, Guess::LIKELY).map(|task| task.largest_array());
        array
            .filter(|array| *array > fitted::TASK_BUFFERS)
            .map_or(Bytes::ZERO, |array| self.seen(stage) + array * others.into())
    }

    /// The stage's largest task, if it has holders.
    fn holding<'a>(&'a self, stage: &StageRun<'a>, guess: Guess) -> Option<Holding<'a>> {
        let (settings, growth) = (&self.setup.settings, self.more_data(stage));
        Some(Holding { holds: stage.holders?, settings, guess, rows: f64::MAX, growth, has_largest_group: true })
    }

    /// What a logged stage's tasks share, grown with the data, or with a join that has become a broadcast.
    fn shared(&self, stage: &StageRun<'_>) -> Bytes {
        let Some(evidence) = stage.evidence else { return Bytes::ZERO };
        let logged = evidence.shared.unwrap_or_default().bytes().times(self.more_data(stage));
        let has_new_joins = self.setup.plan.joins.iter().any(|join| join.stage == stage.index && join.is_changed);
        logged + if has_new_joins { stage.outcome.broadcast_bytes } else { Bytes::ZERO }
    }

    /// How much more than the model gave it a task can hold in the stage's holders; `None` if a bound is open.
    fn above_likely(&self, stage: &StageRun<'_>) -> Option<Bytes> {
        let heap = |guess| self.holding(stage, guess).map_or(Bytes::ZERO, |task| task.heap());
        let most = Some(heap(Guess::MOST)).filter(|most| *most < Bytes::MAX / 2)?;
        // A scan that a changed join took in is not part of what the model gave that join's stage.
        Some(if stage.is_merged { most } else { most.saturating_sub(heap(Guess::LIKELY)) })
    }

    /// How many times as many of the stage's tasks share an executor. A race alone does not count.
    fn more_at_once(&self, stage: &StageRun<'_>) -> f64 {
        let Some(evidence) = stage.evidence else { return self.more_slots() };
        let seen = f64::from(stage.outcome.most_tasks_at_once) / evidence.tasks.0.max(1) as f64;
        let possible = self.more_slots() * self.more_tasks(stage).max(1.0) * self.fewer_executors();
        seen.min(possible).max(1.0)
    }
}

fn has_died(evidence: &HeapEvidence) -> bool {
    evidence.died == Some(true)
}
