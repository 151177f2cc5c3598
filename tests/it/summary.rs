//! What `simulate INPUT` says in the terminal, and how it exits.

use crate::common::{Sandbox, project_file};

const SORT: &str = r#"
    [spark]
    spark.executor.instances = 2
    spark.executor.cores = 4
    spark.executor.memory = "2g"
    spark.sql.shuffle.partitions = 16
    spark.sql.adaptive.enabled = false

    [data.events]
    size = "16g"

    [[job]]
    [[job.stage]]
    name = "sort"
    read = "events"
    operators = ["sort"]
"#;
const ROOMY: [&str; 2] = ["--conf", "spark.executor.memory=16g"];

/// The summary of a scenario on one line, so that no test depends on where lines wrap.
fn summary(scenario: &str, flags: &[&str]) -> String {
    let text = Sandbox::new().write("job.toml", scenario).text(&[&["job.toml"], flags].concat());
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn example(name: &str) -> String {
    std::fs::read_to_string(project_file(&format!("scenarios/{name}.toml"))).unwrap()
}

/// [`SORT`] as if it had been imported from a run that spilled `spill`.
fn imported(spill: u64, more: &str) -> String {
    format!(
        "{SORT}\nobserved = {{ memory_spill = {spill} }}\n[observed]\nmemory_spill = {spill}\nduration = 100\n{more}"
    )
}

fn spill_of_sort() -> u64 {
    Sandbox::new().write("job.toml", SORT).json(&["job.toml"])["memory_bytes_spilled"].as_u64().unwrap()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "no {phrase:?} in: {text}");
    }
}

#[test]
fn the_skewed_join_fits_one_screen_with_its_verdict_first_and_every_cause() {
    let text = Sandbox::new().text(&[&project_file("scenarios/skewed-join.toml")]);
    assert!(text.lines().nth(1).unwrap().starts_with("SUCCEEDS, BUT SPILLS"), "{text}");
    assert!(text.lines().count() <= 42 && text.lines().all(|line| line.chars().count() <= 100), "{text}");
    assert_says(
        &text,
        &["Too little memory:", "Skew: one hot key holds 8%", "safe from eviction", "Several operators:", "\nsalted "],
    );
    let (causes, _) = text.split_once("minimum without an OOM").unwrap();
    assert!(!causes.to_lowercase().contains("overhead"), "overhead never cures a spill: {text}");
}

#[test]
fn an_even_sort_is_blamed_on_shortage_alone_and_the_named_cures_work() {
    let text = summary(SORT, &[]);
    assert_says(&text, &["Too little memory:", "raise spark.sql.shuffle.partitions", "raise spark.executor.memory"]);
    assert!(["Skew", "Cache", "Several operators"].iter().all(|cause| !text.contains(cause)), "{text}");
    for cure in [ROOMY, ["--conf", "spark.sql.shuffle.partitions=200"]] {
        assert_says(&summary(SORT, &cure), &["SUCCEEDS WITH NO SPILL"]);
    }
}

#[test]
fn each_failure_is_named_as_the_user_will_see_it_with_its_holders_and_its_setting() {
    let expected: [(&str, &[&str]); 3] = [
        ("hash-join-fails", &["SparkOutOfMemoryError", "Other tasks held", "spark.sql.shuffle.partitions"]),
        ("heap-death", &["Java heap space (exit code 52)", "user objects", "lower spark.memory.fraction"]),
        ("pyspark-container-kill", &["(exit code 137)", "Python workers", "raise spark.executor.memoryOverhead"]),
    ];
    for (name, phrases) in expected {
        assert_says(&summary(&example(name), &[]), &[&["FAILS after"], phrases].concat());
    }
    let full_disk = summary(&format!("{SORT}\n[cluster]\nlocal_disk = \"4g\""), &[]);
    assert_says(&full_disk, &["No space left on device", "A local disk of 4 GiB", "shuffle files"]);
}

#[test]
fn a_stage_that_the_model_cannot_see_into_is_never_free_of_spills() {
    let scenario = format!("{SORT}\nunmodelled = \"GpuSort\"");
    let text = summary(&scenario, &ROOMY);
    assert_says(&text, &["SPILL UNKNOWN in 1 stage", " unknown ", "in sort: the model does not cover GpuSort"]);
    assert!(!text.contains("NO SPILL"), "{text}");
    let gated = Sandbox::new().write("job.toml", scenario).run(&[
        "job.toml",
        ROOMY[0],
        ROOMY[1],
        "--json",
        "--fail-on",
        "spill",
    ]);
    assert_eq!(gated.status.code(), Some(3));
}

#[test]
fn a_what_if_stands_beside_the_real_run_and_its_unchanged_replay() {
    let spill = spill_of_sort();
    let sandbox = Sandbox::new();
    sandbox.write("job.toml", imported(spill, ""));
    assert!(!sandbox.text(&["job.toml"]).contains("predicted"));
    for change in [ROOMY, ["--scale", "0.01"], ["--set", "data.events.size=100m"]] {
        let args = ["job.toml", change[0], change[1]];
        assert_says(&sandbox.text(&args), &["\nobserved ", "\nreplayed ", "\npredicted ", "Replay: spill matches"]);
        let json = sandbox.json(&args);
        assert_eq!(
            [&json["observed"], &json["replayed"], &json].map(|run| run["memory_bytes_spilled"].as_u64()),
            [spill, spill, 0].map(Some)
        );
        assert_eq!(json["fidelity"]["good"], true);
    }
}

