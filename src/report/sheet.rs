//! The CSV of studies, whose rows are few enough to hold as text.

use super::escape;
use crate::{Error, Result};

/// Rows as CSV. A cell that is not a number is made safe for a spreadsheet.
pub(crate) fn of_rows(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let failed = |cause: &dyn std::fmt::Display| Error::Internal(format!("cannot make a CSV row: {cause}"));
    let safe =
        |cell: String| if cell.parse::<f64>().is_ok_and(f64::is_finite) { cell } else { escape::csv_cell(&cell) };
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(safe)).map_err(|cause| failed(&cause))?;
    }
    String::from_utf8(writer.into_inner().map_err(|cause| failed(&cause))?).map_err(|cause| failed(&cause))
}

/// A CSV column: its title, and its cell for a row.
pub(crate) type Column<T> = (&'static str, fn(&T) -> String);

/// A line of titles, and a line for each of `rows`.
pub(crate) fn of_columns<T>(columns: &[Column<T>], rows: &[T]) -> Result<String> {
    let titles = columns.iter().map(|(title, _)| (*title).to_owned()).collect();
    of_rows([titles].into_iter().chain(rows.iter().map(|row| columns.iter().map(|(_, cell)| cell(row)).collect())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_stay_numbers_and_formulas_become_text() {
        assert_eq!(of_rows([vec!["-1".to_owned(), "-1+cmd".to_owned()]]).unwrap(), "-1,'-1+cmd\n");
    }
}
