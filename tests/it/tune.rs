//! `simulate tune`: goals, limits, safety, and the answers that are not a change.

use serde_json::Value;
use spillcast::{
    engine::{Measure, Pricing, WhatIf},
    scenario::Scenario,
    study::{self, Axis, Goal, TuneOptions},
};

use crate::{
    common::{Sandbox, number, project_file},
    sweep::{HASH_JOIN, SORT, with_job, words},
};

fn tune(sandbox: &Sandbox, options: &str) -> Value {
    sandbox.json(&words(&format!("tune job.toml {options}")))
}

fn keys(advice: &Value) -> Vec<&str> {
    advice["conf"].as_object().unwrap().keys().map(String::as_str).collect()
}

/// The advice simulated afresh on `scale` times the data.
fn rerun(sandbox: &Sandbox, advice: &Value, scale: f64) -> Value {
    let pairs = advice["conf"].as_object().unwrap().iter();
    let conf: String = pairs.map(|(key, value)| format!(" --conf {key}={}", value.as_str().unwrap())).collect();
    sandbox.json(&words(&format!("sweep job.toml --no-files --vary scale={scale}{conf}")))["points"][0].clone()
}

#[test]
fn no_spill_is_a_small_change_that_holds_as_far_as_it_says() {
    let sandbox = with_job(SORT);
    let advice = tune(&sandbox, "--goal no-spill");
    assert!((1..=2).contains(&keys(&advice).len()), "{advice:#}");
    assert!(number(&advice["before"]["memory_bytes_spilled"]) > 0.0);
    let holds_to = advice["headroom"]["holds_to"].as_f64().unwrap();
    assert!(holds_to >= 1.2);
    for scale in [1.0, 1.2, holds_to] {
        assert_eq!(rerun(&sandbox, &advice, scale)["range"]["memory_bytes_spilled"]["max"], 0, "{scale}");
    }
    assert!(number(&rerun(&sandbox, &advice, holds_to * 1.2)["memory_bytes_spilled"]) > 0.0);
}

#[test]
fn no_failure_cures_a_hash_join_within_the_limits_given() {
    let sandbox = with_job(HASH_JOIN);
    let kept = "--keep spark.sql.shuffle.partitions,spark.executor.cores,spark.memory.offHeap.size";
    let advice = tune(&sandbox, &format!("--goal no-failure {kept}"));
    assert_eq!(advice["before"]["outcome"], "failed");
    assert_eq!(keys(&advice), ["spark.executor.memory"]);
    assert_eq!(rerun(&sandbox, &advice, 1.2)["range"]["failed_tasks"]["max"], 0);

    let confined = tune(&sandbox, &format!("--goal no-failure {kept} --max-container 2g"));
    assert_eq!((confined["finding"].as_str(), keys(&confined)), (Some("no_setting_helps"), vec![]));
    assert!(
        confined["summary"]
            .as_str()
            .unwrap()
            .contains("cannot spill is refused memory (SparkOutOfMemoryError) in `join`")
    );
}

#[test]
fn settings_that_meet_the_goal_are_left_alone() {
    let advice = tune(&with_job(SORT), "--goal no-spill --conf spark.executor.memory=8g");
    assert_eq!((advice["finding"].as_str(), keys(&advice)), (Some("already_right"), vec![]));
    assert_eq!(advice["before"], advice["after"]);
}

#[test]
fn a_saving_keeps_the_default_share_of_heap_and_is_not_much_slower() {
    let advice = tune(&with_job(SORT), "--conf spark.executor.memory=16g --cost memory");
    let before = |field: &str| advice["before"][field].as_f64().unwrap();
    let after = |field: &str| advice["after"][field].as_f64().unwrap();
    assert!(after("gib_hours") < before("gib_hours") / 3.0);
    assert!(after("duration_seconds") < before("duration_seconds") * 1.3);
    assert!(after("heap_bytes") >= before("heap_bytes") / 8.0);
    assert!(
        advice["conf"]["spark.memory.fraction"].as_str().is_none_or(|fraction| fraction.parse::<f64>().unwrap() <= 0.6)
    );
}

