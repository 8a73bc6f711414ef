use arrow_schema::{ArrowError, DataType};

use crate::{Function, Suggestion};

/// Why an aggregate could not be planned or finished.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text names no function, or no setting of an option.
    #[error("unknown {what} {name:?}; {suggestion}")]
    Unknown {
        /// What the name should have been, such as "function".
        what: &'static str,
        /// The name.
        name: String,
        /// The names that exist.
        suggestion: Suggestion,
    },
    /// The function is not defined for the column's type.
    #[error("{function} takes {takes}, not {data_type}")]
    UnsupportedType {
        /// The function.
        function: Function,
        /// The types that it takes.
        takes: &'static str,
        /// The column's type.
        data_type: DataType,
    },
    /// A column has two types that no single type covers.
    #[error("{0} and {1} have no common type; cast one of them")]
    NoCommonType(DataType, DataType),
    /// A finished sum is outside its type.
    #[error("the sum of group {group} does not fit {data_type}; cast the column to a wider type")]
    Overflow {
        /// The group, among those being finished.
        group: usize,
        /// The sum's type.
        data_type: DataType,
    },
    /// Arrow could not build an array.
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
