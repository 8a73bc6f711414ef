//! CSV and TSV with a header row, parsed a block of records to a task.
//!
//! Types and spellings are guessed from the first rows. A later value that does not fit is a
//! [`Misfit`], after which a file's types can be settled from all its rows.

mod arrays;
mod blocks;
mod column;
mod dialect;
mod header;
mod kind;
mod last_day;
mod looks;
mod misfit;
mod numbers;
mod options;
mod records;
mod spelling;
#[cfg(test)]
mod tests;
mod times;

use std::{collections::HashSet, sync::Arc};

use anyhow::{Result, bail};
use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{Field, Schema, SchemaRef};
use bucketwise::Function;

use self::{
    blocks::Block,
    column::{Column, Readings, Role},
    dialect::Dialect,
    header::Header,
    kind::Kind,
    looks::Timely,
    numbers::Decimal,
    records::Records,
    spelling::Spelling,
};
pub(crate) use self::{misfit::Misfit, options::Options};
use super::{
    Needs, Selection,
    pipeline::{self, Tasks},
    source::Source,
};
use crate::failure::WrongCall;

#[derive(Clone)]
pub(super) struct Layout {
    dialect: Dialect,
    header: Header,
    columns: Vec<Column>,
    /// For a time column that turns out to be written as numbers.
    counted_times: Readings,
    is_settled: bool,
}

impl Layout {
    pub(super) fn read(source: &Source, options: &Options, needs: &Needs) -> Result<Self> {
        let mut layout = Self {
            dialect: Dialect::sniff(source, options, needs)?,
            header: Header::default(),
            columns: Vec::new(),
            counted_times: Readings::new(&Spelling::of_counted_times(options)),
            is_settled: false,
        };
        source.peek(|bytes| {
            let mut blocks = layout.dialect.blocks(bytes, source);
            layout.header = Header::find(&mut blocks, needs)?;
            let [values, keys, none] =
                [&Spelling::of_values(options)[..], &Spelling::OF_KEYS, &[]].map(Readings::new);
            let column = |name: &String| {
                let (role, readings) = match options.stated_type(name) {
                    Some(Kind::Text) => (Role::Stated(Kind::Text), &none),
                    Some(kind) => (Role::Stated(kind), &values),
                    None if needs.tells_apart(name) => (Role::Key, &keys),
                    None if needs.picks_from(name) => (Role::Picked, &values),
                    None => (Role::Value, &values),
                };
                Column::new(name.clone(), role, readings.clone())
            };
            layout.columns = layout.header.names.iter().map(column).collect();
            let block = blocks.next().transpose()?;
            let records =
                block.as_ref().map(|block| Records::new(block, &layout.header)).transpose()?;
            records.iter().for_each(|records| layout.observe(records));
            layout.decide();
            if let Some((place, records)) = layout.turn_to_counted_times(needs).zip(records) {
                layout.columns[place].observe(records.column(place));
                layout.decide();
            }
            Ok(())
        })?;
        Ok(layout)
    }

    pub(super) fn schema(&self) -> SchemaRef {
        schema(self.columns.iter())
    }

    /// Has `layouts` heed one another's decimal commas. Gives each key one type in all, since a cell
    /// such as `NA` reads differently by type. Files of other formats have the columns `texts` as text.
    pub(super) fn reconcile(mut layouts: Vec<&mut Self>, texts: &HashSet<String>, needs: &Needs) {
        let has_commas = layouts.iter().flat_map(|layout| &layout.columns).any(|column| {
            column.proven_decimal() == Some(Decimal::Comma) && needs.reads(&column.name)
        });
        layouts.iter_mut().for_each(|layout| layout.decide_beside(has_commas));
        let mut widest: Vec<Column> = Vec::new();
        for key in layouts
            .iter()
            .flat_map(|layout| &layout.columns)
            .filter(|column| matches!(column.role, Role::Key | Role::Picked))
        {
            match widest.iter_mut().find(|known| known.name == key.name) {
                Some(known) => known.agree_with(key),
                None => widest.push(key.clone()),
            }
        }
        for column in layouts.iter_mut().flat_map(|layout| &mut layout.columns) {
            widest.iter().for_each(|known| column.agree_with(known));
            if texts.contains(&column.name) {
                column.agree_with_text();
            }
        }
    }

