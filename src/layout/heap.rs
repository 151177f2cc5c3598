//! The heap as HotSpot reports it, which is what Spark sizes itself from.

use crate::{
    Bytes,
    settings::{Collector, HeapOptions, Master, Process, Settings},
};

const HEAP_ALIGNMENT: u64 = 2 << 20;
const PARALLEL_ALIGNMENT: u64 = 512 << 10;
const SERIAL_ALIGNMENT: u64 = 64 << 10;
const G1_REGIONS: u64 = 2048;
const G1_LARGEST_REGION: u64 = 32 << 20;

/// `Runtime.maxMemory` of the JVM that `settings` describe, or what stands in for it.
pub fn max_memory(settings: &Settings) -> Bytes {
    let xmx = settings.executor_memory;
    match (settings.testing_memory, settings.reported_fraction) {
        (Some(given), _) => given,
        (None, Some(fraction)) => Bytes((xmx.0 as f64 * fraction).round() as u64),
        (None, None) => Bytes(reported(xmx.0, initial_heap(settings), settings.collector, &settings.heap_options)),
    }
}

/// `-Xms`. Spark's Kubernetes image sets it to `-Xmx` for executors, after the user's options.
pub(super) fn initial_heap(settings: &Settings) -> Option<Bytes> {
    let pinned = settings.master == Master::Kubernetes && settings.process == Process::Executor;
    if pinned { Some(settings.executor_memory) } else { settings.heap_options.initial }
}

fn reported(xmx: u64, initial: Option<Bytes>, collector: Collector, options: &HeapOptions) -> u64 {
    let heap = xmx.next_multiple_of(HEAP_ALIGNMENT);
    // One of the young generation's two survivor spaces is always empty, and is not counted.
    let less_survivor = |heap: u64, default_share: u64, alignment: u64| {
        let young = options.young.map_or(heap / (options.new_ratio.unwrap_or(2) + 1), |young| young.0.min(heap));
        let survivor = young / alignment / options.survivor_ratio.map_or(default_share, |ratio| ratio + 2);
        heap - survivor * alignment
    };
    match collector {
        Collector::G1 => {
            let chosen = (xmx / G1_REGIONS).next_power_of_two().min(G1_LARGEST_REGION);
            let region = options.region.map_or(chosen, |region| region.0.min(heap).next_power_of_two());
            xmx.next_multiple_of(region.max(HEAP_ALIGNMENT))
        }
        Collector::Z | Collector::Shenandoah => heap,
        Collector::Serial | Collector::Cms => less_survivor(heap, 10, SERIAL_ALIGNMENT),
        // Survivors may grow to a third of the young generation, but start as an eighth, and the JVM never
        // reports less than it already has.
        Collector::Parallel => {
            let initial = initial.map_or(0, |initial| initial.0.next_multiple_of(HEAP_ALIGNMENT).min(heap));
            less_survivor(heap, 3, PARALLEL_ALIGNMENT).max(less_survivor(initial, 8, PARALLEL_ALIGNMENT))
        }
    }
}
