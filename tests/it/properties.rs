//! What holds for any scenario. `SPILLCAST_CASES` sets how many seeded ones are tried.

use std::fmt::Write;

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use spillcast::{
    Bytes, Error,
    engine::{WhatIf, estimate, record},
    outcome::{Estimate, Recording, TaskEnd, Verdict},
    scenario::Scenario,
};

use crate::common::project_file;

struct Dice(ChaCha8Rng);

impl Dice {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.random_range(0..choices.len())]
    }

    /// One of the lines, or as often none.
    fn maybe<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        if self.0.random() { self.pick(choices) } else { "" }
    }

    fn lines(&mut self, groups: &[&[&str]]) -> String {
        groups.iter().map(|group| format!("{}\n", self.maybe(group))).collect()
    }

    fn settings(&mut self) -> String {
        self.lines(&[
            &["version = '2.4'", "version = '3.5'", "version = '2.4'\nmemory.useLegacyMode = true"],
            &["executor.memory = '600m'", "executor.memory = '2g'", "executor.memory = '6g'"],
            &["executor.cores = 2", "executor.cores = 7"],
            &["executor.instances = 1", "executor.instances = 5", "dynamicAllocation.enabled = true"],
            &["memory.fraction = 0.05", "memory.fraction = 1"],
            &["memory.storageFraction = 0", "memory.storageFraction = 0.99"],
            &["", "memory.offHeap.enabled = true\nmemory.offHeap.size = '200m'"],
            &["sql.shuffle.partitions = 1", "sql.shuffle.partitions = 9", "sql.shuffle.partitions = 230"],
            &["sql.adaptive.enabled = false", "sql.adaptive.skewJoin.skewedPartitionThresholdInBytes = '1m'"],
            &["scheduler.mode = 'FAIR'", "locality.wait = '0s'", "shuffle.service.enabled = true"],
            &["shuffle.spill.numElementsForceSpillThreshold = 100000", "buffer.pageSize = '4m'"],
        ])
    }

    fn dataset(&mut self) -> String {
        let rows = self.pick(&["0", "1", "5000", "2e6", "2e7"]);
        let rest = self.lines(&[
            &["row_size = 0", "row_size = 8", "row_size = 333.3"],
            &["splits = 1", "splits = 13"],
            &["partitioning = 'range'", "partitioning = 'round-robin'", "partitions = 5"],
            &["records = 'objects'", "combine = true", "broadcast = true"],
            &["keys = 0", "keys = 1", "keys = 300\nskew.zipf = 1", "skew.hot_keys = [0.5, 0.5]", "skew.lognormal = 2"],
        ]);
        format!("rows = {rows}\n{rest}{}\n", self.cache())
    }

    fn cache(&mut self) -> String {
        let levels =
            ["MEMORY_ONLY", "MEMORY_ONLY_SER_2", "MEMORY_AND_DISK", "MEMORY_AND_DISK_SER_3", "OFF_HEAP", "DISK_ONLY"];
        if self.0.random() { format!("cache = '{}'", self.pick(&levels)) } else { String::new() }
    }

    /// An input and operators, over the datasets below `known`.
    fn pipeline(&mut self, known: usize) -> String {
        let mut text =
            format!("{} = 'd{}'\noperators = [", self.pick(&["scan", "read"]), self.0.random_range(0..known));
        for _ in 0..self.0.random_range(0..4) {
            let other = self.0.random_range(0..known);
            match self.pick(&["sort-merge-join", "shuffled-hash-join", "broadcast-join", "cogroup", "", "", "", "", ""])
            {
                "" => {
                    text += self.pick(&[
                        "'sort'",
                        "'window'",
                        "'hash-aggregate'",
                        "'object-aggregate'",
                        "'group'",
                        "'combine'",
                        "'sort-by-key'",
                        "{ map = { rows = 1e6 } }",
                        "{ hash-aggregate = { keys = 1e6 } }",
                        "{ window = { keys = 20 } }",
                    ])
                }
                "cogroup" => write!(text, "{{ cogroup = {{ with = 'd{other}' }} }}").unwrap(),
                join => {
                    write!(text, "{{ {join} = {{ with = 'd{other}', key = '{}' }} }}", self.pick(&["long", "bytes"]))
                        .unwrap()
                }
            }
            text += ", ";
        }
        text + "]\n"
    }

    fn scenario(&mut self) -> String {
        let losses =
            ["losses = [{ at = '1s' }, { at = '9s', executors = 2 }]", "losses = [{ at = '20s', executors = 9 }]"];
        let cluster = self.lines(&[&losses, &["", "local_disk = '1g'"]]);
        let mut text = format!("[spark]\n{}[cluster]\n{cluster}", self.settings());
        write!(text, "[data.d0]\n{}[data.d1]\n{}", self.dataset(), self.dataset()).unwrap();
        write!(text, "[data.d2]\n{}{}\n", self.pipeline(2), self.cache()).unwrap();
        let mut known = 3;
        for _ in 0..self.0.random_range(1..4) {
            let job = self.lines(&[
                &["repeat = 2"],
                &["after = []"],
                &["pool = 'other'"],
                &["unpersist = 'd0'", "unpersist = 'd2'"],
            ]);
            write!(text, "[[job]]\n{job}").unwrap();
            for _ in 0..self.0.random_range(1..3) {
                let extra =
                    self.maybe(&["user_memory = '200m'", "python_memory = '300m'", "only_first = 2", "total_time = 0"]);
                write!(text, "[[job.stage]]\n{}{extra}\n", self.pipeline(known)).unwrap();
                if self.0.random() {
                    writeln!(text, "write = 'd{known}'").unwrap();
                    known += 1;
                }
            }
        }
        text
    }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("SPILLCAST_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

/// Shows the scenario if a test of it panics.
struct Case(u64, String);

impl Drop for Case {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("seed {}:\n{}", self.0, self.1.replace("\n\n", "\n").replace("\n\n", "\n"));
        }
    }
}

