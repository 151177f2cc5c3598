//! Cached data: how it is computed, and how large its blocks are.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    draft::Draft,
    edit::add_once,
    flow::Flow,
    rdd::is_sql,
    stage::Reading,
    stats::{self, count, ratio, row_size, size},
};
use crate::{
    Bytes,
    eventlog::{self, Rdd, Task},
    scenario::format::{Cache, Dataset, Records, StorageLevel},
};

/// Iterative jobs compute each cache from the last. After this many, one is taken as an input.
const LONGEST_LINEAGE: usize = 32;
/// A block that is this much smaller for its records than the largest went straight to disk, serialized.
const SERIALIZED: f64 = 0.75;
/// `StorageLevel` takes no more.
const MOST_COPIES: u8 = 39;
pub const UNKNOWN_SIZE: &str = "its size, which the log does not show";

#[derive(Default)]
pub struct Caches {
    known: BTreeMap<u32, Known>,
    /// The longest lineage below the cache being computed.
    lineage: usize,
}

#[derive(Default)]
struct Known {
    level: StorageLevel,
    partitions: usize,
    is_sql: bool,
    /// How many partitions have been computed, and the most that one stage did.
    computed: usize,
    sampled: usize,
    rows: f64,
    /// Whether some operator's sizes rest on `rows`, which must then stay as they are.
    rows_are_used: bool,
    row_size: f64,
    lineage: usize,
    /// The stages whose shuffles it is computed from.
    needs: Vec<usize>,
    /// By partition: the input bytes of the task that computed it. A later task with the same missed the cache.
    source_bytes: FxHashMap<u32, u64>,
    /// By partition: what a task that found it there read.
    blocks: BTreeMap<u32, Block>,
}

#[derive(Clone, Copy)]
struct Block {
    bytes: f64,
    elements: f64,
}

pub fn name(rdd: u32) -> String {
    format!("cache-{rdd}")
}

impl Caches {
    /// Whether some partitions of an RDD that this many tasks read are yet to be computed.
    fn is_fresh(&self, rdd: u32, tasks: usize) -> bool {
        self.known.get(&rdd).is_none_or(|known| known.computed < tasks.min(known.partitions))
    }

    fn mean_block(&self, rdd: u32) -> Option<f64> {
        let blocks = &self.known.get(&rdd)?.blocks;
        (!blocks.is_empty()).then(|| blocks.values().map(|block| block.bytes).sum::<f64>() / blocks.len() as f64)
    }
}

