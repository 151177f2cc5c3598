//! Several runs of one job: what is learnt from them, the next run's settings, and the file that keeps them.

use std::fs;

use serde_json::{Value, json};

use crate::{
    common::{Sandbox, number, project_file},
    sweep::words,
};

const GIB: f64 = (1_u64 << 30) as f64;
/// 02:00 on Thursday 1 January 2026.
const NEW_YEAR: u64 = 1_767_232_800_000;
const DAY: u64 = 86_400_000;

/// Real runs under short names.
fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, log) in [
        ("q65-1", "history/tpcds-q65-small"),
        ("q65-2", "history/tpcds-q65-medium"),
        ("q65-4", "history/tpcds-q65-base"),
        ("q78-2", "history/tpcds-q78-medium"),
        ("q78-4", "history/tpcds-q78-base"),
        ("groups-1", "history/pandas-groups-small"),
        ("groups-2", "history/pandas-groups-medium"),
        ("q3-1", "joins/tpch-q3-small"),
        ("q3-4", "joins/tpch-q3"),
        ("q21", "joins/tpch-q21"),
        ("starved", "infer/tpch-q9-starved"),
        ("ample", "infer/tpch-q9-roomy"),
        ("list-3g", "deaths/hot-list.roomy"),
        ("list-1g", "deaths/hot-list.memory-1g"),
        ("driver-3g", "deaths/large-broadcast.roomy"),
        ("driver-512m", "deaths/large-broadcast.driver-512m"),
        ("json-3g", "deaths/explode-json.unsampled"),
        ("json-512m", "deaths/explode-json.memory-512m"),
    ] {
        sandbox.write(
            name,
            zstd::decode_all(&fs::read(project_file(&format!("tests/data/{log}.zstd"))).unwrap()[..]).unwrap(),
        );
    }
    sandbox
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.path(name)).unwrap()
}

/// Writes the run `log` again as `name`, so many days into 2026, with some of its text replaced.
fn again(sandbox: &Sandbox, log: &str, name: &str, day: u64, changes: &[(&str, &str)]) {
    let moved = |line: &str| {
        let mut event: Value = serde_json::from_str(line).unwrap();
        (event["Timestamp"], event["App ID"]) = (json!(NEW_YEAR + day * DAY), json!(format!("app-{name}")));
        event.to_string()
    };
    let text = changes.iter().fold(read(sandbox, log), |text, (from, to)| text.replace(from, to));
    let lines = text.lines().map(|line| if line.contains("ApplicationStart") { moved(line) } else { line.to_owned() });
    sandbox.write(name, lines.collect::<Vec<_>>().join("\n") + "\n");
}

/// A run of a join, written by hand, with `gib` of orders.
fn night(sandbox: &Sandbox, day: u64, gib: f64, edit: impl Fn(String) -> String) -> String {
    let (rows, started, name) = ((gib * GIB / 128.0) as u64, NEW_YEAR + day * DAY, format!("night-{day:03}.toml"));
    let job = format!(
        "name = 'etl {started}'
         spark.executor = {{ memory = '4g', cores = 2, instances = 4 }}
         observed = {{ started = {started} }}
         data.orders = {{ table = 'orders_2026{day:04}', rows = {rows}, row_size = 128 }}
         data.days = {{ table = 'days', rows = 70000, row_size = 128 }}
         data.keyed = {{ rows = {rows}, row_size = 128, skew = {{ hot_keys = ['5%'] }} }}
         stage = [
           {{ name = 'scan', scan = 'orders', write = 'keyed', total_time = {} }},
           {{ name = 'join', read = ['keyed', 'days'], operators = [{{ shuffled-hash-join = {{}} }}] }},
         ]",
        gib * 100.0
    );
    sandbox.write(&name, edit(job));
    name + " "
}

fn json(sandbox: &Sandbox, line: &str) -> Value {
    sandbox.json(&words(line))
}

