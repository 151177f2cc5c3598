//! Two threads: one unpacks runs of whole lines, the other folds their events in order. Whichever is
//! free parses. They are plain threads, so a call from a thread pool cannot starve that pool.

use std::{
    io::{self, Read},
    path::Path,
    sync::{
        Mutex,
        mpsc::{self, Receiver, SyncSender, TrySendError},
    },
    thread::{self, Scope, ScopedJoinHandle},
};

use super::{
    Notes, Observed,
    events::{self, Event},
    fold::Fold,
    input::{self, Part},
    limits,
};
use crate::{Error, Result};

/// Small enough to stay in the processor's cache between unpacking and parsing.
const RUN_BYTES: usize = 128 << 10;
const HUGE_RUN_BYTES: usize = 4 << 20;
const RUNS_IN_FLIGHT: usize = 8;
/// Room to parse a plan nested as deep as the limit allows.
const STACK_BYTES: usize = 16 << 20;

enum Run {
    Text(Vec<u8>),
    Parsed(Vec<Event>),
}

/// Buffers to use again, since fresh pages from the system cost as much as unpacking.
#[derive(Default)]
struct Spares(Mutex<Vec<Vec<u8>>>);

impl Spares {
    fn take(&self) -> Vec<u8> {
        self.0.lock().ok().and_then(|mut spares| spares.pop()).unwrap_or_default()
    }

    /// Parses a run, and keeps its buffer.
    fn parse(&self, mut text: Vec<u8>) -> Result<Vec<Event>> {
        let events = events::parse_lines(&text);
        text.clear();
        if text.capacity() <= HUGE_RUN_BYTES
            && let Ok(mut spares) = self.0.lock()
        {
            spares.push(text);
        }
        events
    }
}

pub fn read(path: &Path) -> Result<Observed> {
    let (sender, receiver) = mpsc::sync_channel(RUNS_IN_FLIGHT);
    let spares = &Spares::default();
    thread::scope(|scope| {
        let folder = spawn(scope, || fold(receiver, spares))?;
        let unpacker = spawn(scope, || Unpacker { sender, spares, unpacked: 0, cut_off: false }.run(path))?;
        let (notes, fold) = (join(unpacker), join(folder));
        // An error in folding stops the unpacker too, so it is the one to tell.
        Ok(fold?.finish(notes?))
    })
}

fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>> {
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
    thread.map_err(|cause| Error::Internal(format!("cannot start a thread: {cause}")))
}

fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn fold(runs: Receiver<Run>, spares: &Spares) -> Result<Fold> {
    let mut fold = Fold::default();
    for run in runs {
        let events = match run {
            Run::Text(text) => spares.parse(text)?,
            Run::Parsed(events) => events,
        };
        fold.add_all(events)?;
    }
    Ok(fold)
}

struct Unpacker<'a> {
    spares: &'a Spares,
    sender: SyncSender<Run>,
    unpacked: u64,
    cut_off: bool,
}

impl Unpacker<'_> {
    fn run(mut self, path: &Path) -> Result<Notes> {
        let notes = input::each_part(path, &mut |part| self.unpack(part))?;
        Ok(Notes { cut_off: self.cut_off, ..notes })
    }

    fn unpack(&mut self, Part { name, mut text, is_last }: Part<'_>) -> Result<()> {
        let mut run = Vec::new();
        let ending = loop {
            let start = run.len();
            run.reserve(RUN_BYTES);
            let outcome = text.by_ref().take(RUN_BYTES as u64).read_to_end(&mut run);
            self.count(name, run.len() - start, run.len())?;
            if let Some(newline) = memchr::memrchr(b'\n', &run[start..]) {
                let mut rest = self.spares.take();
                rest.extend(run.drain(start + newline + 1..));
                self.send(std::mem::replace(&mut run, rest))?;
            }
            if !matches!(outcome, Ok(RUN_BYTES)) {
                break outcome;
            }
        };
        self.cut_off = match ending {
            Ok(_) => is_last && !run.trim_ascii().is_empty() && !is_json(&run),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof && is_last => true,
            Err(cause) => return Err(input::damaged(name, &cause)),
        };
        self.send(run)
    }

    fn count(&mut self, name: &str, more: usize, line: usize) -> Result<()> {
        self.unpacked += more as u64;
        if line as u64 > limits::LINE.0 {
            return Err(Error::input(format!("{name} has a line past the limit of {}", limits::LINE))
                .help("spark.sql.maxPlanStringLength shortens the plans that Spark logs".to_owned()));
        }
        if self.unpacked > limits::UNPACKED.0 {
            return Err(Error::input(format!("{name} unpacks past the limit of {}", limits::UNPACKED)));
        }
        Ok(())
    }

    fn send(&self, text: Vec<u8>) -> Result<()> {
        let is_huge = text.len() > HUGE_RUN_BYTES;
        let mut sent = match self.sender.try_send(Run::Text(text)) {
            Err(TrySendError::Full(Run::Text(text))) => self.sender.send(Run::Parsed(self.spares.parse(text)?)).is_ok(),
            other => other.is_ok(),
        };
        if is_huge {
            // Fill the queue behind a huge plan, so that a row of them is never in memory at once.
            sent &= (0..RUNS_IN_FLIGHT).all(|_| self.sender.send(Run::Parsed(Vec::new())).is_ok());
        }
        if sent { Ok(()) } else { Err(Error::Internal("the reader of events stopped".to_owned())) }
    }
}

fn is_json(text: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok()
}
