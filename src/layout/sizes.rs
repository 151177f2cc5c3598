//! The sizes that Spark derives from its settings, and the checks that it makes of them at start.

use serde::Serialize;

use super::{heap, search::smallest};
use crate::{
    Bytes, Error, Result,
    memory::{MemoryMode, Regions},
    settings::{Collector, Settings, keys},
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
    /// What the process is killed above: `container` after YARN's rounding. `None` without a container.
    pub container_limit: Option<Bytes>,
}

impl Layout {
    /// Works out the sizes, and refuses settings that Spark would not start with.
    pub fn new(settings: &Settings) -> Result<Self> {
        if settings.requested().max(settings.off_heap) > LARGEST_PROCESS {
            let message = format!("the settings ask for over {LARGEST_PROCESS} in one process");
            return Err(refuse(settings, message, "check the units of its memory, overhead and off-heap size".into()));
        }
        let layout = Self::unchecked(settings);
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
        // A search tries heaps whose overhead is beyond counting, and this product saturates.
        let rounded = |step: Bytes| step * container.0.div_ceil(step.0);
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
            container_limit: settings.container.map(|rules| rules.increment.map_or(container, rounded)),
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

    /// The memory that the cluster sets aside for one executor.
    pub(crate) fn allocated(&self) -> Bytes {
        self.container_limit.unwrap_or(self.container)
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
            "Spark would not start: the heap is too small. With {key}={} under the {} collector it has {} bytes, \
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

    /// `Client.verifyClusterResources`.
    fn check_container(&self, settings: &Settings) -> Result<()> {
        let maximum = settings.container.and_then(|rules| rules.maximum);
        let Some(maximum) = maximum.filter(|maximum| self.container > *maximum) else { return Ok(()) };
        let message = format!(
            "YARN would refuse the container: Spark asks for {} MiB ({} of heap and {} beside it), above the maximum \
             of {} MiB",
            self.container.whole_mib(),
            self.heap.whole_mib(),
            (self.container - self.heap).whole_mib(),
            maximum.whole_mib(),
        );
        let raise = format!("raise {} to {}", keys::YARN_MAX_ALLOCATION.name, self.container.whole_mib());
        let help = match largest_heap(settings, |layout| layout.container <= maximum) {
            Some(heap) => {
                format!("set {} to {}, or {raise}", settings.process.keys().memory.name, heap.spark_spelling())
            }
            None => raise,
        };
        Err(refuse(settings, message, help))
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
    let slots = if settings.runs_tasks() { u64::from(settings.executor_cores) * PARTS / task } else { 1 };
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

/// The largest heap that Spark starts with and whose layout `fits`.
pub(super) fn largest_heap(settings: &Settings, fits: impl Fn(&Layout) -> bool) -> Option<Bytes> {
    let heap = least_heap(settings, |layout, _| !fits(layout))? - Bytes::mib(1);
    let settings = settings.with_heap(heap);
    Layout::unchecked(&settings).starts(&settings).then_some(heap)
}
