//! Where a real run will lie, and the chances near a threshold.

use spillcast::{
    Bytes,
    engine::{WhatIf, estimate},
    infer,
    outcome::Estimate,
    scenario::Scenario,
};

use crate::{common::project_file, engine::what_if};

/// One task that sorts five million rows of this size in 1,049 MiB. Rows of 160 bytes fit, and rows of 200 do not.
fn sort_of(row_size: &str, more: &str) -> Estimate {
    let job = format!(
        "data.rows = {{ rows = 5e6, row_size = 96, partitions = 1 }}\n{more}
         stage = [{{ read = 'rows', operators = [{{ map = {{ row_size = {row_size} }} }}, 'sort'] }}]"
    );
    let settings = what_if("executor.instances=1 executor.cores=4 executor.memory=2g");
    estimate(&Scenario::parse("test.toml", &job).unwrap(), &settings).unwrap()
}

fn recorded_sort(what_if: &WhatIf) -> Estimate {
    estimate(&infer::load(project_file("tests/data/infer/sort-roomy.zstd")).unwrap(), what_if).unwrap()
}

#[test]
fn a_size_whose_bounds_span_a_step_gives_a_chance_and_a_range_over_both_sides() {
    let (exact, bounded) = (sort_of("120", ""), sort_of("{ min = 100, likely = 120, max = 300 }", ""));
    assert_eq!((exact.range.spill_chance, exact.range.memory_bytes_spilled.max), (0.0, Bytes::ZERO));
    assert_eq!(
        (bounded.totals.memory_bytes_spilled, bounded.range.memory_bytes_spilled.min),
        (Bytes::ZERO, Bytes::ZERO)
    );
    assert_eq!(bounded.range.memory_bytes_spilled.max, sort_of("300", "").totals.memory_bytes_spilled);
    assert!(0.0 < bounded.range.spill_chance && bounded.range.spill_chance < 0.5, "{:?}", bounded.range);
}

#[test]
fn a_scenario_can_state_how_far_it_may_be_off() {
    let doubted = sort_of("300", "uncertainty.spill = '25%'");
    let (likely, range) = (doubted.totals.memory_bytes_spilled, doubted.range.memory_bytes_spilled);
    assert!(range.min.0.abs_diff(likely.times(0.8).0) < 2 && range.max == likely.times(1.25), "{likely} {range:?}");
    assert_eq!(doubted.range.spill_chance, 1.0);
}

#[test]
fn bounds_that_do_not_hold_the_likely_size_are_refused() {
    let job = "data.a.size = '1g'\nstage = [{ scan = 'a', operators = [{ window.group_rows = { min = 9, likely = 5, max = 20 } }] }]";
    let error = Scenario::parse("test.toml", job).unwrap_err().to_string();
    assert!(error.contains("the bounds of group_rows do not hold its likely value"), "{error}");
}

#[test]
fn the_time_gets_less_sure_with_the_distance_from_the_logged_cluster() {
    let doubts = [2, 8, 64].map(|executors| {
        let result = recorded_sort(&what_if(&format!("executor.instances={executors}")));
        result.range.duration.max.as_secs() / result.totals.duration.as_secs()
    });
    assert!(1.2 <= doubts[0] && doubts[0] < doubts[1] && doubts[1] < doubts[2], "{doubts:?}");
}

#[test]
fn leaving_the_range_out_changes_no_total() {
    let starved = what_if("executor.memory=700m");
    let (whole, likely) = (recorded_sort(&starved), recorded_sort(&WhatIf { likely_only: true, ..starved.clone() }));
    assert_eq!(whole.totals, likely.totals);
    assert!(whole.range.memory_bytes_spilled.max > likely.range.memory_bytes_spilled.max);
}
