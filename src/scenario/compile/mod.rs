//! Checks a scenario file and turns it into an [`Application`].

mod data;
mod graph;
mod order;
mod skew;
mod steps;

use std::{collections::BTreeMap, ops::RangeInclusive};

use super::{
    document::Cursor,
    format::{self, Cluster, Count, Python, Records, ScenarioFile, Size, Span},
    model::{Application, DataId, Job, Stage, Step},
};
use crate::{Bytes, Result, error::did_you_mean, fitted, limits, operators::Resize, settings::Conf};

/// A job as the file has it. Top-level stages make up one job.
struct DeclaredJob<'a> {
    job: &'a format::Job,
    stages: &'a [format::Stage],
    at: Cursor<'a>,
}

/// The file's datasets, by name and by id.
struct Catalog<'a> {
    ids: BTreeMap<&'a str, DataId>,
    datasets: Vec<&'a format::Dataset>,
}

impl Catalog<'_> {
    fn find(&self, name: &str, at: Cursor<'_>) -> Result<DataId> {
        self.ids.get(name).copied().ok_or_else(|| {
            let help = did_you_mean(name, self.ids.keys().copied());
            at.error(format!("there is no dataset `{name}`"))
                .help(help.unwrap_or_else(|| format!("describe it under [data.{name}]")))
        })
    }
}

pub fn compile(file: &ScenarioFile, root: Cursor<'_>, conf: &Conf) -> Result<Application> {
    let (only_job, undescribed) = (format::Job::default(), format::Dataset::default());
    let jobs = declared_jobs(file, &only_job, root)?;
    // What a stage writes needs no description.
    let written = jobs.iter().flat_map(|job| job.stages).filter_map(|stage| stage.write.as_deref());
    let mut described: BTreeMap<_, _> = written.map(|name| (name, &undescribed)).collect();
    described.extend(file.data.iter().map(|(name, dataset)| (name.as_str(), dataset)));
    let catalog =
        Catalog { ids: described.keys().copied().zip(0..).collect(), datasets: described.values().copied().collect() };

    check_cluster(&file.cluster, root.key("cluster"))?;
    let mut application = Application { cluster: file.cluster.clone(), ..Application::default() };
    add_jobs(&mut application, &jobs, &catalog)?;
    let data_at = |name| root.key("data").key(name);
    let mut recipes = Vec::new();
    for (name, dataset) in &described {
        recipes.push(steps::recipe(dataset, &catalog, data_at(name))?);
    }
    let writers = writers(&application.stages, &jobs, described.len())?;
    let records = records(&application.stages, &recipes);
    let mut sizes = 0;
    for (id, ((name, dataset), recipe)) in described.iter().zip(recipes).enumerate() {
        let uses = data::Uses { recipe, writer: writers[id], records: records[id] };
        let data = data::compile(name, dataset, uses, conf, data_at(name))?;
        sizes += data.split_weights.len() + data.key_law.weights.len() + data.key_law.heavy.len();
        limits::SIZES.check(sizes as u64).map_err(|error| error.at(data_at(name).place()))?;
        application.data.push(data);
    }
    graph::link(&mut application, &jobs, &catalog, root)?;
    Ok(application)
}

fn declared_jobs<'a>(file: &'a ScenarioFile, only: &'a format::Job, root: Cursor<'a>) -> Result<Vec<DeclaredJob<'a>>> {
    match (file.stage.is_empty(), file.job.is_empty()) {
        (false, true) => Ok(vec![DeclaredJob { job: only, stages: &file.stage, at: root }]),
        (true, false) => {
            let declared = |(index, job): (_, &'a format::Job)| DeclaredJob {
                job,
                stages: &job.stage,
                at: root.key("job").index(index),
            };
            Ok(file.job.iter().enumerate().map(declared).collect())
        }
        (true, true) => Err(root.error("the scenario has no stages").help("add a [[stage]]".to_owned())),
        (false, false) => Err(root
            .key("stage")
            .index(0)
            .error("a scenario with jobs keeps all its stages in them")
            .help("write [[job.stage]]".to_owned())),
    }
}

