//! The model since Flink 1.11: process = Flink memory + metaspace + overhead (`ProcessMemoryUtils`).

mod fix;
mod jobmanager;
mod range;
mod slot;
mod taskmanager;

pub use fix::MOST_MIB;
use range::Range;
pub use slot::{Share, Slot, page_size, slot_count};

use super::{
    Conf, Deploy, Layout, Process, Target, Version,
    conf::Setting,
    jvm,
    keys::{self, Key, ProcessKeys},
    numbers::sum,
};
use crate::{Bytes, Error, Result, layout::Figure};

const PROCESS: &str = "Total process memory";
const FLINK: &str = "Total Flink memory";
const OVERHEAD: &str = "JVM overhead";
/// Flink itself warns below this.
const SMALL_HEAP: Bytes = Bytes::mib(128);

/// Why Flink would not start, and whether another total would change that.
struct Fault {
    error: Error,
    misfit: Option<Misfit>,
}

/// A total that does not match its parts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Misfit {
    TooSmall(Key),
    TooLarge(Key),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, misfit: None }
    }
}

impl Misfit {
    fn because(self, cause: String) -> Fault {
        Fault { error: Error::input(cause), misfit: Some(self) }
    }
}

/// Flink memory, if it is known before its parts, and the key that decides it.
struct Total {
    bytes: Bytes,
    key: Key,
}

impl Total {
    /// What `parts` leave of the total.
    fn less(&self, parts: &[&Figure]) -> Result<Bytes, Fault> {
        let taken = sum(parts.iter().map(|part| part.bytes))?;
        if taken > self.bytes {
            let cause = format!("{} need {taken}, but Flink memory is {}", listed(parts), self.bytes);
            return Err(Misfit::TooSmall(self.key).because(cause));
        }
        Ok(self.bytes - taken)
    }
}

fn listed(parts: &[&Figure]) -> String {
    let in_a_sentence = |name: &str| name.to_lowercase().replace("jvm", "JVM").replace("flink", "Flink");
    let parts = parts.iter().filter(|part| !part.bytes.is_zero());
    parts.map(|part| format!("{} ({})", in_a_sentence(&part.name), part.bytes)).collect::<Vec<_>>().join(" + ")
}

