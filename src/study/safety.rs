//! The one rule of what is safe to advise. Sweeps, the tuner and fleets all judge by it.

use serde::Serialize;

use super::subject::{Subject, unless_refused};
use crate::{
    Bytes, Result,
    outcome::{Estimate, FailureKind, Risk},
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

/// What settings are sought for. Each goal rules out failures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, clap::ValueEnum)]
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
    /// They leave less unmanaged heap or overhead than the evidence supports.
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
            Self::Unproven => "leaves unproven room",
            Self::HeapNearlyFull => "nearly fills the heap",
            Self::Spills => "spills",
            Self::LosesTasks => "loses tasks",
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
    /// Waives [`Flaw::Unproven`].
    pub allow_risks: bool,
    todays_risks: Vec<Risk>,
    /// Today's fraction, and the heap that it leaves unmanaged.
    todays_split: Option<(f64, Bytes)>,
    /// The least heap that Spark's pools left in a real run that came to no harm, and the tasks that shared it.
    proven_room: Option<(Bytes, u32)>,
    has_heap_evidence: bool,
    /// The scenario takes executors away, so tasks fail under any settings.
    loses_executors: bool,
}

impl Safety {
    pub fn new(subject: &Subject, today: Option<&Estimate>, goal: Goal) -> Self {
        let scenario = &subject.scenario;
        Self {
            goal,
            margin: MARGIN,
            allow_risks: false,
            todays_risks: today.map(|today| today.risks.clone()).unwrap_or_default(),
            todays_split: today.map(|today| (today.settings.memory_fraction, unmanaged(today))),
            proven_room: today.and_then(|today| proven_room(subject, today)),
            has_heap_evidence: scenario.stages().flatten().any(|stage| stage.evidence.is_some()),
            loses_executors: !scenario.file.cluster.losses.is_empty(),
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
        let unproven = run.risks.iter().any(|risk| self.is_new(risk)) || unmanaged(run) < self.least_unmanaged(run);
        self.strain(run).or((unproven && !self.allow_risks).then_some(Flaw::Unproven))
    }

    /// The first flaw that shows when settings that passed in `run` meet more data, other races, a missed
    /// split or less heap.
    pub fn flaw_under_stress(&self, subject: &Subject, run: &Estimate) -> Result<Option<Flaw>> {
        // Spills come and go as data grows, so the middle of the margin is tried as well as its end.
        let mut halfway = subject.grown(1.0 + self.margin / 2.0);
        halfway.what_if.seed = halfway.what_if.seed.wrapping_add(1);
        for probe in [subject.grown(1.0 + self.margin), halfway].into_iter().chain(slower_to_split(subject, run)) {
            if let Some(flaw) = self.strain_on(&probe)? {
                return Ok(Some(flaw));
            }
        }
        let mut smaller = subject.clone();
        let heap = Bytes::mib(run.layout.heap.times(SMALLER_HEAP).whole_mib());
        smaller.what_if.conf.set(run.settings.process.keys().memory.name, heap.spark_spelling(), Origin::Search);
        // Spark's least heap is a known bound and no cliff.
        Ok(unless_refused(smaller.estimate())?.ok().and_then(|run| self.breach(&run)))
    }

    /// A cheap part of the stress test: most settings that break on more data do so in the first replica.
    pub fn flaw_at_a_glance(&self, subject: &Subject) -> Result<Option<Flaw>> {
        let mut probe = subject.grown(1.0 + self.margin);
        probe.what_if.replicas = Some(1);
        self.strain_on(&probe)
    }

    fn strain_on(&self, probe: &Subject) -> Result<Option<Flaw>> {
        Ok(unless_refused(probe.estimate())?.map_or(Some(Flaw::Refused), |run| self.strain(&run)))
    }

    fn is_new(&self, risk: &Risk) -> bool {
        let shortfall = |risk: &Risk| risk.proven.saturating_sub(risk.room);
        !self.todays_risks.iter().any(|known| known.kind == risk.kind && shortfall(known) >= shortfall(risk))
    }

    /// What Spark's default fraction leaves of this heap, or less with evidence. A higher fraction that the
    /// user has chosen may stay, as long as the heap does not shrink.
    fn least_unmanaged(&self, run: &Estimate) -> Bytes {
        if run.settings.legacy.is_some() {
            return Bytes::ZERO;
        }
        let default = keys::MEMORY_FRACTION.default_in(run.settings.version).and_then(|text| text.parse().ok());
        let fraction = default.filter(|_| !self.has_heap_evidence).unwrap_or(HIGHEST_FRACTION);
        let usable = run.layout.max_memory.saturating_sub(run.settings.reserved_memory);
        let leaves = |fraction| run.layout.max_memory - usable.times(fraction);
        let as_today = self.todays_split.map_or(Bytes::MAX, |(fraction, unmanaged)| leaves(fraction).max(unmanaged));
        let proven = self.proven_room.map_or(Bytes::MAX, |(room, slots)| {
            room.times((f64::from(run.layout.slots) / f64::from(slots)).max(1.0)).max(leaves(HIGHEST_FRACTION))
        });
        leaves(fraction).min(as_today).min(proven)
    }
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

fn proven_room(subject: &Subject, today: &Estimate) -> Option<(Bytes, u32)> {
    let real = subject.scenario.file.observed.as_ref()?;
    let is_replay = !subject.what_if.changes(&subject.scenario);
    let is_proof = is_replay && !real.failed && !real.lower_bound && real.memory_failures.0 == 0;
    let room = today.stages.iter().filter_map(|stage| stage.least_heap_room).min().filter(|_| is_proof)?;
    Some((room.max(unmanaged(today)), today.layout.slots))
}

fn unmanaged(run: &Estimate) -> Bytes {
    run.layout.max_memory.saturating_sub(run.layout.unified)
}
