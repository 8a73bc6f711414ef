//! Counts, from the offsets and the validity alone.

use fearless_simd::{Level, dispatch};

use crate::{block::Cuts, validity::Validity};

/// Adds each range's valid rows, which without a `validity` are all its rows.
pub(crate) fn update(level: Level, cuts: Cuts, validity: Option<&Validity>, counts: &mut [i64]) {
    dispatch!(level, _ => match validity {
        None => cuts.for_each(counts, #[inline(always)] |count, rows| {
            *count += (rows.end - rows.start) as i64;
        }),
        Some(validity) => cuts.for_each(counts, #[inline(always)] |count, rows| {
            *count += validity.count(rows) as i64;
        }),
    });
}

/// As [`update`], for the head and the tail alone. A sum or an extent counts the whole ranges.
pub(crate) fn update_ends(
    level: Level,
    cuts: Cuts,
    validity: Option<&Validity>,
    counts: &mut [i64],
) {
    let (open, rest) = cuts.entries(counts);
    dispatch!(level, _ => {
        for (count, rows) in [(Some(open), Some(cuts.head())), (rest.last_mut(), cuts.tail())] {
            if let (Some(count), Some(rows)) = (count, rows) {
                *count += validity.map_or(rows.len(), #[inline(always)] |valid| valid.count(rows)) as i64;
            }
        }
    });
}
