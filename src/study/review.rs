//! All that a report says of one job.

use rayon::prelude::*;

use super::{
    Advice, Axis, Detail, Finding, Forecast, Progress, Run, Sweep, TuneOptions, in_order,
    subject::{SCALE, Subject, unless_refused},
    sweep, tune,
};
use crate::{
    Bytes, Result,
    engine::WhatIf,
    layout::{self, Explanation},
    scenario::Scenario,
    settings::Settings,
};

/// Heaps to try, as multiples of the one that was asked about.
const HEAPS: [f64; 7] = [0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0];
const SCALES: [f64; 7] = [0.5, 1.0, 1.25, 1.5, 2.0, 3.0, 4.0];

/// The settings that a report sets side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// Those of the real run or the scenario's file, whatever else was asked.
    Today,
    /// Those with the user's flags.
    WhatIf,
    /// Those with the advice on top.
    Advised,
}

impl Case {
    /// The case that a study starts from.
    pub fn baseline(is_what_if: bool) -> Self {
        if is_what_if { Self::WhatIf } else { Self::Today }
    }

    /// Its name in tables and charts.
    pub fn name(self) -> &'static str {
        match self {
            Self::Today => "today",
            Self::WhatIf => "what-if",
            Self::Advised => "advised",
        }
    }

    /// Its settings, in a sentence or a legend.
    pub fn settings(self) -> &'static str {
        match self {
            Self::Today => "today's settings",
            Self::WhatIf => "the what-if's settings",
            Self::Advised => "the advised settings",
        }
    }
}

/// One job from every side.
#[derive(Clone, Debug)]
pub struct Review {
    /// The job as it was asked about.
    pub forecast: Forecast,
    /// Where its executors' memory goes.
    pub layout: Explanation,
    /// What to change.
    pub advice: Advice,
    /// The memory manager's two fractions against each other.
    pub fractions: Sweep,
    /// The same heaps under each case, among them each case's own.
    pub heaps: Vec<(Case, Sweep)>,
    /// The same multiples of today's data under each case.
    pub growth: Vec<(Case, Sweep)>,
}

impl Review {
    /// The run of each case, from today's to the advised one. Today's is missing if Spark would refuse its settings.
    pub fn runs(&self) -> Vec<(Case, &Run)> {
        let advice = &self.advice;
        let today = self.heaps.iter().find(|(case, _)| *case == Case::Today && advice.is_what_if);
        let today = today.and_then(|(case, sweep)| Some((*case, sweep.today.as_ref()?)));
        let advised = (advice.finding == Finding::Change).then_some((Case::Advised, &advice.after));
        today.into_iter().chain([(Case::baseline(advice.is_what_if), &advice.before)]).chain(advised).collect()
    }
}

/// Simulates, tunes and sweeps one job, and calls `progress` after each trial.
pub fn review(scenario: &Scenario, what_if: &WhatIf, options: &TuneOptions, progress: Progress<'_>) -> Result<Review> {
    let asked = Subject::new(scenario, what_if);
    let as_asked = || {
        let forecast = Forecast::new(scenario.clone(), what_if.clone(), Detail::Recorded(None))?;
        Ok::<_, crate::Error>((forecast, points(&asked, &Axis::few_fractions(scenario, what_if)?, progress)?))
    };
    let (advice, as_asked) = rayon::join(|| tune(scenario, what_if, options, progress), as_asked);
    let ((forecast, fractions), advice) = (as_asked?, advice?);
    let cases = cases(&asked, &advice, options)?;
    let (heaps, growth) =
        rayon::join(|| heaps(&cases, &forecast.estimate.settings, progress), || growth(&cases, progress));
    Ok(Review { layout: layout::explain(&asked.conf())?, forecast, advice, fractions, heaps: heaps?, growth: growth? })
}

fn cases(asked: &Subject, advice: &Advice, options: &TuneOptions) -> Result<Vec<(Case, Subject)>> {
    let mut cases = vec![(Case::baseline(advice.is_what_if), asked.clone())];
    if advice.is_what_if {
        let unchanged = WhatIf { conf: Default::default(), scale: Default::default(), ..asked.what_if.clone() };
        let today = Subject::new(&asked.scenario.unedited()?, &unchanged);
        cases.splice(..0, unless_refused(today.layout())?.ok().map(|_| (Case::Today, today)));
    }
    if advice.finding == Finding::Change {
        let mut advised = asked.with(&advice.conf)?;
        if let Some(choice) = advice.nodes.first() {
            advised.what_if.node = options.nodes.iter().find(|node| node.name.as_ref() == Some(&choice.name)).cloned();
        }
        cases.push((Case::Advised, advised));
    }
    Ok(cases)
}

fn heaps(cases: &[(Case, Subject)], asked: &Settings, progress: Progress<'_>) -> Result<Vec<(Case, Sweep)>> {
    let key = asked.process.keys().memory.name;
    let own = cases.iter().map(|(_, subject)| Ok(Settings::resolve(&subject.conf())?.executor_memory));
    let own = own.collect::<Result<Vec<_>>>()?;
    let around = HEAPS.iter().map(|times| Bytes::mib(asked.executor_memory.times(*times).whole_mib()));
    let mut heaps: Vec<_> = around.filter(|heap| *heap >= asked.smallest_heap()).chain(own.clone()).collect();
    heaps.sort_unstable();
    let axes = [Axis::new(key, &heaps.into_iter().map(Bytes::spark_spelling).collect::<Vec<_>>().join(","))?];
    let mut sweeps: Vec<(Case, Sweep)> = Vec::new();
    for (index, (case, subject)) in cases.iter().enumerate() {
        let mut sweep = match sweeps.last() {
            Some((_, last)) if differ_only_in(key, &cases[index - 1].1, subject) => last.clone(),
            _ => points(subject, &axes, progress)?,
        };
        sweep.axes[0].today = Some(own[index].spark_spelling());
        sweeps.push((*case, sweep));
    }
    Ok(sweeps)
}

fn differ_only_in(key: &str, a: &Subject, b: &Subject) -> bool {
    let (first, second) = (&a.what_if, &b.what_if);
    let mut others = first.conf.iter().chain(second.conf.iter()).filter(|(name, _)| *name != key);
    others.all(|(name, _)| first.conf.get(name) == second.conf.get(name))
        && (&first.scale, &first.node, a.scenario.edits()) == (&second.scale, &second.node, b.scenario.edits())
}

/// A scale of 1 is the real run's data in every case, and a what-if's own scale is a point among the others.
fn growth(cases: &[(Case, Subject)], progress: Progress<'_>) -> Result<Vec<(Case, Sweep)>> {
    let mut scales: Vec<_> = SCALES.into_iter().chain(cases.iter().map(|(_, it)| it.what_if.scale.all)).collect();
    scales.sort_by(f64::total_cmp);
    let axes = [Axis::new(SCALE, &scales.iter().map(f64::to_string).collect::<Vec<_>>().join(","))?];
    in_order(cases.par_iter().map(|(case, subject)| {
        let mut subject = subject.clone();
        let own = std::mem::replace(&mut subject.what_if.scale.all, 1.0);
        let mut sweep = points(&subject, &axes, progress)?;
        sweep.axes[0].today = Some(own.to_string());
        Ok((*case, sweep))
    }))
}

/// A report has one piece of advice, the tuner's, so its sweeps seek no best point of their own.
fn points(subject: &Subject, axes: &[Axis], progress: Progress<'_>) -> Result<Sweep> {
    sweep::points(&subject.scenario, &WhatIf { likely_only: true, ..subject.what_if.clone() }, axes, progress)
}
