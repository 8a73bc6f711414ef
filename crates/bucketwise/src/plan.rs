//! A request checked against the input's schemas.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use arrow_schema::{DataType, Field, Schema, SchemaRef};
use bucket_index::Grid;
use hash_grouper::Grouper;

use crate::{
    Agg, Error, Function, Order,
    columns::{self, Column},
    fill::{FillPlan, Fills},
    partial::{self, Partition},
    settings::Settings,
};

/// A row costs about this many times as much when it has a key to look up.
const KEYED_COST: usize = 8;

#[derive(Debug)]
pub(crate) struct Plan {
    pub(crate) settings: Settings,
    /// For a resample, whose time column is then the first of the columns.
    pub(crate) timeline: Option<Timeline>,
    /// The columns that are read, each once. All that follows names them by their place here.
    pub(crate) columns: Vec<Column>,
    pub(crate) keys: Vec<Key>,
    pub(crate) measures: Vec<Measure>,
    /// The columns whose distinct values are counted.
    pub(crate) uniques: Vec<Key>,
    /// The columns whose time-weighted means are taken.
    pub(crate) steps: Vec<usize>,
    /// For each result column after the time and the keys, with the place of its aggregate.
    pub(crate) outputs: Vec<(usize, Source)>,
    pub(crate) fill: Option<FillPlan>,
    /// What is to be given back, and the number of the first row.
    pub(crate) stage: Stage,
    pub(crate) first_row: u64,
    finished: SchemaRef,
    stored: OnceLock<SchemaRef>,
    settled: OnceLock<SchemaRef>,
}

#[derive(Debug)]
pub(crate) struct Timeline {
    pub(crate) column: Column,
    pub(crate) grid: Grid,
    pub(crate) order: Order,
    /// Whether an open origin is unknown until the last row, even if the rows are sorted.
    pub(crate) follows_end: bool,
    /// The grid, as stored states name it.
    pub(crate) description: String,
    pub(crate) fills: Fills,
    pub(crate) max_rows: usize,
}

/// A column that goes into a table of keys.
#[derive(Debug)]
pub(crate) struct Key {
    pub(crate) column: usize,
    /// The type that it goes in and comes out as.
    pub(crate) data_type: DataType,
}

/// The aggregates that share the primitives of one column.
#[derive(Debug)]
pub(crate) struct Measure {
    pub(crate) column: usize,
    /// The weights, or else the times, if any primitive reads them.
    pub(crate) partner: Option<usize>,
    pub(crate) plan: agg_core::Plan,
    stamped: agg_core::Plan,
}

impl Measure {
    /// Its plan for groups at `stage`. Only states that may be merged in any order need stamps.
    pub(crate) fn plan_at(&self, stage: Stage) -> &agg_core::Plan {
        if stage == Stage::Partial { &self.stamped } else { &self.plan }
    }
}

/// Where a result column comes from.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Source {
    /// A measure, and one of its outputs.
    Measure(usize, usize),
    Unique(usize),
    Steps(usize),
}

/// The form that groups are given in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    /// As states, which can still be merged.
    Partial,
    /// As states that have all their rows, for the [sequel](Plan::has_sequel).
    Settled,
    Finished,
}

/// How rows reach a group.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    /// And no states will be merged with theirs.
    InTimeOrder,
    Any,
}

impl Stage {
    /// That of sorted rows whose groups are given at this stage.
    pub(crate) fn arrival(self) -> Arrival {
        if self == Self::Partial { Arrival::Any } else { Arrival::InTimeOrder }
    }
}

