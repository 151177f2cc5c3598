//! Types of node: reading their prices, packing executors onto them, and choosing one.

use std::path::Path;

use rayon::prelude::*;

use super::{
    NodeChoice, Task, allocated,
    search::{self, Candidate, Found, Rank, Search},
    space::{Knob, Space, changed, executors, resized},
};
use crate::{
    Bytes, Error, Result,
    engine::executors_per_node,
    files,
    layout::Layout,
    scenario::format::{Count, Node},
    settings::{Master, keys},
    study::{Flaw, Run, Values, subject::unless_refused},
};

const MOST_TYPES: usize = 200;
/// The other settings are tuned on the best type and this many more; the rest keep what the first scan found.
const FINALISTS: usize = 3;
const HEAP_STEP: Bytes = Bytes::mib(256);
const FORM: &str = "the first line names the columns: name,cores,memory,price and optionally disk";

/// Reads a CSV file with the columns `name`, `cores`, `memory`, `price` and optionally `disk`. Cores and memory
/// are what executors may have; a size without a unit is GiB.
pub fn read_nodes(path: &Path) -> Result<Vec<Node>> {
    let text = files::read_text(path)?;
    let refuse =
        |line: u64, cause: String| Error::input(format!("{}:{line}: {cause}", path.display())).help(FORM.to_owned());
    let mut builder = csv::ReaderBuilder::new();
    let mut reader = builder.trim(csv::Trim::All).comment(Some(b'#')).flexible(true).from_reader(text.as_bytes());
    let header = reader.headers().map_err(|cause| refuse(1, cause.to_string()))?.clone();
    let column = |name: &str| header.iter().position(|title| title.eq_ignore_ascii_case(name));
    if let Some(name) = ["name", "cores", "memory", "price"].into_iter().find(|name| column(name).is_none()) {
        return Err(refuse(1, format!("there is no column `{name}`")));
    }
    let mut nodes = Vec::new();
    for record in reader.records() {
        let record =
            record.map_err(|cause| refuse(cause.position().map_or(1, csv::Position::line), cause.to_string()))?;
        let line = record.position().map_or(1, csv::Position::line);
        if record.iter().skip(header.len()).any(|cell| !cell.is_empty()) {
            return Err(refuse(line, "it has more cells than the first line; write decimals with a point".to_owned()));
        }
        if record.iter().any(|cell| !cell.is_empty()) {
            let cell = |name: &str| column(name).and_then(|at| record.get(at)).unwrap_or_default();
            nodes.push(node(&cell).map_err(|cause| refuse(line, cause))?);
        }
    }
    match nodes.len() {
        0 => Err(refuse(1, "it lists no node".to_owned())),
        1..=MOST_TYPES => Ok(nodes),
        _ => Err(Error::input(format!(
            "{} lists more than {MOST_TYPES} types of node, which is the limit",
            path.display()
        ))),
    }
}

fn node<'a>(cell: &impl Fn(&str) -> &'a str) -> Result<Node, String> {
    let size = |name: &str| {
        let unit = if cell(name).parse::<f64>().is_ok() { "g" } else { "" };
        let size = format!("{}{unit}", cell(name)).parse::<Bytes>().ok().filter(|size| !size.is_zero());
        size.map(Into::into).ok_or_else(|| format!("the {name} {:?} is not a size such as 64g", cell(name)))
    };
    let cores = cell("cores").parse::<Count>().ok().filter(|cores| (1..=4096).contains(&cores.0));
    let price = cell("price").trim_start_matches(['$', '€', '£']).parse::<f64>().ok();
    Ok(Node {
        name: Some(Some(cell("name")).filter(|name| !name.is_empty()).ok_or("the name is empty")?.to_owned()),
        cores: cores.ok_or_else(|| format!("the cores {:?} are not a whole number from 1 to 4096", cell("cores")))?,
        memory: size("memory")?,
        disk: (!cell("disk").is_empty()).then(|| size("disk")).transpose()?,
        price: Some(
            price
                .filter(|price| price.is_finite() && *price > 0.0)
                .ok_or_else(|| format!("the price {:?} is not a number above zero", cell("price")))?,
        ),
    })
}

/// One way to divide a node.
#[derive(Clone, Copy, PartialEq)]
struct Packing {
    cores: u32,
    heap: Bytes,
    per_node: u32,
}

