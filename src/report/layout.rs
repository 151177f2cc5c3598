//! A layout and its [`Explanation`] as text and JSON.

use serde_json::{Map, Value, json};

use super::{table::Table, text::Text};
use crate::{
    Bytes, Result, flink,
    layout::{self, Explanation, Figure, Layout, fit::Fit},
    settings::{Conf, Process, Settings},
};

/// The title, the tree and the notes. Warnings are the caller's to give, on standard error.
pub fn text(explanation: &Explanation) -> Text {
    Text::default()
        .say(&explanation.title)
        .gap()
        .table(table(&explanation.root))
        .gap()
        .say_all(explanation.notes.clone())
}

/// A row for each figure, with its name indented by lines that show the tree.
pub fn table(root: &Figure) -> Table {
    let mut table = Table::new(["", "MiB", "how", "set in"]);
    add_rows(&mut table, root, mebibytes, "", "");
    table
}

/// The same with sizes as the rest of a report writes them.
pub(crate) fn table_of_sizes(root: &Figure) -> Table {
    let mut table = Table::new(["", "size", "how (sizes in MiB)", "set in"]);
    add_rows(&mut table, root, |bytes| bytes.to_string(), "", "");
    table
}

/// The settings of the first fit, as lines of `spark-defaults.conf`, and how the others compare.
pub fn fits(fits: &[Fit]) -> Text {
    let Some(advised) = fits.first() else { return Text::default() };
    let settings: String = advised.conf.shown().map(|(key, value)| format!("{key} {value}\n")).collect();
    let mut table = Table::new(["", "executors", "cores each", "heap", "MiB each", "tasks", "memory per task"]);
    for (index, fit) in fits.iter().enumerate() {
        table.row([
            if index == 0 { "advised" } else { "or" }.to_owned(),
            fit.executors.to_string(),
            fit.cores.to_string(),
            fit.layout.heap.spark_spelling(),
            fit.footprint().whole_mib().to_string(),
            fit.tasks.to_string(),
            fit.task_share.to_string(),
        ]);
    }
    Text::default().lines(settings.trim_end()).gap().table(table)
}

/// The exact sizes beside their explanation, and any fits that led to them.
pub fn json(conf: &Conf, process: Process, explanation: &Explanation, fits: &[Fit]) -> Result<Value> {
    let settings = Settings::of(conf, process)?;
    let layout = Layout::new(&settings)?;
    let mut result = json!({
        "bytes": layout,
        "spark_version": settings.version,
        "master": settings.master,
        "platform": settings.platform,
        "collector": settings.collector,
    });
    result["bytes"]["ui_storage_memory"] = json!(layout::displayed_storage_memory(conf, &settings, &layout)?);
    if settings.runs_tasks() {
        result["slots"] = json!(layout.slots);
        result["bytes"]["task_share"] = json!(layout.task_share());
        result["bytes"]["task_share_with_full_cache"] = json!(layout.task_share_with_full_cache());
    }
    if let Some(advised) = fits.first() {
        result["conf"] =
            advised.conf.shown().map(|(key, value)| (key.to_owned(), value.into())).collect::<Map<_, _>>().into();
        result["fits"] = json!(fits);
    }
    result["warnings"] = json!(explanation.warnings);
    result["explanation"] = json!(explanation);
    Ok(result)
}

/// Flink's layout, with its warnings where Spark's answer has them.
pub fn flink_json(layout: &flink::Layout) -> Value {
    let mut result = json!(layout);
    result["warnings"] = json!(layout.explanation.warnings);
    result
}

/// The proposed settings as lines to paste, to stand above the layout that they give.
pub fn flink_changes(layout: &flink::Layout) -> Text {
    let Some(flink::Changes { set, remove }) = &layout.changes else { return Text::default() };
    let block = |title: &str, lines: String| if lines.is_empty() { lines } else { format!("{title}\n{lines}\n") };
    let set = block("Set:", set.iter().map(|(key, value)| format!("  {key}: {value}\n")).collect());
    let advice = set + &block("Remove:", remove.iter().map(|key| format!("  {key}\n")).collect());
    Text::default().lines(if advice.is_empty() { "No setting needs to change." } else { advice.trim_end() })
}

fn add_rows(table: &mut Table, figure: &Figure, size: fn(Bytes) -> String, branch: &str, indent: &str) {
    let origin = figure.origin.as_deref().unwrap_or_default();
    table.row([&figure.name, &size(figure.bytes), &figure.formula, origin]);
    // `Table::row` squeezes blanks, so the indent goes in afterwards.
    if let Some(row) = table.rows.last_mut() {
        row[0].insert_str(0, branch);
    }
    for (index, part) in figure.parts.iter().enumerate() {
        let (branch, below) = if index + 1 == figure.parts.len() { ("└ ", "  ") } else { ("├ ", "│ ") };
        add_rows(table, part, size, &format!("{indent}{branch}"), &format!("{indent}{below}"));
    }
}

/// One unit for the whole tree, so that its sums can be checked by eye.
fn mebibytes(bytes: Bytes) -> String {
    format!("{:.1}", bytes.as_gib() * 1024.0)
}