fn risks(answer: &Value) -> Vec<&str> {
    answer["risks"].as_array().unwrap().iter().map(|risk| risk["kind"].as_str().unwrap()).collect()
}

fn column<'a>(rows: &'a Value, key: &str) -> Vec<&'a Value> {
    rows.as_array().unwrap().iter().map(|row| &row[key]).collect()
}

#[track_caller]
fn assert_near(value: f64, real: f64, share: f64) {
    assert!((value / real - 1.0).abs() <= share, "{value} is not within {share} of {real}");
}

#[test]
fn two_sizes_show_how_each_table_and_its_keys_grow() {
    let sandbox = recorded();
    let tables = &json(&sandbox, "history q65-2 q65-1")["tables"];
    let at_scale_2 =
        |table: &str| number(&tables.as_array().unwrap().iter().find(|it| it["table"] == table).unwrap()["at_scale_2"]);
    assert_eq!([at_scale_2("store_sales"), at_scale_2("date_dim")], [2.0, 1.0]);
    // The real table went from 26,000 rows to 46,000.
    assert_near(at_scale_2("item"), 46.0 / 26.0, 0.1);

    // Stores times items outgrow the sales, so the stage that joins them reads more than twice the rows.
    let most_rows = |line: &str| {
        let stages = json(&sandbox, line)["stages"].clone();
        column(&stages, "rows").into_iter().map(number).filter(|rows| *rows < 5e6).fold(0.0, f64::max)
    };
    let real = most_rows("q65-4");
    assert_near(most_rows("q65-1 q65-2 --scale 2"), real, 0.05);
    assert!(most_rows("q65-2 --scale 2") < 0.85 * real);
}

#[test]
fn the_result_is_the_latest_run_in_whatever_order_and_whatever_its_joins() {
    let sandbox = recorded();
    assert_eq!(sandbox.text(&words("import q3-1 q3-4 -o -")), sandbox.text(&words("import q3-4 q3-1 -o -")));
    let (both, latest) = (json(&sandbox, "q3-1 q3-4"), json(&sandbox, "q3-1"));
    assert_eq!((&both["observed"], &both["tasks"]), (&latest["observed"], &latest["tasks"]));
    assert!(both["notes"].to_string().contains("The runs from q3-1 ("), "{}", both["notes"]);
    for command in ["sweep --no-files --vary scale=1,2", "tune --vary spark.executor.memory=700m,1g", "report -o r.md"]
    {
        sandbox.text(&words(&format!("{command} -- q3-1 q3-4")));
    }
    assert!(read(&sandbox, "r.md").contains("how each dataset grows"));
}

#[test]
fn a_bad_log_costs_a_note_and_not_the_answer() {
    let sandbox = recorded();
    // Under the same name, and the latest of all.
    again(&sandbox, "q21", "other", 900, &[("tpch-q21", "tpch-q3")]);
    again(&sandbox, "q3-4", "edited", 1, &[("tpch-q3", "renamed"), ("l_discount", "l_rebate")]);
    again(&sandbox, "q3-4", "cut", 2, &[]);
    let whole = read(&sandbox, "cut");
    sandbox.write("cut", &whole[..whole.len() * 2 / 3]).write("junk", [7; 99]);
    let record = json(&sandbox, "history q3-4 other junk q3-1 cut q3-4 edited nowhere");
    assert_eq!(column(&record["runs"], "log"), ["edited", "q3-4", "q3-1"]);
    assert_eq!(column(&record["left_out"], "log"), ["other", "junk", "cut", "q3-4", "nowhere"]);
    let causes = ["another_job", "unreadable", "unfinished", "duplicate", "unreadable"];
    assert_eq!(column(&record["left_out"], "cause"), causes);
    assert!(
        String::from_utf8_lossy(&sandbox.run(&words("q3-4 other q3-1 --json")).stderr).contains("other is left out")
    );

    assert_eq!(column(&json(&sandbox, "history junk cut")["runs"], "log"), ["cut"]);
    assert!(sandbox.refusal(&words("history junk nowhere")).contains("junk"));
    assert!(sandbox.refusal(&words("tuen q3-4")).contains("did you mean `tune`"));
}

