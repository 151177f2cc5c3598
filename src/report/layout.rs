//! An [`Explanation`] as text.

use super::table::Table;
use crate::{
    Bytes,
    layout::{Explanation, Figure, fit::Fit},
};

/// The title, the tree and the notes. Warnings are the caller's to give, on standard error.
pub fn text(explanation: &Explanation) -> String {
    let mut text = format!("{}\n\n{}\n", explanation.title, table(&explanation.root).to_text());
    if !explanation.notes.is_empty() {
        text.push('\n');
    }
    explanation.notes.iter().fold(text, |text, note| text + note + "\n")
}

/// A row for each figure, with its name indented by lines that show the tree.
pub fn table(root: &Figure) -> Table {
    let mut table = Table::new(["", "MiB", "how", "set in"]);
    add_rows(&mut table, root, "", "");
    table
}

/// The settings of the first fit, as lines of `spark-defaults.conf`, and how the others compare.
pub fn fits(fits: &[Fit]) -> String {
    let Some(advised) = fits.first() else { return String::new() };
    let settings: String = advised.conf.shown().map(|(key, value)| format!("{key} {value}\n")).collect();
    let mut table = Table::new(["", "executors", "cores each", "heap", "MiB each", "tasks", "a task's share"]);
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
    format!("{settings}\n{}\n\n", table.to_text())
}

fn add_rows(table: &mut Table, figure: &Figure, branch: &str, indent: &str) {
    let origin = figure.origin.as_deref().unwrap_or_default();
    table.row([&figure.name, &mebibytes(figure.bytes), &figure.formula, origin]);
    // `Table::row` squeezes blanks, so the indent goes in afterwards.
    if let Some(row) = table.rows.last_mut() {
        row[0].insert_str(0, branch);
    }
    for (index, part) in figure.parts.iter().enumerate() {
        let (branch, below) = if index + 1 == figure.parts.len() { ("└ ", "  ") } else { ("├ ", "│ ") };
        add_rows(table, part, &format!("{indent}{branch}"), &format!("{indent}{below}"));
    }
}

/// One unit for the whole tree, so that its sums can be checked by eye.
fn mebibytes(bytes: Bytes) -> String {
    format!("{:.1}", bytes.as_gib() * 1024.0)
}
