//! The input over time: a steady course, and the days of the week and of the month that stand out from it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp, ToSpan, civil::Date, tz::TimeZone};
use serde::Serialize;

use crate::{Bytes, Error, Result, scenario::format::PastRun};

const DAY_SECONDS: f64 = 86_400.0;
/// The days of a mean month.
pub const MONTH_DAYS: f64 = 30.44;
const FEWEST_DAYS: f64 = 2.0;
/// No date is answered for further off than this.
const FURTHEST_DAYS: i32 = 5 * 365;
/// A slope counts if it is this many standard errors, and a peak if it is `CLEAR_PEAK` of them and `LEAST_PEAK` high.
const CLEAR: f64 = 2.0;
const CLEAR_PEAK: f64 = 3.0;
const LEAST_PEAK: f64 = 1.1;
/// The least deviation that inputs are taken to have, and the one where two runs cannot show any.
const LEAST_NOISE: f64 = 0.01;
const UNKNOWN_NOISE: f64 = 0.05;
/// So many days at each end of a month may have a peak.
const MONTH_ENDS: i8 = 3;
const WEEKDAYS: [&str; 7] = ["Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays"];

/// The course of a job's input. Every part of it is a median, so one odd run moves none. Days are those of UTC.
#[derive(Clone, Debug)]
pub struct Trend {
    last: Timestamp,
    /// The usual time from one run to the next.
    interval: SignedDuration,
    line: Line,
    /// The logarithm of the factor on each kind of day that has one.
    peaks: BTreeMap<Day, f64>,
    /// The deviation of the logarithm of real inputs around all that.
    noise: f64,
}

/// Days on which the input is larger or smaller than its course.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Peak {
    /// Such as "Mondays" or "the last day of a month".
    pub days: String,
    /// The factor on the input.
    pub times: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Day {
    /// From Monday.
    OfWeek(i8),
    /// 1 is the first, 0 the last, and -1 the one before that.
    OfMonth(i8),
}

/// Growth by a steady rate, or by steady bytes a day. Time is in days since the last run.
#[derive(Clone, Copy, Debug)]
struct Line {
    level: f64,
    per_day: f64,
    is_compound: bool,
}

/// The day of a time.
pub fn date(at: Timestamp) -> Date {
    at.to_zoned(TimeZone::UTC).date()
}

fn of_week(date: Date) -> Option<Day> {
    Some(Day::OfWeek(date.weekday().to_monday_zero_offset()))
}

fn of_month(date: Date) -> Option<Day> {
    [date.day(), date.day() - date.days_in_month()]
        .into_iter()
        .find(|day| (1 - MONTH_ENDS..=MONTH_ENDS).contains(day))
        .map(Day::OfMonth)
}

/// Of two middle values, the one nearer to zero if `is_cautious`.
fn median(values: impl Iterator<Item = f64>, is_cautious: bool) -> f64 {
    let mut values: Vec<_> = values.collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    let [low, high] = [last / 2, last.div_ceil(2)].map(|at| *values.select_nth_unstable_by(at, f64::total_cmp).1);
    if is_cautious { 0.0_f64.clamp(low, high) } else { low.midpoint(high) }
}

/// The deviation behind these residues. Few are too few for a median.
fn deviation(residues: &[f64]) -> f64 {
    let deviation = match residues.len() {
        ..=2 => UNKNOWN_NOISE,
        few @ ..8 => (residues.iter().map(|it| it * it).sum::<f64>() / (few - 2) as f64).sqrt(),
        _ => 1.4826 * median(residues.iter().map(|it| it.abs()), false),
    };
    deviation.max(LEAST_NOISE)
}

impl Line {
    /// After Theil and Sen, through days and the logarithms of bytes. Pairs of runs close in time say little.
    fn through(points: &[(f64, f64)], is_compound: bool) -> Self {
        let points: Vec<_> = points.iter().map(|&(x, y)| (x, if is_compound { y } else { libm::exp(y) })).collect();
        let (apart, stride) = ((points.len() / 3).max(1), points.len() / 50 + 1);
        let pairs = (0..points.len()).flat_map(|a| (a + apart..points.len()).step_by(stride).map(move |b| (a, b)));
        let slopes = pairs.map(|(a, b)| (points[b].1 - points[a].1) / (points[b].0 - points[a].0));
        let per_day = median(slopes.filter(|slope| slope.is_finite()), false);
        Self { level: median(points.iter().map(|(x, y)| y - per_day * x), false), per_day, is_compound }
    }

