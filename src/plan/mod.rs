//! A stage's tasks and their sizes, under the settings and the cluster of the moment when it is submitted.

mod adaptive;
mod dataset;
pub mod joins;
mod pipeline;
mod shuffle;
mod splits;

pub use adaptive::Packer;
pub use pipeline::{Effort, Pipeline, PlannedStep};
pub use shuffle::Writer;
pub use splits::FileSplits;

use crate::{
    Result, fitted, limits,
    operators::{Flow, Rows},
    random::Seed,
    scenario::{
        format::{Partitions, Records},
        model::{Application, CompiledStage, Data, DataId, Persistence},
    },
    settings::Settings,
};

/// By dataset: how far a what-if grows it, beyond what it takes over from the data that it is made of.
pub type Growth = Vec<f64>;

/// What a plan depends on, besides the scenario.
#[derive(Clone, Copy)]
pub struct Conditions<'s> {
    pub settings: &'s Settings,
    /// `SparkContext.defaultParallelism`, which follows the live cores unless it is set.
    pub parallelism: u64,
}

impl<'s> Conditions<'s> {
    /// Those that the settings alone give. Under dynamic allocation the cores of the moment are not known, so this
    /// takes one.
    pub fn nominal(settings: &'s Settings) -> Self {
        let executors = u64::from(settings.executor_instances);
        let cores =
            if settings.dynamic_allocation.is_some() { 1 } else { executors * u64::from(settings.executor_cores) };
        Self { settings, parallelism: settings.default_parallelism.map_or(cores, u64::from).max(1) }
    }
}

/// Plans the stages of one run, and remembers the data that they pass to each other.
pub struct Planner<'a> {
    app: &'a Application,
    growth: &'a Growth,
    seed: Seed,
    shuffles: Vec<Option<Shuffle>>,
    scans: Vec<Option<Box<Scanned<'a>>>>,
    /// Partitions cost time and memory even if few of them become tasks, so these count towards limits.
    planning: u64,
    splits: u64,
}

/// A stage's map output.
#[derive(Clone, Copy)]
pub struct Shuffle {
    pub flow: Flow,
    pub maps: u64,
    pub partitions: u64,
}

/// A dataset as it is read in place.
pub struct Scanned<'a> {
    pub flow: Flow,
    /// The same, by partition.
    pub rows: Rows,
    /// The steps that compute a partition, unless it is a source.
    pub recipe: Option<Pipeline<'a>>,
    /// The time that a source takes for each row, if it is timed apart from its readers.
    pub seconds_per_row: f64,
    /// `spark.rdd.compress`
    compresses: bool,
}

/// What a cached row takes.
pub struct CachedRow {
    pub in_memory: f64,
    pub serialized: f64,
    pub elements: f64,
}

/// A stage, planned.
pub struct StagePlan<'a> {
    pub stage: &'a CompiledStage,
    pub pipeline: Pipeline<'a>,
    pub write: Option<(Shuffle, Writer)>,
}

impl<'a> Planner<'a> {
    pub fn new(app: &'a Application, growth: &'a Growth, seed: Seed) -> Self {
        let datasets = app.data.len();
        let (shuffles, scans) = (vec![None; datasets], (0..datasets).map(|_| None).collect());
        Self { app, growth, seed, shuffles, scans, planning: 0, splits: 0 }
    }