#[test]
fn a_replay_that_misses_says_so_beside_the_verdict_and_names_the_stage() {
    assert_says(&summary(&imported(spill_of_sort() * 3, ""), &[]), &["UNRELIABLE", "Not reproduced: sort (spilled"]);
    let died = imported(spill_of_sort(), "failed = true\nlower_bound = true\nmemory_failures = 4");
    assert_says(&summary(&died, &[]), &["UNRELIABLE", "The log ends before", "memory failures differ"]);
    let cancelled = summary(&imported(spill_of_sort(), "failed = true\nother_failures = [\"PythonException\"]"), &[]);
    assert!(
        cancelled.contains("REAL RUN FAILED")
            && cancelled.contains("PythonException")
            && !cancelled.contains("UNRELIABLE"),
        "{cancelled}"
    );
}

#[test]
fn a_real_log_names_its_spilling_stage_by_its_operators() {
    let log = project_file("tests/data/eventlog/skewed-join.zstd");
    let text = Sandbox::new().text(&[&log, "--conf", "spark.memory.fraction=0.5"]);
    assert_says(
        &text,
        &["\nobserved ", "\npredicted ", "\n9 times in 10 ", "real spill", "SortMergeJoin", "Replay: spill"],
    );
}

#[test]
fn flags_that_override_the_job_or_do_nothing_are_named_without_their_secrets() {
    let scenario = SORT.replace("[[job]]", "[[job]]\nspark.spark.sql.shuffle.partitions = 20");
    let text = summary(
        &scenario,
        &["--conf", "spark.sql.shuffle.partitions=300", "--conf", "spark.hadoop.fs.s3a.secret.key=hunter2"],
    );
    assert_says(
        &text,
        &["spark.sql.shuffle.partitions=300 wins here over the 20", "Not modelled: spark.hadoop.fs.s3a.secret.key"],
    );
    assert!(!text.contains("hunter2"), "{text}");
}

#[test]
fn of_hundreds_of_stages_a_dozen_are_shown_and_the_spilling_one_is_among_them() {
    let idle: String =
        (0..300).map(|index| format!("[[job.stage]]\nname = \"s{index}\"\ntasks = 2\ntotal_time = \"1h\"\n")).collect();
    let text = Sandbox::new().write("job.toml", format!("{SORT}{idle}")).text(&["job.toml"]);
    assert_says(&text, &["\nsort ", "and 290 more stages"]);
    assert!(text.lines().count() <= 40, "{text}");
}

#[test]
fn fail_on_exits_with_three_and_still_gives_the_answer() {
    let sandbox = Sandbox::new();
    sandbox
        .write("spills.toml", SORT)
        .write("fails.toml", example("hash-join-fails"))
        .write("spot.toml", example("spot-losses"));
    let code = |args: &[&str]| {
        let output = sandbox.run(&[args, &["--json"]].concat());
        assert!(String::from_utf8_lossy(&output.stdout).contains("\"outcome\""));
        output.status.code().unwrap()
    };
    assert_eq!(code(&["spills.toml", "--fail-on", "spill"]), 3);
    assert_eq!(code(&["spills.toml", "--fail-on", "spill", ROOMY[0], ROOMY[1]]), 0);
    assert_eq!(code(&["spills.toml", "--fail-on", "failure"]), 0);
    assert_eq!(code(&["fails.toml"]), 0);
    assert_eq!(code(&["fails.toml", "--fail-on", "failure"]), 3);
    assert_eq!(code(&["fails.toml", "--fail-on", "spill"]), 3);
    assert_eq!(code(&["spot.toml", "--fail-on", "failure"]), 0, "the scenario itself takes those executors away");
}

/// What a command shows on a terminal of this width, which util-linux's `script` provides.
#[cfg(target_os = "linux")]
fn on_terminal(sandbox: &Sandbox, columns: usize, args: &str) -> String {
    let line = format!("stty rows 50 cols {columns}; NO_COLOR=1 '{}' {args}", env!("CARGO_BIN_EXE_simulate"));
    let mut script = std::process::Command::new("script");
    let output = script.args(["-qc", &line, "/dev/null"]).current_dir(sandbox.path("")).output().unwrap();
    let shown = String::from_utf8(output.stdout).unwrap();
    // A progress bar is wiped before the answer.
    shown.rsplit("\u{1b}[2K").next().unwrap().to_owned()
}

#[test]
#[cfg(target_os = "linux")]
fn every_answer_fits_the_terminal_and_settings_stay_whole() {
    let (sandbox, log) = (Sandbox::new(), project_file("tests/data/eventlog/cache-then-sort.zstd"));
    sandbox.write("job.toml", SORT).write("logs/a", std::fs::read(log).unwrap());
    let setting = "spark.sql.adaptive.advisoryPartitionSizeInBytes=8m";
    let tune = format!(
        "--goal no-spill --vary spark.sql.shuffle.partitions=16 --vary {setting} --vary spark.executor.memory=4g"
    );
    let commands = [
        "logs/a --scale 2 -o -",
        "inspect logs/a",
        "compare job.toml --with spark.executor.memory=8g",
        "sweep job.toml --vary spark.executor.memory=1g,8g --no-files",
        "layout -c spark.executor.memory=100m",
        "layout",
        &format!("tune logs/a {tune}"),
        &format!("tune logs {tune}"),
    ];
    for (command, columns) in commands.iter().flat_map(|command| [(command, 60), (command, 80)]) {
        let text = on_terminal(&sandbox, columns, command);
        let widest =
            text.lines().filter(|line| !line.trim_start().starts_with("--conf")).map(|line| line.chars().count());
        assert!((columns / 2..=columns).contains(&widest.max().unwrap()), "{command} at {columns}:\n{text}");
        assert!(!command.starts_with("tune") || text.contains(&format!("--conf {setting}")), "{text}");
    }
}
