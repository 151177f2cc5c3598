//! Plans a job's joins for one what-if, as Spark would for that data and those settings.
//!
//! `lineage` carries the growth of tables to each side of a join, `rules` chooses from the sizes there, `rewrite` gives
//! the job the shuffles that follow from the choices, and `pace` gives those their time.

mod lineage;
mod pace;
mod rewrite;
mod rules;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use rules::{Choice, Statistics};

use super::Growth;
use crate::{
    Bytes, Result,
    operators::Strategy,
    outcome::PlannedJoin,
    scenario::{
        Scenario,
        job::{Job, Join, Operator, OperatorId},
        model::{Application, CompiledStage},
    },
    settings::Settings,
    units::Guess,
};
use lineage::{Lineage, Lineages};
use rewrite::Rewritten;

/// A job with its joins chosen.
pub struct JobPlan {
    pub app: Arc<Application>,
    pub growth: Growth,
    pub joins: Vec<PlannedJoin>,
    /// By stage of the estimate that no longer runs: the one that does its work.
    moved_to: FxHashMap<usize, usize>,
    /// The stages of the estimate whose operators are not the stated ones.
    pub changed: FxHashSet<usize>,
}

impl JobPlan {
    fn stated(app: &Arc<Application>, growth: Growth) -> Self {
        Self {
            app: app.clone(),
            growth,
            joins: Vec::new(),
            moved_to: FxHashMap::default(),
            changed: FxHashSet::default(),
        }
    }

    /// The stage of the estimate in which the work of this one is done.
    pub fn host(&self, stage: usize) -> usize {
        std::iter::successors(Some(stage), |stage| self.moved_to.get(stage).copied()).last().unwrap_or(stage)
    }
}

/// The joins that do not run as they are stated, each with whether AQE splits it by force.
type Choices = FxHashMap<OperatorId, (Choice, bool)>;

pub fn plan<'s>(
    scenario: &Scenario,
    growth: Growth,
    settings_of: impl Fn(&CompiledStage) -> &'s Settings,
) -> Result<JobPlan> {
    let (job, stated) = (&*scenario.job, &scenario.application);
    if !stated.has_lineage {
        return Ok(JobPlan::stated(stated, growth));
    }
    let lineages = Lineages::new(job, stated, growth);
    let mut plan = JobPlan::stated(stated, Vec::new());
    let mut choices = Choices::default();
    for (stage, id) in operators_by_stage(job, stated) {
        let Operator::Join(join, inputs) = &job[id] else { continue };
        let is_hinted =
            || inputs.iter().any(|input| job[*input].source().is_some_and(|data| job[data].broadcast == Some(true)));
        let Some(sides) = join.sides.as_ref().filter(|_| !is_hinted()) else { continue };
        let settings = settings_of(&stated.stages[stage]);
        let lineage = inputs.map(|input| lineages.operators[input]);
        let of_side = |side: usize, guess: Guess| {
            let estimate = sides[side].estimate.map(|size| size.at(guess) * lineage[side].estimate_scale);
            let data = job[inputs[side]].source().map(|data| &stated.data[data]);
            Statistics::new(&sides[side], lineage[side].scale, estimate, data, settings)
        };
        let sizes = |guess| [0, 1].map(|side| of_side(side, guess));
        let choice = Choice::of(join, sizes(Guess::LIKELY), settings);
        let agrees = |guess| Choice::of(join, sizes(guess), settings).strategy == choice.strategy;
        let planned = PlannedJoin {
            is_certain: agrees(Guess::LEAST) && agrees(Guess::MOST),
            ..describe(job, stage, join, choice, lineage, sizes(Guess::LIKELY))
        };
        let is_split = choice.strategy != Strategy::Broadcast
            && rules::is_split_by_force(join.kind, sizes(Guess::LIKELY), settings);
        choices.extend((planned.is_changed || is_split).then_some((id, (choice, is_split))));
        plan.joins.push(planned);
    }
    if choices.is_empty() {
        return Ok(JobPlan { growth: lineages.growth, ..plan });
    }
    let rewritten = rewrite::rewrite(job, stated, &choices, &lineages);
    let mut app = Application { guess: stated.guess, ..rewritten.job.compile()? };
    plan.moved_to = count_in_stated(&mut app, stated, &rewritten);
    let is_changed = |stage: &&CompiledStage| stage.declared.is_some_and(|id| rewritten.made_from.contains_key(&id));
    plan.changed = stated.stages.iter().filter(is_changed).map(|stage| stage.counted_in).collect();
    let before = pace::efforts(stated, &lineages.growth, &settings_of)?;
    let after = pace::efforts(&app, &rewritten.growth, &settings_of)?;
    pace::keep(&mut app, &rewritten, &before, &after);
    Ok(JobPlan { app: app.into(), growth: rewritten.growth, ..plan })
}

