//! Large stages are not simulated task by task and page by page. They must come out as if they were.

use spillcast::{
    Bytes, Time,
    engine::{WhatIf, estimate, record},
    outcome::{Estimate, FailureKind, Verdict},
    scenario::Scenario,
    study::{self, Axis},
};

use crate::engine::what_if;

const CLUSTER: &str = "executor.instances=8 executor.cores=4 sql.shuffle.partitions=1500 sql.adaptive.enabled=false";

fn job(cluster: &str, data: &str, operators: &str) -> Scenario {
    let data = format!("data.rows = {{ size = '1t', {data} }}");
    let text = format!("cluster = {{ {cluster} }}\n{data}\nstage = [{{ read = 'rows', operators = [{operators}] }}]");
    Scenario::parse("large.toml", &text).unwrap()
}

fn one_run(settings: &str) -> WhatIf {
    WhatIf { replicas: Some(1), ..what_if(&format!("{CLUSTER} {settings}")) }
}

/// With the shortcuts, and without.
fn both(job: &Scenario, settings: &str) -> [Estimate; 2] {
    [false, true].map(|every_event| estimate(job, &WhatIf { every_event, ..one_run(settings) }).unwrap())
}

#[test]
fn a_large_job_takes_far_fewer_events_for_nearly_the_same_figures() {
    let growing = "executor.instances=2 dynamicAllocation.enabled=true dynamicAllocation.maxExecutors=8";
    for (cluster, data, operators, settings) in [
        ("", "", "'sort'", ""),
        ("", "keys = 30000", "'sort'", ""),
        ("", "keys = 1e8, skew = { hot_keys = ['0.5%', '0.1%'] }", "'sort'", ""),
        ("", "keys = 8e9", "{ hash-aggregate = { keys = 8e9 } }", ""),
        ("", "", "'sort'", growing),
        ("losses = [{ at = 300 }]", "", "'sort'", ""),
    ] {
        for heap in ["4g", "16g"] {
            let [short, full] = both(&job(cluster, data, operators), &format!("executor.memory={heap} {settings}"));
            let case = format!("{cluster} {data} {operators} {settings} in {heap}");
            assert!(short.range.events * 2 < full.range.events, "{case}");
            let (short, full) = (short.totals, full.totals);
            assert_eq!((short.outcome, short.lost_executors), (full.outcome, full.lost_executors), "{case}");
            for (ours, theirs, tolerance) in [
                (short.tasks, full.tasks, if cluster.is_empty() { 0.0 } else { 0.01 }),
                (short.duration.0, full.duration.0, 0.03),
                (short.memory_bytes_spilled.0, full.memory_bytes_spilled.0, 0.05),
                (short.peak_heap_bytes.0, full.peak_heap_bytes.0, 0.15),
            ] {
                assert!(ours.abs_diff(theirs) as f64 <= theirs as f64 * tolerance, "{case}: {ours} for {theirs}");
            }
        }
    }
}

#[test]
fn no_failure_hides_among_the_tasks_that_are_passed_over() {
    let list = "{ object-aggregate = { keys = 1e8, value_size = 4000 } }";
    for (job, kind) in [
        (job("", "keys = 1e8, skew = { hot_keys = ['0.03%'] }", list), FailureKind::RowTooLarge),
        (job("local_disk = '30g'", "", "'sort'"), FailureKind::NoSpaceLeft),
    ] {
        let [short, full] = both(&job, "executor.memory=8g");
        assert_eq!([short.totals.outcome, full.totals.outcome], [Verdict::Failed; 2]);
        assert_eq!([short.failures[0].kind, full.failures[0].kind], [kind; 2]);
    }
}

#[test]
fn a_recording_has_every_task_and_spill_and_a_whole_timeline() {
    let (run, recording) = record(&job("", "keys = 30000", "'sort'"), &one_run("executor.memory=4g"), None).unwrap();
    let mut tasks: Vec<_> = recording.tasks.iter().map(|task| (task.stage, task.index)).collect();
    tasks.sort_unstable();
    tasks.dedup();
    assert_eq!([tasks.len(), recording.tasks.len()], [run.totals.tasks as usize; 2]);
    assert_eq!(recording.tasks.iter().map(|task| task.memory_spill).sum::<Bytes>(), run.totals.memory_bytes_spilled);
    assert_eq!(recording.spills.iter().map(|spill| spill.memory).sum::<Bytes>(), run.totals.memory_bytes_spilled);

    let mut changes: Vec<_> = (recording.tasks.iter())
        .flat_map(|task| [(task.executor, task.launch, 1), (task.executor, task.finish, -1)])
        .collect();
    changes.sort_unstable();
    let at_once = changes.iter().scan(0, |running, (.., change)| {
        *running += change;
        Some(*running)
    });
    assert_eq!(at_once.max(), Some(4));

    let samples: Vec<Time> = recording.timeline.iter().filter(|it| it.executor == 0).map(|it| it.at).collect();
    assert!(samples.len() >= 499 && samples.windows(2).all(|pair| pair[1] - pair[0] == recording.step));
}

/// Among these points some spill, some have smaller pages, and some come to one run.
#[test]
fn each_point_of_a_sweep_over_the_fractions_is_the_single_run() {
    let axes =
        ["spark.memory.fraction=0.1..0.8:0.1", "spark.executor.memory=6g,24g", "spark.memory.storageFraction=0.1,0.8"];
    let axes: Vec<Axis> = axes.iter().map(|axis| axis.parse().unwrap()).collect();
    for data in ["", "splits = 200, cache = { level = 'MEMORY_AND_DISK', size = '40g' }"] {
        let (job, asked) = (job("", data, "'sort'"), what_if(CLUSTER));
        for point in study::sweep(&job, &asked, &axes, &|| ()).unwrap().points {
            let mut alone = asked.clone();
            alone.conf.merge(&point.conf.clone().into_iter().collect());
            assert_eq!(point.run.unwrap().totals, estimate(&job, &alone).unwrap().totals, "{:?}", point.conf);
        }
    }
}
