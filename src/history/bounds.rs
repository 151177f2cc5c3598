//! Runs that agree narrow the ranges of a job's figures, and runs that contradict each other widen them.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    lineage::{Outline, Side},
    rounded,
};
use crate::{
    Bytes,
    fitted::range as usual,
    operators::Unary,
    scenario::{
        format::{Figure, Known, Ledger, PastRun, Share, Size, StageSizes},
        job::{Job, Operator, OperatorId, StageId},
    },
};

/// What recorded jobs show counts for as much as so many of the job's own predictions.
const USUAL_RUNS: f64 = 3.0;
/// Nine in ten of a normal law lie within so many deviations.
pub const NINE_IN_TEN: f64 = 1.645;
/// The predictions that count, and the most that one is taken to be off, as a logarithm.
const RECENT_RUNS: usize = 30;
const WORST_MISS: f64 = 0.5;
/// A run repeats the one before it if their inputs are within this factor.
const SAME_INPUT: f64 = 1.1;

/// An estimate that a run has moved past a threshold is taken to lie this factor past it.
const JUST_PAST: f64 = 1.02;

#[derive(Default)]
pub struct Bounds {
    /// By a stage's exact key.
    stages: BTreeMap<String, StageSizes>,
    /// By the key of a join's side, for a GiB of files.
    estimates: BTreeMap<String, Figure>,
}

/// The operators of a stage that state the size of their rows. An RDD's records may grow with the data, so other runs
/// say nothing of theirs.
fn sized(job: &Job, stage: StageId) -> (Vec<OperatorId>, Vec<Figure>) {
    let of_rows =
        job.tree(job[stage].root).into_iter().filter(|id| !matches!(job[*id].unary(), Some(Unary::Collection(_))));
    of_rows.filter_map(|id| Some((id, job[id].size()?))).unzip()
}

fn has_spilled(job: &Job, stage: StageId) -> bool {
    job[stage].observed.as_ref().is_some_and(|real| real.disk_spill.is_some())
}

/// What two runs leave of one size: what both allow, or else all that either does.
fn together(ours: Figure, theirs: Figure) -> Figure {
    let [(our_min, our_max), (their_min, their_max)] = [ours, theirs].map(Figure::bounds);
    let (min, max) = (our_min.max(their_min), our_max.min(their_max));
    if ours.is_exact() || !our_max.max(their_max).is_finite() {
        return ours;
    }
    if min > max {
        // An assumption gives way to what a run has shown, by as little as will do.
        let is_shown = |figure: Figure| figure.known.is_some_and(|known| known != Known::Assumed);
        if is_shown(ours) != is_shown(theirs) {
            let nearest =
                ours.likely.0.max((their_min * JUST_PAST).min(their_max)).min((their_max / JUST_PAST).max(their_min));
            return if is_shown(ours) { ours } else { Figure { likely: Size(nearest), ..theirs } };
        }
        return Figure { min: Some(Size(our_min.min(their_min))), max: Some(Size(our_max.max(their_max))), ..ours };
    }
    let surer = if their_max - their_min < our_max - our_min { theirs } else { ours };
    Figure { likely: Size(surer.likely.0.clamp(min, max)), min: Some(Size(min)), max: Some(Size(max)), ..surer }
}

fn estimate(job: &Job, side: &Side) -> Option<Figure> {
    let Operator::Join(join, _) = &job[side.join] else { return None };
    join.sides.as_ref()?[side.index].estimate.filter(|size| size.max.is_some() && !size.is_exact())
}

fn scaled(figure: Figure, factor: f64) -> Figure {
    let scale = |Size(bytes)| Size((bytes * factor).round());
    Figure { likely: scale(figure.likely), min: figure.min.map(scale), max: figure.max.map(scale), ..figure }
}

fn gib(side: &Side) -> f64 {
    side.file_size / Bytes::gib(1).0 as f64
}

impl Bounds {
    /// Takes them out of a stored ledger.
    pub fn of(ledger: &mut Ledger) -> Self {
        let stages = ledger.stages.drain(..).map(|stage| (stage.of.clone(), stage)).collect();
        Self { stages, estimates: ledger.estimates.drain(..).collect() }
    }

    pub fn store(&self, ledger: &mut Ledger) {
        ledger.stages = self.stages.values().cloned().collect();
        ledger.estimates = self.estimates.clone().into_iter().collect();
    }

    /// Takes in a run that passed. Where runs differ, the one that `is_latest` has the say.
    pub fn add(&mut self, log: &str, job: &Job, outline: &Outline, is_latest: bool) {
        for id in job.stage_ids() {
            let (sizes, spilled) = (sized(job, id).1, has_spilled(job, id));
            if !spilled && sizes.iter().all(|size| size.is_exact()) {
                continue;
            }
            let of = outline.exact_key(job, id);
            let known = self.stages.entry(of.clone()).or_insert_with(|| StageSizes { of, ..StageSizes::default() });
            if known.row_sizes.len() == sizes.len() {
                for (known, new) in known.row_sizes.iter_mut().zip(sizes) {
                    *known = if is_latest { together(new, *known) } else { together(*known, new) };
                }
            } else if is_latest || known.row_sizes.is_empty() {
                known.row_sizes = sizes;
            }
            if spilled && (is_latest || known.spilled_in.is_none()) {
                (known.spilled_in, known.disk_factor) = (Some(log.to_owned()), job[id].disk_factor);
            }
        }
        for (side, size) in outline.sides.iter().filter_map(|side| Some((side, estimate(job, side)?))) {
            let new = scaled(size, 1.0 / gib(side));
            let known = self.estimates.entry(format!("{:08x}", side.key)).or_insert(new);
            *known = if is_latest { together(new, *known) } else { together(*known, new) };
        }
        // Stages and joins that the job no longer has make way.
        if is_latest && self.estimates.len() > 2 * outline.sides.len() {
            let own: BTreeSet<_> = outline.sides.iter().map(|side| format!("{:08x}", side.key)).collect();
            self.estimates.retain(|key, _| own.contains(key));
        }
        if is_latest && self.stages.len() > 2 * job.stages.len() {
            let own: BTreeSet<_> = job.stage_ids().map(|id| outline.exact_key(job, id)).collect();
            self.stages.retain(|key, _| own.contains(key));
        }
    }

