//! The source keeps to the order of modules that `docs/architecture.md` gives.

use std::{
    fs,
    path::{Path, PathBuf},
};

use crate::common::project_file;

/// The modules in the first column of the page's first table, from the top.
fn documented_order() -> Vec<String> {
    let page = fs::read_to_string(project_file("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("|---")).take_while(|line| line.starts_with('|'));
    let names = rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2));
    names.map(|name| name.trim_end_matches('/').to_owned()).collect()
}

fn files_at(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_at(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The first name of each path that starts with `crate::`, also within braces.
fn modules_used(file: &Path) -> Vec<String> {
    let text = fs::read_to_string(file).unwrap();
    let code: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let first_name = |path: &str| path.trim_start().split(|c: char| !c.is_alphanumeric()).next().unwrap().to_owned();
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let mut depth = 0;
        names.push(first_name(path));
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            match (depth, c) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_name(&path[at + 1..])),
                _ => {}
            }
        }
    }
    names
}

#[test]
fn each_module_uses_only_those_above_it() {
    let order = documented_order();
    let mut uses = 0;
    for entry in fs::read_dir(project_file("src")).unwrap().map(|entry| entry.unwrap().path()) {
        let module = entry.file_stem().unwrap().to_str().unwrap().to_owned();
        let Some(place) = order.iter().position(|known| *known == module) else {
            assert!(["lib", "main"].contains(&module.as_str()), "the table lacks `{module}`");
            continue;
        };
        for file in files_at(entry) {
            for used in modules_used(&file) {
                assert!(!order[place + 1..].contains(&used), "{} uses `{used}`, which is below it", file.display());
                uses += usize::from(order.contains(&used));
            }
        }
    }
    assert!(uses > 100, "only {uses} uses were found");
}
