//! Puts the empty windows between the real rows of a result.
//!
//! It works in *rounds*. Each begins by dropping the real rows that nothing draws on any more and
//! linking the others by key, and then walks the windows for as far as their values are certain.

mod column;
mod request;

use std::{ops::Range, sync::Arc};

use agg_core::compacted;
use arrow_array::{Array, BooleanArray, RecordBatch};
use arrow_select::{concat::concat_batches, filter::filter_record_batch};
use bucket_index::{Grid, Windows};

pub use request::Fill;
pub(crate) use request::{FillPlan, Fills};

use self::{column::Column, request::Way};
use crate::{
    Error,
    output::{BATCH_GROUPS, batch_ranges, in_fitting_batches},
    plan::Plan,
    windows::{KeyIds, census::Census},
};

#[derive(Debug)]
pub(crate) struct Filler {
    plan: Arc<Plan>,
    held: Held,
    /// The real rows that came since the last round began.
    fresh: usize,
    /// By key: the number after its last window in which an output that looks ahead has a value,
    /// for each such output.
    known: Vec<(usize, Vec<i128>)>,
    /// On the first window that has not been given. The round ends before the number `until`.
    cursor: Windows,
    until: i128,
    /// The first real row that has not been given.
    next_row: usize,
    /// The keys that are being filled, in the order of their first rows in the input.
    active: Vec<u32>,
    /// By key, by real row and by output, for this round.
    places: Vec<Place>,
    successors: Vec<usize>,
    columns: Vec<Column>,
}

/// Real rows, in the order of the result.
#[derive(Debug, Default)]
struct Held {
    /// Only their outputs.
    batches: Vec<RecordBatch>,
    numbers: Vec<i128>,
    labels: Vec<i64>,
    keys: Vec<u32>,
}

/// A key's real rows around the cursor. The count of the rows stands for none.
#[derive(Debug, Clone, Copy)]
struct Place {
    before: usize,
    after: usize,
}

/// A row of the result. A real one is its own `before`.
#[derive(Debug, Clone, Copy)]
struct Slot {
    number: i128,
    label: i64,
    before: usize,
    after: usize,
    key: u32,
    is_real: bool,
}

impl Filler {
    pub(crate) fn new(plan: Arc<Plan>, cursor: Windows) -> Self {
        let outputs = fill_of(&plan).outputs.iter().enumerate();
        let ahead = outputs.filter(|(_, output)| matches!(output.way, Way::Next | Way::Linear));
        Self {
            known: ahead.map(|(number, _)| (number, Vec::new())).collect(),
            plan,
            held: Held::default(),
            fresh: 0,
            cursor,
            until: 0,
            next_row: 0,
            active: Vec::new(),
            places: Vec::new(),
            successors: Vec::new(),
            columns: Vec::new(),
        }
    }

