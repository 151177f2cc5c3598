//! What the engine does with small scenarios, where the right answer follows from Spark's rules.

use spillcast::{
    Bytes, Time,
    engine::{WhatIf, estimate, record},
    outcome::{Estimate, FailureKind, Recording, TaskRecord, Verdict},
    scenario::Scenario,
    settings::Conf,
};

/// Settings are `key=value` without `spark.`, separated by blanks.
pub fn what_if(settings: &str) -> WhatIf {
    let pairs = settings.split_whitespace().map(|setting| setting.split_once('=').unwrap());
    WhatIf { conf: Conf::from_iter(pairs.map(|(key, value)| (format!("spark.{key}"), value))), ..WhatIf::default() }
}

fn run(text: &str, settings: &str) -> Estimate {
    estimate(&Scenario::parse("test.toml", text).unwrap(), &what_if(settings)).unwrap()
}

fn trace(text: &str, settings: &str) -> (Estimate, Recording) {
    record(&Scenario::parse("test.toml", text).unwrap(), &what_if(settings), None).unwrap()
}

fn tasks_of(recording: &Recording, stage: u32) -> Vec<TaskRecord> {
    recording.tasks.iter().copied().filter(|task| task.stage == stage).collect()
}

const ONE_EXECUTOR: &str = "executor.instances=1 executor.cores=4 executor.memory=2g sql.adaptive.enabled=false";

/// A dataset, and a stage that reads it through a shuffle.
fn shuffled(data: &str, operators: &str) -> String {
    format!("data.rows = {{ {data} }}\nstage = [{{ read = 'rows', operators = [{operators}], time_spread = 0 }}]")
}

#[test]
fn a_sorter_spills_whole_pages_at_its_share() {
    // 5,000,000 rows of 96 bytes in each task, with pages of 16,777,200 bytes.
    for (tasks, radix, spilled, peak) in [
        (4, true, 402_652_800, 268_435_264),
        (3, true, 436_207_200, 285_212_464),
        (3, false, 285_212_400, 352_321_264),
        (2, true, 402_652_800, 536_870_528),
        (1, true, 0, 771_751_456),
    ] {
        let data = format!("rows = {}, row_size = 96, partitions = {tasks}", tasks * 5_000_000);
        let (_, recording) = trace(&shuffled(&data, &format!("{{ sort = {{ radix = {radix} }} }}")), ONE_EXECUTOR);
        let task = tasks_of(&recording, 1)[0];
        assert_eq!(task.memory_spill, Bytes(spilled), "{tasks} tasks");
        assert!(task.peak >= Bytes(peak) && task.need >= task.peak, "{tasks} tasks: {task:?}");
    }
}

#[test]
fn the_second_sort_of_a_join_spills_the_first() {
    let join = "data.left = { rows = 4e6, row_size = 96, partitions = 1 }
                data.right = { rows = 5e6, row_size = 96, partitions = 1 }
                stage = [{ read = ['left', 'right'], operators = ['sort-merge-join'] }]";
    let (_, recording) = trace(join, ONE_EXECUTOR);
    // All of the left side's 24 pages but one, and its array, although it fitted by itself.
    let spilled: Vec<_> = recording.spills.iter().map(|spill| spill.memory).collect();
    assert_eq!(spilled, [Bytes(23 * 16_777_200) + Bytes::mib(128)]);
}

#[test]
fn the_shuffle_writer_changes_between_200_and_201_partitions() {
    let job = shuffled("size = '8g', splits = 4", "");
    let map_stage =
        |partitions| run(&job, &format!("{ONE_EXECUTOR} sql.shuffle.partitions={partitions}")).stages[0].clone();
    assert_eq!(map_stage(200).peak_task_bytes, Bytes::ZERO);
    assert!(map_stage(201).memory_bytes_spilled > Bytes::gib(4));
}

#[test]
fn java_serialized_objects_are_sorted_on_the_heap_even_with_off_heap_memory() {
    let job = shuffled("size = '8g', splits = 4, records = 'objects', partitions = 300", "");
    let settings = format!("{ONE_EXECUTOR} memory.offHeap.enabled=true memory.offHeap.size=64g");
    let spill = |serializer| run(&job, &format!("{settings} {serializer}")).totals.memory_bytes_spilled;
    assert!(spill("") > Bytes::gib(8));
    assert_eq!(spill("serializer=org.apache.spark.serializer.KryoSerializer"), Bytes::ZERO);
}

