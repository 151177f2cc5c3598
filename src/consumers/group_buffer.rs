//! `ExternalAppendOnlyUnsafeRowArray`: the rows of one window partition or join key at a time. A group past
//! the threshold moves into a sorter, whose requests can spill the sort that feeds it.

use super::{Action, Memory, MemoryConsumer, OutOfMemory, Sorter, SorterSpec, Spill};
use crate::{Bytes, fitted, settings::Settings};

/// Ordinary groups are alike, so this many stand for them all.
const MOST_GROUPS: f64 = 8.0;

#[derive(Clone)]
pub struct GroupBuffer {
    sorter: Sorter,
    name: &'static str,
    /// The part of the phase that the present group takes.
    start: f64,
    span: f64,
    /// How many groups it stands for.
    weight: f64,
    /// The ordinary groups to come: how many, their rows, and how many each stands for.
    left: f64,
    group_rows: f64,
    group_weight: f64,
    state: State,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Buffering,
    Reading,
    Over,
}

impl GroupBuffer {
    /// The heaviest key comes first, as nulls and zeros do. None if no group passes `threshold` rows.
    pub fn new(
        name: &'static str,
        all: SorterSpec,
        largest: f64,
        groups: f64,
        threshold: f64,
        settings: &Settings,
    ) -> Option<Self> {
        let group_rows = (all.rows - largest) / groups.max(1.0);
        let left = if group_rows > threshold { groups.round().clamp(1.0, MOST_GROUPS) } else { 0.0 };
        if largest <= threshold && left == 0.0 {
            return None;
        }
        let mut buffer = Self {
            sorter: Sorter::new(SorterSpec { rows: largest, ..all }, settings),
            name,
            start: 0.0,
            span: largest / all.rows,
            weight: 1.0,
            left,
            group_rows,
            group_weight: groups.max(1.0) / left.max(1.0),
            state: State::Buffering,
        };
        if largest <= threshold {
            buffer.next_group();
        }
        Some(buffer)
    }

    fn next_group(&mut self) {
        self.start += self.span;
        if self.left == 0.0 {
            self.state = State::Over;
            return;
        }
        self.span = (1.0 - self.start) / self.left;
        self.weight = self.group_weight;
        self.state = State::Buffering;
        self.left -= 1.0;
        self.sorter.restart(self.group_rows);
    }

    fn weighted(&self, spill: Spill) -> Spill {
        Spill { counted: spill.counted.times(self.weight), rows: spill.rows * self.weight, ..spill }
    }
}

impl MemoryConsumer for GroupBuffer {
    fn name(&self) -> &'static str {
        self.name
    }

    fn next_need(&self) -> f64 {
        let within = match self.state {
            State::Buffering => self.sorter.next_need() * fitted::BUFFERING_SHARE,
            State::Reading => 1.0,
            State::Over => return 1.0,
        };
        (self.start + self.span * within).min(1.0)
    }

    fn act(&mut self, memory: &mut Memory<'_>) -> Action {
        match self.state {
            State::Buffering => match self.sorter.act(memory) {
                Action::Done => self.state = State::Reading,
                Action::Spill(spill) => return Action::Spill(self.weighted(spill)),
                request => return request,
            },
            State::Reading => {
                memory.free_all();
                self.next_group();
            }
            State::Over => return Action::Done,
        }
        Action::Next
    }

    fn granted(&mut self, got: Bytes, memory: &mut Memory<'_>) -> Result<(), OutOfMemory> {
        self.sorter.granted(got, memory)
    }

    fn spill(&mut self, own: bool, position: f64) -> Option<Spill> {
        self.sorter.spill(own, position).map(|spill| self.weighted(spill))
    }
}
