//! Many logs at once: advice for each run, one size for each job, and what growth will bring.

mod capacity;
mod group;

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
};

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

pub use capacity::Month;
pub use group::FleetJob;

use super::{Advice, Finding, Headroom, Run, TuneOptions, Values, tune};
use crate::{
    Bytes, Error, Result, Time,
    engine::WhatIf,
    history, infer,
    location::Input,
    outcome::{CostUnit, Risk, Verdict},
    scenario::Scenario,
};

/// What a fleet of logs comes to.
#[derive(Clone, Debug, Serialize)]
pub struct Fleet {
    /// Its jobs, from the greatest saving down.
    pub jobs: Vec<FleetJob>,
    /// What the recurring jobs will take in each of the next twelve months; empty if no job recurs.
    pub capacity: Vec<Month>,
    /// A row for each log, in the order given.
    pub runs: Vec<FleetRun>,
}

/// One log's row. Its size does not depend on the log's.
#[derive(Clone, Debug, Serialize)]
pub struct FleetRun {
    /// Its path.
    pub log: String,
    /// Why it could not be tuned.
    pub error: Option<String>,
    /// Otherwise, what came of it.
    #[serde(flatten)]
    pub tuned: Option<Tuned>,
}

/// The gist of one run's [`Advice`].
#[derive(Clone, Debug, Serialize)]
pub struct Tuned {
    /// The application's name without its dates and numbers, which the runs of one job share.
    pub job: String,
    /// The cluster manager's id for it.
    pub application_id: Option<String>,
    /// When it ran.
    pub started: Option<Timestamp>,
    /// The uncompressed bytes of all its datasets, read or made.
    pub data_bytes: Bytes,
    /// The kind of answer.
    pub finding: Finding,
    /// The answer in a sentence or two.
    pub summary: String,
    /// The settings to change.
    pub conf: Values,
    /// The advised type of node, given a price list.
    pub node: Option<String>,
    /// Under its own settings.
    pub before: Usage,
    /// Under the advice.
    pub after: Usage,
    /// What `cost` and `saved_cost` count.
    pub cost_unit: CostUnit,
    /// Whether money is counted at the default prices.
    #[serde(skip)]
    pub in_dollars: bool,
    /// Negative where the advice costs more; zero if the run failed or its log shows only a part of it.
    pub saved_cost: f64,
    /// The same in memory alone.
    pub saved_gib_hours: f64,
    /// How far its data can grow under its own settings.
    pub headroom_before: Option<Headroom>,
    /// How far under the advice.
    pub headroom: Option<Headroom>,
    /// What the model cannot rule out under the advice.
    pub risks: Vec<Risk>,
    /// What else the reader must know, a sentence each.
    pub notes: Vec<String>,
}

/// The figures of a run that a fleet adds up.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Usage {
    /// How it ends.
    pub outcome: Verdict,
    /// Spark's Memory Bytes Spilled.
    pub memory_bytes_spilled: Bytes,
    /// How long it takes.
    #[serde(rename = "duration_seconds")]
    pub duration: Time,
    /// Each executor's container.
    pub container_bytes: Bytes,
    /// Container memory times the time that it is held.
    pub gib_hours: f64,
    /// Cores times the time that they are held.
    pub core_hours: f64,
    /// The price of its cores and memory, or of its nodes.
    pub money: Option<f64>,
    /// The figure that the advice makes least.
    pub cost: f64,
    /// Whether the log shows all of a job that can end, so that these figures count.
    pub whole: bool,
}

impl From<&Run> for Usage {
    fn from(run @ Run { totals, container_bytes, .. }: &Run) -> Self {
        Self {
            outcome: totals.outcome,
            memory_bytes_spilled: totals.memory_bytes_spilled,
            duration: totals.duration,
            container_bytes: *container_bytes,
            gib_hours: totals.cost.gib_hours,
            core_hours: totals.cost.core_hours,
            money: totals.cost.money,
            cost: run.cost(),
            whole: run.is_whole() && run.succeeds(),
        }
    }
}

