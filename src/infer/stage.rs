//! One run becomes one stage of the job.

use std::rc::Rc;

use super::{
    draft::{Draft, JobSettings},
    evidence::StageBound,
    facts::Facts,
    flow::{Flow, Found},
    holders,
    log::StageLog,
    rdd::{self, is_sql},
    run::LoggedRun,
    shuffle, sql,
    stats::{self, size},
    time,
};
use crate::{
    Time,
    eventlog::Rdd,
    fitted::import::NOTABLE_PEAK,
    operators::{Collection, Keeps, Sort, Unary},
    scenario::{
        format::{Count, ObservedStage, Span, Unseen},
        job::{DataId, Operator, Stage, StageId},
    },
};

/// Where a stage of the job stands in the run.
pub struct Inferred {
    pub id: StageId,
    pub facts: Facts,
    pub start: Time,
    pub end: Time,
    /// An index into the log's jobs.
    pub job: Option<usize>,
    pub settings: Rc<JobSettings>,
    /// The stages whose output it reads, itself or through a cache.
    pub needs: Vec<StageId>,
}

/// Adds the stage of a run to the job.
pub fn add<'a>(draft: &mut Draft<'a>, run: LoggedRun<'a>) -> Inferred {
    let log = StageLog::new(draft, run);
    let (run, id) = (&log.run, draft.job.add_stage(Stage::default()));
    let is_listing = is_listing(draft, &log);
    let (mut stage, found) = if is_listing {
        let root = draft.job.add(Operator::Tasks(run.partitions as u64));
        (Stage { root, ..Stage::default() }, Found::default())
    } else {
        demand(draft, &log, id)
    };
    let code = found.runs_python.then_some(Unseen::Python).or(found.runs_user_code.then_some(Unseen::UserCode));
    let bound = if is_listing { StageBound::of_listing() } else { draft.bounds.of(draft.observed, &log, code) };
    let facts = Facts { bound, ..facts(draft, &log, &found) };
    describe(draft, run, &mut stage);
    note_outcome(run, &mut stage);
    holders::add(draft, &log, id, &facts, &mut stage);
    time::add_times(draft, run, &found, &mut stage);
    draft.job[id] = stage;
    let (settings, needs) = (log.settings.clone(), found.needs);
    Inferred { id, facts, start: run.start(), end: run.end(), job: run.stage().job, settings, needs }
}

/// Follows a stage's rows from its inputs to its output.
fn demand<'a>(draft: &mut Draft<'a>, log: &StageLog<'a>, id: StageId) -> (Stage, Found) {
    let mut flow = match log.run.top {
        Some(top) => rdd::rows(draft, log, top),
        None => rdd::leaf(draft, log),
    };
    flow.found.runs_python |= log.nodes.iter().any(|node| sql::runs_python(node));
    flow.found.runs_user_code |= log.nodes.iter().any(|node| sql::runs_user_code(node));
    draft.caches.note_reads(&log.run, &flow);

    let mut unmodelled = log.unmodelled.clone();
    if flow.found.runs_python && log.spills_in_python() {
        unmodelled.add("aggregation in Python");
    }
    if unmodelled.0.is_empty() && holds_unexplained_memory(draft, log, &flow) {
        assume_holder(draft, log, &mut flow);
    }
    let write = shuffle::write(draft, log, id, &mut flow);
    if write.is_none() {
        draft.results.extend(log.plan.as_ref().and_then(|plan| sql::signature(plan.root)).map(|last| (last, id)));
    }
    let mut found = flow.found;
    found.variables.sort_unstable();
    found.variables.dedup();
    let (broadcasts, assumed) = (found.variables.clone(), found.assumed.clone());
    (
        Stage { root: flow.top, write, output: sql::output(log), broadcasts, unmodelled, assumed, ..Stage::default() },
        found,
    )
}

/// Whether its tasks held memory that no named operator accounts for: a writer's own sort, or a plan that the log lacks.
fn holds_unexplained_memory(draft: &Draft<'_>, log: &StageLog<'_>, flow: &Flow) -> bool {
    let job = &draft.job;
    let has_broadcast = || job.operators(flow.top).any(Operator::is_broadcast_join);
    let held = log.run.spilled() || log.run.peak() > NOTABLE_PEAK && !has_broadcast();
    let read = flow.found.cache_reads.iter().filter_map(|rdd| draft.caches.dataset(*rdd));
    let does_more_than_map = |cache: DataId| {
        let mut operators = job[cache].recipe.into_iter().flat_map(|recipe| job.operators(recipe));
        operators.any(|operator| operator.holds_memory() || operator.inputs().len() > 1)
    };
    held && !flow.holds_memory
        && !shuffle::writer_holds_memory(draft, log)
        && !flow.found.computes.iter().copied().chain(read).any(does_more_than_map)
}

