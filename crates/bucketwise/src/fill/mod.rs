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
    output::{BATCH_GROUPS, even_batches, in_fitting_batches},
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
    known: Vec<(usize, Vec<u64>)>,
    windows: Windows,
    /// The windows of the round that have not been given.
    numbers: Range<u64>,
    /// The first real row that has not been given.
    next_row: usize,
    /// The keys that are being filled, in the order of their first rows in the input.
    active: Vec<u32>,
    /// By key, by real row and by output, for this round.
    slots: Vec<Slot>,
    successors: Vec<u32>,
    columns: Vec<Column>,
}

/// Real rows, in the order of the result.
#[derive(Debug, Default)]
struct Held {
    /// Only their outputs.
    batches: Vec<RecordBatch>,
    numbers: Vec<u64>,
    labels: Vec<i64>,
    keys: Vec<u32>,
}

/// One key in one window, and the key's real rows around it. Their count stands for none. If the
/// slot is itself a real row, that is `before`.
#[derive(Debug, Clone, Copy)]
#[repr(align(16))]
struct Slot {
    before: u32,
    after: u32,
    key: u32,
    is_real: bool,
}

/// Rows of the result.
#[derive(Debug, Clone, Copy)]
struct Rows<'a> {
    slots: &'a [Slot],
    numbers: &'a [u64],
    labels: &'a [i64],
}

impl Filler {
    pub(crate) fn new(plan: Arc<Plan>, windows: Windows) -> Self {
        let outputs = fill_of(&plan).outputs.iter().enumerate();
        let ahead = outputs.filter(|(_, output)| matches!(output.way, Way::Next | Way::Linear));
        Self {
            known: ahead.map(|(number, _)| (number, Vec::new())).collect(),
            plan,
            held: Held::default(),
            fresh: 0,
            windows,
            numbers: 0..0,
            next_row: 0,
            active: Vec::new(),
            slots: Vec::new(),
            successors: Vec::new(),
            columns: Vec::new(),
        }
    }

    /// Adds finished real rows between rounds, with their windows' numbers and labels, and their keys.
    pub(crate) fn add(
        &mut self,
        batches: Vec<RecordBatch>,
        numbers: &[u64],
        labels: &[i64],
        keys: &[u32],
        key_count: usize,
    ) -> Result<(), Error> {
        Error::check_groups(2 * (self.held.keys.len() + keys.len()))?;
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
        Ok(())
    }

    /// Whether enough rows are fresh to pay for a round, which passes over all rows and keys.
    pub(crate) fn has_enough(&self, census: &Census) -> bool {
        2 * self.fresh > self.held.keys.len() + census.key_count()
    }

    pub(crate) fn is_in_a_round(&self) -> bool {
        !self.numbers.is_empty()
    }

    /// Begins a round if any window can be given. Those before the number `certain` have all their
    /// real rows.
    pub(crate) fn begin_round(&mut self, census: &Census, certain: u64) -> Result<bool, Error> {
        let (number, until) = (self.numbers.start, self.horizon(census, certain));
        if until <= number {
            return Ok(false);
        }
        if census.is_from_the_start && number == 0 {
            self.active = census.tenures().map(|(key, _)| key).collect();
            self.active.sort_by_key(|&key| census.first_row(key));
        }
        self.active.retain(|&key| census.filled_until(key) > number);
        if self.active.is_empty()
            && self.held.numbers.get(self.next_row).is_none_or(|&own| own >= until)
        {
            return Ok(false);
        }
        self.numbers.end = until;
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
        let (mut slots, mut numbers) =
            (Vec::with_capacity(2 * BATCH_GROUPS), Vec::with_capacity(2 * BATCH_GROUPS));
        while self.is_in_a_round() && slots.len() < BATCH_GROUPS {
            match self.held.numbers.get(self.next_row).copied().unwrap_or(u64::MAX) {
                next if next == self.numbers.start => {
                    self.list_window(census, &mut slots, &mut numbers)
                }
                next => self.list_gap(next.min(self.numbers.end), &mut slots, &mut numbers),
            }
        }
        let (labels, mut batches) = (self.windows.labels(&numbers)?, Vec::new());
        let batch = |own: Range<usize>| {
            self.batch(
                Rows {
                    slots: &slots[own.clone()],
                    numbers: &numbers[own.clone()],
                    labels: &labels[own],
                },
                grid,
                keys,
            )
        };
        even_batches(slots.len())
            .try_for_each(|rows| in_fitting_batches(rows, &batch, &mut batches))?;
        Ok(batches)
    }

