//! The figures that grow at a pace of their own. The engine grows all that is made from a dataset as that dataset
//! grows, so these are corrected first.

use rustc_hash::FxHashMap;

use super::{Job, Operator, OperatorId, Stage};
use crate::{
    fitted,
    operators::Unary,
    scenario::format::{Count, Figure, Powers, Size, Skew, Span},
};

/// Hot keys never grow to more than this share of the rows.
const MOST_HOT: f64 = 0.99;
/// Contention is not followed further than this factor on the cores.
const FURTHEST_CORES: f64 = 4.0;

impl Operator {
    /// The rows or keys that it states.
    pub fn count(&self) -> Option<Count> {
        match self {
            Self::Apply(Unary::Map(map), _) => map.rows,
            Self::Apply(Unary::HashAggregate(aggregate), _) => aggregate.keys,
            Self::Apply(Unary::ObjectAggregate(aggregate), _) => aggregate.keys,
            Self::Apply(Unary::Window(window), _) => window.keys,
            Self::Apply(Unary::Collection(collection), _) => collection.keys,
            Self::Join(join, _) => join.rows,
            _ => None,
        }
    }

    fn set_count(&mut self, count: Option<Count>) {
        match self {
            Self::Apply(Unary::Map(map), _) => map.rows = count,
            Self::Apply(Unary::HashAggregate(aggregate), _) => aggregate.keys = count,
            Self::Apply(Unary::ObjectAggregate(aggregate), _) => aggregate.keys = count,
            Self::Apply(Unary::Window(window), _) => window.keys = count,
            Self::Apply(Unary::Collection(collection), _) => collection.keys = count,
            Self::Join(join, _) => join.rows = count,
            _ => {}
        }
    }
}

impl Skew {
    /// The share of all rows that the heaviest key holds, as an import states it.
    pub(crate) fn heaviest(&self) -> f64 {
        let largest = self.sizes.iter().map(|size| size.0).fold(0.0, f64::max);
        let excess = self.usual_size().filter(|usual| largest > fitted::HEAVY_PARTITION * usual);
        let listed = excess.map_or(0.0, |usual| (largest - usual) / self.sizes.iter().map(|size| size.0).sum::<f64>());
        self.hot_keys.iter().map(|key| key.share.0).fold(listed, f64::max)
    }

    fn usual_size(&self) -> Option<f64> {
        let mut sizes: Vec<_> = self.sizes.iter().map(|size| size.0).collect();
        let middle = sizes.len().checked_sub(1)? / 2;
        Some(*sizes.select_nth_unstable_by(middle, f64::total_cmp).1)
    }

    /// Multiplies the share of each heavy key.
    fn heat(&mut self, factor: f64) {
        let hot: f64 = self.hot_keys.iter().map(|key| key.share.0).sum();
        self.hot_keys.iter_mut().for_each(|key| key.share.0 *= factor.min((MOST_HOT / hot).max(1.0)));
        let Some(usual) = self.usual_size() else { return };
        let is_heavy = |size: &Size| size.0 > fitted::HEAVY_PARTITION * usual;
        let excess: f64 = self.sizes.iter().filter(|size| is_heavy(size)).map(|size| size.0 - usual).sum();
        let before = excess / self.sizes.iter().map(|size| size.0).sum::<f64>();
        let odds = |share: f64| share.min(MOST_HOT) / (1.0 - share.min(MOST_HOT));
        for size in self.sizes.iter_mut().filter(|size| is_heavy(size)) {
            size.0 = usual + (size.0 - usual) * odds(before * factor) / odds(before);
        }
    }
}

impl Job {
    /// The job as it must be stated for `scale` times the data on so many `cores`; `None` if it is right as it is.
    pub fn grown(&self, scale: f64, cores: Option<u64>) -> Option<Self> {
        let slowdown = self.cluster.contention.zip(cores).map_or(1.0, |(contention, cores)| {
            let fewest = contention.fewest.unwrap_or(contention.cores).0.max(1);
            let more = cores.max(fewest) as f64 / contention.cores.0.max(fewest) as f64;
            libm::pow(more.min(FURTHEST_CORES), contention.power)
        });
        // The engine applies a dataset's `rows` itself.
        let moves = |powers: &Powers| *powers != Powers { rows: powers.rows, ..Powers::default() };
        let all = self.data.iter().map(|data| &data.growth).chain(self.stages.iter().map(|stage| &stage.growth));
        if slowdown == 1.0 && (scale == 1.0 || !all.flatten().any(moves)) {
            return None;
        }
        let (mut job, factor) = (self.clone(), |power: f64| libm::pow(scale, power));
        let slowed = |time: Option<Span>| time.map(|Span(time)| Span(time.times(slowdown)));
        for id in self.data_ids() {
            job[id].compute_time = slowed(self[id].compute_time);
            let Some(powers) = &self[id].growth else { continue };
            self[id].recipe.into_iter().for_each(|root| job.grow_counts(root, &powers.operators, factor));
            job[id].compression = self[id].compression.map(|ratio| ratio * powers.compression.map_or(1.0, factor));
            job[id].skew.iter_mut().zip(powers.skew).for_each(|(skew, power)| skew.heat(factor(power)));
        }
        for id in self.stage_ids() {
            job[id].total_time = slowed(self[id].total_time);
            let Some(powers) = &self[id].growth else { continue };
            job.grow_counts(self[id].root, &powers.operators, factor);
            grow_groups(&mut job[id], powers, factor);
        }
        Some(job)
    }

    fn grow_counts(&mut self, root: OperatorId, powers: &[f64], factor: impl Fn(f64) -> f64) {
        let tree = self.tree(root);
        if tree.iter().filter(|id| self[**id].count().is_some()).count() != powers.len() {
            return;
        }
        let times = |Count(count), factor: f64| Count((count as f64 * factor).ceil() as u64);
        // By operator: the factor on the rows that leave it, which a join above sees.
        let (mut powers, mut factors) = (powers.iter(), FxHashMap::<OperatorId, f64>::default());
        for id in tree {
            let inputs: Vec<_> = self[id].inputs().iter().map(|input| factors[input]).collect();
            let count = self[id].count();
            let own = count.and_then(|_| powers.next()).map(|power| factor(*power));
            self[id].set_count(count.zip(own).map(|(count, factor)| times(count, factor)));
            factors.insert(id, own.or(inputs.first().copied()).unwrap_or(1.0));
            let Operator::Join(join, _) = &mut self[id] else { continue };
            for (side, factor) in join.sides.iter_mut().flatten().zip(inputs) {
                side.rows = times(side.rows, factor);
                side.measured.iter_mut().for_each(|size| size.0 *= factor);
            }
        }
    }
}

fn grow_groups(stage: &mut Stage, powers: &Powers, factor: impl Fn(f64) -> f64) {
    let Some(holds) = &mut stage.holds else { return };
    let grow = |figure: &mut Option<Figure>, power: Option<f64>| {
        let Some((figure, power)) = figure.as_mut().zip(power) else { return };
        let sizes = [Some(&mut figure.likely), figure.min.as_mut(), figure.max.as_mut()];
        sizes.into_iter().flatten().for_each(|size| size.0 *= factor(power));
    };
    grow(&mut holds.group, powers.group);
    grow(&mut holds.python_group, powers.group);
    grow(&mut holds.partial_group, powers.partial_group);
}
