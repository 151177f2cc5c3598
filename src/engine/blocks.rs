//! `BlockManagerMaster`: which executors have each cached block, in memory or on disk.

use smallvec::SmallVec;

use super::{executor::Life, world::World};
use crate::{
    Bytes, Time,
    consumers::{BlockSpec, Placement},
    fitted, limits,
    memory::{BlockId, MemoryMode, Put, StoredBlock},
    outcome::EvictionRecord,
    plan::{Pipeline, Planner},
    scenario::{
        format::{Records, StorageLevel},
        model::{Application, DataId, Step},
    },
};

/// One executor's copy of a block.
#[derive(Clone, Copy, Debug)]
pub struct BlockCopy {
    pub executor: u32,
    pub on_disk: bool,
    /// Whether the driver believes that it is in memory. It does not hear of a promotion from disk.
    pub reported_in_memory: bool,
}

#[derive(Clone, Default)]
struct Partition {
    copies: SmallVec<[BlockCopy; 2]>,
    was_computed: bool,
}

pub struct Blocks(Vec<Vec<Partition>>);

impl Blocks {
    pub fn new(app: &Application) -> Self {
        Self(vec![Vec::new(); app.data.len()])
    }

    /// How a partition is stored, and its serialized size.
    pub fn describe(app: &Application, planner: &Planner<'_>, id: DataId, partition: u32) -> (BlockSpec, Bytes) {
        let (data, row) = (&app.data[id], planner.cached_row(id));
        let level = data.cache.map_or(StorageLevel::NONE, |cache| cache.level);
        let rows = planner.scanned(id).parts[partition as usize].rows;
        let spec = BlockSpec {
            id: BlockId::Rdd { rdd: id as u32, partition },
            mode: if level.off_heap { MemoryMode::OffHeap } else { MemoryMode::OnHeap },
            size: Bytes((rows * row.in_memory + 0.5) as u64),
            elements: (rows * row.elements - 1e-6).ceil(),
            estimate: if level.deserialized && data.records != Records::Rows { fitted::UNROLL_ESTIMATE } else { 1.0 },
            use_memory: level.memory,
            use_disk: level.disk,
            deserialized: level.deserialized,
        };
        (spec, Bytes((rows * row.serialized + 0.5) as u64))
    }

    pub fn copies(&self, data: DataId, partition: u32) -> &[BlockCopy] {
        self.0[data].get(partition as usize).map_or(&[], |partition| &partition.copies)
    }

    /// The executor's own copy, or else any.
    pub fn nearest(&self, data: DataId, partition: u32, executor: u32) -> Option<BlockCopy> {
        let copies = self.copies(data, partition);
        copies.iter().find(|copy| copy.executor == executor).or(copies.first()).copied()
    }

    fn partition(&mut self, data: DataId, partition: u32) -> &mut Partition {
        let partitions = &mut self.0[data];
        if partitions.len() <= partition as usize {
            partitions.resize_with(partition as usize + 1, Partition::default);
        }
        &mut partitions[partition as usize]
    }
}

