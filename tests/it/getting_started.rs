//! What a new user has without the repository.

use std::fs;

use spillcast::scenario::examples::EXAMPLES;

use crate::common::{Sandbox, project_file};

#[test]
fn every_scenario_in_the_repository_is_bundled_and_runs() {
    assert_eq!(fs::read_dir(project_file("scenarios")).unwrap().count(), EXAMPLES.len());
    let sandbox = Sandbox::new();
    for (name, _) in EXAMPLES {
        let written = sandbox.json(&["init", "--example", name]);
        assert!(sandbox.json(&[written["path"].as_str().unwrap(), "--replicas", "1"])["tasks"].as_u64().unwrap() > 0);
    }
}

#[test]
fn the_starter_runs_with_its_optional_lines_too() {
    let sandbox = Sandbox::new();
    let uncomment = |line: &'static str| {
        line.strip_prefix("# ").filter(|line| line.contains(" = ") && !line.contains("hot_keys")).unwrap_or(line)
    };
    let text: Vec<_> = EXAMPLES[0].1.lines().filter(|line| !line.contains("broadcast =")).map(uncomment).collect();
    assert!(
        sandbox.write("job.toml", text.join("\n")).json(&["job.toml"])["cached_memory_bytes"].as_u64().unwrap() > 0
    );
}

#[test]
fn init_replaces_a_file_only_when_forced() {
    let sandbox = Sandbox::new();
    assert!(sandbox.write("job.toml", "mine").refusal(&["init", "job.toml"]).contains("--force"));
    assert_eq!(fs::read_to_string(sandbox.path("job.toml")).unwrap(), "mine");
    sandbox.text(&["init", "job.toml", "--force"]);
    assert_eq!(fs::read_to_string(sandbox.path("job.toml")).unwrap(), EXAMPLES[0].1);
}

#[test]
fn the_reference_names_every_key_in_the_schema() {
    let (schema, reference) =
        (Sandbox::new().json(&["schema"]), fs::read_to_string(project_file("docs/scenarios.md")).unwrap());
    let mut pending = vec![&schema];
    let mut keys = 0;
    while let Some(value) = pending.pop() {
        for key in value["properties"].as_object().into_iter().flat_map(|properties| properties.keys()) {
            assert!(
                [format!("`{key}`"), format!("[{key}"), format!("{key} = ")]
                    .iter()
                    .any(|form| reference.contains(form)),
                "{key}"
            );
            keys += 1;
        }
        pending.extend(value.as_object().into_iter().flat_map(|object| object.values()));
        pending.extend(value.as_array().into_iter().flatten());
    }
    assert!(keys > 100);
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let script = Sandbox::new().text(&["completions", "bash"]);
    assert!(script.contains("inspect") && script.contains("--properties-file"));
}
