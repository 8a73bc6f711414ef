//! A resample or a group-by, from arguments that are already text and numbers.

use std::num::NonZeroUsize;

use arrow_array::RecordBatch;
use bucketwise::{Agg, Aggregated, Error, GroupBy, Moment, Origin, Resample, Rule};
use pyo3::{prelude::*, types::PyDict};

use crate::{
    call::{detached, exception, parse},
    table::{Input, Table},
};

#[pyclass(frozen)]
pub(crate) struct Request {
    kind: Kind,
    /// The columns that it reads, unless the time column is yet to be found.
    #[pyo3(get)]
    columns: Option<Vec<String>>,
    /// Whether its origin is taken from the data.
    #[pyo3(get)]
    follows_data: bool,
}

enum Kind {
    Resample(Box<Resample>),
    GroupBy(GroupBy),
}

/// Calls what both kinds of request have.
macro_rules! either {
    ($kind:expr, $request:ident => $call:expr) => {
        match $kind {
            Kind::Resample($request) => $call,
            Kind::GroupBy($request) => $call,
        }
    };
}

/// A time as the column stores it, or as text.
#[derive(FromPyObject)]
enum Time {
    Text(String),
    Ticks(i64),
}

#[derive(FromPyObject)]
enum Every {
    Text(String),
    Edges(Vec<Time>),
}

impl Time {
    fn moment(self) -> PyResult<Moment> {
        match self {
            Self::Text(text) => parse(&text),
            Self::Ticks(ticks) => Ok(Moment::Ticks(ticks)),
        }
    }
}

/// Each output's name, column and function.
type Aggs = Vec<(String, String, String)>;

fn parse_aggs(aggs: Aggs) -> PyResult<Vec<Agg>> {
    let agg = |(name, column, function): (String, String, String)| {
        Ok(Agg::parse(column, &function).map_err(exception)?.named(name))
    };
    aggs.into_iter().map(agg).collect()
}

fn columns(head: impl IntoIterator<Item = String>, aggs: &[Agg]) -> Vec<String> {
    let read = aggs.iter().flat_map(|agg| [agg.column()].into_iter().chain(agg.weight()));
    head.into_iter().chain(read.map(str::to_owned)).collect()
}

fn origin(value: &Bound<PyAny>) -> PyResult<Origin> {
    match value.extract()? {
        Time::Text(text) => parse(&text),
        ticks => ticks.moment().map(Origin::At),
    }
}

fn text<T: std::str::FromStr<Err: Into<Error>>>(value: &Bound<PyAny>) -> PyResult<T> {
    parse(value.extract()?)
}

/// Applies one of the options that both kinds of request have.
macro_rules! with_common {
    ($request:expr, $name:expr, $value:expr) => {
        match $name {
            "min_count" => $request.min_count($value.extract()?),
            "nan" => $request.nan(text(&$value)?),
            "threads" => $request.threads($value.extract()?),
            other => unreachable!("the package passes no option {other}"),
        }
    };
}

fn with_option(request: Resample, name: &str, value: &Bound<PyAny>) -> PyResult<Resample> {
    let moment = || value.extract::<Time>()?.moment();
    Ok(match name {
        "closed" => request.closed(text(value)?),
        "label" => request.label(text(value)?),
        "origin" => request.origin(origin(value)?),
        "offset" => request.offset(text(value)?),
        "tz" => request.tz(text(value)?),
        "clock" => request.clock(text(value)?),
        "period" => request.period(text(value)?),
        "start" => request.start(moment()?),
        "end" => request.end(moment()?),
        "weekmask" => request.weekmask(text(value)?),
        "holidays" => {
            let mut dates = value.extract::<Vec<Time>>()?.into_iter().map(Time::moment);
            dates.try_fold(request, |request, date| date.map(|date| request.holiday(date)))?
        }
        "fill" => value.extract::<Vec<(Option<String>, String)>>()?.into_iter().fold(
            request,
            |request, (name, fill)| {
                let Ok(fill) = fill.parse();
                match name {
                    Some(name) => request.fill_output(name, fill),
                    None => request.fill(fill),
                }
            },
        ),
        "fill_limit" => request.fill_limit(value.extract()?),
        "order" => request.order(text(value)?),
        "max_rows" => request.max_rows(value.extract()?),
        "anchor" => value.extract().map(|(first, last)| request.anchor(first..=last))?,
        _ => with_common!(request, name, value),
    })
}

