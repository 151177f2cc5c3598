//! Scenario files: the bundled ones do what their comments say, and wrong ones are refused with their line.

use spillcast::{
    Bytes, Error,
    engine::{WhatIf, estimate},
    outcome::{Estimate, FailureKind, Totals, Verdict},
    scenario::{Edit, Scenario},
};

use crate::common::{Sandbox, project_file};

fn bundled(name: &str) -> Scenario {
    Scenario::load(project_file(&format!("scenarios/{name}.toml")).as_ref()).unwrap()
}

fn run(scenario: &Scenario) -> Estimate {
    estimate(scenario, &WhatIf::default()).unwrap()
}

fn variant(scenario: &Scenario, name: &str) -> Totals {
    run(&scenario.edited([Edit::Variant(name.to_owned())]).unwrap()).totals
}

fn set(scenario: &Scenario, edits: &[&str]) -> spillcast::Result<Scenario> {
    scenario.edited(edits.iter().map(|edit| Edit::Set((*edit).to_owned())))
}

#[test]
fn salting_shortens_the_skewed_join_and_finer_partitions_end_its_spill() {
    let scenario = bundled("skewed-join");
    let baseline = run(&scenario).totals;
    assert!(baseline.memory_bytes_spilled > Bytes::gib(100) && baseline.evicted_blocks > 0);
    assert!(variant(&scenario, "salted").duration < baseline.duration.times(0.7));
    assert_eq!(variant(&scenario, "salted-and-finer").memory_bytes_spilled, Bytes::ZERO);
}

#[test]
fn serializing_the_iterative_cache_makes_it_fit() {
    let scenario = bundled("iterative-cache");
    let baseline = run(&scenario).totals;
    assert!(baseline.recomputed_blocks > 19 * 300 && baseline.evicted_blocks == 0);
    assert_eq!(variant(&scenario, "serialized").recomputed_blocks, 0);
    assert!(variant(&scenario, "uncached").duration > baseline.duration);
}

#[test]
fn the_other_examples_spill_less_under_their_cures() {
    for (name, cure) in [
        ("wide-aggregate", "more-partitions"),
        ("off-heap", "on-heap"),
        ("off-heap", "rebalanced"),
        ("cache-against-shuffle", "favour-execution"),
        ("legacy-against-unified", "unified"),
    ] {
        let scenario = bundled(name);
        assert!(
            variant(&scenario, cure).memory_bytes_spilled < run(&scenario).totals.memory_bytes_spilled / 2,
            "{name}"
        );
    }
}

#[test]
fn each_death_has_its_cure_and_a_wrong_one_changes_nothing() {
    for (name, kind, cure, wrong) in [
        ("hash-join-fails", FailureKind::UnableToAcquireMemory, "more-partitions", None),
        ("hash-join-fails", FailureKind::UnableToAcquireMemory, "sort-merge", None),
        ("pyspark-container-kill", FailureKind::ContainerKilled, "more-overhead", Some("more-heap")),
        ("heap-death", FailureKind::JavaHeapSpace, "default-fraction", Some("more-overhead")),
    ] {
        let scenario = bundled(name);
        assert!(run(&scenario).failures.iter().any(|failure| failure.kind == kind && failure.fatal), "{name}");
        assert_eq!(variant(&scenario, cure).failed_tasks, 0, "{name}");
        assert!(wrong.is_none_or(|wrong| variant(&scenario, wrong).outcome == Verdict::Failed), "{name}");
    }
}

#[test]
fn neither_a_shuffle_service_nor_memory_saves_map_output_from_spot_losses() {
    let scenario = bundled("spot-losses");
    let map_tasks = |edits: &[Edit]| run(&scenario.edited(edits.to_vec()).unwrap()).stages[0].tasks;
    let once = map_tasks(&[Edit::Set("cluster.losses=[]".to_owned())]);
    assert!(map_tasks(&[]) > once * 3 / 2);
    for variant in ["more-memory", "shuffle-service"] {
        assert!(map_tasks(&[Edit::Variant(variant.to_owned())]) > once * 3 / 2, "{variant}");
    }
    assert_eq!(map_tasks(&[Edit::Variant("on-demand".to_owned())]), once);
    let totals = run(&scenario).totals;
    assert_eq!((totals.outcome, totals.lost_executors), (Verdict::Succeeded, 12));
}

