//! Builds a task's program when it launches, because only then is it known which cached blocks it must compute.

use super::{blocks::Blocks, executor::Executor, table::Table};
use crate::{
    Bytes,
    consumers::{Block, Footprint, KeyCurve, Program, Sorter, SorterKind, SorterSpec, Spillable, SpillableSpec, Work},
    fitted,
    holders::writing,
    memory::TaskId,
    operators::{Stream, TaskBuilder},
    plan::{Pipeline, PlannedStep, Planner, Shuffle, StagePlan, Writer},
    scenario::{
        format::Partitioning,
        model::{Application, CompiledStage, DataId, Step},
    },
    settings::Settings,
};

/// Lost blocks are computed through this many others, or this many consumers; what lies beyond is taken as read.
const DEEPEST_LINEAGE: u32 = 64;
const MOST_CONSUMERS: usize = 1024;

pub struct ProgramBuilder<'w, 'a> {
    pub app: &'a Application,
    pub stage: &'a CompiledStage,
    pub settings: &'a Settings,
    pub page_size: Bytes,
    pub planner: &'w Planner<'a>,
    pub blocks: &'w Blocks,
    pub executors: &'w mut Table<Executor>,
    pub executor: u32,
    pub task: TaskId,
    pub program: &'w mut Program,
    /// Those that wait for the other side of their join.
    pub streams: &'w mut Vec<Stream>,
    /// The broadcasts that the task uses.
    pub broadcasts: &'w mut Vec<DataId>,
    pub rows_read: f64,
    /// How many recipes have been followed.
    pub depth: u32,
}

pub struct Built {
    pub rows_read: f64,
    pub map_output: Bytes,
    /// The largest row that an aggregate collects.
    pub largest_row: Bytes,
}

fn bytes(amount: f64) -> Bytes {
    Bytes(amount as u64)
}

