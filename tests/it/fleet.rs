//! `simulate tune` on many logs.

use std::fs;

use serde_json::Value;

use crate::{
    common::{Sandbox, number, project_file},
    sweep::{HASH_JOIN, words},
};

fn piped(sandbox: &Sandbox, line: &str, paths: &str) -> String {
    sandbox.write("paths", paths);
    let output = sandbox.command(&words(line)).stdin(fs::File::open(sandbox.path("paths")).unwrap()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// A run of a hash join in the given week of 2026, on a heap that holds a build side of about 5 GiB.
fn weekly_run(sandbox: &Sandbox, name: &str, week: u64, edit: impl Fn(String) -> String) -> String {
    let started = 1_767_268_800_000 + week * 7 * 86_400_000;
    let job = edit(HASH_JOIN.replace("\"1g\"", "\"8g\""));
    let file = format!("{week}-{}.toml", name.len());
    sandbox.write(&file, format!("name = \"{name} 2026-01-0{week}\"\n{job}\n[observed]\nstarted = {started}"));
    file + "\n"
}

#[test]
fn a_folder_gives_a_row_for_each_log_and_a_bad_one_costs_only_its_own() {
    let sandbox = Sandbox::new();
    for (file, log) in [("a", "skewed-join"), ("b", "skewed-join"), ("deeper/c", "cache-then-sort")] {
        let bytes = fs::read(project_file(&format!("tests/data/eventlog/{log}.zstd"))).unwrap();
        sandbox.write(&format!("logs/{file}.zstd"), &bytes).write("logs/application_1_0001.zstd", &bytes[..40]);
    }
    let fleet = sandbox.json(&words("tune logs --vary spark.executor.memory=512m,700m,1g"));
    let errors: Vec<_> = fleet["runs"].as_array().unwrap().iter().map(|run| run["error"].is_string()).collect();
    assert_eq!(errors, [false, true, false, false]);
    let jobs = fleet["jobs"].as_array().unwrap();
    assert_eq!(
        jobs.iter().map(|job| job["runs"].as_u64().unwrap()).sum::<u64>(),
        2,
        "a log that is there twice is one run"
    );
    assert!(jobs.len() == 2 && number(&jobs[0]["saved_cost"]) >= number(&jobs[1]["saved_cost"]));
    let lines = fs::read_to_string(sandbox.path("output/fleet/runs.jsonl")).unwrap();
    let rows: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(Value::from(rows), fleet["runs"]);
}

#[test]
fn paths_on_standard_input_come_back_as_rows_in_order() {
    let sandbox = Sandbox::new();
    let paths = weekly_run(&sandbox, "etl", 1, |job| job).replace('\n', "\r\n\r\n") + "=SUM(A1)\n";
    sandbox.write("=SUM(A1)", "");
    let text = piped(&sandbox, "tune - --rows csv --goal no-failure", &paths);
    let rows: Vec<_> = csv::Reader::from_reader(text.as_bytes()).records().map(Result::unwrap).collect();
    assert_eq!([&rows[0][1], &rows[0][4], &rows[1][0]], ["etl", "already_right", "'=SUM(A1)"]);
    assert_eq!(piped(&sandbox, "tune - --rows jsonl", ""), "");
    assert!(!sandbox.path("output").exists());
}

#[test]
fn a_growing_job_is_sized_for_its_largest_run_and_given_a_date() {
    let sandbox = Sandbox::new();
    let grown = |week: u64| {
        let size = |gib: f64| format!("\"{:.0}m\"", gib * 1024.0 * 1.05_f64.powi(week as i32));
        weekly_run(&sandbox, "etl", week, |job| job.replace("\"4g\"", &size(4.0)).replace("\"2g\"", &size(2.0)))
    };
    let paths: String = [3, 0, 4, 1, 2].map(grown).concat();
    let fleet: Value =
        serde_json::from_str(&piped(&sandbox, "tune - --json --vary spark.executor.memory=2g..8g:1g", &paths)).unwrap();
    let job = &fleet["jobs"][0];
    assert_eq!((&job["job"], &job["sized_for"], &job["holds_on"]), (&"etl".into(), &"4-3.toml".into(), &5.into()));
    assert!((job["growth_per_month"].as_f64().unwrap() - 0.236).abs() < 0.005);
    // At 5% a week, the margin of 20% lasts 26 days from the last run on 29 January.
    let [advice, today] = ["advice_holds_until", "today_holds_until"].map(|field| job[field].as_str().unwrap());
    assert!("2026-02-23" <= advice && advice <= today && job["at_risk"] == true, "{job:#}");
    let months = fleet["capacity"].as_array().unwrap();
    assert_eq!((months.len(), &months[11]["jobs_past_advice"]), (12, &1.into()));
    assert!(months[1]["gib_hours"].as_f64() > months[0]["gib_hours"].as_f64());
}

#[test]
fn other_jobs_of_the_same_name_are_sized_apart() {
    let sandbox = Sandbox::new();
    let other = "data.clicks.size = '9g'\nstage = [{ scan = 'clicks' }]";
    let paths =
        [1, 2, 3].map(|week| weekly_run(&sandbox, "etl", week, |job| if week == 2 { other.to_owned() } else { job }));
    let text = piped(&sandbox, "tune - --json --vary spark.executor.memory=4g,8g", &paths.concat());
    let jobs = serde_json::from_str::<Value>(&text).unwrap()["jobs"].clone();
    let mut jobs: Vec<_> =
        jobs.as_array().unwrap().iter().map(|job| format!("{} {}", job["job"], job["runs"])).collect();
    jobs.sort();
    assert_eq!(jobs, ["\"etl (2)\" 1", "\"etl\" 2"]);
}

#[test]
fn a_run_that_was_merely_slow_is_no_saving() {
    let sandbox = Sandbox::new();
    let job = |seconds: u64| format!("data.t.size = '9g'\nstage = [{{ scan = 't', total_time = {seconds} }}]");
    let paths = [(1, 900), (2, 300)].map(|(week, seconds)| weekly_run(&sandbox, "etl", week, |_| job(seconds)));
    let text = piped(&sandbox, "tune - --json --force --goal no-failure", &paths.concat());
    let job = &serde_json::from_str::<Value>(&text).unwrap()["jobs"][0];
    assert!(job["finding"] == "already_right" && number(&job["saved_cost"]) == 0.0, "{job:#}");
    assert_eq!(job["track_record"]["predicted"], 1);
}

#[test]
fn a_folder_without_logs_is_refused() {
    assert!(Sandbox::new().write("logs/notes.txt", "hello").refusal(&["tune", "logs"]).contains("no event logs"));
}

#[test]
fn advice_on_the_legacy_fractions_reaches_a_jobs_other_runs() {
    let sandbox = Sandbox::new();
    let run = |week, size| {
        let job = format!(
            "spark = {{ version = '2.4', memory.useLegacyMode = true, executor = {{ memory = '2g', cores = 1 }} }}
             data.t = {{ size = '{size}', splits = 2 }}\nstage = [{{ scan = 't', operators = ['sort'] }}]"
        );
        weekly_run(&sandbox, "etl", week, |_| job.clone())
    };
    let paths = run(0, "700m") + &run(1, "600m");
    let fleet = piped(
        &sandbox,
        "tune - --json --force --goal no-spill --keep spark.executor.memory,spark.memory.offHeap.size",
        &paths,
    );
    let job = &serde_json::from_str::<Value>(&fleet).unwrap()["jobs"][0];
    assert!(job["conf"]["spark.shuffle.memoryFraction"].is_string() && job["holds_on"] == 2, "{job}");
}
