//! Builds a task's program when it launches, because only then is it known which cached blocks it must compute.

use super::{blocks::Blocks, executor::Executor};
use crate::{
    Bytes, fitted,
    memory::TaskId,
    operators::{
        Aggregate, Block, Collection, CollectionSpec, GroupBuffer, KeyCurve, Operator, Program, Relation, RelationSpec,
        Sorter, SorterKind, SorterSpec, Work,
    },
    plan::{Flow, Part, Pipeline, PlannedStep, Planner, Shuffle, StagePlan, Transform, Writer},
    scenario::{
        format::{FileFormat, JoinKey, Partitioning},
        model::{self, Application, CollectionKind, DataId, Stage, Step},
    },
    settings::Settings,
};

/// Lost blocks are computed through this many others, or this many operators; what lies beyond is taken as read.
const DEEPEST_LINEAGE: u32 = 64;
const MOST_OPERATORS: usize = 1024;
/// `parquet.block.size` and `orc.stripe.size`
const ROW_GROUP: Bytes = Bytes::mib(128);
const STRIPE: Bytes = Bytes::mib(64);

/// Rows on their way through a task.
#[derive(Clone, Copy, Default)]
pub struct Stream {
    part: Part,
    /// Where its open operators start in the program.
    mark: usize,
    work: Work,
}

pub struct Builder<'w, 'a> {
    pub app: &'a Application,
    pub stage: &'a Stage,
    pub settings: &'a Settings,
    pub page_size: Bytes,
    pub planner: &'w Planner<'a>,
    pub blocks: &'w Blocks,
    pub executors: &'w mut [Executor],
    pub executor: u32,
    pub task: TaskId,
    pub program: &'w mut Program,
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
}

fn bytes(amount: f64) -> Bytes {
    Bytes(amount as u64)
}

pub fn relation_spec(relation: model::Relation, rows: f64, flow: Flow) -> RelationSpec {
    RelationSpec {
        rows,
        keys: flow.keys.map_or(rows, |keys| rows * (keys / flow.rows.max(1.0)).min(1.0)),
        row_size: flow.row_size,
        key_size: (relation.key == JoinKey::Bytes).then_some(relation.key_size),
        key_range: relation.key_range.map(|range| range * flow.scale),
    }
}

