//! The memory manager as a library: what traces of Spark cannot show, cases from the field, and invariants.

use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use spillcast::{
    Bytes,
    memory::{
        BlockId, ConsumerId, Grant, LegacyFractions, MemoryManager,
        MemoryMode::{self, OffHeap, OnHeap},
        Put, Regions, Removal, Request, Share, SpillOrder, Step, StoredBlock, TaskId, TaskMemoryManager,
    },
};

fn unified(bytes: u64, storage_fraction: f64) -> MemoryManager {
    MemoryManager::new(Regions::unified(Bytes(bytes), Bytes::ZERO, 1.0, storage_fraction, Bytes::ZERO))
}

fn rdd(rdd: u32, partition: u32) -> BlockId {
    BlockId::Rdd { rdd, partition }
}

fn acquire(manager: &mut MemoryManager, task: u32, bytes: u64) -> Grant {
    manager.acquire_execution(TaskId(task), OnHeap, Bytes(bytes))
}

fn granted(bytes: u64) -> Grant {
    Grant::Granted(Bytes(bytes))
}

fn spill(victim: ConsumerId, shortfall: u64) -> Step {
    Step::Spill { victim, shortfall: Bytes(shortfall) }
}

/// Task 0, with pages of 100 bytes and a consumer for each of `sizes`, which it holds.
fn task_holding<const N: usize>(
    manager: &mut MemoryManager,
    order: SpillOrder,
    sizes: [u64; N],
) -> (TaskMemoryManager, [ConsumerId; N]) {
    let mut task = TaskMemoryManager::new(TaskId(0), Bytes(100), order);
    let consumers = sizes.map(|size| {
        let consumer = task.add_consumer(OnHeap);
        assert_eq!(task.advance(manager, &mut Request::new(consumer, Bytes(size))), Step::Done(Bytes(size)));
        consumer
    });
    (task, consumers)
}

/// Has the victim give up `bytes`, and advances.
fn give(task: &mut TaskMemoryManager, manager: &mut MemoryManager, request: &mut Request, bytes: u64) -> Step {
    let Step::Spill { victim, .. } = task.advance(manager, request) else { panic!("nobody is told to spill") };
    task.free(manager, victim, Bytes(bytes));
    request.spilled(Bytes(bytes));
    task.advance(manager, request)
}

#[test]
fn a_request_keeps_its_partial_grant_through_a_spill_and_a_wait() {
    let manager = &mut unified(1000, 0.0);
    assert_eq!(acquire(manager, 1, 700), granted(700));
    let (mut task, [sorter, map]) = task_holding(manager, SpillOrder::RequesterAsEmpty, [260, 0]);
    let mut request = Request::new(map, Bytes(200));
    assert_eq!(task.advance(manager, &mut request), spill(sorter, 160));

    // A block takes the freed memory and is locked before the task can ask again.
    task.free(manager, sorter, Bytes(260));
    assert_eq!(manager.put_block(rdd(0, 0), OnHeap, Bytes(260)), Put::Stored);
    assert!(manager.lock(TaskId(1), rdd(0, 0)));
    request.spilled(Bytes(260));
    assert_eq!(task.advance(manager, &mut request), Step::Wait);
    assert_eq!((manager.held(TaskId(0), OnHeap), request.granted()), (Bytes(40), Bytes(40)));
    assert_eq!(task.used(map), Bytes::ZERO);

    manager.finish_task(TaskId(1));
    assert_eq!(task.advance(manager, &mut request), Step::Done(Bytes(200)));
    assert_eq!((manager.held(TaskId(0), OnHeap), task.used(map)), (Bytes(200), Bytes(200)));
}

