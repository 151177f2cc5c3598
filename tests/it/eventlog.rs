//! What the reader makes of events.

use serde_json::{Value, json};
use spillcast::{
    Bytes, Time,
    eventlog::{self, FailureKind, JobResult, Metric, Observed, PlanIndex, TaskEnd, Vendor},
};

use crate::{
    common::{Sandbox, project_file},
    logs::{Large, Log, MIB, Task, node, rdd, storage_level},
};

fn read_text(text: impl AsRef<[u8]>) -> Observed {
    let sandbox = Sandbox::new();
    eventlog::read(sandbox.write("log", text).path("log")).unwrap()
}

fn read(log: &Log) -> Observed {
    read_text(log.text())
}

fn spark() -> Log {
    let mut log = Log::new("3.5.3", &[("spark.executor.memory", "1g")]);
    log.executor("1", 2, 400 * MIB);
    log
}

fn operators(observed: &Observed, stage: usize) -> (Vec<&str>, bool) {
    let plan = PlanIndex::new(observed).stage_plan(&observed.stages[stage]).unwrap();
    (plan.nodes.iter().map(|node| node.operator()).collect(), plan.writes_root)
}

#[test]
fn a_real_run_adds_up_to_what_spark_did() {
    let totals = eventlog::read(project_file("tests/data/eventlog/cache-then-sort.zstd")).unwrap().totals();
    assert_eq!((totals.memory_bytes_spilled, totals.disk_bytes_spilled), (Bytes(192_937_248), Bytes(82_456_071)));
    assert_eq!((totals.cached_memory_bytes, totals.evicted_blocks), (Some(Bytes(112_578_240)), Some(8)));
    assert_eq!((totals.duration, totals.gc_time), (Time::millis(8_178), Time::millis(757)));
}

#[test]
fn a_real_join_stage_is_matched_to_its_nodes_and_their_columns() {
    let observed = eventlog::read(project_file("tests/data/eventlog/skewed-join.zstd")).unwrap();
    let (mut names, writes) = operators(&observed, 2);
    names.retain(|name| !matches!(*name, "Project" | "AQEShuffleRead"));
    assert_eq!(
        (names, writes),
        (vec!["Exchange", "Sort", "Exchange", "Sort", "SortMergeJoin", "OverwriteByExpression"], false)
    );

    let join = &observed.stages[2];
    let plan = PlanIndex::new(&observed).stage_plan(join).unwrap();
    let sides = plan.nodes.iter().filter_map(|node| node.metric_id(Metric::RecordsRead));
    let rows: u64 = sides.flat_map(|id| join.task_values(id)).sum();
    assert_eq!(rows, join.tasks.iter().map(|task| task.shuffle_read_records).sum::<u64>());
    for sort in plan.nodes.iter().filter(|node| node.operator() == "Sort") {
        let columns = plan.plan.explain(sort).unwrap().list("Input").unwrap();
        let keys = columns.iter().filter(|column| sort.description.contains(**column));
        assert_eq!(keys.count(), 1, "{columns:?} of {}", sort.description);
    }
}

#[test]
fn a_task_keeps_its_figures() {
    let task = Task::new().reads_shuffle(7, 70).writes_shuffle(8, u64::MAX).spills(5, 3).updates(4, "peak memory", 99);
    let observed = read(spark().run(0, json!({}), &[Task::new(), task]));
    let stage = &observed.stages[0];
    let task = stage.tasks.get(1).unwrap();
    assert_eq!((task.index, task.duration(), task.cpu_time), (1, Time::secs(1), Time::millis(900)));
    assert_eq!((task.shuffle_read_records, task.shuffle_read_bytes), (7, Bytes(70)));
    // A corrupt figure stops at the bound on counts.
    assert_eq!(
        (task.shuffle_write_bytes, task.memory_spilled, task.disk_spilled),
        (Bytes(1 << 53), Bytes(5), Bytes(3))
    );
    assert_eq!(stage.task_values(4), [0, 99]);
    assert!(stage.writes_shuffle);
}

