//! The plain method: compare every row with the end of the open bucket.

use super::Mapping;

pub(crate) fn map(chunks: &[&[i64]], edges: &[i64], mapping: &mut Mapping) {
    mapping.reset(edges.len().min(chunks.iter().map(|times| times.len()).sum()));
    let (mut next, mut end) = (0, i64::MIN);
    for (chunk, times) in chunks.iter().enumerate() {
        for (offset, &time) in times.iter().enumerate() {
            if time >= end {
                while edges[next] <= time {
                    next += 1;
                }
                end = edges[next];
                mapping.push(edges[next - 1], chunk, offset);
            }
        }
    }
}
