//! The settings that a run had. What the log shows is believed over defaults, since vendors change those.

mod platform;

use std::collections::BTreeMap;

use crate::{
    Bytes,
    eventlog::{Executor, Observed, Properties, Stage, most_at_once},
    fitted::import::{LEAST_REPORTED, REFUSED_EXECUTORS},
    layout::Layout,
    settings::{Collector, Conf, Key, Kind, Master, Origin, Process, Settings, SparkVersion, keys::*},
};

/// Logs name their release from 1.3 on.
const UNNAMED_RELEASE: &str = "1.2";

/// The settings of a run that the model uses, with what its executors and plans show filled in.
///
/// They hold no credentials, hosts or paths, and always resolve.
pub fn conf(observed: &Observed) -> Conf {
    let mut conf = Conf::new();
    let is_old = observed.executors.iter().all(|executor| executor.max_on_heap.is_none());
    let named = observed.app.spark_version.as_deref().and_then(|version| version.parse::<SparkVersion>().ok());
    let version = named.or_else(|| UNNAMED_RELEASE.parse().ok().filter(|_| is_old)).unwrap_or_default();
    conf.set(VERSION.name, version.to_string(), Origin::Flag);
    let java = observed.app.java_version.as_deref().map(|text| text.strip_prefix("1.").unwrap_or(text));
    if let Some(major) = java.and_then(|text| text.split(|c: char| !c.is_ascii_digit()).next()) {
        offer(&mut conf, JAVA_VERSION, major);
    }
    if !offer(&mut conf, MASTER, master(observed)) {
        offer(&mut conf, MASTER, "spark://HOST");
    }
    if let Some(cores) = commonest(workers(observed).filter_map(|executor| executor.cores)) {
        offer(&mut conf, EXECUTOR_CORES, cores);
    }
    let logged = |wanted: fn(&Key) -> bool| modelled(&observed.properties, wanted);
    adopt(&mut conf, &logged(|key| key != MASTER && key != VERSION && key != EXECUTOR_CORES));
    if conf.get(EXECUTOR_CORES.name).is_none() {
        adopt(&mut conf, &logged(|key| key == EXECUTOR_CORES || key == TASK_CPUS));
    }
    // What kept its map output may be something that the model does not read.
    if observed.property(DYNAMIC_ENABLED.name).is_some_and(|on| on.trim().eq_ignore_ascii_case("true")) {
        offer_all(&mut conf, &[(DYNAMIC_ENABLED, true.to_string())]);
    }
    believe_heap(&mut conf, observed);
    believe_driver(&mut conf, observed);
    platform::adopt(&mut conf, observed);
    believe_executors(&mut conf, observed);
    let mut recorded = Conf::new();
    conf.without_ignored().iter().for_each(|(key, setting)| recorded.set(key, &setting.value, Origin::EventLog));
    recorded
}

/// Names and values, as a log has them.
type Logged<'a> = Vec<(&'a str, &'a str)>;

/// What a job and then its query set, of the settings that can change while an application runs.
pub(super) type JobChanges<'a> = [Logged<'a>; 2];

pub(super) fn job_changes<'a>(observed: &'a Observed, stage: &Stage) -> JobChanges<'a> {
    let job = observed.job_of(stage).map(|job| &job.properties);
    let query = observed.sql_of(stage).map(|query| &query.properties);
    [job, query].map(|own| own.map_or_else(Vec::new, |own| modelled(own, |key| key.name.starts_with("spark.sql."))))
}

/// Those of a job's changes that the model takes, and that differ from the application's settings.
pub(super) fn own_conf(application: &Conf, changes: &JobChanges<'_>) -> Conf {
    let mut conf = application.clone();
    changes.iter().for_each(|logged| adopt(&mut conf, logged));
    let changed = conf.iter().filter(|(key, setting)| application.get(key) != Some(&setting.value));
    changed.map(|(key, setting)| (key, &setting.value)).collect()
}

/// Sets a key unless the model would refuse the result. Says whether it did.
fn offer(conf: &mut Conf, key: &Key, value: impl ToString) -> bool {
    let version = conf.get(VERSION.name).and_then(|version| version.parse().ok()).unwrap_or_default();
    let Some(name) = key.name_in(version) else { return false };
    let mut offered = conf.clone();
    offered.set(name, value.to_string(), Origin::Flag);
    let valid = offered.check().is_ok() && layout(&offered).is_some();
    if valid {
        *conf = offered;
    }
    valid
}

/// Sets keys that only hold together, with what Spark would need to start, unless the model would refuse the result.
fn offer_all(conf: &mut Conf, facts: &[(&Key, String)]) {
    let mut offered = conf.clone();
    facts.iter().for_each(|(key, value)| offered.set(key.name, value, Origin::Flag));
    offered.mend_dynamic_allocation();
    let driver = Settings::of(&offered, Process::Driver).and_then(|driver| Layout::new(&driver));
    if !facts.is_empty() && layout(&offered).is_some() && driver.is_ok() {
        *conf = offered;
    }
}

