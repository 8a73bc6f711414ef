//! Finds the rows that began groups, a piece at a time.

use fearless_simd::{Level, dispatch};

use crate::{
    Grouper,
    keys::Rows,
    lanes::room,
    select::{Selection, Test},
};

/// Above one row of a new group in this many, a vector pass to drop their repeats pays.
const MANY_FRESH: usize = 4;

pub(crate) struct NewRows {
    pub(crate) level: Level,
    /// The id of the next group.
    next: u32,
    pub(crate) rows: Vec<u32>,
    fresh: Selection,
    rises: Vec<u32>,
}

impl NewRows {
    pub(crate) fn of(grouper: &Grouper) -> Self {
        Self {
            level: grouper.spec.options.simd,
            next: grouper.len() as u32,
            rows: Vec::new(),
            fresh: Selection::default(),
            rises: Vec::new(),
        }
    }

    /// Ids are in first-seen order, so a row begins a group if it has the next id.
    pub(crate) fn note(&mut self, rows: &Rows, ids: &[u32]) {
        let Self { level, next, rises, .. } = self;
        // Unless some new key came twice, they all began groups.
        let are_firsts = |fresh: &[u32]| {
            fresh
                .last()
                .is_none_or(|&last| (ids[last as usize] - *next) as usize == fresh.len() - 1)
        };
        let mut fresh = self.fresh.select(*level, ids, Test::AtLeast(*next));
        if !are_firsts(fresh) && MANY_FRESH * fresh.len() > ids.len() {
            fresh = self.fresh.select(*level, rising(*level, ids, rises), Test::AtLeast(*next + 1));
        }
        if are_firsts(fresh) {
            self.next += fresh.len() as u32;
            return rows.extend(fresh, &mut self.rows);
        }
        let (mut firsts, mut count) = (vec![0; fresh.len()], 0);
        for &at in fresh {
            firsts[count as usize] = at;
            count = (ids[at as usize] - self.next + 1).max(count);
        }
        self.next += count;
        rows.extend(&firsts[..count as usize], &mut self.rows);
    }
}

/// Each id plus one if it is above the id before, as that of a new group is, and otherwise zero.
fn rising<'a>(level: Level, ids: &[u32], scratch: &'a mut Vec<u32>) -> &'a [u32] {
    let rises = room(scratch, ids.len());
    rises[0] = ids[0] + 1;
    dispatch!(level, _ => {
        for ((rise, &earlier), &id) in rises[1..].iter_mut().zip(ids).zip(&ids[1..]) {
            *rise = if id > earlier { id + 1 } else { 0 };
        }
    });
    rises
}