#[test]
fn three_waiters_all_count_as_active_and_go_on_as_memory_returns() {
    let manager = &mut unified(1200, 0.0);
    assert_eq!(acquire(manager, 0, 1200), granted(1200));
    assert_eq!([1, 2, 3].map(|task| acquire(manager, task, 400)), [Grant::Wait; 3]);
    assert!(manager.take_notified());
    assert_eq!([1, 2, 3].map(|task| acquire(manager, task, 400)), [Grant::Wait; 3]);
    assert!(!manager.take_notified(), "a retry that fails wakes nobody, so waiters cannot spin");

    // The cap is 300 and the floor 150: the third is offered 0, and then 149.
    manager.release_execution(TaskId(0), OnHeap, Bytes(450));
    assert!(manager.take_notified());
    assert_eq!([1, 2, 3].map(|task| acquire(manager, task, 400)), [granted(300), granted(150), Grant::Wait]);
    manager.release_execution(TaskId(0), OnHeap, Bytes(149));
    assert_eq!(acquire(manager, 3, 400), Grant::Wait);
    manager.release_execution(TaskId(0), OnHeap, Bytes(1));
    assert_eq!(acquire(manager, 3, 400), granted(150));
}

#[test]
fn a_task_killed_in_mid_spill_gives_everything_back() {
    let manager = &mut unified(1000, 0.5);
    assert_eq!(manager.put_block(rdd(0, 0), OnHeap, Bytes(100)), Put::Stored);
    assert!(manager.lock(TaskId(0), rdd(0, 0)) && manager.reserve_unroll(TaskId(0), rdd(1, 0), OnHeap, Bytes(50)));
    let (mut task, [sorter]) = task_holding(manager, SpillOrder::RequesterAsEmpty, [800]);
    assert_eq!(task.advance(manager, &mut Request::page(sorter, Bytes(8))), spill(sorter, 50));
    assert_eq!(acquire(manager, 1, 300), Grant::Wait);
    manager.take_notified();

    assert_eq!(manager.finish_task(TaskId(0)), Bytes(850));
    assert!(manager.take_notified());
    assert_eq!(manager.remove_block(rdd(0, 0)), Removal::Removed(Bytes(100)));
    assert_eq!(acquire(manager, 1, 1000), granted(1000));
    assert_eq!(manager.holders(OnHeap).collect::<Vec<_>>(), [(TaskId(1), Bytes(1000))]);
}

#[test]
fn a_spilled_sorter_can_ask_for_a_fresh_array_before_the_first_request_goes_on() {
    let manager = &mut unified(1000, 0.0);
    let (mut task, [sorter]) = task_holding(manager, SpillOrder::RequesterAsEmpty, [970]);
    let mut page = Request::page(sorter, Bytes(8));
    assert_eq!(task.advance(manager, &mut page), spill(sorter, 70));
    task.free(manager, sorter, Bytes(970));
    assert_eq!(task.advance(manager, &mut Request::new(sorter, Bytes(16))), Step::Done(Bytes(16)));
    page.spilled(Bytes(970));
    assert_eq!(task.advance(manager, &mut page), Step::Done(Bytes(100)));
    assert_eq!((task.used(sorter), task.peak(OnHeap)), (Bytes(116), Bytes(970)));
}

#[test]
fn spark_2_tells_the_requester_to_spill_once_and_later_versions_until_it_frees_nothing() {
    for (order, asks_again) in [(SpillOrder::RequesterLast, false), (SpillOrder::RequesterAsEmpty, true)] {
        let manager = &mut unified(1000, 0.0);
        let (mut task, [requester, other]) = task_holding(manager, order, [900, 100]);
        let request = &mut Request::new(requester, Bytes(300));
        assert_eq!(task.advance(manager, request), spill(other, 300));
        assert_eq!(give(&mut task, manager, request, 0), spill(requester, 300));
        let next = if asks_again { spill(requester, 200) } else { Step::Done(Bytes(100)) };
        assert_eq!(give(&mut task, manager, request, 100), next);
    }
}

#[test]
fn victims_among_many_are_the_smallest_that_suffices_and_then_the_largest() {
    let manager = &mut unified(78, 0.0);
    let sizes = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
    let (mut task, of_size) = task_holding(manager, SpillOrder::RequesterAsEmpty, sizes);
    let request = &mut Request::new(of_size[0], Bytes(10));
    assert_eq!(task.advance(manager, request), spill(of_size[10], 10));
    for size in [11, 12, 9, 8, 7, 6, 5, 4, 3, 2, 1] {
        assert_eq!(give(&mut task, manager, request, 0), spill(of_size[size], 10));
    }
    assert_eq!(give(&mut task, manager, request, 0), Step::Done(Bytes::ZERO));
}

