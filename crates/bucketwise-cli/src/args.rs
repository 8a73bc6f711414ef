//! The command line, and its translation into a request.

use std::{num::NonZeroUsize, path::PathBuf, str::FromStr};

use arrow_schema::DataType;
use bucketwise::{
    Agg, Clock, Fill, GroupBy, Moment, Nan, Order, Origin, Resample, Rule, Side, Span, Weekmask,
    Zone,
    bucket_index::{Grid, GridSpec},
};
use clap::{Args, Parser};

use crate::{
    input::{Needs, Passes, Table, csv},
    output,
};

/// Fast, exact aggregation of time series in Parquet, Arrow and CSV files
#[derive(Debug, Parser)]
#[command(name = "bucketwise", version, max_term_width = 100)]
pub(crate) enum Command {
    /// Put rows into time buckets, and aggregate each bucket
    #[command(
        after_help = "Example:\n  bucketwise resample weather.parquet --every 1d --by station --agg high=temp:max --agg precip:sum"
    )]
    Resample(Box<ResampleArgs>),
    /// Put rows into groups by their keys, and aggregate each group
    #[command(
        after_help = "Example:\n  bucketwise group-by weather.parquet --by station --agg temp:mean"
    )]
    GroupBy(Box<GroupByArgs>),
}

#[derive(Debug, Args)]
pub(crate) struct ResampleArgs {
    /// A width (250ms, 1h30min), a calendar period (1d, 1w, 1mo, 1q, 1y, W-FRI, ME), working days
    /// (B), or edges (2024-01-01,2024-04-01,2024-07-01)
    #[arg(long, value_name = "RULE", allow_hyphen_values = true)]
    every: Rule,
    /// The time column [default: the only one]
    #[arg(long, value_name = "COLUMN")]
    on: Option<String>,
    /// A key column, repeatable. Each key gets buckets of its own
    #[arg(long, value_name = "COLUMN")]
    by: Vec<String>,
    /// The edge that belongs to a bucket [default: left]
    #[arg(long, value_name = "left|right", help_heading = "Buckets")]
    closed: Option<Side>,
    /// The edge that names a bucket [default: left]
    #[arg(long, value_name = "left|right", help_heading = "Buckets")]
    label: Option<Side>,
    /// Where edges are counted from: epoch, start, start_day, end, end_day or a time
    #[arg(long, default_value = "epoch", allow_hyphen_values = true, help_heading = "Buckets")]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    pub(crate) origin: Origin,
    /// Move every edge, such as by 9h30min
    #[arg(long, value_name = "LENGTH", allow_hyphen_values = true, help_heading = "Buckets")]
    offset: Option<Span>,
    /// The zone of the buckets; unzoned times are then read as UTC [default: the column's]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = "Buckets")]
    tz: Option<Zone>,
    /// Whether widths follow the wall clock through its changes
    #[arg(long, value_name = "wall|elapsed", default_value = "wall", help_heading = "Buckets")]
    clock: Clock,
    /// Leave out the rows before this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, help_heading = "Buckets")]
    start: Option<Moment>,
    /// Leave out the rows at this time and after
    #[arg(long, value_name = "TIME", allow_hyphen_values = true, help_heading = "Buckets")]
    end: Option<Moment>,
    /// Make each bucket a window of this length, which overlaps the next ones if it is longer
    #[arg(long, value_name = "LENGTH", allow_hyphen_values = true, help_heading = "Buckets")]
    period: Option<Rule>,
    /// The weekdays that B counts, such as Sun-Thu or 1111110 [default: Mon-Fri]
    #[arg(long, value_name = "DAYS", help_heading = "Buckets")]
    weekmask: Option<Weekmask>,
    /// Dates that B does not count, with commas between them; repeatable
    #[arg(long, value_name = "DATES", value_delimiter = ',', help_heading = "Buckets")]
    holidays: Vec<Moment>,
    /// Keep buckets without rows, with null, previous, next, linear or a constant: for all outputs
    /// but counts and sums, or for the one named. Repeatable
    #[arg(
        long,
        value_name = "[NAME=]FILL",
        allow_hyphen_values = true,
        help_heading = "Empty buckets"
    )]
    fill: Vec<NamedFill>,
    /// Fill no further than this many buckets; linear leaves longer gaps empty
    #[arg(long, alias = "fill_limit", value_name = "N", help_heading = "Empty buckets")]
    fill_limit: Option<usize>,
    /// The most rows that fills and windows may add to those of the input [default: 100000000]
    #[arg(long, alias = "max_rows", value_name = "N", help_heading = "Empty buckets")]
    max_rows: Option<usize>,
    /// What is known of the times' order: nothing, sorted (checked) or sorted (not checked)
    #[arg(long, value_name = "any|sorted|trusted", default_value = "any", help_heading = "Input")]
    pub(crate) order: Order,
    #[command(flatten)]
    pub(crate) common: CommonArgs,
}

/// A fill, and the output that it is for unless it is for all.
#[derive(Debug, Clone)]
struct NamedFill(Option<String>, Fill);

impl FromStr for NamedFill {
    type Err = !;

