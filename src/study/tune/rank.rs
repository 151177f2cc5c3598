//! How good some settings are for the job that is being tuned.

use std::cmp::Ordering;

use super::{Tuning, shapes::is_offered, space::amount};
use crate::{
    Bytes, Result, Time,
    engine::LEAST_MEMORY_PER_CORE,
    layout::Layout,
    outcome::{CostUnit, Estimate, RiskKind},
    settings::{Key, Settings, keys},
    study::{
        Flaw, Goal, Values,
        subject::{Subject, unless_refused},
    },
};

/// Once it has simulated this many events, about two seconds' worth, the search begins no further round.
pub(super) const EFFORT: u64 = 25_000_000;
/// Setting a run up takes as long as so many.
const EVENTS_TO_SET_UP: u64 = 500;
/// Settings are passed over if they take this many times today's events, as tiny pages or tasks do. A cure may have to
/// go further than a saving, and small jobs may take `FEW_EVENTS` in any case.
const MORE_EVENTS_TO_SAVE: u64 = 5;
const MORE_EVENTS_TO_CURE: u64 = 40;
const FEW_EVENTS: u64 = 50_000;
/// What a changed setting must save, where the goal is a cure or a saving. On a grid or among nodes it only breaks ties.
const CURE_PENALTY: f64 = 1.08;
const SAVING_PENALTY: f64 = 1.005;
const NODE_PENALTY: f64 = 1.01;
const GRID_PENALTY: f64 = 1.004;
/// What a change must save besides if it also acts on queries or memory that the model does not see.
const BOLD_PENALTY: f64 = 1.02;
/// The share of task time in the collector below which a larger heap costs more than it saves.
const EASY_COLLECTION: f64 = 0.05;
/// A container that is rounded up this far may hold the next heap for the same price.
const FREE_ROUNDING: f64 = 1.05;
/// A miss that shrinks by less is no nearer.
const NEARER: f64 = 0.99;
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

    /// Only the figure of safe settings is a cost.
    #[must_use]
    pub fn penalized(self, factor: f64) -> Self {
        if self.flaw().is_none() { self.times(factor) } else { self }
    }

    #[must_use]
    pub fn min(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    /// Whether it is better by enough to go on in the same direction.
    pub fn gains_on(self, other: Self) -> bool {
        self < other && (self.flaw().is_none() || self < other.times(NEARER))
    }

    pub fn order(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

/// How strictly settings are judged. Most are dropped at the first step, and only a round's winner takes the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Depth {
    /// By their likely run.
    Screen,
    /// And by one on more data, and by their range if there is a deadline.
    Glance,
    /// By the whole rule of safety.
    Whole,
}

#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub rank: Rank,
    /// The rank that it would have if it were safe.
    pub priced: Rank,
    /// Whether more memory would only cost more: it is billed, nothing ran short and the collector had an easy time.
    pub is_at_ease: bool,
    /// The overhead that it takes, if it has less than is known to be enough.
    pub overhead: Option<Bytes>,
    /// What it counts towards the search's effort.
    pub events: u64,
    /// Its cost, if nothing but a lack of evidence rules it out.
    pub unproven_cost: Option<f64>,
}

impl Trial {
    fn refused(events: u64) -> Self {
        let rank = Rank::WORST;
        Self { rank, priced: rank, is_at_ease: false, overhead: None, events, unproven_cost: None }
    }

    /// The same settings, with a flaw that shows only under stress. Those with most room are the likeliest to be mended.
    fn fragile(self, flaw: Flaw, container: Bytes) -> Self {
        Self { rank: Rank { standing: Standing::Fragile(flaw), figure: -(container.0 as f64) }, ..self }
    }
}

