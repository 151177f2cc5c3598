//! The forms that logs come in, whole and damaged.

use std::{
    fs,
    io::{Cursor, Write},
    process::Stdio,
};

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde_json::{Value, json};
use spillcast::{
    Error,
    eventlog::{self, inspection::Inspection},
    report,
};

use crate::{
    common::{Sandbox, project_file},
    logs::{Log, Task},
};

const JAVA_CODECS: [&str; 3] = ["lz4", "lzf", "snappy"];

/// 400 task ends in several blocks, written by Spark 4.3's own codec classes.
fn packed_by_spark(codec: &str) -> Vec<u8> {
    fs::read(project_file(&format!("tests/data/eventlog/400-tasks.{codec}"))).unwrap()
}

fn log_of(tasks: usize) -> String {
    Log::new("3.5.3", &[("spark.master", "yarn")]).run(0, json!({}), &vec![Task::new(); tasks]).end().text()
}

/// A log of six tasks, cut after the third. Read in the wrong order, its job never ends.
fn halves() -> (String, String) {
    let text = log_of(6);
    let (first, second) = text.split_at(text.match_indices("{\"Event\":\"SparkListenerTaskStart").nth(3).unwrap().0);
    (first.to_owned(), second.to_owned())
}

fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn zip(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn inspect(bytes: impl AsRef<[u8]>) -> Value {
    Sandbox::new().write("log", bytes).json(&["inspect", "log"])
}

#[track_caller]
fn assert_refused(bytes: impl AsRef<[u8]>, cause: &str) {
    let message = Sandbox::new().write("log", bytes).refusal(&["inspect", "log"]);
    assert!(message.contains(cause), "{message}");
}

#[test]
fn every_wrapping_gives_the_plain_logs_answer_whatever_its_name() {
    let (text, (first, second)) = (log_of(6), halves());
    let plain = inspect(&text);
    assert_eq!((&plain["task_ends"], &plain["outcome"]), (&json!(6), &json!("succeeded")));
    let forms = [
        [zstd(&first), zstd(&second)].concat(),
        [gzip(&first), gzip(&second)].concat(),
        gzip(zstd(&text)),
        zip(&[("app-1.zstd", &zstd(&text)), ("__MACOSX/._app-1.zstd", b"x"), ("notes.json", b"{}")]),
        zip(&[("v/events_2_a.zstd", &zstd(&second)), ("v/appstatus_a", b""), ("v/events_1_a.zstd", &zstd(&first))]),
        zip(&[("d/eventlog", second.as_bytes()), ("d/eventlog-2024-01-01--10-00.gz", &gzip(&first))]),
        format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
        text.trim_end().into(),
    ];
    for (number, form) in forms.iter().enumerate() {
        assert_eq!(inspect(form), plain, "form {number}");
    }
}

#[test]
fn the_block_streams_of_sparks_java_codecs_are_read_alone_and_joined() {
    assert!(packed_by_spark("lz4").starts_with(b"LZ4Block"));
    for codec in JAVA_CODECS {
        let run = inspect(packed_by_spark(codec));
        assert_eq!((&run["task_ends"], &run["failed_task_ends"]), (&json!(400), &json!(4)), "{codec}");
        // Only a reader that goes on into the second stream can tell.
        assert_refused(packed_by_spark(codec).repeat(2), "the same events twice");
    }
}

#[test]
fn standard_input_takes_a_stream_or_a_zip() {
    for bytes in [zstd(log_of(3)), zip(&[("app-1", log_of(3).as_bytes())])] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.command(&["inspect", "-", "--json"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&bytes).unwrap();
        let run: Value = serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        assert_eq!(run["task_ends"], 3);
    }
}

#[test]
fn a_running_applications_log_gives_its_whole_frames_and_a_warning() {
    let (first, second) = halves();
    let frames: Vec<u8> = first.split_inclusive('\n').flat_map(zstd).collect();
    let sandbox = Sandbox::new();
    sandbox.write("app.zstd.inprogress", [&frames, &zstd(second)[..50]].concat());
    let run = sandbox.json(&["inspect", "app.zstd.inprogress"]);
    assert_eq!(
        (&run["task_ends"], &run["complete"], &run["outcome"]),
        (&json!(3), &json!(false), &json!("unfinished"))
    );
    let warning = String::from_utf8(sandbox.run(&["inspect", "app.zstd.inprogress"]).stderr).unwrap();
    assert!(warning.contains("incomplete") && warning.contains("still running"), "{warning}");
}

#[test]
fn a_log_cut_off_in_any_codec_gives_what_it_holds() {
    for bytes in JAVA_CODECS.map(packed_by_spark).into_iter().chain([gzip(log_of(400)), log_of(400).into()]) {
        let run = inspect(&bytes[..bytes.len() - 60]);
        assert!((300..=400).contains(&run["task_ends"].as_u64().unwrap()), "{run}");
        assert!(run["warnings"][0].as_str().unwrap().contains("cut off"), "{run}");
    }
}

#[test]
fn rolling_parts_are_read_in_numeric_order() {
    let (sandbox, text) = (Sandbox::new(), log_of(6));
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        sandbox.write(&format!("eventlog_v2_a/events_{number}_a.zstd"), zstd(line));
    }
    sandbox.write("eventlog_v2_a/appstatus_a", "").write("eventlog_v2_a/.events_1_a.zstd.crc", "crc");
    assert_eq!(sandbox.json(&["inspect", "eventlog_v2_a"]), inspect(text));
}

