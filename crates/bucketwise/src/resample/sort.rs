//! Puts an unsorted table in time order, for [`Order::Any`](super::Order::Any).

use arrow_array::{ArrayRef, new_null_array};
use arrow_schema::ArrowError;
use arrow_select::interleave::interleave;

use super::{engine::Engine, table::Table, worker::Finished};
use crate::{Error, columns::Column};

/// The rows that are gathered at a time, so that the table is never copied whole.
const GATHERED_ROWS: usize = 64 * 1024;

#[derive(Clone, Copy)]
struct Row {
    time: i64,
    part: usize,
    offset: usize,
}

/// Gives `engine` the rows of `table`, in time order.
pub(super) fn consume_sorted(engine: &mut Engine, table: &Table) -> Result<(), Error> {
    let rows = rows_in_order(table, engine)?;
    if let (Some(first), Some(last)) = (rows.first(), rows.last()) {
        engine.anchor(first.time..=last.time);
    }
    let plan = &table.plan;
    let times = Source::new(table, &plan.time, |part| Some(&table.parts()[part].times))?;
    let values = plan.values.iter().enumerate().map(|(number, column)| {
        Source::new(table, column, |part| table.parts()[part].values[number].as_ref())
    });
    let values = values.collect::<Result<Vec<_>, _>>()?;

    let mut pending: Vec<_> = rows.chunks(GATHERED_ROWS).rev().collect();
    while let Some(rows) = pending.pop() {
        match values.iter().map(|source| source.gather(rows).map(Some)).collect() {
            // Long strings need smaller pieces.
            Err(ArrowError::OffsetOverflowError(_)) if rows.len() > 1 => {
                pending.extend(rows.chunks(rows.len().div_ceil(2)).rev());
            }
            gathered => {
                let mut piece = Table::new(plan.clone());
                piece.push_conformed(times.gather(rows)?, gathered?);
                engine.consume(&piece).map_err(|error| match error {
                    Error::Time { cause, .. } => table.time_error(
                        0,
                        cause.map_row(|at| table.row_of(rows[at].part, rows[at].offset)),
                    ),
                    other => other,
                })?;
                engine.emit(Finished::AllButTheLast)?;
            }
        }
    }
    Ok(())
}

fn rows_in_order(table: &Table, engine: &Engine) -> Result<Vec<Row>, Error> {
    let range = engine.grid().range();
    let mut rows = Vec::with_capacity(table.rows());
    for (part, times) in table.times(0..table.rows())?.chunks().enumerate() {
        let all = times.iter().enumerate().map(|(offset, &time)| Row { time, part, offset });
        rows.extend(all.filter(|row| range.contains(&row.time)));
    }
    // A stable sort keeps `first` and `last` defined among equal times, and merges the runs that
    // are already in order, such as files or keys.
    rows.sort_by_key(|row| row.time);
    Ok(rows)
}

/// One column's array in every part, all of one plain type.
struct Source {
    /// A single null where the part lacks the column.
    arrays: Vec<ArrayRef>,
}

impl Source {
    fn new<'a>(
        table: &Table,
        column: &Column,
        array: impl Fn(usize) -> Option<&'a ArrayRef>,
    ) -> Result<Self, Error> {
        let null = new_null_array(&column.data_type, 1);
        let arrays = (0..table.parts().len())
            .map(|part| array(part).map_or_else(|| Ok(null.clone()), |array| column.cast(array)));
        Ok(Self { arrays: arrays.collect::<Result<_, _>>()? })
    }

    fn gather(&self, rows: &[Row]) -> Result<ArrayRef, ArrowError> {
        let arrays: Vec<_> = self.arrays.iter().map(AsRef::as_ref).collect();
        let lasts: Vec<_> = arrays.iter().map(|array| array.len() - 1).collect();
        let indices: Vec<_> =
            rows.iter().map(|row| (row.part, row.offset.min(lasts[row.part]))).collect();
        interleave(&arrays, &indices)
    }
}
