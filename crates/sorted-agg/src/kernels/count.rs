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
