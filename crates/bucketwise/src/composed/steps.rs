//! `twmean` within each group: a [`Trail`] if rows come in time order, and else all its *steps*.
//!
//! How long a value holds depends on the next one in time, which any later row or partition may
//! bring. So only a group that is settled can be reduced to a trail.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use agg_core::{FloatReader, Nan, SimdLevel, absent_rows, decode, decoded_type, lend};
use arrow_array::{
    Array, ArrayRef, FixedSizeBinaryArray, Float64Array, Int64Array, LargeListArray, StructArray,
    cast::AsArray,
    types::{Float64Type, Int64Type},
};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field, FieldRef, Fields};
use bucket_index::Times;
use fearless_simd::dispatch;
use hash_grouper::Groupings;

use super::trail::Trail;
use crate::{
    Error,
    plan::{Arrival, Plan, Stage},
};

#[derive(Debug)]
pub(crate) struct Steps {
    groups: Store,
    nan: Nan,
    simd: SimdLevel,
    floats: FloatReader,
    /// The times and values of a range, without its nulls.
    present: (Vec<i64>, Vec<f64>),
}

#[derive(Debug)]
enum Store {
    InOrder(Vec<Trail>),
    Kept { steps: Vec<Step>, owners: Vec<u32>, groups: usize, by_group: OnceLock<Groupings> },
}

#[derive(Debug, Clone, Copy)]
struct Step {
    time: i64,
    row: i64,
    value: f64,
}

impl Steps {
    pub(crate) fn new(plan: &Plan, arrival: Arrival) -> Self {
        let groups = match arrival {
            Arrival::InTimeOrder => Store::InOrder(Vec::new()),
            Arrival::Any => Store::Kept {
                steps: Vec::new(),
                owners: Vec::new(),
                groups: 0,
                by_group: OnceLock::new(),
            },
        };
        let (nan, simd) = (plan.settings.options.nan, plan.settings.tuning.simd);
        Self { groups, nan, simd, floats: FloatReader::default(), present: Default::default() }
    }

    /// The type of its column at a `stage` before the last.
    pub(crate) fn data_type(stage: Stage) -> DataType {
        match stage {
            Stage::Partial => DataType::LargeList(item()),
            _ => DataType::FixedSizeBinary(size_of::<Trail>() as i32),
        }
    }

    pub(crate) fn resize(&mut self, count: usize) {
        match &mut self.groups {
            Store::InOrder(trails) => trails.resize(count, Trail::default()),
            Store::Kept { groups, by_group, .. } => (*groups, *by_group) = (count, OnceLock::new()),
        }
    }

