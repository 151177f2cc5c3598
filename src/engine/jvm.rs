//! The memory that Spark does not manage: the rest of the heap, the collector, and the container.

use super::executor::Executor;
use crate::{
    Bytes,
    consumers::{Footprint, Stride},
    fitted::{self, Pauses},
    holders::{Holding, group, python::Worker, reading, rows, writing},
    layout::Layout,
    memory::MemoryMode,
    outcome::Holder,
    scenario::{format::Cluster, model::CompiledStage},
    settings::{Collector, Master, Settings},
};

/// What tasks hold outside Spark's pools.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Unmanaged {
    pub user_objects: Bytes,
    pub key_buffers: Bytes,
    pub file_writers: Bytes,
    pub spill_readers: Bytes,
    pub reading: Bytes,
    pub large_rows: Bytes,
    pub open_columns: Bytes,
    /// These two are outside the heap.
    pub direct: Bytes,
    pub python: Bytes,
}

impl Unmanaged {
    /// What a task holds from start to end.
    pub fn of_task(stage: &CompiledStage, task: &Holding<'_>, worker: Worker) -> Self {
        Self {
            user_objects: stage.user_memory,
            key_buffers: group::heap(task),
            reading: reading::heap(task),
            large_rows: rows::heap(task),
            open_columns: writing::heap(task),
            direct: worker.arrow_buffers,
            python: worker.resident,
            ..Self::default()
        }
    }

    /// Takes one task's `old` holdings out of this sum, and puts its `new` ones in.
    fn replace(&mut self, old: Self, new: Self) {
        let swap = |field: fn(&Self) -> Bytes| field(self).saturating_sub(field(&old)) + field(&new);
        *self = Self {
            user_objects: swap(|it| it.user_objects),
            key_buffers: swap(|it| it.key_buffers),
            file_writers: swap(|it| it.file_writers),
            spill_readers: swap(|it| it.spill_readers),
            reading: swap(|it| it.reading),
            large_rows: swap(|it| it.large_rows),
            open_columns: swap(|it| it.open_columns),
            direct: swap(|it| it.direct),
            python: swap(|it| it.python),
        };
    }
}

/// The constants of one executor's JVM and container.
pub struct Jvm {
    /// The part of the heap that is resident.
    heap: Bytes,
    /// `Runtime.maxMemory`
    pub usable: Bytes,
    /// The live data at which the heap is exhausted.
    pub capacity: Bytes,
    per_usable_byte: f64,
    /// The live data from which on the collector thrashes, and the most that tasks take ahead of their rows.
    knee: Bytes,
    strides: Bytes,
    user_objects: Bytes,
    pauses: &'static Pauses,
    native: Bytes,
    pub container: Bytes,
    /// The resident memory at which the container is killed.
    pub kill_at: Bytes,
    /// Each Python worker's address space.
    pub python_limit: Bytes,
    spill_reader: (Bytes, Bytes),
    most_fetched: Bytes,
    /// Whether local files count against the container.
    has_tmpfs: bool,
}

impl Jvm {
    pub fn new(settings: &Settings, layout: &Layout, cluster: &Cluster) -> Self {
        // `spark.testing.memory` changes what Spark believes, not the heap.
        let usable =
            if settings.testing_memory.is_some() { layout.heap.max(layout.max_memory) } else { layout.max_memory };
        let tolerance =
            cluster.kill_at.unwrap_or(if settings.master == Master::Yarn { fitted::YARN_KILL_AT } else { 1.0 });
        let pauses = match settings.collector {
            Collector::G1 => &fitted::G1_PAUSES,
            Collector::Parallel | Collector::Serial | Collector::Cms => &fitted::GENERATIONAL_PAUSES,
            Collector::Z | Collector::Shenandoah => &fitted::CONCURRENT_PAUSES,
        };
        let buffer = settings.spill_reader_buffer;
        Self {
            heap: layout.heap.times(fitted::HEAP_RESIDENT),
            usable,
            capacity: usable.times(1.0 - pauses.slack),
            per_usable_byte: 1.0 / usable.0.max(1) as f64,
            knee: usable.times(pauses.knee),
            strides: usable.times(fitted::STRIDE),
            user_objects: cluster.user_memory.unwrap_or_default().bytes(),
            pauses,
            native: fitted::JVM_NATIVE
                + layout.heap.times(fitted::COLLECTOR_NATIVE)
                + cluster.native_memory.unwrap_or_default().bytes(),
            container: layout.container_limit.unwrap_or(Bytes::MAX),
            kill_at: layout.container_limit.map_or(Bytes::MAX, |limit| limit.times(tolerance)),
            python_limit: settings.python_limit().unwrap_or(Bytes::MAX),
            // `UnsafeSorterSpillReader` has a record array and a direct buffer, and two more to read ahead.
            spill_reader: (Bytes::mib(1) + buffer * if settings.spill_read_ahead { 2 } else { 0 }, buffer),
            most_fetched: settings.max_size_in_flight.times(fitted::FETCH_SHARE),
            has_tmpfs: settings.local_dirs_in_memory && settings.master == Master::Kubernetes,
        }
    }

