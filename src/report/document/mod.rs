//! A report as sections of text, tables and charts. The same document is written as HTML or as Markdown,
//! and each writer escapes all text, so nothing that builds a document needs to.

mod first_screen;
mod fleet;
mod html;
mod job;
mod markdown;
mod sliders;

use super::{
    chart::{Chart, Form},
    summary::Finding,
    table::Table,
    words::thousands,
};
use crate::Result;
use sliders::Sliders;

/// A longer table shows this many rows until the reader asks for all. Sorting and printing always take in all.
const FIRST_ROWS: usize = 15;

/// A report, ready to be written.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) title: String,
    pub(crate) subtitle: String,
    /// The first is the whole case in one screen.
    pub(crate) sections: Vec<Section>,
}

#[derive(Clone, Debug)]
pub(crate) struct Section {
    pub title: &'static str,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Debug)]
pub(crate) enum Block {
    /// The one line that a reader must not miss.
    Verdict(Tone, String),
    /// A doubt that stands beside it.
    Warning(String),
    Text(String),
    /// A paragraph beside its label.
    Fact(&'static str, String),
    List(Vec<String>),
    Finding(Finding),
    Figures(Vec<Tile>),
    /// A table whose rows can be sorted.
    Table(Table),
    /// A table whose rows only make sense in their order.
    Plain(Table),
    /// The same, with lines in its first column that draw a tree.
    Tree(Table),
    /// Detail under a caption: closed on a screen, and open on paper.
    Appendix(String, Box<Self>),
    /// One chart, drawn for each width of screen.
    Chart {
        wide: Chart,
        narrow: Chart,
    },
    /// Lines with a button that copies them.
    Copy(String),
    Sliders(Sliders),
}

/// A figure under its label, and what it compares with.
#[derive(Clone, Debug)]
pub(crate) struct Tile {
    pub label: String,
    pub figure: String,
    pub detail: String,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Tone {
    Good,
    Caution,
    Bad,
}

impl Section {
    pub fn new(title: &'static str, blocks: impl IntoIterator<Item = Block>) -> Self {
        Self { title, blocks: blocks.into_iter().collect() }
    }

    pub fn of_command(command: &str) -> Self {
        let version = Block::Text(format!("Made by spillcast {} with:", env!("CARGO_PKG_VERSION")));
        Self::new("The command that made this", [version, Block::Copy(command.to_owned())])
    }
}

impl Block {
    pub fn chart(draw: impl Fn(Form) -> Result<Chart>) -> Result<Self> {
        Ok(Self::Chart { wide: draw(Form::Wide)?, narrow: draw(Form::Narrow)? })
    }
}

impl Tile {
    pub fn new(label: impl Into<String>, figure: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { label: label.into(), figure: figure.into(), detail: detail.into() }
    }
}

/// A table of at most `most` rows, which keeps the page small enough to mail. One that is cut says so, with the file
/// that has it whole, and cannot be sorted: its top row would pass for the greatest of all.
fn listed(mut table: Table, most: usize, file: &str) -> Vec<Block> {
    match table.rows.len() {
        0 => Vec::new(),
        all if all <= most => vec![Block::Table(table)],
        all => {
            table.rows.truncate(most);
            let [most, all] = [most, all].map(|count| thousands(count as u64));
            vec![
                Block::Warning(format!("These are the first {most} of {all} rows; {file} has all.")),
                Block::Plain(table),
            ]
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_that_is_cut_says_so_and_cannot_be_sorted() {
        let mut table = Table::new(["stage"]);
        ["a", "b", "c"].into_iter().for_each(|name| table.row([name]));
        assert!(matches!(listed(table.clone(), 3, "x.csv")[..], [Block::Table(_)]));
        let [Block::Warning(warning), Block::Plain(cut)] = &listed(table, 2, "x.csv")[..] else { panic!() };
        assert_eq!((warning.as_str(), cut.rows.len()), ("These are the first 2 of 3 rows; x.csv has all.", 2));
    }
}