#[test]
fn an_unrolled_block_takes_exactly_its_size_or_leaves_the_reservation_held() {
    let (manager, task) = (&mut unified(1000, 0.5), TaskId(0));
    for (partition, size, answer, used) in [
        (0, 200, Put::Stored, 200),
        (0, 200, Put::Exists, 200),
        (1, 400, Put::Stored, 600),
        (2, 401, Put::Refused, 900),
    ] {
        assert!(manager.reserve_unroll(task, rdd(0, partition), OnHeap, Bytes(300)));
        assert_eq!(manager.store_unrolled(task, rdd(0, partition), OnHeap, Bytes(300), Bytes(size)), answer);
        assert_eq!(manager.pools(OnHeap).storage_used, Bytes(used));
    }
    assert_eq!(manager.unroll_used(OnHeap), Bytes(300));
}

/// A walk of the list on each call would take some 10^10 steps here.
#[test]
fn a_large_rdd_is_passed_over_by_its_own_evictions_and_refusals() {
    const BLOCKS: u32 = 100_000;
    let manager = &mut unified(2 * u64::from(BLOCKS), 0.5);
    let mut put = |block| (manager.put_block(block, OnHeap, Bytes(1)), manager.drain_evicted().next().map(|e| e.block));
    for block in (0..2).flat_map(|id| (0..BLOCKS).map(move |partition| rdd(id, partition))) {
        assert_eq!(put(block), (Put::Stored, None));
    }
    for partition in 0..BLOCKS {
        assert_eq!(put(rdd(0, BLOCKS + partition)), (Put::Stored, Some(rdd(1, partition))));
    }
    for partition in 0..BLOCKS {
        assert_eq!(put(rdd(0, 2 * BLOCKS + partition)), (Put::Refused, None));
    }
}

#[test]
fn field_case_unroll_space_fills_a_legacy_store_that_blocks_leave_a_third_empty() {
    let mib = |count| Bytes::mib(1).times(count);
    let regions =
        |storage| Regions::legacy(mib(3922.0), LegacyFractions { storage, ..Default::default() }, Bytes::ZERO);
    let limit = |fraction| format!("{:.2}", regions(fraction).storage(OnHeap).as_gib());
    assert_eq!([limit(0.6), limit(0.9)], ["2.07", "3.10"]);

    let mut manager = MemoryManager::new(regions(0.6));
    assert_eq!(manager.put_block(rdd(0, 7), OnHeap, mib(1334.2)), Put::Stored);
    assert!((0..7).all(|task| manager.reserve_unroll(TaskId(task), rdd(0, task), OnHeap, mib(778.6 / 7.0))));
    assert_eq!(manager.pools(OnHeap).storage_used.whole_mib(), 2112);
    assert!(!manager.reserve_unroll(TaskId(0), rdd(0, 0), OnHeap, mib(14.6 * 0.5)));
}

#[test]
fn field_case_one_of_four_tasks_runs_out_of_a_nearly_empty_50_gib_pool() {
    let mut manager = MemoryManager::new(Regions::unified(Bytes::gib(4), Bytes::mib(300), 0.6, 0.5, Bytes::gib(50)));
    let cap = Bytes::mib(12_800);
    for (task, bytes) in [(1, Bytes::mib(1)), (2, Bytes::mib(1)), (3, Bytes::mib(1)), (0, cap - Bytes::mib(8))] {
        assert_eq!(manager.acquire_execution(TaskId(task), OffHeap, bytes), Grant::Granted(bytes));
    }
    assert_eq!(manager.acquire_execution(TaskId(0), OffHeap, Bytes::mib(40)), Grant::Granted(Bytes::mib(8)));
    // The floor follows the pool's present size, and reaches 50 / 8 GiB once execution has taken it all.
    assert_eq!(manager.share(TaskId(0), OffHeap), Share { held: cap, cap, floor: cap / 4, active_tasks: 4 });
    assert_eq!(manager.acquire_execution(TaskId(0), OffHeap, Bytes::gib(50)), granted(0));
    assert_eq!(manager.share(TaskId(0), OffHeap).floor, Bytes::mib(6400));
}