#[test]
fn round_robin_repartitioning_runs_a_hidden_sort() {
    let job = shuffled("size = '8g', splits = 4, partitioning = 'round-robin'", "");
    assert!(run(&job, ONE_EXECUTOR).totals.memory_bytes_spilled > Bytes::gib(4));
    let unsorted = run(&job, &format!("{ONE_EXECUTOR} sql.execution.sortBeforeRepartition=false"));
    assert_eq!(unsorted.totals.memory_bytes_spilled, Bytes::ZERO);
}

#[test]
fn a_hash_aggregate_follows_keys_and_an_object_aggregate_rows() {
    let spill = |operator, keys| {
        let job = shuffled("size = '8g', partitions = 4", &format!("{{ {operator} = {{ keys = {keys} }} }}"));
        run(&job, ONE_EXECUTOR).totals.memory_bytes_spilled
    };
    assert_eq!(spill("hash-aggregate", 10_000), Bytes::ZERO);
    assert!(spill("hash-aggregate", 50_000_000) > Bytes::gib(4));
    // Under 128 keys in a task it never falls back on sorting.
    assert_eq!(spill("object-aggregate", 400), Bytes::ZERO);
    assert!(spill("object-aggregate", 10_000) > Bytes::gib(4));
}

#[test]
fn a_window_buffers_a_hot_key_and_spills_the_sort_below_it() {
    let job = |skew| shuffled(&format!("rows = 6e6, row_size = 96, keys = 1e5, partitions = 1 {skew}"), "'window'");
    assert_eq!(run(&job(""), ONE_EXECUTOR).totals.memory_bytes_spilled, Bytes::ZERO);
    let (_, recording) = trace(&job(", skew = { hot_keys = ['80%'] }"), ONE_EXECUTOR);
    assert_eq!((recording.spills[0].operator, recording.spills[0].cause.operator), ("sort", "window buffer"));
}

#[test]
fn a_hash_join_that_cannot_fit_ends_the_job_at_the_fourth_failure() {
    let job = "data.a = { size = '1g', partitions = 1 }\ndata.b = { size = '4g', partitions = 1 }
               stage = [{ read = ['a', 'b'], operators = ['shuffled-hash-join'] }]";
    let result = run(job, ONE_EXECUTOR);
    assert_eq!((result.totals.outcome, result.totals.failed_tasks), (Verdict::Failed, 4));
    let failure = &result.failures[0];
    assert!(failure.fatal && failure.kind == FailureKind::UnableToAcquireMemory);
    assert_eq!(failure.shortage.unwrap().operator, "hash join");
    assert_eq!(run(job, &format!("{ONE_EXECUTOR} task.maxFailures=2")).totals.failed_tasks, 2);
}

#[test]
fn a_newcomer_waits_for_a_task_that_grew_alone() {
    let job = "data.a = { rows = 7e6, row_size = 96, splits = 1 }\ndata.b = { rows = 3e6, row_size = 96, splits = 1 }
               data.c = { rows = 1, splits = 1 }
               [[stage]]\nscan = 'a'\noperators = ['sort']\ntotal_time = '100s'
               [[stage]]\nscan = 'b'\noperators = ['sort']\ndelay = '70s'";
    let result = run(job, "executor.instances=1 executor.cores=4 executor.memory=2000m");
    assert!(result.stages[1].waits > 0 && result.stages[1].wait_time > Time::secs(10), "{:?}", result.stages);
    assert_eq!(result.totals.memory_bytes_spilled, Bytes::ZERO);
}

#[test]
fn file_splits_follow_the_settings() {
    let tasks =
        |data, settings| run(&format!("data.t = {{ {data} }}\nstage = [{{ scan = 't' }}]"), settings).totals.tasks;
    assert_eq!(tasks("file_size = '10g'", ""), 80);
    assert_eq!(tasks("file_size = '10g'", "sql.files.maxPartitionBytes=1g"), 10);
    // Each small file counts as 5 MiB with its open cost, and the last in a split goes without one.
    assert_eq!(tasks("file_size = '2600m', files = 2600", ""), 100);
}

