//! Tells what a person changed in a file from what an import wrote there, by a hash of each key and of its value.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use toml::{Table, Value};

use crate::{
    history::{hash, packed, unpacked},
    scenario::format::{JobEntry, Ledger, ScenarioFile},
};

/// The keys that say how a job's parts hang together.
const WIRING: [&str; 8] = ["scan", "read", "write", "collect", "with", "broadcasts", "after", "unpersist"];

/// A file as tables that go by name: the top level, `data.NAME`, `stage.NAME`, and `job.NAME` by its last stage.
/// What tells of a past run is left out, since the next run replaces it.
struct Parts(BTreeMap<String, Table>);

/// One value, or with the value `true` a part or an operator as such.
struct Leaf {
    part: String,
    path: Vec<String>,
    value: Value,
    is_wiring: bool,
}

/// What a person changed.
#[derive(Default)]
pub struct Edits {
    changed: Vec<Leaf>,
    /// The hashes of the keys that were taken out.
    deleted: FxHashSet<u32>,
}

fn job_key(job: &JobEntry) -> String {
    format!("job.{}", job.stage.last().and_then(|stage| stage.name.as_deref()).unwrap_or_default())
}

fn table(of: &impl serde::Serialize) -> Table {
    let mut table = Table::try_from(of).unwrap_or_default();
    table.remove("observed");
    // A setting is one key, whether its dots were quoted or not.
    if let Some(Value::Table(settings)) = table.get_mut("spark") {
        let mut pending: Vec<_> = std::mem::take(settings).into_iter().rev().collect();
        while let Some((key, value)) = pending.pop() {
            match value {
                Value::Table(below) => {
                    pending.extend(below.into_iter().rev().map(|(it, v)| (format!("{key}.{it}"), v)))
                }
                value => _ = settings.insert(key, value),
            }
        }
    }
    table
}

impl Parts {
    fn of(file: &ScenarioFile) -> Self {
        let ScenarioFile { data, job: jobs, notes, .. } = file;
        let mut top = table(&Self::top(file));
        top.retain(|key, _| !["history", "variant", "sweep"].contains(&key));
        top.insert("notes".to_owned(), Table::from_iter(notes.iter().map(|note| (note.clone(), true.into()))).into());
        let mut parts = BTreeMap::from([(String::new(), top)]);
        parts.extend(data.iter().map(|(name, data)| (format!("data.{name}"), table(data))));
        for job in jobs {
            let mut own = table(job);
            own.remove("stage");
            parts.insert(job_key(job), own);
            parts.extend(job.stage.iter().map(|it| (format!("stage.{}", it.name.as_deref().unwrap_or("")), table(it))));
        }
        Self(parts)
    }

    fn top(file: &ScenarioFile) -> ScenarioFile {
        ScenarioFile {
            data: BTreeMap::new(),
            stage: Vec::new(),
            job: Vec::new(),
            history: Ledger::default(),
            ..file.clone()
        }
    }

    /// The file again, with all else as in the one that they are of.
    fn into_file(mut self, like: &ScenarioFile) -> Option<ScenarioFile> {
        let mut top = self.0.remove("")?;
        let notes = top.remove("notes")?.as_table()?.keys().cloned().collect();
        let ScenarioFile { observed, history, variant, sweep, .. } = like.clone();
        let mut file = ScenarioFile { notes, observed, history, variant, sweep, ..top.try_into().ok()? };
        for name in like.data.keys() {
            file.data.insert(name.clone(), self.0.remove(&format!("data.{name}"))?.try_into().ok()?);
        }
        for old in &like.job {
            let mut job: JobEntry = self.0.remove(&job_key(old))?.try_into().ok()?;
            for stage in &old.stage {
                job.stage.push(self.0.remove(&format!("stage.{}", stage.name.as_ref()?))?.try_into().ok()?);
                job.stage.last_mut()?.observed.clone_from(&stage.observed);
            }
            file.job.push(job);
        }
        Some(file)
    }

    fn leaves(&self) -> impl Iterator<Item = Leaf> {
        self.0.iter().flat_map(|(part, table)| {
            let mut leaves = Vec::new();
            let mut add = |path: &[String], value: &Value, is_wiring| {
                leaves.push(Leaf { part: part.clone(), path: path.to_vec(), value: value.clone(), is_wiring });
            };
            add(&[], &true.into(), true);
            visit(table, &mut Vec::new(), &mut add);
            leaves
        })
    }

    /// The table that a leaf belongs in. Those on the way are made, but for parts and operators.
    fn parent(&mut self, leaf: &Leaf) -> Option<&mut Table> {
        let (mut table, mut steps) = (self.0.get_mut(&leaf.part)?, leaf.path.split_last()?.1.iter());
        while let Some(step) = steps.next() {
            table = match table.entry(step).or_insert_with(|| Table::new().into()) {
                Value::Array(operators) => {
                    operators.get_mut(steps.next()?.parse::<usize>().ok()?)?.get_mut(steps.next()?)?.as_table_mut()?
                }
                other => other.as_table_mut()?,
            };
        }
        Some(table)
    }
}

