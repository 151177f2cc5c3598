//! The joins that Spark plans for a what-if. Expected plans and spills are those of real runs on Spark 4.3.

use std::collections::BTreeSet;

use spillcast::{
    Bytes,
    engine::{WhatIf, estimate},
    infer,
    outcome::{Estimate, PlannedJoin, Strategy},
    scenario::{Edit, Scenario},
    settings::Conf,
};

use crate::common::{Sandbox, project_file};

const THRESHOLD: &str = "spark.sql.autoBroadcastJoinThreshold";
const MEMORY: &str = "spark.executor.memory";

fn path(name: &str) -> String {
    project_file(&format!("tests/data/joins/{name}.zstd"))
}

fn under(job: &Scenario, scale: &str, settings: &[(&str, &str)]) -> Estimate {
    let mut what_if = WhatIf { conf: Conf::from_iter(settings.iter().copied()), ..WhatIf::default() };
    what_if.scale.apply(scale).unwrap();
    estimate(job, &what_if).unwrap()
}

/// The table behind the side that is broadcast, or `-` for a sort-merge join.
fn broadcast(join: &PlannedJoin) -> &str {
    match join.strategy {
        Strategy::Broadcast => &join.tables[1],
        Strategy::SortMerge => "-",
        Strategy::ShuffledHash => "hashed",
    }
}

#[track_caller]
fn assert_spills(estimate: &Estimate, real: u64) {
    let predicted = estimate.totals.memory_bytes_spilled.0;
    assert!(predicted.abs_diff(real) <= real / 7, "predicted {predicted}, real {real}");
}

/// Each join of five TPC-H queries, by the largest table on each side, and what the last plan in each real run's log
/// broadcasts: on a quarter and a half of the data, with a threshold of 100m, and with none.
const REAL: [(&str, [&str; 2], [&str; 4]); 15] = [
    ("q3", ["customer", "orders"], ["customer", "customer", "customer", "-"]),
    ("q3", ["lineitem", "orders"], ["orders", "orders", "orders", "-"]),
    ("q13", ["customer", "orders"], ["-", "-", "orders", "-"]),
    ("q17", ["lineitem", "part"], ["part", "part", "part", "-"]),
    ("q17", ["lineitem", "lineitem"], ["lineitem", "lineitem", "lineitem", "-"]),
    ("q20", ["part", "partsupp"], ["part", "part", "part", "-"]),
    ("q20", ["lineitem", "part"], ["part", "part", "part", "-"]),
    ("q20", ["lineitem", "partsupp"], ["partsupp", "partsupp", "partsupp", "-"]),
    ("q20", ["lineitem", "supplier"], ["lineitem", "lineitem", "lineitem", "-"]),
    ("q20", ["lineitem", "nation"], ["nation", "nation", "nation", "-"]),
    ("q21", ["lineitem", "lineitem"], ["-", "-", "-", "-"]),
    ("q21", ["lineitem", "lineitem"], ["-", "-", "-", "-"]),
    ("q21", ["lineitem", "supplier"], ["supplier", "supplier", "supplier", "-"]),
    ("q21", ["lineitem", "orders"], ["orders", "-", "orders", "-"]),
    ("q21", ["lineitem", "nation"], ["nation", "nation", "nation", "-"]),
];

#[test]
fn the_joins_planned_from_one_log_are_those_of_the_real_runs() {
    let runs = [("0.25", "10m"), ("0.5", "10m"), ("1", "100m"), ("1", "-1")];
    for real in REAL.chunk_by(|a, b| a.0 == b.0) {
        let job = infer::load(path(&format!("tpch-{}", real[0].0))).unwrap();
        assert!(under(&job, "1", &[]).joins.iter().all(|join| !join.is_changed && join.is_certain));
        for (run, (scale, threshold)) in runs.into_iter().enumerate() {
            let estimate = under(&job, scale, &[(THRESHOLD, threshold)]);
            let of_planned = |join| {
                (
                    broadcast(join),
                    [join.tables.iter().min(), join.tables.iter().max()].map(|table| table.unwrap().as_str()),
                )
            };
            // A stage that samples for a sort runs its joins a second time.
            let planned: BTreeSet<_> = estimate.joins.iter().map(of_planned).collect();
            let expected: BTreeSet<_> = real.iter().map(|(_, tables, built)| (built[run], *tables)).collect();
            assert_eq!(planned, expected, "{} at {scale} with {threshold}", real[0].0);
        }
    }
}

#[test]
fn a_broadcast_that_outgrows_the_threshold_gains_its_sorts_and_their_spill() {
    let job = infer::load(path("tpch-q3-small")).unwrap();
    assert_spills(&under(&job, "2", &[]), 0);
    assert_spills(&under(&job, "4", &[]), 452_983_200);
    assert_spills(&under(&job, "4", &[(MEMORY, "1200m"), (THRESHOLD, "-1")]), 352_321_216);
}

