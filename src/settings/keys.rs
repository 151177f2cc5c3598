//! Every setting that the model reads, with its kind, its default and the releases that have it.

use super::{
    Key,
    Kind::{self, Bool, Choice, Count, Fraction, JavaOptions, Number, Text},
};
use crate::{Bytes, Time};

const BYTES: Kind = Kind::Size { bare: Bytes(1) };
const KIB: Kind = Kind::Size { bare: Bytes::kib(1) };
const MIB: Kind = Kind::Size { bare: Bytes::mib(1) };
const MILLIS: Kind = Kind::Time { bare: Time::millis(1) };
const SECONDS: Kind = Kind::Time { bare: Time::secs(1) };

macro_rules! keys {
    ($($id:ident = $name:literal, $kind:expr $(, $rule:ident($($argument:expr),*))*;)*) => {
        $(
            #[doc = concat!("`", $name, "`")]
            pub const $id: &Key = &Key::new($name, $kind)$(.$rule($($argument),*))*;
        )*
        /// All of them.
        pub const ALL: &[&Key] = &[$($id),*];
    };
}

keys! {
    // Facts that Spark has no key for. As settings they can be stored and swept like any other.
    VERSION = "spark.version", Text;
    JAVA_VERSION = "spillcast.java.version", Text;
    REPORTED_FRACTION = "spillcast.heap.reportedFraction", Fraction, positive();
    CONTAINER = "spillcast.container", Bool;

    // The cluster.
    MASTER = "spark.master", Text, or("yarn");
    DEPLOY_MODE = "spark.submit.deployMode", Choice(&["client", "cluster"]);
    EXECUTOR_INSTANCES = "spark.executor.instances", Count;
    EXECUTOR_CORES = "spark.executor.cores", Count, positive();
    DRIVER_CORES = "spark.driver.cores", Count, or("1");
    TOTAL_CORES = "spark.cores.max", Count, positive();
    TASK_CPUS = "spark.task.cpus", Number, or("1"), positive();

    // The JVM.
    EXECUTOR_MEMORY = "spark.executor.memory", MIB, or("1g"), before(1, 5, "512m");
    EXECUTOR_JAVA_OPTIONS = "spark.executor.extraJavaOptions", JavaOptions;
    EXECUTOR_DEFAULT_JAVA_OPTIONS = "spark.executor.defaultJavaOptions", JavaOptions, since(3, 0);
    DRIVER_MEMORY = "spark.driver.memory", MIB, or("1g"), before(1, 5, "512m");
    DRIVER_JAVA_OPTIONS = "spark.driver.extraJavaOptions", JavaOptions;
    DRIVER_DEFAULT_JAVA_OPTIONS = "spark.driver.defaultJavaOptions", JavaOptions, since(3, 0);

    // The container.
    EXECUTOR_OVERHEAD = "spark.executor.memoryOverhead", MIB, since(2, 3), also("spark.yarn.executor.memoryOverhead");
    EXECUTOR_OVERHEAD_FACTOR = "spark.executor.memoryOverheadFactor", Number, or("0.1"), before(1, 4, "0.07"),
        positive(), since(3, 3), also("spark.yarn.executor.memoryOverheadFactor");
    EXECUTOR_MIN_OVERHEAD = "spark.executor.minMemoryOverhead", MIB, or("384m"), negative_is_off(), since(4, 0);
    DRIVER_OVERHEAD = "spark.driver.memoryOverhead", MIB, since(2, 3), also("spark.yarn.driver.memoryOverhead");
    DRIVER_OVERHEAD_FACTOR = "spark.driver.memoryOverheadFactor", Number, or("0.1"), before(1, 4, "0.07"),
        positive(), since(3, 3);
    DRIVER_MIN_OVERHEAD = "spark.driver.minMemoryOverhead", MIB, or("384m"), negative_is_off(), since(4, 0);
    PYSPARK_MEMORY = "spark.executor.pyspark.memory", MIB, since(2, 4);
    YARN_IS_PYTHON = "spark.yarn.isPython", Bool, or("false");
    YARN_MIN_ALLOCATION = "yarn.scheduler.minimum-allocation-mb", MIB, or("1024"), positive(),
        also("spark.hadoop.yarn.scheduler.minimum-allocation-mb");
    YARN_MAX_ALLOCATION = "yarn.scheduler.maximum-allocation-mb", MIB, positive(),
        also("spark.hadoop.yarn.scheduler.maximum-allocation-mb");
    KUBERNETES_OVERHEAD_FACTOR = "spark.kubernetes.memoryOverheadFactor", Number, since(2, 4);
    KUBERNETES_LANGUAGE = "spark.kubernetes.resource.type", Choice(&["java", "python", "r"]);

    // The memory manager.
    MEMORY_FRACTION = "spark.memory.fraction", Fraction, or("0.6"), before(2, 0, "0.75"), positive(), since(1, 6);
    STORAGE_FRACTION = "spark.memory.storageFraction", Fraction, or("0.5"), since(1, 6);
    OFF_HEAP_ENABLED = "spark.memory.offHeap.enabled", Bool, or("false"), since(1, 6);
    OFF_HEAP_SIZE = "spark.memory.offHeap.size", BYTES, or("0"), since(1, 6);
    PAGE_SIZE = "spark.buffer.pageSize", BYTES, positive();
    TESTING = "spark.testing", Text;
    TESTING_MEMORY = "spark.testing.memory", Count;
    TESTING_RESERVED_MEMORY = "spark.testing.reservedMemory", Count;
    LEGACY_MODE = "spark.memory.useLegacyMode", Bool, or("false"), since(1, 6), until(3, 0);
    LEGACY_SHUFFLE_FRACTION = "spark.shuffle.memoryFraction", Fraction, or("0.2"), until(3, 0);
    LEGACY_SHUFFLE_SAFETY = "spark.shuffle.safetyFraction", Fraction, or("0.8"), until(3, 0);
    LEGACY_STORAGE_FRACTION = "spark.storage.memoryFraction", Fraction, or("0.6"), until(3, 0);
    LEGACY_STORAGE_SAFETY = "spark.storage.safetyFraction", Fraction, or("0.9"), until(3, 0);
    LEGACY_UNROLL_FRACTION = "spark.storage.unrollFraction", Fraction, or("0.2"), until(3, 0);

    // Scheduling.
    DEFAULT_PARALLELISM = "spark.default.parallelism", Count, positive();
    MAX_TASK_FAILURES = "spark.task.maxFailures", Count, or("4"), positive();
    MAX_EXECUTOR_FAILURES = "spark.executor.maxNumFailures", Count, since(3, 5),
        also("spark.yarn.max.executor.failures");
    MAX_STAGE_ATTEMPTS = "spark.stage.maxConsecutiveAttempts", Count, or("4"), positive();
    SCHEDULER_MODE = "spark.scheduler.mode", Choice(&["fifo", "fair"]), or("FIFO");
    LOCALITY_WAIT = "spark.locality.wait", MILLIS, or("3s");
    SHUFFLE_SERVICE = "spark.shuffle.service.enabled", Bool, or("false");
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
    SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions", Count, or("200"), positive();
    BYPASS_MERGE_THRESHOLD = "spark.shuffle.sort.bypassMergeThreshold", Count, or("200"), negative_is_off();
    SERIALIZER = "spark.serializer", Text;
    SHUFFLE_RADIX_SORT = "spark.shuffle.sort.useRadixSort", Bool, or("true"), before(2, 0, "false");
    SQL_RADIX_SORT = "spark.sql.sort.enableRadixSort", Bool, or("true"), before(2, 0, "false");
    SORT_INITIAL_BUFFER_SIZE = "spark.shuffle.sort.initialBufferSize", BYTES, or("4096"), positive();
    SORT_BEFORE_REPARTITION = "spark.sql.execution.sortBeforeRepartition", Bool, or("true"), before(2, 3, "false");
    SPILL_INITIAL_THRESHOLD = "spark.shuffle.spill.initialMemoryThreshold", BYTES, or("5m");
    FORCE_SPILL_ELEMENTS = "spark.shuffle.spill.numElementsForceSpillThreshold", Count, or("2147483647"), positive();
    FORCE_SPILL_BYTES = "spark.shuffle.spill.maxSizeInBytesForSpillThreshold", BYTES, or("9223372036854775807"),
        positive(), since(4, 1);
    SPILL_READER_BUFFER = "spark.unsafe.sorter.spill.reader.buffer.size", BYTES, or("1m"), positive();
    SPILL_READ_AHEAD = "spark.unsafe.sorter.spill.read.ahead.enabled", Bool, or("true"), before(2, 3, "false");
    SPILL_MERGE_FACTOR = "spark.unsafe.sorter.spill.merge.factor", Count, negative_is_off(), since(4, 2);
    SHUFFLE_FILE_BUFFER = "spark.shuffle.file.buffer", KIB, or("32k"), positive();
    MAX_SIZE_IN_FLIGHT = "spark.reducer.maxSizeInFlight", MIB, or("48m");

    // Caching.
    UNROLL_THRESHOLD = "spark.storage.unrollMemoryThreshold", Count, or("1048576");
    UNROLL_CHECK_PERIOD = "spark.storage.unrollMemoryCheckPeriod", Count, or("16"), positive();
    UNROLL_GROWTH_FACTOR = "spark.storage.unrollMemoryGrowthFactor", Number, or("1.5"), positive();
    PROACTIVE_REPLICATION = "spark.storage.replication.proactive", Bool, or("true"), before(3, 2, "false");

    // SQL.
    MAX_PARTITION_BYTES = "spark.sql.files.maxPartitionBytes", BYTES, or("128m"), positive();
    OPEN_COST = "spark.sql.files.openCostInBytes", BYTES, or("4m");
    OBJECT_AGGREGATE_FALLBACK = "spark.sql.objectHashAggregate.sortBased.fallbackThreshold", Count, or("128");
    TWO_LEVEL_AGGREGATE = "spark.sql.codegen.aggregate.map.twolevel.enabled", Bool, or("true"), before(2, 1, "false");
    TWO_LEVEL_PARTIAL_ONLY = "spark.sql.codegen.aggregate.map.twolevel.partialOnly", Bool, or("true"),
        before(3, 2, "false"), since(3, 2);
    WINDOW_BUFFER_ROWS = "spark.sql.windowExec.buffer.in.memory.threshold", Count, or("4096");
    JOIN_BUFFER_ROWS = "spark.sql.sortMergeJoinExec.buffer.in.memory.threshold", Count, or("2147483632");
    ARROW_BATCH_ROWS = "spark.sql.execution.arrow.maxRecordsPerBatch", Count, or("10000"), negative_is_off();
    ARROW_BATCH_BYTES = "spark.sql.execution.arrow.maxBytesPerBatch", BYTES, or("64m"), positive(), since(4, 0);

    // Adaptive query execution.
    ADAPTIVE_ENABLED = "spark.sql.adaptive.enabled", Bool, or("true"), before(3, 2, "false");
    ADAPTIVE_COALESCE = "spark.sql.adaptive.coalescePartitions.enabled", Bool, or("true");
    ADAPTIVE_ADVISORY_SIZE = "spark.sql.adaptive.advisoryPartitionSizeInBytes", BYTES, or("64m"), positive(),
        since(3, 0), also("spark.sql.adaptive.shuffle.targetPostShuffleInputSize");
    ADAPTIVE_MIN_SIZE = "spark.sql.adaptive.coalescePartitions.minPartitionSize", BYTES, or("1m"),
        before(3, 2, "16"), positive(), since(3, 2);
    ADAPTIVE_PARALLELISM_FIRST = "spark.sql.adaptive.coalescePartitions.parallelismFirst", Bool, or("true"),
        before(3, 0, "false"), since(3, 2);
    ADAPTIVE_MIN_PARTITIONS = "spark.sql.adaptive.coalescePartitions.minPartitionNum", Count, positive();
    ADAPTIVE_INITIAL_PARTITIONS = "spark.sql.adaptive.coalescePartitions.initialPartitionNum", Count, positive();
    ADAPTIVE_SKEW_JOIN = "spark.sql.adaptive.skewJoin.enabled", Bool, or("true"), before(3, 0, "false");
    ADAPTIVE_SKEW_FACTOR = "spark.sql.adaptive.skewJoin.skewedPartitionFactor", Number, or("5");
    ADAPTIVE_SKEW_THRESHOLD = "spark.sql.adaptive.skewJoin.skewedPartitionThresholdInBytes", BYTES, or("256m");
}