impl Tuning<'_> {
    /// Ranks a `subject` that has the changes in `conf`, at [`Depth::Screen`].
    pub(super) fn screen(&self, mut subject: Subject, conf: &Values) -> Result<Trial> {
        if !self.is_within_limits(&subject) {
            return Ok(Trial::refused(0));
        }
        // A user's grid gets the figures that a sweep of it would show.
        if self.options.axes.is_empty() {
            subject.what_if.most_events = Some(self.most_events());
            subject.what_if.replicas = subject.what_if.replicas.or(self.today.range.is_large.then_some(1));
        }
        let run = unless_refused(subject.likely())?;
        Ok(run.map_or(Trial::refused(subject.what_if.most_events.unwrap_or(0)), |run| self.weigh(&run, conf)))
    }

    /// Takes settings that were `screened` as safe to [`Depth::Glance`].
    pub(super) fn glance(&self, subject: &Subject, conf: &Values, mut screened: Trial) -> Result<Trial> {
        // The range of times is wide, so a search that knew only the likely one would end at too few executors.
        if self.options.deadline.is_some() {
            screened = unless_refused(subject.estimate())?.map_or(Trial::refused(0), |run| self.weigh(&run, conf));
            if screened.rank.flaw().is_some() {
                return Ok(screened);
            }
        }
        let Some(run) = self.safety.glance(subject)? else { return Ok(Trial::refused(0)) };
        let trial = Trial { events: effort(&run), ..screened };
        Ok(match self.safety.strain_of_probe(&run) {
            Some(flaw) => Trial { overhead: lacking_overhead(&run), ..trial.fragile(flaw, run.layout.container) },
            None => trial,
        })
    }

    /// Ranks a `subject` that has the changes in `conf` by the whole rule of safety.
    pub(super) fn judge(&self, subject: &Subject, conf: &Values) -> Result<Trial> {
        let run = self.is_within_limits(subject).then(|| unless_refused(subject.estimate())).transpose()?;
        let Some(Ok(run)) = run else { return Ok(Trial::refused(0)) };
        let trial = self.weigh(&run, conf);
        if trial.rank.flaw().is_some() {
            return Ok(trial);
        }
        let trial = Trial { events: 2 * trial.events, ..trial };
        Ok(self
            .safety
            .flaw_under_stress(subject, &run)?
            .map_or(trial, |flaw| trial.fragile(flaw, run.layout.container)))
    }

    /// The same for today's settings, whose runs have been made.
    pub(super) fn judge_today(&self) -> Trial {
        let trial = self.weigh(&self.today, &Values::new());
        match self.todays_flaw {
            _ if !self.is_within_limits(&self.subject) => Trial::refused(0),
            Some((flaw, true)) if trial.rank.flaw().is_none() => trial.fragile(flaw, self.today.layout.container),
            _ => trial,
        }
    }

    /// Checked on the layout alone, which costs nothing.
    fn is_within_limits(&self, subject: &Subject) -> bool {
        let conf = subject.conf();
        let Ok(settings) = Settings::resolve(&conf) else { return false };
        Layout::new(&settings).is_ok_and(|layout| {
            layout.allocated() <= self.max_container() && is_offered(self, &conf, &settings, &layout)
        })
    }

    /// What one estimate shows.
    fn weigh(&self, run: &Estimate, conf: &Values) -> Trial {
        let (flaw, totals) = (self.flaw(run), &run.totals);
        let needless_cut = self.needless_cut(run);
        let figure = totals.cost_figure() * self.penalty(conf) * needless_cut;
        let priced = Rank { standing: Standing::Safe, figure };
        let shortages = run.stages.iter().map(|it| it.spills + it.waits + it.evicted_blocks + it.refused_blocks);
        let task_time: f64 = run.stages.iter().map(|stage| stage.task_time.as_secs()).sum();
        Trial {
            rank: flaw.map_or(priced, |flaw| Rank {
                standing: Standing::Flawed(flaw),
                figure: miss(flaw, run, self.time_of(run)),
            }),
            priced,
            is_at_ease: needless_cut == 1.0
                && run.layout.allocated() < run.layout.container.times(FREE_ROUNDING)
                && run.failures.is_empty()
                && shortages.sum::<u64>() == 0
                && totals.gc_time.as_secs() <= EASY_COLLECTION * task_time,
            overhead: flaw.and_then(|_| lacking_overhead(run)),
            events: effort(run),
            unproven_cost: (flaw == Some(Flaw::Unproven) && !self.is_late(run)).then(|| totals.cost_figure()),
        }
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
        let bold = [keys::BROADCAST_THRESHOLD, keys::OFF_HEAP_ENABLED].iter().filter(|key| conf.contains_key(key.name));
        libm::pow(each, conf.len() as f64 + conf.iter().filter_map(reach).sum::<f64>() / 2.0)
            * libm::pow(BOLD_PENALTY, bold.count() as f64)
    }
}

fn effort(run: &Estimate) -> u64 {
    EVENTS_TO_SET_UP + run.range.events * u64::from(run.range.replicas)
}

fn lacking_overhead(run: &Estimate) -> Option<Bytes> {
    let risk = run.risks.iter().find(|risk| risk.kind == RiskKind::Overhead && !risk.shortfall.is_zero())?;
    Some(run.settings.overhead() + risk.shortfall)
}

/// How far a run is from being rid of a flaw.
fn miss(flaw: Flaw, run: &Estimate, time: Time) -> f64 {
    match flaw {
        Flaw::TooSlow => time.as_secs(),
        Flaw::Unproven => run.risks.iter().map(|risk| risk.shortfall.0 as f64).sum(),
        Flaw::HeapNearlyFull => run.totals.peak_heap_bytes.0 as f64 / run.layout.max_memory.0 as f64,
        Flaw::Spills => run.range.memory_bytes_spilled.max.0 as f64,
        Flaw::LosesTasks => run.range.failed_tasks.max as f64,
        Flaw::Fails | Flaw::Refused => -(run.layout.container.0 as f64),
    }
}