#[test]
fn aqe_coalesces_small_partitions_to_the_advisory_size() {
    let job = shuffled("size = '4g', shuffle_size = '1g', size_estimate = 1", "");
    let tasks = |settings| run(&job, settings).stages[1].tasks;
    assert_eq!(tasks("sql.adaptive.enabled=false"), 200);
    // Twelve partitions of 5.12 MiB fit in 64 MiB.
    assert_eq!(tasks(""), 17);
    assert_eq!(tasks("executor.instances=45 executor.cores=1"), 50);
}

#[test]
fn aqe_splits_a_skewed_join_unless_an_aggregate_needs_its_partitioning() {
    let largest = |above: &str, settings| {
        let job = format!(
            "data.a = {{ size = '100g', skew = {{ hot_keys = [0.3] }} }}\ndata.b = {{ size = '1g' }}
             stage = [{{ read = ['a', 'b'], operators = [{above}] }}]"
        );
        tasks_of(&trace(&job, settings).1, 2).iter().map(|task| task.rows).max().unwrap()
    };
    let whole = largest("'sort-merge-join'", "sql.adaptive.skewJoin.enabled=false");
    assert!(largest("'sort-merge-join'", "") < whole / 50);
    assert!(largest("'sort-merge-join', 'hash-aggregate'", "").abs_diff(whole) < 10);
    assert!(largest("{ sort-merge-join = { type = 'right' } }", "").abs_diff(whole) < 10);
}

#[test]
fn every_kind_of_skew_conserves_rows_under_any_partition_count() {
    for skew in
        ["hot_keys = ['8%', '2%']", "zipf = 1.1", "lognormal = 1", "median = '1g', max = '30g'", "sizes = [1, 9, 2]"]
    {
        for partitions in [3, 7, 200] {
            let job = shuffled(&format!("rows = 1_000_003, keys = 5e4, skew = {{ {skew} }}"), "");
            let (_, recording) = trace(&job, &format!("{ONE_EXECUTOR} sql.shuffle.partitions={partitions}"));
            let rows: Vec<_> = tasks_of(&recording, 1).iter().map(|task| task.rows).collect();
            assert_eq!((rows.len(), rows.iter().sum::<u64>()), (partitions, 1_000_003), "{skew}");
            assert!(partitions < 200 || rows.iter().max().unwrap() > &(3 * 5000), "{skew}");
        }
    }
}

#[test]
fn scaling_one_dataset_grows_what_is_made_from_it() {
    let job = "data.a = { rows = 1000, splits = 2 }\ndata.b = { rows = 10, splits = 1 }
               [[stage]]\nscan = 'a'\noperators = [{ map = { rows = 100 } }]\nwrite = 'c'
               [[stage]]\nscan = 'b'\n[[stage]]\nread = 'c'";
    let mut grown = WhatIf::default();
    grown.scale.apply("a=3").unwrap();
    let (_, recording) = record(&Scenario::parse("test.toml", job).unwrap(), &grown, None).unwrap();
    let rows = |stage| tasks_of(&recording, stage).iter().map(|task| task.rows).sum::<u64>();
    assert_eq!([0, 1, 2].map(rows), [3000, 10, 300]);
    assert_eq!(tasks_of(&recording, 0).len(), 6);
}

/// Three passes over 20 blocks of 100 MiB, or half that when serialized.
fn cached(level: &str, settings: &str) -> Estimate {
    let job = format!(
        "[data.t]\nrows = 2e6\nsplits = 20\nrecords = 'objects'
         cache = {{ level = '{level}', size = '2000m', serialized_size = '1000m' }}
         [[job]]\nrepeat = 3\nstage = [{{ scan = 't' }}]"
    );
    run(&job, &format!("executor.instances=1 executor.cores=1 executor.memory=2200m {settings}"))
}