#[test]
fn task_ends_without_metrics_count_and_add_nothing() {
    let bare = |reason| Task::new().ends(reason).without_metrics();
    let tasks = [Task::new().spills(10, 4), bare("Resubmitted"), bare("FetchFailed"), bare("TaskKilled")];
    let totals = read(spark().run(0, json!({}), &tasks)).totals();
    assert_eq!((totals.task_ends, totals.failed_task_ends, totals.failed_tasks), (4, 3, 2));
    assert_eq!((totals.memory_bytes_spilled, totals.disk_bytes_spilled), (Bytes(10), Bytes(4)));
}

#[test]
fn databricks_gives_sparks_version_in_its_own_first_event() {
    let mut log = Log::to(Vec::new());
    let tag = json!({"spark.databricks.clusterUsageTags.sparkVersion": "9.1.x-scala2.12"});
    log.event("DBCEventLoggingListenerMetadata", json!({"Spark Version": "3.1.2", "Rollover Number": 0}))
        .event("SparkListenerEnvironmentUpdate", json!({"Spark Properties": tag}));
    let app = read(&log).app;
    assert_eq!((app.spark_version.as_deref(), app.vendor), (Some("3.1.2"), Some(Vendor::Databricks)));
}

#[test]
fn before_spark_3_a_tasks_peak_is_its_update_of_the_accumulator() {
    let peak = |name: &str, update: Value| {
        Task::new().accumulator(json!({"ID": 3, "Name": name, "Update": update, "Value": 9_000_000}))
    };
    let tasks =
        [peak("internal.metrics.peakExecutionMemory", json!(6_015_005)), peak("peakExecutionMemory", json!("77"))];
    let observed = read(spark().run(0, json!({}), &tasks));
    assert_eq!(observed.totals().max_peak_execution_memory, Bytes(6_015_005));
    assert_eq!(observed.stages[0].tasks.get(1).unwrap().peak_execution, Bytes(77));
}

#[test]
fn the_spelling_of_the_json_changes_nothing() {
    let odd = Task::new()
        .updates(1, "peak memory", 5)
        .accumulator(json!({"ID": 2, "Name": "a \"quoted\" }name", "Update": "[1, 2]", "Value": "}"}))
        .accumulator(json!({"ID": 3, "Name": "internal.metrics.updatedBlockStatuses", "Update": [{"a": {"b": 1}}]}))
        .updates(4, "spill size", 6)
        .with(json!({"Task Executor Metrics": {"JVMHeapMemory": 0, "MinorGCCount": 0}}))
        .metrics(json!({"Shuffle Read Metrics": {"Total Records Read": 3, "Push Based Shuffle": {"Corrupt": 0}}}));
    let text = spark().run(0, json!({}), &[odd]).end().text();
    let respelt = text.lines().map(|line| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        event.sort_all_objects();
        serde_json::to_string_pretty(&event).unwrap().replace('\n', "") + "\r\n"
    });
    let observed = read_text(&text);
    assert_eq!(format!("{:?}", read_text(format!("\u{feff}{}", respelt.collect::<String>()))), format!("{observed:?}"));
    assert_eq!([1, 4].map(|id| observed.stages[0].task_values(id)[0]), [5, 6]);
    assert_eq!(observed.stages[0].accumulators.len(), 3);
}

