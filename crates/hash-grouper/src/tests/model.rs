//! Random sequences of calls on random keys, against a plain map.

use std::{collections::HashMap, hash::BuildHasher, num::NonZeroUsize};

use arrow_array::{ArrayRef, UInt32Array};
use arrow_schema::DataType;
use arrow_select::{concat::concat, take::take};
use proptest::prelude::*;
use rand::{RngExt, rngs::SmallRng};
use testkit::{
    arrays,
    keys::{Equality, Key, keys_of},
    pick,
};

use super::every_setting;
use crate::{Error, Floats, GroupId, Grouper, Hashes, Keys, Options, Scratch, SharedGrouper};

#[derive(Default, Clone)]
struct Model {
    ids: HashMap<Key, u32>,
    keys: Vec<Key>,
}

impl Model {
    fn insert(&mut self, key: &Key) -> u32 {
        *self.ids.entry(key.clone()).or_insert_with(|| {
            self.keys.push(key.clone());
            self.keys.len() as u32 - 1
        })
    }

    fn get(&self, key: &Key) -> u32 {
        self.ids.get(key).copied().unwrap_or(u32::ABSENT)
    }
}

struct Case {
    types: Vec<DataType>,
    options: Options,
    equality: Equality,
    /// Batches draw rows from these, so that keys repeat. New pools widen the keys.
    pool: Vec<ArrayRef>,
}

struct Batch {
    columns: Vec<ArrayRef>,
    keys: Vec<Key>,
    selection: Option<Vec<u32>>,
    hashes: Option<Vec<u64>>,
}

impl Case {
    fn new(rng: &mut SmallRng) -> Self {
        let types =
            (0..pick(rng, &[1, 1, 2, 3, 6])).map(|_| pick(rng, &arrays::key_types())).collect();
        let (floats, equality) = pick(
            rng,
            &[
                (Floats::MergeZerosAndNans, Equality::ZerosAndNans),
                (Floats::MergeZeros, Equality::Zeros),
                (Floats::Bits, Equality::Bits),
            ],
        );
        let hashes = pick(rng, &[Hashes::Computed, Hashes::Computed, Hashes::Supplied]);
        Self {
            types,
            options: pick(rng, &every_setting()).floats(floats).hashes(hashes),
            equality,
            pool: Vec::new(),
        }
    }

    fn grouper(&self) -> Grouper {
        Grouper::with_options(&self.types, self.options).unwrap()
    }

    fn batch(&mut self, rng: &mut SmallRng) -> Batch {
        if self.pool.is_empty() || rng.random_ratio(1, 3) {
            let rows = pick(rng, &[1, 4, 60, 300]);
            self.pool =
                self.types.iter().map(|data_type| arrays::random(rng, data_type, rows)).collect();
        }
        let (rows, repeats) = (testkit::row_count(rng, 200), pick(rng, &[0.0, 0.9]));
        let mut row = 0;
        let picks = UInt32Array::from_iter_values((0..rows + 3).map(|_| {
            row = if rng.random_bool(repeats) {
                row
            } else {
                rng.random_range(0..self.pool[0].len() as u32)
            };
            row
        }));
        let plain: Vec<_> =
            self.pool.iter().map(|pool| take(pool, &picks, None).unwrap().slice(3, rows)).collect();
        let keys = keys_of(&plain, self.equality);
        let columns =
            self.pool.iter().zip(plain).map(|(pool, plain)| match rng.random_range(0..5) {
                0 => arrays::dictionary(&picks, pool).slice(3, rows),
                1 => arrays::runs(&picks, pool).slice(3, rows),
                _ => plain,
            });
        let columns = columns.collect();
        let selection = (rows > 0 && rng.random_ratio(1, 4))
            .then(|| (0..rows).map(|_| rng.random_range(0..rows as u32)).collect());
        let hash = |key| foldhash::fast::FixedState::default().hash_one(key) % 7;
        let hashes =
            (self.options.hashes == Hashes::Supplied).then(|| keys.iter().map(hash).collect());
        Batch { columns, keys, selection, hashes }
    }

    fn assert_keys(&self, arrays: &[ArrayRef], expected: &[Key]) {
        assert!(arrays.iter().map(|array| array.data_type()).eq(&self.types));
        arrays.iter().for_each(|array| array.to_data().validate_full().unwrap());
        assert_eq!(keys_of(arrays, self.equality), expected, "{:?}", self.types);
    }
}

/// What an id buffer holds where nothing was written.
const UNTOUCHED: u32 = 0xdead_beef;

