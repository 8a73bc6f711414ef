//! Grids: a description fitted to a column's type.

mod dates;
mod edges;
mod labeler;
mod layout;
mod local;
pub(crate) mod ruler;
mod spec;
mod stretch;
mod windowing;
mod windows;

use std::{ops::RangeInclusive, sync::Arc};

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use self::{
    edges::{Edges, Pair},
    layout::Layout,
    ruler::Ruler,
    windowing::Windowing,
};
use crate::{Error, Naming, Times, time_type::TimeType};

pub use labeler::Labeler;
pub use spec::{Clock, GridSpec, Origin, Side};
pub(crate) use stretch::{Cursor, EvenCursor, Listing, Stretch, Walk};
pub use windows::Windows;

/// A strictly increasing sequence of edges on a time column, and the range of rows to keep.
///
/// Edges are computed when they are needed, so a grid costs nothing for its empty buckets.
#[derive(Debug, Clone)]
pub struct Grid {
    column_type: DataType,
    time_type: TimeType,
    ruler: Ruler,
    /// Of the buckets, which with a period are the windows' panes.
    edges: Edges,
    windowing: Arc<Windowing>,
    closed: Side,
    label: Side,
    naming: Naming,
    range: RangeInclusive<i64>,
    /// The description, while its origin still waits for data.
    unanchored: Option<Box<GridSpec>>,
}

impl Grid {
    /// Fits `spec` to a time column of `data_type`.
    ///
    /// An origin taken from the data stays open until [`anchor`](Self::anchor) is called. The
    /// [`Indexer`](crate::Indexer) does that by itself, with the first times that it is given.
    ///
    /// # Errors
    ///
    /// The type is not a time, or a setting does not suit it: a width that is not a positive
    /// whole number of its units, a zone on dates, edges out of order, an end before the start.
    pub fn new(spec: &GridSpec, data_type: &DataType) -> Result<Self, Error> {
        let time_type = TimeType::new(data_type)?;
        let ruler = Ruler::new(data_type, time_type.scale, spec.zone.as_ref())?;
        let layout = Layout { spec, ruler: &ruler };
        let ((closed, label), naming) = (layout.sides()?, spec.rule.naming());
        let windowing = layout.windowing(0..=0)?;
        let (edges, range) =
            (windowing.panes(), layout.range(&windowing.starts, closed, &time_type.ticks)?);
        let follows_data = spec.origin.follows_start() || spec.origin.follows_end();
        let unanchored = follows_data.then(|| Box::new(spec.clone()));
        let column_type = data_type.clone();
        Ok(Self {
            column_type,
            time_type,
            ruler,
            edges,
            windowing,
            closed,
            label,
            naming,
            range,
            unanchored,
        })
    }

    /// Whether the origin is known.
    pub fn is_anchored(&self) -> bool {
        self.unanchored.is_none()
    }

    /// Fixes an open origin from the first and last time in [`range`](Self::range).
    ///
    /// Does nothing once the origin is known.
    pub fn anchor(&mut self, extent: RangeInclusive<i64>) {
        if let Some(spec) = self.unanchored.take() {
            let layout = Layout { spec: &spec, ruler: &self.ruler };
            self.windowing = layout.windowing(extent).expect("`new` accepted the settings");
            self.edges = self.windowing.panes();
        }
    }

