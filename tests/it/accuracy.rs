//! Predictions from the logs in `accuracy/`, against what Spark then did.

#[path = "../../accuracy/score.rs"]
mod score;

use std::{fs, sync::LazyLock};

use score::{Pair, Prediction, Score, Set, project_file};

static PREDICTIONS: LazyLock<Vec<Prediction>> = LazyLock::new(|| score::predictions(|_| true).unwrap());

/// The most that each figure of a set may be. Lower them when the model gets better.
struct Worst {
    memory_spill: f64,
    disk_spill: f64,
    wrong_about_spilling: usize,
    far: usize,
    outside_range: usize,
    width: f64,
}

#[track_caller]
fn assert_no_worse(set: Set, worst: Worst) -> Score {
    let score = Score::of(set, &PREDICTIONS);
    let table = score::table(&PREDICTIONS).unwrap();
    assert!(score.memory_spill.unwrap() <= worst.memory_spill, "{table}");
    assert!(score.disk_spill.unwrap() <= worst.disk_spill, "{table}");
    assert!(score.spills_or_not.wrong() <= worst.wrong_about_spilling, "{table}");
    assert!(score.close.wrong() <= worst.far, "{table}");
    assert!(score.covered.wrong() <= worst.outside_range && score.width.unwrap() <= worst.width, "{table}");
    score
}

#[test]
fn unseen_jobs_are_predicted_no_worse() {
    let worst = Worst {
        memory_spill: 0.055,
        disk_spill: 0.105,
        wrong_about_spilling: 1,
        far: 2,
        outside_range: 2,
        width: 0.22,
    };
    assert_no_worse(Set::Unseen, worst);
}

#[test]
fn fitted_jobs_are_predicted_no_worse() {
    let worst = Worst {
        memory_spill: 0.058,
        disk_spill: 0.113,
        wrong_about_spilling: 0,
        far: 7,
        outside_range: 13,
        width: 0.25,
    };
    let score = assert_no_worse(Set::Fitted, worst);
    assert!(score.cached.unwrap() <= 0.03 && score.failures.wrong() == 0);
}

#[test]
fn timed_jobs_are_predicted_no_worse() {
    let worst =
        Worst { memory_spill: 0.03, disk_spill: 0.055, wrong_about_spilling: 0, far: 2, outside_range: 4, width: 0.18 };
    let score = assert_no_worse(Set::Timed, worst);
    assert!(score.seconds.unwrap() <= 0.095 && score.cached.unwrap() <= 0.01 && score.failures.wrong() == 0);
}

#[test]
fn the_manual_has_todays_figures() {
    let (page, table) = (fs::read_to_string(project_file("docs/accuracy.md")), score::table(&PREDICTIONS).unwrap());
    assert!(page.unwrap().contains(&table), "run `cargo run --example accuracy`, which gives\n{table}");
}

/// Holds a figure of one fitted job's run, predicted from its run with ample memory, to a part of the real one.
#[track_caller]
fn assert_within(tolerance: f64, figure: fn(&Prediction) -> Option<Pair>, job: &str, run: &str) {
    let is_it = |one: &&Prediction| (one.real[0].set, &*one.real[0].job, &*one.real[0].run) == (Set::Fitted, job, run);
    let pair = figure(PREDICTIONS.iter().filter(is_it).find(|one| one.source == "roomy").unwrap()).unwrap();
    assert!(pair.miss() <= tolerance * pair.real(), "{job}: Spark {}, model {}", pair.real(), pair.predicted);
}

#[test]
fn rows_between_explode_and_an_object_aggregate_are_sized() {
    assert_within(0.02, Prediction::memory_spill, "words-by-customer", "base");
}

#[test]
fn lists_from_a_table_that_is_sorted_by_their_key_shrink_before_the_shuffle() {
    assert_within(0.1, Prediction::memory_spill, "baskets", "base");
    assert_within(0.0, Prediction::memory_spill, "baskets", "memory-900m");
}

#[test]
fn lists_that_no_shuffle_shows_are_as_large_as_what_they_collected() {
    let is_it =
        |one: &&Prediction| (&*one.real[0].job, &*one.source, &*one.real[0].run) == ("supplier-lists", "small", "base");
    let pair = PREDICTIONS.iter().find(is_it).unwrap().memory_spill().unwrap();
    assert!(pair.miss() <= 0.1 * pair.real(), "Spark {}, model {}", pair.real(), pair.predicted);
}

#[test]
fn aggregates_and_sorts_that_share_a_task_spill_as_recorded() {
    assert_within(0.03, Prediction::memory_spill, "tpch-q18", "base");
    assert_within(0.03, Prediction::memory_spill, "rollup-sales", "base");
    assert_within(0.02, Prediction::memory_spill, "latest-order", "base");
}

#[test]
fn a_rank_limit_and_a_partitioned_write_spill_as_recorded() {
    assert_within(0.02, Prediction::memory_spill, "top-orders", "base");
    assert_within(0.02, Prediction::memory_spill, "write-by-mode", "base");
}

#[test]
fn a_windows_large_groups_spill_the_sort_below_it() {
    assert_within(0.15, Prediction::memory_spill, "monthly-share", "memory-700m");
}

#[test]
fn rows_that_wait_for_python_take_memory_from_a_sort() {
    assert_within(0.12, Prediction::memory_spill, "pandas-scores", "base");
}

#[test]
fn rdd_collections_spill_only_where_they_did() {
    assert_within(0.02, Prediction::memory_spill, "rdd-sort", "base");
    assert_within(0.0, Prediction::memory_spill, "rdd-join", "base");
    assert_within(0.0, Prediction::memory_spill, "classify", "base");
}

#[test]
fn two_caches_that_evict_each_other_keep_what_they_did() {
    assert_within(0.01, Prediction::cached, "two-caches", "base");
    assert_within(0.01, Prediction::cached, "dataframe-caches", "base");
}
