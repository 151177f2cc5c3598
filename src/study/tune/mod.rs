//! The tuner: the smallest safe change that meets a goal.

mod advice;
mod headroom;
mod knobs;
mod ladder;
mod levers;
mod nodes;
mod notes;
#[cfg(feature = "io")]
mod price_list;
mod rank;
mod reasons;
mod search;
mod shapes;
mod space;
mod summary;

pub use advice::{Advice, Change, Finding, Headroom, JobChange, NodeChoice, Remedy, Salt};
pub(super) use knobs::TUNED;
#[cfg(feature = "io")]
pub use price_list::read_nodes;

use super::{
    Axis, Flaw, Goal, MARGIN, Progress, Run, Values,
    axis::unknown_setting,
    safety::Safety,
    subject::{Subject, unless_refused},
};
use crate::{
    Bytes, Error, Result, Time,
    diagnosis::Diagnosis,
    engine::{self, WhatIf},
    outcome::{Estimate, Fidelity, Risk},
    scenario::{Scenario, format::Node},
    settings::{Conf, Key, keys},
};
use search::{Found, Search};
use space::Space;

/// Without a stated limit, containers stay below this or today's size. Few nodes hold larger ones.
const LARGEST_CONTAINER: Bytes = Bytes::gib(64);
/// Without a deadline, a saving may make the job this much slower. Cores are paid for while memory is saved.
const SLOWDOWN: f64 = 1.25;
/// The same where the user keeps cores and executors, and so asks only how low memory can go.
const SLOWDOWN_ON_KEPT_CORES: f64 = 2.0;

/// What to seek, and within which limits.
#[derive(Clone, Debug)]
pub struct TuneOptions {
    /// What to seek.
    pub goal: Goal,
    /// If there are any, only these settings are tried, in every combination.
    pub axes: Vec<Axis>,
    /// Settings to leave alone.
    pub keep: Vec<String>,
    /// The most memory for one executor, after YARN's rounding.
    pub max_container: Option<Bytes>,
    /// The longest that the job may take.
    pub deadline: Option<Time>,
    /// The share of further data that advice must hold on.
    pub margin: f64,
    /// Types of node to choose from.
    pub nodes: Vec<Node>,
    /// Allows less room than is known to be enough for the memory that the model cannot see.
    pub allow_risks: bool,
    /// Advises even if the replay does not match the real run, or that run failed for another cause.
    pub force: bool,
}

impl Default for TuneOptions {
    fn default() -> Self {
        Self {
            goal: Goal::default(),
            axes: Vec::new(),
            keep: Vec::new(),
            max_container: None,
            deadline: None,
            margin: MARGIN,
            nodes: Vec::new(),
            allow_risks: false,
            force: false,
        }
    }
}

impl TuneOptions {
    /// Refuses options that no job could be tuned with.
    pub fn check(&self) -> Result<()> {
        if let Some(name) = self.keep.iter().find(|name| Key::named(name).is_none()) {
            return Err(unknown_setting("cannot keep", name));
        }
        Axis::grid_size(&self.axes)?;
        if let Some(axis) = self.axes.iter().find(|axis| !axis.is_setting()) {
            let help = "use --scale or --set for one value, or `simulate sweep` for many".to_owned();
            return Err(Error::input(format!("tune varies only settings, and {} is not one", axis.key)).help(help));
        }
        if let Some(axis) = self.axes.iter().find(|axis| Key::named(&axis.key).is_some_and(|key| self.keeps(key))) {
            return Err(Error::input(format!("{} is both varied and kept", axis.key)));
        }
        if !self.axes.is_empty() && !self.nodes.is_empty() {
            return Err(Error::input("a price list and --vary cannot be used together: the nodes size the executors"));
        }
        if !(0.0..=10.0).contains(&self.margin) {
            return Err(Error::input("the margin must be from 0% to 1000%"));
        }
        Ok(())
    }

    fn keeps(&self, key: &Key) -> bool {
        self.keep.iter().any(|name| Key::named(name) == Some(key))
    }
}