/// Every operator with the first stage that runs it, its own or through the recipe of a dataset.
fn operators_by_stage(job: &Job, app: &Application) -> Vec<(usize, OperatorId)> {
    let (mut all, mut is_seen) = (Vec::new(), vec![false; job.data.len()]);
    for (index, stage) in app.stages.iter().enumerate() {
        let implied =
            || stage.write.and_then(|data| job[data].recipe.filter(|_| !std::mem::replace(&mut is_seen[data], true)));
        let mut roots = Vec::from_iter(stage.declared.map(|id| job[id].root).or_else(implied));
        while let Some(root) = roots.pop() {
            for id in job.tree(root) {
                let unseen = job[id].source().filter(|data| !std::mem::replace(&mut is_seen[*data], true));
                roots.extend(unseen.and_then(|data| job[data].recipe));
                all.push((index, id));
            }
        }
    }
    all
}

fn describe(
    job: &Job,
    stage: usize,
    join: &Join,
    choice: Choice,
    lineage: [Lineage; 2],
    sizes: [Statistics; 2],
) -> PlannedJoin {
    let table =
        |side: usize| lineage[side].largest.map(|(id, _)| job[id].table.as_ref().unwrap_or(&job[id].name).clone());
    // The side that is built now, or else the one that was.
    let built = usize::from(!choice.builds_left);
    let is_measured = choice.adaptive || choice.strategy != Strategy::Broadcast && join.adaptive;
    let size = if is_measured { sizes[built].measured } else { sizes[built].estimate };
    PlannedJoin {
        stage,
        tables: [1 - built, built].map(|side| table(side).unwrap_or_default()),
        stated: join.strategy,
        strategy: choice.strategy,
        adaptive: choice.adaptive,
        is_changed: choice != Choice::stated(join),
        is_certain: true,
        deciding_bytes: size.is_finite().then_some(Bytes(size as u64)),
        is_measured,
        row_bytes: Bytes(
            join.sides.as_ref().map_or(0.0, |sides| sizes[built].rows * sides[built].row_size.likely.0) as u64
        ),
    }
}

/// Has each stage count in the stated one that it is a part of, so that all what-ifs of a job have the same stages.
/// Gives the places there of the stages whose work has moved, and of those that do it.
fn count_in_stated(app: &mut Application, stated: &Application, rewritten: &Rewritten) -> FxHashMap<usize, usize> {
    let key = |stage: &CompiledStage| stage.declared.ok_or(stage.write);
    let places: FxHashMap<_, _> = stated.stages.iter().map(|stage| (key(stage), stage.counted_in)).collect();
    // An implied stage that is new goes with the stage that it comes before.
    let mut next = stated.stages.len() - 1;
    for stage in app.stages.iter_mut().rev() {
        let whole = key(stage).map(|id| rewritten.part_of[id]);
        next = places.get(&whole).copied().unwrap_or(next);
        stage.counted_in = next;
    }
    app.parts.sort_by_key(|part| app.stages[*part].counted_in);
    rewritten.moved_to.iter().map(|(from, to)| (places[&Ok(*from)], places[&Ok(*to)])).collect()
}
