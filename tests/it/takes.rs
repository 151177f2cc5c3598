//! Real Spark's runs of the scenarios in `tests/data/jobs`. `recorded.csv` has a row for each take of each run.
//!
//! This file uses nothing else from the tests, so that a benchmark can include it with `#[path]`.

#![allow(dead_code)] // Each user takes a different part.

use std::path::Path;

use serde::Deserialize;
use spillcast::{engine::WhatIf, scenario::Scenario, settings::Origin};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/jobs");

#[derive(Deserialize)]
pub struct Take {
    pub job: String,
    pub run: String,
    pub outcome: String,
    pub failed_tasks: u64,
    pub lost_executors: u64,
    pub memory_bytes_spilled: u64,
    pub cached_memory_bytes: u64,
    pub duration_seconds: f64,
    settings: String,
}

impl Take {
    /// In order of their jobs.
    pub fn all() -> Vec<Self> {
        let mut table = csv::Reader::from_path(Path::new(FOLDER).join("recorded.csv")).unwrap();
        table.deserialize().map(Result::unwrap).collect()
    }

    pub fn what_if(&self) -> WhatIf {
        let mut what_if = WhatIf::default();
        for (key, value) in self.settings.split(' ').filter_map(|setting| setting.split_once('=')) {
            match key {
                "spark.recorder.scale" => what_if.scale.apply(value).unwrap(),
                _ => what_if.conf.set(key, value, Origin::Flag),
            }
        }
        what_if
    }
}

pub fn scenario(job: &str) -> Scenario {
    Scenario::load(&Path::new(FOLDER).join(format!("{job}.toml"))).unwrap()
}