    /// Adds finished real rows between rounds, with their windows' numbers and labels, and their keys.
    pub(crate) fn add(
        &mut self,
        batches: Vec<RecordBatch>,
        numbers: impl Iterator<Item = i128>,
        labels: &[i64],
        keys: &[u32],
        key_count: usize,
    ) {
        let (mut first, held) = (self.held.keys.len(), &mut self.held);
        held.numbers.extend(numbers);
        held.labels.extend(labels);
        held.keys.extend(keys);
        self.fresh += keys.len();
        for batch in batches {
            let outputs: Vec<_> = (1 + self.plan.keys.len()..batch.num_columns()).collect();
            let batch = batch.project(&outputs).expect("they are its columns");
            for (output, known) in &mut self.known {
                known.resize(key_count, 0);
                let nulls = batch.column(*output).logical_nulls();
                for row in (0..batch.num_rows())
                    .filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)))
                {
                    known[held.keys[first + row] as usize] = held.numbers[first + row] + 1;
                }
            }
            first += batch.num_rows();
            held.batches.push(batch);
        }
    }

    /// Whether enough rows are fresh to pay for a round, which passes over all rows and keys.
    pub(crate) fn has_enough(&self, census: &Census) -> bool {
        2 * self.fresh > self.held.keys.len() + census.key_count()
    }

    pub(crate) fn is_in_a_round(&self) -> bool {
        self.cursor.get().number < self.until
    }

    /// Begins a round if any window can be given. Those before the number `certain` have all their
    /// real rows, and without it all have.
    pub(crate) fn begin_round(
        &mut self,
        census: &Census,
        certain: Option<i128>,
    ) -> Result<bool, Error> {
        let (number, until) = (self.cursor.get().number, self.horizon(census, certain));
        if until <= number {
            return Ok(false);
        }
        if census.is_from_the_start && number == 0 {
            self.active = census.spans().map(|(key, _)| key).collect();
            self.active.sort_by_key(|&key| census.span(key).first_row);
        }
        self.active.retain(|&key| census.filled_until(key) > number);
        if self.active.is_empty()
            && self.held.numbers.get(self.next_row).is_none_or(|&own| own >= until)
        {
            return Ok(false);
        }
        self.until = until;
        self.drop_spent_rows()?;
        self.link(census.key_count());
        let outputs = fill_of(&self.plan).outputs.iter().enumerate();
        let columns = outputs
            .map(|(number, output)| Column::new(output, number, &self.held, census.key_count()));
        self.columns = columns.collect::<Result<_, _>>()?;
        self.fresh = 0;
        Ok(true)
    }

    /// The next rows of the round.
    pub(crate) fn batches(
        &mut self,
        grid: &Grid,
        census: &Census,
        keys: &KeyIds,
    ) -> Result<Vec<RecordBatch>, Error> {
        let (mut slots, mut batches) = (Vec::new(), Vec::new());
        while self.is_in_a_round() && slots.len() < BATCH_GROUPS {
            self.visit(census, &mut slots)?;
        }
        let batch = |rows: Range<usize>| self.batch(&slots[rows], grid, keys);
        batch_ranges(slots.len())
            .try_for_each(|rows| in_fitting_batches(rows, &batch, &mut batches))?;
        Ok(batches)
    }

    /// The number of the first window that is not certain, or that follows the last.
    fn horizon(&self, census: &Census, certain: Option<i128>) -> i128 {
        let ends = || census.spans().map(|(key, _)| census.filled_until(key));
        // Until the input ends, any key may come back, and a new one may have to be filled from the start.
        let spanned = match census.is_closed {
            true => ends().max(),
            false if census.is_from_the_start && !self.plan.keys.is_empty() => None,
            false => ends().min(),
        };
        let (spanned, limit) = (spanned.unwrap_or(0), fill_of(&self.plan).limit);
        let Some(certain) = certain else { return spanned };
        let waiting = || census.spans().filter(|(_, span)| !census.is_closed || span.end > certain);
        let known = self.known.iter().flat_map(|(_, known)| {
            waiting().map(|(key, _)| known.get(key as usize).map_or(0, |own| *own))
        });
        let ahead = known
            .min()
            .map_or(certain, |known| limit.map_or(known, |limit| known.max(certain - limit)));
        spanned.min(certain).min(ahead)
    }

    /// Keeps the rows that have not been given, and those that active keys may yet draw on.
    fn drop_spent_rows(&mut self) -> Result<(), Error> {
        let mut is_kept = vec![false; self.next_row];
        for before in
            self.active.iter().filter_map(|&key| Some(self.places.get(key as usize)?.before))
        {
            let sources =
                self.columns.iter().filter_map(|column| column.earlier.get(before).copied());
            sources
                .chain([before])
                .filter(|&row| row < self.next_row)
                .for_each(|row| is_kept[row] = true);
        }
        self.next_row = is_kept.iter().filter(|is_kept| **is_kept).count();
        self.held.retain(is_kept)
    }

    fn link(&mut self, key_count: usize) {
        let (keys, none) = (&self.held.keys, self.held.keys.len());
        self.places.clear();
        self.places.resize(key_count, Place { before: none, after: none });
        (0..self.next_row).for_each(|row| self.places[keys[row] as usize].before = row);
        self.successors.resize(none, none);
        for row in (self.next_row..none).rev() {
            self.successors[row] =
                std::mem::replace(&mut self.places[keys[row] as usize].after, row);
        }
    }

    /// Lists the rows of the cursor's window and moves on, or skips the windows that no key spans.
    #[inline(always)]
    fn visit(&mut self, census: &Census, slots: &mut Vec<Slot>) -> Result<(), Error> {
        let (held, number) = (&self.held, self.cursor.get().number);
        let upcoming = held.numbers.get(self.next_row).copied().unwrap_or(i128::MAX);
        if self.active.is_empty() && upcoming > number {
            match held.keys.get(self.next_row).filter(|_| upcoming < self.until) {
                Some(&key) => self.cursor.seek(census.span(key).time),
                None => self.until = number,
            }
            return Ok(());
        }
        let (label, first_real, known) = (self.cursor.label()?, self.next_row, self.active.len());
        while held.numbers.get(self.next_row) == Some(&number) {
            let (row, key) = (self.next_row, held.keys[self.next_row]);
            let place = &mut self.places[key as usize];
            if place.before == held.keys.len() && !census.is_from_the_start {
                self.active.push(key);
            }
            *place = Place { before: row, after: self.successors[row] };
            slots.push(Slot { number, label, before: row, after: place.after, key, is_real: true });
            self.next_row += 1;
        }
        if self.active.len() > known {
            self.active.sort_by_key(|&key| census.span(key).first_row);
        }
        let mut is_any_done = false;
        for &key in &self.active {
            let Place { before, after } = self.places[key as usize];
            if !(first_real..self.next_row).contains(&before) {
                slots.push(Slot { number, label, before, after, key, is_real: false });
            } else {
                is_any_done |= census.filled_until(key) == number + 1;
            }
        }
        if is_any_done && census.is_closed {
            self.active.retain(|&key| census.filled_until(key) > number + 1);
        }
        self.cursor.step();
        Ok(())
    }

    fn batch(&self, slots: &[Slot], grid: &Grid, keys: &KeyIds) -> Result<RecordBatch, Error> {
        let fill = fill_of(&self.plan);
        let mut columns = vec![grid.label_array(slots.iter().map(|slot| slot.label).collect())];
        if !self.plan.keys.is_empty() {
            columns.extend(keys.arrays(&slots.iter().map(|slot| slot.key).collect::<Vec<_>>())?);
        }
        for (column, output) in self.columns.iter().zip(&fill.outputs) {
            columns.push(column.array(&output.way, slots, &self.held, fill.limit)?);
        }
        Ok(RecordBatch::try_new(fill.schema.clone(), columns)?)
    }
}

