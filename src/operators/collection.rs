//! The RDD operators that gather records in a `Spillable` collection.

use super::{Effect, Exec, Properties, Rows, TaskBuilder, Transform};
use crate::{
    consumers::{KeyCurve, Spillable, SpillableSpec},
    fitted::work,
    notation::{Count, Figure, Size},
};

/// What a collection keeps of the records that it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeps {
    /// All, in a list for each key.
    Groups,
    /// One for each key.
    Combiners,
    /// All, to put them in order.
    Sorted,
}

/// One of the RDD collections, `ExternalAppendOnlyMap` and `ExternalSorter`.
#[derive(Clone, Debug, PartialEq)]
pub struct Collection {
    pub keeps: Keeps,
    pub keys: Option<Count>,
    /// Heap bytes of each record that it keeps.
    pub object_size: Option<Figure>,
    /// Spark's estimate of that in each task.
    pub object_sizes: Vec<Size>,
}

impl Collection {
    pub fn new(keeps: Keeps) -> Self {
        Self { keeps, keys: None, object_size: None, object_sizes: Vec::new() }
    }

    /// Takes the mean of the tasks' sizes, if no other is stated. Each task would otherwise add them up again.
    pub(super) fn with_mean_size(&self) -> Self {
        let sizes = &self.object_sizes;
        let mean = (!sizes.is_empty()).then(|| Size(sizes.iter().map(|size| size.0).sum::<f64>() / sizes.len() as f64));
        Self { object_size: self.object_size.or(mean.map(Figure::from)), ..self.clone() }
    }
}

impl Exec for Collection {
    fn properties(&self) -> Properties {
        Properties { holder: Some("collection"), takes_objects: true, ..Properties::default() }
    }

    fn row_sizes(&self) -> Vec<(&'static str, Option<Figure>)> {
        let each = self.object_sizes.iter().map(|size| ("object_sizes", Some((*size).into())));
        each.chain([("object_size", self.object_size)]).collect()
    }

    fn plan(&self, rows: &mut Rows) -> Effect {
        match self.keeps {
            Keeps::Sorted => Effect::new(Transform::SAME, work::SORT),
            Keeps::Groups | Keeps::Combiners => Effect::new(rows.aggregate(self.keys, None, None), work::HASH),
        }
    }

    fn build(&self, task: &mut TaskBuilder<'_>) {
        let (input, rows) = (task.planned.input, task.rows_in());
        let object_size = self.object_size.map_or(input.object_size(), f64::from);
        let sizes_apply = self.object_sizes.len() == task.surroundings.tasks as usize;
        let own_size = self.object_sizes.get(task.index as usize).filter(|_| sizes_apply);
        let (name, kept) = match self.keeps {
            Keeps::Groups => ("group", KeyCurve::UNIQUE),
            Keeps::Combiners => ("combine", KeyCurve::through(rows, task.rows_out)),
            Keeps::Sorted => ("sort by key", KeyCurve::UNIQUE),
        };
        let spec = SpillableSpec {
            name,
            rows,
            kept,
            object_size,
            final_object_size: own_size.map_or(object_size, |size| size.0),
            row_size: input.row_size,
            disk_row: task.disk_row(input.row_size),
            is_map: self.keeps != Keeps::Sorted,
        };
        task.block(Spillable::new(spec, task.settings));
        if self.keeps == Keeps::Groups {
            // One key's values must fit on the heap, whatever was spilled.
            task.hold_on_heap(task.stream.part.largest_group(task.rows_out) * object_size);
        }
    }
}