fn visit(table: &Table, path: &mut Vec<String>, add: &mut impl FnMut(&[String], &Value, bool)) {
    for (key, value) in table {
        path.push(key.clone());
        match value {
            // A figure and its bounds go together.
            Value::Table(below) if !below.contains_key("likely") => visit(below, path, add),
            Value::Array(operators) if key == "operators" && path.len() == 1 || key == "via" => {
                for (index, operator) in operators.iter().enumerate() {
                    for (name, keys) in operator.as_table().into_iter().flatten() {
                        path.extend([index.to_string(), name.clone()]);
                        add(path, &true.into(), true);
                        keys.as_table().into_iter().for_each(|keys| visit(keys, path, add));
                        path.truncate(path.len() - 2);
                    }
                }
            }
            Value::Array(items) if items.is_empty() && key != "after" => {}
            _ => add(path, value, WIRING.contains(&key.as_str())),
        }
        path.pop();
    }
}

impl Leaf {
    /// The hash of its place, which is odd for wiring.
    fn key(&self) -> u32 {
        self.path.iter().fold(hash(0, &self.part), |sum, step| hash(sum, step)) >> 9 << 1 | u32::from(self.is_wiring)
    }

    fn hashes(&self) -> [u32; 2] {
        [self.key(), hash(0, &self.value.to_string()) >> 8]
    }

    fn is_in_operators(&self) -> bool {
        self.is_wiring || self.path.first().is_some_and(|key| key == "operators")
    }
}

impl Edits {
    pub fn of(file: &ScenarioFile) -> Self {
        let written: FxHashSet<[u32; 2]> = unpacked(&file.history.written).as_chunks().0.iter().copied().collect();
        let mut changed: Vec<_> = Parts::of(file).leaves().collect();
        let present: FxHashSet<_> = changed.iter().map(Leaf::key).collect();
        changed.retain(|leaf| !written.contains(&leaf.hashes()));
        Self { changed, deleted: written.iter().map(|[key, _]| *key).filter(|key| !present.contains(key)).collect() }
    }

    /// Whether stages, datasets or operators were added, taken out, renamed or linked anew.
    pub fn rewires(&self) -> bool {
        self.changed.iter().any(|leaf| leaf.is_wiring) || self.deleted.iter().any(|key| key % 2 == 1)
    }

    /// The changed keys that hold a figure or a setting, as `--set` would name them.
    pub fn names(&self) -> impl Iterator<Item = String> {
        let is_remark =
            |leaf: &Leaf| leaf.path.first().is_some_and(|key| ["notes", "name", "description"].contains(&&**key));
        self.changed.iter().filter(move |leaf| !leaf.is_wiring && !is_remark(leaf)).map(|leaf| {
            let path = if leaf.path[0] == "spark" && leaf.part.is_empty() { &leaf.path[1..] } else { &leaf.path };
            format!("{}.{}", leaf.part, path.join(".")).trim_start_matches('.').to_owned()
        })
    }

    /// The hashes of what an import writes in `file`, by which these edits are known again, and any later ones.
    pub fn seal(&self, file: &ScenarioFile) -> String {
        let edited: FxHashSet<_> = self.changed.iter().map(Leaf::key).collect();
        let parts = Parts::of(file);
        let own = parts
            .leaves()
            .map(|leaf| leaf.hashes())
            .filter(|[key, _]| !edited.contains(key) && !self.deleted.contains(key));
        let mut deleted: Vec<_> = self.deleted.iter().map(|key| [*key, 0]).collect();
        deleted.sort_unstable();
        packed(own.chain(deleted).flatten())
    }

    /// `file` with the edits; `None` if one has no place there. If it `is_own`, its operators have theirs already.
    pub fn onto(&self, file: &ScenarioFile, is_own: bool) -> Option<ScenarioFile> {
        let mut parts = Parts::of(file);
        let is_needed = |leaf: &&Leaf| !(is_own && leaf.is_in_operators());
        let deleted: Vec<_> = parts.leaves().filter(|leaf| self.deleted.contains(&leaf.key())).collect();
        for leaf in deleted.iter().filter(is_needed) {
            parts.parent(leaf)?.remove(leaf.path.last()?);
        }
        for leaf in self.changed.iter().filter(is_needed) {
            match parts.parent(leaf) {
                Some(table) => _ = table.insert(leaf.path.last()?.clone(), leaf.value.clone()),
                // A stage that had no name has one now.
                None if is_own => {}
                None => return None,
            }
        }
        parts.into_file(file)
    }
}