/// The inside of Flink memory.
struct Inside {
    parts: Vec<Figure>,
    bytes: Vec<(&'static str, Bytes)>,
    heap: Bytes,
    direct_limit: Option<Bytes>,
    slot: Option<Slot>,
}

/// Sizes the process, or says why Flink would not start and what is nearest that does.
pub fn layout(conf: &mut Conf, target: &Target) -> Result<Layout> {
    let given = conf.clone();
    derive(conf, target).map_err(|fault| fix::advise(fault, &given, target))
}

/// Sizes the process, if Flink would start.
pub fn attempt(conf: &Conf, target: &Target) -> Option<Layout> {
    derive(&mut conf.clone(), target).ok()
}

fn derive(conf: &mut Conf, target: &Target) -> Result<Layout, Fault> {
    let own = target.process.keys();
    map_old_heap(conf, target)?;
    let split = match target.process {
        Process::JobManager => jobmanager::inside,
        Process::TaskManager => taskmanager::inside,
    };
    let metaspace = conf.figure("JVM metaspace", own.metaspace)?;
    let (mut process, mut flink, overhead, inside);
    if conf.has(own.flink) || own.required.iter().all(|key| conf.has(*key)) {
        let given = conf.has(own.flink).then(|| conf.figure(FLINK, own.flink)).transpose()?;
        inside = split(conf, target, given.as_ref().map(|flink| Total { bytes: flink.bytes, key: own.flink }))?;
        let parts = sum(inside.parts.iter().map(|part| part.bytes))?;
        flink = given.unwrap_or_else(|| Figure::new(FLINK, parts, "the sum of its parts"));
        (process, overhead) = outside(conf, own, &flink, &metaspace)?;
    } else if conf.has(own.process) {
        process = conf.figure(PROCESS, own.process)?;
        overhead = Range::read(conf, own.overhead)?.share(OVERHEAD, process.bytes, "process")?;
        let rest = remainder(&process, [&metaspace, &overhead], own)?;
        flink = Figure::new(FLINK, rest, "process - metaspace - overhead");
        inside = split(conf, target, Some(Total { bytes: rest, key: own.process }))?;
    } else {
        return Err(nothing_configured(conf, target).into());
    }

    let mut jvm_args = vec![format!("-Xmx{}", inside.heap.0), format!("-Xms{}", inside.heap.0)];
    jvm_args.extend(inside.direct_limit.map(|limit| format!("{}{}", jvm::MAX_DIRECT, limit.0)));
    jvm_args.push(format!("{}{}", jvm::MAX_METASPACE, metaspace.bytes.0));
    jvm::check(conf, target, &jvm_args);
    warn_of_limits(conf, target, inside.heap);

    let totals = [("process", &process), ("flink", &flink), ("metaspace", &metaspace), ("overhead", &overhead)];
    let bytes: Vec<_> = totals.map(|(name, figure)| (name, figure.bytes)).into_iter().chain(inside.bytes).collect();
    flink.parts = inside.parts;
    process.parts = vec![flink, metaspace, overhead];
    let mut layout = Layout::new(target, process, bytes, jvm_args);
    layout.explanation.notes.extend(inside.slot.iter().flat_map(|slot| slot.notes(target)));
    layout.slot = inside.slot;
    Ok(layout)
}

/// What two of its three parts leave of the process.
fn remainder(process: &Figure, parts: [&Figure; 2], own: &ProcessKeys) -> Result<Bytes, Fault> {
    let taken = sum(parts.map(|part| part.bytes))?;
    if taken > process.bytes {
        let cause = format!("{} need {taken}, but the process has {}", listed(&parts), process.bytes);
        return Err(Misfit::TooSmall(own.process).because(cause));
    }
    Ok(process.bytes - taken)
}

/// The process and its overhead, around a known Flink memory.
fn outside(conf: &mut Conf, own: &ProcessKeys, flink: &Figure, metaspace: &Figure) -> Result<(Figure, Figure), Fault> {
    let range = Range::read(conf, own.overhead)?;
    if conf.has(own.process) {
        let process = conf.figure(PROCESS, own.process)?;
        let rest = remainder(&process, [flink, metaspace], own)?;
        let overhead =
            range.remainder(conf, Figure::new(OVERHEAD, rest, "process - Flink memory - metaspace"), own.process);
        return Ok((process, overhead?));
    }
    let rest = sum([flink.bytes, metaspace.bytes])?;
    let overhead = range.on_top(OVERHEAD, rest, "process")?;
    Ok((Figure::new(PROCESS, sum([rest, overhead.bytes])?, "Flink memory + metaspace + overhead"), overhead))
}

/// Flink 1.x reads an old heap key as a current key that is not set (`MemoryBackwardsCompatibilityUtils`).
fn map_old_heap(conf: &mut Conf, target: &Target) -> Result<()> {
    let own = target.process.keys();
    let key = match (target.deploy, target.process) {
        (Deploy::Standalone, Process::JobManager) => keys::HEAP,
        (Deploy::Standalone, Process::TaskManager) => own.flink,
        _ => own.process,
    };
    if !target.version.reads_old_keys() || conf.has(key) {
        return Ok(());
    }
    let old = match conf.variable(own.old_heap_variable).or_else(|| conf.get(own.old_heap)) {
        Some(old) => old,
        None => match conf.get(own.old_heap_mb) {
            Some(old) if old.integer()? < 0 => return Err(old.refused("is negative")),
            Some(old) => Setting { value: format!("{}m", old.integer()?), ..old },
            None => return Ok(()),
        },
    };
    conf.deprecated(&old, key, &old.size()?.spark_spelling());
    conf.stand_in(key, old);
    Ok(())
}

fn nothing_configured(conf: &Conf, target: &Target) -> Error {
    let own = target.process.keys();
    let required: Vec<_> = own.required.iter().map(|key| key.name).collect();
    let (process, flink) = (own.process.name, own.flink.name);
    let cause = format!("Flink needs {process}, {flink} or {}, and finds none", required.join(" with "));
    let shipped = if target.process == Process::JobManager { "1600m" } else { "1728m" };
    let mut conf = conf.clone();
    for key in keys::current(target.process) {
        conf.get(key);
    }
    let mut help = vec![format!("set {process}: {shipped}, as Flink's own file does")];
    help.extend(conf.warnings.iter().cloned().chain(conf.ignored(target)).take(5));
    Error::input(cause).help(help.join("\n"))
}

fn warn_of_limits(conf: &mut Conf, target: &Target, heap: Bytes) {
    if heap < Bytes::mib(2) {
        conf.warn(format!("Flink accepts a heap of {heap}, but no JVM starts with it"));
    } else if heap < SMALL_HEAP {
        conf.warn(format!("the heap is only {heap}; Flink recommends at least {SMALL_HEAP}"));
    }
    if target.version < Version(1, 20) {
        conf.warn(format!("the model was checked against Flink 1.20 and 2.3, not {}", target.version));
    }
}
