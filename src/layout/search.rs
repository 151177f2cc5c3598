//! Layouts are run backwards by bisection, so that no rule needs an inverse.

use std::ops::RangeInclusive;

/// The smallest number `among` these that is `enough`, given that every larger one is too.
pub fn smallest(among: RangeInclusive<u64>, mut enough: impl FnMut(u64) -> bool) -> Option<u64> {
    let (mut low, mut high) = among.into_inner();
    while low < high {
        let middle = low.midpoint(high);
        if enough(middle) { high = middle } else { low = middle + 1 }
    }
    enough(low).then_some(low)
}