impl<'a> ProgramBuilder<'_, 'a> {
    pub fn build(mut self, plan: &StagePlan<'a>, index: u32) -> Built {
        let pipeline = &plan.pipeline;
        let mut stream = self.pipeline(pipeline, index);
        let mut map_output = Bytes::ZERO;
        if let Some((data, (shuffle, writer))) = self.stage.write.zip(plan.write) {
            stream.work.seconds += stream.part.rows * pipeline.seconds_per_written_row;
            map_output = self.write_shuffle(&mut stream, pipeline, data, shuffle, writer);
        }
        if let Some(output) = &self.stage.output {
            let written = bytes(stream.part.rows * pipeline.last.packed_row());
            stream.work.footprint.file_writers += writing::row_groups(output, self.settings, written);
        }
        // A task that takes no time would never meet the limits of the heap.
        stream.work.seconds = stream.work.seconds.max(1e-6);
        self.program.finish(stream.work);
        Built { rows_read: self.rows_read, map_output, largest_row: self.program.largest_row }
    }

    fn pipeline(&mut self, pipeline: &Pipeline<'a>, index: u32) -> Stream {
        let mut stream = Stream::default();
        for (position, step) in pipeline.steps.iter().enumerate() {
            match step.step {
                Step::Tasks(_) | Step::Scan(_) | Step::Read(_) => {
                    self.streams.extend((position > 0).then_some(stream));
                    stream = self.input(step, index);
                }
                Step::Join { .. } | Step::Union => stream = self.meet(step, stream),
                Step::Apply(_) | Step::Broadcast { .. } => {}
            }
            let output = step.planned.effect.transform.apply(stream.part);
            stream.work.seconds += stream.part.rows * step.seconds.0;
            match step.step {
                Step::Apply(operator) => operator.build(&mut TaskBuilder {
                    index,
                    settings: self.settings,
                    page_size: self.page_size,
                    disk_factor: self.stage.disk_factor,
                    planned: &step.planned,
                    surroundings: &pipeline.surroundings,
                    stream: &mut stream,
                    rows_out: output.rows,
                    program: self.program,
                }),
                Step::Broadcast { data, .. } => self.broadcasts.push(*data),
                _ => {}
            }
            stream.work.seconds += output.rows * step.seconds.1;
            stream.part = output;
        }
        stream.work.seconds += pipeline.seconds_per_task;
        stream
    }

    fn input(&mut self, step: &PlannedStep<'a>, index: u32) -> Stream {
        if let Step::Scan(data) = step.step {
            return self.scan(*data, index);
        }
        let part = step.parts.as_ref().map(|parts| parts[index as usize]).unwrap_or_default();
        let fetched = bytes(part.rows * step.planned.input.packed_row());
        self.rows_read += part.rows;
        // It fetches a block from each map task that has rows for it.
        let blocks = step.step.shuffle().map_or(0.0, |data| part.rows.min(self.planner.shuffle(data).maps as f64));
        let work = Work {
            seconds: blocks * fitted::SECONDS_PER_BLOCK,
            io: fetched,
            footprint: Footprint { fetched, ..Footprint::default() },
        };
        Stream { part, mark: self.program.mark(), work }
    }

    /// Brings the stream that was set aside last together with `second`.
    fn meet(&mut self, step: &PlannedStep<'a>, second: Stream) -> Stream {
        let first = self.streams.pop().expect("steps are in postfix order");
        let part = match step.step {
            Step::Union => first.part.with(second.part),
            _ if step.follows_second => second.part,
            _ => first.part,
        };
        Stream { part, mark: first.mark, work: first.work.with(second.work) }
    }

    /// `RDD.getOrCompute`
    fn scan(&mut self, id: DataId, index: u32) -> Stream {
        let scanned = self.planner.scanned(id);
        let Some(partition) = index.checked_rem(scanned.rows.parts.len() as u32) else { return Stream::default() };
        let part = scanned.rows.parts[partition as usize];
        let mut stream = Stream { part, mark: self.program.mark(), work: Work::default() };
        let cached = self.app.data[id].cache.map(|_| Blocks::describe(self.app, self.planner, id, partition));
        if let Some((spec, serialized)) = cached
            && let Some(copy) = self.blocks.nearest(id, partition, self.executor)
        {
            self.rows_read += part.rows;
            let manager = &mut self.executors[copy.executor].manager;
            let in_memory = manager.get_block(spec.id).is_some();
            if in_memory && copy.executor == self.executor {
                manager.lock(self.task, spec.id);
                self.program.stream(Block::locked(spec, self.settings).into());
                return stream;
            }
            stream.work.seconds += serialized.0 as f64 * fitted::SERIALIZE_SECONDS_PER_BYTE;
            stream.work.io = if in_memory { Bytes::ZERO } else { serialized };
            // A block read from another executor is not cached by the reader.
            if copy.executor == self.executor && spec.use_memory {
                stream.block(self.program, Block::from_disk(spec, self.settings));
            }
            return stream;
        }
        match &scanned.recipe {
            Some(recipe) if self.depth < DEEPEST_LINEAGE && self.program.consumers() < MOST_CONSUMERS => {
                self.depth += 1;
                stream = Stream { part, ..self.pipeline(recipe, partition) };
            }
            _ => {
                self.rows_read += part.rows;
                stream.work.seconds += part.rows * scanned.seconds_per_row;
            }
        }
        if let Some((spec, _)) = cached {
            stream.block(self.program, Block::computed(spec, self.settings));
        }
        stream
    }

    /// Adds the shuffle writer, and gives the size of the map output.
    fn write_shuffle(
        &mut self,
        stream: &mut Stream,
        pipeline: &Pipeline<'a>,
        data: DataId,
        shuffle: Shuffle,
        writer: Writer,
    ) -> Bytes {
        let (settings, data, flow) = (self.settings, &self.app.data[data], shuffle.flow);
        let rows = pipeline.finish.apply(stream.part).rows;
        let (row_size, disk_row) = (flow.row_size, flow.packed_row());
        let sorter = |kind, disk_row| Sorter::new(SorterSpec { kind, rows, row_size, disk_row }, settings);
        if data.partitioning == Partitioning::RoundRobin && settings.sort_before_repartition && shuffle.partitions > 1 {
            let disk_row = disk_row * self.stage.disk_factor * fitted::DISTINCT_SPILL;
            stream.block(self.program, sorter(SorterKind::Sql { radix: false }, disk_row));
        }
        match writer {
            Writer::Bypass => {
                stream.work.seconds += rows.min(shuffle.partitions as f64) * fitted::SECONDS_PER_FILE;
                stream.work.footprint.file_writers +=
                    (settings.shuffle_file_buffer + fitted::CODEC_BUFFERS) * shuffle.partitions;
            }
            Writer::Unsafe => stream.block(self.program, sorter(SorterKind::Shuffle, disk_row)),
            Writer::Sort => {
                let read = if data.combine { stream.part.rows.max(rows) } else { rows };
                let spec = SpillableSpec {
                    name: "shuffle writer",
                    rows: read,
                    kept: KeyCurve::through(read, rows),
                    object_size: flow.object_size(),
                    final_object_size: flow.object_size(),
                    row_size,
                    disk_row: disk_row * self.stage.disk_factor,
                    is_map: false,
                };
                stream.block(self.program, Spillable::new(spec, settings));
            }
        }
        let map_output = bytes(rows * disk_row);
        stream.work.io += map_output;
        map_output
    }
}
