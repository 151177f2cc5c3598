//! The least heap, overhead and driver that a job survives, and when its streaming state will stop fitting.

use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use super::subject::{Subject, unless_refused};
use crate::{
    Bytes, Result, Time, engine,
    outcome::{Estimate, Failure, FailureKind, Holder, RiskKind, overhead_room},
    settings::Origin,
    units::Guess,
};

/// Heaps are tried this far apart, up to this many times today's.
const STEP: f64 = 1.1;
const HIGHEST: f64 = 16.0;
/// A run of more events is too long to be simulated twenty times for a line of its summary.
const MOST_EVENTS: u64 = 300_000;

/// Where a job stops surviving.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Cliffs {
    /// Each executor's heap; `None` if the job is too large to search, or no heap helps.
    pub heap: Option<Cliff>,
    /// The container outside the heap, if there is a container.
    pub overhead: Option<Cliff>,
    /// The driver's heap, unless it runs the tasks.
    pub driver: Option<Cliff>,
    /// Streaming state on the heap, if the real run's grew.
    pub state: Option<StateOutlook>,
}

/// The least of some memory that a job survives.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cliff {
    /// With less it fails even if every holder is at its lower bound.
    pub min: Bytes,
    /// With less the model predicts a failure.
    pub likely: Bytes,
    /// From here on there is no risk; `None` if no amount is known to be enough.
    pub max: Option<Bytes>,
    /// What holds most just below `likely`; `None` if no smaller size is tried.
    pub holder: Option<Holder>,
    /// Where, as an index into the estimate's stages.
    pub stage: Option<usize>,
}

/// When state that grows as it did will fill the heaps.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StateOutlook {
    /// What a batch adds.
    pub bytes_per_batch: Bytes,
    /// How many more batches fit.
    pub batches_left: u64,
    /// When the last of those ends.
    pub full_at: Option<Timestamp>,
}

pub(super) fn of(subject: &Subject, today: &Estimate) -> Result<Cliffs> {
    let heap = if today.range.events <= MOST_EVENTS { heap(subject, today)? } else { None };
    Ok(Cliffs {
        heap,
        overhead: overhead(subject, today),
        driver: driver(subject, today),
        state: state(subject, today),
    })
}

fn heap(subject: &Subject, today: &Estimate) -> Result<Option<Cliff>> {
    let (settings, now) = (&today.settings, today.layout.heap);
    let rounded = |heap: Bytes| Bytes::mib(heap.whole_mib().next_multiple_of(32));
    let steps = std::iter::successors(Some(settings.smallest_heap().times(STEP)), |heap| Some(heap.times(STEP)));
    let mut heaps: Vec<_> = steps.take_while(|heap| *heap < now.times(HIGHEST)).map(rounded).chain([now]).collect();
    heaps.sort_unstable();
    heaps.dedup();
    let run = |heap: Bytes, guess| {
        let mut subject = subject.clone();
        subject.what_if.conf.set(settings.process.keys().memory.name, heap.spark_spelling(), Origin::Search);
        subject.what_if.replicas = Some(1);
        subject.what_if.likely_only = true;
        subject.what_if.most_events = Some(4 * MOST_EVENTS);
        Ok::<_, crate::Error>(
            unless_refused(engine::estimate_holding(&subject.scenario, &subject.what_if, guess))?.ok(),
        )
    };
    // A heap that the cluster refuses is too large if it is above today's, and else too small to simulate.
    let least = |guess, is_enough: fn(&Estimate) -> bool, mut to: usize| {
        let (mut from, mut found, mut below) = (0, None, None);
        // Today's run has been made, and halves the search.
        if let Some(known) = heaps[..to].iter().position(|heap| *heap == now).filter(|_| is_enough(today)) {
            (to, found) = (known, Some(known));
        }
        while from < to {
            let middle = usize::midpoint(from, to);
            let run = run(heaps[middle], guess)?;
            match run.as_ref().map(is_enough) {
                Some(true) => {
                    to = middle;
                    found = Some(middle);
                }
                None if heaps[middle] > now => to = middle,
                _ => (from, below) = (middle + 1, run),
            }
        }
        Ok::<_, crate::Error>(found.map(|found| (found, below)))
    };
    let survives: fn(&Estimate) -> bool = |run| heap_failure(run).is_none();
    let is_safe: fn(&Estimate) -> bool =
        |run| heap_failure(run).is_none() && run.risks.iter().all(|risk| risk.kind != RiskKind::Heap);
    let (likely, max) =
        rayon::join(|| least(Guess::LIKELY, survives, heaps.len()), || least(Guess::LIKELY, is_safe, heaps.len()));
    let Some((likely, below)) = likely? else { return Ok(None) };
    let has_bounds = subject.scenario.stages().flatten().any(|stage| stage.holds.is_some());
    let min = least(Guess::LEAST, survives, if has_bounds { likely } else { 0 })?;
    let failure = below.as_ref().and_then(heap_failure);
    Ok(Some(Cliff {
        min: heaps[min.map_or(likely, |(step, _)| step)],
        likely: heaps[likely],
        max: max?
            .map(|(step, _)| heaps[step.max(likely)])
            .filter(|_| !today.risks.iter().any(|risk| risk.hides_work())),
        holder: failure.and_then(|failure| largest(&failure.holders)),
        stage: failure.and_then(|failure| failure.stage),
    }))
}

