//! Costs that are counted, not timed.

use std::{ops::Range, sync::Arc};

use arrow_array::{ArrayRef, Float64Array, StringArray, UInt64Array};
use arrow_schema::DataType;
use rand::RngExt;

use super::PROBES;
use crate::{GroupId, Grouper, Layout, Options, Scratch, table::hash::mix};

fn integers(keys: impl IntoIterator<Item = u64>) -> ArrayRef {
    Arc::new(UInt64Array::from_iter_values(keys))
}

fn random(seed: u64, rows: usize) -> ArrayRef {
    let mut rng = testkit::rng(seed);
    integers((0..rows).map(|_| rng.random()))
}

fn pass_rate(grouper: &Grouper, absent: &ArrayRef) -> f64 {
    let mut scratch = Scratch::new();
    grouper.early_filter(std::slice::from_ref(absent), &mut scratch).unwrap().passed().len() as f64
        / absent.len() as f64
}

#[test]
fn the_early_filter_passes_few_absent_keys_at_any_load() {
    let (present, absent) = (random(1, 1 << 20), random(2, 50_000));
    for front_groups in [0, Options::default().switches.front_groups] {
        let mut options = Options::default();
        options.switches.front_groups = front_groups;
        let mut grouper = Grouper::with_options(&[DataType::UInt64], options).unwrap();
        // The load is highest at powers of two, just before the table grows.
        for groups in (1..=20).flat_map(|bits| [3 << bits >> 2, 1 << bits]) {
            grouper.populate(&[present.slice(grouper.len(), groups - grouper.len())]).unwrap();
            // A front comes only once the keys have been seen several times.
            if groups <= front_groups {
                (0..8).for_each(|_| grouper.populate(&[present.slice(0, groups)]).unwrap());
            }
            let rate = pass_rate(&grouper, &absent);
            assert!(rate <= 0.05, "{rate} of absent keys pass {groups} groups");
        }
        assert!(pass_rate(&grouper.freeze(), &absent) <= 0.01);
    }
}

#[test]
fn structured_keys_cost_what_random_keys_cost() {
    const ROWS: u64 = 1 << 19;
    let probes = |columns: &[ArrayRef]| {
        let types: Vec<_> = columns.iter().map(|column| column.data_type().clone()).collect();
        let mut grouper = Grouper::new(&types).unwrap();
        PROBES.set(0);
        (0..2).for_each(|_| grouper.populate(columns).unwrap());
        assert_ne!(grouper.layout(), Layout::Array);
        PROBES.get() as f64
    };
    let mut slot_order: Vec<_> = (0..ROWS).map(|key| mix(1, key)).collect();
    slot_order.sort_by_key(|&key| (mix(7, key) >> 32) as u16);
    let shapes: [&[ArrayRef]; 7] = [
        &[Arc::new(Float64Array::from_iter_values((1..=ROWS).map(|key| key as f64)))],
        &[Arc::new(Float64Array::from_iter_values((1..=ROWS).map(|key| key as f64 / 4.0)))],
        &[integers((0..ROWS).map(|key| key << 44))],
        &[integers((0..ROWS).map(|key| key * 1000))],
        &[integers(0..ROWS), integers(0..ROWS)],
        &[Arc::new(StringArray::from_iter_values(
            (0..ROWS).map(|key| format!("https://example.com/{key:08}")),
        ))],
        &[integers(slot_order)],
    ];
    let usual = probes(&[random(3, ROWS as usize)]);
    for (number, columns) in shapes.into_iter().enumerate() {
        let ratio = probes(columns) / usual;
        assert!(ratio < 1.15, "shape {number} takes {ratio} times the probes");
    }
}

#[test]
fn drifting_keys_are_packed_again_only_now_and_then() {
    let mut grouper = Grouper::new(&[DataType::UInt64]).unwrap();
    let mut epochs = std::collections::HashSet::new();
    for batch in 0..4000 {
        grouper.populate(&[integers(batch * 100..batch * 100 + 100)]).unwrap();
        epochs.insert(grouper.table.epoch());
    }
    assert!(epochs.len() < 60, "{} layouts", epochs.len());
    assert_eq!(grouper.layout(), Layout::Array);
}

#[test]
fn a_front_settles_every_key_at_any_stride_as_the_keys_grow() {
    for stride in [1000, 1 << 10, 7919, 1 << 20, 1_000_003, 1 << 52, 0x9e37_79b9_7f4a_7c15] {
        let keys = |ids: Range<u64>| [integers(ids.map(|id| id.wrapping_mul(stride)))];
        let mut grouper = Grouper::new(&[DataType::UInt64]).unwrap();
        for groups in [1000, 1024, 1025, 2000, 2048] {
            (0..10).for_each(|_| grouper.populate(&keys(0..groups)).unwrap());
            PROBES.set(0);
            let mut ids = vec![0_u32; 4096];
            grouper.lookup(&keys(0..4096), &mut ids).unwrap();
            let expected = (0..4096).map(|id| if id < groups as u32 { id } else { u32::ABSENT });
            assert!(ids.into_iter().eq(expected), "{groups} keys at stride {stride}");
            assert_eq!(PROBES.get(), 0, "lines are searched at stride {stride}");
        }
    }
}

#[test]
fn a_front_settles_floats_of_both_signs() {
    for (groups, step) in [(6, 1.0), (64, 0.25), (100, 0.1), (1000, 1.0), (4096, 1e-3)] {
        let float =
            |id: u32| f64::from(id / 2 + 1) * if id.is_multiple_of(2) { step } else { -step };
        let keys: [ArrayRef; 1] =
            [Arc::new(Float64Array::from_iter_values((0..groups).map(float)))];
        let mut grouper = Grouper::new(&[DataType::Float64]).unwrap();
        (0..50).for_each(|_| grouper.populate(&keys).unwrap());
        assert!(grouper.table.is_cheap(), "{groups} floats have no front");
        let mut ids = vec![0_u32; groups as usize];
        grouper.lookup(&keys, &mut ids).unwrap();
        assert!(ids.into_iter().eq(0..groups));
    }
}

#[test]
fn a_frozen_grouper_gets_a_front_only_once_its_threads_have_looked_up_enough() {
    let keys = [random(4, 5000)];
    let mut grouper = Grouper::new(&[DataType::UInt64]).unwrap();
    grouper.populate(&keys).unwrap();
    let frozen = grouper.freeze();
    let look_up = || {
        let mut ids = vec![0_u32; 5000];
        frozen.lookup(&keys, &mut ids).unwrap();
        assert!(ids.into_iter().eq(0..5000));
    };
    let bytes = frozen.memory_usage();
    look_up();
    assert_eq!(frozen.memory_usage(), bytes);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| (0..5).for_each(|_| look_up()));
        }
    });
    assert!(frozen.memory_usage() > bytes);
}
