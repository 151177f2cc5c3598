//! Text for a terminal, which is laid out only once the width is known.

use std::fmt;

use textwrap::{Options, WordSplitter};

use super::{escape, table::Table};

/// The width of text that does not go to a terminal.
pub const PLAIN_COLUMNS: usize = 100;
/// Stands for a space at which no line may break. Escaped text holds no such character.
const GLUE: char = '\u{ffff}';
const UNITS: [&str; 10] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "ms", "s", "min", "h"];

/// Sentences, tables and lines to copy. Displayed, it is [`PLAIN_COLUMNS`] wide.
#[derive(Clone, Debug, Default)]
pub struct Text(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    /// A paragraph, after its bullet.
    Prose(&'static str, String),
    Lines(String),
    Table(Table),
    Gap,
}

impl Text {
    /// Adds a paragraph.
    #[must_use]
    pub fn say(self, paragraph: impl Into<String>) -> Self {
        self.say_all([paragraph.into()])
    }

    /// Adds any number of them.
    #[must_use]
    pub fn say_all(self, paragraphs: impl IntoIterator<Item = String>) -> Self {
        self.list("", paragraphs)
    }

    /// Adds paragraphs that each start with `bullet`.
    #[must_use]
    pub fn list(mut self, bullet: &'static str, items: impl IntoIterator<Item = String>) -> Self {
        self.0.extend(items.into_iter().map(|item| Part::Prose(bullet, item)));
        self
    }

    /// Adds lines that users copy, which are never broken.
    #[must_use]
    pub fn lines(mut self, lines: impl Into<String>) -> Self {
        self.0.extend(Some(lines.into()).filter(|lines| !lines.is_empty()).map(Part::Lines));
        self
    }

    /// Adds a table, if there is one and it has rows.
    #[must_use]
    pub fn table(mut self, table: impl Into<Option<Table>>) -> Self {
        self.0.extend(table.into().filter(|table| !table.rows.is_empty()).map(Part::Table));
        self
    }

    /// Leaves one empty line, if there is text on both sides of it.
    #[must_use]
    pub fn gap(mut self) -> Self {
        self.0.push(Part::Gap);
        self
    }

    /// Adds more text.
    #[must_use]
    pub fn then(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The text in lines of at most `columns`, but for those to copy and single words that are longer.
    pub fn fit(&self, columns: usize) -> String {
        let laid_out = |part: &Part| match part {
            Part::Prose(bullet, paragraph) => wrapped(bullet, paragraph, columns),
            Part::Lines(lines) => lines.clone(),
            Part::Table(table) => table.fit(columns),
            Part::Gap => String::new(),
        };
        let blocks = self.0.split(|part| matches!(part, Part::Gap)).filter(|parts| !parts.is_empty());
        blocks.map(|parts| parts.iter().map(laid_out).collect::<Vec<_>>().join("\n")).collect::<Vec<_>>().join("\n\n")
    }
}

impl From<String> for Text {
    fn from(lines: String) -> Self {
        Self::default().lines(lines)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.fit(PLAIN_COLUMNS))
    }
}

/// A paragraph after `bullet`, with its later lines indented.
pub(crate) fn wrapped(bullet: &str, paragraph: &str, columns: usize) -> String {
    let indent = " ".repeat(bullet.len().max(2));
    fill(paragraph, Options::new(columns).initial_indent(bullet).subsequent_indent(&indent))
}

/// Breaks lines at spaces only, so that a setting stays whole. Nor does it part a figure from its unit, a flag from its
/// value, or the words between backticks.
pub(crate) fn fill(text: &str, options: Options<'_>) -> String {
    let text = escape::terminal(text);
    let words: Vec<_> = text.split(' ').collect();
    let (mut glued, mut is_quoted) = (words[0].to_owned(), false);
    for [before, word] in words.array_windows() {
        is_quoted ^= before.matches('`').count() % 2 == 1;
        let is_unit = UNITS.contains(&word.trim_end_matches(|c: char| c.is_ascii_punctuation()));
        let is_bound = before.starts_with("--") || is_unit && before.ends_with(|c: char| c.is_ascii_digit());
        glued.push(if is_quoted || is_bound { GLUE } else { ' ' });
        glued.push_str(word);
    }
    textwrap::fill(&glued, options.break_words(false).word_splitter(WordSplitter::NoHyphenation)).replace(GLUE, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_copied_or_read_as_one_stays_on_one_line() {
        let text = Text::default().gap().say("it holds 12 GiB, so pass --conf a.b=1 or run `x y z`").gap().gap();
        let lines =
            ["it holds", "  12 GiB, so", "  pass", "  --conf a.b=1", "  or run", "  `x y z`", "", "a b c d e f g h"];
        assert_eq!(text.lines("a b c d e f g h").gap().fit(12), lines.join("\n"));
    }
}