impl Plan {
    pub(crate) fn new(
        settings: &Settings,
        timeline: Option<Timeline>,
        schemas: &[SchemaRef],
    ) -> Result<Self, Error> {
        if schemas.is_empty() {
            return Err(Error::NoSchema);
        }
        if settings.aggs.is_empty() {
            return Err(Error::NoAggregates);
        }
        let mut plan = Self {
            settings: settings.clone(),
            columns: timeline.iter().map(|timeline| timeline.column.clone()).collect(),
            timeline,
            keys: Vec::new(),
            measures: Vec::new(),
            uniques: Vec::new(),
            steps: Vec::new(),
            outputs: Vec::new(),
            fill: None,
            stage: Stage::Finished,
            first_row: 0,
            finished: Arc::new(Schema::empty()),
            stored: OnceLock::new(),
            settled: OnceLock::new(),
        };
        for name in &settings.by {
            let key = plan.key(name, schemas)?;
            plan.keys.push(key);
        }
        // Each result, after the place of its aggregate in the request.
        let mut results = Vec::new();
        for places in families(&settings.aggs) {
            let aggs: Vec<_> = places.iter().map(|&place| &settings.aggs[place]).collect();
            let own = match aggs[0].function() {
                Function::NUnique => plan.add_unique(&aggs, schemas)?,
                Function::TwMean => plan.add_steps(&aggs, schemas)?,
                _ => plan.add_measure(&aggs, schemas)?,
            };
            results
                .extend(own.into_iter().map(|(nth, field, source)| (places[nth], field, source)));
        }
        results.sort_by_key(|(place, ..)| *place);
        plan.outputs = results.iter().map(|(place, _, source)| (*place, *source)).collect();
        let fields = plan.head_fields().chain(results.into_iter().map(|(_, field, _)| field));
        plan.finished = schema(fields)?;
        if let Some(timeline) = &plan.timeline {
            plan.fill = timeline.fills.plan(&plan)?;
        }
        Ok(plan)
    }

    /// Makes it give the states of `partition`.
    pub(crate) fn partial(self, partition: Partition) -> Self {
        Self { stage: Stage::Partial, first_row: partition.first_row(), ..self }
    }

    pub(crate) fn schema(&self, stage: Stage) -> &SchemaRef {
        match stage {
            Stage::Partial => self.stored.get_or_init(|| partial::schema(self, stage)),
            Stage::Settled => self.settled.get_or_init(|| partial::schema(self, stage)),
            Stage::Finished => &self.finished,
        }
    }

    /// The schema of what is given back.
    pub(crate) fn result_schema(&self) -> &SchemaRef {
        let filled = self.fill.as_ref().filter(|_| self.stage == Stage::Finished);
        filled.map_or_else(|| self.schema(self.stage), |fill| &fill.schema)
    }

    /// Whether groups have a way to go after the last merge: to windows, carries or fills.
    pub(crate) fn has_sequel(&self) -> bool {
        let has_windows =
            self.timeline.as_ref().is_some_and(|timeline| timeline.grid.has_windows());
        self.stage == Stage::Finished
            && (has_windows || !self.steps.is_empty() || self.fill.is_some())
    }

    /// The form that an engine gives groups in, once they have all their rows.
    pub(crate) fn engine_stage(&self) -> Stage {
        if self.has_sequel() { Stage::Settled } else { self.stage }
    }

    /// The columns that say which group a row of the result is: the time, then the keys.
    pub(crate) fn head_fields(&self) -> impl Iterator<Item = Field> {
        let time = self
            .timeline
            .iter()
            .map(|time| Field::new(&time.column.name, time.grid.label_type().clone(), false));
        let key = |key: &Key| {
            self.columns[key.column].field(&self.columns[key.column].name, &key.data_type)
        };
        time.chain(self.keys.iter().map(key))
    }

    /// A table for keys of these types.
    pub(crate) fn grouper(&self, types: impl Iterator<Item = DataType>) -> Result<Grouper, Error> {
        let options = hash_grouper::Options::default().simd(self.settings.tuning.simd);
        Ok(Grouper::with_options(&types.collect::<Vec<_>>(), options)?)
    }

    pub(crate) fn key_types(&self) -> impl Iterator<Item = DataType> {
        self.keys.iter().map(|key| key.data_type.clone())
    }

