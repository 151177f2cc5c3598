//! `EnsureRequirements` for joins of another kind: stages are divided where rows must now be shuffled, and run as one
//! where they no longer are.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Choice, Choices, Lineage, Lineages};
use crate::{
    fitted,
    operators::{JoinType, Map, Role, Strategy, Unary},
    plan::Growth,
    scenario::{
        format::{Count, KeyId, Size, Unseen},
        job::{ActionId, DataId, Dataset, Job, Join, Operator, OperatorId, Stage, StageId},
        model::Application,
    },
    units::Guess,
};

/// The first word of an `UnsafeRow`.
const NULL_BITS: f64 = 8.0;

pub struct Rewritten {
    pub job: Job,
    pub growth: Growth,
    /// By stage: the stated one that it is, or is a part of.
    pub part_of: Vec<StageId>,
    /// By stated stage that has changed: the stated stages whose work it now does.
    pub made_from: FxHashMap<StageId, Vec<StageId>>,
    /// By stage that no longer runs: the reader of its shuffle, which does its work.
    pub moved_to: FxHashMap<StageId, StageId>,
}

pub fn rewrite(job: &Job, stated: &Application, choices: &Choices, lineages: &Lineages) -> Rewritten {
    let (part_of, made_from) = (job.stage_ids().collect(), FxHashMap::default());
    let new = Rewritten {
        job: job.clone(),
        growth: lineages.growth.clone(),
        part_of,
        made_from,
        moved_to: FxHashMap::default(),
    };
    let mut rewriter = Rewriter {
        new,
        choices,
        lineages,
        guess: stated.guess,
        uses: Uses::of(job),
        host: None,
        reshuffled: FxHashMap::default(),
        needless: FxHashMap::default(),
    };
    for id in stated.stages.iter().filter_map(|stage| stage.declared) {
        rewriter.host = Some(id);
        let output = rewriter.tree(job[id].root);
        rewriter.new.job[id].root = output.top;
        let needless = job[id].write.filter(|data| output.is_disturbed && output.is_on(job[*data].on));
        rewriter.needless.extend(needless.map(|data| (data, output)));
    }
    rewriter.host = None;
    for id in job.data_ids() {
        rewriter.new.job[id].recipe = job[id].recipe.map(|recipe| rewriter.tree(recipe).top);
    }
    rewriter.skip_unused_collects();
    rewriter.new
}

/// Who makes and who uses each dataset.
struct Uses {
    makers: Vec<Option<StageId>>,
    readers: Vec<usize>,
    /// By stage.
    actions: Vec<ActionId>,
}

impl Uses {
    fn of(job: &Job) -> Self {
        let (makers, readers) = (vec![None; job.data.len()], vec![0; job.data.len()]);
        let mut uses = Self { makers, readers, actions: vec![ActionId::default(); job.stages.len()] };
        for action in job.action_ids() {
            for &id in &job[action].stages {
                uses.actions[id] = action;
                job[id].write.iter().chain(&job[id].collect).for_each(|data| uses.makers[*data] = Some(id));
                job.sources(job[id].root).chain(job[id].broadcasts.clone()).for_each(|data| uses.readers[data] += 1);
            }
        }
        let recipes = job.data.iter().filter_map(|dataset| dataset.recipe);
        recipes.flat_map(|recipe| job.sources(recipe)).for_each(|data| uses.readers[data] += 1);
        uses
    }

    fn maker(&self, data: DataId) -> Option<StageId> {
        *self.makers.get(data.0 as usize)?
    }
}

/// The rows that leave an operator, and how they are divided among tasks.
#[derive(Clone, Copy)]
struct Partitioned {
    top: OperatorId,
    /// The key that they are partitioned by.
    on: Option<KeyId>,
    /// Whether they are in its order too.
    is_sorted: bool,
    /// Whether a join below is of another kind than was stated.
    is_changed: bool,
    /// Whether they are no longer divided as the operators above them were stated for.
    is_disturbed: bool,
}

impl Partitioned {
    fn unordered(top: OperatorId, on: Option<KeyId>) -> Self {
        Self { top, on, is_sorted: false, is_disturbed: false, is_changed: false }
    }

    fn is_on(self, key: Option<KeyId>) -> bool {
        key.is_some() && self.on == key
    }
}

struct Rewriter<'a> {
    new: Rewritten,
    choices: &'a Choices,
    lineages: &'a Lineages,
    guess: Guess,
    uses: Uses,
    /// The stage whose operators are being rewritten; none for a recipe.
    host: Option<StageId>,
    /// The shuffle that has taken the place of a broadcast, which several joins may share.
    reshuffled: FxHashMap<(DataId, Option<KeyId>), DataId>,
    /// By shuffle: the rows that go into it, if they are now partitioned by its key already.
    needless: FxHashMap<DataId, Partitioned>,
}