/// Tunes every log, and then sizes each job for all its runs. Only a few logs for each thread are in memory at once.
pub fn fleet(logs: &[Input], what_if: &WhatIf, options: &TuneOptions, progress: super::Progress<'_>) -> Result<Fleet> {
    let mut runs = Vec::new();
    tune_each(logs, what_if, options, |run| {
        progress();
        runs.push(run);
        Ok(())
    })?;
    let mut groups = BTreeMap::<&str, Vec<group::Member<'_>>>::new();
    for (log, run) in logs.iter().zip(&runs) {
        run.tuned.iter().for_each(|tuned| groups.entry(&tuned.job).or_default().push((log, tuned)));
    }
    let groups: Vec<_> = groups.into_values().collect();
    let size = |members: &Vec<_>| group::size(members.clone(), what_if, options);
    let mut jobs: Vec<_> =
        groups.chunks(batch()).flat_map(|some| some.par_iter().flat_map_iter(size).collect::<Vec<_>>()).collect();
    jobs.sort_by(|a, b| b.saved_cost.total_cmp(&a.saved_cost).then(b.saved_gib_hours.total_cmp(&a.saved_gib_hours)));
    Ok(Fleet { capacity: capacity::capacity(&jobs), jobs, runs })
}

/// Tunes every log, and hands on each row in order as soon as it is ready. A bad log costs only its own row.
pub fn tune_each(
    logs: &[Input],
    what_if: &WhatIf,
    options: &TuneOptions,
    mut row: impl FnMut(FleetRun) -> Result<()>,
) -> Result<()> {
    options.check()?;
    let tune_one = |log: &Input| {
        let tuned = contained(|| {
            let scenario = infer::read(log)?;
            Ok(gist(&scenario, tune(&scenario, what_if, options, &|| ())?))
        });
        FleetRun { log: log.name(), error: tuned.as_ref().err().map(Error::to_string), tuned: tuned.ok() }
    };
    logs.chunks(batch())
        .try_for_each(|some| some.par_iter().map(tune_one).collect::<Vec<_>>().into_iter().try_for_each(&mut row))
}

/// A thread that waits inside one log's search starts on another log, so only batches bound what is in memory.
fn batch() -> usize {
    2 * rayon::current_num_threads()
}

/// Even a bug that one log brings out must not cost the others their rows.
fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    crate::Stop::check()?;
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Error::Internal("the work on this log stopped".to_owned())))
}

fn gist(scenario: &Scenario, advice: Advice) -> Tuned {
    let started = scenario.file.observed.as_ref().and_then(|run| run.started);
    let sizes = scenario
        .application
        .data
        .iter()
        .filter_map(|data| data.size.or(Some(data.stated.rows? * data.stated.row_size?)));
    let (before, after) = (Usage::from(&advice.before), Usage::from(&advice.after));
    // A price list has a currency of its own.
    let is_priced_alike = advice.before.totals.cost.nodes.is_some() == advice.after.totals.cost.nodes.is_some();
    Tuned {
        job: history::job_name(scenario),
        application_id: scenario.file.observed.as_ref().and_then(|run| run.application_id.clone()),
        started: started.and_then(|millis| Timestamp::from_millisecond(millis.try_into().ok()?).ok()),
        data_bytes: Bytes(sizes.sum::<f64>() as u64),
        finding: advice.finding,
        node: advice.nodes.first().filter(|_| advice.finding == Finding::Change).map(|choice| choice.name.clone()),
        summary: advice.summary,
        conf: advice.conf,
        cost_unit: advice.after.cost_unit(),
        in_dollars: advice.before.totals.cost.in_dollars,
        saved_cost: if before.whole && is_priced_alike { before.cost - after.cost } else { 0.0 },
        saved_gib_hours: if before.whole { before.gib_hours - after.gib_hours } else { 0.0 },
        before,
        after,
        headroom_before: advice.headroom_before,
        headroom: advice.headroom,
        risks: advice.after.risks,
        notes: advice.notes,
    }
}
