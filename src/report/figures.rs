//! The figures and words that the reports of all studies share.

use serde::Serialize;

use super::words;
use crate::{
    outcome::{Cost, Risk, RiskKind, Totals, Verdict},
    study::{Axis, Case, CostUnit, Flaw, FleetJob, Run, Sweep},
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

/// How costs are written, so that every table, chart and sentence agrees.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Costs {
    unit: CostUnit,
    in_dollars: bool,
}

impl Costs {
    pub fn of(cost: &Cost) -> Self {
        Self { unit: cost.unit, in_dollars: cost.in_dollars }
    }

    pub fn of_sweep(sweep: &Sweep) -> Self {
        sweep
            .points
            .iter()
            .find_map(|point| point.run.as_ref())
            .map(|run| Self::of(&run.totals.cost))
            .unwrap_or_default()
    }

    pub fn of_jobs(jobs: &[FleetJob]) -> Self {
        jobs.first().map(|job| Self { unit: job.cost_unit, in_dollars: job.in_dollars }).unwrap_or_default()
    }

    /// The same prices, whatever cost is measured in.
    pub fn in_money(self) -> Self {
        Self { unit: CostUnit::Money, ..self }
    }

    /// The title of a column of [`Self::cell`]s.
    pub fn title(self) -> &'static str {
        match self.unit {
            CostUnit::Money => "cost",
            CostUnit::NodeHours => "node-hours",
            CostUnit::GibHours => "GiB-hours",
        }
    }

    /// The unit of an axis.
    pub fn unit(self) -> &'static str {
        match self.unit {
            CostUnit::Money if self.in_dollars => "$",
            CostUnit::Money => "at your prices",
            _ => self.title(),
        }
    }

    /// `$3.50`, or a bare figure.
    pub fn cell(self, cost: f64) -> String {
        let (sign, size) = (if cost < 0.0 { "-" } else { "" }, cost.abs());
        let is_money = self.unit == CostUnit::Money;
        let figure = if is_money && (1.0..100.0).contains(&size) { format!("{size:.2}") } else { words::figure(size) };
        format!("{sign}{}{figure}", if is_money && self.in_dollars { "$" } else { "" })
    }

    /// The difference of two costs as they are written, so that a reader's subtraction gives the same.
    pub fn gap(self, from: f64, to: f64) -> f64 {
        let written = |cost| self.cell(cost).replace(['$', ','], "").parse().unwrap_or(cost);
        written(from) - written(to)
    }

    /// A cost in a sentence, where it needs its unit.
    pub fn amount(self, cost: f64) -> String {
        if self.unit == CostUnit::Money { self.cell(cost) } else { format!("{} {}", self.cell(cost), self.title()) }
    }
}

/// A run's cost, as a cell.
pub(crate) fn cost(totals: &Totals) -> String {
    Costs::of(&totals.cost).cell(totals.cost_figure())
}

/// The cases that need a line of their own. Those that differ only in what is swept have the same points.
pub(crate) fn distinct<'a>(cases: &[(Case, &'a Sweep)]) -> Vec<(Case, &'a Sweep)> {
    let runs = |sweep: &'a Sweep| sweep.points.iter().map(|point| &point.run);
    let mut cases = cases.to_vec();
    cases.dedup_by(|(_, later), (_, earlier)| runs(later).eq(runs(earlier)));
    cases
}

/// What an axis varies, for a reader.
pub(crate) fn axis_name(axis: &Axis) -> &str {
    if axis.key == "scale" { "data size (scale)" } else { &axis.key }
}

/// The run, if the job ends. The figures of one that is cut short would look like a bargain.
pub(crate) fn ended(run: Option<&Run>) -> Option<&Run> {
    run.filter(|run| run.totals.outcome != Verdict::Failed)
}

/// What is wrong with a point of a sweep, or else how its run ends.
pub(crate) fn result(run: Option<&Run>, flaw: Option<Flaw>) -> String {
    match (run, flaw) {
        (Some(run), None | Some(Flaw::Fails)) => ending(run),
        (_, flaw) => flaw.unwrap_or(Flaw::Refused).phrase().to_owned(),
    }
}

/// How a run ends, in a few words.
pub(crate) fn ending(run: &Run) -> String {
    let range = &run.range;
    match run.totals.outcome {
        _ if (1..range.replicas).contains(&range.failed_replicas) => {
            format!("may fail ({} chance)", words::percent(range.failure_chance))
        }
        Verdict::Failed => "fails".to_owned(),
        Verdict::Unknown => "unknown".to_owned(),
        Verdict::Succeeded if run.risks.iter().any(|risk| risk.kind == RiskKind::Unfinished) => {
            "succeeds as far as the log goes".to_owned()
        }
        Verdict::Succeeded if !run.risks.is_empty() => Flaw::Unproven.phrase().to_owned(),
        Verdict::Succeeded if range.failed_tasks.max > 0 => "succeeds after retries".to_owned(),
        Verdict::Succeeded => "succeeds".to_owned(),
    }
}

/// Risks in one cell.
pub(crate) fn risks(risks: &[Risk]) -> String {
    risks.iter().map(|risk| risk.message.as_str()).collect::<Vec<_>>().join(" ")
}

/// A variant's name as JSON has it.
pub(crate) fn word(variant: &impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

/// The text of a value, or an empty cell.
pub(crate) fn or_blank(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits() {
        assert_eq!([0.001234, 9.996, 120.0, -1_234_567.0].map(number), ["0.00123", "10", "120", "-1,234,567"]);
    }
}
