//! Takes a whole batch through the stages, a cache-sized piece at a time.

use arrow_array::{ArrayRef, cast::AsArray};

use crate::{
    Error, Grouper, Keys, Scratch, id::ABSENT, keys::Rows, lanes::room, memo::Memo, select::Test,
};

impl Grouper {
    /// Runs `change`, and if it fails takes back the groups that it made.
    pub(crate) fn atomically<T>(
        &mut self,
        change: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let before = self.len();
        change(self).inspect_err(|_| {
            self.memo = None;
            self.table.truncate(self.spec.context(), before);
        })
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
                self.spec.encode(keys, &rows, scratch)?;
                scratch.filter(&self.table, self.spec.context());
                scratch.find(&self.table, self.spec.context());
                report(&rows, scratch.ids());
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
            Scratch::lend(|scratch| match only_dictionary(keys) {
                Some(values) => {
                    let mut memo = Memo::of(grouper.memo.take(), values);
                    let mut ids = std::mem::take(&mut scratch.recalled);
                    for rows in pieces {
                        grouper.add_by_entry(
                            keys,
                            &rows,
                            &mut memo,
                            room(&mut ids, rows.len()),
                            scratch,
                        )?;
                        report(&rows, &ids[..rows.len()]);
                    }
                    (grouper.memo, scratch.recalled) = (Some(memo), ids);
                    Ok(())
                }
                None => pieces.try_for_each(|rows| {
                    grouper.spec.encode(keys, &rows, scratch)?;
                    report(&rows, grouper.add_lanes(scratch)?);
                    Ok(())
                }),
            })
        })
    }

    /// The three stages, on the keys in `scratch`.
    pub(crate) fn add_lanes<'s>(&mut self, scratch: &'s mut Scratch) -> Result<&'s [u32], Error> {
        let context = self.spec.context();
        scratch.filter(&self.table, context);
        scratch.find(&self.table, context);
        scratch.insert(&mut self.table, context)?;
        Ok(scratch.ids())
    }

    /// Takes through the stages only the rows whose dictionary entry is new.
    fn add_by_entry(
        &mut self,
        keys: &Keys,
        rows: &Rows,
        memo: &mut Memo,
        ids: &mut [u32],
        scratch: &mut Scratch,
    ) -> Result<(), Error> {
        memo.recall(&*keys.columns[0], rows, ids);
        let mut selection = std::mem::take(&mut scratch.selection);
        let unknown = selection.select(self.spec.options.simd, ids, Test::Is(ABSENT));
        if !unknown.is_empty() {
            let Scratch { rows: list, lanes, workspace, .. } = scratch;
            list.clear();
            list.extend(unknown.iter().map(|&at| rows.row(at as usize) as u32));
            self.spec.codec.encode(
                keys,
                &Rows::List(list),
                &self.spec.options,
                lanes,
                workspace,
            )?;
            for (&at, &id) in unknown.iter().zip(self.add_lanes(scratch)?) {
                ids[at as usize] = id;
                memo.learn(at as usize, id);
            }
        }
        scratch.selection = selection;
        Ok(())
    }
}

/// The dictionary's values, if the keys are one dictionary column that is worth a memo.
fn only_dictionary<'a>(keys: &Keys<'a>) -> Option<&'a ArrayRef> {
    /// A new memo must not cost much more than the batch.
    const ENTRIES_PER_ROW: usize = 64;
    let [column] = keys.columns else { return None };
    let most = keys.taken().len().saturating_mul(ENTRIES_PER_ROW).min(u32::MAX as usize);
    Some(column.as_any_dictionary_opt()?.values()).filter(|values| values.len() < most)
}
