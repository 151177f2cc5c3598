//! Cached data: how it is computed, and how large its blocks are.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{
    draft::Draft,
    flow::{Flow, Found},
    rdd::is_sql,
    run::LoggedRun,
    stats::{self, count, ratio, row_size, size},
};
use crate::{
    Bytes,
    eventlog::{self, Observed, Rdd, Task},
    fitted::import::{FULL_BLOCK, LONGEST_LINEAGE, SERIALIZED_BLOCK},
    scenario::{
        format::{Cache, Records, StorageLevel},
        job::{DataId, Dataset, Job, Operator, StageId},
    },
};

/// `StorageLevel` takes no more.
const MOST_COPIES: u8 = 39;
pub const UNKNOWN_SIZE: &str = "its size, which the log does not show";

/// By RDD.
#[derive(Default)]
pub struct Caches(BTreeMap<u32, CachedRdd>);

#[derive(Default)]
struct CachedRdd {
    data: DataId,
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
    needs: Vec<StageId>,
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

/// The rows of a cached RDD. `compute` gives them if this stage computes it.
pub fn rows<'a>(
    draft: &mut Draft<'a>,
    run: &LoggedRun<'a>,
    rdd: &Rdd,
    level: StorageLevel,
    compute: impl FnOnce(&mut Draft<'a>) -> Flow,
) -> Flow {
    let tasks = if run.planned() == run.partitions { rdd.partitions as usize } else { run.planned() };
    let mut found = match draft.caches.0.get_mut(&rdd.id).filter(|known| known.computed >= tasks.min(known.partitions))
    {
        Some(known) => {
            known.count_elements(&mut draft.job, run, rdd);
            Found { cache_reads: vec![rdd.id], ..Found::default() }
        }
        None => {
            let flow = compute(draft);
            let new = || CachedRdd { data: draft.job.add_data(Dataset::default()), ..CachedRdd::default() };
            let known = draft.caches.0.entry(rdd.id).or_insert_with(new);
            known.level = level;
            known.learn_recipe(&mut draft.job, run, rdd, tasks, flow)
        }
    };
    let known = &draft.caches.0[&rdd.id];
    found.needs.extend(&known.needs);
    found.lineage = known.lineage;
    let mut flow = Flow::new(&mut draft.job, Operator::Scan(known.data), known.rows, known.row_size);
    flow.found = found;
    flow
}

impl Caches {
    pub fn dataset(&self, rdd: u32) -> Option<DataId> {
        self.0.get(&rdd).map(|known| known.data)
    }

    fn mean_block(&self, rdd: u32) -> Option<f64> {
        let blocks = &self.0.get(&rdd)?.blocks;
        (!blocks.is_empty()).then(|| blocks.values().map(|block| block.bytes).sum::<f64>() / blocks.len() as f64)
    }

    /// A task that reads a cached block counts its size as input.
    pub fn note_reads(&mut self, run: &LoggedRun<'_>, flow: &Flow) {
        let Found { cache_reads, computes, reads_files, .. } = &flow.found;
        if flow.holds_memory || computes.len() > 1 {
            for (rdd, _) in &run.stage().cached {
                self.0.entry(*rdd).and_modify(|known| known.rows_are_used = true);
            }
        }
        // Where a task reads several caches, those of known size are taken off its input, and the others share the rest.
        let is_alone = cache_reads.iter().all(|rdd| *rdd == cache_reads[0]);
        let (sized, open): (Vec<u32>, Vec<u32>) =
            cache_reads.iter().partition(|rdd| !is_alone && self.mean_block(**rdd).is_some());
        if *reads_files || open.is_empty() {
            return;
        }
        let others: f64 = sized.iter().filter_map(|rdd| self.mean_block(*rdd)).sum();
        let (mean, reads) = (stats::mean(&run.each(|task| task.input_bytes.0)), cache_reads.len() as f64);
        let share = if sized.is_empty() { 1.0 } else { ratio(mean - others, mean).max(0.0) } / open.len() as f64;
        for rdd in open {
            let Some(known) = self.0.get_mut(&rdd).filter(|known| known.partitions == run.partitions) else {
                continue;
            };
            let computed_here = computes.contains(&known.data);
            for task in run.tasks().filter(|task| !task.input_bytes.is_zero() && share > 0.0) {
                if computed_here || known.is_hit(&task) {
                    let block =
                        Block { bytes: task.input_bytes.0 as f64 * share, elements: task.input_records as f64 / reads };
                    known.blocks.entry(task.partition).or_insert(block);
                }
            }
        }
    }

