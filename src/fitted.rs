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
/// The same for the fields of a narrow row, without the null bits before them, which pack to nothing. Twenty shuffles of
/// TPC tables run from 0.08 to 0.6.
pub const FIELD_COMPRESSION: f64 = 0.48;
/// A spilled row's disk bytes over its shuffle bytes in a global sort, whose keys are nearly all distinct. Recorded: 1.13
/// to 1.21. Other sorts run from 0.8 to 1.25, and are taken as 1.
pub const DISTINCT_SPILL: f64 = 1.2;
/// The same for a hash aggregate. Recorded: 0.85 to 1.22.
pub const AGGREGATE_SPILL: f64 = 1.05;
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
/// Partitions whose sizes deviate by less than this part of their mean are even: it moves no page. Assumed.
pub const EVEN_PARTITIONS: f64 = 0.003;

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
    /// An RDD's records are deserialized one by one. A recorded `cogroup` takes about as long as a sort's whole task.
    pub const OBJECT_READ: (f64, f64) = (0.0, 1.0);
    pub const SORT: (f64, f64) = (0.1, 0.8);
    pub const HASH: (f64, f64) = (0.7, 0.2);
    pub const BUILD: (f64, f64) = (0.5, 0.0);
    pub const STREAM: (f64, f64) = (0.05, 0.0);
    pub const WINDOW: (f64, f64) = (0.3, 0.0);
    pub const PYTHON: (f64, f64) = (1.0, 0.0);
    pub const SHUFFLE_WRITE: (f64, f64) = (0.3, 0.0);
}

/// How much faster or slower than that a real task's operators fill, at the most. Assumed.
pub const FILLING_SPREAD: f64 = 1.0;
/// Opening and reading one shuffle block, and opening and closing one file of a bypass writer, whatever their size.
/// Processor time in a recorded shuffle of 10 to 190 partitions from 40 to 160 map tasks.
pub const SECONDS_PER_BLOCK: f64 = 15e-6;
pub const SECONDS_PER_FILE: f64 = 70e-6;
/// The driver launches one task at a time. At their fastest, public logs show from 20 to 400 microseconds for each.
pub const DRIVER_PER_TASK: Time = Time(200);
/// The disk's work that the page cache holds, so that other tasks need not wait for it. Assumed.
pub const DISK_BACKLOG: Time = Time::secs(1);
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
/// The time from a refused request until its task has given its memory back. Assumed; recorded tasks that are alike fail
/// within 100 ms of each other, and neither gets the other's memory.
pub const UNWINDING: Time = Time::millis(100);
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
/// Arguments that are on their way to a Python worker. A recorded pandas UDF of one double was 1.3 million rows behind.
pub const PYTHON_IN_FLIGHT: Bytes = Bytes::mib(10);
/// A worker with pandas and Arrow loaded. This and the next two are least-squares fits to ten runs of a pandas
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

// Upper bounds on memory that the model cannot see.

/// The part of a proven room that a what-if must leave. Spark's pools replay to within about this.
pub const ROOM_TOLERANCE: f64 = 0.97;
/// What one task can add to its memory in a second, and so between two samples. Assumed: a read from the page cache.
pub const FASTEST_GROWTH: Bytes = Bytes::gib(1);
/// A task's fetch buffers, codecs, decoded pages and generated code. Assumed, with `maxSizeInFlight`'s 48 MiB.
pub const TASK_BUFFERS: Bytes = Bytes::mib(64);
/// The same with a row group of 128 MiB, for a scan in a scenario that was written by hand.
pub const STATED_SCAN: Bytes = Bytes::mib(256);
/// Rows up to this mean size are taken to hold no single value that matters. Assumed.
pub const LARGEST_SMALL_ROW: f64 = 1024.0;
/// What a columnar writer holds for each byte of its files, while one row group replaces another. Assumed.
pub const COLUMN_COPIES: f64 = 1.5;
/// A small file unpacks to no more than this many times its size. Snappy's limit is about 21.
pub const BEST_COMPRESSION: u64 = 32;
/// The part of a task's result that is its metrics. Recorded: 1 to 7 kB.
pub const EMPTY_RESULT: Bytes = Bytes::kib(8);
/// What a task holds for each byte of its result: a buffer that doubles, and two serialized copies.
pub const RESULT_COPIES: f64 = 4.0;
/// What the driver holds for each compressed byte of results. A recorded broadcast took between 5 and 11.
pub const DRIVER_COPIES: f64 = 16.0;

