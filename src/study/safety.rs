//! The one rule of what is safe to advise. Sweeps, the tuner and fleets all judge by it.

use rayon::prelude::*;
use serde::Serialize;

use super::{
    in_order,
    subject::{Subject, unless_refused},
};
use crate::{
    Bytes, Result, fitted,
    outcome::{Estimate, FailureKind, Risk, RiskKind},
    settings::{Origin, keys},
};

/// Advice must hold on this much more data.
pub const MARGIN: f64 = 0.2;
/// It must hold with this share of its heap too, so that it does not stand at the edge of a step.
const SMALLER_HEAP: f64 = 0.95;
/// And with AQE's two bounds for a skewed partition this many times as high.
const SKEW_MARGIN: f64 = 2.0;
/// Live data may fill this much of the heap. Beyond it collectors thrash, and a small error of the model is fatal.
const FULLEST_HEAP: f64 = 0.9;
/// The highest `spark.memory.fraction` that is advised even with evidence: a log bounds the heap of one run only.
pub(super) const HIGHEST_FRACTION: f64 = 0.8;
/// The highest without a real run: Spark's default.
const DEFAULT_FRACTION: f64 = 0.6;

/// What settings are sought for. Each goal rules out failures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    /// The smallest change under which nothing spills
    NoSpill,
    /// The smallest change under which no task fails
    NoFailure,
    /// The least cost; spills are allowed where they are cheaper than memory
    #[default]
    Cost,
}

/// Why settings are not safe, from the mildest cause to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    /// The run takes longer than the user allows.
    TooSlow,
    /// They leave memory that the model cannot see less room than is known to be enough.
    Unproven,
    /// Live data nearly fills the heap.
    HeapNearlyFull,
    /// A task spills, and the goal is that none does.
    Spills,
    /// The job ends, but only after tasks fail.
    LosesTasks,
    /// The job fails in some replica.
    Fails,
    /// Spark would not start with them, or they pass a limit.
    Refused,
}

impl Flaw {
    /// What a job with this flaw does, to follow "it".
    pub fn phrase(self) -> &'static str {
        match self {
            Self::TooSlow => "takes too long",
            Self::Unproven => "may run out of memory",
            Self::HeapNearlyFull => "nearly fills the heap",
            Self::Spills => "spills",
            Self::LosesTasks => "has failed tasks",
            Self::Fails => "fails",
            Self::Refused => "would not start",
        }
    }
}

/// The rule, with what it needs to know of today's run.
#[derive(Clone, Debug)]
pub(super) struct Safety {
    pub goal: Goal,
    pub margin: f64,
    /// Waives [`Flaw::Unproven`], but for room that a real run died in.
    pub allow_risks: bool,
    /// Today's risks that no amount of room settles. They are told, and stand in no advice's way.
    open_risks: Vec<RiskKind>,
    /// What today's settings leave unproven only with the margin's data. Advice may leave as much.
    tolerated: Vec<Risk>,
    highest_fraction: f64,
    /// The scenario takes executors away, so tasks fail under any settings.
    loses_executors: bool,
}

impl Safety {
    pub fn new(subject: &Subject, today: Option<&Estimate>, goal: Goal, margin: f64) -> Result<Self> {
        let file = &subject.scenario.file;
        let risks = today.map_or(&[][..], |today| &today.risks);
        let is_short = |kind| risks.iter().any(|risk| risk.kind == kind && !risk.shortfall.is_zero());
        let with_margin = today.map(|_| glance(subject, margin)).transpose()?.flatten();
        let tolerated = with_margin.into_iter().flat_map(|run| run.risks).filter(|risk| !is_short(risk.kind));
        let highest = if file.observed.is_some() { HIGHEST_FRACTION } else { DEFAULT_FRACTION };
        Ok(Self {
            goal,
            margin,
            allow_risks: false,
            open_risks: risks.iter().map(|risk| risk.kind).collect(),
            tolerated: tolerated.collect(),
            highest_fraction: today.map_or(1.0, |today| today.settings.memory_fraction.max(highest)),
            loses_executors: !file.cluster.losses.is_empty(),
        })
    }

    /// Where today's settings leave no more at risk than the job's `own`, within the tolerance, that tolerance is not
    /// granted a second time.
    pub fn hold_to(&mut self, own: &Self) {
        for risk in self.tolerated.iter_mut().filter(|risk| !own.is_worse_than_today(risk)) {
            risk.shortfall = risk.shortfall.min(own.tolerated_shortfall(risk.kind));
        }
    }

    /// What a user would see go wrong in this run.
    pub fn breach(&self, run: &Estimate) -> Option<Flaw> {
        let imposed = |kind| matches!(kind, FailureKind::ExecutorRemoved | FailureKind::FetchFailed);
        let loses_tasks = run.failures.iter().any(|failure| !(self.loses_executors && imposed(failure.kind)))
            || !self.loses_executors && run.range.failed_tasks.max > 0;
        let spills = self.goal == Goal::NoSpill && !run.range.memory_bytes_spilled.max.is_zero();
        let flaws =
            [(run.range.failed_replicas > 0, Flaw::Fails), (loses_tasks, Flaw::LosesTasks), (spills, Flaw::Spills)];
        flaws.into_iter().find_map(|(found, flaw)| found.then_some(flaw))
    }

