//! The settings that the platform, or the other settings, leave without effect on any job.

use super::{Key, Master, Platform, Reader, Settings, keys::*, master::MasterUrl};
use crate::{Bytes, Result};

/// Why other settings leave this one without effect, as the end of a sentence.
pub(crate) fn why_ignored(r: Reader<'_>, settings: &Settings, key: &Key) -> Result<Option<String>> {
    let among = |keys: &[&Key]| keys.contains(&key);
    let overhead_rule = among(&[EXECUTOR_OVERHEAD_FACTOR, EXECUTOR_MIN_OVERHEAD]);
    let is_local = settings.master == Master::Local;
    let legacy = [LEGACY_SHUFFLE_FRACTION, LEGACY_SHUFFLE_SAFETY, LEGACY_STORAGE_FRACTION, LEGACY_STORAGE_SAFETY];
    let reason = if is_local && among(&[EXECUTOR_MEMORY, EXECUTOR_JAVA_OPTIONS, EXECUTOR_INSTANCES]) {
        format!(" in local mode, where tasks run in the driver; its heap is {}", DRIVER_MEMORY.name)
    } else if is_local && key == EXECUTOR_CORES && MasterUrl::read(r)?.cores.is_some() {
        " in local mode, where the N of local[N] gives the cores".to_owned()
    } else if settings.container.is_none() && (overhead_rule || key == EXECUTOR_OVERHEAD) {
        format!(" {}, where no container is put around an executor", place(settings))
    } else if overhead_rule && r.is_set(EXECUTOR_OVERHEAD) {
        format!(", because {} is set", EXECUTOR_OVERHEAD.name)
    } else if key == KUBERNETES_OVERHEAD_FACTOR && settings.master != Master::Kubernetes {
        format!(" outside Kubernetes; if that is where it runs, pass --conf {}=k8s", MASTER.name)
    } else if key == OFF_HEAP_SIZE && settings.off_heap.is_zero() && !r.get::<Bytes>(key)?.is_zero() {
        format!(" until {} is true", OFF_HEAP_ENABLED.name)
    } else if settings.legacy.is_none() && (among(&legacy) || key == LEGACY_UNROLL_FRACTION) {
        format!(" unless {} is true; use {}", LEGACY_MODE.name, MEMORY_FRACTION.name)
    } else if settings.legacy.is_some() && among(&[MEMORY_FRACTION, STORAGE_FRACTION]) {
        " by the legacy memory manager".to_owned()
    } else if let Some(reason) = why_not_here(r, settings, key) {
        reason
    } else {
        return Ok(None);
    };
    Ok(Some(reason))
}

/// The same for the keys that belong to one platform, and for those that count executors.
fn why_not_here(r: Reader<'_>, settings: &Settings, key: &Key) -> Option<String> {
    let under = |prefix: &str| key.name.starts_with(prefix);
    let elsewhere = |platform: Platform| {
        let (title, name) = (platform.title(), platform.name());
        (settings.platform != platform).then(|| format!(" outside {title}, which is {}={name}", PLATFORM.name))
    };
    let (counted_by, floors) = settings.counting_keys();
    let is_read = key == counted_by || floors.contains(&key);
    let counts = || format!(" {}, where {} gives the number of executors", place(settings), counted_by.name);
    if key == PLATFORM {
        let is_kept = r.text(key).is_some_and(|name| name.trim().eq_ignore_ascii_case(settings.platform.name()));
        (!is_kept).then(|| format!(", because that platform has no such {}", MASTER.name))
    } else if under("databricks.") {
        let is_count = [DATABRICKS_WORKERS, DATABRICKS_MIN_WORKERS].contains(&key);
        elsewhere(Platform::Databricks).or_else(|| (is_count && !is_read).then(counts))
    } else if under("glue.") {
        elsewhere(Platform::Glue)
    } else if under("spark.dataproc.") {
        elsewhere(Platform::DataprocServerless)
    } else if key == HETEROGENEOUS_EXECUTORS {
        elsewhere(Platform::Emr)
    } else if under("yarn.") {
        (settings.master != Master::Yarn).then(|| " outside YARN".to_owned())
    } else if under("kubeflow.")
        || under("spark.kubernetes.") && key.name.ends_with(".cores")
        || key == LOCAL_DIRS_IN_MEMORY
    {
        (settings.master != Master::Kubernetes).then(|| " outside Kubernetes".to_owned())
    } else if key == TOTAL_CORES {
        (settings.master != Master::Standalone || settings.platform != Platform::Apache).then(counts)
    } else if key == EXECUTOR_INSTANCES {
        (!is_read && r.is_set(counted_by)).then(counts)
    } else {
        (under("spark.dynamicAllocation.") && settings.platform == Platform::Databricks)
            .then(|| format!(" on Databricks, which scales by {}", DATABRICKS_MAX_WORKERS.name))
    }
}

/// Where the job runs, as in "on Glue".
pub(crate) fn place(settings: &Settings) -> String {
    match settings.master {
        Master::Yarn => "on YARN".to_owned(),
        Master::Kubernetes => "on Kubernetes".to_owned(),
        Master::Local => "in local mode".to_owned(),
        Master::Standalone if settings.platform == Platform::Apache => "on a standalone cluster".to_owned(),
        Master::Standalone => format!("on {}", settings.platform.title()),
    }
}
