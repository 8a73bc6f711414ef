//! One key column: which lanes it has, and how its arrays reach them.

use std::{hint::select_unpredictable, ops::Range};

use arrow_array::{Array, ArrayRef, new_null_array};
use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer, bit_chunk_iterator::BitChunks};
use arrow_schema::DataType;
use fearless_simd::{Level, dispatch, mask64x8, prelude::*, u64x8};

use super::{
    TextHash, Workspace,
    bytes::{self, ByteLanes},
    fixed, indirect,
    nested::Nested,
    strings::Strings,
};
use crate::{
    Error, Options,
    keys::Rows,
    lanes::{Lane, Lanes, Shape},
};

#[derive(Debug)]
pub(super) struct Column {
    value_type: DataType,
    kind: Kind,
    /// Its key lanes.
    lanes: Range<usize>,
    /// For a fixed column, the bit among all null lanes. For the others, the place lane.
    extra: usize,
}

#[derive(Debug)]
enum Kind {
    /// Every row is the same key, so it needs no lane.
    Null,
    Fixed,
    Bytes,
    /// Bytes, by way of the row format.
    Nested(Box<Nested>),
}

impl Column {
    /// Takes the next lanes of `shape`, and counts itself in `nullable` if it needs a null bit.
    pub(super) fn new(
        data_type: &DataType,
        shape: &mut Shape,
        nullable: &mut usize,
    ) -> Result<Self, Error> {
        let value_type = indirect::value_type(data_type).clone();
        let first = shape.key_lanes;
        let (kind, count, extra) = match fixed::lane_count(&value_type) {
            _ if value_type == DataType::Null => (Kind::Null, 0, 0),
            Some(count) => {
                *nullable += 1;
                (Kind::Fixed, count, *nullable - 1)
            }
            None => {
                shape.text_lanes.push(first + 1);
                let kind = if value_type.is_nested() {
                    Kind::Nested(Box::new(Nested::new(&value_type)?))
                } else {
                    Kind::Bytes
                };
                (kind, 2, shape.text_lanes.len() - 1)
            }
        };
        shape.key_lanes += count;
        Ok(Self { value_type, kind, lanes: first..first + count, extra })
    }

    /// Learns where the null lanes and the place lanes begin.
    pub(super) fn place_after(&mut self, first_null_lane: usize, first_place_lane: usize) {
        self.extra +=
            if matches!(self.kind, Kind::Fixed) { 64 * first_null_lane } else { first_place_lane };
    }

    pub(super) fn value_type(&self) -> &DataType {
        &self.value_type
    }

    pub(super) fn output_type(&self) -> &DataType {
        match &self.kind {
            Kind::Nested(nested) => nested.output_type(),
            _ => &self.value_type,
        }
    }

    pub(super) fn allocated_bytes(&self) -> usize {
        if let Kind::Nested(nested) = &self.kind { nested.allocated_bytes() } else { 0 }
    }

    pub(super) fn encode(
        &self,
        array: &dyn Array,
        rows: &Rows,
        options: &Options,
        hash: TextHash,
        lanes: &mut Lanes,
        workspace: &mut Workspace,
    ) -> Result<(), Error> {
        if matches!(self.kind, Kind::Null) {
            return Ok(());
        }
        let Lanes { lanes, buffers, .. } = lanes;
        let (own, later) = lanes[self.lanes.start..].split_at_mut(self.lanes.len());
        let extra = if matches!(self.kind, Kind::Fixed) { self.extra / 64 } else { self.extra };
        let extra = &mut later[extra - self.lanes.end];
        let mut write = |array: &dyn Array, rows: &Rows, own: &mut [Lane], extra: &mut Lane| {
            self.encode_plain(array, rows, options, hash, own, extra, buffers)
        };

        match indirect::resolve(options.simd, array, rows, &mut workspace.indices)? {
            None => {
                write(array, rows, own, extra)?;
                if !matches!(array.data_type(), DataType::Union(..)) {
                    self.mark_nulls(options.simd, array.nulls(), rows, own, extra);
                    return Ok(());
                }
            }
            // With no values, every row is null.
            Some((values, _)) if values.is_empty() => {}
            Some((values, indices)) if values.len() > indices.len() => {
                write(values, &Rows::List(indices), own, extra)?
            }
            // A small dictionary is encoded once per entry.
            Some((values, indices)) => {
                let indices = Rows::List(indices);
                workspace.values.resize_with(own.len() + 1, Lane::default);
                let (places, entries) =
                    workspace.values.split_last_mut().expect("one lane was added");
                let written = write(values, &Rows::Range(0..values.len()), entries, places);
                own.iter_mut()
                    .zip(&*entries)
                    .for_each(|(lane, entries)| lane.gather(entries, &indices));
                if places.get().is_some() {
                    extra.gather(places, &indices);
                }
                workspace.values.iter_mut().for_each(Lane::clear);
                written?;
            }
        }
        let nulls = indirect::nulls(options.simd, array, rows)?;
        self.mark_nulls(options.simd, nulls.as_ref(), &Rows::Range(0..rows.len()), own, extra);
        Ok(())
    }