impl<'a> Reading<'_, 'a> {
    /// The level that an RDD was to be cached at when this stage ran.
    pub fn level_of(&self, rdd: &Rdd) -> Option<StorageLevel> {
        let cached = &self.run.stage().cached;
        cached.binary_search_by_key(&rdd.id, |(id, _)| *id).ok().map(|at| cached[at].1)
    }

    /// The rows of a cached RDD. `compute` gives them if this stage computes it.
    pub fn cache(&mut self, rdd: &'a Rdd, level: StorageLevel, compute: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let run = self.run;
        let tasks = if run.planned() == run.partitions { rdd.partitions as usize } else { run.planned() };
        if self.draft.caches.is_fresh(rdd.id, tasks) {
            let (outer_needs, outer_lineage) =
                (std::mem::take(&mut self.needs), std::mem::take(&mut self.draft.caches.lineage));
            let flow = compute(self);
            self.learn_recipe(rdd, level, tasks, flow);
            self.needs.extend(outer_needs);
            self.draft.caches.lineage = outer_lineage;
        } else {
            self.cache_reads.push(rdd.id);
            self.count_elements(rdd);
        }
        let caches = &mut self.draft.caches;
        let known = &caches.known[&rdd.id];
        self.needs.extend(&known.needs);
        caches.lineage = caches.lineage.max(known.lineage);
        Flow::new(name(rdd.id), false, known.rows, known.row_size)
    }

    /// Notes that `tasks` of a cache's partitions are now computed, and how.
    fn learn_recipe(&mut self, rdd: &Rdd, level: StorageLevel, tasks: usize, flow: Flow) {
        let lineage = self.draft.caches.lineage + 1;
        let known = self.draft.caches.known.entry(rdd.id).or_default();
        let fresh = tasks - known.computed.min(tasks);
        // Blocks that an earlier `take` left add nothing to this stage's figures.
        let missing = ratio(tasks as f64, fresh as f64).max(1.0);
        (known.computed, known.level, known.partitions) = (tasks, level, (rdd.partitions as usize).max(1));
        known.source_bytes.extend(self.run.tasks().map(|task| (task.partition, task.input_bytes.0)));
        self.needs.sort_unstable();
        self.needs.dedup();
        // A recipe from more blocks is better, unless it reads a shuffle that the first readers did not have.
        if known.sampled > 0 && (fresh <= known.sampled || self.needs != known.needs) {
            return;
        }
        (known.sampled, known.rows, known.row_size) = (fresh, flow.rows * missing, flow.row_size);
        (known.is_sql, known.lineage) = (is_sql(rdd), lineage % LONGEST_LINEAGE);
        let mut dataset =
            Dataset { rows: Some(count(known.rows)), row_size: Some(row_size(known.row_size)), ..Dataset::default() };
        if known.lineage == 0 {
            dataset.splits = Some(count(known.partitions as f64));
            add_once(&mut dataset.assumed, "that it is an input, as its lineage is too long");
        } else {
            known.needs.clone_from(&self.needs);
            (dataset.scan, dataset.read, dataset.operators) = flow.clone().into_keys();
        }
        self.note_doubts(&flow);
        self.draft.data.insert(name(rdd.id), dataset);
        self.facts.computes.push(name(rdd.id));
    }

    /// No metric counts an RDD's records as it is computed, but a task that reads nothing else counts them as input.
    fn count_elements(&mut self, rdd: &Rdd) {
        let run = self.run;
        let known = self.draft.caches.known.entry(rdd.id).or_default();
        let reads_more = || run.rdds.values().any(|above| above.id > rdd.id && run.parents(above).len() > 1);
        if known.is_sql || std::mem::replace(&mut known.rows_are_used, true) || reads_more() {
            return;
        }
        let hits = run.tasks().filter(|task| known.is_hit(task));
        let elements = stats::mean(&hits.map(|task| task.input_records as f64).collect::<Vec<_>>());
        if elements > 0.0 {
            known.rows = elements * known.partitions as f64;
            let rows = count(known.rows);
            self.draft.dataset(&name(rdd.id)).rows = Some(rows);
        }
    }

    /// A task that reads a cached block counts its size as input.
    pub fn note_cache_reads(&mut self, flow: &Flow) {
        let caches = &mut self.draft.caches;
        if flow.holds_memory() || self.facts.computes.len() > 1 {
            for (rdd, _) in &self.run.stage().cached {
                caches.known.entry(*rdd).and_modify(|known| known.rows_are_used = true);
            }
        }
        // Where a task reads several caches, those of known size are taken off its input, and the others share the rest.
        let is_alone = self.cache_reads.iter().all(|rdd| *rdd == self.cache_reads[0]);
        let (sized, open): (Vec<u32>, Vec<u32>) =
            self.cache_reads.iter().partition(|rdd| !is_alone && caches.mean_block(**rdd).is_some());
        if self.reads_files || open.is_empty() {
            return;
        }
        let others: f64 = sized.iter().filter_map(|rdd| caches.mean_block(*rdd)).sum();
        let (mean, reads) = (stats::mean(&self.run.each(|task| task.input_bytes.0)), self.cache_reads.len() as f64);
        let share = if sized.is_empty() { 1.0 } else { ratio(mean - others, mean).max(0.0) } / open.len() as f64;
        for rdd in open {
            let Some(known) = caches.known.get_mut(&rdd).filter(|known| known.partitions == self.run.partitions) else {
                continue;
            };
            let computed_here = self.facts.computes.contains(&name(rdd));
            for task in self.run.tasks().filter(|task| !task.input_bytes.is_zero() && share > 0.0) {
                if computed_here || known.is_hit(&task) {
                    let block =
                        Block { bytes: task.input_bytes.0 as f64 * share, elements: task.input_records as f64 / reads };
                    known.blocks.entry(task.partition).or_insert(block);
                }
            }
        }
    }
}

