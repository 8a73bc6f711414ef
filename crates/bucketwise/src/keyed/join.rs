use std::{num::NonZeroUsize, str::FromStr, sync::Arc};

use agg_core::needs_fewer_rows;
use arrow_array::{ArrayRef, RecordBatch, UInt32Array, UInt64Array};
use arrow_schema::{Schema, SchemaRef};
use arrow_select::{filter::filter_record_batch, take::take_arrays};
use hash_grouper::{JoinKind, JoinTable, Options};

use super::{
    PIECE_ROWS,
    frame::{Frame, tidy},
    gather::Gatherer,
    map_pieces,
};
use crate::{
    Error,
    columns::{Column, Extension},
    threads::Threads,
};

/// Which rows a join keeps. Parses from `inner`, `left`, `semi` and `anti`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum How {
    /// Every pair of a left and a right row with the same key.
    #[default]
    Inner,
    /// Those pairs, and each left row without a match, with nulls on the right.
    Left,
    /// The left rows that have a match.
    Semi,
    /// The left rows that have none.
    Anti,
}

impl FromStr for How {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "inner" => Ok(Self::Inner),
            "left" => Ok(Self::Left),
            "semi" => Ok(Self::Semi),
            "anti" => Ok(Self::Anti),
            _ => Err(Error::Parse {
                what: "kind of join",
                text: text.to_owned(),
                hint: "use inner, left, semi or anti",
            }),
        }
    }
}

/// A request to join two tables on equal keys. A key with a null in it matches nothing.
///
/// The result keeps the left table's order, and within one left row the right table's. It has the
/// left columns, then for inner and left joins the right ones that are not keys, with `_right`
/// after a name that the left has too.
#[derive(Debug, Clone)]
#[must_use]
pub struct Join {
    on: Vec<String>,
    how: How,
    max_rows: usize,
    threads: Threads,
}

impl Join {
    /// An inner join on the `columns`, which both tables must have.
    pub fn on(columns: impl IntoIterator<Item: Into<String>>) -> Self {
        let on = columns.into_iter().map(Into::into).collect();
        Self {
            on,
            how: How::Inner,
            max_rows: crate::settings::MAX_ROWS,
            threads: Threads::default(),
        }
    }

    /// Sets which rows are kept.
    pub fn how(self, how: How) -> Self {
        Self { how, ..self }
    }

    /// Sets how many rows the result may have beyond those of both inputs. The default is 100 million.
    pub fn max_rows(self, max_rows: usize) -> Self {
        Self { max_rows, ..self }
    }

    /// Probes on at most `count` threads, instead of the current rayon pool.
    pub fn threads(self, count: NonZeroUsize) -> Self {
        Self { threads: Threads::stated(count), ..self }
    }

    /// Joins `left` with `right`, which is the side that is held in a table. The result is one batch
    /// or more.
    ///
    /// # Errors
    ///
    /// A side has no batch, a key is missing or has no type that holds both sides exactly, two
    /// result columns have one name, or there would be too many rows.
    pub fn run(
        &self,
        left: &[RecordBatch],
        right: &[RecordBatch],
    ) -> Result<Vec<RecordBatch>, Error> {
        if self.on.is_empty() {
            return Err(Error::NoKeys);
        }
        let (left, right) = (Frame::new(left)?, Frame::new(right)?);
        let key = |name: &String| {
            let places = [left.place(name)?, right.place(name)?];
            Extension::shared(
                [left.schema.field(places[LEFT]), right.schema.field(places[RIGHT])].into_iter(),
            )?;
            Ok(Key {
                column: Column::key(name, left.types(name).chain(right.types(name)))?,
                places,
            })
        };
        let keys = self.on.iter().map(key).collect::<Result<Vec<_>, Error>>()?;
        let types: Vec<_> = keys.iter().map(|key| key.column.data_type.clone()).collect();
        let built = right
            .batches
            .iter()
            .map(|batch| columns(&keys, RIGHT, batch))
            .collect::<Result<Vec<_>, _>>()?;
        let table = JoinTable::new(&types, built, Options::default())?;

        let pieces = left.pieces();
        let kind = match self.how {
            How::Inner => JoinKind::Inner,
            How::Left => JoinKind::Left,
            How::Semi | How::Anti => {
                let keep = if self.how == How::Semi { JoinTable::semi } else { JoinTable::anti };
                let filter = |piece| {
                    Ok(filter_record_batch(&piece, &keep(&table, &columns(&keys, LEFT, &piece)?)?)?)
                };
                return Ok(tidy(
                    &left.schema,
                    map_pieces(&self.threads, left.rows(), pieces.collect(), filter)?,
                ));
            }
        };

        let output = Output::new(&left, &right, &keys, kind)?;
        let matched = map_pieces(&self.threads, left.rows(), pieces.collect(), |piece| {
            let matches = table.matches(&columns(&keys, LEFT, &piece)?, kind)?;
            Ok((matches.remaining(), piece, matches))
        })?;
        let rows = matched.iter().map(|(pairs, ..)| *pairs).fold(0, usize::saturating_add);
        if rows.saturating_sub(left.rows() + right.rows()) > self.max_rows {
            return Err(Error::TooManyRows { rows, max_rows: self.max_rows });
        }
        let joined = map_pieces(&self.threads, rows, matched, |(_, piece, mut matches)| {
            let mut batches = Vec::new();
            while let Some(pairs) =
                matches.next_batch(const { NonZeroUsize::new(PIECE_ROWS).unwrap() })
            {
                output.append(&piece, &pairs.left, &pairs.right, &mut batches)?;
            }
            Ok(batches)
        })?;
        Ok(tidy(&output.schema, joined.concat()))
    }
}

