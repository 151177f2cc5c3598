//! Whether cached data fitted.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::{
    Bytes,
    eventlog::{Block, Observed, Rdd, Task},
};

/// What makes Spark log cached blocks, from 2.3 on.
pub const BLOCK_SETTING: &str = "spark.eventLog.logBlockUpdates.enabled=true";

/// An RDD or DataFrame that was marked for caching.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CachedRdd {
    /// Spark's id.
    pub rdd: u32,
    /// The operation and line that made it.
    pub call_site: Option<String>,
    /// Its storage level.
    pub level: String,
    /// How many partitions it has.
    pub partitions: u32,
    /// Whether it fitted. If that is unknown, so are the figures below.
    pub fit: CacheFit,
    /// Partitions that were ever in memory.
    pub partitions_in_memory: Option<usize>,
    /// The size of the blocks that were ever in memory.
    pub memory_bytes: Option<Bytes>,
    /// The size of the blocks that were ever on disk.
    pub disk_bytes: Option<Bytes>,
    /// How often one of its blocks was dropped from memory.
    pub evictions: Option<u64>,
}

/// Whether cached data fitted, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CacheFit {
    /// Blocks were evicted, or found no room in the first place.
    DidNotFit,
    /// The log holds no block updates.
    Unknown,
    /// Every block that was computed stayed where its level puts it.
    Fitted,
}

pub fn cached_rdds(observed: &Observed) -> Vec<CachedRdd> {
    let mut blocks = observed.blocks_by_rdd();

    // A block that finds no room is never announced, so count the tasks that should have stored one.
    let mut computed = FxHashMap::<u32, usize>::default();
    for stage in observed.stages.iter().filter(|stage| observed.logs_blocks && !stage.cached.is_empty()) {
        let done = stage.tasks.iter().filter(Task::succeeded).count().min(stage.task_count as usize);
        for (rdd, _) in &stage.cached {
            computed.entry(*rdd).and_modify(|most| *most = done.max(*most)).or_insert(done);
        }
    }

    let judged = observed.rdds.values().filter(|rdd| rdd.level.is_cached()).map(|rdd| {
        let own = observed.logs_blocks.then(|| blocks.remove(&rdd.id).unwrap_or_default());
        judge(rdd, own.as_deref(), computed.get(&rdd.id).copied().unwrap_or(0))
    });
    let mut rdds: Vec<_> = judged.collect();
    rdds.sort_by_key(|rdd| (rdd.fit, Reverse(rdd.memory_bytes)));
    rdds
}

fn judge(rdd: &Rdd, blocks: Option<&[&Block]>, computed: usize) -> CachedRdd {
    let in_memory = blocks.map(|blocks| {
        let stored = blocks.iter().filter(|block| !block.memory_size.is_zero());
        stored.map(|block| block.partition).collect::<FxHashSet<_>>().len()
    });
    let evictions = blocks.map(|blocks| blocks.iter().map(|block| u64::from(block.evictions)).sum());
    let expected = if rdd.level.memory { computed.min(rdd.partitions as usize) } else { 0 };
    CachedRdd {
        rdd: rdd.id,
        call_site: rdd.plain_call_site(),
        level: rdd.level.to_string(),
        partitions: rdd.partitions,
        fit: match in_memory {
            None => CacheFit::Unknown,
            Some(count) if count < expected || evictions != Some(0) => CacheFit::DidNotFit,
            Some(_) => CacheFit::Fitted,
        },
        partitions_in_memory: in_memory,
        memory_bytes: blocks.map(|blocks| blocks.iter().map(|block| block.memory_size).sum()),
        disk_bytes: blocks.map(|blocks| blocks.iter().map(|block| block.disk_size).sum()),
        evictions,
    }
}
