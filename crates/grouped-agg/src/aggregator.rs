//! The public face: checks each call, and takes its rows through the kernels a block at a time.

use agg_core::{WordKind, WordType};
use arrow_array::ArrayRef;

use crate::{
    Error, Plan, SimdLevel, States, Values,
    block::Block,
    column::{Aimed, Column, Scratch},
    sums::{Addends, Sum},
    table::{Place, Table, extent},
};

/// The rows whose slots and words stay in cache while each primitive passes over them. Set by
/// `cargo xtask bench groups`.
pub(crate) const BLOCK_ROWS: usize = 2048;

/// The states of some columns, for every group.
///
/// See [`Function`](crate::Function) and [`Options`](crate::Options) for nulls, NaN and overflow.
#[derive(Debug)]
pub struct Aggregator {
    table: Table,
    size: Place<i64>,
    columns: Vec<Column>,
    simd: SimdLevel,
    slots: Vec<usize>,
    scratch: Scratch,
}

impl Aggregator {
    /// An aggregator with no groups, for one column per plan. The plans are [stamped](Plan::stamped).
    pub fn new(plans: impl IntoIterator<Item = Plan>) -> Self {
        let plans: Vec<_> = plans.into_iter().map(Plan::stamped).collect();
        let mut table = Table::default();
        let size = table.place();
        let mut sums: Vec<_> = plans.iter().map(|_| None).collect();
        for floats_now in [false, true] {
            for (sum, plan) in
                sums.iter_mut().zip(&plans).filter(|(_, plan)| plan.new_states().sums.is_some())
            {
                match WordType::of(plan.value_type()) {
                    Some(words) if (words.kind() == WordKind::Float) == floats_now => {
                        *sum = Some(Sum::new(words, &mut table))
                    }
                    _ => {}
                }
            }
        }
        let columns = plans
            .into_iter()
            .zip(sums)
            .map(|(plan, sum)| Column::new(plan, sum, &mut table))
            .collect();
        table.seal();
        Self {
            table,
            size,
            columns,
            simd: SimdLevel::new(),
            slots: Vec::new(),
            scratch: Scratch::default(),
        }
    }

    /// Forces a SIMD level. Results do not depend on it.
    #[must_use]
    pub fn with_simd(self, simd: SimdLevel) -> Self {
        Self { simd, ..self }
    }

    /// The number of groups.
    pub fn groups(&self) -> usize {
        self.table.groups()
    }

    /// The bytes that the groups take. Room for more groups costs nothing until they come, so it
    /// is not counted, and nor is the working memory for a few thousand rows.
    pub fn memory_usage(&self) -> usize {
        let columns = self.columns.iter().map(Column::memory_usage);
        size_of::<Self>() + self.table.memory_usage() + columns.sum::<usize>()
    }

    /// Makes room for `groups` in all, to save copying later.
    ///
    /// # Errors
    ///
    /// Memory is refused. Nothing is then changed.
    pub fn reserve(&mut self, groups: usize) -> Result<(), Error> {
        Ok(self.table.reserve(groups)?)
    }

    /// Adds groups without rows, up to `groups` in all. It never removes any.
    ///
    /// # Errors
    ///
    /// Memory is refused. Nothing is then changed.
    pub fn resize(&mut self, groups: usize) -> Result<(), Error> {
        if groups > self.groups() {
            self.table.grow(groups)?;
            self.columns.iter_mut().for_each(|column| column.resize(groups));
        }
        Ok(())
    }

    /// Adds each row of `columns` to the group with its id.
    ///
    /// Rows are numbered from `first_row`, which must be below 2^62. `first` and `last` go by
    /// those numbers, after the partner's times if the plan has them.
    ///
    /// # Errors
    ///
    /// The columns do not match the plans or the ids, or an id has no group; nothing is then
    /// added. Or an encoded column cannot be decoded, which leaves the states incomplete.
    pub fn update(&mut self, columns: &[Values], ids: &[u32], first_row: u64) -> Result<(), Error> {
        self.check(columns.len(), ids)?;
        for (number, (values, column)) in columns.iter().zip(&self.columns).enumerate() {
            values.check(number, &column.plan, ids.len())?;
        }
        (0..).step_by(BLOCK_ROWS).zip(ids.chunks(BLOCK_ROWS)).try_for_each(|(start, ids)| {
            self.add_block(columns, ids, start, (first_row as i64).wrapping_add(start as i64))
        })
    }