#[test]
fn a_rolling_logs_newest_part_may_still_be_empty() {
    let sandbox = Sandbox::new();
    sandbox.write("v/events_1_a", halves().0).write("v/events_2_a", "").write("v/appstatus_a.inprogress", "");
    assert_eq!(sandbox.json(&["inspect", "v"])["task_ends"], 3);
}

#[test]
fn databricks_dated_parts_come_before_the_current_one() {
    let (sandbox, (first, second)) = (Sandbox::new(), halves());
    let (early, later) = first.split_at(first.find("{\"Event\":\"SparkListenerStageSubmitted").unwrap());
    sandbox.write("db/eventlog", second).write("db/eventlog-2021-06-15--15-00.gz", gzip(later));
    sandbox.write("db/eventlog-2021-06-14--23-00.gz", gzip(early)).write("db/eventlog-2021-06-14--23-00", early);
    assert_eq!(sandbox.json(&["inspect", "db"]), inspect(log_of(6)));
}

#[test]
fn a_zip_of_several_attempts_gives_the_last_and_one_of_several_applications_is_refused() {
    let (one, two) = (log_of(1), log_of(2));
    let run = inspect(zip(&[("application_1_0001_10", two.as_bytes()), ("application_1_0001_9", one.as_bytes())]));
    assert_eq!(run["task_ends"], 2);
    assert!(run["warnings"][0].as_str().unwrap().contains("2 attempts"));
    assert_refused(
        zip(&[("application_1_0001", one.as_bytes()), ("application_1_0002", two.as_bytes())]),
        "2 event logs",
    );
}