#[test]
fn each_storage_level_puts_blocks_where_spark_does() {
    // The unified pool is 1,140 MiB.
    let in_mib = |level, settings| {
        let totals = cached(level, settings).totals;
        (
            totals.cached_memory_bytes.whole_mib(),
            totals.cached_disk_bytes.whole_mib(),
            totals.recomputed_blocks,
            totals.evicted_blocks,
        )
    };
    assert_eq!(in_mib("MEMORY_ONLY", ""), (1100, 0, 18, 0));
    assert_eq!(in_mib("MEMORY_AND_DISK", ""), (1100, 450, 0, 0));
    assert_eq!(in_mib("memory_only_ser", ""), (1000, 0, 0, 0));
    assert_eq!(in_mib("DISK_ONLY", ""), (0, 1000, 0, 0));
    assert_eq!(in_mib("OFF_HEAP", "memory.offHeap.enabled=true memory.offHeap.size=2g"), (1000, 0, 0, 0));
    assert_eq!(in_mib("OFF_HEAP", ""), (0, 1000, 0, 0));
    assert_eq!(in_mib("NONE", ""), (0, 0, 0, 0));
    assert_eq!(in_mib("MEMORY_ONLY_SER_2", "executor.instances=3"), (2000, 0, 0, 0));
}

#[test]
fn a_block_promoted_from_disk_takes_memory_that_the_storage_tab_does_not_show() {
    let job = "data.a = { size = '700m', splits = 7, cache = true }\ndata.b = { size = '700m', splits = 7, cache = true }
               job = [{ stage = [{ scan = 'a' }] }, { unpersist = 'b', stage = [{ scan = 'b' }] }, { stage = [{ scan = 'a' }] }]";
    let (result, recording) = trace(job, "executor.instances=1 executor.cores=1 executor.memory=2g");
    assert!(result.stages[1].evicted_blocks > 0 && !recording.evictions.is_empty());
    assert!(recording.evictions.iter().all(|eviction| eviction.to_disk));
    assert!(recording.timeline.last().unwrap().storage > result.totals.cached_memory_bytes + Bytes::mib(200));
}

#[test]
fn a_lost_block_is_computed_again_by_its_own_operators() {
    let job = "data.raw = { size = '2g' }
               data.sorted = { read = 'raw', operators = ['sort'], cache = 'MEMORY_ONLY' }
               job = [{ stage = [{ scan = 'sorted' }] }, { stage = [{ scan = 'sorted' }] }]";
    let second_pass = |memory| run(job, &format!("executor.instances=1 executor.memory={memory}")).stages[2].clone();
    assert!(second_pass("2g").recomputed_blocks > 0 && second_pass("2g").peak_task_bytes > Bytes::ZERO);
    assert_eq!(second_pass("16g").peak_task_bytes, Bytes::ZERO);
}

#[test]
fn tasks_go_to_the_executor_that_caches_their_block() {
    let job = "data.t = { size = '1g', splits = 40, cache = true }
               job = [{ stage = [{ scan = 't' }] }, { stage = [{ scan = 't', total_time = '4s' }] }]";
    let placement = |settings| {
        let (_, recording) = trace(job, settings);
        [0, 1].map(|stage| {
            let mut hosts: Vec<_> =
                tasks_of(&recording, stage).iter().map(|task| (task.index, task.executor)).collect();
            hosts.sort_unstable();
            hosts
        })
    };
    let [first, second] = placement("executor.instances=8");
    assert_eq!(first, second);
}

#[test]
fn a_broadcast_takes_storage_and_no_execution_memory() {
    let job = |size| {
        format!(
            "data.big = {{ size = '4g' }}\ndata.small = {{ size = '{size}', broadcast = true }}
                 stage = [{{ read = ['big', 'small'], operators = ['sort-merge-join'] }}]"
        )
    };
    let (result, recording) = trace(&job("200m"), "executor.memory=4g");
    assert_eq!((result.stages.len(), result.stages[0].peak_task_bytes), (1, Bytes::ZERO));
    assert!(recording.timeline[1].storage > Bytes::mib(256));
    assert_eq!(run(&job("9g"), "executor.memory=64g").failures[0].kind, FailureKind::BroadcastTooLarge);
}