#[test]
fn set_reaches_datasets_stages_jobs_and_settings() {
    let scenario = bundled("skewed-join");
    let edits = ["data.customers.cache=false", "stage.join.operators=['sort-merge-join']", "job.warm-up.repeat=2"];
    let edited = run(&set(&scenario, &edits).unwrap());
    assert_eq!(edited.totals.cached_memory_bytes + edited.totals.cached_disk_bytes, Bytes::ZERO);
    assert_eq!(edited.stages[0].tasks, 2 * run(&scenario).stages[0].tasks);
    for path in ["spark.executor.memory=4g", "spark.spark.executor.memory = \"4g\""] {
        assert_eq!(run(&set(&scenario, &[path]).unwrap()).layout.heap, Bytes::gib(4));
    }
    for (edit, message) in [
        ("data.order.skew.salt=8", "did you mean `orders`?"),
        ("data.orders.skew.slat=8", "did you mean `salt`?"),
        ("stage.jion.total_time=1h", "did you mean `join`?"),
        ("data.orders.rows", "PATH=VALUE"),
    ] {
        let error = set(&scenario, &[edit]).unwrap_err().to_string();
        assert!(error.starts_with("--set") && error.contains(message), "{error}");
    }
}

#[test]
fn conf_wins_over_what_a_job_set_for_itself() {
    let job = "data.t.size = '1g'
               [[job]]\nspark.sql.shuffle.partitions = 7\nspark.sql.adaptive.enabled = false\nstage = [{ read = 't' }]";
    let scenario = Scenario::parse("test.toml", job).unwrap();
    assert_eq!(run(&scenario).stages[1].tasks, 7);
    assert_eq!(estimate(&scenario, &crate::engine::what_if("sql.shuffle.partitions=9")).unwrap().stages[1].tasks, 9);
}

#[test]
fn a_wrong_scenario_is_refused_with_its_line_cause_and_a_suggestion() {
    for (line, cause, help) in [
        ("data.b = { rows = 1, row_sise = 8 }", "unknown key `row_sise`", "`row_size`"),
        ("data.b = { size = '4 gigs' }", "is not a size; write one such as", ""),
        ("data.b = { rows = '1,5' }", "is not a count", ""),
        ("data.b = { size = 4g }", "", "quotes"),
        ("data.b = { keys = 5 }", "nothing says how large", "rows or size"),
        ("data.b = { rows = 10, size = 100, row_size = 50 }", "not rows times row_size", "only two"),
        ("data.b = { rows = 1, cache = 'MEMORY_ONLI' }", "unknown storage level", "`MEMORY_ONLY`"),
        ("data.b = { rows = 1, skew.hot_keys = ['60%', '60%'] }", "120%", ""),
        ("data.b = { scan = 'eventz' }", "no dataset `eventz`", "`events`"),
        ("data.b = { scan = 'events', operators = ['srot'] }", "unknown name `srot`", "`sort`"),
        ("data.b = { scan = 'events', operators = ['sort-merge-join'] }", "second input", "`with`"),
        ("data.b = { scan = 'events', operators = [{ branch.with = 'events' }] }", "never joined", "a join"),
        (
            "data.b = { scan = 'events', operators = [{ broadcast-join = { with = 'events', left = { rows = 1, row_size = 8 } } }] }",
            "both `left` and `right`",
            "",
        ),
        ("spark.memory.fraction = 1.5", "spark.memory.fraction", ""),
        ("spark.executor.memory = '300m'", "450", ""),
        ("spark.executor.memroy = '4g'", "spark.executor.memroy", "spark.executor.memory"),
        ("format = 2", "format 2", "newer"),
    ] {
        let text = format!("data.events.size = '1g'\n{line}\nstage = [{{ scan = 'events' }}]");
        let result = Scenario::parse("job.toml", &text).and_then(|scenario| estimate(&scenario, &WhatIf::default()));
        let Err(Error::Input(bad)) = result else { panic!("{line} was accepted") };
        assert_eq!(bad.place.as_ref().map(ToString::to_string).as_deref(), Some("job.toml:2"), "{bad}");
        assert!(bad.message.contains(cause) && bad.help.clone().unwrap_or_default().contains(help), "{bad}");
    }
}