// Replicas.

/// In another replica, a task's drawn size may double an array and so take this much more. Assumed.
pub const PEAK_MARGIN: f64 = 1.6;
/// Replicas agree if their figures are within this part of each other. A choice.
pub const AGREEING_REPLICAS: f64 = 0.02;
/// Runs of fewer events than the first are cheap to repeat, and those of more than the second have tried each race
/// many times over. Choices.
pub const SHORT_RUN: u64 = 20_000;
pub const LONG_RUN: u64 = 2_000_000;

// Large jobs. All are choices, and `docs/performance.md` says how far they move the results.

/// So many warm tasks of a stage, and a whole wave, are simulated before they stand for any others.
pub const FEWEST_EXAMPLES: usize = 128;
/// The paces of a stage's tasks repeat after so many, or after two waves if that is more.
pub const FEWEST_PACES: u64 = 1_000;
/// No task is passed over while one of this many times the mean size runs.
pub const OUTSIZED_TASK: f64 = 2.0;
/// In a stage of so many bytes, sorters may take several pages at once: all slots together, this part of the heap.
pub const LARGE_STAGE: Bytes = Bytes::gib(16);
pub const STRIDE: f64 = 0.125;

/// How far the model may be from a real run, nine times in ten, as a part of the figure. They are the least with which
/// the ranges of the fitted recordings hold that often.
pub mod range {
    /// Memory spill on the logged data and plan, beyond what the guesses show.
    pub const SPILL: f64 = 0.03;
    /// The same from a run that did not spill, so that no spill confirms its sizes.
    pub const FIRST_SPILL: f64 = 0.07;
    /// The error of disk spill over that.
    pub const DISK_OVER_MEMORY: f64 = 3.0;
    /// What another plan or an edited job adds, to spill and to time.
    pub const OTHER_PLAN: f64 = 0.08;
    /// Rows, and how well they compress, for each doubling of the data.
    pub const GROWTH: f64 = 0.025;
    /// The rows of a task on the logged data, since files and partitions are taken to be more even than they are.
    pub const ROWS: f64 = 0.01;
    /// How well a shuffle compresses that the logged plan did not have.
    pub const NEW_SHUFFLE: f64 = 0.3;
    /// Time on the logged cluster.
    pub const TIME: f64 = 0.2;
    /// What each doubling of the cores adds to that.
    pub const SCALING: f64 = 0.35;
}

/// What the holders outside Spark's pools take for each byte that a scenario states. The likely values lie between the
/// heap in which a recorded job died and the next, in which it passed; `docs/model.md` names the jobs. The bounds are
/// assumed.
pub mod holders {
    use crate::{Bytes, units::Bounded};

    /// A row group's compressed columns. Recorded: 1.03 to 1.07.
    pub const ROW_GROUP_COPIES: Bounded = Bounded { min: 0.8, likely: 1.05, max: 1.25 };
    /// A decoded batch: its pages, and vectors that double as they fill. Recorded: 3.7 to 5.7.
    pub const BATCH_COPIES: Bounded = Bounded { min: 2.0, likely: 4.5, max: 8.0 };
    /// A record of text: its bytes, its string, its row, and what an expression makes of it. Recorded: under 4.7 for
    /// a JSON line, and 6.3 to 9.3 for a file that an expression turns into Java strings.
    pub const RECORD_COPIES: Bounded = Bounded { min: 2.0, likely: 4.5, max: 20.0 };
    /// Bytes for an element of an exploded array. Recorded for short strings: 86 to 127.
    pub const ARRAY_ELEMENT: Bounded = Bounded { min: 8.0, likely: 100.0, max: 400.0 };
    /// Bytes for a column of an open Parquet file. Recorded: 310,000 to 480,000.
    pub const OPEN_COLUMN: Bounded = Bounded { min: 100e3, likely: 400e3, max: 2.2e6 };
    /// A collected group, for each byte of its row. Recorded: 4 to 6.8 for a list, 6 to 7 for a set, 4.4 to 6 for a
    /// percentile.
    pub const GROUP_COPIES: Bounded = Bounded { min: 3.0, likely: 5.25, max: 10.0 };
    /// State, for each byte that `SizeEstimator` gives its current version. Recorded: 0.75 to 1.3.
    pub const STATE_COPIES: Bounded = Bounded { min: 0.7, likely: 0.95, max: 1.6 };
    /// What a pandas worker maps beyond what is resident, under a limit. Recorded: 280 to 300 MiB.
    pub const PANDAS_MAPPED: Bytes = Bytes::mib(290);

