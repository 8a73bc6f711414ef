//! The time column and the grid of a request, checked against the input's schemas.

use agg_core::decoded_type;
use arrow_schema::{DataType, Field, SchemaRef, TimeUnit};
use bucket_index::{Grid, Zone};

use super::Resample;
use crate::{
    Error,
    columns::{self, Column},
    fill::Fills,
    plan::Timeline,
};

pub(super) fn timeline(request: &Resample, schemas: &[SchemaRef]) -> Result<Timeline, Error> {
    if schemas.is_empty() {
        return Err(Error::NoSchema);
    }
    let column = time_column(request, schemas)?;
    let mut grid = Grid::new(&request.grid, &column.data_type)
        .map_err(|cause| Error::Time { name: column.name.clone(), cause })?;
    request.extent.iter().for_each(|extent| grid.anchor(extent.clone()));
    let (order, follows_end) = (request.order, request.grid.origin.follows_end());
    Ok(Timeline {
        column,
        grid,
        order,
        follows_end,
        description: describe(request),
        fills: Fills {
            has_start: request.grid.start.is_some(),
            has_end: request.grid.end.is_some(),
            ..request.fills.clone()
        },
        max_rows: request.max_rows,
    })
}

/// The grid, as stored states name it.
pub(super) fn describe(request: &Resample) -> String {
    let origin = request.grid.origin;
    match &request.extent {
        Some(extent) if origin.follows_start() => {
            format!("{} first={}", request.grid, extent.start())
        }
        Some(extent) if origin.follows_end() => format!("{} last={}", request.grid, extent.end()),
        _ => request.grid.to_string(),
    }
}

fn time_column(request: &Resample, schemas: &[SchemaRef]) -> Result<Column, Error> {
    let name = match &request.on {
        Some(name) => name,
        None => only_time_column(schemas)?,
    };
    let mut column = Column::find(name, schemas)?;
    column.check_plain("buckets")?;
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
