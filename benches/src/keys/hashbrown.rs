//! hashbrown, as someone who cares for speed would use it: typed for each shape, with foldhash, and
//! with keys of several columns or of strings kept in one arena.

use std::hash::BuildHasher;

use arrow_array::{
    Array, ArrayRef,
    cast::AsArray,
    types::{Int32Type, UInt64Type},
};
use arrow_schema::DataType;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable, hash_table::Entry};

use super::{Report, shapes::Input};

pub(super) fn key_to_id(input: &Input, report: Report) {
    let mut ids = Vec::new();
    let mut each_batch = |consume: &mut dyn FnMut(&[ArrayRef], &mut Vec<u32>)| {
        for batch in &input.batches {
            ids.clear();
            consume(batch, &mut ids);
            report(&ids);
        }
    };
    let (mut words, mut arena) = (Words::default(), Arena::default());
    match &input.types()[..] {
        [DataType::UInt64] => each_batch(&mut |batch, ids| {
            let keys = batch[0].as_primitive::<UInt64Type>();
            match keys.nulls() {
                None => ids.extend(keys.values().iter().map(|&key| words.id(key))),
                Some(_) => ids.extend(keys.iter().map(|key| words.nullable_id(key))),
            }
        }),
        [DataType::Int32, DataType::Int32] => each_batch(&mut |batch, ids| {
            let [a, b] = [0, 1].map(|at| batch[at].as_primitive::<Int32Type>().values());
            ids.extend(
                a.iter().zip(b).map(|(&a, &b)| words.id((a as u64) << 32 | u64::from(b as u32))),
            );
        }),
        [DataType::Utf8] => each_batch(&mut |batch, ids| {
            let keys = batch[0].as_string::<i32>();
            ids.extend((0..keys.len()).map(|row| arena.id(keys.value(row).as_bytes())));
        }),
        [DataType::Utf8View] => each_batch(&mut |batch, ids| {
            ids.extend(batch[0].as_string_view().bytes_iter().map(|key| arena.id(key)));
        }),
        [DataType::Dictionary(..)] => each_batch(&mut |batch, ids| {
            // Each entry is looked up once per batch.
            let keys = batch[0].as_dictionary::<Int32Type>();
            let (values, mut known) =
                (keys.values().as_string::<i32>(), vec![u32::MAX; keys.values().len()]);
            ids.extend(keys.keys().values().iter().map(|&entry| {
                let id = &mut known[entry as usize];
                if *id == u32::MAX {
                    *id = arena.id(values.value(entry as usize).as_bytes());
                }
                *id
            }));
        }),
        _ => each_batch(&mut |batch, ids| {
            let (columns, mut key): (Vec<_>, _) =
                (batch.iter().map(|column| column.to_data()).collect(), Vec::new());
            ids.extend((0..batch[0].len()).map(|row| {
                key.clear();
                for column in &columns {
                    let bytes = match column.data_type().primitive_width() {
                        _ if column.is_null(row) => &[][..],
                        Some(width) => &column.buffers()[0][row * width..][..width],
                        None => &column.buffers()[1][column.buffer::<i32>(0)[row] as usize
                            ..column.buffer::<i32>(0)[row + 1] as usize],
                    };
                    key.push(bytes.len() as u8);
                    key.extend_from_slice(bytes);
                }
                arena.id(&key)
            }));
        }),
    }
}

#[derive(Default)]
struct Words {
    ids: HashMap<u64, u32>,
    null: Option<u32>,
}

impl Words {
    #[inline(always)]
    fn id(&mut self, key: u64) -> u32 {
        let next = self.ids.len() as u32;
        *self.ids.entry(key).or_insert(next)
    }

    #[inline(always)]
    fn nullable_id(&mut self, key: Option<u64>) -> u32 {
        let next = self.ids.len() as u32 + u32::from(self.null.is_some());
        match key {
            Some(key) => *self.ids.entry(key).or_insert(next),
            None => *self.null.get_or_insert(next),
        }
    }
}

#[derive(Default)]
struct Arena {
    hasher: DefaultHashBuilder,
    /// Each key's id, and its start and length in `bytes`.
    entries: HashTable<[u32; 3]>,
    bytes: Vec<u8>,
}

impl Arena {
    #[inline(always)]
    fn id(&mut self, key: &[u8]) -> u32 {
        let Self { hasher, entries, bytes } = self;
        let stored = |&[_, start, len]: &[u32; 3]| &bytes[start as usize..][..len as usize];
        let next = entries.len() as u32;
        match entries.entry(
            hasher.hash_one(key),
            |entry| stored(entry) == key,
            |entry| hasher.hash_one(stored(entry)),
        ) {
            Entry::Occupied(entry) => entry.get()[0],
            Entry::Vacant(entry) => {
                entry.insert([next, bytes.len() as u32, key.len() as u32]);
                bytes.extend_from_slice(key);
                next
            }
        }
    }
}
