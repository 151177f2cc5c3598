//! What runs prove about the memory that the model cannot see. One that passed in less is proof, and one that died is
//! a floor.

use rustc_hash::FxHashMap;

use super::{hash, lineage::Outline, run::Model};
use crate::{
    Bytes,
    fitted::ROOM_TOLERANCE,
    scenario::{
        format::{Count, Evidence, Floor, HeapEvidence, Ledger, Proof, Room, Size, Unseen},
        job::Job,
    },
};

/// Code and data drift, so a proof is dropped after so many further runs, and a floor after so many.
const PROOF_RUNS: u64 = 30;
pub const FLOOR_RUNS: u64 = 90;
/// After a death the memory is doubled. Once a run has passed in more, this much above the floor will do.
const BACK_OFF: f64 = 2.0;
const CLEARANCE: f64 = 1.25;

/// The memory of one kind that a run had, or shows to be enough.
fn room(evidence: &Evidence, kind: Room) -> Option<f64> {
    let room = match kind {
        Room::Heap => evidence.heap,
        Room::Pool => evidence.task_share,
        Room::Overhead => evidence.overhead,
        Room::Python => evidence.python,
        Room::Driver => evidence.driver,
        Room::ResultSize => evidence.max_result_size,
    };
    room.map(f64::from).filter(|room| *room > 0.0)
}

/// A hash of a run's settings.
pub fn settings(job: &Job) -> String {
    format!("{:08x}", job.conf.shown().fold(0, |sum, (key, value)| hash(hash(sum, key), &value)))
}

fn whole_mib(bytes: f64) -> Size {
    Bytes::mib((bytes / Bytes::mib(1).0 as f64).ceil() as u64).into()
}

impl Ledger {
    /// Counts one more run against every proof and floor.
    pub(super) fn age(&mut self) {
        self.proofs.iter_mut().for_each(|proof| proof.age.0 += 1);
        self.floors.iter_mut().for_each(|floor| floor.age.0 += 1);
        self.proofs.retain(|proof| proof.age.0 <= PROOF_RUNS);
        self.floors.retain(|floor| floor.age.0 <= FLOOR_RUNS);
    }

    /// Takes in a run that ran out of memory `age` runs ago. `was_foreseen` if the model fails there too.
    pub(super) fn add_death(&mut self, log: &str, run: &Model, input: f64, age: u64, was_foreseen: bool) {
        let evidence = &run.head.evidence;
        let sometimes = run.head.observed.as_ref().is_some_and(|run| !run.failed && !run.lower_bound).then_some(true);
        // With no other cause, an operator was refused memory.
        let unnamed = (evidence.ran_out_of.is_empty() && !was_foreseen).then_some(Room::Pool);
        for kind in evidence.ran_out_of.iter().copied().chain(unnamed) {
            let Some(had) = room(evidence, kind) else { continue };
            let passed = self.proofs.iter().filter(|proof| proof.input.0 >= input * ROOM_TOLERANCE);
            let passed: Vec<_> = passed.filter_map(|proof| room(&proof.evidence, kind)).collect();
            let enough = passed.iter().copied().filter(|room| *room > had).fold(had * BACK_OFF, f64::min);
            // Earlier runs that passed in as little no longer prove anything.
            self.proofs.retain(|proof| room(&proof.evidence, kind).is_none_or(|room| room > had));
            self.floors
                .retain(|floor| floor.kind != kind || floor.had.0 > had || floor.input.0 < input * ROOM_TOLERANCE);
            self.floors.push(Floor {
                log: log.to_owned(),
                kind,
                had: Size(had),
                wanted: whole_mib(enough.max(had * CLEARANCE)),
                slots: evidence.slots.unwrap_or_default(),
                input: Size(input),
                scale: 1.0,
                sometimes,
                settings: settings(&run.job),
                age: Count(age),
            });
        }
    }

