//! Every value of every group, for quantiles.
//!
//! Values are appended as they come, and sorted by group only when they are read.

use std::sync::OnceLock;

use agg_core::{Collected, capacity_bytes};

use crate::block::Block;

#[derive(Debug, Default)]
pub(crate) struct Collector {
    ids: Vec<u32>,
    values: Vec<f64>,
    /// Where each group starts, and the values in that order.
    sorted: OnceLock<(Vec<usize>, Vec<f64>)>,
}

impl Collector {
    pub(crate) fn update(&mut self, block: &Block, ids: &[u32], values: &[f64]) {
        self.sorted.take();
        match &block.nulls {
            None => {
                self.ids.extend_from_slice(ids);
                self.values.extend_from_slice(values);
            }
            Some(nulls) => {
                self.ids.extend(nulls.valid_indices().map(|row| ids[row]));
                self.values.extend(nulls.valid_indices().map(|row| values[row]));
            }
        }
    }

    pub(crate) fn merge(&mut self, ids: &[u32], other: &Collected) {
        self.sorted.take();
        for (&id, values) in ids.iter().zip(other.groups()) {
            self.ids.resize(self.ids.len() + values.len(), id);
            self.values.extend_from_slice(values);
        }
    }

    pub(crate) fn read(&self, ids: &[u32]) -> Collected {
        let (starts, sorted) = self.sorted();
        let mut collected = Collected::default();
        for &id in ids {
            let values = match starts.get(id as usize..) {
                Some(&[start, end, ..]) => &sorted[start..end],
                _ => &[],
            };
            collected.values.extend_from_slice(values);
            collected.lens.push(values.len());
        }
        collected
    }

    pub(crate) fn discard(&mut self, groups: usize) {
        self.sorted.take();
        let mut ids = self.ids.iter();
        self.values.retain(|_| ids.next().is_some_and(|&id| id as usize >= groups));
        self.ids.retain(|&id| id as usize >= groups);
        self.ids.iter_mut().for_each(|id| *id -= groups as u32);
    }

    pub(crate) fn memory_usage(&self) -> usize {
        let sorted = self
            .sorted
            .get()
            .map(|(starts, values)| capacity_bytes(starts) + capacity_bytes(values));
        capacity_bytes(&self.ids) + capacity_bytes(&self.values) + sorted.unwrap_or(0)
    }

    pub(crate) fn sorted(&self) -> &(Vec<usize>, Vec<f64>) {
        self.sorted.get_or_init(|| self.sort())
    }

    fn sort(&self) -> (Vec<usize>, Vec<f64>) {
        let groups = self.ids.iter().copied().max().map_or(0, |id| id as usize + 1);
        // Each group's entry is at first the start of the one before, and moves on as it is filled.
        let mut starts = vec![0; groups + 2];
        self.ids.iter().for_each(|&id| starts[id as usize + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut sorted = vec![0.0; self.values.len()];
        for (&id, &value) in self.ids.iter().zip(&self.values) {
            sorted[starts[id as usize + 1]] = value;
            starts[id as usize + 1] += 1;
        }
        (starts, sorted)
    }
}