#[test]
fn fair_pools_share_the_slots_that_fifo_gives_to_the_first_job() {
    let job = "[[job]]\npool = 'long'\nstage = [{ tasks = 100, total_time = '1000s' }]
               [[job]]\npool = 'short'\nafter = []\nstage = [{ tasks = 4, total_time = '4s' }]";
    let short = |mode| run(job, &format!("{ONE_EXECUTOR} scheduler.mode={mode}")).stages[1].duration;
    assert!(short("FIFO") > Time::secs(200));
    assert!(short("FAIR") < Time::secs(20));
}

#[test]
fn each_fair_pool_gets_an_equal_share_and_runs_its_own_jobs_in_order() {
    let job = |pool| {
        format!("[[job]]\npool = '{pool}'\nafter = []\nstage = [{{ tasks = 40, total_time = 400, time_spread = 0 }}]\n")
    };
    let result = run(&["a", "a", "b"].map(job).concat(), &format!("{ONE_EXECUTOR} scheduler.mode=FAIR"));
    let [first, second, other] = [0, 1, 2].map(|stage| result.stages[stage].duration.as_secs());
    // Two slots each for about 200 s, and then all four for the job that waited.
    assert!((first / other - 1.0).abs() < 0.15 && (second / other - 1.5).abs() < 0.1, "{first} {second} {other}");
}

#[test]
fn independent_stages_overlap_and_after_keeps_them_apart() {
    let stages = |after| {
        format!("stage = [{{ name = 'a', tasks = 1, total_time = 100 }}, {{ tasks = 1, total_time = 100 {after} }}]")
    };
    assert!(run(&stages(""), ONE_EXECUTOR).totals.duration < Time::secs(130));
    assert!(run(&stages(", after = 'a'"), ONE_EXECUTOR).totals.duration > Time::secs(170));
}

#[test]
fn dynamic_allocation_doubles_its_requests_and_gives_idle_executors_back() {
    let job = "cluster.executor_startup = '0s'
               job = [{ stage = [{ tasks = 31, total_time = '3100s', time_spread = 0 }] }, { delay = '1h', stage = [{ tasks = 1 }] }]";
    let (result, recording) = trace(job, "dynamicAllocation.enabled=true executor.cores=1");
    let launched_by = |seconds| recording.tasks.iter().filter(|task| task.launch <= Time::secs(seconds)).count();
    assert_eq!([1, 2, 3, 4, 5].map(launched_by), [1, 3, 7, 15, 31]);
    // Each is held for its task and the 60 s idle timeout, and one given back is not lost.
    assert!(result.totals.cost.core_hours < 31.0 * 170.0 / 3600.0 + 0.01, "{:?}", result.totals.cost);
    assert_eq!(result.totals.lost_executors, 0);
}

#[test]
fn a_slow_disk_holds_up_spills_and_a_full_one_fails_the_job() {
    let job = |cluster| format!("cluster = {{ {cluster} }}\n{}", shuffled("size = '8g', partitions = 4", "'sort'"));
    let usual = run(&job(""), ONE_EXECUTOR).totals;
    assert!(run(&job("disk_speed = '20m'"), ONE_EXECUTOR).totals.duration > usual.duration * 3);
    assert!(usual.peak_local_disk_bytes > Bytes::gib(6));
    let full = run(&job("local_disk = '4g'"), ONE_EXECUTOR);
    assert_eq!((full.totals.outcome, full.failures[0].kind), (Verdict::Failed, FailureKind::NoSpaceLeft));
}

#[test]
fn the_buffers_of_many_spill_files_exhaust_the_heap() {
    let job = shuffled("size = '200g', partitions = 4", "'sort'");
    assert_eq!(run(&job, ONE_EXECUTOR).failures[0].kind, FailureKind::JavaHeapSpace);
    let bounded = run(&job, &format!("{ONE_EXECUTOR} unsafe.sorter.spill.merge.factor=10"));
    assert_eq!(bounded.totals.outcome, Verdict::Succeeded);
}

#[test]
fn collector_time_rises_with_live_data_and_sooner_under_parallel() {
    let gc = |held, collector| {
        let job = format!("stage = [{{ tasks = 1, total_time = 100, user_memory = '{held}' }}]");
        run(&job, &format!("executor.memory=10g executor.extraJavaOptions=-XX:+Use{collector}GC")).totals.gc_time
    };
    assert!(gc("8g", "G1") > gc("1g", "G1") * 2);
    assert!(gc("7g", "Parallel") > gc("7g", "G1") * 2);
}

