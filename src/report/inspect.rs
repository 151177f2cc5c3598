//! One screen on what happened to memory in a real run.

use super::{escape::label, table::Table, text::Text};
use crate::{
    Bytes,
    eventlog::{
        FailureKind, Peaks, Vendor,
        inspection::{
            CacheFit, CachedRdd, Ending, FailureCount, Inspection, LoggedLayout, SkewedStage, SpillCause, SpilledStage,
        },
    },
};

/// Rows of each list. The JSON has them all.
const MOST_ROWS: usize = 5;
const NAME_WIDTH: usize = 60;

/// The text of `simulate inspect`.
pub fn text(run: &Inspection) -> Text {
    let sections = [heading(run), executors(run), spills(run), cache(run), failures(run), advice(run)];
    sections.into_iter().fold(Text::default(), |text, section| text.gap().then(section))
}

/// Without separators between thousands, unlike `words::counted`.
fn counted(count: impl TryInto<u64>, thing: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}

fn joined(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn more(count: usize, thing: &str) -> Option<String> {
    (count > MOST_ROWS)
        .then(|| format!("and {}; --json lists all", counted(count - MOST_ROWS, &format!("more {thing}"))))
}

fn heading(run: &Inspection) -> Text {
    let totals = &run.totals;
    let name = label(run.name.as_deref().or(run.id.as_deref()).unwrap_or("unnamed application"), NAME_WIDTH);
    let version = run.spark_version.as_deref().map_or("of unknown version".to_owned(), |version| label(version, 30));
    let vendor = match run.vendor {
        Some(Vendor::Databricks) => " on Databricks",
        Some(Vendor::Emr) => " on EMR",
        Some(Vendor::Dataproc) => " on Dataproc",
        None => "",
    };
    let outcome = match run.outcome {
        Ending::Succeeded => "SUCCEEDED in".to_owned(),
        Ending::Failed if totals.failed_jobs == 0 => "FAILED on the driver after".to_owned(),
        Ending::Failed => format!("FAILED ({} of {}) after", totals.failed_jobs, counted(run.jobs, "job")),
        Ending::Unfinished => "UNFINISHED after".to_owned(),
    };
    let spill = if run.spilled_stages.is_empty() {
        "with no spill".to_owned()
    } else {
        format!("and spilled {} ({} on disk)", totals.memory_bytes_spilled, totals.disk_bytes_spilled)
    };
    let work = [
        counted(run.jobs, "job"),
        counted(totals.stage_attempts_completed, "stage"),
        counted(totals.task_ends, "task"),
        format!("{} shuffled", totals.shuffle_bytes_written),
        format!("{} of GC time", totals.gc_time),
    ];
    let title = Text::default().say(format!("{name}   Spark {version}{vendor}"));
    title.say(format!("{outcome} {}, {spill}", totals.duration)).say(work.join(", "))
}

fn executors(run: &Inspection) -> Text {
    let sizes = run.layouts.iter().take(MOST_ROWS).map(layout).fold(Text::default(), Text::then);
    sizes.say_all(more(run.layouts.len(), "size")).say_all(run.peaks.as_ref().map(peaks))
}

fn sized(size: Option<Bytes>, what: &str) -> Option<String> {
    size.map(|size| format!("{size} {what}"))
}

fn layout(layout: &LoggedLayout) -> Text {
    let who = match layout {
        LoggedLayout { local: true, .. } => "Local mode".to_owned(),
        LoggedLayout { executors, most_at_once, .. } if most_at_once < executors => {
            format!("{executors} executors ({most_at_once} at once)")
        }
        _ => counted(layout.executors, "executor"),
    };
    let asked = joined([
        layout.cores.map(|cores| counted(cores, "core")),
        sized(layout.heap, "heap").or(Some("heap not in the log".to_owned())),
        sized(layout.overhead, "overhead"),
        sized(layout.off_heap, "off-heap"),
    ]);
    let storage = if layout.unified.is_some() { "of it for storage" } else { "for storage (static memory manager)" };
    let regions = joined([
        sized(layout.unified, "unified memory"),
        sized(layout.storage_region, storage),
        sized(layout.task_share, if layout.off_heap.is_some() { "off-heap per task" } else { "per task" }),
    ]);
    Text::default().say(format!("{who}: {asked}")).list("  ", Some(regions).filter(|regions| !regions.is_empty()))
}

fn peaks(peaks: &Peaks) -> String {
    let seen = |size: Bytes, what| sized(Some(size).filter(|size| !size.is_zero()), what);
    let figures = joined([
        seen(peaks.heap, "JVM heap (with garbage)"),
        seen(peaks.execution.max(peaks.off_heap_execution), "execution"),
        seen(peaks.storage.max(peaks.off_heap_storage), "storage"),
        seen(peaks.jvm_rss, "JVM RSS"),
        seen(peaks.python_rss, "Python RSS"),
    ]);
    format!("Peaks in {}: {figures}", counted(peaks.samples, "sample"))
}

fn spills(run: &Inspection) -> Text {
    let shown = &run.spilled_stages[..run.spilled_stages.len().min(MOST_ROWS)];
    let mut table = Table::new(["stage", "tasks spilling", "spill", "on disk", "read: median / max", "cause"]);
    for stage in shown {
        let retry = if stage.attempt > 0 { format!(" (retry {})", stage.attempt) } else { String::new() };
        table.row([
            format!("{}{retry}", stage.stage),
            format!("{} of {}", stage.spilling_tasks, stage.tasks),
            stage.memory_bytes_spilled.to_string(),
            stage.disk_bytes_spilled.to_string(),
            read(stage),
            cause(stage.cause).0.to_owned(),
        ]);
        table.note(stage_name(stage));
    }
    let mut causes: Vec<_> = shown.iter().flat_map(|stage| cause(stage.cause).1).collect();
    causes.sort_unstable();
    causes.dedup();
    let text = Text::default().table(table).say_all(more(run.spilled_stages.len(), "stage"));
    text.say_all(causes.into_iter().map(|&meaning| meaning.to_owned()))
}

fn stage_name(stage: &SpilledStage) -> Option<String> {
    let operators = (!stage.operators.is_empty()).then(|| label(&stage.operators.join(" > "), 100));
    let name = joined([operators, stage.call_site.as_deref().map(|site| label(site, NAME_WIDTH))]);
    (!name.is_empty()).then_some(name)
}

fn read(stage: &SpilledStage) -> String {
    let rows = |count: u64| match count {
        0..10_000 => count.to_string(),
        10_000..1_000_000 => format!("{}k", count / 1_000),
        _ => format!("{:.1}M", count as f64 / 1e6),
    };
    match stage.read_unit {
        _ if stage.max_read == 0 => "-".to_owned(),
        "rows" => format!("{} / {} rows", rows(stage.median_read), rows(stage.max_read)),
        _ => format!("{} / {}", Bytes(stage.median_read), Bytes(stage.max_read)),
    }
}

/// A cause's name, and what it means.
fn cause(cause: SpillCause) -> (&'static str, &'static [&'static str]) {
    const SHORTAGE: &str = "Too little memory: typical tasks spill. Use more partitions, or more memory per core.";
    const SKEW: &str =
        "Skew: tasks of over twice the median size spill. Salt the hot key; more partitions do not split it.";
    match cause {
        SpillCause::Shortage => ("too little memory", &[SHORTAGE]),
        SpillCause::Skew => ("skew", &[SKEW]),
        SpillCause::SkewAndShortage => ("skew, too little memory", &[SHORTAGE, SKEW]),
        SpillCause::Accelerator => (
            "GPU or Photon",
            &["GPU or Photon: these operators keep memory of their own, which the log does not show."],
        ),
    }
}

fn cache(run: &Inspection) -> Text {
    let rdds = &run.cached_rdds;
    let verdict = match run.cache_fit {
        None => return Text::default().say("Cache: nothing was cached"),
        Some(CacheFit::Unknown) => {
            let marked = counted(rdds.len(), "RDD");
            return Text::default()
                .say(format!("Cache: unknown. {marked} marked for caching, but the log has no sizes or evictions"));
        }
        Some(CacheFit::DidNotFit) => "did not fit",
        Some(CacheFit::Fitted) => "fit in memory",
    };
    let evictions = counted(run.totals.evicted_blocks.unwrap_or(0), "eviction");
    let at_end = run.totals.cached_memory_bytes.unwrap_or_default();
    let mut table = Table::new(["RDD", "level", "ever in memory", "size", "on disk", "evictions"]);
    rdds.iter().take(MOST_ROWS).for_each(|rdd| table.row(cache_row(rdd)));
    let verdict = format!("Cache: {verdict}; {evictions}, {at_end} in memory at the end");
    Text::default().say(verdict).table(table).say_all(more(rdds.len(), "RDD"))
}

fn cache_row(rdd: &CachedRdd) -> [String; 6] {
    [
        format!("{} {}", rdd.rdd, label(rdd.call_site.as_deref().unwrap_or_default(), 40)),
        rdd.level.clone(),
        format!("{} of {}", rdd.partitions_in_memory.unwrap_or(0), rdd.partitions),
        rdd.memory_bytes.unwrap_or_default().to_string(),
        rdd.disk_bytes.unwrap_or_default().to_string(),
        rdd.evictions.unwrap_or(0).to_string(),
    ]
}

fn failures(run: &Inspection) -> Text {
    let title = match run.outcome {
        _ if !run.failures.is_empty() => "Failures",
        Ending::Failed => "Failures: the driver exited with an error, and the log gives no cause",
        Ending::Unfinished => "Failures: none logged. A driver that is killed or runs out of memory leaves such a log",
        Ending::Succeeded => "Failures: none",
    };
    let released = (run.executors_given_back > 0).then(|| {
        format!("{} released on request, which is not a failure", counted(run.executors_given_back, "executor"))
    });
    let failures = run.failures.iter().map(failure).fold(Text::default().say(title), Text::then);
    failures.list("  ", run.skewed_failures.iter().take(MOST_ROWS).map(skewed_failure)).say_all(released)
}

fn skewed_failure(SkewedStage { stage, read }: &SkewedStage) -> String {
    let (max, median) = match read.is_skewed_in_rows() {
        true => (counted(read.max.rows, "row"), read.median.rows.to_string()),
        false => (read.max.bytes.to_string(), read.median.bytes.to_string()),
    };
    format!("Skew in stage {stage}: one task read {max} and the median {median}. Salt or filter its hot key.")
}

fn failure(count: &FailureCount) -> Text {
    let some = |number: u64, thing: &str| (number > 0).then(|| counted(number, thing));
    let mut stages: Vec<_> = count.stages.iter().take(MOST_ROWS).map(u32::to_string).collect();
    stages.extend((count.stages.len() > MOST_ROWS).then(|| "...".to_owned()));
    let place = format!("in stage{} {}", if stages.len() == 1 { "" } else { "s" }, stages.join(", "));
    let tasks = some(count.tasks, "task").map(|tasks| format!("{tasks} {place}"));
    let ended = joined([
        some(count.jobs, "job"),
        some(count.queries, "SQL execution"),
        some(count.executors, "executor"),
        tasks,
    ]);
    let (name, meaning) = kind(count.kind);
    let class = count.exceptions.first().filter(|_| count.kind == FailureKind::Exception);
    let class = class.map(|class| format!(" ({})", label(class, NAME_WIDTH))).unwrap_or_default();
    Text::default().list("  ", [format!("{name}{class}: {ended}")]).list("    ", [meaning.to_owned()])
}

/// A kind's name, and what it means.
fn kind(kind: FailureKind) -> (&'static str, &'static str) {
    use FailureKind::*;
    match kind {
        UnableToAcquire => (
            "SparkOutOfMemoryError (unable to acquire memory)",
            "A task needed more than its share of execution memory and could not spill. Use more partitions.",
        ),
        Heap => (
            "Executor OOM (Java heap space, exit code 52)",
            "Raise spark.executor.memory or lower spark.executor.cores. A higher spark.memory.fraction makes it worse.",
        ),
        NativeMemory => ("Native OOM", "The JVM ran out of direct buffer memory, metaspace or threads."),
        ContainerKill => (
            "Container killed for exceeding memory limits (OOMKilled, exit code 137)",
            "The JVM and its Python workers outgrew the container. Raise spark.executor.memoryOverhead.",
        ),
        Gpu => ("GPU OOM", "This is the GPU's memory; heap settings do not change it."),
        Driver => ("Driver OOM", "A broadcast or a collected result did not fit in spark.driver.memory."),
        ResultTooLarge => {
            ("Results too large", "They exceeded spark.driver.maxResultSize. Write them to files instead.")
        }
        BroadcastTooLarge => ("Broadcast too large", "No memory setting lifts this limit. Use another kind of join."),
        RowTooLarge => ("Row too large", "No row or array can exceed 2 GiB under any heap. Split or filter its key."),
        PythonMemory => ("Python MemoryError", "A worker outgrew spark.executor.pyspark.memory or its machine."),
        ResultUnreadable => ("Exception while getting task result", "Probably a driver OOM while it fetched results."),
        Unresponsive => {
            ("Heartbeat timed out", "Probably long GC pauses on a full heap, though a lost node looks the same.")
        }
        DiskFull => ("No space left on device", "Spills, shuffle files or cached blocks filled a local disk."),
        Fetch => ("FetchFailedException", "Shuffle output could not be read, usually because its executor was lost."),
        PythonWorkerCrash => {
            ("Python worker exited unexpectedly", "Probably killed for its memory, though a crash looks the same.")
        }
        PythonException => ("PythonException", "Raised by the job's own code, and not a memory failure."),
        ExecutorLost => ("ExecutorLostFailure", "The log gives no reason that points to memory."),
        Exception => ("Exception", "Not a memory failure."),
        GivenBack | Cancelled => ("Stopped on request", "Not a failure."),
    }
}

fn advice(run: &Inspection) -> Text {
    let flags: Vec<_> = run.logging_settings.iter().map(|setting| format!("  --conf {setting}")).collect();
    Text::default()
        .say_all(run.streaming.then(|| "Streaming state is not counted above.".to_owned()))
        .say_all((!flags.is_empty()).then(|| "For a log that shows more, run with".to_owned()))
        .lines(flags.join("\n"))
}
