//! Side by side with `zstd` and with Spark's own classes. `spark/` holds the Java that drives those.

use std::{
    env, fs,
    hint::black_box,
    path::{Path, PathBuf},
    process::Command,
};

use spillcast::report::table::Table;

use crate::{
    inputs::{Inputs, project_file},
    measure::{command, output, seconds},
    trace::{Player, Trace},
};

/// A thousand points.
pub const SWEEP: &str =
    "sweep INPUT --json --vary spark.memory.fraction=0.3..0.78:0.02 --vary spark.executor.memory=9g..48g:1g";

pub fn compare(inputs: &Inputs) -> Table {
    let log = inputs.real_log();
    let ours = |arguments, threads| {
        seconds(&|| drop(output(command(inputs, arguments, &log).env("RAYON_NUM_THREADS", threads))))
    };
    let mut table = Table::new(["ours", "seconds", "theirs", "seconds", "theirs / ours"]);
    let mut row = |what: &str, ours: f64, peer: &str, theirs: f64| {
        table.row([what, &format!("{ours:.3}"), peer, &format!("{theirs:.3}"), &format!("{:.2}", theirs / ours)]);
    };
    let (read, sweep) = (ours("inspect INPUT", "2"), ours(SWEEP, "2"));
    row("1,000-point sweep on two threads", sweep, "the same on one", ours(SWEEP, "1"));
    if Command::new("zstd").arg("--version").output().is_ok() {
        row("inspect", read, "zstd -t", seconds(&|| drop(output(Command::new("zstd").arg("-qt").arg(&log)))));
    }
    let Some(spark) = Spark::compile(inputs) else { return table };
    let rounds = output(spark.java("Replay").arg(&log).arg("8"));
    let warm = rounds.lines().filter_map(|line| line.parse().ok()).fold(f64::INFINITY, f64::min);
    row("inspect", read, "Spark's reader, warm", warm);

    output(spark.java("Recorder").arg(spark.sources.join("timing.csv")).arg(inputs.folder()));
    let path = inputs.folder().join("timing.csv");
    let report = output(spark.java("Timing").arg(&path));
    let rate: f64 = report.split("median: ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok()).unwrap();
    let text = fs::read_to_string(path).unwrap();
    let trace = Trace::parse(&text).unwrap();
    let replay = || {
        let mut player = Player::new(&trace);
        for call in &trace.calls {
            black_box(player.apply(call));
            player.manager.drain_evicted();
            player.spills.clear();
        }
    };
    row("two million manager calls", seconds(&replay), "Spark's classes, warm", trace.calls.len() as f64 / rate);
    table
}

pub struct Spark {
    sources: PathBuf,
    class_path: std::ffi::OsString,
}

impl Spark {
    pub fn compile(inputs: &Inputs) -> Option<Self> {
        let home = env::var_os("SPARK_HOME");
        if home.is_none() {
            eprintln!("Set SPARK_HOME to compare with Spark.");
        }
        let jars = PathBuf::from(home?).join("jars/*");
        let (sources, classes) = (project_file("tests/benchmark/spark"), inputs.folder().join("classes"));
        let class_path = env::join_paths([&classes, &sources, &jars]).unwrap();
        let mains = ["Replay", "Recorder", "Timing"].map(|name| sources.join(format!("{name}.java")));
        output(
            Command::new("javac")
                .args(["-nowarn", "-proc:none", "-cp"])
                .arg(&class_path)
                .arg("-d")
                .arg(classes)
                .args(mains),
        );
        Some(Self { sources, class_path })
    }

    /// The seconds of a whole JVM that reads the log once.
    pub fn cold_read(&self, log: &Path) -> f64 {
        seconds(&|| drop(output(self.java("Replay").arg(log).arg("1"))))
    }

    fn java(&self, main: &str) -> Command {
        let mut java = Command::new("java");
        java.envs([("SPARK_LOCAL_IP", "127.0.0.1"), ("SPARK_LOCAL_HOSTNAME", "localhost")]);
        java.args(["java.nio", "sun.nio.ch"].map(|package| format!("--add-opens=java.base/{package}=ALL-UNNAMED")));
        if main != "Replay" {
            java.args(["-XX:+UseSerialGC", "-Xms2g", "-Xmx2g"]);
        }
        java.arg("-cp").arg(&self.class_path).arg(main);
        java
    }
}
