//! The text of one part of a log, in batches of whole lines.

use std::io::{self, Read};

use super::{codec::Stream, damaged};
use crate::{Bytes, Error, Result};

/// Small enough to stay in the processor's cache between unpacking and parsing.
const BATCH_BYTES: usize = 256 << 10;

pub struct Lines<'a> {
    name: &'a str,
    text: Stream<'a>,
    /// Only a log's last part may stop early.
    is_last: bool,
    longest: Bytes,
    /// The start of the line that the last batch stopped in.
    partial: Vec<u8>,
    state: State,
}

#[derive(PartialEq)]
enum State {
    Reading,
    Ended,
    CutOff,
}

impl<'a> Lines<'a> {
    pub(super) fn new(name: &'a str, text: Stream<'a>, is_last: bool, longest: Bytes) -> Self {
        Self { name, text, is_last, longest, partial: Vec::new(), state: State::Reading }
    }

    pub fn is_at_end(&self) -> bool {
        self.state != State::Reading
    }

    /// Whether the text stopped in the middle of a compressed block or a line.
    pub fn is_cut_off(&self) -> bool {
        self.state == State::CutOff
    }

    /// Replaces `batch` with the next lines. The last of all need not end in a newline.
    pub fn read_batch(&mut self, batch: &mut Vec<u8>) -> Result<()> {
        batch.clear();
        batch.append(&mut self.partial);
        self.fill(batch).inspect_err(|_| self.state = State::Ended)
    }

    fn fill(&mut self, batch: &mut Vec<u8>) -> Result<()> {
        loop {
            let start = batch.len();
            // Doubling would take twice the limit to refuse a line.
            batch.reserve_exact(BATCH_BYTES);
            let outcome = self.text.by_ref().take(BATCH_BYTES as u64).read_to_end(batch);
            self.check_length(memchr::memchr(b'\n', &batch[start..]).map_or(batch.len(), |at| start + at))?;
            let next_line = memchr::memrchr(b'\n', &batch[start..]).map(|at| start + at + 1);
            if !matches!(outcome, Ok(BATCH_BYTES)) {
                return self.end(outcome, &batch[next_line.unwrap_or(0)..]);
            }
            if let Some(next_line) = next_line {
                self.partial.extend(batch.drain(next_line..));
                return Ok(());
            }
        }
    }

    fn check_length(&self, line: usize) -> Result<()> {
        if line as u64 > self.longest.0 {
            return Err(Error::input(format!("{} has a line past the limit of {}", self.name, self.longest))
                .help("spark.sql.maxPlanStringLength shortens the plans that Spark logs".to_owned()));
        }
        Ok(())
    }

    fn end(&mut self, last_read: io::Result<usize>, last_line: &[u8]) -> Result<()> {
        let is_json = || serde_json::from_slice::<serde::de::IgnoredAny>(last_line).is_ok();
        self.state = match last_read {
            Ok(_) if last_line.trim_ascii().is_empty() || !self.is_last || is_json() => State::Ended,
            Ok(_) => State::CutOff,
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof && self.is_last => State::CutOff,
            Err(cause) => return Err(damaged(self.name, &cause)),
        };
        Ok(())
    }
}
