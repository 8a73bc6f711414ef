//! The linear scan: 64 rows at a time, with no branch that depends on where an edge falls.
//!
//! For each window it finds where the open bucket would end, and writes that down. Whether the
//! bucket really ends there depends on the window's last time alone, so the next window need not
//! wait for the search, and the processor overlaps several. Only a second edge in the same
//! window, or an empty bucket, takes a branch.

use std::hint::select_unpredictable;

use fearless_simd::{Level, dispatch, i64x8, prelude::*};

use super::{OrderWatch, ROOM, Rows, Sink, WINDOW};
use crate::grid::Cursor;

#[inline(never)]
pub(super) fn scan<C: Cursor>(
    level: Level,
    cursor: &mut C,
    rows: Rows,
    sink: &mut Sink,
    watch: &mut OrderWatch,
) -> usize {
    let (windows, tail) = rows.times.as_chunks::<WINDOW>();
    let done = dispatch!(level, simd => watch.in_registers(simd, #[inline(always)] |watch| {
        sink.locally(#[inline(always)] |sink| {
            let (mut open, mut row) = (*cursor, rows.first);
            for window in windows {
                if !sink.has_room(ROOM) {
                    break;
                }
                watch.lead(window);
                open = scan_window(simd, open, window, row, sink);
                row += WINDOW;
            }
            *cursor = open;
            row - rows.first
        })
    }));
    if !sink.has_room(ROOM) {
        return done;
    }
    scan_singly(cursor, Rows { times: tail, first: rows.first + done }, sink) + done
}

/// Scans less than a window, a row at a time.
pub(super) fn scan_singly<C: Cursor>(cursor: &mut C, rows: Rows, sink: &mut Sink) -> usize {
    for (row, &time) in (rows.first..).zip(rows.times) {
        if cursor.last() < time {
            *cursor = cursor.seek(time);
            sink.push(cursor.label(), row);
        }
    }
    rows.times.len()
}

#[inline(always)]
fn scan_window<C: Cursor>(
    simd: impl Simd,
    mut open: C,
    times: &[i64; WINDOW],
    first: usize,
    sink: &mut Sink,
) -> C {
    let last = times[WINDOW - 1];
    while open.next().last() < last {
        let end = first_past(simd, times, open.last());
        open = open.seek(times[end]);
        sink.push(open.label(), first + end);
    }
    let (ends_here, next) = (open.last() < last, open.next());
    sink.offer(next.label(), first + first_past(simd, times, open.last()));
    sink.keep(ends_here.into());
    select_unpredictable(ends_here, next, open)
}

/// The first of `times` that is past `last`, if the final one is.
///
/// Even on unsorted times the answer never falls as `last` rises, and it passes any time that
/// `last` has reached. That keeps offsets increasing when order is wrongly trusted.
#[inline(always)]
fn first_past(simd: impl Simd, times: &[i64; WINDOW], last: i64) -> usize {
    let mut at = 0;
    for step in [32, 16, 8] {
        at = select_unpredictable(times[at + step - 1] <= last, at + step, at);
    }
    let past = i64x8::from_slice(simd, &times[at..at + 8]).simd_gt(last).to_bitmask();
    at + (past | 1 << 7).trailing_zeros() as usize
}
