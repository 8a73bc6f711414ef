//! A Parquet file's footer, with its timestamps typed as their writer meant them.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow_ipc::convert::try_schema_from_ipc_buffer;
use arrow_schema::{DataType, Field, Fields, Schema, TimeUnit};
use base64::prelude::{BASE64_STANDARD, Engine};
use bucketwise::agg_core::decoded_type;
use parquet::{
    arrow::{
        ARROW_SCHEMA_META_KEY,
        arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions},
    },
    basic::Type as PhysicalType,
    file::metadata::RowGroupMetaData,
    schema::types::Type,
};

use super::{DAMAGED, depth};
use crate::input::{
    guard::{MAX_SCHEMA_LEVELS, unreadable},
    source::Cursor,
};

pub(super) fn load(file: &Cursor) -> Result<ArrowReaderMetadata> {
    ensure!(
        depth::of(file).context(DAMAGED)? <= MAX_SCHEMA_LEVELS,
        "a column is nested more than the limit of {MAX_SCHEMA_LEVELS} levels deep"
    );
    decode(file).map_err(|error| unreadable(error, DAMAGED))
}

fn decode(file: &Cursor) -> Result<ArrowReaderMetadata> {
    let footer = ArrowReaderMetadata::load(file, ArrowReaderOptions::new())?;
    let fields = meant_fields(&footer)?;
    with_fields(footer, fields)
}

/// Has the string columns among `keys` read as dictionaries where they are stored as such, so that
/// each string is decoded and looked up once, and not for every row.
pub(super) fn with_encoded_keys(
    footer: ArrowReaderMetadata,
    keys: &[usize],
) -> Result<ArrowReaderMetadata> {
    /// A chunk that gave up its dictionary takes more for each row than an index can.
    const INDEX_BYTES: i64 = 4;
    let (mut fields, schema) = (footer.schema().fields().to_vec(), footer.parquet_schema());
    for leaf in 0..schema.num_columns() {
        let root = schema.get_column_root_idx(leaf);
        let is_indexed = |group: &RowGroupMetaData| {
            let chunk = group.column(leaf);
            chunk.dictionary_page_offset().is_some()
                && chunk.uncompressed_size() / INDEX_BYTES < chunk.num_values()
        };
        if keys.contains(&root)
            && *fields[root].data_type() == DataType::Utf8
            && footer.metadata().row_groups().iter().all(is_indexed)
        {
            let encoded = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
            fields[root] = Field::clone(&fields[root]).with_data_type(encoded).into();
        }
    }
    with_fields(footer, fields.into())
}

fn with_fields(footer: ArrowReaderMetadata, fields: Fields) -> Result<ArrowReaderMetadata> {
    if fields == *footer.schema().fields() {
        return Ok(footer);
    }
    let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
    Ok(ArrowReaderMetadata::try_new(footer.metadata().clone(), options)?)
}

fn meant_fields(footer: &ArrowReaderMetadata) -> Result<Fields> {
    let hints = hints(footer)?;
    let columns =
        footer.schema().fields().iter().zip(footer.parquet_schema().root_schema().get_fields());
    let fields = columns.enumerate().map(|(place, (field, stored))| {
        let hint = hints.get(place).map(|hint| decoded_type(hint.data_type()));
        Field::clone(field).with_data_type(meant_type(field.data_type(), stored, hint))
    });
    Ok(fields.collect())
}

/// The fields that the writer had, if it was an Arrow library.
fn hints(footer: &ArrowReaderMetadata) -> Result<Fields> {
    let mut pairs = footer.metadata().file_metadata().key_value_metadata().into_iter().flatten();
    let pair = pairs.find(|pair| pair.key == ARROW_SCHEMA_META_KEY);
    let Some(text) = pair.and_then(|pair| pair.value.as_ref()) else { return Ok(Fields::empty()) };
    Ok(try_schema_from_ipc_buffer(&BASE64_STANDARD.decode(text)?)?.fields)
}

fn meant_type(inferred: &DataType, stored: &Type, hint: Option<&DataType>) -> DataType {
    use DataType::Timestamp;
    let is_int96 = stored.is_primitive() && stored.get_physical_type() == PhysicalType::INT96;
    match (inferred, hint) {
        // The decoder drops a hinted zone when the hinted unit is not the stored one.
        (Timestamp(unit, _), Some(Timestamp(_, Some(zone)))) => {
            Timestamp(*unit, Some(zone.clone()))
        }
        // The decoder's nanoseconds wrap outside the years 1678 to 2261.
        (Timestamp(..), None) if is_int96 => Timestamp(TimeUnit::Microsecond, None),
        _ => inferred.clone(),
    }
}
