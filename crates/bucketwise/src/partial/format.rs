//! The stored form of states. `docs/states.md` specifies it.
//!
//! Users keep these batches, so whatever changes their meaning takes a new version, and the old
//! one must still be read.

use std::{collections::HashMap, fmt::Write, sync::Arc};

use agg_core::{Nan, Overflow, States};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::base64::{BASE64_STANDARD, Engine};
use arrow_ipc::{
    convert::{IpcSchemaEncoder, try_fb_to_schema},
    root_as_schema,
    writer::DictionaryTracker,
};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bucket_index::Times;

use crate::{
    Error,
    columns::schemas_of,
    composed::{
        steps::Steps,
        uniques::{self, Uniques},
    },
    output::Head,
    plan::{Plan, Stage},
    settings::Settings,
};

const VERSION: &str = "1";
const VERSION_KEY: &str = "bucketwise.format";
const REQUEST_KEY: &str = "bucketwise.request";
const INPUT_KEY: &str = "bucketwise.input";

/// The columns of some stored groups, after their first rows.
#[derive(Debug)]
pub(crate) struct Stored {
    pub(crate) states: Vec<States>,
    pub(crate) composed: Vec<ArrayRef>,
}

impl Stored {
    /// The place of the first rows among the columns. The time and the keys come before.
    pub(crate) fn first_rows(plan: &Plan) -> usize {
        usize::from(plan.timeline.is_some()) + plan.keys.len()
    }

    pub(crate) fn load(plan: &Plan, stage: Stage, mut columns: &[ArrayRef]) -> Result<Self, Error> {
        let mut states = Vec::new();
        for measure in &plan.measures {
            let own = measure.plan_at(stage);
            let arrays = columns.split_off(..own.stored_fields().len()).unwrap_or_default();
            states.push(
                own.load(arrays)
                    .map_err(|cause| Error::values(&plan.columns[measure.column].name, cause))?,
            );
        }
        Ok(Self { states, composed: columns.to_vec() })
    }

    /// The labels of stored groups, from their first column.
    pub(crate) fn labels(column: &ArrayRef) -> Result<Vec<i64>, Error> {
        Ok(Times::new(column.data_type(), [&**column])?
            .chunks()
            .next()
            .unwrap_or_default()
            .to_vec())
    }

    /// Finishes a `batch` of states that need no merging, and have no sequel.
    pub(crate) fn finish(plan: &Plan, batch: &RecordBatch) -> Result<RecordBatch, Error> {
        let (head, rest) = batch.columns().split_at(Self::first_rows(plan));
        let (labels, keys) = head.split_at(head.len() - plan.keys.len());
        let head = Head {
            labels: labels.first().map_or(Ok(Vec::new()), Self::labels)?,
            keys: keys.to_vec(),
            first_rows: Vec::new(),
            groups: batch.num_rows(),
        };
        let Self { states, composed } = Self::load(plan, Stage::Partial, &rest[1..])?;
        let counts = composed.iter().map(|lists| uniques::lengths(lists)).collect();
        head.with_states(plan, Stage::Finished, &states, counts)
    }
}

/// The columns of states. Settled ones stay in this process, and so need no metadata.
pub(crate) fn schema(plan: &Plan, stage: Stage) -> SchemaRef {
    let metadata = if stage == Stage::Partial { metadata(plan) } else { HashMap::new() };
    let mut fields: Vec<_> = plan.head_fields().collect();
    fields.push(Field::new("_row", DataType::Int64, false).with_metadata(metadata.clone()));
    for (number, measure) in plan.measures.iter().enumerate() {
        let own = measure.plan_at(stage).stored_fields().into_iter();
        fields.extend(
            own.map(|field| field.clone().with_name(format!("_{number}.{}", field.name()))),
        );
    }
    for (number, key) in (plan.measures.len()..).zip(&plan.uniques) {
        let lists = DataType::LargeList(Uniques::item(&key.data_type));
        fields.push(Field::new(format!("_{number}.distinct"), lists, false));
    }
    for number in (plan.measures.len() + plan.uniques.len()..).take(plan.steps.len()) {
        fields.push(Field::new(format!("_{number}.steps"), Steps::data_type(stage), false));
    }
    Arc::new(Schema::new(fields).with_metadata(metadata))
}

