//! One output of the real rows that are held, and its values in filled rows.

use std::sync::Arc;

use agg_core::{between, compacted};
use arrow_array::{
    Array, ArrayRef, Float64Array, RecordBatch, UInt64Array, cast::AsArray, types::Float64Type,
};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_cast::cast;
use arrow_select::{concat::concat, interleave::interleave, take::take};

use super::{
    Held, Slot,
    request::{Output, Way},
};
use crate::Error;

/// With `n` real rows, place `n` is the blank, and also stands for no row.
#[derive(Debug)]
pub(super) struct Column {
    /// The real rows, the blank, and then the constant or the real rows that `previous` draws on.
    pool: Pool,
    /// For each real row, the key's nearest that is not null, itself included. Empty unless needed.
    pub(super) earlier: Vec<usize>,
    later: Vec<usize>,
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
            if let Way::Previous(donor) = output.way { chunks(donor)? } else { pool.clone() };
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
            Way::Previous(_) => pool.extend(donors),
            _ => {}
        }
        Ok(Self { pool: Pool::new(pool)?, earlier, later })
    }

    /// Its values in `slots`. No fill reaches further than `limit` windows from its source.
    pub(super) fn array(
        &self,
        way: &Way,
        slots: &[Slot],
        held: &Held,
        limit: Option<i128>,
    ) -> Result<ArrayRef, Error> {
        let none = held.keys.len();
        let is_near = |slot: &Slot, row: usize| {
            limit.is_none_or(|limit| (slot.number - held.numbers[row]).abs() <= limit)
        };
        let within = |slot: &Slot, row: usize| (row != none && is_near(slot, row)).then_some(row);
        match way {
            Way::Blank => self.gather(slots, none, |_| None),
            Way::Previous(_) => self.gather(slots, none, |slot| {
                Some(none + 1 + within(slot, self.earlier[slot.before])?)
            }),
            Way::Next => self.gather(slots, none, |slot| within(slot, self.later[slot.after])),
            Way::Constant(_) => self.gather(slots, none, |slot| {
                // Before a key's first row, the gap began with window 0.
                let is_early = slot.before == none && limit.is_none_or(|limit| slot.number < limit);
                (is_early || within(slot, slot.before).is_some()).then_some(none + 1)
            }),
            Way::Linear => Ok(self.interpolate(slots, held, limit)),
        }
    }

    /// The real rows among `slots`, and for the others the place that `filled` gives, or the blank.
    #[inline(always)]
    fn gather(
        &self,
        slots: &[Slot],
        none: usize,
        filled: impl Fn(&Slot) -> Option<usize>,
    ) -> Result<ArrayRef, Error> {
        let place =
            |slot: &Slot| if slot.is_real { slot.before } else { filled(slot).unwrap_or(none) };
        self.pool.gather(slots.iter().map(|slot| place(slot) as u64).collect())
    }

    fn interpolate(&self, slots: &[Slot], held: &Held, limit: Option<i128>) -> ArrayRef {
        let (pool, none) = (self.pool.chunks[0].as_primitive::<Float64Type>(), held.keys.len());
        let mut are_valid = vec![true; slots.len()];
        let value = |(slot, is_valid): (&Slot, &mut bool)| {
            let (from, to) = (self.earlier[slot.before], self.later[slot.after]);
            let is_short =
                || limit.is_none_or(|limit| held.numbers[to] - held.numbers[from] <= limit + 1);
            if slot.is_real || from == none || to == none || !is_short() {
                let place = if slot.is_real { slot.before } else { none };
                *is_valid = pool.is_valid(place);
                return pool.value(place);
            }
            let ticks = |label: i64| label.abs_diff(held.labels[from]) as f64;
            between(
                pool.value(from),
                pool.value(to),
                ticks(slot.label) / ticks(held.labels[to]).max(1.0),
            )
        };
        let values = slots.iter().zip(&mut are_valid).map(value).collect();
        let nulls = NullBuffer::new(BooleanBuffer::collect_bool(slots.len(), |row| are_valid[row]));
        Arc::new(Float64Array::new(values, Some(nulls).filter(|nulls| nulls.null_count() > 0)))
    }
}

/// For each row, the last one of its key that `is_valid`, going by `rows`. One more entry follows.
fn nearest(
    rows: impl Iterator<Item = usize>,
    keys: &[u32],
    is_valid: &[bool],
    key_count: usize,
) -> Vec<usize> {
    let (mut found, mut by_key) = (vec![keys.len(); keys.len() + 1], vec![keys.len(); key_count]);
    for row in rows {
        let latest = &mut by_key[keys[row] as usize];
        *latest = if is_valid[row] { row } else { *latest };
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

    fn gather(&self, places: Vec<u64>) -> Result<ArrayRef, Error> {
        if let [all] = &self.chunks[..] {
            return Ok(take(all, &UInt64Array::from(places), None)?);
        }
        let locate = |place: u64| {
            let chunk = self.starts.partition_point(|&start| start <= place as usize) - 1;
            (chunk, place as usize - self.starts[chunk])
        };
        let chunks: Vec<_> = self.chunks.iter().map(AsRef::as_ref).collect();
        Ok(compacted(interleave(&chunks, &places.into_iter().map(locate).collect::<Vec<_>>())?))
    }
}
