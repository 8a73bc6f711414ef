//! Galloping search, from a guess that each bucket is as long as the one before.
//!
//! On evenly spaced times the guess is right, and a bucket costs two loads that do not wait for
//! the bucket before. On a miss the search gallops outwards from the guess, in steps that start at
//! the last error, so its cost grows with the logarithm of the error and not of the bucket.

use super::{Rows, Sink};
use crate::{grid::Cursor, times::Run};

/// What galloping remembers between calls.
#[derive(Debug, Clone, Copy)]
pub(super) struct Pace {
    /// The rows in the last finished bucket.
    pub(super) length: usize,
    /// How far that was from the guess, and so how far to reach on the next miss.
    pub(super) error: usize,
    /// Buckets shorter than this count as misses even when they are guessed right.
    pub(super) min_length: usize,
    /// A miss costs as much as scanning this many rows. Zero never gives up.
    pub(super) miss_rows: usize,
    /// The row up to which scanning would have got in the time spent on misses.
    pub(super) rival_row: usize,
}

/// How many misses galloping may be ahead of scanning or behind it. More would be slower to
/// notice a change in the data, and fewer would mistake chance for one.
const SLACK_MISSES: usize = 3;

/// About how far off a guess is that interpolates within a chunk of a few thousand rows.
const INTERPOLATION_ROWS: usize = 16;

impl Pace {
    /// Learns from a bucket of `length` rows, and says whether the guess was right.
    #[inline(always)]
    fn learn(&mut self, length: usize) -> bool {
        (self.error, self.length) = (length.abs_diff(self.length), length);
        self.error == 0
    }

    /// Charges a miss at `row`, and says whether a scan would have been faster of late.
    #[inline(always)]
    fn falls_behind(&mut self, row: usize) -> bool {
        let slack = SLACK_MISSES * self.miss_rows;
        self.rival_row = self.rival_row.max(row.saturating_sub(slack)) + self.miss_rows;
        self.rival_row > row + slack
    }
}

/// Why galloping stopped.
pub(super) enum Stop {
    /// The rows or the sink's room ran out.
    Exhausted,
    /// Too many misses on short buckets.
    Outrun,
}

#[inline(never)]
pub(super) fn search<C: Cursor>(
    cursor: &mut C,
    pace: &mut Pace,
    rows: Rows,
    sink: &mut Sink,
) -> (usize, Stop) {
    let (mut open, mut local_pace) = (*cursor, *pace);
    let stop = sink.locally(|sink| search_rows(&mut open, &mut local_pace, rows, sink));
    (*cursor, *pace) = (open, local_pace);
    stop
}

#[inline(always)]
fn search_rows<C: Cursor>(
    open: &mut C,
    pace: &mut Pace,
    rows: Rows,
    sink: &mut Sink,
) -> (usize, Stop) {
    let mut start = sink.starts()[sink.len() - 1];
    let mut rest = rows;
    while rest.times.last().is_some_and(|&last| open.last() < last) {
        if !sink.has_room(1) {
            return (rest.first - rows.first, Stop::Exhausted);
        }
        let length = end_bucket(open, start + pace.length, pace.error, &mut rest, sink) - start;
        let is_steady = pace.learn(length);
        if pace.falls_behind(rest.first) {
            return (rest.first - rows.first, Stop::Outrun);
        }
        if is_steady && length >= pace.min_length {
            repeat(open, length, &mut rest, sink);
        }
        start = rest.first - 1;
    }
    (rows.times.len(), Stop::Exhausted)
}

/// Gallops over whole chunks, for as long as each holds one edge at most and ends by `limit`.
///
/// Returns how many of `runs` it has dealt with.
#[inline(never)]
pub(super) fn hop<C: Cursor>(
    cursor: &mut C,
    pace: &mut Pace,
    limit: i64,
    runs: &[Run],
    sink: &mut Sink,
) -> usize {
    let Some(last) = runs.last().map(Run::last) else { return 0 };
    let (mut open, mut local_pace, mut rest) = (*cursor, *pace, runs);
    sink.locally(|sink| {
        let (mut start, mut stride) = (sink.starts()[sink.len() - 1], 0);
        while !rest.is_empty() && sink.has_room(1) {
            let inside = open.last().min(limit);
            if last <= inside {
                rest = &[];
                break;
            }
            stride = gallop_around(rest, stride.min(rest.len() - 1), 1, |run| run.last() <= inside);
            rest = &rest[stride..];
            if rest[0].last() > limit.min(open.next().last()) {
                break;
            }
            let guess = interpolate(rest[0].rows(), open.last());
            let end = end_bucket(&mut open, guess, INTERPOLATION_ROWS, &mut rest[0].rows(), sink);
            rest = &rest[1..];
            if local_pace.learn(end - start) {
                repeat_hop(&mut open, end, end - start, stride, limit, &mut rest, sink);
            }
            start = sink.starts()[sink.len() - 1];
        }
    });
    (*cursor, *pace) = (open, local_pace);
    runs.len() - rest.len()
}

