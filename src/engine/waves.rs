//! A long stage soon repeats itself. Once a whole wave of warm tasks has run, those stand for the pending tasks of
//! their size: each slot is booked for its share of these, and the task that runs in it stands still meanwhile.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{task::TaskAttempt, world::World};
use crate::{
    Bytes, Time,
    fitted::{DRIVER_PER_TASK, FEWEST_EXAMPLES, OUTSIZED_TASK},
    operators::Part,
    plan::{Pipeline, Planner},
    scenario::model::{Application, Step},
};

/// What a stage has shown of itself so far.
pub struct Waves {
    /// What each task reads.
    reads: Vec<Read>,
    /// The class from which on a task is outsized.
    outsized: u16,
    /// By how far their class is below that.
    likes: Vec<Likes>,
    examples: usize,
    /// How many more tasks end before the next look.
    patience: usize,
}

#[derive(Clone, Copy, Default)]
struct Read {
    rows: f64,
    has_heavy_key: bool,
}

impl Read {
    /// Sizes of one class are within about 4% of each other: they share an exponent and four bits of the mantissa.
    fn class(self) -> u16 {
        ((self.rows as f32 + 1.0).to_bits() >> 19) as u16
    }

    /// What a task's time is in proportion to, within a class.
    fn load(self, pace: f32) -> f64 {
        (self.rows + 1.0) * f64::from(pace)
    }
}

/// The tasks of one class that have run.
#[derive(Clone, Default)]
struct Likes {
    examples: Vec<Example>,
    /// They take turns.
    next: usize,
    load: f64,
    time: Time,
    seconds_per_load: f64,
}

#[derive(Clone, Copy)]
pub struct Example {
    pub index: u32,
    pub gc_time: Time,
    pub waits: u64,
    pub waited: Time,
    pub spills: u64,
    pub memory_spill: Bytes,
    pub disk_spill: Bytes,
    pub map_output: Bytes,
}

/// A task that is not simulated, because its `example` was.
pub struct Follower {
    pub index: u32,
    pub executor: u32,
    pub rows: u64,
    pub launch: Time,
    pub time: Time,
    pub example: Example,
}

impl Waves {
    /// `None` if the stage is too short to gain, or if it meets a cache, since each block is placed by itself.
    pub fn of(app: &Application, planner: &Planner<'_>, pipeline: &Pipeline<'_>, slots: u64) -> Option<Self> {
        let tasks = pipeline.surroundings.tasks as usize;
        if tasks < 4 * FEWEST_EXAMPLES.max(slots as usize) {
            return None;
        }
        let mut reads = vec![Read::default(); tasks];
        for parts in inputs(app, planner, pipeline)? {
            for (read, part) in reads.iter_mut().zip(parts.iter().cycle()) {
                *read = Read { rows: read.rows + part.rows, has_heavy_key: read.has_heavy_key || part.hot > 0.0 };
            }
        }
        let mean = reads.iter().map(|read| read.rows).sum::<f64>() / tasks as f64;
        let outsized = Read { rows: mean * OUTSIZED_TASK, ..Read::default() }.class() + 1;
        Some(Self { reads, outsized, likes: Vec::new(), examples: 0, patience: 0 })
    }

    fn is_outsized(&self, index: u32) -> bool {
        self.reads[index as usize].class() >= self.outsized
    }

    /// Where its likes are. The task of a heavy key has none.
    fn place(&self, read: Read) -> Option<usize> {
        (self.outsized - 1).checked_sub(read.class()).filter(|_| !read.has_heavy_key).map(usize::from)
    }

    fn learn(&mut self, task: &TaskAttempt, pace: f32, now: Time) {
        let read = self.reads[task.index as usize];
        let Some(place) = self.place(read).filter(|_| task.began_warm) else { return };
        if self.likes.len() <= place {
            self.likes.resize(place + 1, Likes::default());
        }
        let TaskAttempt { index, gc_time, waits, waited, spills, memory_spill, disk_spill, map_output, .. } = *task;
        let likes = &mut self.likes[place];
        likes.examples.push(Example { index, gc_time, waits, waited, spills, memory_spill, disk_spill, map_output });
        likes.load += read.load(pace);
        likes.time += now - task.launch;
        likes.seconds_per_load = likes.time.as_secs() / likes.load;
        self.examples += 1;
    }

    /// How long a task would take, and the next of its likes, if one has run.
    fn example_for(&mut self, index: u32, pace: f32) -> Option<(Time, Example)> {
        let read = self.reads[index as usize];
        let likes = self.place(read).and_then(|place| self.likes.get_mut(place))?;
        let example = *likes.examples.get(likes.next)?;
        likes.next = if likes.next + 1 < likes.examples.len() { likes.next + 1 } else { 0 };
        Some((Time::from_secs(read.load(pace) * likes.seconds_per_load), example))
    }
}

/// Each task's rows in each input of a pipeline, unless one is cached.
fn inputs<'p>(app: &Application, planner: &'p Planner<'_>, pipeline: &'p Pipeline<'_>) -> Option<Vec<&'p [Part]>> {
    let (mut found, mut pipelines) = (Vec::new(), vec![pipeline]);
    while let Some(pipeline) = pipelines.pop() {
        for step in &pipeline.steps {
            match *step.step {
                Step::Scan(data) if app.data[data].cache.is_some() => return None,
                Step::Scan(data) => match &planner.scanned(data).recipe {
                    Some(recipe) => pipelines.push(recipe),
                    None => found.push(&planner.scanned(data).rows.parts[..]),
                },
                _ => found.extend(step.parts.as_ref().map(|parts| &parts[..])),
            }
        }
        // A lineage that forks at each step is not followed down every path.
        if found.len() + pipelines.len() > crate::limits::LINEAGE.most as usize {
            return None;
        }
    }
    Some(found)
}

