//! When a table gets a [front](super::front) or a Bloom filter.
//!
//! Both only save time, so a table goes without them if memory is refused.

use super::{
    Context, Index, Table,
    front::Front,
    hash::{bloom_mask, home},
};

/// A front is built once the table has taken this many rows for each group, since until then it
/// would cost more than it saves. Set by `cargo xtask bench keys`.
const FRONT_ROWS_PER_GROUP: usize = 4;
/// Long strings need the cache for themselves, so they get a front up to fewer groups.
const FRONT_SHARE_WITH_TEXT: usize = 8;

impl Table {
    /// Brings the front up to date with the groups, or builds or drops it as they call for.
    pub(super) fn tend_front(&mut self, context: Context) {
        let is_reused = self.rows_seen as usize >= self.len().saturating_mul(FRONT_ROWS_PER_GROUP);
        self.fill_front(context, is_reused);
    }

    /// Prepares for lookups alone. No key may be inserted after.
    pub(crate) fn freeze(&mut self, context: Context) {
        self.is_frozen = true;
        self.fill_front(context, true);
        let is_worth_it = self.front.is_none()
            && matches!(self.index, Index::Lines(_))
            && self.len() >= context.options.switches().bloom_groups;
        if !is_worth_it {
            return;
        }
        let words = self.len().div_ceil(4).next_power_of_two();
        let Ok(mut bloom) = self.budget(context.options).zeroed(words) else { return };
        let bits = &mut *bloom;
        self.store.for_each_hash(context, self.seed, 0, |_, hashes| {
            hashes.iter().for_each(|&hash| bits[home(hash, words)] |= bloom_mask(hash));
        });
        self.bloom = bloom;
    }

    fn fill_front(&mut self, context: Context, may_build: bool) {
        let switches = context.options.switches();
        let share = if self.store.has_text { FRONT_SHARE_WITH_TEXT } else { 1 };
        let is_wanted = matches!(self.index, Index::Lines(_))
            && self.rows_seen as usize >= switches.busy_rows
            && (1..=switches.front_groups / share).contains(&self.len());
        let mut front = self.front.take().filter(|front| is_wanted && front.suits(&self.store));
        if front.is_none() && is_wanted && may_build {
            front =
                Front::new(&self.store, self.seed, &mut self.budget(context.options)).map(Box::new);
        }
        if let Some(front) = &mut front {
            front.extend(context, &self.store);
        }
        self.front = front;
    }
}
