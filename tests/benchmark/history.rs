//! A year of one job's daily logs: learning from them against reading them, and the memory that it takes.

use std::{fs, path::PathBuf};

use rayon::prelude::*;
use serde_json::Value;
use spillcast::{eventlog, files, history::History, report::table::Table};

use crate::{
    inputs::{Inputs, project_file},
    logs::Large,
    measure::{seconds, simulate},
};

const DAY: u64 = 86_400_000;

/// A folder with a run on each of so many days. The runs take turns.
fn daily(inputs: &Inputs, name: &str, runs: &[PathBuf], days: u64) -> PathBuf {
    let folder = inputs.folder().join(format!("{name}-{days}"));
    fs::create_dir_all(&folder).unwrap();
    let texts =
        runs.iter().map(|log| String::from_utf8(zstd::decode_all(fs::File::open(log).unwrap()).unwrap()).unwrap());
    let texts: Vec<_> = texts.collect();
    (0..days).into_par_iter().for_each(|day| {
        let text = &texts[day as usize % texts.len()];
        let start = text.lines().find(|line| line.contains("SparkListenerApplicationStart")).unwrap();
        let mut moved: Value = serde_json::from_str(start).unwrap();
        moved["Timestamp"] = (1_700_000_000_000 + day * DAY).into();
        let log = zstd::encode_all(text.replace(start, &moved.to_string()).as_bytes(), 1).unwrap();
        fs::write(folder.join(format!("app-{day:04}.zstd")), log).unwrap();
    });
    folder
}

pub fn year(inputs: &Inputs) -> Table {
    let mut table = Table::new(["365 logs of", "read", "learn", "ratio", "peak MB for 60", "for 365"]);
    let generated = vec![inputs.log(Large { tasks: 2_000, stages: 10, ..Large::default() })];
    let real = ["small", "medium", "base"].map(|run| project_file(&format!("tests/data/history/tpcds-q65-{run}.zstd")));
    for (name, runs) in [("tpcds-q65", real.to_vec()), ("2000-tasks", generated)] {
        let folders = [60, 365].map(|days| daily(inputs, name, &runs, days));
        let logs: Vec<_> = eventlog::find_logs(&folders[1]).unwrap().iter().map(files::locate).collect();
        // Both use every processor.
        let read = seconds(&|| logs.par_iter().for_each(|log| drop(eventlog::read_from(log).unwrap())));
        let learn = seconds(&|| assert_eq!(History::read(&logs, History::TRACKED).unwrap().added, logs.len()));
        let [fewer, all] = folders.map(|logs| simulate(inputs, "import INPUT -o year.toml --force", &logs).megabytes);
        let figures = [format!("{read:.2}"), format!("{learn:.2}"), format!("{:.2}", learn / read)];
        table.row([name.to_owned()].into_iter().chain(figures).chain([fewer, all].map(|size| format!("{size:.0}"))));
    }
    table
}