#[pymethods]
impl Request {
    /// Options that are left at their defaults are absent.
    #[staticmethod]
    fn resample(
        on: Option<String>,
        every: Every,
        by: Vec<String>,
        aggs: Aggs,
        options: &Bound<PyDict>,
    ) -> PyResult<Self> {
        let rule = match every {
            Every::Text(text) => parse(&text)?,
            Every::Edges(edges) => {
                Rule::Edges(edges.into_iter().map(Time::moment).collect::<PyResult<_>>()?)
            }
        };
        let (aggs, given) = (parse_aggs(aggs)?, options.get_item("origin")?);
        let columns = on.clone().map(|on| columns([on].into_iter().chain(by.clone()), &aggs));
        let given = given.as_ref().map(origin).transpose()?.unwrap_or_default();
        let request = by
            .into_iter()
            .fold(on.into_iter().fold(Resample::every(rule), Resample::on), Resample::by);
        let mut request = aggs.into_iter().fold(request, Resample::agg);
        for (name, value) in options {
            request = with_option(request, name.extract()?, &value)?;
        }
        let follows_data = given.follows_start() || given.follows_end();
        Ok(Self { kind: Kind::Resample(Box::new(request)), columns, follows_data })
    }

    #[staticmethod]
    fn group_by(by: Vec<String>, aggs: Aggs, options: &Bound<PyDict>) -> PyResult<Self> {
        let aggs = parse_aggs(aggs)?;
        let columns = Some(columns(by.clone(), &aggs));
        let mut request = aggs.into_iter().fold(GroupBy::keys(by), GroupBy::agg);
        for (name, value) in options {
            request = with_common!(request, name.extract::<&str>()?, value);
        }
        Ok(Self { kind: Kind::GroupBy(request), columns, follows_data: false })
    }

    /// A stream is read a batch at a time.
    fn run(&self, py: Python, data: Input) -> PyResult<Table> {
        let result = detached(py, || match data {
            Input::Stream(reader) => either!(&self.kind, request => request.run_reader(reader)),
            columns => either!(&self.kind, request => request.run(&columns.batches()?)),
        });
        result.map(Table::from)
    }

    /// The result's columns for `data`, with no rows.
    fn describe(&self, py: Python, data: Input) -> PyResult<Table> {
        detached(py, || {
            let schemas = [data.batches()?[0].schema()];
            let schema = either!(&self.kind, request => request.stream(&schemas)?.schema().clone());
            Ok(Table::of(vec![RecordBatch::new_empty(schema)]))
        })
    }

    fn extent(&self, py: Python, data: Input) -> PyResult<Option<(i64, i64)>> {
        let Kind::Resample(request) = &self.kind else { return Ok(None) };
        Ok(detached(py, || request.extent(&data.batches()?))?.map(|extent| extent.into_inner()))
    }

    fn partial(&self, py: Python, data: Input, partition: u32) -> PyResult<Table> {
        aggregated(
            py,
            data,
            |batches| either!(&self.kind, request => request.partial(batches, partition)),
        )
    }

    fn combine(&self, py: Python, states: Input) -> PyResult<Table> {
        aggregated(py, states, |states| either!(&self.kind, request => request.combine(states)))
    }

    fn merge(&self, py: Python, states: Input) -> PyResult<Table> {
        aggregated(py, states, |states| either!(&self.kind, request => request.merge(states)))
    }

    fn split(&self, py: Python, states: Input, parts: NonZeroUsize) -> PyResult<Vec<Table>> {
        let parts = detached(
            py,
            || either!(&self.kind, request => request.split(&states.batches()?, parts)),
        )?;
        Ok(parts.into_iter().map(Table::from).collect())
    }
}

fn aggregated(
    py: Python,
    data: Input,
    work: impl FnOnce(&[RecordBatch]) -> Result<Aggregated, Error> + Send,
) -> PyResult<Table> {
    detached(py, || work(&data.batches()?)).map(Table::from)
}
