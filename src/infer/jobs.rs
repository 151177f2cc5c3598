//! The order of work: stages are grouped into jobs, and each waits for whatever ended last before it began.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{
    cache,
    conf::table,
    draft::Draft,
    fold::{fold, round_times},
    stage::{Facts, Inferred},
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

/// The jobs, and the facts of their stages in the same order.
pub fn arrange(draft: &Draft<'_>, stages: Vec<Inferred>) -> (Vec<Job>, Vec<Facts>) {
    let groups = group(draft.observed, stages);
    let mut jobs: Vec<Job> = Vec::new();
    let (mut ends, mut facts) = (BTreeMap::new(), Vec::new());
    let mut unpersists = draft.observed.unpersists.iter().peekable();
    for (index, mut group) in groups.into_iter().enumerate() {
        let first = &group.stages[0];
        while let Some(call) = unpersists.next_if(|call| Some(call.jobs_before) <= first.job) {
            jobs.last_mut().into_iter().for_each(|job| job.unpersist.0.push(cache::name(call.rdd)));
        }
        let trigger = ends.range(..=(group.start, usize::MAX)).next_back().map(|(key, ())| *key);
        let after = match trigger {
            _ if index == 0 => None,
            Some((_, earlier)) if earlier + 1 == index => None,
            Some((_, earlier)) => {
                Some(Names(vec![jobs[earlier].name.get_or_insert_with(|| format!("job-{}", earlier + 1)).clone()]))
            }
            None => Some(Names::default()),
        };
        let pool =
            first.job.and_then(|job| draft.observed.jobs[job].pool.clone()).filter(|_| draft.settings.fair_scheduling);
        let spark = table(&first.conf);
        ends.insert((group.end, index), ());
        order(&mut group);
        let delay = gap(trigger.map_or(draft.clock.start, |(end, _)| end), group.start);
        let (stage, own): (_, Vec<_>) =
            group.stages.into_iter().map(|inferred| (inferred.stage, inferred.facts)).unzip();
        facts.push(own);
        jobs.push(Job { after, delay, pool, spark, stage, ..Job::default() });
    }
    if let Some(last) = jobs.last_mut() {
        last.unpersist.0.extend(unpersists.map(|call| cache::name(call.rdd)));
    }
    number_pools(&mut jobs);
    let (mut jobs, facts): (Vec<_>, Vec<_>) =
        fold(jobs.into_iter().zip(facts).collect(), &draft.data).into_iter().unzip();
    jobs.iter_mut().for_each(round_times);
    (jobs, facts.concat())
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
            stage.needs.iter().all(|need| homes[*need] <= *home) && groups[*home].stages[0].conf == stage.conf
        };
        let home = open.get(&key).copied().filter(fits).unwrap_or(groups.len());
        if home == groups.len() {
            groups.push(Group { stages: Vec::new(), start: stage.start, end: stage.end });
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
    let mut ends = BTreeSet::new();
    for index in 0..group.stages.len() {
        let start = group.stages[index].start;
        let trigger = ends.range(..=(start, usize::MAX)).next_back().copied();
        let earlier = trigger.map(|(_, earlier): (Time, usize)| &group.stages[earlier].stage);
        let (name, written) = earlier.map_or((None, None), |stage| (stage.name.clone(), stage.write.clone()));
        let Inferred { stage, end, .. } = &mut group.stages[index];
        let is_implied = written.is_some_and(|data| stage.read.0.contains(&data) || stage.scan.0.contains(&data));
        stage.after = Names(name.filter(|_| !is_implied).into_iter().collect());
        stage.delay = gap(trigger.map_or(group.start, |(end, _)| end), start);
        ends.insert((*end, index));
    }
}

/// Pools are often named after their users.
fn number_pools(jobs: &mut [Job]) {
    let mut numbers = FxHashMap::default();
    for pool in jobs.iter_mut().filter_map(|job| job.pool.as_mut()) {
        let next = numbers.len() + 1;
        *pool = format!("pool-{}", numbers.entry(std::mem::take(pool)).or_insert(next));
    }
}
