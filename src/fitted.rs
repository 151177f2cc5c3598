//! Every constant that is not Spark's own. Each says how it was measured, or that it is an assumption.
//! "The recordings" are the real runs that `docs/accuracy.md` describes.

use crate::{Bytes, Time};

// Data that a scenario does not describe.

/// Bytes of a row. Assumed.
pub const ROW_SIZE: f64 = 100.0;
/// Compressed over uncompressed bytes. The recordings' shuffles run from 0.2 to 0.55.
pub const COMPRESSION: f64 = 0.4;
/// Heap bytes of a record as objects, over its bytes as a row. 2.0 for the recorded `groupByKey` of strings.
pub const OBJECT_EXPANSION: f64 = 2.0;
/// Bytes that a heap copy of a row takes beyond the row: an `UnsafeRow`, an array header and a reference.
pub const ROW_OBJECT: f64 = 60.0;
/// A spilled row's disk bytes over its shuffle bytes, when keys are nearly all distinct. Recorded: 1.17 to 1.21.
pub const DISTINCT_SPILL: f64 = 1.2;
/// AQE's estimate of a partition over its size; map statuses round up to powers of 1.1. Recorded: 1.02 to 1.05.
pub const MAP_STATUS_ESTIMATE: f64 = 1.04;
/// The deviation of range partitions' sizes over their mean, as bounds come from a sample. Recorded: 0.05.
pub const RANGE_SPREAD: f64 = 0.05;
/// A partition this many times the median is taken to hold a heavy key.
pub const HEAVY_PARTITION: f64 = 1.5;
/// `SizeTracker`'s running estimate of unrolled objects over their final size. 1.05 to 1.2 fit the recordings.
pub const UNROLL_ESTIMATE: f64 = 1.05;
/// Storage that task binaries take. Recorded: 10 to 130 kB.
pub const TASK_BINARIES: Bytes = Bytes(50_000);

// Time.

/// Handling a row costs as much as handling this many bytes. Assumed.
pub const ROW_COST: f64 = 50.0;
/// Seconds for a byte of work, if a scenario states no time. The recordings take 3e-9 to 1e-8.
pub const SECONDS_PER_BYTE: f64 = 1e-8;

/// How a task's time divides: the work for a byte that enters an operator, and for one that leaves it.
/// Only the ratios matter. A sort's input takes a fifth of a warm task in the recordings; the rest are assumed.
pub mod work {
    pub const SCAN: (f64, f64) = (0.0, 1.0);
    pub const CACHED_SCAN: (f64, f64) = (0.0, 0.2);
    pub const SHUFFLE_READ: (f64, f64) = (0.0, 0.1);
    pub const SORT: (f64, f64) = (0.1, 0.8);
    pub const HASH: (f64, f64) = (0.7, 0.2);
    pub const BUILD: (f64, f64) = (0.5, 0.0);
    pub const STREAM: (f64, f64) = (0.05, 0.0);
    pub const WINDOW: (f64, f64) = (0.3, 0.0);
    pub const SHUFFLE_WRITE: (f64, f64) = (0.3, 0.0);
}

/// The part of a group's time in which a window buffers it. Assumed.
pub const BUFFERING_SHARE: f64 = 0.3;
/// The time to read back an unrolled row over the time to compute it. Assumed.
pub const UNROLLED_READ_SHARE: f64 = 0.1;
/// Launching and reporting a task. Recorded: 10 to 30 ms.
pub const TASK_OVERHEAD: Time = Time::millis(20);
/// The deviation of the logarithm of like tasks' times. Recorded: 0.05 to 0.15.
pub const TIME_SPREAD: f64 = 0.08;
/// Warming up on one core over warming up on more, since the compiler shares it. Recorded: 1.6 to 2.0.
pub const SINGLE_CORE_WARM_UP: f64 = 2.0;
/// Seconds to sort, encode and write a spilled row, besides its bytes. Fitted to the recordings' task times.
pub const SPILL_SECONDS_PER_ROW: f64 = 1.0e-7;
/// The same for each of its uncompressed bytes.
pub const SPILL_SECONDS_PER_BYTE: f64 = 0.8e-9;
/// What an entry of a hash map adds, since it is sorted by its whole key. Fitted likewise.
pub const SPILL_SECONDS_PER_KEY: f64 = 1.5e-7;
/// What a record of an RDD's collection adds, since it is serialized too. Fitted to the recorded `groupByKey`.
pub const SPILL_SECONDS_PER_OBJECT: f64 = 1.4e-6;
/// What a JVM's first spills take on top, as a multiple, while the code that sorts and merges is compiled.
pub const COLD_SPILL: f64 = 1.0;
/// The most that this adds to one task. Recorded: 0.3 to 1.3 s.
pub const SPILL_WARM_UP: Time = Time::millis(1000);
/// Reading spills back and merging them, over writing them. Fitted likewise.
pub const MERGE_SHARE: f64 = 0.6;
/// Seconds to serialize a cached byte or to read it back. Fitted to the recorded cache that evicts to disk.
pub const SERIALIZE_SECONDS_PER_BYTE: f64 = 1.5e-9;
/// Bytes a second of an executor's disk. Assumed: a cloud SSD.
pub const DISK_SPEED: Bytes = Bytes::mib(500);
/// From asking for an executor to its first task. Assumed; 2 s on the recordings' one host.
pub const EXECUTOR_STARTUP: Time = Time::secs(10);
/// Locality levels that a stage waits through before it runs a task anywhere. Assumed: process and node.
pub const LOCALITY_LEVELS: u64 = 2;

