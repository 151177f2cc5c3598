use super::{Collector, HeapOptions, Key, Master, SparkVersion, keys};
use crate::{Bytes, Place, Time, memory::LegacyFractions};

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
    pub java_options: [&'static Key; 2],
    pub overhead: &'static Key,
    pub overhead_factor: &'static Key,
    pub min_overhead: &'static Key,
}

impl Process {
    pub(crate) fn keys(self) -> ProcessKeys {
        match self {
            Self::Executor => ProcessKeys {
                memory: keys::EXECUTOR_MEMORY,
                java_options: [keys::EXECUTOR_DEFAULT_JAVA_OPTIONS, keys::EXECUTOR_JAVA_OPTIONS],
                overhead: keys::EXECUTOR_OVERHEAD,
                overhead_factor: keys::EXECUTOR_OVERHEAD_FACTOR,
                min_overhead: keys::EXECUTOR_MIN_OVERHEAD,
            },
            Self::Driver => ProcessKeys {
                memory: keys::DRIVER_MEMORY,
                java_options: [keys::DRIVER_DEFAULT_JAVA_OPTIONS, keys::DRIVER_JAVA_OPTIONS],
                overhead: keys::DRIVER_OVERHEAD,
                overhead_factor: keys::DRIVER_OVERHEAD_FACTOR,
                min_overhead: keys::DRIVER_MIN_OVERHEAD,
            },
        }
    }
}

/// Every setting that the model reads, with defaults filled in. [`keys`] has Spark's names for them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The release of Spark.
    pub version: SparkVersion,
    /// The major version of Java.
    pub java_version: u32,
    /// What starts the executors.
    pub master: Master,
    /// The JVM that the sizes here belong to: the driver in local mode.
    pub process: Process,
    /// The collector that the options name, or that the JVM would pick.
    pub collector: Collector,
    /// Other options that shape the heap.
    pub heap_options: HeapOptions,
    /// The share of `-Xmx` that the JVM reports, in place of the collector's rule.
    pub reported_fraction: Option<f64>,
    /// `-Xmx`: the driver's in local mode.
    pub executor_memory: Bytes,
    /// Cores of one executor.
    pub executor_cores: u32,
    /// Executors without dynamic allocation. At least 1.
    pub executor_instances: u32,
    /// Cores that a task takes.
    pub task_cpus: f64,
    /// How the container is sized, if there is one.
    pub container: Option<Container>,
    /// The limit on an executor's Python workers together; zero if there is none.
    pub pyspark_memory: Bytes,
    /// Whether it is a Python application.
    pub is_python: bool,

    /// The share of the heap, after the reserve, for execution and storage.
    pub memory_fraction: f64,
    /// The share of that which execution cannot take from cached blocks.
    pub storage_fraction: f64,
    /// Zero unless off-heap memory is enabled.
    pub off_heap: Bytes,
    /// The static manager's fractions, if it is in use.
    pub legacy: Option<LegacyFractions>,
    /// The heap that the unified manager sets aside: 300 MiB, except in tests.
    pub reserved_memory: Bytes,
    /// What the manager is told in place of the JVM's heap.
    pub testing_memory: Option<Bytes>,
    /// A page size in place of the one that Spark works out.
    pub page_size: Option<Bytes>,

    /// `None` means the cluster's cores.
    pub default_parallelism: Option<u32>,
    /// Failures of one task that end the job.
    pub max_task_failures: u32,
    /// Lost executors that end the application; `None` if this master never gives up.
    pub max_executor_failures: Option<u32>,
    /// Attempts of one stage in a row.
    pub max_stage_attempts: u32,
    /// FAIR rather than FIFO.
    pub fair_scheduling: bool,
    /// How long a task waits for an executor that has its block.
    pub locality_wait: Time,
    /// Whether map output outlives its executor.
    pub shuffle_service: bool,
    /// `None` if the number of executors is fixed.
    pub dynamic_allocation: Option<DynamicAllocation>,

    /// Partitions of a SQL exchange.
    pub shuffle_partitions: u32,
    /// The most partitions that the bypass writer takes.
    pub bypass_merge_threshold: u32,
    /// Whether RDDs are serialized with Kryo.
    pub kryo: bool,
    /// Whether the shuffle sorter uses radix sort.
    pub shuffle_radix_sort: bool,
    /// Whether SQL sorts may use radix sort.
    pub sql_radix_sort: bool,
    /// Entries of a sorter's first pointer array.
    pub sort_initial_buffer_size: u64,
    /// Whether round-robin repartitioning sorts its input.
    pub sort_before_repartition: bool,
    /// What an RDD collection may hold before it asks for memory.
    pub spill_initial_threshold: Bytes,
    /// Rows at which a sorter spills whatever memory it has.
    pub force_spill_elements: u64,
    /// Bytes at which it does so.
    pub force_spill_bytes: Bytes,
    /// The buffer of each spill file being merged.
    pub spill_reader_buffer: Bytes,
    /// Whether each such file is read ahead.
    pub spill_read_ahead: bool,
    /// The most spill files open at once; `None` for all.
    pub spill_merge_factor: Option<u32>,
    /// The buffer of each shuffle file being written.
    pub shuffle_file_buffer: Bytes,
    /// Shuffle data that a task fetches at once.
    pub max_size_in_flight: Bytes,

    /// The first reservation for a block being unrolled.
    pub unroll_threshold: Bytes,
    /// Elements between looks at its size.
    pub unroll_check_period: u64,
    /// How far ahead of its size the reservation grows.
    pub unroll_growth_factor: f64,
    /// Whether lost replicas are remade.
    pub proactive_replication: bool,

    /// The largest split of a file.
    pub max_partition_bytes: Bytes,
    /// What opening a file counts as when splits are packed.
    pub open_cost: Bytes,
    /// Keys at which an object aggregate turns to sorting.
    pub object_aggregate_fallback_keys: u64,
    /// Whether a hash aggregate has a first-level map.
    pub two_level_aggregate: bool,
    /// Whether only partial aggregates have it.
    pub two_level_partial_only: bool,
    /// Rows of a window partition that stay on the plain heap.
    pub window_buffer_rows: u64,
    /// Rows of one join key that stay on the plain heap.
    pub join_buffer_rows: u64,
    /// Rows in a batch sent to Python; 2^31 - 1 for no limit.
    pub arrow_batch_rows: u64,
    /// `spark.sql.execution.arrow.maxBytesPerBatch`; without limit before 4.0.
    pub arrow_batch_bytes: Bytes,
    /// Adaptive query execution.
    pub adaptive: Adaptive,

    /// Where the heap was set, for the refusals that only its layout can show.
    pub(crate) memory_place: Option<Place>,
}

/// The rules for a container or pod's size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Container {
    /// An overhead in place of the factor and its minimum.
    pub fixed_overhead: Option<Bytes>,
    /// The overhead's share of the heap.
    pub overhead_factor: f64,
    /// The least that the factor gives.
    pub min_overhead: Bytes,
    /// Whether off-heap memory is asked for beside the overhead. Older releases expect the overhead to cover it.
    pub counts_off_heap: bool,
    /// Whether the Python workers' memory is.
    pub counts_pyspark: bool,
    /// YARN rounds a request up to a multiple of this.
    pub increment: Option<Bytes>,
    /// YARN refuses a request above this.
    pub maximum: Option<Bytes>,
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