#[test]
fn field_case_the_cap_counts_cached_blocks_that_could_be_evicted() {
    let manager = &mut unified(1000, 0.4);
    // Waiting makes the other task active while it holds nothing.
    assert_eq!([acquire(manager, 0, 1000), acquire(manager, 1, 1)], [granted(1000), Grant::Wait]);
    manager.release_execution(TaskId(0), OnHeap, Bytes(1000));
    assert!((0..9).all(|partition| manager.put_block(rdd(0, partition), OnHeap, Bytes(100)) == Put::Stored));
    assert_eq!(manager.share(TaskId(0), OnHeap).cap, Bytes(300));
    assert_eq!(acquire(manager, 0, 200), granted(200));
    assert_eq!(manager.drain_evicted().map(|evicted| evicted.size).sum::<Bytes>(), Bytes(100));
}

/// Random calls, beside a plain record of what each task and the store should hold.
struct Trial {
    random: ChaCha8Rng,
    manager: MemoryManager,
    tasks: Vec<TrialTask>,
    /// Least recently used first.
    blocks: Vec<StoredBlock>,
}

struct TrialTask {
    memory: TaskMemoryManager,
    consumers: Vec<ConsumerId>,
    /// Unfinished requests, the innermost last, each with the victim that it is waiting for.
    requests: Vec<(Request, Option<ConsumerId>)>,
    unroll: [Bytes; 2],
    locks: Vec<BlockId>,
}

impl TrialTask {
    fn new(id: TaskId, order: SpillOrder) -> Self {
        let mut memory = TaskMemoryManager::new(id, Bytes(32), order);
        let consumers = [OnHeap, OnHeap, OnHeap, OffHeap, OffHeap].map(|mode| memory.add_consumer(mode)).to_vec();
        Self { memory, consumers, requests: Vec::new(), unroll: [Bytes::ZERO; 2], locks: Vec::new() }
    }

    fn execution(&self, mode: MemoryMode) -> Bytes {
        let settled = self.consumers.iter().map(|&consumer| (consumer, self.memory.used(consumer)));
        let pending = self.requests.iter().map(|(request, _)| (request.consumer(), request.granted()));
        settled.chain(pending).filter(|&(consumer, _)| self.memory.mode(consumer) == mode).map(|(_, bytes)| bytes).sum()
    }

    /// Takes the innermost request one step on. A victim frees up to `bytes`.
    fn advance(&mut self, manager: &mut MemoryManager, bytes: Bytes) {
        let Some((mut request, victim)) = self.requests.pop() else { return };
        if let Some(victim) = victim {
            let freed = bytes.min(self.memory.used(victim));
            self.memory.free(manager, victim, freed);
            request.spilled(freed);
        }
        match self.memory.advance(manager, &mut request) {
            Step::Done(_) => {}
            Step::Wait => self.requests.push((request, None)),
            Step::Spill { victim, .. } => self.requests.push((request, Some(victim))),
        }
    }
}

