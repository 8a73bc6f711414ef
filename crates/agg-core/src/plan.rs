use arrow_array::ArrayRef;
use arrow_schema::DataType;
use fearless_simd::Level;

use crate::{
    Error, Function, Options, States,
    aggregates::{self, Finish, Finishing},
    decoded_type,
    states::Need,
};

/// The aggregates of one column, as shared primitives and a finish for each output.
#[derive(Debug, Clone)]
pub struct Plan {
    value_type: DataType,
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
        let value_type = match decoded_type(data_type) {
            DataType::Null => DataType::Float64,
            other => other.clone(),
        };
        let mut outputs = Vec::new();
        for (place, &function) in functions.iter().enumerate() {
            let parts = aggregates::outputs(function, &value_type).map_err(|takes| {
                Error::UnsupportedType { function, takes, data_type: data_type.clone() }
            })?;
            outputs.extend(parts.into_iter().map(|output| Output { function: place, ..output }));
        }
        Ok(Self { value_type, options, outputs })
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
        states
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
        self.outputs.iter().map(|output| (output.finish)(&finishing, &output.data_type)).collect()
    }
}
