//! Getting keys out of a grouper, and from one grouper into another.

use std::{num::NonZeroUsize, ops::Range, sync::Arc};

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use crate::{Error, Grouper, Scratch, lanes::Lanes, spec::Spec, table::Table};

impl Grouper {
    /// The types that keys come out as: the key types, with plain values for dictionary and
    /// run-end columns.
    pub fn output_types(&self) -> impl ExactSizeIterator<Item = &DataType> {
        self.spec.codec.output_types()
    }

    /// Every group's key, in id order, as one array per key column.
    ///
    /// Floats that are one key come out as 0.0 or as the plain NaN.
    ///
    /// # Errors
    ///
    /// The keys hold more than 2 GiB of strings; use [`drain`](Self::drain).
    pub fn uniques(&self) -> Result<Vec<ArrayRef>, Error> {
        self.uniques_in(0..self.len())
    }

    /// As [`uniques`](Self::uniques), for the ids in `groups`.
    ///
    /// # Errors
    ///
    /// Also if `groups` reaches past the last group.
    pub fn uniques_in(&self, groups: Range<usize>) -> Result<Vec<ArrayRef>, Error> {
        if groups.end > self.len() {
            return Err(Error::OutOfRange {
                what: "group",
                index: groups.end - 1,
                len: self.len(),
            });
        }
        let groups = groups.start.min(groups.end)..groups.end;
        if self.table.fitting(self.spec.context(), groups.clone()) < groups.end {
            return Err(Error::TooLarge);
        }
        decode(&self.spec, &self.table, groups)
    }

    /// As [`uniques`](Self::uniques), for these `ids`, in any order and with any repeats.
    ///
    /// # Errors
    ///
    /// Also if an id has no group.
    pub fn uniques_of(&self, ids: &[u32]) -> Result<Vec<ArrayRef>, Error> {
        self.check_ids(ids)?;
        if !self.table.fits(self.spec.context(), ids) {
            return Err(Error::TooLarge);
        }
        let mut lanes = Lanes::default();
        self.table.unpack_listed(&self.spec.codec.shape, ids, &mut lanes);
        self.spec.codec.decode(&lanes)
    }

    /// Empties the grouper, and gives its keys in batches of at most `batch_rows` rows and 2 GiB.
    pub fn drain(&mut self, batch_rows: NonZeroUsize) -> Drain {
        let mut table = std::mem::replace(&mut self.table, Table::new());
        table.drop_index();
        Drain { spec: self.spec.clone(), table, next: 0, batch_rows: batch_rows.get() }
    }

    /// Removes the first `groups` groups and gives their keys. Every other id drops by that many.
    ///
    /// It costs as much as inserting the remaining keys, and frees the memory of those removed.
    /// Until it returns, the remaining keys are held twice, whatever the limit on bytes.
    ///
    /// # Errors
    ///
    /// As [`uniques_in`](Self::uniques_in), or memory is refused.
    pub fn emit_first(&mut self, groups: usize) -> Result<Vec<ArrayRef>, Error> {
        let emitted = self.uniques_in(0..groups)?;
        self.discard_first(groups).map(|()| emitted)
    }

    /// As [`emit_first`](Self::emit_first), without the keys. If there are fewer groups, all go.
    ///
    /// # Errors
    ///
    /// Memory is refused.
    pub fn discard_first(&mut self, groups: usize) -> Result<(), Error> {
        if groups > 0 {
            let mut rest = Self { spec: self.spec.clone(), table: Table::new() };
            rest.reserve(self.len().saturating_sub(groups))?;
            rest.copy_from(self, groups..self.len(), |_| {})?;
            *self = rest;
        }
        Ok(())
    }

    /// Adds the groups of `other`, and gives the id that each of them has here.
    ///
    /// # Errors
    ///
    /// The key types, float modes or hash modes differ, there would be too many groups, or memory
    /// is refused.
    pub fn merge(&mut self, other: &Self) -> Result<Vec<u32>, Error> {
        self.spec.check_same(&other.spec)?;
        let mut ids = Vec::with_capacity(other.len());
        self.atomically(|grouper| {
            grouper.copy_from(other, 0..other.len(), |found| ids.extend_from_slice(found))
        })?;
        Ok(ids)
    }

    /// As [`merge`](Self::merge), for only the groups of `other` that have these `ids`.
    ///
    /// # Errors
    ///
    /// Also if an id has no group.
    pub fn merge_some(&mut self, other: &Self, ids: &[u32]) -> Result<Vec<u32>, Error> {
        self.spec.check_same(&other.spec)?;
        other.check_ids(ids)?;
        let (mut found, step) =
            (Vec::with_capacity(ids.len()), self.spec.options.switches().piece_rows);
        self.atomically(|grouper| {
            Scratch::lend(|scratch| {
                ids.chunks(step).try_for_each(|ids| {
                    other.table.unpack_listed(&other.spec.codec.shape, ids, &mut scratch.lanes);
                    grouper.add_lanes(scratch).map(|ids| found.extend_from_slice(ids))
                })
            })
        })?;
        Ok(found)
    }

    fn check_ids(&self, ids: &[u32]) -> Result<(), Error> {
        match ids.iter().copied().max().filter(|&id| id as usize >= self.len()) {
            Some(id) => {
                Err(Error::OutOfRange { what: "group", index: id as usize, len: self.len() })
            }
            None => Ok(()),
        }
    }

    fn copy_from(
        &mut self,
        other: &Self,
        groups: Range<usize>,
        mut report: impl FnMut(&[u32]),
    ) -> Result<(), Error> {
        let step = self.spec.options.switches().piece_rows;
        Scratch::lend(|scratch| {
            groups.clone().step_by(step).try_for_each(|first| {
                other.table.unpack(
                    &other.spec.codec.shape,
                    first..groups.end.min(first + step),
                    &mut scratch.lanes,
                );
                report(self.add_lanes(scratch)?);
                Ok(())
            })
        })
    }
}

/// The keys of a [drained](Grouper::drain) grouper, in id order, a batch at a time.
#[derive(Debug)]
pub struct Drain {
    spec: Arc<Spec>,
    table: Table,
    next: usize,
    batch_rows: usize,
}

impl Iterator for Drain {
    type Item = Result<Vec<ArrayRef>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let wanted = self.next..self.table.len().min(self.next.saturating_add(self.batch_rows));
        let mut groups = self.next..self.table.fitting(self.spec.context(), wanted);
        while !groups.is_empty() {
            match decode(&self.spec, &self.table, groups.clone()) {
                // A nested array has limits of its own, such as its run ends, which fewer keys meet.
                Err(_) if groups.len() > 1 => groups.end -= groups.len() / 2,
                outcome => {
                    self.next = groups.end;
                    return Some(outcome);
                }
            }
        }
        None
    }
}

fn decode(spec: &Spec, table: &Table, groups: Range<usize>) -> Result<Vec<ArrayRef>, Error> {
    let mut lanes = Lanes::default();
    table.unpack(&spec.codec.shape, groups, &mut lanes);
    spec.codec.decode(&lanes)
}
