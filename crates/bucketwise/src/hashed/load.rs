//! A piece of rows or states, with the keys that it is grouped by.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, UInt32Array};
use arrow_buffer::NullBuffer;
use bucket_index::Labeler;
use hash_grouper::{Grouper, Keys};

use crate::{
    Error,
    partial::Stored,
    table::{Content, Piece, Table},
};

/// Any number will do, so long as it is always the same. The tables have random seeds of their own.
const DEALING_SEED: u64 = 0x6275_636b_6574;

#[derive(Debug)]
pub(super) struct Load {
    pub(super) piece: Piece,
    pub(super) content: Content,
    /// In a resample, the labels come first.
    pub(super) keys: Vec<ArrayRef>,
    /// The rows that are in no bucket, if there are any.
    out_of_range: Option<NullBuffer>,
}

impl Load {
    pub(super) fn new(
        table: &Table,
        piece: Piece,
        labeler: Option<&mut Labeler>,
    ) -> Result<Self, Error> {
        let (plan, content) = (&*table.plan, table.content);
        let mut keys = match content {
            Content::Input => piece.keys(plan)?,
            Content::States => {
                piece.columns[..Stored::first_rows(plan)].iter().flatten().cloned().collect()
            }
        };
        let mut out_of_range = None;
        match (labeler.zip(piece.columns[0].as_ref()), content) {
            (Some((labeler, times)), Content::Input) => {
                let labels = labeler
                    .label(times)
                    .map_err(|cause| table.time_error(piece.rows.start, cause))?;
                let (_, labels, nulls) = labels.into_parts();
                keys.insert(0, Arc::new(Int64Array::new(labels, None)));
                out_of_range = nulls;
            }
            (Some((_, labels)), Content::States) => {
                keys[0] = Arc::new(Int64Array::from(Stored::labels(labels)?))
            }
            (None, _) => {}
        }
        Ok(Self { piece, content, keys, out_of_range })
    }

    /// The keys of these `rows`, or of all.
    pub(super) fn keys<'a>(&'a self, rows: Option<&'a UInt32Array>) -> Keys<'a> {
        let all = if self.keys.is_empty() {
            Keys::without_columns(self.piece.rows.len())
        } else {
            Keys::new(&self.keys)
        };
        rows.map_or(all, |rows| all.select(rows.values()))
    }

    /// The rows that belong to a group, unless all do.
    pub(super) fn kept(&self) -> Option<UInt32Array> {
        self.out_of_range
            .as_ref()
            .map(|nulls| UInt32Array::from_iter_values(nulls.inner().set_indices_u32()))
    }

    /// The rows that belong to each of `count` shards. `hasher` is any table for these keys.
    pub(super) fn deal(&self, hasher: &Grouper, count: usize) -> Result<Vec<UInt32Array>, Error> {
        let (kept, room) = (self.kept(), self.piece.rows.len() * 9 / (8 * count));
        let mut hands = Vec::from_fn(count, |_| Vec::with_capacity(room));
        hasher.partition(self.keys(kept.as_ref()), DEALING_SEED, &mut hands)?;
        Ok(hands.into_iter().map(UInt32Array::from).collect())
    }
}
