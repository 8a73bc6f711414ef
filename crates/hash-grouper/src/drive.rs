//! Takes a whole batch through the stages, a cache-sized piece at a time.

use crate::{Error, Grouper, Keys, Scratch, keys::Rows};

impl Grouper {
    /// Runs `change`, and if it fails takes back the groups that it made.
    pub(crate) fn atomically<T>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let before = self.len();
        change(self).inspect_err(|_| self.table.truncate(self.spec.context(), before))
    }

    /// Takes `keys` through the first two stages, and tells `report` the ids of each piece.
    pub(crate) fn probe(
        &self,
        keys: &Keys,
        report: &mut dyn FnMut(&Rows, &[u32]),
    ) -> Result<(), Error> {
        self.spec.check(keys)?;
        Scratch::lend(|scratch| {
            keys.pieces(self.spec.options.switches().piece_rows).try_for_each(|rows| {
                scratch.filter(&self.spec, &self.table, keys, &rows)?;
                scratch.find(&self.table, self.spec.context());
                report(&rows, scratch.ids(self.spec.options.simd));
                Ok(())
            })
        })
    }

    /// Takes `keys` through all three stages, and tells `report` the ids of each piece.
    pub(crate) fn add(
        &mut self,
        keys: &Keys,
        report: &mut dyn FnMut(&Rows, &[u32]),
    ) -> Result<(), Error> {
        self.spec.check(keys)?;
        let mut pieces = keys.pieces(self.spec.options.switches().piece_rows);
        self.atomically(|grouper| {
            Scratch::lend(|scratch| {
                pieces.try_for_each(|rows| {
                    scratch.filter(&grouper.spec, &grouper.table, keys, &rows)?;
                    report(&rows, grouper.add_filtered(scratch)?);
                    Ok(())
                })
            })
        })
    }

    /// The three stages, on the lanes in `scratch`.
    pub(crate) fn add_lanes<'s>(&mut self, scratch: &'s mut Scratch) -> Result<&'s [u32], Error> {
        scratch.filter_lanes(&self.table, self.spec.context());
        self.add_filtered(scratch)
    }

    fn add_filtered<'s>(&mut self, scratch: &'s mut Scratch) -> Result<&'s [u32], Error> {
        let context = self.spec.context();
        scratch.find(&self.table, context);
        scratch.insert(&mut self.table, context)?;
        Ok(scratch.ids(context.options.simd))
    }
}
