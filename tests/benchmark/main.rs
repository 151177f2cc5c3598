//! `cargo bench [-- SECTION...]` times each command and the library calls behind it, on seeded inputs.
//!
//! `docs/performance.md` has the sections, what they need and their method.

mod history;
mod inputs;
#[path = "../it/logs.rs"]
mod logs;
mod measure;
mod peers;
mod python;
mod remote;
#[allow(dead_code, reason = "the tests use the rest of it")]
#[path = "../it/server.rs"]
mod server;
mod shortcuts;
#[path = "../it/takes.rs"]
mod takes;
#[allow(dead_code, reason = "the example uses the rest of it")]
#[path = "../../examples/trace/mod.rs"]
mod trace;
mod waits;

use std::path::Path;

use inputs::{Inputs, project_file};
use logs::Large;
use measure::{seconds, simulate};
use spillcast::{
    engine::{WhatIf, estimate},
    eventlog, infer,
    report::table::Table,
};
use takes::Take;

type Section = fn(&Inputs) -> Table;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let inputs = Inputs::new();
    let sections: &[(&str, Section)] = &[
        ("waits", waits::compare),
        ("commands", commands),
        ("scaling", scaling),
        ("what-if", what_if),
        ("shortcuts", shortcuts::compare),
        ("history", history::year),
        ("remote", remote::compare),
        ("python", python::compare),
        ("peers", peers::compare),
    ];
    for &(name, section) in sections {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n{name}\n{}", section(&inputs).to_text());
        }
    }
}

/// Each command and library call on a small input and on large ones.
fn commands(inputs: &Inputs) -> Table {
    let mut table = Table::new(["input", "call", "seconds", "peak MB"]);
    let small = Large { tasks: 2_000, stages: 10, ..Large::default() };
    let logs = [
        ("2,000 tasks", small),
        ("a million tasks", Large { tasks: 1_000_000, executors: 200, ..Large::default() }),
        ("20,000 stages", Large { tasks: 200_000, stages: 20_000, ..Large::default() }),
        ("plans of 20 MB", Large { stages: 10, plan_nodes: 20_000, ..small }),
        ("2,000 executors", Large { tasks: 200_000, executors: 2_000, ..Large::default() }),
    ];
    let command = |table: &mut Table, input: &str, path: &Path, call: &str| {
        let cost = simulate(inputs, call, path);
        table.row([
            input,
            &format!("simulate {}", call.split(" --vary").next().unwrap_or(call)),
            &format!("{:.3}", cost.seconds),
            &format!("{:.0}", cost.megabytes),
        ]);
    };
    for (name, large) in logs {
        let log = inputs.log(large);
        for call in ["inspect INPUT", "import INPUT -o out.toml --force", "INPUT --json", "INPUT"] {
            command(&mut table, name, &log, call);
        }
        let observed = eventlog::read(&log).unwrap();
        let scenario = infer::scenario(&observed).unwrap();
        let calls: [(&str, &dyn Fn()); 3] = [
            ("eventlog::read", &|| drop(eventlog::read(&log).unwrap())),
            ("infer::scenario", &|| drop(infer::scenario(&observed).unwrap())),
            ("engine::estimate", &|| drop(estimate(&scenario, &WhatIf::default()).unwrap())),
        ];
        calls.into_iter().for_each(|(call, work)| table.row([name, call, &format!("{:.4}", seconds(work)), ""]));
    }
    for call in ["layout INPUT", "sweep INPUT", "tune INPUT", "report INPUT"] {
        command(&mut table, "2,000 tasks", &inputs.log(small), call);
    }
    let join = project_file("scenarios/skewed-join.toml");
    for call in ["INPUT", peers::SWEEP, "tune INPUT", "report INPUT", "compare INPUT INPUT"] {
        command(&mut table, "skewed-join.toml", &join, call);
    }
    command(&mut table, "a million blocks evicted", &inputs.blocks(1_000_000, 100), "INPUT --json");
    command(&mut table, "a task of 10,000 spills", &inputs.spills(10_000), "INPUT");
    command(&mut table, "1,000 logs", &inputs.fleet(1_000), "tune INPUT");
    table
}

/// Time and memory from input to prediction, when one thing grows tenfold.
fn scaling(inputs: &Inputs) -> Table {
    let mut table = Table::new(["ten times the", "seconds", "then", "ratio", "peak MB", "then", "ratio"]);
    let usual = Large::default();
    let cases: [(&str, &dyn Fn(u32) -> std::path::PathBuf); 10] = [
        ("tasks", &|times| inputs.log(Large { tasks: 100_000 * u64::from(times), executors: 200, ..usual })),
        ("stages", &|times| inputs.log(Large { tasks: 20_000 * u64::from(times), stages: 2_000 * times, ..usual })),
        ("executors", &|times| inputs.log(Large { tasks: 200_000, executors: 200 * times, ..usual })),
        ("executors and tasks", &|times| {
            inputs.log(Large { tasks: 20_000 * u64::from(times), executors: 200 * times, ..usual })
        }),
        ("executors and sorting tasks", &|times| inputs.sort(200 * times)),
        ("executors, blocks and losses", &|times| inputs.losses(50 * times)),
        ("jobs at once", &|times| inputs.fair_jobs(2_000 * times)),
        ("blocks", &|times| inputs.blocks(100_000 * times, 10)),
        ("executors and blocks", &|times| inputs.blocks(100_000 * times, 10 * times)),
        ("spills", &|times| inputs.spills(10_000 * times)),
    ];
    for (name, input) in cases {
        let [before, after] = [1, 10].map(|times| simulate(inputs, "INPUT --json --replicas 1", &input(times)));
        let triple =
            |before: f64, after: f64| [format!("{before:.3}"), format!("{after:.3}"), format!("{:.1}", after / before)];
        table.row(
            [name.to_owned()]
                .into_iter()
                .chain(triple(before.seconds, after.seconds))
                .chain(triple(before.megabytes, after.megabytes)),
        );
    }
    table
}

/// One point of a sweep against the time that real Spark took, over the runs of each recorded job.
fn what_if(_: &Inputs) -> Table {
    let mut table = Table::new(["job", "real seconds", "microseconds", "ratio"]);
    let mut ratios = Vec::new();
    for takes in Take::all().chunk_by(|a, b| a.job == b.job) {
        let scenario = takes::scenario(&takes[0].job);
        let what_ifs: Vec<_> = takes.iter().map(Take::what_if).collect();
        let model = seconds(&|| what_ifs.iter().for_each(|what_if| drop(estimate(&scenario, what_if).unwrap())));
        let real: f64 = takes.iter().map(|take| take.duration_seconds).sum();
        let runs = takes.len() as f64;
        table.row([
            &takes[0].job,
            &format!("{:.1}", real / runs),
            &format!("{:.0}", model / runs * 1e6),
            &format!("{:.0}", real / model),
        ]);
        ratios.push(real / model);
    }
    ratios.sort_by(f64::total_cmp);
    let median = ratios[(ratios.len() - 1) / 2].midpoint(ratios[ratios.len() / 2]);
    table.row(["median", "", "", &format!("{median:.0}")]);
    table
}
