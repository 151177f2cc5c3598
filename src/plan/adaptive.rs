//! Adaptive query execution: which reduce partitions each task reads.

use std::ops::Range;

use super::Conditions;
use crate::{
    Bytes, limits,
    operators::{Part, Role},
    scenario::model::Step,
};

/// One of the shuffles that a stage reads together.
pub struct Side {
    pub parts: Vec<Part>,
    /// Compressed bytes of a row.
    pub packed_row: f64,
    /// AQE's estimate of a size over the truth.
    pub estimate: f64,
    pub maps: u64,
    /// Whether the join above it would still be right if its partitions were cut.
    pub splittable: bool,
    /// Whether it is a `REBALANCE`, and the size that its writer asks for.
    pub rebalance: bool,
    pub advisory_size: Option<f64>,
}

/// Above this many partitions, map tasks report one mean size for all blocks but the huge ones.
const HIGHLY_COMPRESSED: usize = 2000;
const ACCURATE_BLOCK: Bytes = Bytes::mib(100);

impl Side {
    /// Partition sizes as the map statuses give them.
    fn sizes(&self) -> Vec<f64> {
        let mut sizes: Vec<_> = self.parts.iter().map(|part| part.rows * self.packed_row).collect();
        if sizes.len() <= HIGHLY_COMPRESSED {
            sizes.iter_mut().for_each(|size| *size *= self.estimate);
        } else {
            let huge = ACCURATE_BLOCK.0 as f64 * self.maps as f64;
            let mean = mean(sizes.iter().copied().filter(|size| *size > 0.0 && *size < huge));
            sizes
                .iter_mut()
                .filter(|size| **size > 0.0)
                .for_each(|size| *size = if *size < huge { mean } else { *size * self.estimate });
        }
        sizes
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / f64::max(count, 1.0)
}

/// Each side's rows in each task, after skewed partitions are split and small ones are coalesced.
pub fn tasks(sides: &[Side], conditions: Conditions<'_>) -> Vec<Vec<Part>> {
    let adaptive = conditions.settings.adaptive;
    let sizes: Vec<_> = sides.iter().map(Side::sizes).collect();
    let count = sides[0].parts.len();
    let together: Vec<f64> = (0..count).map(|at| sizes.iter().map(|side| side[at]).sum()).collect();
    let packer = Packer::new(together.iter().sum(), sides[0].advisory_size, conditions);
    let rule = |(side, sizes): (&Side, &Vec<f64>)| {
        if side.rebalance && sides.len() == 1 {
            // `OptimizeSkewInRebalancePartitions`
            let target = side.advisory_size.unwrap_or(adaptive.advisory_size.0 as f64);
            return Some(SkewRule { threshold: target, target });
        }
        let may_split = adaptive.skew_join && side.splittable;
        let is_large = |size: &f64| *size > adaptive.skew_threshold.0 as f64;
        (may_split && sizes.iter().any(is_large)).then(|| SkewRule::new(sizes, conditions))
    };
    let rules: Vec<_> = sides.iter().zip(&sizes).map(rule).collect();

    let mut tasks = vec![Vec::new(); sides.len()];
    let skewed = |side: usize, at: usize| rules[side].filter(|rule| sizes[side][at] > rule.threshold);
    let mut start = 0;
    // The partitions between skewed ones are coalesced among themselves.
    for at in (0..count).filter(|at| (0..sides.len()).any(|side| skewed(side, *at).is_some())).chain([count]) {
        let packs = if adaptive.coalesce {
            packer.pack(&together, start..at)
        } else {
            (start..at).map(|at| at..at + 1).collect()
        };
        for (side, tasks) in sides.iter().zip(&mut tasks) {
            tasks.extend(
                packs.iter().map(|pack| side.parts[pack.clone()].iter().copied().fold(Part::default(), Part::with)),
            );
        }
        if at < count {
            let pieces =
                |side: usize| skewed(side, at).map_or(vec![1.0], |rule| rule.cut(sizes[side][at], sides[side].maps));
            // Each piece of one side is joined with each piece of the other.
            let (left, right) = (pieces(0), if sides.len() > 1 { pieces(1) } else { vec![1.0] });
            for shares in left.iter().flat_map(|left| right.iter().map(move |right| [*left, *right])).take(MOST_PIECES)
            {
                (0..sides.len()).for_each(|side| tasks[side].push(sides[side].parts[at].times(shares[side])));
            }
        }
        start = at + 1;
        if tasks[0].len() >= MOST_PIECES {
            break;
        }
    }
    if tasks[0].is_empty() {
        tasks.iter_mut().for_each(|side| side.push(Part::default()));
    }
    tasks
}

/// Just past the limit on a stage's tasks, which the caller then reports.
const MOST_PIECES: usize = limits::PARTITIONS.most as usize + 1;

/// Which of two shuffles `OptimizeSkewedJoin` may cut, in the order that they are read. It needs a join
/// directly on both, and nothing above that relies on their partitioning.
pub fn splittable(steps: &[Step]) -> [bool; 2] {
    let Some(join) = steps.iter().position(|step| matches!(step, Step::Join { .. })) else { return [false; 2] };
    let direct = |step: &Step| matches!(step, Step::Read(_)) || step.is(&[Role::Narrow, Role::Sort, Role::JoinSide]);
    let indifferent =
        |step: &Step| matches!(step, Step::Broadcast { .. }) || step.is(&[Role::Narrow, Role::Sort, Role::Partial]);
    match steps[join] {
        Step::Join { kind: Some(kind), build_first, .. }
            if steps[..join].iter().all(direct) && steps[join + 1..].iter().all(indifferent) =>
        {
            let [left, right] = kind.divisible_sides();
            if build_first { [right, left] } else { [left, right] }
        }
        _ => [false; 2],
    }
}

/// `OptimizeSkewedJoin`
#[derive(Clone, Copy)]
struct SkewRule {
    threshold: f64,
    target: f64,
}

impl SkewRule {
    fn new(sizes: &[f64], conditions: Conditions<'_>) -> Self {
        let adaptive = conditions.settings.adaptive;
        let mut sorted = sizes.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        let median = f64::midpoint(sorted[(sorted.len() - 1) / 2], sorted[sorted.len() / 2]).max(1.0);
        let threshold = (median * adaptive.skew_factor).max(adaptive.skew_threshold.0 as f64);
        let usual = mean(sorted.into_iter().filter(|size| *size <= threshold));
        Self { threshold, target: usual.max(adaptive.advisory_size.0 as f64) }
    }

