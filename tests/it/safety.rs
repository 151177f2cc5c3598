//! No deadly run is called safe. The runs in `tests/data/deaths` are real: jobs that hold much memory outside Spark's
//! pools, each in a roomy executor and then in ones that killed it.

use serde_json::{Value, json};

use crate::{
    common::{Sandbox, number, project_file},
    sweep::{SORT, with_job, words},
};

const MIB: f64 = 1048576.0;

#[derive(serde::Deserialize)]
pub struct Recorded {
    pub job: String,
    pub run: String,
    pub died: bool,
    pub scale: u32,
    pub changes: String,
}

pub fn runs() -> Vec<Recorded> {
    let rows = csv::Reader::from_path(project_file("tests/data/deaths/runs.csv")).unwrap().into_deserialize();
    rows.map(Result::unwrap).collect()
}

fn deaths() -> Vec<Recorded> {
    let deaths: Vec<_> = runs().into_iter().filter(|run| run.died).collect();
    assert_eq!(deaths.len(), 12);
    deaths
}

pub fn log(name: &str) -> String {
    project_file(&format!("tests/data/deaths/{name}.zstd"))
}

pub fn ask(command: &str, name: &str, options: &str) -> Value {
    Sandbox::new().json(&[words(command), vec![&log(name)], words(options)].concat())
}

fn kinds(risks: &Value) -> Vec<&str> {
    risks.as_array().unwrap().iter().map(|risk| risk["kind"].as_str().unwrap()).collect()
}

fn gate(name: &str, options: &str) -> Option<i32> {
    Sandbox::new().run(&[vec![&log(name), "--json", "--fail-on", "failure"], words(options)].concat()).status.code()
}

#[test]
fn settings_that_killed_a_real_run_close_the_gate_on_its_healthy_log() {
    for Recorded { job, run, scale, changes, .. } in deaths() {
        let conf: String = changes.split_whitespace().map(|change| format!(" --conf {change}")).collect();
        for healthy in ["roomy", "unsampled"] {
            assert_eq!(gate(&format!("{job}.{healthy}"), &format!("--scale {scale}{conf}")), Some(3), "{job} {run}");
        }
    }
}

/// Two row groups of 366 MiB were all that this job held, and yet it died in 1g.
#[test]
fn samples_do_not_prove_that_large_arrays_fit() {
    assert_eq!(gate("large-row-groups", "--conf spark.executor.memory=1g"), Some(3));
    assert_eq!(gate("large-row-groups", "--conf spark.executor.memory=2g"), Some(0));
}

#[test]
fn a_healthy_run_has_no_risk_as_it_was_or_in_a_larger_heap() {
    for Recorded { job, .. } in deaths() {
        for options in ["", "--seed 7", "--conf spark.executor.memory=6g"] {
            assert_eq!(ask("", &format!("{job}.unsampled"), options)["risks"], json!([]), "{job} {options}");
        }
    }
}

#[test]
fn the_log_of_a_death_shows_a_memory_failure_and_never_a_success() {
    for Recorded { job, run, .. } in deaths() {
        let name = format!("{job}.{run}");
        let (seen, replay) = (ask("inspect", &name, ""), ask("", &name, ""));
        assert_eq!((&seen["outcome"], &seen["failures"][0]["is_memory"]), (&json!("failed"), &json!(true)), "{name}");
        assert_ne!(replay["outcome"], "succeeded", "{name}");
        assert!(!replay["verdict"].as_str().unwrap().starts_with("SUCCEEDS"), "{name}");
        assert_eq!(gate(&name, ""), Some(3), "{name}");
    }
}

#[test]
fn a_cure_doubles_what_ran_out_and_claims_no_time_or_headroom() {
    for (name, key, least) in [
        ("explode-json.memory-512m", "spark.executor.memory", 1024.0),
        ("large-broadcast.memory-700m", "spark.executor.memory", 1400.0),
        ("large-broadcast.driver-512m", "spark.driver.memory", 1024.0),
        ("to-pandas", "spark.driver.memory", 1024.0),
        ("hot-pandas-group.python-2g", "spark.executor.pyspark.memory", 4096.0),
    ] {
        let advice = ask("tune", name, "--cost memory");
        let size: spillcast::Bytes =
            advice["conf"][key].as_str().unwrap_or_else(|| panic!("{advice:#}")).parse().unwrap();
        assert!(size.0 as f64 >= least * MIB, "{name}: {size}");
        assert!(number(&advice["after"]["heap_bytes"]) >= number(&advice["before"]["heap_bytes"]), "{name}");
        assert_eq!([&advice["headroom"], &advice["after"]["duration_seconds"]], [&Value::Null; 2], "{name}");
    }
}

