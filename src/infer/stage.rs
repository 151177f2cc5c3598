//! One run becomes one stage of the scenario.

use std::rc::Rc;

use super::{
    cache,
    draft::{Draft, JobSettings},
    edit::add_once,
    facts::{Counted, Facts},
    flow::Flow,
    rdd::is_sql,
    run::Run,
    skew,
    stats::{self, count, row_size, size},
};
use crate::{
    Bytes, Time,
    eventlog::{Rdd, StagePlan},
    fitted,
    scenario::format::{self, Collection, Count, Dataset, ObservedStage, Operator, Sort, Span},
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
    pub settings: Rc<JobSettings>,
    /// The places of the stages whose shuffles it reads, itself or through a cache.
    pub needs: Vec<usize>,
}

/// A run that is being read.
pub struct Reading<'r, 'a> {
    pub draft: &'r mut Draft<'a>,
    pub run: &'r Run<'a>,
    /// Its index among the scenario's stages.
    pub place: usize,
    pub settings: Rc<JobSettings>,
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
    /// How many RDDs the walk has visited.
    pub steps: usize,
}

impl<'r, 'a> Reading<'r, 'a> {
    pub fn new(draft: &'r mut Draft<'a>, run: &'r Run<'a>, place: usize) -> Self {
        Self {
            settings: draft.settings_of(run.stage()),
            plan: draft.plans.of(run, &draft.shuffles),
            draft,
            run,
            place,
            plan_is_read: false,
            stage: format::Stage::default(),
            facts: Facts::default(),
            needs: Vec::new(),
            cache_reads: Vec::new(),
            reads_files: false,
            steps: 0,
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
        self.note_outcome();
        self.time();
        let Self { stage, facts, settings, needs, .. } = self;
        Inferred { stage, facts, start: run.start(), end: run.end(), job: run.stage().job, settings, needs }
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
        self.note_doubts(&flow);
        (self.stage.scan, self.stage.read, self.stage.operators) = flow.into_keys();
        self.facts.writer_holds_memory = self.writer_holds_memory();
    }

    /// Takes over what is unsure about a flow that has reached its end.
    pub fn note_doubts(&mut self, flow: &Flow) {
        self.facts.is_guessed |= flow.is_guessed && flow.holds_memory();
        if flow.is_cut {
            self.cannot_model("its most deeply nested joins and unions");
        }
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
        if self.plan.is_some() || run.rdds.values().any(|rdd| is_sql(rdd) && rdd.scope.is_some()) {
            flow.push(Operator::Sort(Sort { radix: Some(false) }));
            self.assume("a sort, for memory that no logged operator explains");
        } else {
            let object_size = Some(row_size(flow.row_size * fitted::OBJECT_EXPANSION));
            flow.push(Operator::Group(Collection { object_size, ..Collection::default() }));
            self.assume("a collection, for memory that no logged operator explains");
        }
    }

    /// Whether computing one of its caches takes execution memory.
    fn computes_with_memory(&self) -> bool {
        let names = self.facts.computes.iter().cloned().chain(self.cache_reads.iter().map(|id| cache::name(*id)));
        let caches = names.filter_map(|name| self.draft.data.get(&name));
        caches.flat_map(|cache| &cache.operators).any(|operator| !matches!(operator, Operator::Map(_)))
    }

    /// Whether it is one of Spark's own stages that list files or read their schema before a query.
    fn is_listing(&self) -> bool {
        const READERS: [&str; 9] = ["load", "parquet", "orc", "json", "csv", "text", "table", "sql", "listLeafFiles"];
        let stage = self.run.stage();
        let only_maps = |rdd: &&Rdd| matches!(rdd.scope.as_deref(), Some("parallelize" | "mapPartitions" | "map"));
        let is_bare = self.plan.is_none() && !stage.writes_shuffle && stage.cached.is_empty();
        let action = stage.name.split(' ').next().unwrap_or_default();
        let description = self.draft.observed.job_of(stage).and_then(|job| job.description.as_deref());
        let says_so =
            READERS.contains(&action) || description.is_some_and(|text| text.starts_with("Listing leaf files"));
        is_bare && says_so && self.run.rdds.values().all(only_maps)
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
    }

    /// Notes what the real stage did.
    fn note_outcome(&mut self) {
        let run = self.run;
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