#[test]
fn a_run_that_passed_in_a_smaller_heap_is_proof() {
    let sandbox = recorded();
    again(&sandbox, "json-3g", "tight", 1, &[("\"3g\"", "\"1g\""), ("3072", "1024"), ("1743991603", "455501414")]);
    let at = |logs: &str, heap: &str| json(&sandbox, &format!("{logs} --conf spark.executor.memory={heap}"));
    assert_eq!(risks(&at("json-3g", "1g")), ["heap"]);
    let proven = at("tight json-3g", "1g");
    assert!(risks(&proven).is_empty() && proven["notes"].to_string().contains("tight succeeded"), "{proven:#}");
    assert_eq!(risks(&at("tight json-3g", "800m")), ["heap"]);
}

#[test]
fn a_run_that_died_is_a_floor_and_the_job_keeps_all_its_stages() {
    let sandbox = recorded();
    let died = json(&sandbox, "driver-3g driver-512m");
    assert_eq!(
        died["stages"].as_array().unwrap().len(),
        json(&sandbox, "driver-3g")["stages"].as_array().unwrap().len()
    );
    assert!(died["outcome"] != "succeeded" && died["risks"][0]["died"] == true, "{died:#}");
    let cured = json(&sandbox, "driver-3g driver-512m --conf spark.driver.memory=3g");
    assert!(cured["outcome"] == "succeeded" && risks(&cured).is_empty(), "{cured:#}");

    // It holds when a later run passes, and even where risks are allowed.
    again(&sandbox, "json-512m", "died", 1, &[]);
    assert_ne!(json(&sandbox, "died json-3g --conf spark.executor.memory=512m")["outcome"], "succeeded");
    let advice = json(&sandbox, "tune died json-3g --cost memory --allow-risks --vary spark.executor.memory=512m,2g");
    assert_eq!(advice["conf"]["spark.executor.memory"], "2g");
}

#[test]
fn a_death_and_a_pass_in_the_same_memory_leave_that_memory_in_doubt() {
    let sandbox = recorded();
    again(&sandbox, "list-1g", "died", 1, &[("\"1g\"", "\"3g\""), (",1024]", ",3072]"), ("455501414", "1743991603")]);
    assert!(risks(&json(&sandbox, "list-3g")).is_empty());
    let answer = json(&sandbox, "died list-3g");
    assert!(answer["outcome"] == "succeeded" && risks(&answer) == ["heap"], "{answer:#}");
    assert!(answer["notes"].to_string().contains("has also succeeded"));
}

#[test]
fn a_run_that_spilled_shows_what_one_with_ample_memory_hid() {
    let sandbox = recorded();
    again(&sandbox, "starved", "first", 1, &[]);
    let real = json(&sandbox, "first");
    let memory = format!("--conf spark.executor.memory={}m", number(&real["layout"]["heap"]) as u64 >> 20);
    let packing = |run: &Value| number(&run["disk_bytes_spilled"]) / number(&run["memory_bytes_spilled"]);
    let miss =
        |logs: &str| (packing(&json(&sandbox, &format!("{logs} {memory}"))) / packing(&real["observed"]) - 1.0).abs();
    assert!(miss("first ample") < 0.02 && miss("first ample") < miss("ample"), "{}", miss("ample"));
}

#[test]
fn a_join_that_a_larger_run_had_to_shuffle_is_shuffled_at_that_size_again() {
    let sandbox = recorded();
    let broadcasts = |line: &str| json(&sandbox, line)["joins"].to_string().matches("\"strategy\":\"broadcast").count();
    assert_eq!(broadcasts("q78-4 q78-2 --scale 2"), broadcasts("q78-4"));
    assert_eq!(broadcasts("q78-4 q78-2"), broadcasts("q78-2"));
    assert_ne!(broadcasts("q78-4"), broadcasts("q78-2"));
}

