//! Membership in a set that is built before the clock starts.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, UInt64Array, cast::AsArray, types::UInt64Type};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use hash_grouper::{KeySet, NullPolicy, Options};
use hashbrown::HashSet;

use super::shapes::{Draw, Input};
use crate::{Harness, harness::contender};

/// Random `u64` keys, of which 1%, 50% or all are in the set.
pub fn probe(harness: &mut Harness) {
    let rows = super::rows(harness);
    for (size, keys) in [("10k", 10_000), ("1M", 1_000_000), ("10M", 10_000_000)] {
        for percent in [1, 50, 100] {
            if keys > 5 * rows {
                continue;
            }
            let Some(cell) = harness.cell(format!("probe/{size}/{percent}%")) else { continue };
            let mut draw = Draw::new(2, rows);
            let members = draw.words(keys);
            let (hits, misses) = (draw.uniform(&members), draw.words(rows));
            let pairs = hits.as_primitive::<UInt64Type>().values().iter().zip(misses.values());
            let mixed = UInt64Array::from_iter_values(
                pairs.map(|(&hit, &miss)| if miss % 100 < percent { hit } else { miss }),
            );
            let input = Input::new(&[Arc::new(mixed)]);

            let theirs: HashSet<u64> = members.values().iter().copied().collect();
            let ours = KeySet::new(
                &[DataType::UInt64],
                [[Arc::new(members) as ArrayRef]],
                Options::default(),
            );
            let ours = ours.expect("the set fits");
            let by_ours = |batch: &Vec<ArrayRef>| {
                ours.is_in(batch, NullPolicy::Match).expect("a valid batch")
            };
            let by_theirs = |batch: &Vec<ArrayRef>| {
                let keys = batch[0].as_primitive::<UInt64Type>().values();
                BooleanArray::from(BooleanBuffer::collect_bool(keys.len(), |row| {
                    theirs.contains(&keys[row])
                }))
            };
            cell.check(
                "bucketwise",
                input.batches.iter().all(|batch| by_ours(batch) == by_theirs(batch)),
            );
            cell.per_row(rows).race(vec![
                contender("bucketwise", || {
                    input.batches.iter().map(|batch| by_ours(batch).true_count()).sum::<usize>()
                }),
                contender("hashbrown", || {
                    input.batches.iter().map(|batch| by_theirs(batch).true_count()).sum::<usize>()
                }),
            ]);
        }
    }
}
