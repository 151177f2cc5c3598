//! How good some settings are for the job that is being tuned.

use std::cmp::Ordering;

use super::{Tuning, shapes::is_offered, space::amount};
use crate::{
    Result,
    engine::LEAST_MEMORY_PER_CORE,
    outcome::{CostUnit, Estimate},
    settings::Key,
    study::{
        Flaw, Goal, Values,
        subject::{Subject, unless_refused},
    },
};

/// Once screening has simulated this many events, a few seconds' worth, the search combines what it knows and ends.
pub(super) const EFFORT: u64 = 60_000_000;
/// Settings are passed over if they take this many times today's events, as tiny pages or tasks do. A cure may have to
/// go further than a saving, and small jobs may take `FEW_EVENTS` in any case.
const MORE_EVENTS_TO_SAVE: u64 = 5;
const MORE_EVENTS_TO_CURE: u64 = 40;
const FEW_EVENTS: u64 = 50_000;
/// What a changed setting must save, where the goal is a cure or a saving. On a grid or among nodes it only breaks ties.
const CURE_PENALTY: f64 = 1.08;
const SAVING_PENALTY: f64 = 1.03;
const NODE_PENALTY: f64 = 1.01;
const GRID_PENALTY: f64 = 1.004;
/// What each halving of a container must save where its memory is billed in any case.
const NEEDLESS_CUT_PENALTY: f64 = 1.015;

/// How good some settings are; less is better.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) struct Rank {
    standing: Standing,
    /// If they are safe, their cost with a penalty on each change. If not, how far they miss.
    figure: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Standing {
    Safe,
    /// The flaw shows only under stress.
    Fragile(Flaw),
    Flawed(Flaw),
}

impl Rank {
    pub const WORST: Self = Self { standing: Standing::Flawed(Flaw::Refused), figure: f64::INFINITY };

    pub fn flaw(self) -> Option<Flaw> {
        match self.standing {
            Standing::Safe => None,
            Standing::Fragile(flaw) | Standing::Flawed(flaw) => Some(flaw),
        }
    }

    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        Self { figure: self.figure * factor, ..self }
    }

    pub fn order(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub rank: Rank,
    /// What it counts towards the search's effort.
    pub events: u64,
    /// Its cost, if nothing but a lack of evidence rules it out.
    pub unproven_cost: Option<f64>,
}

impl Tuning<'_> {
    /// Ranks `conf`, laid over `base`: by one run, or if `stressed` by the whole rule of safety.
    pub(super) fn judge(&self, base: &Subject, conf: &Values, stressed: bool) -> Result<Trial> {
        let mut subject = base.with(conf)?;
        // The limit is checked on the layout alone, which costs nothing.
        let layout = unless_refused(subject.layout())?.ok().filter(|layout| is_offered(self, &subject.conf(), layout));
        let Some(layout) = layout.filter(|layout| layout.allocated() <= self.max_container()) else {
            return Ok(Trial { rank: Rank::WORST, events: 0, unproven_cost: None });
        };
        // The one with the most room is the likeliest to be mended.
        let fragile = |flaw| Rank { standing: Standing::Fragile(flaw), figure: -(layout.container.0 as f64) };
        if stressed && let Some(flaw) = self.safety.flaw_at_a_glance(&subject)? {
            return Ok(Trial { rank: fragile(flaw), events: 0, unproven_cost: None });
        }
        // One replica is enough to screen by. A user's grid gets the figures that a sweep of it would show.
        if !stressed && self.options.axes.is_empty() {
            (subject.what_if.replicas, subject.what_if.most_events) = (Some(1), Some(self.most_events()));
        }
        let Ok(run) = unless_refused(subject.estimate())? else {
            return Ok(Trial {
                rank: Rank::WORST,
                events: subject.what_if.most_events.unwrap_or(0),
                unproven_cost: None,
            });
        };
        let rank = if let Some(flaw) = self.flaw(&run) {
            Rank { standing: Standing::Flawed(flaw), figure: miss(flaw, &run) }
        } else if stressed && let Some(flaw) = self.safety.flaw_under_stress(&subject, &run)? {
            fragile(flaw)
        } else {
            Rank {
                standing: Standing::Safe,
                figure: run.totals.cost_figure() * self.penalty(conf) * self.needless_cut(&run),
            }
        };
        let is_in_time = self.deadline().is_none_or(|deadline| run.totals.duration <= deadline);
        let unproven_cost = (rank.flaw() == Some(Flaw::Unproven) && is_in_time).then(|| run.totals.cost_figure());
        Ok(Trial { rank, events: run.range.events, unproven_cost })
    }

    fn most_events(&self) -> u64 {
        let is_saving = self.options.goal == Goal::Cost && self.todays_flaw.is_none();
        let today = &self.today;
        // A run that fails early says little of the work in a whole one.
        match today.range.failed_replicas {
            0 => today.range.events.max(FEW_EVENTS) * if is_saving { MORE_EVENTS_TO_SAVE } else { MORE_EVENTS_TO_CURE },
            _ => EFFORT,
        }
    }

    /// A cut below what is billed in any case saves nothing, and only takes room away. It counts against a run.
    fn needless_cut(&self, run: &Estimate) -> f64 {
        let is_billed_by_core = run.totals.cost.unit == CostUnit::Money && run.totals.cost.nodes.is_none();
        let billed = (LEAST_MEMORY_PER_CORE * run.settings.executor_cores.into()).min(self.today.layout.allocated());
        let cut = billed.0 as f64 / run.layout.allocated().0 as f64;
        if is_billed_by_core { libm::pow(NEEDLESS_CUT_PENALTY, libm::log2(cut.max(1.0))) } else { 1.0 }
    }

    /// The factor that some changes must save to be worth making. A change counts for more the further it goes.
    fn penalty(&self, conf: &Values) -> f64 {
        let (options, settings) = (self.options, &self.today.settings);
        let each = match options.goal {
            _ if !options.axes.is_empty() => return libm::pow(GRID_PENALTY, conf.len() as f64),
            _ if !options.nodes.is_empty() => NODE_PENALTY,
            Goal::Cost => SAVING_PENALTY,
            Goal::NoSpill | Goal::NoFailure => CURE_PENALTY,
        };
        let reach = |(name, value): (&String, &String)| {
            // A smaller heap is the saving itself.
            let is_saving = |key: &Key| options.goal == Goal::Cost && key == settings.process.keys().memory;
            let key = Key::named(name).filter(|key| !is_saving(key))?;
            Some(libm::log(amount(value)? / amount(&self.subject.value_of(key, settings)?)?).abs())
        };
        libm::pow(each, conf.len() as f64 + conf.iter().filter_map(reach).sum::<f64>() / 2.0)
    }
}

/// How far a run is from being rid of a flaw.
fn miss(flaw: Flaw, run: &Estimate) -> f64 {
    match flaw {
        Flaw::TooSlow => run.totals.duration.as_secs(),
        Flaw::Unproven => run.risks.iter().map(|risk| risk.shortfall.0 as f64).sum(),
        Flaw::HeapNearlyFull => run.totals.peak_heap_bytes.0 as f64 / run.layout.max_memory.0 as f64,
        Flaw::Spills => run.range.memory_bytes_spilled.max.0 as f64,
        Flaw::LosesTasks => run.range.failed_tasks.max as f64,
        Flaw::Fails | Flaw::Refused => -(run.layout.container.0 as f64),
    }
}