impl World<'_> {
    /// Takes a task that has succeeded as an example for its likes.
    #[inline]
    pub fn learn_from(&mut self, id: u32) {
        let task = &self.tasks[id];
        let set = self.nodes[task.node].task_set();
        if let Some(waves) = &mut set.waves {
            waves.learn(task, set.paces[task.index as usize], self.now);
        }
    }

    /// Passes over the pending tasks of a stage that has become steady. It looks a few times in a wave.
    #[inline]
    pub fn pass_steady_waves(&mut self, node: u32) {
        let slots = self.tasks.len() - self.free_tasks.len();
        let Some(set) = self.nodes[node].tasks.as_mut().filter(|set| set.pending > 0) else { return };
        let Some(waves) = set.waves.as_mut().filter(|waves| waves.examples >= FEWEST_EXAMPLES.max(slots)) else {
            return;
        };
        if waves.patience > 0 {
            waves.patience -= 1;
            return;
        }
        waves.patience = slots / 4;
        if self.is_steady(node) {
            self.book_slots(node);
        }
    }

    fn running(&self) -> impl Iterator<Item = u32> {
        self.executors.iter().flat_map(|executor| executor.running.iter().copied())
    }

    /// Whether ordinary tasks of this stage fill every slot, and none has failed or is likely to.
    fn is_steady(&self, node: u32) -> bool {
        let Some((set, waves)) = self.nodes[node].tasks.as_ref().and_then(|set| Some((set, set.waves.as_ref()?)))
        else {
            return false;
        };
        let is_ordinary = |task: &TaskAttempt| {
            task.node == node && task.began_warm && task.held_for == Time::ZERO && !waves.is_outsized(task.index)
        };
        // The largest tasks meet only now and then. If the heap might not survive that, each wave has to show it.
        let (figures, layout) = (&self.tally.stages[set.stage], &self.setup.layout);
        let pool = (figures.peak_task_bytes * layout.slots.into() + self.tally.peak_storage).min(layout.unified);
        self.free_executors.is_empty()
            && figures.failed_tasks == 0
            && figures.peak_unmanaged_bytes + pool <= self.setup.jvm.capacity
            && self.running().all(|id| is_ordinary(&self.tasks[id]))
    }

    /// Deals pending tasks to the slot that is free first, up to the next change in the cluster or outsized task.
    #[cold]
    fn book_slots(&mut self, node: u32) {
        let (running, horizon): (Vec<_>, _) = (self.running().collect(), self.queue.next_change());
        let set = self.nodes[node].task_set();
        let Some(mut waves) = set.waves.take() else { return };
        let usual = waves.likes.iter().map(|likes| likes.time).sum::<Time>() / waves.examples as u64;
        let mut due = |task: &TaskAttempt| {
            task.launch + waves.example_for(task.index, set.paces[task.index as usize]).map_or(usual, |(time, _)| time)
        };
        let mut slots: BinaryHeap<_> = running.iter().map(|id| Reverse((due(&self.tasks[*id]), *id))).collect();
        let keeps_outputs = set.plan.write.is_some() && self.setup.may_lose_map_output();
        // Tasks that are shorter than this wait for the driver to launch them.
        let launched = set.submitted + DRIVER_PER_TASK * set.paces.len() as u64;
        let shortest = launched.saturating_sub(self.now) * running.len() as u64 / set.pending.into();
        let (mut followers, mut passed, mut at) = (Vec::new(), 0, 0);
        'dealing: while let Some(mut slot) = slots.peek_mut() {
            let Reverse((free_at, id)) = &mut *slot;
            let task = &mut self.tasks[*id];
            let host = &mut self.executors[task.executor];
            // Far from the end, later tasks even out what a slot gets too much.
            for _ in 0..=set.pending as usize / (2 * running.len()) {
                let Some(index) = set.pending_from(&mut at) else { break 'dealing };
                // Tasks without likes are left to run, and a wave is left to run beside them.
                let is_last_wave = passed > 0 && set.pending as usize <= passed + running.len();
                if is_last_wave || passed > running.len() || waves.is_outsized(index) {
                    break 'dealing;
                }
                let Some((time, example)) = waves.example_for(index, set.paces[index as usize]) else {
                    passed += 1;
                    continue;
                };
                let time = time.max(shortest);
                if *free_at + time > horizon {
                    break 'dealing;
                }
                let rows = waves.reads[index as usize].rows as u64;
                let follower = Follower { index, executor: task.executor, rows, launch: task.launch, time, example };
                *free_at += time;
                task.hold(time);
                set.pass_over(index);
                host.disk.shuffles += example.map_output;
                host.outputs.extend(keeps_outputs.then_some((node, index)));
                self.allocation.unfinished_tasks -= 1;
                self.tally.count_follower(set.stage, &follower);
                followers.extend(self.recorder.is_some().then_some(follower));
            }
        }
        if set.pending == 0 {
            self.pools.remove(set.pool, node);
        }
        set.waves = Some(waves);
        if let Some(recorder) = &mut self.recorder {
            recorder.follow(set.stage, &followers, running.iter().map(|id| &self.tasks[*id]), usual, self.now);
        }
        // A task that waits for memory has no event at which it would begin to stand still.
        (0..self.executors.next_id()).for_each(|executor| self.wake_all(executor));
    }
}
