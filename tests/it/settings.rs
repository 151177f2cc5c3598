//! Settings as Spark reads them. `sizes.csv` holds what Spark 4.3.0 made of each text.

use spillcast::{
    Bytes, Time,
    settings::{Collector, Conf, Kind, Master, Origin, Settings, SparkVersion, is_modelled, keys, kind},
};

pub fn conf(pairs: &str) -> Conf {
    pairs.split(';').filter(|pair| !pair.is_empty()).map(|pair| pair.trim().split_once('=').unwrap()).collect()
}

fn settings(pairs: &str) -> Settings {
    Settings::resolve(&conf(pairs)).unwrap()
}

#[track_caller]
fn assert_refused(pairs: &str, words: &str) {
    let message = conf(pairs).check().expect_err(pairs).to_string();
    assert!(message.contains(words), "{pairs}: {message}");
}

#[track_caller]
fn assert_warned(pairs: &str, words: &str) {
    let warnings = conf(pairs).check().unwrap();
    assert!(warnings.iter().any(|warning| warning.contains(words)), "{pairs}: {warnings:?}");
}

#[test]
fn sizes_read_as_spark_reads_them() {
    let table = include_str!("../data/settings/sizes.csv");
    assert!(table.lines().count() > 10);
    for line in table.lines().skip(1) {
        let (cells, text) = line.strip_suffix('"').unwrap().split_once(",\"").unwrap();
        // Negative sizes, and those of 8 EiB and more, pass Spark's parser only to fail later.
        let real: Vec<_> =
            cells.split(',').map(|cell| cell.parse::<i64>().ok().and_then(|n| u64::try_from(n).ok())).collect();
        let resolve = |key: &str| {
            let on = ("spark.memory.offHeap.enabled", if key.contains("offHeap") { "true" } else { "false" });
            Settings::resolve(&Conf::from_iter([(key, text), on, ("spark.testing", "true")])).ok()
        };
        assert_eq!(resolve("spark.executor.memory").map(|set| set.executor_memory.0), real[0], "{text:?}");
        assert_eq!(resolve("spark.executor.memoryOverhead").map(|set| set.overhead().0), real[2], "{text:?}");
        let usable = real[3].filter(|bytes| *bytes >= 1 << 20);
        assert_eq!(resolve("spark.memory.offHeap.size").map(|set| set.off_heap.0), usable, "{text:?}");
        if let (Some(_), Some(checked)) = (real[0], real[1])
            && text.parse::<u64>().is_ok()
        {
            let starts = Settings::resolve(&Conf::from_iter([("spark.executor.memory", text)])).is_ok();
            assert_eq!(starts, checked >= 471_859_200, "{text:?}");
        }
    }
    assert!(table.lines().count() > 150);
}

#[test]
fn units_with_an_i_need_spark_4() {
    for size in ["4Gi", "4GiB"] {
        assert_eq!(settings(&format!("spark.executor.memory={size}")).executor_memory, Bytes::gib(4));
        assert_refused(&format!("spark.version=3.5.10;spark.executor.memory={size}"), "write 4g");
    }
}

#[test]
fn a_wrong_value_is_refused_with_its_nearest_fix() {
    for (pairs, fix) in [
        ("spark.executor.memory=1.5g", "write 1536m"),
        ("spark.executor.memory=4 GB", "write 4g"),
        ("spark.executor.memory=4,096m", "write 4g"),
        ("spark.executor.memory=0.2", "Factor"),
        ("spark.executor.memory=8192", "write 8g"),
        ("spark.master=local;spark.driver.memory=2048", "write 2g"),
        ("spark.master=local;spark.executor.memory=256m", "even in local mode"),
        ("spark.memory.fraction=60", "write 0.6"),
        ("spark.memory.fraction=0,7", "write 0.7"),
        ("spark.memory.fraction=0", "above zero"),
        ("spark.memory.fraction=NaN", "not a number"),
        ("spark.memory.storageFraction=1", "below 1"),
        ("spark.executor.memoryOverheadFactor=10%", "write 0.1"),
        ("spark.memory.offHeap.enabled=yes", "neither true nor false"),
        ("spark.memory.offHeap.enabled=true", "set spark.memory.offHeap.size"),
        ("spark.memory.offHeap.enabled=true;spark.memory.offHeap.size=1024", "write 1024m"),
        ("spark.executor.cores=0", "above zero"),
        ("spark.executor.instances=0", "above zero"),
        ("spark.task.cpus=2", "raise spark.executor.cores to 2"),
        ("spark.version=3.5;spark.task.cpus=0.5", "whole number"),
        ("spark.locality.wait=3 s", "not a time"),
        ("spark.master=yran", "did you mean `yarn`"),
        ("spark.master=local[0]", "not a master"),
        ("spark.version=13.3.x-scala2.12", "not a release of Spark"),
        ("spark.executor.extraJavaOptions=-Xmx4g", "spark.executor.memory"),
        ("spark.executor.extraJavaOptions=-Xms4gb", "cannot read -Xms4gb"),
        ("spark.executor.extraJavaOptions=-Dspark.x=1", "a setting of its own"),
        (
            "spark.executor.defaultJavaOptions=-XX:+UseParallelGC;spark.executor.extraJavaOptions=-XX:+UseG1GC",
            "add -XX:-UseParallelGC",
        ),
    ] {
        assert_refused(pairs, fix);
    }
}

