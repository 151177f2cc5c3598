//! From a [`Job`] to the file that loads as it: ids become names, and trees of operators become lists.

use super::{
    format::{
        CollectionEntry, Count, DatasetEntry, JobEntry, JoinEntry, JoinKey, JoinType, Names, OperatorEntry, OtherInput,
        ScenarioFile, Sides, StageEntry,
    },
    job::{
        Action, ActionId, DataId, Job, Join, Operator, OperatorId, StageId,
        figures::{dataset_figures, stage_figures},
    },
};
use crate::{
    operators::{Collection, Keeps, Strategy, Unary},
    settings::{Conf, Key, Kind, keys::VERSION},
};

/// Second inputs within those of others are written as `via` down to this depth, and flat by `branch` beyond it.
const DEEPEST_VIA: usize = 4;

/// Writes the parts of a job under the names that it is given for them.
pub struct Store<'a> {
    pub job: &'a Job,
    pub data_name: &'a dyn Fn(DataId) -> String,
    pub stage_name: &'a dyn Fn(StageId) -> String,
}

/// The file of `job`, with the name, the notes and the observations of `head`.
pub fn file(job: &Job, head: ScenarioFile) -> ScenarioFile {
    let store = Store { job, data_name: &|id| job[id].name.clone(), stage_name: &|id| job[id].name.clone() };
    let mut file = ScenarioFile {
        spark_version: job.conf.get(VERSION.name).map(str::to_owned),
        spark: settings(&job.conf),
        cluster: job.cluster.clone(),
        data: job.data_ids().map(|id| (job[id].name.clone(), store.dataset(id))).collect(),
        job: job.actions.iter().map(|action| store.action(action)).collect(),
        ..head
    };
    // That an action waits for the one before it goes without saying, and any other needs a name.
    for id in job.action_ids().filter(|id| job[*id].after != Vec::from_iter(id.0.checked_sub(1).map(ActionId))) {
        let mut name = |of: ActionId| file.job[of].name.get_or_insert_with(|| format!("job-{}", of.0 + 1)).clone();
        let names = job[id].after.iter().map(|earlier| name(*earlier)).collect();
        file.job[id].after = Some(Names(names));
    }
    file
}

fn settings(conf: &Conf) -> toml::Table {
    let typed = |key: &str, text: &str| match Key::named(key).map(|key| key.kind) {
        Some(Kind::Count | Kind::Number | Kind::Fraction | Kind::Bool) => text.parse().unwrap_or_else(|_| text.into()),
        _ => toml::Value::from(text),
    };
    let stated = conf.iter().filter(|(key, _)| *key != VERSION.name);
    stated.map(|(key, setting)| (key.to_owned(), typed(key, &setting.value))).collect()
}

/// A tree as a file has it.
#[derive(Default)]
struct Listed {
    scan: Names,
    read: Names,
    tasks: Option<Count>,
    operators: Vec<OperatorEntry>,
}

/// The entries of a part of a tree.
#[derive(Default)]
struct Chain {
    first: Option<String>,
    entries: Vec<OperatorEntry>,
    /// How deep their `via` lists nest.
    depth: usize,
}

impl Store<'_> {
    pub fn dataset(&self, id: DataId) -> DatasetEntry {
        let dataset = &self.job[id];
        let Listed { scan, read, operators, .. } = dataset.recipe.map(|recipe| self.listed(recipe)).unwrap_or_default();
        dataset_figures!(dataset => DatasetEntry { scan, read, operators })
    }

    pub fn stage(&self, id: StageId) -> StageEntry {
        let stage = &self.job[id];
        let Listed { scan, read, tasks, operators } = self.listed(stage.root);
        stage_figures!(stage => StageEntry {
            name: Some((self.stage_name)(id)),
            scan,
            read,
            tasks,
            operators,
            write: stage.write.map(self.data_name),
            collect: stage.collect.map(self.data_name),
            broadcasts: self.data_names(&stage.broadcasts),
            after: Names(stage.after.iter().copied().map(self.stage_name).collect()),
        })
    }

    fn action(&self, action: &Action) -> JobEntry {
        JobEntry {
            name: action.name.clone(),
            after: None,
            delay: action.delay,
            repeat: action.repeat,
            pool: action.pool.clone(),
            unpersist: self.data_names(&action.unpersist),
            spark: settings(&action.conf),
            stage: action.stages.iter().map(|id| self.stage(*id)).collect(),
        }
    }

    fn data_names(&self, ids: &[DataId]) -> Names {
        Names(ids.iter().copied().map(self.data_name).collect())
    }

    fn listed(&self, root: OperatorId) -> Listed {
        let (mut listed, mut chains) = (Listed::default(), Vec::<Chain>::new());
        for operator in self.job.operators(root) {
            let mut pop = || chains.pop().expect("inputs come before their operator");
            let chain = match operator {
                Operator::Tasks(count) => {
                    listed.tasks = Some(Count(*count));
                    Chain::default()
                }
                Operator::Scan(data) | Operator::Read(data) => {
                    let list = if matches!(operator, Operator::Scan(_)) { &mut listed.scan } else { &mut listed.read };
                    list.0.push((self.data_name)(*data));
                    Chain { first: list.0.last().cloned(), ..Chain::default() }
                }
                Operator::Apply(unary, _) => pop().apply(unary),
                Operator::Join(join, _) => {
                    // A broadcast is none of the task's inputs.
                    listed.scan.0.pop_if(|_| join.strategy == Strategy::Broadcast);
                    let right = pop();
                    pop().meet(right, |other| join_entry(join, other))
                }
                Operator::Union(_) => {
                    let right = pop();
                    pop().meet(right, OperatorEntry::Union)
                }
                Operator::Zip(_) => {
                    pop();
                    pop()
                }
            };
            chains.push(chain);
        }
        Listed { operators: chains.pop().unwrap_or_default().entries, ..listed }
    }
}