#[test]
fn a_python_worker_past_its_limit_fails_only_its_task() {
    let job = "stage = [{ tasks = 4, python_memory = '600m' }]";
    let result = run(job, &format!("{ONE_EXECUTOR} yarn.isPython=true executor.pyspark.memory=2g"));
    assert_eq!((result.failures[0].kind, result.totals.lost_executors), (FailureKind::PythonMemoryError, 0));
    assert!(run(job, &format!("{ONE_EXECUTOR} yarn.isPython=true executor.pyspark.memory=3g")).failures.is_empty());
}

#[test]
fn less_room_than_the_evidence_is_a_risk_and_no_failure() {
    let job = "data.t = { size = '10g', splits = 200, cache = true }
               stage = [{ scan = 't', evidence = { heap = '1g', tasks = 4 } }]";
    let risks = |settings| {
        let result = run(job, &format!("{ONE_EXECUTOR} {settings}"));
        assert_eq!(result.totals.outcome, Verdict::Succeeded);
        result.risks.len()
    };
    assert_eq!([risks("memory.fraction=0.5"), risks("memory.fraction=0.9"), risks("executor.cores=8")], [0, 1, 1]);
}

#[test]
fn cost_counts_whole_nodes() {
    let job = "cluster.node = { cores = 16, memory = '20g', price = 2 }
               stage = [{ tasks = 5, total_time = '5h', time_spread = 0 }]";
    let cost = run(job, "executor.instances=5 executor.cores=4 executor.memory=8g").totals.cost;
    // Two containers of 9 GiB fit on a node, and each executor uses one of its four cores.
    assert_eq!(cost.nodes, Some(3));
    assert!((cost.money.unwrap() / cost.core_hours - 6.0 / 20.0).abs() < 1e-9);
    assert!((cost.idle_core_hours / cost.core_hours - 0.75).abs() < 1e-6);
}

#[test]
fn nothing_at_all_ends_cleanly() {
    assert_eq!(run("stage = [{ tasks = 0 }]", "").totals.tasks, 0);
    let empty = run(&shuffled("rows = 0", "'sort', 'hash-aggregate', 'window', 'group'"), "");
    assert_eq!((empty.totals.outcome, empty.totals.tasks), (Verdict::Succeeded, 2));
}

#[test]
fn a_row_larger_than_a_page_gets_its_own_and_one_larger_than_the_pool_fails() {
    let outcome =
        |size| run(&shuffled(&format!("rows = 1, row_size = '{size}'"), "'sort'"), ONE_EXECUTOR).totals.outcome;
    assert_eq!([outcome("100m"), outcome("1500m")], [Verdict::Succeeded, Verdict::Failed]);
}

#[test]
fn work_past_a_limit_is_refused_before_it_is_done() {
    let chain: String = (1..=201).map(|id| format!("data.d{id}.scan = 'd{}'\n", id - 1)).collect();
    let cases = [
        (shuffled("rows = 1e12, partitions = 1e12", "'sort'"), "", "4000000 partitions in one stage"),
        (shuffled("rows = 1e15", "'sort'"), "", "4000000 partitions in one stage"),
        (shuffled("rows = 1e18, splits = 4, partitions = 4", "'sort'"), "", "100000000 memory requests"),
        (shuffled("rows = 1, partitions = 4e6", &"'map', ".repeat(600)), "", "partitions times operators"),
        (
            "data.t = { rows = 1, partitions = 1e5, adaptive = true }\njob = [{ repeat = 1e5, stage = [{ read = 't' }] }]".to_owned(),
            "",
            "partitions times operators",
        ),
        ("stage = [{ tasks = 2e6 }]".to_owned(), "executor.instances=1000 executor.cores=2000", "running at once"),
        ("job = [{ repeat = 1e12, stage = [{ tasks = 1 }] }]".to_owned(), "", "1000000 stages and jobs"),
        (format!("data.d0.rows = 1\n{chain}stage = [{{ scan = 'd201' }}]"), "", "200 datasets"),
        ("stage = [{ tasks = 1 }]".to_owned(), "executor.instances=100001", "100000 executors"),
    ];
    for (text, settings, limit) in cases {
        // A smaller driver would die of the map statuses first.
        let what_if = what_if(format!("driver.memory=100t {settings}").trim());
        let result = Scenario::parse("test.toml", &text).and_then(|scenario| estimate(&scenario, &what_if));
        let error = result.unwrap_err().to_string();
        assert!(error.contains(limit), "{error}");
    }
}

