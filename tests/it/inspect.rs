//! What `simulate inspect` tells a user.

use serde_json::{Value, json};

use crate::{
    common::{Sandbox, project_file},
    logs::{Log, MIB, Task, node, rdd},
};

fn spark() -> Log {
    let mut log = Log::new("3.5.3", &[("spark.executor.memory", "1g"), ("spark.memory.storageFraction", "0.25")]);
    log.executor("1", 4, 400 * MIB);
    log
}

/// The JSON and the text.
fn inspect(log: &mut Log) -> (Value, String) {
    let sandbox = Sandbox::new();
    sandbox.write("log", log.end().text());
    (sandbox.json(&["inspect", "log"]), sandbox.text(&["inspect", "log"]))
}

fn cached(level: &str) -> Value {
    json!({"RDD Info": [rdd(1, "map", 2, level)]})
}

#[test]
fn a_real_skewed_join_fits_one_screen_and_names_its_stage() {
    let text = Sandbox::new().text(&["inspect", &project_file("tests/data/eventlog/skewed-join.zstd")]);
    for part in
        ["84 MiB (33.7 MiB on disk)", "240 MiB unified", "Sort > SortMergeJoin", "save at Jobs.java:99", "Skew:"]
    {
        assert!(text.contains(part), "{part} in {text}");
    }
    assert!(text.lines().count() <= 24, "{text}");
}

#[test]
fn the_layout_is_what_each_size_of_executor_announced() {
    let mut log = spark();
    log.executor("2", 4, 400 * MIB).executor("3", 4, 900 * MIB);
    let layouts = &inspect(&mut log).0["layouts"];
    let figures = ["executors", "heap", "unified", "storage_region", "task_share"].map(|key| layouts[0][key].clone());
    assert_eq!(figures, [2, 1024 * MIB, 400 * MIB, 100 * MIB, 100 * MIB]);
    assert_eq!(layouts[1]["unified"], 900 * MIB);
}

#[test]
fn skew_is_told_from_shortage() {
    let task = |rows, spill| Task::new().reads_shuffle(rows, rows).spills(spill * MIB, spill);
    for (tasks, cause) in [
        ([task(10, 5), task(11, 5), task(12, 6)], "shortage"),
        ([task(10, 0), task(11, 0), task(90, 50)], "skew"),
        ([task(0, 0), task(0, 0), task(90, 50)], "skew"),
        ([task(10, 20), task(11, 20), task(90, 90)], "skew_and_shortage"),
    ] {
        assert_eq!(inspect(spark().run(0, json!({}), &tasks)).0["spilled_stages"][0]["cause"], cause);
    }
}

#[test]
fn a_stage_submitted_from_a_thread_pool_takes_its_querys_call_site() {
    let mut log = spark();
    log.query(0, &node("GpuSort", &[(1, "sort time")], []), "");
    let name = json!({"Stage Name": "$anonfun$withThreadLocalCaptured$1 at CompletableFuture.java:1768"});
    let (run, _) = inspect(log.run(0, name, &[Task::new().spills(9, 0).updates(1, "sort time", 1)]));
    let stage = &run["spilled_stages"][0];
    assert_eq!((&stage["call_site"], &stage["cause"]), (&json!("save at etl.py:40"), &json!("accelerator")));
}

#[test]
fn a_cache_without_block_updates_is_unknown_and_the_setting_is_named() {
    let (run, text) = inspect(spark().run(0, cached("MEMORY_ONLY"), &[Task::new(), Task::new()]));
    assert_eq!((&run["cache_fit"], &run["cached_memory_bytes"]), (&json!("unknown"), &Value::Null));
    assert!(text.contains("Cache: unknown") && text.contains("spark.eventLog.logBlockUpdates.enabled=true"), "{text}");
}

#[test]
fn a_cache_fits_only_if_every_computed_block_got_in_and_stayed() {
    let fit = |level, tasks: usize, updates: &[(&str, &str, u64)]| {
        let mut log = spark();
        for &(id, level, size) in updates {
            log.block("1", id, level, size, 0);
        }
        inspect(log.run(0, cached(level), &vec![Task::new(); tasks])).0["cache_fit"].clone()
    };
    let [first, second] = ["rdd_1_0", "rdd_1_1"].map(|id| (id, "MEMORY_ONLY", 9));
    assert_eq!(fit("MEMORY_ONLY", 2, &[first, second]), "fitted");
    assert_eq!(fit("MEMORY_ONLY", 1, &[first]), "fitted");
    assert_eq!(fit("DISK_ONLY", 1, &[("rdd_1_0", "DISK_ONLY", 0)]), "fitted");
    assert_eq!(fit("MEMORY_ONLY", 2, &[first]), "did_not_fit");
    assert_eq!(fit("MEMORY_ONLY", 2, &[first, second, ("rdd_1_0", "NONE", 9)]), "did_not_fit");
}

