//! The sizes that Spark derives from its settings, and the checks that it makes of them at start.

use serde::Serialize;

use super::{heap, search::smallest};
use crate::{
    Bytes, Error, Result,
    memory::{MemoryMode, Regions},
    settings::{Collector, Master, Platform, Settings, keys},
};

/// Beyond any machine, and far from overflow.
pub(super) const LARGEST_PROCESS: Bytes = Bytes::gib(1 << 20);
const MOST_SLOTS: u64 = 100_000;
/// A page on the heap is a `long[]`. With its header left out, it fills a whole number of G1's regions.
const ARRAY_HEADER: Bytes = Bytes(16);

/// The sizes that one executor starts with.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Layout {
    /// `-Xmx`.
    pub heap: Bytes,
    /// The heap as the JVM reports it.
    pub max_memory: Bytes,
    /// Heap for execution and storage together.
    pub unified: Bytes,
    /// The part of `unified` in which execution cannot evict blocks.
    pub storage_region: Bytes,
    /// Off-heap memory for execution and storage together.
    pub off_heap: Bytes,
    /// What the memory manager is built from.
    #[serde(skip)]
    pub regions: Regions,
    /// Where pages and pointer arrays live.
    #[serde(skip)]
    pub tungsten_mode: MemoryMode,
    /// A page of a sorter or hash map.
    pub page_size: Bytes,
    /// A page of a broadcast relation, which follows the heap alone.
    pub broadcast_page_size: Bytes,
    /// Tasks that run at once.
    #[serde(skip)]
    pub slots: u32,
    /// The container's allowance for native memory. Zero without a container.
    pub overhead: Bytes,
    /// What Spark asks for: heap, overhead, off-heap and Python memory.
    pub container: Bytes,
    /// What the process is killed above: `container` as the platform rounds it, or a pod's own limit. `None`
    /// without a container.
    pub container_limit: Option<Bytes>,
    allocated: Bytes,
    #[serde(skip)]
    allocated_cores: u32,
}

impl Layout {
    /// Works out the sizes, and refuses settings that Spark would not start with.
    pub fn new(settings: &Settings) -> Result<Self> {
        if settings.requested().max(settings.off_heap) > LARGEST_PROCESS {
            let message = format!("the settings ask for over {LARGEST_PROCESS} in one process");
            return Err(refuse(settings, message, "check the units of its memory, overhead and off-heap size".into()));
        }
        let layout = Self::unchecked(settings);
        layout.check_worker(settings)?;
        layout.check_heap(settings)?;
        layout.check_container(settings)?;
        if u64::from(layout.slots) > MOST_SLOTS {
            let message = format!("an executor would run over {MOST_SLOTS} tasks at once, the most that is modelled");
            return Err(Error::input(message).help(format!("lower {}", keys::EXECUTOR_CORES.name)));
        }
        Ok(layout)
    }

    pub(super) fn unchecked(settings: &Settings) -> Self {
        let (max_memory, off_heap) = (heap::max_memory(settings), settings.off_heap);
        let regions = match settings.legacy {
            Some(fractions) => Regions::legacy(max_memory, fractions, off_heap),
            None => {
                let (reserved, fraction) = (settings.reserved_memory, settings.memory_fraction);
                Regions::unified(max_memory, reserved, fraction, settings.storage_fraction, off_heap)
            }
        };
        let tungsten_mode = if off_heap.is_zero() { MemoryMode::OnHeap } else { MemoryMode::OffHeap };
        let default_page = regions.default_page_size(tungsten_mode, settings.executor_cores);
        let container = settings.requested();
        let granted = settings.container.map_or(container, |rules| rules.granted(container));
        let sharing = if settings.runs_tasks() { settings.executors_per_worker() } else { 1 };
        Self {
            heap: settings.executor_memory,
            max_memory,
            unified: regions.total(MemoryMode::OnHeap),
            storage_region: regions.storage(MemoryMode::OnHeap),
            off_heap,
            regions,
            tungsten_mode,
            page_size: settings.page_size.unwrap_or(default_page - page_header(settings, tungsten_mode)),
            broadcast_page_size: settings.page_size.unwrap_or_else(|| {
                // A relation is built against a manager of its own: the whole heap, half for storage, one core.
                Regions::unified(max_memory, Bytes::ZERO, 1.0, 0.5, Bytes::ZERO)
                    .default_page_size(MemoryMode::OnHeap, 1)
            }),
            slots: slots(settings),
            overhead: settings.overhead(),
            container,
            container_limit: settings.container.map(|rules| rules.memory_limit.unwrap_or(granted)),
            allocated: settings.worker.map_or(granted, |worker| worker.memory / sharing.into()),
            allocated_cores: settings.worker.map_or(settings.executor_cores, |worker| worker.cores / sharing),
        }
    }