fn heap_failure(run: &Estimate) -> Option<&Failure> {
    let is_of_heap = |kind| matches!(kind, FailureKind::JavaHeapSpace | FailureKind::UnableToAcquireMemory);
    run.failures
        .iter()
        .find(|it| is_of_heap(it.kind) || it.kind == FailureKind::DriverOutOfMemory && run.settings.is_local())
}

/// `holders` are in order of size.
fn largest(holders: &[(Holder, Bytes)]) -> Option<Holder> {
    holders.iter().map(|(holder, _)| *holder).find(|holder| !matches!(holder, Holder::Heap | Holder::OffHeap))
}

/// What is known to be enough of a room that the model sizes at `likely`, and that the real run `had`.
fn bounded(today: &Estimate, kind: RiskKind, had: Option<Bytes>, holders: &[(Holder, Bytes)], likely: Bytes) -> Cliff {
    let max = today.risks.iter().find(|risk| risk.kind == kind).map_or(had, |risk| risk.proven);
    Cliff { min: likely / 2, likely, max: max.map(|max| max.max(likely)), holder: largest(holders), stage: None }
}

fn overhead(subject: &Subject, today: &Estimate) -> Option<Cliff> {
    overhead_room(&today.settings, &today.layout)?;
    let outside =
        today.container_holders.iter().filter(|(holder, _)| !matches!(holder, Holder::Heap | Holder::OffHeap));
    let had = subject.scenario.file.evidence.overhead.map(|size| size.bytes());
    Some(bounded(today, RiskKind::Overhead, had, &today.container_holders, outside.map(|(_, bytes)| *bytes).sum()))
}

fn driver(subject: &Subject, today: &Estimate) -> Option<Cliff> {
    let (had, least) = (subject.scenario.file.evidence.driver.map(|size| size.bytes()), today.settings.smallest_heap());
    let cliff = bounded(today, RiskKind::Driver, had, &today.driver_holders, today.totals.peak_driver_bytes.max(least));
    let holder = cliff.holder.filter(|_| cliff.likely > least);
    (!today.settings.is_local()).then_some(Cliff { min: cliff.min.max(least), holder, ..cliff })
}

fn state(subject: &Subject, today: &Estimate) -> Option<StateOutlook> {
    let real = subject.scenario.file.observed.as_ref()?;
    let growth = real.state_growth?;
    let per_batch = growth.per_batch.bytes().times(subject.what_if.scale.all);
    let free = today.layout.max_memory.saturating_sub(today.totals.peak_heap_bytes) * today.totals.peak_executors;
    let batches_left = free.0.checked_div(per_batch.0)?;
    let ahead: Time = real.duration.0 + growth.batch_interval.0 * batches_left;
    let started = real.started.and_then(|millis| Timestamp::from_millisecond(millis.try_into().ok()?).ok());
    let full_at = started.and_then(|at| at.checked_add(SignedDuration::from_secs(ahead.as_secs() as i64)).ok());
    Some(StateOutlook { bytes_per_batch: per_batch, batches_left, full_at })
}
