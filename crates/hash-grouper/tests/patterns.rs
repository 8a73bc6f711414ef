//! Tens of thousands of patterned keys under the default thresholds, against a plain map.

use std::{collections::HashMap, sync::Arc};

use arrow_array::{ArrayRef, StringArray, UInt64Array};
use arrow_schema::DataType;
use hash_grouper::{GroupId, Grouper};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng};
use testkit::pick;

type Key = Option<u64>;

/// Keys that are evenly spaced, in one or two stretches, at any place in the word.
struct Pattern {
    starts: [u64; 2],
    stride: u64,
    twist: fn(u64) -> u64,
    has_null: bool,
    types: Vec<DataType>,
}

impl Pattern {
    fn new(rng: &mut SmallRng) -> Self {
        let (any, power) = (rng.random(), 1 << rng.random_range(0..48));
        let float = |key| (key as i64 as f64).to_bits();
        let (word, text) = (|| DataType::UInt64, || DataType::Utf8);
        Self {
            starts: [(); 2].map(|()| pick(rng, &[0, 0, 1 << 63, u64::MAX - 500, any])),
            stride: pick(rng, &[1, 1000, power, power + 1, any]),
            twist: pick(rng, &[|key| key, u64::reverse_bits, u64::swap_bytes, float]),
            has_null: rng.random_ratio(1, 4),
            types: pick(rng, &[vec![word()], vec![word()], vec![word(), word()], vec![text()]]),
        }
    }

    fn draw(&self, rng: &mut SmallRng, among: u64, rows: usize) -> Vec<Key> {
        let key = |nth: u64| {
            let key = self.starts[nth as usize % 2].wrapping_add(self.stride.wrapping_mul(nth / 2));
            (!self.has_null || nth != 3).then(|| (self.twist)(key))
        };
        (0..rows).map(|_| key(rng.random_range(0..among))).collect()
    }

    fn columns(&self, keys: &[Key]) -> Vec<ArrayRef> {
        let column = |data_type: &DataType| -> ArrayRef {
            if data_type.is_integer() {
                return Arc::new(UInt64Array::from_iter(keys));
            }
            Arc::new(StringArray::from_iter(keys.iter().map(|key| key.map(|key| key.to_string()))))
        };
        self.types.iter().map(column).collect()
    }
}

proptest! {
    #![proptest_config(testkit::config(16))]

    #[test]
    fn any_pattern_of_keys_keeps_its_ids_as_it_spreads(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let pattern = Pattern::new(rng);
        let mut grouper = Grouper::new(&pattern.types).unwrap();
        let mut model = HashMap::<Key, u32>::new();
        let check_lookup = |rng: &mut SmallRng, grouper: &Grouper, model: &HashMap<_, _>, among, rows| {
            let (keys, mut ids) = (pattern.draw(rng, 2 * among, rows), vec![0_u32; rows]);
            grouper.lookup(&pattern.columns(&keys), &mut ids).unwrap();
            assert!(keys.iter().map(|key| model.get(key).copied().unwrap_or(u32::ABSENT)).eq(ids));
        };
        let (mut among, most) = (1, pick(rng, &[300, 5000, 5000, 40_000]));
        while among < most {
            among = most.min(among + rng.random_range(1..=2 * among));
            // Enough repeats, or too few, to make shortcuts worth building.
            let rows = among as usize * pick(rng, &[1, 10]);
            let (keys, mut ids) = (pattern.draw(rng, among, rows), vec![0_u32; rows]);
            grouper.consume(&pattern.columns(&keys), &mut ids).unwrap();
            for (key, id) in keys.into_iter().zip(ids) {
                let next = model.len() as u32;
                prop_assert_eq!(id, *model.entry(key).or_insert(next));
            }
            if rng.random_ratio(1, 6) {
                let count = rng.random_range(0..=grouper.len());
                grouper.emit_first(count).unwrap();
                model.retain(|_, id| id.checked_sub(count as u32).map(|rest| *id = rest).is_some());
            }
            check_lookup(rng, &grouper, &model, among, 1000);
        }
        let frozen = grouper.freeze();
        (0..3).for_each(|_| check_lookup(rng, &frozen, &model, among, 4 * among as usize));
    }
}