#[test]
fn rows_that_pack_less_well_in_more_data_move_the_spill() {
    let sandbox = recorded();
    // AQE then gives each task fewer of them. Spark spilled nothing in 1200m, and 352 MiB in 700m.
    let spill = |heap: &str| {
        number(
            &json(&sandbox, &format!("groups-1 groups-2 --scale 2 -c spark.executor.memory={heap}"))["memory_bytes_spilled"],
        )
    };
    assert_eq!(spill("1200m"), 0.0);
    assert_near(spill("700m"), 369_097_344.0, 0.01);
}

#[test]
fn runs_that_agree_narrow_the_range_and_runs_that_contradict_each_other_widen_it() {
    let sandbox = recorded();
    (1..=6).for_each(|day| again(&sandbox, "q3-4", &format!("day-{day}"), day, &[]));
    // The same work in less time, on every other day.
    let text = sandbox.text(&words("import q3-4 -o -"));
    let observed = text.lines().find(|line| line.starts_with("duration = ")).unwrap();
    for day in 1..=6 {
        let moved = sandbox.text(&words(&format!("import day-{day} -o -")));
        let moved = moved.split("\n[history]").next().unwrap();
        sandbox.write(
            &format!("odd-{day}.toml"),
            moved.replace(observed, if day % 2 == 0 { "duration = 20" } else { observed }),
        );
    }
    let width = |logs: String| {
        let range = &json(&sandbox, &format!("{logs} --conf spark.executor.memory=1g"))["range"]["duration_seconds"];
        number(&range["max"]) / number(&range["min"])
    };
    let [one, steady, erratic] = [(6, "day-#"), (1, "day-#"), (1, "odd-#.toml")]
        .map(|(first, name)| width((first..=6).map(|day| name.replace('#', &day.to_string()) + " ").collect()));
    assert!(steady < one && one < erratic, "{steady} {one} {erratic}");
}

#[test]
fn runs_on_other_clusters_show_how_time_scales() {
    let sandbox = Sandbox::new();
    // On twice the executors the same work took half as long again.
    let wide = |job: String| job.replace("instances = 4", "instances = 8").replace("= 2000 }", "= 3000 }");
    let runs = night(&sandbox, 1, 20.0, wide) + &night(&sandbox, 2, 20.0, |job| job);
    let work = |logs: &str| {
        let stages = json(&sandbox, &format!("{logs} --conf spark.executor.instances=8"))["stages"].clone();
        number(&stages.as_array().unwrap().iter().find(|stage| stage["name"] == "scan").unwrap()["task_seconds"])
    };
    assert_near(work(&runs), work("night-001.toml"), 0.08);
    // No run shows that tasks get faster still on fewer cores.
    let on_two =
        |logs: &str| json(&sandbox, &format!("{logs} --conf spark.executor.instances=1"))["duration_seconds"].clone();
    assert_eq!(on_two(&runs), on_two("night-002.toml"));
    assert!(work("night-002.toml") < 0.7 * work(&runs) / 0.92);
}

#[test]
fn a_hot_key_that_keeps_its_rows_has_a_smaller_share_of_more_data() {
    let sandbox = Sandbox::new();
    let runs = night(&sandbox, 1, 10.0, |job| job.replace("5%", "20%"))
        + &night(&sandbox, 2, 20.0, |job| job.replace("5%", "10%"));
    let stages = json(&sandbox, &format!("{runs} --scale 2"))["stages"].clone();
    assert_near(column(&stages, "hot_key_share").into_iter().map(number).fold(0.0, f64::max), 0.05, 0.02);
}

