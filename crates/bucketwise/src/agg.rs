use std::str::FromStr;

use crate::{Error, Function};

/// One aggregate of a request: a function, its column, and the name of its result.
///
/// Parses from `[NAME=]COLUMN:FUNCTION`. The name ends at the first `=` and the function starts
/// after the last `:`, so a column's own name may hold either if a name is given.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agg {
    name: String,
    column: String,
    function: Function,
}

impl Agg {
    /// `function` of `column`, named `COLUMN_FUNCTION`.
    pub fn new(column: impl Into<String>, function: Function) -> Self {
        let column = column.into();
        Self { name: format!("{column}_{function}"), column, function }
    }

    /// Renames the result. [`Function::Ohlc`] gives `NAME_open` to `NAME_close`.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The name of the result.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The column that is aggregated.
    pub fn column(&self) -> &str {
        &self.column
    }

    /// The function.
    pub fn function(&self) -> Function {
        self.function
    }
}

impl FromStr for Agg {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let invalid = || Error::Parse {
            what: "aggregate",
            text: text.to_owned(),
            hint: "write COLUMN:FUNCTION or NAME=COLUMN:FUNCTION, such as high=temp:max",
        };
        let (target, function) = text.rsplit_once(':').ok_or_else(invalid)?;
        match target.split_once('=') {
            Some(("", _)) => Err(invalid()),
            Some((name, column)) => Ok(Self::new(column, function.parse()?).named(name)),
            None => Ok(Self::new(target, function.parse()?)),
        }
    }
}