#[test]
fn each_failure_is_named_for_its_cause() {
    let throws = |class: &str, message: &str| Task::new().throws(class, message);
    let lost = |reason| Task::new().loses_executor(reason);
    let wrapped =
        json!({"Task End Reason": {"Full Stack Trace": "x\nCaused by: java.lang.OutOfMemoryError: Java heap space"}});
    let python = |end: &str| {
        throws("org.apache.spark.api.python.PythonException", &format!("Traceback (most recent call last):\n{end}\n"))
    };
    let cases = [
        (
            throws("org.apache.spark.memory.SparkOutOfMemoryError", "Unable to acquire 65536 bytes"),
            "unable_to_acquire",
            true,
        ),
        (throws("java.lang.OutOfMemoryError", "GC overhead limit exceeded"), "heap", true),
        (throws("org.apache.spark.SparkException", "Task failed while writing rows.").with(wrapped), "heap", true),
        (throws("java.lang.OutOfMemoryError", "Cannot reserve 9 bytes of direct buffer memory"), "native_memory", true),
        (lost("Command exited with code 52"), "heap", true),
        (
            lost("Container killed by YARN for exceeding physical memory limits. 5.5 GB of 5.5 GB"),
            "container_kill",
            true,
        ),
        (lost("Container from a bad node: c_1. Exit status: 137. Killed by external signal"), "container_kill", true),
        (
            lost("The executor with id 3 exited with exit code 137(SIGKILL, possible container OOM)."),
            "container_kill",
            true,
        ),
        (lost("Container c_1 on host: w was preempted."), "executor_lost", false),
        (lost("Executor heartbeat timed out after 130000 ms"), "unresponsive", true),
        (throws("com.nvidia.spark.rapids.jni.GpuSplitAndRetryOOM", "GPU OutOfMemory: could not split"), "gpu", false),
        (throws("java.lang.OutOfMemoryError", "std::bad_alloc: RMM failure"), "gpu", false),
        (Task::new().ends("FetchFailed"), "fetch", false),
        (
            throws("org.apache.spark.api.python.PythonException", "ValueError: Java heap space"),
            "python_exception",
            false,
        ),
        (
            throws("org.apache.spark.SparkException", "Python worker exited unexpectedly (crashed)"),
            "python_worker_crash",
            true,
        ),
        (
            python("  File \"job.py\", line 3\n    raise MemoryError\nKeyError: 'MemoryError'"),
            "python_exception",
            false,
        ),
        (python("numpy._core._exceptions._ArrayMemoryError: Unable to allocate 2 GiB"), "python_memory", true),
        (python("OSError: [Errno 12] Cannot allocate memory"), "python_memory", true),
        (python("torch.OutOfMemoryError: CUDA out of memory"), "gpu", false),
        (throws("java.lang.IllegalArgumentException", "Cannot grow BufferHolder by size 8"), "row_too_large", true),
        (throws("java.io.IOException", "No space left on device"), "disk_full", false),
        (throws("java.sql.SQLException", "Unable to acquire a connection"), "exception", false),
    ];
    for (task, kind, is_memory) in cases {
        let failure = &inspect(spark().run(7, json!({}), &[task])).0["failures"][0];
        assert_eq!((&failure["kind"], &failure["is_memory"]), (&json!(kind), &json!(is_memory)));
        assert_eq!((&failure["tasks"], &failure["stages"]), (&json!(1), &json!([7])));
    }
}

#[test]
fn an_executor_given_back_and_a_cancelled_job_are_no_failures() {
    let mut log = spark();
    log.remove_executor("1", "Executor killed by driver.");
    log.remove_executor("2", "Container container_1 exited from explicit termination request.");
    let (run, text) = inspect(log.job(&[0], &[]).end_job(Some("Job 0 cancelled because SparkContext was shut down")));
    assert_eq!(
        (&run["outcome"], &run["failures"], &run["lost_executors"]),
        (&json!("succeeded"), &json!([]), &json!(0))
    );
    assert!(text.contains("2 executors released"), "{text}");
}

#[test]
fn an_aborted_job_fails_the_run() {
    let cause =
        "Job aborted due to stage failure: ExecutorLostFailure (executor 1) Reason: Command exited with code 52";
    let (run, text) = inspect(spark().job(&[0], &[]).end_job(Some(cause)));
    assert_eq!((&run["outcome"], &run["failures"][0]["kind"]), (&json!("failed"), &json!("heap")));
    assert!(text.contains("FAILED (1 of 1 job)"), "{text}");
}

#[test]
fn no_secret_and_no_escape_code_reaches_the_output() {
    const URL: &str = "jdbc:pg://db/x?password=hunter2";
    let mut log = Log::new("3.5.3\u{1b}[2J", &[("spark.ssl.keyPassword", "hunter2"), ("spark.executor.memory", URL)]);
    let mut source = rdd(1, URL, 1, "MEMORY_ONLY");
    source["Name"] = URL.into();
    log.executor("1", 1, MIB).query(0, &node(&format!("Scan {URL}"), &[(1, "scan time")], []), URL);
    let failing = Task::new().spills(1, 1).throws("java.sql.SQLException", URL);
    log.run(0, json!({"Stage Name": URL}), &[failing.clone().updates(1, "scan time", 1)]);
    log.run(1, json!({"Stage Name": "save at /home/hunter2/etl.py:3", "RDD Info": [source]}), &[failing]);
    let (run, text) =
        inspect(log.remove_executor("1", URL).job(&[2], &[("spark.job.description", URL)]).end_job(Some(URL)));
    assert!(text.contains("save at etl.py:3") && text.contains("java.sql.SQLException"), "{text}");
    assert!(!format!("{run}{text}").contains("hunter2") && !text.contains('\u{1b}'), "{run}{text}");
}