#[test]
fn a_date_gets_its_trend_and_its_peak() {
    let sandbox = Sandbox::new();
    let gib = |day: u64| (10.0 + day as f64 / 10.0) * if [30, 58, 89].contains(&day) { 2.0 } else { 1.0 };
    let nights: String = (0..100).map(|day| night(&sandbox, day, gib(day), |job| job)).collect();
    sandbox.text(&words(&format!("import {nights} -o job.toml")));
    let orders = |flags: &str| {
        let stages = json(&sandbox, &format!("job.toml {flags}"))["stages"].clone();
        number(&stages.as_array().unwrap().iter().find(|stage| stage["name"] == "scan").unwrap()["rows"]) * 128.0 / GIB
    };
    assert_near(orders("--on 2026-06-29"), 27.9, 0.02);
    assert_near(orders("--on 2026-06-30"), 56.0, 0.02);
    assert_near(orders("--input-size 100g"), 100.0, 0.01);
    let record = json(&sandbox, "history job.toml");
    assert_eq!(record["peaks"], json!([{ "days": "the last day of a month", "times": 2.0 }]));
    assert_eq!((&record["track_record"]["predicted"], &record["tables"][1]["at_scale_2"]), (&99.into(), &1.0.into()));
    assert!(sandbox.refusal(&words("night-001.toml --on 2026-06-30")).contains("does not show what it will read"));
}

#[test]
fn a_run_that_departs_is_flagged_with_its_stage_and_keeps_the_settings_up() {
    let sandbox = Sandbox::new();
    let run = |day: u64| night(&sandbox, day, 20.0, |job| if day == 4 { job.replace("5%", "30%") } else { job });
    let record = json(&sandbox, &format!("history {}", (0..6).map(run).collect::<String>()));
    let departure = json!({ "stage": "scan", "figure": "share of the hot key (skew)", "times": 6.0 });
    assert_eq!(
        column(&record["runs"], "departure"),
        [&Value::Null, &Value::Null, &Value::Null, &Value::Null, &departure, &Value::Null]
    );
    let next = json(
        &sandbox,
        &format!("next {} --input-size 20g --vary spark.executor.memory=4g", (0..6).map(run).collect::<String>()),
    );
    assert_eq!(next["margin"], 5.0);
}

#[test]
fn each_run_is_predicted_from_those_before_it() {
    let sandbox = recorded();
    let record = json(&sandbox, "history q3-4 q3-1");
    assert_eq!(column(&record["runs"], "right"), [&Value::Null, &true.into()]);
    let scale = number(&record["runs"][1]["input_bytes"]) / number(&record["runs"][0]["input_bytes"]);
    let alone = json(&sandbox, &format!("q3-4 --scale {scale}"));
    assert_near(number(&record["runs"][1]["predicted"]["duration_seconds"]), number(&alone["duration_seconds"]), 0.01);
    // Runs that are not tracked still show the growth.
    let [all, last] = ["", "--track 0"].map(|flag| json(&sandbox, &format!("history q65-4 q65-1 q65-2 {flag}")));
    assert_eq!([&all, &last].map(|record| number(&record["track_record"]["predicted"])), [2.0, 0.0]);
    assert_eq!(all["tables"], last["tables"]);
    assert!(sandbox.text(&words("history list-3g list-1g")).contains("outcome right in 1 of 1"));
    let missed = json(&sandbox, "history json-3g json-512m")["track_record"].clone();
    assert_eq!(number(&missed["outcome_right"]) + number(&missed["warned"]), 1.0);
}