#[test]
fn a_deadline_buys_executors() {
    let sandbox = with_job(SORT);
    let today = tune(&sandbox, "--goal no-failure")["before"]["duration_seconds"].as_f64().unwrap();
    let advice = tune(&sandbox, &format!("--deadline {}s", today * 0.6));
    assert!(advice["after"]["range"]["duration_seconds"]["max"].as_f64().unwrap() <= today * 0.6, "{advice:#}");
}

#[test]
fn a_heap_that_a_real_run_does_not_prove_enough_is_not_advised() {
    let proven = format!("{SORT}evidence = {{ heap = \"3g\", tasks = 2 }}");
    let sandbox = with_job(&proven);
    let [careful, bold] = ["", "--allow-risks"]
        .map(|flag| tune(&sandbox, &format!("--conf spark.executor.memory=8g --cost memory {flag}")));
    assert_eq!(careful["after"]["risks"], serde_json::json!([]));
    assert!(number(&bold["after"]["gib_hours"]) < number(&careful["after"]["gib_hours"]));
    assert_eq!(bold["after"]["risks"][0]["kind"], "heap");
}

#[test]
fn one_hot_key_gets_the_advice_to_salt() {
    let hot = SORT.replace("splits = 8", "splits = 8\nskew = { hot_keys = [\"60%\"] }");
    let sandbox = with_job(&hot);
    let advice = tune(&sandbox, "--goal no-spill --max-container 3g");
    assert_eq!(advice["finding"], "no_setting_helps");
    let salt = format!("splits = 8\nskew = {{ hot_keys = [\"60%\"], salt = {} }}", advice["salt"]["ways"]);
    let salted = with_job(&SORT.replace("splits = 8", &salt));
    assert_eq!(rerun(&salted, &advice["salt"], 1.2)["memory_bytes_spilled"], 0);
}

#[test]
fn it_declines_where_the_real_run_failed_otherwise_or_is_not_reproduced() {
    for (observed, finding) in [
        ("failed = true\nother_failures = [\"user code\"]", "not_about_memory"),
        ("memory_spill = \"900g\"", "unreliable"),
    ] {
        let sandbox = with_job(&format!("{SORT}\n[observed]\n{observed}"));
        let advice = tune(&sandbox, "--goal no-spill");
        assert_eq!((advice["finding"].as_str(), keys(&advice)), (Some(finding), vec![]));
        assert_eq!(tune(&sandbox, "--goal no-spill --force")["finding"], "change");
    }
}

#[test]
fn a_log_of_a_spilling_run_gets_a_cure() {
    let log = project_file("tests/data/eventlog/cache-then-sort.zstd");
    let advice = Sandbox::new().json(&["tune", &log, "--goal", "no-spill"]);
    assert!(number(&advice["before"]["memory_bytes_spilled"]) > 0.0);
    assert_eq!(advice["after"]["memory_bytes_spilled"], 0);
}

#[test]
fn settings_that_help_only_together_are_found() {
    let log = project_file("tests/data/eventlog/skewed-join.zstd");
    let advice = Sandbox::new().json(&["tune", &log, "--goal", "no-spill", "--cost", "memory"]);
    // Real Spark ran this job without a spill in the same 700 MiB once AQE split its hot partition.
    assert!(number(&advice["after"]["container_bytes"]) <= f64::from(1050 << 20), "{:#}", advice["conf"]);
    // With six partitions it did not: the hot one was 4.2 times the median, where the model has just over 5.
    let value = |key: &str| advice["conf"][key].as_str().map(|value| value.parse::<u32>().unwrap());
    let is_clear = value("spark.sql.adaptive.skewJoin.skewedPartitionFactor") == Some(2);
    assert!(is_clear || value("spark.sql.shuffle.partitions") >= Some(12), "{:#}", advice["conf"]);
}

