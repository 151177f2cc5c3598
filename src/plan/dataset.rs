//! A dataset's rows, as far as the scenario states them.

use crate::{
    operators::{Flow, Part},
    scenario::model::Data,
};

pub fn source(data: &Data, growth: f64) -> Flow {
    stated(data, growth, Flow { scale: 1.0, ..Flow::default() })
}

/// The rows of `flow`, corrected by whatever `data` states.
pub fn stated(data: &Data, growth: f64, flow: Flow) -> Flow {
    let scale = flow.scale * growth;
    let row_size = data.stated.row_size.unwrap_or(flow.row_size);
    let stated = data.stated.rows.or(data.size.map(|size| size / row_size.max(1.0)));
    let rows = stated.map_or(flow.rows * growth, |rows| rows * scale).round();
    let packed = data.shuffle_size.map(|size| size * scale / (rows * row_size).max(1.0));
    Flow {
        rows,
        row_size,
        compression: data.compression.or(packed).or(flow.compression),
        scale,
        keys: data.keys.map(|keys| keys * scale),
        object_size: data.object_size.or(flow.object_size),
        ..flow
    }
}

/// Whole numbers in proportion to `weights` that add up to `rows` exactly. Zero weights all get the same.
pub fn apportion(rows: f64, weights: &[f64]) -> impl Iterator<Item = Part> {
    let sum: f64 = weights.iter().sum();
    let (even, whole) = if sum > 0.0 { (0.0, sum) } else { (1.0, weights.len() as f64) };
    let (mut reached, mut dealt) = (0.0, 0.0);
    weights.iter().map(move |weight| {
        reached += weight + even;
        let before = std::mem::replace(&mut dealt, (rows * (reached / whole)).round());
        Part::of(dealt - before)
    })
}
