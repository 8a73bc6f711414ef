//! What is allocated, as the allocator sees it.

use std::{num::NonZeroUsize, sync::Arc};

use allocation_counter::measure;
use arrow_array::{
    Array, ArrayRef, DictionaryArray, Int32Array, ListViewArray, StringArray, StructArray,
    UInt64Array,
};
use arrow_schema::{DataType, Field};
use hash_grouper::{Grouper, KeySet, Options, Scratch, SharedGrouper};

#[test]
fn small_sets_are_small_and_say_so() {
    let strings: [ArrayRef; 1] = [Arc::new(StringArray::from(vec!["red", "green"]))];
    let set = || KeySet::new(&[DataType::Utf8], [&strings], Options::default()).unwrap();
    // The thread's scratch is made once, on first use.
    let reported = 4000 * set().memory_usage();
    let mut sets = Vec::new();
    let taken = measure(|| sets = (0..4000).map(|_| set()).collect()).bytes_current;
    assert_eq!(taken as usize, reported);
    assert!(reported < 2_800_000, "{reported} bytes");
}

#[test]
fn the_stages_allocate_nothing_per_batch() {
    let rows = || 0..3000;
    let keys: [ArrayRef; 3] = [
        Arc::new(UInt64Array::from_iter_values(rows().map(|row| row as u64 * 0x9e37_79b9_7f4a))),
        Arc::new(Int32Array::from_iter(rows().map(|row| (row % 5 > 0).then_some(row)))),
        Arc::new(StringArray::from_iter_values(rows().map(|row| "x".repeat(row as usize % 40)))),
    ];
    let mut grouper = Grouper::new(&keys.clone().map(|column| column.data_type().clone())).unwrap();
    let (mut scratch, mut ids) = (Scratch::new(), vec![0_u32; 3000]);
    let mut run = || {
        let found =
            grouper.find(grouper.early_filter(&keys, &mut scratch).unwrap(), &mut ids).unwrap();
        grouper.map_new_keys(found, &mut ids).unwrap();
        grouper.consume(&keys, &mut ids).unwrap();
    };
    // The table grows once more, when its keys have come up several times.
    (0..5).for_each(|_| run());
    assert_eq!(measure(run).count_total, 0);
}

#[test]
fn many_threads_give_each_key_one_id_in_memory_that_follows_the_groups() {
    const GROUPS: u64 = 50_000;
    let shared =
        SharedGrouper::new(&[DataType::UInt64], Options::default(), NonZeroUsize::new(4).unwrap())
            .unwrap();
    let fill = |thread: u64| {
        // Each thread goes round all keys several times, from a start of its own.
        let mut id_of = vec![u32::MAX; GROUPS as usize];
        for batch in 0..200 {
            let keys = || (0..1000).map(|row| (thread * 7919 + batch * 1000 + row) % GROUPS);
            let column: [ArrayRef; 1] =
                [Arc::new(UInt64Array::from_iter_values(keys().map(|key| key << 20)))];
            let mut ids = [0; 1000];
            shared.consume(&column, &mut ids).unwrap();
            for (key, id) in keys().zip(ids) {
                assert!([u32::MAX, id].contains(&std::mem::replace(&mut id_of[key as usize], id)));
            }
        }
        id_of
    };
    let mut ids: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = (0..16).map(|thread| scope.spawn(move || fill(thread))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    ids.dedup();
    let [mut ids] = ids.try_into().expect("all threads see the same ids");
    ids.sort_unstable();
    assert!(ids.into_iter().eq(0..GROUPS as u32));
    assert!(shared.memory_usage() < 100 * GROUPS as usize);
}

#[test]
fn nested_keys_that_share_a_child_cost_in_proportion_to_their_rows() {
    let allocated = |rows: i32| {
        let items: ArrayRef = Arc::new(Int32Array::from_iter_values((0..rows).map(|row| row % 9)));
        let field =
            |array: &ArrayRef| Arc::new(Field::new("item", array.data_type().clone(), true));
        let (starts, sizes) = ((0..rows).rev().collect(), vec![1; rows as usize].into());
        let views = ListViewArray::new(field(&items), starts, sizes, items.clone(), None);
        let entries: ArrayRef =
            Arc::new(DictionaryArray::new(Int32Array::from_iter_values(0..rows), items));
        let keys: [ArrayRef; 2] =
            [Arc::new(views), Arc::new(StructArray::from(vec![(field(&entries), entries)]))];
        let mut grouper = Grouper::new(&keys.clone().map(|key| key.data_type().clone())).unwrap();
        let bytes = measure(|| grouper.populate(&keys).unwrap()).bytes_total;
        assert_eq!(grouper.len(), 9);
        bytes
    };
    assert!(allocated(80_000) < 5 * allocated(20_000));
}

fn integers(keys: impl IntoIterator<Item = u64>) -> [ArrayRef; 1] {
    [Arc::new(UInt64Array::from_iter_values(keys))]
}

fn limited(key_type: DataType, bytes: usize) -> Grouper {
    Grouper::with_options(&[key_type], Options::default().max_bytes(bytes)).unwrap()
}

#[test]
fn memory_that_only_saves_time_gives_way_to_keys() {
    let mut grouper = limited(DataType::UInt64, 1 << 20);
    grouper.populate(&integers((0..256).map(|row| row % 2 * 200_000))).unwrap();
    assert_eq!(grouper.len(), 2);

    let texts = |keys: std::ops::Range<u32>| -> [ArrayRef; 1] {
        [Arc::new(StringArray::from_iter_values(keys.map(|key| format!("{key:0160}"))))]
    };
    let (first, more) = (texts(0..1100), texts(1100..2000));
    let is_enough = |&bytes: &usize| {
        let mut grouper = limited(DataType::Utf8, bytes);
        grouper.populate(&first).and_then(|()| grouper.populate(&more)).is_ok()
    };
    let least = (0..).step_by(16 << 10).find(is_enough).unwrap();
    let mut grouper = limited(DataType::Utf8, least);
    grouper.populate(&first).unwrap();
    let without_front = grouper.memory_usage();
    (0..8).for_each(|_| grouper.populate(&first).unwrap());
    assert!(grouper.memory_usage() > without_front);
    grouper.populate(&more).unwrap();
    assert_eq!(grouper.len(), 2000);
}

#[test]
fn reserving_for_every_batch_costs_about_what_growing_does() {
    let allocated = |additional: usize| {
        let mut grouper = Grouper::new(&[DataType::UInt64]).unwrap();
        let batch = |first: u64| {
            grouper.reserve(additional).unwrap();
            grouper.populate(&integers((first..first + 100).map(|key| key << 30))).unwrap();
        };
        measure(|| (0..20_000).step_by(100).for_each(batch)).bytes_total
    };
    assert!(allocated(100) < 2 * allocated(0));
}

#[test]
fn a_refused_reservation_keeps_the_one_before() {
    let mut grouper = limited(DataType::UInt64, 1 << 20);
    grouper.reserve(10_000).unwrap();
    let reserved = grouper.memory_usage();
    assert!(grouper.reserve(10_000_000).is_err());
    assert_eq!(grouper.memory_usage(), reserved);
}
