//! One output of the real rows that are held, and its values in filled rows.

use std::{hint::select_unpredictable, sync::Arc};

use agg_core::{between, compacted};
use arrow_array::{
    Array, ArrayRef, Float64Array, RecordBatch, UInt32Array, cast::AsArray, types::Float64Type,
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_cast::cast;
use arrow_select::{concat::concat, interleave::interleave, take::take};

use super::{
    Held, Rows, Slot,
    request::{Output, Way},
};
use crate::Error;

/// With `n` real rows, entry `n` of the pool is the blank, and also stands for no row.
#[derive(Debug)]
pub(super) struct Column {
    /// The real rows, the blank, and then the constant or another output that `previous` draws on.
    pool: Pool,
    /// For each real row, the key's nearest that is not null, itself included. Empty unless needed.
    pub(super) earlier: Vec<u32>,
    later: Vec<u32>,
}

impl Column {
    /// The output that has `number` in the batches of `held`.
    pub(super) fn new(
        output: &Output,
        number: usize,
        held: &Held,
        key_count: usize,
    ) -> Result<Self, Error> {
        let chunks = |number: usize| {
            let chunk = |batch: &RecordBatch| cast(batch.column(number), output.blank.data_type());
            held.batches.iter().map(chunk).collect::<Result<Vec<_>, _>>()
        };
        let mut pool = chunks(number)?;
        let donors =
            if let Way::Previous(Some(donor)) = output.way { chunks(donor)? } else { pool.clone() };
        let is_valid = |chunk: &ArrayRef| {
            let nulls = chunk.logical_nulls();
            (0..chunk.len()).map(move |row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
        };
        let (rows, is_valid) =
            (0..held.keys.len(), || donors.iter().flat_map(is_valid).collect::<Vec<_>>());
        let (mut earlier, mut later) = (Vec::new(), Vec::new());
        if matches!(output.way, Way::Previous(_) | Way::Linear) {
            earlier = nearest(rows.clone(), &held.keys, &is_valid(), key_count);
        }
        if matches!(output.way, Way::Next | Way::Linear) {
            later = nearest(rows.rev(), &held.keys, &is_valid(), key_count);
        }
        pool.push(output.blank.clone());
        match &output.way {
            Way::Constant(value) => pool.push(value.clone()),
            Way::Previous(Some(_)) => pool.extend(donors),
            _ => {}
        }
        Ok(Self { pool: Pool::new(pool)?, earlier, later })
    }

    /// Its values in `rows`. No fill reaches further than `limit` windows from its source.
    pub(super) fn array(
        &self,
        way: &Way,
        rows: Rows,
        held: &Held,
        limit: Option<u64>,
    ) -> Result<ArrayRef, Error> {
        let none = held.keys.len() as u32;
        let reaches = |row: u32, number: u64| {
            row != none
                && limit.is_none_or(|limit| number.abs_diff(held.numbers[row as usize]) <= limit)
        };
        match way {
            Way::Blank => self.gather(rows, |_, _| none),
            Way::Previous(donor) => {
                self.gather(rows, |slot, number| match self.earlier[slot.before as usize] {
                    row if reaches(row, number) => {
                        if donor.is_some() {
                            none + 1 + row
                        } else {
                            row
                        }
                    }
                    _ => none,
                })
            }
            Way::Next => self.gather(rows, |slot, number| match self.later[slot.after as usize] {
                row if reaches(row, number) => row,
                _ => none,
            }),
            Way::Constant(_) => self.gather(rows, |slot, number| {
                // Before a key's first row, the gap began with window 0.
                let is_early = slot.before == none && limit.is_none_or(|limit| number < limit);
                none + u32::from(is_early || reaches(slot.before, number))
            }),
            Way::Linear => Ok(self.interpolate(rows, held, limit)),
        }
    }

    /// The real ones among `rows`, and for the others the entry of the pool that `filled` gives.
    #[inline(always)]
    fn gather(&self, rows: Rows, filled: impl Fn(Slot, u64) -> u32) -> Result<ArrayRef, Error> {
        let entry = |(&slot, &number): (&Slot, &u64)| {
            select_unpredictable(slot.is_real, slot.before, filled(slot, number))
        };
        self.pool.gather(rows.slots.iter().zip(rows.numbers).map(entry).collect())
    }

    fn interpolate(&self, rows: Rows, held: &Held, limit: Option<u64>) -> ArrayRef {
        let (pool, none) = (self.pool.chunks[0].as_primitive::<Float64Type>(), held.keys.len());
        let mut are_valid = vec![true; rows.slots.len()];
        let value = |((slot, &label), is_valid): ((&Slot, &i64), &mut bool)| {
            let (from, to) = (
                self.earlier[slot.before as usize] as usize,
                self.later[slot.after as usize] as usize,
            );
            let is_short =
                || limit.is_none_or(|limit| held.numbers[to] - held.numbers[from] - 1 <= limit);
            if slot.is_real || from == none || to == none || !is_short() {
                let entry = if slot.is_real { slot.before as usize } else { none };
                *is_valid = pool.is_valid(entry);
                return pool.value(entry);
            }
            let ticks = |label: i64| label.abs_diff(held.labels[from]) as f64;
            between(
                pool.value(from),
                pool.value(to),
                ticks(label) / ticks(held.labels[to]).max(1.0),
            )
        };
        let values = rows.slots.iter().zip(rows.labels).zip(&mut are_valid).map(value).collect();
        let nulls =
            NullBuffer::new(BooleanBuffer::collect_bool(are_valid.len(), |row| are_valid[row]));
        Arc::new(Float64Array::new(values, Some(nulls).filter(|nulls| nulls.null_count() > 0)))
    }
}

/// For each row, the last one of its key that `is_valid`, going by `rows`. One more entry follows.
fn nearest(
    rows: impl Iterator<Item = usize>,
    keys: &[u32],
    is_valid: &[bool],
    key_count: usize,
) -> Vec<u32> {
    let (mut found, mut by_key) =
        (vec![keys.len() as u32; keys.len() + 1], vec![keys.len() as u32; key_count]);
    for row in rows {
        let latest = &mut by_key[keys[row] as usize];
        *latest = if is_valid[row] { row as u32 } else { *latest };
        found[row] = *latest;
    }
    found
}

/// Values to pick from. Those of a fixed width are one array; others may be too large for one.
#[derive(Debug)]
struct Pool {
    chunks: Vec<ArrayRef>,
    starts: Vec<usize>,
}

impl Pool {
    fn new(mut chunks: Vec<ArrayRef>) -> Result<Self, Error> {
        if chunks[0].data_type().is_primitive() {
            chunks = vec![concat(&chunks.iter().map(AsRef::as_ref).collect::<Vec<_>>())?];
        }
        let starts =
            chunks.iter().scan(0, |end, chunk| Some(std::mem::replace(end, *end + chunk.len())));
        Ok(Self { starts: starts.collect(), chunks })
    }

    fn gather(&self, entries: Vec<u32>) -> Result<ArrayRef, Error> {
        if let [all] = &self.chunks[..] {
            return Ok(take(all, &UInt32Array::from(entries), None)?);
        }
        let locate = |entry: u32| {
            let chunk = self.starts.partition_point(|&start| start <= entry as usize) - 1;
            (chunk, entry as usize - self.starts[chunk])
        };
        let chunks: Vec<_> = self.chunks.iter().map(AsRef::as_ref).collect();
        Ok(compacted(interleave(&chunks, &entries.into_iter().map(locate).collect::<Vec<_>>())?))
    }
}