/// It is on the schema and on a column, since some readers keep only the one and some the other.
fn metadata(plan: &Plan) -> HashMap<String, String> {
    let mut dictionaries = DictionaryTracker::new(false);
    let input = IpcSchemaEncoder::new()
        .with_dictionary_tracker(&mut dictionaries)
        .schema_to_fb(&input_of(plan));
    let grid = plan.timeline.as_ref().map(|timeline| &*timeline.description);
    let metadata = [
        (VERSION_KEY, VERSION.to_owned()),
        (REQUEST_KEY, describe(&plan.settings, grid)),
        (INPUT_KEY, BASE64_STANDARD.encode(input.finished_data())),
    ];
    HashMap::from(metadata.map(|(key, value)| (key.to_owned(), value)))
}

/// The request, in a text that differs if and only if results could. Defaults are left out, so
/// that a new option does not change the text of requests that do not use it.
pub(crate) fn describe(settings: &Settings, grid: Option<&str>) -> String {
    let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
    let mut text = grid.map_or("group_by".to_owned(), |grid| format!("resample {grid}"));
    let mut add = |setting: &str, value: &str| _ = write!(text, " {setting}={value}");
    settings.by.iter().for_each(|key| add("by", &quoted(key)));
    for agg in &settings.aggs {
        let weight = agg.weight().map_or(String::new(), |weight| format!("({})", quoted(weight)));
        add(&quoted(agg.name()), &format!("{}:{}{weight}", quoted(agg.column()), agg.function()));
    }
    if settings.options.min_count != 1 {
        add("min_count", &settings.options.min_count.to_string());
    }
    if settings.options.nan == Nan::Skip {
        add("nan", "skip");
    }
    if settings.options.overflow == Overflow::Wrap {
        add("overflow", "wrap");
    }
    text
}

/// The input's columns, which must be the same for all `states`, as must their `request`.
pub(super) fn input_schema(states: &[RecordBatch], request: &str) -> Result<SchemaRef, Error> {
    let mut input = None;
    for schema in schemas_of(states) {
        let entry = |key: &str| {
            let on_column = || schema.fields().iter().find_map(|field| field.metadata().get(key));
            schema.metadata().get(key).or_else(on_column).ok_or(Error::NotStates)
        };
        if entry(VERSION_KEY)? != VERSION {
            return Err(Error::StatesVersion {
                found: entry(VERSION_KEY)?.clone(),
                known: VERSION,
            });
        }
        if entry(REQUEST_KEY)? != request {
            return Err(Error::OtherRequest {
                found: entry(REQUEST_KEY)?.clone(),
                expected: request.to_owned(),
            });
        }
        let bytes = BASE64_STANDARD.decode(entry(INPUT_KEY)?).map_err(damaged)?;
        let own = try_fb_to_schema(root_as_schema(&bytes).map_err(damaged)?).map_err(damaged)?;
        check_same(input.get_or_insert_with(|| own.clone()), &own)?;
    }
    let input = input.ok_or(Error::NoSchema)?;
    Ok(Arc::new(input))
}

/// `batch` under the schema of the plan's states, if its columns are those.
pub(super) fn checked(plan: &Plan, batch: &RecordBatch) -> Result<RecordBatch, Error> {
    let schema = plan.schema(Stage::Partial);
    let names = |schema: &Schema| {
        schema.fields().iter().map(|field| field.name().clone()).collect::<Vec<_>>()
    };
    if names(schema) != names(batch.schema_ref()) {
        return Err(damaged(format!(
            "their columns are {:?}, not {:?}",
            names(batch.schema_ref()),
            names(schema)
        )));
    }
    // File formats rename the items of lists.
    let renamed = schema.fields().iter().zip(batch.columns()).map(|(field, column)| {
        let is_alike = column.data_type().equals_datatype(field.data_type());
        if is_alike { arrow_cast::cast(column, field.data_type()) } else { Ok(column.clone()) }
    });
    RecordBatch::try_new(schema.clone(), renamed.collect::<Result<_, _>>()?).map_err(damaged)
}

fn input_of(plan: &Plan) -> Schema {
    let fields = plan.columns.iter().map(|column| column.field(&column.name, &column.data_type));
    Schema::new(fields.collect::<Vec<_>>())
}

fn check_same(one: &Schema, other: &Schema) -> Result<(), Error> {
    let describe = |field: &Field| format!("{:?} as {}", field.name(), field.data_type());
    match one.fields().iter().zip(other.fields()).find(|(a, b)| a != b) {
        Some((a, b)) => Err(Error::OtherInput { one: describe(a), other: describe(b) }),
        None => Ok(()),
    }
}

fn damaged(cause: impl ToString) -> Error {
    agg_core::Error::Damaged(cause.to_string()).into()
}
