//! From a trace's text to calls.

use std::{collections::HashMap, str::FromStr};

use spillcast::{
    Bytes,
    memory::{BlockId, LegacyFractions, MemoryMode, Regions, SpillOrder, TaskId},
};

pub struct Trace<'a> {
    pub regions: Regions,
    pub page_size: Bytes,
    pub order: SpillOrder,
    /// The most that a `step` consumer frees at a time.
    pub spill_step: Bytes,
    pub calls: Vec<Call>,
    /// The first five columns of each call.
    pub texts: Vec<&'a str>,
    /// The line number of the first call.
    pub first_line: usize,
    /// The most tasks that run at once.
    pub lanes: usize,
}

pub struct Call {
    pub op: Op,
    pub task: TaskId,
    /// Numbers the tasks that are running, as an executor's slots do.
    pub lane: u32,
}

#[derive(Clone, Copy)]
pub enum Op {
    Acquire(MemoryMode, Bytes),
    Release(MemoryMode, Bytes),
    Finish,
    Put(MemoryMode, BlockId, Bytes),
    Get(BlockId),
    Lock(BlockId),
    Unlock(BlockId),
    Remove(BlockId),
    Unroll(MemoryMode, BlockId, Bytes),
    Unreserve(MemoryMode, Bytes),
    Grow(MemoryMode, Consumer, Bytes),
    Page(MemoryMode, Consumer, Bytes),
    Shrink(MemoryMode, Consumer, Bytes),
    Wake,
}

/// A scripted consumer, named `<kind>_<number>`. The number is unique in its task.
#[derive(Clone, Copy)]
pub struct Consumer {
    pub kind: Kind,
    pub number: u8,
}

/// What a consumer frees when told to spill.
#[derive(Clone, Copy)]
pub enum Kind {
    All,
    Nothing,
    /// All, but only for its own request.
    Own,
    /// All, but only for another's request.
    Others,
    /// Up to the trace's `spill_step`.
    Step,
}

impl Kind {
    pub const EVERY: [Self; 5] = [Self::All, Self::Nothing, Self::Own, Self::Others, Self::Step];

    pub fn name(self) -> &'static str {
        ["all", "none", "self", "others", "step"][self as usize]
    }
}

impl<'a> Trace<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let mut lines = text.trim_start_matches('\u{feff}').trim_end().lines();
        let head: Vec<_> = lines.by_ref().take_while(|line| !line.starts_with("op,")).collect();
        let settings = Settings(head.iter().filter_map(|line| line.split_once(',')).collect());
        let regions = settings.regions()?;
        let is_spark_2 = settings.0.get("spark").is_some_and(|version| version.starts_with("2."));
        let mut trace = Self {
            regions,
            page_size: settings.page_size(regions)?,
            order: if is_spark_2 { SpillOrder::RequesterLast } else { SpillOrder::RequesterAsEmpty },
            spill_step: settings.bytes("spill_step")?,
            calls: Vec::new(),
            texts: Vec::new(),
            first_line: head.len() + 2,
            lanes: 0,
        };
        let (mut running, mut vacant) = (HashMap::new(), Vec::new());
        for (line, number) in lines.zip(trace.first_line..) {
            let text = line.match_indices(',').nth(4).map_or(line, |(end, _)| &line[..end]);
            let (task, op) = call(text).map_err(|cause| format!("line {number}: {cause}"))?;
            let unused = running.len() as u32;
            let lane = *running.entry(task).or_insert_with(|| vacant.pop().unwrap_or(unused));
            trace.lanes = trace.lanes.max(running.len());
            if matches!(op, Op::Finish) {
                vacant.extend(running.remove(&task));
            }
            trace.calls.push(Call { op, task, lane });
            trace.texts.push(text);
        }
        if trace.calls.is_empty() { Err("the trace has no calls".to_owned()) } else { Ok(trace) }
    }
}

struct Settings<'a>(HashMap<&'a str, &'a str>);

