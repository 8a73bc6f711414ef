//! Takes the keys of groups from their first rows, where the input is still at hand.
//!
//! When most rows begin a group, filtering the key columns costs a fraction of decoding the keys
//! from the tables and interleaving those.

use arrow_array::{ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use arrow_select::{concat::concat, filter::FilterBuilder};

use crate::{
    plan::Stage,
    table::{Content, Table},
};

/// At most this many rows are filtered for each group. Set by `cargo xtask bench groups`.
const MAX_ROWS_PER_GROUP: usize = 4;

/// The whole input of a group-by, whose keys come out just as they went in.
#[derive(Clone, Copy)]
pub(super) struct Firsts<'a>(&'a Table);

impl<'a> Firsts<'a> {
    pub(super) fn of(table: &'a Table) -> Option<Self> {
        // Equal floats come out as one of them, and views would carry other rows' text along.
        let is_verbatim = |data_type: DataType| {
            !data_type.is_floating()
                && !data_type.is_nested()
                && !matches!(data_type, DataType::Utf8View | DataType::BinaryView)
        };
        let plan = &table.plan;
        let is_group_by = plan.timeline.is_none()
            && plan.stage == Stage::Finished
            && table.content == Content::Input;
        (is_group_by && plan.key_types().all(is_verbatim)).then_some(Self(table))
    }

    /// The keys of the rows in all `runs`, each of which increases, in the order of the rows.
    /// `None` unless that is the cheaper way to them, and they fit.
    pub(super) fn keys<R>(self, runs: impl Iterator<Item = R> + Clone) -> Option<Vec<ArrayRef>>
    where
        R: DoubleEndedIterator<Item = usize> + ExactSizeIterator,
    {
        let first = runs.clone().filter_map(|mut run| run.next()).min()?;
        let (table, span) =
            (self.0, first..runs.clone().filter_map(|mut run| run.next_back()).max()? + 1);
        if span.len() > MAX_ROWS_PER_GROUP * runs.clone().map(|run| run.len()).sum::<usize>() {
            return None;
        }
        let mut marks = vec![false; span.len()];
        runs.flatten().for_each(|row| marks[row - first] = true);
        let is_first = BooleanBuffer::collect_bool(marks.len(), |at| marks[at]);
        let mut columns = vec![Vec::new(); table.plan.keys.len()];
        for piece in table.pieces(span.clone(), usize::MAX) {
            let own =
                BooleanArray::from(is_first.slice(piece.rows.start - span.start, piece.rows.len()));
            let filter = FilterBuilder::new(&own).optimize().build();
            for (parts, keys) in columns.iter_mut().zip(piece.keys(&table.plan).ok()?) {
                parts.push(agg_core::decode(filter.filter(&keys).ok()?).ok()?);
            }
        }
        columns
            .iter()
            .map(|parts| concat(&parts.iter().map(AsRef::as_ref).collect::<Vec<_>>()).ok())
            .collect()
    }
}
