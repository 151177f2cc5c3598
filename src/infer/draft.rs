//! What is known of the whole application while its stages are read one by one.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    cache::Caches,
    conf::{conf, own_conf, table},
    flow::{each_operator, other_side},
    jobs,
    run::{Run, runs},
    shuffle::Shuffles,
    sql::Plans,
    stage::{Inferred, Reading},
    summary,
    time::Clock,
};
use crate::{
    Result,
    eventlog::{Observed, Rdd, Stage},
    layout::Layout,
    scenario::format::{self, Dataset, Names, Operator, ScenarioFile},
    settings::{Conf, Settings, keys::*},
};

pub struct Draft<'a> {
    pub observed: &'a Observed,
    pub conf: Conf,
    pub settings: Settings,
    pub layout: Layout,
    pub data: BTreeMap<String, Dataset>,
    pub plans: Plans<'a>,
    pub shuffles: Shuffles,
    pub caches: Caches,
    pub clock: Clock,
    /// By RDD: the RDD that reads it through a shuffle.
    pub shuffled_into: FxHashMap<u32, &'a Rdd>,
    /// Datasets of scans and broadcasts, by an accumulator of their node, since several stages can use one.
    pub by_accumulator: FxHashMap<u64, String>,
    /// The settings in force under each pair of a job's and a query's own.
    job_settings: FxHashMap<[usize; 2], (Conf, Settings)>,
}

impl<'a> Draft<'a> {
    pub fn new(observed: &'a Observed) -> Result<Self> {
        let conf = conf(observed);
        let settings = Settings::resolve(&conf)?;
        let readers = observed.rdds.values().filter(|rdd| super::rdd::shuffle_kind(rdd).is_some());
        Ok(Self {
            observed,
            layout: Layout::new(&settings)?,
            clock: Clock::new(observed, &settings),
            conf,
            settings,
            data: BTreeMap::new(),
            plans: Plans::new(observed),
            shuffles: Shuffles::default(),
            caches: Caches::default(),

            shuffled_into: readers.flat_map(|rdd| rdd.parents.iter().map(move |parent| (*parent, rdd))).collect(),
            by_accumulator: FxHashMap::default(),
            job_settings: FxHashMap::default(),
        })
    }

    /// Every stage that did work, in order of submission.
    pub fn read_stages(&mut self) -> Vec<Inferred> {
        let runs = runs(self.observed);
        self.plans.survey(&runs);
        let runs = runs.into_iter().filter(|run| run.planned() > 0).flat_map(Run::branches);
        runs.enumerate().map(|(place, run)| Reading::new(self, &run, place).finish()).collect()
    }

    /// What a stage's job set for itself, and all the settings that were then in force.
    pub fn settings_of(&mut self, stage: &Stage) -> &(Conf, Settings) {
        let job = self.observed.job_of(stage).map(|job| &job.properties);
        let changes = [job, self.observed.sql_of(stage).map(|query| &query.properties)];
        let key = changes
            .map(|change| change.filter(|own| !own.is_empty()).map_or(0, |own| std::sync::Arc::as_ptr(own).addr()));
        self.job_settings.entry(key).or_insert_with(|| {
            let own = own_conf(&self.conf, changes.into_iter().flatten().map(|properties| &**properties));
            let mut all = self.conf.clone();
            all.merge(&own);
            (own, Settings::resolve(&all).unwrap_or_else(|_| self.settings.clone()))
        })
    }

    /// Adds a dataset under this name, or under the name and a number if that is taken.
    pub fn add(&mut self, name: String, dataset: Dataset) -> String {
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        let name =
            std::iter::once(name.clone()).chain(numbered).find(|name| !self.data.contains_key(name)).unwrap_or(name);
        self.data.insert(name.clone(), dataset);
        name
    }

    pub fn dataset(&mut self, name: &str) -> &mut Dataset {
        self.data.entry(name.to_owned()).or_default()
    }

    /// The scenario, and what else is known of each of its stages, in their order.
    pub fn into_file(mut self, stages: Vec<Inferred>) -> (ScenarioFile, Vec<super::stage::Facts>) {
        self.size_caches();
        let (notes, evidence) = (summary::notes(&self, &stages), summary::evidence(&self, &stages));
        let cluster = self.clock.cluster(self.observed, &self.settings);
        let (mut job, facts) = jobs::arrange(&self, stages);
        drop_unused(&mut self.data, &mut job);
        // The driver's JVM is not modelled, unless it runs the tasks.
        if self.settings.process.keys().memory != DRIVER_MEMORY {
            let names: Vec<_> = self.conf.iter().map(|(name, _)| name.to_owned()).collect();
            names.iter().filter(|name| name.contains(".driver.")).for_each(|name| drop(self.conf.remove(name)));
        }
        let file = ScenarioFile {
            format: Some(format::VERSION),
            name: summary::name(self.observed),
            spark_version: self.conf.get(VERSION.name).map(str::to_owned),
            notes,
            spark: table(&self.conf),
            cluster,
            data: self.data,
            job,
            observed: Some(summary::totals(self.observed)),
            evidence,
            ..ScenarioFile::default()
        };
        (file, facts)
    }
}

/// The names of the datasets that these keys read.
pub fn inputs(lists: &[&Names], operators: &mut [Operator]) -> Vec<String> {
    let mut names: Vec<_> = lists.iter().flat_map(|names| names.0.clone()).collect();
    each_operator(operators, &mut |operator| names.extend(other_side(operator).and_then(|(with, _)| with.clone())));
    names
}

/// Folding and better recipes leave datasets behind.
fn drop_unused(data: &mut BTreeMap<String, Dataset>, jobs: &mut [format::Job]) {
    let (mut used, mut pending) = (FxHashSet::default(), Vec::new());
    for stage in jobs.iter_mut().flat_map(|job| &mut job.stage) {
        pending.extend(inputs(&[&stage.scan, &stage.read, &stage.broadcasts], &mut stage.operators));
        pending.extend(stage.write.clone());
    }
    while let Some(name) = pending.pop() {
        if let Some(dataset) = data.get_mut(&name).filter(|_| used.insert(name)) {
            pending.extend(inputs(&[&dataset.scan, &dataset.read], &mut dataset.operators));
        }
    }
    data.retain(|name, _| used.contains(name));
    jobs.iter_mut().for_each(|job| job.unpersist.0.retain(|name| used.contains(name)));
}
