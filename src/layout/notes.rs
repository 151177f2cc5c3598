//! What goes with the tree: the figure that Spark itself displays, and what was assumed.

use super::{
    Layout,
    tree::{Tree, counted},
};
use crate::{
    Bytes, Result,
    memory::MemoryMode,
    settings::{Collector, Conf, Master, Platform, Process, Reader, Settings, SparkVersion, keys::*},
};

/// What the Executors tab shows as an executor's Storage Memory: all that storage could take, with the off-heap
/// size even while that is switched off.
pub fn displayed_storage_memory(conf: &Conf, settings: &Settings, layout: &Layout) -> Result<Bytes> {
    let off_heap = layout.off_heap.max(Reader::new(conf)?.get(OFF_HEAP_SIZE)?);
    Ok(if settings.legacy.is_some() { layout.storage_region } else { layout.unified + off_heap })
}

pub(super) fn notes(tree: Tree<'_>) -> Result<Vec<String>> {
    let mut notes = vec![displayed(tree)?];
    let Tree { settings, layout, .. } = tree;
    if settings.runs_tasks() {
        notes.push(format!(
            "Shares assume {} at once. A task that runs alone may use {}. The page size is {}.",
            counted(layout.slots, "task"),
            layout.task_share() * layout.slots.into(),
            layout.page_size
        ));
        if layout.tungsten_mode == MemoryMode::OffHeap {
            notes.push(
                "Sorts, hash maps and shuffle writers use off-heap memory only, even when the heap has room.".into(),
            );
        }
        if settings.is_python && settings.pyspark_memory.is_zero() && settings.container.is_some() {
            notes
                .push(format!("Python workers have to fit in the overhead, since {} is not set.", PYSPARK_MEMORY.name));
        }
        if settings.heterogeneous_executors {
            let key = HETEROGENEOUS_EXECUTORS.name;
            notes.push(format!(
                "These sizes are a minimum: EMR enlarges executors to fill its nodes until {key} is false."
            ));
        }
    }
    notes.extend(assumed(tree));
    Ok(notes)
}

fn displayed(tree: Tree<'_>) -> Result<String> {
    let Tree { reader, settings, layout } = tree;
    let bytes = displayed_storage_memory(reader.conf, settings, layout)?;
    let what = match (settings.legacy, bytes > layout.unified) {
        (Some(_), _) => "the storage region",
        (None, false) => "all of unified memory",
        (None, true) if layout.off_heap.is_zero() => {
            "unified memory plus the off-heap size, although that is switched off"
        }
        (None, true) => "unified and off-heap memory together",
    };
    let (page, log) = (on_page(bytes, settings.version), in_log(bytes, settings.version));
    let logged = if page.replace(".0 ", " ") == log.replace(".0 ", " ") {
        String::new()
    } else {
        format!(" The log gives it as {log}.")
    };
    Ok(format!("The Spark UI will show Storage Memory of {page}: {what}.{logged}"))
}

/// From 2.1 a script draws the Executors tab, and until 3.0 it divides by 1,000.
fn on_page(bytes: Bytes, version: SparkVersion) -> String {
    if !version.at_least(2, 1) {
        return in_log(bytes, version);
    }
    let (value, unit) = scaled(bytes, if version.at_least(3, 0) { 1024.0 } else { 1000.0 }, 1.0, version);
    format!("{} {unit}", (value * 10.0).round() / 10.0)
}

/// `Utils.bytesToString` moves to a unit at two of it.
fn in_log(bytes: Bytes, version: SparkVersion) -> String {
    let (value, unit) = scaled(bytes, 1024.0, 2.0, version);
    format!("{value:.1} {unit}")
}

fn scaled(bytes: Bytes, base: f64, least: f64, version: SparkVersion) -> (f64, String) {
    let (mut value, mut unit) = (bytes.0 as f64, "B".to_owned());
    for prefix in ["K", "M", "G", "T", "P"] {
        if value >= least * base {
            value /= base;
            unit = format!("{prefix}{}B", if version.at_least(3, 0) { "i" } else { "" });
        }
    }
    (value, unit)
}

fn assumed(Tree { reader, settings, .. }: Tree<'_>) -> Option<String> {
    let java_matters = settings.heap_options.collectors.is_empty() && settings.reported_fraction.is_none();
    let open = [
        (VERSION, format!("Spark {}", settings.version), true),
        (MASTER, "YARN".to_owned(), settings.platform == Platform::Apache),
        (JAVA_VERSION, format!("Java {}", settings.java_version), java_matters),
    ];
    let open = open.iter().filter(|(key, _, matters)| *matters && !reader.is_set(key));
    let facts: Vec<_> = open.map(|(key, fact, _)| format!("{fact} ({})", key.name)).collect();
    (!facts.is_empty()).then(|| format!("Assumed until --conf says otherwise: {}.", facts.join(", ")))
}

/// Dangers that only the sizes show.
pub(super) fn warnings(Tree { reader, settings, layout }: Tree<'_>) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let uncounted = settings.container.is_some_and(|rules| !rules.counts_off_heap) && settings.runs_tasks();
    if uncounted && layout.off_heap >= layout.overhead && !layout.off_heap.is_zero() {
        warnings.push(format!(
            "Spark {} leaves off-heap memory out of the container, and the overhead cannot hold it; raise {} to {}",
            settings.version,
            EXECUTOR_OVERHEAD.name_in(settings.version).unwrap_or_default(),
            Bytes::mib((layout.off_heap + layout.overhead).whole_mib()).spark_spelling()
        ));
    }
    if settings.collector == Collector::Cms && settings.reported_fraction.is_none() {
        warnings.push("CMS sizes its young generation by the host's cores, so Spark may see up to 3% more heap".into());
    }
    if settings.process == Process::Executor && settings.master != Master::Local {
        let driver = Settings::of(reader.conf, Process::Driver).and_then(|driver| Layout::new(&driver));
        warnings.extend(driver.err().map(|error| format!("in the driver: {error}")));
    }
    Ok(warnings)
}