#[test]
fn a_folder_that_lacks_events_is_refused_with_the_cause() {
    let (first, second) = halves();
    let rollover =
        |number| format!("{}\n", json!({"Event": "DBCEventLoggingListenerMetadata", "Rollover Number": number}));
    let cut = zstd(&first)[..40].to_vec();
    let cases: [(&[_], &str); 7] = [
        (&[("appstatus_a", vec![])], "no events_* file"),
        (&[("events_1_a", zstd(&first)), ("events_3_a", zstd(&second))], "part 2 of v is missing"),
        (&[("events_2_a", zstd(&second))], "part 1 of v is missing"),
        (&[("events_1_a.zstd.compact", zstd(&first)), ("events_2_a", zstd(&second))], "compacted"),
        (&[("events_1_a", [zstd(&first), cut].concat()), ("events_2_a", zstd(&second))], "events_1_a is cut off"),
        (&[("eventlog-2024-01-01--10-00.gz", gzip(rollover(0))), ("eventlog", rollover(2).into())], "part 1 of the"),
        (&[("readme.txt", b"logs".to_vec())], "no Spark event log"),
    ];
    for (files, cause) in cases {
        let sandbox = Sandbox::new();
        for (name, bytes) in files {
            sandbox.write(&format!("v/{name}"), bytes);
        }
        let message = sandbox.refusal(&["inspect", "v"]);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_that_is_no_log_is_refused_with_the_cause() {
    let utf16: Vec<u8> = format!("\u{feff}{}", log_of(1)).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_refused("", "is empty");
    assert_refused("25/01/02 10:00:00 INFO SparkContext: Running Spark\n", "not a Spark event log");
    assert_refused(gzip(r#"{"name": "x"}"#), "not a Spark event log");
    assert_refused("{\n  \"Event\": \"SparkListenerLogStart\"\n}\n", "one event on each line");
    assert_refused(utf16, "UTF-16");
    assert_refused(log_of(1).replace('\n', "\r"), "carriage returns");
    assert_refused(b"\xfd7zXZ\0", "xz");
    assert_refused(&zip(&[("app-1", log_of(1).as_bytes())])[..200], "zip that is cut off");
    assert_refused(log_of(1) + &log_of(1).replace("app-1", "app-2"), "more than one application");
    assert!(Sandbox::new().refusal(&["inspect", "absent"]).contains("cannot read absent"));
}

#[test]
fn a_corrupt_block_is_refused() {
    let mut lz4 = packed_by_spark("lz4");
    lz4[40] ^= 1;
    assert_refused(lz4, "fails its checksum");
    for bytes in JAVA_CODECS.map(packed_by_spark).into_iter().chain([zstd(log_of(3)), gzip(log_of(3))]) {
        assert_refused([&bytes[..], &[0xff; 64], &bytes].concat(), "is corrupt");
    }
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let nested = |depth: usize| {
        let plan = r#"{"nodeName":"Project","children":["#.repeat(depth) + &"]}".repeat(depth);
        let event = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart";
        let query = format!(r#"{{"Event":"{event}","executionId":0,"sparkPlanInfo":{plan}}}"#);
        Log::new("3.5.3", &[]).line(&query).run(0, json!({}), &[Task::new().spills(1, 1)]).text()
    };
    assert_eq!(inspect(nested(1_999))["unreadable_lines"], 0);
    assert_refused(nested(100_000), "limit of 4000 levels");
    assert_refused([&b"LZ4Block\x25"[..], &[0xff; 12]].concat(), "limit of 64 MiB");
    assert_refused(
        log_of(1) + &format!(r#"{{"Event":"x","y":[{}]}}"#, "{},".repeat(5_000_000)),
        "limit of 10000000 JSON",
    );
    assert_refused(log_of(1) + &"x\n".repeat(100_001), "limit of 100000 lines");
    assert_refused(gzip(gzip(gzip(gzip(log_of(1))))), "more than 3 times");
}

#[test]
fn deep_json_outside_a_plan_is_passed_over() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    let fields = format!(r#""Submission Time":{deep},"Other":{deep},"Properties":{{"spark.a":{deep}}}"#);
    let run = inspect(log_of(1) + &format!(r#"{{"Event":"SparkListenerJobStart","Job ID":1,{fields}}}"#));
    assert_eq!((&run["jobs"], &run["unreadable_lines"]), (&json!(2), &json!(0)));
}

#[test]
fn of_two_faults_far_apart_the_first_is_told() {
    let second_application = log_of(1).replace("app-1", "app-2");
    let text = log_of(1_000) + &second_application + &"\n".repeat(300_000);
    assert_refused([zstd(text), vec![0xff; 64]].concat(), "more than one application");
}

#[test]
fn logs_are_found_in_a_tree_and_told_from_other_files() {
    let sandbox = Sandbox::new();
    let logs = ["a/app-2.lz4", "a/eventlog_v2_x/events_1_x", "b/db/eventlog-2024-01-01--10-00.gz", "c.zip", "plain"];
    let bytes =
        [packed_by_spark("lz4"), zstd(log_of(1)), gzip(log_of(1)), zip(&[("x", &zstd(log_of(1)))]), log_of(1).into()];
    for (name, bytes) in logs.iter().zip(bytes) {
        assert!(eventlog::looks_like_log(sandbox.write(name, bytes).path(name)), "{name}");
    }
    sandbox.write("b/db/eventlog", log_of(1)).write("b/stderr.gz", gzip("INFO")).write("d.zip", zip(&[("x", b"y")]));
    for (name, text) in
        [("job.toml", "# {\"Event\": 1}\nformat = 1"), ("emr.json", "[{\"Classification\": \"spark\"}]")]
    {
        assert!(!eventlog::looks_like_log(sandbox.write(name, text).path(name)), "{name}");
    }
    let found = ["a/app-2.lz4", "a/eventlog_v2_x", "b/db", "c.zip", "plain"].map(|name| sandbox.path(name));
    assert_eq!(eventlog::find_logs(sandbox.path("")).unwrap(), found);
}

/// Damages each sample many times. Every result must be a report or a complaint about the input.
fn survives_mutation(samples: &[Vec<u8>], mutate: impl Fn(&mut Vec<u8>, &mut ChaCha8Rng)) {
    let rounds = std::env::var("SPILLCAST_MUTATIONS").map_or(100, |rounds| rounds.parse().unwrap());
    let (sandbox, mut answered) = (Sandbox::new(), 0);
    for (seed, sample) in (0..rounds).flat_map(|seed| samples.iter().map(move |sample| (seed, sample))) {
        let (mut bytes, mut random) = (sample.clone(), ChaCha8Rng::seed_from_u64(seed));
        (0..random.random_range(1..4)).for_each(|_| mutate(&mut bytes, &mut random));
        match eventlog::read(sandbox.write("log", bytes).path("log")) {
            Ok(observed) => {
                answered += usize::from(!report::inspect::text(&Inspection::new(&observed)).to_string().is_empty())
            }
            Err(error) => assert!(matches!(error, Error::Input(_)), "seed {seed}: {error}"),
        }
    }
    assert!(answered > 0, "no mutant got past the first bytes");
}

#[test]
fn no_damage_to_a_codecs_framing_panics() {
    let others = [zstd(log_of(9)), gzip(log_of(9)), zip(&[("v/events_1_a", &packed_by_spark("lzf"))])];
    survives_mutation(&[JAVA_CODECS.map(packed_by_spark), others].concat(), |bytes, random| {
        // Headers are at the start, so half of the damage goes there.
        let reach = if random.random_bool(0.5) { 40 } else { usize::MAX };
        let at = random.random_range(0..bytes.len().min(reach));
        match random.random_range(0..5) {
            0 => bytes.truncate(at + 1),
            1 => bytes.insert(at, random.random()),
            2 => bytes[at] = 0xff,
            3 => bytes[at] = 0,
            _ => bytes[at] ^= 1 << random.random_range(0..8),
        }
    });
}

#[test]
fn no_damage_to_events_panics() {
    const VALUES: [&str; 9] = ["0", "-1", "18446744073709551615", "4294967295", "1e400", "null", "\"é\"", "[]", "0.5"];
    let real = |name| {
        zstd::decode_all(&*fs::read(project_file(&format!("tests/data/eventlog/{name}.zstd"))).unwrap()).unwrap()
    };
    survives_mutation(&["skewed-join", "cache-then-sort"].map(real), |bytes, random| {
        let mut lines: Vec<Vec<u8>> = bytes.split(|byte| *byte == b'\n').map(<[u8]>::to_vec).collect();
        for _ in 0..40 {
            let (line, other) = (random.random_range(0..lines.len()), random.random_range(0..lines.len()));
            let at = random.random_range(0..=lines[line].len());
            match random.random_range(0..12) {
                0 => lines.swap(line, other),
                1 => lines[line] = lines[other].clone(),
                2 => lines[line].truncate(at),
                3 => lines[line].insert(at, random.random()),
                _ => {
                    let text = &mut lines[line];
                    let start = at + text[at..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
                    let end = start + text[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                    text.splice(start..end, VALUES[random.random_range(0..VALUES.len())].bytes());
                }
            }
        }
        *bytes = lines.join(&b'\n');
    });
}
