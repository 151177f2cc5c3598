//! The graph of work: a node for each run of a stage, linked by shuffles, by `after` and by jobs.

use std::{collections::BTreeMap, sync::Arc};

use super::{Catalog, Cursor, DeclaredJob, order, plain_stage, stage_at};
use crate::{
    Result, Time,
    error::did_you_mean,
    limits,
    scenario::model::{Application, DataId, Node, Stage, Step},
};

pub fn link(app: &mut Application, jobs: &[DeclaredJob<'_>], catalog: &Catalog<'_>, root: Cursor<'_>) -> Result<()> {
    let mut stage_ids = BTreeMap::new();
    for (id, stage) in app.stages.iter().enumerate() {
        if stage_ids.insert(stage.name.clone(), id).is_some() {
            return Err(stage_at(stage, jobs).key("name").error(format!("two stages are called `{}`", stage.name)));
        }
    }
    let total = |job: &DeclaredJob<'_>| repeats(job).saturating_mul(job.stages.len() as u64 + 1);
    limits::STAGES.check(jobs.iter().map(total).fold(0, u64::saturating_add))?;
    let (stages, datasets) = (app.stages.len(), app.data.len());
    let mut graph = Graph {
        app,
        jobs,
        root,
        stage_ids,
        latest_run: vec![None; stages],
        implied: vec![None; datasets],
        computed: vec![None; datasets],
        last_broadcast: vec![None; datasets],
        lineage: Vec::new(),
        run: JobRun::default(),
    };
    graph.add_jobs(catalog)?;
    order::check_for_cycles(graph.app, jobs, root)?;
    for (data, end) in graph.last_broadcast.into_iter().enumerate() {
        if let Some(end) = end.filter(|_| app.data[data].cache.is_none()) {
            app.nodes[end as usize].drops.push(data);
        }
    }
    order::sort_stages(app);
    Ok(())
}

fn repeats(job: &DeclaredJob<'_>) -> u64 {
    job.job.repeat.map_or(1, |repeat| repeat.0)
}

struct Graph<'a> {
    app: &'a mut Application,
    jobs: &'a [DeclaredJob<'a>],
    root: Cursor<'a>,
    stage_ids: BTreeMap<Arc<str>, usize>,
    /// By declared stage.
    latest_run: Vec<Option<u32>>,
    /// By dataset: its implied map stage, which runs once, as Spark skips a stage whose output exists.
    implied: Vec<Option<u32>>,
    /// By dataset: the node after which it can be computed.
    computed: Vec<Option<u32>>,
    /// By dataset: the end of the last job that uses it as a broadcast.
    last_broadcast: Vec<Option<u32>>,
    /// The datasets being followed back, to find one that needs itself.
    lineage: Vec<DataId>,
    run: JobRun,
}

/// The run of a job that is being added.
#[derive(Default)]
struct JobRun {
    job: usize,
    start: u32,
    end: u32,
    computed: Vec<DataId>,
}