const LEFT: usize = 0;
const RIGHT: usize = 1;

struct Key {
    column: Column,
    /// In the left and in the right table.
    places: [usize; 2],
}

fn columns(keys: &[Key], side: usize, batch: &RecordBatch) -> Result<Vec<ArrayRef>, Error> {
    keys.iter().map(|key| key.column.conform(batch.column(key.places[side]))).collect()
}

/// Turns pairs of rows into batches.
struct Output<'a> {
    schema: SchemaRef,
    right: Gatherer<'a>,
    /// The right columns that are kept.
    places: Vec<usize>,
}

impl<'a> Output<'a> {
    fn new(left: &Frame, right: &'a Frame, keys: &[Key], kind: JoinKind) -> Result<Self, Error> {
        let is_kept = |place: &usize| keys.iter().all(|key| key.places[RIGHT] != *place);
        let places: Vec<_> = (0..right.schema.fields().len()).filter(is_kept).collect();
        let mut fields = left.schema.fields().to_vec();
        for field in places.iter().map(|&place| right.schema.field(place)) {
            let suffix = if left.schema.index_of(field.name()).is_ok() { "_right" } else { "" };
            let name = format!("{}{suffix}", field.name());
            if fields.iter().any(|field| *field.name() == name) {
                return Err(Error::DuplicateName(name));
            }
            fields.push(Arc::new(
                field
                    .clone()
                    .with_name(name)
                    .with_nullable(field.is_nullable() || kind == JoinKind::Left),
            ));
        }
        Ok(Self {
            schema: Arc::new(Schema::new(fields)),
            right: Gatherer::new(&right.batches),
            places,
        })
    }

    /// Appends one batch, or several if its strings, dictionary entries or runs are too many for one.
    fn append(
        &self,
        piece: &RecordBatch,
        left: &UInt32Array,
        right: &UInt64Array,
        batches: &mut Vec<RecordBatch>,
    ) -> Result<(), Error> {
        let is_each_once = left.values().iter().copied().eq(0..piece.num_rows() as u32);
        let lefts = if is_each_once {
            Ok(piece.columns().to_vec())
        } else {
            take_arrays(piece.columns(), left, None)
        };
        match lefts.and_then(|lefts| Ok([lefts, self.right.gather(&self.places, right)?].concat()))
        {
            Err(error) if needs_fewer_rows(&error) && left.len() > 1 => {
                let half = left.len() / 2;
                let halves = [(0, half), (half, left.len() - half)];
                halves.into_iter().try_for_each(|(at, len)| {
                    self.append(piece, &left.slice(at, len), &right.slice(at, len), batches)
                })
            }
            arrays => {
                batches.push(RecordBatch::try_new(self.schema.clone(), arrays?)?);
                Ok(())
            }
        }
    }
}
