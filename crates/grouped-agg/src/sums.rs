//! Sizes and plain sums, which lie at the front of a record and are added in one loop.
//!
//! An integer sum takes one word of the record for as long as the values seen so far prove that
//! it cannot overflow. Blocks beyond that go to 128-bit sums, which most columns never need.

use agg_core::{Sums, WordKind, WordType, lend, primitive::Primitive};
use arrow_buffer::NullBuffer;
use fearless_simd::{Level, dispatch};

use crate::{
    aggregator::BLOCK_ROWS,
    block::Block,
    table::{Place, Table},
};

/// The most integers, and the most floats, that one loop adds.
const FUSED: usize = 3;

static ONES: [i64; BLOCK_ROWS] = [1; BLOCK_ROWS];

/// The sum of one column of words.
#[derive(Debug)]
pub(crate) struct Sum {
    word_type: WordType,
    total: Total,
    widened: Vec<i64>,
    masked: Vec<i64>,
}

#[derive(Debug)]
enum Total {
    Float(Place<f64>),
    Integer {
        place: Place<i64>,
        /// What the magnitudes of further values may add up to.
        headroom: u64,
        /// By group, as far as any has one.
        large: Vec<i128>,
    },
}

/// What each row adds to some words of its record.
#[derive(Default)]
pub(crate) struct Addends<'a> {
    integers: Vec<&'a [i64]>,
    floats: Vec<&'a [i64]>,
}

impl Sum {
    /// All integer sums must be placed right after the size, and all float sums after those.
    pub(crate) fn new(word_type: WordType, table: &mut Table) -> Self {
        let total = match word_type.kind() {
            WordKind::Float => Total::Float(table.place()),
            _ => Total::Integer {
                place: table.place(),
                headroom: i64::MAX as u64,
                large: Vec::new(),
            },
        };
        Self { word_type, total, widened: Vec::new(), masked: Vec::new() }
    }

    /// Hands `addends` the words of `block`, with those that change nothing in place of nulls.
    pub(crate) fn prepare<'a>(
        &'a mut self,
        level: Level,
        block: Option<&'a Block>,
        ids: &[u32],
        addends: &mut Addends<'a>,
    ) {
        let (Self { word_type, total, widened, masked }, rows) = (self, ids.len());
        let kind = word_type.kind();
        let nothing = if kind == WordKind::Float { f64::EMPTY.to_bits() as i64 } else { 0 };
        let words = match block
            .map(|block| (word_type.read(level, &block.array, 0..rows, widened), &block.nulls))
        {
            Some((words, None)) => words,
            Some((words, Some(nulls))) => mask(level, words, nulls, nothing, lend(masked, rows)),
            None => {
                lend(masked, rows).fill(nothing);
                &masked[..rows]
            }
        };
        let Total::Integer { headroom, large, .. } = total else {
            return addends.floats.push(words);
        };
        match headroom.checked_sub(magnitude(level, kind, words).saturating_mul(rows as u64)) {
            Some(left) => {
                *headroom = left;
                addends.integers.push(words);
            }
            None => {
                let exact = |&word: &i64| {
                    if kind == WordKind::Signed { word.into() } else { (word as u64).into() }
                };
                add_sparsely(large, ids, words.iter().map(exact));
                addends.integers.push(&[0; BLOCK_ROWS][..rows]);
            }
        }
    }

    pub(crate) fn merge(&mut self, table: &mut Table, ids: &[u32], slots: &[usize], sums: &Sums) {
        match (&mut self.total, sums) {
            (Total::Float(place), Sums::Float(sums)) => table.scatter(*place, slots, |at| sums[at]),
            (Total::Integer { large, .. }, Sums::Integer(sums)) => {
                add_sparsely(large, ids, sums.iter().copied())
            }
            _ => unreachable!("the states were checked"),
        }
    }

    pub(crate) fn read(&self, table: &Table, ids: &[u32]) -> Sums {
        match &self.total {
            Total::Float(place) => Sums::Float(table.read(*place, ids, |sum| sum)),
            Total::Integer { place, large, .. } => {
                let mut sums = table.read(*place, ids, i128::from);
                merge_sparse(&mut sums, large, ids);
                Sums::Integer(sums)
            }
        }
    }

    pub(crate) fn discard(&mut self, groups: usize) {
        if let Total::Integer { large, .. } = &mut self.total {
            large.drain(..groups.min(large.len()));
        }
    }
}

