//! Out-of-memory failures are predicted from what lies outside Spark's pools. The logs are those of `safety`.

use serde_json::{Value, json};

use crate::{
    common::{Sandbox, number},
    logs::{Log, MIB, Task},
    safety::{Recorded, ask, log, runs},
    sweep::{with_job, words},
};

fn job(holds: &str) -> Sandbox {
    with_job(&format!(
        "[spark]\nexecutor.memory = \"2g\"\nexecutor.cores = 2\nexecutor.instances = 1\n\n\
         [data.events]\nsize = \"1g\"\nsplits = 8\n\n[[stage]]\nscan = \"events\"\nholds = {{ {holds} }}\n"
    ))
}

/// The first failure's kind, or null.
fn failure(holds: &str, options: &str) -> Value {
    job(holds).json(&[vec!["job.toml"], words(options)].concat())["failures"][0]["kind"].clone()
}

#[test]
fn a_healthy_log_tells_the_settings_that_killed_real_runs_from_those_that_passed() {
    // A log shows neither one huge line among small ones, nor how far copies of a join's rows press the collector.
    let is_seen = |run: &Recorded| !(run.died && ["explode-json", "hot-join"].contains(&&*run.job));
    for Recorded { job, run, died, scale, changes } in runs().into_iter().filter(is_seen) {
        let conf: String = changes.split_whitespace().map(|change| format!(" --conf {change}")).collect();
        let predicted = ask("", &format!("{job}.roomy"), &format!("--scale {scale}{conf}"));
        assert_eq!(predicted["outcome"], if died { "failed" } else { "succeeded" }, "{job} {run}");
    }
}

#[test]
fn the_cliff_lies_between_the_heap_that_died_and_the_one_that_passed() {
    for (job, died, passed, holder) in [
        ("wide-parquet", 512, 700, "read_buffers"),
        ("hot-list", 1024, 1500, "key_buffers"),
        ("large-broadcast", 700, 1024, "broadcasts"),
    ] {
        let cliff = &ask("", &format!("{job}.unsampled"), "--out out")["cliffs"]["heap"];
        let [min, likely, max] = ["min", "likely", "max"].map(|key| number(&cliff[key]) as u64 / MIB);
        assert!(min <= likely && likely <= max && (died + 1..=passed).contains(&likely), "{job}: {cliff}");
        assert_eq!(cliff["holder"], holder, "{job}");
    }
}

#[test]
fn each_holder_can_fill_the_heap() {
    for (fits, fills) in [
        ("row_group = '500m'", "row_group = '1g'"),
        ("decoded_row = '20k'", "decoded_row = '80k'"),
        ("record = '80m'", "record = '300m'"),
        ("array_length = 5e6", "array_length = 2e7"),
        ("open_columns = 1000", "open_columns = 4000"),
        ("partial_group = '100m'", "partial_group = '300m'"),
        ("group = '200m'", "group = '500m'"),
        ("state = '1g'", "state = '3g'"),
    ] {
        assert_eq!(failure(fits, ""), Value::Null, "{fits}");
        assert_eq!(failure(fills, ""), "java_heap_space", "{fills}");
    }
}

#[test]
fn the_setting_that_shrinks_a_holder_is_named_before_more_memory_and_cures_it() {
    let (holds, batch) = ("decoded_row = '80k'", "spark.sql.parquet.columnarReaderBatchSize");
    let summary = job(holds).text(&["job.toml"]);
    assert!(summary.find(batch).unwrap() < summary.find("spark.executor.memory").unwrap(), "{summary}");
    assert_eq!(failure(holds, &format!("--conf {batch}=512")), Value::Null);
    assert_eq!(failure("row_group = '1g'", "--conf spark.executor.cores=1"), Value::Null);
}

#[test]
fn a_broadcast_that_cannot_be_read_fails_the_retries_too() {
    let options = "--conf spark.executor.memory=512m --conf spark.task.maxFailures=4";
    assert_eq!(ask("", "large-broadcast.roomy", options)["outcome"], "failed");
}

#[test]
fn no_heap_holds_a_row_of_over_two_gib() {
    assert_eq!(failure("group = '1g'", "--conf spark.executor.memory=40g"), Value::Null);
    assert_eq!(failure("group = '1g'", "--conf spark.executor.memory=40g --scale 3"), "row_too_large");
}

#[test]
fn the_driver_fails_of_its_results_and_is_advised() {
    assert_eq!(failure("results = '100m'", ""), Value::Null);
    assert_eq!(failure("results = '100m', results_as_objects = true", ""), "driver_out_of_memory");
    assert_eq!(failure("results = '1500m'", "--conf spark.driver.memory=16g"), "result_too_large");
    let advice = job("results = '1500m'").json(&words("tune job.toml --goal no-failure"));
    assert_eq!(advice["after"]["outcome"], "succeeded", "{advice}");
    assert!(advice["conf"]["spark.driver.memory"].is_string(), "{advice}");
}

#[test]
fn a_driver_that_the_platform_sized_has_the_heap_that_it_reported() {
    let mut log = Log::new("3.5.0", &[("spark.master", "spark://host"), ("spark.executor.memory", "2g")]);
    log.event(
        "SparkListenerBlockManagerAdded",
        json!({
            "Block Manager ID": { "Executor ID": "driver", "Host": "host", "Port": 1 },
            "Maximum Memory": 6000 * MIB,
            "Maximum Onheap Memory": 6000 * MIB,
            "Maximum Offheap Memory": 0,
        }),
    );
    log.executor("1", 2, 1000 * MIB).run(0, json!({}), &[Task::new()]).end();
    let sandbox = Sandbox::new();
    let scenario = sandbox.write("log", log.text()).text(&words("import log -o -"));
    assert!(scenario.contains("spark.driver.memory = \"10300m\""), "{scenario}");
}

#[test]
fn state_that_grows_is_given_the_batch_in_which_it_stops_fitting() {
    let left = |heap: &str| {
        let result = ask("", "stream-dedupe.unsampled", &format!("--out out --conf spark.executor.memory={heap}"));
        number(&result["cliffs"]["state"]["batches_left"])
    };
    assert!(left("1g") < left("8g"));
    assert!(Sandbox::new().text(&[&log("stream-dedupe.unsampled")]).contains("Streaming state grows by"));
}

#[test]
fn an_absurd_holder_is_refused_with_its_line() {
    for holds in ["record = '900p'", "group = { likely = '1g', max = '1m' }", "state = -1", "rowgroups = '1m'"] {
        let message = job(holds).refusal(&["job.toml"]);
        assert!(message.contains("job.toml:12"), "{message}");
    }
}
