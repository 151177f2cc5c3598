//! `TorrentBroadcast`: each executor stores a broadcast twice, as compressed pieces and as the value.

use super::world::World;
use crate::{
    Bytes, fitted,
    memory::{BlockId, MemoryMode, Put, Removal, TaskId},
    operators::Build,
    outcome::FailureKind,
    plan::StagePlan,
    scenario::{
        format::JoinKey,
        model::{DataId, Step},
    },
};

/// The limits of `BroadcastExchangeExec`.
const LARGEST_RELATION: Bytes = Bytes::gib(8);
const MOST_ROWS: f64 = 512e6;
const TASK_BINARIES: u32 = u32::MAX;

#[derive(Clone, Default)]
pub struct Broadcast {
    /// The bytes of its value and of its pieces, once they are known.
    sizes: Option<[Bytes; 2]>,
    /// The bytes of its rows, if it is a `LongHashedRelation`, which keeps them in one array.
    page: Option<Bytes>,
    /// The executors that have fetched it.
    holders: Vec<u32>,
}

fn blocks_of(data: DataId) -> [BlockId; 2] {
    [0, 1].map(|part| BlockId::Broadcast(2 * data.0 + part))
}

pub fn dataset_of(block: u32) -> Option<u32> {
    (block != TASK_BINARIES).then_some(block / 2)
}

impl World<'_> {
    /// Sizes the broadcasts of a stage and of its inputs' recipes. False if the driver cannot build them or serve the stage, which ends the job.
    pub fn size_broadcasts(&mut self, plan: &StagePlan<'_>) -> bool {
        let (pipeline, stage, mut built) = (&plan.pipeline, plan.stage.counted_in, Vec::new());
        let mut steps: Vec<&Step> = pipeline.steps.iter().map(|planned| planned.step).collect();
        while let Some(step) = steps.pop() {
            match *step {
                Step::Scan(data) if self.broadcasts[data].sizes.is_none() && !self.app.data[data].recipe.is_empty() => {
                    // An empty size marks a recipe as seen; a broadcast of it below replaces that.
                    self.broadcasts[data].sizes = Some([Bytes::ZERO; 2]);
                    steps.extend(&self.app.data[data].recipe);
                }
                Step::Broadcast { data, relation, .. } => {
                    let sizes = self.broadcast_sizes(data, relation);
                    self.broadcasts[data].sizes = Some(sizes);
                    let rows = Bytes(self.planner.scanned(data).flow.bytes() as u64).min(sizes[0]);
                    self.broadcasts[data].page = relation.filter(|it| it.key == JoinKey::Long).map(|_| rows);
                    built.extend(relation.map(|_| sizes));
                    if relation.is_some() && sizes[0] >= LARGEST_RELATION {
                        self.tally.count_failure(FailureKind::BroadcastTooLarge, Some(stage), 0, self.now).limit =
                            LARGEST_RELATION;
                        self.tally.abort(FailureKind::BroadcastTooLarge, Some(stage));
                        return false;
                    }
                }
                _ => {}
            }
        }
        self.driver_has_room(plan, &built)
    }

    fn broadcast_sizes(&self, data: DataId, relation: Option<Build>) -> [Bytes; 2] {
        let (setup, flow) = (self.setup, self.planner.scanned(data).flow);
        let stated = self.app.data[data].broadcast_size.map(|size| Bytes((size * flow.scale) as u64));
        let size = |relation: Build, rows| relation.relation(rows, flow).broadcast_size(&setup.layout, &setup.settings);
        let value = match (relation, stated) {
            (None, stated) => stated.unwrap_or(Bytes(flow.bytes() as u64)),
            (Some(relation), Some(stated)) => stated + size(relation, 1.0),
            (Some(_), None) if flow.rows >= MOST_ROWS || flow.bytes() >= LARGEST_RELATION.0 as f64 => Bytes::MAX,
            (Some(relation), None) => size(relation, flow.rows),
        };
        [value, Bytes((flow.rows * flow.packed_row()) as u64).min(value)]
    }

    /// From 4.0 a relation on a long key is read into one page from the heap, which must find that much in one piece beside the
    /// relation itself. Spark reports that as "Unable to acquire". Gives what a relation that cannot be read takes.
    pub fn unreadable_broadcast(&self, executor: u32) -> Option<Bytes> {
        let host = &self.executors[executor];
        let free = self.setup.jvm.capacity.saturating_sub(host.outside_pools.0);
        let is_new = |data: &&DataId| !self.broadcasts[**data].holders.contains(&executor);
        let room = fitted::holders::RELATION_ROOM.at(self.setup.holders);
        let takes = |data: &DataId| {
            let Broadcast { sizes, page, .. } = self.broadcasts[*data];
            sizes.zip(page).map(|([value, pieces], page)| value + pieces + page.times(room))
        };
        let used = self.broadcasts_used.iter().filter(|_| self.setup.settings.version.at_least(4, 0));
        used.filter(|data| takes(data) > Some(free)).find(is_new).and_then(takes)
    }

    /// A stage's first task on an executor reads its broadcasts and locks them. Later ones find the values in a
    /// weak cache, and touch no block.
    pub fn fetch_broadcasts(&mut self, id: u32) {
        let (task, executor) = (TaskId(id), self.tasks[id].executor);
        let manager = &mut self.executors[executor].manager;
        let binaries = BlockId::Broadcast(TASK_BINARIES);
        if manager.get_block(binaries).is_none() {
            manager.put_block(binaries, MemoryMode::OnHeap, fitted::TASK_BINARIES);
        }
        for data in &self.broadcasts_used {
            let ([value, pieces], [size, packed]) =
                (blocks_of(*data), self.broadcasts[*data].sizes.unwrap_or_default());
            if manager.get_block(value).is_none() {
                self.broadcasts[*data].holders.push(executor);
                manager.put_block(pieces, MemoryMode::OnHeap, packed);
                // The value is unrolled as one element.
                let reservation = size.times(self.setup.settings.unroll_growth_factor);
                let stored = manager.reserve_unroll(task, value, MemoryMode::OnHeap, reservation)
                    && manager.store_unrolled(task, value, MemoryMode::OnHeap, reservation, size) != Put::Refused;
                if !stored {
                    // It is on the heap all the same.
                    self.tasks[id].throughout.user_objects += size;
                }
            }
            manager.lock(task, value);
        }
        self.handle_evictions(id, executor);
    }

    pub fn drop_broadcast(&mut self, data: DataId) {
        let broadcast = &mut self.broadcasts[data];
        if broadcast.sizes.is_some_and(|[value, _]| !value.is_zero()) {
            // A copy that a task is reading stays.
            broadcast.holders.retain(|executor| {
                let manager = &mut self.executors[*executor].manager;
                blocks_of(data).map(|block| manager.remove_block(block)).contains(&Removal::Locked)
            });
        }
    }
}
