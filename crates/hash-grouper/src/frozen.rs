use std::ops::Deref;

use crate::Grouper;

/// A [`Grouper`] that takes no more keys, from [`Grouper::freeze`].
///
/// It has all of a grouper's reading calls, the first two stages among them, and any number of
/// threads can make them at once, without locks. From 256 keys it may keep an array of up
/// to 4 MiB that settles most keys in one load. From 131,072 it keeps a Bloom filter of 2 to 4 bytes
/// a key instead, which it uses while most keys are absent.
#[derive(Debug)]
pub struct FrozenGrouper(pub(crate) Grouper);

impl Deref for FrozenGrouper {
    type Target = Grouper;

    fn deref(&self) -> &Grouper {
        &self.0
    }
}
