//! Output that cannot be written ends cleanly.

use std::process::Stdio;

use crate::common::{Sandbox, project_file};

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Sandbox::new().command(&["schema"]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = Sandbox::new().command(&["schema"]).stdout(full).stderr(Stdio::piped()).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("No space left"));
}

#[test]
fn every_command_names_a_folder_that_cannot_be_made() {
    let (job, log) = (project_file("scenarios/off-heap.toml"), project_file("tests/data/eventlog/skewed-join.zstd"));
    let sandbox = Sandbox::new();
    sandbox.write("output", "a file");
    let commands: [&[&str]; 8] = [
        &[&job],
        // So large a grid would take minutes, were the folder not tried first.
        &["sweep", &job, "--vary", "spark.executor.instances=1..100000:1"],
        &["report", &job],
        &["report", &job, "-o", "output/plan.md"],
        &["tune", &log, "-o", "output/fleet"],
        &["import", &log, "-o", "output/job.toml"],
        &["init", "output/job.toml"],
        &["layout", "--out", "output/layout"],
    ];
    for args in commands {
        let output = sandbox.run(args);
        assert_eq!(output.status.code(), Some(1), "{args:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("cannot write output"), "{args:?}");
    }
}

#[test]
fn a_run_that_cannot_write_one_file_leaves_none() {
    let sandbox = Sandbox::new();
    sandbox.write("out/timeline.csv/in-the-way", "");
    let output = sandbox.run(&[&project_file("scenarios/off-heap.toml"), "--out", "out"]);
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(std::fs::read_dir(sandbox.path("out")).unwrap().count(), 1);
}
