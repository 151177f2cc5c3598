//! The four jobs that people wait for most, against Spark's reader loading one log in a fresh JVM.

use spillcast::report::table::Table;

use crate::{
    inputs::{Inputs, project_file},
    measure::{command, output, seconds},
    peers::{SWEEP, Spark},
};

pub fn compare(inputs: &Inputs) -> Table {
    let log = inputs.real_log();
    let cold = Spark::compile(inputs).map_or(f64::NAN, |spark| spark.cold_read(&log));
    let mut table = Table::new(["work", "seconds", "over Spark's cold reader"]);
    for (name, arguments, input) in [
        ("tune on the log", "tune INPUT", &log),
        ("a 1,000-point sweep of it", SWEEP, &log),
        ("report on skewed-join.toml", "report INPUT", &project_file("scenarios/skewed-join.toml")),
        ("tune on a sort of 50 TiB", "tune INPUT", &inputs.huge_sort()),
    ] {
        let ours = seconds(&|| drop(output(command(inputs, arguments, input).env("RAYON_NUM_THREADS", "2"))));
        table.row([name, &format!("{ours:.2}"), &format!("{:.2}", ours / cold)]);
    }
    table.row(["Spark's cold reader", &format!("{cold:.2}"), ""]);
    table
}