    /// Merges group `i` of `states`, which has one set per plan, into the group `ids[i]`.
    ///
    /// # Errors
    ///
    /// The states do not match the stamped plans or the ids, or an id has no group; nothing is
    /// then merged. Or their picked strings are more than one array holds.
    pub fn merge(&mut self, states: &[States], ids: &[u32]) -> Result<(), Error> {
        self.check(states.len(), ids)?;
        let mut pairs = self.columns.iter().zip(states);
        if let Some(column) =
            pairs.position(|(column, states)| !column.plan.fits(states, ids.len()))
        {
            return Err(Error::ForeignStates(column));
        }
        // Where no plan asks for the true sizes, any will do that the counts are then set against.
        let known = states.iter().filter_map(|states| states.sizes.as_ref());
        let Some(sizes) = known
            .chain(states.iter().filter_map(|states| states.counts.as_ref()))
            .next()
            .filter(|_| !ids.is_empty())
        else {
            return Ok(());
        };
        let (table, level) = (&mut self.table, self.simd);
        let aimed = Aimed { level, ids, slots: table.aim(level, ids, &mut self.slots) };
        table.scatter(self.size, aimed.slots, |at| sizes[at]);
        let mut pairs = self.columns.iter_mut().zip(states);
        let merged =
            pairs.try_for_each(|(column, states)| column.merge(table, states, sizes, aimed));
        table.settle();
        merged
    }

    /// Sorts the values for quantiles by group, which the first read otherwise does while any
    /// other threads wait.
    pub fn prepare(&self) {
        self.columns.iter().for_each(Column::prepare);
    }

    /// The states of the groups with these `ids`, one set per plan.
    ///
    /// # Errors
    ///
    /// An id has no group.
    pub fn states(&self, ids: &[u32]) -> Result<Vec<States>, Error> {
        self.check(self.columns.len(), ids)?;
        let sizes = self.table.read(self.size, ids, |size| size);
        Ok(self.columns.iter().map(|column| column.read(&self.table, ids, &sizes)).collect())
    }

    /// The results of the groups with these `ids`: every output of the first plan, and so on.
    ///
    /// # Errors
    ///
    /// An id has no group, a sum does not fit its type, or strings are more than one array holds.
    pub fn finish(&self, ids: &[u32]) -> Result<Vec<ArrayRef>, Error> {
        let mut results = Vec::new();
        for (column, states) in self.columns.iter().zip(self.states(ids)?) {
            results.extend(column.plan.finish(self.simd, &states, ids.len())?);
        }
        Ok(results)
    }

    /// Drops the first `groups` groups, or all if there are fewer. Every other id drops by as many.
    ///
    /// # Errors
    ///
    /// Arrow cannot copy the picked rows that remain.
    pub fn discard(&mut self, groups: usize) -> Result<(), Error> {
        let groups = groups.min(self.groups());
        if groups == 0 {
            return Ok(());
        }
        self.table.discard(groups);
        self.columns.iter_mut().try_for_each(|column| column.discard(groups))
    }

    fn check(&self, columns: usize, ids: &[u32]) -> Result<(), Error> {
        if columns != self.columns.len() {
            return Err(Error::ColumnCount { expected: self.columns.len(), found: columns });
        }
        match extent(self.simd, ids) {
            (_, id) if !ids.is_empty() && (id as usize >= self.groups() || id == u32::MAX) => {
                Err(Error::NoSuchGroup { id, groups: self.groups() })
            }
            _ => Ok(()),
        }
    }

    fn add_block(
        &mut self,
        values: &[Values],
        ids: &[u32],
        start: usize,
        first_row: i64,
    ) -> Result<(), Error> {
        let (level, Self { table, columns, slots, scratch, .. }) = (self.simd, self);
        let block = |(column, values): (&Column, &Values)| match column.is_counted {
            true => values.block(&column.plan, start..start + ids.len()),
            false => Ok(None),
        };
        let blocks = columns.iter().zip(values).map(block).collect::<Result<Vec<_>, _>>()?;
        let aimed = Aimed { level, ids, slots: table.aim(level, ids, slots) };

        let unfetched = columns.iter().zip(&blocks).filter(|(column, _)| !column.fetches_ahead());
        let inputs: Vec<_> =
            unfetched.flat_map(|(_, block)| block).flat_map(Block::bytes).collect();
        let mut addends = Addends::default();
        for (column, block) in columns.iter_mut().zip(&blocks) {
            column.count(block.as_ref(), ids, table.groups());
            column
                .sum
                .iter_mut()
                .for_each(|sum| sum.prepare(level, block.as_ref(), ids, &mut addends));
        }
        addends.add(table, aimed.slots, &inputs);
        let mut present = columns
            .iter_mut()
            .zip(&blocks)
            .filter_map(|(column, block)| Some((column, block.as_ref()?)));
        let updated = present
            .try_for_each(|(column, block)| column.update(table, block, aimed, first_row, scratch));
        table.settle();
        updated
    }
}
