//! Types of node: packing executors onto them, and choosing one.

use rayon::prelude::*;

use super::{
    NodeChoice, Tuning,
    knobs::changed,
    rank::Rank,
    search::{self, Candidate, Found, Search},
    shapes::{databricks_node, executors, keeps_count, resized},
    space::{Knob, Space},
};
use crate::{
    Bytes, Error, Result,
    engine::executors_per_node,
    layout::Layout,
    scenario::format::Node,
    settings::{Master, Platform, keys},
    study::{Flaw, Run, Values, in_order, subject::unless_refused},
};

/// The other settings are tuned on the best type and this many more; the rest keep what the first scan found.
const FINALISTS: usize = 3;
const HEAP_STEP: Bytes = Bytes::mib(256);

/// One way to divide a node.
#[derive(Clone, Copy, PartialEq)]
struct Packing {
    cores: u32,
    /// `None` where the platform picks it.
    heap: Option<Bytes>,
    per_node: u32,
}

/// Finds the best use of each type, lists them in `choices` from the best down, and gives the best.
pub(super) fn choose(tuning: &Tuning<'_>, choices: &mut Vec<NodeChoice>) -> Result<Found> {
    if tuning.today.settings.master == Master::Local {
        let help = "add --conf spark.master=yarn, with the executors' settings".to_owned();
        return Err(Error::input("this job runs in local mode, so it has no executors to put on nodes").help(help));
    }
    let platform = tuning.today.settings.platform;
    if platform.is_serverless() || platform == Platform::Glue {
        let help = "leave --nodes out, and the platform's own sizes of worker are tried".to_owned();
        return Err(Error::input(format!("{} has no types of node to choose from", platform.title())).help(help));
    }
    let starts = in_order(tuning.options.nodes.par_iter().map(|node| start_on(tuning, node)))?;
    let mut promises: Vec<_> = starts.iter().flatten().map(Start::promise).collect();
    promises.sort_by(Rank::order);
    let bar = promises.get(FINALISTS).copied();
    let end = |start: Start<'_>| start.end(bar);
    let results = in_order(starts.into_par_iter().map(|start| start.map(end).transpose()))?;
    let (mut ranked, mut too_small) = (Vec::new(), Vec::new());
    for (node, result) in tuning.options.nodes.iter().zip(results) {
        let name = node.name.clone().unwrap_or_default();
        let mut choice =
            NodeChoice { name, executors_per_node: 0, conf: Values::new(), run: None, flaw: Some(Flaw::Refused) };
        let Some((rank, packing, found)) = result else {
            too_small.push(choice);
            continue;
        };
        choice.run = unless_refused(found.base.with(&found.conf)?.estimate())?.ok().as_ref().map(Run::from);
        choice.executors_per_node = packing.per_node.into();
        choice.conf = found.conf.clone();
        choice.flaw = found.flaw;
        ranked.push((rank, choice, found));
    }
    ranked.sort_by(|a, b| a.0.order(&b.0));
    let tried = ranked.iter().map(|(.., found)| found.tried).sum();
    *choices = ranked.iter().map(|(_, choice, _)| choice.clone()).chain(too_small).collect();
    let nothing = Found {
        base: tuning.subject.clone(),
        conf: Values::new(),
        flaw: Some(Flaw::Refused),
        unproven: None,
        tried,
        is_spent: false,
    };
    Ok(ranked.into_iter().next().map_or(nothing, |(.., found)| Found { tried, unproven: None, ..found }))
}

/// The search on one type of node, under its best packing, before it descends.
struct Start<'a> {
    packing: Packing,
    search: Search<'a>,
    candidates: [Candidate; 2],
}

impl Start<'_> {
    fn promise(&self) -> Rank {
        search::best(self.candidates.clone()).rank
    }

    /// Only a start that is no worse than `bar` is followed up.
    fn end(self, bar: Option<Rank>) -> Result<(Rank, Packing, Found)> {
        let is_finalist = bar.is_none_or(|bar| self.promise() <= bar);
        let best = if is_finalist { self.search.descend(self.candidates)? } else { search::best(self.candidates) };
        Ok((best.rank, self.packing, self.search.finish(best)))
    }
}

