//! Every setting that the model reads. An ordinary one is a single entry here, and can then be set, checked and
//! swept:
//!
//! ```text
//! /// What the field means.
//! KEY = "spark.name", Kind, or("default"), before(3, 2, "earlier default"), since(3, 0) => field: Type;
//! ```
//!
//! The rules after the kind are methods of [`Key`]. An entry without `=>` has no field of its own: `resolve` reads it
//! into one of those under `@derived`, which depend on several keys or on the release.

use super::{
    Adaptive, Collector, Container, DynamicAllocation, HeapOptions, Key,
    Kind::{self, Bool, Choice, Count, Fraction, JavaOptions, Number, Text},
    Master, Platform, Process, Reader, SparkVersion, Worker,
    declare::settings,
    platform, worker,
};
use crate::{Bytes, Place, Result, Time, memory::LegacyFractions};

const BYTES: Kind = Kind::Size { bare: Bytes(1) };
const KIB: Kind = Kind::Size { bare: Bytes::kib(1) };
const MIB: Kind = Kind::Size { bare: Bytes::mib(1) };
const MILLIS: Kind = Kind::Time { bare: Time::millis(1) };
const SECONDS: Kind = Kind::Time { bare: Time::secs(1) };

settings! {
    // Facts that Spark has no key for. As settings they can be stored and swept like any other.
    VERSION = "spark.version", Text;
    JAVA_VERSION = "spillcast.java.version", Text;
    /// The share of `-Xmx` that the JVM reports, in place of the collector's rule.
    REPORTED_FRACTION = "spillcast.heap.reportedFraction", Fraction, positive()
        => reported_fraction: Option<f64>;
    CONTAINER = "spillcast.container", Bool;
    PLATFORM = "spillcast.platform", Choice(platform::NAMES);
    UNASKED_EXECUTORS = "spillcast.executors.atStart", Count;

    // Fields of a platform's own, which are not Spark's settings.
    DATABRICKS_WORKERS = "databricks.num_workers", Count, positive();
    DATABRICKS_MIN_WORKERS = "databricks.autoscale.min_workers", Count;
    DATABRICKS_MAX_WORKERS = "databricks.autoscale.max_workers", Count, positive();
    DATABRICKS_NODE_TYPE = "databricks.node_type_id", Text;
    DATABRICKS_NODE_CORES = "databricks.node_cores", Count, positive();
    DATABRICKS_NODE_MEMORY = "databricks.node_memory", MIB, positive();
    DATABRICKS_DRIVER_CORES = "databricks.driver_node_cores", Count, positive();
    DATABRICKS_DRIVER_MEMORY = "databricks.driver_node_memory", MIB, positive();
    GLUE_WORKER_TYPE = "glue.WorkerType", Choice(worker::GLUE_TYPES), or("G.1X");
    GLUE_WORKERS = "glue.NumberOfWorkers", Count, positive();
    KUBEFLOW_EXECUTOR_LIMIT = "kubeflow.executor.memoryLimit", MIB, positive();
    KUBEFLOW_DRIVER_LIMIT = "kubeflow.driver.memoryLimit", MIB, positive();

    // The cluster.
    MASTER = "spark.master", Text;
    DEPLOY_MODE = "spark.submit.deployMode", Choice(&["client", "cluster"]);
    EXECUTOR_INSTANCES = "spark.executor.instances", Count;
    EXECUTOR_CORES = "spark.executor.cores", Count, positive();
    DRIVER_CORES = "spark.driver.cores", Count, or("1");
    TOTAL_CORES = "spark.cores.max", Count, positive();
    TASK_CPUS = "spark.task.cpus", Number, or("1"), positive();
    /// An executor's GPUs, which limit its slots as its cores do.
    EXECUTOR_GPUS = "spark.executor.resource.gpu.amount", Count, since(3, 0)
        => executor_gpus: Option<u32>;
    /// What each task takes of them.
    TASK_GPUS = "spark.task.resource.gpu.amount", Number, since(3, 0)
        => task_gpus: Option<f64>;

    // The JVM.
    EXECUTOR_MEMORY = "spark.executor.memory", MIB, or("1g"), before(1, 5, "512m");
    EXECUTOR_JAVA_OPTIONS = "spark.executor.extraJavaOptions", JavaOptions;
    EXECUTOR_DEFAULT_JAVA_OPTIONS = "spark.executor.defaultJavaOptions", JavaOptions, since(3, 0);
    DRIVER_MEMORY = "spark.driver.memory", MIB, or("1g"), before(1, 5, "512m");
    /// The most that one stage may send the driver; zero for no limit.
    MAX_RESULT_SIZE = "spark.driver.maxResultSize", BYTES, or("1g")
        => max_result_size: Bytes;
    DRIVER_JAVA_OPTIONS = "spark.driver.extraJavaOptions", JavaOptions;
    DRIVER_DEFAULT_JAVA_OPTIONS = "spark.driver.defaultJavaOptions", JavaOptions, since(3, 0);

    // The container.
    EXECUTOR_OVERHEAD = "spark.executor.memoryOverhead", MIB, since(2, 3), also("spark.yarn.executor.memoryOverhead");
    EXECUTOR_OVERHEAD_FACTOR = "spark.executor.memoryOverheadFactor", Number, or("0.1"), before(1, 4, "0.07"),
        positive(), since(3, 3), also("spark.yarn.executor.memoryOverheadFactor");
    EXECUTOR_MIN_OVERHEAD = "spark.executor.minMemoryOverhead", MIB, or("384m"), negative_is_off(), since(4, 0);
    DRIVER_OVERHEAD = "spark.driver.memoryOverhead", MIB, since(2, 3), also("spark.yarn.driver.memoryOverhead");
    DRIVER_OVERHEAD_FACTOR = "spark.driver.memoryOverheadFactor", Number, or("0.1"), before(1, 4, "0.07"), positive(),
        since(3, 3);
    DRIVER_MIN_OVERHEAD = "spark.driver.minMemoryOverhead", MIB, or("384m"), negative_is_off(), since(4, 0);
    /// The limit on an executor's Python workers together; zero if there is none.
    PYSPARK_MEMORY = "spark.executor.pyspark.memory", MIB, since(2, 4)
        => pyspark_memory: Bytes;
    /// What a Python worker takes before an RDD's aggregation in it spills.
    PYTHON_WORKER_MEMORY = "spark.python.worker.memory", MIB, or("512m"), positive()
        => python_worker_memory: Bytes;
    /// Whether a pod's local files are kept in its memory.
    LOCAL_DIRS_IN_MEMORY = "spark.kubernetes.local.dirs.tmpfs", Bool, or("false"), since(3, 0)
        => local_dirs_in_memory: bool;
    YARN_IS_PYTHON = "spark.yarn.isPython", Bool, or("false");
    YARN_MIN_ALLOCATION = "yarn.scheduler.minimum-allocation-mb", MIB, or("1024"), positive(),
        also("spark.hadoop.yarn.scheduler.minimum-allocation-mb");
    YARN_MAX_ALLOCATION = "yarn.scheduler.maximum-allocation-mb", MIB, positive(),
        also("spark.hadoop.yarn.scheduler.maximum-allocation-mb");
    YARN_INCREMENT = "yarn.scheduler.increment-allocation-mb", MIB, positive();
    YARN_MAX_CORES = "yarn.scheduler.maximum-allocation-vcores", Count, negative_is_off();
    YARN_NODE_MEMORY = "yarn.nodemanager.resource.memory-mb", MIB, negative_is_off();
    HETEROGENEOUS_EXECUTORS = "spark.yarn.heterogeneousExecutors.enabled", Bool, or("false");
    DATAPROC_EXECUTOR_TIER = "spark.dataproc.executor.compute.tier", Choice(&["standard", "premium"]);
    DATAPROC_DRIVER_TIER = "spark.dataproc.driver.compute.tier", Choice(&["standard", "premium"]);
    KUBERNETES_EXECUTOR_CPU_REQUEST = "spark.kubernetes.executor.request.cores", Text;
    KUBERNETES_EXECUTOR_CPU_LIMIT = "spark.kubernetes.executor.limit.cores", Text;
    KUBERNETES_DRIVER_CPU_LIMIT = "spark.kubernetes.driver.limit.cores", Text;
    KUBERNETES_OVERHEAD_FACTOR = "spark.kubernetes.memoryOverheadFactor", Number, since(2, 4);
    KUBERNETES_LANGUAGE = "spark.kubernetes.resource.type", Choice(&["java", "python", "r"]);

    // The memory manager.
    /// The share of the heap, after the reserve, for execution and storage.
    MEMORY_FRACTION = "spark.memory.fraction", Fraction, or("0.6"), before(2, 0, "0.75"), positive(), since(1, 6)
        => memory_fraction: f64;
    STORAGE_FRACTION = "spark.memory.storageFraction", Fraction, or("0.5"), since(1, 6);
    OFF_HEAP_ENABLED = "spark.memory.offHeap.enabled", Bool, or("false"), since(1, 6);
    OFF_HEAP_SIZE = "spark.memory.offHeap.size", BYTES, or("0"), since(1, 6);
    /// A page size in place of the one that Spark works out.
    PAGE_SIZE = "spark.buffer.pageSize", BYTES, positive()
        => page_size: Option<Bytes>;
    TESTING = "spark.testing", Text;
    /// What the manager is told in place of the JVM's heap.
    TESTING_MEMORY = "spark.testing.memory", Count
        => testing_memory: Option<Bytes>;
    TESTING_RESERVED_MEMORY = "spark.testing.reservedMemory", Count;
    LEGACY_MODE = "spark.memory.useLegacyMode", Bool, or("false"), since(1, 6), until(3, 0);
    LEGACY_SHUFFLE_FRACTION = "spark.shuffle.memoryFraction", Fraction, or("0.2"), until(3, 0);
    LEGACY_SHUFFLE_SAFETY = "spark.shuffle.safetyFraction", Fraction, or("0.8"), until(3, 0);
    LEGACY_STORAGE_FRACTION = "spark.storage.memoryFraction", Fraction, or("0.6"), until(3, 0);
    LEGACY_STORAGE_SAFETY = "spark.storage.safetyFraction", Fraction, or("0.9"), until(3, 0);
    LEGACY_UNROLL_FRACTION = "spark.storage.unrollFraction", Fraction, or("0.2"), until(3, 0);

    // Scheduling.
    /// `None` means the cluster's cores.
    DEFAULT_PARALLELISM = "spark.default.parallelism", Count, positive()
        => default_parallelism: Option<u32>;
    MAX_TASK_FAILURES = "spark.task.maxFailures", Count, or("4"), positive();
    MAX_EXECUTOR_FAILURES = "spark.executor.maxNumFailures", Count, since(3, 5),
        also("spark.yarn.max.executor.failures");
    /// Attempts of one stage in a row.
    MAX_STAGE_ATTEMPTS = "spark.stage.maxConsecutiveAttempts", Count, or("4"), positive()
        => max_stage_attempts: u32;
    SCHEDULER_MODE = "spark.scheduler.mode", Choice(&["fifo", "fair"]), or("FIFO");
    /// How long a task waits for an executor that has its block.
    LOCALITY_WAIT = "spark.locality.wait", MILLIS, or("3s")
        => locality_wait: Time;
    /// Whether map output outlives its executor.
    SHUFFLE_SERVICE = "spark.shuffle.service.enabled", Bool, or("false")
        => shuffle_service: bool;
    DYNAMIC_ENABLED = "spark.dynamicAllocation.enabled", Bool, or("false");
    DYNAMIC_MIN = "spark.dynamicAllocation.minExecutors", Count, or("0");
    DYNAMIC_MAX = "spark.dynamicAllocation.maxExecutors", Count, or("2147483647"), positive();
    DYNAMIC_INITIAL = "spark.dynamicAllocation.initialExecutors", Count;
    DYNAMIC_RATIO = "spark.dynamicAllocation.executorAllocationRatio", Fraction, or("1"), positive();
    DYNAMIC_BACKLOG = "spark.dynamicAllocation.schedulerBacklogTimeout", SECONDS, or("1s"), positive();
    DYNAMIC_SUSTAINED_BACKLOG = "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout", SECONDS, positive();
    DYNAMIC_IDLE = "spark.dynamicAllocation.executorIdleTimeout", SECONDS, or("60s");
    DYNAMIC_CACHED_IDLE = "spark.dynamicAllocation.cachedExecutorIdleTimeout", SECONDS;
    DYNAMIC_SHUFFLE_TRACKING = "spark.dynamicAllocation.shuffleTracking.enabled", Bool, or("true"),
        before(3, 4, "false"), since(3, 0);

    // Shuffles, sorters and spills.
    /// Partitions of a SQL exchange.
    SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions", Count, or("200"), positive()
        => shuffle_partitions: u32;
    /// The most partitions that the bypass writer takes.
    BYPASS_MERGE_THRESHOLD = "spark.shuffle.sort.bypassMergeThreshold", Count, or("200"), negative_is_off()
        => bypass_merge_threshold: u32;
    SERIALIZER = "spark.serializer", Text;
    /// Whether the shuffle sorter uses radix sort.
    SHUFFLE_RADIX_SORT = "spark.shuffle.sort.useRadixSort", Bool, or("true"), before(2, 0, "false")
        => shuffle_radix_sort: bool;
    /// Whether SQL sorts may use radix sort.
    SQL_RADIX_SORT = "spark.sql.sort.enableRadixSort", Bool, or("true"), before(2, 0, "false")
        => sql_radix_sort: bool;
    SORT_INITIAL_BUFFER_SIZE = "spark.shuffle.sort.initialBufferSize", BYTES, or("4096"), positive();
    /// Whether round-robin repartitioning sorts its input.
    SORT_BEFORE_REPARTITION = "spark.sql.execution.sortBeforeRepartition", Bool, or("true"), before(2, 3, "false")
        => sort_before_repartition: bool;
    /// What an RDD collection may hold before it asks for memory.
    SPILL_INITIAL_THRESHOLD = "spark.shuffle.spill.initialMemoryThreshold", BYTES, or("5m")
        => spill_initial_threshold: Bytes;
    /// Rows at which a sorter spills whatever memory it has.
    FORCE_SPILL_ELEMENTS = "spark.shuffle.spill.numElementsForceSpillThreshold", Count, or("2147483647"), positive()
        => force_spill_elements: u64;
    /// Bytes at which it does so.
    FORCE_SPILL_BYTES = "spark.shuffle.spill.maxSizeInBytesForSpillThreshold", BYTES, or("9223372036854775807"),
        positive(), since(4, 1)
        => force_spill_bytes: Bytes;
    /// The buffer of each spill file being merged.
    SPILL_READER_BUFFER = "spark.unsafe.sorter.spill.reader.buffer.size", BYTES, or("1m"), positive()
        => spill_reader_buffer: Bytes;
    /// Whether each such file is read ahead.
    SPILL_READ_AHEAD = "spark.unsafe.sorter.spill.read.ahead.enabled", Bool, or("true"), before(2, 3, "false")
        => spill_read_ahead: bool;
    SPILL_MERGE_FACTOR = "spark.unsafe.sorter.spill.merge.factor", Count, negative_is_off(), since(4, 2);
    /// The buffer of each shuffle file being written.
    SHUFFLE_FILE_BUFFER = "spark.shuffle.file.buffer", KIB, or("32k"), positive()
        => shuffle_file_buffer: Bytes;
    /// Shuffle data that a task fetches at once.
    MAX_SIZE_IN_FLIGHT = "spark.reducer.maxSizeInFlight", MIB, or("48m")
        => max_size_in_flight: Bytes;

    // Caching.
    /// The first reservation for a block being unrolled.
    UNROLL_THRESHOLD = "spark.storage.unrollMemoryThreshold", Count, or("1048576")
        => unroll_threshold: Bytes;
    /// Elements between looks at its size.
    UNROLL_CHECK_PERIOD = "spark.storage.unrollMemoryCheckPeriod", Count, or("16"), positive()
        => unroll_check_period: u64;
    /// How far ahead of its size the reservation grows.
    UNROLL_GROWTH_FACTOR = "spark.storage.unrollMemoryGrowthFactor", Number, or("1.5"), positive()
        => unroll_growth_factor: f64;
    /// Whether lost replicas are remade.
    PROACTIVE_REPLICATION = "spark.storage.replication.proactive", Bool, or("true"), before(3, 2, "false")
        => proactive_replication: bool;
    /// Whether serialized blocks are compressed. PySpark turns it on by itself.
    RDD_COMPRESS = "spark.rdd.compress", Bool, or("true"), before(4, 3, "false")
        => rdd_compress: bool;

    // SQL.
    /// The largest split of a file.
    MAX_PARTITION_BYTES = "spark.sql.files.maxPartitionBytes", BYTES, or("128m"), positive()
        => max_partition_bytes: Bytes;
    /// What opening a file counts as when splits are packed.
    OPEN_COST = "spark.sql.files.openCostInBytes", BYTES, or("4m")
        => open_cost: Bytes;
    /// The fewest splits that a scan aims at, in place of the default parallelism.
    MIN_FILE_PARTITIONS = "spark.sql.files.minPartitionNum", Count, positive(), since(3, 1)
        => min_file_partitions: Option<u32>;
    /// The most, beyond which its splits are packed together.
    MAX_FILE_PARTITIONS = "spark.sql.files.maxPartitionNum", Count, positive(), since(3, 5)
        => max_file_partitions: Option<u32>;
    /// Rows that a columnar reader decodes at once.
    COLUMNAR_BATCH_ROWS = "spark.sql.parquet.columnarReaderBatchSize", Count, or("4096"), positive()
        => columnar_batch_rows: u64;
    /// The row groups that are written.
    PARQUET_BLOCK_SIZE = "spark.hadoop.parquet.block.size", BYTES, or("134217728"), positive()
        => parquet_block_size: Bytes;
    /// Keys at which an object aggregate turns to sorting.
    OBJECT_AGGREGATE_FALLBACK = "spark.sql.objectHashAggregate.sortBased.fallbackThreshold", Count, or("128")
        => object_aggregate_fallback_keys: u64;
    /// Whether a hash aggregate has a first-level map.
    TWO_LEVEL_AGGREGATE = "spark.sql.codegen.aggregate.map.twolevel.enabled", Bool, or("true"), before(2, 1, "false")
        => two_level_aggregate: bool;
    /// Whether only partial aggregates have it.
    TWO_LEVEL_PARTIAL_ONLY = "spark.sql.codegen.aggregate.map.twolevel.partialOnly", Bool, or("true"),
        before(3, 2, "false"), since(3, 2)
        => two_level_partial_only: bool;
    /// Rows of a window partition that stay on the plain heap.
    WINDOW_BUFFER_ROWS = "spark.sql.windowExec.buffer.in.memory.threshold", Count, or("4096")
        => window_buffer_rows: u64;
    /// Rows of one join key that stay on the plain heap.
    JOIN_BUFFER_ROWS = "spark.sql.sortMergeJoinExec.buffer.in.memory.threshold", Count, or("2147483632")
        => join_buffer_rows: u64;
    /// Rows at which a window's buffer spills unasked.
    WINDOW_SPILL_ROWS = "spark.sql.windowExec.buffer.spill.threshold", Count, or("2147483647"), positive()
        => window_spill_rows: u64;
    /// The same for a sort-merge join's.
    JOIN_SPILL_ROWS = "spark.sql.sortMergeJoinExec.buffer.spill.threshold", Count, or("2147483647"), positive()
        => join_spill_rows: u64;
    ARROW_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch", Count, or("10000"), negative_is_off();
    ARROW_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch", BYTES, or("64m"), positive(), since(4, 0);

    /// The largest estimate of a join's side at which it is broadcast; none if that is off.
    BROADCAST_THRESHOLD = "spark.sql.autoBroadcastJoinThreshold", BYTES, or("10m"), negative_is_off()
        => broadcast_threshold: Option<Bytes>;

    // Adaptive query execution.
    ADAPTIVE_ENABLED = "spark.sql.adaptive.enabled", Bool, or("true"), before(3, 2, "false");
    ADAPTIVE_COALESCE = "spark.sql.adaptive.coalescePartitions.enabled", Bool, or("true");
    ADAPTIVE_ADVISORY_SIZE = "spark.sql.adaptive.advisoryPartitionSizeInBytes", BYTES, or("64m"), positive(),
        since(3, 0), also("spark.sql.adaptive.shuffle.targetPostShuffleInputSize");
    ADAPTIVE_MIN_SIZE = "spark.sql.adaptive.coalescePartitions.minPartitionSize", BYTES, or("1m"), before(3, 2, "16"),
        positive(), since(3, 2);
    ADAPTIVE_PARALLELISM_FIRST = "spark.sql.adaptive.coalescePartitions.parallelismFirst", Bool, or("true"),
        before(3, 0, "false"), since(3, 2);
    ADAPTIVE_MIN_PARTITIONS = "spark.sql.adaptive.coalescePartitions.minPartitionNum", Count, positive();
    ADAPTIVE_INITIAL_PARTITIONS = "spark.sql.adaptive.coalescePartitions.initialPartitionNum", Count, positive();
    ADAPTIVE_SKEW_JOIN = "spark.sql.adaptive.skewJoin.enabled", Bool, or("true"), before(3, 0, "false");
    /// Whether AQE splits a skewed join even if the operators above it then need another shuffle.
    ADAPTIVE_FORCE_SKEW_JOIN = "spark.sql.adaptive.forceOptimizeSkewedJoin", Bool, or("false"), since(3, 3)
        => force_skew_join: bool;
    ADAPTIVE_SKEW_FACTOR = "spark.sql.adaptive.skewJoin.skewedPartitionFactor", Number, or("5");
    ADAPTIVE_SKEW_THRESHOLD = "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", BYTES, or("256m");
    ADAPTIVE_BROADCAST_THRESHOLD = "spark.sql.adaptive.autoBroadcastJoinThreshold", BYTES, negative_is_off(),
        since(3, 2);
    ADAPTIVE_LOCAL_MAP_THRESHOLD = "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold", BYTES, or("0"),
        negative_is_off(), since(3, 2);

    @derived {
        /// The release of Spark.
        pub version: SparkVersion,
        /// The major version of Java.
        pub java_version: u32,
        /// What starts the executors.
        pub master: Master,
        /// Who runs Spark.
        pub platform: Platform,
        /// The machine that this JVM is on, where it is rented whole and is known.
        pub worker: Option<Worker>,
        /// Whether EMR may make executors larger than they are set, to fill its nodes.
        pub heterogeneous_executors: bool,
        /// The setting that gives `executor_instances` on this platform.
        pub(crate) count_key: &'static Key,
        /// The JVM that the sizes here belong to: the driver in local mode.
        pub process: Process,
        /// The collector that the options name, or that the JVM would pick.
        pub collector: Collector,
        /// Other options that shape the heap.
        pub heap_options: HeapOptions,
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
        /// Whether it is a Python application.
        pub is_python: bool,
        /// The share of that which execution cannot take from cached blocks.
        pub storage_fraction: f64,
        /// Zero unless off-heap memory is enabled.
        pub off_heap: Bytes,
        /// The static manager's fractions, if it is in use.
        pub legacy: Option<LegacyFractions>,
        /// The heap that the unified manager sets aside: 300 MiB, except in tests.
        pub reserved_memory: Bytes,
        /// Failures of one task that end the job.
        pub max_task_failures: u32,
        /// Lost executors that end the application; `None` if this master never gives up. YARN does not count
        /// those that it kills for their memory.
        pub max_executor_failures: Option<u32>,
        /// FAIR rather than FIFO.
        pub fair_scheduling: bool,
        /// `None` if the number of executors is fixed.
        pub dynamic_allocation: Option<DynamicAllocation>,
        /// Whether RDDs are serialized with Kryo.
        pub kryo: bool,
        /// Entries of a sorter's first pointer array.
        pub sort_initial_buffer_size: u64,
        /// The most spill files open at once; `None` for all.
        pub spill_merge_factor: Option<u32>,
        /// Rows in a batch sent to Python; 2^31 - 1 for no limit.
        pub arrow_batch_rows: u64,
        /// `spark.sql.execution.arrow.maxBytesPerBatch`; without limit before 4.0.
        pub arrow_batch_bytes: Bytes,
        /// Adaptive query execution.
        pub adaptive: Adaptive,
        /// Where the heap was set, for the refusals that only its layout can show.
        pub(crate) memory_place: Option<Place>,
    }
}
