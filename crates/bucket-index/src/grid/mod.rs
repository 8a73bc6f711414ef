//! Grids: a description fitted to a column's type.

mod edges;
mod labeler;
mod ruler;
mod spec;
mod stretch;

use std::ops::RangeInclusive;

use arrow_array::ArrayRef;
use arrow_schema::DataType;

use self::{
    edges::{Edges, Folds, Lattice, LocalEdges, Pair},
    ruler::{BetweenTicks, Point, Ruler},
};
use crate::{Error, Moment, Rule, Span, Times, span::DAY, time_type::TimeType};

pub use labeler::Labeler;
pub use spec::{Clock, GridSpec, Origin, Side};
pub(crate) use stretch::{Cursor, EvenCursor, Stretch, Walk};

/// A strictly increasing sequence of edges on a time column, and the range of rows to keep.
///
/// Edges are computed when they are needed, so a grid costs nothing for its empty buckets.
#[derive(Debug, Clone)]
pub struct Grid {
    column_type: DataType,
    time_type: TimeType,
    ruler: Ruler,
    edges: Edges,
    closed: Side,
    label: Side,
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
        let (closed, label) = spec.sides();
        let edges = lay_out(spec, &ruler, 0..=0)?;
        let range = range(spec, &ruler, &edges, closed)?;
        let follows_data = spec.origin.follows_start() || spec.origin.follows_end();
        let unanchored = follows_data.then(|| Box::new(spec.clone()));
        let column_type = data_type.clone();
        Ok(Self { column_type, time_type, ruler, edges, closed, label, range, unanchored })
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
            self.edges = lay_out(&spec, &self.ruler, extent).expect("`new` accepted the settings");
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

    /// The ticks of the rows that are kept: from `start` to `end`, and within listed edges.
    pub fn range(&self) -> RangeInclusive<i64> {
        self.range.clone()
    }

    /// The last tick in the bucket of `time`. Later rows are in other buckets.
    pub fn bucket_end(&self, time: i64) -> i64 {
        self.last_tick(self.edges.around(self.point(time)).right)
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
        let width = match &self.edges {
            Edges::Even(lattice) | Edges::Local(LocalEdges { wall: lattice, .. }) => lattice.width,
            Edges::Listed(edges) => return edges.len(),
        };
        let span = last.min(*self.range.end()).abs_diff(first.max(*self.range.start()));
        let buckets = span / saturate(width).unsigned_abs();
        usize::try_from(buckets).unwrap_or(usize::MAX).saturating_add(2)
    }

    /// Where `time` lies among left-closed buckets: on whole ticks, `(a, b]` is `[a + 1, b + 1)`.
    fn point(&self, time: i64) -> i128 {
        i128::from(time) - shift(self.closed)
    }

    fn label_of(&self, pair: &Pair) -> i128 {
        if self.label == Side::Left { pair.left } else { pair.right }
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

fn lay_out(spec: &GridSpec, ruler: &Ruler, extent: RangeInclusive<i64>) -> Result<Edges, Error> {
    let (span, clock) = match &spec.rule {
        Rule::Edges(edges) => return list(spec, ruler, edges),
        Rule::Fixed(span) => (*span, spec.clock),
        Rule::Days(days) => (Span::Nanos(i128::from(*days) * DAY), Clock::Wall),
    };
    let width = ruler.span("rule", span)?;
    if width <= 0 {
        return Err(Error::setting("rule", "must have a width above zero"));
    }
    let origin = origin(spec.origin, ruler, extent)?;
    let offset = spec.offset.map_or(Ok(0), |offset| ruler.span("offset", offset))?;
    Ok(match (&ruler.clock, clock) {
        (Some(clock), Clock::Wall) => {
            let is_days = ruler.day().is_some_and(|day| width % day == 0);
            Edges::Local(LocalEdges {
                wall: Lattice { origin: ruler.wall(origin) + offset, width },
                clock: clock.clone(),
                folds: if is_days { Folds::FirstPass } else { Folds::BothPasses },
            })
        }
        _ => Edges::Even(Lattice { origin: ruler.instant(origin) + offset, width }),
    })
}

fn origin(origin: Origin, ruler: &Ruler, extent: RangeInclusive<i64>) -> Result<Point, Error> {
    let [first, last] = [*extent.start(), *extent.end()].map(|time| Point::Instant(time.into()));
    let midnights = || match ruler.day() {
        Some(width) => Ok(Lattice { origin: 0, width }),
        None => Err(ruler.misfit("origin", "it has no days; use start or end")),
    };
    Ok(match origin {
        Origin::Epoch => Point::Wall(0),
        Origin::At(moment) => ruler.point("origin", moment, BetweenTicks::Refuse)?,
        Origin::Start => first,
        Origin::End => last,
        Origin::StartDay => Point::Wall(midnights()?.floor(ruler.wall(first))),
        Origin::EndDay => Point::Wall(midnights()?.ceil(ruler.wall(last))),
    })
}

fn list(spec: &GridSpec, ruler: &Ruler, edges: &[Moment]) -> Result<Edges, Error> {
    let refuse = |problem: &str| Err(Error::setting("list of edges", problem));
    if spec.origin != Origin::Epoch || spec.offset.is_some() {
        return refuse("takes no origin or offset; move the edges themselves");
    }
    let points = edges.iter().map(|&edge| ruler.point("edge", edge, BetweenTicks::Refuse));
    let points = points.collect::<Result<Vec<_>, _>>()?;
    let increases = |pair: &[Point]| match (pair[0], pair[1]) {
        (Point::Wall(earlier), Point::Wall(later)) => earlier < later,
        (earlier, later) => ruler.instant(earlier) < ruler.instant(later),
    };
    if let Some(at) = points.windows(2).position(|pair| !increases(pair)) {
        return refuse(&format!("must increase, but edge {} does not follow edge {at}", at + 1));
    }
    let mut instants: Vec<_> = points.into_iter().map(|point| ruler.instant(point)).collect();
    // Wall times in one gap share its transition.
    instants.dedup();
    if instants.len() < 2 {
        return refuse("needs two edges or more");
    }
    Ok(Edges::Listed(instants.into()))
}

fn range(
    spec: &GridSpec,
    ruler: &Ruler,
    edges: &Edges,
    closed: Side,
) -> Result<RangeInclusive<i64>, Error> {
    let bound = |setting, moment: Option<Moment>| {
        let point = moment.map(|moment| ruler.point(setting, moment, BetweenTicks::RoundUp));
        Ok::<_, Error>(point.transpose()?.map(|point| ruler.instant(point)))
    };
    let (start, end) = (bound("start", spec.start)?, bound("end", spec.end)?);
    if start.zip(end).is_some_and(|(start, end)| end < start) {
        return Err(Error::setting("end", "is before the start"));
    }
    let mut start = start.unwrap_or(i64::MIN.into());
    let mut end = end.unwrap_or(i128::from(i64::MAX) + 1);
    if let Edges::Listed(edges) = edges {
        start = start.max(edges[0] + shift(closed));
        end = end.min(edges[edges.len() - 1] + shift(closed));
    }
    let is_empty = end <= start || start > i64::MAX.into() || end <= i64::MIN.into();
    Ok(if is_empty { RangeInclusive::new(1, 0) } else { saturate(start)..=saturate(end - 1) })
}
