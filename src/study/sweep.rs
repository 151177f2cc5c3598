//! A job's results over a grid, and the best point on it.

use rayon::prelude::*;
use serde::Serialize;

use super::{
    Axis, Flaw, Goal, MARGIN, Progress, Run, Values,
    grid::coordinates,
    safety::Safety,
    subject::{SCALE, Subject, switch_off_heap, unless_refused},
};
use crate::{
    Result,
    engine::{AmpleRuns, WhatIf},
    scenario::Scenario,
    settings::{Key, Settings, keys},
};

/// The cheapest points are put under stress until one holds, but no more than this many.
const MOST_STRESSED: usize = 256;
/// Costs this close are a tie, which goes to the point nearest today's settings.
const TIE: f64 = 0.005;

/// A job's results over a grid.
#[derive(Clone, Debug, Serialize)]
pub struct Sweep {
    /// The job.
    pub name: String,
    /// What was varied.
    pub axes: Vec<Axis>,
    /// The run with nothing varied, unless Spark would refuse it.
    pub today: Option<Run>,
    /// Whether flags have changed that run, so that it is not the real one.
    #[serde(skip)]
    pub is_what_if: bool,
    /// The cheapest point that is safe to advise, as an index into `points`. If `scale` is varied, it is
    /// one of those with the most data.
    pub best: Option<usize>,
    /// One for each combination; the last axis moves fastest.
    pub points: Vec<Point>,
}

/// One combination of values, and what comes of it.
#[derive(Clone, Debug, Serialize)]
pub struct Point {
    /// The value on each axis.
    pub conf: Values,
    /// Its figures, unless it is refused.
    #[serde(flatten)]
    pub run: Option<Run>,
    /// Why Spark would not start with it.
    #[serde(flatten, serialize_with = "refusal")]
    pub refused: Option<String>,
    /// What this run shows against its settings. Only the best point is also tried on more data.
    pub flaw: Option<Flaw>,
}

/// Gives a refused point an `outcome` too, so that a script can read that field of every point.
fn refusal<S: serde::Serializer>(cause: &Option<String>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(cause.iter().flat_map(|cause| [("outcome", "refused"), ("refused", cause.as_str())]))
}

/// Estimates every point of the grid, and calls `progress` after each.
pub fn sweep(scenario: &Scenario, what_if: &WhatIf, axes: &[Axis], progress: Progress<'_>) -> Result<Sweep> {
    over_grid(scenario, what_if, axes, progress, Grid::best)
}

/// The same without a best point, which takes a search of its own.
pub(super) fn points(scenario: &Scenario, what_if: &WhatIf, axes: &[Axis], progress: Progress<'_>) -> Result<Sweep> {
    over_grid(scenario, what_if, axes, progress, |_, _| Ok(None))
}

fn over_grid(
    scenario: &Scenario,
    what_if: &WhatIf,
    axes: &[Axis],
    progress: Progress<'_>,
    best: fn(&Grid, &[Point]) -> Result<Option<usize>>,
) -> Result<Sweep> {
    let size = Axis::grid_size(axes)?;
    let subject = Subject::new(scenario, what_if);
    let settings = Settings::resolve(&subject.conf())?;
    let mut axes = axes.to_vec();
    for axis in &mut axes {
        axis.find_today(&subject, &settings);
        // A path that the scenario does not have is a mistake, where a value that it refuses is a result.
        subject.with(&Values::from([(axis.key.clone(), axis.values[0].clone())]))?;
    }
    let today = unless_refused(subject.estimate())?.ok();
    let grid = Grid { safety: Safety::new(&subject, today.as_ref(), Goal::Cost, MARGIN)?, subject, axes };
    let points = grid.points(size, progress)?;
    let best = best(&grid, &points)?;
    let shown = |mut axis: Axis| {
        axis.values = axis.values.iter().map(|value| axis.shown(value)).collect();
        axis
    };
    let axes = grid.axes.into_iter().map(shown).collect();
    Ok(Sweep {
        name: scenario.name.clone(),
        axes,
        today: today.as_ref().map(Run::from),
        is_what_if: what_if.changes(scenario),
        best,
        points,
    })
}

struct Grid {
    subject: Subject,
    axes: Vec<Axis>,
    safety: Safety,
}

impl Grid {
    fn subject_at(&self, index: usize) -> Result<Subject> {
        let mut values =
            cells(&self.axes, index).map(|(axis, at)| (axis.key.clone(), axis.values[at].clone())).collect();
        switch_off_heap(&mut values);
        self.subject.with(&values)
    }

    /// Those that differ only in the memory fractions are run together, since many of them come to the same run.
    fn points(&self, size: usize, progress: Progress<'_>) -> Result<Vec<Point>> {
        let fractions = [keys::MEMORY_FRACTION, keys::STORAGE_FRACTION].map(Some);
        let rest = |index: usize| {
            let others = cells(&self.axes, index).filter(|(axis, _)| !fractions.contains(&Key::named(&axis.key)));
            others.fold(0, |rest, (axis, at)| rest * axis.values.len() + at)
        };
        let mut indices: Vec<_> = (0..size).map(|index| (rest(index), index)).collect();
        indices.sort_unstable();
        let groups: Vec<_> = indices.chunk_by(|a, b| a.0 == b.0).collect();
        // Points differ tenfold in cost, so none is tied to its neighbours.
        let of_group = |group: &[(usize, usize)]| {
            let runs = AmpleRuns::default();
            let point = |&(_, index): &(usize, usize)| (index, self.point(index, &runs).inspect(|_| progress()));
            group.par_iter().with_max_len(1).map(point).collect::<Vec<_>>()
        };
        let mut points: Vec<_> = groups.into_par_iter().with_max_len(1).flat_map_iter(of_group).collect();
        points.sort_by_key(|(index, _)| *index);
        points.into_iter().map(|(_, point)| point).collect()
    }

