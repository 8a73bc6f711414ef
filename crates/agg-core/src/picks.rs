//! The position primitive: one chosen row per group, read only when the group is finished.

use std::{cmp::Ordering, sync::Arc};

use arrow_array::{cast::AsArray, *};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{ArrowError, DataType};
use arrow_select::interleave::interleave;

use crate::{
    needs_fewer_rows,
    primitive::{End, Stamp},
};

/// A row of one of the arrays that [`Picks`] holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pick {
    /// The array, as numbered by [`Picks::hold`].
    pub source: usize,
    /// The row within it.
    pub row: usize,
}

impl Pick {
    /// No row. Source 0 is a single null.
    pub const NONE: Self = Self { source: 0, row: 0 };
}

/// One row per group, such as its first or its greatest, of any type.
///
/// It holds the arrays that the rows are in, so choosing a row copies nothing.
#[derive(Debug, Clone)]
pub struct Picks {
    sources: Vec<ArrayRef>,
    /// Each group's row. The driver decides which row wins.
    pub rows: Vec<Pick>,
    /// The stamp of each group's row, if the plan needs them.
    pub stamps: Option<Vec<Stamp>>,
}

/// What can be done with the values of an ordered type that are no words.
struct Ordered {
    offer: fn(&mut Picks, End, &ArrayRef, &mut Offers),
    compare: Compare,
}

type Offers<'a> = dyn Iterator<Item = (usize, usize, Stamp)> + 'a;

/// Compares the values of two picks.
pub(crate) type Compare = fn(&Picks, Pick, Pick) -> Ordering;

impl Ordered {
    fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Utf8 => Self::typed::<StringArray>(),
            DataType::LargeUtf8 => Self::typed::<LargeStringArray>(),
            DataType::Utf8View => Self::typed::<StringViewArray>(),
            DataType::Binary => Self::typed::<BinaryArray>(),
            DataType::LargeBinary => Self::typed::<LargeBinaryArray>(),
            DataType::BinaryView => Self::typed::<BinaryViewArray>(),
            DataType::FixedSizeBinary(_) => Self::typed::<FixedSizeBinaryArray>(),
            DataType::Decimal128(..) => Self::typed::<Decimal128Array>(),
            DataType::Decimal256(..) => Self::typed::<Decimal256Array>(),
            other => panic!("the plan refuses the extremes of {other}"),
        }
    }

    fn typed<A: Array + 'static>() -> Self
    where
        for<'a> &'a A: ArrayAccessor<Item: Ord>,
    {
        let compare: Compare = |picks, a, b| {
            let value = |pick: Pick| {
                ArrayAccessor::value(&typed::<A>(&picks.sources[pick.source]), pick.row)
            };
            value(a).cmp(&value(b))
        };
        Self { offer: Picks::offer::<A>, compare }
    }
}

fn typed<A: Array + 'static>(array: &ArrayRef) -> &A {
    array.as_any().downcast_ref().expect("all have the plan's type")
}

impl Picks {
    pub(crate) fn new(data_type: &DataType) -> Self {
        Self { sources: vec![new_null_array(data_type, 1)], rows: Vec::new(), stamps: None }
    }

    /// Picks row `i` of `array` for group `i`, unless it is null.
    pub fn of(array: ArrayRef, stamps: Option<Vec<Stamp>>) -> Self {
        let mut picks = Self { stamps, ..Self::new(array.data_type()) };
        let source = picks.hold(&array);
        picks.rows = Vec::from_fn(array.len(), |row| Pick { source, row });
        if let Some(nulls) = array.logical_nulls() {
            (!nulls.inner()).set_indices().for_each(|row| picks.rows[row] = Pick::NONE);
        }
        picks
    }

    /// The bytes of the arrays that it holds, or of its slices of them.
    pub(crate) fn held_bytes(&self) -> usize {
        let bytes = |array: &ArrayRef| array.to_data().get_slice_memory_size();
        self.sources
            .iter()
            .map(|array| bytes(array).unwrap_or_else(|_| array.get_array_memory_size()))
            .sum()
    }