#[test]
fn a_cycle_is_named() {
    for (text, cycle) in [
        ("stage = [{ name = 'a', read = 'y', write = 'x' }, { name = 'b', read = 'x', write = 'y' }]", "`a` needs `b`"),
        ("stage = [{ name = 'a', tasks = 1, after = 'a' }]", "`a` needs `a`"),
        ("data = { x.scan = 'y', y.scan = 'x' }\nstage = [{ scan = 'x' }]", "`x` needs `y` needs `x`"),
    ] {
        let error = Scenario::parse("job.toml", text).unwrap_err().to_string();
        assert!(error.starts_with("job.toml:1: there is a cycle") && error.contains(cycle), "{error}");
    }
}

#[test]
fn a_scenario_saved_on_windows_gives_the_same_result() {
    let text = std::fs::read_to_string(project_file("scenarios/off-heap.toml")).unwrap();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let sandbox = Sandbox::new();
    sandbox.write("clean.toml", &text).write("utf8.toml", &windows);
    sandbox.write("utf16.toml", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let [clean, utf8, utf16] = ["clean.toml", "utf8.toml", "utf16.toml"].map(|file| sandbox.json(&[file]));
    assert!(clean == utf8 && clean == utf16);
}

#[test]
fn the_formats_own_words_may_be_in_any_case_and_the_users_names_may_not() {
    let clean = "data.T = { size = '9g', row_size = 50, partitioning = 'round-robin', cache = true }
                 data.t = { size = '1g', partitions = 'spark.default.parallelism', records = 'primitives' }
                 [[stage]]\nname = 'Join'\nread = 'T'\npython = 'pandas'\noutput.format = 'orc'
                 operators = [{ sort-merge-join = { with = 't', type = 'left', via = [{ map.row_size = 9 }] } }]";
    let typed = "Data.T = { SIZE = '9g', Row-Size = 50, partitioning = 'Round_Robin', cache = 'True' }
                 Data.t = { size = '1g', partitions = 'Spark.Default.Parallelism', records = ' PRIMITIVES' }
                 [[Stage]]\nName = 'Join'\nread = 'T'\npython = 'Pandas'\nOutput.Format = 'ORC'
                 Operators = [{ Sort_Merge_Join = { With = 't', type = 'LEFT', via = [{ MAP.ROW_SIZE = 9 }] } }]";
    let [clean, typed] = [clean, typed].map(|text| Scenario::parse("job.toml", text).unwrap());
    assert_eq!(typed.file, clean.file);
    let edited = set(&typed, &["DATA.T.Skew={ Salt = 2 }", "data.T.skew.SALT=7", "Stage.Join.Total-Time=1h"]).unwrap();
    assert_eq!(edited.file, set(&clean, &["data.T.skew.salt=7", "stage.Join.total_time=1h"]).unwrap().file);

    let twice = Scenario::parse("job.toml", "stage = [{ tasks = 1, Tasks = 2 }]").unwrap_err().to_string();
    assert!(twice.contains("unknown key `Tasks`"), "{twice}");
}

#[test]
fn a_dataset_stage_or_job_may_have_the_name_of_a_key() {
    for name in ["spark", "stage", "job", "data", "operators", "variant", "cache"] {
        let text = format!(
            "data.{name}.size = '1g'\njob = [{{ name = '{name}', stage = [{{ name = '{name}', scan = '{name}' }}] }}]"
        );
        let edits = [
            format!("data.{name}.splits=3"),
            format!("stage.{name}.only_first=2"),
            format!("job.{name}.repeat=5"),
            format!("job.{name}.spark.sql.shuffle.partitions=7"),
        ];
        let edited = set(&Scenario::parse("job.toml", &text).unwrap(), &edits.each_ref().map(String::as_str)).unwrap();
        assert_eq!(run(&edited).totals.tasks, 10, "{name}");
        assert_eq!(edited.job_confs()[0].get("spark.sql.shuffle.partitions"), Some("7"));
    }
}