#[test]
fn tasks_count_towards_their_limit_while_they_wait() {
    // The executor is busy for long, so none of these tasks starts before the last stage is submitted.
    let stages = "{ tasks = 3.5e6, total_time = '1e9s', time_spread = 0 }, ".repeat(6);
    let scenario = Scenario::parse("test.toml", &format!("stage = [{stages}]")).unwrap();
    let hurried = WhatIf { most_events: Some(100), ..what_if(ONE_EXECUTOR) };
    assert!(estimate(&scenario, &hurried).unwrap_err().to_string().contains("20000000 tasks"));
}

#[test]
fn the_heap_cliff_is_where_it_was_for_other_tables_and_for_parallel() {
    // Entries of each task's table, collector, heap, fraction, and whether real Spark lost an executor.
    for (entries, collector, heap, fraction, lost) in [
        (470_000, "G1", "1g", 0.6, false),
        (470_000, "G1", "1g", 0.68, false),
        (470_000, "G1", "1g", 0.75, true),
        (470_000, "G1", "850m", 0.6, false),
        (470_000, "G1", "700m", 0.6, true),
        (290_000, "G1", "700m", 0.8, false),
        (290_000, "G1", "700m", 0.9, false),
        (290_000, "G1", "700m", 0.95, false),
        (290_000, "G1", "600m", 0.9, false),
        (290_000, "G1", "600m", 1.0, true),
        (380_000, "Parallel", "1500m", 0.6, false),
        (380_000, "Parallel", "1g", 0.5, false),
        (380_000, "Parallel", "1g", 0.75, true),
    ] {
        let job = include_str!("../data/jobs/user-heap.toml").replace("202_160_000", &(entries * 532).to_string());
        let settings = format!(
            "executor.memory={heap} memory.fraction={fraction} executor.extraJavaOptions=-XX:+Use{collector}GC"
        );
        assert_eq!(run(&job, &settings).totals.lost_executors > 0, lost, "{entries} entries, {settings}");
    }
}

#[test]
fn smaller_arrow_batches_keep_a_pandas_udf_in_its_container() {
    let job = "data.t = { rows = 8e6, row_size = 256, splits = 4 }\nstage = [{ scan = 't', python = 'pandas' }]";
    let lost = |rows| {
        let settings = format!(
            "{ONE_EXECUTOR} version=3.5 executor.memoryOverhead=2g sql.execution.arrow.maxRecordsPerBatch={rows}"
        );
        run(job, &settings).totals.lost_executors
    };
    assert!(lost(500_000) > 0 && lost(10_000) == 0);
}

#[test]
fn a_tasks_need_is_not_bounded_by_the_pages_of_a_small_heap() {
    let (_, recording) =
        trace(&shuffled("size = '60g', row_size = 1000, splits = 1, partitions = 1", "'sort'"), "executor.memory=1g");
    assert!(recording.demand[1].max > Bytes::gib(60));
}

#[test]
fn like_tasks_have_like_needs_even_when_there_are_too_many_to_work_each_out() {
    let job = "data = { a = { size = '200g', splits = 1 }, b = { size = '200g', splits = 1 } }
               stage = [{ read = ['a', 'b'], operators = [{ shuffled-hash-join.key = 'bytes' }, 'hash-aggregate'] }]";
    let scenario = Scenario::parse("test.toml", job).unwrap();
    let settings =
        what_if("executor.instances=10 executor.cores=4 sql.shuffle.partitions=40 sql.adaptive.enabled=false");
    let (failed, exact) = record(&scenario, &settings, None).unwrap();
    assert_eq!(failed.totals.outcome, Verdict::Failed);
    let (_, hurried) = record(&scenario, &WhatIf { most_events: Some(failed.range.events), ..settings }, None).unwrap();
    let (exact, hurried) = (exact.demand[2], hurried.demand[2]);
    for (ours, theirs) in [(hurried.median, exact.median), (hurried.max, exact.max)] {
        assert!(ours.0.abs_diff(theirs.0) < theirs.0 / 100, "{hurried:?} {exact:?}");
    }
}