    /// The first and last of sorted `times` that are in [`range`](Self::range), found by search.
    pub fn extent(&self, times: &Times) -> Option<RangeInclusive<i64>> {
        fn within<'a>(chunk: &'a [i64], range: &RangeInclusive<i64>) -> &'a [i64] {
            let chunk = &chunk[chunk.partition_point(|time| time < range.start())..];
            &chunk[..chunk.partition_point(|time| time <= range.end())]
        }
        let first = times.chunks().find_map(|chunk| within(chunk, &self.range).first())?;
        let last = times.chunks().rev().find_map(|chunk| within(chunk, &self.range).last())?;
        Some(*first..=*last)
    }

    /// The least and greatest of `times` that are in [`range`](Self::range), in any order.
    pub fn unsorted_extent(&self, times: &Times) -> Option<RangeInclusive<i64>> {
        let kept = || times.chunks().flatten().copied().filter(|time| self.range.contains(time));
        Some(kept().min()?..=kept().max()?)
    }

    /// The ticks of the rows that are kept: from `start` to `end`, within listed edges and the type.
    pub fn range(&self) -> RangeInclusive<i64> {
        self.range.clone()
    }

    /// The last tick in the bucket of `time`. Later rows are in other buckets.
    pub fn bucket_end(&self, time: i64) -> i64 {
        self.last_tick(self.pair_of(time).right)
    }

    /// A tick in the bucket that has `label`.
    #[inline]
    pub fn tick_of(&self, label: i64) -> i64 {
        let ahead = if self.has_windows() { 0 } else { shift(self.closed) - shift(self.label) };
        label.saturating_add(ahead as i64)
    }

    /// Whether there is a period, and windows are not simply the buckets. A bucket is then a pane,
    /// and its label is the first tick in it that the column's type can hold.
    #[inline]
    pub fn has_windows(&self) -> bool {
        !self.windowing.is_plain()
    }

    /// The type of the time column.
    pub fn column_type(&self) -> &DataType {
        &self.column_type
    }

    /// The type of the labels: the column's, in the grid's zone.
    pub fn label_type(&self) -> &DataType {
        &self.ruler.data_type
    }

    /// Wraps [labels](crate::BucketIndex::labels) in an array of the [label type](Self::label_type).
    pub fn label_array(&self, labels: Vec<i64>) -> ArrayRef {
        (self.time_type.write)(labels, self.label_type())
    }

    /// About the most buckets that times from `first` to `last` can fill.
    pub(crate) fn buckets_between(&self, first: i64, last: i64) -> usize {
        let span = last.min(*self.range.end()).abs_diff(first.max(*self.range.start()));
        let buckets = span / saturate(self.edges.usual_width()).unsigned_abs();
        usize::try_from(buckets).unwrap_or(usize::MAX).saturating_add(2)
    }

    /// Where `time` lies among left-closed buckets: on whole ticks, `(a, b]` is `[a + 1, b + 1)`.
    fn point(&self, time: i64) -> i128 {
        i128::from(time) - shift(self.closed)
    }

    fn pair_of(&self, time: i64) -> Pair {
        let (pair, least) =
            (self.edges.around(self.point(time)), self.point(*self.time_type.ticks.start()));
        if self.has_windows() && pair.left < least { Pair::uneven(least, pair.right) } else { pair }
    }

    /// The label of the bucket, or as an error one that the column's type cannot hold.
    #[inline]
    fn fitting_label(&self, pair: &Pair) -> Result<i64, i128> {
        self.fitting(self.label_of(pair))
    }

    #[inline]
    fn fitting(&self, label: i128) -> Result<i64, i128> {
        i64::try_from(label).ok().filter(|label| self.time_type.ticks.contains(label)).ok_or(label)
    }

    #[inline]
    fn label_of(&self, pair: &Pair) -> i128 {
        match (self.label, self.naming) {
            _ if self.has_windows() => pair.left + shift(self.closed),
            (Side::Left, _) => pair.left,
            (Side::Right, Naming::Edge) => pair.right,
            (Side::Right, Naming::LastDay) => self.windowing.last_day(pair.left),
        }
    }

    /// The last tick that falls before `edge`. An edge beyond the type means "to the end".
    fn last_tick(&self, edge: i128) -> i64 {
        saturate(edge + shift(self.closed) - 1)
    }
}

fn shift(closed: Side) -> i128 {
    (closed == Side::Right).into()
}

fn saturate(ticks: i128) -> i64 {
    ticks.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