/// The row at which the time `last` would fall if `rows` were evenly spaced.
#[inline(always)]
fn interpolate(rows: Rows, last: i64) -> usize {
    let (first, final_time) = (rows.times[0], rows.times[rows.times.len() - 1]);
    let share = last.wrapping_sub(first) as f32 / final_time.wrapping_sub(first) as f32;
    rows.first + (share * rows.times.len() as i32 as f32) as u32 as usize
}

/// As [`repeat`], for buckets that each skip `stride` whole chunks. The open one began at `start`.
#[inline(never)]
fn repeat_hop<C: Cursor>(
    cursor: &mut C,
    mut start: usize,
    length: usize,
    stride: usize,
    limit: i64,
    runs: &mut &[Run],
    sink: &mut Sink,
) {
    let (mut open, mut found) = (*cursor, 0);
    let (labels, starts) = sink.free();
    for ((label, first_row), group) in
        labels.iter_mut().zip(starts).zip(runs.chunks_exact(stride + 1))
    {
        let [.., before, run] = group else { break };
        let (rows, next) = (run.rows(), open.next());
        let end = (start + length).wrapping_sub(rows.first);
        let Some(&outside) = rows.times.get(end) else { break };
        let inside = if end == 0 { before.last() } else { rows.times[end - 1] };
        if open.last() < inside || outside <= open.last() || limit.min(next.last()) < run.last() {
            break;
        }
        (start, found) = (start + length, found + 1);
        (*label, *first_row, open) = (next.label(), start, next);
    }
    sink.keep(found);
    (*cursor, *runs) = (open, &runs[found * (stride + 1)..]);
}

/// Finds the end of the open bucket among `rows`, about `error` rows from `guess`, and opens the next bucket.
///
/// Returns that one's first row, and leaves in `rows` the ones after it.
#[inline(always)]
fn end_bucket<C: Cursor>(
    open: &mut C,
    guess: usize,
    error: usize,
    rows: &mut Rows,
    sink: &mut Sink,
) -> usize {
    let guess = guess.saturating_sub(rows.first).min(rows.times.len() - 1);
    let end = gallop_around(rows.times, guess, error.max(1), |&time| time <= open.last());
    *open = open.seek(rows.times[end]);
    sink.push(open.label(), rows.first + end);
    *rows = rows.skip(end + 1);
    rows.first - 1
}

/// Follows the open bucket, which began just before `rows`, with adjacent ones of one `length`.
#[inline(always)]
fn repeat<C: Cursor>(open: &mut C, length: usize, rows: &mut Rows, sink: &mut Sink) {
    let (labels, starts) = sink.free();
    // The rows after the open bucket's first, and so the place of the next one's first.
    let (mut end, mut found) = (length - 1, 0);
    for (label, start) in labels.iter_mut().zip(starts) {
        let Some(&outside) = rows.times.get(end) else { break };
        let (inside, next) = (rows.times.get(end.wrapping_sub(1)), open.next());
        let is_inside = inside.is_none_or(|&inside| inside <= open.last());
        if !is_inside || outside <= open.last() || next.last() < outside {
            break;
        }
        (*label, *start, *open) = (next.label(), rows.first + end, next);
        (end, found) = (end + length, found + 1);
    }
    sink.keep(found);
    *rows = rows.skip(found * length);
}

/// The first of `items` that is not inside, searching outwards from `guess`, first by `reach`.
///
/// The final item must not be. The one found then is not either, however the items are ordered.
#[inline(always)]
fn gallop_around<T>(
    items: &[T],
    guess: usize,
    mut reach: usize,
    is_inside: impl Fn(&T) -> bool,
) -> usize {
    let (mut low, mut high) = (guess + 1, guess);
    if is_inside(&items[guess]) {
        loop {
            high = (guess + reach).min(items.len() - 1);
            if !is_inside(&items[high]) {
                break;
            }
            (low, reach) = (high + 1, reach * 2);
        }
    } else {
        while reach <= guess && !is_inside(&items[guess - reach]) {
            (high, reach) = (guess - reach, reach * 2);
        }
        low = (guess + 1).saturating_sub(reach);
    }
    while low < high {
        let middle = (low + high) / 2;
        if is_inside(&items[middle]) {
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
                    let found = gallop_around(&times, guess, 1 + guess % 5, |&time| time <= last);
                    assert_eq!(found, expected, "len {len}, last {last}, guess {guess}");
                }
            }
        }
    }
}
