//! From text to typed settings: the defaults that depend on other settings, and the rules between them.

use super::{
    Adaptive, Collector, Conf, Container, HeapOptions, Master, Platform, Process, Reader, Settings, Worker, allocation,
    jvm, keys::*, master::MasterUrl, table::Derived,
};
use crate::{Bytes, Result, memory::LegacyFractions};

const RESERVED_MEMORY: Bytes = Bytes::mib(300);
/// `local[*]` takes the machine's cores, which no setting tells.
pub(super) const ASSUMED_LOCAL_CORES: u32 = 4;
/// In a pod smaller than this, or with one CPU, HotSpot does not count itself a server and picks the Serial collector.
const SERVER_CLASS_MEMORY: Bytes = Bytes::mib(1792);
/// Dataproc Serverless sizes the heap from the cores, by a rule that changes with its runtime.
pub(super) const ASSUMED_DATAPROC_HEAP_PER_CORE: Bytes = Bytes::mib(2400);

impl Settings {
    /// The settings of the JVM that runs tasks. Refuses what Spark would refuse; [`Conf::check`] finds misspelt keys.
    pub fn resolve(conf: &Conf) -> Result<Self> {
        Self::of(conf, Process::Executor)
    }

    /// The same, with the sizes of the executor or of the driver.
    pub fn of(conf: &Conf, process: Process) -> Result<Self> {
        let reader = Reader::new(conf)?;
        let url = MasterUrl::read(reader)?;
        let process = if url.master == Master::Local { Process::Driver } else { process };
        Self::read(reader, derive(reader, url, process, adaptive(reader)?)?)?.completed(reader, url)
    }

    /// The driver's, without reading again what it shares with these, which came from `conf`.
    pub(crate) fn of_driver(&self, conf: &Conf) -> Result<Self> {
        let reader = Reader::new(conf)?;
        let url = MasterUrl::read(reader)?;
        self.with(derive(reader, url, Process::Driver, self.adaptive)?).completed(reader, url)
    }

    /// Fills in what follows from the rest, and checks the heaps.
    fn completed(mut self, reader: Reader<'_>, url: MasterUrl) -> Result<Self> {
        self.collector = collector(&self);
        self.count_executors(reader, url)?;
        check_bare_heaps(reader, url, &self)?;
        check_unused_heap(reader, &self)?;
        Ok(self)
    }

    /// The same settings with another heap.
    pub(crate) fn with_heap(&self, heap: Bytes) -> Self {
        let settings = Self { executor_memory: heap, ..self.clone() };
        Self { collector: collector(&settings), ..settings }
    }
}

fn derive(r: Reader<'_>, url: MasterUrl, process: Process, adaptive: Adaptive) -> Result<Derived> {
    let own = process.keys();
    let worker = Worker::read(r, process)?;
    let executor_cores = cores(r, url, process, worker)?;
    let is_python = r.get(YARN_IS_PYTHON)? || r.get::<&str>(KUBERNETES_LANGUAGE)? == "python";
    let is_local = url.master == Master::Local;
    let runs_tasks = is_local || process == Process::Executor;
    let off_heap = off_heap(r, worker)?;
    let default_heap = match worker {
        Some(worker) => Some(worker.heap(if runs_tasks { off_heap } else { Bytes::ZERO })),
        None if r.platform == Platform::DataprocServerless => {
            Some(ASSUMED_DATAPROC_HEAP_PER_CORE * executor_cores.into())
        }
        None => None,
    };
    // The reader takes a name that it does not know for none.
    r.get::<&str>(PLATFORM)?;
    Ok(Derived {
        version: r.version,
        java_version: jvm::java_version(r)?,
        master: url.master,
        platform: r.platform,
        worker,
        heterogeneous_executors: r.platform == Platform::Emr
            && url.master == Master::Yarn
            && r.get(HETEROGENEOUS_EXECUTORS)?,
        count_key: allocation::count_key(r, url),
        process,
        collector: Collector::G1,
        heap_options: HeapOptions::read(r, own.java_options)?,
        executor_memory: default_heap.filter(|_| !r.is_set(own.memory)).map_or_else(|| r.get(own.memory), Ok)?,
        executor_cores,
        executor_instances: 1,
        task_cpus: task_cpus(r, runs_tasks.then_some(executor_cores))?,
        container: Container::read(r, url, process, executor_cores, is_python)?,
        is_python,
        storage_fraction: storage_fraction(r)?,
        off_heap,
        legacy: legacy(r)?,
        reserved_memory: reserved_memory(r)?,
        max_task_failures: if is_local { url.task_failures.unwrap_or(1) } else { r.get(MAX_TASK_FAILURES)? },
        max_executor_failures: None,
        fair_scheduling: r.get::<&str>(SCHEDULER_MODE)? == "fair",
        dynamic_allocation: None,
        kryo: r.get::<&str>(SERIALIZER)?.contains("Kryo"),
        sort_initial_buffer_size: r.get::<u32>(SORT_INITIAL_BUFFER_SIZE)?.into(),
        spill_merge_factor: spill_merge_factor(r)?,
        arrow_batch_bytes: if r.version.at_least(4, 0) { r.get(ARROW_BATCH_BYTES)? } else { Bytes::MAX },
        arrow_batch_rows: arrow_batch_rows(r)?,
        adaptive,
        memory_place: r.place(own.memory),
    })
}