    /// The share of each piece. Cuts fall between map outputs, which are taken to be equally large.
    fn cut(self, size: f64, maps: u64) -> Vec<f64> {
        const SMALL_PIECE: f64 = 0.2;
        const MERGED_PIECE: f64 = 1.2;
        let block = size / maps as f64;
        let per_piece = ((self.target / block) as u64).clamp(1, maps);
        let mut pieces = vec![per_piece; (maps / per_piece) as usize];
        match (maps % per_piece, pieces.last_mut()) {
            (0, _) => {}
            (rest, Some(last))
                if rest as f64 * block < SMALL_PIECE * self.target
                    || (rest + *last) as f64 * block < MERGED_PIECE * self.target =>
            {
                *last += rest
            }
            (rest, _) => pieces.push(rest),
        }
        pieces.into_iter().map(|piece| piece as f64 / maps as f64).collect()
    }
}

/// `ShufflePartitionsUtil.coalescePartitions`
pub struct Packer {
    target: f64,
    least: f64,
}

impl Packer {
    /// For partitions of `total` bytes, whose writer may ask for a size of its own.
    pub fn new(total: f64, advisory_size: Option<f64>, Conditions { settings, parallelism }: Conditions<'_>) -> Self {
        let adaptive = settings.adaptive;
        let fewest =
            adaptive.min_partition_num.map_or(if adaptive.parallelism_first { parallelism } else { 1 }, u64::from);
        let least = adaptive.min_partition_size.0 as f64;
        let advisory_size = advisory_size.unwrap_or(adaptive.advisory_size.0 as f64);
        Self { target: (total / fewest.max(1) as f64).ceil().min(advisory_size).max(least), least }
    }

    /// No pack of several partitions is larger than this, if sizes are reported so many times too large.
    pub fn largest_pack(&self, estimate: f64) -> f64 {
        self.target * estimate + self.least
    }

    /// What would still go into a pack of this size.
    pub fn room_beside(&self, size: f64) -> f64 {
        self.target - size
    }

    /// Neighbours go together until the next would pass the target. A pack below the least size joins the
    /// smaller of the pack before it and the partition after it.
    fn pack(&self, sizes: &[f64], within: Range<usize>) -> Vec<Range<usize>> {
        let mut packs: Vec<(Range<usize>, f64)> = Vec::new();
        let (mut start, mut size) = (within.start, 0.0);
        // A partition without end closes the last pack.
        for (at, next) in (within.start..).zip(sizes[within.clone()].iter().copied().chain([f64::INFINITY])) {
            if at > start && size + next > self.target {
                match packs.last_mut() {
                    Some((pack, before)) if size < self.least && *before < next => {
                        pack.end = at;
                        *before += size;
                        start = at;
                        size = 0.0;
                    }
                    _ if size > 0.0 && (size >= self.least || at == within.end) => {
                        packs.push((start..at, size));
                        start = at;
                        size = 0.0;
                    }
                    _ => {}
                }
            }
            size += next;
        }
        packs.into_iter().map(|(pack, _)| pack).collect()
    }
}