impl Batch {
    fn input(&self) -> Keys<'_> {
        Keys {
            selection: self.selection.as_deref(),
            hashes: self.hashes.as_deref(),
            ..Keys::new(&self.columns)
        }
    }

    fn rows(&self) -> Vec<u32> {
        self.selection.clone().unwrap_or_else(|| (0..self.keys.len() as u32).collect())
    }

    fn buffer(&self) -> Vec<u32> {
        vec![UNTOUCHED; self.keys.len()]
    }

    fn expect(&self, mut id: impl FnMut(&Key) -> u32) -> Vec<u32> {
        let mut ids = self.buffer();
        self.rows().into_iter().for_each(|row| ids[row as usize] = id(&self.keys[row as usize]));
        ids
    }
}

fn check_reads(grouper: &Grouper, model: &Model, batch: &Batch) {
    let (expected, mut ids) = (batch.expect(|key| model.get(key)), batch.buffer());
    grouper.lookup(batch.input(), &mut ids).unwrap();
    assert_eq!(ids, expected);
    let is_present = |row: &u32| expected[*row as usize] != u32::ABSENT;
    assert!(
        grouper.contains(batch.input()).unwrap().iter().eq(batch.rows().iter().map(is_present))
    );

    let (present, absent): (Vec<_>, Vec<_>) = batch.rows().into_iter().partition(is_present);
    let mut scratch = Scratch::new();
    let mut filtered = grouper.early_filter(batch.input(), &mut scratch).unwrap();
    assert!(!filtered.rejected().iter().any(is_present));
    assert_eq!(filtered.passed().len() + filtered.rejected().len(), batch.rows().len());
    let mut found = grouper.find(filtered, &mut ids).unwrap();
    assert_eq!((found.present().to_vec(), found.absent().to_vec()), (present, absent));
}

/// Makes one change to both, and checks what it returns.
fn step(rng: &mut SmallRng, case: &mut Case, grouper: &mut Grouper, model: &mut Model) {
    let batch = case.batch(rng);
    let (mut ids, before) = (batch.buffer(), model.keys.len() as u32);
    match rng.random_range(0..12) {
        0 => grouper.reserve(rng.random_range(0..500)).unwrap(),
        1 => {
            let count = rng.random_range(0..=grouper.len());
            case.assert_keys(&grouper.emit_first(count).unwrap(), &model.keys[..count]);
            std::mem::take(model).keys[count..].iter().for_each(|key| _ = model.insert(key));
        }
        2 => {
            let (mut other, mut its_model) = (case.grouper(), Model::default());
            other.populate(batch.input()).unwrap();
            batch.expect(|key| its_model.insert(key));
            assert_eq!(
                grouper.merge(&other).unwrap(),
                its_model.keys.iter().map(|key| model.insert(key)).collect::<Vec<_>>()
            );
        }
        3..=5 => {
            // Other keys arrive between the stages, as they do in a shared table.
            let (mut scratch, others) = (Scratch::new(), [case.batch(rng), case.batch(rng)]);
            let mut interrupt = |grouper: &mut Grouper, other: &Batch| {
                if rng.random() {
                    grouper.populate(other.input()).unwrap();
                    other.expect(|key| model.insert(key));
                }
            };
            let filtered = grouper.early_filter(batch.input(), &mut scratch).unwrap();
            interrupt(grouper, &others[0]);
            let found = grouper.find(filtered, &mut ids).unwrap();
            interrupt(grouper, &others[1]);
            grouper.map_new_keys(found, &mut ids).unwrap();
            assert_eq!(ids, batch.expect(|key| model.insert(key)));
        }
        _ => {
            let new_rows = grouper.consume_new_rows(batch.input(), &mut ids).unwrap();
            assert_eq!(ids, batch.expect(|key| model.insert(key)), "{:?}", case.types);
            let first_row =
                |id| batch.rows().into_iter().find(|&row| ids[row as usize] == id).unwrap();
            assert_eq!(
                new_rows,
                (before..model.keys.len() as u32).map(first_row).collect::<Vec<_>>()
            );
        }
    }
}

