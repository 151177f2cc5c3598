//! The driver's heap while a stage runs: the broadcasts that it builds for it, its results, and its map statuses.

use crate::{
    Bytes,
    fitted::holders::{BUILD_COPIES, DRIVER_BASELINE, MAP_STATUS, RESULT_OBJECTS, RESULT_ROWS},
    outcome::Holder,
    scenario::format::Holds,
    units::Guess,
};

/// `spark.shuffle.minNumPartitionsToHighlyCompress`
const HIGHLY_COMPRESSED: u64 = 2000;

/// What a stage asks of the driver.
pub struct Demand<'a> {
    pub holds: &'a Holds,
    pub growth: f64,
    /// Each broadcast's value, and its compressed pieces.
    pub broadcasts: &'a [[Bytes; 2]],
    pub tasks: u64,
    /// The partitions of the shuffle that it writes.
    pub partitions: Option<u64>,
}

impl Demand<'_> {
    /// What counts against `spark.driver.maxResultSize`. The rows of a broadcast are collected too.
    pub fn largest_result(&self) -> Bytes {
        self.broadcasts.iter().map(|[_, packed]| *packed).fold(self.results(), Bytes::max)
    }

    pub fn holders(&self, guess: Guess) -> [(Holder, Bytes); 4] {
        let copies = if self.holds.results_as_objects == Some(true) { RESULT_OBJECTS } else { RESULT_ROWS };
        [
            (Holder::Baseline, DRIVER_BASELINE),
            (Holder::Broadcasts, self.building(guess)),
            (Holder::Results, self.results().times(copies.at(guess))),
            (Holder::MapStatuses, self.map_statuses()),
        ]
    }

    fn results(&self) -> Bytes {
        self.holds.results.unwrap_or_default().bytes().times(self.growth)
    }

    /// All values stay, with their pieces. While one is built, its collected rows and its outgrown page do too.
    fn building(&self, guess: Guess) -> Bytes {
        let kept: Bytes = self.broadcasts.iter().map(|[value, packed]| *value + *packed).sum();
        let passing = self.broadcasts.iter().map(|[value, packed]| value.times(BUILD_COPIES.at(guess)) + *packed);
        kept + passing.max().unwrap_or_default()
    }

    /// A `MapStatus` has a byte for each partition, or a bit once it is highly compressed. `MapOutputTracker` keeps a
    /// serialized copy too.
    fn map_statuses(&self) -> Bytes {
        let sizes = |partitions| Bytes(if partitions > HIGHLY_COMPRESSED { partitions / 8 } else { partitions });
        self.partitions.map_or(Bytes::ZERO, |partitions| (MAP_STATUS + sizes(partitions) * 2) * self.tasks)
    }
}
