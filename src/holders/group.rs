//! The buffer of one key in `collect_list`, `collect_set` or an exact percentile. It cannot spill, and is held as
//! objects and as the row that they are serialized into.

use super::Holding;
use crate::{Bytes, fitted::holders::GROUP_COPIES, notation::Figure};

/// `ByteArrayMethods.MAX_ROUNDED_ARRAY_LENGTH`, at which `BufferHolder` stops growing.
pub const LARGEST_ROW: Bytes = Bytes(i32::MAX as u64 - 15);

pub fn heap(task: &Holding<'_>) -> Bytes {
    let whole = task.holds.group.filter(|_| task.has_largest_group);
    task.takes(task.holds.partial_group, GROUP_COPIES) + task.takes(whole, GROUP_COPIES).times(task.growth)
}

/// The bytes of the largest row that the task makes.
pub fn largest_row(task: &Holding<'_>) -> Bytes {
    let size = |group: Option<Figure>| group.map_or(0.0, |size| size.at(task.guess));
    let whole = size(task.holds.group.filter(|_| task.has_largest_group)) * task.growth;
    Bytes(whole.max(size(task.holds.partial_group)) as u64)
}
