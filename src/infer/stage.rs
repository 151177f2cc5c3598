//! One run becomes one stage of the scenario.

use super::{
    draft::Draft,
    flow::Flow,
    run::Run,
    skew,
    stats::{self, count, row_size, size},
};
use crate::{
    Bytes, Time,
    eventlog::{FailureKind, Peaks, StagePlan},
    fitted,
    scenario::format::{self, Collection, Count, Dataset, Names, ObservedStage, Operator, Sort, Span},
    settings::{Conf, Settings},
};

/// A task that held less than this says nothing of an operator that the log does not name.
const NOTABLE_PEAK: f64 = (4 << 20) as f64;

/// A stage of the scenario, and where it stands in the run.
pub struct Inferred {
    pub stage: format::Stage,
    pub facts: Facts,
    pub start: Time,
    pub end: Time,
    /// An index into the log's jobs.
    pub job: Option<usize>,
    pub conf: Conf,
    /// The places of the stages whose shuffles it reads, itself or through a cache.
    pub needs: Vec<usize>,
}

/// What the real stage did, for replays to be held against.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    /// Seconds across the tasks that a replay runs.
    pub task_seconds: f64,
    pub tasks: f64,
    /// The largest peak of a task's operators.
    pub peak: f64,
    /// The most that a task held at once, from Spark 4 on.
    pub held: Option<f64>,
    pub peaks: Peaks,
    /// Whether its operators' sizes are guesses, to be fitted to its spill and peak.
    pub is_guessed: bool,
    pub runs_user_code: bool,
    pub runs_python: bool,
    pub death: Option<FailureKind>,
    /// The caches that it is the first to compute.
    pub computes: Vec<String>,
    /// How many tasks it has if all run.
    pub partitions: usize,
    /// The inputs whose parts some rule of Spark's counts.
    pub counted: Vec<Counted>,
    pub writer_holds_memory: bool,
}

/// An input, and how many parts the real stage read it in.
#[derive(Clone, Debug)]
pub enum Counted {
    Splits(String, usize),
    /// A shuffle that AQE left as it was.
    Partitions(String),
    /// One that AQE coalesced.
    Packs(String, usize),
}

/// A run that is being read.
pub struct Reading<'r, 'a> {
    pub draft: &'r mut Draft<'a>,
    pub run: &'r Run<'a>,
    /// Its index among the scenario's stages.
    pub place: usize,
    pub settings: Settings,
    pub plan: Option<StagePlan<'a>>,
    /// Whether `plan` has been turned into operators.
    pub plan_is_read: bool,
    pub stage: format::Stage,
    pub facts: Facts,
    pub needs: Vec<usize>,
    /// The cached RDDs that its tasks find already computed.
    pub cache_reads: Vec<u32>,
    /// Whether any of its input bytes come from files.
    pub reads_files: bool,
    /// How many RDDs deep the walk is.
    pub depth: usize,
}

impl<'r, 'a> Reading<'r, 'a> {
    pub fn new(draft: &'r mut Draft<'a>, run: &'r Run<'a>, place: usize) -> Self {
        let settings = draft.settings_of(run.stage()).1.clone();
        let plan = draft.plans.of(run, &draft.shuffles);
        let (stage, facts, needs, cache_reads) = Default::default();
        Self {
            draft,
            run,
            place,
            settings,
            plan,
            plan_is_read: false,
            stage,
            facts,
            needs,
            cache_reads,
            reads_files: false,
            depth: 0,
        }
    }

    pub fn finish(mut self) -> Inferred {
        let run = self.run;
        if self.is_listing() {
            self.stage.tasks = Some(Count(run.partitions as u64));
        } else {
            self.read_demand();
        }
        self.describe();
        self.time();
        let conf = self.draft.settings_of(run.stage()).0.clone();
        let Self { stage, facts, needs, .. } = self;
        Inferred { stage, facts, start: run.start(), end: run.end(), job: run.stage().job, conf, needs }
    }

    fn read_demand(&mut self) {
        let run = self.run;
        self.check_plan();
        let mut flow = match run.top {
            Some(top) => self.rdd(top),
            None => self.leaf(),
        };
        self.note_cache_reads(&flow);
        self.explain_memory(&mut flow);
        self.write_shuffle(&mut flow);
        self.facts.is_guessed |= flow.is_guessed && flow.holds_memory();
        (self.stage.scan, self.stage.read, self.stage.operators) = flow.into_keys();
        self.facts.writer_holds_memory = self.writer_holds_memory();
    }

    pub fn assume(&mut self, what: &str) {
        add_once(&mut self.stage.assumed, what);
    }

    pub fn cannot_model(&mut self, what: &str) {
        add_once(&mut self.stage.unmodelled, what);
    }

    /// An input that the log tells nothing about but what the tasks read and wrote.
    pub fn plain_source(&mut self) -> Flow {
        let run = self.run;
        let read = run.each(|task| task.input_records + task.shuffle_read_records);
        let bytes = run.total(|task| task.input_bytes.0 + task.shuffle_read_bytes.0);
        self.reads_files |= bytes > 0.0;
        let rows = if stats::sum(&read) > 0.0 { read } else { run.each(|task| task.shuffle_write_records) };
        let each = stats::ratio(bytes, run.whole(&rows));
        let mut flow = self.source(&rows, if each > 0.0 { each } else { fitted::ROW_SIZE }, None);
        flow.is_guessed = true;
        flow
    }

