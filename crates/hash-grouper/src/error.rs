use arrow_schema::{ArrowError, DataType};

/// Why keys were refused. A [`Grouper`](crate::Grouper) holds the same groups after any of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The batch has another number of key columns.
    #[error("the grouper has {expected} key columns, but {found} were given")]
    ColumnCount {
        /// The grouper's.
        expected: usize,
        /// The batch's.
        found: usize,
    },
    /// A key column has another type.
    #[error("key column {column} is {found}, but the grouper's is {expected}; cast it first")]
    ColumnType {
        /// The column's place among the keys.
        column: usize,
        /// The grouper's type.
        expected: DataType,
        /// The column's.
        found: DataType,
    },
    /// A key column is longer or shorter than the first.
    #[error("key column {column} has {found} rows, but the first has {expected}")]
    ColumnLength {
        /// The column's place among the keys.
        column: usize,
        /// The first column's rows.
        expected: usize,
        /// This one's.
        found: usize,
    },
    /// The ids or the hashes are not one per row.
    #[error("there are {found} {what} for {rows} rows; give one per row")]
    BufferLength {
        /// `ids` or `hashes`.
        what: &'static str,
        /// The batch's rows.
        rows: usize,
        /// The buffer's length.
        found: usize,
    },
    /// A selection, a range or an id points past the end.
    #[error("{what} {index} is out of range; there are {len}")]
    OutOfRange {
        /// `row` or `group`.
        what: &'static str,
        /// The offending number.
        index: usize,
        /// How many there are.
        len: usize,
    },
    /// One batch has more rows than a `u32` can number.
    #[error("a batch of {0} rows is over the limit of 2^32 - 1; slice it")]
    BatchTooLong(usize),
    /// The batch comes with hashes and the grouper computes its own, or the reverse.
    #[error("hashes must come with every batch under `Hashes::Supplied`, and with none otherwise")]
    HashMode,
    /// There would be more groups than the limit.
    #[error(
        "there would be more than the limit of {limit} groups; emit some, or partition the keys"
    )]
    TooManyGroups {
        /// The limit.
        limit: usize,
    },
    /// A key type is nested too deeply.
    #[error("key column {column} is nested more than the limit of {limit} levels deep")]
    TooDeep {
        /// The column's place among the keys.
        column: usize,
        /// The limit.
        limit: usize,
    },
    /// Memory was refused, by the system or by the grouper's own limit.
    #[error("could not take {bytes} more bytes of memory; emit or spill some groups")]
    OutOfMemory {
        /// The size of the request.
        bytes: usize,
    },
    /// The keys asked for do not fit one array each.
    #[error("these keys hold more than 2 GiB; take them in several batches")]
    TooLarge,
    /// A stage's output, or a grouper to merge, is for other key types or options.
    #[error("the two groupers differ in their key types or options")]
    Incompatible,
    /// Three-valued logic was asked of compound keys.
    #[error("SQL's three-valued membership takes one key column, not {0}")]
    CompoundThreeValued(usize),
    /// Text names no null policy.
    #[error("unknown null policy {0:?}; use match, skip, emit_null or sql")]
    UnknownPolicy(String),
    /// Arrow could not convert a nested key, or build an array.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        match error {
            Error::Arrow(error) => error,
            other => Self::ExternalError(Box::new(other)),
        }
    }
}

impl From<bucketwise_pages::Refused> for Error {
    fn from(refused: bucketwise_pages::Refused) -> Self {
        Self::OutOfMemory { bytes: refused.bytes }
    }
}
