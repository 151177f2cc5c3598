//! The figures and words that the reports of all studies share.

use serde::Serialize;

use super::{escape, words};
use crate::{
    Error, Result,
    outcome::Verdict,
    study::{CostUnit, Run},
};

/// A figure that may be negative.
pub(crate) fn number(value: f64) -> String {
    format!("{}{}", if value < 0.0 { "-" } else { "" }, words::figure(value.abs()))
}

/// The relative change from `before` to `after`, such as `-12%`; nothing if there is none to state.
pub(crate) fn change(before: f64, after: f64) -> String {
    let percent = (after / before - 1.0) * 100.0;
    match percent {
        _ if !percent.is_finite() || percent.abs() < 0.5 => String::new(),
        900.0.. => format!("+{}%", number(percent)),
        _ => format!("{percent:+.0}%"),
    }
}

pub(crate) fn cost_title(unit: CostUnit) -> &'static str {
    match unit {
        CostUnit::Money => "price",
        CostUnit::NodeHours => "node-hours",
        CostUnit::GibHours => "GiB-hours",
    }
}

/// How a run ends, in a few words.
pub(crate) fn ending(run: &Run) -> String {
    let range = &run.range;
    match run.totals.outcome {
        _ if (1..range.replicas).contains(&range.failed_replicas) => {
            format!("fails in {} of {} replicas", range.failed_replicas, range.replicas)
        }
        Verdict::Failed => "fails".to_owned(),
        Verdict::Succeeded if range.failed_tasks.max > 0 => "succeeds after retries".to_owned(),
        Verdict::Succeeded => "succeeds".to_owned(),
    }
}

/// A variant's name as JSON has it.
pub(crate) fn word(variant: &impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

/// Rows as CSV. A cell that is not a number is made safe for a spreadsheet.
pub(crate) fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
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

/// The text of a value, or an empty cell.
pub(crate) fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_and_formulas_stay_text() {
        assert_eq!([0.001234, 9.996, 120.0, -1_234_567.0].map(number), ["0.00123", "10", "120", "-1,234,567"]);
        assert_eq!(csv([vec!["-1".to_owned(), "-1+cmd".to_owned()]]).unwrap(), "-1,'-1+cmd\n");
    }
}
