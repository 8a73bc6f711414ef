use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field};
use fearless_simd::Level;

use crate::{
    Error, Fraction, Function, Options, Picks, States, WordKind, WordType,
    aggregates::{self, Finish, Finishing},
    decoded_type,
    states::Need,
};

/// The aggregates of one column, as shared primitives and a finish for each output.
#[derive(Debug, Clone)]
pub struct Plan {
    value_type: DataType,
    partner_type: Option<DataType>,
    is_stamped: bool,
    pub(crate) has_raw_floats: bool,
    options: Options,
    outputs: Vec<Output>,
}

/// One result column of a [`Plan`].
#[derive(Debug, Clone)]
pub struct Output {
    pub(crate) part: Option<&'static str>,
    pub(crate) data_type: DataType,
    pub(crate) need: Need,
    pub(crate) finish: Finish,
    /// The function's place in the request.
    pub(crate) function: usize,
    /// For a quantile.
    pub(crate) fraction: Fraction,
}

impl Output {
    /// Which of the plan's functions it comes from.
    pub fn function(&self) -> usize {
        self.function
    }

    /// Its name within a function that has several outputs, such as `open`.
    pub fn part(&self) -> Option<&'static str> {
        self.part
    }

    /// Its type.
    pub fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// Whether it can be null, as all but counts and sizes can.
    pub fn is_nullable(&self) -> bool {
        !matches!(self.need, Need::Size | Need::Count)
    }
}

impl Plan {
    /// Plans `functions` over a column of `data_type`.
    ///
    /// Encoded columns give results of their [decoded type](decoded_type). A column of type
    /// `Null` is taken for `Float64` values that are all missing.
    ///
    /// # Errors
    ///
    /// A function does not take the type.
    pub fn new(
        data_type: &DataType,
        functions: &[Function],
        options: Options,
    ) -> Result<Self, Error> {
        Self::with_partner(data_type, None, functions, options)
    }

    /// As [`new`](Self::new), with a second column of `partner_type` beside the values: the
    /// weights for `wmean`, or the times for `argmin` and `argmax`. Where the plan
    /// [reads it](Self::partner_type), a row without a partner counts as null.
    ///
    /// # Errors
    ///
    /// Also if a function needs a partner of another type.
    pub fn with_partner(
        data_type: &DataType,
        partner_type: Option<&DataType>,
        functions: &[Function],
        options: Options,
    ) -> Result<Self, Error> {
        let (value_type, partner_type) = (planned_type(data_type), partner_type.map(planned_type));
        let mut outputs = Vec::new();
        for (place, &function) in functions.iter().enumerate() {
            check_partner(function, partner_type.as_ref())?;
            let partner = partner_type.as_ref().unwrap_or(&DataType::Null);
            let parts = aggregates::outputs(function, &value_type, partner).map_err(|takes| {
                Error::UnsupportedType { function, takes, data_type: data_type.clone() }
            })?;
            outputs.extend(parts.into_iter().map(|output| Output { function: place, ..output }));
        }
        Ok(Self {
            value_type,
            partner_type,
            is_stamped: false,
            has_raw_floats: false,
            options,
            outputs,
        })
    }

    /// Has the first and last values keep their [stamps](crate::primitive::Stamp), so that states
    /// can be merged in any order. A partner of integers or times gives the stamps' times.
    #[must_use]
    pub fn stamped(self) -> Self {
        Self { is_stamped: true, ..self }
    }

    /// Has `sum`, `min` and `max` of floats give the bits that a plain loop would, for an engine
    /// that tells NaNs apart.
    ///
    /// A NaN keeps its sign and payload. Sums start from 0.0, so none is -0.0. The extremes follow
    /// [`f64::total_cmp`], so a NaN shows only at the end that its sign says.
    #[must_use]
    pub fn with_raw_floats(self) -> Self {
        Self { has_raw_floats: true, ..self }
    }

    /// Has stamps go by row alone, for rows that come in time order and states that are not kept.
    #[must_use]
    pub fn in_time_order(mut self) -> Self {
        self.is_stamped = false;
        Self { partner_type: self.partner_type().cloned(), ..self }
    }

    /// The type of the partner column, if any primitive reads it.
    pub fn partner_type(&self) -> Option<&DataType> {
        let reads = |output: &Output| match output.need {
            Need::Weighted | Need::Peak(_) => true,
            Need::First | Need::Last => self.is_stamped,
            _ => false,
        };
        self.partner_type.as_ref().filter(|_| self.outputs.iter().any(reads))
    }

    /// How to read the partner column as times, if it is read and can be.
    pub fn times(&self) -> Option<WordType> {
        self.partner_type().and_then(as_times)
    }

    /// The type of the values that the primitives hold.
    pub fn value_type(&self) -> &DataType {
        &self.value_type
    }