#[test]
fn the_next_run_steps_down_stays_put_and_backs_off() {
    let sandbox = recorded();
    let heap = |next: &Value| number(&next["after"]["heap_bytes"]) / GIB;
    let first = json(&sandbox, "next driver-3g --cost memory");
    assert!(first["action"] == "step_down" && heap(&first) < 2.0 && risks(&first["after"]).is_empty(), "{first:#}");
    // The real job died in 700m.
    assert!(heap(&first) > 0.7 && first["conf"]["spark.executor.cores"] == "2");
    let line = sandbox.text(&words("next driver-3g --cost memory --quiet"));
    assert!(line.lines().count() == 1 && line.contains("--conf spark.executor.cores=2 --conf"), "{line}");
    assert_eq!(json(&sandbox, &format!("next driver-3g --cost memory {line}"))["action"], "keep");

    let after_death = json(&sandbox, "next list-3g list-1g --cost memory");
    assert!(after_death["action"] == "back_off" && heap(&after_death) >= 2.0, "{after_death:#}");
    again(&sandbox, "driver-512m", "died", 1, &[]);
    assert_eq!(json(&sandbox, "next died driver-3g --cost memory")["action"], "keep");
    // That run died before it met its largest table, which makes it no smaller.
    let record = json(&sandbox, "history died driver-3g");
    assert_eq!(record["runs"][0]["input_bytes"], record["runs"][1]["input_bytes"]);

    let larger = json(&sandbox, "next list-3g --input-size 450m");
    assert!(larger["action"] == "step_up" && heap(&larger) > 3.0 && larger["margin"] == 0.05, "{larger:#}");
    assert_eq!(json(&sandbox, "next list-3g --input-size 450m --max-container 3g")["action"], "no_setting_helps");
}

#[test]
fn a_file_that_is_updated_night_by_night_learns_what_all_the_logs_do() {
    let sandbox = recorded();
    for log in ["q65-4", "q65-1", "q65-2"] {
        assert_eq!(json(&sandbox, &format!("import {log} -o job.toml --update"))["added"], 1);
    }
    let spill = |input: &str| json(&sandbox, &format!("{input} --scale 8"))["memory_bytes_spilled"].clone();
    assert_eq!(json(&sandbox, "history job.toml"), json(&sandbox, "history q65-1 q65-2 q65-4"));
    assert_eq!(spill("job.toml"), spill("q65-1 q65-2 q65-4"));

    let before = read(&sandbox, "job.toml");
    let output = sandbox.run(&words("import job.toml q65-1 q21 nowhere -o job.toml"));
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("is left out").count(), 3);
    assert!(output.status.success() && read(&sandbox, "job.toml") == before);
}

/// The file of TPC-H query 3 at its larger size, with these changes to its text, and then updated with the smaller.
fn updated(sandbox: &Sandbox, changes: &[(&str, &str)], end: &str) -> toml::Table {
    let edit = |text: String, (from, to): &(&str, &str)| {
        assert!(text.contains(from), "{from}");
        text.replace(from, to)
    };
    sandbox.write("job.toml", changes.iter().fold(sandbox.text(&words("import q3-4 -o -")), edit) + end);
    sandbox.text(&words("import q3-1 -o job.toml --update"));
    read(sandbox, "job.toml").parse().unwrap()
}

#[test]
fn an_update_keeps_every_edit_and_comment() {
    let sandbox = recorded();
    let changes = [
        ("[spark]\n", "[spark]\n# Agreed with the platform team.\nexecutor.memoryOverhead = '1g'\n"),
        ("spark.executor.cores = 2", "spark.executor.cores = 1 # for now"),
        ("table = \"customer\"\n", "table = \"customer\"\ngrows = false\n"),
        ("spark.driver.memory = \"3g\"\n", ""),
        ("\n", "\r\n"),
    ];
    let variant = "[variant.salted]\ndata.shuffle-3.skew.salt = 64 # a guess\n";
    updated(&sandbox, &changes, variant);
    // They last through a further update, to a run with other stage numbers and joins.
    again(&sandbox, "q3-4", "later", 900, &[]);
    sandbox.text(&words("import later -o job.toml --update"));
    let text = read(&sandbox, "job.toml");
    for kept in ["# Agreed with the platform team.\nexecutor.memoryOverhead = \"1g\"", "cores = 1  # for now", variant]
    {
        assert!(text.contains(kept), "{kept} is not in {text}");
    }
    let file: toml::Table = text.parse().unwrap();
    let tables = file["data"].as_table().unwrap().values().filter(|data| data.get("grows").is_some());
    assert_eq!(Vec::from_iter(tables.map(|data| data["table"].as_str().unwrap())), ["customer"]);
    assert!(file["spark"]["spark"].get("driver").is_none() && file.get("scale").is_none());
    assert_eq!(column(&json(&sandbox, "history job.toml")["runs"], "log"), ["q3-4", "q3-1", "later"]);
    assert_eq!(json(&sandbox, "job.toml")["variants"][0]["name"], "salted");
}

