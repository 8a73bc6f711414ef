//! The three stages, one call each. Every stage's output is the next one's input.

use std::sync::Arc;

use fearless_simd::dispatch;

use crate::{
    Error, GroupId, Grouper, Keys, Scratch, id::ABSENT, select::Test, spec::Spec, table::Table,
};

/// A batch after [`Grouper::early_filter`].
#[derive(Debug)]
pub struct Filtered<'a>(Stage<'a>);

/// A batch after [`Grouper::find`].
#[derive(Debug)]
pub struct Found<'a>(Stage<'a>);

#[derive(Debug)]
struct Stage<'a> {
    spec: Arc<Spec>,
    keys: Keys<'a>,
    scratch: &'a mut Scratch,
}

impl Stage<'_> {
    fn rows(&mut self, test: Test) -> &[u32] {
        let mut selection = std::mem::take(&mut self.scratch.selection);
        selection.select(self.spec.options.simd, self.scratch.ids(self.spec.options.simd), test);
        self.scratch.selection = selection;
        let (positions, rows) = (self.scratch.selection.get(), &mut self.scratch.rows);
        let Some(selected) = self.keys.selection else { return positions };
        rows.clear();
        rows.extend(positions.iter().map(|&at| selected[at as usize]));
        rows
    }

    fn filter(&mut self, table: &Table) -> Result<(), Error> {
        self.scratch.filtered_in = (table.numbering(), table.len());
        self.scratch.filter(&self.spec, table, &self.keys, &self.keys.taken())
    }

    fn check(&self, grouper: &Grouper, ids: usize) -> Result<(), Error> {
        self.spec.check_same(&grouper.spec)?;
        self.keys.check_buffer("ids", ids)
    }

    fn write_ids<I: GroupId>(&mut self, ids: &mut [I]) {
        let found = self.scratch.ids(self.spec.options.simd);
        dispatch!(self.spec.options.simd, _ => self.keys.taken().write_ids(found, ids));
    }
}

impl Filtered<'_> {
    /// The rows whose key may have a group: all that do, and at most 5% of the others.
    pub fn passed(&mut self) -> &[u32] {
        self.0.rows(Test::IsNot(ABSENT))
    }

    /// The rows whose key certainly has none.
    pub fn rejected(&mut self) -> &[u32] {
        self.0.rows(Test::Is(ABSENT))
    }
}

impl Found<'_> {
    /// The rows whose key has a group.
    pub fn present(&mut self) -> &[u32] {
        self.0.rows(Test::IsNot(ABSENT))
    }

    /// The rows whose key has none.
    pub fn absent(&mut self) -> &[u32] {
        self.0.rows(Test::Is(ABSENT))
    }
}

impl Grouper {
    /// The first stage: rules out, without reading any stored key, the rows that cannot have a group.
    ///
    /// # Errors
    ///
    /// The columns do not match in number, type or length.
    pub fn early_filter<'a>(
        &self,
        keys: impl Into<Keys<'a>>,
        scratch: &'a mut Scratch,
    ) -> Result<Filtered<'a>, Error> {
        let keys = keys.into();
        self.spec.check(&keys)?;
        let mut stage = Stage { spec: self.spec.clone(), keys, scratch };
        stage.filter(&self.table)?;
        Ok(Filtered(stage))
    }

    /// The second stage: compares the keys that passed, and writes each row's id to `ids`, or
    /// [`GroupId::ABSENT`]. If the grouper has changed since the first stage, that is redone.
    ///
    /// # Errors
    ///
    /// `ids` is not one per row, or `filtered` is from a grouper of other keys.
    pub fn find<'a, I: GroupId>(
        &self,
        filtered: Filtered<'a>,
        ids: &mut [I],
    ) -> Result<Found<'a>, Error> {
        let Filtered(mut stage) = filtered;
        stage.check(self, ids.len())?;
        let is_same = stage.scratch.filtered_in == (self.table.numbering(), self.len());
        if !is_same || !(self.is_empty() || self.table.is_current(&stage.scratch.probe)) {
            stage.filter(&self.table)?;
        }
        stage.scratch.find(&self.table, self.spec.context());
        stage.write_ids(ids);
        Ok(Found(stage))
    }

    /// The third stage, and the only one that writes: gives the absent rows groups, and completes
    /// `ids`. Their keys may repeat one another, and may have been inserted since the second stage.
    ///
    /// # Errors
    ///
    /// As [`find`](Self::find), or there would be too many groups, or memory is refused.
    pub fn map_new_keys<I: GroupId>(&mut self, found: Found, ids: &mut [I]) -> Result<(), Error> {
        let Found(mut stage) = found;
        stage.check(self, ids.len())?;
        let is_stale = stage.scratch.filtered_in.0 != self.table.numbering();
        if is_stale {
            stage.filter(&self.table)?;
            stage.scratch.find(&self.table, self.spec.context());
        }
        let inserted = self.atomically(|grouper| {
            stage.scratch.insert(&mut grouper.table, grouper.spec.context())
        })?;
        if is_stale || inserted > 0 {
            stage.write_ids(ids);
        }
        Ok(())
    }
}