    /// Whether some states grow with the rows of their group.
    pub(crate) fn holds_values(&self) -> bool {
        let holds = |agg: &Agg| {
            matches!(agg.function(), Function::Median | Function::Quantile(_) | Function::NUnique)
        };
        self.settings.aggs.iter().any(holds)
    }

    /// Whether an aggregate reads `column`.
    pub(crate) fn aggregates(&self, column: usize) -> bool {
        self.measures
            .iter()
            .any(|measure| measure.column == column || measure.partner == Some(column))
            || self.uniques.iter().any(|key| key.column == column)
            || (!self.steps.is_empty() && (column == 0 || self.steps.contains(&column)))
    }

    /// How many threads `rows` rows are worth.
    pub(crate) fn threads_worth(&self, rows: usize) -> usize {
        rows.saturating_mul(self.columns.len()) / self.settings.tuning.values_per_thread
    }

    /// The same, for rows that are hashed.
    pub(crate) fn threads_worth_hashing(&self, rows: usize) -> usize {
        self.threads_worth(rows.saturating_mul(KEYED_COST))
    }

    fn column(&mut self, name: &str, schemas: &[SchemaRef]) -> Result<usize, Error> {
        if let Some(place) = self.columns.iter().position(|column| column.name == name) {
            return Ok(place);
        }
        self.columns.push(Column::find(name, schemas)?);
        Ok(self.columns.len() - 1)
    }

    fn key(&mut self, name: &str, schemas: &[SchemaRef]) -> Result<Key, Error> {
        let column = self.column(name, schemas)?;
        Column::key(name, columns::types(schemas, name))?;
        let table = self.grouper([self.columns[column].data_type.clone()].into_iter())?;
        let data_type = table.output_types().next().expect("it has one column").clone();
        Ok(Key { column, data_type })
    }

    fn add_unique(&mut self, aggs: &[&Agg], schemas: &[SchemaRef]) -> Result<Results, Error> {
        let mut key = self.key(aggs[0].column(), schemas)?;
        // One group's values are stored in one array, however many they are.
        key.data_type = match key.data_type {
            DataType::Utf8 => DataType::LargeUtf8,
            DataType::Binary => DataType::LargeBinary,
            other => other,
        };
        let source = Source::Unique(self.uniques.len());
        self.uniques.push(key);
        let result = |(nth, agg): (usize, &&Agg)| {
            (nth, Field::new(agg.name(), DataType::Int64, false), source)
        };
        Ok(aggs.iter().enumerate().map(result).collect())
    }

    fn add_steps(&mut self, aggs: &[&Agg], schemas: &[SchemaRef]) -> Result<Results, Error> {
        if self.timeline.is_none() {
            return Err(Error::NeedsTimes(Function::TwMean));
        }
        let column = self.column(aggs[0].column(), schemas)?;
        self.columns[column].check_plain("twmean")?;
        let data_type = self.columns[column].data_type.clone();
        if !matches!(agg_core::decoded_type(&data_type), own if own.is_numeric() || own.is_null()) {
            let cause = agg_core::Error::UnsupportedType {
                function: Function::TwMean,
                takes: "numbers",
                data_type,
            };
            return Err(Error::values(aggs[0].column(), cause));
        }
        let source = Source::Steps(self.steps.len());
        self.steps.push(column);
        let result = |(nth, agg): (usize, &&Agg)| {
            (nth, Field::new(agg.name(), DataType::Float64, true), source)
        };
        Ok(aggs.iter().enumerate().map(result).collect())
    }

