//! Buckets by brute force: list every edge, and look each row up.

use rand::{RngExt, rngs::SmallRng};

use crate::pick;

/// Which edge of a bucket is meant.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sides {
    /// The right edge belongs to the bucket, and not the left.
    pub closed_right: bool,
    /// The right edge names it.
    pub label_right: bool,
}

/// The label of `time` among the edges `origin + k * width`.
pub fn fixed_label(time: i64, origin: i128, width: i128, sides: Sides) -> i128 {
    let left = origin + (i128::from(time) - origin).div_euclid(width) * width;
    let left = if sides.closed_right && left == time.into() { left - width } else { left };
    if sides.label_right { left + width } else { left }
}

/// The label of `time` among `edges`, if it lies between them.
pub fn listed_label(time: i64, edges: &[i64], sides: Sides) -> Option<i128> {
    let passed =
        edges.partition_point(|&edge| edge < time || (edge == time && !sides.closed_right));
    let (left, right) = (edges.get(passed.checked_sub(1)?)?, edges.get(passed)?);
    Some((*if sides.label_right { right } else { left }).into())
}

/// Each label and its rows, in label order. Rows without a label are left out.
pub fn group(labels: impl IntoIterator<Item = (usize, Option<i128>)>) -> Vec<(i128, Vec<usize>)> {
    let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (row, label) in labels {
        if let Some(label) = label {
            groups.entry(label).or_default().push(row);
        }
    }
    groups.into_iter().collect()
}

/// Sorted times from `start`, in stretches that are even, ragged, tied or far apart for `width`.
pub fn sorted_times(rng: &mut SmallRng, rows: usize, start: i64, width: i64) -> Vec<i64> {
    let mut times = Vec::with_capacity(rows);
    let mut time = start;
    while times.len() < rows {
        let gap = (width as f64 * pick(rng, &[0.0, 0.001, 0.01, 0.05, 0.1, 0.5, 1.0, 7.0])) as i64;
        let is_even = rng.random();
        for _ in 0..rng.random_range(1..3000).min(rows - times.len()) {
            times.push(time);
            let step =
                if is_even { gap } else { rng.random_range(0..=gap.saturating_mul(2).max(1)) };
            time = time.saturating_add(step);
        }
    }
    times
}
