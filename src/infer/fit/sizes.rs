//! A search for the size of rows that no exchange measured, by the memory that they took.

use super::{replay::Compared, stage::set_disk_factor};
use crate::{
    infer::{
        edit::{add_once, each_operator},
        stats::{ratio, row_size},
    },
    layout::Layout,
    scenario::format::{Operator, Size},
};

/// A replay within this much of the real spill or peak is as near as whole pages allow.
const NEAR: f64 = 0.04;
/// How far the first guess may be off, down and up.
const RANGE: (f64, f64) = (0.1, 200.0);
const LONGEST_STEP: f64 = 8.0;

/// Factors on the first guess.
#[derive(Clone)]
pub struct Search {
    now: f64,
    low: Option<f64>,
    high: Option<f64>,
    /// The factor that came nearest, and how near.
    best: (f64, f64),
    is_over: bool,
}

impl Default for Search {
    fn default() -> Self {
        Self { now: 1.0, low: None, high: None, best: (1.0, f64::INFINITY), is_over: false }
    }
}

impl Search {
    /// Moves the stage's guessed sizes, and says whether it did. The last step goes back to the best so far.
    pub fn step(&mut self, compared: &mut Compared<'_>, layout: &Layout, is_last: bool) -> bool {
        if self.is_over || !compared.facts.is_guessed || !compared.is_clean() {
            return false;
        }
        let need = shortfall(compared, layout);
        let error = need.ln().abs();
        if error < self.best.1 {
            self.best = (self.now, error);
        }
        let bound = if need > 1.0 { &mut self.low } else { &mut self.high };
        *bound = Some(self.now);
        self.is_over = is_last || error < NEAR;
        let next = match (self.low, self.high) {
            _ if self.is_over => self.best.0,
            (Some(low), Some(high)) => (low * high).sqrt(),
            _ => (self.now * need).clamp(RANGE.0, RANGE.1),
        };
        let change = next / std::mem::replace(&mut self.now, next);
        if change != 1.0 {
            resize(compared, change);
        }
        change != 1.0
    }
}

/// About how many times larger the rows would have to be.
fn shortfall(compared: &Compared<'_>, layout: &Layout) -> f64 {
    let (real, replayed) = (compared.real_spill().0, compared.replayed.memory_bytes_spilled.0 as f64);
    let peak = compared.replayed.peak_task_bytes.0 as f64;
    // Before Spark 4, logged peaks add up operators and count broadcasts, so they speak only for a sort that is alone.
    let real_peak =
        compared.facts.held.or(is_one_sort(compared).then_some(compared.facts.peak)).filter(|real| *real > 0.0);
    let need = match (real > 0.0, replayed > 0.0, real_peak) {
        (true, true, _) => real / replayed,
        (true, false, _) => ratio(real / compared.facts.tasks, peak).max(1.5),
        (false, true, _) => 0.6,
        (false, false, Some(real)) if (real - peak).abs() > (1.5 * layout.page_size.0 as f64).max(0.2 * real) => {
            ratio(real, peak)
        }
        (false, false, _) => 1.0,
    };
    need.clamp(1.0 / LONGEST_STEP, LONGEST_STEP)
}

fn is_one_sort(compared: &Compared<'_>) -> bool {
    let mut holders = compared.stage.operators.iter().filter(|operator| !matches!(operator, Operator::Map(_)));
    matches!((holders.next(), holders.next()), (Some(Operator::Sort(_) | Operator::Window(_)), None))
        && !compared.facts.writer_holds_memory
}

fn resize(compared: &mut Compared<'_>, factor: f64) {
    let stage = &mut *compared.stage;
    let scale = |size: &mut Option<Size>| *size = size.map(|Size(bytes)| row_size((bytes * factor).max(8.0)));
    each_operator(&mut stage.operators, &mut |operator| match operator {
        Operator::Map(map) => scale(&mut map.row_size),
        Operator::SortMergeJoin(join) | Operator::ShuffledHashJoin(join) | Operator::BroadcastJoin(join) => {
            scale(&mut join.row_size)
        }
        Operator::HashAggregate(aggregate) => scale(&mut aggregate.row_size),
        Operator::Group(collection) | Operator::Combine(collection) => scale(&mut collection.object_size),
        _ => {}
    });
    // The same rows take as much on disk as before.
    set_disk_factor(stage, |disk| disk / factor);
    add_once(&mut stage.assumed, "its row size, fitted to the memory that it took");
}
