//! Future events, in order of time and then of scheduling.

use std::{cmp::Reverse, collections::BinaryHeap};

use crate::Time;

/// What happens. Each goes with one number, its subject.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// A task goes on, unless it has been killed since.
    Resume,
    /// A node's parents are done and its delay is over.
    Submit,
    /// A stage has waited long enough for locality.
    Offer,
    /// An executor is ready for tasks.
    Join,
    /// A doomed executor is gone.
    Die,
    /// The scenario takes so many executors away.
    Remove,
    /// Dynamic allocation looks at the pending tasks.
    Backlog,
    /// Dynamic allocation looks at an executor that may be idle.
    Idle,
}

impl Event {
    const ALL: [Self; 8] =
        [Self::Resume, Self::Submit, Self::Offer, Self::Join, Self::Die, Self::Remove, Self::Backlog, Self::Idle];
}

/// Tells one scheduled event from all others. No event has the default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket(u32);

pub struct Scheduled {
    pub at: Time,
    pub ticket: Ticket,
    pub event: Event,
    pub subject: u32,
}

/// One integer, which compares without a branch: time, ticket, subject and event, from the top. The limits on a
/// run keep tickets within 32 bits and subjects within 29.
type Entry = u128;

#[derive(Default)]
pub struct Queue {
    heap: BinaryHeap<Reverse<Entry>>,
    /// Most events schedule one other. It waits here to take the place of the next, so that the heap sifts once.
    latest: Option<Entry>,
    tickets: u32,
}

impl Queue {
    #[inline(always)]
    pub fn push(&mut self, at: Time, event: Event, subject: u32) -> Ticket {
        self.tickets += 1;
        let low = u64::from(self.tickets) << 32 | u64::from(subject) << 3 | event as u64;
        if let Some(earlier) = self.latest.replace(Entry::from(at.0) << 64 | Entry::from(low)) {
            self.heap.push(Reverse(earlier));
        }
        Ticket(self.tickets)
    }

    /// When the cluster or its stages may next change, other than by the end of a task.
    pub fn next_change(&self) -> Time {
        let entries = self.heap.iter().map(|entry| entry.0).chain(self.latest);
        let changes = entries.filter(|entry| !matches!(Event::ALL[*entry as usize & 7], Event::Resume | Event::Idle));
        Time(changes.min().map_or(u64::MAX, |entry| (entry >> 64) as u64))
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Scheduled> {
        let entry = match self.latest.take() {
            None => self.heap.pop()?.0,
            Some(latest) => match self.heap.peek_mut() {
                Some(mut first) if first.0 < latest => std::mem::replace(&mut first.0, latest),
                _ => latest,
            },
        };
        Some(Scheduled {
            at: Time((entry >> 64) as u64),
            ticket: Ticket((entry >> 32) as u32),
            event: Event::ALL[entry as usize & 7],
            subject: entry as u32 >> 3,
        })
    }
}
