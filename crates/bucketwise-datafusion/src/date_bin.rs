//! DataFusion's `date_bin`, as a grid.

use bucket_index::{CalendarRule, CalendarUnit, GridSpec, Moment, Origin, Rule, Span};
use datafusion::{
    arrow::datatypes::DataType, common::ScalarValue, functions::datetime::date_bin::DateBinFunc,
    physical_expr::ScalarFunctionExpr,
};

use crate::time_bucket::{DAY, Interval, literals};

/// About 100,000 years. Not far beyond, `date_bin` cannot count months and fails.
const CALENDAR_REACH: i128 = 36_500_000 * DAY;

/// The grid of `call`, if it is `date_bin` of timestamps with a constant stride and origin.
pub(crate) fn spec(call: &ScalarFunctionExpr, time_type: &DataType) -> Option<GridSpec> {
    call.fun().inner().downcast_ref::<DateBinFunc>()?;
    let DataType::Timestamp(..) = time_type else { return None };
    let (stride, origin) = match literals(call)?[..] {
        [stride] => (stride, 0),
        [stride, &ScalarValue::TimestampNanosecond(Some(origin), _)] => (stride, origin),
        _ => return None,
    };
    let spec = match Interval::of(stride)? {
        Interval { months: 0, nanos } if i64::try_from(nanos).is_ok() => {
            GridSpec::new(Rule::Fixed(Span::Nanos(nanos)))
        }
        Interval { months, nanos: 0 } => {
            let months = CalendarRule::new(months.try_into().ok()?, CalendarUnit::Month);
            let [start, end] = [-1, 1].map(|sign| Some(Moment::Instant(sign * CALENDAR_REACH)));
            GridSpec { start, end, ..GridSpec::new(Rule::Calendar(months)) }
        }
        _ => return None,
    };
    // It counts in UTC, whatever the column's zone.
    let (zone, origin) = (Some("UTC".parse().ok()?), Origin::At(Moment::Instant(origin.into())));
    Some(GridSpec { zone, origin, ..spec })
}
