//! Runs a task's program against a manager, from one pause to the next. It knows no clock.

mod action;
mod need;

use std::{
    convert::Infallible,
    ops::ControlFlow::{self, Break, Continue},
};

use super::{Consumer, Footprint, Memory, MemoryConsumer, Placement, Program, Shortage, Stride, program::Ids};
use crate::{
    Bytes, Time,
    layout::Layout,
    memory::{ConsumerId, MemoryManager, MemoryMode, SpillOrder, TaskId, TaskMemoryManager},
    settings::Settings,
};
use action::Asking;

/// The pages that `TaskMemoryManager` can address.
const PAGE_TABLE_SIZE: u32 = 8192;

/// Why a task has stopped. All but the last two are followed by another [`Execution::advance`].
#[derive(Clone, Copy, Debug)]
pub enum Pause {
    /// It computes for so long.
    Work(Time),
    /// It writes [`Execution::last_spill`].
    Spill,
    /// It waits until the manager notifies.
    Wait,
    Cached(Placement),
    /// A phase that moved so many bytes on disk is over, and the footprint may have changed.
    PhaseEnd(Bytes),
    /// It fails, for [`Execution::shortage`].
    OutOfMemory,
    Done,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SpillEvent {
    pub operator: &'static str,
    /// What Spark adds to its two metrics.
    pub memory: Bytes,
    pub disk: Bytes,
    /// What really reaches the disk.
    pub written: Bytes,
    /// The time to sort and encode it.
    pub time: Time,
}

#[derive(Clone)]
pub struct Execution {
    pub program: Program,
    /// The latest request that fell short.
    pub shortage: Option<Shortage>,
    pub last_spill: SpillEvent,
    pub footprint: Footprint,
    pub stride: Stride,

    ledger: TaskMemoryManager,
    tungsten_mode: MemoryMode,
    most_open_spills: u64,
    most_pages: u32,
    /// How many consumers have taken their first memory.
    opened: usize,
    phase: usize,
    /// The phase's consumers that have yet to end their part in it.
    active: Ids,
    position: f64,
    time: Time,
    io: Bytes,
    /// The consumer whose need the task has just worked its way to.
    due: Option<ConsumerId>,
    /// A request that waits, or has a victim's write under way.
    request: Option<Box<Asking>>,
    /// Memory that comes back when the present write ends.
    writing: Option<(ConsumerId, Bytes)>,
}

impl Execution {
    pub fn new(task: TaskId, page_size: Bytes, layout: &Layout, settings: &Settings) -> Self {
        let order =
            if settings.version.at_least(3, 2) { SpillOrder::RequesterAsEmpty } else { SpillOrder::RequesterLast };
        Self {
            program: Program::default(),
            shortage: None,
            last_spill: SpillEvent::default(),
            footprint: Footprint::default(),
            stride: Stride::default(),
            ledger: TaskMemoryManager::new(task, page_size, order),
            tungsten_mode: layout.tungsten_mode,
            most_open_spills: settings.spill_merge_factor.map_or(u64::MAX, u64::from),
            most_pages: PAGE_TABLE_SIZE,
            opened: 0,
            phase: 0,
            active: Ids::new(),
            position: 0.0,
            time: Time::ZERO,
            io: Bytes::ZERO,
            due: None,
            request: None,
            writing: None,
        }
    }

    /// Empties the program for the next task, keeping its allocations.
    pub fn reset(&mut self) {
        self.program.clear();
        self.ledger.reset(self.ledger.task());
        self.shortage = None;
        self.due = None;
        self.request = None;
        self.writing = None;
        self.opened = 0;
        self.phase = 0;
        self.stride = Stride::default();
        self.footprint = Footprint::default();
    }

    /// Begins the program that has been built.
    pub fn start(&mut self) {
        for slot in &self.program.slots {
            // Collections are heap objects, whatever the mode of pages.
            let on_heap = matches!(slot.consumer, Consumer::Spillable(_));
            self.ledger.add_consumer(if on_heap { MemoryMode::OnHeap } else { self.tungsten_mode });
        }
        self.enter_phase();
    }