    /// Adds `ranges` of rows of the planned `column`, each to its group.
    #[inline(always)]
    pub(crate) fn update(
        &mut self,
        columns: &[Option<ArrayRef>],
        column: usize,
        first_row: u64,
        ranges: impl Iterator<Item = (u32, Range<usize>)>,
    ) -> Result<(), Error> {
        let has_values = |array: &&ArrayRef| *decoded_type(array.data_type()) != DataType::Null;
        let (Some(times), Some(values)) =
            (&columns[0], columns[column].as_ref().filter(has_values))
        else {
            return Ok(());
        };
        let (times, values) = (Times::new(times.data_type(), [&**times])?, decode(values.clone())?);
        let nulls = absent_rows(&values, self.nan);
        let (times, values) = (
            times.chunks().next().unwrap_or_default(),
            self.floats.read(self.simd, &values, 0..values.len()),
        );
        match &mut self.groups {
            Store::InOrder(trails) => dispatch!(self.simd, _ => {
                for (id, rows) in ranges {
                    let trail = trail_of(times, values, nulls.as_ref(), rows, &mut self.present);
                    trails[id as usize] = trails[id as usize].then(trail);
                }
            }),
            Store::Kept { steps, owners, by_group, .. } => {
                by_group.take();
                for (id, rows) in ranges {
                    let rows =
                        rows.filter(|&row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
                    steps.extend(rows.map(|at| Step {
                        time: times[at],
                        row: (first_row + at as u64) as i64,
                        value: values[at],
                    }));
                    owners.resize(steps.len(), id);
                }
            }
        }
        Ok(())
    }

    /// Adds a stored list of steps to each of the groups with these `ids`.
    pub(crate) fn merge(&mut self, lists: &dyn Array, ids: &[u32]) {
        let Store::Kept { steps, owners, by_group, .. } = &mut self.groups else {
            unreachable!("only rows come in time order");
        };
        by_group.take();
        for (&id, own) in ids.iter().zip(stored(lists)) {
            steps.extend(own);
            owners.resize(steps.len(), id);
        }
    }

    /// For each of `ids`, its steps in time order as a state, or else its trail.
    pub(crate) fn read(&self, ids: &[u32], stage: Stage) -> Result<ArrayRef, Error> {
        let (steps, owners, groups, by_group) = match &self.groups {
            Store::InOrder(trails) => return pack(ids.iter().map(|&id| trails[id as usize])),
            Store::Kept { steps, owners, groups, by_group } => (steps, owners, *groups, by_group),
        };
        let (mut sorted, mut lens) = (Vec::new(), Vec::with_capacity(ids.len()));
        for &id in ids {
            let by_group = by_group
                .get_or_init(|| Groupings::new(owners, groups).expect("every owner is a group"));
            let (start, own) = (sorted.len(), by_group.rows_of(id as usize));
            sorted.extend(own.iter().map(|&at| steps[at as usize]));
            sorted[start..].sort_unstable_by_key(|step| (step.time, step.row));
            lens.push(own.len());
        }
        let offsets = OffsetBuffer::<i64>::from_lengths(lens);
        if stage != Stage::Partial {
            return pack(
                offsets
                    .windows(2)
                    .map(|ends| walk(sorted[ends[0] as usize..ends[1] as usize].iter().copied())),
            );
        }
        let columns: [ArrayRef; 3] = [
            Arc::new(Int64Array::from_iter_values(sorted.iter().map(|step| step.time))),
            Arc::new(Int64Array::from_iter_values(sorted.iter().map(|step| step.row))),
            Arc::new(Float64Array::from_iter_values(sorted.iter().map(|step| step.value))),
        ];
        let items = Arc::new(StructArray::try_new(fields(), columns.into(), None)?);
        Ok(Arc::new(LargeListArray::try_new(item(), offsets, items, None)?))
    }

    /// Drops the first `count` groups, whose rows must all have come before those of the others.
    pub(crate) fn discard(&mut self, count: usize) {
        match &mut self.groups {
            Store::InOrder(trails) => drop(trails.drain(..count)),
            Store::Kept { .. } if count == 0 => {}
            Store::Kept { steps, owners, groups, by_group } => {
                let gone = owners.partition_point(|&owner| (owner as usize) < count);
                steps.drain(..gone);
                owners.drain(..gone);
                owners.iter_mut().for_each(|owner| *owner -= count as u32);
                (*groups, *by_group) = (*groups - count, OnceLock::new());
            }
        }
    }
}

/// The trails of a column that [`Steps::read`] gave, for groups that need no merging.
pub(crate) fn trails(column: &dyn Array) -> Vec<Trail> {
    match column.as_fixed_size_binary_opt() {
        Some(packed) => packed.iter().flatten().map(bytemuck::pod_read_unaligned).collect(),
        None => stored(column).map(walk).collect(),
    }
}

#[inline(always)]
fn trail_of(
    times: &[i64],
    values: &[f64],
    nulls: Option<&NullBuffer>,
    rows: Range<usize>,
    present: &mut (Vec<i64>, Vec<f64>),
) -> Trail {
    match nulls {
        _ if rows.len() == 1 && nulls.is_none_or(|nulls| nulls.is_valid(rows.start)) => {
            Trail::of(times[rows.start], values[rows.start])
        }
        None => Trail::of_all(&times[rows.clone()], &values[rows]),
        Some(nulls) => {
            let (own_times, own_values) =
                (lend(&mut present.0, rows.len()), lend(&mut present.1, rows.len()));
            let mut kept = 0;
            for row in rows {
                (own_times[kept], own_values[kept]) = (times[row], values[row]);
                kept += usize::from(nulls.is_valid(row));
            }
            Trail::of_all(&own_times[..kept], &own_values[..kept])
        }
    }
}

fn walk(steps: impl Iterator<Item = Step>) -> Trail {
    steps.fold(Trail::default(), |trail, step| trail.then(Trail::of(step.time, step.value)))
}

fn pack(trails: impl Iterator<Item = Trail>) -> Result<ArrayRef, Error> {
    let bytes = Buffer::from_slice_ref(bytemuck::cast_slice::<_, u8>(&trails.collect::<Vec<_>>()));
    Ok(Arc::new(FixedSizeBinaryArray::try_new(size_of::<Trail>() as i32, bytes, None)?))
}

/// Each stored group's steps.
fn stored(lists: &dyn Array) -> impl Iterator<Item = impl Iterator<Item = Step>> {
    let lists = lists.as_list::<i64>();
    let items = lists.values().as_struct();
    let [times, rows] = [0, 1].map(|at| items.column(at).as_primitive::<Int64Type>().values());
    let values = items.column(2).as_primitive::<Float64Type>().values();
    lists.offsets().windows(2).map(move |ends| {
        (ends[0] as usize..ends[1] as usize).map(move |at| Step {
            time: times[at],
            row: rows[at],
            value: values[at],
        })
    })
}

fn fields() -> Fields {
    let parts = [("time", DataType::Int64), ("row", DataType::Int64), ("value", DataType::Float64)];
    parts.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect()
}

fn item() -> FieldRef {
    Field::new_list_field(DataType::Struct(fields()), true).into()
}