    fn from_str(text: &str) -> Result<Self, !> {
        Ok(match text.split_once('=').filter(|_| !text.starts_with("constant(")) {
            Some((name, fill)) => Self(Some(name.to_owned()), fill.parse()?),
            None => Self(None, text.parse()?),
        })
    }
}

#[derive(Debug, Args)]
pub(crate) struct GroupByArgs {
    /// A key column, repeatable
    #[arg(long, required = true, value_name = "COLUMN")]
    by: Vec<String>,
    #[command(flatten)]
    pub(crate) common: CommonArgs,
}

#[derive(Debug, Args)]
pub(crate) struct CommonArgs {
    /// Parquet, Arrow IPC, CSV or TSV files, or folders of them, read as one table; - is standard input
    #[arg(required = true, value_name = "FILE")]
    pub(crate) files: Vec<PathBuf>,
    /// An aggregate, repeatable: count, size, sum, fsum, mean, min, max, first, last, ohlc, var, std,
    /// median, quantile(Q), n_unique or wmean(WEIGHTS); in a resample also twmean, argmin or argmax
    #[arg(long = "agg", required = true, value_name = "[NAME=]COLUMN:FUNCTION")]
    #[expect(clippy::doc_markdown, reason = "this is help text")]
    aggs: Vec<Agg>,
    /// Make a result null if it has fewer values than this
    #[arg(
        long,
        alias = "min_count",
        value_name = "N",
        default_value_t = 1,
        help_heading = "Values"
    )]
    min_count: usize,
    /// Whether NaN spreads to the result or counts as null
    #[arg(
        long,
        value_name = "propagate|skip",
        default_value = "propagate",
        help_heading = "Values"
    )]
    nan: Nan,
    /// The most threads to use [default: one per core]
    #[arg(long, value_name = "N", help_heading = "Input")]
    threads: Option<NonZeroUsize>,
    #[command(flatten, next_help_heading = "Input")]
    pub(crate) csv: csv::Options,
    #[command(flatten, next_help_heading = "Output")]
    pub(crate) output: output::Options,
}

impl CommonArgs {
    /// The `files`, for a request that also has these `needs`.
    pub(crate) fn open(
        &self,
        files: &[PathBuf],
        needs: Needs,
        passes: Passes,
    ) -> anyhow::Result<Table> {
        let known = self.csv.columns().map(str::to_owned).collect();
        let needs = Needs { aggs: self.aggs.clone(), known, ..needs };
        Table::open(files, needs, &self.csv, passes, self.threads())
    }

    pub(crate) fn threads(&self) -> usize {
        self.threads.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get)
    }
}

impl GroupByArgs {
    pub(crate) fn needs(&self) -> Needs {
        Needs { keys: self.by.clone(), ..Needs::default() }
    }

    pub(crate) fn request(&self) -> GroupBy {
        let CommonArgs { aggs, min_count, nan, threads, .. } = &self.common;
        let request = set(
            GroupBy::keys(&self.by).min_count(*min_count).nan(*nan),
            *threads,
            GroupBy::threads,
        );
        set(request, aggs.iter().cloned(), GroupBy::agg)
    }
}

impl ResampleArgs {
    pub(crate) fn needs(&self) -> Needs {
        let counts_time = Grid::new(&GridSpec::new(self.every.clone()), &DataType::Int64).is_err();
        Needs {
            keys: self.by.clone(),
            is_timed: true,
            on: self.on.clone(),
            counts_time,
            ..Needs::default()
        }
    }

    /// Whether the result can have more rows than the input.
    pub(crate) fn may_add_rows(&self) -> bool {
        self.period.is_some() || !self.fill.is_empty()
    }

    pub(crate) fn request(&self) -> Resample {
        let CommonArgs { aggs, min_count, nan, threads, .. } = &self.common;
        let request = Resample::every(self.every.clone()).origin(self.origin).clock(self.clock);
        let request = request.min_count(*min_count).nan(*nan).order(self.order);
        let request = set(request, self.on.clone(), Resample::on);
        let request = set(request, self.closed, Resample::closed);
        let request = set(request, self.label, Resample::label);
        let request = set(request, self.offset, Resample::offset);
        let request = set(request, self.tz.clone(), Resample::tz);
        let request = set(request, self.start, Resample::start);
        let request = set(request, self.end, Resample::end);
        let request = set(request, self.period.clone(), Resample::period);
        let request = set(request, self.weekmask, Resample::weekmask);
        let request = set(request, self.holidays.iter().copied(), Resample::holiday);
        let request = set(request, self.fill.iter().cloned(), |request, fill| match fill {
            NamedFill(Some(name), fill) => request.fill_output(name, fill),
            NamedFill(None, fill) => request.fill(fill),
        });
        let request = set(request, self.fill_limit, Resample::fill_limit);
        let request = set(request, self.max_rows, Resample::max_rows);
        let request = set(request, *threads, Resample::threads);
        let request = set(request, &self.by, Resample::by);
        set(request, aggs.iter().cloned(), Resample::agg)
    }
}

/// Calls `setter` with each of `values`, of which an option has one or none.
fn set<R, T>(request: R, values: impl IntoIterator<Item = T>, setter: fn(R, T) -> R) -> R {
    values.into_iter().fold(request, setter)
}