// The heap and the container.

/// Live objects of an idle executor. The recorded deaths put this plus G1's slack between 27 and 51 MiB.
pub const HEAP_BASELINE: Bytes = Bytes::mib(32);
/// The time that a JVM thrashes before it dies. Recorded: 1 to 2 s.
pub const DEATH_THROES: Time = Time::millis(1500);

/// Collector time over working time: `base + objects * (live objects / heap) + thrash * x^2`, where `x` runs
/// from 0 when live data is `knee` of the heap to 1 when it is all of it.
pub struct Pauses {
    pub base: f64,
    pub objects: f64,
    pub knee: f64,
    pub thrash: f64,
    /// The part of the heap that it needs free to go on.
    pub slack: f64,
}

/// G1, fitted to the recordings: there is little warning before the cliff.
pub const G1_PAUSES: Pauses = Pauses { base: 0.02, objects: 0.25, knee: 0.85, thrash: 0.5, slack: 0.02 };
/// Parallel and Serial, which run full collections as live data fills the old generation. Fitted to six runs
/// under Parallel, which thrashed at 0.85 of the heap and died at 0.94.
pub const GENERATIONAL_PAUSES: Pauses = Pauses { base: 0.02, objects: 0.25, knee: 0.55, thrash: 9.0, slack: 0.1 };
/// ZGC and Shenandoah, which pause little but stall allocation when they fall behind. Assumed.
pub const CONCURRENT_PAUSES: Pauses = Pauses { base: 0.005, objects: 0.05, knee: 0.8, thrash: 2.0, slack: 0.05 };

/// A shuffle file's codec stream, beside its file buffer: LZ4's two 32 KiB blocks.
pub const CODEC_BUFFERS: Bytes = Bytes::kib(66);
/// The part of the heap that a long-running JVM has touched. Assumed.
pub const HEAP_RESIDENT: f64 = 0.95;
/// Metaspace, code cache and thread stacks. Resident size less a pre-touched heap of 1 GiB was 211 MiB.
pub const JVM_NATIVE: Bytes = Bytes::mib(170);
/// The collector's own structures, as a part of the heap. Two more GiB of heap took 80 MiB more.
pub const COLLECTOR_NATIVE: f64 = 0.04;
/// A Python worker with its part of the daemon. Two of a plain UDF's took 153 MiB.
pub const PYTHON_WORKER: Bytes = Bytes::mib(76);
/// The same with pandas and Arrow loaded. This and the next two are least-squares fits to ten runs of a pandas
/// UDF, over batch sizes, row widths and core counts; the worst is 24% off.
pub const PANDAS_WORKER: Bytes = Bytes::mib(245);
/// What a worker holds for each byte of an Arrow batch.
pub const PANDAS_BATCH_COPIES: f64 = 6.4;
/// What the JVM holds for each, outside its heap.
pub const ARROW_BATCH_COPIES: f64 = 3.0;
/// The part of `spark.reducer.maxSizeInFlight` that a reading task holds on average. Assumed.
pub const FETCH_SHARE: f64 = 0.25;
/// Resident memory over its limit at which YARN kills a container. It polls, and public logs show survivors.
pub const YARN_KILL_AT: f64 = 1.1;
/// The part of a proven room that a what-if must leave. Spark's pools replay to within about this.
pub const ROOM_TOLERANCE: f64 = 0.98;