    pub(super) fn is_settled(&self) -> bool {
        self.is_settled
    }

    /// Whether the time column is to be found, and can only be one that has been empty so far.
    pub(super) fn awaits_times(&self, needs: &Needs) -> bool {
        let kinds = || self.columns.iter().map(|column| column.kind);
        needs.seeks_times()
            && !self.is_settled
            && kinds().any(|kind| kind == Kind::Missing)
            && !kinds().any(Kind::is_time)
    }

    /// Takes the types of the columns that matter to `needs` from every row.
    pub(super) fn settle(&mut self, source: &Source, needs: &Needs) -> Result<()> {
        let mut blocks = self.dialect.blocks(source.reader(None)?, source);
        self.header.skip(&mut blocks)?;
        self.is_settled = true;
        // Any column may settle the decimal mark of another.
        let is_unclear = self.columns.iter().any(|own| needs.reads(&own.name) && own.is_in_doubt());
        for block in blocks {
            let block = block?;
            self.dialect.observe(&block.bytes, source);
            let records = Records::new(&block, &self.header)?;
            for (place, column) in self.columns.iter_mut().enumerate() {
                let may_be_times = column.kind.is_time()
                    || column.kind == Kind::Missing
                    || column.is_spoilt_times();
                if is_unclear
                    || needs.reads(&column.name)
                    || column.role == Role::CountedTime
                    || (needs.seeks_times() && may_be_times)
                {
                    column.observe(records.column(place));
                }
            }
        }
        self.decide();
        // The first rows may have had no times at all.
        self.turn_to_counted_times(needs).map_or(Ok(()), |_| self.settle(source, needs))
    }

    /// Fails at the value that keeps a column from being the times or numbers that are needed.
    pub(super) fn check(&self, needs: &Needs) -> Result<()> {
        use Function::*;
        let has_times = self.columns.iter().any(|column| column.kind.is_time());
        for column in &self.columns {
            // Were a spoilt time column passed over, another might be taken in its place.
            let may_be_meant = column.is_spoilt_times() || (!has_times && column.resembles_dates());
            let is_on = needs.on.as_ref() == Some(&column.name) || column.role == Role::CountedTime;
            if is_on || (needs.seeks_times() && may_be_meant) {
                column.require_times()?;
            }
            if matches!(column.role, Role::Stated(_)) && needs.reads(&column.name) {
                column.require_numbers()?;
            }
            for agg in &needs.aggs {
                match agg.function() {
                    _ if agg.weight() == Some(&column.name) => column.require_numbers()?,
                    _ if agg.column() != column.name => {}
                    Count | Size | First | Last | NUnique => {}
                    Min | Max | ArgMin | ArgMax => column.require_clear_order()?,
                    _ => column.require_numbers()?,
                }
            }
        }
        if needs.seeks_times() { self.require_no_rival(needs) } else { Ok(()) }
    }

    pub(super) fn tasks(&self, source: &Source, selection: Selection) -> Result<Tasks> {
        let mut blocks = self.dialect.blocks(source.reader(Some(selection.progress))?, source);
        self.header.skip(&mut blocks)?;
        let schema = schema(selection.columns.iter().map(|&place| &self.columns[place]));
        let shared = Arc::new((self.clone(), selection.columns, schema));
        Ok(Box::new(blocks.map(move |block| {
            let shared = shared.clone();
            pipeline::once(move || shared.0.parse(&block?, &shared.1, shared.2.clone()))
        })))
    }