impl Draft<'_> {
    /// Gives each cache its level and size, from block updates or else from the tasks that read it.
    pub fn size_caches(&mut self) {
        let mut logged = self.observed.blocks_by_rdd();
        for (id, known) in &self.caches.known {
            let Some(dataset) = self.data.get_mut(&name(*id)) else { continue };
            let (stored, on_disk) = known.sizes(&logged.remove(id).unwrap_or_default(), self.observed.rdds.get(id));
            let is_objects = known.level.deserialized && known.level.memory;
            let elements = known.whole(known.blocks.values().map(|block| block.elements));
            dataset.cache = Some(Cache {
                level: Some(StorageLevel { replication: known.level.replication.clamp(1, MOST_COPIES), ..known.level }),
                size: stored.filter(|_| is_objects).map(size),
                serialized_size: if is_objects { on_disk } else { stored.or(on_disk) }.map(size),
                elements: (elements > 0.0).then(|| count(elements)),
            });
            dataset.records = (!known.is_sql).then_some(Records::Objects);
            if stored.or(on_disk).is_none() {
                add_once(&mut dataset.assumed, UNKNOWN_SIZE);
            }
        }
    }
}

impl Known {
    fn is_hit(&self, task: &Task) -> bool {
        !task.input_bytes.is_zero() && self.source_bytes.get(&task.partition) != Some(&task.input_bytes.0)
    }

    /// What a figure of some blocks would add up to over all of them.
    fn whole(&self, figures: impl Iterator<Item = f64>) -> f64 {
        stats::mean(&figures.collect::<Vec<_>>()) * self.partitions as f64
    }

    /// The size of all blocks in memory and on disk, by the best witness: block updates, readers, or early 1.x's totals.
    fn sizes(&self, logged: &[&eventlog::Block], rdd: Option<&Rdd>) -> (Option<f64>, Option<f64>) {
        let logged = |size: fn(&eventlog::Block) -> Bytes| {
            let sizes = logged.iter().map(|block| size(block).0 as f64).filter(|bytes| *bytes > 0.0);
            Some(self.whole(sizes)).filter(|bytes| *bytes > 0.0)
        };
        let (read, read_serialized) = self.read_sizes();
        let reported = rdd
            .filter(|rdd| rdd.cached_partitions > 0 && !rdd.memory_size.is_zero())
            .map(|rdd| rdd.memory_size.0 as f64 * self.partitions as f64 / f64::from(rdd.cached_partitions));
        (logged(|block| block.memory_size).or(read).or(reported), logged(|block| block.disk_size).or(read_serialized))
    }

    /// The size of all blocks as stored in memory, and as those that went straight to disk were.
    fn read_sizes(&self) -> (Option<f64>, Option<f64>) {
        let density = |block: &Block| ratio(block.bytes, block.elements.max(1.0));
        let most = self.blocks.values().map(|block| block.elements).fold(0.0, f64::max);
        // Small blocks are mostly overhead, and say nothing of density.
        let densest =
            self.blocks.values().filter(|block| block.elements >= most / 2.0).map(density).fold(0.0, f64::max);
        let may_differ = self.level.disk && self.level.memory && self.level.deserialized;
        let is_packed =
            |block: &&Block| may_differ && block.elements >= most / 2.0 && density(block) < SERIALIZED * densest;
        let (packed, whole): (Vec<&Block>, Vec<&Block>) = self.blocks.values().partition(is_packed);
        let total =
            |blocks: Vec<&Block>| (!blocks.is_empty()).then(|| self.whole(blocks.iter().map(|block| block.bytes)));
        (total(whole), total(packed))
    }
}