    fn add_measure(&mut self, aggs: &[&Agg], schemas: &[SchemaRef]) -> Result<Results, Error> {
        let (name, functions) =
            (aggs[0].column(), aggs.iter().map(|agg| agg.function()).collect::<Vec<_>>());
        let is_timed =
            |function: &&Function| matches!(function, Function::ArgMin | Function::ArgMax);
        if let Some(&function) = functions.iter().find(is_timed).filter(|_| self.timeline.is_none())
        {
            return Err(Error::NeedsTimes(function));
        }
        let is_extreme = |function: &Function| {
            matches!(function, Function::Min | Function::Max | Function::Ohlc)
                || is_timed(&function)
        };
        let mut fields = schemas.iter().filter_map(|schema| schema.field_with_name(name).ok());
        if functions.iter().any(is_extreme)
            && fields.any(|field| field.dict_is_ordered() == Some(true))
        {
            return Err(Error::OrderedCategories(name.to_owned()));
        }
        let column = self.column(name, schemas)?;
        let partner = match aggs[0].weight() {
            Some(weight) => Some(self.column(weight, schemas)?),
            None if functions[0] == Function::WMean => None,
            None => self.timeline.as_ref().map(|_| 0),
        };
        for function in functions.iter().filter(|function| is_arithmetic(function)) {
            let mut read = [column].into_iter().chain(partner);
            read.try_for_each(|own| self.columns[own].check_plain(function.name()))?;
        }
        let type_of = |column: usize| &self.columns[column].data_type;
        let plan = agg_core::Plan::with_partner(
            type_of(column),
            partner.map(type_of),
            &functions,
            self.settings.options,
        )
        .map_err(|cause| Error::values(name, cause))?;
        let result = |(number, output): (usize, &agg_core::Output)| {
            let agg = aggs[output.function()];
            let name = output
                .part()
                .map_or_else(|| agg.name().to_owned(), |part| format!("{}_{part}", agg.name()));
            // Times come out in the zone of the labels.
            let labels = self.timeline.as_ref().filter(|_| is_timed(&&agg.function()));
            let data_type =
                labels.map_or(output.data_type(), |timeline| timeline.grid.label_type());
            let field = match agg.function() {
                Function::First | Function::Last | Function::Min | Function::Max => {
                    self.columns[column].field(name, data_type)
                }
                _ => Field::new(name, data_type.clone(), output.is_nullable()),
            };
            (output.function(), field, Source::Measure(self.measures.len(), number))
        };
        let results = plan.outputs().iter().enumerate().map(result).collect();
        let stamped = plan.clone().stamped();
        let partner = partner.filter(|_| stamped.partner_type().is_some());
        self.measures.push(Measure { column, partner, plan, stamped });
        Ok(results)
    }
}

/// Whether it computes with values, and does not just count or pick them.
fn is_arithmetic(function: &Function) -> bool {
    use Function::{ArgMax, ArgMin, Count, First, Last, Max, Min, Size};
    !matches!(function, Count | Size | First | Last | Min | Max | ArgMin | ArgMax)
}

/// Result columns, each with the place of its aggregate in a family.
type Results = Vec<(usize, Field, Source)>;

/// The places of the aggregates that can share their states, in order of first mention.
fn families(aggs: &[Agg]) -> Vec<Vec<usize>> {
    let apart = |agg: &Agg| {
        Some(agg.function()).filter(|function| {
            matches!(function, Function::NUnique | Function::WMean | Function::TwMean)
        })
    };
    let mut families: Vec<Vec<usize>> = Vec::new();
    for (place, agg) in aggs.iter().enumerate() {
        let is_kin = |other: &Agg| {
            (other.column(), other.weight(), apart(other))
                == (agg.column(), agg.weight(), apart(agg))
        };
        match families.iter_mut().find(|places| is_kin(&aggs[places[0]])) {
            Some(places) => places.push(place),
            None => families.push(vec![place]),
        }
    }
    families
}

fn schema(fields: impl Iterator<Item = Field>) -> Result<SchemaRef, Error> {
    let schema = Schema::new(fields.collect::<Vec<_>>());
    let mut names = HashSet::new();
    match schema.fields().iter().find(|field| !names.insert(field.name())) {
        Some(field) => Err(Error::DuplicateName(field.name().clone())),
        None => Ok(Arc::new(schema)),
    }
}
