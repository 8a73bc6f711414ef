//! Every value of every group, for quantiles.
//!
//! Values are appended as they come, and sorted by group only when they are read.

use std::sync::OnceLock;

use agg_core::{Collected, capacity_bytes};
use prefetch_index::prefetch_index;

use crate::block::Block;

/// A chunk never grows past this, since moving values touches twice the memory. Set by
/// `cargo xtask bench survey median`.
const CHUNK_VALUES: usize = 16 * 1024;

#[derive(Debug, Default)]
pub(crate) struct Collector {
    chunks: Vec<Chunk>,
    /// Where each group starts, and the values in that order.
    sorted: OnceLock<(Vec<usize>, Vec<f64>)>,
}

#[derive(Debug, Default)]
struct Chunk {
    ids: Vec<u32>,
    values: Vec<f64>,
}

impl Collector {
    pub(crate) fn update(&mut self, block: &Block, ids: &[u32], values: &[f64]) {
        let chunk = self.room_for(ids.len());
        match &block.nulls {
            None => {
                chunk.ids.extend_from_slice(ids);
                chunk.values.extend_from_slice(values);
            }
            Some(nulls) => {
                chunk.ids.extend(nulls.valid_indices().map(|row| ids[row]));
                chunk.values.extend(nulls.valid_indices().map(|row| values[row]));
            }
        }
    }

    pub(crate) fn merge(&mut self, ids: &[u32], other: &Collected) {
        for (&id, values) in ids.iter().zip(other.groups()) {
            let chunk = self.room_for(values.len());
            chunk.ids.resize(chunk.ids.len() + values.len(), id);
            chunk.values.extend_from_slice(values);
        }
    }

    pub(crate) fn read(&self, ids: &[u32]) -> Collected {
        let (starts, sorted) = self.sorted();
        let values = |&id: &u32| match starts.get(id as usize..) {
            Some(&[start, end, ..]) => &sorted[start..end],
            _ => &[],
        };
        let groups: Vec<_> = ids.iter().map(values).collect();
        Collected { values: groups.concat(), lens: groups.iter().map(|own| own.len()).collect() }
    }

    pub(crate) fn discard(&mut self, groups: usize) {
        self.sorted.take();
        for chunk in &mut self.chunks {
            let mut ids = chunk.ids.iter();
            chunk.values.retain(|_| ids.next().is_some_and(|&id| id as usize >= groups));
            chunk.ids.retain(|&id| id as usize >= groups);
            chunk.ids.iter_mut().for_each(|id| *id -= groups as u32);
        }
        self.chunks.retain(|chunk| !chunk.ids.is_empty());
    }

    pub(crate) fn memory_usage(&self) -> usize {
        let sorted = self
            .sorted
            .get()
            .map(|(starts, values)| capacity_bytes(starts) + capacity_bytes(values));
        let bytes = |chunk: &Chunk| capacity_bytes(&chunk.ids) + capacity_bytes(&chunk.values);
        self.chunks.iter().map(bytes).sum::<usize>() + sorted.unwrap_or(0)
    }

    pub(crate) fn sorted(&self) -> &(Vec<usize>, Vec<f64>) {
        self.sorted.get_or_init(|| self.sort())
    }

    fn room_for(&mut self, values: usize) -> &mut Chunk {
        self.sorted.take();
        if self.chunks.last().is_none_or(|last| last.ids.len() + values > CHUNK_VALUES) {
            // The first one grows, since most inputs are small.
            let room = if self.chunks.is_empty() { 0 } else { CHUNK_VALUES };
            self.chunks
                .push(Chunk { ids: Vec::with_capacity(room), values: Vec::with_capacity(room) });
        }
        self.chunks.last_mut().expect("there is one now")
    }

    fn sort(&self) -> (Vec<usize>, Vec<f64>) {
        let ids = || self.chunks.iter().flat_map(|chunk| &chunk.ids).copied();
        let groups = ids().fold(0, u32::max) as usize + 1;
        // Each group's entry is at first the start of the one before, and moves on as it is filled.
        let mut starts = vec![0; groups + 2];
        ids().for_each(|id| starts[id as usize + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut sorted = vec![0.0; starts[groups + 1]];
        for chunk in &self.chunks {
            for (&id, &value) in chunk.ids.iter().zip(&chunk.values) {
                let next = &mut starts[id as usize + 1];
                sorted[*next] = value;
                *next += 1;
                // The groups are too many for the processor to follow each as a stream.
                prefetch_index(&sorted, *next + 8);
            }
        }
        (starts, sorted)
    }
}
