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
    /// A quantile lacks its fraction, or has one out of range.
    #[error("{0:?} needs a number from 0 to 1, as in quantile(0.99)")]
    Quantile(String),
    /// The function needs a partner column, and has none or one of the wrong type.
    #[error("{function} needs a column of {needs}{}", .found.as_ref().map_or(String::new(), |found| format!(", not {found}")))]
    Partner {
        /// The function.
        function: Function,
        /// What the column must hold.
        needs: &'static str,
        /// Its type, if there is one.
        found: Option<DataType>,
    },
    /// Columns are not the stored states of the plan.
    #[error("the states are damaged: {0}")]
    Damaged(String),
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

/// Whether Arrow failed only because one array cannot hold so many strings, dictionary entries or
/// runs, so that the same rows would fit several.
pub fn needs_fewer_rows(error: &ArrowError) -> bool {
    use ArrowError::{DictionaryKeyOverflowError, OffsetOverflowError, RunEndIndexOverflowError};
    matches!(error, OffsetOverflowError(_) | DictionaryKeyOverflowError | RunEndIndexOverflowError)
}
