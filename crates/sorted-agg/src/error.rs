use arrow_schema::{ArrowError, DataType};

/// Why ranges could not be aggregated.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An offset is below the one before it.
    #[error("offset {index} is below the one before it; offsets must never decrease")]
    OffsetsDecrease {
        /// The offset's place among the offsets.
        index: usize,
    },
    /// The ranges reach past the column.
    #[error("the ranges end at row {end}, but the column has {rows} rows")]
    ColumnTooShort {
        /// The last offset.
        end: usize,
        /// The rows in all chunks.
        rows: usize,
    },
    /// A chunk's values are not of the planned type.
    #[error("chunk {chunk} is {found}, but the column is {expected}; cast it first")]
    TypeMismatch {
        /// The chunk's number.
        chunk: usize,
        /// The planned type.
        expected: DataType,
        /// The chunk's type.
        found: DataType,
    },
    /// A chunk's partner has fewer rows than the chunk reaches.
    #[error("the partner of chunk {0} is shorter than the chunk")]
    PartnerTooShort(usize),
    /// A function does not take the type, or a sum overflows. Its groups are the ranges.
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
