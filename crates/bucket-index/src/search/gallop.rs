//! Galloping search, from a guess that each bucket is as long as the one before.
//!
//! On evenly spaced times the guess is right, and a bucket costs two loads that do not wait for
//! the bucket before. On a miss the search gallops outwards from the guess, so its cost grows
//! with the logarithm of the error and not of the bucket.

use super::{Rows, Sink};
use crate::grid::Cursor;

/// What galloping remembers between calls.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pace {
    /// The rows in the last finished bucket.
    pub(super) length: usize,
    /// A miss costs as much as scanning this many rows. Zero never gives up.
    pub(super) miss_rows: usize,
    /// The row up to which scanning would have got in the time spent on misses.
    pub(super) rival_row: usize,
}

/// The misses in a row that are forgiven after a good run, and so the time to notice its end.
const FORGIVEN_MISSES: usize = 3;

impl Pace {
    /// Charges a miss at `row`, and says whether a scan would have been faster of late.
    #[inline(always)]
    fn falls_behind(&mut self, row: usize) -> bool {
        let lead = FORGIVEN_MISSES * self.miss_rows;
        self.rival_row = self.rival_row.max(row.saturating_sub(lead)) + self.miss_rows;
        self.rival_row > row + lead
    }
}

/// Why galloping stopped.
pub(super) enum Stop {
    /// The rows or the sink's room ran out.
    Exhausted,
    /// Too many misses on short buckets.
    Outrun,
}

#[inline(always)]
pub(super) fn search<C: Cursor>(
    cursor: &mut C,
    pace: &mut Pace,
    rows: Rows,
    sink: &mut Sink,
) -> (usize, Stop) {
    let times = rows.times;
    let mut start = sink.starts()[sink.len() - 1];
    // Rows before this are in the open bucket or an earlier one.
    let mut done = 0;
    while sink.has_room(1) {
        if times[times.len() - 1] <= cursor.last() {
            return (times.len(), Stop::Exhausted);
        }
        let guess = (start + pace.length).saturating_sub(rows.first).clamp(done, times.len() - 1);
        let end = done + gallop_around(&times[done..], guess - done, cursor.last());
        *cursor = cursor.seek(times[end]);
        sink.push(cursor.label(), rows.first + end);
        let length = rows.first + end - start;
        let end = if length == pace.length {
            repeat(cursor, length, rows, end, sink)
        } else if pace.falls_behind(rows.first + end) {
            return (end + 1, Stop::Outrun);
        } else {
            end
        };
        (start, done, pace.length) = (rows.first + end, end + 1, length);
    }
    (done, Stop::Exhausted)
}

/// Follows the open bucket, which starts at `start`, with adjacent ones of the same `length`.
/// Returns the start of the last.
#[inline(always)]
fn repeat<C: Cursor>(
    cursor: &mut C,
    length: usize,
    rows: Rows,
    mut start: usize,
    sink: &mut Sink,
) -> usize {
    let mut open = *cursor;
    while let Some(&[inside, outside]) = rows.times.get(start + length - 1..start + length + 1) {
        let next = open.next();
        if open.last() < inside || outside <= open.last() || next.last() < outside {
            break;
        }
        if !sink.has_room(1) {
            break;
        }
        start += length;
        sink.push(next.label(), rows.first + start);
        open = next;
    }
    *cursor = open;
    start
}

/// The first of `times` that is past `last`, searching outwards from `guess`.
///
/// The final time must be past `last`. The answer's time then is too, even on unsorted times.
#[inline(always)]
fn gallop_around(times: &[i64], guess: usize, last: i64) -> usize {
    let is_inside = |at: usize| times[at] <= last;
    let (mut low, mut high, mut reach) = (guess + 1, guess, 1);
    if is_inside(guess) {
        loop {
            high = (guess + reach).min(times.len() - 1);
            if !is_inside(high) {
                break;
            }
            (low, reach) = (high + 1, reach * 2);
        }
    } else {
        while reach <= guess && !is_inside(guess - reach) {
            (high, reach) = (guess - reach, reach * 2);
        }
        low = (guess + 1).saturating_sub(reach);
    }
    while low < high {
        let middle = low.midpoint(high);
        if is_inside(middle) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    high
}

/// Counts the leading `items` that pass `test`, at a cost that grows with the logarithm of the
/// answer. If the first passes, the answer is at least one, however the rest are ordered.
pub(crate) fn gallop_forwards<T>(items: &[T], test: impl Fn(&T) -> bool) -> usize {
    let mut reach = 1;
    while items.get(reach - 1).is_some_and(&test) {
        reach *= 2;
    }
    let (known, limit) = (reach / 2, (reach - 1).min(items.len()));
    known + items[known..limit].partition_point(test)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn galloping_agrees_with_a_plain_scan_from_every_guess() {
        for len in 1..70 {
            let times: Vec<i64> = (0..len).map(|row| row / 3).collect();
            for last in -1..times[times.len() - 1] {
                let expected = times.iter().take_while(|&&time| time <= last).count();
                assert_eq!(gallop_forwards(&times, |&time| time <= last), expected);
                for guess in 0..times.len() {
                    let found = gallop_around(&times, guess, last);
                    assert_eq!(found, expected, "len {len}, last {last}, guess {guess}");
                }
            }
        }
    }
}
