//! How each count of a job grows with its input, and which run breaks that pattern.

use std::{
    collections::{BTreeMap, BTreeSet},
    f64::consts::LN_2,
};

use rustc_hash::FxHashMap;

use super::{
    bounds::NINE_IN_TEN,
    lineage::{Count, LEAST_HOT, Place},
    rounded,
    size::bytes_of,
};
use crate::{
    Bytes,
    fitted::range as usual,
    scenario::{
        format::{Departure, Fit, Powers, Share},
        job::Job,
    },
};

/// A fit forgets old runs as if it rested on no more than this many.
const MEMORY_RUNS: f64 = 100.0;
/// Counts are taken to vary by at least this share from run to run, however well a few runs line up.
const LEAST_NOISE: f64 = 0.01;
/// The same for compression, which is a mean over all rows.
const COMPRESSION_NOISE: f64 = 0.003;
/// A power that differs by less than this from what a count takes over anyway is not worth stating.
const LEAST_POWER: f64 = 0.05;
/// Two tables that are joined can multiply; nothing is taken to grow faster.
const MOST_POWER: f64 = 2.0;
/// No law holds far from where it was seen: a slope may change by this much.
const BEND: f64 = 0.25;
/// A count departs from its history if it is off by this factor, by four deviations, and by enough bytes to matter.
pub const DEPARTURE: f64 = 1.5;
const LEAST_DEPARTURE: Bytes = Bytes::mib(16);

/// The fits of a job's counts, by key.
#[derive(Default)]
pub struct Growth {
    fits: BTreeMap<String, Fit>,
    /// The keys of the last run. A plan may come back, so those of the last two are kept.
    last: BTreeSet<String>,
}

/// How a run stands to the ones before it.
#[derive(Default)]
pub struct Surprise {
    pub excess: Option<f64>,
    pub departure: Option<Departure>,
}

fn key(count: &Count) -> String {
    format!("{:08x}", count.key)
}

impl Growth {
    pub fn new(fits: Vec<Fit>) -> Self {
        let fits: BTreeMap<_, _> = fits.into_iter().map(|fit| (fit.of.clone(), fit)).collect();
        Self { last: BTreeSet::new(), fits }
    }

    pub fn fits(&self) -> Vec<Fit> {
        self.fits.values().cloned().collect()
    }

    /// Takes in a run that read `input` bytes. One that `is_latest` also decides which counts the job still has.
    pub fn add(&mut self, job: &Job, counts: &[Count], input: f64, is_latest: bool) -> Surprise {
        let (x, mut surprise) = (libm::log(input.max(1.0)), Surprise::default());
        for (count, value) in counts.iter().filter_map(|count| Some((count, count.value?))) {
            if !is_latest && !self.fits.contains_key(&key(count)) {
                continue;
            }
            let fit = self.fits.entry(key(count)).or_insert_with(|| Fit { of: key(count), ..Fit::default() });
            let y = libm::log(value.max(LEAST_HOT));
            // How well rows pack is no demand for memory.
            let off = if matches!(count.place, Place::Compression(_)) { 0.0 } else { fit.distance(x, y) };
            let times = libm::exp(off);
            let matters = (count.bytes - count.bytes / times).abs() > (LEAST_DEPARTURE.0 as f64).max(input / 100.0);
            if matters && times > surprise.excess.unwrap_or(1.0 + LEAST_POWER) {
                surprise.excess = Some(rounded(times, 2));
            }
            let is_far = matters && off.abs() > libm::log(DEPARTURE).max(4.0 * fit.noise());
            if !is_far || is_latest && fit.follow(off) {
                fit.add(x, y, is_latest);
            } else if surprise.departure.as_ref().is_none_or(|known| is_graver(times, known.times)) {
                let (stage, figure) = (job[count.stage].name.clone(), figure(job, count));
                surprise.departure = Some(Departure { stage, figure, times: rounded(times, 2) });
            }
        }
        if is_latest {
            let before = std::mem::replace(&mut self.last, counts.iter().map(key).collect());
            self.fits.retain(|key, _| before.contains(key) || self.last.contains(key));
        }
        surprise
    }

    /// Notes the counts of the job that a stored history goes on from.
    pub fn resume(&mut self, counts: &[Count]) {
        self.last = counts.iter().map(key).collect();
    }

