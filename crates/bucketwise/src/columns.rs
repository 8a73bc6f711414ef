//! Finds named columns in schemas and batches, whose types and order may vary.

use std::collections::{HashMap, HashSet};

use agg_core::{common_type, decoded_type};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{
    DataType, Field, Schema, SchemaRef,
    extension::{EXTENSION_TYPE_METADATA_KEY, EXTENSION_TYPE_NAME_KEY},
};

use crate::{Error, Suggestion};

/// A column of the input, in the type that covers all its batches.
#[derive(Debug, Clone)]
pub(crate) struct Column {
    pub(crate) name: String,
    pub(crate) data_type: DataType,
    pub(crate) extension: Option<Extension>,
}

/// An Arrow extension type, which gives the stored values a meaning that we do not know.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Extension {
    pub(crate) name: String,
    metadata: Option<String>,
}

impl Extension {
    /// The one that those of `fields` which have any share.
    pub(crate) fn shared<'a>(
        fields: impl Iterator<Item = &'a Field>,
    ) -> Result<Option<Self>, Error> {
        let mut shared = None;
        for field in fields {
            let Some(name) = field.extension_type_name() else { continue };
            let own = Self {
                name: name.to_owned(),
                metadata: field.extension_type_metadata().map(str::to_owned),
            };
            if *shared.get_or_insert_with(|| own.clone()) != own {
                return Err(Error::MixedExtensions {
                    name: field.name().clone(),
                    extension: own.name,
                });
            }
        }
        Ok(shared)
    }
}

impl Column {
    /// The column `name`, which at least one of `schemas` must have.
    pub(crate) fn find(name: &str, schemas: &[SchemaRef]) -> Result<Self, Error> {
        let mut data_type = None;
        for schema in schemas {
            let Some(place) = place_in(schema, name)? else { continue };
            let known = data_type.unwrap_or(DataType::Null);
            let common = common_type(&known, schema.field(place).data_type());
            data_type = Some(common.map_err(|cause| Error::values(name, cause))?);
        }
        let data_type = data_type.ok_or_else(|| missing(name, schemas))?;
        let extension = Extension::shared(
            schemas.iter().filter_map(|schema| schema.field_with_name(name).ok()),
        )?;
        Ok(Self { name: name.to_owned(), data_type, extension })
    }

    /// A field for some of its own values, which keep their extension type if they keep their layout.
    pub(crate) fn field(&self, name: impl Into<String>, data_type: &DataType) -> Field {
        let extension = self.extension.iter().filter(|_| *data_type == self.data_type);
        let entries = extension.flat_map(|own| {
            let metadata =
                own.metadata.clone().map(|text| (EXTENSION_TYPE_METADATA_KEY.to_owned(), text));
            [(EXTENSION_TYPE_NAME_KEY.to_owned(), own.name.clone())].into_iter().chain(metadata)
        });
        Field::new(name, data_type.clone(), true).with_metadata(entries.collect::<HashMap<_, _>>())
    }

    /// Fails if its values are not plain numbers or times, which `what` would take them for.
    pub(crate) fn check_plain(&self, what: &'static str) -> Result<(), Error> {
        self.extension.as_ref().map_or(Ok(()), |own| {
            Err(Error::Extension { name: self.name.clone(), extension: own.name.clone(), what })
        })
    }

    /// The key column `name`, in a type that holds every value of all `types` exactly.
    pub(crate) fn key<'a>(
        name: &str,
        types: impl Iterator<Item = &'a DataType> + Clone,
    ) -> Result<Self, Error> {
        let common =
            types.clone().try_fold(DataType::Null, |known, found| common_type(&known, found));
        let data_type = common.map_err(|cause| Error::values(name, cause))?;
        let is_wide = |found: &&DataType| matches!(found, DataType::Int64 | DataType::UInt64);
        match types.map(item_type).find(is_wide) {
            Some(found) if item_type(&data_type).is_floating() => Err(Error::LossyKey {
                name: name.to_owned(),
                integers: found.clone(),
                floats: item_type(&data_type).clone(),
            }),
            _ => Ok(Self { name: name.to_owned(), data_type, extension: None }),
        }
    }

    /// Casts `array` to the column's type. Encoded arrays of that type stay encoded.
    pub(crate) fn conform(&self, array: &ArrayRef) -> Result<ArrayRef, Error> {
        if *decoded_type(array.data_type()) == self.data_type {
            return Ok(array.clone());
        }
        self.cast(array)
    }

    /// Casts `array` to the column's type, and decodes it.
    pub(crate) fn cast(&self, array: &ArrayRef) -> Result<ArrayRef, Error> {
        let found = array.data_type();
        if *found == self.data_type {
            return Ok(array.clone());
        }
        if common_type(&self.data_type, found).ok().as_ref() != Some(&self.data_type) {
            let (expected, found) = (self.data_type.clone(), found.clone());
            return Err(Error::ChangedType { name: self.name.clone(), expected, found });
        }
        let checked = CastOptions { safe: false, ..CastOptions::default() };
        cast_with_options(array, &self.data_type, &checked)
            .map_err(|cause| Error::values(&self.name, cause))
    }
}

/// The type of the values in a column, or in its lists, which are promoted like columns.
fn item_type(data_type: &DataType) -> &DataType {
    use DataType::{FixedSizeList, LargeList, List};
    match decoded_type(data_type) {
        List(item) | LargeList(item) | FixedSizeList(item, _) => item_type(item.data_type()),
        plain => plain,
    }
}

/// The types that the column `name` has in `schemas`.
pub(crate) fn types<'a>(
    schemas: &'a [SchemaRef],
    name: &'a str,
) -> impl Iterator<Item = &'a DataType> + Clone {
    schemas.iter().filter_map(move |schema| Some(schema.field_with_name(name).ok()?.data_type()))
}

/// The schemas of `batches`, without those that repeat the one before.
pub(crate) fn schemas_of(batches: &[RecordBatch]) -> Vec<SchemaRef> {
    batches.chunk_by(|a, b| a.schema_ref() == b.schema_ref()).map(|run| run[0].schema()).collect()
}

/// Where `name` is among the fields of `schema`.
pub(crate) fn place_in(schema: &Schema, name: &str) -> Result<Option<usize>, Error> {
    let mut places = schema.fields().iter().enumerate().filter(|(_, field)| field.name() == name);
    match (places.next(), places.next()) {
        (first, None) => Ok(first.map(|(place, _)| place)),
        (_, Some(_)) => Err(Error::AmbiguousColumn(name.to_owned())),
    }
}

pub(crate) fn missing(name: &str, schemas: &[SchemaRef]) -> Error {
    let suggestion = Suggestion::new(name, names(schemas, |_| true));
    Error::MissingColumn { name: name.to_owned(), suggestion }
}

/// The names of the columns whose decoded type passes `test`, each once.
pub(crate) fn names(schemas: &[SchemaRef], test: impl Fn(&DataType) -> bool) -> Vec<&str> {
    let mut seen = HashSet::new();
    let fields = schemas.iter().flat_map(|schema| schema.fields());
    let passing = fields.filter(|field| test(decoded_type(field.data_type())));
    passing.map(|field| field.name().as_str()).filter(|name| seen.insert(*name)).collect()
}
