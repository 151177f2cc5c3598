//! One HTML page that holds its own styles, script and charts.

use askama::Template;

use super::{Block, Document, Tone};
use crate::{
    Error, Result,
    report::{escape, table::Note},
};

/// A table with more becomes cards there.
const MOST_COLUMNS_ON_PHONE: usize = 4;
const STYLE: &str = include_str!("../../../templates/page.css");
const SCRIPT: &str = include_str!("../../../templates/page.js");

#[derive(Template)]
#[template(path = "page.html", whitespace = "minimize")]
struct Page<'a> {
    document: &'a Document,
}

#[derive(Template)]
#[template(path = "block.html", whitespace = "minimize")]
struct Part<'a>(&'a Block);

impl Block {
    fn html(&self) -> askama::Result<String> {
        Part(self).render()
    }
}

impl Document {
    /// The report as a page that needs no network and no other file.
    pub fn html(&self) -> Result<String> {
        let page = Page { document: self }
            .render()
            .map_err(|cause| Error::Internal(format!("cannot write the page: {cause}")))?;
        Ok(escape::terminal(&page).into_owned())
    }
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Caution => "caution",
            Self::Bad => "bad",
        }
    }
}