impl<'a> Builder<'_, 'a> {
    pub fn build(mut self, plan: &StagePlan<'a>, index: u32) -> Built {
        let pipeline = &plan.pipeline;
        let mut stream = self.pipeline(pipeline, index);
        let mut map_output = Bytes::ZERO;
        if let Some((data, (shuffle, writer))) = self.stage.write.zip(plan.write) {
            stream.work.seconds += stream.part.rows * pipeline.seconds_per_written_row;
            map_output = self.write_shuffle(&mut stream, pipeline, data, shuffle, writer);
        }
        if let Some(output) = &self.stage.output {
            let buffer = if output.format == FileFormat::Parquet { ROW_GROUP } else { STRIPE };
            let buffers = buffer * output.open_files.map_or(1, |files| files.0);
            stream.work.footprint.file_writers += buffers.min(bytes(stream.part.rows * pipeline.last.packed_row()));
        }
        // A task that takes no time would never meet the limits of the heap.
        stream.work.seconds = stream.work.seconds.max(1e-6);
        self.program.finish(stream.work);
        Built { rows_read: self.rows_read, map_output }
    }

    fn pipeline(&mut self, pipeline: &Pipeline<'a>, index: u32) -> Stream {
        for planned in &pipeline.steps {
            let mut stream = self.input(planned, index);
            let output = planned.transform.apply(stream.part);
            stream.work.seconds += stream.part.rows * planned.seconds.0;
            self.operator(&mut stream, planned, output.rows, pipeline, index);
            stream.work.seconds += output.rows * planned.seconds.1;
            self.streams.push(Stream { part: output, ..stream });
        }
        let mut stream = self.pop();
        stream.work.seconds += pipeline.seconds_per_task;
        stream
    }

    fn pop(&mut self) -> Stream {
        self.streams.pop().expect("steps are in postfix order")
    }

    /// The rows that enter a step.
    fn input(&mut self, planned: &PlannedStep<'a>, index: u32) -> Stream {
        let mut stream = Stream { mark: self.program.mark(), ..Stream::default() };
        match *planned.step {
            Step::Tasks(_) => {}
            Step::Scan(data) => return self.scan(data, index),
            Step::Read(_) => {
                stream.part = planned.parts[index as usize];
                stream.work.io = bytes(stream.part.rows * planned.input.packed_row());
                stream.work.footprint.fetched = stream.work.io;
                self.rows_read += stream.part.rows;
            }
            Step::Join { .. } | Step::Union => {
                let (second, first) = (self.pop(), self.pop());
                let part = match planned.step {
                    Step::Union => first.part.with(second.part),
                    _ if planned.follows_second => second.part,
                    _ => first.part,
                };
                return Stream { part, mark: first.mark, work: first.work.with(second.work) };
            }
            _ => return self.pop(),
        }
        stream
    }

    /// `RDD.getOrCompute`
    fn scan(&mut self, id: DataId, index: u32) -> Stream {
        let scanned = self.planner.scanned(id);
        let Some(partition) = index.checked_rem(scanned.parts.len() as u32) else { return Stream::default() };
        let part = scanned.parts[partition as usize];
        let mut stream = Stream { part, mark: self.program.mark(), work: Work::default() };
        let cached = self.app.data[id].cache.map(|_| Blocks::describe(self.app, self.planner, id, partition));
        if let Some((spec, serialized)) = cached
            && let Some(copy) = self.blocks.nearest(id, partition, self.executor)
        {
            self.rows_read += part.rows;
            let manager = &mut self.executors[copy.executor as usize].manager;
            let in_memory = manager.get_block(spec.id).is_some();
            if in_memory && copy.executor == self.executor {
                manager.lock(self.task, spec.id);
                self.program.stream(Operator::Block(Block::locked(spec, self.settings)));
                return stream;
            }
            stream.work.seconds += serialized.0 as f64 * fitted::SERIALIZE_SECONDS_PER_BYTE;
            stream.work.io = if in_memory { Bytes::ZERO } else { serialized };
            // A block read from another executor is not cached by the reader.
            if copy.executor == self.executor && spec.use_memory {
                self.block(&mut stream, Operator::Block(Block::from_disk(spec, self.settings)));
            }
            return stream;
        }
        match &scanned.recipe {
            Some(recipe) if self.depth < DEEPEST_LINEAGE && self.program.operators() < MOST_OPERATORS => {
                self.depth += 1;
                stream = Stream { part, ..self.pipeline(recipe, partition) };
            }
            _ => {
                self.rows_read += part.rows;
                stream.work.seconds += part.rows * scanned.seconds_per_row;
            }
        }
        if let Some((spec, _)) = cached {
            self.block(&mut stream, Operator::Block(Block::computed(spec, self.settings)));
        }
        stream
    }

    fn block(&mut self, stream: &mut Stream, sink: Operator) {
        self.program.block(stream.mark, std::mem::take(&mut stream.work), sink);
    }

    fn sort(&mut self, stream: &mut Stream, spec: SorterSpec) {
        self.block(stream, Operator::Sorter(Sorter::new(spec, self.settings)));
    }

    fn operator(
        &mut self,
        stream: &mut Stream,
        planned: &PlannedStep<'a>,
        rows_out: f64,
        pipeline: &Pipeline<'a>,
        index: u32,
    ) {
        let (settings, input, part) = (self.settings, planned.input, stream.part);
        let compression = input.compression.or(pipeline.output.compression).unwrap_or(fitted::COMPRESSION);
        let packing = compression * self.stage.disk_factor;
        let sorter = |kind, row_size| SorterSpec { kind, rows: part.rows, row_size, disk_row: row_size * packing };
        match *planned.step {
            Step::Tasks(_) | Step::Scan(_) | Step::Read(_) | Step::Map(_) | Step::Join { .. } | Step::Union => {}
            Step::Broadcast { data, .. } => self.broadcasts.push(data),
            Step::Sort { radix } => {
                // Keys repeat in the sort for a join or a window, so it packs better.
                let for_groups = pipeline.steps.iter().any(|step| matches!(step.step, Step::Buffer { .. }));
                let spec = sorter(SorterKind::Sql { radix }, input.row_size);
                let disk_row = spec.disk_row * if for_groups { 1.0 } else { fitted::DISTINCT_SPILL };
                self.sort(stream, SorterSpec { disk_row, ..spec });
            }
            Step::Buffer { window, .. } => {
                let (name, threshold) = match window {
                    true => ("window buffer", settings.window_buffer_rows as f64),
                    false => ("join buffer", settings.join_buffer_rows as f64),
                };
                let groups = planned.keys.apply(part).rows;
                let on_heap = largest_group(part, groups).min(threshold);
                stream.work.footprint.key_buffers += bytes(on_heap * (input.row_size + fitted::ROW_OBJECT));
                let rows = sorter(SorterKind::RowBuffer, input.row_size);
                if let Some(buffer) = GroupBuffer::new(name, rows, part.largest, groups, threshold, settings) {
                    self.program.stream(Operator::Groups(buffer));
                }
            }
            Step::Build(relation) => {
                let spec = relation_spec(relation, part.rows, input);
                self.block(stream, Operator::Relation(Relation::new(spec, self.page_size, settings)));
                self.program.hold();
            }
            Step::HashAggregate { first_level, .. } => {
                let is_partial = matches!(planned.transform, Transform::Draws(_)) || !input.keyed;
                let first_level =
                    first_level && settings.two_level_aggregate && (is_partial || !settings.two_level_partial_only);
                // A partial aggregate's rows are those of the shuffle above it.
                let compression = pipeline.output.compression.filter(|_| is_partial).unwrap_or(compression);
                let row_size = planned.output.row_size;
                let disk_row = row_size * compression * self.stage.disk_factor * fitted::DISTINCT_SPILL;
                let counts_runs = settings.version.at_least(3, 0);
                let map = Aggregate::new(part.rows, rows_out, row_size, disk_row, first_level, counts_runs);
                self.block(stream, Operator::Aggregate(map));
            }
            Step::ObjectAggregate { key_size, value_size, .. } => {
                let most_keys = settings.object_aggregate_fallback_keys as f64;
                if rows_out < most_keys {
                    stream.work.footprint.key_buffers += bytes(part.rows * value_size);
                    return;
                }
                // The map's few entries go into one sorter, and all further rows into another.
                let spec = sorter(SorterKind::KeyValue, key_size + input.row_size);
                let mut dumped = Stream { mark: self.program.mark(), ..Stream::default() };
                self.sort(&mut dumped, SorterSpec { rows: most_keys, ..spec });
                self.program.hold();
                self.sort(stream, spec);
                stream.work.footprint.key_buffers += bytes(largest_group(part, rows_out) * value_size);
            }
            Step::Collect { kind, object_size, ref object_sizes, .. } => {
                let own = object_sizes.get(index as usize).filter(|_| object_sizes.len() == pipeline.tasks as usize);
                let object_size = object_size.unwrap_or(input.object_size());
                let (name, kept) = match kind {
                    CollectionKind::Group => ("group", KeyCurve::UNIQUE),
                    CollectionKind::Combine => ("combine", KeyCurve::through(part.rows, rows_out)),
                    CollectionKind::Sort => ("sort by key", KeyCurve::UNIQUE),
                };
                let SorterSpec { rows, row_size, disk_row, .. } = sorter(SorterKind::KeyValue, input.row_size);
                let spec = CollectionSpec {
                    name,
                    rows,
                    kept,
                    object_size,
                    final_object_size: own.copied().unwrap_or(object_size),
                    row_size,
                    disk_row,
                    is_map: kind != CollectionKind::Sort,
                };
                self.block(stream, Operator::Collection(Collection::new(spec, settings)));
                if kind == CollectionKind::Group {
                    // One key's values must fit on the heap, whatever was spilled.
                    stream.work.footprint.key_buffers += bytes(largest_group(part, rows_out) * object_size);
                }
            }
        }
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
        if data.partitioning == Partitioning::RoundRobin && settings.sort_before_repartition && shuffle.partitions > 1 {
            let disk_row = disk_row * self.stage.disk_factor * fitted::DISTINCT_SPILL;
            self.sort(stream, SorterSpec { kind: SorterKind::Sql { radix: false }, rows, row_size, disk_row });
        }
        match writer {
            Writer::Bypass => {
                stream.work.footprint.file_writers +=
                    (settings.shuffle_file_buffer + fitted::CODEC_BUFFERS) * shuffle.partitions;
            }
            Writer::Unsafe => self.sort(stream, SorterSpec { kind: SorterKind::Shuffle, rows, row_size, disk_row }),
            Writer::Sort => {
                let read = if data.combine { stream.part.rows.max(rows) } else { rows };
                let spec = CollectionSpec {
                    name: "shuffle writer",
                    rows: read,
                    kept: KeyCurve::through(read, rows),
                    object_size: flow.object_size(),
                    final_object_size: flow.object_size(),
                    row_size,
                    disk_row: disk_row * self.stage.disk_factor,
                    is_map: false,
                };
                self.block(stream, Operator::Collection(Collection::new(spec, settings)));
            }
        }
        let map_output = bytes(rows * disk_row);
        stream.work.io += map_output;
        map_output
    }
}

fn largest_group(part: Part, groups: f64) -> f64 {
    part.largest.max(part.ordinary() / groups.max(1.0))
}
