use std::str::FromStr;

use crate::{Error, Function};

const WMEAN: &str = "wmean(";

/// One aggregate of a request: a function, its column, and the name of its result.
///
/// Parses from `[NAME=]COLUMN:FUNCTION`, where a function may have an argument: `quantile(0.99)`,
/// `wmean(size)`. The name ends at the first `=` and the function starts
/// after the last `:`, so a column's own name may hold either if a name is given.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Agg {
    name: String,
    column: String,
    function: Function,
    weight: Option<String>,
}

impl Agg {
    /// `function` of `column`, named `COLUMN_FUNCTION`.
    pub fn new(column: impl Into<String>, function: Function) -> Self {
        let column = column.into();
        Self { name: format!("{column}_{function}"), column, function, weight: None }
    }

    /// The mean of `column` weighted by the column `weight`, named `COLUMN_wmean(WEIGHT)`.
    pub fn wmean(column: impl Into<String>, weight: impl Into<String>) -> Self {
        let (plain, weight) = (Self::new(column, Function::WMean), weight.into());
        Self { name: format!("{}({weight})", plain.name), weight: Some(weight), ..plain }
    }

    /// As [`new`](Self::new), for a `function` as it is written, with any argument.
    ///
    /// # Errors
    ///
    /// There is no such function, or its argument is missing or out of range.
    pub fn parse(column: impl Into<String>, function: &str) -> Result<Self, Error> {
        let weight = function.strip_circumfix(WMEAN, ')');
        match (weight, function.parse()) {
            (Some(weight), _) => Ok(Self::wmean(column, weight)),
            (None, Ok(Function::WMean)) => Err(Error::Parse {
                what: "function",
                text: function.to_owned(),
                hint: "name the column of weights, as in wmean(size)",
            }),
            (None, parsed) => Ok(Self::new(column, parsed?)),
        }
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

    /// The column of weights, for [`wmean`](Self::wmean).
    pub fn weight(&self) -> Option<&str> {
        self.weight.as_deref()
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
        // The name of the weights may hold a colon too.
        let weighted = text.rfind(&format!(":{WMEAN}")).filter(|_| text.ends_with(')'));
        let colon = weighted.or(text.rfind(':')).ok_or_else(invalid)?;
        let (target, function) = (&text[..colon], &text[colon + 1..]);
        match target.split_once('=') {
            Some(("", _)) => Err(invalid()),
            Some((name, column)) => Ok(Self::parse(column, function)?.named(name)),
            None => Self::parse(target, function),
        }
    }
}
