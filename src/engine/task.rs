//! One attempt of a task. Its program is the `Execution` of the same number.

use super::{jvm::Unmanaged, queue::Ticket};
use crate::{
    Bytes, Time,
    consumers::Execution,
    memory::{MemoryManager, TaskId},
    outcome::FailureKind,
};

#[derive(Default)]
pub struct TaskAttempt {
    /// Its one pending event. Ending the attempt voids that, so nothing is taken out of the queue.
    pub ticket: Ticket,
    pub node: u32,
    pub stage: usize,
    pub pool: u32,
    pub index: u32,
    pub executor: u32,
    pub launch: Time,
    /// Multiplies its working time.
    pub pace: f64,
    /// Whether its executor had run the stage's code before.
    pub began_warm: bool,
    /// Whether it may take several pages at once.
    pub strides: bool,
    /// How long it stands still at its next event, while its slot is booked for others.
    pub held_for: Time,
    /// None until its code is loaded and its first phase begins.
    pub phase_start: Option<Time>,
    pub waiting_since: Option<Time>,
    /// What it holds outside Spark's pools now, and what it does in every phase.
    pub unmanaged: Unmanaged,
    pub throughout: Unmanaged,
    /// A limit that it is bound to pass, and the size with which it does.
    pub fails_of: Option<(FailureKind, Bytes)>,
    /// Whether it has been refused memory that it needs, and keeps what it has until its error is reported.
    pub is_unwinding: bool,
    pub map_output: Bytes,
    pub spill_files: Bytes,

    pub gc_time: Time,
    pub waits: u64,
    pub waited: Time,
    /// What its spills have lost to code that is not yet compiled.
    pub cold_spilling: Time,
    pub spills: u64,
    pub memory_spill: Bytes,
    pub disk_spill: Bytes,
    /// These are kept only for a recording.
    pub rows: u64,
    pub need: Option<Bytes>,
    pub cap: Bytes,
    pub cap_is_final: bool,
}

impl TaskAttempt {
    /// Moves its whole life later, to make room for another task before it.
    #[inline]
    pub fn hold(&mut self, time: Time) {
        self.held_for += time;
        self.launch += time;
    }

    /// Begins to stand still, and gives for how long.
    pub fn stand_still(&mut self) -> Time {
        let time = std::mem::take(&mut self.held_for);
        [&mut self.phase_start, &mut self.waiting_since].into_iter().flatten().for_each(|since| *since += time);
        time
    }

    /// Follows its cap while its memory grows, until it is first refused.
    pub fn note_cap(&mut self, id: TaskId, execution: &Execution, manager: &MemoryManager) {
        if self.cap_is_final {
            return;
        }
        if let Some(shortage) = execution.shortage {
            self.cap = shortage.cap;
            self.cap_is_final = true;
            return;
        }
        let share = manager.share(id, execution.mode());
        if !share.held.is_zero() && (self.cap.is_zero() || share.held >= execution.peak()) {
            self.cap = share.cap;
        }
    }
}
