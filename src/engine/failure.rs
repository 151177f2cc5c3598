//! The ways in which a task runs out of room, and the record of who held it.

use std::cmp::Reverse;

use super::{executor::Life, queue::Event, world::World};
use crate::{
    Bytes, Result, fitted,
    holders::group,
    outcome::{FailureKind, Holder},
};

impl World<'_> {
    /// Fails a task that passes a limit of its own, with something of this size.
    pub fn pass_limit(&mut self, id: u32, kind: FailureKind, size: Bytes) -> Result<()> {
        let jvm = &self.setup.jvm;
        let (limit, holders) = match kind {
            FailureKind::RowTooLarge => (group::LARGEST_ROW, vec![(Holder::KeyBuffers, size)]),
            FailureKind::PythonMemoryError => (jvm.python_limit, vec![(Holder::PythonWorkers, size)]),
            _ => (
                jvm.usable,
                [jvm.heap_holders(&self.executors[self.tasks[id].executor]), vec![(Holder::Broadcasts, size)]].concat(),
            ),
        };
        self.note_failure(id, kind, limit, holders);
        self.fail(id, kind)
    }

    /// The task has filled its executor's heap, or else its container. The executor dies a little later.
    #[cold]
    pub fn doom(&mut self, id: u32, is_heap: bool) {
        let (executor, jvm) = (self.tasks[id].executor, &self.setup.jvm);
        let host = &mut self.executors[executor];
        let (kind, limit, holders) = if is_heap {
            (FailureKind::JavaHeapSpace, jvm.usable, jvm.heap_holders(host))
        } else {
            (FailureKind::ContainerKilled, jvm.container, jvm.container_holders(host))
        };
        host.life = Life::Doomed(kind);
        if is_heap {
            self.tally.stages[self.tasks[id].stage].gc_time += fitted::DEATH_THROES * host.running.len() as u64;
        }
        self.review_slots(executor);
        self.note_failure(id, kind, limit, holders);
        self.queue.push(self.now + fitted::DEATH_THROES, Event::Die, executor);
    }

    pub fn run_out_of_memory(&mut self, id: u32) -> Result<()> {
        let shortage = self.executions[id].shortage.unwrap_or_default();
        let holders =
            vec![(Holder::Execution, shortage.held + shortage.held_by_others), (Holder::Storage, shortage.storage)];
        self.note_failure(id, FailureKind::UnableToAcquireMemory, shortage.cap, holders);
        self.tasks[id].is_unwinding = true;
        self.schedule(id, self.now + fitted::UNWINDING);
        Ok(())
    }

    /// Whether the task's executor has disk for all that is on it. If not, the failure is noted.
    pub fn disk_has_room(&mut self, id: u32) -> bool {
        let disk = &self.executors[self.tasks[id].executor].disk;
        let (used, limit) = (disk.used(), self.setup.local_disk);
        self.tally.totals.peak_local_disk_bytes = self.tally.totals.peak_local_disk_bytes.max(used);
        if used > limit {
            self.note_failure(id, FailureKind::NoSpaceLeft, limit, disk.holders());
        }
        used <= limit
    }

    #[cold]
    fn note_failure(&mut self, id: u32, kind: FailureKind, limit: Bytes, holders: Vec<(Holder, Bytes)>) {
        let task = &self.tasks[id];
        let failure = self.tally.count_failure(kind, Some(task.stage), task.executor, self.now);
        if failure.count == 1 {
            failure.limit = limit;
            failure.shortage = self.executions[id].shortage.filter(|_| kind == FailureKind::UnableToAcquireMemory);
            failure.holders = holders.into_iter().filter(|(_, bytes)| !bytes.is_zero()).collect();
            failure.holders.sort_by_key(|(_, bytes)| Reverse(*bytes));
        }
    }
}