/// Both the tuner held to the grid and its own search, which knows nothing of the grid.
#[test]
fn it_comes_within_two_percent_of_the_best_safe_point_of_a_whole_sweep() {
    let cached = SORT.replace("splits = 8", "splits = 8\ncache = true");
    let grid = [
        "spark.executor.memory=1g,1280m,1536m,2g,2560m,3g,4g,6g,8g",
        "spark.memory.fraction=0.4,0.6,0.8",
        "spark.sql.shuffle.partitions=4,8,16,32",
    ];
    let axes: Vec<Axis> = grid.iter().map(|axis| axis.parse().unwrap()).collect();
    let measures = [Measure::Money, Measure::Memory];
    for (text, measure) in [SORT, HASH_JOIN, &cached].into_iter().flat_map(|text| measures.map(|it| (text, it))) {
        let conf = [("spark.executor.memory", "8g")].into_iter().collect();
        let what_if = WhatIf { conf, pricing: Pricing { measure, ..Pricing::default() }, ..WhatIf::default() };
        let scenario = Scenario::parse("job.toml", text).unwrap();
        let sweep = study::sweep(&scenario, &what_if, &axes, &|| ()).unwrap();
        let best = sweep.points[sweep.best.unwrap()].run.as_ref().unwrap().cost();
        let keep = vec!["spark.executor.cores".to_owned(), "spark.executor.instances".to_owned()];
        for axes in [axes.clone(), Vec::new()] {
            let options = TuneOptions { goal: Goal::Cost, axes, keep: keep.clone(), ..TuneOptions::default() };
            let advice = study::tune(&scenario, &what_if, &options, &|| ()).unwrap();
            // The grid can starve a useless cache, which the tuner would rather drop.
            let cost = advice.remedies.first().map_or(&advice.after, |remedy| &remedy.after).cost();
            assert!(cost <= best * 1.02, "{cost} against {best}: {:?}", advice.conf);
        }
    }
}

/// Its executors' cores come cheaper in one JVM, but only with the heap and the overhead that the log proves enough.
#[test]
fn a_wider_executor_is_found_with_the_heap_and_overhead_that_it_needs() {
    let sandbox = with_job(
        "spark = { master = 'yarn', executor = { instances = 5, cores = 1, memory = '2g' } }
        cluster.cold_start = '1s'
        evidence = { heap = '2g', overhead = '384m', slots = 1, executors = 5 }
        data.rows = { rows = 30, splits = 10 }
        [[stage]]
        scan = 'rows'
        task_overhead = '0.05s'
        observed = { tasks = 10, duration = '1.1s' }
        evidence = { heap = '2000m', tasks = 1, holds = 'user-code', all_tasks = 10, rows = 30 }",
    );
    let grid = "--vary spark.executor.instances=1,2 --vary spark.executor.cores=1,2 \
        --vary spark.executor.memory=2g..8g:1g --vary spark.executor.memoryOverhead=384m,768m";
    let advice = tune(&sandbox, "");
    let deadline = number(&advice["before"]["duration_seconds"]) * 1.25;
    let best = tune(&sandbox, &format!("{grid} --deadline {deadline}s"));
    assert_eq!(best["conf"]["spark.executor.cores"], "2");
    assert!(number(&advice["after"]["money"]) <= number(&best["after"]["money"]) * 1.02, "{:#}", advice["conf"]);
}

#[test]
fn advice_that_is_tuned_again_is_left_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", SORT).write("join.toml", HASH_JOIN);
    let logs = ["skewed-join", "cache-then-sort"].map(|name| project_file(&format!("tests/data/eventlog/{name}.zstd")));
    for input in logs.iter().map(String::as_str).chain(["job.toml", "join.toml"]) {
        for cost in ["money", "memory"] {
            let mut line = vec!["tune".to_owned(), input.to_owned(), format!("--cost={cost}")];
            let ask = |line: &[String]| sandbox.json(&line.iter().map(String::as_str).collect::<Vec<_>>());
            let first = ask(&line);
            let pairs = first["conf"].as_object().unwrap().iter();
            line.extend(pairs.map(|(key, value)| format!("--conf={key}={}", value.as_str().unwrap())));
            let second = ask(&line);
            assert_eq!(second["finding"], "already_right", "{line:?}: {:#}", second["conf"]);
        }
    }
}