/// Scans the count of nodes under each packing. `None` if no executor fits.
fn start_on<'a>(tuning: &'a Tuning<'a>, node: &Node) -> Result<Option<Start<'a>>> {
    let mut base = tuning.subject.clone();
    base.what_if.node = Some(node.clone());
    let start = |packing| {
        let search = Search::new(tuning, base.clone(), space(tuning, node, packing));
        Ok(Start { packing, candidates: search.starts()?, search })
    };
    let starts = packings(tuning, node).into_iter().map(start).collect::<Result<Vec<_>>>()?;
    Ok(starts.into_iter().min_by(|a, b| a.promise().order(&b.promise())))
}

fn packings(tuning: &Tuning<'_>, node: &Node) -> Vec<Packing> {
    let (settings, node_cores) = (&tuning.today.settings, node.cores.0.min(4096) as u32);
    // Databricks gives each node one executor, and sizes it itself.
    if settings.platform == Platform::Databricks {
        return vec![Packing { cores: node_cores, heap: None, per_node: 1 }];
    }
    let widths = if tuning.options.keeps(keys::EXECUTOR_CORES) { vec![] } else { vec![node_cores.min(4), 5] };
    let mut packings = Vec::new();
    for cores in [settings.executor_cores].into_iter().chain(widths) {
        // A job that is short of memory may do best to leave half of the cores idle.
        let halved = (cores == settings.executor_cores).then_some(node_cores / cores / 2);
        let packed =
            [node_cores / cores].into_iter().chain(halved).filter_map(|count| pack(tuning, node, cores, count));
        packings.extend(packed.filter(|packing| !packings.contains(packing)).collect::<Vec<_>>());
    }
    packings
}

/// The largest heap with which `count` executors fit. Memory that is left over is paid for all the same.
fn pack(tuning: &Tuning<'_>, node: &Node, cores: u32, count: u32) -> Option<Packing> {
    let mut settings = tuning.today.settings.clone();
    settings.executor_cores = cores;
    let fitting = |heap: Bytes| {
        let settings = settings.with_heap(heap);
        let layout = Layout::new(&settings).ok().filter(|layout| layout.allocated() <= tuning.max_container())?;
        Some(Packing { cores, heap: Some(heap), per_node: executors_per_node(node, &settings, &layout) as u32 })
    };
    if tuning.options.keeps(keys::EXECUTOR_MEMORY) {
        return fitting(settings.executor_memory).filter(|packing| packing.per_node > 0);
    }
    let most =
        Bytes(node.memory.bytes().0.checked_div(count.into())?).min(tuning.max_container()).min(Bytes::gib(4096));
    (1..=most.0 / HEAP_STEP.0)
        .rev()
        .filter_map(|steps| fitting(HEAP_STEP * steps))
        .find(|packing| packing.per_node >= count)
}

/// Its ladder is the count of nodes, from a fifth of today's cores to five times as many.
fn space(tuning: &Tuning<'_>, node: &Node, Packing { cores, heap, per_node }: Packing) -> Space {
    let (settings, (_, count)) = (&tuning.today.settings, executors(tuning));
    let ladder = if keeps_count(tuning) {
        Knob::ladder(vec![(count.into(), false)], count.into(), |_| resized(tuning, cores, count))
    } else {
        let today = f64::from(settings.executor_cores) * f64::from(count) / f64::from(cores * per_node);
        let nodes = (-9..=9).map(|step| (today * libm::exp2(f64::from(step) / 4.0)).round().max(1.0) as u64);
        Knob::ladder(nodes.map(|nodes| (nodes, false)).collect(), today as u64, |nodes| {
            resized(tuning, cores, (nodes as u32).saturating_mul(per_node))
        })
    };
    let size = match heap {
        Some(heap) => {
            Vec::from_iter(changed(keys::EXECUTOR_MEMORY, settings.executor_memory, heap, Bytes::spark_spelling))
        }
        None => {
            let name = node.name.clone().map(|name| (keys::DATABRICKS_NODE_TYPE.name, name));
            databricks_node(cores, Bytes::mib(node.memory.bytes().whole_mib())).into_iter().chain(name).collect()
        }
    };
    Space::around(tuning, ladder, size.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}