fn cores(r: Reader<'_>, url: MasterUrl, process: Process, worker: Option<Worker>) -> Result<u32> {
    let set: Option<u32> = r.get(EXECUTOR_CORES)?;
    let whole = worker.map(|worker| worker.cores);
    Ok(match (url.master, process) {
        (Master::Local, _) => url.cores.or(set).or(whole).unwrap_or(ASSUMED_LOCAL_CORES),
        (_, Process::Driver) => whole.unwrap_or(r.get::<u32>(DRIVER_CORES)?.max(1)),
        (_, Process::Executor) => set.or(url.cores).or(whole).unwrap_or(1),
    })
}

/// `cores` is `None` for a JVM that runs no tasks.
fn task_cpus(r: Reader<'_>, cores: Option<u32>) -> Result<f64> {
    let cpus: f64 = r.get(TASK_CPUS)?;
    if cpus.fract() != 0.0 && !r.version.at_least(4, 3) {
        return Err(r.refuse(TASK_CPUS, &format!("must be a whole number in Spark {}", r.version)));
    }
    match cores {
        Some(cores) if cpus > f64::from(cores) => Err(r
            .refuse(TASK_CPUS, &format!("is more than an executor's cores ({cores}), so no task could run"))
            .help(format!("raise {} to {}", EXECUTOR_CORES.name, cpus.ceil()))),
        _ => Ok(cpus),
    }
}

fn collector(settings: &Settings) -> Collector {
    let is_small = |pod: Container| {
        pod.memory_limit.unwrap_or(settings.requested()) < SERVER_CLASS_MEMORY
            || pod.cpu_limit.is_some_and(|cpus| cpus <= 1.0)
    };
    match settings.heap_options.collectors.last() {
        Some(named) => *named,
        None if settings.master == Master::Kubernetes && settings.container.is_some_and(is_small) => Collector::Serial,
        None if settings.java_version <= 8 => Collector::Parallel,
        None => Collector::G1,
    }
}

fn storage_fraction(r: Reader<'_>) -> Result<f64> {
    let fraction = r.get(STORAGE_FRACTION)?;
    if fraction == 1.0 && r.version.at_least(3, 0) {
        return Err(r.refuse(STORAGE_FRACTION, "must be below 1").help("write 0.99 or less".to_owned()));
    }
    Ok(fraction)
}

fn off_heap(r: Reader<'_>, worker: Option<Worker>) -> Result<Bytes> {
    let size: Bytes = match worker {
        Some(worker) if r.platform == Platform::Databricks && !r.is_set(OFF_HEAP_SIZE) => worker.off_heap(),
        _ => r.get(OFF_HEAP_SIZE)?,
    };
    if !r.get::<bool>(OFF_HEAP_ENABLED)? {
        return Ok(Bytes::ZERO);
    }
    if size < Bytes::mib(1) {
        let help = match size.0 {
            0 => format!("set {} (to 1g, say), or turn {} off", OFF_HEAP_SIZE.name, OFF_HEAP_ENABLED.name),
            bytes => format!("a number without a unit is bytes here; for MiB, write {bytes}m"),
        };
        let refusal = r.refuse(OFF_HEAP_SIZE, "is under 1 MiB, but off-heap memory is enabled");
        return Err(refusal.at(r.place(OFF_HEAP_ENABLED)).help(help));
    }
    Ok(size)
}

