//! What the engine's shortcuts in large stages save, and how far they move the results.

use spillcast::{
    engine::{WhatIf, estimate},
    infer,
    outcome::Totals,
    report::table::Table,
    settings::Conf,
};

use crate::{
    inputs::{Inputs, project_file},
    measure::seconds,
};

pub fn compare(inputs: &Inputs) -> Table {
    let mut table = Table::new(["job", "heap", "times as fast", "duration", "spill", "peak heap"]);
    for (name, input, heaps) in [
        ("the log", inputs.real_log(), ["10g", "16g", "40g"]),
        ("skewed-join.toml", project_file("scenarios/skewed-join.toml"), ["6g", "16g", "32g"]),
        ("a sort of 50 TiB", inputs.huge_sort(), ["6g", "16g", "32g"]),
    ] {
        let job = infer::load(&input).unwrap();
        for heap in heaps {
            let conf = Conf::from_iter([("spark.executor.memory", heap)]);
            let usual = WhatIf { conf, replicas: Some(1), likely_only: true, ..WhatIf::default() };
            let [(fast, short), (slow, full)] = [usual.clone(), WhatIf { every_event: true, ..usual }].map(|what_if| {
                let run = || estimate(&job, &what_if).unwrap().totals;
                (seconds(&|| _ = run()), run())
            });
            let moved = |figure: fn(&Totals) -> u64| {
                format!("{:+.1}%", (figure(&short) as f64 - figure(&full) as f64) / figure(&full).max(1) as f64 * 100.0)
            };
            table.row([
                name,
                heap,
                &format!("{:.1}", slow / fast),
                &moved(|totals| totals.duration.0),
                &moved(|totals| totals.memory_bytes_spilled.0),
                &moved(|totals| totals.peak_heap_bytes.0),
            ]);
        }
    }
    table
}