proptest! {
    #![proptest_config(testkit::config(600))]

    #[test]
    fn any_calls_agree_with_a_plain_map(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let mut case = Case::new(rng);
        let (mut grouper, mut model) = (case.grouper(), Model::default());
        for _ in 0..8 {
            step(rng, &mut case, &mut grouper, &mut model);
            check_reads(&grouper, &model, &case.batch(rng));
        }
        case.assert_keys(&grouper.uniques().unwrap(), &model.keys);
        let ids: Vec<_> = (0..grouper.len() as u32).rev().step_by(2).chain(0..grouper.len().min(3) as u32).collect();
        let listed: Vec<_> = ids.iter().map(|&id| model.keys[id as usize].clone()).collect();
        case.assert_keys(&grouper.uniques_of(&ids).unwrap(), &listed);
        if rng.random() {
            check_reads(&grouper.freeze(), &model, &case.batch(rng));
            return Ok(());
        }
        let batches: Vec<_> = grouper.drain(NonZeroUsize::new(50).unwrap()).map(Result::unwrap).collect();
        prop_assert!(grouper.is_empty() && batches.len() == model.keys.len().div_ceil(50));
        let column = |at: usize| concat(&batches.iter().map(|batch| &*batch[at]).collect::<Vec<_>>());
        if let Ok(columns) = (0..case.types.len()).map(column).collect::<Result<Vec<_>, _>>() {
            case.assert_keys(&columns, &model.keys);
        }
    }

    #[test]
    fn a_refused_batch_changes_nothing(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let mut case = Case::new(rng);
        let (limit, bytes) = pick(rng, &[(30, usize::MAX), (usize::MAX, 2000), (usize::MAX, 20_000)]);
        case.options = case.options.max_groups(limit).max_bytes(bytes);
        let (mut grouper, mut model) = (case.grouper(), Model::default());
        for _ in 0..6 {
            let (batch, mut next) = (case.batch(rng), model.clone());
            batch.expect(|key| next.insert(key));
            match grouper.populate(batch.input()) {
                Ok(()) => model = next,
                Err(Error::TooManyGroups { .. }) => prop_assert!(next.keys.len() > limit),
                Err(error) => prop_assert!(matches!(error, Error::OutOfMemory { .. }) && bytes < usize::MAX, "{error}"),
            }
            prop_assert!(grouper.len() <= limit && grouper.table.allocated_bytes() <= bytes.saturating_add(1000));
            case.assert_keys(&grouper.uniques().unwrap(), &model.keys);
            check_reads(&grouper, &model, &batch);
        }
    }

    #[test]
    fn hashes_follow_the_value_alone(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let mut case = Case::new(rng);
        case.options.switches.hash_mask = u64::MAX;
        let (mut grouper, mut known) = (case.grouper(), HashMap::new());
        for _ in 0..4 {
            let batch = case.batch(rng);
            let mut hashes = vec![0; batch.keys.len()];
            grouper.hash(&batch.columns, 5, &mut hashes).unwrap();
            for (key, hash) in batch.keys.iter().zip(hashes) {
                prop_assert_eq!(*known.entry(key.clone()).or_insert(hash), hash);
            }
            let mut parts = vec![vec![9]; pick(rng, &[1, 3, 40])];
            grouper.partition(Keys { hashes: None, ..batch.input() }, 5, &mut parts).unwrap();
            let home = |row: &u32| (((known[&batch.keys[*row as usize]] >> 32) * parts.len() as u64) >> 32) as usize;
            for (number, part) in parts.iter().enumerate() {
                prop_assert_eq!(part, &batch.rows().into_iter().filter(|row| home(row) == number).collect::<Vec<_>>());
            }
            grouper.populate(batch.input()).unwrap();
        }
        prop_assert_eq!(known.values().collect::<std::collections::HashSet<_>>().len(), known.len());
    }
}

proptest! {
    #![proptest_config(testkit::config(60))]

    #[test]
    fn threads_that_share_a_table_agree_on_every_id(seed: u64) {
        let rng = &mut testkit::rng(seed);
        let mut case = Case::new(rng);
        let batches: Vec<_> = (0..24).map(|_| case.batch(rng)).collect();
        let shared = SharedGrouper::new(&case.types, case.options, NonZeroUsize::new(2).unwrap()).unwrap();
        let consume = |batch: &Batch| {
            let mut ids = batch.buffer();
            shared.consume(batch.input(), &mut ids).unwrap();
            ids
        };
        let ids: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = batches.chunks(4).map(|batches| scope.spawn(|| batches.iter().map(consume).collect::<Vec<_>>())).collect();
            threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
        });
        let mut model = Model::default();
        let mut looked_up = batches[0].buffer();
        shared.lookup(batches[0].input(), &mut looked_up).unwrap();
        prop_assert_eq!(&looked_up, &ids[0]);
        let groups = shared.len();
        keys_of(&shared.into_grouper().unwrap().uniques().unwrap(), case.equality).iter().for_each(|key| _ = model.insert(key));
        prop_assert_eq!(model.keys.len(), groups);
        batches.iter().zip(ids).for_each(|(batch, ids)| assert_eq!(ids, batch.expect(|key| model.get(key))));
    }
}