    /// Gives a job what all runs show of its stages, and for each that spilled only in another run, that run's log.
    pub fn apply(&self, job: &mut Job, outline: &Outline) -> Vec<&str> {
        for side in &outline.sides {
            let known = self.estimates.get(&format!("{:08x}", side.key)).zip(estimate(job, side));
            // A run's own estimate lies on the right side of its threshold to the byte, and is kept where it can be.
            let known = known.filter(|(known, own)| **known != scaled(*own, 1.0 / gib(side)));
            let (Some((known, own)), Operator::Join(join, _)) = (known, &mut job[side.join]) else { continue };
            join.sides
                .iter_mut()
                .for_each(|sides| sides[side.index].estimate = Some(together(own, scaled(*known, gib(side)))));
        }
        let mut teachers = Vec::new();
        for id in job.stage_ids().filter(|_| !self.stages.is_empty()) {
            let Some(known) = self.stages.get(&outline.exact_key(job, id)) else { continue };
            let (operators, sizes) = sized(job, id);
            if sizes.len() == known.row_sizes.len() {
                let pairs = operators.into_iter().zip(sizes).zip(&known.row_sizes);
                pairs.filter(|((_, own), _)| !own.is_exact()).for_each(|((id, _), size)| job[id].resize(*size));
            }
            if let Some(log) = known.spilled_in.as_deref().filter(|_| !has_spilled(job, id)) {
                job[id].disk_factor = known.disk_factor;
                teachers.push(log);
            }
        }
        teachers
    }
}

/// The share within which nine in ten predictions will lie, from the `usual` one and the job's own real and predicted
/// figures.
fn allowance(usual: f64, pairs: impl Iterator<Item = (f64, f64)>) -> Option<Share> {
    let misses = pairs.filter(|(real, ours)| real * ours > 0.0).map(|(real, ours)| libm::log(real / ours).abs());
    let squares: Vec<_> = misses.take(RECENT_RUNS).map(|miss| (NINE_IN_TEN * miss.min(WORST_MISS)).powi(2)).collect();
    let mean =
        (USUAL_RUNS * libm::log1p(usual).powi(2) + squares.iter().sum::<f64>()) / (USUAL_RUNS + squares.len() as f64);
    (!squares.is_empty()).then(|| Share(rounded(libm::expm1(mean.sqrt()).min(1.0), 3)))
}

/// How far the time is off on this job.
pub fn of_time(runs: &[PastRun]) -> Option<Share> {
    let passed = runs.iter().rev().filter(|run| run.out_of_memory.is_none());
    let predicted =
        passed.filter_map(|run| Some((run, run.predicted.as_ref().filter(|it| it.out_of_memory.is_none())?)));
    allowance(usual::TIME, predicted.map(|(run, ours)| (run.duration.0.as_secs(), ours.duration.0.as_secs())))
}

/// How far its spill is. Only a run that repeats the one before it counts, since a range has guesses for the rest.
pub fn of_spill(runs: &[PastRun]) -> Option<Share> {
    let repeats = runs.array_windows().rev().filter(|[before, run]| {
        let is_as_large = libm::log(run.input.0 / before.input.0).abs() < libm::log(SAME_INPUT);
        is_as_large && run.settings == before.settings && run.out_of_memory.is_none()
    });
    allowance(usual::SPILL, repeats.filter_map(|[_, run]| Some((run.spill.0, run.predicted.as_ref()?.spill.0))))
}

/// What a doubling of the cores adds to the doubt about time, once runs on the `fewest` and the `most` are known.
pub fn of_scaling([fewest, most]: [&PastRun; 2]) -> Option<Share> {
    let doublings = libm::log2(f64::from(most.cores?) / f64::from(fewest.cores?).max(1.0));
    Some(Share(rounded(usual::SCALING / (1.0 + doublings), 3)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn figure([min, likely, max]: [f64; 3]) -> Figure {
        Figure { likely: Size(likely), min: Some(Size(min)), max: Some(Size(max)), known: None }
    }

    #[test]
    fn sizes_that_agree_narrow_each_other_and_sizes_that_do_not_widen() {
        let assumed = figure([100.0, 150.0, 300.0]);
        assert_eq!(together(assumed, figure([90.0, 105.0, 120.0])), figure([100.0, 105.0, 120.0]));
        assert_eq!(together(assumed, figure([400.0, 410.0, 420.0])), figure([100.0, 150.0, 420.0]));
        let shown = Figure { known: Some(Known::Fitted), ..figure([400.0, 450.0, 500.0]) };
        assert_eq!(
            [together(assumed, shown), together(shown, assumed)],
            [Figure { likely: Size(408.0), ..shown }, shown]
        );
        assert_eq!(together(Size(64.0).into(), assumed), Size(64.0).into());
    }
}