    /// Keeps `array` alive, and returns its number as a [source](Pick::source).
    pub fn hold(&mut self, array: &ArrayRef) -> usize {
        if !self.sources.last().is_some_and(|last| Arc::ptr_eq(last, array)) {
            self.sources.push(array.clone());
        }
        self.sources.len() - 1
    }

    /// Offers each of some rows of `array` to its group, which keeps the one nearer to `end`, and
    /// of equal ones that with the earlier stamp. An offer is a group, a row and its stamp.
    ///
    /// # Panics
    ///
    /// If the values are not strings, binaries or wide decimals, or a group or row does not exist.
    pub fn offer_extremes(
        &mut self,
        end: End,
        array: &ArrayRef,
        offers: impl Iterator<Item = (usize, usize, Stamp)>,
    ) {
        (Ordered::of(array.data_type()).offer)(self, end, array, &mut { offers });
    }

    /// The picks of `groups`, which share these arrays.
    #[must_use]
    pub fn select(&self, groups: &[u32]) -> Self {
        let stamps = self.stamps.as_ref().map(|stamps| select(stamps, groups));
        Self { sources: self.sources.clone(), rows: select(&self.rows, groups), stamps }
    }

    /// Each group's value, or null where it has none.
    ///
    /// # Errors
    ///
    /// The values are more than one array holds.
    pub fn values(&self) -> Result<ArrayRef, ArrowError> {
        self.leading_values(self.rows.len())
    }

    /// Copies the picked rows out of their arrays, to free those.
    ///
    /// # Errors
    ///
    /// Arrow cannot copy rows of the type.
    pub fn compact(&mut self) -> Result<(), ArrowError> {
        let (mut sources, mut rows) = (self.sources[..1].to_vec(), self.rows.clone());
        let mut pending = vec![&mut rows[..]];
        while let Some(part) = pending.pop() {
            match self.values_of(part) {
                Err(error) if needs_fewer_rows(&error) && part.len() > 1 => {
                    pending.extend(part.chunks_mut(part.len().div_ceil(2)));
                }
                kept => {
                    let picked =
                        part.iter_mut().enumerate().filter(|(_, pick)| **pick != Pick::NONE);
                    picked.for_each(|(row, pick)| *pick = Pick { source: sources.len(), row });
                    sources.push(kept?);
                }
            }
        }
        (self.sources, self.rows) = (sources, rows);
        Ok(())
    }

    /// Adds the groups of `other` after these.
    pub(crate) fn append(&mut self, other: &Self) {
        let moved = self.sources.len() - 1;
        self.sources.extend_from_slice(&other.sources[1..]);
        let renumbered = |&pick: &Pick| match pick.source {
            0 => Pick::NONE,
            source => Pick { source: source + moved, ..pick },
        };
        self.rows.extend(other.rows.iter().map(renumbered));
        self.stamps.iter_mut().zip(&other.stamps).for_each(|(own, theirs)| own.extend(theirs));
    }

    /// How to compare its values, which are of an ordered type that has no words.
    pub(crate) fn comparison(&self) -> Compare {
        Ordered::of(self.sources[0].data_type()).compare
    }

    pub(crate) fn stamped(self) -> Self {
        Self { stamps: Some(Vec::new()), ..self }
    }

    pub(crate) fn leading_values(&self, groups: usize) -> Result<ArrayRef, ArrowError> {
        self.values_of(&self.rows[..groups])
    }

    /// The values of `rows`, null wherever `nulls` says so. That must cover every [`Pick::NONE`].
    pub(crate) fn gather(
        &self,
        rows: &[Pick],
        nulls: Option<NullBuffer>,
    ) -> Result<ArrayRef, ArrowError> {
        macro_rules! gather_primitive {
            ($t:ty) => {
                Ok(self.gather_primitive::<$t>(rows, nulls))
            };
        }
        downcast_primitive! {
            self.sources[0].data_type() => (gather_primitive),
            _ => {
                let is_null = |group| nulls.as_ref().is_some_and(|nulls| nulls.is_null(group));
                let rows = rows.iter().enumerate();
                self.interleave(rows.map(|(group, &row)| if is_null(group) { Pick::NONE } else { row }))
            }
        }
    }

