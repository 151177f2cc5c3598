//! What is fuzzed: each target's seeds, and the way from its input to a result. The seeded tests and the crate in
//! `fuzz/` both use this file.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde_json::Value;
use spillcast::{
    Bytes, Error, Result, Time,
    engine::WhatIf,
    eventlog::{self, inspection::Inspection},
    flink, infer,
    layout::{self, fit},
    report,
    scenario::Scenario,
    settings::{Conf, Process, SparkVersion, keys},
    sources,
    study::{Axis, Detail, Forecast},
};

/// One kind of input.
pub struct Target {
    /// Sound inputs, given the project's folder.
    pub seeds: fn(&Path) -> Vec<Vec<u8>>,
    /// Reads an input, which it may first save in the scratch folder.
    read: fn(&[u8], &Path) -> Result<()>,
}

pub const UNITS: Target = Target { seeds: unit_seeds, read: read_units };
pub const SETTINGS: Target = Target { seeds: settings_seeds, read: read_settings };
pub const FLINK: Target = Target { seeds: flink_seeds, read: read_flink };
pub const CODECS: Target = Target { seeds: packed_logs, read: read_log };
pub const EVENTS: Target = Target { seeds: plain_logs, read: import_log };
pub const SCENARIOS: Target = Target { seeds: scenario_seeds, read: read_scenario };

impl Target {
    /// Whether `input` is answered. Anything but an answer or a complaint about the input is a panic.
    pub fn answers(&self, input: &[u8]) -> bool {
        match (self.read)(input, tempfile::tempdir().unwrap().path()) {
            Ok(()) => true,
            Err(Error::Input(bad)) => {
                // The terminal's renderer cuts the line there.
                assert!(bad.place.as_ref().is_none_or(|place| place.text.get(place.span.clone()).is_some()), "{bad:?}");
                false
            }
            Err(other) => panic!("{other}"),
        }
    }
}

const PIECES: [&str; 26] = [
    "", "\"", "'", "\\", "\\\n", "\n", "\n  ", " ", "$", "${", "$(", "<<E", "#", ":", "=", "-", ".", ",", "[", "{",
    "}", "é", "\u{1b}", "*a", "&a ", "\\u",
];
const NUMBERS: [&str; 12] =
    ["0", "1", "2", "-1", "0.001", "7", "99999", "2147483647", "4294967296", "1e15", "9223372036854775807", "1e300"];

/// Damages `input` in a few places, more in a long one. Most damage is to numbers, which leaves the grammar whole.
pub fn damage(input: &[u8], seed: u64) -> Vec<u8> {
    let (mut bytes, mut random) = (input.to_vec(), ChaCha8Rng::seed_from_u64(seed));
    for _ in 0..random.random_range(1..=3 + input.len() / 10_000) {
        let at = random.random_range(0..=bytes.len());
        let (range, text) = match number_after(&bytes, at).filter(|_| random.random_ratio(3, 4)) {
            Some(number) => (number, NUMBERS[random.random_range(0..NUMBERS.len())]),
            None => (at..bytes.len().min(at + random.random_range(0..4)), PIECES[random.random_range(0..PIECES.len())]),
        };
        bytes.splice(range, text.bytes());
    }
    bytes
}

fn number_after(bytes: &[u8], at: usize) -> Option<std::ops::Range<usize>> {
    let digit = at + bytes[at..].iter().position(u8::is_ascii_digit)?;
    let before = bytes[..digit].iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let after = bytes[digit..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    Some(digit - before..digit + after)
}

fn saved(path: PathBuf, input: &[u8]) -> PathBuf {
    fs::write(&path, input).unwrap();
    path
}

fn files_in(folder: PathBuf, endings: &[&str]) -> Vec<Vec<u8>> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| endings.iter().any(|ending| path.extension().is_some_and(|own| own == *ending)));
    paths.sort();
    paths.iter().map(|path| fs::read(path).unwrap()).collect()
}

/// Simulates briefly, and words the result.
fn simulate(scenario: Scenario, conf: Conf) -> Result<()> {
    let what_if = WhatIf { conf, replicas: Some(1), most_events: Some(50_000), ..WhatIf::default() };
    let forecast = Forecast::new(scenario, what_if, Detail::Recorded(None))?;
    report::summary::text(&forecast).fit(60);
    report::summary::json(&forecast);
    Ok(())
}

fn unit_seeds(_: &Path) -> Vec<Vec<u8>> {
    let seeds = [
        "1.5 GiB",
        "1.5 min",
        "3.5.1-amzn-0",
        "spark.executor.memory=1g..8g:512m,12g",
        "spark.executor.cores=1..4",
        "spark.locality.wait=0..3s:500ms",
        "spark.master=yarn,local[2,4]",
        "spark.memory.offHeap.enabled=true,false",
        "data.orders.size=1g..1t",
        "scale=0.5..4:x2",
    ];
    seeds.map(Vec::from).into()
}

fn read_units(input: &[u8], _: &Path) -> Result<()> {
    let text = String::from_utf8_lossy(input);
    let shown = [
        text.parse::<Bytes>().map(|size| format!("{size} {}", size.spark_spelling())),
        text.parse::<Time>().map(|time| time.to_string()),
        text.parse::<SparkVersion>().map(|version| version.to_string()),
        text.parse::<flink::Version>().map(|version| version.to_string()),
    ];
    if shown.iter().any(Result::is_ok) { Ok(()) } else { Axis::grid_size(&[text.parse()?]).map(drop) }
}

