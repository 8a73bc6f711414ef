use std::ops::Deref;

use crate::Grouper;

/// A [`Grouper`] that takes no more keys, from [`Grouper::freeze`].
///
/// It has all of a grouper's reading calls, the first two stages among them, and any number of
/// threads can make them at once, without locks. From 4,096 keys it may keep a Bloom filter of 2 to
/// 4 bytes a key, which it uses while most keys are absent. Below 131,072 keys, once it has looked
/// up eight rows for each, it may grow by a perfect hash of up to 5 MiB, which then takes over.
#[derive(Debug)]
pub struct FrozenGrouper(pub(crate) Grouper);

impl Deref for FrozenGrouper {
    type Target = Grouper;

    fn deref(&self) -> &Grouper {
        &self.0
    }
}