impl Trial {
    fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (heap, off_heap) = (Bytes(random.random_range(0..4000)), Bytes(random.random_range(0..2000)));
        let regions = match seed % 4 {
            0 => Regions::legacy(heap, LegacyFractions::default(), off_heap),
            _ => Regions::unified(heap, Bytes(100), random.random(), random.random(), off_heap),
        };
        let tasks = (0..random.random_range(1..7)).map(|at| TrialTask::new(TaskId(!at), SpillOrder::RequesterAsEmpty));
        Self { manager: MemoryManager::new(regions), tasks: tasks.collect(), blocks: Vec::new(), random }
    }

    fn call(&mut self) {
        let Self { random, manager, tasks, blocks } = self;
        let at = random.random_range(0..tasks.len());
        let task = &mut tasks[at];
        let (id, consumer) = (task.memory.task(), task.consumers[random.random_range(0..task.consumers.len())]);
        let mode = task.memory.mode(consumer);
        let size = Bytes(random.random_range(0..400) >> random.random_range(0..6));
        let block = match random.random_range(0..4) {
            3 => BlockId::Broadcast(random.random_range(0..4)),
            id => rdd(id, random.random_range(0..16)),
        };
        let position = blocks.iter().position(|stored| stored.block == block);
        let (mut room_for, mut stored) = (None, None);
        match random.random_range(0..20) {
            0 => task.requests.push((Request::new(consumer, size), None)),
            1 => task.requests.push((Request::page(consumer, size), None)),
            2..=6 => task.advance(manager, size),
            7 => task.memory.free(manager, consumer, size),
            8..=11 => {
                let put = manager.put_block(block, mode, size);
                assert_eq!(put == Put::Exists, position.is_some());
                (room_for, stored) = (Some(block), (put == Put::Stored).then_some(StoredBlock { block, size, mode }));
            }
            12 | 13 => {
                stored = position.map(|at| blocks.remove(at));
                assert_eq!(manager.get_block(block), stored.map(|stored| stored.size));
            }
            14 if manager.lock(id, block) => task.locks.push(block),
            15 => task.locks.pop().into_iter().for_each(|block| manager.unlock(id, block)),
            16 if matches!(manager.remove_block(block), Removal::Removed(_)) => blocks.retain(|b| b.block != block),
            17 => {
                room_for = Some(block);
                task.unroll[mode as usize] += size * u64::from(manager.reserve_unroll(id, block, mode, size));
            }
            18 => {
                manager.release_unroll(id, mode, size);
                task.unroll[mode as usize] = task.unroll[mode as usize].saturating_sub(size);
            }
            19 => {
                assert_eq!(manager.finish_task(id), task.execution(OnHeap) + task.execution(OffHeap));
                let order = if random.random() { SpillOrder::RequesterLast } else { SpillOrder::RequesterAsEmpty };
                *task = TrialTask::new(id, order);
            }
            _ => {}
        }
        self.check_evictions(room_for);
        self.blocks.extend(stored);
    }

    /// Each evicted block must be the one that a plain walk of the list finds.
    fn check_evictions(&mut self, room_for: Option<BlockId>) {
        let same_rdd = |block| matches!((block, room_for), (BlockId::Rdd { rdd: a, .. }, Some(BlockId::Rdd { rdd: b, .. })) if a == b);
        let locked = |block| self.tasks.iter().any(|task| task.locks.contains(&block));
        for evicted in self.manager.drain_evicted() {
            let at = self.blocks.iter().position(|b| b.mode == evicted.mode && !same_rdd(b.block) && !locked(b.block));
            assert_eq!(at.map(|at| self.blocks.remove(at)), Some(evicted));
        }
    }

    fn check_totals(&self, mode: MemoryMode) {
        let pools = self.manager.pools(mode);
        assert_eq!(pools.total(), self.manager.regions().total(mode));
        assert!(pools.execution_used <= pools.execution_pool && pools.storage_used <= pools.storage_pool);

        assert!(self.tasks.iter().all(|task| self.manager.held(task.memory.task(), mode) == task.execution(mode)));
        assert_eq!(pools.execution_used, self.manager.holders(mode).map(|(_, held)| held).sum());
        assert_eq!(self.manager.share(TaskId(0), mode).active_tasks as usize, self.manager.holders(mode).count() + 1);

        let blocks = || self.blocks.iter().copied().filter(|stored| stored.mode == mode);
        let unroll: Bytes = self.tasks.iter().map(|task| task.unroll[mode as usize]).sum();
        assert!(self.manager.blocks().filter(|stored| stored.mode == mode).eq(blocks()));
        assert_eq!(pools.storage_used, unroll + blocks().map(|stored| stored.size).sum());
    }
}

#[test]
fn random_calls_conserve_bytes_overflow_no_pool_and_evict_in_order() {
    for seed in 0..100 {
        println!("seed {seed}");
        let mut trial = Trial::new(seed);
        for _ in 0..2000 {
            trial.call();
            MemoryMode::ALL.into_iter().for_each(|mode| trial.check_totals(mode));
        }
    }
}