impl Addends<'_> {
    /// Counts each row in its record's size, and adds its words.
    pub(crate) fn add(mut self, table: &mut Table, slots: &[usize], mut inputs: &[&[u8]]) {
        self.integers.insert(0, &ONES[..slots.len()]);
        let (mut integers, mut floats, mut start) = (&self.integers[..], &self.floats[..], 0);
        while !integers.is_empty() || !floats.is_empty() {
            let some_integers = integers.split_off(..integers.len().min(FUSED)).unwrap_or_default();
            let adjoining = if integers.is_empty() { floats.len().min(FUSED) } else { 0 };
            let some_floats = floats.split_off(..adjoining).unwrap_or_default();
            // The last loop takes all inputs that are left.
            let is_last = integers.is_empty() && floats.is_empty();
            let share = if is_last { inputs.len() } else { inputs.len().min(FUSED) };
            let some_inputs = inputs.split_off(..share).unwrap_or_default();
            LOOPS[some_integers.len()][some_floats.len()](
                table,
                start,
                slots,
                some_inputs,
                some_integers,
                some_floats,
            );
            start += some_integers.len() + some_floats.len();
        }
    }
}

type Loop = fn(&mut Table, usize, &[usize], &[&[u8]], &[&[i64]], &[&[i64]]);

const fn loops<const I: usize>() -> [Loop; FUSED + 1] {
    [add::<I, 0>, add::<I, 1>, add::<I, 2>, add::<I, 3>]
}

const LOOPS: [[Loop; FUSED + 1]; FUSED + 1] =
    [loops::<0>(), loops::<1>(), loops::<2>(), loops::<3>()];

fn add<const I: usize, const F: usize>(
    table: &mut Table,
    start: usize,
    slots: &[usize],
    inputs: &[&[u8]],
    integers: &[&[i64]],
    floats: &[&[i64]],
) {
    let integers: [_; I] = std::array::from_fn(|at| &integers[at][..slots.len()]);
    let floats: [&[f64]; F] =
        std::array::from_fn(|at| &bytemuck::cast_slice(floats[at])[..slots.len()]);
    table.update(
        start,
        I + F,
        slots,
        inputs,
        #[inline(always)]
        |words, row| {
            for at in 0..I {
                words[at].merge(integers[at][row]);
            }
            for at in 0..F {
                bytemuck::cast_mut::<_, f64>(&mut words[I + at]).merge(floats[at][row]);
            }
        },
    );
}

fn mask<'a>(
    level: Level,
    words: &[i64],
    nulls: &NullBuffer,
    nothing: i64,
    masked: &'a mut [i64],
) -> &'a [i64] {
    dispatch!(level, _ => {
        let chunks = masked.chunks_mut(64).zip(words.chunks(64));
        for ((masked, words), bits) in chunks.zip(nulls.inner().bit_chunks().iter_padded()) {
            for (bit, (masked, &word)) in masked.iter_mut().zip(words).enumerate() {
                *masked = if bits >> bit & 1 == 1 { word } else { nothing };
            }
        }
    });
    masked
}

/// At least the greatest magnitude among `words`.
fn magnitude(level: Level, kind: WordKind, words: &[i64]) -> u64 {
    let sign = if kind == WordKind::Signed { -1 } else { 0 };
    dispatch!(level, _ => {
        let mut bits = 0;
        for &word in words {
            bits |= word ^ word >> 63 & sign;
        }
        (bits as u64).saturating_add(1)
    })
}

/// Merges `items` into the `entries` of their `ids`, of which there are only as many as needed.
pub(crate) fn add_sparsely<P: Primitive>(
    entries: &mut Vec<P>,
    ids: &[u32],
    items: impl Iterator<Item = P>,
) {
    let needed = ids.iter().copied().max().map_or(0, |id| id as usize + 1);
    entries.resize(needed.max(entries.len()), P::EMPTY);
    ids.iter().zip(items).for_each(|(&id, item)| entries[id as usize].merge(item));
}

/// Merges the sparse `entries` of `ids` into `totals`.
pub(crate) fn merge_sparse<P: Primitive>(totals: &mut [P], entries: &[P], ids: &[u32]) {
    if !entries.is_empty() {
        for (total, &id) in totals.iter_mut().zip(ids) {
            total.merge(entries.get(id as usize).copied().unwrap_or(P::EMPTY));
        }
    }
}
