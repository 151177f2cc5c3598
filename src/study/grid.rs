//! Every combination of some axes' values, and the limit on their count.

use std::collections::HashSet;

use super::Axis;
use crate::{Error, Result, settings::Key};

/// The most points in a grid.
pub const MOST_POINTS: usize = 100_000;

pub(super) fn check_size(points: f64) -> Result<()> {
    if points <= MOST_POINTS as f64 {
        return Ok(());
    }
    let message = format!("the grid has more than {MOST_POINTS} points, which is the limit");
    Err(Error::input(message).help("take larger steps or fewer axes".to_owned()))
}

impl Axis {
    /// How many points these axes span. Refuses a key that comes twice, and more than [`MOST_POINTS`].
    pub fn grid_size(axes: &[Self]) -> Result<usize> {
        let name = |axis: &Self| Key::named(&axis.key).map_or_else(|| axis.key.clone(), |key| key.name.to_owned());
        let mut seen = HashSet::new();
        if let Some(axis) = axes.iter().find(|axis| !seen.insert(name(axis))) {
            let help = "give all its values in one list, such as 1g,2g,4g..16g:4g".to_owned();
            return Err(Error::input(format!("{} is varied twice", axis.key)).help(help));
        }
        let points = axes.iter().map(|axis| axis.values.len() as f64).product();
        check_size(points).map(|()| points as usize)
    }
}

/// The indices along each axis of the point at `index`; the last axis moves fastest.
pub(super) fn coordinates(lengths: impl DoubleEndedIterator<Item = usize>, mut index: usize) -> Vec<usize> {
    let step = |length| {
        let along = index % length;
        index /= length;
        along
    };
    let mut at: Vec<usize> = lengths.rev().map(step).collect();
    at.reverse();
    at
}