#[test]
fn a_misspelt_setting_is_refused_with_the_key_that_was_meant() {
    for (written, meant) in [
        ("spark.executor.memroy", "spark.executor.memory"),
        ("spark.executor.core", "spark.executor.cores"),
        ("spark.executors.memory", "spark.executor.memory"),
        ("spark.executor.mem", "spark.executor.memory"),
        ("executor.memory", "spark.executor.memory"),
        ("Spark.Executor.Memory", "spark.executor.memory"),
        ("spark.executor.memory.overhead", "spark.executor.memoryOverhead"),
        ("spark.memory.offheap.size", "spark.memory.offHeap.size"),
        ("spark.memory.storage", "spark.memory.storageFraction"),
        ("spark.shuffle.partitions", "spark.sql.shuffle.partitions"),
        ("spillcast.java", "spillcast.java.version"),
    ] {
        assert_refused(&format!("{written}=1"), &format!("did you mean `{meant}`"));
    }
}

#[test]
fn no_real_key_is_taken_for_a_misspelling() {
    let unmodelled = include_str!("../../src/settings/spark-keys.txt").lines().filter(|key| !is_modelled(key));
    let vendors =
        ["spark.databricks.io.cache.maxMetaDataCache", "spark.rapids.memory.pinnedPool.size", "spark.scheduler.file"];
    let warnings = unmodelled.chain(vendors).map(|key| (key, "1")).collect::<Conf>().check().unwrap();
    assert!(warnings.iter().any(|warning| warning.starts_with("not modelled")), "{warnings:?}");
}

#[test]
fn ignored_and_deprecated_settings_are_warned_of() {
    for (pairs, words) in [
        ("spark.worker.memory=4g", "Spark, which ignores it"),
        ("spark.kubernetes.executor.memoryOverhead=1g", "Spark, which ignores it"),
        ("spark.yarn.executor.memoryOverhead=1g", "deprecated; use spark.executor.memoryOverhead"),
        ("spark.yarn.executor.memoryOverhead=1g;spark.executor.memoryOverhead=2g", "is ignored, because"),
        ("spark.storage.memoryFraction=0.5;spark.version=3.3", "Spark 3.0 removed it"),
        ("spark.shuffle.memoryFraction=0.5;spark.version=2.4", "unless spark.memory.useLegacyMode"),
        ("spark.executor.minMemoryOverhead=1g;spark.version=3.5", "came in Spark 4.0"),
        (
            "spark.executor.memoryOverhead=1g;spark.executor.memoryOverheadFactor=0.2",
            "because spark.executor.memoryOverhead is set",
        ),
        ("spark.executor.memoryOverhead=1g;spark.master=spark://h:7077", "no container is put around"),
        ("spark.executor.memoryOverhead=2", "2 means 2 MiB"),
        ("spark.memory.offHeap.size=1g", "until spark.memory.offHeap.enabled"),
        ("spark.executor.pyspark.memory=1g", "unless the application is Python"),
        ("spark.executor.memory=4g;spark.master=local[2]", "ignored in local mode"),
        ("spark.sql.shuffle.partitions=auto", "200 partitions are assumed"),
        ("spark.sql.inMemoryColumnarStorage.batchSize=100", "not modelled"),
        ("fs.s3a.secret=x", "do not start with `spark.`"),
    ] {
        assert_warned(pairs, words);
    }
    assert_eq!(conf("spark.executor.memory=4g;spark.executor.cores=4").check().unwrap(), [""; 0]);
}

#[test]
fn what_a_log_recorded_is_never_refused() {
    let mut recorded = Conf::new();
    for (key, value) in [("spark.executor.core", "4"), ("spark.master", "vendor"), ("spark.locality.wait", "never")] {
        recorded.set(key, value, Origin::EventLog);
    }
    assert!(recorded.check().unwrap()[0].contains("spark.locality.wait"));
    assert_eq!(Settings::resolve(&recorded).unwrap().locality_wait, Time::secs(3));
}

