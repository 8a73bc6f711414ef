use arrow_schema::{ArrowError, DataType};

/// Why a grid could not be built, or times could not be put on it.
///
/// Rows are counted from zero over the whole column.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A time is earlier than the one before it.
    #[error("time goes backwards at row {row}; sort by the time column first")]
    Unsorted {
        /// The earlier time's row.
        row: usize,
    },
    /// A time is null.
    #[error("the time at row {row} is null; drop or fill null times first")]
    NullTime {
        /// The first null row.
        row: usize,
    },
    /// An unsigned time is past `i64::MAX`.
    #[error("the time at row {row} is above the limit of 2^63 - 1")]
    TimeTooLarge {
        /// The first such row.
        row: usize,
    },
    /// The column's type cannot serve as a time.
    #[error("{0} is not a time type; use a timestamp, date, duration or integer")]
    NotATime(DataType),
    /// A chunk's type is not the one that the grid was built for.
    #[error("the times are {found}, but {expected} was expected; cast them first")]
    TypeMismatch {
        /// The type that the grid or column was given.
        expected: DataType,
        /// The chunk's type.
        found: DataType,
    },
    /// Text does not spell the thing it should.
    #[error("{text:?} is not a valid {what}: {hint}")]
    Parse {
        /// What the text should have been, such as "rule".
        what: &'static str,
        /// The text.
        text: String,
        /// What is wrong, or what to write instead.
        hint: String,
    },
    /// A setting does not suit the column or the other settings.
    #[error("the {setting} {problem}")]
    Setting {
        /// The setting, such as "offset".
        setting: &'static str,
        /// The rest of the sentence.
        problem: String,
    },
    /// A row's bucket has a label outside the range of the column's type.
    #[error(
        "the bucket of row {row} has the label {label}, which {data_type} cannot hold; \
         label the other side or use a wider type"
    )]
    LabelOutOfRange {
        /// The bucket's first row.
        row: usize,
        /// The label, in the column's ticks.
        label: i128,
        /// The column's type.
        data_type: DataType,
    },
    /// A window, or a bucket without rows, has a label outside the range of the column's type.
    #[error(
        "a bucket has the label {label}, which {data_type} cannot hold; \
         label the other side or use a wider type"
    )]
    WindowOutOfRange {
        /// The label, in the column's ticks.
        label: i128,
        /// The column's type.
        data_type: DataType,
    },
}

impl Error {
    /// The same error with its row, if it names one, passed through `renumber`.
    ///
    /// For callers that feed a long column piece by piece.
    #[must_use]
    pub fn map_row(mut self, renumber: impl FnOnce(usize) -> usize) -> Self {
        if let Self::Unsorted { row }
        | Self::NullTime { row }
        | Self::TimeTooLarge { row }
        | Self::LabelOutOfRange { row, .. } = &mut self
        {
            *row = renumber(*row);
        }
        self
    }

    pub(crate) fn parse(what: &'static str, text: &str, hint: impl Into<String>) -> Self {
        Self::Parse { what, text: text.to_owned(), hint: hint.into() }
    }

    pub(crate) fn setting(setting: &'static str, problem: impl Into<String>) -> Self {
        Self::Setting { setting, problem: problem.into() }
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        Self::ExternalError(Box::new(error))
    }
}