#[test]
fn a_job_that_was_rebuilt_by_hand_keeps_its_stages_at_the_new_size() {
    let sandbox = recorded();
    let file = updated(&sandbox, &[("shuffle-3", "items")], "[[job]]\n[[job.stage]]\nname = 'mine'\ntasks = 7\n");
    assert_near(file["scale"].as_float().unwrap(), 0.25, 0.06);
    let answer = json(&sandbox, "job.toml");
    assert!(file["data"].get("items").is_some() && column(&answer["stages"], "name").contains(&&"mine".into()));
    assert_eq!(answer["observed"], json(&sandbox, "q3-1")["observed"]);
}

#[test]
fn a_file_that_cannot_be_updated_is_left_as_it_is() {
    let sandbox = recorded();
    let old = fs::read_to_string(project_file("tests/data/stored/tpch-q3.toml")).unwrap();
    for (text, cause) in [(old.as_str(), "could lose edits"), ("[data.t]\nrows = ", "job.toml")] {
        assert!(sandbox.write("job.toml", text).refusal(&words("import q3-1 -o job.toml --update")).contains(cause));
        assert_eq!(read(&sandbox, "job.toml"), text);
    }
    // An earlier release's file is a run like any other.
    assert_eq!(json(sandbox.write("old.toml", &old), "import old.toml q3-1 -o new.toml")["runs"], 2);
}

#[cfg(unix)]
#[test]
fn an_update_keeps_a_link_and_the_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = recorded();
    sandbox.text(&words("import q3-4 -o kept/job.toml"));
    fs::set_permissions(sandbox.path("kept/job.toml"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("kept/job.toml", sandbox.path("job.toml")).unwrap();
    sandbox.text(&words("import q3-1 -o job.toml --update"));
    assert!(sandbox.path("job.toml").is_symlink() && read(&sandbox, "kept/job.toml").contains("log = \"q3-1\""));
    assert_eq!(sandbox.path("kept/job.toml").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(fs::read_dir(sandbox.path("kept")).unwrap().count(), 1);
}

#[test]
fn a_broadcast_that_outgrows_the_pool_proves_no_smaller_heap() {
    // It succeeded in 992m, and with a fifteenth more data it died in 896m.
    let log = project_file("tests/data/history/broadcast-larger.zstd");
    let risks =
        |heap| Sandbox::new().json(&[&log, "--conf", &format!("spark.executor.memory={heap}")])["risks"].clone();
    assert_eq!(risks("992m"), json!([]));
    assert_eq!(risks("896m")[0]["kind"], "heap");
}

#[test]
fn a_broadcast_grows_with_its_rows_though_its_pages_stood_still() {
    let logs = ["smaller", "larger"].map(|log| project_file(&format!("tests/data/history/broadcast-{log}.zstd")));
    let bytes = |scale| {
        let result = Sandbox::new().json(&[&logs[0], &logs[1], "--scale", scale, "--conf", "spark.executor.memory=4g"]);
        number(&result["stages"].as_array().unwrap().last().unwrap()["broadcast_bytes"])
    };
    assert!(bytes("2") > 1.8 * bytes("1"));
}
