//! A request checked against the input's schemas.

use std::{collections::HashSet, sync::Arc};

use agg_core::decoded_type;
use arrow_schema::{DataType, Field, Schema, SchemaRef, TimeUnit};
use bucket_index::{Grid, Zone};
use sorted_agg::Aggregator;

use super::{Order, Resample, Tuning};
use crate::{
    Agg, Error,
    columns::{self, Column},
    threads::Threads,
};

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) time: Column,
    pub(super) grid: Grid,
    /// The columns that are aggregated, each once.
    pub(super) values: Vec<Column>,
    /// For each of those, an aggregator with no rows yet.
    pub(super) aggregators: Vec<Aggregator>,
    /// For each result column after the time: its aggregator, and its place among that one's outputs.
    pub(super) outputs: Vec<(usize, usize)>,
    pub(super) schema: SchemaRef,
    /// Whether the origin is unknown until the last row.
    pub(super) follows_end: bool,
    pub(super) order: Order,
    pub(super) threads: Threads,
    pub(super) tuning: Tuning,
}

impl Plan {
    pub(super) fn new(request: &Resample, schemas: &[SchemaRef]) -> Result<Self, Error> {
        if schemas.is_empty() {
            return Err(Error::NoSchema);
        }
        if request.aggs.is_empty() {
            return Err(Error::NoAggregates);
        }
        let time = time_column(request, schemas)?;
        let grid = Grid::new(&request.grid, &time.data_type)
            .map_err(|cause| Error::Time { name: time.name.clone(), cause })?;

        let (mut values, mut aggregators, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for (name, places) in by_column(&request.aggs) {
            let column = Column::find(name, schemas)?;
            let functions: Vec<_> = places.iter().map(|&at| request.aggs[at].function()).collect();
            let aggregator = Aggregator::new(&column.data_type, &functions, request.options)
                .map_err(|cause| Error::values(name, cause))?;
            for (number, output) in aggregator.outputs().iter().enumerate() {
                let place = places[output.function()];
                results.push((place, field(&request.aggs[place], output), (values.len(), number)));
            }
            values.push(column);
            aggregators.push(aggregator.with_simd(request.tuning.simd));
        }
        results.sort_by_key(|(place, ..)| *place);
        let outputs = results.iter().map(|(.., source)| *source).collect();
        let labels = Field::new(&time.name, grid.label_type().clone(), false);
        let schema =
            schema([labels].into_iter().chain(results.into_iter().map(|(_, field, _)| field)))?;

        Ok(Self {
            time,
            grid,
            values,
            aggregators,
            outputs,
            schema,
            follows_end: request.grid.origin.follows_end(),
            order: request.order,
            threads: request.threads.clone(),
            tuning: request.tuning,
        })
    }
}

fn time_column(request: &Resample, schemas: &[SchemaRef]) -> Result<Column, Error> {
    let name = match &request.on {
        Some(name) => name,
        None => only_time_column(schemas)?,
    };
    let mut column = Column::find(name, schemas)?;
    if column.data_type == DataType::Null {
        // There are no times to go by, as in a file with only a header, so the rule decides.
        let is_integer = Grid::new(&request.grid, &DataType::Int64).is_ok();
        column.data_type = if is_integer {
            DataType::Int64
        } else {
            DataType::Timestamp(TimeUnit::Nanosecond, None)
        };
    }
    // Days differ from zone to zone, so UTC as the common one would be a guess.
    let zone = |data_type: &DataType| match decoded_type(data_type) {
        DataType::Timestamp(_, zone) => zone.clone(),
        _ => None,
    };
    let mut fields = schemas.iter().filter_map(|schema| schema.field_with_name(name).ok());
    let is_utc = |name: &str| name.parse().is_ok_and(|zone: Zone| zone.is_utc());
    let is_elsewhere = |field: &Field| {
        zone(field.data_type())
            .is_some_and(|own| !is_utc(&own) && Some(own) != zone(&column.data_type))
    };
    if request.grid.zone.is_none() && fields.any(is_elsewhere) {
        return Err(Error::MixedZones(column.name));
    }
    Ok(column)
}

fn only_time_column(schemas: &[SchemaRef]) -> Result<&str, Error> {
    use DataType::{Date32, Date64, Duration, Timestamp};
    let mut names =
        columns::names(schemas, |found| matches!(found, Timestamp(..) | Date32 | Date64));
    if names.is_empty() {
        names = columns::names(schemas, |found| matches!(found, Duration(_)));
    }
    match names[..] {
        [name] => Ok(name),
        _ => Err(Error::NoTimeColumn(names.into_iter().map(str::to_owned).collect())),
    }
}

/// Each column's name, and the places of its aggregates in the request.
fn by_column(aggs: &[Agg]) -> Vec<(&str, Vec<usize>)> {
    let mut columns: Vec<(&str, Vec<usize>)> = Vec::new();
    for (place, agg) in aggs.iter().enumerate() {
        match columns.iter_mut().find(|(name, _)| *name == agg.column()) {
            Some((_, places)) => places.push(place),
            None => columns.push((agg.column(), vec![place])),
        }
    }
    columns
}

fn field(agg: &Agg, output: &sorted_agg::Output) -> Field {
    let name = output
        .part()
        .map_or_else(|| agg.name().to_owned(), |part| format!("{}_{part}", agg.name()));
    Field::new(name, output.data_type().clone(), output.is_nullable())
}

fn schema(fields: impl Iterator<Item = Field>) -> Result<SchemaRef, Error> {
    let schema = Schema::new(fields.collect::<Vec<_>>());
    let mut names = HashSet::new();
    match schema.fields().iter().find(|field| !names.insert(field.name())) {
        Some(field) => Err(Error::DuplicateName(field.name().clone())),
        None => Ok(Arc::new(schema)),
    }
}