#[test]
fn defaults_follow_the_release() {
    let of = |version: &str| settings(&format!("spark.version={version}"));
    assert!(of("1.5.2").legacy.is_some() && of("1.6.1").legacy.is_none());
    assert_eq!((of("1.6").memory_fraction, of("2.0").memory_fraction), (0.75, 0.6));
    assert_eq!((of("2.4").collector, of("3.5").collector), (Collector::Parallel, Collector::G1));
    assert_eq!((of("3.1").adaptive.enabled, of("3.2").adaptive.enabled), (false, true));
    assert!(settings("spark.version=2.4;spark.memory.useLegacyMode=True").legacy.is_some());
    assert!(settings("spark.version=3.0;spark.memory.useLegacyMode=true").legacy.is_none());
    let default = Settings::default();
    assert_eq!((default.version, default.master, default.java_version), (SparkVersion::LATEST, Master::Yarn, 17));
}

#[test]
fn every_default_is_a_value_of_its_own_kind() {
    for version in ["1.3", "2.4", "3.1", "4.3"] {
        let defaults = keys::ALL.iter().filter_map(|key| Some((key.name, key.default_in(version.parse().unwrap())?)));
        let spelt_out: Conf = defaults.chain([("spark.version", version)]).collect();
        spelt_out.check().unwrap();
        assert_eq!(Settings::resolve(&spelt_out).unwrap(), settings(&format!("spark.version={version}")));
    }
    assert_eq!(kind("spark.executor.memory"), Some(Kind::Size { bare: Bytes::mib(1) }));
}

#[test]
fn the_master_gives_cores_executors_and_retries() {
    let shape = |pairs: &str| {
        let set = settings(pairs);
        (set.master, set.executor_instances, set.executor_cores, set.max_task_failures)
    };
    assert_eq!(shape("spark.master=yarn-client"), (Master::Yarn, 2, 1, 4));
    assert_eq!(shape("spark.master=k8s://https://api.example:443"), (Master::Kubernetes, 2, 1, 4));
    assert_eq!(shape("spark.master=local"), (Master::Local, 1, 1, 1));
    assert_eq!(shape("spark.master=local[2,4];spark.executor.cores=8"), (Master::Local, 1, 2, 4));
    assert_eq!(shape("spark.master=local[*, 4];spark.executor.cores=8"), (Master::Local, 1, 8, 4));
    assert_eq!(shape("spark.master=local-cluster[3,4,1024]"), (Master::Standalone, 3, 4, 4));
    assert_eq!(
        shape("spark.master=local-cluster[3,4,1024];spark.executor.cores=2;spark.executor.instances=5"),
        (Master::Standalone, 5, 2, 4)
    );
    assert_eq!(
        shape("spark.master=spark://h:7077;spark.executor.cores=4;spark.cores.max=22"),
        (Master::Standalone, 5, 4, 4)
    );
}

#[test]
fn the_collector_is_the_one_that_the_jvm_would_run() {
    let options = "spark.executor.defaultJavaOptions=-XX:+UseParallelGC;spark.executor.extraJavaOptions=";
    assert_eq!(settings(options).collector, Collector::Parallel);
    assert_eq!(settings(&format!("{options}-XX:-UseParallelGC")).collector, Collector::G1);
    assert_eq!(settings("spillcast.java.version=1.8.0_392").collector, Collector::Parallel);
    assert_eq!(settings("spark.master=k8s;spark.executor.memory=1g").collector, Collector::Serial);
    assert_eq!(settings("spark.master=k8s;spark.executor.memory=2g").collector, Collector::G1);
}

#[test]
fn dynamic_allocation_starts_from_the_largest_count_given() {
    let pairs = "spark.dynamicAllocation.enabled=true;spark.dynamicAllocation.minExecutors=2;spark.executor.instances=5;\
                 spark.dynamicAllocation.maxExecutors=20;spark.dynamicAllocation.schedulerBacklogTimeout=7";
    let dynamic = settings(pairs).dynamic_allocation.unwrap();
    assert_eq!(
        (dynamic.initial, dynamic.sustained_backlog_timeout, dynamic.cached_idle_timeout),
        (5, Time::secs(7), None)
    );
    assert_eq!(settings(pairs).max_executor_failures, Some(40));
}

#[test]
fn only_what_the_model_reads_is_shown() {
    let secretive = conf(
        "spark.master=spark://me:hunter2@h;spark.x.key=hunter2;spark.executor.extraJavaOptions=-Dp=hunter2 -Xms1g",
    );
    let shown: Vec<_> = secretive.shown().map(|(_, value)| value).collect();
    assert_eq!(shown, ["-Xms1g", "spark://HOST"]);
}
