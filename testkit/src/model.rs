//! Aggregates the slow and obvious way: one group, and one value, at a time.

use std::{cmp::Ordering, collections::HashSet, sync::Arc};

use arrow_array::{cast::AsArray, types::*, *};
use arrow_buffer::i256;
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::take::take;

use crate::keys::{Equality, keys_of};

/// The options of a request.
#[derive(Debug, Clone, Copy)]
pub struct Rules {
    /// A result of fewer values is null.
    pub min_count: usize,
    /// NaN is null.
    pub skips_nan: bool,
}

impl Default for Rules {
    fn default() -> Self {
        Self { min_count: 1, skips_nan: false }
    }
}

/// A sum does not fit its type.
#[derive(Debug, PartialEq)]
pub struct Overflow;

#[derive(Debug, Clone)]
enum Value {
    Exact(i256),
    Float(f64),
    Bytes(Vec<u8>),
    Other,
}

impl Value {
    fn is_nan(&self) -> bool {
        matches!(self, Self::Float(float) if float.is_nan())
    }

    fn float(&self, input: &DataType) -> f64 {
        match self {
            Self::Exact(exact) => {
                format!("{exact}e{}", -scale(input).unwrap_or(0)).parse().unwrap()
            }
            Self::Float(float) => *float,
            _ => panic!("{self:?} is no number"),
        }
    }

    fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Exact(a), Self::Exact(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.total_cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            _ => panic!("{self:?} has no order"),
        }
    }
}

/// A group's non-null rows and their values.
type Group = Vec<(usize, Value)>;

/// The outputs of the function called `name`, for each group of rows of a plain `array`.
pub fn aggregate(
    array: &ArrayRef,
    groups: &[Vec<usize>],
    name: &str,
    rules: Rules,
) -> Result<Vec<ArrayRef>, Overflow> {
    aggregate_beside(array, None, groups, name, rules)
}

/// As [`aggregate`], with the `partner` column of weights or times that the function needs.
pub fn aggregate_beside(
    array: &ArrayRef,
    partner: Option<&ArrayRef>,
    groups: &[Vec<usize>],
    name: &str,
    rules: Rules,
) -> Result<Vec<ArrayRef>, Overflow> {
    if name == "ohlc" {
        let parts = ["first", "max", "min", "last"];
        return parts
            .iter()
            .map(|part| Ok(aggregate(array, groups, part, rules)?.remove(0)))
            .collect();
    }
    let weights = partner.filter(|_| name == "wmean").map(|weights| (weights, values(weights)));
    let values = values(array);
    let has = |array: &ArrayRef, values: &[Value], row| {
        array.is_valid(row) && !(rules.skips_nan && values[row].is_nan())
    };
    let counts = |row: &&usize| {
        has(array, &values, **row)
            && weights.as_ref().is_none_or(|(array, values)| has(array, values, **row))
    };
    let present = |rows: &Vec<usize>| {
        rows.iter().filter(counts).map(|&row| (row, values[row].clone())).collect()
    };
    let present: Vec<Group> = groups.iter().map(present).collect();
    let needed = rules.min_count.max(match name {
        "sum" | "fsum" => 0,
        "var" | "std" => 2,
        _ => 1,
    });
    let enough = present.iter().map(|group| Some(group).filter(|group| group.len() >= needed));
    let choose = |choice: fn(&Group) -> &(usize, Value)| {
        let rows: UInt64Array =
            enough.clone().map(|group| group.map(|group| choice(group).0 as u64)).collect();
        take(array, &rows, None).unwrap()
    };
    let of_floats = |of: &dyn Fn(Vec<f64>, &Group) -> Option<f64>| -> ArrayRef {
        let floats =
            |group: &Group| group.iter().map(|(_, value)| value.float(array.data_type())).collect();
        Arc::new(Float64Array::from_iter(enough.clone().map(|group| of(floats(group?), group?))))
    };
    let when = |end: Ordering| {
        let (times, ticks) = (partner.unwrap(), self::values(partner.unwrap()));
        let rows = enough.clone().map(|group| {
            let nans_first = |a: &Value, b: &Value| match (a.is_nan(), b.is_nan()) {
                (false, false) if end == Ordering::Less => a.compare(b),
                (false, false) => b.compare(a),
                (a, b) => b.cmp(&a),
            };
            let best = group?
                .iter()
                .min_by(|a, b| nans_first(&a.1, &b.1).then(ticks[a.0].compare(&ticks[b.0])));
            Some(best?.0 as u64)
        });
        take(times, &rows.collect::<UInt64Array>(), None).unwrap()
    };
    Ok(vec![match name {
        "size" => {
            Arc::new(Int64Array::from_iter_values(groups.iter().map(|rows| rows.len() as i64)))
        }
        "count" => {
            Arc::new(Int64Array::from_iter_values(present.iter().map(|rows| rows.len() as i64)))
        }
        "first" => choose(|group| &group[0]),
        "last" => choose(|group| &group[group.len() - 1]),
        "min" => choose(|group| {
            nan(group).unwrap_or_else(|| group.iter().min_by(|a, b| a.1.compare(&b.1)).unwrap())
        }),
        "max" => choose(|group| {
            nan(group).unwrap_or_else(|| group.iter().max_by(|a, b| a.1.compare(&b.1)).unwrap())
        }),
        "sum" | "fsum" => sums(array.data_type(), enough.collect())?,
        "mean" => means(array.data_type(), enough.collect()),
        "var" => of_floats(&|_, group| Some(variance(group, array.data_type()))),
        "std" => of_floats(&|_, group| Some(variance(group, array.data_type()).sqrt())),
        "median" => of_floats(&|floats, _| Some(quantile(floats, 0.5))),
        "wmean" => of_floats(&|floats, group| {
            let (array, values) = weights.as_ref().unwrap();
            let weights = group.iter().map(|(row, _)| values[*row].float(array.data_type()));
            let products: f64 =
                weights.clone().zip(floats).map(|(weight, value)| weight * value).sum();
            Some(weights.sum::<f64>()).filter(|&total| total != 0.0).map(|total| products / total)
        }),
        "argmin" => when(Ordering::Less),
        "argmax" => when(Ordering::Greater),
        "n_unique" => {
            let keys = keys_of(std::slice::from_ref(array), Equality::ZerosAndNans);
            let distinct = |group: &Group| {
                group.iter().map(|(row, _)| &keys[*row]).collect::<HashSet<_>>().len()
            };
            Arc::new(Int64Array::from_iter_values(
                present.iter().map(|group| distinct(group) as i64),
            ))
        }
        _ => {
            let fraction = name
                .strip_prefix("quantile(")
                .and_then(|rest| rest.strip_suffix(')')?.parse().ok());
            of_floats(&|floats, _| {
                Some(quantile(floats, fraction.expect("the model has the function")))
            })
        }
    }])
}