impl Graph<'_> {
    fn add_jobs(&mut self, catalog: &Catalog<'_>) -> Result<()> {
        let mut ends = BTreeMap::new();
        let (mut previous, mut first_stage) = (None, 0);
        for (index, declared) in self.jobs.iter().enumerate() {
            let earlier = |name: &String| {
                ends.get(name.as_str()).copied().ok_or_else(|| {
                    let error = declared.at.key("after").error(format!("no earlier job is called `{name}`"));
                    error.help(did_you_mean(name, ends.keys().copied()))
                })
            };
            let mut after = match &declared.job.after {
                Some(names) => names.0.iter().map(earlier).collect::<Result<Vec<_>>>()?,
                None => Vec::from_iter(previous),
            };
            let find = |name: &String| catalog.find(name, declared.at.key("unpersist"));
            let drops = declared.job.unpersist.0.iter().map(find).collect::<Result<Vec<_>>>()?;
            self.run = JobRun { job: index, ..JobRun::default() };
            for _ in 0..repeats(declared) {
                self.add_run(first_stage, &after)?;
                self.app.nodes[self.run.end as usize].drops.clone_from(&drops);
                after = vec![self.run.end];
            }
            let end = self.add_node(None, Time::ZERO);
            after.into_iter().for_each(|parent| self.edge(parent, end));
            if let Some(name) = &declared.job.name
                && ends.insert(name.as_str(), end).is_some()
            {
                return Err(declared.at.key("name").error(format!("two jobs are called `{name}`")));
            }
            previous = Some(end);
            first_stage += declared.stages.len();
        }
        Ok(())
    }

    fn add_run(&mut self, first_stage: usize, after: &[u32]) -> Result<()> {
        let declared = &self.jobs[self.run.job];
        // A repeat writes its shuffles anew, so what is computed from them waits anew.
        self.run.computed.drain(..).for_each(|data| self.computed[data] = None);
        self.run.start = self.add_node(None, declared.job.delay.unwrap_or_default().0);
        self.run.end = self.add_node(None, Time::ZERO);
        after.iter().for_each(|parent| self.edge(*parent, self.run.start));
        self.edge(self.run.start, self.run.end);
        let mut nodes = Vec::new();
        for (id, stage) in (first_stage..).zip(declared.stages) {
            nodes.push(self.add_stage(id, stage.delay.unwrap_or_default().0));
            self.latest_run[id] = nodes.last().copied();
        }
        for ((id, stage), node) in (first_stage..).zip(declared.stages).zip(nodes) {
            let at = stage_at(&self.app.stages[id], self.jobs);
            for name in &stage.after.0 {
                let parent = self.stage_ids.get(name.as_str()).and_then(|parent| self.latest_run[*parent]);
                let Some(parent) = parent else {
                    let error =
                        at.key("after").error(format!("no stage of this job or an earlier one is called `{name}`"));
                    return Err(error.help(did_you_mean(name, self.stage_ids.keys().map(AsRef::as_ref))));
                };
                self.edge(parent, node);
            }
            self.link_inputs(&self.app.stages[id].steps.clone(), node, node, at)?;
        }
        limits::STAGES.check(self.app.nodes.len() as u64 / 4)
    }

    /// Makes `node` wait for what `steps` read. The shuffles among that are read by the stage `reader`.
    fn link_inputs(&mut self, steps: &[Step], node: u32, reader: u32, at: Cursor<'_>) -> Result<()> {
        for step in steps {
            let (Step::Read(data) | Step::Scan(data) | Step::Broadcast { data, .. }) = *step else { continue };
            if matches!(step, Step::Broadcast { .. }) {
                self.last_broadcast[data] = Some(self.run.end);
            }
            if matches!(step, Step::Read(_)) || self.app.data[data].writer.is_some() {
                let writer = self.map_stage(data, at)?;
                self.edge(writer, node);
                self.app.nodes[reader as usize].shuffles.push(writer);
            } else if !self.app.data[data].recipe.is_empty() {
                let ready = self.computable(data, reader)?;
                self.edge(ready, node);
            }
        }
        Ok(())
    }

    fn map_stage(&mut self, data: DataId, at: Cursor<'_>) -> Result<u32> {
        let name = self.app.data[data].name.clone();
        if let Some(writer) = self.app.data[data].writer {
            return self.latest_run[writer].ok_or_else(|| {
                at.error(format!("`{name}` is read here before the stage `{}` writes it", self.app.stages[writer].name))
            });
        }
        if let Some(node) = self.implied[data] {
            return Ok(node);
        }
        let steps = [Step::Scan(data)];
        let stage = plain_stage(steps.to_vec(), Some(data));
        self.app.stages.push(Stage { name: format!("shuffle {name}").into(), job: self.run.job, ..stage });
        let node = self.add_stage(self.app.stages.len() - 1, Time::ZERO);
        self.link_inputs(&steps, node, node, at)?;
        self.implied[data] = Some(node);
        Ok(node)
    }

    fn computable(&mut self, data: DataId, reader: u32) -> Result<u32> {
        if let Some(node) = self.computed[data] {
            return Ok(node);
        }
        let at = self.root.key("data").key(&self.app.data[data].name);
        if let Some(first) = self.lineage.iter().position(|met| *met == data) {
            return Err(order::cycle(self.lineage[first..].iter().map(|data| &*self.app.data[*data].name), at));
        }
        self.lineage.push(data);
        limits::LINEAGE.check(self.lineage.len() as u64).map_err(|error| error.at(at.place()))?;
        let node = self.add_node(None, Time::ZERO);
        self.link_inputs(&self.app.data[data].recipe.clone(), node, reader, at)?;
        self.lineage.pop();
        self.computed[data] = Some(node);
        self.run.computed.push(data);
        Ok(node)
    }

    fn add_stage(&mut self, stage: usize, delay: Time) -> u32 {
        self.app.stages[stage].runs += 1;
        let node = self.add_node(Some(stage), delay);
        self.edge(self.run.start, node);
        self.edge(node, self.run.end);
        node
    }

    fn add_node(&mut self, stage: Option<usize>, delay: Time) -> u32 {
        self.app.nodes.push(Node { stage, delay, ..Node::default() });
        self.app.nodes.len() as u32 - 1
    }

    fn edge(&mut self, parent: u32, child: u32) {
        self.app.nodes[parent as usize].children.push(child);
        self.app.nodes[child as usize].parents += 1;
    }
}