    /// Takes in a run that passed `age` runs ago.
    pub(super) fn add_pass(&mut self, log: &str, run: &Model, outline: &Outline, input: f64, age: u64) {
        let (evidence, settings) = (&run.head.evidence, settings(&run.job));
        self.floors.retain_mut(|floor| {
            let is_as_large = input >= floor.input.0 * ROOM_TOLERANCE;
            let Some(room) = room(evidence, floor.kind).filter(|_| is_as_large && age <= floor.age.0) else {
                return true;
            };
            if room > floor.had.0 {
                floor.wanted = whole_mib(floor.had.0 * CLEARANCE);
            } else if settings == floor.settings {
                floor.sometimes = Some(true);
            }
            // If it passed in as little under other settings, those were the fix.
            room > floor.had.0 || settings == floor.settings
        });
        let is_belied = |floor: &Floor| room(evidence, floor.kind).is_some_and(|room| room <= floor.had.0);
        if evidence.heap.is_none() || age > PROOF_RUNS || age > 0 && self.floors.iter().any(is_belied) {
            return;
        }
        let of_stage = |id| Some((outline.exact_key(&run.job, id), run.job[id].evidence.clone()?));
        let stages = run.job.stage_ids().filter_map(of_stage).collect();
        let (log, evidence) = (log.to_owned(), evidence.clone());
        self.proofs.insert(0, Proof { log, input: Size(input), age: Count(age), evidence, stages });
        // Only the least of each kind is worth keeping, as it stands for the latest input.
        let latest = self.runs.last().map_or(input, |run| run.input.0);
        let least = [Room::Heap, Room::Overhead, Room::Driver].map(|kind| {
            let needed = |proof: &Proof| Some(room(&proof.evidence, kind)? * (latest / proof.input.0).max(1.0));
            let all = self.proofs.iter().enumerate().filter_map(|(index, proof)| Some((index, needed(proof)?)));
            all.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(index, _)| index)
        });
        let mut indexes = 0..;
        self.proofs.retain(|_| least.contains(&indexes.next()));
    }
}

/// Lowers what a job that is stated for `input` bytes is known to need to what `proof` shows. Says whether it did.
pub fn apply(proof: &Proof, model: &mut Model, outline: &Outline, input: f64) -> bool {
    let (ours, theirs) = (&mut model.head.evidence, &proof.evidence);
    let more = |now: Option<Count>, then: Option<Count>| Some(now?.0 as f64 / then?.0.max(1) as f64);
    let data = input / proof.input.0.max(1.0);
    let fewer_executors = more(theirs.executors, ours.executors).unwrap_or(1.0);
    if !ours.ran_out_of.is_empty() {
        return false;
    }
    let mut is_lowered = false;
    if data * ROOM_TOLERANCE <= 1.0
        && ours.slots.map(|it| it.0) <= theirs.slots.map(|it| it.0)
        && fewer_executors <= 1.0
    {
        let before = ours.clone();
        let is_less = |now: Option<Size>, then: Option<Size>| now.zip(then).is_some_and(|(now, then)| then.0 < now.0);
        if is_less(ours.heap, theirs.heap) {
            (ours.heap, ours.unified) = (theirs.heap, theirs.unified);
        }
        for (now, then) in [
            (&mut ours.task_share, theirs.task_share),
            (&mut ours.overhead, theirs.overhead),
            (&mut ours.driver, theirs.driver),
        ] {
            *now = if is_less(*now, then) { then } else { *now };
        }
        is_lowered = *ours != before;
    }
    let stages: FxHashMap<_, _> = proof.stages.iter().map(|(key, evidence)| (key, evidence)).collect();
    for id in model.job.stage_ids() {
        let then = stages.get(&outline.exact_key(&model.job, id));
        let Some((now, then)) = model.job[id].evidence.as_mut().zip(then).filter(|(now, then)| now.holds == then.holds)
        else {
            continue;
        };
        let rows = more(now.rows, then.rows).unwrap_or(data);
        let growth = match now.holds {
            Some(Unseen::Buffers) => 1.0,
            Some(Unseen::State) => rows.max(1.0) * fewer_executors.max(1.0),
            _ => rows.max(rows / more(now.all_tasks, then.all_tasks).unwrap_or(1.0)).max(1.0),
        };
        let added = |size: fn(&HeapEvidence) -> Option<Size>| {
            (size(now).unwrap_or_default().0 - size(then).unwrap_or_default().0).max(0.0)
        };
        let at_once = more(Some(now.tasks), Some(then.tasks)).unwrap_or(1.0).max(1.0);
        let enough = whole_mib(then.heap.0 * growth * at_once + added(|it| it.seen).max(added(|it| it.shared)));
        if enough.0 < now.heap.0 {
            is_lowered |= enough.0 < now.heap.0 * ROOM_TOLERANCE;
            now.heap = enough;
        }
    }
    is_lowered
}