    /// The line that fits best, or a level one if its slope may be noise. Compound growth wins a tie.
    fn best(points: &[(f64, f64)]) -> Self {
        let residues = |line: &Self| points.iter().map(|(x, y)| y - line.at(*x)).collect::<Vec<_>>();
        let miss = |line: &Self| residues(line).iter().map(|it| it.abs()).sum::<f64>();
        let [compound, plain] = [true, false].map(|is_compound| Self::through(points, is_compound));
        let line = if miss(&plain) < 0.9 * miss(&compound) - 1e-9 { plain } else { compound };
        let mean = points.iter().map(|(x, _)| x).sum::<f64>() / points.len() as f64;
        let reach = points.iter().map(|(x, _)| (x - mean) * (x - mean)).sum::<f64>().sqrt();
        if compound.per_day.abs() * reach > CLEAR * deviation(&residues(&line)) {
            return line;
        }
        Self { level: median(points.iter().map(|(_, y)| *y), false), per_day: 0.0, is_compound: true }
    }

    /// The logarithm of the bytes. A falling line stops short of nothing.
    fn at(&self, days: f64) -> f64 {
        let height = self.level + self.per_day * days;
        if self.is_compound { height } else { libm::log(height.max(self.level / 100.0).max(1.0)) }
    }
}

impl Trend {
    /// `None` unless the runs span two days.
    pub(super) fn of_runs(runs: &[PastRun]) -> Option<Self> {
        Self::of(&runs.iter().filter_map(|run| Some((run.time()?, run.input.bytes()))).collect::<Vec<_>>())
    }

    /// `runs` are in order of time.
    fn of(runs: &[(Timestamp, Bytes)]) -> Option<Self> {
        let last = runs.last()?.0;
        let days = |at: Timestamp| at.duration_since(last).as_secs_f64() / DAY_SECONDS;
        if days(runs[0].0).round() > -FEWEST_DAYS {
            return None;
        }
        let gaps = runs.windows(2).map(|pair| pair[1].0.duration_since(pair[0].0).as_secs_f64());
        let interval = SignedDuration::from_secs(median(gaps, false) as i64);
        let runs: Vec<_> =
            runs.iter().map(|(at, size)| (days(*at), date(*at), libm::log(size.0.max(1) as f64))).collect();
        let line = Line { level: 0.0, per_day: 0.0, is_compound: true };
        let mut trend = Self { last, interval, line, peaks: BTreeMap::new(), noise: 0.0 };
        // The line and the peaks are each fitted to what the other leaves.
        for round in 0..3 {
            trend.line = Line::best(&runs.iter().map(|&(x, day, y)| (x, y - trend.peak(day))).collect::<Vec<_>>());
            if round < 2 {
                trend.peaks.clear();
                [of_week, of_month].into_iter().for_each(|kind| trend.find_peaks(&runs, kind));
            }
        }
        trend.noise = deviation(&trend.residues(&runs));
        Some(trend)
    }

    fn residues(&self, runs: &[(f64, Date, f64)]) -> Vec<f64> {
        runs.iter().map(|&(x, day, y)| y - self.line.at(x) - self.peak(day)).collect()
    }

    /// A peak must have come on two different days.
    fn find_peaks(&mut self, runs: &[(f64, Date, f64)], kind: fn(Date) -> Option<Day>) {
        let (residues, mut groups) = (self.residues(runs), BTreeMap::<_, Vec<_>>::new());
        runs.iter().zip(&residues).for_each(|(run, off)| groups.entry(kind(run.1)).or_default().push((run.1, *off)));
        let height = |group: &[(Date, f64)]| median(group.iter().map(|(_, off)| *off), true);
        let around = groups.values().flat_map(|group| {
            let height = if group.len() > 1 { height(group) } else { 0.0 };
            group.iter().map(move |(_, off)| off - height)
        });
        let noise = deviation(&around.collect::<Vec<_>>());
        for (day, group) in groups.iter().filter(|(_, group)| group[0].0 != group[group.len() - 1].0) {
            let least = (CLEAR_PEAK * noise / (group.len() as f64).sqrt()).max(libm::log(LEAST_PEAK));
            self.peaks.extend(day.zip(Some(height(group)).filter(|height| height.abs() > least)));
        }
    }

    fn peak(&self, day: Date) -> f64 {
        [of_week(day), of_month(day)].iter().flatten().filter_map(|kind| self.peaks.get(kind)).sum()
    }

