//! Checks a [`Job`] and turns it into an [`Application`].

mod data;
mod graph;
mod order;
mod skew;
mod steps;

use std::collections::BTreeMap;

use super::{
    document::Cursor,
    format::{Cluster, Count, Holds, Powers, Python, Records, Size, Span},
    job::{self, ActionId, DataId, Job, StageId},
    model::{Application, CompiledStage, Scheduling, Step},
};
use crate::{Bytes, Result, fitted, limits, operators::Resize, settings::Conf};

/// A pebibyte, which is beyond any cluster.
const LARGEST_HOLDER: f64 = (1_u64 << 50) as f64;

/// Messages point into the file at `root`.
pub fn compile(job: &Job, root: Cursor<'_>) -> Result<Application> {
    check_cluster(&job.cluster, root.key("cluster"))?;
    let mut application = Application { cluster: job.cluster.clone(), ..Application::default() };
    add_actions(&mut application, job, root)?;
    let recipe = |dataset: &job::Dataset| dataset.recipe.map(|recipe| steps::of(job, recipe)).unwrap_or_default();
    let recipes: Vec<_> = job.data.iter().map(recipe).collect();
    let writers = writers(job, root)?;
    let records = records(&application.stages, &recipes);
    let mut sizes = 0;
    for (id, recipe) in job.data_ids().zip(recipes) {
        let at = root.dataset(&job[id].name);
        let uses = data::Uses { recipe, writer: writers[id], records: records[id] };
        let data = data::compile(&job[id], uses, &job.conf, at)?;
        sizes += data.split_weights.len() + data.key_law.weights.len() + data.key_law.heavy.len();
        limits::SIZES.check(sizes as u64).map_err(|error| error.at(at.place()))?;
        application.data.push(data);
    }
    for (id, data) in job.stage_ids().filter_map(|id| Some((id, job[id].collect?))) {
        let data = &mut application.data[data];
        if std::mem::replace(&mut data.is_collected, true) || !data.is_source() {
            let message = format!("`{}` is made elsewhere already", data.name);
            return Err(stage_at(job, id, root).key("collect").error(message).help("give each its own".to_owned()));
        }
    }
    application.has_lineage = job.has_choices() || application.data.iter().any(|data| data.is_collected);
    graph::link(&mut application, job, root)?;
    Ok(application)
}