impl Settings<'_> {
    fn get<T: FromStr>(&self, key: &str) -> Result<T, String> {
        number(self.0.get(key).ok_or_else(|| format!("the trace does not set {key}"))?, key)
    }

    fn bytes(&self, key: &str) -> Result<Bytes, String> {
        size(&self.get::<String>(key)?, key)
    }

    fn regions(&self) -> Result<Regions, String> {
        let (heap, off_heap) = (self.bytes("system_memory")?, self.bytes("off_heap")?);
        match self.get::<String>("manager")?.as_str() {
            "unified" => {
                let (fraction, storage_fraction) = (self.get("fraction")?, self.get("storage_fraction")?);
                Ok(Regions::unified(heap, self.bytes("reserved")?, fraction, storage_fraction, off_heap))
            }
            "static" => {
                let fractions = LegacyFractions {
                    shuffle: self.get("shuffle_fraction")?,
                    shuffle_safety: self.get("shuffle_safety")?,
                    storage: self.get("cache_fraction")?,
                    storage_safety: self.get("cache_safety")?,
                    unroll: self.get("unroll_fraction")?,
                };
                Ok(Regions::legacy(heap, fractions, off_heap))
            }
            other => Err(format!("the manager {other:?} is neither unified nor static")),
        }
    }

    fn page_size(&self, regions: Regions) -> Result<Bytes, String> {
        if self.0.get("page_size_conf").is_some_and(|size| !size.is_empty()) {
            return self.bytes("page_size_conf");
        }
        let mode = if self.bytes("off_heap")?.is_zero() { MemoryMode::OnHeap } else { MemoryMode::OffHeap };
        Ok(regions.default_page_size(mode, self.get("cores")?))
    }
}

fn call(text: &str) -> Result<(TaskId, Op), String> {
    let [op, task, mode, name, bytes] = text.split(',').collect::<Vec<_>>()[..] else {
        return Err("a call needs the five columns op,task,mode,name,bytes".to_owned());
    };
    let bytes = || size(bytes, "bytes");
    let mode = || match mode {
        "on" => Ok(MemoryMode::OnHeap),
        "off" => Ok(MemoryMode::OffHeap),
        _ => Err(format!("the mode {mode:?} is neither on nor off")),
    };
    let op = match op {
        "acquire" => Op::Acquire(mode()?, bytes()?),
        "release" => Op::Release(mode()?, bytes()?),
        "finish" => Op::Finish,
        "put" => Op::Put(mode()?, block(name)?, bytes()?),
        "get" => Op::Get(block(name)?),
        "lock" => Op::Lock(block(name)?),
        "unlock" => Op::Unlock(block(name)?),
        "remove" => Op::Remove(block(name)?),
        "unroll" => Op::Unroll(mode()?, block(name)?, bytes()?),
        "unreserve" => Op::Unreserve(mode()?, bytes()?),
        "grow" => Op::Grow(mode()?, consumer(name)?, bytes()?),
        "page" => Op::Page(mode()?, consumer(name)?, bytes()?),
        "shrink" => Op::Shrink(mode()?, consumer(name)?, bytes()?),
        "wake" => Op::Wake,
        _ => return Err(format!("{op:?} is not a call")),
    };
    Ok((TaskId(number(task, "task")?), op))
}

fn block(name: &str) -> Result<BlockId, String> {
    match name.split('_').collect::<Vec<_>>()[..] {
        ["rdd", rdd, partition] => Ok(BlockId::Rdd { rdd: number(rdd, name)?, partition: number(partition, name)? }),
        ["broadcast", id] => Ok(BlockId::Broadcast(number(id, name)?)),
        _ => Err(format!("{name:?} is not a block such as rdd_1_0 or broadcast_2")),
    }
}

fn consumer(name: &str) -> Result<Consumer, String> {
    let wrong = || format!("{name:?} is not a consumer such as all_0 or step_1");
    let (kind, digits) = name.split_once('_').ok_or_else(wrong)?;
    let kind = Kind::EVERY.into_iter().find(|known| known.name() == kind).ok_or_else(wrong)?;
    Ok(Consumer { kind, number: number(digits, name)? })
}

/// Sizes are Java longs.
fn size(text: &str, what: &str) -> Result<Bytes, String> {
    u64::try_from(number::<i64>(text, what)?).map(Bytes).map_err(|_| format!("{what}: {text} is negative"))
}

fn number<T: FromStr>(text: &str, what: &str) -> Result<T, String> {
    text.parse().map_err(|_| format!("{what}: {text:?} is not a number in range"))
}
