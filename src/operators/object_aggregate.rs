//! `ObjectHashAggregateExec`: a map on the heap, which falls back to sorting once it has a few keys.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Effect, Exec, Properties, Role, Rows, Stream, TaskBuilder, rows::LONG_KEY};
use crate::{
    consumers::{Sorter, SorterKind, SorterSpec},
    fitted::work,
    notation::{Count, Figure, Size},
};

/// An aggregate whose buffers are heap objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ObjectAggregate {
    /// Distinct grouping keys in all of its input; by default the input dataset's `keys`.
    pub keys: Option<Count>,
    /// Whether any task may meet any key, as before a shuffle; by default, if the rows come from a scan.
    pub partial: Option<bool>,
    /// Bytes of the grouping key as a row of its own.
    pub key_size: Option<Size>,
    /// Whether there is one grouping key, of a fixed-width type; false if left out.
    pub radix: Option<bool>,
    /// Heap that each input row adds to its key's buffer, as in `collect_list`; none if left out.
    pub value_size: Option<Size>,
    /// Bytes of an output row; the input's row size if left out.
    pub row_size: Option<Size>,
}

impl Exec for ObjectAggregate {
    fn properties(&self) -> Properties {
        Properties { role: Role::of_aggregate(self.partial), holder: Some("object aggregate"), ..Properties::default() }
    }

    fn row_sizes(&self) -> Vec<(&'static str, Option<Figure>)> {
        let sizes = [("row_size", self.row_size), ("key_size", self.key_size), ("value_size", self.value_size)];
        sizes.map(|(key, size)| (key, size.map(Figure::from))).into()
    }

    fn plan(&self, rows: &mut Rows) -> Effect {
        Effect::new(rows.aggregate(self.keys, self.partial, self.row_size.map(Figure::from)), work::HASH)
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        let (key_size, value_size) =
            (self.key_size.map_or(LONG_KEY, f64::from), self.value_size.map_or(0.0, f64::from));
        let most_keys = task.settings.object_aggregate_fallback_keys as f64;
        if task.rows_out < most_keys {
            task.collect_row(task.stream.part.largest_group(task.rows_out), value_size);
            return task.hold_on_heap(task.rows_in() * value_size);
        }
        // The map's few entries go into one sorter, and all further rows into another.
        let kind = SorterKind::KeyValue { radix: self.radix == Some(true) };
        // The key repeats a part of its row, and so adds nothing on disk.
        let (input, in_memory) = (task.planned.input, task.sorter(kind, key_size + task.planned.input.row_size));
        let sorter = SorterSpec { disk_row: input.packed_row() * task.disk_factor, ..in_memory };
        let mut entries = Stream { mark: task.program.mark(), ..Stream::default() };
        entries.block(task.program, Sorter::new(SorterSpec { rows: most_keys, ..sorter }, task.settings));
        task.program.hold();
        task.sort(sorter);
        task.collect_row(task.stream.part.largest_group(task.rows_out), value_size);
        task.hold_on_heap(task.stream.part.largest_group(task.rows_out) * value_size);
    }
}
