//! `TaskSetManager`: which of a stage's tasks runs next, and where.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::waves::Waves;
use crate::{Time, plan::StagePlan};

/// How far an executor is with a stage's code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Warmth {
    Unseen,
    Warming,
    Warm,
}

pub struct TaskSet<'a> {
    pub stage: usize,
    pub pool: u32,
    pub plan: StagePlan<'a>,
    /// Multiplies each task's time.
    pub paces: Vec<f32>,
    pub submitted: Time,
    pub unfinished: u32,
    pub pending: u32,
    /// How often lost map output has stopped it.
    pub fetch_failures: u32,
    /// Whether it has so much data that its tasks take strides.
    pub is_large: bool,
    /// Unless each of its tasks is simulated.
    pub waves: Option<Waves>,
    is_pending: Vec<bool>,
    /// A task may be in several queues, so those that are no longer pending are skipped.
    anywhere: VecDeque<u32>,
    with_preference: VecDeque<u32>,
    by_executor: FxHashMap<u32, VecDeque<u32>>,
    last_local_launch: Time,
    /// When an offer is already due.
    next_offer: Time,
    failures: FxHashMap<u32, u32>,
    warmth: Vec<Warmth>,
}

/// The answer to an offer of a slot.
pub enum Reply {
    Launch(u32),
    /// It waits for a better executor. Offer again at this time, unless that is arranged already.
    Decline(Option<Time>),
}

impl<'a> TaskSet<'a> {
    pub fn new(stage: usize, pool: u32, plan: StagePlan<'a>, paces: Vec<f32>, now: Time) -> Self {
        Self {
            stage,
            pool,
            plan,
            submitted: now,
            unfinished: 0,
            pending: 0,
            fetch_failures: 0,
            is_large: false,
            waves: None,
            is_pending: vec![false; paces.len()],
            anywhere: VecDeque::with_capacity(paces.len()),
            with_preference: VecDeque::new(),
            by_executor: FxHashMap::default(),
            last_local_launch: now,
            next_offer: Time::ZERO,
            failures: FxHashMap::default(),
            warmth: Vec::new(),
            paces,
        }
    }

    /// Adds a task that prefers the executors that cache its block.
    pub fn add(&mut self, index: u32, preferred: impl IntoIterator<Item = u32>) {
        let mut queue = &mut self.anywhere;
        for executor in preferred {
            self.by_executor.entry(executor).or_default().push_back(index);
            queue = &mut self.with_preference;
        }
        queue.push_back(index);
        self.is_pending[index as usize] = true;
        self.pending += 1;
        self.unfinished += 1;
    }

    /// Puts a failed task next in line.
    pub fn retry(&mut self, index: u32) {
        self.anywhere.push_front(index);
        self.is_pending[index as usize] = true;
        self.pending += 1;
    }

    /// The next pending task that prefers no executor, from a place in their queue on, which it moves past that task.
    #[inline]
    pub fn pending_from(&self, at: &mut usize) -> Option<u32> {
        loop {
            let index = *self.anywhere.get(*at)?;
            *at += 1;
            if self.is_pending[index as usize] {
                return Some(index);
            }
        }
    }

    /// Takes a pending task as done.
    #[inline]
    pub fn pass_over(&mut self, index: u32) {
        self.is_pending[index as usize] = false;
        self.pending -= 1;
        self.unfinished -= 1;
    }

    /// Delay scheduling: a task that prefers another executor runs here only after `wait` without a local launch.
    pub fn offer(&mut self, executor: u32, now: Time, wait: Time) -> Reply {
        let is_pending = &mut self.is_pending;
        let mut next = |queue: &mut VecDeque<u32>| {
            std::iter::from_fn(|| queue.pop_front()).find(|index| std::mem::take(&mut is_pending[*index as usize]))
        };
        let relaxed_at = self.last_local_launch + wait;
        let local = self.by_executor.get_mut(&executor).and_then(&mut next);
        if local.is_some() && now < relaxed_at {
            self.last_local_launch = now;
        }
        let chosen = local.or_else(|| next(&mut self.anywhere));
        match chosen.or_else(|| if now >= relaxed_at { next(&mut self.with_preference) } else { None }) {
            Some(index) => {
                self.pending -= 1;
                Reply::Launch(index)
            }
            None if self.next_offer > now => Reply::Decline(None),
            None => {
                self.next_offer = relaxed_at;
                Reply::Decline(Some(relaxed_at))
            }
        }
    }

    pub fn failures(&self, index: u32) -> u32 {
        self.failures.get(&index).copied().unwrap_or(0)
    }

    pub fn count_failure(&mut self, index: u32) -> u32 {
        *self.failures.entry(index).and_modify(|count| *count += 1).or_insert(1)
    }

    /// How far the executor was with the code, as a task starts on it.
    pub fn warm_up(&mut self, executor: u32) -> Warmth {
        if self.warmth.len() <= executor as usize {
            self.warmth.resize(executor as usize + 1, Warmth::Unseen);
        }
        let warmth = &mut self.warmth[executor as usize];
        std::mem::replace(warmth, Warmth::Warming.max(*warmth))
    }

    /// Notes that a task has ended there.
    pub fn set_warm(&mut self, executor: u32) {
        self.warmth[executor as usize] = Warmth::Warm;
    }
}
