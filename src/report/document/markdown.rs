//! GitHub's Markdown with PNG files beside it, for wikis and pull requests.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Block, Document};
use crate::{
    Result, files,
    report::{
        chart::Chart,
        escape::{self, markdown as text},
        table::{Note, Table},
    },
};

impl Document {
    /// The report at `path`, and its charts beside it under names that start like its own.
    pub fn markdown(&self, path: &Path) -> Result<Vec<(PathBuf, Vec<u8>)>> {
        let stem = files::folder_name(&path.file_stem().unwrap_or_default().to_string_lossy());
        let image = |chart: &Chart| format!("{stem}-{}.png", chart.name);
        let blocks = self.sections.par_iter().flat_map(|section| &section.blocks);
        let charts =
            blocks.filter_map(|block| if let Block::Chart { wide: chart, .. } = block { Some(chart) } else { None });
        let mut files =
            charts.map(|chart| Ok((path.with_file_name(image(chart)), chart.png()?))).collect::<Result<Vec<_>>>()?;
        files.push((path.to_owned(), self.markdown_text(Some(&image)).into_bytes()));
        Ok(files)
    }

    /// The report's text, which links to each chart's `image`, or else goes without charts.
    pub fn markdown_text(&self, image: Option<&dyn Fn(&Chart) -> String>) -> String {
        let mut parts = vec![format!("# {}", text(&self.title)), text(&self.subtitle)];
        for section in &self.sections {
            parts.push(format!("## {}", section.title));
            parts.extend(section.blocks.iter().filter_map(|block| written(block, image)));
        }
        parts.join("\n\n") + "\n"
    }
}

fn written(block: &Block, image: Option<&dyn Fn(&Chart) -> String>) -> Option<String> {
    Some(match block {
        Block::Verdict(_, verdict) => format!("**{}**", text(verdict)),
        Block::Warning(warning) => format!("> {}", text(warning)),
        Block::Text(paragraph) => text(paragraph),
        Block::Fact(label, fact) => format!("**{label}:** {}", text(fact)),
        Block::List(items) => list(items),
        Block::Finding(finding) => format!("**{}**\n\n{}", text(&finding.headline), list(&finding.details)),
        Block::Figures(tiles) => {
            let mut rows = Table::new(tiles.iter().map(|tile| &tile.label));
            rows.row(tiles.iter().map(|tile| &tile.figure));
            rows.row(tiles.iter().map(|tile| &tile.detail));
            table(&rows)
        }
        Block::Table(rows) | Block::Plain(rows) => table(rows),
        Block::Tree(rows) => code(&rows.to_text()),
        Block::Appendix(caption, detail) => {
            format!(
                "<details><summary>{}</summary>\n\n{}\n\n</details>",
                escape::markup(caption),
                written(detail, image)?
            )
        }
        Block::Chart { wide: chart, .. } => format!("![{}]({})", text(&chart.title), image?(chart)),
        Block::Copy(lines) => code(lines),
        Block::Sliders(sliders) => table(&sliders.results),
    })
}

fn list(items: &[String]) -> String {
    items.iter().map(|item| format!("- {}", text(item))).collect::<Vec<_>>().join("\n")
}

/// A row's notes go in a last column.
fn table(table: &Table) -> String {
    let mut all = Table::new(table.header.iter().map(String::as_str).chain(["notes"]));
    for (row, notes) in table.rows.iter().zip(&table.notes) {
        let notes: Vec<_> = notes.iter().map(|(Note::Text(note) | Note::Code(note))| note.as_str()).collect();
        all.row(row.iter().chain([&notes.join(" | ")]));
    }
    let table = all.without_empty_columns(&[""], &[]);
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let escaped = |row: &Vec<String>| line(row.iter().map(|cell| text(cell)).collect());
    let rule = table.numeric_columns().into_iter().map(|numeric| if numeric { "--:" } else { "---" }.to_owned());
    let head = [escaped(&table.header), line(rule.collect())];
    head.into_iter().chain(table.rows.iter().map(escaped)).collect::<Vec<_>>().join("\n")
}

/// The fence is longer than any run of backticks within, so that none can close it.
fn code(lines: &str) -> String {
    let longest = lines.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", escape::terminal(lines.trim_end()))
}
