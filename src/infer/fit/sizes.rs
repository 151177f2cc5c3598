//! A search for the size of rows that no exchange measured, by the memory that they took.

use super::replay::Compared;
use crate::{
    fitted::import::{FITTED_ROW, LEAST_STEP_UP, LONGEST_STEP, NEAR_PAGES, NEAR_SPILL, PAGED_GROUP, STEP_DOWN},
    infer::stats::{figure, ratio},
    layout::Layout,
    operators::Unary,
    scenario::{
        format::Known,
        job::{Operator, OperatorId},
    },
    units::{Bounded, Guess},
};

/// A row is never under its least, which its columns give. It may well be over its most.
const FURTHEST: Guess = Guess(2.0);

/// Factors on the sizes that a stage's import assumed.
#[derive(Clone)]
pub struct Search {
    assumed: Vec<Assumed>,
    now: f64,
    low: Option<f64>,
    high: Option<f64>,
    /// The factor that came nearest, and how near.
    best: (f64, f64),
}

#[derive(Clone, Copy)]
struct Assumed {
    id: OperatorId,
    size: Bounded,
    is_group: bool,
}

impl Assumed {
    fn times(self, factor: f64) -> f64 {
        // A window's groups take no execution memory at all until they are large.
        let from = if self.is_group && factor > 1.0 { PAGED_GROUP } else { self.size.likely };
        (from * factor).min(self.size.at(FURTHEST)).max(self.size.min)
    }
}

/// What a replay says of the sizes.
struct Finding {
    /// About how many times larger they would have to be.
    need: f64,
    /// How nearly a match settles them; not at all if neither run shows what they took.
    precision: Option<f64>,
}

impl Search {
    pub fn new(compared: &Compared<'_>) -> Self {
        let job = &*compared.job;
        let recipes = compared.facts.computes.iter().filter_map(|cache| job[*cache].recipe);
        let operators = recipes.chain([job[compared.id].root]).flat_map(|root| job.tree(root));
        let assumed = |id: OperatorId| {
            let size = job[id].size().filter(|size| size.known == Some(Known::Assumed))?.bounded();
            Some(Assumed { id, size, is_group: matches!(job[id].unary(), Some(Unary::Window(_))) })
        };
        Self {
            assumed: operators.filter_map(assumed).collect(),
            now: 1.0,
            low: None,
            high: None,
            best: (1.0, f64::INFINITY),
        }
    }

    /// Moves the sizes, and says whether it did. The last step goes back to the best so far.
    pub fn step(&mut self, compared: &mut Compared<'_>, layout: &Layout, is_last: bool) -> bool {
        if self.assumed.is_empty() || !compared.is_clean() {
            return false;
        }
        let Finding { need, precision } = finding(compared, layout);
        let error = need.ln().abs();
        if error < self.best.1 {
            self.best = (self.now, error);
        }
        *(if need > 1.0 { &mut self.low } else { &mut self.high }) = Some(self.now);
        let wanted = self.low.zip(self.high).map_or(self.now * need, |(low, high)| (low * high).sqrt());
        let is_stuck = self.assumed.iter().all(|assumed| assumed.times(wanted) == assumed.times(self.now));
        let is_over = is_last || is_stuck || error < NEAR_SPILL;
        let next = if is_over { self.best.0 } else { wanted };
        let has_moved = std::mem::replace(&mut self.now, next) != next;
        self.resize(compared, precision.filter(|_| error < NEAR_SPILL));
        if is_over {
            self.assumed.clear();
        }
        has_moved
    }

    fn resize(&self, compared: &mut Compared<'_>, precision: Option<f64>) {
        for assumed in &self.assumed {
            let likely = assumed.times(self.now);
            let mut size = Bounded { likely, max: assumed.size.max.max(likely), ..assumed.size };
            if let Some(near) = precision.map(|precision| Bounded::around(likely, precision)) {
                size = Bounded { min: near.min.max(size.min), likely, max: near.max.min(size.max) };
            }
            let known = if precision.is_none() && self.now == 1.0 { Known::Assumed } else { Known::Fitted };
            compared.job[assumed.id].resize(figure(size, known));
        }
    }
}

fn finding(compared: &Compared<'_>, layout: &Layout) -> Finding {
    let (real, replayed) = (compared.real_spill().0, compared.replayed.memory_bytes_spilled.0 as f64);
    let (peak, page) = (compared.replayed.peak_task_bytes.0 as f64, layout.page_size.0 as f64);
    // Before Spark 4, logged peaks add up operators and count broadcasts, so they speak only for a sort that is alone.
    let real_peak =
        compared.facts.held.or(is_one_sort(compared).then_some(compared.facts.peak)).filter(|real| *real > 0.0);
    let (need, precision) = match (real > 0.0, replayed > 0.0, real_peak) {
        (true, true, _) => (real / replayed, Some(FITTED_ROW)),
        (true, false, _) => (ratio(real / compared.facts.tasks, peak).max(LEAST_STEP_UP), None),
        (false, true, _) => (STEP_DOWN, None),
        (false, false, Some(real)) if (real - peak).abs() > NEAR_PAGES * page => (ratio(real, peak), Some(FITTED_ROW)),
        // Rows of less than a page are not sized by it at all.
        (false, false, real) => {
            (1.0, real.filter(|real| *real > 4.0 * page).map(|real| FITTED_ROW + 2.0 * page / real))
        }
    };
    Finding { need: need.clamp(1.0 / LONGEST_STEP, LONGEST_STEP), precision }
}

fn is_one_sort(compared: &Compared<'_>) -> bool {
    let operators = compared.job.operators(compared.job[compared.id].root);
    let others = operators.filter(|operator| operator.holds_memory() || operator.inputs().len() > 1);
    let others: Vec<_> = others.map(Operator::unary).collect();
    let is_sort = matches!(
        others[..],
        [Some(Unary::Sort(_) | Unary::Window(_))] | [Some(Unary::Sort(_)), Some(Unary::Window(_))]
    );
    is_sort && !compared.facts.writer_holds_memory
}
