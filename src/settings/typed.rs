//! The groups of settings within [`Settings`], and the sizes that follow from it alone.

use super::{Key, Master, Settings, keys};
use crate::{Bytes, Time};

/// Which of an application's JVMs is meant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Process {
    /// One that runs tasks.
    Executor,
    /// The one that plans them, and in local mode runs them too.
    Driver,
}

/// The keys that size one kind of JVM.
pub(crate) struct ProcessKeys {
    pub memory: &'static Key,
    pub cores: &'static Key,
    pub java_options: [&'static Key; 2],
    pub overhead: &'static Key,
    pub overhead_factor: &'static Key,
    pub min_overhead: &'static Key,
    pub memory_limit: &'static Key,
    pub cpu_limit: &'static Key,
    pub tier: &'static Key,
}

impl Process {
    pub(crate) fn keys(self) -> ProcessKeys {
        match self {
            Self::Executor => ProcessKeys {
                memory: keys::EXECUTOR_MEMORY,
                cores: keys::EXECUTOR_CORES,
                java_options: [keys::EXECUTOR_DEFAULT_JAVA_OPTIONS, keys::EXECUTOR_JAVA_OPTIONS],
                overhead: keys::EXECUTOR_OVERHEAD,
                overhead_factor: keys::EXECUTOR_OVERHEAD_FACTOR,
                min_overhead: keys::EXECUTOR_MIN_OVERHEAD,
                memory_limit: keys::KUBEFLOW_EXECUTOR_LIMIT,
                cpu_limit: keys::KUBERNETES_EXECUTOR_CPU_LIMIT,
                tier: keys::DATAPROC_EXECUTOR_TIER,
            },
            Self::Driver => ProcessKeys {
                memory: keys::DRIVER_MEMORY,
                cores: keys::DRIVER_CORES,
                java_options: [keys::DRIVER_DEFAULT_JAVA_OPTIONS, keys::DRIVER_JAVA_OPTIONS],
                overhead: keys::DRIVER_OVERHEAD,
                overhead_factor: keys::DRIVER_OVERHEAD_FACTOR,
                min_overhead: keys::DRIVER_MIN_OVERHEAD,
                memory_limit: keys::KUBEFLOW_DRIVER_LIMIT,
                cpu_limit: keys::KUBERNETES_DRIVER_CPU_LIMIT,
                tier: keys::DATAPROC_DRIVER_TIER,
            },
        }
    }
}

/// The settings of `ExecutorAllocationManager`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DynamicAllocation {
    /// The fewest executors.
    pub min: u32,
    /// The most; 2^31 - 1 if not set.
    pub max: u32,
    /// Executors at the start.
    pub initial: u32,
    /// The share of waiting and running tasks that slots are asked for.
    pub ratio: f64,
    /// How long tasks wait before the first request.
    pub backlog_timeout: Time,
    /// The time between later requests.
    pub sustained_backlog_timeout: Time,
    /// How long an executor idles before it is given back.
    pub idle_timeout: Time,
    /// The same for one with cached blocks; `None` for never.
    pub cached_idle_timeout: Option<Time>,
    /// Whether executors are kept for their map output.
    pub shuffle_tracking: bool,
}

/// The settings under `spark.sql.adaptive`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Adaptive {
    /// Whether any of the rest applies.
    pub enabled: bool,
    /// Whether small partitions are packed together.
    pub coalesce: bool,
    /// The size to pack or split to.
    pub advisory_size: Bytes,
    /// The least that a pack should hold.
    pub min_partition_size: Bytes,
    /// Whether packs shrink to keep every core busy.
    pub parallelism_first: bool,
    /// The fewest packs.
    pub min_partition_num: Option<u32>,
    /// Partitions before packing, in place of `shuffle_partitions`.
    pub initial_partitions: Option<u32>,
    /// Whether a join's skewed partitions are split.
    pub skew_join: bool,
    /// A skewed partition is over this many times the median.
    pub skew_factor: f64,
    /// And over this size.
    pub skew_threshold: Bytes,
    /// The largest measured side of a join that is broadcast; none if that is off.
    pub broadcast_threshold: Option<Bytes>,
    /// A side with no larger partition is built into hashed relations, in place of a sort.
    pub local_map_threshold: Option<Bytes>,
}

impl Settings {
    /// The container's allowance for all that is neither heap nor counted apart. Zero without a container.
    pub fn overhead(&self) -> Bytes {
        self.container.map_or(Bytes::ZERO, |rules| {
            // Spark multiplies whole MiB, and rounds down.
            let share = Bytes::mib((self.executor_memory.whole_mib() as f64 * rules.overhead_factor) as u64);
            rules.fixed_overhead.unwrap_or(share.max(rules.min_overhead))
        })
    }

    /// False only for the driver of a cluster.
    pub fn runs_tasks(&self) -> bool {
        self.process == Process::Executor || self.master == Master::Local
    }

    /// Whether tasks run in the driver's JVM.
    pub fn is_local(&self) -> bool {
        self.master == Master::Local
    }

    /// The most executors that there can be.
    pub(crate) fn most_executors(&self) -> u32 {
        self.dynamic_allocation.map_or(self.executor_instances, |rules| rules.max).max(1)
    }

    /// The cores of all executors, unless their number follows the work.
    pub(crate) fn static_cores(&self) -> Option<u64> {
        self.dynamic_allocation.is_none().then(|| u64::from(self.executor_instances) * u64::from(self.executor_cores))
    }

    /// The address space of each Python worker, if it is limited. `PythonRunner` divides the setting by the cores.
    pub(crate) fn python_limit(&self) -> Option<Bytes> {
        (!self.pyspark_memory.is_zero()).then(|| self.pyspark_memory / self.executor_cores.max(1).into())
    }

    /// The least heap that the memory manager starts in.
    pub fn smallest_heap(&self) -> Bytes {
        match self.legacy {
            Some(_) => Bytes::mib(32),
            None => self.reserved_memory + Bytes(self.reserved_memory.0.div_ceil(2)),
        }
    }

    /// The off-heap memory that the container is enlarged by.
    pub(crate) fn requested_off_heap(&self) -> Bytes {
        let counted = self.container.is_none_or(|rules| rules.counts_off_heap);
        if counted { Bytes::mib(self.off_heap.whole_mib()) } else { Bytes::ZERO }
    }

    /// The Python memory that the container is enlarged by.
    pub(crate) fn requested_pyspark(&self) -> Bytes {
        let counted = self.container.map_or(self.is_python, |rules| rules.counts_pyspark);
        if counted { self.pyspark_memory } else { Bytes::ZERO }
    }

    /// What Spark asks the cluster for (`ResourceProfile.getResourcesForClusterManager`).
    pub(crate) fn requested(&self) -> Bytes {
        self.executor_memory + self.overhead() + self.requested_off_heap() + self.requested_pyspark()
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::resolve(&super::Conf::new()).expect("the defaults are valid")
    }
}
