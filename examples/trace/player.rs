//! Makes a trace's calls on the model, and plays the part of its scripted consumers.

use std::fmt;

use spillcast::{
    Bytes,
    memory::{ConsumerId, Grant, MemoryManager, MemoryMode, Put, Removal, Request, Step, TaskId, TaskMemoryManager},
};

use super::parse::{Call, Consumer, Kind, Op, Trace};

#[derive(Clone, Copy, PartialEq)]
pub enum Reply {
    Bytes(Bytes),
    Ok,
    Refused,
    Exists,
    Missing,
    Locked,
    Wait,
    OutOfMemory,
}

pub struct Spill {
    consumer: Consumer,
    asked: Bytes,
    freed: Bytes,
}

pub struct Player {
    pub manager: MemoryManager,
    pub spills: Vec<Spill>,
    lanes: Vec<Lane>,
    /// The most that each kind of consumer frees: for another's request, and for its own.
    spill_limits: [[Bytes; 2]; Kind::EVERY.len()],
    waiter: Option<Waiter>,
}

struct Lane {
    memory: TaskMemoryManager,
    /// By `ConsumerId`.
    scripts: Vec<Consumer>,
    /// By the number in the consumer's name.
    ids: [Option<ConsumerId>; 256],
}

enum Waiter {
    Acquire(TaskId, MemoryMode, Bytes),
    Request { lane: u32, request: Box<Request>, is_page: bool },
}

impl Player {
    pub fn new(trace: &Trace) -> Self {
        let lane = |_| Lane {
            memory: TaskMemoryManager::new(TaskId(0), trace.page_size, trace.order),
            scripts: Vec::new(),
            ids: [None; _],
        };
        Self {
            manager: MemoryManager::new(trace.regions),
            spills: Vec::new(),
            lanes: (0..trace.lanes).map(lane).collect(),
            spill_limits: Kind::EVERY.map(|kind| match kind {
                Kind::All => [Bytes::MAX; 2],
                Kind::Nothing => [Bytes::ZERO; 2],
                Kind::Own => [Bytes::ZERO, Bytes::MAX],
                Kind::Others => [Bytes::MAX, Bytes::ZERO],
                Kind::Step => [trace.spill_step; 2],
            }),
            waiter: None,
        }
    }

    pub fn has_waiter(&self) -> bool {
        self.waiter.is_some()
    }

    #[inline]
    pub fn apply(&mut self, call: &Call) -> Reply {
        let (task, manager) = (call.task, &mut self.manager);
        let ok_or = |ok, otherwise| if ok { Reply::Ok } else { otherwise };
        match call.op {
            Op::Acquire(mode, bytes) => return self.acquire(task, mode, bytes),
            Op::Release(mode, bytes) => manager.release_execution(task, mode, bytes),
            Op::Finish => {
                self.lanes[call.lane as usize].clear();
                return Reply::Bytes(manager.finish_task(task));
            }
            Op::Put(mode, block, size) => match manager.put_block(block, mode, size) {
                Put::Stored => {}
                Put::Refused => return Reply::Refused,
                Put::Exists => return Reply::Exists,
            },
            Op::Get(block) => return ok_or(manager.get_block(block).is_some(), Reply::Missing),
            Op::Lock(block) => return ok_or(manager.lock(task, block), Reply::Missing),
            Op::Unlock(block) => manager.unlock(task, block),
            Op::Remove(block) => match manager.remove_block(block) {
                Removal::Removed(_) => {}
                Removal::Missing => return Reply::Missing,
                Removal::Locked => return Reply::Locked,
            },
            Op::Unroll(mode, block, bytes) => {
                return ok_or(manager.reserve_unroll(task, block, mode, bytes), Reply::Refused);
            }
            Op::Unreserve(mode, bytes) => manager.release_unroll(task, mode, bytes),
            Op::Grow(mode, consumer, bytes) => {
                let id = self.lanes[call.lane as usize].id(task, mode, consumer);
                return self.drive(call.lane, &mut Request::new(id, bytes), false);
            }
            Op::Page(mode, consumer, bytes) => {
                let id = self.lanes[call.lane as usize].id(task, mode, consumer);
                return self.drive(call.lane, &mut Request::page(id, bytes), true);
            }
            Op::Shrink(mode, consumer, bytes) => {
                let lane = &mut self.lanes[call.lane as usize];
                let id = lane.id(task, mode, consumer);
                lane.memory.free(manager, id, bytes);
            }
            Op::Wake => return self.wake(),
        }
        Reply::Ok
    }

    #[inline]
    fn acquire(&mut self, task: TaskId, mode: MemoryMode, bytes: Bytes) -> Reply {
        match self.manager.acquire_execution(task, mode, bytes) {
            Grant::Granted(bytes) => Reply::Bytes(bytes),
            Grant::Wait => self.park(Waiter::Acquire(task, mode, bytes)),
        }
    }

    /// Advances a request until it ends or waits. Scripted spills take no time.
    #[inline(always)]
    fn drive(&mut self, lane: u32, request: &mut Request, is_page: bool) -> Reply {
        let Lane { memory, scripts, .. } = &mut self.lanes[lane as usize];
        loop {
            let (victim, asked) = match memory.advance(&mut self.manager, request) {
                Step::Done(bytes) if is_page & bytes.is_zero() => return Reply::OutOfMemory,
                Step::Done(bytes) => return Reply::Bytes(bytes),
                Step::Wait => return self.park(Waiter::Request { lane, request: Box::new(request.clone()), is_page }),
                Step::Spill { victim, shortfall } => (victim, shortfall),
            };
            let consumer = scripts[victim.index()];
            let limit = self.spill_limits[consumer.kind as usize][usize::from(victim == request.consumer())];
            let freed = memory.used(victim).min(limit);
            if !freed.is_zero() {
                memory.free(&mut self.manager, victim, freed);
            }
            self.spills.push(Spill { consumer, asked, freed });
            request.spilled(freed);
        }
    }

    #[cold]
    fn park(&mut self, waiter: Waiter) -> Reply {
        self.waiter = Some(waiter);
        Reply::Wait
    }

    #[cold]
    fn wake(&mut self) -> Reply {
        match self.waiter.take() {
            Some(Waiter::Acquire(task, mode, bytes)) => self.acquire(task, mode, bytes),
            Some(Waiter::Request { lane, mut request, is_page }) => self.drive(lane, &mut request, is_page),
            None => Reply::Missing,
        }
    }
}

impl Lane {
    /// A consumer begins at its first mention, and a task's ledger with its first consumer.
    #[inline]
    fn id(&mut self, task: TaskId, mode: MemoryMode, consumer: Consumer) -> ConsumerId {
        *self.ids[usize::from(consumer.number)].get_or_insert_with(|| {
            if self.scripts.is_empty() {
                self.memory.reset(task);
            }
            self.scripts.push(consumer);
            self.memory.add_consumer(mode)
        })
    }

    fn clear(&mut self) {
        self.scripts.drain(..).for_each(|consumer| self.ids[usize::from(consumer.number)] = None);
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bytes(bytes) => return write!(f, "{}", bytes.0),
            Self::Ok => "ok",
            Self::Refused => "refused",
            Self::Exists => "exists",
            Self::Missing => "missing",
            Self::Locked => "locked",
            Self::Wait => "wait",
            Self::OutOfMemory => "oom",
        })
    }
}

impl fmt::Display for Spill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}:{}:{}", self.consumer.kind.name(), self.consumer.number, self.asked.0, self.freed.0)
    }
}
