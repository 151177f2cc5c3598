//! Streaming state. Its partitions stay loaded between batches, spread over the executors.

use super::Holding;
use crate::{Bytes, fitted::holders::STATE_COPIES, notation::Figure};

/// Each executor's part of the state, on the heap and in RocksDB; nothing if the stage states none.
pub fn of_executor(task: &Holding<'_>, executors: u32) -> Option<(Bytes, Bytes)> {
    let (heap, native) = (task.holds.state, task.holds.native_state);
    let part = |size: Option<Figure>| size.map_or(0.0, |size| size.at(task.guess)) / f64::from(executors.max(1));
    // RocksDB keeps its rows on disk, and only write buffers and a cache in memory.
    heap.or(native)
        .map(|_| (Bytes((part(heap) * task.growth * STATE_COPIES.at(task.guess)) as u64), Bytes(part(native) as u64)))
}
