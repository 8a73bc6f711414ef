//! Labels times in any order, row by row.
//!
//! Between two clock changes buckets are evenly spaced, so a label is one division away. The
//! labeler remembers each such *reach* that a row has fallen in, and finds a row's by search.
//! Where buckets are uneven, as months are, each is a reach of its own.

use arrow_array::{Array, Int64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use fearless_simd::{Level, dispatch};
use strength_reduce::StrengthReducedU64;

use super::Grid;
use crate::Error;

/// No more reaches are remembered, so that adding to them costs little beside a batch of rows.
const MAX_REACHES: usize = 1 << 15;
/// Fewer ticks than this divide exactly as floats, which unlike integers divide in vectors. Added
/// to this number, they are the low bits of the float.
const EXACT_TICKS: i64 = 1 << 52;

/// Gives each of some times, which may be unsorted or null, the label of its bucket.
///
/// Grouping rows by these labels gives the buckets that an [`Indexer`](crate::Indexer) would find
/// after sorting them.
#[derive(Debug, Clone)]
pub struct Labeler {
    grid: Grid,
    /// In order.
    reaches: Vec<Reach>,
}

/// Evenly spaced buckets.
#[derive(Debug, Clone, Copy)]
struct Reach {
    /// The ticks that it is known to cover.
    first: i64,
    limit: i64,
    /// The label and the last tick of its first bucket.
    label: i64,
    last: i64,
    width: StrengthReducedU64,
}

impl Reach {
    #[inline(always)]
    fn label(&self, time: i64) -> i64 {
        let past = time.wrapping_sub(self.last).wrapping_sub(1) as u64;
        let ticks = (past / self.width).wrapping_add(1).wrapping_mul(self.width.get());
        self.label.wrapping_add_unsigned(std::hint::select_unpredictable(
            time > self.last,
            ticks,
            0,
        ))
    }

    /// The labels of `times`, which it covers and of which none is after `greatest`.
    fn labels(&self, times: &[i64], greatest: i64) -> Vec<i64> {
        // The first bucket is taken to be as wide as the others, with any earlier time at its start.
        let start = i128::from(self.last) + 1 - i128::from(self.width.get());
        let is_exact = i128::from(greatest.max(self.last)) - start < EXACT_TICKS.into();
        let Some(start) = i64::try_from(start).ok().filter(|_| is_exact) else {
            return times.iter().map(|&time| self.label(time)).collect();
        };
        let mut labels = vec![0; times.len()];
        dispatch!(Level::new(), _ => {
            let (first, width, bias) = (self.label, self.width.get() as f64, EXACT_TICKS as f64);
            for (label, &time) in labels.iter_mut().zip(times) {
                let past = f64::from_bits((time.max(start) - start) as u64 | bias.to_bits()) - bias;
                let ticks = ((past / width).floor() * width + bias).to_bits() - bias.to_bits();
                *label = first.wrapping_add_unsigned(ticks);
            }
        });
        labels
    }
}

impl Labeler {
    /// A labeler for `grid`. An origin taken from the data must be [anchored](Grid::anchor) first.
    ///
    /// # Errors
    ///
    /// The origin is still open.
    pub fn new(grid: Grid) -> Result<Self, Error> {
        if !grid.is_anchored() {
            return Err(Error::setting("origin", "comes from the data, so anchor the grid first"));
        }
        Ok(Self { grid, reaches: Vec::new() })
    }

    /// Each row's label in ticks, or null if its time is null or out of [range](Grid::range).
    ///
    /// # Errors
    ///
    /// The times are not of the grid's type, or a time or a label does not fit.
    pub fn label(&mut self, times: &dyn Array) -> Result<Int64Array, Error> {
        if times.data_type() != self.grid.column_type() {
            let (expected, found) = (self.grid.column_type().clone(), times.data_type().clone());
            return Err(Error::TypeMismatch { expected, found });
        }
        let mut ticks = (self.grid.time_type.read)(times, 0..times.len());
        if *times.data_type() == DataType::UInt64
            && let Some(row) = (0..ticks.len()).find(|&row| ticks[row] < 0 && times.is_valid(row))
        {
            return Err(Error::TimeTooLarge { row });
        }
        let (range, mut ends) = (self.grid.range(), least_and_greatest(&ticks));
        let in_range = (!ends.iter().all(|end| range.contains(end))).then(|| {
            BooleanBuffer::collect_bool(ticks.len(), |row| range.contains(&ticks[row])).into()
        });
        let nulls = NullBuffer::union(times.nulls(), in_range.as_ref());
        let nulls = nulls.filter(|nulls| nulls.null_count() > 0);
        // The rows that are left out take the time of one that is not.
        let Some(kept) =
            nulls.as_ref().map_or((0..ticks.len()).next(), |nulls| nulls.valid_indices().next())
        else {
            return Ok(Int64Array::new_null(ticks.len()));
        };
        if let Some(nulls) = &nulls {
            let (stand_in, ticks) = (ticks[kept], ticks.to_mut());
            (!nulls.inner()).set_indices().for_each(|row| ticks[row] = stand_in);
            ends = least_and_greatest(ticks);
        }
        // Labels never decrease, so if those of the ends fit, all do.
        for end in ends {
            self.grid.fitting_label(&self.grid.pair_of(end)).map_err(|label| {
                Error::LabelOutOfRange {
                    row: (kept..ticks.len()).find(|&row| ticks[row] == end).unwrap_or(kept),
                    label,
                    data_type: self.grid.label_type().clone(),
                }
            })?;
        }
        Ok(Int64Array::new(self.labels(&ticks, ends).into(), nulls))
    }

    fn labels(&mut self, ticks: &[i64], [least, greatest]: [i64; 2]) -> Vec<i64> {
        let first = self.find(least).copied().unwrap_or_else(|| self.reach(least));
        if greatest <= first.limit {
            return first.labels(ticks, greatest);
        }
        let mut strays = Vec::new();
        let label = |(row, &time)| {
            self.find(time)
                .map_or_else(|| (strays.push((time, row)), 0).1, |reach| reach.label(time))
        };
        let mut labels: Vec<_> = ticks.iter().enumerate().map(label).collect();
        if !strays.is_empty() {
            strays.sort_unstable();
            let (mut reach, known) = (None::<Reach>, self.reaches.len());
            for (time, row) in strays {
                let covering = reach.filter(|reach| time <= reach.limit).unwrap_or_else(|| {
                    let reach = self.reach(time);
                    self.reaches.extend((self.reaches.len() < MAX_REACHES).then_some(reach));
                    reach
                });
                labels[row] = reach.insert(covering).label(time);
            }
            if self.reaches.len() > known {
                // Of two that end together, the one that starts earlier covers the other.
                self.reaches.sort_by_key(|reach| reach.first);
                self.reaches.dedup_by_key(|reach| reach.limit);
            }
        }
        labels
    }

    #[inline(always)]
    fn find(&self, time: i64) -> Option<&Reach> {
        let later = self.reaches.partition_point(|reach| reach.first <= time);
        self.reaches[..later].last().filter(|reach| time <= reach.limit)
    }

    /// The reach that starts with the bucket of `time`, whose label fits.
    fn reach(&self, time: i64) -> Reach {
        let grid = &self.grid;
        let pair = grid.pair_of(time);
        let (last, width) = (grid.last_tick(pair.right), u64::try_from(pair.right - pair.left));
        Reach {
            first: grid.last_tick(pair.left + 1),
            limit: width.map_or(last, |_| grid.last_tick(pair.even_until).max(last)),
            label: grid.label_of(&pair) as i64,
            last,
            width: StrengthReducedU64::new(width.unwrap_or(u64::MAX)),
        }
    }
}

fn least_and_greatest(ticks: &[i64]) -> [i64; 2] {
    dispatch!(Level::new(), _ => {
        let (mut least, mut greatest) = (i64::MAX, i64::MIN);
        for &time in ticks {
            (least, greatest) = (least.min(time), greatest.max(time));
        }
        [least, greatest]
    })
}
