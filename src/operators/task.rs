//! An operator's view of the task that is being built.

use super::{Effect, Flow, Part};
use crate::{
    Bytes,
    consumers::{Consumer, GroupBuffer, Program, Sorter, SorterKind, SorterSpec, Work},
    fitted,
    settings::Settings,
};

/// Rows on their way through a task.
#[derive(Clone, Copy, Default)]
pub struct Stream {
    pub part: Part,
    /// Where its open consumers start in the program.
    pub mark: usize,
    pub work: Work,
}

impl Stream {
    /// Ends a phase: all the rows so far go into `sink` before any comes out.
    pub fn block(&mut self, program: &mut Program, sink: impl Into<Consumer>) {
        program.block(self.mark, std::mem::take(&mut self.work), sink.into());
    }
}

/// One step over all of a stage's tasks.
#[derive(Clone, Copy)]
pub struct Planned {
    /// For a join, the side with more rows, which its output follows.
    pub input: Flow,
    pub output: Flow,
    pub effect: Effect,
}

/// What a step knows of the others in its pipeline.
#[derive(Clone, Copy)]
pub struct Surroundings {
    pub tasks: u32,
    /// That of the dataset that the rows become.
    pub compression: Option<f64>,
}

pub struct TaskBuilder<'t> {
    pub index: u32,
    pub settings: &'t Settings,
    pub page_size: Bytes,
    /// The stage's correction to the size of spill files.
    pub disk_factor: f64,
    pub planned: &'t Planned,
    pub surroundings: &'t Surroundings,
    /// The rows that enter the operator, and the count that leaves it.
    pub stream: &'t mut Stream,
    pub rows_out: f64,
    pub program: &'t mut Program,
}

impl TaskBuilder<'_> {
    pub fn rows_in(&self) -> f64 {
        self.stream.part.rows
    }

    /// Compressed over uncompressed bytes of its input.
    pub fn compression(&self) -> f64 {
        self.planned.input.compression.or(self.surroundings.compression).unwrap_or(fitted::COMPRESSION)
    }

    /// The bytes that an input row of `row_size` takes in a spill file.
    pub fn disk_row(&self, row_size: f64) -> f64 {
        row_size * (self.compression() * self.disk_factor)
    }

    /// A sorter for all of its input.
    pub fn sorter(&self, kind: SorterKind, row_size: f64) -> SorterSpec {
        SorterSpec { kind, rows: self.rows_in(), row_size, disk_row: self.disk_row(row_size) }
    }

    pub fn block(&mut self, sink: impl Into<Consumer>) {
        self.stream.block(self.program, sink);
    }

    pub fn sort(&mut self, spec: SorterSpec) {
        self.block(Sorter::new(spec, self.settings));
    }

    /// Counts heap that Spark's manager does not see, until the present phase ends.
    pub fn hold_on_heap(&mut self, bytes: f64) {
        self.stream.work.footprint.key_buffers += Bytes(bytes as u64);
    }

    /// Notes a row that is an array of so many values. Each has a slot of 8 bytes and a bit in `UnsafeArrayData`,
    /// and, it is assumed, half of what it takes on the heap beyond a boxed number and its reference.
    pub fn collect_row(&mut self, values: f64, value_size: f64) {
        let each = if value_size > 0.0 { 8.125 + (value_size - 28.0).max(0.0) / 2.0 } else { 0.0 };
        self.program.largest_row = self.program.largest_row.max(Bytes((values * each) as u64));
    }

    /// Buffers one key's rows at a time: on the heap up to `threshold`, and beyond that in a sorter of `most_rows`.
    pub fn buffer_groups(&mut self, name: &'static str, threshold: f64, most_rows: u64) {
        let (part, row_size) = (self.stream.part, self.planned.input.row_size);
        let groups = self.planned.effect.groups.apply(part).rows;
        self.hold_on_heap(part.largest_group(groups).min(threshold) * (row_size + fitted::ROW_OBJECT));
        let rows = self.sorter(SorterKind::RowBuffer { most_rows }, row_size);
        if let Some(buffer) = GroupBuffer::new(name, rows, part.largest, groups, threshold, self.settings) {
            self.program.stream(buffer.into());
        }
    }
}