fn add_jobs(application: &mut Application, jobs: &[DeclaredJob<'_>], catalog: &Catalog<'_>) -> Result<()> {
    let (mut pools, mut confs) = (BTreeMap::new(), BTreeMap::new());
    for (job, declared) in jobs.iter().enumerate() {
        let own = declared.at.key("spark").conf()?;
        let mut conf = None;
        if !declared.job.spark.is_empty() {
            let pairs: Vec<_> = own.iter().map(|(key, setting)| (key.to_owned(), setting.value.clone())).collect();
            conf = Some(*confs.entry(pairs).or_insert(application.job_confs.len()));
            if conf == Some(application.job_confs.len()) {
                check_job_conf(&own)?;
                application.job_confs.push(own);
            }
        }
        let next_pool = pools.len();
        application.jobs.push(Job { conf, pool: *pools.entry(&declared.job.pool).or_insert(next_pool) });
        for (index, stage) in declared.stages.iter().enumerate() {
            let name = stage.name.clone().unwrap_or_else(|| format!("stage {}", application.stages.len() + 1));
            let compiled = compile_stage(stage, catalog, declared.at.key("stage").index(index))?;
            application.stages.push(Stage { name: name.into(), job, declared: Some((job, index)), ..compiled });
        }
    }
    Ok(())
}

/// Executors read their other settings once, when they start.
fn check_job_conf(conf: &Conf) -> Result<()> {
    conf.check()?;
    let per_job = |key: &str| key.starts_with("spark.sql.") || key == "spark.default.parallelism";
    conf.iter().find(|(key, _)| !per_job(key)).map_or(Ok(()), |(key, setting)| {
        Err(crate::Error::input(format!("a job cannot set {key} for itself"))
            .at(setting.origin.place())
            .help("move it to [spark]".to_owned()))
    })
}

fn compile_stage(stage: &format::Stage, catalog: &Catalog<'_>, at: Cursor<'_>) -> Result<Stage> {
    let mut steps = steps::compile(&stage.scan, &stage.read, &stage.operators, stage.tasks, catalog, at)?;
    for name in &stage.broadcasts.0 {
        let data = catalog.find(name, at.key("broadcasts"))?;
        steps.push(Step::Broadcast { data, relation: None, output: Resize::default() });
    }
    let plain = plain_stage(steps, stage.write.as_ref().map(|name| catalog.ids[name.as_str()]));
    Ok(Stage {
        output: stage.output.clone(),
        only_first: stage.only_first.map(|Count(count)| count),
        total_time: stage.total_time.map(|Span(time)| time),
        task_overhead: stage.task_overhead.map_or(plain.task_overhead, |Span(time)| time),
        warm_up: stage.warm_up.unwrap_or_default().0,
        time_spread: within(stage.time_spread, 0.0..=3.0, at, "time_spread")?.unwrap_or(plain.time_spread),
        disk_factor: within(stage.disk_factor, 0.0..=1e3, at, "disk_factor")?.unwrap_or(plain.disk_factor),
        user_memory: stage.user_memory.unwrap_or_default().bytes(),
        python_memory: match (stage.python_memory, stage.python) {
            (Some(stated), _) => stated.bytes(),
            (None, Some(Python::Plain)) => fitted::PYTHON_WORKER,
            (None, Some(Python::Pandas)) => fitted::PANDAS_WORKER,
            (None, None) => Bytes::ZERO,
        },
        uses_arrow: stage.python == Some(Python::Pandas),
        python_row_size: row_size(stage.python_row_size, at, "python_row_size")?,
        unmodelled: !stage.unmodelled.0.is_empty(),
        ..plain
    })
}

/// A stage with every default.
fn plain_stage(steps: Vec<Step>, write: Option<DataId>) -> Stage {
    let (task_overhead, time_spread) = (fitted::TASK_OVERHEAD, fitted::TIME_SPREAD);
    Stage { steps, write, task_overhead, time_spread, disk_factor: 1.0, ..Stage::default() }
}

/// The stage that writes each dataset.
fn writers(stages: &[Stage], jobs: &[DeclaredJob<'_>], datasets: usize) -> Result<Vec<Option<usize>>> {
    let mut writers = vec![None; datasets];
    for (id, stage) in stages.iter().enumerate() {
        if let Some(first) = stage.write.and_then(|data| writers[data].replace(id)) {
            let message = format!("the stage `{}` writes this dataset already", stages[first].name);
            return Err(stage_at(stage, jobs).key("write").error(message).help("give each its own".to_owned()));
        }
    }
    Ok(writers)
}

fn stage_at<'a>(stage: &Stage, jobs: &[DeclaredJob<'a>]) -> Cursor<'a> {
    let job = jobs[stage.job].at;
    stage.declared.map_or(job, |(_, index)| job.key("stage").index(index))
}

/// What an RDD operator reads is objects; the rest is rows.
fn records(stages: &[Stage], recipes: &[Vec<Step>]) -> Vec<Records> {
    let mut records = vec![Records::Rows; recipes.len()];
    for steps in stages.iter().map(|stage| &stage.steps).chain(recipes) {
        if steps.iter().any(|step| step.properties().takes_objects) {
            steps.iter().filter_map(Step::input).for_each(|data| records[data] = Records::Objects);
        }
    }
    records
}

fn check_cluster(cluster: &Cluster, at: Cursor<'_>) -> Result<()> {
    within(cluster.disk_speed.map(|Size(speed)| speed), 1024.0..=f64::INFINITY, at, "disk_speed")?;
    within(cluster.kill_at, 0.5..=1e3, at, "kill_at")?;
    for (index, loss) in cluster.losses.iter().enumerate() {
        let place = || at.key("losses").index(index).place();
        limits::EXECUTORS.check(loss.executors.unwrap_or_default().0).map_err(|error| error.at(place()))?;
    }
    let Some(node) = &cluster.node else { return Ok(()) };
    within(Some(node.cores.0 as f64), 1.0..=1e6, at.key("node"), "cores")?;
    within(node.price, 0.0..=1e12, at.key("node"), "price").map(drop)
}

/// The value of `key` in the table `at`, if it is in range.
fn within(value: Option<f64>, range: RangeInclusive<f64>, at: Cursor<'_>, key: &str) -> Result<Option<f64>> {
    match value {
        Some(value) if !range.contains(&value) => {
            let most = if range.end().is_finite() { format!(" and at most {}", range.end()) } else { String::new() };
            let help = format!("it must be at least {}{most}", range.start());
            Err(at.key(key).error(format!("{key} = {value} is out of range")).help(help))
        }
        _ => Ok(value),
    }
}

fn count(count: Option<Count>) -> Option<f64> {
    count.map(f64::from)
}

fn size(size: Option<Size>) -> Option<f64> {
    size.map(f64::from)
}

/// Bytes of one row or record, which Spark keeps in an array.
fn row_size(value: Option<Size>, at: Cursor<'_>, key: &str) -> Result<Option<f64>> {
    within(size(value), 0.0..=f64::from(i32::MAX), at, key)
}
