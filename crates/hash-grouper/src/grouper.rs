//! The grouper, and its calls that take a whole batch through the stages.

use std::sync::Arc;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::DataType;
use fearless_simd::dispatch;

use crate::{
    Error, FrozenGrouper, GroupId, Keys, Layout, Options, id::ABSENT, new_rows::NewRows,
    spec::Spec, table::Table,
};

/// Maps keys to ids that are dense and in first-seen order.
///
/// Keys are columns of any Arrow types. Null is one key, apart from every value, and floats
/// compare as [`Floats`](crate::Floats) says. Dictionary and run-end columns go by their values,
/// and may alternate with plain ones.
///
/// A call that fails leaves the groups and their ids as they were. The table keeps the memory and
/// the layout that it grew to on the way, since undoing those would itself take memory.
#[derive(Debug)]
pub struct Grouper {
    pub(crate) spec: Arc<Spec>,
    pub(crate) table: Table,
}

impl Grouper {
    /// An empty grouper for columns of `key_types`. With none, all rows are one group.
    ///
    /// # Errors
    ///
    /// A type is nested more than 64 levels deep.
    pub fn new(key_types: &[DataType]) -> Result<Self, Error> {
        Self::with_options(key_types, Options::default())
    }

    /// As [`new`](Self::new), with `options`.
    pub fn with_options(key_types: &[DataType], options: Options) -> Result<Self, Error> {
        Ok(Self { spec: Spec::new(key_types, options)?, table: Table::new() })
    }

    /// The number of groups.
    pub fn len(&self) -> usize {
        self.table.len()
    }

    /// Whether there are no groups.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How the keys are held at present.
    pub fn layout(&self) -> Layout {
        self.table.layout()
    }

    /// The bytes that it takes, itself included, in constant time.
    ///
    /// Whole-batch calls also use a [`Scratch`](crate::Scratch) for a few thousand rows and up to a million
    /// dictionary entries, which each thread keeps.
    pub fn memory_usage(&self) -> usize {
        size_of::<Self>() + self.spec.bytes + self.table.allocated_bytes()
    }

    /// Writes each row's id to `ids`, making new groups as needed.
    ///
    /// # Errors
    ///
    /// The columns or `ids` do not match in number, type or length, there would be too many groups,
    /// or memory is refused.
    pub fn consume<'a, I: GroupId>(
        &mut self,
        keys: impl Into<Keys<'a>>,
        ids: &mut [I],
    ) -> Result<(), Error> {
        let (keys, level) = (keys.into(), self.spec.options.simd);
        keys.check_buffer("ids", ids.len())?;
        self.add(&keys, &mut |rows, found| dispatch!(level, _ => rows.write_ids(found, ids)))
    }

    /// As [`consume`](Self::consume), without the ids.
    pub fn populate<'a>(&mut self, keys: impl Into<Keys<'a>>) -> Result<(), Error> {
        self.add(&keys.into(), &mut |_, _| {})
    }

    /// As [`populate`](Self::populate), and gives the row that began each new group.
    pub fn populate_new_rows<'a>(&mut self, keys: impl Into<Keys<'a>>) -> Result<Vec<u32>, Error> {
        let mut new = NewRows::of(self);
        self.add(&keys.into(), &mut |rows, found| new.note(rows, found))?;
        Ok(new.rows)
    }

    /// As [`consume`](Self::consume), and gives the row that began each new group.
    pub fn consume_new_rows<'a, I: GroupId>(
        &mut self,
        keys: impl Into<Keys<'a>>,
        ids: &mut [I],
    ) -> Result<Vec<u32>, Error> {
        let (keys, mut new) = (keys.into(), NewRows::of(self));
        keys.check_buffer("ids", ids.len())?;
        self.add(&keys, &mut |rows, found| {
            dispatch!(new.level, _ => rows.write_ids(found, ids));
            new.note(rows, found);
        })?;
        Ok(new.rows)
    }

    /// Writes each row's id to `ids`, or [`GroupId::ABSENT`] if its key has no group.
    ///
    /// # Errors
    ///
    /// The columns or `ids` do not match in number, type or length.
    pub fn lookup<'a, I: GroupId>(
        &self,
        keys: impl Into<Keys<'a>>,
        ids: &mut [I],
    ) -> Result<(), Error> {
        let (keys, level) = (keys.into(), self.spec.options.simd);
        keys.check_buffer("ids", ids.len())?;
        self.probe(&keys, &mut |rows, found| dispatch!(level, _ => rows.write_ids(found, ids)))
    }

    /// Whether each key has a group: one bit for each row taken, in order.
    ///
    /// # Errors
    ///
    /// The columns do not match in number, type or length.
    pub fn contains<'a>(&self, keys: impl Into<Keys<'a>>) -> Result<BooleanBuffer, Error> {
        let (keys, level) = (keys.into(), self.spec.options.simd);
        let mut bits = BooleanBufferBuilder::new(keys.taken().len());
        self.probe(&keys, &mut |_, found| {
            dispatch!(level, _ => {
                for ids in found.chunks(64) {
                    let mut word = 0;
                    for (bit, &id) in ids.iter().enumerate() {
                        word |= u64::from(id != ABSENT) << bit;
                    }
                    bits.append_word(word, ids.len());
                }
            })
        })?;
        Ok(bits.finish())
    }

    /// Makes room for `additional` more groups. Keys that are wider than those seen so far, and
    /// long strings, may still need more.
    ///
    /// # Errors
    ///
    /// There would be too many groups, or memory is refused.
    pub fn reserve(&mut self, additional: usize) -> Result<(), Error> {
        self.table.reserve(self.spec.context(), self.len().saturating_add(additional))
    }

    /// Forgets all groups, and frees their memory.
    pub fn reset(&mut self) {
        self.table = Table::new();
    }

    /// Gives up inserting, so that threads can share it, and absent keys cost less.
    pub fn freeze(mut self) -> FrozenGrouper {
        self.table.freeze(self.spec.context());
        FrozenGrouper(self)
    }
}