    /// How many leading groups fit one array: all, unless they pass 32-bit string offsets.
    pub(crate) fn fitting(&self, max_bytes: usize) -> usize {
        let offsets: Vec<_> = match self.sources[0].data_type() {
            DataType::Utf8 => self.sources.iter().map(|s| s.as_string().value_offsets()).collect(),
            DataType::Binary => {
                self.sources.iter().map(|s| s.as_binary().value_offsets()).collect()
            }
            _ => return self.rows.len(),
        };
        let length = |offsets: &[i32], row: usize| (offsets[row + 1] - offsets[row]) as usize;
        let mut bytes = 0;
        let fits = |pick: &&Pick| {
            bytes += length(offsets[pick.source], pick.row);
            bytes <= max_bytes
        };
        self.rows.iter().take_while(fits).count()
    }

    fn offer<A: Array + 'static>(&mut self, end: End, array: &ArrayRef, offers: &mut Offers)
    where
        for<'a> &'a A: ArrayAccessor<Item: Ord>,
    {
        let source = self.hold(array);
        let typed = |source: usize| typed::<A>(&self.sources[source]);
        let (array, wins) =
            (typed(source), if end == End::Least { Ordering::Less } else { Ordering::Greater });
        for (group, row, stamp) in offers {
            let (pick, mut own) =
                (&mut self.rows[group], self.stamps.as_mut().map(|all| &mut all[group]));
            let held = if pick.source == source { array } else { typed(pick.source) };
            let order =
                ArrayAccessor::value(&array, row).cmp(&ArrayAccessor::value(&held, pick.row));
            let is_earlier = order.is_eq() && own.as_ref().is_some_and(|own| stamp < **own);
            if *pick == Pick::NONE || order == wins || is_earlier {
                *pick = Pick { source, row };
                own.iter_mut().for_each(|own| **own = stamp);
            }
        }
    }

    fn values_of(&self, rows: &[Pick]) -> Result<ArrayRef, ArrowError> {
        let nulls =
            NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |at| rows[at].source != 0));
        self.gather(rows, Some(nulls).filter(|nulls| nulls.null_count() > 0))
    }

    fn interleave(&self, rows: impl Iterator<Item = Pick>) -> Result<ArrayRef, ArrowError> {
        let sources: Vec<_> = self.sources.iter().map(AsRef::as_ref).collect();
        interleave(&sources, &rows.map(|pick| (pick.source, pick.row)).collect::<Vec<_>>())
            .map(compacted)
    }

    /// Knowing the nulls beforehand, this is a plain gather, unlike `interleave`.
    fn gather_primitive<T: ArrowPrimitiveType>(
        &self,
        rows: &[Pick],
        nulls: Option<NullBuffer>,
    ) -> ArrayRef {
        let sources: Vec<&[T::Native]> = self
            .sources
            .iter()
            .map(|source| source.as_primitive::<T>().values().as_ref())
            .collect();
        let values = rows.iter().map(|pick| sources[pick.source][pick.row]).collect();
        let array = PrimitiveArray::<T>::new(values, nulls);
        Arc::new(array.with_data_type(self.sources[0].data_type().clone()))
    }
}

/// `array`, without the text of other rows that views would keep, and carry into a file.
pub fn compacted(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array,
    }
}

fn select<T: Copy>(items: &[T], groups: &[u32]) -> Vec<T> {
    groups.iter().map(|&group| items[group as usize]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_strings_within_the_byte_limit_fit() {
        let strings = StringArray::from(vec![Some("abc"), None, Some("de"), Some("f")]);
        let picks = Picks::of(Arc::new(strings), None);
        assert_eq!([3, 4, 5, 6].map(|bytes| picks.fitting(bytes)), [2, 2, 3, 4]);
    }
}
