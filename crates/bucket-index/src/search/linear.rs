//! The linear scan: 64 rows at a time, with no branch that depends on where an edge falls.
//!
//! For each window it finds where the open bucket would end, and writes that down. Whether the
//! bucket really ends there depends on the window's last time alone, so the next window need not
//! wait for the search, and the processor overlaps several. Only a second edge in the same
//! window, or an empty bucket, takes a branch.

use std::hint::select_unpredictable;

use super::{Rows, Sink};
use crate::grid::Cursor;

pub(super) const WINDOW: usize = 64;

#[inline(never)]
pub(super) fn scan<C: Cursor>(cursor: &mut C, rows: Rows, sink: &mut Sink) -> usize {
    let (windows, tail) = rows.times.as_chunks::<WINDOW>();
    sink.locally(|sink| {
        let (mut open, mut done) = (*cursor, 0);
        for window in windows {
            if !sink.has_room(WINDOW + 1) {
                break;
            }
            open = scan_window(open, window, rows.first + done, sink);
            done += WINDOW;
        }
        if sink.has_room(WINDOW + 1) {
            open = scan_tail(open, tail, rows.first + done, sink);
            done += tail.len();
        }
        *cursor = open;
        done
    })
}

#[inline(always)]
fn scan_window<C: Cursor>(mut open: C, times: &[i64; WINDOW], first: usize, sink: &mut Sink) -> C {
    loop {
        let ends_here = open.last() < times[WINDOW - 1];
        let end = first_past(times, open.last());
        let mut next = open.next();
        if next.last() < times[end] {
            next = next.jump(times[end]);
        }
        sink.offer(next.label(), first + end);
        sink.keep(ends_here.into());
        open = select_unpredictable(ends_here, next, open);
        if times[WINDOW - 1] <= open.last() {
            return open;
        }
    }
}

/// The first of `times` that is past `last`, or else the final one.
///
/// Even on unsorted times the answer never falls as `last` rises, and it passes any time that
/// `last` has reached. That keeps offsets increasing when order is wrongly trusted.
#[inline(always)]
fn first_past(times: &[i64; WINDOW], last: i64) -> usize {
    let mut at = 0;
    for step in [32, 16, 8, 4, 2, 1] {
        at = select_unpredictable(times[at + step - 1] <= last, at + step, at);
    }
    at
}

#[inline(always)]
fn scan_tail<C: Cursor>(mut open: C, times: &[i64], first: usize, sink: &mut Sink) -> C {
    for (row, &time) in (first..).zip(times) {
        if open.last() < time {
            open = open.seek(time);
            sink.push(open.label(), row);
        }
    }
    open
}
