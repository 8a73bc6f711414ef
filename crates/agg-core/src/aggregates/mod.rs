//! The aggregates, one to a file: the types it takes, the primitive it needs, and its finish.

mod count;
mod extreme;
mod fsum;
mod mean;
mod ohlc;
mod peak;
mod position;
mod quantile;
mod sum;
mod variance;
mod wmean;

use std::cell::OnceCell;

use arrow_array::ArrayRef;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use fearless_simd::{Level, dispatch};

pub use self::quantile::between;
use crate::{
    Error, Fraction, Function, Options, Output, Plan, States, primitive::End, states::Need,
};

/// Makes the array of one output.
pub(crate) type Finish = fn(&Finishing, &Output) -> Result<ArrayRef, Error>;

/// The types that a function takes, in words, when it is given another.
type Takes = &'static str;

pub(crate) fn outputs(
    function: Function,
    input: &DataType,
    partner: &DataType,
) -> Result<Vec<Output>, Takes> {
    Ok(vec![match function {
        Function::Count => count::count(),
        Function::Size => count::size(),
        Function::Sum => sum::sum(input)?,
        Function::Mean => mean::mean(input)?,
        Function::Min => extreme::min(input)?,
        Function::Max => extreme::max(input)?,
        Function::First => position::first(input),
        Function::Last => position::last(input),
        Function::Fsum => fsum::fsum(input)?,
        Function::Var => variance::var(input)?,
        Function::Std => variance::std(input)?,
        Function::Median => quantile::quantile(input, Fraction::HALF)?,
        Function::Quantile(fraction) => quantile::quantile(input, fraction)?,
        Function::WMean => wmean::wmean(input)?,
        Function::ArgMin => peak::peak(input, partner, End::Least)?,
        Function::ArgMax => peak::peak(input, partner, End::Greatest)?,
        Function::NUnique => return Err("a table of keys, which only the facade has"),
        Function::TwMean => return Err("buckets of time, which only the facade has"),
        Function::Ohlc => return ohlc::ohlc(input),
    }])
}

fn output(data_type: DataType, need: Need, finish: Finish) -> Output {
    Output { part: None, data_type, need, finish, function: 0, fraction: Fraction::HALF }
}

/// A float that is made of numbers.
fn of_numbers(input: &DataType, need: Need, finish: Finish) -> Result<Output, Takes> {
    if input.is_numeric() { Ok(output(DataType::Float64, need, finish)) } else { Err("numbers") }
}

/// What a finish works from: the leading groups of a plan's states.
pub(crate) struct Finishing<'a> {
    simd: Level,
    input: &'a DataType,
    options: Options,
    has_raw_floats: bool,
    states: &'a States,
    groups: usize,
    nulls: OnceCell<Option<NullBuffer>>,
}

impl<'a> Finishing<'a> {
    pub(crate) fn new(simd: Level, plan: &'a Plan, states: &'a States, groups: usize) -> Self {
        let (input, options) = (plan.value_type(), plan.options());
        let has_raw_floats = plan.has_raw_floats;
        Self { simd, input, options, has_raw_floats, states, groups, nulls: OnceCell::new() }
    }

    fn counts(&self) -> &'a [i64] {
        &planned(&self.states.counts)[..self.groups]
    }

    /// Marks the groups that have no value, or fewer than `min_count`.
    fn nulls(&self) -> Option<NullBuffer> {
        self.nulls.get_or_init(|| self.fewer_than(1)).clone()
    }

    /// Marks the groups that have fewer values than `least`, or than `min_count`.
    fn fewer_than(&self, least: usize) -> Option<NullBuffer> {
        let needed = i64::try_from(self.options.min_count.max(least)).unwrap_or(i64::MAX);
        at_least(self.simd, self.counts(), needed)
    }

    /// Collects `convert` over `items`, compiled for the SIMD level.
    #[inline(always)]
    fn map<T, U: Copy + Default>(&self, items: &[T], convert: impl Fn(usize, &T) -> U) -> Vec<U> {
        let mut results = vec![U::default(); self.groups];
        dispatch!(self.simd, _ => {
            for (group, (result, item)) in results.iter_mut().zip(items).enumerate() {
                *result = convert(group, item);
            }
        });
        results
    }
}

/// The entries of a primitive that the plan asked for.
fn entries<T>(primitive: &Option<Vec<T>>) -> &[T] {
    planned::<Vec<T>>(primitive)
}

fn planned<T>(primitive: &Option<T>) -> &T {
    primitive.as_ref().expect("the states come from this plan")
}

fn at_least(simd: Level, counts: &[i64], needed: i64) -> Option<NullBuffer> {
    let mut words = vec![0; counts.len().div_ceil(64)];
    dispatch!(simd, _ => {
        for (word, counts) in words.iter_mut().zip(counts.chunks(64)) {
            for (bit, &count) in counts.iter().enumerate() {
                *word |= u64::from(count >= needed) << bit;
            }
            *word = word.to_le();
        }
    });
    let nulls = NullBuffer::new(BooleanBuffer::new(words.into(), 0, counts.len()));
    (nulls.null_count() > 0).then_some(nulls)
}

/// One bit pattern for every NaN, since payloads follow the order of operands.
#[inline(always)]
fn canonical(value: f64) -> f64 {
    if value.is_nan() { f64::NAN } else { value }
}
