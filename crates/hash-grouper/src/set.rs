//! Membership: `is_in` and `index_in`.

use std::str::FromStr;

use arrow_array::{ArrayRef, BooleanArray, UInt64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;

use crate::{Error, FrozenGrouper, Grouper, Options, id::ABSENT};

/// What membership makes of nulls. A key of several columns is null if any of them is.
///
/// Parses from `match`, `skip`, `emit_null` and `sql`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum NullPolicy {
    /// Null is a value like any other.
    #[default]
    Match,
    /// A null key is in no set.
    Skip,
    /// The answer for a null key is null.
    EmitNull,
    /// SQL's three-valued `IN`, for one column. The answer is null for a null key, and for a key
    /// that is not found in a set that holds a null. Nothing is in an empty set, not even null.
    Sql,
}

impl FromStr for NullPolicy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text {
            "match" => Ok(Self::Match),
            "skip" => Ok(Self::Skip),
            "emit_null" => Ok(Self::EmitNull),
            "sql" => Ok(Self::Sql),
            _ => Err(Error::UnknownPolicy(text.to_owned())),
        }
    }
}

/// A set of keys that is built once, and can then be asked from any number of threads.
#[derive(Debug)]
pub struct KeySet {
    keys: FrozenGrouper,
    /// Each key's first row among the candidates.
    first_rows: Vec<u64>,
    has_null: bool,
}

impl KeySet {
    /// The set of the `candidates`, which are batches of key columns.
    ///
    /// # Errors
    ///
    /// As [`Grouper::with_options`] and [`Grouper::consume`].
    pub fn new(
        key_types: &[DataType],
        candidates: impl IntoIterator<Item: AsRef<[ArrayRef]>>,
        options: Options,
    ) -> Result<Self, Error> {
        let mut keys = Grouper::with_options(key_types, options)?;
        let (mut first_rows, mut rows, mut has_null) = (Vec::new(), 0, false);
        for columns in candidates {
            let columns = columns.as_ref();
            first_rows.extend(
                keys.populate_new_rows(columns)?.into_iter().map(|row| rows + u64::from(row)),
            );
            rows += columns.first().map_or(0, |column| column.len() as u64);
            has_null |= null_keys(columns).is_some();
        }
        first_rows.shrink_to_fit();
        Ok(Self { keys: keys.freeze(), first_rows, has_null })
    }

    /// The distinct keys.
    pub fn keys(&self) -> &FrozenGrouper {
        &self.keys
    }

    /// The bytes that it takes, itself included. Lookups may add some, as [`FrozenGrouper`] says.
    pub fn memory_usage(&self) -> usize {
        size_of::<Self>() - size_of::<Grouper>()
            + self.keys.memory_usage()
            + size_of_val(&*self.first_rows)
    }

    /// Whether each row of `columns` is in the set.
    ///
    /// # Errors
    ///
    /// The columns do not match the set's, or there are several under [`NullPolicy::Sql`].
    pub fn is_in(&self, columns: &[ArrayRef], nulls: NullPolicy) -> Result<BooleanArray, Error> {
        is_in(&self.keys, self.has_null, columns, nulls)
    }

    /// Each row's first place among the candidates, or null if it has none. A null key has one
    /// only under [`NullPolicy::Match`].
    ///
    /// # Errors
    ///
    /// The columns do not match the set's.
    pub fn index_in(&self, columns: &[ArrayRef], nulls: NullPolicy) -> Result<UInt64Array, Error> {
        let mut ids = vec![ABSENT; columns.first().map_or(0, |column| column.len())];
        self.keys.lookup(columns, &mut ids)?;
        let found =
            NullBuffer::new(BooleanBuffer::collect_bool(ids.len(), |row| ids[row] != ABSENT));
        let matchable = if nulls == NullPolicy::Match { None } else { null_keys(columns) };
        let last = self.first_rows.len().saturating_sub(1);
        let rows =
            ids.iter().map(|&id| self.first_rows.get(last.min(id as usize)).copied().unwrap_or(0));
        Ok(UInt64Array::new(rows.collect(), NullBuffer::union(Some(&found), matchable.as_ref())))
    }
}

/// Membership among `keys`, of which some are null if `has_null`.
pub(crate) fn is_in(
    keys: &Grouper,
    has_null: bool,
    columns: &[ArrayRef],
    policy: NullPolicy,
) -> Result<BooleanArray, Error> {
    if policy == NullPolicy::Sql && columns.len() != 1 {
        return Err(Error::CompoundThreeValued(columns.len()));
    }
    let found = keys.contains(columns)?;
    let nulls = if policy == NullPolicy::Match { None } else { null_keys(columns) };
    let found = nulls.as_ref().map_or(found.clone(), |nulls| &found & nulls.inner());
    let unknown = match policy {
        NullPolicy::Match | NullPolicy::Skip => None,
        NullPolicy::Sql if keys.is_empty() => None,
        NullPolicy::Sql if has_null => Some(NullBuffer::new(found.clone())),
        NullPolicy::Sql | NullPolicy::EmitNull => nulls,
    };
    Ok(BooleanArray::new(found, unknown))
}

/// The rows in which any of equally long `columns` is null, if there are such rows.
pub(crate) fn null_keys(columns: &[ArrayRef]) -> Option<NullBuffer> {
    let nulls = columns
        .iter()
        .filter_map(|column| column.logical_nulls())
        .filter(|nulls| nulls.null_count() > 0);
    nulls.reduce(|a, b| NullBuffer::new(a.inner() & b.inner()))
}