#[test]
fn two_joins_on_one_key_share_their_shuffles_and_a_stage() {
    let estimate = under(&infer::load(path("tpch-q17")).unwrap(), "1", &[(MEMORY, "1200m"), (THRESHOLD, "-1")]);
    // The real run had one stage of 7 tasks for both, after three scans of 8, 8 and 2, and 3 tasks around those.
    // How well a new shuffle compresses is a guess, and so is its count of tasks.
    assert!(estimate.totals.tasks.abs_diff(7 + 8 + 8 + 2 + 3) <= 1, "{}", estimate.totals.tasks);
    assert_spills(&estimate, 503_316_000);
    assert!(estimate.totals.disk_bytes_spilled.0.abs_diff(143_319_701) < 50_000_000, "{:?}", estimate.totals);
    assert_eq!(estimate.risks, []);
}

#[test]
fn a_join_that_becomes_a_broadcast_loses_its_shuffle_and_its_spill() {
    let job = infer::load(path("tpch-q13")).unwrap();
    let [merged, broadcast] =
        ["10m", "100m"].map(|threshold| under(&job, "1", &[(MEMORY, "1200m"), (THRESHOLD, threshold)]));
    assert_spills(&merged, 167_772_032);
    assert_spills(&broadcast, 0);
    let names = |estimate: &Estimate| estimate.stages.iter().map(|stage| stage.name.clone()).collect::<Vec<_>>();
    assert_eq!(names(&merged), names(&broadcast));
    assert_eq!(broadcast.stages.iter().filter(|stage| stage.tasks == 0).count(), 1);
}

#[test]
fn the_summary_names_each_join_that_changes() {
    let sandbox = Sandbox::new();
    let text = sandbox.text(&[&path("tpch-q3-small"), "--scale", "4"]).split_whitespace().collect::<Vec<_>>().join(" ");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains("the join of lineitem with orders becomes a sort-merge join: AQE measures 18 MiB"), "{text}");
    assert!(!sandbox.text(&[&path("tpch-q3-small")]).contains("differently"));
}

/// A join of 40 GiB with 25 MiB, of which Spark is known to expect between 5 and 20 MiB.
fn bounded(kind: &str) -> Scenario {
    let text = format!(
        "spark.executor = {{ memory = '1g', cores = 4 }}
         data.facts = {{ rows = 4e8, row_size = 100, splits = 300 }}
         data.names = {{ rows = 4e5, row_size = 64 }}
         [[stage]]
         name = 'join'
         scan = 'facts'
         [[stage.operators]]
         [stage.operators.broadcast-join]
         with = 'names'
         type = '{kind}'
         on = 1
         left = {{ rows = 4e8, row_size = 100, estimate = '15g', measured = '40g' }}
         right = {{ rows = 4e5, row_size = 64, estimate = {{ likely = '8m', min = '5m', max = '20m' }}, measured = '25m' }}"
    );
    Scenario::parse("job.toml", &text).unwrap()
}

#[test]
fn the_range_spans_both_plans_where_an_estimate_is_only_bounded() {
    let job = bounded("inner");
    let doubtful = under(&job, "1", &[]);
    assert_eq!((broadcast(&doubtful.joins[0]), doubtful.joins[0].is_certain), ("names", false));
    let spill = doubtful.range.memory_bytes_spilled;
    assert!(spill.min == Bytes::ZERO && spill.max > Bytes::gib(10), "{spill:?}");
    assert_eq!(under(&job, "1", &[(THRESHOLD, "20m")]).range.memory_bytes_spilled.max, Bytes::ZERO);
}

#[test]
fn aqe_chooses_again_by_its_own_thresholds() {
    let job = bounded("inner");
    let adaptive = ("spark.sql.adaptive.autoBroadcastJoinThreshold", "30m");
    let local_map = "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold";
    for (settings, expected) in [
        (&[adaptive][..], "names"),
        (&[adaptive, ("spark.sql.adaptive.enabled", "false")], "-"),
        (&[(local_map, "64m")], "hashed"),
        // It counts only if it is no less than the advisory size.
        (&[(local_map, "32m")], "-"),
    ] {
        let estimate = under(&job, "1", &[settings, &[(THRESHOLD, "-1")]].concat());
        assert_eq!(broadcast(&estimate.joins[0]), expected, "{settings:?}");
        assert_eq!(estimate.spills(), expected == "-", "{settings:?}");
    }
}