fn layout(conf: &Conf) -> Option<Layout> {
    Layout::new(&Settings::resolve(conf).ok()?).ok()
}

/// The properties that the model reads, of the keys that are `wanted`.
fn modelled(properties: &Properties, wanted: fn(&Key) -> bool) -> Logged<'_> {
    let kept = properties.iter().filter(|(name, _)| Key::named(name).is_some_and(wanted));
    kept.map(|(name, value)| (name.as_str(), value.as_str())).collect()
}

/// Offers each of these settings.
fn adopt(conf: &mut Conf, logged: &Logged<'_>) {
    let mut pending: Vec<_> =
        logged.iter().filter_map(|&(name, value)| Some((Key::named(name)?, name, value))).collect();
    // EMR's own name for the overhead factor counts on YARN alone, and `offer` would write Spark's.
    let on_yarn = conf.get(MASTER.name).is_some_and(|master| master.starts_with("yarn"));
    pending.retain(|(key, name, _)| on_yarn || *key != EXECUTOR_OVERHEAD_FACTOR || key.name == *name);
    // An older name gives way to the current one.
    pending.sort_by_key(|(key, name, _)| key.name == *name);
    // One key can need another, as `offHeap.enabled` needs a size, so those refused get a second turn.
    for _ in 0..2 {
        pending.retain(|(key, _, value)| {
            let value = plain(key, value.trim());
            !value.is_empty() && !offer(conf, key, value)
        });
    }
}

/// A value with its unit, and with nothing that the model does not read.
fn plain(key: &Key, value: &str) -> String {
    match (key.kind, value.parse::<u64>()) {
        (Kind::Size { bare }, Ok(count)) => Bytes(bare.0.saturating_mul(count)).spark_spelling(),
        (Kind::JavaOptions, _) => {
            key.shown(value).split(' ').filter(|option| !option.starts_with("-Xmx")).collect::<Vec<_>>().join(" ")
        }
        (Kind::Bool, _) => value.to_lowercase(),
        _ if key == SERIALIZER && value.contains("Kryo") => "org.apache.spark.serializer.KryoSerializer".to_owned(),
        _ if key == SERIALIZER => String::new(),
        // Spark logs this whether or not anyone set it.
        _ if key == SCHEDULER_MODE && value == "FIFO" => String::new(),
        _ if key == TESTING => "true".to_owned(),
        _ => key.shown(value),
    }
}

/// The JVMs that ran tasks of the default profile, or could have.
pub(super) fn workers(observed: &Observed) -> impl Iterator<Item = &Executor> + Clone {
    let is_local = observed.executors.iter().all(Executor::is_driver);
    let profile = commonest(observed.stages.iter().map(|stage| stage.profile)).unwrap_or(0);
    observed.executors.iter().filter(move |executor| is_local || !executor.is_driver() && executor.profile == profile)
}

fn commonest<T: Ord>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0_usize) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count).map(|(value, _)| value)
}

fn master(observed: &Observed) -> String {
    let logged = observed.property(MASTER.name).unwrap_or_default();
    let on_driver = !observed.executors.is_empty() && observed.executors.iter().all(Executor::is_driver);
    let is_local = logged.starts_with("local") && !logged.starts_with("local-cluster");
    if is_local || logged.is_empty() && on_driver {
        let list = logged.split_once('[').map_or("1", |(_, list)| list.trim_end_matches(']'));
        let (threads, failures) = list.split_at(list.find(',').unwrap_or(list.len()));
        let announced = observed.executors.iter().find_map(|executor| executor.cores);
        let cores = announced.or(threads.parse().ok()).unwrap_or_else(|| most_tasks_at_once(observed));
        return format!("local[{cores}{failures}]");
    }
    match logged.split(':').next().unwrap_or_default() {
        "" => "yarn",
        yarn @ ("yarn" | "yarn-client" | "yarn-cluster") => yarn,
        "k8s" => "k8s://HOST",
        cluster if cluster.starts_with("local-cluster[") => cluster,
        _ => "spark://HOST",
    }
    .to_owned()
}

fn most_tasks_at_once(observed: &Observed) -> u32 {
    // The driver hears of a task's end after its successor has started.
    most_at_once(observed.tasks().map(|task| (task.launch, Some(task.launch + task.run_time)))).max(1)
}