/// Searches for the settings to advise, and calls `progress` after each one that it tries.
pub fn tune(scenario: &Scenario, what_if: &WhatIf, options: &TuneOptions, progress: Progress<'_>) -> Result<Advice> {
    options.check()?;
    let (today, recording) = engine::record_troubles(scenario, what_if)?;
    let (before, diagnosis) = (Run::from(&today), Diagnosis::of(&today, &recording));
    drop(recording);
    // What a job needs that died is too little known to save on it.
    let is_cure = options.goal == Goal::Cost && before.risks.iter().any(|risk| risk.died);
    let sought = TuneOptions { goal: if is_cure { Goal::NoFailure } else { options.goal }, ..options.clone() };
    let tuning = Tuning::new(Subject::new(scenario, what_if), today, &sought, progress)?;
    let fidelity = tuning.fidelity()?;
    let mut advice = Advice {
        name: scenario.name.clone(),
        platform: tuning.today.settings.platform,
        goal: options.goal,
        finding: Finding::AlreadyRight,
        summary: String::new(),
        conf: Values::new(),
        changes: Vec::new(),
        after: before.clone(),
        before,
        is_what_if: what_if.changes(scenario),
        headroom_before: None,
        headroom: None,
        diagnosis,
        remedies: Vec::new(),
        salt: None,
        nodes: Vec::new(),
        notes: notes::caveats(&tuning, fidelity.as_ref()),
        tried: 0,
    };
    match summary::objection(&tuning, fidelity.as_ref()) {
        Some((finding, summary)) if !options.force => return Ok(Advice { finding, summary, ..advice }),
        Some((_, summary)) => advice.notes.insert(0, summary),
        None => {}
    }
    let search = || if options.nodes.is_empty() { tuning.search() } else { nodes::choose(&tuning, &mut advice.nodes) };
    let (found, headroom) = rayon::join(search, || tuning.headroom(&tuning.subject));
    let (found, headroom) = (shapes::with_exact_sizes(&tuning, found?), headroom?);
    tuning.conclude(&found, Advice { tried: found.tried, headroom_before: headroom, headroom, ..advice })
}

/// One job to tune, with what every step needs to know of it.
struct Tuning<'a> {
    subject: Subject,
    today: Estimate,
    /// The run under the job's own settings, if today's are others.
    own: Option<Estimate>,
    /// Why today's settings are not safe, and whether that shows only under stress.
    todays_flaw: Option<(Flaw, bool)>,
    options: &'a TuneOptions,
    safety: Safety,
    progress: Progress<'a>,
}

impl<'a> Tuning<'a> {
    fn new(subject: Subject, today: Estimate, options: &'a TuneOptions, progress: Progress<'a>) -> Result<Self> {
        let mut safety = Safety::new(&subject, Some(&today), options.goal, options.margin)?;
        safety.allow_risks = options.allow_risks;
        let todays_flaw = match safety.flaw(&today) {
            Some(flaw) => Some((flaw, false)),
            None => safety.flaw_under_stress(&subject, &today)?.map(|flaw| (flaw, true)),
        };
        let unset = Subject::new(&subject.scenario, &WhatIf { conf: Conf::new(), ..subject.what_if.clone() });
        let is_set = options.goal == Goal::Cost && !subject.what_if.conf.is_empty();
        let own = is_set.then(|| unless_refused(unset.likely())).transpose()?.and_then(Result::ok);
        if own.is_some() {
            safety.hold_to(&Safety::new(&unset, own.as_ref(), options.goal, options.margin)?);
        }
        Ok(Self { subject, today, own, todays_flaw, options, safety, progress })
    }

    /// How far a saving may cut what is `now`. It is reckoned from the job's own settings, unless today's are past
    /// that, so that advice which is tuned again has no further to go.
    fn floor<T: Ord>(&self, below: impl Fn(&Estimate) -> T, now: T) -> T {
        let of_own = self.own.as_ref().map(&below).filter(|floor| *floor <= now);
        of_own.into_iter().fold(below(&self.today), T::max)
    }

    fn max_container(&self) -> Bytes {
        let is_open = self.options.axes.is_empty() && self.today.settings.worker.is_none();
        let unstated = if is_open { LARGEST_CONTAINER } else { Bytes::MAX };
        self.options.max_container.unwrap_or(unstated.max(self.today.layout.allocated()))
    }

