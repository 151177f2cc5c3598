//! `SchedulableBuilder`: the stages that have pending tasks, in the order in which they are offered slots.

use std::collections::{BTreeSet, VecDeque};

/// FAIR serves the pool with the fewest running tasks first. FIFO is the same with one pool.
pub struct Pools {
    pools: Vec<Pool>,
    /// The rank of each pool that has a runnable stage.
    order: BTreeSet<Rank>,
}

#[derive(Clone, Default)]
struct Pool {
    running_tasks: u32,
    /// Nodes, the earliest first.
    runnable: VecDeque<u32>,
}

/// Running tasks, the earliest runnable node, and the pool.
type Rank = (u32, u32, u32);

impl Pools {
    pub fn new(count: usize) -> Self {
        Self { pools: vec![Pool::default(); count], order: BTreeSet::new() }
    }

    pub fn has_runnable(&self) -> bool {
        !self.order.is_empty()
    }

    /// The first answer that `offer` gives for a runnable node.
    pub fn find_map<T>(&self, mut offer: impl FnMut(u32) -> Option<T>) -> Option<T> {
        let mut in_pool = |pool: &Pool| (0..pool.runnable.len()).find_map(|at| offer(pool.runnable[at]));
        match &self.pools[..] {
            [only] => in_pool(only),
            pools => self.order.iter().find_map(|(.., pool)| in_pool(&pools[*pool as usize])),
        }
    }

    pub fn add(&mut self, pool: u32, node: u32) {
        self.change(pool, |pool| {
            if let Err(at) = pool.runnable.binary_search(&node) {
                pool.runnable.insert(at, node);
            }
        });
    }

    pub fn remove(&mut self, pool: u32, node: u32) {
        self.change(pool, |pool| {
            if let Ok(at) = pool.runnable.binary_search(&node) {
                pool.runnable.remove(at);
            }
        });
    }

    /// Counts tasks that start, or with a negative `change` end. It decides nothing if there is one pool.
    #[inline]
    pub fn count_running(&mut self, pool: u32, change: i32) {
        if self.pools.len() > 1 {
            self.change(pool, |pool| pool.running_tasks = pool.running_tasks.strict_add_signed(change));
        }
    }

    fn change(&mut self, id: u32, change: impl FnOnce(&mut Pool)) {
        let pool = &mut self.pools[id as usize];
        let rank = |pool: &Pool| pool.runnable.front().map(|first| (pool.running_tasks, *first, id));
        if let Some(old) = rank(pool) {
            self.order.remove(&old);
        }
        change(pool);
        self.order.extend(rank(pool));
    }
}