impl Chain {
    fn apply(mut self, unary: &Unary) -> Self {
        let entry = match unary.clone() {
            Unary::Map(map) => OperatorEntry::Map(map),
            Unary::Sort(sort) => OperatorEntry::Sort(sort),
            Unary::HashAggregate(aggregate) => OperatorEntry::HashAggregate(aggregate),
            Unary::ObjectAggregate(aggregate) => OperatorEntry::ObjectAggregate(aggregate),
            Unary::Window(window) => OperatorEntry::Window(window),
            Unary::PythonEval(eval) => OperatorEntry::PythonEval(eval),
            Unary::Collection(Collection { keeps, keys, object_size, object_sizes }) => {
                let entry = CollectionEntry { keys, object_size, object_sizes, ..CollectionEntry::default() };
                let is_cogroup = |last: &mut _| keeps == Keeps::Groups && matches!(last, OperatorEntry::Union(_));
                match (keeps, self.entries.pop_if(is_cogroup)) {
                    (_, Some(OperatorEntry::Union(OtherInput { with, via }))) => {
                        OperatorEntry::Cogroup(CollectionEntry { with, via, ..entry })
                    }
                    (Keeps::Groups, _) => OperatorEntry::Group(entry),
                    (Keeps::Combiners, _) => OperatorEntry::Combine(entry),
                    (Keeps::Sorted, _) => OperatorEntry::SortByKey(entry),
                }
            }
        };
        self.entries.push(entry);
        self
    }

    /// Adds an operator that takes `right` as its second input.
    fn meet(mut self, right: Self, entry: impl FnOnce(OtherInput) -> OperatorEntry) -> Self {
        self.depth = self.depth.max(right.depth + 1);
        if right.depth < DEEPEST_VIA {
            self.entries.push(entry(OtherInput { with: right.first, via: right.entries }));
        } else {
            self.entries.push(OperatorEntry::Branch(OtherInput { with: right.first, via: Vec::new() }));
            self.entries.extend(right.entries);
            self.entries.push(entry(OtherInput::default()));
        }
        self
    }
}

fn join_entry(join: &Join, OtherInput { with, via }: OtherInput) -> OperatorEntry {
    let [left, right] = join.sides.clone().map_or([None, None], |sides| sides.map(|side| Some(side.into())));
    let entry = JoinEntry {
        with,
        via,
        kind: Some(join.kind).filter(|kind| *kind != JoinType::default()),
        key: Some(join.key).filter(|key| *key != JoinKey::default()),
        key_size: join.key_size,
        key_range: join.key_range,
        radix: Some(join.radix).filter(|radix| *radix != (join.key == JoinKey::Long)),
        presorted: Sides::of(join.presorted),
        rows: join.rows,
        row_size: join.row_size,
        on: join.on,
        adaptive: join.adaptive.then_some(true),
        left,
        right,
    };
    match join.strategy {
        Strategy::SortMerge => OperatorEntry::SortMergeJoin(entry),
        Strategy::ShuffledHash => OperatorEntry::ShuffledHashJoin(entry),
        Strategy::Broadcast => OperatorEntry::BroadcastJoin(entry),
    }
}