    fn deadline(&self) -> Option<Time> {
        let choosing_nodes = !self.options.nodes.is_empty() && self.today.range.failed_replicas == 0;
        let saving = self.options.goal == Goal::Cost && self.todays_flaw.is_none() && self.options.axes.is_empty();
        let kept = self.options.keeps(keys::EXECUTOR_CORES) && shapes::keeps_count(self);
        let slowdown = if kept { SLOWDOWN_ON_KEPT_CORES } else { SLOWDOWN };
        let slowest = |run: &Estimate| run.totals.duration.times(slowdown);
        // As for a floor: the time that advice has added counts against the next.
        let of_own = self.own.as_ref().filter(|own| own.range.failed_replicas == 0).map(slowest);
        let of_own = of_own.filter(|limit| *limit >= self.today.totals.duration);
        let usual = of_own.into_iter().fold(slowest(&self.today), Time::min);
        self.options.deadline.or((saving || choosing_nodes).then_some(usual))
    }

    /// What one run shows against its settings, the deadline included.
    fn flaw(&self, run: &Estimate) -> Option<Flaw> {
        self.safety.flaw(run).or(self.is_late(run).then_some(Flaw::TooSlow))
    }

    /// A stated deadline must hold over the whole range. A slowdown is of one likely time against another.
    fn time_of(&self, run: &Estimate) -> Time {
        if self.options.deadline.is_some() { run.range.duration.max } else { run.totals.duration }
    }

    fn is_late(&self, run: &Estimate) -> bool {
        self.deadline().is_some_and(|deadline| self.time_of(run) > deadline)
    }

    /// The replay is judged under the real run's own settings, whatever else the user asks.
    fn fidelity(&self) -> Result<Option<Fidelity>> {
        let scenario = &self.subject.scenario;
        if scenario.file.observed.is_none() || !scenario.edits().is_empty() {
            return Ok(None);
        }
        if !self.subject.what_if.changes(scenario) && self.subject.what_if.seed == 0 {
            return Ok(Fidelity::of(scenario, &self.today));
        }
        let replay = unless_refused(Subject::new(scenario, &WhatIf::default()).estimate())?;
        Ok(replay.ok().and_then(|replay| Fidelity::of(scenario, &replay)))
    }

    fn search(&self) -> Result<Found> {
        if self.options.axes.is_empty() {
            let search = Search::new(self, self.subject.clone(), Space::of_settings(self));
            let today = search.today();
            let needs_no_cure = self.options.goal != Goal::Cost && today.rank.flaw().is_none();
            let best = if needs_no_cure { today } else { search.unless_needless(search.descend(search.starts()?)?) };
            Ok(search.finish(best))
        } else {
            let search = Search::new(self, self.subject.clone(), Space::of_axes(self));
            Ok(search.finish(search.exhaust()?))
        }
    }

    /// None is claimed for a job of which the log shows only a part.
    fn headroom(&self, subject: &Subject) -> Result<Option<Headroom>> {
        let is_whole = !self.today.risks.iter().any(Risk::hides_work);
        is_whole.then(|| headroom::of(subject, &self.safety, self.today.range.is_large)).transpose()
    }

    fn conclude(&self, found: &Found, mut advice: Advice) -> Result<Advice> {
        let mut with_margin = Vec::new();
        if found.flaw.is_some() {
            advice.finding = Finding::NoSettingHelps;
        } else {
            let subject = found.base.with(&found.conf)?;
            let after = subject.estimate()?;
            if !found.conf.is_empty() || !advice.nodes.is_empty() {
                let (changes, headroom) =
                    rayon::join(|| reasons::changes(self, found, &after), || self.headroom(&subject));
                advice.finding = Finding::Change;
                advice.changes = changes?;
                advice.headroom = headroom?;
                advice.conf = advice.changes.iter().map(|change| (change.key.clone(), change.to.clone())).collect();
                advice.after = Run::from(&after);
            }
            with_margin = subject.grown(1.0 + self.options.margin).likely()?.risks;
            advice.notes.extend(notes::remarks(self, found, &advice, &after, &with_margin)?);
        }
        advice.remedies = levers::rank(self, &advice)?;
        advice.salt = levers::salt(&advice.remedies);
        advice.summary = summary::of(self, found, &advice, &with_margin)?;
        Ok(advice)
    }
}
