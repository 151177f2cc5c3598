//! A report as sections of text, tables and charts. The same document is written as HTML or as Markdown,
//! and each writer escapes all text, so nothing that builds a document needs to.

mod fleet;
mod html;
mod job;
mod markdown;
mod what_if;

use super::{chart::Chart, summary::Finding, table::Table};
use what_if::WhatIf;

/// A report, ready to be written.
#[derive(Clone, Debug)]
pub struct Document {
    pub(crate) title: String,
    pub(crate) subtitle: String,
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
    List(Vec<String>),
    Finding(Finding),
    /// Figures under their labels.
    Figures(Vec<(String, String)>),
    /// A table whose rows can be sorted.
    Table(Table),
    /// A table whose rows only make sense in their order.
    Plain(Table),
    /// The same, with lines in its first column that draw a tree.
    Tree(Table),
    /// Detail under a caption: closed on a screen, and printed only if it has been opened.
    Appendix(String, Box<Self>),
    Chart(Chart),
    /// Lines to copy.
    Code(String),
    WhatIf(WhatIf),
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
        Self::new("The command that made this", [version, Block::Code(command.to_owned())])
    }
}
