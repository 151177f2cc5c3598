//! Cost is money, and the best lever comes first.

use serde_json::Value;

use crate::{
    common::number,
    sweep::{SORT, with_job, words},
};

/// The bill for a run on YARN, worked out afresh. The driver has one core and a container of 2 GiB.
fn bill(run: &Value, core: f64, gib: f64) -> f64 {
    let cores = number(&run["executor_cores"]);
    let memory = (number(&run["container_bytes"]) / f64::from(1 << 30)).ceil().max(2.0 * cores);
    let hourly = number(&run["peak_executors"]) * (cores * core + memory * gib) + core + 2.0 * gib;
    hourly * number(&run["duration_seconds"]) / 3600.0
}

#[test]
fn the_saving_that_is_claimed_is_the_one_on_the_bill() {
    let sandbox = with_job(SORT);
    for (options, core, gib) in [("", 0.04, 0.0045), ("--core-price 0.01 --gib-price 0.02", 0.01, 0.02)] {
        let advice = sandbox.json(&words(&format!("tune job.toml --conf spark.executor.memory=16g {options}")));
        let [before, after] = ["before", "after"].map(|side| bill(&advice[side], core, gib));
        assert!((number(&advice["after"]["money"]) / after - 1.0).abs() < 1e-6);
        let claim = format!("costs {:.0}% less", (1.0 - after / before) * 100.0);
        assert!(advice["summary"].as_str().unwrap().contains(&claim), "{claim}: {}", advice["summary"]);
    }
}

#[test]
fn memory_under_two_gib_a_core_saves_only_where_memory_is_what_counts() {
    let sandbox = with_job(&SORT.replace("\"4g\"", "\"400m\""));
    let heap = |cost: &str| {
        let line = format!("tune job.toml --conf spark.executor.memory=8g --keep spark.executor.cores {cost}");
        number(&sandbox.json(&words(&line))["after"]["heap_bytes"]) / f64::from(1 << 30)
    };
    assert!((3.0..=4.0).contains(&heap("")));
    assert!(heap("--cost memory") <= 2.0);
}

#[test]
fn prices_that_no_bill_has_are_refused() {
    for options in ["--core-price=-1", "--gib-price NaN", "--core-price 0 --gib-price 0"] {
        assert!(with_job(SORT).refusal(&words(&format!("tune job.toml {options}"))).contains("prices"), "{options}");
    }
}

#[test]
fn advice_that_trades_spill_for_money_says_so_first_and_names_the_way_back() {
    let keep = "--keep spark.sql.shuffle.partitions,spark.executor.cores,spark.executor.instances";
    let job = SORT.replace("\"4g\"", "\"16g\"");
    let advice = with_job(&job).json(&words(&format!("tune job.toml --conf spark.executor.memory=16g {keep}")));
    assert!(number(&advice["after"]["memory_bytes_spilled"]) > number(&advice["before"]["memory_bytes_spilled"]));
    assert!(advice["summary"].as_str().unwrap().contains("less, but spills"), "{}", advice["summary"]);
    assert!(advice["notes"].to_string().contains("--goal no-spill"), "{}", advice["notes"]);
}

#[test]
fn a_change_to_the_job_comes_first_where_it_saves_most() {
    let hot = SORT.replace("splits = 8", "splits = 8\nskew = { hot_keys = [\"60%\"] }");
    let useless = SORT.replace("splits = 8", "splits = 8\ncache = { level = \"DISK_ONLY\", size = \"40g\" }");
    for (job, change) in [(hot, "salt"), (useless, "drop_cache")] {
        let sandbox = with_job(&job);
        let advice = sandbox.json(&words("tune job.toml"));
        let best = &advice["remedies"][0];
        assert_eq!(best["change"], change, "{advice:#}");
        assert!(advice["summary"].as_str().unwrap().starts_with("The biggest gain is in the job's code"));
        assert!(number(&best["after"]["money"]) < number(&advice["after"]["money"]));

        let flags = |key: &str, flag: &str| -> String {
            let pairs = best[key].as_object().unwrap().iter();
            pairs.map(|(key, value)| format!(" {flag} {key}={}", value.as_str().unwrap())).collect()
        };
        let again = sandbox.json(&words(&format!("job.toml{}{}", flags("set", "--set"), flags("conf", "--conf"))));
        assert_eq!(again["money"], best["after"]["money"]);
    }
}

#[test]
fn the_causes_of_a_spill_are_data() {
    let hot = SORT.replace("splits = 8", "splits = 8\nskew = { hot_keys = [\"60%\"] }");
    for (job, cause, lever) in [(SORT, "shortage", "raise"), (&hot, "skew", "salt")] {
        let first = &with_job(job).json(&["job.toml"])["diagnosis"]["spills"][0]["causes"][0];
        assert_eq!([&first["cause"], &first["less_demand"][0]["lever"]], [cause, lever]);
    }
}