    /// The input to expect on a day.
    pub fn on(&self, day: Date) -> Result<Bytes> {
        let days = (day - date(self.last)).get_days();
        if days.abs() > FURTHEST_DAYS {
            return Err(Error::input(format!("{day} is over five years from the latest run, which is the limit")));
        }
        Ok(Bytes(libm::exp(self.line.at(days.into()) + self.peak(day)).round() as u64))
    }

    /// The factor by which nearly all runs stay below what is expected.
    pub fn leeway(&self) -> f64 {
        libm::exp(2.0 * self.noise)
    }

    /// The day of the run after the latest, if it comes as usual.
    pub fn next_day(&self) -> Date {
        date(self.last.checked_add(self.interval).unwrap_or(self.last))
    }

    /// The share by which the input changes in the month after the latest run.
    pub fn per_month(&self) -> f64 {
        libm::expm1(self.line.at(MONTH_DAYS) - self.line.at(0.0))
    }

    /// The first day from the latest run's on which the input is this large.
    pub fn reaches(&self, size: Bytes) -> Option<Date> {
        let mut days = date(self.last).series(1.day()).take(FURTHEST_DAYS as usize);
        days.find(|day| self.on(*day).is_ok_and(|expected| expected >= size))
    }

    /// The days that stand out.
    pub fn peaks(&self) -> Vec<Peak> {
        let days = |day: Day| match day {
            Day::OfWeek(day) => WEEKDAYS[day as usize].to_owned(),
            Day::OfMonth(0) => "the last day of a month".to_owned(),
            Day::OfMonth(-1) => "the last day but one of a month".to_owned(),
            Day::OfMonth(..0) => "the last day but two of a month".to_owned(),
            Day::OfMonth(day) => format!("day {day} of a month"),
        };
        let peak =
            |(day, height): (&Day, &f64)| Peak { days: days(*day), times: super::rounded(libm::exp(*height), 2) };
        self.peaks.iter().map(peak).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A run on each of so many days from Thursday 1 January 2026, with the GiB that a day and its number give.
    fn daily(days: i64, gib: impl Fn(Date, f64) -> f64) -> Option<Trend> {
        let start: Timestamp = "2026-01-01T02:00:00Z".parse().unwrap();
        let run = |day: i64| {
            let at = start + (day * 24).hours();
            (at, Bytes::gib(1).times(gib(date(at), day as f64)))
        };
        Trend::of(&(0..days).map(run).collect::<Vec<_>>())
    }

    /// Up to 4% either way, with no period of a week or a month.
    fn noise(day: f64) -> f64 {
        1.0 + 0.04 * libm::sin(day * day)
    }

    #[track_caller]
    fn assert_reads(trend: &Trend, day: &str, gib: f64) {
        let expected = trend.on(day.parse().unwrap()).unwrap().as_gib();
        assert!((expected / gib - 1.0).abs() < 0.04, "{day}: {expected} and not {gib}");
    }

    #[test]
    fn steady_bytes_a_day_are_not_taken_for_compound_growth() {
        assert_reads(&daily(200, |_, day| (100.0 + day) * noise(day)).unwrap(), "2027-01-01", 465.0);
        assert_reads(&daily(200, |_, day| libm::exp2(day / 73.0) * noise(day)).unwrap(), "2027-01-01", 32.0);
    }

    #[test]
    fn weekly_and_month_end_peaks_come_again_and_one_odd_run_does_not() {
        let trend = daily(130, |date, day| {
            let monday = if of_week(date) == Some(Day::OfWeek(0)) { 1.5 } else { 1.0 };
            let odd = if day == 128.0 { 20.0 } else { 1.0 };
            (100.0 + day) * monday * odd * noise(day) * if date == date.last_of_month() { 3.0 } else { 1.0 }
        });
        let trend = trend.unwrap();
        assert_eq!(Vec::from_iter(trend.peaks().into_iter().map(|it| it.days)), ["Mondays", "the last day of a month"]);
        assert_reads(&trend, "2026-06-24", 274.0);
        assert_reads(&trend, "2026-06-29", 279.0 * 1.5);
        assert_reads(&trend, "2026-06-30", 280.0 * 3.0);
        assert_eq!(trend.reaches(Bytes::gib(600)).unwrap().to_string(), "2026-05-31");
    }

    #[test]
    fn noise_is_no_trend_and_one_day_shows_none() {
        let trend = daily(5, |_, day| [10.0, 14.0, 9.0, 13.0, 11.0][day as usize]).unwrap();
        assert_eq!((trend.per_month(), trend.peaks()), (0.0, Vec::new()));
        assert!(daily(2, |_, day| 1.0 + day).is_none());
        assert!(trend.on("2036-01-01".parse().unwrap()).is_err());
    }
}