    /// The free heap that Spark 4 needs beside a relation to read it, for each byte of its rows. Recorded: 1.5 to 3.
    pub const RELATION_ROOM: Bounded = Bounded { min: 1.0, likely: 1.6, max: 3.0 };

    /// An idle driver's live objects. Assumed.
    pub const DRIVER_BASELINE: Bytes = Bytes::mib(100);
    /// The page that a relation outgrows while the driver builds it, for each byte of that relation.
    pub const BUILD_COPIES: Bounded = Bounded { min: 0.0, likely: 0.5, max: 1.0 };
    /// Compressed results as `Row`s on the driver. Recorded: 9.5 to 14.
    pub const RESULT_OBJECTS: Bounded = Bounded { min: 5.0, likely: 12.0, max: 16.0 };
    /// The same as binary rows on their way to Python. Recorded for `toPandas` with Arrow: 1.5 to 3.4.
    pub const RESULT_ROWS: Bounded = Bounded { min: 1.0, likely: 2.5, max: 8.0 };
    /// A map status and its task's record, besides the sizes in it. Assumed.
    pub const MAP_STATUS: Bytes = Bytes(500);

    // Reading a log.

    /// A holder that takes less is not worth a line.
    pub const NOTABLE: Bytes = Bytes::mib(8);
    /// A task that reads this many splits' bytes has one row group that is larger than a split.
    pub const OVERSIZE_SPLIT: f64 = 1.5;
    /// The likely part of any other task's bytes that one row group has. Assumed.
    pub const ORDINARY_ROW_GROUP: f64 = 0.5;
    /// A guess under which a run that passed would have died is multiplied by this, until it would not.
    pub const RETREAT: f64 = 0.8;
}

/// What reading a log takes for granted where the log is silent, and how near is near enough. The checks of
/// `docs/accuracy.md` pass with these values; one that names no measurement has had no other test.
pub mod import {
    use std::ops::Range;

    use crate::{Bytes, Time, units::Bounded};

    // The cluster.

    /// No GC hides more of the heap than this leaves. Parallel, which hides the most, reports 0.89.
    pub const LEAST_REPORTED: f64 = 0.8;
    /// Dynamic allocation was refused executors if it wanted this many times the most that it got. Assumed.
    pub const REFUSED_EXECUTORS: f64 = 1.5;

    // Spark's estimate of a join's side.

    /// What the planner counts for a column of an unknown type: halfway from an `int` to a string. Assumed.
    pub const COLUMN_SIZE: f64 = 12.0;
    /// How far the sizes of n such columns add up to more or less than that, over the root of n. A column that is
    /// as likely to be an `int` as a string stays within this nine times in ten.
    pub const COLUMN_DEVIATION: f64 = 13.0;
    /// How far they may all be off together, for each of them. TPC-DS's fact tables have only numbers, and a mean of 6.3.
    pub const COLUMN_BIAS: f64 = 5.5;
    /// The last words of the names of columns that are taken for an `int`. Assumed.
    pub const WHOLE_NUMBERS: &[&str] = &["sk", "count", "cnt", "quantity", "qty", "year", "month", "day", "hour"];
    /// And those that are taken for money. Assumed.
    pub const AMOUNTS: &[&str] = &[
        "amount", "amt", "balance", "cash", "charge", "cost", "credit", "discount", "fee", "loss", "paid", "price",
        "profit", "revenue", "tax", "total",
    ];
    /// The most columns that a table likely has beyond the first and the last that are read. Assumed.
    pub const UNSEEN_COLUMNS: u64 = 6;
    /// The most columns that a table has, where no other table's ids bound them. Assumed.
    pub const WIDEST_TABLE: u64 = 200;
    /// A broadcast whose likely estimate is this many times the threshold was asked for by a hint. Assumed.
    pub const HINTED: f64 = 3.0;
    /// So was any join whose bounds miss the threshold by more than this factor. Assumed; one recorded table misses.
    pub const BOUNDS_MISSED: f64 = 1.5;
    /// An estimate that is on the other side of the threshold than expected is within this factor of it. Assumed.
    pub const NEAR_THRESHOLD: f64 = 4.0;