fn legacy(r: Reader<'_>) -> Result<Option<LegacyFractions>> {
    if r.version.at_least(1, 6) && !r.get::<bool>(LEGACY_MODE)? {
        return Ok(None);
    }
    Ok(Some(LegacyFractions {
        shuffle: r.get(LEGACY_SHUFFLE_FRACTION)?,
        shuffle_safety: r.get(LEGACY_SHUFFLE_SAFETY)?,
        storage: r.get(LEGACY_STORAGE_FRACTION)?,
        storage_safety: r.get(LEGACY_STORAGE_SAFETY)?,
        unroll: r.get(LEGACY_UNROLL_FRACTION)?,
    }))
}

fn reserved_memory(r: Reader<'_>) -> Result<Bytes> {
    let default = if r.is_set(TESTING) { Bytes::ZERO } else { RESERVED_MEMORY };
    Ok(r.get::<Option<Bytes>>(TESTING_RESERVED_MEMORY)?.unwrap_or(default))
}

/// Both heaps are declared in MiB, but a bare number is bytes to the memory manager's check on the executor's,
/// and to the JVM that `spark-submit` starts as the driver.
fn check_bare_heaps(r: Reader<'_>, url: MasterUrl, settings: &Settings) -> Result<()> {
    let launched = settings.process == Process::Driver && url.cluster_mode != Some(true);
    let minimum = settings.smallest_heap();
    for (key, read_as_bytes) in [(EXECUTOR_MEMORY, r.version.at_least(2, 0)), (DRIVER_MEMORY, launched)] {
        let bare = r.text(key).and_then(|text| text.trim().parse().ok()).filter(|bare| Bytes(*bare) < minimum);
        if let Some(bare) = bare.filter(|_| read_as_bytes && !r.is_recorded(key)) {
            let cause = format!(
                "has no unit, so Spark would not start: it stands for {}, but is checked as bytes against a minimum of {}",
                Bytes::mib(bare),
                minimum.0
            );
            let meant = if bare <= 128 { Bytes::gib(bare) } else { Bytes::mib(bare) };
            return Err(r.refuse(key, &cause).help(format!("write {}", meant.max(minimum).spark_spelling())));
        }
    }
    Ok(())
}

/// The memory manager checks the executor's heap even in local mode, where no JVM has it.
fn check_unused_heap(r: Reader<'_>, settings: &Settings) -> Result<()> {
    let minimum = settings.smallest_heap();
    if settings.master == Master::Local
        && r.version.at_least(2, 0)
        && r.get::<Bytes>(EXECUTOR_MEMORY)? < minimum
        && r.is_set(EXECUTOR_MEMORY)
    {
        let cause = format!("is under {minimum}, which Spark refuses even in local mode");
        return Err(r.refuse(EXECUTOR_MEMORY, &cause).help("remove it".to_owned()));
    }
    Ok(())
}

fn spill_merge_factor(r: Reader<'_>) -> Result<Option<u32>> {
    match r.get(SPILL_MERGE_FACTOR)? {
        Some(0 | 1) => Err(r.refuse(SPILL_MERGE_FACTOR, "must be at least 2, or -1 for no limit")),
        factor => Ok(factor),
    }
}

fn arrow_batch_rows(r: Reader<'_>) -> Result<u64> {
    let rows = r.get(ARROW_BATCH_ROWS)?;
    Ok(if rows == 0 { i32::MAX as u64 } else { rows })
}

fn adaptive(r: Reader<'_>) -> Result<Adaptive> {
    Ok(Adaptive {
        enabled: r.get(ADAPTIVE_ENABLED)?,
        coalesce: r.get(ADAPTIVE_COALESCE)?,
        advisory_size: r.get(ADAPTIVE_ADVISORY_SIZE)?,
        min_partition_size: r.get(ADAPTIVE_MIN_SIZE)?,
        parallelism_first: r.get(ADAPTIVE_PARALLELISM_FIRST)?,
        min_partition_num: r.get(ADAPTIVE_MIN_PARTITIONS)?,
        initial_partitions: r.get(ADAPTIVE_INITIAL_PARTITIONS)?,
        skew_join: r.get(ADAPTIVE_SKEW_JOIN)?,
        skew_factor: r.get(ADAPTIVE_SKEW_FACTOR)?,
        skew_threshold: r.get(ADAPTIVE_SKEW_THRESHOLD)?,
        broadcast_threshold: r.get(if r.is_set(ADAPTIVE_BROADCAST_THRESHOLD) {
            ADAPTIVE_BROADCAST_THRESHOLD
        } else {
            BROADCAST_THRESHOLD
        })?,
        local_map_threshold: r.get(ADAPTIVE_LOCAL_MAP_THRESHOLD)?,
    })
}