/// How far the results of the function called `name` may be from the model's, for values whose
/// sums are exact.
pub fn tolerance(name: &str, input: &DataType) -> f64 {
    match name {
        "var" | "std" => 1e-9,
        _ if input.is_decimal() => 1e-12,
        _ => 0.0,
    }
}

fn variance(group: &Group, input: &DataType) -> f64 {
    let distance = |(_, value): &(usize, Value)| match (value, &group[0].1) {
        (Value::Exact(own), Value::Exact(first)) if input.is_integer() => {
            Value::Exact(*own - *first).float(input)
        }
        (own, first) => own.float(input) - first.float(input),
    };
    let distances: Vec<_> = group.iter().map(distance).collect();
    let mean = distances.iter().sum::<f64>() / group.len() as f64;
    distances.iter().map(|distance| (distance - mean).powi(2)).sum::<f64>()
        / (group.len() - 1) as f64
}

fn quantile(mut floats: Vec<f64>, fraction: f64) -> f64 {
    floats.sort_by(f64::total_cmp);
    let place = fraction * (floats.len() - 1) as f64;
    match (floats[place.floor() as usize], floats[place.ceil() as usize]) {
        _ if floats.iter().any(|float| float.is_nan()) => f64::NAN,
        (low, high) if low.to_bits() == high.to_bits() => low,
        (low, high) if low.is_infinite() || high.is_infinite() => low + high,
        (low, high) => low + (high - low) * place.fract(),
    }
}

fn nan(group: &Group) -> Option<&(usize, Value)> {
    group.iter().find(|(_, value)| value.is_nan())
}

fn exact_sum(group: &Group) -> i256 {
    let exact =
        |value: &Value| if let Value::Exact(exact) = value { *exact } else { panic!("not exact") };
    group.iter().fold(i256::ZERO, |sum, (_, value)| sum.checked_add(exact(value)).unwrap())
}

fn float_sum(group: &Group) -> f64 {
    let floats =
        group.iter().map(
            |(_, value)| if let Value::Float(float) = value { *float } else { panic!("no float") },
        );
    floats.reduce(|a, b| a + b).unwrap_or(0.0)
}