#[test]
fn a_hint_is_called_a_suspicion() {
    assert_eq!(ask("inspect", "to-pandas", "")["failures"][0]["suspected"], true);
    assert!(ask("", "to-pandas", "")["risks"][0]["message"].as_str().unwrap().contains("probably had a driver OOM"));
}

#[test]
fn a_hot_key_shows_in_bytes_where_its_rows_are_lists() {
    let read = &ask("inspect", "hot-list.scale-4", "")["skewed_failures"][0];
    assert!(number(&read["max"]["bytes"]) > 3.0 * number(&read["median"]["bytes"]));
    assert!(number(&read["max"]["rows"]) < 2.0 * number(&read["median"]["rows"]));
}

#[test]
fn a_log_that_is_cut_off_closes_the_gate_and_gives_no_heap_away() {
    assert_eq!(gate("cut-off", ""), Some(3));
    let advice = ask("tune", "cut-off", "--cost memory");
    assert_eq!(advice["after"]["heap_bytes"], advice["before"]["heap_bytes"]);
    assert_eq!((kinds(&advice["after"]["risks"]), &advice["headroom"]), (vec!["unfinished"], &Value::Null));
}

#[test]
fn samples_free_the_heap_that_a_default_log_must_keep_and_the_advice_says_so() {
    let [unsampled, sampled] =
        ["unsampled", "roomy"].map(|kind| ask("tune", &format!("hot-pandas-group.{kind}"), "--cost memory"));
    assert!(number(&unsampled["after"]["heap_bytes"]) >= 2560.0 * MIB);
    assert!(number(&sampled["after"]["heap_bytes"]) <= 1536.0 * MIB);
    let notes = unsampled["notes"].to_string();
    assert!(notes.contains("more might be saved") && notes.contains("pollingInterval"), "{notes}");
}

#[test]
fn more_cores_need_more_room() {
    let more = "--scale 2 --conf spark.executor.cores=4";
    assert_eq!(kinds(&ask("", "explode-json.unsampled", more)["risks"]), ["heap"]);
    assert_eq!(
        ask("", "explode-json.unsampled", &format!("{more} --conf spark.executor.memory=6g"))["risks"],
        json!([])
    );
}

#[test]
fn headroom_ends_where_state_outgrows_what_is_known() {
    let headroom = &ask("tune", "stream-dedupe.unsampled", "")["headroom"];
    assert_eq!(headroom["then"], "unproven");
    assert!(number(&headroom["holds_to"]) < 1.1);
}

#[test]
fn resident_samples_free_idle_overhead() {
    let advice = ask("tune", "idle-overhead", "--keep spark.executor.memory,spark.executor.cores");
    let overhead = number(&advice["after"]["container_bytes"]) - number(&advice["after"]["heap_bytes"]);
    assert!((900.0 * MIB..=2560.0 * MIB).contains(&overhead), "{overhead}");
}

#[test]
fn python_is_given_overhead_and_neither_heap_nor_an_off_heap_pool() {
    let advice = ask("tune", "python-workers", "--conf spark.master=k8s --goal no-failure");
    let keys: Vec<_> = advice["conf"].as_object().unwrap().keys().collect();
    assert_eq!(keys, ["spark.executor.memoryOverhead"]);
}

#[test]
fn operators_that_the_model_cannot_see_keep_their_pool_and_get_no_promise() {
    let off_heap = "spark.memory.offHeap.enabled = true\nspark.memory.offHeap.size = \"16g\"\n[data.events]";
    let job =
        SORT.replace("[data.events]", off_heap).replace("operators = [\"sort\"]", "unmodelled = [\"PhotonSort\"]");
    let sandbox = with_job(&job);
    assert_eq!(kinds(&sandbox.json(&words("job.toml --conf spark.memory.offHeap.size=8g"))["risks"]), ["pool"]);
    let saving = sandbox.json(&words("tune job.toml --cost memory --keep spark.executor.cores"));
    assert_eq!(saving["after"]["container_bytes"], saving["before"]["container_bytes"]);
    let cure = sandbox.json(&words("tune job.toml --goal no-spill"));
    assert!(!cure["summary"].as_str().unwrap().contains("Nothing spills"));
    assert_eq!(number(&cure["headroom"]["holds_to"]), 0.0);
}

#[test]
fn a_fleet_carries_risks_and_counts_no_saving_on_a_failed_run() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/died.zstd", std::fs::read(log("to-pandas")).unwrap());
    let job = &sandbox.json(&words("tune logs -o out"))["jobs"][0];
    assert_eq!((&job["failed_runs"], &job["at_risk"], number(&job["saved_cost"])), (&json!(1), &json!(true), 0.0));
    for table in ["out/runs.csv", "out/jobs.csv"] {
        assert!(std::fs::read_to_string(sandbox.path(table)).unwrap().contains("may still be too little"), "{table}");
    }
}