    /// The most execution memory that a task may hold while every slot is busy and nothing is cached.
    pub fn task_share(&self) -> Bytes {
        let pool = match self.regions {
            Regions::Unified { .. } => self.regions.total(self.tungsten_mode),
            Regions::Static { .. } => self.regions.execution(self.tungsten_mode),
        };
        pool / self.slots.into()
    }

    /// The same while cached blocks fill the region that is protected for them.
    pub fn task_share_with_full_cache(&self) -> Bytes {
        self.regions.execution(self.tungsten_mode) / self.slots.into()
    }

    /// The memory that the platform sets aside for this JVM, and bills: its container as that is rounded, or the
    /// whole worker where those are rented.
    pub fn allocated(&self) -> Bytes {
        self.allocated
    }

    /// The same for cores.
    pub fn allocated_cores(&self) -> u32 {
        self.allocated_cores
    }

    pub(super) fn starts(&self, settings: &Settings) -> bool {
        self.max_memory.min(self.heap) >= settings.smallest_heap() && !self.heap.is_zero()
    }

    /// The checks of `UnifiedMemoryManager.getMaxMemory`, and the JVM's on `-Xms`.
    fn check_heap(&self, settings: &Settings) -> Result<()> {
        let key = settings.process.keys().memory.name;
        if let Some(initial) = heap::initial_heap(settings).filter(|initial| *initial > self.heap) {
            let message = format!("the JVM would not start: -Xms is {initial}, above its heap of {}", self.heap);
            return Err(refuse(settings, message, format!("drop -Xms, or set {key} to {}", initial.spark_spelling())));
        }
        if self.starts(settings) {
            return Ok(());
        }
        let (minimum, usable) = (settings.smallest_heap(), self.max_memory.min(self.heap));
        let message = format!(
            "Spark would not start: the heap is too small. With {key}={} under the {} GC it has {} bytes, \
             and it needs at least {} ({minimum})",
            self.heap.spark_spelling(),
            settings.collector,
            usable.0,
            minimum.0,
        );
        let help = match least_heap(settings, Self::starts) {
            Some(heap) => format!("set {key} to {} or more", heap.spark_spelling()),
            None => format!("raise or remove {}", keys::TESTING_MEMORY.name),
        };
        Err(refuse(settings, message, help))
    }

    /// An executor has to fit the machine that is rented for it.
    fn check_worker(&self, settings: &Settings) -> Result<()> {
        let Some(worker) = settings.worker.filter(|_| settings.runs_tasks()) else { return Ok(()) };
        let taken = self.heap + self.off_heap;
        if taken <= worker.room && !self.heap.is_zero() {
            return Ok(());
        }
        let message = format!(
            "{} would not start the executor: a worker of {} has {} MiB for heap and off-heap memory, and they take \
             {} MiB",
            settings.platform.title(),
            worker.memory,
            worker.room.whole_mib(),
            taken.max(self.off_heap + settings.smallest_heap()).whole_mib(),
        );
        let key =
            if settings.platform == Platform::Glue { keys::GLUE_WORKER_TYPE } else { keys::DATABRICKS_NODE_MEMORY };
        Err(refuse(settings, message, format!("choose a larger worker with {}", key.name)))
    }

