//! The figures that a sweep's charts show, each in a unit that suits its size.

use crate::{
    report::figures,
    study::{Point, Run, Sweep},
};

/// A figure's least, median and greatest value over the replicas.
pub(super) type Spread = [f64; 3];

const SIZES: &[(f64, &str)] = &[(1048576.0, "MiB"), (1073741824.0, "GiB"), (1099511627776.0, "TiB")];
const TIMES: &[(f64, &str)] = &[(1.0, "seconds"), (60.0, "minutes"), (3600.0, "hours")];

pub(super) struct Metric {
    /// For the chart's file.
    pub name: &'static str,
    /// With its unit.
    pub title: String,
    /// Whether less is better.
    pub is_burden: bool,
    /// Whether it is drawn even if it does not vary.
    always: bool,
    unit: f64,
    read: fn(&Run) -> Spread,
}

impl Metric {
    /// Every figure, the most telling first. Each gets a heat map, or a panel among the curves.
    pub fn all(sweep: &Sweep) -> Vec<Self> {
        let spill = Self::new(sweep, "spill", "Memory spilled", SIZES, |run| {
            let range = run.range.memory_bytes_spilled;
            [range.min, run.totals.memory_bytes_spilled, range.max].map(|size| size.0 as f64)
        });
        let evictions = Self::new(sweep, "evictions", "Cached blocks evicted", &[], |run| {
            [run.range.evicted_blocks.min, run.totals.evicted_blocks, run.range.evicted_blocks.max].map(|n| n as f64)
        });
        let cached = Self::new(sweep, "cached", "Cached in memory at the end", SIZES, |run| {
            let range = run.range.cached_memory_bytes;
            [range.min, run.totals.cached_memory_bytes, range.max].map(|size| size.0 as f64)
        });
        vec![
            spill,
            Self::time(sweep),
            Self::cost(sweep),
            Self { always: false, ..evictions },
            Self { always: false, is_burden: false, ..cached },
        ]
    }

    /// Whether it is worth a chart of this sweep.
    pub fn is_telling(&self, sweep: &Sweep) -> bool {
        let (least, most) = self.extent(sweep);
        self.always || least < most
    }

    pub fn time(sweep: &Sweep) -> Self {
        Self::new(sweep, "time", "Run time", TIMES, |run| {
            [run.range.duration.min, run.totals.duration, run.range.duration.max].map(|time| time.as_secs())
        })
    }

    pub fn cost(sweep: &Sweep) -> Self {
        // Executors are held for as long as the run takes, so cost ranges as time does.
        let read = |run: &Run| {
            let per_second = run.cost() / run.totals.duration.as_secs().max(1e-9);
            [per_second * run.range.duration.min.as_secs(), run.cost(), per_second * run.range.duration.max.as_secs()]
        };
        Self::new(sweep, "cost", "Cost", &[(1.0, figures::Costs::of_sweep(sweep).unit())], read)
    }

    fn new(sweep: &Sweep, name: &'static str, title: &str, units: &[(f64, &str)], read: fn(&Run) -> Spread) -> Self {
        let most = sweep.points.iter().filter_map(ended).map(|run| read(run)[1]).fold(0.0, f64::max);
        let unit = units.iter().rfind(|(size, _)| most >= 2.0 * size).or(units.first());
        let title = unit.map_or_else(|| title.to_owned(), |(_, unit)| format!("{title} ({unit})"));
        Self { name, title, is_burden: true, always: true, unit: unit.map_or(1.0, |(size, _)| *size), read }
    }

    pub fn of_run(&self, run: &Run) -> Spread {
        (self.read)(run).map(|value| value / self.unit)
    }

    pub fn of(&self, point: &Point) -> Option<Spread> {
        ended(point).map(|run| self.of_run(run))
    }

    /// The least and the greatest median; zeros if no point has one.
    pub fn extent(&self, sweep: &Sweep) -> (f64, f64) {
        let medians = || sweep.points.iter().filter_map(|point| Some(self.of(point)?[1]));
        (medians().reduce(f64::min).unwrap_or(0.0), medians().fold(0.0, f64::max))
    }
}

fn ended(point: &Point) -> Option<&Run> {
    figures::ended(point.run.as_ref())
}
