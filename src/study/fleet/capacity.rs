//! What a fleet's recurring jobs will take, month by month.

use jiff::{Timestamp, ToSpan, civil::Date};
use serde::Serialize;

use super::FleetJob;
use crate::history::MONTH_DAYS;

/// What the recurring jobs take in one month, if cost grows as their data does.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Month {
    /// Its first day.
    pub month: Date,
    /// Under today's settings, in the jobs' unit of cost.
    pub cost: f64,
    /// Under the advice.
    pub advised_cost: f64,
    /// Under today's settings.
    pub gib_hours: f64,
    /// Under the advice.
    pub advised_gib_hours: f64,
    /// Under today's settings.
    pub core_hours: f64,
    /// Under the advice.
    pub advised_core_hours: f64,
    /// How many jobs have outgrown today's settings by its end.
    pub jobs_past_today: usize,
    /// How many have outgrown the advice.
    pub jobs_past_advice: usize,
}

/// The days from the first of some runs to the last.
pub(super) fn span(starts: &[Timestamp]) -> Option<f64> {
    Some(starts.last()?.duration_since(*starts.first()?).as_secs_f64() / 86_400.0)
}

/// `starts` are in order.
pub(super) fn runs_per_month(starts: &[Timestamp]) -> Option<f64> {
    let span = span(starts).filter(|days| *days >= 1.0)?;
    Some((starts.len() - 1) as f64 / span * MONTH_DAYS)
}

/// The twelve months after the fleet's latest run.
pub(super) fn capacity(jobs: &[FleetJob]) -> Vec<Month> {
    let recurring: Vec<_> = jobs.iter().filter_map(|job| Some((job, job.last_run?, job.runs_per_month?))).collect();
    let Some(latest) = recurring.iter().map(|(_, last, _)| *last).max() else { return Vec::new() };
    let month = |first: Date| {
        let total = |side: usize, figure: fn(&super::Usage) -> f64| {
            let of_job = |(job, last, runs): &(&FleetJob, Date, f64)| {
                let months = f64::from((first - *last).get_days()) / MONTH_DAYS + 0.5;
                runs * figure(&job.latest[side]) * libm::pow(1.0 + job.growth_per_month.unwrap_or(0.0), months)
            };
            recurring.iter().map(of_job).sum()
        };
        let past = |until: fn(&FleetJob) -> Option<Date>| {
            recurring.iter().filter(|(job, ..)| until(job).is_some_and(|day| day <= first.last_of_month())).count()
        };
        Month {
            month: first,
            cost: total(0, |usage| usage.cost),
            advised_cost: total(1, |usage| usage.cost),
            gib_hours: total(0, |usage| usage.gib_hours),
            advised_gib_hours: total(1, |usage| usage.gib_hours),
            core_hours: total(0, |usage| usage.core_hours),
            advised_core_hours: total(1, |usage| usage.core_hours),
            jobs_past_today: past(|job| job.today_holds_until),
            jobs_past_advice: past(|job| job.advice_holds_until),
        }
    };
    latest.first_of_month().series(1.month()).skip(1).take(12).map(month).collect()
}
