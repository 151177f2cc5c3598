//! Tables of text, aligned for a terminal.

use comfy_table::{CellAlignment, presets};

use super::escape;

/// What stands in for a figure.
const NO_FIGURE: [&str; 3] = ["unknown", "not run", "uncounted"];

/// Rows of cells under a header.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// The columns' titles.
    pub header: Vec<String>,
    /// Each as long as the header.
    pub rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with no rows yet.
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { header: header.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    /// Adds a row.
    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) {
        self.rows.push(cells.into_iter().map(|cell| escape::label(cell.as_ref(), usize::MAX)).collect());
    }

    /// Whether a column holds figures, which align on the right.
    pub fn is_numeric(&self, column: usize) -> bool {
        let figure = |cell: &String| {
            cell.is_empty()
                || cell.starts_with(|c: char| c.is_ascii_digit() || "-+".contains(c)) && !cell.starts_with("--")
                || NO_FIGURE.contains(&cell.as_str())
        };
        column > 0 && self.rows.iter().filter_map(|row| row.get(column)).all(figure)
    }

    /// The same for every column.
    pub fn numeric_columns(&self) -> Vec<bool> {
        (0..self.header.len()).map(|column| self.is_numeric(column)).collect()
    }

    /// The table as lines of text, without borders.
    pub fn to_text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2));
            if self.is_numeric(index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }
}
