//! The error for a cell that its column cannot hold.

/// The most of a value that a message quotes.
const QUOTED_CHARS: usize = 60;

/// A value that is not of its column's type.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {value:?} in column {column:?} is not {expected}")]
pub(crate) struct Misfit {
    pub(super) line: usize,
    pub(super) value: String,
    pub(super) column: String,
    pub(super) expected: &'static str,
    /// Whether it can be read in two ways, of which later rows may rule one out.
    pub(in crate::input) is_doubt: bool,
}

impl Misfit {
    pub(super) fn quote(cell: &[u8]) -> String {
        String::from_utf8_lossy(cell).chars().take(QUOTED_CHARS).collect()
    }
}
