//! The survey's seeded tables: `time`, the keys `k0` and on, the values `v` and the weights `w`.

use std::sync::Arc;

use arrow_array::{types::Int64Type, *};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::nullif::nullif;
use rand::{RngExt, SeedableRng, rngs::SmallRng};

use crate::workload::Spacing;

/// The mean microseconds from one row to the next.
const GAP: f64 = 8e6;

#[derive(Clone)]
pub(super) struct Shape {
    pub(super) times: Option<Times>,
    pub(super) zone: Option<&'static str>,
    pub(super) key_types: Vec<DataType>,
    pub(super) keys: Keys,
    pub(super) value_type: DataType,
    /// The shares of rows.
    pub(super) null_keys: f64,
    pub(super) null_values: f64,
    pub(super) chunk_rows: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Times {
    Poisson,
    Bursty,
    /// One row in a hundred is up to an hour late.
    Late,
}

#[derive(Clone, Copy)]
pub(super) enum Keys {
    /// 3,000 of them, or one for 30 rows if that is fewer.
    Uniform,
    /// Log-uniform over one for 30 rows.
    Skewed,
    /// Each has 30 rows in a row, on average.
    Runs,
    /// Ascending, with three rows each on average.
    Rising,
    Distinct,
}

impl Default for Shape {
    fn default() -> Self {
        Self {
            times: None,
            zone: None,
            key_types: Vec::new(),
            keys: Keys::Uniform,
            value_type: DataType::Float64,
            null_keys: 0.0,
            null_values: 0.0,
            chunk_rows: 65_536,
        }
    }
}

impl Shape {
    pub(super) fn key_names(&self) -> impl Iterator<Item = String> + use<> {
        (0..self.key_types.len()).map(|place| format!("k{place}"))
    }

    pub(super) fn batches(&self, rows: usize, has_weights: bool) -> Vec<RecordBatch> {
        let rng = &mut SmallRng::seed_from_u64(8);
        let mut columns = Vec::new();
        columns
            .extend(self.times.map(|times| ("time".to_owned(), times.draw(rng, rows, self.zone))));
        for (name, key_type) in self.key_names().zip(&self.key_types) {
            let keys = typed(self.keys.draw(rng, rows), key_type);
            columns.push((name, punched(rng, keys, self.null_keys)));
        }
        let mut draw = |value_type| {
            let numbers = (0..rows).map(|_| rng.random_range(1..10_000_000));
            typed(Int64Array::from_iter_values(numbers), value_type)
        };
        columns.extend(has_weights.then(|| ("w".to_owned(), draw(&DataType::Float64))));
        let values = draw(&self.value_type);
        columns.push(("v".to_owned(), punched(rng, values, self.null_values)));
        let table = RecordBatch::try_from_iter(columns).expect("the columns are equally long");
        let starts = (0..rows).step_by(self.chunk_rows);
        starts.map(|start| table.slice(start, self.chunk_rows.min(rows - start))).collect()
    }
}

impl Times {
    fn draw(self, rng: &mut SmallRng, rows: usize, zone: Option<&str>) -> ArrayRef {
        let spacing = if matches!(self, Self::Bursty) { Spacing::Bursty } else { Spacing::Poisson };
        let nanos = spacing.times(rows);
        // Adding the row leaves no ties, which the engines would break differently.
        let micros = nanos.iter().zip(0..).map(|(time, row)| {
            let is_late = matches!(self, Self::Late) && rng.random_ratio(1, 100);
            let delay = if is_late { rng.random_range(0..3_600_000_000) } else { 0 };
            nanos[0] / 1000 + ((time - nanos[0]) as f64 / 1e6 * GAP) as i64 + row - delay
        });
        Arc::new(TimestampMicrosecondArray::from_iter_values(micros).with_timezone_opt(zone))
    }
}

impl Keys {
    fn draw(self, rng: &mut SmallRng, rows: usize) -> Int64Array {
        let (few, mut last) = (rows as i64 / 30, 0);
        let scattered = |number: i64| number * 7919 % 1_000_000_007;
        Int64Array::from_iter_values((0..rows as i64).map(|row| match self {
            Self::Uniform => scattered(rng.random_range(0..few.min(3000))),
            Self::Skewed => scattered((few as f64).powf(rng.random()) as i64),
            Self::Runs => {
                last += i64::from(rng.random_ratio(1, 30));
                scattered(last)
            }
            Self::Rising => {
                last += i64::from(rng.random_ratio(1, 3));
                last
            }
            Self::Distinct => scattered(row),
        }))
    }
}

/// `numbers` as values of any type. Narrow types keep their remainders, and strings their digits.
fn typed(numbers: Int64Array, to: &DataType) -> ArrayRef {
    let below = |end: i64| numbers.unary::<_, Int64Type>(|number| number % end);
    let cast = |array: &dyn Array, to| cast(array, to).expect("the numbers fit");
    match to {
        DataType::Boolean => cast(&below(2), to),
        DataType::Int8 => cast(&below(101), to),
        DataType::Date32 => cast(&cast(&below(20_011), &DataType::Int32), to),
        DataType::Dictionary(_, values) => cast(&cast(&numbers, values), to),
        DataType::FixedSizeBinary(_) => {
            let spread = |&number: &i64| (number as u128).wrapping_mul(u128::MAX / 1_000_003);
            let bytes = numbers.values().iter().map(|number| spread(number).to_le_bytes());
            Arc::new(FixedSizeBinaryArray::try_from_iter(bytes).expect("there are rows"))
        }
        _ => cast(&numbers, to),
    }
}

/// `array` with a `share` of its rows null, at random.
fn punched(rng: &mut SmallRng, array: ArrayRef, share: f64) -> ArrayRef {
    if share == 0.0 {
        return array;
    }
    let holes: BooleanArray = (0..array.len()).map(|_| Some(rng.random_bool(share))).collect();
    nullif(&array, &holes).expect("they are equally long")
}