#[test]
fn a_change_to_the_job_is_fitted_within_a_grid_too() {
    let hot = SORT.replace("splits = 8", "splits = 8\nskew = { hot_keys = [\"60%\"] }");
    let advice = tune(&with_job(&hot), "--goal no-spill --vary spark.executor.memory=2g,3g,4g");
    assert_eq!(advice["salt"]["after"]["memory_bytes_spilled"], 0, "{advice:#}");
}

#[test]
fn advice_is_the_same_on_any_number_of_threads() {
    let sandbox = with_job(HASH_JOIN);
    assert_eq!(tune(&sandbox, "--threads 1"), tune(&sandbox, "--threads 5"));
}

#[test]
fn each_format_reads_back_as_the_advised_settings() {
    let sandbox = with_job(HASH_JOIN);
    let line = "tune job.toml --vary spark.executor.memory=16g --vary spark.memory.fraction=0.5 --format";
    let expected = sandbox.json(&words("layout --conf spark.executor.memory=16g --conf spark.memory.fraction=0.5"));
    for (format, file, before) in [
        ("spark-submit", "submit.sh", "spark-submit "),
        ("spark-defaults", "spark-defaults.conf", ""),
        ("emr", "emr.json", ""),
        ("databricks", "cluster.json", ""),
        ("spark-application", "app.yaml", "kind: SparkApplication\n"),
    ] {
        let text = sandbox.text(&words(&format!("{line} {format}")));
        sandbox.write(file, format!("{before}{}\n", text.split("\n\n").nth(1).unwrap()));
        assert_eq!(sandbox.json(&["layout", file])["bytes"]["unified"], expected["bytes"]["unified"], "{format}");
    }
}

#[test]
fn the_cheapest_type_of_node_is_packed_and_counted() {
    let sandbox = with_job(SORT);
    let list =
        "\u{feff}Name, Cores, Memory, Price\r\ndear,4,16,$2.00\r\ncheap,4,16 GiB,0.20\r\ntiny,4,256m,0.01\r\n,,,\r\n";
    sandbox.write("nodes.csv", list);
    let advice = tune(&sandbox, "--nodes nodes.csv");
    let names: Vec<_> = advice["nodes"].as_array().unwrap().iter().map(|node| node["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["cheap", "dear", "tiny"]);
    assert_eq!(advice["nodes"][2]["flaw"], "refused");
    let figure = |field: &str| advice["after"][field].as_f64().unwrap();
    let per_node = advice["nodes"][0]["executors_per_node"].as_f64().unwrap();
    assert!(per_node * figure("container_bytes") <= 16.0 * 1073741824.0 && per_node * figure("executor_cores") <= 4.0);
    assert!((figure("money") / (figure("nodes") * 0.2 * figure("duration_seconds") / 3600.0) - 1.0).abs() < 0.01);
}

#[test]
fn bad_limits_and_price_lists_are_refused_by_cause() {
    let sandbox = with_job(SORT);
    sandbox.write("short.csv", "name,cores,memory\n").write("comma.csv", "name,cores,memory,price\na,4,16,0,5\n");
    sandbox.write("free.csv", "name,cores,memory,price\na,4,16,1\nb,4,16,NaN\n");
    for (options, cause) in [
        ("--keep spark.executor.core", "did you mean `spark.executor.cores`"),
        ("--vary scale=1,2", "only settings"),
        ("--vary spark.executor.cores=1,2 --keep spark.executor.cores", "both varied and kept"),
        ("--deadline soon", "is not a time"),
        ("--nodes short.csv", "no column `price`"),
        ("--nodes comma.csv", "comma.csv:2: it has more cells"),
        ("--nodes free.csv", "free.csv:3: the price"),
    ] {
        let message = sandbox.refusal(&words(&format!("tune job.toml {options}")));
        assert!(message.contains(cause), "{options}: {message}");
    }
}