    /// Gives the job, which is stated for `input` bytes, its powers, if the runs differ enough in size for that.
    /// The answer is how far those may be off for each doubling.
    pub fn apply(&self, job: &mut Job, counts: &[Count], input: f64) -> Option<Share> {
        let pace = self.pace(job, counts)?;
        let mut powers = Vec::<f64>::with_capacity(counts.len());
        let mut of_data = FxHashMap::<_, Powers>::default();
        let mut of_stages = FxHashMap::<_, Powers>::default();
        for count in counts {
            let of = |index: Option<usize>| index.map_or(0.0, |index| powers[index]);
            let usual = if matches!(count.place, Place::Source(_)) { 1.0 } else { of(count.below) };
            let fitted = self.fits.get(&key(count)).and_then(|fit| fit.power(count, pace, input, usual));
            let power = fitted.unwrap_or(usual);
            let beyond = rounded(power - of(count.base), 2);
            let stated = Some(beyond).filter(|beyond| *beyond != 0.0);
            match count.place {
                Place::Source(data) => of_data.entry(data).or_default().rows = Some(beyond).filter(|it| *it != 1.0),
                Place::Made(data) => of_data.entry(data).or_default().rows = stated,
                Place::Skew(data) => of_data.entry(data).or_default().skew = stated,
                Place::Compression(data) => of_data.entry(data).or_default().compression = stated,
                Place::Operator(Some(data)) => of_data.entry(data).or_default().operators.push(beyond),
                Place::Operator(None) => of_stages.entry(count.stage).or_default().operators.push(beyond),
                Place::Group => of_stages.entry(count.stage).or_default().group = stated,
                Place::PartialGroup => of_stages.entry(count.stage).or_default().partial_group = stated,
            }
            powers.push(power);
        }
        job.data_ids().for_each(|id| job[id].growth = of_data.remove(&id).and_then(worth_stating));
        job.stage_ids().for_each(|id| job[id].growth = of_stages.remove(&id).and_then(worth_stating));
        Some(self.doubt(counts, &powers, pace))
    }

    /// The mean over the rows that stages pass on, by their bytes. A power that is not whole may bend further on.
    fn doubt(&self, counts: &[Count], powers: &[f64], pace: f64) -> Share {
        let passed_on =
            counts.iter().zip(powers).filter(|(it, _)| matches!(it.place, Place::Made(_) | Place::Operator(_)));
        let (doubt, bytes) = passed_on.fold((0.0, 0.0), |(sum, bytes), (count, power)| {
            let error = self
                .fits
                .get(&key(count))
                .and_then(|fit| fit.slope(LEAST_NOISE))
                .map_or(1.0, |(_, error)| error / pace);
            let of_fit = (NINE_IN_TEN * error * LN_2).clamp(LEAST_NOISE, usual::GROWTH);
            (sum + count.bytes * libm::hypot(of_fit, BEND * (power - power.round()) * LN_2), bytes + count.bytes)
        });
        Share(if bytes > 0.0 { rounded(doubt / bytes, 3) } else { usual::GROWTH })
    }

    /// The slope of the table that brings most of the new bytes. `--scale 2` doubles that one.
    fn pace(&self, job: &Job, counts: &[Count]) -> Option<f64> {
        let tables = counts.iter().filter_map(|count| {
            let Place::Source(data) = count.place else { return None };
            let (slope, error) = self.fits.get(&key(count))?.slope(LEAST_NOISE)?;
            Some((slope * bytes_of(&job[data]), slope, error))
        });
        let (_, slope, error) = tables.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (slope > 2.0 * error).then_some(slope)
    }
}

/// More than expected is graver than less. Of two alike, the first in the job is the cause.
fn is_graver(times: f64, known: f64) -> bool {
    if times > 1.0 {
        times > known.max(1.0) * DEPARTURE || known < 1.0
    } else {
        times * DEPARTURE < known && known < 1.0
    }
}

fn worth_stating(mut powers: Powers) -> Option<Powers> {
    if powers.operators.iter().all(|power| *power == 0.0) {
        powers.operators.clear();
    }
    (powers != Powers::default()).then_some(powers)
}

fn figure(job: &Job, count: &Count) -> String {
    match count.place {
        Place::Source(data) => format!("rows of {}", job[data].table.as_deref().unwrap_or("its input")),
        Place::Made(_) | Place::Compression(_) => "output".to_owned(),
        Place::Skew(_) => "share of the hot key (skew)".to_owned(),
        Place::Operator(_) => "rows after a filter, join or aggregate".to_owned(),
        Place::Group | Place::PartialGroup => "largest group".to_owned(),
    }
}