    /// An input of which each task read `rows`. `files` are the bytes and the count of its files.
    pub fn source(&mut self, rows: &[f64], each: f64, files: Option<(u64, u64)>) -> Flow {
        let run = self.run;
        let total = run.whole(rows).max(run.partitions as f64);
        let split_shape = skew::of_splits(rows).filter(|_| run.is_whole());
        let files = files.filter(|_| split_shape.as_ref().is_none_or(|shape| shape.largest.is_empty()));
        let dataset = Dataset {
            rows: Some(count(total)),
            row_size: Some(row_size(each)),
            file_size: files.map(|(bytes, _)| Bytes(bytes).into()),
            files: files.map(|(_, files)| Count(files)),
            splits: files.is_none().then_some(Count(run.partitions as u64)),
            split_shape,
            ..Dataset::default()
        };
        let name = self.draft.add(format!("input-{}", run.label), dataset);
        self.facts.counted.push(Counted::Splits(name.clone(), run.partitions));
        Flow::new(name, false, total, each)
    }

    /// Memory that no named operator accounts for: a writer's own sort, or a plan that the log lacks.
    fn explain_memory(&mut self, flow: &mut Flow) {
        let run = self.run;
        let spilled = run.total(|task| task.memory_spilled.0) > 0.0;
        self.facts.peak = stats::max(&run.each(|task| task.peak_execution.0));
        self.facts.held =
            Some(stats::max(&run.each(|task| task.peak_on_heap.0 + task.peak_off_heap.0))).filter(|held| *held > 0.0);
        if spilled && self.facts.runs_python && self.plan.is_none() {
            self.cannot_model("aggregation in Python");
        }
        let has_broadcast = flow.operators.iter().any(|operator| matches!(operator, Operator::BroadcastJoin(_)));
        let held = spilled || self.facts.peak > NOTABLE_PEAK && !has_broadcast;
        let is_explained = flow.holds_memory() || self.writer_holds_memory() || self.computes_with_memory();
        if !held || is_explained || !self.stage.unmodelled.0.is_empty() {
            return;
        }
        (self.facts.is_guessed, flow.is_guessed) = (true, true);
        if self.plan.is_some() || run.rdds.values().any(|rdd| super::rdd::is_sql(rdd) && rdd.scope.is_some()) {
            flow.push(Operator::Sort(Sort { radix: Some(false) }));
            self.assume("a sort, for memory that no logged operator explains");
        } else {
            let object_size = Some(row_size(flow.row_size * fitted::OBJECT_EXPANSION));
            flow.push(Operator::Group(Collection { object_size, ..Collection::default() }));
            self.assume("a collection, for memory that no logged operator explains");
        }
    }

    fn computes_with_memory(&self) -> bool {
        self.facts
            .computes
            .iter()
            .chain(&self.cache_reads.iter().map(|id| super::cache::name(*id)).collect::<Vec<_>>())
            .any(|name| {
                self.draft
                    .data
                    .get(name)
                    .is_some_and(|cache| cache.operators.iter().any(|operator| !matches!(operator, Operator::Map(_))))
            })
    }

    /// Whether it is one of Spark's own stages that list files or read their schema before a query.
    fn is_listing(&self) -> bool {
        const READERS: [&str; 9] = ["load", "parquet", "orc", "json", "csv", "text", "table", "sql", "listLeafFiles"];
        let stage = self.run.stage();
        self.plan.is_none()
            && !stage.writes_shuffle
            && stage.cached.is_empty()
            && self
                .run
                .rdds
                .values()
                .all(|rdd| matches!(rdd.scope.as_deref(), Some("parallelize" | "mapPartitions" | "map")))
            && (READERS.contains(&stage.name.split(' ').next().unwrap_or_default())
                || self
                    .draft
                    .observed
                    .job_of(stage)
                    .and_then(|job| job.description.as_deref())
                    .is_some_and(|text| text.starts_with("Listing leaf files")))
    }

    fn describe(&mut self) {
        let (run, observed) = (self.run, self.draft.observed);
        let operators = self.draft.plans.index.operators(run.stage()).join(" > ");
        let site = observed.call_site(run.stage());
        let words: Vec<_> = [Some(operators), site].into_iter().flatten().filter(|words| !words.is_empty()).collect();
        self.stage.name = Some(format!("stage-{}", run.label));
        self.stage.description = (!words.is_empty()).then(|| words.join("; "));
        self.stage.only_first = (run.planned() < run.partitions).then_some(Count(run.planned() as u64));
        if run.planned() > run.len() {
            self.assume("that its unfinished tasks are like the others");
        }
        let spill = |bytes: Vec<f64>| Some(size(stats::sum(&bytes))).filter(|bytes| bytes.0 > 0.0);
        self.stage.observed = Some(ObservedStage {
            tasks: Count(run.len() as u64),
            memory_spill: spill(run.each(|task| task.memory_spilled.0)),
            disk_spill: spill(run.each(|task| task.disk_spilled.0)),
            duration: Some(Span(run.end() - run.start())),
        });
        run.attempts.iter().for_each(|attempt| self.facts.peaks.merge(&attempt.peaks));
        (self.facts.death, self.facts.partitions) = (run.memory_failure(), run.partitions);
        let workers = f64::from(self.draft.layout.slots).min(run.planned() as f64);
        let python = self.facts.peaks.python_rss.0 as f64 / workers;
        self.stage.python_memory =
            (self.facts.runs_python && python > 0.0).then(|| Bytes::mib((python as u64 >> 20).max(1)).into());
    }
}

pub fn add_once(names: &mut Names, name: &str) {
    if !names.0.iter().any(|own| own == name) {
        names.0.push(name.to_owned());
    }
}
