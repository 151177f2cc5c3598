//! The order of work: stages are grouped into jobs, and each waits for whatever ended last before it began.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{
    cache,
    conf::table,
    draft::Draft,
    facts::Facts,
    repeats::{self, Known},
    stage::Inferred,
    stats::span,
};
use crate::{
    Time,
    eventlog::Observed,
    scenario::format::{Job, Names, Span},
};

/// A shorter gap on the driver is not worth a line.
const SHORTEST_DELAY: Time = Time::millis(3);

struct Group {
    stages: Vec<Inferred>,
    start: Time,
    end: Time,
}

/// The ends of the jobs or stages so far, each with its index.
#[derive(Default)]
struct Ends(BTreeSet<(Time, usize)>);

impl Ends {
    /// What ended last by this time, and so let the next piece of work begin.
    fn last_by(&self, time: Time) -> Option<(Time, usize)> {
        self.0.range(..=(time, usize::MAX)).next_back().copied()
    }
}

/// The jobs, and the facts of their stages in the same order.
pub fn arrange(draft: &Draft<'_>, stages: Vec<Inferred>) -> (Vec<Job>, Vec<Facts>) {
    let (mut jobs, mut ends) = (Vec::<Known>::new(), Ends::default());
    let mut unpersists = draft.observed.unpersists.iter().peekable();
    for (index, group) in group(draft.observed, stages).into_iter().enumerate() {
        while let Some(call) = unpersists.next_if(|call| Some(call.jobs_before) <= group.stages[0].job) {
            unpersist(&mut jobs, call.rdd);
        }
        let trigger = ends.last_by(group.start);
        ends.0.insert((group.end, index));
        let after = after(&mut jobs, trigger.map(|(_, earlier)| earlier));
        let delay = gap(trigger.map_or(draft.clock.start, |(end, _)| end), group.start);
        jobs.push(group.into_job(draft, after, delay));
    }
    unpersists.for_each(|call| unpersist(&mut jobs, call.rdd));
    number_pools(&mut jobs);
    let (jobs, facts): (_, Vec<_>) =
        repeats::join(jobs, &draft.data).into_iter().map(|known| (known.job, known.facts)).unzip();
    (jobs, facts.into_iter().flatten().collect())
}

fn unpersist(jobs: &mut [Known], rdd: u32) {
    if let Some(last) = jobs.last_mut() {
        last.job.unpersist.0.push(cache::name(rdd));
    }
}

/// What the next job waits for. The job before it goes without saying, and any other needs a name.
fn after(jobs: &mut [Known], trigger: Option<usize>) -> Option<Names> {
    if trigger == jobs.len().checked_sub(1) {
        return None;
    }
    let name = |earlier: usize| jobs[earlier].job.name.get_or_insert_with(|| format!("job-{}", earlier + 1)).clone();
    Some(Names(trigger.map(name).into_iter().collect()))
}

impl Group {
    fn into_job(mut self, draft: &Draft<'_>, after: Option<Names>, delay: Option<Span>) -> Known {
        order(&mut self);
        let first = &self.stages[0];
        let pool = first.job.and_then(|job| draft.observed.jobs[job].pool.clone());
        let pool = pool.filter(|_| draft.settings.fair_scheduling);
        let spark = table(&first.settings.own);
        // Most jobs have one stage, and a list that grows starts with room for four.
        let mut lists = (Vec::with_capacity(self.stages.len()), Vec::with_capacity(self.stages.len()));
        lists.extend(self.stages.into_iter().map(|inferred| (inferred.stage, inferred.facts)));
        let (stage, facts) = lists;
        Known { job: Job { after, delay, pool, spark, stage, ..Job::default() }, facts }
    }
}

fn gap(from: Time, to: Time) -> Option<Span> {
    Some(to.saturating_sub(from)).filter(|gap| *gap >= SHORTEST_DELAY).map(|gap| span(gap.as_secs()))
}

/// A query's stages make one job, though Spark runs a job for each under AQE.
fn group(observed: &Observed, stages: Vec<Inferred>) -> Vec<Group> {
    let (mut groups, mut open, mut homes) = (Vec::<Group>::new(), FxHashMap::default(), Vec::new());
    for stage in stages {
        let query = stage.job.and_then(|job| observed.jobs[job].sql_execution);
        let root = query.map(|id| observed.sql.get(&id).and_then(|query| query.root).unwrap_or(id));
        let key = (root, stage.job.filter(|_| root.is_none()));
        // A job cannot read what a later one writes, and has one set of settings.
        let fits = |home: &usize| {
            stage.needs.iter().all(|need| homes[*need] <= *home)
                && groups[*home].stages[0].settings.own == stage.settings.own
        };
        let home = open.get(&key).copied().filter(fits).unwrap_or(groups.len());
        if home == groups.len() {
            groups.push(Group { stages: Vec::with_capacity(1), start: stage.start, end: stage.end });
        }
        open.insert(key, home);
        homes.push(home);
        groups[home].end = groups[home].end.max(stage.end);
        groups[home].stages.push(stage);
    }
    groups
}

/// Samples, subqueries and broadcasts hold a stage up without a shuffle between them.
fn order(group: &mut Group) {
    let mut ends = Ends::default();
    for index in 0..group.stages.len() {
        let start = group.stages[index].start;
        let trigger = ends.last_by(start);
        let earlier = trigger.map(|(_, earlier)| &group.stages[earlier].stage);
        let (name, written) = earlier.map_or((None, None), |stage| (stage.name.clone(), stage.write.clone()));
        let Inferred { stage, end, .. } = &mut group.stages[index];
        let is_implied = written.is_some_and(|data| stage.read.0.contains(&data) || stage.scan.0.contains(&data));
        stage.after = Names(name.filter(|_| !is_implied).into_iter().collect());
        stage.delay = gap(trigger.map_or(group.start, |(end, _)| end), start);
        ends.0.insert((*end, index));
    }
}

/// Pools are often named after their users.
fn number_pools(jobs: &mut [Known]) {
    let mut numbers = FxHashMap::default();
    for pool in jobs.iter_mut().filter_map(|known| known.job.pool.as_mut()) {
        let next = numbers.len() + 1;
        *pool = format!("pool-{}", numbers.entry(std::mem::take(pool)).or_insert(next));
    }
}
