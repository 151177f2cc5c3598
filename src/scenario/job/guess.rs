//! The figures of a job that are known only within bounds, and the job at one guess of them.

use super::{Job, Operator};
use crate::{
    fitted,
    operators::Unary,
    scenario::format::{Figure, Size},
    units::Guess,
};

impl Operator {
    /// The size of the rows, objects or groups that it gives or keeps, if it states one.
    pub fn size(&self) -> Option<Figure> {
        match self {
            Self::Apply(Unary::Map(map), _) => map.row_size,
            Self::Apply(Unary::HashAggregate(aggregate), _) => aggregate.row_size,
            Self::Apply(Unary::Collection(collection), _) => collection.object_size,
            Self::Apply(Unary::Window(window), _) => window.group_rows,
            Self::Join(join, _) => join.row_size,
            _ => None,
        }
    }

    /// Replaces that size.
    pub fn resize(&mut self, size: Figure) {
        let change = self.size().map_or(1.0, |old| size.likely.0 / old.likely.0.max(1.0));
        match self {
            Self::Apply(Unary::Map(map), _) => map.row_size = Some(size),
            Self::Apply(Unary::HashAggregate(aggregate), _) => aggregate.row_size = Some(size),
            Self::Apply(Unary::Collection(collection), _) => {
                collection.object_size = Some(size);
                collection.object_sizes.iter_mut().for_each(|Size(own)| *own *= change);
            }
            Self::Apply(Unary::Window(window), _) => window.group_rows = Some(size),
            Self::Join(join, _) => join.row_size = Some(size),
            _ => {}
        }
    }
}

impl Job {
    /// The sizes that its operators state.
    pub fn sizes(&self) -> impl Iterator<Item = Figure> {
        self.operators.iter().filter_map(Operator::size)
    }

    /// Those, and what the planner sees of the inputs of its joins.
    pub fn figures(&self) -> impl Iterator<Item = Figure> {
        let sides = self.operators.iter().flat_map(|operator| match operator {
            Operator::Join(join, _) => join.sides.as_ref().map_or(&[][..], |sides| sides),
            _ => &[],
        });
        let of_sides = sides.flat_map(|side| side.estimate.into_iter().chain([side.row_size]));
        self.sizes().chain(of_sides)
    }

    /// The job with each of those made exact. AQE packs more rows into a task, by a factor of `packing`.
    pub fn at(&self, guess: Guess, packing: f64) -> Self {
        let (mut job, exact) = (self.clone(), |figure: Figure| Figure::from(Size(figure.at(guess))));
        for operator in &mut job.operators {
            operator.size().into_iter().for_each(|size| operator.resize(exact(size)));
            let Operator::Join(join, _) = operator else { continue };
            for side in join.sides.iter_mut().flatten() {
                side.row_size = exact(side.row_size);
                side.estimate = side.estimate.map(exact);
            }
        }
        for dataset in &mut job.data {
            let estimate = dataset.size_estimate.unwrap_or(fitted::MAP_STATUS_ESTIMATE);
            dataset.size_estimate = Some((estimate / packing).clamp(0.1, 10.0));
        }
        job
    }
}