#[test]
fn a_rebalance_is_cut_down_to_the_advisory_size_and_a_plain_shuffle_is_not() {
    let largest = |rebalance| {
        let data = format!("size = '20g', splits = 200, skew.hot_keys = [0.5], rebalance = {rebalance}");
        tasks_of(&trace(&shuffled(&data, "'sort'"), "").1, 1).iter().map(|task| task.rows).max().unwrap()
    };
    assert!(largest(true) < largest(false) / 20);
}

#[test]
fn a_scan_keeps_between_the_fewest_and_the_most_file_partitions() {
    let job = "data.files = { size = '4g', file_size = '1g', files = 64 }\nstage = [{ scan = 'files' }]";
    let tasks = |setting| run(job, &format!("{ONE_EXECUTOR} sql.files.{setting}")).totals.tasks;
    assert!(tasks("minPartitionNum=60") >= 60 && tasks("minPartitionNum=1") < 16);
    assert_eq!(tasks("maxPartitionNum=4"), 4);
}

#[test]
fn a_windows_buffer_spills_unasked_at_its_threshold() {
    let job = shuffled("rows = 1e6, row_size = 96, partitions = 1", "{ window.group_rows = 100_000 }");
    let spilled = |more| run(&job, &format!("{ONE_EXECUTOR} {more}")).totals.disk_bytes_spilled;
    assert_eq!(spilled(""), Bytes::ZERO);
    assert!(spilled("sql.windowExec.buffer.spill.threshold=10000") > Bytes::ZERO);
}

#[test]
fn gpus_limit_an_executors_slots_as_cores_do() {
    let job = "data.a = { size = '1g', splits = 8 }\nstage = [{ scan = 'a', total_time = '800s', time_spread = 0 }]";
    let waves = |more| (run(job, &format!("{ONE_EXECUTOR} {more}")).totals.duration.as_secs() / 100.0).round();
    assert_eq!((waves(""), waves("executor.resource.gpu.amount=1 task.resource.gpu.amount=0.5")), (2.0, 4.0));
}

#[test]
fn an_aggregate_that_gives_final_results_has_no_first_level_map() {
    let peak = |finishes| {
        let aggregate = format!("{{ hash-aggregate = {{ keys = 1e6, finishes = {finishes} }} }}");
        run(&shuffled("rows = 2e6, row_size = 24, partitions = 1", &aggregate), ONE_EXECUTOR).stages[1].peak_task_bytes
    };
    assert!(peak(false) > peak(true));
}

#[test]
fn many_small_shuffle_blocks_take_time() {
    let job = shuffled("size = '1g', splits = 1000", "");
    let read =
        |partitions| run(&job, &format!("{ONE_EXECUTOR} sql.shuffle.partitions={partitions}")).stages[1].task_time;
    // A million more blocks, of 15 microseconds each.
    assert!(read(1004).as_secs() - read(4).as_secs() > 15.0);
}

#[test]
fn a_skewed_join_below_an_aggregate_is_split_by_force() {
    let job = "data.a = { rows = 1e8, row_size = 100, on = 1, skew.hot_keys = [0.3] }
        data.b = { rows = 1e7, row_size = 100, on = 1 }
        [[stage]]
        read = ['a', 'b']
        operators = [
          { sort-merge-join = { on = 1, left = { rows = 1e8, row_size = 100, measured = 1e10 }, right = { rows = 1e7, row_size = 100, measured = 1e9 } } },
          { hash-aggregate = { keys = 1e7, partial = true } },
          { hash-aggregate = { keys = 1e7, partial = false } },
        ]";
    let largest = |is_forced| {
        let (_, recording) = trace(job, &format!("sql.adaptive.forceOptimizeSkewedJoin={is_forced}"));
        tasks_of(&recording, 2).iter().map(|task| task.rows).max().unwrap()
    };
    assert!(largest(false) > 30_000_000 && largest(true) < 10_000_000, "{} {}", largest(false), largest(true));
}
