use arrow_schema::{ArrowError, DataType};

use crate::{Function, Suggestion};

/// Why a request was refused, or failed on its data.
///
/// Rows are counted from zero over all batches.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Text does not spell the thing it should.
    #[error("{text:?} is not a valid {what}: {hint}")]
    Parse {
        /// What the text should have been, such as "aggregate".
        what: &'static str,
        /// The text.
        text: String,
        /// What to write instead.
        hint: &'static str,
    },
    /// The request has no aggregates.
    #[error("there is nothing to compute; add an aggregate, such as temp:mean")]
    NoAggregates,
    /// Two result columns would share a name.
    #[error("two result columns are named {0:?}; give each its own name")]
    DuplicateName(String),
    /// There is neither a batch nor a schema.
    #[error("the input has no schema; pass at least one batch, which may be empty")]
    NoSchema,
    /// The input lacks a column.
    #[error("there is no column {name:?}; {suggestion}")]
    MissingColumn {
        /// The name asked for.
        name: String,
        /// The columns that there are.
        suggestion: Suggestion,
    },
    /// The input has two columns of one name.
    #[error("more than one column is named {0:?}; rename one of them")]
    AmbiguousColumn(String),
    /// The time column was not named, and there is not exactly one to choose.
    #[error("{}; say which column to resample on", describe_candidates(.0))]
    NoTimeColumn(Vec<String>),
    /// The time column's zone changes from batch to batch.
    #[error("column {0:?} is in different time zones; set the zone to resample in")]
    MixedZones(String),
    /// Columns of one table differ in length.
    #[error("column {name:?} has {rows} rows, but {other:?} has {other_rows}")]
    UnequalLengths {
        /// The column that differs from the first.
        name: String,
        /// Its rows.
        rows: usize,
        /// The first column.
        other: String,
        /// Its rows.
        other_rows: usize,
    },
    /// A batch's column does not fit the type that the stream was opened with.
    #[error("column {name:?} is {found} here, but {expected} in the schemas given at the start")]
    ChangedType {
        /// The column.
        name: String,
        /// Its planned type.
        expected: DataType,
        /// Its type in the batch.
        found: DataType,
    },
    /// A group's sum is outside its type.
    #[error(
        "the sum of {name:?}{} does not fit {data_type}; cast the column to a wider type",
        describe_group(.bucket, .keys)
    )]
    Overflow {
        /// The column.
        name: String,
        /// The bucket's label as text, in a resample.
        bucket: Option<String>,
        /// The group's keys, as text.
        keys: Vec<String>,
        /// The sum's type.
        data_type: DataType,
    },
    /// The grid does not suit the time column, or the times are unusable or out of order.
    #[error("column {name:?}: {cause}")]
    Time {
        /// The time column.
        name: String,
        /// What is wrong.
        cause: bucket_index::Error,
    },
    /// A function does not take the column's type, or its types have nothing in common.
    #[error("column {name:?}: {cause}")]
    Values {
        /// The column.
        name: String,
        /// What is wrong.
        cause: agg_core::Error,
    },
    /// A column of an extension type was to be computed with.
    #[error(
        "column {name:?} is of the extension type {extension}, and so not plain numbers or times for {what}; convert it first"
    )]
    Extension {
        /// The column.
        name: String,
        /// The type's name.
        extension: String,
        /// What needs them.
        what: &'static str,
    },
    /// A column has extension types that differ, in name or in their parameters.
    #[error(
        "column {name:?} is {extension} in one place, and another kind of extension type in another; convert one of them"
    )]
    MixedExtensions {
        /// The column.
        name: String,
        /// The name of one of the types.
        extension: String,
    },
    /// An extreme was asked of a dictionary that has an order of its own.
    #[error(
        "column {0:?} has ordered categories, and extremes go by value; cast it to its values or to its codes"
    )]
    OrderedCategories(String),
    /// A group-by was asked for a function that goes by time.
    #[error("{0} goes by time, so it is only for a resample")]
    NeedsTimes(Function),
    /// A partition's origin would depend on its own rows.
    #[error(
        "the origin is taken from the data; give all partitions the same anchor, from the extent of their times"
    )]
    OpenOrigin,
    /// A partition's number is too high.
    #[error("partition {number} is past the limit of {limit} partitions")]
    Partition {
        /// The number.
        number: u32,
        /// How many there may be.
        limit: u32,
    },
    /// A batch lacks the metadata of states.
    #[error(
        "these are not states, or their schema has lost its metadata; merge what partial gives"
    )]
    NotStates,
    /// States are in a format that this release does not know.
    #[error(
        "the states have format version {found:?}, and this release reads {known}; upgrade bucketwise"
    )]
    StatesVersion {
        /// Their version.
        found: String,
        /// The latest that is known.
        known: &'static str,
    },
    /// States were made by another request.
    #[error("the states are of another request: `{found}`, not `{expected}`")]
    OtherRequest {
        /// Their request.
        found: String,
        /// This one.
        expected: String,
    },
    /// States were made from columns of different types.
    #[error(
        "some states have {one} and others {other}; give every partial the schemas of all partitions"
    )]
    OtherInput {
        /// A column and its type in some states.
        one: String,
        /// The same in others.
        other: String,
    },
    /// A call that goes by key has no key columns.
    #[error("this needs at least one key column")]
    NoKeys,
    /// A key has 64-bit integers and floats, which no type holds both of exactly.
    #[error(
        "key {name:?} has {integers} and floats, and {floats} cannot hold every integer; cast one side"
    )]
    LossyKey {
        /// The key column.
        name: String,
        /// The integer type.
        integers: DataType,
        /// The type that they would have had to share.
        floats: DataType,
    },
    /// The result would have too many rows beyond those of the input.
    #[error(
        "the result would have {rows} rows, more than the limit of {max_rows} beyond its input; check the keys for duplicates, or raise max_rows"
    )]
    TooManyRows {
        /// The rows of the result.
        rows: usize,
        /// The limit.
        max_rows: usize,
    },
    /// Fills or windows would add too many rows to those of the input.
    #[error(
        "the result would have at least {rows} rows, more than the limit of {max_rows} beyond its input so far; use a wider rule or a narrower range, or raise max_rows"
    )]
    TooManyBuckets {
        /// The rows of the result, for the input so far.
        rows: u128,
        /// The limit.
        max_rows: usize,
    },
    /// There are more windows from the first row to the last than 64 bits can number.
    #[error(
        "the times span more than 2^64 - 2 buckets or windows; use a wider rule or a shorter period"
    )]
    TooManyWindows,
    /// A fill is for an output that there is not.
    #[error("there is no output {name:?} to fill; {suggestion}")]
    MissingOutput {
        /// The name asked for.
        name: String,
        /// The outputs that there are.
        suggestion: Suggestion,
    },
    /// A fill does not suit an output's type.
    #[error("output {name:?} is {data_type}, and cannot be filled with {problem}")]
    Fill {
        /// The output.
        name: String,
        /// Its type.
        data_type: DataType,
        /// The fill, and what to use instead.
        problem: String,
    },
    /// There is a limit for fills, and no fill.
    #[error("fill_limit has no fill to limit; set one, such as previous")]
    LimitWithoutFill,
    /// The keys are nested too deeply, or are too many for a table or for memory.
    #[error(transparent)]
    Keys(#[from] hash_grouper::Error),
    /// The groups' states are too many for memory.
    #[error(transparent)]
    Groups(#[from] grouped_agg::Error),
    /// A rule, zone or time does not parse.
    #[error(transparent)]
    Grid(#[from] bucket_index::Error),
    /// A function or option does not parse, or states are damaged.
    #[error(transparent)]
    Aggregate(#[from] agg_core::Error),
    /// The stream was used again after a failure that it cannot recover from.
    #[error("the stream failed earlier and cannot go on; start a new one")]
    StreamFailed,
    /// The stream was given more after it was closed.
    #[error("the stream is closed, and takes no more input")]
    StreamClosed,
    /// The caller [asked](crate::interruptible) for the work to stop.
    #[error("the work was interrupted")]
    Interrupted,
    /// The stated number of threads could not be started.
    #[error("could not start the threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    /// The reader failed, or Arrow could not build an array.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

impl Error {
    /// Whether unsorted input can cause this error, where [`Order::Any`](crate::Order::Any) might
    /// succeed. Part of a bucket can overflow although the whole does not.
    pub fn may_stem_from_order(&self) -> bool {
        use bucket_index::Error::{LabelOutOfRange, Unsorted};
        matches!(
            self,
            Self::Overflow { .. }
                | Self::Time { cause: Unsorted { .. } | LabelOutOfRange { .. }, .. }
        )
    }

    /// Fails if 32 bits cannot number so many `groups`.
    pub(crate) fn check_groups(groups: usize) -> Result<(), Self> {
        let limit = hash_grouper::MAX_GROUPS;
        if groups > limit {
            Err(hash_grouper::Error::TooManyGroups { limit }.into())
        } else {
            Ok(())
        }
    }

    pub(crate) fn values(name: &str, cause: impl Into<agg_core::Error>) -> Self {
        Self::Values { name: name.to_owned(), cause: cause.into() }
    }
}

fn describe_group(bucket: &Option<String>, keys: &[String]) -> String {
    let bucket = bucket.iter().map(|label| format!(" in the bucket {label}"));
    let keys = (!keys.is_empty()).then(|| format!(" for the key {}", list(keys)));
    bucket.chain(keys).collect()
}

fn list(names: &[String]) -> String {
    names.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(", ")
}

fn describe_candidates(names: &[String]) -> String {
    match names {
        [] => "no column holds timestamps or dates".to_owned(),
        _ => format!("several columns hold times ({})", list(names)),
    }
}

impl From<Error> for ArrowError {
    fn from(error: Error) -> Self {
        match error {
            Error::Arrow(error) => error,
            other => Self::ExternalError(Box::new(other)),
        }
    }
}
