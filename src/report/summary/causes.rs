//! Why a stage spills, in Spark's terms. Overhead is never among the cures: it is no part of the pools.

use std::cmp::Reverse;

use super::{Finding, levers, stages};
use crate::{
    Bytes,
    memory::Regions,
    outcome::{Demand, Shortage, SpillRecord, StageOutcome},
    report::words::{self, counted, figure, percent, thousands},
    settings::keys,
    study::Forecast,
};

/// A task that needs this many times the median's memory is skewed.
const SKEWED: u64 = 2;
/// Cached blocks are a cause from this share of the pool.
const CACHE_SHARE: f64 = 0.1;
const SHUFFLE_WRITER: &str = "shuffle writer";

/// The causes for the `most` stages that spill most.
pub(crate) fn of_worst_spills(forecast: &Forecast, most: usize) -> Vec<Finding> {
    let stages = &forecast.estimate.stages;
    let mut spilling: Vec<_> = (0..stages.len()).filter(|&index| stages[index].spills > 0).collect();
    spilling.sort_by_key(|&index| Reverse(stages[index].memory_bytes_spilled));
    spilling.into_iter().take(most).map(|index| Spilling::new(forecast, index).finding()).collect()
}

/// The refused request in a sentence.
pub(super) fn request(shortage: &Shortage) -> String {
    let Shortage { operator, asked, held, cap, active_tasks, .. } = shortage;
    let active = counted(*active_tasks, "task");
    format!("the {operator} asked for {asked} while its task held {held}, under a cap of {cap} with {active} active")
}

struct Spilling<'a> {
    forecast: &'a Forecast,
    index: usize,
    stage: &'a StageOutcome,
    demand: Demand,
    /// The spill of median cap: what an ordinary task met, where the largest spill is often a straggler's.
    typical: Shortage,
    spills: Vec<&'a SpillRecord>,
}

impl<'a> Spilling<'a> {
    fn new(forecast: &'a Forecast, index: usize) -> Self {
        let stage = &forecast.estimate.stages[index];
        let mut spills: Vec<_> =
            forecast.recording.spills.iter().filter(|spill| spill.stage as usize == index).collect();
        spills.sort_by_key(|spill| spill.cause.cap);
        let typical = spills.get(spills.len() / 2).map(|spill| spill.cause).or(stage.worst_spill).unwrap_or_default();
        let demand = forecast.recording.demand.get(index).copied().unwrap_or_default();
        Self { forecast, index, stage, demand, typical, spills }
    }

    fn finding(&self) -> Finding {
        let name = stages::described(self.forecast, self.index);
        let share = format!("{} of {}", thousands(self.stage.spilling_tasks), counted(self.stage.tasks, "task"));
        if self.typical.asked.is_zero() {
            let detail = format!(
                "A threshold forces it, whatever memory is free: see {} and {}.",
                keys::FORCE_SPILL_ELEMENTS.name,
                keys::FORCE_SPILL_BYTES.name
            );
            return Finding { headline: format!("Why {name} spills ({share}):"), details: vec![detail] };
        }
        let causes = [self.shortage(), self.skew(), self.cache(), self.shared_cap(), self.race()];
        let headline = format!("Why {name} spills ({share}): typically, {}.", request(&self.typical));
        Finding { headline, details: causes.into_iter().flatten().collect() }
    }

    fn is_skewed(&self) -> bool {
        self.demand.max > self.demand.median * SKEWED
    }

    fn shortage(&self) -> Option<String> {
        let (Demand { median, max }, cap) = (self.demand, self.typical.cap);
        let most_spill = self.stage.spilling_tasks * 2 > self.stage.tasks;
        let need = if median > cap {
            format!("the median task needs {median} and may hold {cap}")
        } else if self.is_skewed() && !most_spill {
            return None;
        } else if max > cap && !self.is_skewed() {
            format!("the larger tasks need up to {max} and may hold {cap}")
        } else {
            format!("the median task needs {median}, too near its cap of {cap} to get it all")
        };
        let smaller = levers::smaller_tasks(self.forecast, self.index);
        Some(format!(
            "Shortage: {need}. For smaller tasks, {smaller}; for a larger cap, {}.",
            levers::more_for_each_task(&self.forecast.estimate)
        ))
    }

    fn skew(&self) -> Option<String> {
        let Demand { median, max } = self.demand;
        let times = match median {
            Bytes::ZERO => "while most need nothing".to_owned(),
            _ => format!("{} times the median", figure(max.0 as f64 / median.0 as f64)),
        };
        let largest =
            format!("the largest task needs {max}, {times}, and the longest runs {}", self.stage.longest_task);
        self.is_skewed().then(|| match self.stage.hot_key_share {
            0.0 => {
                format!(
                    "Skew: {largest}. Even out the partitions, or {}.",
                    levers::more_for_each_task(&self.forecast.estimate)
                )
            }
            share => format!(
                "Skew: one key holds {} of its input, so {largest}. More partitions do not split a key: salt it.",
                percent(share)
            ),
        })
    }

    fn cache(&self) -> Option<String> {
        let layout = &self.forecast.estimate.layout;
        let Shortage { storage, active_tasks, .. } = self.typical;
        if let Regions::Static { execution, storage, .. } = layout.regions {
            return Some(format!(
                "Legacy manager: execution has {execution} and cannot borrow from the {storage} set aside for the \
                 cache. Raise {}, or use the unified manager.",
                keys::LEGACY_SHUFFLE_FRACTION.name
            ));
        }
        let pool = layout.regions.total(layout.tungsten_mode);
        let protected = storage.min(layout.regions.storage(layout.tungsten_mode));
        (protected > pool.times(CACHE_SHARE)).then(|| {
            format!(
                "Cache: blocks hold {protected} of the protected region, where execution cannot evict them; without \
                 them a task could hold {}. Lower {}, or cache less.",
                pool / active_tasks.max(1).into(),
                keys::STORAGE_FRACTION.name
            )
        })
    }

    fn shared_cap(&self) -> Option<String> {
        let mut operators = levers::memory_consumers(self.forecast, self.index);
        // Only some kinds of shuffle writer keep rows, so it counts if it took part in a spill.
        let writes = self.spills.iter().any(|spill| [spill.operator, spill.cause.operator].contains(&SHUFFLE_WRITER));
        operators.extend(writes.then_some(SHUFFLE_WRITER));
        operators.sort_unstable();
        let kinds = operators.chunk_by(|a, b| a == b).map(|same| counted(same.len(), same[0]));
        (operators.len() > 1).then(|| {
            format!(
                "Shared cap: {} in each task draw on that one cap, and can spill each other.",
                words::list(kinds, usize::MAX)
            )
        })
    }

    fn race(&self) -> Option<String> {
        let Shortage { asked, held, cap, held_by_others, .. } = self.typical;
        (held + asked <= cap && !held_by_others.is_zero()).then(|| {
            format!(
                "Race: the task was below its cap, but others held {held_by_others}, and no task can spill another."
            )
        })
    }
}
