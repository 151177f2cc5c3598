//! Tables of text, and how they fit a terminal.

use textwrap::{Options, core::display_width};

use super::{escape, text};

/// What stands in for a figure.
const NO_FIGURE: [&str; 4] = ["unknown", "not run", "uncounted", "none"];
const GAP: &str = "  ";
/// A column of text is never squeezed to less.
const NARROWEST: usize = 10;

/// Rows of cells under a header.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The columns' titles.
    pub header: Vec<String>,
    /// Each as long as the header.
    pub rows: Vec<Vec<String>>,
    /// What stands under each row.
    pub notes: Vec<Vec<Note>>,
}

/// What belongs to a row and is too long for a column.
#[derive(Clone, Debug)]
pub enum Note {
    /// A sentence.
    Text(String),
    /// A line to copy.
    Code(String),
}

impl Table {
    /// A table with no rows yet.
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows.push(cells.into_iter().map(|cell| escape::label(cell.as_ref(), usize::MAX)).collect());
        self.notes.push(Vec::new());
    }

    /// Puts sentences under the last row.
    pub fn note(&mut self, sentences: impl IntoIterator<Item = String>) {
        let notes = sentences.into_iter().map(|sentence| Note::Text(escape::label(&sentence, usize::MAX)));
        self.notes.last_mut().expect("a note follows its row").extend(notes);
    }

    /// Puts a line to copy under the last row.
    pub fn code(&mut self, line: String) {
        self.notes.last_mut().expect("a note follows its row").push(Note::Code(line));
    }

    /// The table without the columns, other than `always`, in which every cell is one of `blanks`.
    #[must_use]
    pub fn without_empty_columns(mut self, blanks: &[&str], always: &[&str]) -> Self {
        let is_empty = |column: usize| self.rows.iter().all(|row| blanks.contains(&row[column].as_str()));
        let is_kept = |(column, title): (usize, &String)| always.contains(&title.as_str()) || !is_empty(column);
        let kept: Vec<_> = self.header.iter().enumerate().map(is_kept).collect();
        for row in self.rows.iter_mut().chain([&mut self.header]) {
            let mut kept = kept.iter();
            row.retain(|_| kept.next() == Some(&true));
        }
        self
    }

    /// Whether a column holds figures, which align on the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        let figure = |cell: &String| {
            cell.is_empty()
                || cell.starts_with(|c: char| c.is_ascii_digit() || "-+$".contains(c)) && !cell.starts_with("--")
                || NO_FIGURE.contains(&cell.as_str())
        };
        column > 0 && self.rows.iter().filter_map(|row| row.get(column)).all(figure)
    }

    /// The same for every column.
    pub fn numeric_columns(&self) -> Vec<bool> {
        (0..self.header.len()).map(|column| self.is_numeric(column)).collect()
    }

    /// The table as lines of text, however wide that makes them.
    pub fn to_text(&self) -> String {
        self.fit(usize::MAX)
    }

    /// The table within `columns`. Titles and words wrap, and if that is not enough each row becomes a paragraph.
    pub fn fit(&self, columns: usize) -> String {
        let (widths, numeric) = (self.widths(columns), self.numeric_columns());
        let mut lines = Vec::from_iter(widths.as_ref().map(|widths| aligned(&self.header, widths, &numeric)));
        for (row, notes) in self.rows.iter().zip(&self.notes) {
            lines.push(match &widths {
                Some(widths) => aligned(row, widths, &numeric),
                None => text::wrapped("", &self.in_words(row), columns),
            });
            lines.extend(notes.iter().map(|note| match note {
                Note::Text(sentence) => text::wrapped(GAP, sentence, columns),
                Note::Code(line) => format!("{GAP}{line}"),
            }));
        }
        lines.join("\n")
    }

    /// Takes from the column with most to spare until all fit. Figures and the rows' names never wrap.
    fn widths(&self, columns: usize) -> Option<Vec<usize>> {
        let longest_word = |cell: &str| cell.split(' ').map(display_width).max().unwrap_or(0);
        let bounds = |(column, title): (usize, &String)| {
            let cells = || self.rows.iter().filter_map(|row| row.get(column));
            let whole = cells().map(|cell| display_width(cell)).max().unwrap_or(0);
            let word = cells().map(|cell| longest_word(cell)).fold(NARROWEST, usize::max);
            let least = if column == 0 || self.is_numeric(column) { whole } else { whole.min(word) };
            (whole.max(display_width(title)), least.max(longest_word(title)))
        };
        let (mut widths, least): (Vec<_>, Vec<_>) = self.header.iter().enumerate().map(bounds).unzip();
        let natural = widths.iter().sum::<usize>() + GAP.len() * widths.len().saturating_sub(1);
        for _ in columns..natural {
            let (width, _) = widths
                .iter_mut()
                .zip(&least)
                .filter(|(width, least)| **width > **least)
                .max_by_key(|(width, least)| **width - **least)?;
            *width -= 1;
        }
        Some(widths)
    }

    /// `join: tasks 400, spill 387 GiB`.
    fn in_words(&self, row: &[String]) -> String {
        let cells = self.header.iter().zip(row).skip(1).filter(|(_, cell)| !cell.is_empty() && *cell != "-");
        let cells: Vec<_> = cells.map(|(title, cell)| format!("{title} {cell}").trim().to_owned()).collect();
        format!("{}: {}", row[0], cells.join(", "))
    }
}

fn aligned(row: &[String], widths: &[usize], numeric: &[bool]) -> String {
    let cells: Vec<_> = row.iter().zip(widths).map(|(cell, width)| text::fill(cell, Options::new(*width))).collect();
    let height = cells.iter().map(|cell| cell.lines().count()).fold(1, usize::max);
    let line = |index: usize| {
        let parts = cells.iter().zip(widths).zip(numeric).map(|((cell, width), is_numeric)| {
            let part = cell.lines().nth(index).unwrap_or_default();
            let blank = " ".repeat(width.saturating_sub(display_width(part)));
            if *is_numeric { blank + part } else { part.to_owned() + &blank }
        });
        parts.collect::<Vec<_>>().join(GAP).trim_end().to_owned()
    };
    (0..height).map(line).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_wraps_its_words_and_then_becomes_paragraphs() {
        let mut table = Table::new(["stage", "real spill", "result"]);
        table.row(["join", "1.5 GiB", "succeeds after retries"]);
        assert_eq!(table.fit(80), "stage  real spill  result\njoin      1.5 GiB  succeeds after retries");
        assert_eq!(
            table.fit(33),
            "stage  real spill  result\njoin      1.5 GiB  succeeds after\n                   retries"
        );
        assert_eq!(table.fit(24), "join: real spill\n  1.5 GiB, result\n  succeeds after retries");
    }
}
