//! Calls through the Python module against the same through the library.

use std::{env, process::Command};

use spillcast::{
    engine::WhatIf,
    infer,
    report::table::Table,
    settings::Conf,
    study::{self, Detail, Forecast, TuneOptions},
};

use crate::{
    inputs::{Inputs, project_file},
    logs::Large,
    measure::{output, seconds},
};

/// `SPILLCAST_PYTHON` is an interpreter that has a release build of the wheel.
pub fn compare(inputs: &Inputs) -> Table {
    let mut table = Table::new(["input", "call", "library ms", "Python ms", "ratio"]);
    let Some(python) = env::var_os("SPILLCAST_PYTHON") else {
        eprintln!("Set SPILLCAST_PYTHON to time the module.");
        return table;
    };
    let cases = [
        ("TPC-H Q9", project_file("tests/data/infer/tpch-q9-starved.zstd"), "1g"),
        ("2,000 tasks", inputs.log(Large { tasks: 2_000, stages: 10, ..Large::default() }), "8g"),
        ("skewed-join.toml", project_file("scenarios/skewed-join.toml"), "8g"),
    ];
    for (name, input, heap) in cases {
        let job = infer::load(&input).unwrap();
        let what_if = WhatIf { conf: Conf::from_iter([("spark.executor.memory", heap)]), ..WhatIf::default() };
        let calls: [(&str, &dyn Fn()); 3] = [
            ("load", &|| drop(infer::load(&input).unwrap())),
            ("simulate", &|| drop(Forecast::new(job.clone(), what_if.clone(), Detail::Totals).unwrap())),
            ("tune", &|| drop(study::tune(&job, &WhatIf::default(), &TuneOptions::default(), &|| ()).unwrap())),
        ];
        let printed = output(Command::new(&python).arg(project_file("tests/benchmark/calls.py")).arg(&input).arg(heap));
        for ((call, work), line) in calls.into_iter().zip(printed.lines()) {
            let (library, module) = (seconds(work), line.parse::<f64>().unwrap());
            let figures = [library * 1e3, module * 1e3, module / library].map(|figure| format!("{figure:.2}"));
            table.row([name.to_owned(), call.to_owned()].into_iter().chain(figures));
        }
    }
    table
}