/// Adds the stages too, each at its id.
fn add_actions(application: &mut Application, job: &Job, root: Cursor<'_>) -> Result<()> {
    let (mut pools, mut confs) = (BTreeMap::new(), BTreeMap::new());
    application.stages.resize_with(job.stages.len(), CompiledStage::default);
    for id in job.action_ids() {
        let action = &job[id];
        let mut conf = None;
        if !action.conf.is_empty() {
            let pairs: Vec<_> = action.conf.iter().map(|(key, setting)| (key, &setting.value)).collect();
            conf = Some(*confs.entry(pairs).or_insert(application.job_confs.len()));
            if conf == Some(application.job_confs.len()) {
                check_job_conf(&action.conf)?;
                application.job_confs.push(action.conf.clone());
            }
        }
        let next_pool = pools.len();
        application.jobs.push(Scheduling { conf, pool: *pools.entry(&action.pool).or_insert(next_pool) });
        for (index, stage) in action.stages.iter().enumerate() {
            let at = root.action(id.0 as usize).key("stage").index(index);
            application.stages[*stage] = compile_stage(job, *stage, id, at)?;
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

fn compile_stage(job: &Job, id: StageId, action: ActionId, at: Cursor<'_>) -> Result<CompiledStage> {
    let stage = &job[id];
    checked_powers(stage.growth.as_ref(), at.key("growth"))?;
    let mut steps = steps::of(job, stage.root);
    let variable = |data: &DataId| Step::Broadcast { data: *data, relation: None, output: Resize::default() };
    steps.extend(stage.broadcasts.iter().map(variable));
    let plain = plain_stage(&stage.name, action, steps, stage.write);
    Ok(CompiledStage {
        declared: Some(id),
        output: stage.output.clone(),
        only_first: stage.only_first.map(|Count(count)| count),
        total_time: stage.total_time.map(|Span(time)| time),
        task_overhead: stage.task_overhead.map_or(plain.task_overhead, |Span(time)| time),
        warm_up: stage.warm_up.unwrap_or_default().0,
        time_spread: at.within("time_spread", stage.time_spread, 0.0..=3.0)?.unwrap_or(plain.time_spread),
        disk_factor: at.within("disk_factor", stage.disk_factor, 0.0..=1e3)?.unwrap_or(plain.disk_factor),
        user_memory: stage.user_memory.unwrap_or_default().bytes(),
        holds: checked(stage.holds.clone().unwrap_or_default(), at.key("holds"))?,
        python_memory: match (stage.python_memory, stage.python) {
            (Some(stated), _) => stated.bytes(),
            (None, Some(Python::Plain | Python::Aggregating)) => fitted::PYTHON_WORKER,
            (None, Some(Python::Pandas)) => fitted::PANDAS_WORKER,
            (None, None) => Bytes::ZERO,
        },
        uses_arrow: stage.python == Some(Python::Pandas),
        aggregates_in_python: stage.python == Some(Python::Aggregating),
        python_row_size: at.row_size("python_row_size", stage.python_row_size)?,
        unmodelled: !stage.unmodelled.0.is_empty(),
        ..plain
    })
}

fn checked(mut holds: Holds, at: Cursor<'_>) -> Result<Holds> {
    for (key, figure) in holds.figures() {
        let Some(figure) = figure else { continue };
        let (min, max) = figure.bounds();
        at.within(key, Some(figure.likely.0), min..=max.min(LARGEST_HOLDER))?;
    }
    at.within("open_columns", holds.open_columns.map(|count| count.0 as f64), 0.0..=1e9)?;
    at.within("results", size(holds.results), 0.0..=LARGEST_HOLDER)?;
    Ok(holds)
}

/// Gives the power of a dataset's rows.
fn checked_powers(powers: Option<&Powers>, at: Cursor<'_>) -> Result<Option<f64>> {
    let Some(Powers { rows, skew, compression, operators, group, partial_group }) = powers else { return Ok(None) };
    let named = [
        ("rows", *rows),
        ("skew", *skew),
        ("compression", *compression),
        ("group", *group),
        ("partial_group", *partial_group),
    ];
    for (key, power) in named.into_iter().chain(operators.iter().map(|power| ("operators", Some(*power)))) {
        at.within(key, power, -2.0..=2.0)?;
    }
    Ok(*rows)
}

/// A stage with every default.
fn plain_stage(name: &str, action: ActionId, steps: Vec<Step>, write: Option<DataId>) -> CompiledStage {
    CompiledStage {
        name: name.into(),
        action,
        steps,
        write,
        seconds_per_byte: fitted::SECONDS_PER_BYTE,
        task_overhead: fitted::TASK_OVERHEAD,
        time_spread: fitted::TIME_SPREAD,
        disk_factor: 1.0,
        ..CompiledStage::default()
    }
}

/// The stage that writes each dataset.
fn writers(job: &Job, root: Cursor<'_>) -> Result<Vec<Option<usize>>> {
    let mut writers = vec![None; job.data.len()];
    for id in job.stage_ids() {
        if let Some(first) = job[id].write.and_then(|data| writers[data].replace(id.0 as usize)) {
            let message = format!("the stage `{}` writes this dataset already", job.stages[first].name);
            return Err(stage_at(job, id, root).key("write").error(message).help("give each its own".to_owned()));
        }
    }
    Ok(writers)
}

/// Searches all stages, and so serves only an error.
fn stage_at<'a>(job: &Job, id: StageId, root: Cursor<'a>) -> Cursor<'a> {
    let within = |(index, action): (_, &job::Action)| {
        Some(root.action(index).key("stage").index(action.stages.iter().position(|stage| *stage == id)?))
    };
    job.actions.iter().enumerate().find_map(within).unwrap_or(root)
}

/// What an RDD operator reads is objects; the rest is rows.
fn records(stages: &[CompiledStage], recipes: &[Vec<Step>]) -> Vec<Records> {
    let mut records = vec![Records::Rows; recipes.len()];
    for steps in stages.iter().map(|stage| &stage.steps).chain(recipes) {
        if steps.iter().any(|step| step.properties().takes_objects) {
            steps.iter().filter_map(Step::input).for_each(|data| records[data] = Records::Objects);
        }
    }
    records
}

fn check_cluster(cluster: &Cluster, at: Cursor<'_>) -> Result<()> {
    at.within("disk_speed", cluster.disk_speed.map(|Size(speed)| speed), 1024.0..=f64::INFINITY)?;
    at.within("driver_usage", cluster.driver_usage, 0.0..=1e3)?;
    at.key("contention").within("power", cluster.contention.map(|it| it.power), -1.0..=1.0)?;
    at.within("kill_at", cluster.kill_at, 0.5..=1e3)?;
    for (index, loss) in cluster.losses.iter().enumerate() {
        let place = || at.key("losses").index(index).place();
        limits::EXECUTORS.check(loss.executors.unwrap_or_default().0).map_err(|error| error.at(place()))?;
    }
    let Some(node) = &cluster.node else { return Ok(()) };
    at.key("node").within("cores", Some(node.cores.0 as f64), 1.0..=1e6)?;
    at.key("node").within("price", node.price, 0.0..=1e12).map(drop)
}

fn count(count: Option<Count>) -> Option<f64> {
    count.map(f64::from)
}

fn size(size: Option<Size>) -> Option<f64> {
    size.map(f64::from)
}