    pub fn stage(&mut self, stage: &'a CompiledStage, conditions: Conditions<'_>) -> Result<StagePlan<'a>> {
        let goal = pipeline::Goal {
            into: stage.write,
            shuffled: true,
            time: stage.total_time,
            seconds_per_byte: stage.seconds_per_byte,
            first: stage.only_first,
            runs: stage.runs,
        };
        let (pipeline, _) = self.pipeline(&stage.steps, goal, conditions)?;
        let write = stage.write.map(|id| {
            let (data, maps) = (&self.app.data[id], u64::from(pipeline.surroundings.tasks));
            let partitions = partition_count(data, maps, conditions.settings);
            let shuffle = *self.shuffles[id].insert(Shuffle { flow: pipeline.output, maps, partitions });
            (shuffle, Writer::choose(data, partitions, conditions.settings))
        });
        Ok(StagePlan { stage, pipeline, write })
    }

    /// A dataset that a planned stage scans or broadcasts.
    pub fn scanned(&self, data: DataId) -> &Scanned<'a> {
        self.scans[data].as_ref().expect("a stage's inputs are planned with it")
    }

    pub fn cached_row(&self, id: DataId) -> CachedRow {
        let (data, flow) = (&self.app.data[id], self.scanned(id).flow);
        let per_row = |total: f64| total * flow.scale / flow.rows.max(1.0);
        let stated = |field: fn(&Persistence) -> Option<f64>| data.cache.as_ref().and_then(field).map(per_row);
        let is_sql = data.records == Records::Rows;
        let objects = stated(|cache| cache.size).unwrap_or(if is_sql { flow.row_size } else { flow.object_size() });
        // Column batches are byte arrays already, so serializing them changes little.
        let serialized =
            stated(|cache| cache.serialized_size).unwrap_or(if is_sql { objects } else { flow.row_size.min(objects) });
        let packing = flow.compression.unwrap_or(fitted::COMPRESSION).max(1e-3);
        let serialized = match (data.cache.and_then(|cache| cache.compressed), self.scanned(id).compresses) {
            (Some(false), true) => serialized * packing,
            (Some(true), false) => serialized / packing,
            _ => serialized,
        };
        // `spark.sql.inMemoryColumnarStorage.batchSize`
        const BATCH_ROWS: f64 = 10_000.0;
        CachedRow {
            in_memory: if data.cache.is_some_and(|cache| cache.level.deserialized) { objects } else { serialized },
            serialized,
            elements: stated(|cache| cache.elements).unwrap_or(if is_sql { 1.0 / BATCH_ROWS } else { 1.0 }),
        }
    }

    pub fn shuffle(&self, data: DataId) -> Shuffle {
        self.shuffles[data].expect("a stage is planned after those that it reads")
    }

    /// A dataset keeps the partitions that it first had, as an RDD does.
    fn scan(&mut self, id: DataId, conditions: Conditions<'_>) -> Result<&Scanned<'a>> {
        if self.scans[id].is_none() {
            let (data, compresses) = (&self.app.data[id], conditions.settings.rdd_compress);
            let scanned = if data.recipe.is_empty() {
                let (flow, parts) = if data.writer.is_some() {
                    let Shuffle { flow, maps, .. } = self.shuffle(id);
                    (flow, splits::deal(data, flow.rows, maps.max(1)))
                } else {
                    let flow = dataset::source(data, self.growth[id]);
                    (flow, splits::of_source(data, flow, self.app.guess, conditions)?)
                };
                let stated = data.compute_time.map(|time| time.as_secs() * flow.scale / flow.rows.max(1.0));
                let assumed = if data.timed { flow.work_per_row() * fitted::SECONDS_PER_BYTE } else { 0.0 };
                Scanned {
                    flow,
                    rows: Rows::new(flow, parts),
                    recipe: None,
                    seconds_per_row: stated.unwrap_or(assumed),
                    compresses,
                }
            } else {
                let goal = pipeline::Goal {
                    into: Some(id),
                    shuffled: false,
                    time: data.compute_time,
                    seconds_per_byte: fitted::SECONDS_PER_BYTE,
                    first: None,
                    runs: 1,
                };
                let (recipe, rows) = self.pipeline(&data.recipe, goal, conditions)?;
                Scanned { flow: recipe.output, rows, recipe: Some(recipe), seconds_per_row: 0.0, compresses }
            };
            self.splits += scanned.rows.parts.len() as u64;
            limits::SIZES.check(self.splits)?;
            self.scans[id] = Some(Box::new(scanned));
        }
        Ok(self.scanned(id))
    }
}

/// The partitions of a SQL shuffle that does not ask for a count.
pub fn sql_partitions(settings: &Settings) -> u64 {
    let adaptive = settings.adaptive;
    let initial = adaptive.initial_partitions.filter(|_| adaptive.enabled && adaptive.coalesce);
    initial.unwrap_or(settings.shuffle_partitions).into()
}

fn partition_count(data: &Data, maps: u64, settings: &Settings) -> u64 {
    let count = match data.partitions {
        Partitions::Fixed(count) => count,
        Partitions::Sql => sql_partitions(settings),
        // `Partitioner.defaultPartitioner`
        Partitions::Parallelism => settings.default_parallelism.map_or(maps, u64::from),
    };
    count.max(1)
}
