//! The figures that a sweep's charts show, each in a unit that suits its size.

use crate::{
    report::{
        figures::{self, Costs},
        summary::stages,
        words::counted,
    },
    study::{Point, Run, Sweep},
};

/// A figure's least, median and greatest value within its range.
pub(super) type Spread = [f64; 3];

/// Each unit with the figure from which it is used, as sizes and times are displayed.
type Units<'a> = &'a [(f64, f64, &'a str)];
const MIB: f64 = 1048576.0;
const SIZES: Units<'_> = &[(0.0, MIB, "MiB"), (1024.0 * MIB, 1024.0 * MIB, "GiB"), (MIB * MIB, MIB * MIB, "TiB")];
const TIMES: Units<'_> = &[(0.0, 1.0, "s"), (120.0, 60.0, "min"), (7200.0, 3600.0, "h")];

pub(super) struct Metric {
    /// For the chart's file.
    pub name: &'static str,
    /// With its unit.
    pub title: String,
    /// Whether less is better.
    pub is_burden: bool,
    /// Whether it is drawn even if it does not vary.
    pub always: bool,
    /// A run's figure as tables write it.
    pub shown: fn(&Run) -> String,
    unit: f64,
    read: fn(&Run) -> Spread,
}

impl Metric {
    /// Every figure, the most telling first. Each gets a heat map, or a panel among the curves.
    pub fn all(sweeps: &[&Sweep]) -> Vec<Self> {
        let spill = Self::new(sweeps, "spill", "Spill", SIZES, stages::spill_of, |run| {
            let range = run.range.memory_bytes_spilled;
            [range.min, run.totals.memory_bytes_spilled, range.max].map(|size| size.0 as f64)
        });
        let shown = |run: &Run| counted(run.totals.evicted_blocks, "block");
        let evictions = Self::new(sweeps, "evictions", "Cached blocks evicted", &[], shown, |run| {
            [run.range.evicted_blocks.min, run.totals.evicted_blocks, run.range.evicted_blocks.max].map(|n| n as f64)
        });
        let shown = |run: &Run| run.totals.cached_memory_bytes.to_string();
        let cached = Self::new(sweeps, "cached", "Cached in memory at the end", SIZES, shown, |run| {
            let range = run.range.cached_memory_bytes;
            [range.min, run.totals.cached_memory_bytes, range.max].map(|size| size.0 as f64)
        });
        vec![
            spill,
            Self::time(sweeps),
            Self::cost(sweeps),
            Self { always: false, ..evictions },
            Self { always: false, is_burden: false, ..cached },
        ]
    }

    /// Whether it is worth a chart of this sweep.
    pub fn is_telling(&self, sweep: &Sweep) -> bool {
        let (least, most) = self.extent(sweep);
        self.always || least < most
    }

    pub fn time(sweeps: &[&Sweep]) -> Self {
        Self::new(
            sweeps,
            "time",
            "Run time",
            TIMES,
            |run| run.totals.duration.to_string(),
            |run| [run.range.duration.min, run.totals.duration, run.range.duration.max].map(|time| time.as_secs()),
        )
    }

    pub fn cost(sweeps: &[&Sweep]) -> Self {
        // Executors are held for as long as the run takes, so cost ranges as time does.
        let read = |run: &Run| {
            let per_second = run.cost() / run.totals.duration.as_secs().max(1e-9);
            [per_second * run.range.duration.min.as_secs(), run.cost(), per_second * run.range.duration.max.as_secs()]
        };
        let shown = |run: &Run| Costs::of(&run.totals.cost).amount(run.cost());
        Self::new(sweeps, "cost", "Cost", &[(0.0, 1.0, Costs::of_sweep(sweeps[0]).unit())], shown, read)
    }

    fn new(
        sweeps: &[&Sweep],
        name: &'static str,
        title: &str,
        units: Units<'_>,
        shown: fn(&Run) -> String,
        read: fn(&Run) -> Spread,
    ) -> Self {
        let runs = sweeps.iter().flat_map(|sweep| &sweep.points).filter_map(ended);
        // The unit that today's figure is written in, or else most points', so that the axis reads like the tables.
        let mut figures: Vec<_> = runs.map(|run| read(run)[1]).filter(|figure| *figure > 0.0).collect();
        figures.sort_by(f64::total_cmp);
        let today = figures::ended(sweeps[0].today.as_ref()).map(|run| read(run)[1]).filter(|figure| *figure > 0.0);
        let typical = today.or(figures.get(figures.len() / 2).copied()).unwrap_or_default();
        let unit = units.iter().rfind(|(from, ..)| typical >= *from);
        let title = unit.map_or_else(|| title.to_owned(), |(.., unit)| format!("{title} ({unit})"));
        Self { name, title, is_burden: true, always: true, shown, unit: unit.map_or(1.0, |(_, size, _)| *size), read }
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
