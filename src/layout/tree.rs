//! A Spark process's memory as a tree of figures, from its container down to one task's share.

use super::{Figure, Layout, heap};
use crate::{
    Bytes,
    memory::{LegacyFractions, MemoryMode, Regions},
    settings::{self, Container, Key, Master, Platform, Process, Reader, Settings, keys::*},
};

/// What the figures are made from.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub reader: Reader<'a>,
    pub settings: &'a Settings,
    pub layout: &'a Layout,
}

/// A key as formulas name it.
fn short(key: &Key) -> &'static str {
    key.name.strip_prefix("spark.").unwrap_or(key.name)
}

pub(super) fn counted(count: u32, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl Tree<'_> {
    pub fn title(self) -> String {
        let Settings { version, java_version, collector, .. } = self.settings;
        let role = if self.settings.process == Process::Executor { "Executor" } else { "Driver" };
        let place = match (self.settings.master, self.settings.platform) {
            (Master::Standalone, Platform::Apache) => "standalone".to_owned(),
            (Master::Standalone, _) | (_, Platform::Apache) => settings::place(self.settings),
            (_, platform) => format!("{} ({})", settings::place(self.settings), platform.title()),
        };
        let cores = counted(self.settings.executor_cores, "core");
        format!("{role} of Spark {version} {place}: {cores}, Java {java_version}, {collector} GC")
    }

    /// Where those of `keys` that are set were set.
    fn origin(self, keys: &[&Key]) -> String {
        let mut origins: Vec<_> =
            keys.iter().filter_map(|key| self.reader.find(key)).map(|(_, set)| set.origin.to_string()).collect();
        origins.dedup();
        if origins.is_empty() { "default".to_owned() } else { origins.join(", ") }
    }

    fn figure(self, name: &str, bytes: Bytes, formula: impl Into<String>, keys: &[&Key]) -> Figure {
        Figure::new(name, bytes, formula).from((!keys.is_empty()).then(|| self.origin(keys)))
    }

    pub fn root(self) -> Figure {
        let (settings, layout) = (self.settings, self.layout);
        let mut parts = vec![self.heap()];
        parts.extend((!settings.requested_off_heap().is_zero()).then(|| self.off_heap()));
        parts.extend((!settings.requested_pyspark().is_zero()).then(|| self.python()));
        parts.extend(settings.container.map(|rules| self.overhead(rules)));
        let sum = parts.iter().map(|part| part.bytes.whole_mib().to_string()).collect::<Vec<_>>().join(" + ");
        let (name, whole) = match (settings.worker, layout.container_limit) {
            (Some(_), _) => ("Worker", layout.allocated().max(layout.container)),
            (None, Some(limit)) if settings.platform.is_serverless() => ("Worker", limit),
            (None, Some(limit)) => (if settings.master == Master::Kubernetes { "Pod" } else { "Container" }, limit),
            (None, None) if parts.len() == 1 => return parts.remove(0),
            (None, None) => ("Process", layout.container),
        };
        if whole == layout.container {
            return Figure::new(name, whole, sum).with(parts);
        }
        let asked = if parts.len() == 1 { sum } else { format!("{sum} = {}", layout.container.whole_mib()) };
        parts.push(self.unasked(whole - layout.container));
        Figure::new(name, whole, format!("Spark asks for {asked}")).with(parts)
    }

    /// What the platform adds to Spark's request.
    fn unasked(self, bytes: Bytes) -> Figure {
        let Some(rules) = self.settings.container.filter(|_| self.settings.worker.is_none()) else {
            let keys = [DATABRICKS_NODE_MEMORY, GLUE_WORKER_TYPE];
            return self.figure("The rest of the machine", bytes, "paid for whatever the heap is", &keys);
        };
        if rules.memory_limit.is_some() {
            let key = self.settings.process.keys().memory_limit;
            return self.figure("Above the request", bytes, "up to memoryLimit, while the node has it free", &[key]);
        }
        let rounding = match rules.increment {
            Some(step) if step >= rules.minimum || self.layout.container >= rules.minimum => {
                format!("up to a multiple of {}", step.whole_mib())
            }
            _ => format!("up to the minimum of {}", rules.minimum.whole_mib()),
        };
        match self.settings.master {
            Master::Yarn => self.figure("YARN's rounding", bytes, rounding, &[YARN_MIN_ALLOCATION, YARN_INCREMENT]),
            _ => Figure::new("The worker's rounding", bytes, rounding),
        }
    }

    fn python(self) -> Figure {
        self.figure("Python workers", self.settings.pyspark_memory, short(PYSPARK_MEMORY), &[PYSPARK_MEMORY])
    }

    fn overhead(self, rules: Container) -> Figure {
        let (own, bytes) = (self.settings.process.keys(), self.layout.overhead);
        let factor = settings::overhead_factor_key(self.reader, self.settings.process);
        let figure = if rules.fixed_overhead.is_some() {
            self.figure("Overhead", bytes, short(own.overhead), &[own.overhead])
        } else {
            let raised = !self.reader.is_set(factor) && self.reader.get(factor).ok() != Some(rules.overhead_factor);
            let formula = format!(
                "max(heap × {} {}, {})",
                rules.overhead_factor,
                if raised { "for Python or R" } else { "memoryOverheadFactor" },
                rules.min_overhead.whole_mib()
            );
            self.figure("Overhead", bytes, formula, &[factor, own.min_overhead])
        };
        let covers_off_heap = self.settings.runs_tasks() && !rules.counts_off_heap && !self.layout.off_heap.is_zero();
        figure.with(covers_off_heap.then(|| self.off_heap()))
    }

    fn heap(self) -> Figure {
        let (settings, layout) = (self.settings, self.layout);
        let memory = settings.process.keys().memory;
        let mut parts = match settings.legacy {
            Some(fractions) => self.legacy_regions(fractions),
            None => self.unified_regions(),
        };
        let mut formula = short(memory).to_owned();
        if layout.max_memory < layout.heap {
            parts.push(self.unreported());
        } else if layout.max_memory > layout.heap {
            formula += &format!("; Spark sees {}", layout.max_memory.whole_mib());
        }
        self.figure("Heap", layout.heap, formula, &[memory]).with(parts)
    }

    fn unreported(self) -> Figure {
        let (settings, bytes) = (self.settings, self.layout.heap - self.layout.max_memory);
        if let Some(key) = [TESTING_MEMORY, REPORTED_FRACTION].into_iter().find(|key| self.reader.is_set(key)) {
            return self.figure("Not seen by Spark", bytes, short(key), &[key]);
        }
        let pinned = if heap::initial_heap(settings) == Some(self.layout.heap) { " with -Xms = -Xmx" } else { "" };
        let formula = format!("one survivor space of {}{pinned}", settings.collector);
        self.figure("Not seen by Spark", bytes, formula, &settings.process.keys().java_options)
    }

    fn unified_regions(self) -> Vec<Figure> {
        let (settings, layout) = (self.settings, self.layout);
        let reserved = settings.reserved_memory;
        let seen = layout.max_memory.as_gib() * 1024.0;
        let usable = format!("({} - {})", (seen * 10.0).round() / 10.0, reserved.whole_mib());
        let formula = format!("{usable} × {} {}", settings.memory_fraction, short(MEMORY_FRACTION));
        let unified = self.figure("Unified memory", layout.unified, formula, &[MEMORY_FRACTION]);
        let user = layout.max_memory.saturating_sub(reserved + layout.unified);
        vec![
            unified.with(self.pools(MemoryMode::OnHeap, "unified")),
            Figure::new("User memory", user, format!("the rest of {usable}; unmanaged")),
            self.figure("Reserved", reserved, "for Spark's own objects", &[TESTING_RESERVED_MEMORY, TESTING]),
        ]
    }

    fn off_heap(self) -> Figure {
        let figure = self.figure("Off-heap memory", self.layout.off_heap, short(OFF_HEAP_SIZE), &[OFF_HEAP_SIZE]);
        match self.settings.legacy {
            Some(_) => {
                figure.with(self.share(MemoryMode::OffHeap, "A task's largest share", self.layout.off_heap, "off-heap"))
            }
            None => figure.with(self.pools(MemoryMode::OffHeap, "off-heap")),
        }
    }

    /// Storage and execution in one mode's unified region, which formulas call `whole`.
    fn pools(self, mode: MemoryMode, whole: &str) -> Vec<Figure> {
        let regions = self.layout.regions;
        let formula = format!("{whole} × {} {}", self.settings.storage_fraction, short(STORAGE_FRACTION));
        let storage = self.figure("Protected for cache", regions.storage(mode), formula, &[STORAGE_FRACTION]);
        let execution = Figure::new("Execution", regions.execution(mode), "the rest; either side borrows what is free");
        let squeezed = self.share(mode, "A task's share, cache full", regions.execution(mode), "execution");
        let largest =
            self.share(mode, "A task's largest share", regions.total(mode), &format!("with nothing cached, {whole}"));
        [storage, execution.with(squeezed)].into_iter().chain(largest).collect()
    }

    /// One task's part of `pool` while every slot is busy, if that is where sorters and hash maps live.
    fn share(self, mode: MemoryMode, name: &str, pool: Bytes, called: &str) -> Option<Figure> {
        let slots = self.layout.slots;
        let cap = pool / slots.into();
        let guaranteed = Figure::new("Guaranteed", cap / 2, "half; below it a task waits for memory");
        let formula = format!("{called} / {}", counted(slots, "task"));
        let cores = if self.settings.master == Master::Local { MASTER } else { EXECUTOR_CORES };
        let applies = self.settings.runs_tasks() && mode == self.layout.tungsten_mode;
        applies.then(|| self.figure(name, cap, formula, &[cores, TASK_CPUS]).with([guaranteed]))
    }

    fn legacy_regions(self, fractions: LegacyFractions) -> Vec<Figure> {
        let Regions::Static { execution, storage, unroll, .. } = self.layout.regions else { return Vec::new() };
        let region = |name, bytes, (fraction, safety), keys: [&Key; 2]| {
            let formula = format!("{} × {fraction} {} × {safety}", self.layout.max_memory.whole_mib(), short(keys[0]));
            self.figure(name, bytes, formula, &keys)
        };
        let storage_keys = [LEGACY_STORAGE_FRACTION, LEGACY_STORAGE_SAFETY];
        let shuffle_keys = [LEGACY_SHUFFLE_FRACTION, LEGACY_SHUFFLE_SAFETY];
        let formula = format!("storage × {} {}", fractions.unroll, short(LEGACY_UNROLL_FRACTION));
        let unrolling = self.figure("Unrolling may evict", unroll, formula, &[LEGACY_UNROLL_FRACTION]);
        let share = self.share(MemoryMode::OnHeap, "A task's largest share", execution, "execution");
        let user = self.layout.max_memory.saturating_sub(self.layout.unified);
        vec![
            region("Storage", storage, (fractions.storage, fractions.storage_safety), storage_keys).with([unrolling]),
            region("Execution", execution, (fractions.shuffle, fractions.shuffle_safety), shuffle_keys).with(share),
            Figure::new("User memory", user, "the rest; unmanaged"),
        ]
    }
}
