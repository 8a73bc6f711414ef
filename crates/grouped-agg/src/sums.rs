//! Sizes and plain sums, which lie at the front of a record and are added in one loop.
//!
//! An integer sum takes one word of the record for as long as the values seen so far prove that
//! it cannot overflow. Blocks beyond that go to 128-bit sums, which most columns never need.

use agg_core::{Sums, WordKind, WordType, capacity_bytes, lend, primitive::Primitive};
use arrow_buffer::NullBuffer;
use fearless_simd::{Level, dispatch};

use crate::{
    aggregator::BLOCK_ROWS,
    block::Block,
    table::{Place, Table, some_words},
};

/// The most integers, and the most floats, that one loop adds.
const FUSED: usize = 3;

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

    pub(crate) fn memory_usage(&self) -> usize {
        match &self.total {
            Total::Float(_) => 0,
            Total::Integer { large, .. } => capacity_bytes(large),
        }
    }

    pub(crate) fn discard(&mut self, groups: usize) {
        if let Total::Integer { large, .. } = &mut self.total {
            large.drain(..groups.min(large.len()));
        }
    }
}

impl Addends<'_> {
    /// Counts each row in its record's size, and adds its words. `inputs` are for [`Table::update`].
    pub(crate) fn add(self, table: &mut Table, slots: &[usize], mut inputs: &[&[u8]]) {
        let (mut integers, mut floats, mut start) = (&self.integers[..], &self.floats[..], 0);
        while start == 0 || !integers.is_empty() || !floats.is_empty() {
            let some_integers = take(&mut integers, FUSED);
            let some_floats = take(&mut floats, if integers.is_empty() { FUSED } else { 0 });
            let is_last = integers.is_empty() && floats.is_empty();
            let inputs = take(&mut inputs, if is_last { usize::MAX } else { FUSED });
            let size = usize::from(start == 0);
            let pass = Pass { start, slots, inputs, integers: some_integers, floats: some_floats };
            LOOPS[size][some_integers.len()][some_floats.len()](table, pass);
            start += size + some_integers.len() + some_floats.len();
        }
    }
}

fn take<'a, T>(items: &mut &'a [T], most: usize) -> &'a [T] {
    items.split_off(..most.min(items.len())).unwrap_or_default()
}

/// One loop over a block, which adds to the words from `start` of each record.
struct Pass<'a> {
    start: usize,
    slots: &'a [usize],
    inputs: &'a [&'a [u8]],
    integers: &'a [&'a [i64]],
    floats: &'a [&'a [i64]],
}

type Loops = [fn(&mut Table, Pass); FUSED + 1];

/// By the sizes, the integers and the floats that they add.
const LOOPS: [[Loops; FUSED + 1]; 2] = [by_integers::<0>(), by_integers::<1>()];

const fn by_integers<const S: usize>() -> [Loops; FUSED + 1] {
    [by_floats::<S, 0>(), by_floats::<S, 1>(), by_floats::<S, 2>(), by_floats::<S, 3>()]
}

const fn by_floats<const S: usize, const I: usize>() -> Loops {
    [add::<S, I, 0>, add::<S, I, 1>, add::<S, I, 2>, add::<S, I, 3>]
}

fn add<const S: usize, const I: usize, const F: usize>(table: &mut Table, pass: Pass) {
    let integers: [_; I] = std::array::from_fn(|at| pass.integers[at]);
    let floats: [&[f64]; F] = std::array::from_fn(|at| bytemuck::cast_slice(pass.floats[at]));
    table.update(
        pass.start,
        pass.slots,
        pass.inputs,
        #[inline(always)]
        |words, slots, first| {
            let rows = first..first + slots.len();
            let (integers, floats) =
                (integers.map(|all| &all[rows.clone()]), floats.map(|all| &all[rows.clone()]));
            for (row, &slot) in slots.iter().enumerate() {
                let (size, sums) = some_words(words, slot, S + I + F).split_at_mut(S);
                size.iter_mut().for_each(|size| size.merge(1));
                for at in 0..I {
                    sums[at].merge(integers[at][row]);
                }
                for at in 0..F {
                    bytemuck::cast_mut::<_, f64>(&mut sums[I + at]).merge(floats[at][row]);
                }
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