    /// Gives each cache its level and size, from block updates or else from the tasks that read it.
    pub fn add_sizes(&self, job: &mut Job, observed: &Observed, compresses: bool) {
        let mut logged = observed.blocks_by_rdd();
        for (id, known) in &self.0 {
            let dataset = &mut job[known.data];
            let (stored, on_disk) = known.sizes(&logged.remove(id).unwrap_or_default(), observed.rdds.get(id));
            let is_objects = known.level.deserialized && known.level.memory;
            let elements = known.whole(known.blocks.values().map(|block| block.elements));
            let serialized_size = if is_objects { on_disk } else { stored.or(on_disk) }.map(size);
            dataset.cache = Some(Cache {
                level: Some(StorageLevel { replication: known.level.replication.clamp(1, MOST_COPIES), ..known.level }),
                size: stored.filter(|_| is_objects).map(size),
                serialized_size,
                compressed: serialized_size.map(|_| compresses),
                elements: (elements > 0.0).then(|| count(elements)),
            });
            dataset.records = (!known.is_sql).then_some(Records::Objects);
            if stored.or(on_disk).is_none() {
                dataset.assumed.add(UNKNOWN_SIZE);
            }
        }
    }
}

impl CachedRdd {
    /// Notes that `tasks` of its partitions are now computed, and how. Gives what was found on the way.
    fn learn_recipe(&mut self, job: &mut Job, run: &LoggedRun<'_>, rdd: &Rdd, tasks: usize, flow: Flow) -> Found {
        let fresh = tasks - self.computed.min(tasks);
        self.computed = tasks;
        self.partitions = (rdd.partitions as usize).max(1);
        self.source_bytes.extend(run.tasks().map(|task| (task.partition, task.input_bytes.0)));
        let mut found = flow.found;
        found.needs.sort_unstable();
        found.needs.dedup();
        // A recipe from more blocks is better, unless it reads a shuffle that the first readers did not have.
        if self.sampled > 0 && (fresh <= self.sampled || found.needs != self.needs) {
            return found;
        }
        self.sampled = fresh;
        // Blocks that an earlier `take` left add nothing to this stage's figures.
        self.rows = flow.rows * ratio(tasks as f64, fresh as f64).max(1.0);
        self.row_size = flow.row_size.likely;
        self.is_sql = is_sql(rdd);
        self.lineage = (found.lineage + 1) % LONGEST_LINEAGE;
        let mut dataset = Dataset {
            name: format!("cache-{}", rdd.id),
            rows: Some(count(self.rows)),
            row_size: Some(row_size(self.row_size)),
            ..Dataset::default()
        };
        if self.lineage == 0 {
            dataset.splits = Some(count(self.partitions as f64));
            dataset.assumed.add("that it is an input, as its lineage is too long");
        } else {
            self.needs.clone_from(&found.needs);
            dataset.recipe = Some(flow.top);
        }
        job[self.data] = dataset;
        found.computes.push(self.data);
        found
    }

    /// No metric counts an RDD's records as it is computed, but a task that reads nothing else counts them as input.
    fn count_elements(&mut self, job: &mut Job, run: &LoggedRun<'_>, rdd: &Rdd) {
        let reads_more = || run.rdds.values().any(|above| above.id > rdd.id && run.parents(above).len() > 1);
        if self.is_sql || std::mem::replace(&mut self.rows_are_used, true) || reads_more() {
            return;
        }
        let hits = run.tasks().filter(|task| self.is_hit(task));
        let elements = stats::mean(&hits.map(|task| task.input_records as f64).collect::<Vec<_>>());
        if elements > 0.0 {
            self.rows = elements * self.partitions as f64;
            job[self.data].rows = Some(count(self.rows));
        }
    }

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
            self.blocks.values().filter(|block| block.elements >= FULL_BLOCK * most).map(density).fold(0.0, f64::max);
        let may_differ = self.level.disk && self.level.memory && self.level.deserialized;
        let is_packed = |block: &&Block| {
            may_differ && block.elements >= FULL_BLOCK * most && density(block) < SERIALIZED_BLOCK * densest
        };
        let (packed, whole): (Vec<&Block>, Vec<&Block>) = self.blocks.values().partition(is_packed);
        let total =
            |blocks: Vec<&Block>| (!blocks.is_empty()).then(|| self.whole(blocks.iter().map(|block| block.bytes)));
        (total(whole), total(packed))
    }
}
