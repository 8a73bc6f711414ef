//! What the entries of every primitive can do, whatever they hold, and how they are stored.
//!
//! A primitive of a few numbers is stored as one column per number. Users keep these columns, so a
//! change to a name, a type or a meaning here is a new format version.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, Float64Array, Int64Array, LargeListArray,
    cast::AsArray,
    types::{Float64Type, Int64Type},
};
use arrow_buffer::{OffsetBuffer, ScalarBuffer, i256};
use arrow_schema::{ArrowError, DataType, Field};

use crate::{
    Collected, Pick, Picks, capacity_bytes,
    primitive::{Compensated, Extent, Moments, Peak, Primitive, Stamp, Weighted, WideSum},
};

/// Stored columns, each with the end of its name.
pub(crate) type Columns = Vec<(&'static str, ArrayRef)>;

pub(crate) trait Entries {
    fn resize(&mut self, groups: usize);

    fn discard(&mut self, groups: usize) -> Result<(), ArrowError>;

    /// The number of groups, if all parts agree on it.
    fn groups(&self) -> Option<usize>;

    fn memory_usage(&self) -> usize;

    /// How many leading groups fit one array.
    fn fitting(&self) -> usize {
        usize::MAX
    }

    /// The first `groups` groups.
    fn store(&self, groups: usize) -> Result<Columns, ArrowError>;

    /// Becomes what the leading `columns` hold, and takes those. They have the right types.
    fn load(&mut self, columns: &mut &[ArrayRef]);
}

/// A value that is stored as 64-bit numbers.
trait Stored: Copy {
    const PARTS: &[&str];
    const IS_FLOAT: bool;

    fn part(self, part: usize) -> i64;

    fn from_parts(part: impl Fn(usize) -> i64) -> Self;
}

/// For types whose fields are the parts, in order.
macro_rules! stored {
    ($($type:ty: $is_float:literal $parts:expr;)+) => {$(
        impl Stored for $type {
            const PARTS: &[&str] = &$parts;
            const IS_FLOAT: bool = $is_float;

            fn part(self, part: usize) -> i64 {
                bytemuck::cast::<_, [i64; Self::PARTS.len()]>(self)[part]
            }

            fn from_parts(part: impl Fn(usize) -> i64) -> Self {
                bytemuck::cast::<[i64; Self::PARTS.len()], _>(std::array::from_fn(part))
            }
        }
    )+};
}

stored! {
    i64: false [""];
    f64: true [""];
    Extent: false [".low", ".high"];
    Stamp: false [".time", ".row"];
    Peak: false [".rank", ".time"];
    Compensated: true ["", ".error"];
    Moments: true [".count", ".base", ".mean", ".squares"];
    Weighted: true [".products", ".weights"];
}

impl Stored for i128 {
    const PARTS: &[&str] = &[".0", ".1"];
    const IS_FLOAT: bool = false;

    fn part(self, part: usize) -> i64 {
        (self >> (64 * part)) as i64
    }

    fn from_parts(part: impl Fn(usize) -> i64) -> Self {
        i128::from(part(1)) << 64 | i128::from(part(0) as u64)
    }
}

impl Stored for WideSum {
    const PARTS: &[&str] = &[".0", ".1", ".2", ".3", ".wraps"];
    const IS_FLOAT: bool = false;

    fn part(self, part: usize) -> i64 {
        let (low, high) = self.low.to_parts();
        [low as i128, high, self.wraps.into()][part / 2].part(part % 2)
    }

    fn from_parts(part: impl Fn(usize) -> i64) -> Self {
        let [low, high] = [0, 2].map(|first| i128::from_parts(|at| part(first + at)));
        Self { low: i256::from_parts(low as u128, high), wraps: part(4) }
    }
}

fn store<T: Stored>(items: &[T]) -> Columns {
    let column = |(part, &name)| {
        let words: ScalarBuffer<i64> = items.iter().map(|item| item.part(part)).collect();
        let array: ArrayRef = match T::IS_FLOAT {
            true => Arc::new(Float64Array::new(words.into_inner().into(), None)),
            false => Arc::new(Int64Array::new(words, None)),
        };
        (name, array)
    };
    T::PARTS.iter().enumerate().map(column).collect()
}

fn load<T: Stored>(columns: &mut &[ArrayRef]) -> Vec<T> {
    let words = |array| -> &[i64] {
        let array: &ArrayRef = array;
        match T::IS_FLOAT {
            true => bytemuck::cast_slice(array.as_primitive::<Float64Type>().values()),
            false => array.as_primitive::<Int64Type>().values(),
        }
    };
    let parts: Vec<_> = T::PARTS.iter().map(|_| words(next(columns))).collect();
    (0..parts[0].len()).map(|group| T::from_parts(|part| parts[part][group])).collect()
}

fn next<'a>(columns: &mut &'a [ArrayRef]) -> &'a ArrayRef {
    columns.split_off_first().expect("the columns were checked")
}