    /// YARN's `Client.verifyClusterResources`, and the same check on the other platforms.
    fn check_container(&self, settings: &Settings) -> Result<()> {
        let Some(rules) = settings.container else { return Ok(()) };
        let (own, asked) = (settings.process.keys(), self.container.whole_mib());
        let (judge, bound, raise) = match settings.master {
            Master::Yarn => ("YARN", "maximum", format!("raise {} to {asked}", keys::YARN_MAX_ALLOCATION.name)),
            Master::Kubernetes => ("Kubernetes", "limit", format!("raise {} to {asked}m", own.memory_limit.name)),
            _ => (settings.platform.title(), "maximum for its cores", format!("raise {}", own.cores.name)),
        };
        let refusal = |fault: String, heap: Option<Bytes>, otherwise: String| {
            let message = format!(
                "{judge} would refuse the container: Spark asks for {asked} MiB ({} of heap and {} beside it), {fault}",
                self.heap.whole_mib(),
                (self.container - self.heap).whole_mib(),
            );
            let set = heap.map(|heap| format!("set {} to {}, or ", own.memory.name, heap.spark_spelling()));
            Err(refuse(settings, message, set.unwrap_or_default() + &otherwise))
        };
        if let Some(most) = rules.maximum.or(rules.memory_limit).filter(|most| self.container > *most) {
            let heap = largest_heap(settings, |layout| layout.container <= most);
            return refusal(format!("above the {bound} of {} MiB", most.whole_mib()), heap, raise);
        }
        // The others round a small request up.
        if settings.platform == Platform::DataprocServerless && self.container < rules.minimum {
            let heap = least_heap(settings, |layout, _| layout.container >= rules.minimum);
            let fault = format!("under the minimum for its cores of {} MiB", rules.minimum.whole_mib());
            return refusal(fault, heap, format!("raise {}", own.overhead.name));
        }
        Ok(())
    }
}

fn refuse(settings: &Settings, message: String, help: String) -> Error {
    Error::input(message).at(settings.memory_place.clone()).help(help)
}

fn page_header(settings: &Settings, mode: MemoryMode) -> Bytes {
    let allowed_for = match settings.collector {
        Collector::G1 => settings.version.at_least(3, 3),
        Collector::Z | Collector::Shenandoah => settings.version.at_least(4, 1),
        Collector::Parallel | Collector::Serial | Collector::Cms => false,
    };
    if allowed_for && mode == MemoryMode::OnHeap { ARRAY_HEADER } else { Bytes::ZERO }
}

/// Spark counts CPUs in billionths, so three tasks of 0.1 do fit 0.3.
fn slots(settings: &Settings) -> u32 {
    const PARTS: u64 = 1_000_000_000;
    let task = ((settings.task_cpus * PARTS as f64).round() as u64).max(1);
    let by_cores = u64::from(settings.executor_cores) * PARTS / task;
    // `ResourceProfile.calculateTasksAndLimitingResource`: a GPU is shared by a whole number of tasks.
    let by_gpus = match settings.executor_gpus.zip(settings.task_gpus.filter(|each| *each > 0.0)) {
        Some((gpus, each)) if each < 1.0 => u64::from(gpus).saturating_mul((1.0 / each) as u64),
        Some((gpus, each)) => (f64::from(gpus) / each) as u64,
        None => u64::MAX,
    };
    let slots = if settings.runs_tasks() { by_cores.min(by_gpus) } else { 1 };
    slots.clamp(1, u32::MAX.into()) as u32
}

/// The least heap, in whole MiB, whose layout passes `enough`, which larger heaps must pass too.
pub(super) fn least_heap(settings: &Settings, enough: impl Fn(&Layout, &Settings) -> bool) -> Option<Bytes> {
    let passes = |mib| {
        let settings = settings.with_heap(Bytes::mib(mib));
        enough(&Layout::unchecked(&settings), &settings)
    };
    smallest(1..=LARGEST_PROCESS.whole_mib(), passes).map(Bytes::mib)
}

/// The heaps that just fill each size of worker, where a platform has only some sizes. Any heap between them costs
/// as much as the next.
pub(crate) fn filling_heaps(settings: &Settings) -> Option<Vec<Bytes>> {
    const SIZES_IN_GIB: [u64; 26] =
        [2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 28, 30, 32, 36, 40, 48, 56, 60, 72, 88, 104, 120];
    /// Round enough to type.
    const STEP: Bytes = Bytes::mib(64);
    let filling = |gib| largest_heap(settings, |layout| layout.container <= Bytes::gib(gib));
    let heaps = SIZES_IN_GIB.into_iter().filter_map(filling).map(|heap| STEP * (heap.0 / STEP.0));
    (settings.platform == Platform::EmrServerless).then(|| heaps.collect())
}

/// The largest heap that Spark starts with and whose layout `fits`.
pub(super) fn largest_heap(settings: &Settings, fits: impl Fn(&Layout) -> bool) -> Option<Bytes> {
    let heap = least_heap(settings, |layout, _| !fits(layout))? - Bytes::mib(1);
    let settings = settings.with_heap(heap);
    Layout::unchecked(&settings).starts(&settings).then_some(heap)
}