fn fill_of(plan: &Plan) -> &FillPlan {
    plan.fill.as_ref().expect("only a plan with fills has a filler")
}

impl Held {
    /// Drops those of the leading rows that are not kept.
    fn retain(&mut self, mut is_kept: Vec<bool>) -> Result<(), Error> {
        fn retain<T>(items: &mut Vec<T>, is_kept: &[bool]) {
            let mut is_kept = is_kept.iter();
            items.retain(|_| is_kept.next() == Some(&true));
        }
        let leading = is_kept.len();
        is_kept.resize(self.keys.len(), true);
        retain(&mut self.numbers, &is_kept);
        retain(&mut self.labels, &is_kept);
        retain(&mut self.keys, &is_kept);
        let (mut old, mut start) = (Vec::new(), 0);
        while let Some(batch) = self.batches.get(old.len()).filter(|_| start < leading) {
            let own = BooleanArray::from(is_kept[start..][..batch.num_rows()].to_vec());
            start += batch.num_rows();
            old.push(filter_record_batch(batch, &own)?);
        }
        // Each key may keep a row of another batch, so they are joined if they fit one.
        let (filtered, joined) =
            (old.len(), old.first().map(|first| concat_batches(first.schema_ref(), &old)));
        let compact = |batch: RecordBatch| {
            RecordBatch::try_new(
                batch.schema(),
                batch.columns().iter().cloned().map(compacted).collect(),
            )
        };
        let kept =
            joined.and_then(Result::ok).map_or(old, |all| vec![all]).into_iter().map(compact);
        self.batches.splice(..filtered, kept.collect::<Result<Vec<_>, _>>()?);
        Ok(())
    }
}
