//! A scenario as text that is short enough to read and edit: defaults are left out, and small tables are inline.

use std::fmt::Write;

use serde::Serialize;
use toml::{Table, Value};

use super::format::{JobEntry, ScenarioFile, StageEntry};

/// A list that would make a line longer than this gets a line for each operator or sentence.
const LINE: usize = 120;
/// Keys that take one name as well as a list.
const NAMES: [&str; 7] = ["scan", "read", "broadcasts", "after", "unpersist", "unmodelled", "assumed"];

const IMPORT_HEADER: &str = "\
# Imported from an event log. Rows and times are totals over a stage's tasks. `assumed` marks what the log
# does not state, `min` and `max` bound what it leaves open, and `unmodelled` what the model cannot see into.
";

impl ScenarioFile {
    /// The text that `simulate import` writes.
    pub(crate) fn to_imported_toml(&self) -> String {
        IMPORT_HEADER.to_owned() + &self.to_toml()
    }

    /// The text of a file that reads back as this.
    pub fn to_toml(&self) -> String {
        let mut text = String::new();
        let head = Self {
            format: self.format,
            name: self.name.clone(),
            description: self.description.clone(),
            spark_version: self.spark_version.clone(),
            notes: self.notes.clone(),
            scale: self.scale,
            ..Self::default()
        };
        entries(&mut text, &changed(&head));
        settings(&mut text, "[spark]", &self.spark);
        section(&mut text, "", "[cluster]", &changed(&self.cluster));
        let observed = self.observed.as_ref().map(changed).unwrap_or_default();
        section(
            &mut text,
            "What the real run did. It is shown for comparison, and never read by the model.",
            "[observed]",
            &observed,
        );
        section(&mut text, "Room that the real run proves to be enough.", "[evidence]", &changed(&self.evidence));
        section(&mut text, "", "[uncertainty]", &changed(&self.uncertainty));
        let mut data: Vec<_> = self.data.iter().collect();
        data.sort_by_key(|(name, _)| natural_order(name));
        for (name, dataset) in data {
            header(&mut text, &format!("[data.{}]", key(name)));
            entries(&mut text, &changed(dataset));
        }
        stages(&mut text, "[[stage]]", &self.stage);
        for job in &self.job {
            header(&mut text, "[[job]]");
            entries(&mut text, &changed(&JobEntry { spark: Table::new(), stage: Vec::new(), ..job.clone() }));
            settings(&mut text, "[job.spark]", &job.spark);
            stages(&mut text, "[[job.stage]]", &job.stage);
        }
        section(&mut text, "", "[variant]", &self.variant);
        section(&mut text, "", "[sweep]", &self.sweep);
        let history = "The runs behind this file. `simulate import --update` goes on from here.";
        section(&mut text, history, "[history]", &changed(&self.history));
        text
    }
}

/// The keys of `value` that are not at their defaults.
fn changed<T: Serialize + Default>(value: &T) -> Table {
    let table = |value: &T| Table::try_from(value).unwrap_or_default();
    let defaults = table(&T::default());
    table(value).into_iter().filter(|(key, value)| defaults.get(key) != Some(value)).collect()
}

/// Puts `shuffle-9` before `shuffle-10`.
fn natural_order(name: &str) -> (&str, u64, &str) {
    let (word, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    let (number, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    (word, number.parse().unwrap_or(0), rest)
}

fn header(text: &mut String, header: &str) {
    let _ = writeln!(text, "\n{header}");
}

fn section(text: &mut String, comment: &str, name: &str, table: &Table) {
    if !table.is_empty() {
        header(text, &if comment.is_empty() { name.to_owned() } else { format!("# {comment}\n{name}") });
        entries(text, table);
    }
}

fn stages(text: &mut String, name: &str, stages: &[StageEntry]) {
    for stage in stages {
        header(text, name);
        entries(text, &changed(stage));
    }
}

/// Spark's keys go without quotes, as in `spark-defaults.conf`, unless one is the start of another.
fn settings(text: &mut String, name: &str, table: &Table) {
    if !table.is_empty() {
        header(text, name);
    }
    for (name, value) in table {
        let is_prefix = table.keys().any(|other| other.strip_prefix(name).is_some_and(|rest| rest.starts_with('.')));
        let name = if !is_prefix && name.split('.').all(is_bare) { name.clone() } else { key(name) };
        let _ = writeln!(text, "{name} = {}", inline(value));
    }
}

fn entries(text: &mut String, table: &Table) {
    for (name, value) in table {
        let items = value.as_array().map_or(&[][..], Vec::as_slice);
        let mut written = match items {
            [only] if NAMES.contains(&name.as_str()) => inline(only),
            _ => field(name, value),
        };
        if name.len() + written.len() > LINE
            && items.iter().any(|item| item.is_table() || name == "first_settings" || item.to_string().contains(' '))
        {
            let lines = items.iter().map(|item| format!("  {},\n", item_of(name, item)));
            written = format!("[\n{}]", lines.collect::<String>());
        }
        let _ = writeln!(text, "{} = {written}", key(name));
    }
}

fn field(name: &str, value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| item_of(name, item)).collect::<Vec<_>>().join(", "))
        }
        other => inline(other),
    }
}

/// An operator with no keys is just its name.
fn item_of(list: &str, item: &Value) -> String {
    let operator =
        item.as_table().filter(|_| matches!(list, "operators" | "via")).and_then(|table| table.iter().next());
    match operator.map(|(name, keys)| (name, inline(keys))) {
        Some((name, keys)) if keys == "{}" => Value::from(name.as_str()).to_string(),
        Some((name, keys)) => format!("{{ {} = {keys} }}", key(name)),
        None => inline(item),
    }
}

fn inline(value: &Value) -> String {
    let Value::Table(table) = value else { return value.to_string() };
    let stated = table.iter().filter(|(_, value)| value.as_array().is_none_or(|items| !items.is_empty()));
    let pairs: Vec<_> = stated.map(|(name, value)| format!("{} = {}", key(name), field(name, value))).collect();
    if pairs.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", pairs.join(", ")) }
}

fn is_bare(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}

fn key(name: &str) -> String {
    if is_bare(name) { name.to_owned() } else { Value::from(name).to_string() }
}
