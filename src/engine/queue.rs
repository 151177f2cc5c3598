//! Future events, in order of time and then of scheduling.

use std::{cmp::Ordering, collections::BinaryHeap};

use crate::Time;

#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// A task goes on, unless it has been killed since: its slot then has a later generation.
    Resume { task: u32, generation: u32 },
    /// A node's parents are done and its delay is over.
    Submit(u32),
    /// A stage has waited long enough for locality.
    Offer,
    /// An executor is ready for tasks.
    Join(u32),
    /// A doomed executor is gone.
    Die(u32),
    /// The scenario takes so many executors away.
    Remove(u32),
    /// Dynamic allocation looks at the pending tasks.
    Backlog,
    /// Dynamic allocation looks at an executor that may be idle.
    Idle(u32),
}

struct Entry {
    /// The time, then the sequence number.
    order: u128,
    event: Event,
}

impl Ord for Entry {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.order.cmp(&self.order)
    }
}

impl PartialOrd for Entry {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.order == other.order
    }
}

impl Eq for Entry {}

#[derive(Default)]
pub struct Queue {
    heap: BinaryHeap<Entry>,
    sequence: u64,
}

impl Queue {
    #[inline]
    pub fn push(&mut self, at: Time, event: Event) {
        self.sequence += 1;
        self.heap.push(Entry { order: u128::from(at.0) << 64 | u128::from(self.sequence), event });
    }

    #[inline]
    pub fn pop(&mut self) -> Option<(Time, Event)> {
        self.heap.pop().map(|entry| (Time((entry.order >> 64) as u64), entry.event))
    }
}
