//! What an application's name says of its job.

use crate::scenario::Scenario;

/// What shells and notebooks call any application.
const NAMELESS: [&str; 6] =
    ["spark-shell", "pysparkshell", "pyspark-shell", "databricks-shell", "zeppelin", "livy-session"];

/// A name without the words that change from run to run, unless nothing is left or any application may have it.
pub(super) fn telling(name: &str) -> Option<String> {
    let name = stable_words(name);
    (!name.is_empty() && !NAMELESS.iter().any(|shell| name.to_lowercase().starts_with(shell))).then_some(name)
}

/// The name that the runs of a job share: the application's, without dates, times and identifiers.
pub fn job_name(scenario: &Scenario) -> String {
    // Where the name says nothing, only applications of the same outline are taken for one job.
    telling(&scenario.name).unwrap_or_else(|| {
        let (application, name) = (&scenario.application, stable_words(&scenario.name));
        let name = if name.is_empty() { "unnamed" } else { &name };
        format!("{name} ({} jobs, {} stages)", application.jobs.len(), application.stages.len())
    })
}

/// A table's name without any date, which the tables of one day often have.
pub(super) fn of_table(table: &str) -> String {
    stable_words(table).to_lowercase()
}

fn stable_words(name: &str) -> String {
    let mut in_stamp = false;
    let is_stable = |word: &&str| {
        let digits = word.chars().filter(char::is_ascii_digit).count();
        let is_hex = word.chars().all(|c| c.is_ascii_hexdigit());
        // A year or an identifier begins a stamp, and numbers after it go on with it. `q72` and `step-2` stay.
        let starts = digits >= 6 || is_hex && (digits == word.len() && digits >= 4 || word.len() >= 8 && digits > 0);
        in_stamp = starts || in_stamp && (is_hex && (digits > 0 || word.len() == 4) || 2 * digits > word.len());
        !in_stamp
    };
    name.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .filter(is_stable)
        .collect::<Vec<_>>()
        .join("-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_identifiers_leave_a_name_and_its_own_numbers_stay() {
        for name in ["etl q72 2026-03-01T04:00:00Z", "etl_q72_20260301", "etl-q72-3f2b8c1e-aa0d-4c1b-beef-0123456789ab"]
        {
            assert_eq!(stable_words(name), "etl-q72", "{name}");
        }
        assert_eq!(stable_words("load 2026-03-01 step 2"), "load-step-2");
    }
}
