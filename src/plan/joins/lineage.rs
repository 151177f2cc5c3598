//! How the growth of tables reaches each operator, and which tables its rows come from.

use crate::{
    operators::{JoinType, Strategy, Unary},
    plan::Growth,
    scenario::{
        format::Count,
        job::{DataId, Job, Operator, OperatorId},
        model::Application,
    },
};

/// What is behind the rows of an operator or a dataset.
#[derive(Clone, Copy, Debug)]
pub struct Lineage {
    /// How many there are before any growth, as far as the job states it.
    rows: f64,
    /// How far they grow.
    pub scale: f64,
    /// How far Spark's estimate of them does, which multiplies the sides of a join.
    pub estimate_scale: f64,
    /// The source with the most rows, and those rows.
    pub largest: Option<(DataId, f64)>,
}

impl Lineage {
    const NONE: Self = Self { rows: 0.0, scale: 1.0, estimate_scale: 1.0, largest: None };

    fn with_rows(self, rows: Option<Count>) -> Self {
        Self { rows: rows.map_or(self.rows, f64::from), ..self }
    }

    /// Two inputs together, which grow as the one with more rows does.
    fn with(self, other: Self) -> Self {
        let larger = if other.rows * other.scale > self.rows * self.scale { other } else { self };
        let largest = [other.largest, self.largest].into_iter().flatten().max_by(|a, b| a.1.total_cmp(&b.1));
        Self { largest, ..larger }
    }
}

/// The lineage of each operator, and what each dataset grows by itself.
pub struct Lineages {
    pub operators: Vec<Lineage>,
    pub growth: Growth,
    data: Vec<Option<Lineage>>,
}

impl Lineages {
    /// A broadcast that a stage collects grows with that stage's rows, so its `growth` is raised to say so.
    pub fn new(job: &Job, app: &Application, growth: Growth) -> Self {
        let mut all =
            Self { operators: vec![Lineage::NONE; job.operator_count()], growth, data: vec![None; job.data.len()] };
        for stage in app.stages.iter().filter_map(|stage| Some(&job[stage.declared?])) {
            let made = all.of_tree(job, app, stage.root);
            if let Some(data) = stage.write {
                all.data[data] = Some(all.as_dataset(job, data, made));
            }
            if let Some(data) = stage.collect.filter(|data| app.data[*data].grows) {
                all.data[data] = Some(all.as_dataset(job, data, made));
                all.growth[data] *= made.scale;
            }
        }
        all
    }

    fn as_dataset(&self, job: &Job, id: DataId, made: Lineage) -> Lineage {
        let (scale, estimate_scale) = (made.scale * self.growth[id], made.estimate_scale * self.growth[id]);
        Lineage { scale, estimate_scale, ..made }.with_rows(job[id].rows)
    }

    fn of_dataset(&mut self, job: &Job, app: &Application, id: DataId) -> Lineage {
        if let Some(known) = self.data[id] {
            return known;
        }
        let rows = app.data[id].stated.rows.unwrap_or_default();
        let made = match job[id].recipe {
            Some(recipe) => self.of_tree(job, app, recipe),
            None => Lineage { rows, largest: Some((id, rows)), ..Lineage::NONE },
        };
        let mut lineage = self.as_dataset(job, id, made);
        if app.data[id].cache.is_some() {
            // Spark goes by the size of the blocks.
            lineage.estimate_scale = lineage.scale;
        }
        *self.data[id].insert(lineage)
    }

    fn of_tree(&mut self, job: &Job, app: &Application, root: OperatorId) -> Lineage {
        for id in job.tree(root) {
            self.operators[id] = match job[id] {
                Operator::Tasks(_) => Lineage::NONE,
                Operator::Scan(data) | Operator::Read(data) => self.of_dataset(job, app, data),
                Operator::Apply(ref unary, input) => self.operators[input].with_rows(rows_of(unary)),
                Operator::Zip([first, _]) => self.operators[first],
                Operator::Union(inputs) => {
                    let [left, right] = inputs.map(|input| self.operators[input]);
                    Lineage { rows: left.rows + right.rows, ..left.with(right) }
                }
                Operator::Join(ref join, inputs) => {
                    let [left, right] = inputs.map(|input| self.operators[input]);
                    let both = left.with(right);
                    let is_filter = matches!(join.kind, JoinType::Semi | JoinType::Anti);
                    let estimate_scale = left.estimate_scale * if is_filter { 1.0 } else { right.estimate_scale };
                    let followed = if join.strategy == Strategy::Broadcast { left } else { both };
                    Lineage { estimate_scale, largest: both.largest, ..followed }.with_rows(join.rows)
                }
            };
        }
        self.operators[root]
    }
}

fn rows_of(unary: &Unary) -> Option<Count> {
    match unary {
        Unary::Map(map) => map.rows,
        Unary::HashAggregate(aggregate) => aggregate.keys.filter(|_| aggregate.partial != Some(true)),
        Unary::ObjectAggregate(aggregate) => aggregate.keys.filter(|_| aggregate.partial != Some(true)),
        Unary::Collection(collection) => collection.keys,
        Unary::Sort(_) | Unary::Window(_) | Unary::PythonEval(_) => None,
    }
}
