use arrow_schema::{ArrowError, DataType};

/// Why groups could not be aggregated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There is not one column, or one set of states, for each plan.
    #[error("there are {found} columns, but {expected} were planned")]
    ColumnCount {
        /// The plans.
        expected: usize,
        /// The columns.
        found: usize,
    },
    /// A column or its partner is not of the planned type.
    #[error("column {column} is {found}, but was planned as {expected}; cast it first")]
    ColumnType {
        /// The column's place.
        column: usize,
        /// The planned type.
        expected: DataType,
        /// Its type.
        found: DataType,
    },
    /// A column or its partner does not have a row for each id.
    #[error("column {column} has {found} rows, but there are {expected} ids")]
    ColumnLength {
        /// The column's place.
        column: usize,
        /// The ids.
        expected: usize,
        /// Its rows.
        found: usize,
    },
    /// States are from another plan, or do not have a group for each id.
    #[error("the states of column {0} are not from its plan, or not one for each id")]
    ForeignStates(usize),
    /// An id is not that of a group.
    #[error("there is no group {id}, only {groups} groups; call resize first")]
    NoSuchGroup {
        /// The id.
        id: u32,
        /// The number of groups.
        groups: usize,
    },
    /// Memory for more groups is refused.
    #[error(transparent)]
    Memory(#[from] bucketwise_pages::Refused),
    /// A function does not take the type, a sum overflows, or Arrow could not build an array.
    #[error(transparent)]
    Aggregate(#[from] agg_core::Error),
}

impl From<ArrowError> for Error {
    fn from(error: ArrowError) -> Self {
        Self::Aggregate(error.into())
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        match error {
            Error::Aggregate(cause) => cause.into(),
            other => Self::ExternalError(Box::new(other)),
        }
    }
}