#[test]
fn aqe_keeps_the_shuffles_of_a_few_rows_unless_an_aggregate_hides_their_partitions() {
    for (aggregated, expected) in [(false, "-"), (true, "names")] {
        let side = format!(
            "stage.join.operators.0.broadcast-join.right={{ rows = 6, row_size = 24, measured = 144, aggregated = {aggregated} }}"
        );
        assert_eq!(
            broadcast(&under(&bounded("inner").edited([Edit::Set(side)]).unwrap(), "1", &[]).joins[0]),
            expected
        );
    }
}

#[test]
fn a_side_whose_rows_an_outer_join_keeps_is_never_broadcast() {
    for (kind, expected) in [("left", "names"), ("semi", "names"), ("anti", "names"), ("right", "-"), ("full", "-")] {
        assert_eq!(broadcast(&under(&bounded(kind), "1", &[(THRESHOLD, "100m")]).joins[0]), expected, "{kind}");
    }
}

#[test]
fn a_logged_join_that_only_a_hint_explains_stays_as_it_is() {
    // It asks for a sort-merge join of a side that Spark estimates at 8.8 MB.
    let job = infer::load(project_file("tests/data/eventlog/skewed-join.zstd")).unwrap();
    let estimate = under(&job, "1", &[(THRESHOLD, "100m")]);
    assert!(estimate.joins.is_empty() && estimate.spills());
}

#[test]
fn a_join_that_only_names_its_kind_keeps_it_as_a_hint_would() {
    let named = "stage.join.operators=[{ broadcast-join = { with = 'names' } }]";
    let estimate = under(&bounded("inner").edited([Edit::Set(named.to_owned())]).unwrap(), "1", &[(THRESHOLD, "-1")]);
    assert!(estimate.joins.is_empty() && !estimate.spills());
    let old = project_file("tests/data/stored/tpch-q3.toml");
    let warning = Sandbox::new().run(&[&old, "--conf", &format!("{THRESHOLD}=-1")]).stderr;
    assert!(String::from_utf8_lossy(&warning).contains("no join whose kind is left to Spark"));
}

#[test]
fn every_plan_of_a_query_runs_to_its_end_with_the_stages_of_the_log() {
    let local_map = "spark.sql.adaptive.maxShuffledHashJoinLocalMapThreshold";
    for name in ["tpch-q3-small", "tpch-q17", "tpch-q20", "tpch-q21"] {
        let job = infer::load(path(name)).unwrap();
        let stages = under(&job, "1", &[]).stages.len();
        for (scale, threshold) in [("0.01", "10m"), ("0.1", "-1"), ("0.1", "100k"), ("0.1", "1g")] {
            for other in [("spark.sql.adaptive.enabled", "false"), (local_map, "64m"), (local_map, "0")] {
                let estimate = under(&job, scale, &[(THRESHOLD, threshold), (MEMORY, "8g"), other]);
                let result = (estimate.stages.len(), estimate.totals.failed_tasks);
                assert_eq!(result, (stages, 0), "{name} at {scale} with {threshold} and {other:?}");
            }
        }
    }
}

#[test]
fn a_join_in_the_recipe_of_a_cache_is_planned_too() {
    let text = "spark.executor = { memory = '1g', cores = 4 }
        data.facts = { rows = 4e8, row_size = 100, splits = 300 }
        data.names = { rows = 4e4, row_size = 64 }
        stage = [{ name = 'count', scan = 'joined' }]
        [data.joined]
        scan = 'facts'
        cache = 'DISK_ONLY'
        [[data.joined.operators]]
        [data.joined.operators.broadcast-join]
        with = 'names'
        left = { rows = 4e8, row_size = 100 }
        right = { rows = 4e4, row_size = 64, estimate = '1m' }";
    let job = Scenario::parse("job.toml", text).unwrap();
    let [kept, merged] = ["10m", "-1"].map(|threshold| under(&job, "1", &[(THRESHOLD, threshold)]));
    assert_eq!((kept.spills(), merged.spills(), merged.stages.len()), (false, true, 1));
    assert!(merged.totals.cached_disk_bytes.0.abs_diff(kept.totals.cached_disk_bytes.0) < 1 << 20);
}

#[test]
fn the_tuner_raises_the_threshold_where_nothing_else_may_end_a_spill() {
    let log = path("tpch-q3");
    let kept = [
        "spark.sql.adaptive.advisoryPartitionSizeInBytes",
        "spark.executor.cores",
        "spark.executor.memory",
        "spark.memory.fraction",
    ];
    let mut arguments = vec!["tune", &log, "--goal", "no-spill", "--conf", "spark.executor.memory=1200m"];
    arguments.extend(kept.into_iter().flat_map(|key| ["--keep", key]));
    let advice = Sandbox::new().json(&arguments);
    let keys: Vec<_> =
        advice["changes"].as_array().unwrap().iter().map(|change| change["key"].as_str().unwrap()).collect();
    // With a threshold of 100m and this heap, the real query spilled nothing.
    assert_eq!(keys, [THRESHOLD], "{advice}");
}