impl<P: Primitive + Stored> Entries for Vec<P> {
    fn resize(&mut self, groups: usize) {
        self.resize(groups, P::EMPTY);
    }

    fn discard(&mut self, groups: usize) -> Result<(), ArrowError> {
        self.drain(..groups);
        Ok(())
    }

    fn groups(&self) -> Option<usize> {
        Some(self.len())
    }

    fn memory_usage(&self) -> usize {
        capacity_bytes(self)
    }

    fn store(&self, groups: usize) -> Result<Columns, ArrowError> {
        Ok(store(&self[..groups]))
    }

    fn load(&mut self, columns: &mut &[ArrayRef]) {
        *self = load(columns);
    }
}

impl Entries for Picks {
    fn resize(&mut self, groups: usize) {
        self.rows.resize(groups, Pick::NONE);
        self.stamps.iter_mut().for_each(|stamps| stamps.resize(groups, Stamp::default()));
    }

    fn discard(&mut self, groups: usize) -> Result<(), ArrowError> {
        self.rows.drain(..groups);
        self.stamps.iter_mut().for_each(|stamps| drop(stamps.drain(..groups)));
        self.compact()
    }

    fn groups(&self) -> Option<usize> {
        Some(self.rows.len())
            .filter(|&len| self.stamps.as_ref().is_none_or(|stamps| stamps.len() == len))
    }

    fn memory_usage(&self) -> usize {
        self.held_bytes()
            + capacity_bytes(&self.rows)
            + self.stamps.as_ref().map_or(0, capacity_bytes)
    }

    fn fitting(&self) -> usize {
        self.fitting(i32::MAX as usize)
    }

    fn store(&self, groups: usize) -> Result<Columns, ArrowError> {
        let stamps = self.stamps.iter().flat_map(|stamps| store(&stamps[..groups]));
        Ok([("", self.leading_values(groups)?)].into_iter().chain(stamps).collect())
    }

    fn load(&mut self, columns: &mut &[ArrayRef]) {
        *self = Self::of(next(columns).clone(), self.stamps.as_ref().map(|_| load(columns)));
    }
}

impl Entries for Collected {
    fn resize(&mut self, groups: usize) {
        self.lens.resize(groups, 0);
    }

    fn discard(&mut self, groups: usize) -> Result<(), ArrowError> {
        self.values.drain(..self.lens.drain(..groups).sum::<usize>());
        Ok(())
    }

    fn groups(&self) -> Option<usize> {
        (self.lens.iter().sum::<usize>() == self.values.len()).then_some(self.lens.len())
    }

    fn memory_usage(&self) -> usize {
        capacity_bytes(&self.values) + capacity_bytes(&self.lens)
    }

    fn store(&self, groups: usize) -> Result<Columns, ArrowError> {
        let offsets = OffsetBuffer::<i64>::from_lengths(self.lens[..groups].iter().copied());
        let values = Float64Array::from(self.values[..offsets[groups] as usize].to_vec());
        let item = Field::new_list_field(DataType::Float64, true).into();
        Ok(vec![("", Arc::new(LargeListArray::try_new(item, offsets, Arc::new(values), None)?))])
    }

    fn load(&mut self, columns: &mut &[ArrayRef]) {
        let lists = next(columns).as_list::<i64>();
        let used = lists.offsets()[0] as usize..lists.offsets()[lists.len()] as usize;
        self.values = lists.values().as_primitive::<Float64Type>().values()[used].to_vec();
        self.lens = lists.offsets().lengths().collect();
    }
}
