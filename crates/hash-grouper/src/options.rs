use fearless_simd::Level;

use crate::MAX_GROUPS;

/// How a grouper compares keys, and what it may use.
#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub(crate) floats: Floats,
    pub(crate) hashes: Hashes,
    pub(crate) max_groups: usize,
    pub(crate) max_bytes: usize,
    pub(crate) simd: Level,
    #[cfg(test)]
    pub(crate) switches: Switches,
}

impl Options {
    /// Sets which floats are equal.
    #[must_use]
    pub fn floats(self, floats: Floats) -> Self {
        Self { floats, ..self }
    }

    /// Sets who hashes the keys.
    #[must_use]
    pub fn hashes(self, hashes: Hashes) -> Self {
        Self { hashes, ..self }
    }

    /// Lowers the limit on groups from [`MAX_GROUPS`].
    #[must_use]
    pub fn max_groups(self, groups: usize) -> Self {
        Self { max_groups: groups.min(MAX_GROUPS), ..self }
    }

    /// Refuses to grow if the table and its keys would then take more than `bytes`, counting the
    /// moment when both the old and the new are held. Scratch and a shared table's map of ids
    /// are not limited.
    #[must_use]
    pub fn max_bytes(self, bytes: usize) -> Self {
        Self { max_bytes: bytes, ..self }
    }

    /// Forces a SIMD level. Results do not depend on it.
    #[must_use]
    pub fn simd(self, simd: Level) -> Self {
        Self { simd, ..self }
    }

    #[inline(always)]
    pub(crate) fn switches(&self) -> Switches {
        #[cfg(test)]
        return self.switches;
        #[cfg(not(test))]
        Switches::TUNED
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            floats: Floats::default(),
            hashes: Hashes::default(),
            max_groups: MAX_GROUPS,
            max_bytes: usize::MAX,
            simd: Level::new(),
            #[cfg(test)]
            switches: Switches::TUNED,
        }
    }
}

/// Which floats are one key, also inside nested keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Floats {
    /// The two zeros are one key, and so are all NaNs, as in DuckDB, Polars and pandas.
    #[default]
    MergeZerosAndNans,
    /// The two zeros are one key, and NaNs go by their bits, as in DataFusion.
    MergeZeros,
    /// Every bit pattern is its own key, as in Arrow C++.
    Bits,
}

/// Who hashes the keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Hashes {
    /// The grouper.
    #[default]
    Computed,
    /// The caller, through [`Keys::with_hashes`](crate::Keys::with_hashes), for every batch. Equal
    /// keys must have equal hashes.
    ///
    /// They save hashing strings of more than 15 bytes, and other keys ignore them. They are
    /// mixed again, so it does no harm if the caller has partitioned on some of their bits.
    Supplied,
}

/// Thresholds, which tests lower so that small inputs reach every layout.
///
/// The tuned ones are set by `cargo xtask bench keys`.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Switches {
    /// The bits of every 64-bit hash that are kept. Fewer force collisions.
    pub(crate) hash_mask: u64,
    /// The rows that a whole-batch call takes through the stages at a time, to stay in cache.
    pub(crate) piece_rows: usize,
    /// A table that has taken this many rows is worth some memory for speed.
    pub(crate) busy_rows: usize,
    /// The slots that a busy table's array may have, however few groups it holds.
    pub(crate) free_array_slots: usize,
    /// Up to this many groups, a busy table may get a front.
    pub(crate) front_groups: usize,
    /// From this many groups, a frozen table gets a Bloom filter.
    pub(crate) bloom_groups: usize,
    /// The most bytes of strings in one array.
    pub(crate) array_bytes: usize,
}

impl Switches {
    pub(crate) const TUNED: Self = Self {
        hash_mask: u64::MAX,
        piece_rows: 4096,
        busy_rows: 256,
        free_array_slots: 1 << 18,
        front_groups: (1 << 17) - 1,
        bloom_groups: 4096,
        array_bytes: i32::MAX as usize,
    };
}
