//! `n_unique`: a table of (group, value) pairs, and how many of them each group has.

use std::{
    mem,
    sync::{Arc, OnceLock},
};

use agg_core::{Nan, absent_rows, decode};
use arrow_array::{Array, ArrayRef, Int64Array, LargeListArray, UInt64Array, cast::AsArray};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef};
use hash_grouper::{Grouper, Groupings, Keys};

use crate::{
    Error,
    plan::{Key, Plan, Stage},
};

// These are set by `cargo xtask bench survey n_unique`.

/// Recent values are forgotten before they outgrow the cache.
const RECENT_VALUES: usize = 4096;
/// A value that comes again in its group is rare at one in this many rows.
const RARE_REPEATS: usize = 8;
/// The hashes that [`colliding_rows`] tells apart. Their table fits the first-level cache.
const SIEVE_SLOTS: usize = 8192;

#[derive(Debug)]
pub(crate) struct Uniques {
    /// Its groups are numbered as if none had ever been discarded.
    pairs: Grouper,
    discarded: u64,
    /// The group of each pair.
    owners: Vec<u32>,
    counts: Vec<i64>,
    /// The pairs of each group, once they have been asked for.
    by_group: OnceLock<Groupings>,
    /// Recent values of groups that came whole, and the last such group that had each.
    recent: Grouper,
    last_owners: Vec<u64>,
    /// Whether such groups lately had so many values twice that [`colliding_rows`] would spare few.
    repeats_often: bool,
    nan: Nan,
}

impl Uniques {
    /// One for each column whose values `plan` counts.
    pub(crate) fn all(plan: &Plan) -> Result<Vec<Self>, Error> {
        let one = |key: &Key| {
            Ok(Self {
                pairs: plan.grouper([DataType::UInt64, key.data_type.clone()].into_iter())?,
                discarded: 0,
                owners: Vec::new(),
                counts: Vec::new(),
                by_group: OnceLock::new(),
                recent: plan.grouper([key.data_type.clone()].into_iter())?,
                last_owners: Vec::new(),
                repeats_often: false,
                nan: plan.settings.options.nan,
            })
        };
        plan.uniques.iter().map(one).collect()
    }

    /// The item of the lists that `key`'s values are stored in.
    pub(crate) fn item(data_type: &DataType) -> FieldRef {
        Field::new_list_field(data_type.clone(), true).into()
    }

    pub(crate) fn resize(&mut self, groups: usize) {
        self.by_group.take();
        self.counts.resize(groups, 0);
    }

    /// Adds each of `values` to the group with its id, which must exist.
    pub(crate) fn update(&mut self, values: ArrayRef, ids: &[u32]) -> Result<(), Error> {
        self.by_group.take();
        let (values, nulls) = self.with_absent_rows(values)?;
        let present: Option<Vec<_>> = nulls.map(|nulls| nulls.inner().set_indices_u32().collect());
        let groups =
            UInt64Array::from_iter_values(ids.iter().map(|&id| self.discarded + u64::from(id)));
        let columns = [Arc::new(groups), values];
        let keys = present.iter().fold(Keys::new(&columns), |keys, rows| keys.select(rows));
        for id in self.pairs.populate_new_rows(keys)?.into_iter().map(|row| ids[row as usize]) {
            self.owners.push(id);
            self.counts[id as usize] += 1;
        }
        Ok(())
    }

    /// As [`update`](Self::update), where `ids` never decrease, from call to call either, and only
    /// counts will be read. Groups that lie wholly among these rows then need no pairs.
    pub(crate) fn update_in_order(&mut self, values: ArrayRef, ids: &[u32]) -> Result<(), Error> {
        let (Some(&first), Some(&last)) = (ids.first(), ids.last()) else { return Ok(()) };
        let start = ids.partition_point(|&id| id == first);
        let end = ids.partition_point(|&id| id < last).max(start);
        self.forget_pairs(first as usize)?;
        self.count_whole(values.slice(start, end - start), &ids[start..end])?;
        self.update(values.slice(0, start), &ids[..start])?;
        self.update(values.slice(end, ids.len() - end), &ids[end..])
    }

    /// As [`update`](Self::update), for a stored list of values for each id.
    pub(crate) fn merge(&mut self, lists: &dyn Array, ids: &[u32]) -> Result<(), Error> {
        let lists = lists.as_list::<i64>();
        let owners = ids
            .iter()
            .zip(lists.offsets().lengths())
            .flat_map(|(&id, len)| std::iter::repeat_n(id, len));
        let owners: Vec<_> = owners.collect();
        self.update(lists.values().slice(lists.offsets()[0] as usize, owners.len()), &owners)
    }