/// A cluster may grant fewer executors than were asked for, and a standalone one is not asked.
fn believe_executors(conf: &mut Conf, observed: &Observed) {
    let (Ok(settings), Some(layout)) = (Settings::resolve(conf), layout(conf)) else { return };
    let most = most_at_once(workers(observed).map(Executor::lifetime));
    if most == 0 || settings.master == Master::Local {
        return;
    }
    let (key, _) = settings.counting_keys();
    let counted = |count| (key, settings.value_for_executors(key, settings.executor_cores, count).to_string());
    let mut facts = Vec::new();
    match settings.dynamic_allocation {
        Some(dynamic) => {
            let widest = observed.stages.iter().map(|stage| stage.task_count).max().unwrap_or(0);
            let wanted = (f64::from(widest.div_ceil(layout.slots)) * dynamic.ratio).min(f64::from(dynamic.max));
            if wanted > REFUSED_EXECUTORS * f64::from(most) {
                facts.push(counted(most.max(dynamic.min)));
            }
            let unasked = unasked_executors(observed, layout.slots).min(most);
            facts.extend((unasked > dynamic.initial).then(|| (UNASKED_EXECUTORS, unasked.to_string())));
        }
        None => {
            // A replacement can join before the loss that it makes good is logged.
            let is_asked =
                [key, EXECUTOR_INSTANCES].iter().any(|key| conf.get(key.name).is_some_and(|count| count != "0"));
            let replaced = workers(observed).any(|executor| executor.removed.is_some());
            let count = if is_asked && replaced { settings.executor_instances.min(most) } else { most };
            conf.remove(TOTAL_CORES.name);
            facts.push(counted(count));
            // For a what-if that moves the job to where executors are counted otherwise.
            facts.extend((key != EXECUTOR_INSTANCES).then(|| (UNASKED_EXECUTORS, count.to_string())));
        }
    }
    offer_all(conf, &facts);
}

/// How many executors had joined when there were more than all tasks so far could ask for. EMR starts so.
fn unasked_executors(observed: &Observed, slots: u32) -> u32 {
    let mut stages = observed.stages.iter().peekable();
    let (mut tasks, mut unasked) = (0, 0);
    let never_failed = |executor: &&Executor| executor.removed.as_ref().is_none_or(|gone| !gone.kind.is_failure());
    for (count, executor) in (1..).zip(workers(observed).take_while(never_failed)) {
        while let Some(stage) = stages.next_if(|stage| stage.submitted <= executor.added) {
            tasks += u64::from(stage.task_count);
        }
        if u64::from(count) > tasks.div_ceil(slots.into()) {
            unasked = count;
        }
    }
    unasked
}

/// A platform may size the driver without `spark.driver.memory`. The pool that it reported then shows its heap.
fn believe_driver(conf: &mut Conf, observed: &Observed) {
    let Ok(settings) = Settings::of(conf, Process::Driver) else { return };
    let pool = observed.executors.iter().find(|executor| executor.is_driver()).and_then(|driver| driver.max_on_heap);
    let heap = pool.unwrap_or_default().times(1.0 / settings.memory_fraction) + settings.reserved_memory;
    let is_unstated = conf.get(DRIVER_MEMORY.name).is_none() && !settings.is_local() && settings.legacy.is_none();
    if is_unstated && heap.whole_mib() > settings.executor_memory.whole_mib() {
        offer(conf, DRIVER_MEMORY, Bytes::mib(heap.whole_mib()).spark_spelling());
    }
}

/// Finds the collector, or failing that the ratio, by which the heap gives the memory that executors reported.
fn believe_heap(conf: &mut Conf, observed: &Observed) {
    let Ok(settings) = Settings::resolve(conf) else { return };
    let own = settings.process.keys();
    let on_heap = |executor: &Executor| {
        executor.max_on_heap.or(executor.max_memory.map(|all| all.saturating_sub(settings.off_heap)))
    };
    let Some(logged) = commonest(workers(observed).filter_map(on_heap)).filter(|size| !size.is_zero()) else { return };
    let heap = match settings.legacy {
        Some(legacy) => logged.0 as f64 / (legacy.storage * legacy.storage_safety),
        None => logged.0 as f64 / settings.memory_fraction + settings.reserved_memory.0 as f64,
    };
    let agrees = |conf: &Conf| layout(conf).is_some_and(|layout| (layout.max_memory.0 as f64 - heap).abs() < 1024.0);
    if agrees(conf) || settings.testing_memory.is_some() || !heap.is_finite() {
        return;
    }
    let options = conf.get(own.java_options[1].name).unwrap_or_default().to_owned();
    for collector in [Collector::G1, Collector::Parallel, Collector::Serial] {
        let mut tried = conf.clone();
        if offer(&mut tried, own.java_options[1], format!("{options} {}", collector.option()).trim()) && agrees(&tried)
        {
            *conf = tried;
            return;
        }
    }
    let mut asked = settings.executor_memory;
    if !(LEAST_REPORTED..=1.0).contains(&(heap / asked.0 as f64)) {
        asked = Bytes::mib((heap as u64).div_ceil(1 << 20));
        offer(conf, own.memory, asked.spark_spelling());
    }
    offer(conf, REPORTED_FRACTION, (heap / asked.0 as f64 * 1e9).round() / 1e9);
}
