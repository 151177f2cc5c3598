//! Files that release 0.2.0 imported open whole, and give what it gave.

use serde_json::Value;
use spillcast::{
    engine::{WhatIf, estimate},
    scenario::{Edit, Scenario},
};

use crate::common::project_file;

fn stored(name: &str) -> Scenario {
    Scenario::load(project_file(&format!("tests/data/stored/{name}.toml")).as_ref()).unwrap()
}

#[test]
fn an_old_import_has_the_stages_tasks_and_spills_that_it_had() {
    let text = std::fs::read_to_string(project_file("tests/data/stored/results.json")).unwrap();
    let results: Value = serde_json::from_str(&text).unwrap();
    let results = results.as_object().unwrap();
    assert_eq!(results.len(), 4);
    for (name, old) in results {
        let stages = estimate(&stored(name), &WhatIf::default()).unwrap().stages;
        assert_eq!(stages.len(), old.as_array().unwrap().len(), "{name}");
        for (stage, old) in stages.iter().zip(old.as_array().unwrap()) {
            assert_eq!((&*stage.name, stage.tasks), (old[0].as_str().unwrap(), old[1].as_u64().unwrap()), "{name}");
            // The model has learnt since, but the job is the same.
            let spill = old[2].as_u64().unwrap();
            assert!(stage.memory_bytes_spilled.0.abs_diff(spill) <= spill / 4, "{name}: {stage:?}");
        }
    }
}

#[test]
fn its_paths_still_lead_to_its_datasets_and_operators() {
    let job = stored("tpch-q3");
    let spill = |edit: &str| {
        let edited = job.edited([Edit::Set(edit.to_owned())]).unwrap();
        estimate(&edited, &WhatIf::default()).unwrap().totals.memory_bytes_spilled.0
    };
    let before = spill("data.shuffle-3.row_size=32");
    assert!(before > 400 << 20 && spill("data.shuffle-3.row_size=64") > before);
    assert_eq!(spill("data.shuffle-5.broadcast=true"), 0);
    assert_eq!(spill("stage.stage-8.operators.0.sort-merge-join.presorted=both"), 0);
}