fn settings_seeds(project: &Path) -> Vec<Vec<u8>> {
    let default =
        |key: &&spillcast::settings::Key| Some(format!("{} {}\n", key.name, key.default_in(SparkVersion::LATEST)?));
    let defaults: String = keys::ALL.iter().filter_map(default).collect();
    let forms = fs::read_to_string(project.join("tests/data/settings/forms.txt")).unwrap();
    forms.split("\n\n").chain([defaults.as_str()]).map(Vec::from).collect()
}

fn read_settings(input: &[u8], scratch: &Path) -> Result<()> {
    // A script can name a file to read, and the result should follow from the input alone.
    if String::from_utf8_lossy(input).contains("properties-file") {
        return Ok(());
    }
    let conf = sources::read(&saved(scratch.join("settings"), input))?;
    report::layout::text(&layout::explain(&conf)?).fit(60);
    let others = [
        layout::explain_process(&conf, Process::Driver).map(drop),
        fit::for_share(&conf, Bytes::gib(1)).map(drop),
        fit::for_node(&conf, fit::NodeSize { memory: Bytes::gib(64), cores: 4 }, None).map(drop),
    ];
    assert!(others.iter().all(|result| matches!(result, Ok(()) | Err(Error::Input(_)))));
    let job = "data.t = { size = '300m', partitions = 4, cache = true }\n\
               stage = [{ read = 't', operators = ['window', 'group'] }]";
    simulate(Scenario::parse("job.toml", job)?, conf)
}

/// The first line of an input names the release, the process and what starts it. The rest is the file.
fn flink_seeds(project: &Path) -> Vec<Vec<u8>> {
    let seed = |line: &str| {
        let case: Value = serde_json::from_str(line).unwrap();
        let [flink, process, path, file, text] =
            ["flink", "process", "path", "file", "text"].map(|field| case[field].as_str().unwrap());
        format!("{flink} {process} {path} {file}\n{text}").into_bytes()
    };
    fs::read_to_string(project.join("tests/data/flink/recorded.jsonl")).unwrap().lines().map(seed).collect()
}

fn read_flink(input: &[u8], scratch: &Path) -> Result<()> {
    let (head, file) = input.split_at(input.iter().position(|byte| *byte == b'\n').map_or(0, |end| end + 1));
    let head = String::from_utf8_lossy(head);
    let version = head.split(' ').next().unwrap_or_default().parse().map_err(Error::input)?;
    let process = if head.contains("job") { flink::Process::JobManager } else { flink::Process::TaskManager };
    let deploy = if head.contains("yarn") { flink::Deploy::Yarn } else { flink::Deploy::Standalone };
    let target = flink::Target { deploy, ..flink::Target::new(version, process) };
    let name = if head.contains("config") { "config.yaml" } else { "flink-conf.yaml" };

    let conf = flink::Conf::load(&saved(scratch.join(name), file), &target)?;
    report::layout::text(&flink::explain(&conf, &target)?.explanation).fit(60);
    let wanted =
        flink::Wanted { node_memory: Some(Bytes::gib(16)), node_cores: Some(4), slot_managed: Some(Bytes::gib(1)) };
    let others = [flink::migrate(&conf, &target), flink::fit(&conf, &target, wanted)];
    assert!(others.iter().all(|result| matches!(result, Ok(_) | Err(Error::Input(_)))));
    Ok(())
}

fn packed_logs(project: &Path) -> Vec<Vec<u8>> {
    files_in(project.join("tests/data/eventlog"), &["lz4", "lzf", "snappy", "zstd"])
}

fn read_log(input: &[u8], scratch: &Path) -> Result<()> {
    eventlog::read(saved(scratch.join("log"), input)).map(drop)
}

fn plain_logs(project: &Path) -> Vec<Vec<u8>> {
    let packed = ["eventlog", "infer"].map(|folder| files_in(project.join("tests/data").join(folder), &["zstd"]));
    packed.iter().flatten().map(|log| zstd::decode_all(&log[..]).unwrap()).collect()
}

fn import_log(input: &[u8], scratch: &Path) -> Result<()> {
    let observed = eventlog::read(saved(scratch.join("log"), input))?;
    report::inspect::text(&Inspection::new(&observed)).fit(60);
    simulate(infer::scenario(&observed)?, Conf::new())
}

fn scenario_seeds(project: &Path) -> Vec<Vec<u8>> {
    let import = |log: &str| infer::import(&eventlog::read(project.join("tests/data/infer").join(log)).unwrap());
    let imported = ["tpch-q9-starved.zstd", "rdd-iterate.zstd", "skew-split.zstd", "unions-roomy.zstd"];
    let written =
        ["scenarios", "tests/data", "tests/data/jobs"].map(|folder| files_in(project.join(folder), &["toml"]));
    written.into_iter().flatten().chain(imported.map(|log| import(log).unwrap().into_bytes())).collect()
}

fn read_scenario(input: &[u8], _: &Path) -> Result<()> {
    let scenario = Scenario::parse("job.toml", &String::from_utf8_lossy(input))?;
    Axis::defaults(&scenario, &WhatIf::default())?;
    simulate(scenario, Conf::new())
}