impl Rewriter<'_> {
    fn tree(&mut self, root: OperatorId) -> Partitioned {
        let tree = self.new.job.tree(root);
        let reads_needless =
            |id: &OperatorId| matches!(&self.new.job[*id], Operator::Read(data) if self.needless.contains_key(data));
        if !tree.iter().any(|id| self.choices.contains_key(id) || reads_needless(id)) {
            return Partitioned::unordered(root, None);
        }
        self.new.made_from.extend(self.host.map(|host| (host, vec![host])));
        let relied_on = relied_on(&self.new.job, &tree);
        let mut streams = Vec::<Partitioned>::new();
        for (position, &id) in tree.iter().enumerate() {
            let mut pop = || streams.pop().expect("inputs come before their operator");
            let stream = match self.new.job[id].clone() {
                Operator::Tasks(_) | Operator::Scan(_) => Partitioned::unordered(id, None),
                Operator::Read(data) => {
                    self.in_place_of(data).unwrap_or(Partitioned::unordered(id, self.new.job[data].on))
                }
                Operator::Apply(unary, _) => {
                    let next = tree.get(position + 1).and_then(|next| self.new.job[*next].unary());
                    let sorts_for_window = matches!((&unary, next), (Unary::Sort(_), Some(Unary::Window(_))));
                    self.apply(pop(), is_clustered(&unary) || sorts_for_window, unary)
                }
                Operator::Join(join, _) => {
                    let (right, left) = (pop(), pop());
                    self.join(id, *join, [left, right], relied_on.contains(&id))
                }
                operator @ (Operator::Union(_) | Operator::Zip(_)) => {
                    let (right, left) = (pop(), pop());
                    let both = if matches!(operator, Operator::Zip(_)) { Operator::Zip } else { Operator::Union };
                    let top = self.new.job.add(both([left.top, right.top]));
                    Partitioned {
                        is_disturbed: left.is_disturbed || right.is_disturbed,
                        is_changed: left.is_changed || right.is_changed,
                        ..Partitioned::unordered(top, None)
                    }
                }
            };
            streams.push(stream);
        }
        streams[0]
    }

    fn apply(&mut self, mut input: Partitioned, needs_keys_together: bool, mut unary: Unary) -> Partitioned {
        if needs_keys_together && input.is_disturbed {
            input = self.shuffle(input, Dataset::default());
            if let Unary::Window(window) = &mut unary {
                window.presorted = None;
            }
        }
        let is_sorted = input.is_sorted && matches!(unary, Unary::Map(_) | Unary::PythonEval(_));
        Partitioned { top: self.new.job.add(Operator::Apply(unary, input.top)), is_sorted, ..input }
    }

    /// `is_relied_on` says whether an operator above needs the join's partitioning.
    fn join(&mut self, id: OperatorId, mut join: Join, mut sides: [Partitioned; 2], is_relied_on: bool) -> Partitioned {
        let stated = Choice::stated(&join);
        let (choice, is_split) = self.choices.get(&id).copied().unwrap_or((stated, false));
        let is_changed = choice != stated || sides.iter().any(|side| side.is_changed);
        let was_broadcast = stated.strategy == Strategy::Broadcast;
        if was_broadcast && choice == stated {
            return Partitioned { top: self.add_join(join, sides), ..sides[0] };
        }
        // A broadcast join passes on the partitioning of its streamed side, and any other gives its own.
        let expected = if was_broadcast { sides[0].on.filter(|_| !sides[0].is_disturbed) } else { join.on };
        let needs_shuffles = choice.strategy != Strategy::Broadcast || choice.adaptive;
        for (index, side) in sides.iter_mut().enumerate() {
            if side.is_on(join.on) || !was_broadcast && !side.is_disturbed {
                side.is_sorted = side.is_sorted && side.is_on(join.on) || join.presorted[index] && !side.is_changed;
                side.on = join.on;
            } else if needs_shuffles {
                let dataset = self.rows_of(id, &join, index);
                *side = match index {
                    1 if was_broadcast => self.shuffle_broadcast(*side, dataset),
                    _ => self.shuffle(*side, dataset),
                };
            }
        }
        let built = usize::from(!choice.builds_left);
        let mut output = sides[1 - built];
        if choice.strategy == Strategy::Broadcast {
            sides[built] = self.collect(sides[built], self.rows_of(id, &join, built), self.lineage(id, built).scale);
            // `OptimizeShuffleWithLocalRead` gives way where another shuffle would have to make up for it.
            if !(choice.adaptive && is_relied_on) {
                output = self.unshuffle(output, join.on, !choice.adaptive);
            }
        }
        let sides = [output, sides[built]];
        join.presorted = sides.map(|side| side.is_sorted);
        join.kind = if choice.builds_left { join.kind.mirrored() } else { join.kind };
        join.strategy = choice.strategy;
        let stays_shuffled = !was_broadcast && choice.strategy != Strategy::Broadcast;
        Partitioned {
            on: output.on.filter(|_| join.kind != JoinType::Full && !is_split),
            is_sorted: output.is_sorted || choice.strategy == Strategy::SortMerge,
            is_disturbed: is_split || !stays_shuffled && !output.is_on(expected),
            is_changed,
            top: self.add_join(join, sides),
        }
    }

    fn add_join(&mut self, join: Join, sides: [Partitioned; 2]) -> OperatorId {
        self.new.job.add(Operator::Join(join.into(), sides.map(|side| side.top)))
    }

    /// One side of a stated join as a dataset.
    fn rows_of(&self, id: OperatorId, join: &Join, side: usize) -> Dataset {
        let other = self.lineage(id, 1 - side);
        let stated = join.sides.as_ref().map(|sides| &sides[side]);
        // The streamed rows can have no more keys than the table that they are looked up in has rows.
        let keys = other.largest.zip(stated).map(|((_, rows), stated)| Count((rows as u64).min(stated.rows.0)));
        Dataset {
            rows: stated.map(|side| side.rows),
            row_size: stated.map(|side| side.row_size.likely),
            keys: keys.filter(|keys| side == 0 && keys.0 > 0),
            on: join.on,
            ..Dataset::default()
        }
    }

    fn lineage(&self, join: OperatorId, side: usize) -> Lineage {
        self.lineages.operators[self.new.job[join].inputs()[side]]
    }

    /// Ends a stage at these rows, and gives the dataset that they become. `end` says how the stage makes it.
    fn divide(&mut self, top: OperatorId, dataset: Dataset, end: fn(&mut Stage) -> &mut Option<DataId>) -> DataId {
        let Rewritten { job, growth, part_of, .. } = &mut self.new;
        growth.push(1.0);
        let fields = dataset.row_size.map_or(1.0, |Size(each)| (each - NULL_BITS).max(1.0) / each.max(1.0));
        let compression = fitted::FIELD_COMPRESSION * fields / self.guess.factor(fitted::range::NEW_SHUFFLE);
        let dataset = Dataset { compression: Some(compression), ..dataset };
        let Some(host) = self.host else {
            return job.add_data(Dataset { name: "join side".to_owned(), recipe: Some(top), ..dataset });
        };
        let data = job.add_data(Dataset { name: format!("join side in {}", job[host].name), ..dataset });
        let mut part =
            Stage { root: top, write: None, collect: None, output: None, only_first: None, ..job[host].clone() };
        *end(&mut part) = Some(data);
        let part = job.add_stage(part);
        job[self.uses.actions[host]].stages.push(part);
        part_of.push(host);
        data
    }

    fn input(&mut self, operator: Operator, on: Option<KeyId>) -> Partitioned {
        Partitioned { is_changed: true, ..Partitioned::unordered(self.new.job.add(operator), on) }
    }

    /// The shuffle by this key that the rows come straight from.
    fn written(&self, stream: Partitioned, on: Option<KeyId>) -> Option<DataId> {
        self.new.job[stream.top].source().filter(|data| on.is_some() && self.new.job[*data].on == on)
    }

    fn shuffle(&mut self, stream: Partitioned, dataset: Dataset) -> Partitioned {
        let on = dataset.on;
        let data =
            self.written(stream, on).unwrap_or_else(|| self.divide(stream.top, dataset, |stage| &mut stage.write));
        self.input(Operator::Read(data), on)
    }

    /// Has the stage that collected a broadcast shuffle its rows instead.
    fn shuffle_broadcast(&mut self, side: Partitioned, dataset: Dataset) -> Partitioned {
        let (job, on) = (&self.new.job, dataset.on);
        let Some(data) = job[side.top].source() else { return side };
        if let Some(shuffle) = self.reshuffled.get(&(data, on)) {
            return self.input(Operator::Read(*shuffle), on);
        }
        let collector = self.uses.maker(data).filter(|stage| job[*stage].collect == Some(data));
        let rows = collector.map_or(side, |stage| Partitioned::unordered(job[stage].root, None));
        let host = self.host;
        self.host = collector.or(host);
        let shuffled = self.shuffle(rows, dataset);
        self.host = host;
        let Some(shuffle) = self.new.job[shuffled.top].source() else { return shuffled };
        self.reshuffled.insert((data, on), shuffle);
        let is_shared = self.uses.readers[data] > 1;
        if is_shared { shuffled } else { self.in_place_of(shuffle).unwrap_or(shuffled) }
    }

    /// The rows, which have grown by `scale`, as a dataset to broadcast.
    fn collect(&mut self, stream: Partitioned, dataset: Dataset, scale: f64) -> Partitioned {
        let data = self.new.job[stream.top].source().unwrap_or_else(|| {
            let data = self.divide(stream.top, dataset, |stage| &mut stage.collect);
            if self.host.is_some() {
                self.new.growth[data] = scale;
            }
            data
        });
        self.input(Operator::Scan(data), None)
    }

    /// Reads rows that were shuffled for a join map by map. If `is_unwritten`, Spark knew better than to write them.
    fn unshuffle(&mut self, stream: Partitioned, on: Option<KeyId>, is_unwritten: bool) -> Partitioned {
        let Some(data) = self.written(stream, on) else { return stream };
        let fused = is_unwritten.then(|| self.fuse(data)).flatten();
        fused.unwrap_or_else(|| self.input(Operator::Scan(data), None))
    }

    /// The rows of a shuffle that a changed join has made needless, since they are partitioned by its key before it.
    fn in_place_of(&mut self, data: DataId) -> Option<Partitioned> {
        let Partitioned { on, is_sorted, .. } = *self.needless.get(&data)?;
        Some(Partitioned { on, is_sorted, ..self.fuse(data)? })
    }

    /// Moves the work of a shuffle's writer into this stage, if no other needs the shuffle, and gives its rows.
    fn fuse(&mut self, data: DataId) -> Option<Partitioned> {
        let (host, writer, job) = (self.host?, self.uses.maker(data)?, &mut self.new.job);
        let is_alone = self.uses.readers[data] == 1 && self.uses.actions[host] == self.uses.actions[writer];
        if !is_alone || job[writer].write != Some(data) || !has_only_operators(&job[writer]) {
            return None;
        }
        let resize = Unary::Map(Map { rows: job[data].rows, row_size: job[data].row_size.map(Into::into) });
        let rows = Operator::Apply(resize, job[writer].root);
        let variables = std::mem::take(&mut job[writer].broadcasts);
        job[host].broadcasts.extend(variables);
        job[host].after.push(writer);
        job[data].rows.get_or_insert_default();
        skip(job, writer);
        self.new.moved_to.insert(writer, host);
        let earlier = self.new.made_from.get(&writer).cloned().unwrap_or_else(|| vec![writer]);
        self.new.made_from.entry(host).or_default().extend(earlier);
        Some(self.input(rows, None))
    }

    fn skip_unused_collects(&mut self) {
        let readers = Uses::of(&self.new.job).readers;
        for (data, _) in self.reshuffled.keys().filter(|(data, _)| readers[*data] == 0) {
            if let Some(collector) = self.uses.maker(*data).filter(|stage| self.new.job[*stage].write.is_none()) {
                self.new.job[*data].rows.get_or_insert_default();
                skip(&mut self.new.job, collector);
            }
        }
    }
}