    /// The number of the first window that is not certain, or that follows the last.
    fn horizon(&self, census: &Census, certain: u64) -> u64 {
        let ends = || census.tenures().map(|(key, _)| census.filled_until(key));
        // Until the input ends, any key may come back, and a new one may have to be filled from the start.
        let spanned = match census.is_closed {
            true => ends().max(),
            false if census.is_from_the_start && !self.plan.keys.is_empty() => None,
            false => ends().min(),
        };
        let (spanned, limit) = (spanned.unwrap_or(0), fill_of(&self.plan).limit);
        let waiting =
            || census.tenures().filter(|(_, tenure)| !census.is_closed || tenure.end > certain);
        let known = self.known.iter().flat_map(|(_, known)| {
            waiting().map(|(key, _)| known.get(key as usize).map_or(0, |own| *own))
        });
        let ahead = known.min().map_or(certain, |known| {
            limit.map_or(known, |limit| known.max(certain.saturating_sub(limit)))
        });
        spanned.min(certain).min(ahead)
    }

    /// Keeps the rows that have not been given, and those that active keys may yet draw on.
    fn drop_spent_rows(&mut self) -> Result<(), Error> {
        let mut is_kept = vec![false; self.next_row];
        for slot in self.active.iter().filter_map(|&key| self.slots.get(key as usize)) {
            let sources =
                self.columns.iter().filter_map(|column| column.earlier.get(slot.before as usize));
            let sources = sources.chain([&slot.before]).map(|&row| row as usize);
            sources.filter(|&row| row < self.next_row).for_each(|row| is_kept[row] = true);
        }
        self.next_row = is_kept.iter().filter(|is_kept| **is_kept).count();
        self.held.retain(is_kept)
    }

    fn link(&mut self, key_count: usize) {
        let (keys, none) = (&self.held.keys, self.held.keys.len() as u32);
        self.slots.clear();
        self.slots.extend((0..key_count as u32).map(|key| Slot {
            before: none,
            after: none,
            key,
            is_real: false,
        }));
        (0..self.next_row).for_each(|row| self.slots[keys[row] as usize].before = row as u32);
        self.successors.resize(keys.len(), none);
        for row in (self.next_row..keys.len()).rev() {
            self.successors[row] =
                std::mem::replace(&mut self.slots[keys[row] as usize].after, row as u32);
        }
    }

    /// Lists the rows of the next window, which has real ones.
    #[inline(always)]
    fn list_window(&mut self, census: &Census, slots: &mut Vec<Slot>, numbers: &mut Vec<u64>) {
        let (held, number, first_real, known) =
            (&self.held, self.numbers.start, self.next_row, self.active.len());
        let mut is_any_done = false;
        while held.numbers.get(self.next_row) == Some(&number) {
            let slot = &mut self.slots[held.keys[self.next_row] as usize];
            if slot.before as usize == held.keys.len() && !census.is_from_the_start {
                self.active.push(slot.key);
            }
            *slot = Slot {
                before: self.next_row as u32,
                after: self.successors[self.next_row],
                ..*slot
            };
            slots.push(Slot { is_real: true, ..*slot });
            is_any_done |= census.filled_until(slot.key) == number + 1;
            self.next_row += 1;
        }
        if self.active.len() > known {
            self.active.sort_by_key(|&key| census.first_row(key));
        }
        if self.active.len() > self.next_row - first_real {
            let all = self.active.iter().map(|&key| self.slots[key as usize]);
            let is_real =
                |slot: &Slot| (first_real..self.next_row).contains(&(slot.before as usize));
            let (mut end, room) = (slots.len(), slots.len() + self.active.len());
            slots.resize(room, slots[end - 1]);
            for slot in all {
                slots[end] = slot;
                end += usize::from(!is_real(&slot));
            }
            slots.truncate(end);
        }
        if is_any_done && census.is_closed {
            self.active.retain(|&key| census.filled_until(key) > number + 1);
        }
        numbers.resize(slots.len(), number);
        self.numbers.start += 1;
    }

    /// Lists some of the windows before the number `until`, which have no real rows.
    #[inline(always)]
    fn list_gap(&mut self, until: u64, slots: &mut Vec<Slot>, numbers: &mut Vec<u64>) {
        let room = (BATCH_GROUPS - slots.len()) as u64;
        let all = self.numbers.start..until;
        self.numbers.start = match self.active[..] {
            [] => until,
            [key] => {
                let end = until.min(all.start.saturating_add(room));
                numbers.extend(all.start..end);
                slots.resize(numbers.len(), self.slots[key as usize]);
                end
            }
            _ => {
                slots.extend(self.active.iter().map(|&key| self.slots[key as usize]));
                numbers.resize(slots.len(), all.start);
                all.start + 1
            }
        };
    }

    fn batch(&self, rows: Rows, grid: &Grid, keys: &KeyIds) -> Result<RecordBatch, Error> {
        let (fill, mut columns) =
            (fill_of(&self.plan), vec![grid.label_array(rows.labels.to_vec())]);
        if !self.plan.keys.is_empty() {
            columns
                .extend(keys.arrays(&rows.slots.iter().map(|slot| slot.key).collect::<Vec<_>>())?);
        }
        for (column, output) in self.columns.iter().zip(&fill.outputs) {
            columns.push(column.array(&output.way, rows, &self.held, fill.limit)?);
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