    /// The rules that the plan follows.
    pub fn options(&self) -> Options {
        self.options
    }

    /// The result columns, in the order of the functions.
    pub fn outputs(&self) -> &[Output] {
        &self.outputs
    }

    /// The primitives for a driver to fill, with no groups yet.
    pub fn new_states(&self) -> States {
        let mut states = States::default();
        for output in &self.outputs {
            states.add(output.need, &self.value_type);
            if output.is_nullable() {
                states.add(Need::Count, &self.value_type);
            }
        }
        if self.is_stamped {
            states.firsts = states.firsts.map(Picks::stamped);
            states.lasts = states.lasts.map(Picks::stamped);
        }
        states
    }

    /// The columns that states are [stored](Self::store) as.
    pub fn stored_fields(&self) -> Vec<Field> {
        stored_fields(&self.new_states())
    }

    /// Whether `states` are such as this plan makes, with `groups` groups.
    pub fn fits(&self, states: &States, groups: usize) -> bool {
        states.entries().all(|(_, entries)| entries.groups() == Some(groups))
            && stored_fields(states) == self.stored_fields()
    }

    /// The first `groups` groups of `states`, as plain arrays that hold on to no input.
    ///
    /// # Errors
    ///
    /// Their strings are more than one array holds.
    ///
    /// # Panics
    ///
    /// As [`finish`](Self::finish).
    pub fn store(&self, states: &States, groups: usize) -> Result<Vec<ArrayRef>, Error> {
        let mut arrays = Vec::new();
        for (name, entries) in states.entries() {
            // A driver may keep stamps that the plan has no use for.
            let parts =
                if matches!(name, "first" | "last") && !self.is_stamped { 1 } else { usize::MAX };
            arrays.extend(entries.store(groups)?.into_iter().take(parts).map(|(_, array)| array));
        }
        Ok(arrays)
    }

    /// The states that `columns` [store](Self::store).
    ///
    /// # Errors
    ///
    /// The columns are not those of [`stored_fields`](Self::stored_fields), or differ in length.
    pub fn load(&self, mut columns: &[ArrayRef]) -> Result<States, Error> {
        let fields = self.stored_fields();
        if columns.len() != fields.len() {
            return Err(Error::Damaged(format!(
                "{} columns in place of {}",
                columns.len(),
                fields.len()
            )));
        }
        for (field, column) in fields.iter().zip(columns) {
            let is_sound = column.data_type() == field.data_type()
                && column.len() == columns[0].len()
                && (field.is_nullable() || column.null_count() == 0);
            if !is_sound {
                return Err(Error::Damaged(format!(
                    "{} has another type or length, or nulls",
                    field.name()
                )));
            }
        }
        let mut states = self.new_states();
        states.entries_mut().for_each(|entries| entries.load(&mut columns));
        if states.sizes.iter().chain(&states.counts).flatten().fold(0, |all, count| all | count) < 0
        {
            return Err(Error::Damaged("a count is negative".to_owned()));
        }
        Ok(states)
    }

    /// One array per output, for the first `groups` groups of `states`.
    ///
    /// # Errors
    ///
    /// A sum that is not null does not fit its type.
    ///
    /// # Panics
    ///
    /// If `states` come from another plan, or have fewer groups.
    pub fn finish(
        &self,
        simd: Level,
        states: &States,
        groups: usize,
    ) -> Result<Vec<ArrayRef>, Error> {
        let finishing = Finishing::new(simd, self, states, groups);
        self.outputs.iter().map(|output| (output.finish)(&finishing, output)).collect()
    }
}

fn stored_fields(states: &States) -> Vec<Field> {
    let mut fields = Vec::new();
    for (name, entries) in states.entries() {
        for (part, array) in entries.store(0).expect("no values fit any array") {
            let is_picked = matches!((name, part), ("min" | "max" | "first" | "last", ""));
            fields.push(Field::new(format!("{name}{part}"), array.data_type().clone(), is_picked));
        }
    }
    fields
}

fn planned_type(data_type: &DataType) -> DataType {
    match decoded_type(data_type) {
        DataType::Null => DataType::Float64,
        other => other.clone(),
    }
}

fn as_times(data_type: &DataType) -> Option<WordType> {
    WordType::of(data_type).filter(|words| words.kind() != WordKind::Float)
}

fn check_partner(function: Function, found: Option<&DataType>) -> Result<(), Error> {
    let needs = match function {
        Function::WMean if !found.is_some_and(DataType::is_numeric) => "numbers for weights",
        Function::ArgMin | Function::ArgMax if found.and_then(as_times).is_none() => "times",
        _ => return Ok(()),
    };
    Err(Error::Partner { function, needs, found: found.cloned() })
}