    /// A task's holdings in a phase, besides those that it has throughout.
    pub fn unmanaged(&self, footprint: Footprint, throughout: Unmanaged) -> Unmanaged {
        Unmanaged {
            key_buffers: throughout.key_buffers + footprint.key_buffers,
            file_writers: footprint.file_writers,
            spill_readers: self.spill_reader.0 * footprint.spill_readers,
            direct: throughout.direct
                + self.spill_reader.1 * footprint.spill_readers
                + footprint.fetched.min(self.most_fetched),
            ..throughout
        }
    }

    /// Takes one task's `old` holdings out of its executor's, and puts its `new` ones in.
    #[inline]
    pub fn replace(&self, executor: &mut Executor, old: Unmanaged, new: Unmanaged) {
        if old != new {
            executor.unmanaged.replace(old, new);
            executor.outside_pools = self.outside_pools(&executor.unmanaged, executor.state);
        }
    }

    /// Gives an executor its streaming state, on the heap and outside it.
    pub fn load_state(&self, executor: &mut Executor, state: (Bytes, Bytes)) {
        executor.state = state;
        executor.outside_pools = self.outside_pools(&executor.unmanaged, state);
    }

    /// The heap and the container that are in use, apart from Spark's pools.
    pub fn outside_pools(&self, held: &Unmanaged, state: (Bytes, Bytes)) -> (Bytes, Bytes) {
        let sum = |parts: &[(Holder, Bytes)]| parts.iter().map(|(_, bytes)| *bytes).sum();
        (sum(&self.heap_parts(held, state.0)), sum(&self.container_parts(held, state.1)))
    }

    fn heap_parts(&self, held: &Unmanaged, state: Bytes) -> [(Holder, Bytes); 8] {
        [
            (Holder::Baseline, fitted::HEAP_BASELINE),
            (Holder::UserObjects, self.user_objects + held.user_objects),
            (Holder::KeyBuffers, held.key_buffers),
            (Holder::SpillReaders, held.spill_readers),
            (Holder::FileWriters, writing::within_pool(held.file_writers, self.usable) + held.open_columns),
            (Holder::ReadBuffers, held.reading),
            (Holder::LargeRows, held.large_rows),
            (Holder::State, state),
        ]
    }

    fn container_parts(&self, held: &Unmanaged, state: Bytes) -> [(Holder, Bytes); 5] {
        [
            (Holder::Heap, self.heap),
            (Holder::Native, self.native),
            (Holder::DirectBuffers, held.direct),
            (Holder::PythonWorkers, held.python),
            (Holder::State, state),
        ]
    }

    pub fn heap_holders(&self, executor: &Executor) -> Vec<(Holder, Bytes)> {
        let pools = executor.manager.pools(MemoryMode::OnHeap);
        let managed = [(Holder::Storage, pools.storage_used), (Holder::Execution, pools.execution_used)];
        [&self.heap_parts(&executor.unmanaged, executor.state.0)[..], &managed].concat()
    }

    pub fn container_holders(&self, executor: &Executor) -> Vec<(Holder, Bytes)> {
        [
            &self.container_parts(&executor.unmanaged, executor.state.1)[..],
            &[(Holder::OffHeap, executor.pooled(MemoryMode::OffHeap))],
            &if self.has_tmpfs { executor.disk.holders() } else { Vec::new() },
        ]
        .concat()
    }

    /// Memory that is taken early must not be what makes the collector thrash, or the heap run out.
    #[inline]
    pub fn stride(&self, executor: &Executor, slots: u32) -> Stride {
        Stride { most: self.strides.min(self.knee.saturating_sub(executor.live_heap())) / slots.into(), slots }
    }

    /// All that counts against an executor's container.
    #[inline]
    pub fn resident(&self, executor: &Executor) -> Bytes {
        let files = if self.has_tmpfs { executor.disk.used() } else { Bytes::ZERO };
        executor.outside_pools.1 + executor.pooled(MemoryMode::OffHeap) + files
    }

    /// Collector time over working time. Execution memory is mostly a few large arrays, which cost nothing to trace.
    #[inline]
    pub fn pause_share(&self, live: Bytes, execution: Bytes) -> f64 {
        let Pauses { base, objects, knee, thrash, .. } = *self.pauses;
        // A signed integer converts in one instruction.
        let fullness = |bytes: Bytes| bytes.0 as i64 as f64 * self.per_usable_byte;
        let excess = if fullness(live) > knee { (fullness(live) - knee) / (1.0 - knee) } else { 0.0 };
        base + objects * fullness(live.saturating_sub(execution)) + thrash * excess * excess
    }
}
