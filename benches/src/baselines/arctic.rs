//! The method that ArcticDB settled on in its pull request 3062, written from its description.
//!
//! It stores every edge and steps over empty buckets one by one. It finds a bucket's end by
//! galloping, or by linear scan if the call averages under 32 rows per bucket, and does not check
//! order. One mapping serves every column.
//!
//! Where the description is silent, this takes the faster choice: the edges exist before the
//! clock starts, a chunk inside one bucket is skipped on its last time, and a bucket's end is not
//! stored apart from the next one's start.

use std::ops::Range;

use arrow_array::{Array, Int64Array};
use arrow_buffer::NullBufferBuilder;

use super::Mapping;

const GALLOP_ROWS: usize = 32;

pub(crate) fn map(chunks: &[&[i64]], edges: &[i64], mapping: &mut Mapping) {
    let (rows, buckets) = (chunks.iter().map(|times| times.len()).sum::<usize>(), edges.len() - 1);
    mapping.reset(rows.min(buckets));
    if rows < GALLOP_ROWS * buckets {
        walk(chunks, edges, mapping, linear);
    } else {
        walk(chunks, edges, mapping, gallop);
    }
}

fn walk(
    chunks: &[&[i64]],
    edges: &[i64],
    mapping: &mut Mapping,
    search: impl Fn(&[i64], i64) -> usize,
) {
    let (mut next, mut end) = (0, i64::MIN);
    for (chunk, times) in chunks.iter().enumerate() {
        let Some(&last) = times.last() else { continue };
        let mut offset = 0;
        while last >= end {
            offset += search(&times[offset..], end);
            while edges[next] <= times[offset] {
                next += 1;
            }
            end = edges[next];
            mapping.push(edges[next - 1], chunk, offset);
            offset += 1;
        }
    }
}

fn linear(times: &[i64], end: i64) -> usize {
    times.iter().take_while(|&&time| time < end).count()
}

/// Bisects with branches, as C++ does. That is faster here than `partition_point`, which has none.
fn gallop(times: &[i64], end: i64) -> usize {
    let mut reach = 1;
    while reach <= times.len() && times[reach - 1] < end {
        reach *= 2;
    }
    let (mut low, mut high) = (reach / 2, (reach - 1).min(times.len()));
    while low < high {
        let middle = low.midpoint(high);
        if times[middle] < end {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    low
}

/// Sums each bucket of one column, with wrapping.
pub(crate) fn sum(mapping: &Mapping, chunks: &[&Int64Array]) -> Int64Array {
    let mut sums = Vec::with_capacity(mapping.starts.len());
    let mut nulls = NullBufferBuilder::new(mapping.starts.len());
    let last = (chunks.len() as u32 - 1, chunks[chunks.len() - 1].len() as u32);
    for (start, end) in mapping.starts.iter().zip(mapping.starts[1..].iter().chain([&last])) {
        let (mut total, mut count) = (0_i64, 0);
        for chunk in start.0..=end.0 {
            let array = chunks[chunk as usize];
            let from = if chunk == start.0 { start.1 as usize } else { 0 };
            let to = if chunk == end.0 { end.1 as usize } else { array.len() };
            let (sum, values) = sum_rows(array, from..to);
            (total, count) = (total.wrapping_add(sum), count + values);
        }
        sums.push(total);
        nulls.append(count > 0);
    }
    Int64Array::new(sums.into(), nulls.finish())
}

fn sum_rows(array: &Int64Array, rows: Range<usize>) -> (i64, usize) {
    let values = &array.values()[rows.clone()];
    let Some(nulls) = array.nulls() else {
        return (values.iter().fold(0, |sum, &value| sum.wrapping_add(value)), values.len());
    };
    values.iter().zip(rows).fold((0, 0), |(sum, count), (&value, row)| {
        let is_valid = nulls.is_valid(row);
        (sum.wrapping_add(value & -i64::from(is_valid)), count + usize::from(is_valid))
    })
}