fn assume_holder(draft: &mut Draft<'_>, log: &StageLog<'_>, flow: &mut Flow) {
    flow.doubt_size();
    if log.plan.is_some() || log.run.rdds.values().any(|rdd| is_sql(rdd) && rdd.scope.is_some()) {
        flow.apply(&mut draft.job, Unary::Sort(Sort { radix: Some(false) }));
        flow.assume("a sort, for memory that no logged operator explains");
    } else {
        let object_size = Some(rdd::assumed_object_size(flow));
        flow.apply(&mut draft.job, Unary::Collection(Collection { object_size, ..Collection::new(Keeps::Groups) }));
        flow.assume("a collection, for memory that no logged operator explains");
    }
}

/// Whether it is one of Spark's own stages that list files or read their schema before a query.
fn is_listing(draft: &Draft<'_>, log: &StageLog<'_>) -> bool {
    const READERS: [&str; 9] = ["load", "parquet", "orc", "json", "csv", "text", "table", "sql", "listLeafFiles"];
    let stage = log.run.stage();
    let only_maps = |rdd: &&Rdd| matches!(rdd.scope.as_deref(), Some("parallelize" | "mapPartitions" | "map"));
    let is_bare = log.plan.is_none() && !stage.writes_shuffle && stage.cached.is_empty();
    let action = stage.name.split(' ').next().unwrap_or_default();
    let description = draft.observed.job_of(stage).and_then(|job| job.description.as_deref());
    let says_so = READERS.contains(&action) || description.is_some_and(|text| text.starts_with("Listing leaf files"));
    is_bare && says_so && log.run.rdds.values().all(only_maps)
}

fn facts(draft: &Draft<'_>, log: &StageLog<'_>, found: &Found) -> Facts {
    let run = &log.run;
    let seconds: f64 = run.tasks().map(|task| task.duration().as_secs()).sum();
    let held = stats::max(&run.each(|task| task.peak_on_heap.0 + task.peak_off_heap.0));
    let mut facts = Facts {
        task_seconds: seconds * stats::ratio(run.planned() as f64, run.len() as f64),
        tasks: run.planned() as f64,
        peak: run.peak(),
        held: Some(held).filter(|held| *held > 0.0),
        runs_python: found.runs_python,
        death: run.memory_failure(),
        computes: found.computes.clone(),
        partitions: run.partitions,
        counted: found.counted.clone(),
        writer_holds_memory: shuffle::writer_holds_memory(draft, log),
        ..Facts::default()
    };
    run.attempts.iter().for_each(|attempt| facts.peaks.merge(&attempt.peaks));
    facts
}

fn describe(draft: &Draft<'_>, run: &LoggedRun<'_>, stage: &mut Stage) {
    let operators = draft.plans.index.operators(run.stage()).join(" > ");
    let site = draft.observed.call_site(run.stage());
    let words: Vec<_> = [Some(operators), site].into_iter().flatten().filter(|words| !words.is_empty()).collect();
    stage.name = format!("stage-{}", run.label);
    stage.description = (!words.is_empty()).then(|| words.join("; "));
    stage.only_first = (run.planned() < run.partitions).then_some(Count(run.planned() as u64));
    if run.planned() > run.len() {
        stage.assumed.add("that its unfinished tasks are like the others");
    }
}

/// Notes what the real stage did.
fn note_outcome(run: &LoggedRun<'_>, stage: &mut Stage) {
    let spill = |bytes: Vec<f64>| Some(size(stats::sum(&bytes))).filter(|bytes| bytes.0 > 0.0);
    stage.observed = Some(ObservedStage {
        tasks: Count(run.len() as u64),
        memory_spill: spill(run.each(|task| task.memory_spilled.0)),
        disk_spill: spill(run.each(|task| task.disk_spilled.0)),
        duration: Some(Span(run.end() - run.start())),
    });
}