#[test]
fn unknown_events_are_ordinary_and_broken_lines_are_counted() {
    let mut log = spark();
    log.event("com.example.Listener$Custom", json!({"x": [1]})).line("").line("not json").line(r#"{"Event":"Spark"#);
    let observed = read(log.run(0, json!({}), &[Task::new()]).end());
    assert_eq!((observed.notes.unreadable_lines, observed.totals().task_ends), (2, 1));
    assert!(observed.is_complete());
}

#[test]
fn each_attempt_of_a_stage_keeps_its_own_tasks_even_late_ones() {
    let mut log = spark();
    log.job(&[3], &[]).stage(3, 2, json!({"Failure Reason": "org.apache.spark.shuffle.FetchFailedException: gone"}));
    log.task(0, &Task::new().ends("FetchFailed")).end_stage();
    log.stage(3, 1, json!({"Stage Attempt ID": 1})).task(0, &Task::new());
    log.task(1, &Task::new().ends("TaskKilled").with(json!({"Stage Attempt ID": 0})));
    let observed = read(&log);
    let ends = |at: usize| observed.stages[at].tasks.iter().map(|task| task.end).collect::<Vec<_>>();
    assert_eq!(ends(0), [TaskEnd::Failed(FailureKind::Fetch), TaskEnd::Killed]);
    assert_eq!(ends(1), [TaskEnd::Success]);
    assert_eq!(observed.stages[0].failure.as_ref().unwrap().kind, FailureKind::Fetch);
    assert_eq!(observed.job_of(&observed.stages[1]).unwrap().result, JobResult::Unfinished);
}

#[test]
fn a_job_keeps_only_the_settings_that_it_changed() {
    let settings = [
        ("spark.executor.memory", "1g"),
        ("spark.sql.shuffle.partitions", "8"),
        ("spark.scheduler.pool", "etl"),
        ("spark.hadoop.fs.s3a.secret.key", "hunter2"),
        ("spark.kafka.sasl.jaas.config", "hunter2"),
        ("spark.shuffle.sort.bypassMergeThreshold", "9"),
    ];
    let job = &read(spark().job(&[0], &settings)).jobs[0];
    assert_eq!(
        Vec::from_iter(job.properties.keys()),
        ["spark.shuffle.sort.bypassMergeThreshold", "spark.sql.shuffle.partitions"]
    );
    assert_eq!(job.pool.as_deref(), Some("etl"));
}

#[test]
fn blocks_leave_memory_by_eviction_unpersist_or_a_lost_executor() {
    let mut log = spark();
    for (executor, id) in [("1", "rdd_1_0"), ("1", "rdd_1_1"), ("2", "rdd_1_2"), ("1", "rdd_2_0"), ("1", "broadcast_0")]
    {
        log.block(executor, id, "MEMORY_AND_DISK", 100, 0);
    }
    log.block("1", "rdd_1_0", "DISK_ONLY", 100, 40).block("1", "broadcast_0", "NONE", 100, 0);
    let observed = read(log.job(&[0], &[]).unpersist(2).remove_executor("2", "Executor Process Lost"));
    let totals = observed.totals();
    assert_eq!((totals.cached_memory_bytes, totals.evicted_blocks), (Some(Bytes(100)), Some(1)));
    assert!(observed.blocks[0].on_disk && observed.blocks[3].unpersisted);
    assert_eq!((observed.unpersists[0].rdd, observed.unpersists[0].jobs_before), (2, 1));
}

#[test]
fn spark_1_reports_blocks_in_its_tasks() {
    let block = |id, level, size| json!({"Block ID": id, "Status": {"Storage Level": storage_level(level), "Memory Size": size}});
    let updating = |blocks: Value| Task::new().metrics(json!({"Updated Blocks": blocks}));
    let tasks = [
        updating(json!([block("rdd_0_0", "MEMORY_ONLY", 30)])),
        updating(json!([block("rdd_0_0", "NONE", 0), block("rdd_1_0", "MEMORY_ONLY", 50)])),
    ];
    let totals = read(spark().run(0, json!({}), &tasks)).totals();
    assert_eq!((totals.cached_memory_bytes, totals.evicted_blocks), (Some(Bytes(50)), Some(1)));
}

#[test]
fn superseded_plans_are_dropped_but_every_used_accumulator_keeps_its_node() {
    let plan = |version: u64| node("Sort", &[(version, "peak memory")], [node("Range", &[(5_000, "x")], [])]);
    let mut log = spark();
    log.query(0, &plan(0), "");
    for version in 1..=1_000 {
        log.replan(&plan(version));
        if version == 300 {
            log.run(0, json!({}), &[Task::new().updates(300, "peak memory", 1)]);
        }
    }
    let observed = read(&log);
    let execution = &observed.sql[&0];
    let kept: Vec<_> = execution.plans.iter().map(|plan| plan.root.metrics[0].id).collect();
    assert_eq!((kept, execution.updates), (vec![0, 300, 1_000], 1_000));
    assert!(std::sync::Arc::ptr_eq(&execution.plans[0].root.children[0], &execution.plans[2].root.children[0]));
    assert_eq!(operators(&observed, 0).0, ["Range", "Sort"]);
}

#[test]
fn an_exchange_belongs_to_its_writer_and_its_reader_and_not_to_its_sampler() {
    let scan = node("Scan parquet", &[(1, "number of output rows")], []);
    let exchange = node("Exchange rangepartitioning(k#1L, 4)", &[(2, "data size"), (3, "records read")], [scan]);
    let read_side =
        node("AQEShuffleRead", &[(9, "number of partitions")], [node("ShuffleQueryStage", &[], [exchange])]);
    let plan = node("Window", &[], [node("Sort", &[(4, "peak memory")], [read_side])]);
    let scanning = Task::new().updates(1, "number of output rows", 5);
    let mut log = spark();
    log.query(0, &plan, "").run(0, json!({}), std::slice::from_ref(&scanning));
    log.run(1, json!({}), &[scanning.updates(2, "data size", 80).writes_shuffle(5, 9)]);
    log.run(2, json!({}), &[Task::new().updates(3, "records read", 5).updates(4, "peak memory", 1)]);
    let observed = read(&log);
    assert_eq!(operators(&observed, 0), (vec!["Scan"], false));
    assert_eq!(operators(&observed, 1), (vec!["Scan", "Exchange"], true));
    assert_eq!(operators(&observed, 2), (vec!["Exchange", "AQEShuffleRead", "Sort", "Window"], false));
}

#[test]
fn a_stage_has_every_branch_of_a_union_and_a_cached_plan_only_when_it_fills_the_cache() {
    const ROWS: &str = "number of output rows";
    let cache = node("InMemoryTableScan", &[(2, ROWS)], [node("Range", &[(1, ROWS)], [])]);
    let reading = Task::new().updates(2, ROWS, 5);
    let mut log = spark();
    log.query(0, &node("Union", &[], [cache, node("Scan", &[(3, ROWS)], [])]), "");
    log.run(0, json!({}), &[reading.clone().updates(1, ROWS, 5), Task::new().updates(3, ROWS, 5)]);
    let observed = read(log.run(1, json!({}), &[reading]));
    assert_eq!(operators(&observed, 0).0, ["Range", "InMemoryTableScan", "Scan", "Union"]);
    assert_eq!(operators(&observed, 1).0, ["InMemoryTableScan", "Union"]);
}

#[test]
fn an_rdd_stage_is_named_by_its_operations() {
    let rdds = json!({"RDD Info": [rdd(2, "mapValues", 1, "MEMORY_ONLY_SER"), rdd(1, "groupByKey", 1, "NONE")]});
    let observed = read(spark().run(0, rdds, &[Task::new()]));
    assert_eq!(PlanIndex::new(&observed).operators(&observed.stages[0]), ["groupByKey", "mapValues"]);
    assert_eq!(observed.stages[0].cached[0].1.to_string(), "MEMORY_ONLY_SER");
}

#[test]
fn large_logs_are_read_whole_from_inside_a_thread_pool() {
    use rayon::prelude::*;
    let mut text = Vec::new();
    Large { tasks: 2_000, stages: 10, plan_nodes: 5, blocks: 400, executors: 2, ..Large::default() }
        .write(&mut text)
        .unwrap();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(2).build().unwrap();
    let all: Vec<_> = pool.install(|| (0..6).into_par_iter().map(|_| read_text(&text).totals()).collect());
    assert!(all.iter().all(|totals| *totals == all[0]));
    assert_eq!((all[0].task_ends, all[0].stage_attempts_completed, all[0].evicted_blocks), (2_400, 12, Some(146)));
}