    fn point(&self, index: usize, runs: &AmpleRuns) -> Result<Point> {
        let likely = |it: Subject| runs.estimate(&it.scenario, &WhatIf { likely_only: true, ..it.what_if });
        let conf =
            cells(&self.axes, index).map(|(axis, at)| (axis.key.clone(), axis.shown(&axis.values[at]))).collect();
        Ok(match unless_refused(self.subject_at(index).and_then(likely))? {
            Ok(run) => Point { conf, run: Some(Run::from(&run)), refused: None, flaw: self.safety.flaw(&run) },
            Err(cause) => Point { conf, run: None, refused: Some(cause), flaw: Some(Flaw::Refused) },
        })
    }

    fn best(&self, points: &[Point]) -> Result<Option<usize>> {
        if self.axes.iter().all(|axis| axis.key == SCALE) {
            return Ok(None);
        }
        let scale = |point: &Point| point.conf.get(SCALE).and_then(|scale| scale.parse().ok()).unwrap_or(1.0);
        let most_data = points.iter().map(scale).fold(0.0, f64::max);
        let sound = points.iter().enumerate().filter(|(_, point)| point.flaw.is_none() && scale(point) == most_data);
        let mut ranked: Vec<(f64, usize)> = sound
            .filter_map(|(index, point)| Some((point.run.as_ref()?.cost() * (1.0 + TIE * self.distance(index)), index)))
            .collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        ranked.truncate(MOST_STRESSED);
        for batch in ranked.chunks(rayon::current_num_threads()) {
            let holds: Vec<_> = batch.par_iter().map(|(_, index)| self.holds(*index)).collect();
            for ((_, index), holds) in batch.iter().zip(holds) {
                if holds? {
                    return Ok(Some(*index));
                }
            }
        }
        Ok(None)
    }

    fn holds(&self, index: usize) -> Result<bool> {
        let subject = self.subject_at(index)?;
        let run = subject.estimate()?;
        Ok(self.safety.flaw(&run).is_none() && self.safety.flaw_under_stress(&subject, &run)?.is_none())
    }

    /// From today's settings, where a whole axis is 1.
    fn distance(&self, index: usize) -> f64 {
        let along = |(axis, at): (&Axis, usize)| {
            axis.todays_position().map_or(0.0, |today| (today - at as f64).abs() / axis.values.len() as f64)
        };
        cells(&self.axes, index).map(along).sum()
    }
}

fn cells(axes: &[Axis], index: usize) -> impl Iterator<Item = (&Axis, usize)> {
    axes.iter().zip(coordinates(axes.iter().map(|axis| axis.values.len()), index))
}

impl Sweep {
    /// The index along each axis of the point at `index`.
    pub fn coordinates(&self, index: usize) -> Vec<usize> {
        cells(&self.axes, index).map(|(_, at)| at).collect()
    }

    /// The index of the point that has today's settings, if the grid has one.
    pub fn todays_point(&self) -> Option<usize> {
        self.axes.iter().try_fold(0, |index, axis| Some(index * axis.values.len() + axis.todays_index()?))
    }

    /// Whether the points differ in their amount of data, so that their costs cannot be compared.
    pub fn varies_data(&self) -> bool {
        self.axes.iter().any(|axis| axis.key == SCALE && axis.values.len() > 1)
    }

    /// The flawless points that no other beats in both cost and time, from the fastest to the cheapest.
    pub fn frontier(&self) -> Vec<usize> {
        let sound = self.points.iter().enumerate().filter(|(_, point)| point.flaw.is_none());
        let mut runs: Vec<_> = sound.filter_map(|(index, point)| Some((index, point.run.as_ref()?))).collect();
        runs.sort_by(|(_, a), (_, b)| a.totals.duration.cmp(&b.totals.duration).then(a.cost().total_cmp(&b.cost())));
        let mut least = f64::INFINITY;
        runs.retain(|(_, run)| {
            let cheaper = run.cost() < least;
            least = least.min(run.cost());
            cheaper
        });
        runs.into_iter().map(|(index, _)| index).collect()
    }

    /// For each value of `scale` that has one, the cheapest flawless point.
    pub fn cheapest_by_scale(&self) -> Vec<usize> {
        let mut cheapest = std::collections::BTreeMap::new();
        for (index, point) in self.points.iter().enumerate().filter(|(_, point)| point.flaw.is_none()) {
            let cost = point.run.as_ref().map_or(f64::INFINITY, Run::cost);
            let least = cheapest.entry(point.conf.get(SCALE)).or_insert((cost, index));
            *least = if cost < least.0 { (cost, index) } else { *least };
        }
        cheapest.into_values().map(|(_, index)| index).collect()
    }

    /// The axes along which no result changes.
    pub fn idle_axes(&self) -> Vec<&Axis> {
        let totals = |index: usize| self.points[index].run.as_ref().map(|run| &run.totals);
        let mut stride = self.points.len();
        let is_idle = |axis: &&Axis| {
            let length = axis.values.len();
            stride /= length;
            let first_along = |index: usize| index - index / stride % length * stride;
            length > 1 && (0..self.points.len()).all(|index| totals(index) == totals(first_along(index)))
        };
        self.axes.iter().filter(is_idle).collect()
    }
}