fn check_invariants(result: &Estimate, recording: &Recording) {
    let (totals, layout) = (&result.totals, &result.layout);
    for sample in &recording.timeline {
        assert!(
            sample.storage <= sample.storage_pool && sample.execution + sample.storage_pool <= layout.unified,
            "{sample:?}"
        );
        assert!(sample.off_heap_storage <= sample.off_heap_storage_pool, "{sample:?}");
        assert!(sample.off_heap_execution + sample.off_heap_storage_pool <= layout.off_heap, "{sample:?}");
        assert!(sample.tasks <= layout.slots, "{sample:?}");
        assert!(sample.tasks > 0 || (sample.execution + sample.off_heap_execution).is_zero(), "a leak: {sample:?}");
    }
    assert_eq!(recording.tasks.len() as u64, totals.tasks);
    assert_eq!(
        recording.tasks.iter().filter(|task| matches!(task.end, TaskEnd::Failed(_))).count() as u64,
        totals.failed_tasks
    );
    assert_eq!(recording.tasks.iter().map(|task| task.memory_spill).sum::<Bytes>(), totals.memory_bytes_spilled);
    assert_eq!(recording.spills.iter().map(|spill| spill.memory).sum::<Bytes>(), totals.memory_bytes_spilled);
    assert_eq!(recording.spills.iter().map(|spill| spill.disk).sum::<Bytes>(), totals.disk_bytes_spilled);
    assert_eq!(
        recording.evictions.iter().filter(|eviction| eviction.partition.is_some()).count() as u64,
        totals.evicted_blocks
    );
    assert!(totals.cached_memory_bytes <= (layout.unified + layout.off_heap) * totals.peak_executors);
    assert_eq!(totals.outcome == Verdict::Failed, result.failures.iter().any(|failure| failure.fatal));
    // A stage that makes up for lost map output may be outlived by its readers.
    let may_kill = totals.outcome == Verdict::Failed || totals.lost_executors > 0;
    assert!(may_kill || recording.tasks.iter().all(|task| task.end != TaskEnd::Killed));
}

#[test]
fn every_run_ends_conserves_bytes_and_repeats_under_its_seed() {
    let (mut spilled, mut evicted, mut failed, mut waited) = (0, 0, 0, 0);
    for seed in seeds(180) {
        let case = Case(seed, Dice(ChaCha8Rng::seed_from_u64(seed)).scenario());
        let scenario = Scenario::parse("random.toml", &case.1).unwrap();
        let what_if = WhatIf { seed, replicas: Some(2), ..WhatIf::default() };
        let (result, recording) = record(&scenario, &what_if, None).unwrap();
        check_invariants(&result, &recording);
        let again = estimate(&scenario, &what_if).unwrap();
        assert_eq!(serde_json::to_string(&again).unwrap(), serde_json::to_string(&result).unwrap());
        spilled += u32::from(!recording.spills.is_empty());
        evicted += u32::from(!recording.evictions.is_empty());
        failed += u32::from(result.totals.failed_tasks > 0);
        waited += u32::from(!result.totals.wait_time.is_zero());
    }
    assert!([spilled, evicted, failed, waited].iter().all(|cases| *cases > 2), "{spilled} {evicted} {failed} {waited}");
}

#[test]
fn a_mangled_scenario_is_answered_or_refused() {
    let samples = ["skewed-join", "iterative-cache", "spot-losses", "hash-join-fails"];
    let samples = samples.map(|name| std::fs::read_to_string(project_file(&format!("scenarios/{name}.toml"))).unwrap());
    let values = [
        "0",
        "-1",
        "1e18",
        "1e400",
        "nan",
        "0.5",
        "''",
        "'é'",
        "[]",
        "{}",
        "true",
        "'7p'",
        "[[1]]",
        "1979-05-27",
        "'orders'",
    ];
    for seed in seeds(200) {
        let mut dice = Dice(ChaCha8Rng::seed_from_u64(seed));
        let sample = &samples[seed as usize % samples.len()];
        let mut lines: Vec<_> =
            sample.lines().filter(|line| !line.starts_with('#') && !line.is_empty()).map(str::to_owned).collect();
        for _ in 0..dice.0.random_range(1..3) {
            let (at, other) = (dice.0.random_range(0..lines.len()), dice.0.random_range(0..lines.len()));
            match lines[at].split_once('=').filter(|_| dice.0.random_bool(0.7)) {
                Some((key, _)) => lines[at] = format!("{key}= {}", dice.pick(&values)),
                None => lines.swap(at, other),
            }
        }
        let case = Case(seed, lines.join("\n"));
        let mut small = WhatIf { replicas: Some(1), most_events: Some(1_000_000), ..WhatIf::default() };
        small.scale.all = 0.01;
        let result = Scenario::parse("mangled.toml", &case.1).and_then(|scenario| estimate(&scenario, &small));
        assert!(matches!(result, Ok(_) | Err(Error::Input(_))), "{result:?}");
    }
}
