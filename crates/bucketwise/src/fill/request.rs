//! Fills as they are asked for, and what they mean for each output.

use std::{str::FromStr, sync::Arc};

use agg_core::WordType;
use arrow_array::{
    Array, ArrayRef, Int64Array, StringArray, cast::AsArray, new_null_array, types::Float64Type,
};
use arrow_cast::cast;
use arrow_schema::{DataType, Field, Schema, SchemaRef};

use crate::{
    Agg, Error, Function, Moment, Suggestion,
    output::arranged,
    plan::{Plan, Stage},
};

/// What an output is in a bucket without rows.
///
/// Parses from `null`, `previous`, `next` and `linear`. Any other text is a constant, and so is
/// that in `constant(TEXT)`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fill {
    /// Null.
    Null,
    /// The value that this text spells in the output's type.
    Constant(String),
    /// The key's last output that is not null. All columns of `ohlc` take that of the close.
    Previous,
    /// The key's next output that is not null.
    Next,
    /// The line through those two, by the labels. It takes numbers, and makes the output `Float64`.
    Linear,
}

impl FromStr for Fill {
    type Err = !;

    fn from_str(text: &str) -> Result<Self, !> {
        let quoted = text.strip_circumfix("constant(", ')');
        Ok(match text {
            "null" => Self::Null,
            "previous" => Self::Previous,
            "next" => Self::Next,
            "linear" => Self::Linear,
            _ => Self::Constant(quoted.unwrap_or(text).to_owned()),
        })
    }
}

/// The fills of a request.
#[derive(Debug, Clone, Default)]
pub(crate) struct Fills {
    pub(crate) all: Option<Fill>,
    pub(crate) named: Vec<(String, Fill)>,
    pub(crate) limit: Option<usize>,
    /// Whether the range has these bounds, up to which every key is then filled.
    pub(crate) has_start: bool,
    pub(crate) has_end: bool,
}

/// Those, checked against the outputs.
#[derive(Debug)]
pub(crate) struct FillPlan {
    pub(crate) schema: SchemaRef,
    pub(super) outputs: Vec<Output>,
    pub(super) limit: Option<u64>,
    pub(crate) has_start: bool,
    pub(crate) has_end: bool,
}

#[derive(Debug)]
pub(super) struct Output {
    pub(super) way: Way,
    /// The one value that it has where that way gives none.
    pub(super) blank: ArrayRef,
}

#[derive(Debug)]
pub(super) enum Way {
    Blank,
    Constant(ArrayRef),
    /// From the output with this number, if that is another.
    Previous(Option<usize>),
    Next,
    Linear,
}

impl Fills {
    /// `None` if empty buckets are left out.
    pub(crate) fn plan(&self, plan: &Plan) -> Result<Option<FillPlan>, Error> {
        if self.all.is_none() && self.named.is_empty() {
            return self.limit.map_or(Ok(None), |_| Err(Error::LimitWithoutFill));
        }
        let mut fields = plan.schema(Stage::Finished).fields().to_vec();
        let results = fields.split_off(fields.len() - plan.outputs.len());
        let names = || {
            plan.settings
                .aggs
                .iter()
                .map(|agg| agg.name())
                .chain(results.iter().map(|field| &**field.name()))
        };
        if let Some((name, _)) = self.named.iter().find(|(name, _)| !names().any(|own| own == name))
        {
            let suggestion = Suggestion::new(name, results.iter().map(|field| &**field.name()));
            return Err(Error::MissingOutput { name: name.clone(), suggestion });
        }
        let mut outputs = Vec::new();
        for (number, (field, blank)) in results.iter().zip(blanks(plan)?).enumerate() {
            let output = self.output(plan, number, field, blank)?;
            let is_nullable = field.is_nullable() || output.blank.is_null(0);
            let own = Field::clone(field).with_data_type(output.blank.data_type().clone());
            fields.push(own.with_nullable(is_nullable).into());
            outputs.push(output);
        }
        let (has_start, has_end, limit) =
            (self.has_start, self.has_end, self.limit.map(|limit| limit as u64));
        Ok(Some(FillPlan {
            schema: Arc::new(Schema::new(fields)),
            outputs,
            limit,
            has_start,
            has_end,
        }))
    }