    // Files.

    /// A rule explains a scan's splits if it misses none by more than this part of the largest. Recorded: under 0.01.
    pub const EXPLAINED_SPLITS: f64 = 0.05;
    /// With more row groups in a file than this, their size is not looked for. Assumed.
    pub const MOST_ROW_GROUPS: u32 = 8;

    // Rows and keys.

    /// Variable bytes of a string that no exchange shows. The TPC tables' run from 8 to 130, with a median of 16.
    pub const STRING_SIZE: Bounded = Bounded { min: 8.0, likely: 16.0, max: 56.0 };
    /// The same for a column whose type the plan does not tell, which is mostly a number. Assumed.
    pub const UNKNOWN_SIZE: Bounded = Bounded { min: 0.0, likely: 0.0, max: 24.0 };
    /// How far a string may be from the mean of those that an exchange shows together. Assumed.
    pub const SHARED_STRINGS: f64 = 1.5;
    /// The size of a row over the bytes that it takes in a file, where the log names no columns. Assumed.
    pub const UNSEEN_ROW: Bounded = Bounded { min: 0.2, likely: 1.0, max: 14.0 };
    /// How far `SizeEstimator`'s mean for like records differs from run to run. Recorded: 0.1.
    pub const SAMPLED_OBJECTS: f64 = 0.12;
    /// Rows of a window's group, where the log shows nothing of them. Assumed.
    pub const WINDOW_GROUP: Bounded = Bounded { min: 1.0, likely: 100.0, max: 30_000.0 };
    /// The same once a replay shows that they take a page, and so number over 4,096. Assumed.
    pub const PAGED_GROUP: f64 = 10_000.0;
    /// How far they may be from what the variance of a few partitions gives. Assumed.
    pub const GROUP_SPREAD: f64 = 1.0;
    /// A key space this many times a task's keys is as good as endless: a key then recurs in one row of 2,000.
    pub const ENDLESS: f64 = 1000.0;
    /// Keys are clustered if they number this many times what random draws give. Recorded random keys: 1.00.
    pub const CLUSTERED_KEYS: f64 = 1.1;
    /// Keys that fill no more than this part of an aggregate's first-level map all stay in it, 19 times in 20.
    pub const FIRST_LEVEL_FILL: f64 = 0.02;
    /// A task that held less than this says nothing of an operator that the log does not name. Assumed.
    pub const NOTABLE_PEAK: f64 = Bytes::mib(4).0 as f64;
    /// A broadcast holds the driver's page if its logged size is this part of one. Assumed.
    pub const PAGED_BROADCAST: f64 = 0.99;
    /// AQE's logged sizes over the bytes read, outside which they are not believed. Recorded: 1.02 to 1.05.
    pub const BELIEVED_ESTIMATES: Range<f64> = 0.5..10.0;
    /// A cached block that is this much smaller for its records than the densest went straight to disk. Recorded: 0.37.
    pub const SERIALIZED_BLOCK: f64 = 0.75;
    /// A block with less than this part of the most records is mostly overhead. Assumed.
    pub const FULL_BLOCK: f64 = 0.5;

    // Time.

    /// If every task of a stage ran in its first wave, this part of its running time is warming up. Assumed.
    pub const COLD_SHARE: f64 = 0.55;
    /// But no more seconds than this. The recordings' stages take 0.3 to 1.6.
    pub const LONGEST_WARM_UP: f64 = 1.4;
    /// What first tasks take beyond so many seconds has another cause, such as a slow store. Assumed.
    pub const LONGEST_MEASURED_WARM_UP: f64 = 2.5;
    /// Later tasks show the warm pace if they have this part of the first ones' rows. Assumed.
    pub const LEAST_LATER_ROWS: f64 = 0.1;
    /// The part of its time that a stage which only fills a cache keeps. One recording: its RDD is computed again in 0.55.
    pub const PASSING_SHARE: f64 = 0.4;
    /// Fewer tasks than this show no trend, and no more than the usual spread. Assumed.
    pub const FEWEST_TASKS: usize = 8;
    /// Nor do tasks whose rows deviate by less than this part of their mean. Assumed.
    pub const TELLING_SPREAD: f64 = 0.2;
    /// The least part of a mean task's time that follows its rows. Assumed.
    pub const LEAST_ROW_SHARE: f64 = 0.5;
    /// Like tasks that run side by side differ by at least this much in the recordings.
    pub const LEAST_SPREAD: f64 = 0.01;