fn sums(input: &DataType, groups: Vec<Option<&Group>>) -> Result<ArrayRef, Overflow> {
    fn narrow<T: ArrowPrimitiveType>(
        groups: &[Option<&Group>],
        fit: impl Fn(i256) -> Option<T::Native>,
    ) -> Result<PrimitiveArray<T>, Overflow> {
        groups
            .iter()
            .map(|group| group.map(|group| fit(exact_sum(group)).ok_or(Overflow)).transpose())
            .collect()
    }
    let signed = || narrow::<Int64Type>(&groups, |sum| sum.to_i128()?.try_into().ok());
    Ok(match (input, scale(input)) {
        (DataType::Decimal256(..), Some(scale)) => Arc::new(
            narrow::<Decimal256Type>(&groups, Some)?.with_precision_and_scale(76, scale).unwrap(),
        ),
        (_, Some(scale)) => {
            let fit = |sum: i256| sum.to_i128().filter(|sum| sum.unsigned_abs() < 10_u128.pow(38));
            Arc::new(
                narrow::<Decimal128Type>(&groups, fit)?
                    .with_precision_and_scale(38, scale)
                    .unwrap(),
            )
        }
        (DataType::Duration(_), _) => cast(&signed()?, input).unwrap(),
        _ if input.is_floating() => {
            Arc::new(Float64Array::from_iter(groups.iter().map(|group| group.map(float_sum))))
        }
        _ if input.is_unsigned_integer() => {
            Arc::new(narrow::<UInt64Type>(&groups, |sum| sum.to_i128()?.try_into().ok())?)
        }
        _ => Arc::new(signed()?),
    })
}

fn means(input: &DataType, groups: Vec<Option<&Group>>) -> ArrayRef {
    if input.is_temporal() {
        let floor =
            |group: &Group| exact_sum(group).as_i128().div_euclid(group.len() as i128) as i64;
        let ticks = Int64Array::from_iter(groups.iter().map(|group| group.map(floor)));
        return cast(&cast(&ticks, &storage(input)).unwrap(), input).unwrap();
    }
    let mean = |group: &Group| {
        let sum = match input.is_floating() {
            true => float_sum(group),
            false => {
                format!("{}e{}", exact_sum(group), -scale(input).unwrap_or(0)).parse().unwrap()
            }
        };
        sum / group.len() as f64
    };
    Arc::new(Float64Array::from_iter(groups.iter().map(|group| group.map(mean))))
}

fn scale(data_type: &DataType) -> Option<i8> {
    use DataType::*;
    match *data_type {
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            Some(scale)
        }
        _ => None,
    }
}

/// The integer type that a time type is stored as.
pub(crate) fn storage(data_type: &DataType) -> DataType {
    if data_type.primitive_width() == Some(4) { DataType::Int32 } else { DataType::Int64 }
}

fn values(array: &ArrayRef) -> Vec<Value> {
    let data_type = array.data_type();
    let as_type = |data_type| cast(array, &data_type).unwrap();
    let exact = |array: ArrayRef, scale| {
        let wide = cast(&array, &DataType::Decimal256(76, scale)).unwrap();
        wide.as_primitive::<Decimal256Type>().values().iter().copied().map(Value::Exact).collect()
    };
    match data_type {
        DataType::Boolean => exact(as_type(DataType::Int8), 0),
        _ if data_type.is_temporal() => exact(as_type(storage(data_type)), 0),
        _ if data_type.is_floating() => as_type(DataType::Float64)
            .as_primitive::<Float64Type>()
            .values()
            .iter()
            .copied()
            .map(Value::Float)
            .collect(),
        _ if data_type.is_numeric() => exact(array.clone(), scale(data_type).unwrap_or(0)),
        _ if data_type.is_nested() => vec![Value::Other; array.len()],
        _ => {
            let bytes = as_type(DataType::Binary);
            bytes
                .as_binary::<i32>()
                .iter()
                .map(|bytes| Value::Bytes(bytes.unwrap_or_default().to_vec()))
                .collect()
        }
    }
}

/// Panics unless the arrays are equal. NaNs equal each other, and `Float64` values may differ by
/// `tolerance`, which is relative above 1; at 0 even the signs of zeros must agree.
#[track_caller]
pub fn assert_same(found: &ArrayRef, expected: &ArrayRef, tolerance: f64, context: &str) {
    assert_eq!(found.data_type(), expected.data_type(), "{context}");
    assert_eq!(found.len(), expected.len(), "{context}");
    if !found.data_type().is_floating() {
        return assert_eq!(found, expected, "{context}");
    }
    let [found, expected] = [found, expected].map(|array| cast(array, &DataType::Float64).unwrap());
    let pairs =
        found.as_primitive::<Float64Type>().iter().zip(expected.as_primitive::<Float64Type>());
    for (group, (found, expected)) in pairs.enumerate() {
        let is_same = found.zip(expected).map_or(found == expected, |(a, b)| {
            a.to_bits() == b.to_bits()
                || (a.is_nan() && b.is_nan())
                || (a - b).abs() < tolerance * b.abs().max(1.0)
        });
        assert!(is_same, "{context}, group {group}: {found:?} is not {expected:?}");
    }
}