    /// A breach, or a heap so full that one is near.
    fn strain(&self, run: &Estimate) -> Option<Flaw> {
        let nearly_full = run.totals.peak_heap_bytes > run.layout.max_memory.times(FULLEST_HEAP);
        self.breach(run).or(nearly_full.then_some(Flaw::HeapNearlyFull))
    }

    /// All that one run shows against its settings.
    pub fn flaw(&self, run: &Estimate) -> Option<Flaw> {
        let is_new = |risk: &Risk| !risk.shortfall.is_zero() || !self.open_risks.contains(&risk.kind);
        let at_risk = run.risks.iter().any(|risk| is_new(risk) && (risk.died || !self.allow_risks));
        let overfilled = run.settings.legacy.is_none() && run.settings.memory_fraction > self.highest_fraction;
        self.strain(run).or((at_risk || overfilled && !self.allow_risks).then_some(Flaw::Unproven))
    }

    /// The first flaw that shows when settings that passed in `run` meet more data, other races, a missed
    /// split or less heap.
    pub fn flaw_under_stress(&self, subject: &Subject, run: &Estimate) -> Result<Option<Flaw>> {
        // Spills come and go as data grows, so the middle of the margin is tried as well as its end.
        let mut halfway = subject.grown(1.0 + self.margin / 2.0);
        halfway.what_if.seed = halfway.what_if.seed.wrapping_add(1);
        let probes: Vec<_> =
            [subject.grown(1.0 + self.margin), halfway].into_iter().chain(slower_to_split(subject, run)).collect();
        let strain = |probe: &Subject| {
            Ok(unless_refused(probe.likely())?.map_or(Some(Flaw::Refused), |run| self.strain_of_probe(&run)))
        };
        let mut smaller = subject.clone();
        let heap = Bytes::mib(run.layout.heap.times(SMALLER_HEAP).whole_mib());
        smaller.what_if.conf.set(run.settings.process.keys().memory.name, heap.spark_spelling(), Origin::Search);
        let (strains, smaller) = rayon::join(|| in_order(probes.par_iter().map(strain)), || smaller.likely());
        // Spark's least heap is a known bound and no cliff.
        let breach = unless_refused(smaller)?.ok().and_then(|run| self.breach(&run));
        Ok(strains?.into_iter().flatten().next().or(breach))
    }

    /// A cheap part of the stress test, unless it is refused: most settings that break on more data do so in the first
    /// replica.
    pub fn glance(&self, subject: &Subject) -> Result<Option<Estimate>> {
        glance(subject, self.margin)
    }

    /// What a run under stress shows.
    pub fn strain_of_probe(&self, run: &Estimate) -> Option<Flaw> {
        let at_risk = !self.allow_risks && run.risks.iter().any(|risk| !risk.died && self.is_worse_than_today(risk));
        self.strain(run).or(at_risk.then_some(Flaw::Unproven))
    }

    fn tolerated_shortfall(&self, kind: RiskKind) -> Bytes {
        self.tolerated.iter().find(|known| known.kind == kind).map_or(Bytes::ZERO, |known| known.shortfall)
    }

    fn is_worse_than_today(&self, risk: &Risk) -> bool {
        let tolerance = risk.room.unwrap_or_default().times(1.0 - fitted::ROOM_TOLERANCE);
        risk.shortfall > self.tolerated_shortfall(risk.kind) + tolerance
    }
}

fn glance(subject: &Subject, margin: f64) -> Result<Option<Estimate>> {
    let mut grown = subject.grown(1.0 + margin);
    grown.what_if.replicas = Some(1);
    Ok(unless_refused(grown.likely())?.ok())
}

/// AQE judges skew by compressed sizes, and one key's rows compress better than the mean, which is all that the
/// model knows. So a split that only just comes about cannot be relied on.
fn slower_to_split(subject: &Subject, run: &Estimate) -> Option<Subject> {
    let (adaptive, data) = (run.settings.adaptive, &subject.scenario.application.data);
    let may_split = adaptive.enabled && adaptive.skew_join && data.iter().any(|data| !data.key_law.heavy.is_empty());
    let mut probe = may_split.then(|| subject.clone())?;
    let threshold = adaptive.skew_threshold.times(SKEW_MARGIN).spark_spelling();
    probe.what_if.conf.set(keys::ADAPTIVE_SKEW_THRESHOLD.name, threshold, Origin::Search);
    probe.what_if.conf.set(
        keys::ADAPTIVE_SKEW_FACTOR.name,
        (adaptive.skew_factor * SKEW_MARGIN).to_string(),
        Origin::Search,
    );
    Some(probe)
}