    /// Fails if a column that is not read as times is more likely meant than those that are.
    fn require_no_rival(&self, needs: &Needs) -> Result<()> {
        let may_be_times = |column: &&Column| {
            column.kind.is_time()
                || (!needs.reads(&column.name) && column.starts_like_times(&self.counted_times))
        };
        // Between names that are as timely, a column of times wins.
        let rank = |column: &&Column| (Timely::of(&column.name), column.kind.is_time());
        let found = self.columns.iter().find(|column| column.kind.is_time());
        if let Some((found, rival)) =
            found.zip(self.columns.iter().filter(may_be_times).max_by_key(rank))
            && !rival.kind.is_time()
        {
            let (found, rival) = (&found.name, &rival.name);
            bail!(WrongCall(format!(
                "the times may be {rival:?} or {found:?}; name them with --on"
            )));
        }
        Ok(())
    }

    fn observe(&mut self, records: &Records) {
        for (place, column) in self.columns.iter_mut().enumerate() {
            column.observe(records.column(place));
        }
    }

    /// Goes by this file alone.
    fn decide(&mut self) {
        self.decide_beside(false);
    }

    /// A column with only numbers such as `1.234` goes by the other columns. Those may be versions
    /// or lists, so they make it thousands only where the delimiter's usual mark says so too.
    /// Failing those, it is in doubt if another file `has_commas` as decimal marks.
    fn decide_beside(&mut self, has_commas: bool) {
        use Decimal::{Comma, Point};
        let is_proven =
            |decimal| self.columns.iter().any(|column| column.proven_decimal() == Some(decimal));
        let proven = [Point, Comma].map(is_proven);
        for column in &mut self.columns {
            column.decide(match (proven, self.dialect.delimiter) {
                ([false, false], _) if has_commas => &[],
                ([true, false], b',') => &[Spelling::PlainNumber, Spelling::Number(Point)],
                ([false, true], b';') => &[Spelling::Number(Comma)],
                ([false, true], b',') | ([false, false] | [true, true], b';') => &[],
                ([false, true], _) if column.may_be(Spelling::PlainNumber) => &[],
                ([false, true], _) => &[Spelling::Number(Comma)],
                _ => &[Spelling::PlainNumber],
            });
        }
    }

    /// Starts afresh on the column that must be the times, if it has numbers. Gives its place.
    fn turn_to_counted_times(&mut self, needs: &Needs) -> Option<usize> {
        let has_times =
            self.columns.iter().any(|column| column.kind.is_time() || column.is_spoilt_times());
        let is_meant = |column: &Column| match &needs.on {
            Some(on) => *on == column.name,
            None => !has_times && Timely::of(&column.name) > Timely::Not,
        };
        let is_numbers = |column: &Column| {
            matches!(column.role, Role::Value | Role::Picked)
                && matches!(column.kind, Kind::Integer | Kind::Float)
        };
        let mut places = (0..self.columns.len())
            .filter(|&place| is_meant(&self.columns[place]) && is_numbers(&self.columns[place]));
        let place = places.next().filter(|_| needs.counts_time && places.next().is_none())?;
        let name = self.columns[place].name.clone();
        self.columns[place] = Column::new(name, Role::CountedTime, self.counted_times.clone());
        Some(place)
    }

    fn parse(&self, block: &Block, places: &[usize], schema: SchemaRef) -> Result<RecordBatch> {
        let records = Records::new(block, &self.header)?;
        let array = |&place: &usize| {
            arrays::parse(&self.columns[place], records.column(place), self.header.is_padded)
        };
        let options = RecordBatchOptions::new().with_row_count(Some(records.len()));
        Ok(RecordBatch::try_new_with_options(
            schema,
            places.iter().map(array).collect::<Result<_>>()?,
            &options,
        )?)
    }
}

fn schema<'a>(columns: impl Iterator<Item = &'a Column>) -> SchemaRef {
    let fields = columns.map(|column| Field::new(&column.name, column.kind.data_type(), true));
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}
