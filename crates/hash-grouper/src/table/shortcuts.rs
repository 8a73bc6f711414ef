//! When a table gets a [front](super::front) or a Bloom filter.
//!
//! Both only save time, so a table goes without them if memory is refused.

use std::sync::{OnceLock, atomic::Ordering};

use super::{
    Context, Index, Table,
    front::Front,
    hash::{bloom_mask, home},
};

/// A front is built once the table has taken this many rows for each group, since until then it
/// would cost more than it saves: a key takes about 25 ns to place, and a lookup saves a few.
const FRONT_ROWS_PER_GROUP: usize = 8;
/// Long strings need the cache for themselves, so they get a front up to fewer groups.
const FRONT_SHARE_WITH_TEXT: usize = 8;
/// The seeds to try. At worst one in six fails, so all of them about once in a million.
const FRONT_ATTEMPTS: usize = 8;

impl Table {
    /// Brings the front up to date with the groups, or builds or drops it as they call for.
    pub(super) fn tend_front(&mut self, context: Context) {
        let kept = self.front.take();
        if !self.wants_front(context) {
            return;
        }
        let kept = kept.filter(|front| self.len() <= front.capacity());
        let mut front = kept.and_then(|front| self.filled(context, front));
        let due = self.front_rows(context).max((self.front_failed_at as usize).saturating_mul(2));
        if front.is_none() && self.rows_seen as usize >= due {
            front = self.new_front(context);
            self.front_failed_at = if front.is_none() { self.rows_seen } else { 0 };
        }
        self.front = front.map(OnceLock::from).unwrap_or_default();
    }

    /// The front, if any, for a lookup of `rows`. A frozen table counts those, and the lookup that
    /// makes a front due builds it while other threads go on without.
    pub(super) fn front_for(&self, context: Context, rows: usize) -> Option<&Front> {
        if self.is_frozen && self.front.get().is_none() && self.wants_front(context) {
            let before = self.frozen_rows.fetch_add(rows, Ordering::Relaxed);
            if self.front_rows(context).checked_sub(before).is_some_and(|left| left < rows) {
                let front = self.new_front(context)?;
                self.front.get_or_init(|| front);
            }
        }
        self.front.get().map(Box::as_ref)
    }

    /// Prepares for lookups alone. No key may be inserted after.
    pub(crate) fn freeze(&mut self, context: Context) {
        self.is_frozen = true;
        let is_worth_it = self.front.get().is_none()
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

    /// The rows after which a front is due.
    fn front_rows(&self, context: Context) -> usize {
        self.len().saturating_mul(FRONT_ROWS_PER_GROUP).max(context.options.switches().busy_rows)
    }

    fn wants_front(&self, context: Context) -> bool {
        let switches = context.options.switches();
        let share = if self.store.has_text { FRONT_SHARE_WITH_TEXT } else { 1 };
        matches!(self.index, Index::Lines(_))
            && (1..=switches.front_groups / share).contains(&self.len())
    }

    fn new_front(&self, context: Context) -> Option<Box<Front>> {
        (0..FRONT_ATTEMPTS)
            .map_while(|_| Front::new(self.len(), self.budget(context.options)))
            .find_map(|front| self.filled(context, Box::new(front)))
    }

    fn filled(&self, context: Context, mut front: Box<Front>) -> Option<Box<Front>> {
        front.extend(context, &self.store, self.seed).then_some(front)
    }
}