    pub(super) fn decode(&self, lanes: &Lanes) -> Result<ArrayRef, Error> {
        let own = &lanes.lanes[self.lanes.clone()];
        let strings = || Strings::new(own, &lanes.lanes[self.extra], lanes);
        match &self.kind {
            Kind::Null => Ok(new_null_array(&DataType::Null, lanes.len)),
            Kind::Fixed => {
                let nulls = lanes.lanes[self.extra / 64].get().map(|bits| {
                    NullBuffer::new(BooleanBuffer::collect_bool(bits.len(), |at| {
                        bits[at] >> (self.extra % 64) & 1 == 0
                    }))
                });
                fixed::decode(
                    &self.value_type,
                    own,
                    lanes.len,
                    nulls.filter(|nulls| nulls.null_count() > 0),
                )
            }
            Kind::Bytes => strings().to_array(&self.value_type),
            Kind::Nested(nested) => nested.decode(&strings().to_array(&DataType::LargeBinary)?),
        }
    }

    /// Encodes the values, whether they are null or not.
    #[expect(clippy::too_many_arguments, reason = "they are the parts of three borrowed structs")]
    fn encode_plain(
        &self,
        array: &dyn Array,
        rows: &Rows,
        options: &Options,
        hash: TextHash,
        own: &mut [Lane],
        places: &mut Lane,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), Error> {
        match (&self.kind, own) {
            (Kind::Bytes, [lows, highs]) => bytes::encode(
                array,
                rows,
                options,
                hash,
                ByteLanes { lows, highs, places, buffers },
            ),
            (Kind::Nested(nested), [lows, highs]) => {
                let encoded = nested.encode(array, rows, options.floats)?;
                bytes::encode(
                    &encoded,
                    &Rows::Range(0..rows.len()),
                    options,
                    hash,
                    ByteLanes { lows, highs, places, buffers },
                );
            }
            (_, own) => fixed::encode(array, rows, options, own),
        }
        Ok(())
    }

    /// Zeroes the lanes under nulls, and for a fixed column sets its bit in the `extra` lane.
    fn mark_nulls(
        &self,
        level: Level,
        nulls: Option<&NullBuffer>,
        rows: &Rows,
        own: &mut [Lane],
        extra: &mut Lane,
    ) {
        let Some(nulls) = nulls.filter(|nulls| nulls.null_count() > 0) else { return };
        for lane in own.iter_mut().filter(|lane| lane.get().is_some()) {
            under_nulls(level, nulls, rows, lane.edit(rows.len()), 0, 0);
        }
        if matches!(self.kind, Kind::Fixed) {
            let bit = 1 << (self.extra % 64);
            under_nulls(level, nulls, rows, extra.edit(rows.len()), u64::MAX, bit);
        }
    }
}

/// Replaces the number of each null row with `number & keep | set`, without a branch.
fn under_nulls(
    level: Level,
    nulls: &NullBuffer,
    rows: &Rows,
    numbers: &mut [u64],
    keep: u64,
    set: u64,
) {
    let mut done = 0;
    if let Rows::Range(rows) = rows {
        let words = BitChunks::new(nulls.validity(), nulls.offset() + rows.start, rows.len());
        done = 64 * words.chunk_len();
        dispatch!(level, simd => {
            let (keep, set) = (u64x8::splat(simd, keep), u64x8::splat(simd, set));
            for (numbers, word) in numbers.as_chunks_mut::<64>().0.iter_mut().zip(words.iter()) {
                for (eight, byte) in numbers.as_chunks_mut::<8>().0.iter_mut().zip(word.to_le_bytes()) {
                    let old = u64x8::load_array_ref(simd, eight);
                    mask64x8::from_bitmask(simd, byte.into()).select(old, old & keep | set).store_array(eight);
                }
            }
        });
    }
    for (position, number) in numbers.iter_mut().enumerate().skip(done) {
        *number =
            select_unpredictable(nulls.is_valid(rows.row(position)), *number, *number & keep | set);
    }
}