    /// For each of `ids`, the number of its values, or as a state the values themselves.
    pub(crate) fn read(&self, ids: &[u32], stage: Stage) -> Result<ArrayRef, Error> {
        let counts = ids.iter().map(|&id| self.counts[id as usize]);
        if stage == Stage::Finished {
            return Ok(Arc::new(Int64Array::from_iter_values(counts)));
        }
        // A stream asks for no groups at every batch, which must not sort the open bucket's pairs.
        let by_group = || {
            self.by_group.get_or_init(|| {
                Groupings::new(&self.owners, self.counts.len()).expect("every owner is a group")
            })
        };
        let pairs =
            ids.iter().flat_map(|&id| by_group().rows_of(id as usize)).map(|&pair| pair as u32);
        let values = self.pairs.uniques_of(&pairs.collect::<Vec<_>>())?.remove(1);
        let offsets = OffsetBuffer::from_lengths(counts.map(|count| count as usize));
        Ok(Arc::new(LargeListArray::try_new(
            Self::item(values.data_type()),
            offsets,
            values,
            None,
        )?))
    }

    /// Drops the first `groups` groups, whose rows must all have come before those of the others.
    pub(crate) fn discard(&mut self, groups: usize) -> Result<(), Error> {
        if groups > 0 {
            self.forget_pairs(groups)?;
            self.counts.drain(..groups);
            self.owners.iter_mut().for_each(|owner| *owner -= groups as u32);
            self.discarded += groups as u64;
            self.by_group.take();
        }
        Ok(())
    }

    /// Keeps only the counts of the first `groups` groups.
    fn forget_pairs(&mut self, groups: usize) -> Result<(), Error> {
        let pairs = self.owners.partition_point(|&owner| (owner as usize) < groups);
        self.owners.drain(..pairs);
        Ok(self.pairs.discard_first(pairs)?)
    }

    /// Counts the `values` of groups that have no others, and whose rows are adjacent.
    fn count_whole(&mut self, values: ArrayRef, ids: &[u32]) -> Result<(), Error> {
        if self.recent.len() > RECENT_VALUES {
            self.recent.reset();
            self.last_owners.clear();
        }
        let (values, nulls) = self.with_absent_rows(values)?;
        let (values, all_rows) = ([values], BooleanBuffer::new_set(ids.len()));
        let present = nulls.map_or(all_rows, NullBuffer::into_inner);
        let mut row = 0;
        for run in ids.chunk_by(u32::eq) {
            let count = present.inner().count_set_bits_offset(present.offset() + row, run.len());
            (self.counts[run[0] as usize], row) = (count as i64, row + run.len());
        }
        let doubted = if self.repeats_often {
            present
        } else {
            let mut hashes = vec![0; ids.len()];
            self.recent.hash(&values, 0, &mut hashes)?;
            &colliding_rows(&hashes, ids) & &present
        };
        let rows: Vec<_> = doubted.set_indices_u32().collect();
        let (keys, mut value_ids) = (Keys::new(&values), vec![0_u32; ids.len()]);
        let keys = if rows.len() < ids.len() { keys.select(&rows) } else { keys };
        self.recent.consume(keys, &mut value_ids)?;
        self.last_owners.resize(self.recent.len(), u64::MAX);
        let mut repeats = 0;
        for run in rows.chunk_by(|&a, &b| ids[a as usize] == ids[b as usize]) {
            let id = ids[run[0] as usize];
            let owner = self.discarded + u64::from(id);
            let is_repeat = |&&row: &&u32| {
                mem::replace(&mut self.last_owners[value_ids[row as usize] as usize], owner)
                    == owner
            };
            let count = run.iter().filter(is_repeat).count();
            self.counts[id as usize] -= count as i64;
            repeats += count;
        }
        self.repeats_often = repeats * RARE_REPEATS > ids.len();
        Ok(())
    }

    fn with_absent_rows(&self, values: ArrayRef) -> Result<(ArrayRef, Option<NullBuffer>), Error> {
        let values = if self.nan == Nan::Skip { decode(values)? } else { values };
        let nulls = absent_rows(&values, self.nan);
        Ok((values, nulls))
    }
}

/// The rows whose hash is like that of another row with their id. The others hold a value that
/// their group has only once, and need no table to say so.
fn colliding_rows(hashes: &[u64], ids: &[u32]) -> BooleanBuffer {
    // Every slot starts at the first row, so the whole first group is marked.
    let mut latest_rows = vec![0; SIEVE_SLOTS.min(ids.len().next_power_of_two())];
    let (mask, mut marks) = (latest_rows.len() - 1, BooleanBufferBuilder::new(ids.len()));
    marks.append_n(ids.len(), false);
    for (row, (&hash, id)) in hashes.iter().zip(ids).enumerate() {
        let earlier = mem::replace(&mut latest_rows[hash as usize & mask], row as u32) as usize;
        if ids[earlier] == *id {
            marks.set_bit(earlier, true);
            marks.set_bit(row, true);
        }
    }
    marks.finish()
}

/// The counts that stored `lists` finish as.
pub(crate) fn lengths(lists: &dyn Array) -> ArrayRef {
    let lengths = lists.as_list::<i64>().offsets().lengths();
    Arc::new(Int64Array::from_iter_values(lengths.map(|len| len as i64)))
}
