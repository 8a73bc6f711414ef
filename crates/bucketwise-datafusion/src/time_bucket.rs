//! The SQL function `time_bucket`.

use std::sync::Arc;

use agg_core::decoded_type;
use bucket_index::{
    CalendarRule, CalendarUnit, Grid, GridSpec, Labeler, Moment, Origin, Rule, Span, Zone,
};
use datafusion::{
    arrow::datatypes::{DataType, Field, FieldRef, TimeUnit},
    common::{ScalarValue, exec_datafusion_err, internal_err, plan_datafusion_err, plan_err},
    error::{DataFusionError, Result},
    logical_expr::{
        ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
        Volatility,
        sort_properties::{ExprProperties, SortProperties},
    },
    physical_expr::{ScalarFunctionExpr, expressions::Literal},
};

use crate::key::labels_as;

pub(crate) const DAY: i128 = 86_400_000_000_000;

const USAGE: &str = "write time_bucket(width, time), and then any of a zone such as 'Europe/Paris', \
                     a timestamp for the origin and an interval for the offset";

/// `time_bucket(width, time [, zone] [, origin] [, offset])`: the label of each time's bucket.
///
/// | Argument | Is |
/// |---|---|
/// | `width` | An interval, any rule as text (`'15min'`, `'1q'`, `'ME'`, `'B'`), or an integer |
/// | `time` | Timestamps, dates, durations or integers |
/// | `zone` | Text. Days, weeks and months are those of this zone, or else of the column's |
/// | `origin` | An edge: a timestamp or a date, or an integer. Without a zone of its own it is wall time |
/// | `offset` | An interval that moves every edge |
///
/// The last three are told apart by type, and may come in any order. All but `time` are constants.
pub fn time_bucket() -> Arc<ScalarUDF> {
    Arc::new(TimeBucket(Signature::user_defined(Volatility::Immutable)).into())
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct TimeBucket(Signature);

impl ScalarUDFImpl for TimeBucket {
    fn name(&self) -> &str {
        "time_bucket"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn coerce_types(&self, types: &[DataType]) -> Result<Vec<DataType>> {
        let mut types: Vec<_> = types.iter().map(|own| decoded_type(own).clone()).collect();
        let [width, time, ..] = &mut types[..] else { return plan_err!("{USAGE}") };
        if time.is_null() && width.is_integer() {
            *time = DataType::Int64;
        } else if time.is_string() || time.is_null() {
            *time = DataType::Timestamp(TimeUnit::Nanosecond, None);
        }
        Ok(types)
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        internal_err!("the type of time_bucket depends on its zone")
    }

    fn return_field_from_args(&self, args: ReturnFieldArgs) -> Result<FieldRef> {
        let (fields, constants) = (args.arg_fields, args.scalar_arguments);
        let Some(time) = fields.get(1) else { return plan_err!("{USAGE}") };
        // Literals are refused while planning, and so also where there are no rows.
        let known = settings(constants).map(|value| value.filter(|value| !value.is_null()));
        if let Some(known) = known.collect::<Option<Vec<_>>>() {
            Grid::new(&parse(&known)?, time.data_type()).map_err(refused)?;
        }
        let mut data_type = time.data_type().clone();
        if let Some(place) = (2..fields.len()).find(|&place| fields[place].data_type().is_string())
            && let DataType::Timestamp(_, own) = &mut data_type
        {
            let Some(name) = constants[place].and_then(|name| name.try_as_str()?) else {
                return plan_err!(
                    "the zone of time_bucket must be a literal, as in 'Europe/Paris'"
                );
            };
            *own = Some(zone(name)?.name().into());
        }
        let is_nullable = fields.iter().any(|field| field.is_nullable());
        Ok(Field::new(self.name(), data_type, is_nullable).into())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let (args, label_type) = (&call.args, call.return_type());
        let constants = settings(args).map(|arg| match arg {
            ColumnarValue::Scalar(value) => Ok(value),
            _ => plan_err!("all arguments of time_bucket but the time must be constants"),
        });
        let constants = constants.collect::<Result<Vec<_>>>()?;
        if constants.iter().any(|value| value.is_null()) {
            return Ok(ColumnarValue::Scalar(ScalarValue::try_new_null(label_type)?));
        }
        let times = args[1].to_array(1)?;
        let grid = Grid::new(&parse(&constants)?, times.data_type()).map_err(refused)?;
        let labels = Labeler::new(grid).and_then(|mut labeler| labeler.label(&times));
        let labels = labels.map_err(|cause| exec_datafusion_err!("time_bucket: {cause}"))?;
        let labels = labels_as(labels, label_type);
        Ok(match args[1] {
            ColumnarValue::Array(_) => ColumnarValue::Array(labels),
            _ => ColumnarValue::Scalar(ScalarValue::try_from_array(&labels, 0)?),
        })
    }

    fn output_ordering(&self, args: &[ExprProperties]) -> Result<SortProperties> {
        let is_constant = |arg: &ExprProperties| arg.sort_properties == SortProperties::Singleton;
        Ok(match settings(args).all(is_constant) {
            true => args[1].sort_properties,
            false => SortProperties::Unordered,
        })
    }
}

/// An SQL interval, with days of 24 hours.
pub(crate) struct Interval {
    pub(crate) months: i32,
    pub(crate) nanos: i128,
}

impl Interval {
    pub(crate) fn of(value: &ScalarValue) -> Option<Self> {
        let (months, days, nanos) = match *value {
            ScalarValue::IntervalYearMonth(months) => (months?, 0, 0),
            ScalarValue::IntervalDayTime(Some(parts)) => {
                (0, parts.days, i64::from(parts.milliseconds) * 1_000_000)
            }
            ScalarValue::IntervalMonthDayNano(Some(parts)) => {
                (parts.months, parts.days, parts.nanoseconds)
            }
            _ => return None,
        };
        Some(Self { months, nanos: i128::from(days) * DAY + i128::from(nanos) })
    }

    fn span(self) -> Result<Span> {
        match self {
            Self { months: 0, nanos } => Ok(Span::Nanos(nanos)),
            Self { months, nanos: 0 } => Ok(Span::Months(months)),
            _ => plan_err!("an interval of time_bucket cannot mix months with shorter units"),
        }
    }
}

/// The grid of `call`, if it is `time_bucket` with valid settings.
pub(crate) fn spec(call: &ScalarFunctionExpr) -> Option<GridSpec> {
    call.fun().inner().downcast_ref::<TimeBucket>()?;
    parse(&literals(call)?).ok()
}

/// The arguments of `call` but its time, if all are literals.
pub(crate) fn literals(call: &ScalarFunctionExpr) -> Option<Vec<&ScalarValue>> {
    settings(call.args()).map(|arg| arg.downcast_ref().map(Literal::value)).collect()
}

/// All arguments but the second, which is the time.
fn settings<T>(args: &[T]) -> impl Iterator<Item = &T> {
    args.iter().take(1).chain(args.iter().skip(2))
}

fn parse(settings: &[&ScalarValue]) -> Result<GridSpec> {
    let (mut spec, mut origin) = (GridSpec::new(rule(settings[0])?), None);
    for &value in &settings[1..] {
        let is_repeated = if let Some(name) = value.try_as_str().flatten() {
            spec.zone.replace(zone(name)?).is_some()
        } else if let Some(interval) = Interval::of(value) {
            spec.offset.replace(interval.span()?).is_some()
        } else {
            origin.replace(moment(value).ok_or_else(|| misplaced(value))?).is_some()
        };
        if is_repeated {
            return Err(misplaced(value));
        }
    }
    Ok(GridSpec { origin: origin.map_or(Origin::Epoch, Origin::At), ..spec })
}

fn rule(width: &ScalarValue) -> Result<Rule> {
    if let Some(text) = width.try_as_str().flatten() {
        return match text.parse().map_err(refused)? {
            // They would make nulls at both ends, against the order that the function promises.
            Rule::Edges(_) => plan_err!("time_bucket takes no list of edges; use CASE"),
            rule => Ok(rule),
        };
    }
    let span = match Interval::of(width) {
        Some(interval) => interval.span()?,
        None => Span::Integer(integer(width).ok_or_else(|| misplaced(width))?.into()),
    };
    let calendar = |count: i128, unit| match count.try_into() {
        Ok(count) => Ok(Rule::Calendar(CalendarRule::new(count, unit))),
        Err(_) => plan_err!("the width of time_bucket must be positive"),
    };
    match span {
        Span::Months(months) => calendar(months.into(), CalendarUnit::Month),
        // SQL keeps a week as seven days, and it should start on a Monday.
        Span::Nanos(nanos) if nanos % (7 * DAY) == 0 => {
            calendar(nanos / (7 * DAY), CalendarUnit::Week)
        }
        span => Ok(Rule::Fixed(span)),
    }
}

fn zone(name: &str) -> Result<Zone> {
    name.parse().or_else(|cause| match name.parse() {
        Ok(Moment::Wall(_) | Moment::Instant(_)) => {
            plan_err!("time_bucket takes text for a zone; write the origin as timestamp '{name}'")
        }
        _ => Err(refused(cause)),
    })
}

fn moment(value: &ScalarValue) -> Option<Moment> {
    let (ticks, tick, zone) = match value {
        ScalarValue::TimestampSecond(ticks, zone) => (*ticks, 1_000_000_000, zone),
        ScalarValue::TimestampMillisecond(ticks, zone) => (*ticks, 1_000_000, zone),
        ScalarValue::TimestampMicrosecond(ticks, zone) => (*ticks, 1000, zone),
        ScalarValue::TimestampNanosecond(ticks, zone) => (*ticks, 1, zone),
        ScalarValue::Date32(days) => (days.map(i64::from), DAY, &None),
        ScalarValue::Date64(ticks) => (*ticks, 1_000_000, &None),
        _ => return Some(Moment::FromZero(Span::Integer(integer(value)?.into()))),
    };
    let nanos = i128::from(ticks?) * tick;
    Some(if zone.is_some() { Moment::Instant(nanos) } else { Moment::Wall(nanos) })
}

fn integer(value: &ScalarValue) -> Option<i64> {
    let wide = value.data_type().is_integer().then(|| value.cast_to(&DataType::Int64))?;
    wide.ok()?.try_into().ok()
}

fn misplaced(value: &ScalarValue) -> DataFusionError {
    plan_datafusion_err!("time_bucket has no place for the {} {value}; {USAGE}", value.data_type())
}

fn refused(cause: bucket_index::Error) -> DataFusionError {
    plan_datafusion_err!("time_bucket: {cause}")
}