/// Finds the best use of each type, lists them in `choices` from the best down, and gives the best.
pub(super) fn choose(task: &Task<'_>, choices: &mut Vec<NodeChoice>) -> Result<Found> {
    if task.today.settings.master == Master::Local {
        let help = "add --conf spark.master=yarn, with the executors' settings".to_owned();
        return Err(Error::input("this job runs in local mode, so it has no executors to put on nodes").help(help));
    }
    let starts: Vec<_> = task.options.nodes.par_iter().map(|node| start_on(task, node)).collect();
    let starts = starts.into_iter().collect::<Result<Vec<_>>>()?;
    let mut promises: Vec<_> = starts.iter().flatten().map(Start::promise).collect();
    promises.sort_by(Rank::order);
    let bar = promises.get(FINALISTS).copied();
    let end = |start: Start<'_>| start.end(bar);
    let results: Vec<_> = starts.into_par_iter().map(|start| start.map(end).transpose()).collect();
    let (mut ranked, mut too_small) = (Vec::new(), Vec::new());
    for (node, result) in task.options.nodes.iter().zip(results) {
        let name = node.name.clone().unwrap_or_default();
        let mut choice =
            NodeChoice { name, executors_per_node: 0, conf: Values::new(), run: None, flaw: Some(Flaw::Refused) };
        let Some((rank, packing, found)) = result? else {
            too_small.push(choice);
            continue;
        };
        choice.run = unless_refused(found.base.with(&found.conf)?.estimate())?.ok().as_ref().map(Run::from);
        (choice.executors_per_node, choice.conf, choice.flaw) =
            (packing.per_node.into(), found.conf.clone(), found.flaw);
        ranked.push((rank, choice, found));
    }
    ranked.sort_by(|a, b| a.0.order(&b.0));
    let tried = ranked.iter().map(|(.., found)| found.tried).sum();
    *choices = ranked.iter().map(|(_, choice, _)| choice.clone()).chain(too_small).collect();
    let nothing =
        Found { base: task.subject.clone(), conf: Values::new(), flaw: Some(Flaw::Refused), flaw_below: None, tried };
    Ok(ranked.into_iter().next().map_or(nothing, |(.., found)| Found { tried, flaw_below: None, ..found }))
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
        Ok((best.rank, self.packing, self.search.finish(best)?))
    }
}

/// Scans the count of nodes under each packing. `None` if no executor fits.
fn start_on<'a>(task: &'a Task<'a>, node: &Node) -> Result<Option<Start<'a>>> {
    let mut base = task.subject.clone();
    base.what_if.node = Some(node.clone());
    let start = |packing| {
        let search = Search::new(task, base.clone(), space(task, packing));
        Ok(Start { packing, candidates: search.starts()?, search })
    };
    let starts = packings(task, node).into_iter().map(start).collect::<Result<Vec<_>>>()?;
    Ok(starts.into_iter().min_by(|a, b| a.promise().order(&b.promise())))
}

fn packings(task: &Task<'_>, node: &Node) -> Vec<Packing> {
    let (settings, node_cores) = (&task.today.settings, node.cores.0.min(4096) as u32);
    let widths = if task.options.keeps(keys::EXECUTOR_CORES) { vec![] } else { vec![node_cores.min(4), 5] };
    let mut packings = Vec::new();
    for cores in [settings.executor_cores].into_iter().chain(widths) {
        // A job that is short of memory may do best to leave half of the cores idle.
        let halved = (cores == settings.executor_cores).then_some(node_cores / cores / 2);
        let packed = [node_cores / cores].into_iter().chain(halved).filter_map(|count| pack(task, node, cores, count));
        packings.extend(packed.filter(|packing| !packings.contains(packing)).collect::<Vec<_>>());
    }
    packings
}

/// The largest heap with which `count` executors fit. Memory that is left over is paid for all the same.
fn pack(task: &Task<'_>, node: &Node, cores: u32, count: u32) -> Option<Packing> {
    let mut settings = task.today.settings.clone();
    settings.executor_cores = cores;
    let fitting = |heap: Bytes| {
        let settings = settings.with_heap(heap);
        let layout = Layout::new(&settings).ok().filter(|layout| allocated(layout) <= task.max_container())?;
        Some(Packing { cores, heap, per_node: executors_per_node(node, &settings, &layout) as u32 })
    };
    if task.options.keeps(keys::EXECUTOR_MEMORY) {
        return fitting(settings.executor_memory).filter(|packing| packing.per_node > 0);
    }
    let most = Bytes(node.memory.bytes().0.checked_div(count.into())?).min(task.max_container()).min(Bytes::gib(4096));
    (1..=most.0 / HEAP_STEP.0)
        .rev()
        .filter_map(|steps| fitting(HEAP_STEP * steps))
        .find(|packing| packing.per_node >= count)
}

/// Its spine is the count of nodes, from a fifth of today's cores to five times as many.
fn space(task: &Task<'_>, Packing { cores, heap, per_node }: Packing) -> Space {
    let (settings, (key, count)) = (&task.today.settings, executors(task));
    let spine = if task.options.keeps(key) {
        Knob::spine(vec![count.into()], count.into(), |_| resized(task, cores, count))
    } else {
        let today = f64::from(settings.executor_cores) * f64::from(count) / f64::from(cores * per_node);
        let nodes = (-9..=9).map(|step| (today * libm::exp2(f64::from(step) / 4.0)).round().max(1.0) as u64);
        Knob::spine(nodes.collect(), today as u64, |nodes| {
            resized(task, cores, (nodes as u32).saturating_mul(per_node))
        })
    };
    let heap = changed(keys::EXECUTOR_MEMORY, settings.executor_memory, heap, Bytes::spark_spelling);
    Space::around(task, spine, heap.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}
