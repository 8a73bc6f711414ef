//! The panes of aggregates that hold their values, which each window reads anew.

use agg_core::Collected;
use arrow_array::{Array, Int64Array, cast::AsArray};
use arrow_schema::DataType;
use hash_grouper::Grouper;

use crate::{Error, plan::Plan};

/// A list of items for each pane.
#[derive(Debug)]
pub(super) struct Lists<T> {
    items: Vec<T>,
    offsets: Vec<usize>,
}

impl<T: Copy> Lists<T> {
    pub(super) fn new() -> Self {
        Self { items: Vec::new(), offsets: vec![0] }
    }

    pub(super) fn extend(&mut self, items: &[T], lens: impl Iterator<Item = usize>) {
        lens.for_each(|len| self.offsets.push(self.offsets[self.offsets.len() - 1] + len));
        self.items.extend_from_slice(items);
    }

    #[inline]
    pub(super) fn of(&self, pane: usize) -> &[T] {
        &self.items[self.offsets[pane]..self.offsets[pane + 1]]
    }

    pub(super) fn discard(&mut self, panes: usize) {
        let gone = self.offsets[panes];
        self.items.drain(..gone);
        self.offsets.drain(..panes);
        self.offsets.iter_mut().for_each(|offset| *offset -= gone);
    }
}

impl Lists<f64> {
    /// The values of `windows`, each of which is some panes.
    pub(super) fn collect(
        &self,
        windows: impl Iterator<Item: Iterator<Item = usize>>,
    ) -> Collected {
        let mut all = Collected::default();
        for panes in windows {
            let before = all.values.len();
            panes.for_each(|pane| all.values.extend_from_slice(self.of(pane)));
            all.lens.push(all.values.len() - before);
        }
        all
    }
}

/// The distinct values of each pane, as ids.
#[derive(Debug)]
pub(super) struct Distinct {
    data_type: DataType,
    values: Grouper,
    pub(super) ids: Lists<u32>,
}

impl Distinct {
    pub(super) fn new(plan: &Plan, data_type: DataType) -> Result<Self, Error> {
        Ok(Self {
            values: plan.grouper([data_type.clone()].into_iter())?,
            data_type,
            ids: Lists::new(),
        })
    }

    /// The values that have ids.
    pub(super) fn len(&self) -> usize {
        self.values.len()
    }

    /// Adds a pane for each of the stored `lists`.
    pub(super) fn extend(&mut self, lists: &dyn Array) -> Result<(), Error> {
        let (lists, offsets) = (lists.as_list::<i64>(), lists.as_list::<i64>().offsets());
        let mut ids = vec![0; (offsets[lists.len()] - offsets[0]) as usize];
        self.values.consume(&[lists.values().slice(offsets[0] as usize, ids.len())], &mut ids)?;
        self.ids.extend(&ids, offsets.lengths());
        Ok(())
    }

    /// The distinct values in each of `windows`.
    pub(super) fn count(&self, windows: impl Iterator<Item: Iterator<Item = usize>>) -> Int64Array {
        // By value: the last window that had it.
        let mut seen = vec![0_u32; self.values.len()];
        let counts = (1..).zip(windows).map(|(window, panes)| {
            let ids = panes.flat_map(|pane| self.ids.of(pane));
            ids.map(|&id| i64::from(std::mem::replace(&mut seen[id as usize], window) != window))
                .sum()
        });
        Int64Array::from(counts.collect::<Vec<i64>>())
    }

    /// Also forgets the values that only those panes had, once they are most.
    pub(super) fn discard(&mut self, plan: &Plan, panes: usize) -> Result<(), Error> {
        self.ids.discard(panes);
        if self.values.len() > 2 * self.ids.items.len() {
            let mut kept = plan.grouper([self.data_type.clone()].into_iter())?;
            self.ids.items = kept.merge_some(&self.values, &self.ids.items)?;
            self.values = kept;
        }
        Ok(())
    }
}
