//! Checks a result against hashbrown's groups and the naive model.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, Int64Array, RecordBatch, UInt32Array, cast::AsArray, types::TimestampNanosecondType,
};
use arrow_select::take::take_record_batch;
use testkit::model;

use super::workloads::Workload;
use crate::keys::plain_ids;

/// The model is slow, so it gets whole groups of about this many rows, spread over the result.
const SAMPLE_ROWS: usize = 100_000;

/// What the model says of some rows of the result.
pub(super) struct Expected {
    groups: usize,
    places: UInt32Array,
    keys: Vec<ArrayRef>,
    results: Vec<ArrayRef>,
}

impl Expected {
    pub(super) fn new(workload: &Workload, table: &RecordBatch) -> Self {
        let times = workload
            .every
            .map(|_| table["time"].as_primitive::<TimestampNanosecondType>().values());
        let width = workload.every.map_or(1, |seconds| seconds as i64 * 1_000_000_000);
        let time = |row: usize| times.map_or(0, |times| times[row]);
        let buckets = times.map(|times| {
            Arc::new(Int64Array::from_iter_values(times.iter().map(|time| time / width)))
                as ArrayRef
        });
        let ids = plain_ids(
            &buckets
                .into_iter()
                .chain(workload.by.iter().map(|&key| table[key].clone()))
                .collect::<Vec<_>>(),
        );

        let mut firsts = Vec::new();
        ids.iter()
            .enumerate()
            .for_each(|(row, &id)| firsts.extend((id as usize == firsts.len()).then_some(row)));
        let mut order: Vec<_> = (0..firsts.len()).collect();
        order.sort_by_key(|&id| time(firsts[id]) / width);
        let places: Vec<_> = (0..order.len()).step_by(ids.len().div_ceil(SAMPLE_ROWS)).collect();
        let mut members = vec![None; order.len()];
        places.iter().for_each(|&place| members[order[place]] = Some(Vec::new()));
        ids.iter()
            .enumerate()
            .for_each(|(row, &id)| members[id as usize].iter_mut().for_each(|rows| rows.push(row)));

        let (mut rows, mut groups) = (Vec::new(), Vec::new());
        for mut own in places.iter().filter_map(|&place| members[order[place]].take()) {
            own.sort_by_key(|&row| time(row));
            groups.push((rows.len()..rows.len() + own.len()).collect::<Vec<_>>());
            rows.extend(own);
        }
        let (sample, heads) =
            (taken(table, rows), taken(table, places.iter().map(|&place| firsts[order[place]])));
        let of = |agg: bucketwise::Agg| {
            model::aggregate(
                &sample[agg.column()],
                &groups,
                agg.function().name(),
                model::Rules::default(),
            )
        };
        Self {
            groups: order.len(),
            places: places.iter().map(|&place| place as u32).collect(),
            keys: workload.by.iter().map(|&key| heads[key].clone()).collect(),
            results: workload
                .aggs()
                .into_iter()
                .flat_map(|agg| of(agg).expect("the sums fit"))
                .collect(),
        }
    }

    #[track_caller]
    pub(super) fn assert(&self, result: &RecordBatch) {
        assert_eq!(result.num_rows(), self.groups);
        let sample = take_record_batch(result, &self.places).expect("the groups exist");
        let expected = self.keys.iter().chain(&self.results).rev();
        sample
            .columns()
            .iter()
            .rev()
            .zip(expected)
            .for_each(|(found, expected)| model::assert_same(found, expected, 1e-9, "bucketwise"));
    }
}

fn taken(table: &RecordBatch, rows: impl IntoIterator<Item = usize>) -> RecordBatch {
    let rows = UInt32Array::from_iter_values(rows.into_iter().map(|row| row as u32));
    take_record_batch(table, &rows).expect("the rows exist")
}