    /// The most execution memory that the task has held.
    pub fn peak(&self) -> Bytes {
        MemoryMode::ALL.into_iter().map(|mode| self.ledger.peak(mode)).sum()
    }

    /// The pool that its largest consumers draw on.
    pub fn mode(&self) -> MemoryMode {
        if self.ledger.peak(MemoryMode::OffHeap).is_zero() { MemoryMode::OnHeap } else { MemoryMode::OffHeap }
    }

    #[inline]
    pub fn advance(&mut self, manager: &mut MemoryManager) -> Pause {
        let Break(pause) = self.run(manager);
        pause
    }

    #[inline]
    fn run(&mut self, manager: &mut MemoryManager) -> ControlFlow<Pause, Infallible> {
        if self.writing.is_some() || self.request.is_some() || self.opened < self.program.slots.len() {
            self.catch_up(manager)?;
        }
        loop {
            if let Some(id) = self.due.take() {
                let (consumer, mut memory) = self.consumer(id, manager);
                let action = consumer.act(&mut memory);
                self.perform(id, action, manager)?;
            }
            self.move_to_next_need()?;
        }
    }

    /// Ends the write or the request that it had stopped at, and lets consumers take their first memory.
    fn catch_up(&mut self, manager: &mut MemoryManager) -> ControlFlow<Pause> {
        if let Some((victim, freed)) = self.writing.take() {
            self.consumer(victim, manager).1.free(freed);
            self.request.iter_mut().for_each(|asking| asking.request.spilled(freed));
        }
        if let Some(asking) = self.request.take() {
            self.pursue(*asking, manager)?;
        }
        while let Some(slot) = self.program.slots.get_mut(self.opened) {
            let id = ConsumerId(self.opened as u32);
            let action = slot.consumer.open();
            self.opened += 1;
            self.perform(id, action, manager)?;
        }
        Continue(())
    }

    #[inline(always)]
    fn consumer<'a>(&'a mut self, id: ConsumerId, manager: &'a mut MemoryManager) -> (&'a mut Consumer, Memory<'a>) {
        let memory = Memory {
            manager,
            ledger: &mut self.ledger,
            consumer: id,
            most_pages: self.most_pages,
            stride: self.stride,
        };
        (&mut self.program.slots[id.index()].consumer, memory)
    }

    /// At a tie the first member goes first, so consumers that drain end before the one that they fill.
    #[inline(always)]
    fn move_to_next_need(&mut self) -> ControlFlow<Pause> {
        let mut target = 1.0;
        let mut due = None;
        for id in &self.active {
            let need = self.program.slots[id.index()].consumer.next_need();
            if need < target || due.is_none() {
                target = need;
                due = Some(*id);
            }
        }
        self.due = due;
        // Even work that takes no time is a pause, so that the limit on events covers it.
        if target > self.position {
            let from = std::mem::replace(&mut self.position, target);
            return Break(Pause::Work(self.time.times(target - from)));
        }
        if due.is_none() { Break(self.end_phase()) } else { Continue(()) }
    }

    fn end_phase(&mut self) -> Pause {
        if self.phase == self.program.phases.len() {
            return Pause::Done;
        }
        let io = self.io;
        self.phase += 1;
        self.enter_phase();
        Pause::PhaseEnd(io)
    }

    fn enter_phase(&mut self) {
        self.active.clear();
        let Some(phase) = self.program.phases.get(self.phase) else {
            self.footprint = Footprint::default();
            return;
        };
        self.program.members[phase.members.clone()].iter().for_each(|id| self.active.push(*id));
        self.position = 0.0;
        self.time = Time::from_secs(phase.work.seconds);
        self.io = phase.work.io;
        self.footprint = phase.work.footprint;
        // What drains now merges its spills.
        for id in &self.active {
            let slot = &self.program.slots[id.index()];
            self.time += slot.merge_time;
            self.io += slot.on_disk;
            if slot.files > 0 && slot.consumer.opens_spill_readers() {
                self.footprint.spill_readers += slot.files.min(self.most_open_spills);
            }
        }
    }
}