    fn output(
        &self,
        plan: &Plan,
        number: usize,
        field: &Field,
        blank: ArrayRef,
    ) -> Result<Output, Error> {
        use Function::{Count, Fsum, NUnique, Size, Sum};
        let (place, data_type) = (plan.outputs[number].0, field.data_type());
        let agg = &plan.settings.aggs[place];
        let named =
            |name: &str| self.named.iter().rfind(|(own, _)| own == name).map(|(_, fill)| fill);
        // Nothing happened in an empty bucket, so there is nothing to count or add up.
        let is_activity = |agg: &Agg| matches!(agg.function(), Count | Size | NUnique | Sum | Fsum);
        let fill = named(field.name())
            .or(named(agg.name()))
            .or(self.all.as_ref().filter(|_| !is_activity(agg)));
        let refuse = |problem| Error::Fill {
            name: field.name().clone(),
            data_type: data_type.clone(),
            problem,
        };
        let problem = |text: &str| {
            format!("{text:?}; use null, previous, next, linear or a value of that type")
        };
        let (way, blank) = match fill {
            // A misspelt word is a constant, and must not pass just because there are only sums.
            None => match &self.all {
                Some(Fill::Constant(text))
                    if text.parse::<f64>().is_err()
                        && plan.settings.aggs.iter().all(is_activity) =>
                {
                    return Err(refuse(problem(text)));
                }
                _ => (Way::Blank, blank),
            },
            Some(Fill::Null) => (Way::Blank, new_null_array(data_type, 1)),
            Some(Fill::Constant(text)) => (
                Way::Constant(constant(text, data_type).ok_or_else(|| refuse(problem(text)))?),
                blank,
            ),
            // The close is an `ohlc`'s last output, and any other aggregate has only one.
            Some(Fill::Previous) => {
                let last = plan.outputs.partition_point(|(own, _)| *own <= place) - 1;
                (Way::Previous(Some(last).filter(|&last| last != number)), blank)
            }
            Some(Fill::Next) => (Way::Next, blank),
            Some(Fill::Linear)
                if data_type.is_numeric() && field.extension_type_name().is_none() =>
            {
                (Way::Linear, cast(&blank, &DataType::Float64)?)
            }
            Some(Fill::Linear) => {
                return Err(refuse("a line; give it a fill of its own, such as previous".into()));
            }
        };
        Ok(Output { way, blank })
    }
}

/// The outputs of a group without rows.
fn blanks(plan: &Plan) -> Result<Vec<ArrayRef>, Error> {
    let finished = plan.measures.iter().map(|measure| {
        let mut states = measure.plan.new_states();
        states.resize(1);
        measure.plan.finish(plan.settings.tuning.simd, &states, 1)
    });
    let counts = plan.uniques.iter().map(|_| Arc::new(Int64Array::from(vec![0])) as ArrayRef);
    let means = plan.steps.iter().map(|_| new_null_array(&DataType::Float64, 1));
    arranged(
        plan,
        &finished.collect::<Result<Vec<_>, _>>()?,
        &counts.chain(means).collect::<Vec<_>>(),
    )
}

/// The value of `data_type` that `text` spells, if there is one.
fn constant(text: &str, data_type: &DataType) -> Option<ArrayRef> {
    use DataType::{Date32, Date64, Duration, Float64, Timestamp};
    if matches!(data_type, Timestamp(..) | Date32 | Date64 | Duration(_)) {
        let ticks = text.parse::<Moment>().ok()?.ticks(data_type).ok()?;
        return Some(WordType::write(vec![ticks], None, data_type));
    }
    let read = |text: &str, data_type| {
        cast(&StringArray::from(vec![text]), data_type).ok().filter(|value| value.is_valid(0))
    };
    // `0.0` is an integer too.
    let is_whole = |(_, rest): &(&str, &str)| {
        data_type.is_integer() && rest.bytes().all(|digit| digit == b'0')
    };
    let value =
        read(text.split_once('.').filter(is_whole).map_or(text, |(digits, _)| digits), data_type)?;
    // A cast would round to a decimal's scale, and take a narrow float to infinity.
    let number = |array: &dyn Array| {
        Some(cast(array, &Float64).ok()?.as_primitive::<Float64Type>().value(0))
    };
    let is_kept = match data_type {
        _ if data_type.is_decimal() => number(&value)? == number(&read(text, &Float64)?)?,
        _ if data_type.is_floating() => {
            number(&value)?.is_finite() == number(&read(text, &Float64)?)?.is_finite()
        }
        _ => true,
    };
    is_kept.then_some(value)
}