impl World<'_> {
    fn describe(&self, data: DataId, partition: u32) -> (BlockSpec, Bytes) {
        Blocks::describe(self.app, &self.planner, data, partition)
    }

    /// The dataset whose blocks decide where a stage's tasks prefer to run: the nearest that has any.
    pub fn first_cached_input(&self, pipeline: &Pipeline<'_>) -> Option<DataId> {
        let scanned = |step: &Step| if let Step::Scan(data) = step { Some(*data) } else { None };
        let mut candidates: Vec<_> = pipeline.steps.iter().filter_map(|planned| scanned(planned.step)).collect();
        for at in 0..limits::LINEAGE.most as usize {
            let data = *candidates.get(at)?;
            if !self.blocks.0[data].is_empty() {
                return Some(data);
            }
            candidates.extend(self.app.data[data].recipe.iter().filter_map(scanned));
        }
        None
    }

    /// Takes note of a block that a task has computed, copies it to peers, and gives the time that this takes.
    pub fn store(&mut self, task: u32, placement: Placement) -> Time {
        let (Placement::Memory(block) | Placement::Disk(block) | Placement::Nowhere(block)) = placement;
        let BlockId::Rdd { rdd, partition } = block else { return Time::ZERO };
        let (data, stage, executor) = (rdd as usize, self.tasks[task].stage, self.tasks[task].executor);
        let figures = &mut self.tally.stages[stage];
        figures.recomputed_blocks +=
            u64::from(std::mem::replace(&mut self.blocks.partition(data, partition).was_computed, true));
        let wants_memory = self.app.data[data].cache.is_some_and(|cache| cache.level.memory);
        figures.refused_blocks += u64::from(wants_memory && placement != Placement::Memory(block));
        if placement == Placement::Nowhere(block) {
            return Time::ZERO;
        }
        let time = self.add_copy(data, partition, executor, placement == Placement::Memory(block));
        time + self.replicate(data, partition, stage)
    }

    fn add_copy(&mut self, data: DataId, partition: u32, executor: u32, in_memory: bool) -> Time {
        let copies = &mut self.blocks.partition(data, partition).copies;
        if copies.iter().any(|copy| copy.executor == executor) {
            return Time::ZERO;
        }
        copies.push(BlockCopy { executor, on_disk: !in_memory, reported_in_memory: in_memory });
        self.executors[executor].blocks += 1;
        if in_memory { Time::ZERO } else { self.write_block(data, partition, executor) }
    }

    fn write_block(&mut self, data: DataId, partition: u32, executor: u32) -> Time {
        let (spec, serialized) = self.describe(data, partition);
        let disk = &mut self.executors[executor].disk;
        disk.blocks += serialized;
        disk.written_blocks.push(spec.id);
        let written = disk.serve(self.now, self.setup.disk_time(serialized)) - self.now;
        written.max(Time::from_secs(serialized.0 as f64 * fitted::SERIALIZE_SECONDS_PER_BYTE))
    }

    /// `RandomBlockReplicationPolicy`. Each peer stores its copy under its own limits.
    fn replicate(&mut self, data: DataId, partition: u32, stage: usize) -> Time {
        let wanted = self.app.data[data].cache.map_or(1, |cache| cache.level.replication);
        let mut time = Time::ZERO;
        for _ in self.blocks.copies(data, partition).len()..wanted.into() {
            let (first, count) = (self.placement.below(self.executors.len()) as u32, self.executors.next_id());
            let is_peer = |id: &u32| {
                self.executors[*id].life == Life::Alive
                    && self.blocks.copies(data, partition).iter().all(|copy| copy.executor != *id)
            };
            let Some(peer) = (first..count).chain(0..first).find(is_peer) else { break };
            let (spec, _) = self.describe(data, partition);
            let in_memory = spec.use_memory
                && self.executors[peer].manager.put_block(spec.id, spec.mode, spec.size) != Put::Refused;
            time += self.settle_evictions(stage, peer);
            if in_memory || spec.use_disk {
                time += self.add_copy(data, partition, peer, in_memory);
            }
        }
        time
    }

    /// Deals with the blocks that a task's last requests evicted, and gives the time to write them out.
    #[inline(always)]
    pub fn handle_evictions(&mut self, task: u32, executor: u32) -> Time {
        if !self.executors[executor].manager.has_evicted() {
            return Time::ZERO;
        }
        self.settle_evictions(self.tasks[task].stage, executor)
    }

    fn settle_evictions(&mut self, stage: usize, executor: u32) -> Time {
        let evicted: SmallVec<[_; 4]> = self.executors[executor].manager.drain_evicted().collect();
        evicted.into_iter().map(|block| self.evict(block, stage, executor)).sum()
    }

    fn evict(&mut self, StoredBlock { block, size, .. }: StoredBlock, stage: usize, executor: u32) -> Time {
        let mut record = EvictionRecord {
            at: self.now,
            stage: stage as u32,
            executor,
            dataset: 0,
            partition: None,
            size,
            to_disk: true,
        };
        let mut time = Time::ZERO;
        match block {
            BlockId::Broadcast(id) => match super::broadcast::dataset_of(id) {
                Some(data) => record.dataset = data,
                None => return time,
            },
            BlockId::Rdd { rdd, partition } => {
                let data = rdd as usize;
                let to_disk = self.app.data[data].cache.is_some_and(|cache| cache.level.disk);
                (record.dataset, record.partition, record.to_disk) = (rdd, Some(partition), to_disk);
                let figures = &mut self.tally.stages[stage];
                (figures.evicted_blocks, figures.evicted_bytes) =
                    (figures.evicted_blocks + 1, figures.evicted_bytes + size);
                let copies = &mut self.blocks.partition(data, partition).copies;
                match copies.iter().position(|copy| copy.executor == executor) {
                    Some(at) if to_disk => {
                        copies[at].reported_in_memory = false;
                        if !std::mem::replace(&mut copies[at].on_disk, true) {
                            time = self.write_block(data, partition, executor);
                        }
                    }
                    Some(at) => {
                        copies.remove(at);
                        self.executors[executor].blocks -= 1;
                    }
                    None => {}
                }
            }
        }
        if let Some(recorder) = &mut self.recorder {
            recorder.eviction(record);
        }
        time
    }

    /// Drops a dataset's blocks, and its copies as a broadcast.
    pub fn unpersist(&mut self, data: DataId) {
        self.drop_broadcast(data);
        for (partition, state) in (0..).zip(std::mem::take(&mut self.blocks.0[data])) {
            for copy in state.copies {
                let (spec, serialized) = self.describe(data, partition);
                let host = &mut self.executors[copy.executor];
                // A block that another job's task is reading stays until it is evicted.
                host.manager.remove_block(spec.id);
                host.blocks -= 1;
                host.disk.blocks = host.disk.blocks.saturating_sub(if copy.on_disk { serialized } else { Bytes::ZERO });
            }
        }
    }

    /// Forgets the blocks of an executor that is gone, and copies anew those that have a replica left.
    pub fn forget_blocks(&mut self, executor: u32) {
        let host = &mut self.executors[executor];
        host.blocks = 0;
        let mut held = std::mem::take(&mut host.disk.written_blocks);
        held.extend(host.manager.blocks().map(|stored| stored.block));
        held.sort_unstable();
        for block in held {
            let BlockId::Rdd { rdd, partition } = block else { continue };
            let Some(state) = self.blocks.0[rdd as usize].get_mut(partition as usize) else { continue };
            let before = state.copies.len();
            state.copies.retain(|copy| copy.executor != executor);
            if (1..before).contains(&state.copies.len()) && self.setup.settings.proactive_replication {
                self.replicate(rdd as usize, partition, self.tally.latest_stage);
            }
        }
    }

    /// The bytes in memory and on disk, as the Storage tab shows them.
    pub fn cached_bytes(&self) -> (Bytes, Bytes) {
        let (mut memory, mut disk) = (Bytes::ZERO, Bytes::ZERO);
        for (data, partitions) in self.blocks.0.iter().enumerate() {
            for (partition, state) in (0..).zip(partitions).filter(|(_, state)| !state.copies.is_empty()) {
                let (spec, serialized) = self.describe(data, partition);
                memory += spec.size * state.copies.iter().filter(|copy| copy.reported_in_memory).count() as u64;
                disk += serialized * state.copies.iter().filter(|copy| copy.on_disk).count() as u64;
            }
        }
        (memory, disk)
    }
}