    // Fitting by replays. These steer a search, and are all assumed.

    /// Replays that refine the fit, and the more that only a death which the real run did not have can ask for.
    pub const MOST_REPLAYS: usize = 8;
    pub const MOST_RESCUES: usize = 24;
    /// Replays stop early once they have run this many tasks.
    pub const TASK_BUDGET: f64 = 2e6;
    /// A task with this many requests has filled its share of memory a hundred times. Any replay gets the second.
    pub const EVENTS_PER_TASK: f64 = 5_000.0;
    pub const FEWEST_EVENTS: f64 = 500_000.0;
    /// A stage's time is right when it is within this part of it, or this many seconds.
    pub const CLOSE_TIME: f64 = 0.02;
    pub const CLOSE_SECONDS: f64 = 0.02;
    /// Its disk spill is when it is within this part.
    pub const CLOSE_DISK: f64 = 0.005;
    /// The least and the greatest `disk_factor`.
    pub const DISK_FACTORS: (f64, f64) = (0.01, 100.0);
    /// The least part of a stage's time that is not spilling.
    pub const LEAST_WORK: f64 = 0.25;
    /// A replay within this part of the real spill is as near as whole pages allow.
    pub const NEAR_SPILL: f64 = 0.04;
    /// So is one within so many pages of the real peak.
    pub const NEAR_PAGES: f64 = 0.6;
    /// How far a row size may still be off then.
    pub const FITTED_ROW: f64 = 0.06;
    /// Factors on it: the largest in one step, the least if only the real run spilled, and that if only the replay did.
    pub const LONGEST_STEP: f64 = 8.0;
    pub const LEAST_STEP_UP: f64 = 1.5;
    pub const STEP_DOWN: f64 = 0.6;
    /// A count of splits that is off by more than this part follows another rule than Spark's.
    pub const OTHER_SPLITS: f64 = 0.1;
    /// So does a count of packs that is off by this factor. A size just over or under AQE's target explains 2.
    pub const OTHER_PACKING: f64 = 2.2;
    /// How far other replicas' containers may exceed that of the one that was replayed.
    pub const REPLICA_MARGIN: f64 = 1.03;

    // What keeps a file short and an import quick. These are choices.

    /// A smaller change in rows or in their size is not worth a line.
    pub const NEGLIGIBLE: f64 = 0.002;
    /// Nor is a shorter gap on the driver.
    pub const SHORTEST_DELAY: Time = Time::millis(3);
    /// Partitions, splits and tasks' object sizes are even if they deviate by less than these parts of their mean.
    pub const EVEN: f64 = 0.005;
    pub const EVEN_SPLITS: f64 = 0.02;
    pub const EVEN_OBJECTS: f64 = 0.01;
    /// Up to this many sizes are listed in order. More are summed up in so many quantiles and outliers.
    pub const MOST_LISTED: usize = 32;
    pub const QUANTILES: usize = 16;
    pub const MOST_OUTLIERS: usize = 24;
    /// Quantiles of the times at which executors join.
    pub const START_QUANTILES: usize = 9;
    /// Repeats may differ by this part in rows and bytes, and in time by this factor or so many seconds.
    pub const ALIKE: f64 = 0.03;
    pub const ALIKE_IN_TIME: f64 = 1.5;
    pub const ALIKE_SECONDS: f64 = 1.0;
    /// A union of more branches is taken as one input.
    pub const MOST_BRANCHES: usize = 64;
    /// So is what lies beyond this many RDDs of a stage.
    pub const MOST_RDDS: usize = 400;
    /// And a cache that is computed through this many others, as in iterative jobs.
    pub const LONGEST_LINEAGE: usize = 32;
}