impl Fit {
    /// Welford's update.
    fn add(&mut self, x: f64, y: f64, is_latest: bool) {
        let kept = if self.runs < MEMORY_RUNS { 1.0 } else { 1.0 - 1.0 / MEMORY_RUNS };
        self.runs = (self.runs + 1.0).min(MEMORY_RUNS);
        let (dx, dy) = (x - self.means[0], y - self.means[1]);
        let weight = 1.0 - 1.0 / self.runs;
        self.means = [self.means[0] + dx / self.runs, self.means[1] + dy / self.runs].map(|mean| rounded(mean, 6));
        let [xx, xy, yy] = self.sums.map(|sum| sum * kept);
        self.sums = [xx + weight * dx * dx, xy + weight * dx * dy, yy + weight * dy * dy].map(|sum| rounded(sum, 8));
        self.off.take_if(|_| is_latest);
    }

    /// Notes a run that is `off` the line. If the last was as far off, the job has changed and the line moves there.
    fn follow(&mut self, off: f64) -> bool {
        let is_lasting =
            self.off.replace(rounded(off, 3)).is_some_and(|last| (off - last).abs() < DEPARTURE.ln() / 2.0);
        self.means[1] += if is_lasting { off } else { 0.0 };
        is_lasting
    }

    /// The deviation of the logarithm around the line.
    fn noise(&self) -> f64 {
        let [xx, xy, yy] = self.sums;
        let unexplained = (yy - if xx > 0.0 { xy * xy / xx } else { 0.0 }).max(0.0);
        if self.runs > 2.0 { (unexplained / (self.runs - 2.0)).sqrt() } else { 0.0 }
    }

    /// The slope and its standard error, for a count that varies by at least `noise`.
    fn slope(&self, noise: f64) -> Option<(f64, f64)> {
        let [xx, xy, _] = self.sums;
        (xx > 0.0).then(|| (xy / xx, self.noise().max(noise) / xx.sqrt()))
    }

    /// How far a point lies outside all the lines that the runs so far leave possible.
    fn distance(&self, x: f64, y: f64) -> f64 {
        if self.runs == 0.0 {
            return 0.0;
        }
        let slopes = match self.slope(LEAST_NOISE).filter(|(_, error)| *error < 0.5) {
            Some((slope, error)) => [-1.0, 1.0].map(|side| slope + side * (2.0 * error + BEND)),
            None => [if self.means[1] < 0.0 { -1.0 } else { 0.0 }, MOST_POWER],
        };
        let [a, b] = slopes.map(|slope| self.means[1] + slope * (x - self.means[0]));
        y - y.max(a.min(b)).min(a.max(b))
    }

    /// The count's power of the scale over the next doubling from `input`, if that clearly is not the `usual` one.
    fn power(&self, count: &Count, pace: f64, input: f64, usual: f64) -> Option<f64> {
        if matches!(count.place, Place::Compression(_)) {
            let (slope, error) = self.slope(COMPRESSION_NOISE)?;
            return (slope.abs() > 2.0 * error).then(|| (slope / pace).clamp(-BEND, BEND));
        }
        let is_share = matches!(count.place, Place::Skew(_));
        // Rows that pass a filter or a join are a draw; those of a table are not.
        let noise = if matches!(count.place, Place::Source(_)) { 0.0 } else { 1.0 / count.rows.max(1.0).sqrt() };
        let (slope, error) = self.slope(noise.max(LEAST_NOISE))?;
        let (mut power, error) = (slope / pace, error / pace);
        if power.abs() < LEAST_POWER.max(error) {
            power = 0.0;
        } else if !is_share && (0.0..1.0).contains(&power) {
            // What grows slower than the rest is taken for a fixed part and a growing one, whose share rises.
            let beyond = (libm::log(input.max(1.0)) - self.means[0]) * pace + LN_2 / 2.0;
            power = 1.0 / (1.0 + (1.0 - power) / power * libm::exp(-beyond));
        }
        let is_hot = count.value > Some(2.0 * LEAST_HOT) && self.means[1] > libm::log(2.0 * LEAST_HOT);
        let power = if is_share { is_hot.then(|| power.clamp(-1.0, 1.0))? } else { power.clamp(0.0, MOST_POWER) };
        ((power - usual).abs() > LEAST_POWER.max(2.0 * error)).then_some(power)
    }
}

/// What the job's powers say of its tables, in words: the largest first, with the factor for twice the data.
pub fn of_tables(job: &Job) -> Vec<(String, f64)> {
    let mut tables: Vec<_> = job.data.iter().filter(|data| data.table.is_some()).collect();
    tables.sort_by(|a, b| bytes_of(b).total_cmp(&bytes_of(a)));
    let mut seen = BTreeSet::new();
    let factors = tables.into_iter().filter_map(|data| {
        let table = data.table.clone().filter(|table| seen.insert(table.clone()))?;
        Some((table, rounded(libm::exp2(super::size::power_of(data)), 2)))
    });
    factors.collect()
}