/// Leaves a stage without tasks. It keeps its place, since others may wait for it.
fn skip(job: &mut Job, id: StageId) {
    job[id].root = job.add(Operator::Tasks(0));
    job[id].write = None;
    job[id].collect = None;
}

/// Whether nothing would be lost if its operators ran in another stage.
fn has_only_operators(stage: &Stage) -> bool {
    let holds_more = stage.user_memory.is_some() || stage.python.is_some() || stage.python_memory.is_some();
    let holds_more = holds_more || stage.holds.as_ref().is_some_and(|holds| holds.state.or(holds.group).is_some());
    let runs_own_code = stage.evidence.as_ref().is_some_and(|evidence| evidence.holds != Some(Unseen::Buffers));
    !holds_more && !runs_own_code && stage.unmodelled.0.is_empty() && stage.only_first.is_none()
}

fn is_clustered(unary: &Unary) -> bool {
    unary.exec().properties().role == Role::Clustered
}

/// The operators of a tree whose partitioning one above them needs.
fn relied_on(job: &Job, tree: &[OperatorId]) -> FxHashSet<OperatorId> {
    let mut relied_on = FxHashSet::default();
    for id in tree.iter().rev() {
        let is_shuffled_join = matches!(&job[*id], Operator::Join(join, _) if join.strategy != Strategy::Broadcast);
        if is_shuffled_join || job[*id].unary().is_some_and(is_clustered) || relied_on.contains(id) {
            relied_on.extend(job[*id].inputs());
        }
    }
    relied_on
}
