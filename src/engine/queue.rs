//! Future events, in order of time and then of scheduling.

use std::{cmp::Reverse, collections::BinaryHeap, hint::select_unpredictable};

use crate::Time;

/// What happens. Each goes with one number, its subject.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// A task goes on.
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

pub struct Scheduled {
    pub at: Time,
    pub event: Event,
    pub subject: u32,
}

/// One integer, which compares without a branch: time, sequence, subject and event, from the top. The limits on a
/// run keep the sequence within 32 bits and subjects within 29.
type Entry = u128;

const NEVER: Entry = Entry::MAX;

#[derive(Default)]
pub struct Queue {
    tasks: Tournament,
    others: BinaryHeap<Reverse<Entry>>,
    sequence: u32,
}

impl Queue {
    /// A task has one pending [`Event::Resume`] at most, so a second takes the place of the first.
    #[inline(always)]
    pub fn push(&mut self, at: Time, event: Event, subject: u32) {
        self.sequence += 1;
        let low = u64::from(self.sequence) << 32 | u64::from(subject) << 3 | event as u64;
        let entry = Entry::from(at.0) << 64 | Entry::from(low);
        match event {
            Event::Resume => self.tasks.set(subject, entry),
            _ => self.others.push(Reverse(entry)),
        }
    }

    /// Takes out a task's pending event, if it has one.
    pub fn cancel(&mut self, task: u32) {
        self.tasks.clear(task);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Scheduled> {
        let mut entry = self.tasks.least();
        if self.others.peek().is_some_and(|other| other.0 < entry) {
            entry = self.others.pop()?.0;
        } else if entry == NEVER {
            return None;
        } else {
            self.tasks.clear(entry as u32 >> 3);
        }
        Some(Scheduled {
            at: Time((entry >> 64) as u64),
            event: Event::ALL[entry as usize & 7],
            subject: entry as u32 >> 3,
        })
    }
}

/// An entry for each task slot, under a tree in which each node is the lesser of its two children. Unlike a heap's,
/// an update follows a path that is known beforehand, so it neither branches nor waits for memory at each level.
#[derive(Default)]
struct Tournament {
    /// The root is at 1, and the second half holds the leaves.
    nodes: Vec<Entry>,
    /// A leaf that is to be emptied. Most are set again first, which saves an update.
    cleared: Option<u32>,
}

impl Tournament {
    #[inline]
    fn least(&mut self) -> Entry {
        if let Some(slot) = self.cleared {
            self.set(slot, NEVER);
        }
        self.nodes.get(1).copied().unwrap_or(NEVER)
    }

    #[inline]
    fn clear(&mut self, slot: u32) {
        if let Some(earlier) = self.cleared.replace(slot).filter(|earlier| *earlier != slot) {
            self.set(earlier, NEVER);
        }
    }

    fn set(&mut self, slot: u32, entry: Entry) {
        self.cleared.take_if(|cleared| *cleared == slot);
        if slot as usize >= self.nodes.len() / 2 {
            self.grow(slot as usize + 1);
        }
        let nodes = &mut self.nodes[..];
        let (mut at, mut least) = (nodes.len() / 2 + slot as usize, entry);
        while at > 1 {
            let sibling = nodes[at ^ 1];
            nodes[at] = least;
            least = select_unpredictable(sibling < least, sibling, least);
            at /= 2;
        }
        nodes[1] = least;
    }

    #[cold]
    fn grow(&mut self, slots: usize) {
        let (leaves, old) = (slots.next_power_of_two().max(4), &self.nodes[self.nodes.len() / 2..]);
        let mut nodes = vec![NEVER; 2 * leaves];
        nodes[leaves..][..old.len()].copy_from_slice(old);
        for at in (1..leaves).rev() {
            nodes[at] = nodes[2 * at].min(nodes[2 * at + 1]);
        }
        self.nodes = nodes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::{Purpose, Seed};

    #[test]
    fn events_leave_as_they_would_from_a_sorted_list() {
        let mut draws = Seed::default().draws(Purpose::Pace, 0);
        let (mut queue, mut list) = (Queue::default(), Vec::new());
        for round in 0..20_000 {
            let (at, subject) = (Time(draws.below(50) as u64), draws.below(1 + round / 200) as u32);
            match draws.below(7) {
                0 => {
                    queue.cancel(subject);
                    list.retain(|&(_, is_task, other)| !is_task || other != subject);
                }
                kind @ 1..4 => {
                    let is_task = kind > 1;
                    queue.push(at, if is_task { Event::Resume } else { Event::Join }, subject);
                    list.retain(|&(_, was_task, other)| !(is_task && was_task && other == subject));
                    list.insert(list.partition_point(|(earlier, ..)| *earlier <= at), (at, is_task, subject));
                }
                _ => {
                    let popped = queue.pop().map(|next| (next.at, matches!(next.event, Event::Resume), next.subject));
                    assert_eq!(popped, (!list.is_empty()).then(|| list.remove(0)));
                }
            }
        }
    }
}
