//! Which kind of join Spark chooses: `JoinSelection` before a query runs, and again under AQE once shuffles have.

use crate::{
    Bytes, fitted,
    operators::{JoinType, Strategy},
    plan::sql_partitions,
    scenario::{format::JoinSide, job::Join, model::Data},
    settings::Settings,
};

/// `spark.sql.adaptive.nonEmptyPartitionRatioForBroadcastJoin`
const LEAST_FILLED: f64 = 0.2;

/// What the planner sees of one side, in bytes. A size that it cannot see is infinite.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    pub rows: f64,
    pub estimate: f64,
    pub measured: f64,
    /// Whether AQE sees its partitions.
    is_shuffle: bool,
    /// Compressed, as map statuses give it.
    largest_partition: f64,
    usual_partition: f64,
}

impl Statistics {
    /// Of a side that has grown by `scale`, has this `estimate`, and may come straight from some `data`.
    pub fn new(side: &JoinSide, scale: f64, estimate: Option<f64>, data: Option<&Data>, settings: &Settings) -> Self {
        let heaviest = data.into_iter().flat_map(|data| &data.key_law.heavy).map(|key| key.share).fold(0.0, f64::max);
        let compression = data.and_then(|data| data.compression).unwrap_or(fitted::COMPRESSION);
        let measured = side.measured.map_or(f64::INFINITY, |size| size.0 * scale);
        let usual_partition = measured * compression * (1.0 - heaviest) / sql_partitions(settings) as f64;
        Self {
            usual_partition,
            rows: f64::from(side.rows) * scale,
            estimate: estimate.unwrap_or(f64::INFINITY),
            measured,
            is_shuffle: side.measured.is_some() && side.aggregated != Some(true),
            largest_partition: usual_partition + measured * compression * heaviest,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub strategy: Strategy,
    /// Whether a hash join builds on the left.
    pub builds_left: bool,
    /// Whether AQE made it, so that both sides are shuffled whatever it is.
    pub adaptive: bool,
}

impl Choice {
    const SORT_MERGE: Self = Self { strategy: Strategy::SortMerge, builds_left: false, adaptive: false };

    pub fn stated(join: &Join) -> Self {
        Self { strategy: join.strategy, builds_left: false, adaptive: join.adaptive }
    }

    /// For a join without a hint.
    pub fn of(join: &Join, sides: [Statistics; 2], settings: &Settings) -> Self {
        let kind = join.kind;
        let [left_divides, right_divides] = kind.divisible_sides();
        let may_broadcast = [right_divides, left_divides];
        let estimates = sides.map(|side| side.estimate);
        let fits = |side: usize| may_broadcast[side] && is_within(estimates[side], settings.broadcast_threshold);
        if let Some(builds_left) = smaller(estimates, fits) {
            return Self { strategy: Strategy::Broadcast, builds_left, adaptive: false };
        }
        let adaptive = settings.adaptive;
        if !adaptive.enabled || !settings.version.at_least(3, 0) {
            return Self::SORT_MERGE;
        }
        let measured = sides.map(|side| side.measured);
        // AQE takes the first side that turns out to fit. That is the one that it took before, or else the smaller.
        let order = if join.adaptive { [1.0, 0.0] } else { measured };
        let fits = |side: usize| {
            may_broadcast[side]
                && is_within(measured[side], adaptive.broadcast_threshold)
                && !is_demoted(kind, sides[side], sides[1 - side], settings)
        };
        if let Some(builds_left) = smaller(order, fits) {
            return Self { strategy: Strategy::Broadcast, builds_left, adaptive: true };
        }
        let local_map = adaptive.local_map_threshold.filter(|threshold| adaptive.advisory_size <= *threshold);
        let may_build = may_build_locally(kind, settings);
        let fits = |side: usize| {
            may_build[side] && sides[side].is_shuffle && is_within(sides[side].largest_partition, local_map)
        };
        let hashed = |builds_left| Self { strategy: Strategy::ShuffledHash, builds_left, adaptive: true };
        smaller(order, fits).map_or(Self::SORT_MERGE, hashed)
    }
}

/// Whether AQE splits a skewed side of this join whatever relies on its partitioning.
pub fn is_split_by_force(kind: JoinType, sides: [Statistics; 2], settings: &Settings) -> bool {
    let adaptive = settings.adaptive;
    let is_skewed = |side: &Statistics| {
        side.is_shuffle
            && side.largest_partition
                > (side.usual_partition * adaptive.skew_factor).max(adaptive.skew_threshold.0 as f64)
    };
    let splits = sides.iter().zip(kind.divisible_sides()).any(|(side, divides)| divides && is_skewed(side));
    splits && settings.force_skew_join && adaptive.enabled && adaptive.skew_join
}

fn is_within(size: f64, threshold: Option<Bytes>) -> bool {
    threshold.is_some_and(|threshold| size <= threshold.0 as f64)
}

/// Whether the left is the smaller of the sides that fit, if any does.
fn smaller(sizes: [f64; 2], fits: impl Fn(usize) -> bool) -> Option<bool> {
    match (fits(0), fits(1)) {
        (false, false) => None,
        (true, true) => Some(sizes[0] < sizes[1]),
        (left, _) => Some(left),
    }
}

/// `DynamicJoinSelection` keeps the shuffles if most partitions are empty, since their tasks then end at once.
fn is_demoted(kind: JoinType, built: Statistics, streamed: Statistics, settings: &Settings) -> bool {
    let is_sparse = |side: Statistics| {
        side.is_shuffle && side.rows >= 1.0 && -libm::expm1(-side.rows / sql_partitions(settings) as f64) < LEAST_FILLED
    };
    match kind {
        JoinType::Left | JoinType::Right | JoinType::Anti => {
            built.is_shuffle && !is_sparse(built) && is_sparse(streamed)
        }
        JoinType::Inner | JoinType::Semi | JoinType::Full => is_sparse(built),
    }
}

/// The sides that a shuffled hash join can build on. From 3.5 on, an outer join can on the side that it keeps.
fn may_build_locally(kind: JoinType, settings: &Settings) -> [bool; 2] {
    let on_outer = settings.version.at_least(3, 5);
    match kind {
        JoinType::Inner | JoinType::Full => [true, true],
        JoinType::Left => [on_outer, true],
        JoinType::Right => [true, on_outer],
        JoinType::Semi | JoinType::Anti => [false, true],
    }
}
