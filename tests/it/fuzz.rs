//! Seeded damage to the text that our own parsers read. Each result must be an answer or a complaint about the
//! input. `SPILLCAST_MUTATIONS` sets how many mutants each sample gets.

use std::panic::{AssertUnwindSafe, catch_unwind};

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use spillcast::{
    Bytes, Error, Result, Time,
    engine::{WhatIf, estimate},
    eventlog, infer,
    layout::{self, flink},
    scenario::Scenario,
    sources,
    study::Axis,
};

use crate::common::{Sandbox, project_file};

const PIECES: [&str; 26] = [
    "", "\"", "'", "\\", "\\\n", "\n", "\n  ", " ", "$", "${", "$(", "<<E", "#", ":", "=", "-", ".", ",", "[", "{",
    "}", "é", "\u{1b}", "*a", "&a ", "\\u",
];
const NUMBERS: [&str; 9] = ["0", "1", "-1", "0.001", "7", "99999", "2147483647", "9223372036854775807", "1e300"];

/// Replaces a number, or else a few characters.
fn mutate(text: &mut String, numbers_only: bool, random: &mut ChaCha8Rng) {
    let at = text.floor_char_boundary(random.random_range(0..=text.len()));
    match text[at..].find(|c: char| c.is_ascii_digit()).filter(|_| numbers_only || random.random()) {
        Some(offset) => {
            let is_other = |c: char| !c.is_ascii_digit();
            let start = text[..at + offset].trim_end_matches(|c| !is_other(c)).len();
            let end = text[start..].find(is_other).map_or(text.len(), |length| start + length);
            text.replace_range(start..end, NUMBERS[random.random_range(0..NUMBERS.len())]);
        }
        None => {
            let end = text.ceil_char_boundary((at + random.random_range(0..4)).min(text.len()));
            text.replace_range(at..end, PIECES[random.random_range(0..PIECES.len())]);
        }
    }
}

/// Damages a sample in up to `most` places at a time.
fn survives(sample: &str, most: u32, numbers_only: bool, read: impl Fn(&str) -> Result<()>) {
    read(sample).unwrap();
    let rounds = std::env::var("SPILLCAST_MUTATIONS").map_or(40, |rounds| rounds.parse().unwrap());
    for seed in 0..rounds {
        let (mut text, mut random) = (sample.to_owned(), ChaCha8Rng::seed_from_u64(seed));
        (0..random.random_range(1..=most)).for_each(|_| mutate(&mut text, numbers_only, &mut random));
        let result = catch_unwind(AssertUnwindSafe(|| read(&text)));
        assert!(matches!(result, Ok(Ok(()) | Err(Error::Input(_)))), "seed {seed}: {text:.900}");
    }
}

fn briefly(scenario: &Scenario, what_if: WhatIf) -> Result<()> {
    estimate(scenario, &WhatIf { replicas: Some(1), most_events: Some(200_000), ..what_if }).map(drop)
}

#[test]
fn sizes_times_and_ranges_survive() {
    survives("1.5 GiB", 3, false, |text| text.parse::<Bytes>().map(drop).map_err(Error::input));
    survives("1.5 min", 3, false, |text| text.parse::<Time>().map(drop).map_err(Error::input));
    for (key, range) in
        [("spark.executor.memory", "1g..8g:512m"), ("scale", "0.5..4:x2"), ("spark.executor.cores", "1..4")]
    {
        survives(range, 3, false, |text| Axis::new(key, text).map(drop));
    }
}

#[test]
fn spark_settings_in_every_form_survive_to_the_engine() {
    let sandbox = Sandbox::new();
    let job = "data.t = { size = '2g', cache = true }\nstage = [{ read = 't', operators = ['window', 'group'] }]";
    let job = Scenario::parse("job.toml", job).unwrap();
    for sample in [
        "M=${M:-4g}\nspark-submit --master 'local[2,4]' --driver-memory \"$M\" \\\n --driver-java-options '-Xms1g -Xmn256m' a.jar",
        "spark.executor.memory 2g\nspark.executor.cores=4\nspark.task.cpus: 1\nspark.memory.fraction 0.6\n\
         spark.buffer.pageSize 2m\nspark.shuffle.sort.initialBufferSize 4096\nspark.executor.memoryOverheadFactor 0.1\n\
         spark.storage.unrollMemoryGrowthFactor 1.5\nspark.storage.unrollMemoryThreshold 1048576\n\
         spark.sql.adaptive.advisoryPartitionSizeInBytes 64m\nspark.sql.files.openCostInBytes 4m\nspark.locality.wait 3s\n\
         spark.dynamicAllocation.enabled true\nspark.dynamicAllocation.maxExecutors 9\nspark.task.maxFailures 4\n",
        r#"[{"Classification": "spark-defaults", "Properties": {"spark.executor.memory": "4g", "spark.executor.cores": "2"}}]"#,
        "kind: SparkApplication\nspec:\n  type: Python\n  sparkVersion: 3.5.1\n  executor:\n    memory: 512m\n    cores: 2\n",
    ] {
        survives(sample, 3, false, |text| {
            let conf = sources::read(&sandbox.write("settings", text).path("settings"))?;
            conf.check()?;
            layout::explain(&conf)?;
            briefly(&job, WhatIf { conf, ..WhatIf::default() })
        });
    }
}

#[test]
fn flinks_files_survive() {
    use flink::Process::{JobManager, TaskManager};
    let sandbox = Sandbox::new();
    let nested = "taskmanager:\n  numberOfTaskSlots: 2\n  memory:\n    process.size: 1728m\n    managed:\n      fraction: 0.4\n    \
                  network.max: 1gb\nenv.java.opts.all: \"-Xmx1g\"\n";
    for (version, process, file, sample) in [
        (
            "1.9",
            JobManager,
            "flink-conf.yaml",
            "jobmanager.heap.size: 1024m\nenv.java.opts: \"-Xmx2g -Xms1g\" # more\n",
        ),
        (
            "1.20",
            JobManager,
            "flink-conf.yaml",
            "jobmanager.memory.flink.size: 1g\njobmanager.memory.jvm-overhead.fraction: 0.1\n",
        ),
        ("2.3", TaskManager, "config.yaml", nested),
    ] {
        let target = flink::Target::new(version.parse().unwrap(), process);
        survives(sample, 3, false, |text| {
            flink::explain(&flink::Conf::load(&sandbox.write(file, text).path(file), &target)?, &target).map(drop)
        });
    }
}

#[test]
fn a_log_with_absurd_figures_is_imported_or_refused() {
    let sandbox = Sandbox::new();
    for name in ["skewed-join", "cache-then-sort"] {
        let packed = std::fs::read(project_file(&format!("tests/data/eventlog/{name}.zstd"))).unwrap();
        let sample = String::from_utf8(zstd::decode_all(&packed[..]).unwrap()).unwrap();
        survives(&sample, 30, true, |text| {
            briefly(&infer::scenario(&eventlog::read(sandbox.write("log", text).path("log"))?)?, WhatIf::default())
        });
    }
}
